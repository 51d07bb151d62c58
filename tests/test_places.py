import pickle
from pathlib import Path

import pytest
from commands import grape, python, refused, rows, write

from grape.places import named


@pytest.mark.parametrize(
    ("typed", "shown", "secret"),
    [
        ("s3://bucket/a b/c@d.csv", "s3://bucket/a b/c@d.csv", ""),
        ("S3A://bucket/edges/", "s3://bucket/edges", ""),
        ("s3://key:12/a+b@bucket/a@b.csv?region=x", "s3://bucket/a@b.csv", "12%2Fa%2Bb"),
        ("s3://key:p@s%2F@bucket", "s3://bucket", "p%40s%2F"),
        ("gs://anonymous@bucket/g.csv", "gs://bucket/g.csv", ""),
        ("abfss://box@account.example/g.csv?sv=1&sig=hidden", "abfss://box@account.example/g.csv", ""),
        ("hdfs://node:8020/a@b.csv", "hdfs://node:8020/a@b.csv", ""),
    ],
)
def test_an_address_is_shown_without_its_secrets_and_keeps_them_for_other_ranks(typed, shown, secret):
    address = pickle.loads(pickle.dumps(named(typed)))
    assert (f"{address}", repr(address), address.origin.secret) == (shown, repr(shown), secret)


def test_a_file_address_is_a_local_path():
    write("my edges.csv", "source,target\n1,2\n")
    graph, output, saved = (Path(name).absolute().as_uri() for name in ("my edges.csv", "out.csv", "saved"))
    grape("run", "wcc", graph, "--output", output, "--checkpoint", saved)
    assert rows("out.csv")[1:] == [["1", "1"], ["2", "1"]] and Path("saved/job.json").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("run wcc karate --checkpoint ADDRESS", "--checkpoint cannot be at an address"),
        ("run wcc karate --updates u.csv --save ADDRESS", "--save cannot be at an address"),
        ("run wcc karate --updates - --changes ADDRESS.csv", "grows batch by batch cannot be at an address"),
        ("run wcc karate --partitioner ADDRESS.csv", "cannot be at an address"),
        ("partition karate --output ADDRESS", "a store cannot be at an address"),
        ("run wcc karate --output ADDRESS.xlsx", "the name must end in"),
        ("run ADDRESS.py karate", "a plugin cannot be at an address"),
        ("run wcc karate ADDRESS", "unrecognized arguments: s3://bucket/name"),
        ("run wcc https://key:hidden@host.example/g.csv", "starts with https:// cannot be used"),
    ],
)
def test_where_an_address_cannot_be_taken_it_is_refused_without_its_secret(words, cause):
    printed = refused(*words.replace("ADDRESS", "s3://key:hidden@bucket/name").split())
    assert cause in printed and "hidden" not in printed


def test_local_text_files_need_none_of_arrows_file_systems():
    write("g.csv", "source,target\n1,2\n")
    program = "import grape, sys; grape.run('wcc', 'g.csv', output='out.csv'); print('pyarrow.fs' in sys.modules)"
    assert python("-c", program) == ("False\n", 0)
