import datetime
import json
import struct
import sys
import uuid
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from commands import refused, write

import grape
from grape.loading.readers.parquet import ParquetFiles
from grape.mpi.in_process import run_in_process

deltalake = pytest.importorskip("deltalake")


def rows_by_rank(folder, ranks=2):
    def task(comm):
        table = ParquetFiles(Path(folder), comm)
        pieces = table.pieces(range(len(table.schema)), comm)
        return [row for piece in pieces for row in zip(*(column.to_pylist() for column in piece.columns.values()))]

    return run_in_process(ranks, task)


def write_log(features, fields, add, configuration=None):
    """A table as Databricks leaves it, with features that the library reads and does not write."""
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}
    metadata = {
        "id": "table",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps(
            {"type": "struct", "fields": [{"type": "long", "nullable": True} | f for f in fields]}
        ),
        "partitionColumns": [field["name"] for field in fields[2:]],
        "configuration": configuration or {},
    }
    size = Path("t/data.parquet").stat().st_size
    file = {"path": "data.parquet", "partitionValues": {}, "size": size, "modificationTime": 0, "dataChange": True}
    actions = [{"protocol": protocol}, {"metaData": metadata}, {"add": file | add}]
    write(f"t/_delta_log/{0:020}.json", "\n".join(map(json.dumps, actions)))


def test_the_ranks_share_the_files_of_the_latest_version():
    days = [datetime.date(2024, 1, 1), None, datetime.date(2024, 1, 2), datetime.date(2024, 1, 2)]
    edges = pa.table(
        {"source": [1, 2, 3, 4], "target": [2, 3, 4, 5], "day": days, "kind": ["a b", "50%", "c/d", "c/d"]}
    )
    deltalake.write_deltalake("t", edges, partition_by=["day", "kind"])
    deltalake.DeltaTable("t").delete("source = 3")
    later = edges.slice(0, 1).append_column("weight", [[2.5]])
    deltalake.write_deltalake("t", later, mode="append", schema_mode="merge")
    first, second = rows_by_rank("t")
    expected = [(*row.values(), None) for row in edges.take([0, 1, 3]).to_pylist()] + [(1, 2, days[0], "a b", 2.5)]
    assert len(first) == len(second) == 2 and sorted(first + second, key=str) == sorted(expected, key=str)


def test_a_graph_and_its_vertices_may_be_delta_tables():
    deltalake.write_deltalake("edges", pa.table({"source": [7], "target": [8]}))
    deltalake.write_deltalake("edges", pa.table({"source": [1], "target": [2]}), mode="overwrite")
    deltalake.write_deltalake("vertices", pa.table({"id": [1, 2, 3]}))
    assert grape.run("wcc", "edges", vertices="vertices", checkpoint="saved").to_dict() == {1: 1, 2: 1, 3: 3}
    deltalake.DeltaTable("edges").restore(0)
    assert "another job" in refused(
        "run", "wcc", "edges", "--vertices", "vertices", "--checkpoint", "saved", "--resume"
    )


def test_rows_in_a_deletion_vector_are_left_out():
    Path("t").mkdir()
    pq.write_table(pa.table({"source": range(6), "target": range(1, 7)}), "t/data.parquet", row_group_size=2)
    deleted = [1, 2, 3]  # as a 64-bit Roaring bitmap of one array
    bitmap = struct.pack("<IQI", 1681511377, 1, 0) + struct.pack("<IIHHI3H", 12346, 1, 0, 2, 16, *deleted)
    stored = b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    write(f"t/deletion_vector_{uuid.UUID(int=0)}.bin", stored)
    vector = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1, "sizeInBytes": len(bitmap), "cardinality": 3}
    fields = [{"name": name, "metadata": {}} for name in ("source", "target")]
    write_log(["deletionVectors"], fields, {"deletionVector": vector, "stats": '{"numRecords": 6}'})
    assert rows_by_rank("t") == [[(0, 1), (4, 5), (5, 6)], []]


def test_renamed_and_dropped_columns_are_as_the_log_has_them():
    Path("t").mkdir()
    pq.write_table(pa.table({"source": [9], "col-1": [1], "col-0": [2]}), "t/data.parquet")
    fields = [
        {"name": name, "metadata": {"delta.columnMapping.id": n + 1, "delta.columnMapping.physicalName": f"col-{n}"}}
        for n, name in enumerate(["target", "source", "year"])
    ]
    write_log(["columnMapping"], fields, {"partitionValues": {"col-2": "2024"}}, {"delta.columnMapping.mode": "name"})
    assert rows_by_rank("t", 1) == [[(2, 1, 2024)]]
    assert grape.run("bfs", "t", source=1, directed=True).to_dict() == {1: 0, 2: 1}


def test_a_table_that_cannot_be_read_is_refused(monkeypatch):
    Path("t").mkdir()
    pq.write_table(pa.table({"source": [1], "target": [2]}), "t/data.parquet")
    write_log(["somethingNew"], [{"name": name, "metadata": {}} for name in ("source", "target")], {})
    assert "somethingNew" in refused("run", "wcc", "t")
    write(f"t/_delta_log/{0:020}.json", "damaged")
    assert "this Delta table cannot be read" in refused("run", "wcc", "t")
    monkeypatch.setitem(sys.modules, "deltalake", None)
    assert "pip install deltalake" in refused("run", "wcc", "t")
