"""A day's rows are read as the graph's own. The oracle is a fresh run on both files joined."""

import os
import threading
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from commands import eventually, grape, refused, rows, write

import grape as api

pytestmark = [
    pytest.mark.usefixtures("in_scratch_folder"),
    pytest.mark.filterwarnings("ignore:it is time to partition again"),
]


class Rows(api.Algorithm, multigraph=True):
    """Each vertex's out-edges as text."""

    columns: str = ""

    def uses_edge_columns(self):
        return tuple(self.columns.split())

    def peval(self, g):
        pass

    def table(self, g):
        columns = [g.edge_column(name).astype(str) for name in self.columns.split()]
        edges = [
            sorted(zip(g.index[g.neighbors(u)].tolist(), g.weights(u).tolist(), *(c[a:b].tolist() for c in columns)))
            for u, (a, b) in enumerate(zip(g.offsets[: g.inner], g.offsets[1:]))
        ]
        return {"edges": np.array(list(map(str, edges)), str)}


def everything(graph):
    facts, columns = graph.facts, " ".join(graph.facts.edge_columns)
    return facts.edges, facts.directed, api.run(Rows, graph, columns=columns).to_dict()


PAYMENTS = "payer,payee,amount,time\n", "ann,bob,100,2024-05-01\nbob,cid,40,2024-05-01\n", "ann,bob,5,2024-05-02\n"
DAYS = {
    "one row": (*PAYMENTS, {}),
    "roles that flip the ends": ("borrower,lender,amount\n", "a,b,1\nb,c,2\n", "a,b,3\n", {}),
    "named columns": (
        "x,y,z,fee,weight\n",
        "t,1,2,3,4\nu,2,3,4,5\n",
        "v,3,1,7,8\n",
        {"source_column": "z", "target_column": "y", "weight_column": "fee"},
    ),
    "no header": ("", "1 2 0.5\n2 3 1\n", "1 2 4\n3 9 2\n", {}),
    "no header, and ids like one": ("", "v1 v2\nv2 v3\n", "v1 v2\nv1 v3\n", {"header": False}),
    "numbered columns": ("", "A,5,B\nB,6,C\n", "C,7,A\n", {"source_column": "3", "target_column": "1"}),
    "a weight that looks like a time": ("a,b,size\n", "1,2,5\n2,3,6\n", "3,4,1700000123\n", {}),
    "a number in a column of text": ("source,target,note\n", "1,2,x\n3,1,y\n", "2,3,7\n", {}),
    "two kinds": ("userId,movieId,rating\n", "1,1,5\n2,1,3\n", "1,2,4\n", {}),
    "two kinds by a flag": ("source,target\n", "1,1\n2,1\n", "1,2\n", {"bipartite": True}),
    "missing ends": ("source,target,w\n", "a,b,1\n", "c,NULL,\n,d,\nNULL,,\nb,e,2\n", {"missing_id": "NULL"}),
    "a separator": ("source~target\n", "a,1~b,2\n", "b,2~c,3\n", {"separator": "~"}),
    "a decimal comma": ("source;target;weight\n", "1;2;0,5\n", "2;3;1.234\n", {}),
    "literal ids": ("source,target\n", "a,b\n", "NULL,2.0\n", {"literal_ids": True}),
    "words that are ids": ("source,target\n", "NA,null\nnull,NA\n", "NA,x\n", {}),
    "quoted ids": ("source,target\n", '"ann ",bob\n', '"ann ","#1"\n"a\nb",bob\n', {"literal_ids": True}),
    "ids as floats": ("source,target\n", "1,2\n", "2.0,1e+05\n", {}),
    "each edge from both ends": ("", "1 2 3\n2 1 3\n", "2 3 4\n3 2 4\n", {}),
    "both kinds of edge": ("Source,Target,Type\n", "1,2,Directed\n", "2,3,Undirected\n3,4,Directed\n", {}),
    "dictionaries": ("", "1 2 {'cost': 3}\n", "2 3 {'cost': 4}\n", {}),
    "data that is named action": ("source,target,action\n", "1,2,add\n", "1,2,remove\n", {}),
}


@pytest.mark.parametrize("case", DAYS)
def test_a_day_s_file_gives_the_graph_of_both_files_joined(case):
    header, first, day, options = DAYS[case]
    with api.load(write("first.txt", header + first), **options) as graph:
        graph.update(add=write("day.txt", header + day))
        assert everything(graph) == everything(api.load(write("both.txt", header + first + day), **options))


@pytest.mark.parametrize("form", ["frame", "parquet", "parts", "reordered", "bare"])
def test_a_store_takes_a_day_in_any_form(form):
    header, first, day = PAYMENTS
    grape("partition", write("first.csv", header + first), "--source-column", "payee", "--output", "store")
    frame = pd.read_csv(write("parts/day.csv", header + day), parse_dates=["time"])
    frame.to_parquet("day.parquet")
    frame.iloc[:, ::-1].to_csv("day.tsv", sep="\t", index=False)
    forms = {"frame": frame, "parquet": "day.parquet", "parts": "parts", "reordered": Path("day.tsv")}
    with api.load("store") as graph:
        graph.update(add=(forms | {"bare": write("day.csv", day)})[form])
        assert everything(graph) == everything(api.load(write("both.csv", header + first + day), source_column="payee"))


