"""`run --updates`."""

import gzip
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from commands import eventually, grape, loaded, refused, rows, write

HEADER = "batch,action,source,target,weight\n"
BATCHES = ["mon,remove,1,2,\nmon,add,1,3,0.5\n", "tue,add,4,0,2\n", "wed,add,1,3,7\nwed,add,7,8,\nwed,remove,8,7,\n"]
CHANGES = """batch,vertex,distance,old_distance
mon,2,1.5,1
mon,3,0.5,2
mon,4,1.5,3
tue,0,3.5,nan
wed,0,10,3.5
wed,2,8,1.5
wed,3,7,0.5
wed,4,8,1.5
wed,7,inf,nan
wed,8,inf,nan
"""
RUN = ["run", "sssp", "g.txt", "--source", 1, "--fragments", 3, "--changes", "changes.csv"]


@pytest.fixture(autouse=True)
def path_of_four(in_scratch_folder):
    write("g.txt", "1 2 1\n2 3 1\n3 4 1\n")
    write("u.csv", HEADER + "".join(BATCHES))


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_last_answer_each_batch_s_changes_and_the_graph_are_written(ranks):
    printed = grape(*RUN, "--updates", "u.csv", "--output", "o.csv", "--stats", "s.json", "--save", "kept", ranks=ranks)
    assert "3 repaired and 0 run afresh" in printed and Path("changes.csv").read_text() == CHANGES
    assert [batch["changed"] for batch in loaded("s.json")["batches"]] == [3, 1, 6]
    grape("run", "sssp", "kept", "--source", 1, "--output", "again.csv")
    assert rows("o.csv") == rows("again.csv") and len(rows("o.csv")) == 8


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "Updates for May\n\n" + text.replace("\n", "\n,,,,\n\n# checked\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t").replace("add", "ADD").replace("source", "Source"),
        lambda text: text.replace(",", " , ").replace(", \n", "\n"),
        lambda text: "".join('"' + '","'.join(line.split(",")[::-1]) + '"\n' for line in text.splitlines()),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_changes(saved):
    write("v.csv.gz", gzip.compress(saved(Path("u.csv").read_text()).encode()))
    grape(*RUN, "--updates", "v.csv.gz")
    assert Path("changes.csv").read_text() == CHANGES


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("tue,remove,1,2,", "no such edge"),
        ("tue,drop,2,3,", "add, remove or set"),
        ("tue,add,2,,1", "missing"),
        ("tue,add,2,x,1", "integers"),
        ("tue,add,2,3,heavy", "must be a finite number"),
        ("tue,add,2,3,-1", "negative"),
        ("tue,add,2,3,1,5", "the header has 5"),
        ("#tue,add,2,3,1", "may be a comment"),
        (",add,2,3,1", "batch is missing"),
        ("mon,add,2,3,1", "ended already"),
    ],
)
def test_a_bad_row_is_refused_with_its_line_and_nothing_is_written(row, cause):
    write("v.csv", HEADER + BATCHES[0] + BATCHES[1] + row + "\n")
    message = refused(*RUN, "--updates", "v.csv", "--output", "o.csv")
    assert "v.csv, line 5: " in message and cause in message
    assert not Path("changes.csv").exists() and not Path("o.csv").exists()


def test_a_file_without_the_header_or_with_an_open_quote_is_refused():
    assert "need the header" in refused(*RUN, "--updates", write("v.csv", BATCHES[0]))
    assert "line 2: a quote opens" in refused(*RUN, "--updates", write("v.csv", HEADER + '"mon,add,1,3,2\n'))


def test_changes_of_a_value_and_of_a_listing_are_written():
    write("pattern.txt", "5 6\n")
    write("u.csv", HEADER + "1,remove,3,4,\n2,add,1,3,\n")
    grape(
        "run",
        "simulation",
        "g.txt",
        "--directed",
        "--pattern",
        "pattern.txt",
        "--updates",
        "u.csv",
        "--changes",
        "c.csv",
    )
    assert rows("c.csv") == [["batch", "pattern", "vertex", "removed"], ["1", "5", "3", "1"]]
    printed = grape("run", "kclique", "g.txt", "--k", 3, "--updates", "u.csv", "--stats", "s.json")
    assert "does not declare how to repair" in printed and loaded("s.json")["result"] == 1


def test_a_killed_stream_resumes_and_no_batch_is_lost_or_applied_twice():
    words = [*map(str, RUN), "--checkpoint", "saved"]
    command = [sys.executable, "-m", "grape", *words, "--updates", "-", "--ranks", "2"]
    journal = Path("saved/updates.journal")
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as process:
        process.stdin.write(f"{HEADER}{BATCHES[0]}{BATCHES[1]}\nwed,add,1,3,7\n")
        process.stdin.flush()
        assert eventually(lambda: journal.exists() and journal.read_text().count("\n") == 2, 240)
        assert rows("changes.csv")[-1] == ["tue", "0", "3.5", "nan"]
        process.kill()
        assert eventually(lambda: "another job is using" not in refused(*words, "--updates", "u.csv"))
    for torn in (journal, Path("changes.csv")):
        torn.write_text(torn.read_text() + "half a li")
    assert "--updates was 'given'" in refused(*words[:-4], "--checkpoint", "saved", "--resume")
    other = write("v.csv", HEADER + "mon,add,1,4,1\n")
    assert "applied before, with other rows" in refused(*words, "--updates", other, "--resume")
    assert "resumed after 2 batch(es)" in grape(*words, "--updates", "u.csv", "--resume", "--stats", "s.json")
    assert Path("changes.csv").read_text() == CHANGES and len(loaded("s.json")["batches"]) == 3


def test_a_saved_graph_has_the_weights_that_the_run_did_not_use():
    grape("run", "wcc", "g.txt", "--updates", "u.csv", "--save", "kept")
    grape("run", "sssp", "kept", "--source", 1, "--output", "o.csv")
    assert ["0", "10"] in rows("o.csv")


def test_a_resumed_answer_that_follows_its_last_one_is_that_of_an_unbroken_run():
    """Vertex 10 ends tied equally to both cliques, so only the history says where it belongs."""
    cliques = "".join(f"{u} {v}\n" for first in (0, 5) for u in range(first, first + 5) for v in range(first, u))
    for first, other in ((0, 5), (5, 0)):
        job = ["run", "louvain", write("c.txt", f"{cliques}10 {first}\n"), "--from-last", "--checkpoint", f"s{first}"]
        grape(*job, "--updates", write("u.csv", f"{HEADER}1,add,10,{other},\n"))
        grape(*job, "--updates", "u.csv", "--resume", "--output", "o.csv")
        assert rows("o.csv")[-1] == ["10", str(first)]


def test_a_journal_of_version_1_is_replayed_as_it_was_meant():
    """Its batch set a total to 7 and gave a new edge the weight 1. A later batch adds to the total."""
    shutil.copytree(Path(__file__).parent.parent / "storage/journal-version-1", ".", dirs_exist_ok=True)
    write("u.csv", f"{HEADER}1,add,a,b,7\n1,add,c,d,\n2,add,a,b,3\n")
    job = ["run", "sssp", "g.csv", "--source", "a", "--repeats", "sum", "--fragments", 2, "--changes", "changes.csv"]
    grape(*job, "--updates", "u.csv", "--checkpoint", "saved", "--resume")
    assert rows("changes.csv")[1:] == [["1", "d", "9"], ["2", "b", "10"], ["2", "c", "11"], ["2", "d", "12"]]
