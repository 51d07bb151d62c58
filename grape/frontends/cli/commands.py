"""Each command's own arguments."""

from collections.abc import Callable
from typing import NamedTuple

from grape.frontends.cli import flags
from grape.frontends.cli.flags import GRAPH_HELP, Parser
from grape.options import PartitionOptions, QueryOptions, ResultOptions, RunOptions, UpdateOptions
from grape.tools.checking.request import CheckRequest


class Command(NamedTuple):
    summary: str
    example: str
    module: str  # in this package, with a function named after the command
    add_arguments: Callable[[Parser], None]


def _reading_and_partitioning(parser: Parser) -> None:
    flags.add_reading(parser)
    group = parser.add_argument_group("partitioning")
    flags.add_options(group, PartitionOptions, leave_out=("seed",))
    flags.add_ranks(group)


def _run(parser: Parser) -> None:
    parser.add_argument("algorithm", help="a name from `grape list`, or FILE.py; with --help, shows its flags")
    parser.add_argument("graph", nargs="?", help=f"{GRAPH_HELP}; default: Les Misérables")
    flags.add_parameters(parser)
    flags.add_options(parser.add_argument_group("results"), ResultOptions)
    flags.add_options(parser.add_argument_group("a graph that changes"), UpdateOptions)
    _reading_and_partitioning(parser)
    group = parser.add_argument_group("running")
    flags.add_options(group, RunOptions, leave_out=("seed",))
    group.add_argument(
        "--restarts", type=int, default=0, metavar="N", help="with --ranks, resume up to N times if a rank is killed"
    )


