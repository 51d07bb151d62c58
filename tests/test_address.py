import gzip
import json
import os
import uuid
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from commands import eventually, grape, refused, write
from object_store import KEY, SECRET, object_store

import grape as api
from grape import address
from grape.atomic import atomic_file
from grape.engine.observers.timeline import Timeline
from grape.jobs.run import run_job
from grape.mpi.in_process import run_in_process
from grape.request import RunRequest

GRAPH = nx.gnm_random_graph(60, 50, seed=1)
GRAPH.remove_nodes_from(list(nx.isolates(GRAPH)))
COMPONENTS = {v: min(component) for component in nx.connected_components(GRAPH) for v in component}
EDGES = pa.table(dict(zip(("source", "target"), zip(*GRAPH.edges))))
LINES = "".join(f"{u} {v}\n" for u, v in GRAPH.edges)


class Bucket:
    """What the tests put and find there goes through Arrow alone."""

    def __init__(self, relay):
        self.relay, self.name = relay, uuid.uuid4().hex
        self.url = f"s3://{self.name}"
        endpoint = f"http://127.0.0.1:{relay.port}"
        whole = pa.fs.S3FileSystem(endpoint_override=endpoint, region="us-east-1", allow_bucket_creation=True)
        whole.create_dir(self.name)
        self.files = pa.fs.SubTreeFileSystem(self.name, whole)

    def put(self, key, content):
        with self.files.open_output_stream(key, compression=None) as file:
            file.write(content.encode() if isinstance(content, str) else content)
        return f"{self.url}/{key}"

    def put_files(self):
        """All that is in the working folder."""
        for path in filter(Path.is_file, Path().rglob("*")):
            self.put(str(path), path.read_bytes())

    def get(self, key):
        return self.files.open_input_file(key).read()

    def listed(self):
        return sorted(i.path for i in self.files.get_file_info(pa.fs.FileSelector("", recursive=True)) if i.is_file)


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    with object_store(tmp_path_factory.mktemp("store")) as relay:
        yield relay


@pytest.fixture
def bucket(relay):
    relay.reset()
    return Bucket(relay)


@pytest.fixture
def without_retries(relay, monkeypatch):
    """Arrow tries a broken connection again for six seconds."""
    once = pa.fs.AwsStandardS3RetryStrategy(max_attempts=1)
    system = pa.fs.S3FileSystem(
        endpoint_override=os.environ["AWS_ENDPOINT_URL"], region="us-east-1", retry_strategy=once
    )
    monkeypatch.setattr(address, "_file_system", lambda origin: (system, origin.host))


def on_three_ranks(algorithm, graph, **options):
    def task(comm):
        with comm.together():
            return run_job(RunRequest.of(algorithm, graph, {}, **options), Timeline(comm)).facts

    return run_in_process(3, task)[0]


def components_in(table):
    return dict(zip(*table.to_pydict().values()))


def test_graphs_of_each_kind_are_read_from_a_bucket(bucket):
    write("my graph.txt", LINES)
    write("g.txt.gz", gzip.compress(LINES.encode()))
    write("parts/part-0.csv", "source,target\n" + LINES.replace(" ", ","))
    write("parts/_SUCCESS", "")
    pq.write_to_dataset(EDGES.append_column("day", [["a b", "c:d"] * 25]), "hive", partition_cols=["day"])
    nx.write_graphml(GRAPH, "g.graphml")
    bucket.put_files()
    for key in ("my graph.txt", "g.txt.gz", "parts/", "hive", "g.graphml"):
        on_three_ranks("wcc", f"{bucket.url}/{key}", output="out.parquet")
        assert components_in(pq.read_table("out.parquet")) == COMPONENTS, key


def test_a_matrix_is_read_from_a_bucket(bucket):
    scipy.sparse.save_npz("g.npz", nx.to_scipy_sparse_array(nx.path_graph(3)))
    bucket.put_files()
    assert api.run("bfs", f"{bucket.url}/g.npz", source=0).to_dict() == {0: 0, 1: 1, 2: 2}


