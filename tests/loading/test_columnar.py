"""Tables with typed columns: frames, Arrow tables and Parquet."""

import datetime
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from commands import write
from reading import edges, read, refusal

from grape.graph.cells import as_times, text_of
from grape.loading.inputs import source_of
from grape.loading.options import ReadOptions
from grape.mpi.communicator import Communicator


def first_batch(graph, **options):
    return next(source_of(graph, ReadOptions(**options), Communicator()).batches)


def saved(table):
    pq.write_table(pa.table(table), "g.pq", row_group_size=1)
    return "g.pq"


@pytest.mark.parametrize("keep", [lambda table: table, saved])
@pytest.mark.parametrize("sources", [[1, 2, 3], [7, 1, 2]])
@pytest.mark.parametrize("index", ["source", ["source", "target"]])
def test_an_index_can_be_an_end(keep, sources, index):
    frame = pd.DataFrame({"source": sources, "target": [9, 9, 9], "weight": [10, 20, 30]}).set_index(index)
    assert edges(keep(frame), 2) == {(source, 9): weight for source, weight in zip(sources, [10, 20, 30])}


def test_an_index_of_another_name_is_an_end_only_where_that_is_clear():
    frame = pd.DataFrame({"who": [5, 1], "whom": [2, 3], "calls": [10, 20]})
    assert edges(frame.groupby(["who", "whom"]).sum(), directed=True) == {(5, 2): 10, (1, 3): 20}
    assert edges(frame[["who", "whom"]].set_index("who"), directed=True) == {(5, 2): 1, (1, 3): 1}
    assert "--source-column" in refusal(frame.set_index("who"))
    assert "matrix" in refusal(pd.DataFrame({"x": [1, 0], "y": [0, 1], "z": [1, 1]}, index=["p", "q"]))


@pytest.mark.parametrize("keep", [lambda table: table, saved])
@pytest.mark.parametrize("kind", ["str", "category"])
def test_text_ids_stay_text(keep, kind):
    assert read(keep(pd.DataFrame({"source": ["10", "9"], "target": ["9", "8"]}, dtype=kind)), 2).ids == [
        "10",
        "8",
        "9",
    ]


def test_vertices_can_be_a_table():
    people = pd.DataFrame({"age": [31, 45, 27], "id": ["1", "2", "3"]})
    for vertices in (people, people.set_index("id"), people.set_index("id").rename_axis(None), pa.table(people)):
        loaded = read(write("g.txt", "1 2\n"), 2, vertices=vertices)
        assert (loaded.ids, loaded.facts.vertex_columns) == (["1", "2", "3"], ["age"])


def test_any_library_s_table_is_read_through_arrow_s_interface():
    class Foreign:
        def __arrow_c_stream__(self, schema=None):
            views = pa.array(["a", "b"], pa.string_view())  # as Polars keeps text
            coded = pa.DictionaryArray.from_arrays([1, 1], views)
            return pa.table({"source": views, "target": coded}).__arrow_c_stream__(schema)

    assert edges(Foreign()) == {("a", "b"): 1, ("b", "b"): 1}


@pytest.mark.parametrize("keep", [lambda table: table, saved])
def test_uuids_and_bytes_as_ids(keep):
    a, b = uuid.UUID(int=255), uuid.UUID(int=2**127)
    for kind, values, ids in [
        (pa.uuid(), [a.bytes, b.bytes], (str(a), str(b))),
        (pa.binary(16), [a.bytes, b.bytes], (a.hex, b.hex)),
        (pa.binary(), [b"\0", b"\xff\x01"], ("00", "ff01")),
        (pa.binary(), [b"ann", "zoë".encode()], ("ann", "zoë")),
    ]:
        table = pa.table({"source": pa.array(values, kind), "target": pa.array(values[::-1], kind)})
        assert edges(keep(table), 2) == {ids: 1}


def test_columns_may_share_a_name_unless_it_has_a_role():
    frame = pd.DataFrame([[1, 2, "x", "y"]], columns=["source", "target", "note", "note"])
    table = pa.table([[1], [2], ["x"], ["y"]], names=list(frame.columns))
    for graph in (frame, table, saved(table), write("g.csv", frame.to_csv(index=False))):
        assert {name: cells.to_pylist() for name, cells in first_batch(graph).columns.items()} == {
            "note": ["x"],
            "note_2": ["y"],
        }
    assert "--source-column" in refusal(table.rename_columns(["source", "target", "target", "note"]))


def test_dates_and_times_are_datetime64():
    noon = datetime.datetime(2020, 1, 31, 12)
    zoned = pa.array([noon.replace(tzinfo=datetime.UTC), None], pa.timestamp("ns", "+02:00"))
    table = pa.table({"source": [1, 2], "target": [2, 3], "day": [noon.date(), None], "moment": zoned})
    columns = first_batch(table).columns
    assert (columns["day"].tolist(), columns["moment"].tolist()) == ([noon.replace(hour=0), None], [noon, None])
    assert read(table).facts.edge_columns == ["day", "moment"]
    assert as_times(text_of(["2020-01-31T14:00+02:00", ""])).tolist() == [noon, None]
    assert as_times(text_of(["2020-01-31", "soon"])) is None


def test_a_duration_weighs_its_seconds():
    assert edges(pd.DataFrame({"u": [1], "v": [2], "ride": pd.to_timedelta(["90.5s"])})) == {(1, 2): 90.5}


def test_a_null_end_is_refused_by_its_row_or_left_out():
    table = pa.table({"source": [1, 2, 3], "target": [None, 1.0, np.nan]})
    assert "row 1: the target is missing" in refusal(table)
    assert read(table, missing_id="")[:2] == ([1, 2, 3], {(1, 2): 1})


def test_hive_s_folders_are_columns():
    table = pa.table({"source": [1, 2, 4], "target": [2, 3, 5], "day": ["mon", "a/b", None]})
    pq.write_to_dataset(table, "g", partition_cols=["day", "source"])
    assert edges("g", 2) == {(1, 2): 1, (2, 3): 1, (4, 5): 1}
    batches = source_of("g", ReadOptions(), Communicator()).batches
    assert sorted(day for batch in batches for day in batch.columns["day"].to_pylist()) == ["", "a/b", "mon"]


def test_a_column_that_only_later_parts_have_is_kept():
    Path("g").mkdir()
    pq.write_table(pa.table({"source": [1], "target": [2]}), "g/0.parquet")
    pq.write_table(pa.table({"weight": [5], "target": [3], "source": [2], "note": ["x"]}), "g/1.parquet")
    assert read("g", 2, unweighted=True).facts.edge_columns == ["weight", "note"]
    assert "0.parquet, row 1" in refusal("g")


def test_a_hudi_table_is_not_read_as_its_files():
    Path("g/.hoodie").mkdir(parents=True)
    pq.write_table(pa.table({"source": [1], "target": [2]}), "g/part-0.parquet")
    assert "Hudi" in refusal("g")