def _new(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE.py", help="must not exist yet")
    parser.add_argument("--kind", choices=("algorithm", "reducer", "partitioner"), default="algorithm")


def _check(parser: Parser) -> None:
    parser.add_argument(
        "algorithm", metavar="FILE.py", help="an algorithm, reducer or partitioner, or its name from `grape list`"
    )
    parser.add_argument("own_graphs", nargs="*", default=[], metavar="GRAPH...", help="your own; default: random ones")
    flags.add_parameters(parser)
    flags.add_options(parser, CheckRequest, leave_out=("seed",))
    flags.add_reading(parser)


def _info(parser: Parser) -> None:
    parser.add_argument("graph", nargs="?", help=GRAPH_HELP)
    text = "in place of a graph that is too large to load here, as in 1e8,2e9"
    parser.add_argument("--size", metavar="VERTICES,EDGES", help=text)
    flags.add_reading(parser)
    flags.add_ranks(parser)


def _generate(parser: Parser) -> None:
    parser.add_argument("graph", metavar="NAME", help="a dataset from `grape list`, such as kron:20")
    text = ".csv, .parquet, .txt, or .e with its .v, which keeps isolated vertices"
    parser.add_argument("--output", required=True, metavar="FILE", help=text)
    parser.add_argument("--seed", type=int, metavar="N", help="default: 0")
    flags.add_ranks(parser)


def _partition(parser: Parser) -> None:
    parser.add_argument("graph", help=GRAPH_HELP)
    parser.add_argument("--output", metavar="DIR", help="write a store, which `run` takes in place of the file")
    parser.add_argument("--assignment", metavar="FILE.csv", help="write each vertex's fragment")
    flags.add_options(parser, ResultOptions, only=("exact_ids",))
    _reading_and_partitioning(parser)


def _compare(parser: Parser) -> None:
    parser.add_argument("graph", nargs="?", help=GRAPH_HELP)
    parser.add_argument("--algorithm", metavar="NAME", help="also run this on each partition, with its own flags")
    flags.add_parameters(parser)
    parser.add_argument("--shuffles", action="store_true", help="compare the shuffles and not the partitioners")
    parser.add_argument("--replicas", type=int, metavar="R", help="with --shuffles; default: 2")
    parser.add_argument("--json", metavar="FILE", help="write the rows")
    parser.add_argument("--report", metavar="FILE.html", help="write a page with charts that works offline")
    flags.add_reading(parser)
    group = parser.add_argument_group("partitioning")
    group.add_argument("--partitioners", default="", metavar="A,B", help="default: all that `list` shows")
    group.add_argument("--fragments", nargs="+", default=[], metavar="K", help="one count or several, as in 2,4,8")
    flags.add_options(group, PartitionOptions, leave_out=("partitioner", "fragments", "seed"))
    flags.add_ranks(group)


def _coding(parser: Parser) -> None:
    for name, letter, text in (
        ("servers", "K", "how many servers"),
        ("replicas", "R", "how many servers store each file"),
        ("files", "N", "how many input files"),
        ("functions", "Q", "how many output functions"),
    ):
        parser.add_argument(f"--{name}", type=int, required=True, metavar=letter, help=text)
    parser.add_argument("--budget", type=int, metavar="C", help="the most map computations; default: what CDC needs")
    parser.add_argument("--execute", action="store_true", help="run the Split-CDC schedule on real bytes")
    parser.add_argument("--plot", metavar="FILE", help="draw load against budget, as .svg, .png or .pdf")
    parser.add_argument("--json", metavar="FILE", help="write the loads")
    flags.add_ranks(parser)


def _query(parser: Parser) -> None:
    parser.add_argument("graph", help=GRAPH_HELP)
    parser.add_argument("queries", metavar="QUERIES.csv", help="columns source, hops and perhaps window")
    flags.add_options(parser, QueryOptions, leave_out=("seed",))
    _reading_and_partitioning(parser)


def _replicate(parser: Parser) -> None:
    parser.add_argument("trace", metavar="TRACE.csv", help="columns window, partition, partition_bytes, result_bytes")
    parser.add_argument("--factor", type=float, metavar="F", help="a replica costs its size times F; default: 1")
    parser.add_argument("--strategies", metavar="A,B", help="names or .py files; default: all that `list` shows")
    parser.add_argument("--seed", type=int, metavar="N", help="for the learned strategies; default: 0")
    parser.add_argument("--plot", metavar="FILE", help="draw savings over a range of factors, as .svg, .png or .pdf")
    parser.add_argument("--json", metavar="FILE", help="write each strategy's cost")
    parser.set_defaults(factor=1.0, strategies="", seed=0)


def _warm(parser: Parser) -> None:
    text = "names from `grape list`, or .py files; default: all algorithms and partitioners"
    parser.add_argument("algorithms", nargs="*", default=[], help=text)
    flags.add_ranks(parser)


def _ui(parser: Parser) -> None:
    parser.add_argument("--port", type=int, default=0, metavar="N", help="on 127.0.0.1; default: any free one")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


COMMANDS = {
    "run": Command("run an algorithm on a graph", "sssp roads.gr --source 1 --ranks 4 --output far.csv", "run", _run),
    "list": Command("show the algorithms, partitioners, datasets and strategies", "", "plugins", lambda parser: None),
    "new": Command("write a small working plugin to edit", "mine.py", "plugins", _new),
    "check": Command("test a plugin on many small graphs and partitions", "mine.py", "plugins", _check),
    "info": Command("show how a graph is read, its size, and how many ranks it needs", "edges.csv", "info", _info),
    "generate": Command("write a dataset to a file", "kron:20 --output kron.e", "generate", _generate),
    "partition": Command(
        "cut a graph into fragments, and store them", "g.e --fragments 8 --output g8", "partition", _partition
    ),
    "compare": Command(
        "compare partitioners or shuffles on a graph", "g.e --fragments 4 --algorithm sssp", "compare", _compare
    ),
    "coding": Command(
        "trade computation for communication in a coded shuffle",
        "--servers 10 --replicas 5 --files 2520 --functions 10 --budget 37800",
        "coding",
        _coding,
    ),
    "query": Command("answer k-hop queries, replicating what is asked often", "g.e queries.csv", "query", _query),
    "replicate": Command("replay a trace under each replication strategy", "trace.csv", "replicate", _replicate),
    "warm": Command("compile the built-ins ahead, for an image or a cluster", "--ranks 2", "warm", _warm),
    "ui": Command("open the plug-and-play page in a browser", "", "ui", _ui),
}
