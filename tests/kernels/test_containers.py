import pickle
from random import Random

import numpy as np
import pytest

import grape
from grape.kernels.bucket_queue import BucketQueue
from grape.kernels.frontier import Frontier
from grape.kernels.kernel import Mode, running

SIZE = 6
KEYS = [0.0, 0.5, 1.0, 3.25, 700.0, 1024.0, 5000.5, 1e18, -2.0, np.inf]
MODES = pytest.mark.parametrize("mode", [Mode.COMPILED, Mode.INTERPRETED], ids=lambda mode: mode.name)


@MODES
@pytest.mark.parametrize("width", [1e-3, 1.0, 100.0])
def test_a_queue_gives_each_waiting_vertex_once_and_in_order_to_within_its_width(mode, width):
    for seed in range(15):
        random, keys, waiting, popped = Random(seed), np.full(SIZE, np.inf), set(), []
        queue = BucketQueue(keys, width)
        steps = random.choices(["push", "pop", "save"], [20, 1 + seed, 1], k=40) + ["pop"] * 3 * SIZE
        with running(mode), np.errstate(invalid="ignore"):
            for step in steps:
                if step == "save":
                    keys, queue = pickle.loads(pickle.dumps((keys, queue)))
                elif step == "push":
                    vertex = random.randrange(SIZE)
                    keys[vertex] = min(keys[vertex], random.choice(KEYS))
                    waiting.add(vertex)
                    queue.push(vertex)
                else:
                    least = min((keys[v] for v in waiting), default=np.inf)
                    assert queue.least() <= least + 1e-9
                    for vertex in queue.pop().tolist():
                        waiting.remove(vertex)
                        popped.append(vertex)
                        assert keys[vertex] <= least + width
                assert len(queue) == len(waiting)
            assert not waiting and queue.repeats() == len(popped) - len(set(popped))


def test_a_queue_holds_any_number_of_pushes():
    keys = np.full(SIZE, 5000.0)
    queue = BucketQueue(keys, 1.0)
    for step in range(4000):
        keys[step % SIZE] = 4000 - step
        queue.push(step % SIZE)
    order = []
    while queue:
        order += queue.pop().tolist()
    assert order == np.argsort(keys).tolist()


@pytest.mark.parametrize(("keys", "width"), [(np.zeros(2), 0), (np.zeros(2), np.nan), (np.zeros((2, 2)), 1)])
def test_a_queue_refuses_keys_and_widths_that_it_cannot_order_by(keys, width):
    with pytest.raises(grape.GrapeError, match="BucketQueue needs"):
        BucketQueue(keys, width)


@grape.kernel
def add_successors(frontier, size):
    for vertex in frontier.vertices():
        if vertex + 1 < size and vertex + 1 not in frontier:
            frontier.add(vertex + 1)
    return len(frontier) if frontier else -1


@MODES
def test_a_frontier_is_one_set_in_python_in_kernels_and_after_a_checkpoint(mode):
    frontier = Frontier(SIZE)
    with running(mode):
        frontier.add_all(np.array([5, 1, 2, 1], np.int32))
        frontier = pickle.loads(pickle.dumps(frontier))
        assert add_successors(frontier, SIZE) == 4 and frontier.vertices().tolist() == [5, 1, 2, 3]
        frontier.clear()
        assert add_successors(frontier, SIZE) == -1 and not any(vertex in frontier for vertex in range(SIZE))


@pytest.mark.parametrize("mode", [Mode.COMPILED, Mode.INTERPRETED])
@pytest.mark.parametrize("vertex", [SIZE, -1, 2**32])
def test_a_number_that_is_no_vertex_is_refused_in_plain_python(mode, vertex):
    frontier, queue, many = Frontier(SIZE), BucketQueue(np.zeros(SIZE), 1.0), np.array([vertex])
    for call in (frontier.add, frontier.__contains__, queue.push, frontier.add_all, queue.push_all):
        with running(mode), pytest.raises(IndexError, match="not one of its vertices"):
            call(many if call.__name__.endswith("_all") else vertex)


def test_a_queue_keeps_its_window_of_buckets_however_often_it_is_filled_anew():
    queue = BucketQueue(np.full(SIZE, 0.5), 1.0)
    for _ in range(100 * SIZE):
        queue.push(0)
    assert queue.least() == 0.0  # the start of its bucket. Outside the window it would be the key itself
