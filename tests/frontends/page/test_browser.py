"""The page in a real browser, with real ranks behind it."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import commands
import networkx as nx
import pytest

import grape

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


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One server for all tests. Each has a tab of its own, and writes the files that it needs."""
    folder, command = tmp_path_factory.mktemp("served"), [sys.executable, "-m", "grape", "ui", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder) as server:
        try:
            yield folder, server.stdout.readline().split()[1]
        finally:
            server.terminate()
    assert server.returncode == 0


@pytest.fixture
def tab(browser, served, monkeypatch):
    """Opens a tab in which this algorithm is chosen, and one rank."""
    folder, address = served
    monkeypatch.chdir(folder)
    context, faults = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []
    context.set_default_timeout(120_000)

    def opened(algorithm, **form):
        page, form = context.new_page(), {"algorithm": algorithm, "running": {"ranks": "1"}} | form
        page.add_init_script(f"sessionStorage.form ??= {json.dumps(json.dumps(form))}")
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.goto(address)
        return page

    yield opened
    context.close()
    assert not faults


def edit(name, old, new):
    assert old in Path(name).read_text()
    commands.write(name, Path(name).read_text().replace(old, new))


def run(page, state="Done"):
    page.click("#run")
    expect(page.locator("#run")).to_be_enabled()
    expect(page.locator("#state")).to_have_text(state)


def attributes(page, selector, name):
    return page.eval_on_selector_all(selector, f"all => all.map(node => node.getAttribute('{name}'))")


def column(page, heading):
    place = page.locator("#runs th").all_text_contents().index(heading)
    return page.locator(f"#runs td:nth-child({place + 1})").all_text_contents()


def is_all_on_screen(page, selector):
    return page.eval_on_selector_all(selector, "all => all.every(e => e.getBoundingClientRect().right <= innerWidth)")


def test_a_run_is_drawn_stepped_through_downloaded_and_copied(tab):
    page = tab("dijkstra")
    page.fill("[name=source]", "Valjean")
    page.fill("[name=ranks]", "3")
    page.select_option("[name=shuffle]", "coded")
    run(page)
    expect(page.locator("#drawing circle")).to_have_count(77)
    expect(page.locator("#step-name")).to_have_text("the result")
    final = attributes(page, "#drawing circle", "fill")
    page.fill("#step", "1")
    assert attributes(page, "#drawing circle", "fill") != final
    page.select_option("#view", "By fragment")
    assert len(set(attributes(page, "#drawing circle", "fill"))) == 3
    with page.expect_download() as download:
        page.click("#download")
    expected = nx.single_source_dijkstra_path_length(nx.les_miserables_graph(), "Valjean")
    assert {v: float(d) for v, d in commands.rows(download.value.path())[1:]} == expected
    page.reload()
    expect(page.locator("[name=source]")).to_have_value("Valjean")
    expect(page.locator("#state")).to_have_text("Done")
    expect(page.locator("#partitioner-summary")).to_contain_text("Compact fragments")
    page.click("#copy")
    assert page.evaluate("navigator.clipboard.readText()") == (
        "grape run dijkstra lesmis --partitioner auto --ranks 3 --shuffle coded --param source=Valjean "
        "--output result.csv"
    )


BASE = """import grape
class Base(grape.Algorithm):
    def peval(self, g): pass
    def assemble(self, partials): return self.size
"""
SIZED = """import typing, grape
from base import Base
class Sized(Base):
    size: int = grape.parameter(3, "how large", low=1, high=9)
    mood: typing.Literal["calm", "keen"] = "calm"
    spare: int = 0
    def oracle(self, graph): return self.size if self.size < 5 else NotImplemented
"""


def test_a_verdict_and_a_result_hold_only_for_their_parameters_and_files(tab):
    commands.write("base.py", BASE)
    page = tab(f"./{commands.write('sized.py', SIZED)}")
    verdict = page.locator("#verdict")
    expect(page.get_by_text("how large; 1 to 9")).to_be_visible()
    page.dblclick("#check")
    expect(verdict).to_contain_class("good")
    page.fill("[name=size]", "7")
    expect(verdict).to_have_text("It has changed since it was checked: size. Press Check again.")
    page.click("#check")
    expect(verdict).to_contain_text("not verified")
    expect(verdict).not_to_contain_class("good")
    edit("base.py", "return self.size", "return self.size + 1")
    run(page)
    expect(page.locator("#value")).to_have_text("value8")
    expect(verdict).to_contain_text("changed since it was checked: base.py")

    page.fill("[name=spare]", "1")
    page.select_option("[name=mood]", "keen")
    edit("sized.py", '"keen"] = "calm"\n    spare: int = 0', '"eager"] = "calm"')
    expect(page.locator("#outdated")).to_contain_text("sized.py")
    expect(page.locator("#state")).to_have_text("Not run with these settings")
    run(page)
    expect(page.locator("#command")).to_contain_text("--ranks 1 --param size=7 --output")


