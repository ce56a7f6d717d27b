"""When `llama tune` takes a gain for clear."""

import pytest

from llama._tune.rounds import ROUNDS, Speed, compete, winner

USUAL = Speed(100, 10)


def contest(**others):
    """Each other variant has a list of speeds, whose last one repeats."""
    speeds = {"usual": [USUAL], **others}
    return compete("usual", list(others), lambda name, n: speeds[name][:n][-1])


@pytest.mark.parametrize(
    ("speeds", "wins"),
    [
        ([Speed(112, 10)], True),
        ([Speed(100, 11.2)], True),
        ([Speed(103, 10.3)], False),
        ([Speed(200, 9)], False),
        ([Speed(120, 12), Speed(99, 9.9), Speed(120, 12)], False),
        ([Speed(120, 12), Speed(120, 12), None], False),
    ],
    ids=["prompt", "generation", "small", "at a cost", "lost a round", "dropped out"],
)
def test_only_a_clear_gain_wins(speeds, wins):
    assert winner(contest(other=speeds), "usual") == ("other" if wins else "usual")


def test_the_fastest_of_several_wins():
    assert winner(contest(good=[Speed(120, 12)], best=[Speed(130, 13)]), "usual") == "best"


def test_a_hopeless_variant_is_measured_once():
    results = contest(slow=[Speed(50, 5)], broken=[None], close=[Speed(95, 9.5)])
    rounds = {name: len(speeds) for name, speeds in results.items()}
    assert rounds == {"usual": ROUNDS, "slow": 1, "broken": 0, "close": ROUNDS}