def test_rows_are_removed_without_their_weights_and_no_other_column_stands_in():
    log = pd.DataFrame({"payer": [1, 1, 1], "payee": [2, 2, 3], "amount": [5, 6, 7], "ts": [8, 9, 9]})
    with api.load(log, repeats="keep") as graph:
        graph.update(remove=log[:1].assign(amount=np.nan))
        graph.update(remove=write("gone.csv", "payee,payer,ts\n3,1,9\n"))
        assert everything(graph)[2] == {1: "[(1, 6.0, '9')]", 2: "[]", 3: "[]"}


def test_a_result_s_edges_have_their_kinds_already():
    with api.load(write("g.csv", "source,target\n1,1\n2,1\n"), bipartite=True) as graph:
        graph.update(remove=api.run("msf", graph).to_pandas()[["source", "target"]])
        assert (graph.facts.vertices, graph.facts.edges) == (3, 0)


def test_the_keyword_says_what_rows_do_and_their_own_action_must_agree():
    table = pd.DataFrame({"batch": 7, "action": ["add", "remove"], "source": [0, 0], "target": [2, 1]})
    with api.load(nx.path_graph(3)) as graph:
        with pytest.raises(api.GrapeError, match=r"add\[1\]: its action is 'remove'"):
            graph.update(add=table)
        graph.update(add=table[:1], remove=table[1:])
        assert api.run("sssp", graph, source=0).to_dict() == {0: 0, 1: 2, 2: 1}


@pytest.mark.parametrize(
    ("day", "message"),
    [
        ("payer,payee,amount,time\n\nann,NULL,1,\n", "day.csv, line 3: the target is missing"),
        (
            'payer,payee,amount,time\r\n"a\r\nb",c,1,\r\nann,bob,1,noon\r\n',
            "day.csv, line 4: the graph's column 'time'",
        ),
        ("payer,payee,amount,date\nann,bob,1,2024-05-02\n", "the column 'date', and not the graph's 'time'"),
        ("a,b,c,d\nann,bob,1,2024-05-02\n", "header of the graph's file, payer,payee,amount,time"),
    ],
)
def test_a_bad_day_is_refused_with_its_place(day, message):
    with api.load(write("first.csv", "".join(PAYMENTS[:2]))) as graph, pytest.raises(api.GrapeError, match=message):
        graph.update(add=write("day.csv", day))


def test_days_go_through_the_journal_with_their_times_and_words():
    header = "payer,payee,amount,time,kind\n"
    days = {"first": "a,b,1,2024-05-01T10:00Z,x\nb,a,2,,y\n", "mon": "a,b,3,2024-05-02T09:30+02:00,new\na,c,4,,\n"}
    for name, text in days.items():
        write(f"{name}.csv", header + text)
    pd.read_csv("mon.csv", parse_dates=["time"]).to_parquet("mon.parquet")
    write("tue.csv", f"action,{header}remove,a,b,,2024-05-01 10:00,x\nset,b,a,9,2024-05-03,z\n")
    job = {"columns": "time kind", "checkpoint": "saved", "resume": True, "changes": "changes.csv"}
    for day in ("mon.parquet", "./mon.parquet", "tue.csv", "tue.csv"):
        found = api.run(Rows, "first.csv", updates=day, **job).to_dict()
    write("all.csv", header + days["mon"] + "b,a,9,2024-05-03T00:00Z,z\n")
    assert found == api.run(Rows, "all.csv", columns="time kind").to_dict()
    assert [row[0] for row in rows("changes.csv")[1:]] == ["mon.parquet"] * 2 + ["tue.csv"] * 2


def test_a_pipe_s_rows_apply_at_each_empty_line_up_to_a_bad_one():
    os.mkfifo("pipe")
    write("first.csv", "".join(PAYMENTS[:2]))

    def send():
        with open("pipe", "w", buffering=1) as pipe:
            pipe.write(PAYMENTS[0] + PAYMENTS[2] + "\n")
            if eventually(lambda: Path("changes.csv").exists() and len(rows("changes.csv")) == 3):
                pipe.write("ann,bob,2,\n\nann,bob,heavy,\n")

    threading.Thread(target=send, daemon=True).start()
    message = refused("run", "sssp", "first.csv", "--source", "ann", "--updates", "pipe", "--changes", "changes.csv")
    assert "pipe, line 6: the weight" in message
    assert [",".join(row[:3]) for row in rows("changes.csv")[1:]] == ["1,bob,5", "1,cid,45", "2,bob,2", "2,cid,42"]


@pytest.mark.parametrize(("first", "second", "third"), [("a", "b", "c"), ("1", "2", "3")])
def test_rows_that_lack_an_end_bring_the_other_and_those_that_lack_both_nothing(first, second, third):
    write("g.csv", f"source,target\n{first},{second}\n")
    with api.load("g.csv", missing_id="NULL") as graph:
        graph.update(add=write("none.csv", "source,target\nNULL,NULL\n"))
        graph.update(add=write("one.csv", f"source,target\nNULL,NULL\nNULL,{third}\n{second},NULL\n"))
        degrees = api.run("degree", graph).to_dict("degree")
    assert {str(vertex): degree for vertex, degree in degrees.items()} == {first: 1, second: 1, third: 0}


def test_an_undirected_row_gives_both_arcs_between_nodes_of_two_kinds():
    with api.load(nx.DiGraph([(1, "a")])) as graph:
        graph.update(add=pd.DataFrame({"source": [2], "target": ["a"], "type": ["Undirected"]}))
        assert api.run("bfs", graph, source=1).to_dict() == {1: 0, "a": 1, 2: 2}
