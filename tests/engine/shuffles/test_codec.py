import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from grape.engine.shuffles.codec import Round
from grape.engine.shuffles.groups import choose_groups
from grape.engine.shuffles.tradeoff import Cluster
from grape.errors import GrapeError
from grape.jobs.coding import execute
from grape.mpi.communicator import Communicator


@given(messages=st.lists(st.binary(max_size=60), min_size=2, max_size=6), xor=st.booleans())
def test_uneven_and_empty_messages_decode_and_nothing_is_padded(messages, xor):
    wanted = {3 * member: np.frombuffer(message, np.uint8) for member, message in enumerate(messages)}
    lengths = {member: len(message) for member, message in wanted.items()}
    rounds = {me: Round(me, lengths, {m: data for m, data in wanted.items() if m != me}, xor) for me in wanted}
    sent = {(s, to): data for me, r in rounds.items() for s, to, data in r.transmissions if s == me}
    for me, coding in rounds.items():
        for sender, receivers, room in coding.transmissions:
            if sender != me:
                room[:] = sent[sender, receivers]
        assert coding.message().tobytes() == wanted[me].tobytes()
    total, r = sum(map(len, sent.values())), len(messages) - 1
    assert total <= min(sum(lengths.values()), (r + 1) * math.ceil(max(lengths.values()) / r) if xor else math.inf)


def test_groups_follow_the_traffic():
    traffic = np.ones((7, 7))
    for group in ([0, 3, 5], [1, 2, 6]):
        traffic[np.ix_(group, group)] = 50
    assert sorted(choose_groups(traffic, 3)) == [[0, 3, 5], [1, 2, 6], [4]]


clusters = st.integers(2, 6).flatmap(lambda k: st.tuples(st.just(k), st.integers(1, k - 1)))


@given(shape=clusters | st.just((12, 7)), share=st.floats(0, 1.2))
def test_the_loads_are_the_optima_of_the_paper_s_linear_programs(shape, share):
    k, r = shape
    cluster = Cluster(k, r, 10 * math.comb(k, r), k)
    budget = int(cluster.values + share * (cluster.cdc_computations() - cluster.values))
    spare, sizes, groups = budget - r * cluster.values / k, np.arange(1, r + 1), math.comb(k, r + 1)
    bound = linprog(np.ones(r), [-sizes, sizes**2], [-(k - r) * cluster.values / k, spare])
    whole, rest = divmod(r + 1, sizes + 1)
    computations = whole * sizes * (sizes + 1) + np.where(rest > 1, rest * (rest - 1), rest)
    packets = whole * (sizes + 1) / sizes + np.where(rest > 1, rest / np.maximum(rest - 1, 1), rest)
    split = linprog(groups * packets, [groups * computations], [spare], [np.ones(r)], [10])
    assert cluster.lower_bound(budget) == pytest.approx(bound.fun / cluster.values)
    assert cluster.split_cdc(budget) == pytest.approx(split.fun / cluster.values)


@given(shape=clusters | st.just((3, 3)), files=st.integers(1, 40), functions=st.integers(1, 9), share=st.floats(0, 3))
def test_any_schedule_stays_in_budget_and_delivers_every_value(shape, files, functions, share):
    budget = int(files * functions * (1 + share))
    measured = execute(Cluster(*shape, files, functions), budget, Communicator())
    assert measured["verified"] == files * functions <= measured["computations"] <= budget


@given(shape=clusters)
def test_cdc_takes_the_paper_s_computations_for_the_paper_s_load(shape):
    (k, r), n = shape, 2 * math.comb(*shape)
    measured = execute(Cluster(k, r, n, k), 10**6, Communicator())
    assert (measured["computations"], measured["load"]) == pytest.approx((r * n * (k - r + 1), (1 - r / k) / r))


@pytest.mark.parametrize(
    ("cluster", "cause"), [((60, 30, 1, 1), "coding groups"), ((4, 2, 10**9, 4), "limit"), ((2, 3, 1, 1), "replicas")]
)
def test_an_impossible_plan_is_refused(cluster, cause):
    with pytest.raises(GrapeError, match=cause):
        execute(Cluster(*cluster), 10**12, Communicator())
