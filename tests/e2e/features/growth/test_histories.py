"""Seeded programs that mix a leak, or none, with loading, caches, sawteeth, noise and idling.

FIRST_SEED and HISTORIES choose other seeds, and pytest's -s shows the rates.
"""

import collections
import os
import random
from pathlib import Path

from harness import KIB, MIB, build, captured, run_watched

SOURCE = Path(__file__).parent / "programs/histories.c"
FIRST_LINE = SOURCE.read_text().partition("// SLOT 0")[0].count("\n") + 1
Actor = collections.namedtuple("Actor", "kind start end bytes blocks period")


def spread(rng, low, high):
    return int(low * (high / low) ** rng.random())


def sized(rng, kind, start, end, period=1, rounds=None):
    """It comes to 8 to 200 MiB in `rounds`, in blocks that are sampled or in large ones."""
    each_round = spread(rng, 8 * MIB, 200 * MIB) // (rounds or end - start)
    size = min(spread(rng, 8 * KIB, 4 * MIB), each_round)
    return Actor(kind, start, end, size, each_round // size, period)


def leak(rng, rounds):
    """Blocks that are kept, or one buffer that grows, for at least the last 30 rounds."""
    start = rng.choice([0, rng.randrange(rounds - 30), rounds - spread(rng, 30, rounds)])
    return sized(rng, rng.choice("lllb"), start, rounds)


def healthy(rng, rounds):
    """What still grows at the end cannot be told from a leak, so these have shown their bound."""
    kind, start = rng.choice("ocrsni"), rng.randrange(rounds * 3 // 4)
    left = rounds - start
    if kind == "o":  # loading, all in one round
        return sized(rng, kind, start, start + 1)
    if kind == "c":  # a cache that fills evenly and then replaces its oldest entries
        return sized(rng, kind, start, start + spread(rng, 8, left * 2 / 3))
    if kind == "r":  # a cache of random keys, which fills more and more slowly
        return sized(rng, kind, start, start + spread(rng, 8, left / 3))
    if kind == "s":  # a buffer that is flushed
        period = spread(rng, 4, left / 2.5)
        return sized(rng, kind, start, rounds, period, period)
    if kind == "n":  # blocks of random sizes that last a round
        return Actor(kind, start, rounds, spread(rng, MIB, 200 * MIB), rng.randint(1, 4), 1)
    return Actor(kind, rng.choice([start, rounds]), rounds, 0, 0, spread(rng, 1, 3600))  # idling


def outcomes(seed):
    """Plays one history, and names what the verdict got wrong."""
    rng = random.Random(seed)
    rounds, has_steps, leaks = spread(rng, 100, 600), seed % 2, seed // 2 % 2
    actors = [healthy(rng, rounds) for _ in range(rng.randint(1, 5))]
    slot = rng.randint(0, len(actors))
    if leaks:
        actors.insert(slot, leak(rng, rounds))
    words = [rounds, has_steps, rng.randint(0, 1), *(",".join(map(str, each)) for each in actors)]
    # No block is written, and by the program's own clock each walk over the pages would be free.
    quick = {"MEMSPY_REPORT": "off", "MEMSPY_DISABLE": "resident"}
    run_watched([build(SOURCE), *words], MEMSPY_CAPTURE=str(seed), **quick)
    (process,) = captured(str(seed))
    found = {each["line"]: each["grown_bytes"] for each in process["leaks"]}
    wrong = []
    if not found and (process["growth_doubt"] or not process["growth_unit"]):
        wrong.append("cannot tell")
    elif leaks and not found:
        wrong.append("wrong pass")
    elif leaks and FIRST_LINE + slot not in found:
        wrong.append("wrong line")
    elif leaks:
        actor = actors[slot]
        truth = (rounds - actor.start) * actor.blocks * actor.bytes
        if abs(found.pop(FIRST_LINE + slot) / truth - 1) > 0.05:
            wrong.append("size off by 5%")
    if found and "wrong line" not in wrong:
        wrong.append("false alarm")
    if wrong:
        print(f"seed {seed}: {', '.join(wrong)}: histories", *words)
    return wrong


def test_the_rates_of_wrong_verdicts():
    first, count = int(os.environ.get("FIRST_SEED", "0")), int(os.environ.get("HISTORIES", "48"))
    wrong = collections.Counter(w for seed in range(first, first + count) for w in outcomes(seed))
    print(f"{count} histories, half of them with a leak: {dict(wrong)}")
    assert wrong["wrong pass"] == wrong["wrong line"] == 0
    assert wrong["false alarm"] < count / 100
    assert wrong["cannot tell"] < count / 20
    assert wrong["size off by 5%"] < count / 20
