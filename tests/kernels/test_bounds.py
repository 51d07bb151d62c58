import gc
import heapq
import inspect
import re
import weakref

import commands
import numpy as np
import pytest

import grape
from grape.kernels.kernel import Mode, running


@grape.kernel
def helper(x, at):
    return x[at]  # helper


@grape.kernel
def share(total, parts):
    return total // parts  # divide


@grape.kernel
def touch(g, way, at, x, frontier, queue):
    if way == "item":
        x[at] = 1  # item
    elif way == "matrix":
        np.ones((2, g.size))[1, at] = 1  # matrix
    elif way == "many":
        x[np.array([at])] = 1  # many
    elif way == "list":
        [1] * g.size and ([1] * g.size)[at]  # list
    elif way == "helper":
        helper(x, at)
    elif way == "neighbors":
        g.neighbors(at)  # neighbors
    elif way == "weights":
        g.weights(at)  # weights
    elif way == "add":
        frontier.add(at)  # add
    elif way == "add_all":
        frontier.add_all(np.array([at]))  # add_all
    elif way == "in":
        x[0] = at in frontier  # in
    elif way == "push":
        queue.push(at)  # push
    elif way == "heap":
        heap = [at]
        heapq.heappop(heap)
        heapq.heappop(heap)  # heap
    elif way == "divide":
        x[0] = share(g.size, at)


class Touch(grape.Algorithm):
    way: str
    at: int
    x = grape.Variable(np.float64)

    def peval(self, g):
        touch(g, self.way, self.at, self.x, grape.Frontier(g.size), grape.BucketQueue(self.x, 1.0))


ARRAYS, VERTICES = (
    ["item", "matrix", "many", "list", "helper"],
    ["neighbors", "weights", "add", "add_all", "in", "push"],
)


@pytest.mark.parametrize("way", ARRAYS + VERTICES)
def test_a_bad_index_is_an_error_with_the_kernel_s_name_file_and_line(way):
    lines = inspect.getsource(inspect.getmodule(Touch)).splitlines()
    line = next(number for number, text in enumerate(lines, 1) if text.endswith(f"  # {way}"))
    place = f'File "{__file__}", line {line}, in {"helper" if way == "helper" else "touch"}'
    for at in (34, 2**32, -35 if way in ARRAYS else -1):
        with pytest.raises(grape.PluginError, match=f"(?s){re.escape(place)}.*IndexError"):
            grape.run(Touch, "karate", way=way, at=at)
    grape.run(Touch, "karate", way=way, at=33)


def test_a_negative_index_counts_from_the_end():
    assert grape.run(Touch, "karate", way="item", at=-2).to_dict()[32] == 1


@pytest.mark.parametrize(("way", "error"), [("heap", "IndexError"), ("divide", "ZeroDivisionError")])
def test_an_error_in_a_library_s_code_names_the_line_of_the_kernel_that_called_it(way, error):
    with pytest.raises(grape.PluginError, match=rf"line \d+, in \w+\n.*  # {way}\n{error}"):
        grape.run(Touch, "karate", way=way, at=0)


def test_a_failed_kernel_does_not_keep_its_arguments():
    x = np.zeros(3)
    alive = weakref.ref(x)
    with pytest.raises(IndexError):
        helper(x, 3)
    del x
    gc.collect()
    assert alive() is None


@grape.kernel(boundscheck=False)
def tuned(x, at):
    return x[at]


@grape.kernel
def calls_tuned(x, at):
    return tuned(x, at)


@pytest.mark.parametrize("kernel", [tuned, calls_tuned])
def test_a_tuned_kernel_opts_out_but_not_of_grape_check(kernel):
    start = np.arange(8)[:4]
    assert kernel(start, 5) == 5
    with running(Mode.CHECKED), pytest.raises(IndexError):
        kernel(start, 5)


PLUGIN = """
import numpy as np, grape
@grape.kernel
def fill(x, beyond):
    for u in range(len(x) + beyond):
        x[u] = 1
class Fill(grape.Algorithm):
    x = grape.Variable(np.int64)
    def peval(self, g):
        fill(self.x, g.number)
"""


def test_a_bad_index_on_one_rank_ends_all_with_status_1():
    printed, status = commands.attempt("run", commands.write("fill.py", PLUGIN), "karate", ranks=2)
    assert status == 1 and 'fill.py", line 6, in fill' in printed and "IndexError" in printed, printed