def test_vertices_updates_and_all_outputs_may_be_in_a_bucket(bucket):
    bucket.put("g.v", "1\n2\n3\n4\n")
    updates = bucket.put("u.csv", "batch,action,source,target\n1,add,2,3\n")
    outputs = [word for name in ("output", "changes") for word in (f"--{name}", f"{bucket.url}/out/{name}.csv")]
    grape("run", "wcc", bucket.put("g.e", "1 2\n"), "--updates", updates, *outputs, "--stats", f"{bucket.url}/s.json")
    assert bucket.get("out/output.csv").split()[1:] == [b"1,1", b"2,1", b"3,1", b"4,4"]
    assert b"\n1,3,1" in bucket.get("out/changes.csv") and json.loads(bucket.get("s.json"))["edges"] == 2
    assert bucket.listed() == ["g.e", "g.v", "out/changes.csv", "out/output.csv", "s.json", "u.csv"]
    assert "already an input" in refused("run", "wcc", f"{bucket.url}/g.e", "--stats", f"{bucket.url}/g.v")


@pytest.mark.parametrize("name", ["g.txt", "g.parquet"])
def test_the_ranks_together_download_a_file_about_once(bucket, name, monkeypatch):
    monkeypatch.setattr("grape.loading.text.files.BLOCK_BYTES", 1 << 14)
    ends = np.random.default_rng(0).integers(10**17, 10**18, 2000)[
        np.random.default_rng(1).integers(0, 2000, (2, 150_000))
    ]
    if name == "g.txt":
        write(name, "".join(f"{u} {v}\n" for u, v in ends.T.tolist()))
    else:
        table = pa.table({"source": ends[0], "target": ends[1]})
        pq.write_table(table, name, row_group_size=5000, use_dictionary=False, compression="none")
    bucket.put_files()
    assert on_three_ranks("degrees", f"{bucket.url}/{name}", directed=True).edges == len(set(zip(*ends.tolist())))
    assert 1 <= sum(bucket.relay.downloaded) / os.path.getsize(name) < 1.4


def test_real_ranks_take_credentials_from_the_address_and_neither_show_nor_store_them(bucket, monkeypatch):
    pq.write_table(EDGES, "g.parquet", filesystem=bucket.files, row_group_size=10)
    bucket.put("v.txt", "".join(f"{v}\n" for v in GRAPH))
    settings = f"?endpoint_override=127.0.0.1:{bucket.relay.server_address[1]}&scheme=http&region=us-east-1"
    graph, vertices, output, stats = (
        f"s3://{KEY}:{SECRET}@{bucket.name}/{key}{settings}" for key in ("g.parquet", "v.txt", "out.parquet", "s.json")
    )
    flags = ["--vertices", vertices, f"--output={output}", "--parts", "--stats", stats, "--checkpoint", "saved"]
    with monkeypatch.context() as patch:
        patch.setenv("AWS_SECRET_ACCESS_KEY", "another")
        printed = grape("run", "wcc", graph, *flags, ranks=2) + grape(
            "partition", graph, *flags[:2], "--output", "store"
        )
    assert components_in(pq.read_table("out.parquet", filesystem=bucket.files)) == COMPONENTS
    assert [key for key in bucket.listed() if "out" in key] == [
        f"out.parquet/part-0000{rank}.parquet" for rank in (0, 1)
    ]
    stored = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file()) + bucket.get("s.json")
    assert f"{bucket.url}/g.parquet" in printed and bucket.url.encode() in stored
    assert "s3cr" not in printed and b"s3cr" not in stored


