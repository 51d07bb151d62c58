"""The page in a real browser, with real ranks behind it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import commands
import networkx as nx
import pytest

sync_api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
expect = sync_api.expect
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no chromium on the PATH")
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
NASTY = "<img/src=x/onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        expect.set_options(timeout=120_000)
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def page(browser):
    commands.grape("new", "mine.py")
    command = [sys.executable, "-m", "grape", "ui", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[1]
            context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
            page, faults = context.new_page(), []
            page.on("pageerror", faults.append)
            page.on("dialog", faults.append)
            page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
            page.goto(address)
            expect(page.locator("#code")).to_contain_text("def peval")
            yield page
            context.close()
        finally:
            server.terminate()
    assert not faults and server.returncode == 0


def choose(page, algorithm):
    page.select_option("#algorithm", algorithm)
    expect(page.locator("#code")).to_contain_text("def ")


def run(page, state="Done"):
    before = page.locator("#runs td:first-child").count()
    page.click("#run")
    expect(page.locator("#runs td:first-child")).to_have_count(before + 1)
    expect(page.locator("#runs tr").nth(1)).to_contain_text(state.lower())
    expect(page.locator("#state")).to_have_text(state)


def test_a_run_is_drawn_stepped_through_downloaded_compared_and_copied(page):
    page.fill("[name=source]", "Valjean")
    page.fill("#ranks", "3")
    run(page)
    expect(page.locator("#drawing circle")).to_have_count(77)

    def colours():
        return page.eval_on_selector_all("#drawing circle", "all => all.map(dot => dot.getAttribute('fill'))")

    expect(page.locator("#step-name")).to_have_text("the result")
    final = colours()
    page.fill("#step", "1")
    assert colours() != final
    page.check("[value=fragment]")
    assert len(set(colours())) == 3
    with page.expect_download() as download:
        page.click("#download")
    expected = nx.single_source_dijkstra_path_length(nx.les_miserables_graph(), "Valjean")
    assert {v: float(d) for v, d in commands.rows(download.value.path())[1:]} == expected
    page.click("#copy")
    command = page.evaluate("navigator.clipboard.readText()")
    commands.python("-m", *command.split())
    assert commands.rows("result.csv") == commands.rows(download.value.path())
    page.select_option("#shuffle", "coded")
    run(page)
    page.reload()
    expect(page.locator("#runs tr")).to_have_count(3)
    expect(page.locator("[name=source]")).to_have_value("Valjean")
    expect(page.locator("#runs tr").nth(1)).to_contain_text("coded")
    expect(page.locator("#in-common")).to_contain_text("parameters source=Valjean, graph lesmis, partitioner range")
    expect(page.locator("#runs button:text-is('Graph')")).to_be_hidden()
    expect(page.locator("#runs button:text-is('Shuffle')")).to_be_visible()
    expect(page.locator("#partitioner-summary")).to_contain_text("range: Contiguous runs of ids")
    page.click("#runs button:text-is('Run')")
    expect(page.locator("#runs tr").nth(1)).to_contain_text("source=Valjeanlesmisrange33plain")


def test_an_edit_is_picked_up_and_check_gives_its_verdict(page):
    choose(page, "./mine.py")
    page.click("#check")
    expect(page.locator("#verdict")).to_contain_text("no fault found")
    commands.write("mine.py", Path("mine.py").read_text().replace("spread(g, self.hops, changed)", "pass"))
    page.click("#reload")
    page.click("role=tab[name='IncEval']")
    expect(page.locator("#code")).to_contain_text("pass")
    expect(page.locator("#verdict")).to_contain_text("The code has changed")
    page.click("#check")
    expect(page.locator("#verdict")).to_contain_text("depends on the partition")


def test_a_load_error_keeps_the_form_and_a_check_that_loops_can_be_cancelled(page):
    choose(page, "./mine.py")
    page.fill("[name=source]", "Javert")
    sound = Path("mine.py").read_text()
    commands.write("mine.py", sound + "\n(")
    page.click("#reload")
    expect(page.locator("#plugin-error")).to_contain_text("SyntaxError")
    expect(page.locator("[name=source]")).to_have_value("Javert")
    commands.write("mine.py", sound + "\nHops.peval = lambda self, g: __import__('time').sleep(600)")
    page.click("#check")
    page.click("#cancel-check")
    expect(page.locator("#verdict")).to_have_text("The check was cancelled.")


def test_a_table_is_previewed_and_read_as_the_user_says(page):
    rows = "".join(f"{v},{v + 1},2,7\n" for v in range(500))
    upload = {"name": "trips.csv", "mimeType": "text/csv", "buffer": f"from,to,km,fare\n{rows}".encode()}
    page.set_input_files("#upload", upload)
    expect(page.locator("#first-rows")).to_contain_text("0,1,2,7")
    page.fill("[name=weight_column]", "toll")
    page.select_option("[name=directed]", "directed")
    expect(page.locator("#read-problem")).to_contain_text(re.compile(r"^trips\.csv.*toll"))
    page.fill("[name=weight_column]", "fare")
    page.fill("#ranks", "1")
    expect(page.locator("#read-state")).to_contain_text("501 vertices, 500 directed edges, weights 7 to 7")
    run(page)
    expect(page.locator("#result tr").nth(3)).to_have_text("214")
    expect(page.locator("#more-rows")).to_contain_text("first 100 rows")
    expect(page.locator("#histogram rect")).to_have_count(30)
    expect(page.locator("#fragment-sizes tr").nth(1)).to_have_text("05015000")
    expect(page.locator("#command")).to_contain_text("--weight-column fare --directed")


def test_uploaded_ids_and_errors_stay_text(page):
    upload = {"name": f"{NASTY[:4]}>.csv", "mimeType": "text/csv", "buffer": f"source,target\n{NASTY},b\n".encode()}
    page.set_input_files("#upload", upload)
    expect(page.locator("#graph")).to_have_value(f"{upload['name']} (uploaded)")
    page.fill("#ranks", "1")
    run(page)
    expect(page.locator("#result")).to_contain_text(NASTY)
    page.fill("[name=source]", f"{NASTY}; touch made")
    run(page, "Failed")
    expect(page.locator("#problem")).to_contain_text(f"{NASTY}; touch made is not a vertex")
    assert page.locator("img").count() == 0 and not Path("made").exists()


def test_supersteps_show_live_and_cancel_ends_the_ranks(page):
    slow = "open(f'rank-{__import__(\"os\").getpid()}', 'w').close(); __import__('time').sleep(0.05); g.again()"
    commands.write("mine.py", Path("mine.py").read_text().replace("spread(g, self.hops, changed)", slow))
    choose(page, "./mine.py")
    page.fill("#ranks", "2")
    page.click("#run")
    expect(page.locator("#chart rect").nth(5)).to_be_attached()
    page.route("**/jobs/*", lambda route: route.abort(), times=1)
    expect(page.locator("#state")).to_contain_text("Trying again")
    expect(page.locator("#state")).to_have_text("Running…")
    page.click("#runs button:text-is('Show')", delay=500)
    page.click("#cancel")
    expect(page.locator("#state")).to_have_text("Cancelled")
    ranks = [int(path.name[5:]) for path in Path().glob("rank-*")]
    assert len(ranks) == 2 and commands.all_end(ranks)


def test_the_comparison_report_draws_offline_and_keeps_names_as_text(browser):
    graph = commands.write("g.csv", f"source,target\n{NASTY},b\nb,c\nc,d\n")
    commands.grape("compare", graph, "--fragments", "2,3", "--partitioners", "hash,range", "--report", "r.html")
    page, asked = browser.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(address := Path("r.html").resolve().as_uri())
    assert [url for url in asked if not url.startswith("data:")] == [address] and page.locator("img").count() == 0
    assert page.locator("table tr").count() == 5
