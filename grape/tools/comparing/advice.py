"""What the figures of a comparison amount to. Each piece of advice gives its reason from the table's own columns."""

import math
from collections.abc import Callable, Iterable

from grape.tools.comparing.comparison import Row
from grape.tools.comparing.timing import Timing

EVEN_ENOUGH = 1.5  # a partition is too uneven if its largest fragment is this many times that of the most even one
SAME_VOLUME, NOTICEABLE_SECONDS = 1.05, 1.0  # so much more volume is accepted if it saves this much time
WORTHWHILE = 1.1  # more fragments have stopped helping when no larger count shrinks the largest fragment this much


def partitioner_advice(rows: list[Row], algorithm: str | None, ranks: int) -> list[str]:
    """Also fills in each row's `recommended` and, with an algorithm, its `pays_after_runs`."""
    if not rows:
        return ["No partitioner could be measured."]
    counts = sorted({row["fragments"] for row in rows})
    by_count = {count: [row for row in rows if row["fragments"] == count] for count in counts}
    for row in rows:
        row["recommended"] = False
    if algorithm is None:
        count, advice = _count_by_size(by_count)
        return advice + _by_volume(by_count[count])
    for same_count in by_count.values():
        _add_break_even(same_count)
    count, advice = _count_by_time(by_count)
    advice += _by_time(by_count[count], algorithm)
    if counts[-1] > ranks:
        advice.append(
            f"Times are for {ranks} rank(s). Fragments beyond that run in turn: use --ranks to time them in parallel."
        )
    return advice


def _count_by_size(by_count: dict[int, list[Row]]) -> tuple[int, list[str]]:
    sizes = {count: min(row["largest_fragment"] for row in rows) for count, rows in by_count.items()}
    count = next(count for count, size in sizes.items() if size <= WORTHWHILE * min(sizes.values()))
    return count, _on_counts(count, "the largest fragment is", {k: f"{size:,}" for k, size in sizes.items()})


def _count_by_time(by_count: dict[int, list[Row]]) -> tuple[int, list[str]]:
    best = [min(rows, key=_evaluating) for rows in by_count.values()]
    chosen = _unbeaten(best, _evaluating)[0]
    if doubt := _doubt(chosen, best, _evaluating):
        return min(best, key=_evaluating)["fragments"], [f"The timings cannot decide how many fragments help: {doubt}"]
    times = {row["fragments"]: f"{row['evaluate_seconds']:.3g} s" for row in best}
    return chosen["fragments"], _on_counts(chosen["fragments"], "evaluation takes", times)


def _unbeaten(rows: list[Row], time: Callable[[Row], Timing]) -> list[Row]:
    return [row for row in rows if not any(time(other).clearly_below(time(row)) for other in rows)]


def _doubt(chosen: Row, rows: list[Row], time: Callable[[Row], Timing]) -> str:
    """Says so if another row is much quicker by the median, and only noise keeps that from being clear."""
    rival = min(rows, key=time)
    if not time(rival).seems_below(time(chosen)):
        return ""
    both = [f"{_at(row)} took {time(row).least:.3g} to {time(row).most:.3g} s" for row in (rival, chosen)]
    return f"{_listed(both)}. Compare again on a quiet machine, or with a larger graph."


def _at(row: Row) -> str:
    return f"{row['partitioner']} at {row['fragments']} fragments"


def _on_counts(chosen: int, measure: str, figures: dict[int, str]) -> list[str]:
    if len(figures) == 1:
        return []
    verdict = "still help at" if chosen == max(figures) else "stop helping after"
    steps = _listed(f"{figure} at {count}" for count, figure in figures.items())
    return [f"More fragments {verdict} {chosen}. With the best partitioner for each count, {measure} {steps}."]


def _by_volume(rows: list[Row]) -> list[str]:
    smallest = min(row["largest_fragment"] for row in rows)
    even = [row for row in rows if row["largest_fragment"] <= EVEN_ENOUGH * smallest]
    least = min(even, key=_volume)
    quicker = [
        row
        for row in even
        if _volume(row) <= SAME_VOLUME * _volume(least)
        and _partitioning(row).most + NOTICEABLE_SECONDS < _partitioning(least).least
    ]
    best = min(quicker, key=_volume, default=least)
    best["recommended"] = True
    uneven = [row for row in rows if _volume(row) < _volume(least)]
    least_volume = "the least volume of the even partitions" if uneven else "the least volume"
    if best is least:
        reason = f"It has {least_volume}, {_volume(best):,}."
    else:
        reason = (
            f"It partitions clearly faster than {least['partitioner']}, which has {least_volume}, "
            f"and its own is within {SAME_VOLUME - 1:.0%} of that: {_volume(best):,} against {_volume(least):,}."
        )
    advice = [f"Recommended: {_at(best)}. {reason}"]
    if uneven:
        sizes = _listed(f"{row['partitioner']} ({row['largest_fragment']:,})" for row in uneven)
        advice.append(
            f"The volume is less with {sizes}, but the largest fragment is then over {EVEN_ENOUGH} times "
            f"the {smallest:,} of the most even partition, and the other fragments would wait for it."
        )
    return [*advice, "Add --algorithm NAME to see after how many runs a slow partitioner has paid for itself."]