def test_a_checkpoint_knows_when_the_graph_in_the_bucket_has_changed(bucket):
    words = ["run", "wcc", bucket.put("g.txt", LINES), "--checkpoint", "saved", "--resume"]
    grape(*words)
    grape(*words)
    bucket.put("g.txt", "1 2\n")
    assert "of another job" in refused(*words)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("s3://absent/g.txt", "s3://absent/g.txt: there is no such bucket"),
        ("s3://BUCKET/absent.txt", "absent.txt: no such file or folder"),
        ("s3://tester:wrong@BUCKET/g.txt", "g.txt: cannot be reached: access is denied"),
        ("s3://BUCKET/g.txt?colour=wrong", "g.txt: cannot be reached: Unexpected query parameter"),
        ("karate --output s3://absent/out.csv", "s3://absent/out.csv: there is no such bucket"),
        ("karate --output s3://tester:wrong@BUCKET/out.csv", "out.csv: cannot be reached: access is denied"),
        ("karate --parts --output s3://BUCKET/g.txt", "it exists, and --parts cannot replace it"),
    ],
)
def test_a_fault_gets_one_line(bucket, words, cause):
    bucket.put("g.txt", LINES)
    printed = refused("run", "wcc", *words.replace("BUCKET", bucket.name).split())
    assert cause in printed and printed.count("\n") == 1 and "wrong" not in printed


def test_a_connection_that_breaks_for_one_rank_ends_them_all(bucket, without_retries, monkeypatch):
    monkeypatch.setattr("grape.loading.text.files.BLOCK_BYTES", 1 << 14)
    graph = bucket.put("g.txt", "1 2\n" * 100_000 + "break here\n" + "1 2\n" * 100_000)
    bucket.relay.reset(breaks_at=b"break here")
    with pytest.raises(api.GrapeError, match=r"g\.txt: cannot be read: the connection failed or broke"):
        on_three_ranks("wcc", graph)


def test_an_output_that_fails_leaves_the_old_one(bucket, without_retries):
    output = bucket.put("out.csv", "old")
    with pytest.raises(KeyError), atomic_file(output) as file:
        file.write(b"half")
        raise KeyError
    bucket.relay.reset(breaks_at=b"break here")
    with pytest.raises(api.GrapeError, match="cannot be written: the connection failed"), atomic_file(output) as file:
        file.write(b"break here" * 2 + bytes(11 << 20))
    assert bucket.listed() == ["out.csv"] and bucket.get("out.csv") == b"old"


def test_parts_that_are_not_all_there_are_removed_or_else_refused(bucket, monkeypatch):
    upload, output = address.Address._upload, f"{bucket.url}/out.csv"

    def failing(self, descriptor):
        if self.name == "part-00002.csv":
            assert eventually(lambda: len(bucket.listed()) == 3) and "out.csv/UNFINISHED" in bucket.listed()
            raise api.GrapeError("lost")
        upload(self, descriptor)

    with monkeypatch.context() as patch, pytest.raises(api.GrapeError, match="lost"):
        patch.setattr(address.Address, "_upload", failing)
        on_three_ranks("wcc", "karate", output=output, parts=True)
    assert bucket.listed() == []
    bucket.put("out.csv/UNFINISHED", "as a killed run leaves it")
    bucket.put("out.csv/part-00007.csv", "1,2\n")
    assert "has not finished" in refused("run", "wcc", output)
    on_three_ranks("wcc", "karate", output=output, parts=True)
    assert bucket.listed() == [f"out.csv/part-0000{rank}.csv" for rank in range(3)]


@pytest.mark.parametrize("place", ["hdfs://node/out.csv", "abfs://box@account/out.csv"])
def test_where_a_file_shows_as_it_grows_it_has_a_draft(place, tmp_path, monkeypatch):
    """Arrow's local file system stands in for these."""
    monkeypatch.setattr(address, "_file_system", lambda origin: (pa.fs.LocalFileSystem(), str(tmp_path)))
    write("out.csv", "old")
    with atomic_file(place) as file:
        file.write(b"new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "new")]


def test_a_delta_table_is_read_from_a_bucket(bucket, monkeypatch):
    deltalake = pytest.importorskip("deltalake")
    deltalake.write_deltalake("table", pa.table({"source": [0], "target": [1000]}))
    deltalake.write_deltalake("table", EDGES, mode="overwrite")
    bucket.put_files()
    assert api.run("wcc", f"{bucket.url}/table").to_dict() == COMPONENTS
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "another")
    settings = f"endpoint_override=127.0.0.1:{bucket.relay.server_address[1]}&scheme=http"
    assert api.run("wcc", f"s3://{KEY}:{SECRET}@{bucket.name}/table?{settings}").to_dict() == COMPONENTS
