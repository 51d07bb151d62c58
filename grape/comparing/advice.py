"""What the figures of a comparison amount to."""

import math

from grape.comparing.comparison import Row

NOISE = 1.05  # times this close count as equal
WORTHWHILE = 1.1  # more fragments have stopped helping when no larger count gains this much


def partitioner_advice(rows: list[Row], algorithm: str | None, ranks: int) -> list[str]:
    """Also fills in each row's `pays_after_runs`."""
    by_count = {
        count: [row for row in rows if row["fragments"] == count] for count in sorted({r["fragments"] for r in rows})
    }
    if not rows:
        return ["No partitioner could be measured."]
    figure = "evaluate_seconds" if algorithm else "largest_fragment"
    bests = {count: min(row[figure] for row in some) for count, some in by_count.items()}
    count = next(count for count, best in bests.items() if best <= WORTHWHILE * min(bests.values()))
    for some in by_count.values() if algorithm else ():
        quickest = _quickest(some)
        for row in some:
            saved, extra = quickest["evaluate_seconds"] - row["evaluate_seconds"], row["seconds"] - quickest["seconds"]
            gains = NOISE * row["evaluate_seconds"] < quickest["evaluate_seconds"]
            row["pays_after_runs"] = max(1, math.ceil(extra / saved)) if gains else None
    advice = _by_time(by_count[count], algorithm) if algorithm else _by_volume(by_count[count])
    if len(bests) > 1:
        what = "evaluation takes {:.3g} s" if algorithm else "the largest fragment has {:,} arcs and vertices"
        steps = "; ".join(f"at {k} {what.format(best)}" for k, best in bests.items())
        verdict = "still help at" if count == max(bests) else "stop helping after"
        advice.insert(0, f"More fragments {verdict} {count}, with the best partitioner for each: {steps}.")
    if algorithm and max(bests) > ranks:
        advice.append(
            f"Times are for {ranks} rank(s). Fragments beyond that run in turn: use --ranks to time them in parallel."
        )
    return advice


def _quickest(rows: list[Row]) -> Row:
    return min(rows, key=lambda row: row["seconds"] + row["evaluate_seconds"])


def _by_time(rows: list[Row], algorithm: str | None) -> list[str]:
    once = _quickest(rows)
    paying = [row for row in rows if row["pays_after_runs"]]
    if not paying:
        return [f"Recommended: {once['partitioner']}. No other makes {algorithm} clearly faster."]
    best = min(paying, key=lambda row: row["evaluate_seconds"])
    return [
        f"Recommended: {once['partitioner']} for one run of {algorithm}, and {best['partitioner']} for many. "
        f"It evaluates {once['evaluate_seconds'] / best['evaluate_seconds']:.2f} times as fast, "
        f"and has paid for its partitioning after {best['pays_after_runs']:,} runs. "
        "Keep it with `grape partition --output`."
    ]


def _by_volume(rows: list[Row]) -> list[str]:
    lightest = min(row["largest_fragment"] for row in rows)
    balanced = [row for row in rows if row["largest_fragment"] <= 1.5 * lightest]
    least = min(row["communication_volume"] for row in balanced)
    best = min(
        (row for row in balanced if row["communication_volume"] <= NOISE * least), key=lambda row: row["seconds"]
    )
    return [
        f"Recommended: {best['partitioner']}, the quickest of those with the least communication.",
        "Add --algorithm NAME to see after how many runs a slow partitioner has paid for itself.",
    ]


def shuffle_advice(rows: list[Row]) -> list[str]:
    plain, *_, coded = rows
    saved, extra = plain["bytes_sent"] - coded["bytes_sent"], coded["evaluate_seconds"] - plain["evaluate_seconds"]
    if saved <= 0:
        return ["Coding sends no fewer bytes here: announcing the lengths outweighs what XOR saves. Use plain."]
    pays = f"is slower than {8 * saved / extra / 1e6:,.3g} Mbit/s" if extra > 0 else "has any speed"
    return [
        f"Model, not a measurement: coding would pay if all ranks share one link that {pays}, "
        f"and one transmission reaches all its receivers. "
        f"It sends {saved:,} fewer bytes and takes {extra:+.3g} s here.",
        "On a switched network or one machine, the bytes delivered count, and coding never lowers those.",
    ]
