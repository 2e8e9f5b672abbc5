"""Seeded programs that mix a leak, or none, with loading, caches, sawteeth, noise and idling.

FIRST_SEED and HISTORIES choose other seeds, and pytest's -s shows the rates.
"""

import collections
import os
import random
from pathlib import Path

import pytest

from harness import MIB, build, captured, run_watched

SOURCE = Path(__file__).parent / "programs/histories.c"
FIRST_LINE = SOURCE.read_text().partition("// SLOT 0")[0].count("\n") + 1
Actor = collections.namedtuple("Actor", "kind start end bytes blocks period varies", defaults=[0])

# Temporaries of all small sizes, after which samples are as sparse as they get.
CHURN = Actor("t", 0, 1, 16000, 100000, 1)


def spread(rng, low, high):
    return int(low * (high / low) ** rng.random())


def sized(rng, kind, start, end, period=1, rounds=None):
    """It comes to 2 to 200 MiB in `rounds`. Many blocks may vary in size around their mean."""
    total = spread(rng, 2 * MIB, 200 * MIB)
    each_round = total // (rounds or end - start)
    size = min(spread(rng, max(64, total // 60000), 4 * MIB), each_round)
    varies = kind != "b" and total > 1000 * size and rng.random() < 1 / 2
    return Actor(kind, start, end, size, each_round // size, period, int(varies))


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
    rng = random.Random(seed)
    rounds, has_steps, leaks = spread(rng, 100, 600), seed % 2, seed // 2 % 2
    actors = [healthy(rng, rounds) for _ in range(rng.randint(1, 5))]
    if len(actors) < 5 and rng.random() < 1 / 3:
        actors.append(CHURN)
    if leaks:
        actors.insert(rng.randint(0, len(actors)), leak(rng, rounds))
    return play(str(seed), rounds, has_steps, rng.randint(0, 1), actors)


def play(name, rounds, has_steps, tears_down, actors):
    """Plays one history, and names what the verdict got wrong."""
    slot = next((i for i, actor in enumerate(actors) if actor.kind in "lb"), None)
    leaks = slot is not None
    words = [rounds, has_steps, tears_down, *(",".join(map(str, each)) for each in actors)]
    # No block is written, and by the program's own clock each walk over the pages would be free.
    quick = {"MEMSPY_REPORT": "off", "MEMSPY_DISABLE": "resident"}
    run_watched([build(SOURCE), *words], MEMSPY_CAPTURE=name, **quick)
    (process,) = captured(name)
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
        truth = (rounds - actor.start) * actor.blocks * (actor.bytes + slot)
        if abs(found.pop(FIRST_LINE + slot) / truth - 1) > 0.05:
            wrong.append("size off by 5%")
    if found and "wrong line" not in wrong:
        wrong.append("false alarm")
    if wrong:
        print(f"{name}: {', '.join(wrong)}: histories", *words)
    return wrong


def test_the_rates_of_wrong_verdicts():
    first, count = int(os.environ.get("FIRST_SEED", "0")), int(os.environ.get("HISTORIES", "48"))
    wrong = collections.Counter(w for seed in range(first, first + count) for w in outcomes(seed))
    print(f"{count} histories, half of them with a leak: {dict(wrong)}")
    assert wrong["wrong pass"] == wrong["wrong line"] == 0
    assert wrong["false alarm"] < count / 100
    assert wrong["cannot tell"] < count / 20
    assert wrong["size off by 5%"] < count / 20


# Leaks with a handful of samples beside busy lines, and late ones beside large temporaries.
@pytest.mark.parametrize(
    "seed", [90098, 90447, 200647, 300899, 400250, 400358, 402046, 402266, 601851, 900506]
)
def test_a_leak_that_is_hard_to_see_does_not_pass(seed):
    assert "wrong pass" not in outcomes(seed)


def test_a_full_cache_that_jitters_does_not_rise_to_the_end():
    assert outcomes(700973) == []


@pytest.mark.parametrize("has_steps", [0, 1])
@pytest.mark.parametrize("beside", [[], [CHURN]], ids=["dense", "sparse"])
@pytest.mark.parametrize("size", [100, 1024, 16384])
def test_a_lone_leak_is_found_whatever_the_number_of_its_samples(size, beside, has_steps):
    for rounds in 70, 90, 125, 140, 200, 300, 500, 800:  # from 1.1 to 12 MiB
        actors = [Actor("l", 0, rounds, size, 16384 // size, 1), *beside]
        assert play(str(rounds), rounds, has_steps, 0, actors) == []
