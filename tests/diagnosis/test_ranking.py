"""Which clues are named, given their odds."""

import json
import math
from pathlib import Path

from layerlab.grading.locating import ranking
from layerlab.grading.locating.clues import Clue


def named(*clues):
    """Each clue is (name, odds, ground)."""
    made = [Clue(name, ground=why, signs={"x": math.log(odds)}) for name, odds, why in clues]
    return [clue.step for clue in ranking.choose(made, {"x": 1.0})]


def test_the_likeliest_three_are_named_and_no_far_fetched_one():
    assert named(*[(name, 2**n, "feeds") for n, name in enumerate("abcde")]) == ["e", "d", "c"]
    assert named(("a", 1000, "feeds"), ("b", 1, "feeds")) == ["a"]


def test_nothing_is_named_where_the_doubt_is_spread_or_lies_on_a_line_without_a_reason():
    assert named(*[(name, 5, "feeds") for name in "abcdefgh"]) == []
    assert named(("a", 5, "feeds"), ("b", 50, None)) == []


def test_a_neighbour_never_comes_first_since_its_reason_speaks_of_the_first():
    assert named(("a", 50, "neighbour"), ("b", 5, "feeds")) == ["b", "a"]


def test_every_weight_belongs_to_a_sign_that_is_still_given():
    folder = Path(ranking.__file__).parent
    code = "".join(path.read_text("utf-8") for path in folder.rglob("*.py"))
    for weights in json.loads((folder / "weights.json").read_bytes()).values():
        assert all(f'"{sign.removeprefix("changes the ")}"' in code for sign in weights)