def test_a_file_that_an_edit_has_broken_stays_chosen_with_the_cause_and_line(tab):
    sound = "import grape\nclass Mine(grape.Algorithm):\n    size: int = 1\n"
    page = tab(f"./{commands.write('broken.py', sound)}")
    page.fill("[name=size]", "4")
    for text, cause in [
        (sound.replace("Algorithm", "Algoritm"), r"line 2.*Algoritm"),
        (sound + "class Other(grape.Algorithm): ...", r"Mine \(line 2\), Other \(line 4\)"),
        (sound + "unclosed = (", r"line 4.*SyntaxError"),
    ]:
        commands.write("broken.py", text)
        page.click("#reload")
        expect(page.locator("#plugin-error")).to_contain_text(re.compile(cause, re.S))
        expect(page.locator("#algorithm")).to_have_value("./broken.py")
        expect(page.locator("#code")).to_have_text(text)
        expect(page.locator("[name=size]")).to_have_value("4")


ENDLESS = """import os, subprocess, time, grape
def wait():
    child = subprocess.Popen(["sleep", "600"])
    open(f"waiting-{os.getpid()}-{child.pid}", "w").close()
    time.sleep(600)
class Endless(grape.Algorithm):
    def peval(self, g): wait()
"""


@pytest.mark.parametrize("is_while_loading", [False, True])
def test_what_does_not_end_can_be_stopped_after_a_reload_with_all_that_it_started(tab, is_while_loading):
    page = tab(f"./{commands.write('endless.py', ENDLESS + 'wait()' * is_while_loading)}")
    if not is_while_loading:
        page.click("#check")
    assert commands.eventually(lambda: page.wait_for_timeout(50) or list(Path().glob("waiting-*")))
    page.reload()
    page.click("#cancel-check")
    expect(page.locator("#plug")).to_contain_text("was cancelled")
    (note,) = Path().glob("waiting-*")
    note.unlink()
    assert commands.all_end(note.name.split("-")[1:])


def test_a_table_is_read_as_the_user_says_and_its_runs_are_compared(tab):
    page, name = tab("dijkstra"), f"trips {'of the year ' * 8}.csv"
    text = "from,to,km,fare\n" + "".join(f"{v},{v + 1},2,7\n" for v in range(500))
    page.set_input_files("#upload", {"name": name, "mimeType": "text/csv", "buffer": text.encode()})
    expect(page.locator("#first-rows")).to_contain_text("0,1,2,7")
    page.select_option("[name=directed]", "true")
    page.fill("[name=weight_column]", "toll")
    run(page, "Failed")
    expect(page.locator("#read-problem")).to_contain_text(re.compile(r"^trips of.*toll"))
    page.fill("[name=weight_column]", "fare")
    page.click("#run", delay=400)  # between the press and the release, the file is read anew
    expect(page.locator("#state")).to_have_text("Done")
    expect(page.locator("#read-state")).to_contain_text("501 vertices, 500 edges, directed, weights 7 to 7")
    expect(page.locator("#result tr").nth(3)).to_have_text("214")
    expect(page.locator("#more-rows")).to_contain_text("first 100 rows")
    expect(page.locator("#histogram rect")).to_have_count(30)
    expect(page.locator("#fragment-sizes tr").nth(1)).to_have_text("05015000")
    commands.write(name, text)
    commands.grape(*shlex.split(page.inner_text("#command"))[1:])
    assert commands.rows("result.csv")[3] == ["2", "14"]
    page.fill("[name=weight_column]", "km")
    expect(page.locator("#outdated")).to_contain_text("Changed since it was run: weight column")

    assert column(page, "Read as")[0] == "directed, weights 7 to 7, directed=true, weight column=fare"
    assert column(page, "Total time")[0].endswith("s")
    for _ in ("ascending", "descending"):
        page.click("#runs button:text-is('Bytes sent')")
        assert column(page, "Bytes sent")[-1] == "\N{EN DASH}" and column(page, "State")[0].startswith("done")
    for width in (1280, 375):
        page.set_viewport_size({"width": width, "height": 800})
        assert is_all_on_screen(page, "#runs td, section, select, input, button")


def test_ids_and_errors_stay_text_and_an_error_names_its_control(tab):
    page = tab("dijkstra")
    upload = {"name": f"{NASTY[:4]}>.csv", "mimeType": "text/csv", "buffer": f"source,target\n{NASTY},b\n".encode()}
    page.set_input_files("#upload", upload)
    expect(page.locator("#graph")).to_have_value(f"{upload['name']} (uploaded)")
    page.select_option("[name=directed]", "true")
    run(page)
    expect(page.locator("#result")).to_contain_text(NASTY)
    assert attributes(page, "#drawing .edge", "d")[0].endswith("Z")  # the head of an arrow
    page.fill("[name=source]", f"{NASTY}; touch made")
    run(page, "Failed")
    expect(page.locator("#printed")).to_contain_text(f"source {NASTY}; touch made is not a vertex")
    assert page.locator("img").count() == 0 and not Path("made").exists()
    page.click("#printed a")
    expect(page.locator("[name=source]")).to_be_focused()