def _best_for_one_run(rows: list[Row]) -> list[Row]:
    """The rows that none clearly beats at partitioning and evaluating once, by rising volume."""
    return sorted(_unbeaten(rows, _one_run), key=_volume)


def _add_break_even(rows: list[Row]) -> None:
    """After how many runs each row has caught up with the best for one run, if it evaluates clearly faster."""
    baseline = _best_for_one_run(rows)[0]
    base_cost, base_run = _partitioning(baseline), _evaluating(baseline)
    for row in rows:
        cost, run = _partitioning(row), _evaluating(row)
        row["pays_after_runs"] = row["pays_after_runs_range"] = None
        if run.clearly_below(base_run):
            row["pays_after_runs"] = _runs(cost.median - base_cost.median, base_run.median - run.median)
            soonest = _runs(cost.least - base_cost.most, base_run.most - run.least)
            latest = _runs(cost.most - base_cost.least, base_run.least - run.most)
            row["pays_after_runs_range"] = [soonest, latest]


def _runs(extra_seconds: float, saved_by_a_run: float) -> int:
    return max(1, math.ceil(extra_seconds / saved_by_a_run))


def _by_time(rows: list[Row], algorithm: str) -> list[str]:
    once, *as_quick = _best_for_one_run(rows)
    if doubt := _doubt(once, rows, _one_run):
        return [f"The timings cannot decide which partitioner is best for {algorithm}: {doubt}"]
    once["recommended"] = True
    reason = f"Partitioning and evaluating take {_one_run(once).median:.3g} s with {once['partitioner']}"
    if as_quick:
        names = _listed(row["partitioner"] for row in as_quick)
        reason += f". That is within the spread of {names}, and of these it has the least volume."
    else:
        reason += ", clearly the least." if len(rows) > 1 else "."
    paying = [row for row in rows if row["pays_after_runs"]]
    many = min(_unbeaten(paying, _evaluating), key=lambda row: row["pays_after_runs"], default=once)
    if doubt := _doubt(many, rows, _evaluating):
        for_many = f"The timings cannot decide which is best for many runs: evaluating with {doubt}"
        return [f"Recommended: {_at(once)}, for one run of {algorithm}.", reason, for_many]
    if many is once:
        return [f"Recommended: {_at(once)}. No other makes {algorithm} clearly faster.", reason]
    many["recommended"] = True
    soonest, latest = many["pays_after_runs_range"]
    runs = f"{soonest:,}" if soonest == latest else f"{soonest:,} to {latest:,}"
    return [
        f"Recommended: {_at(once)} for one run of {algorithm}, and {many['partitioner']} for many.",
        reason,
        f"With {many['partitioner']}, evaluating is {once['evaluate_seconds'] / many['evaluate_seconds']:.2f} times as "
        f"fast, which pays for the partitioning after {runs} runs. Keep it with `grape partition --output`.",
    ]


def shuffle_advice(rows: list[Row]) -> list[str]:
    by_name = {row["shuffle"]: row for row in rows}
    plain, coded = by_name["plain"], by_name["coded"]
    saved, extra = plain["bytes_sent"] - coded["bytes_sent"], coded["evaluate_seconds"] - plain["evaluate_seconds"]
    if saved <= 0:
        return ["Coding sends no fewer bytes here: announcing the lengths outweighs what XOR saves. Use plain."]
    if _evaluating(plain).clearly_below(_evaluating(coded)):
        link, cost = f"is slower than {8 * saved / extra / 1e6:,.3g} Mbit/s", f"takes {extra:.3g} s longer"
    else:
        link, cost = "limits the speed", "is not clearly slower"
    return [
        f"Model, not a measurement: coding would pay if all ranks share one link that {link}, "
        f"and one transmission reaches all its receivers. It sends {saved:,} fewer bytes and {cost} here.",
        "On a switched network or one machine, the bytes delivered count, and coding never lowers those.",
    ]


def _volume(row: Row) -> int:
    return row["communication_volume"]


def _partitioning(row: Row) -> Timing:
    return Timing.in_row(row, "seconds")


def _evaluating(row: Row) -> Timing:
    return Timing.in_row(row, "evaluate_seconds")


def _one_run(row: Row) -> Timing:
    return _partitioning(row).plus(_evaluating(row))


def _listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