def test_communities_have_colours_of_their_own_sizes_and_every_superstep(tab):
    page = tab("louvain", running={"ranks": "1", "fragments": "2"})
    run(page)
    expected = grape.run("louvain", fragments=2)
    sizes = Counter(expected.to_dict().values())
    assert set(page.locator("#legend span").all_text_contents()) == {f"{v} ({size})" for v, size in sizes.items()}
    assert sorted(Counter(attributes(page, "#drawing circle", "fill")).values()) == sorted(sizes.values())
    expect(page.locator("#value tr").last).to_have_text(f"communities{len(sizes)}")
    expect(page.locator("#step")).to_have_attribute("max", str(expected.stats["supersteps"] + 1))
    page.fill("#step", "20")
    assert page.locator("#legend span").count() > len(sizes)


def test_rows_of_edges_listings_and_vectors_are_shown(tab):
    page = tab("msf", parameters={"walks": {"length": "3", "walks": "1"}, "cf": {"epochs": "1"}})
    run(page)
    assert len(colours := attributes(page, "#drawing .valued", "color")) == 76 and len(set(colours)) > 1
    page.select_option("#algorithm", "walks")
    run(page)
    expect(page.locator("#result tr").nth(1)).to_have_text("00Anzelma")
    assert len(set(attributes(page, "#drawing .valued", "color"))) > 1
    page.fill("#step", "2")
    expect(page.locator("#step-name")).to_have_text("walk 0")
    expect(page.locator("#drawing .marked")).to_have_count(3)
    page.select_option("#algorithm", "cf")
    run(page)
    expect(page.locator("#result th")).to_have_text(["vertex", "user_bias", "item_bias", "user", "item"])
    expect(page.locator("#result td").nth(3)).to_contain_text("… 8 in all")


SLOW = """import os, re, time, grape
class Slow(grape.Algorithm):
    def peval(self, g):
        shared = re.findall(r"(?m)/dev/shm/\\w+$", open("/proc/self/maps").read())
        open(f"rank-{os.getpid()}", "w").write(" ".join(shared))
        g.again()
    def inceval(self, g, changed):
        time.sleep(0.05)
        g.again()
"""


def test_supersteps_show_live_and_cancel_ends_only_its_own_tab_s_ranks_and_leaves_nothing(tab):
    slow = f"./{commands.write('slow.py', SLOW)}"
    page, other = tab(slow, running={"ranks": "2"}), tab(slow)
    page.click("#run")
    expect(page.locator("#chart rect").nth(5)).to_be_attached()
    ranks = {path.name[5:]: path.read_text().split() for path in Path().glob("rank-*")}
    page.route("**/jobs?*", lambda route: route.abort(), times=1)
    expect(page.locator("#state")).to_contain_text("Trying again")
    expect(page.locator("#state")).to_have_text("Running…")
    other.click("#run")
    expect(page.locator("#runs button:text-is('Cancel'):visible")).to_have_count(2)
    page.click("#cancel")
    expect(page.locator("#state")).to_have_text("Cancelled")
    assert len(ranks) == 2 and commands.all_end(ranks)
    assert not any(Path(file).exists() for files in ranks.values() for file in files)
    expect(other.locator("#state")).to_have_text("Running…")
    page.click("#runs button:text-is('Cancel'):visible", delay=500)
    expect(other.locator("#state")).to_have_text("Cancelled")


def test_the_comparison_report_draws_offline_keeps_names_as_text_and_fits_a_phone(browser):
    graph = commands.write(f"{NASTY[:4]}>.csv", "source,target\na,b\nb,c\nc,d\n")
    owners = commands.write(f"{NASTY[:4]}> $of$ {'a long name ' * 4}.part", "0\n0\n1\n1\n")
    commands.grape("compare", graph, "--fragments", 2, "--partitioners", f"hash,{owners}", "--report", "r.html")
    page, asked = browser.new_page(viewport={"width": 375, "height": 800}), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(address := Path("r.html").resolve().as_uri())
    assert [url for url in asked if not url.startswith("data:")] == [address] and page.locator("img").count() == 0
    assert page.locator("table tr").count() == 3 and is_all_on_screen(page, "td, svg")
    is_inside = """text => {
        const label = text.getBoundingClientRect(), chart = text.ownerSVGElement.getBoundingClientRect();
        return label.left >= chart.left && label.right <= chart.right && label.bottom <= chart.bottom;
    }"""
    assert set(page.eval_on_selector_all("svg text", f"all => all.map({is_inside})")) == {True}
