import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from quarkring import UserError
from quarkring.tagging.events.expressions import Cut, Weight
from quarkring.tagging.events.files import EventBatch, EventFile

COLUMNS = {"x": np.array([-2, 0, 0.5, 3, np.nan]), "y": np.array([1, 0, np.inf, 3, 2])}
PIECES = [
    *"x y `x` 1 0 2.5 1e999 inf abs isnan log 'a' and or not if lambda in True None 1j".split(),  # noqa: SIM905
    *"( ) [ ] + - * / ** ^ < <= == != = && || ! , . : # ` ' \" \\ \n \0 é".split(" "),  # noqa: SIM905
    "9" * 400,
]


class InMemory(EventFile):
    def _read(self, columns):
        raise NotImplementedError


BATCH = EventBatch(InMemory(Path("a.parquet"), list(COLUMNS)), pa.record_batch(COLUMNS), 0)


def random_number(rng, depth):
    """Its text, and its value by NumPy."""
    if not depth:
        name = rng.choice(["x", "y", "2.0", "0.5"])
        return name, COLUMNS[name] if name in COLUMNS else np.full(5, float(name))
    (a, left), (b, right) = random_number(rng, depth - 1), random_number(rng, rng.randrange(depth))
    return rng.choice(
        [
            (f"({a} + {b})", left + right),
            (f"[{a}-{b}]", left - right),
            (f"({a} * {b})", left * right),
            (f"({a} / {b})", left / right),
            (f"abs({a})", abs(left)),
        ]
    )


def random_condition(rng, depth):
    if not depth:
        (a, left), (b, right) = random_number(rng, 2), random_number(rng, 1)
        return rng.choice(
            [
                (f"{a} < {b}", left < right),
                (f"{a} != {b}", left != right),
                (f"-1 < {a} <= {b}", (left > -1) & (left <= right)),
                (f"isnan({a})", np.isnan(left)),
            ]
        )
    (a, left), (b, right) = (random_condition(rng, rng.randrange(depth)) for _ in range(2))
    return rng.choice(
        [
            (f"({a} {rng.choice(['and', '&&', 'AND'])} {b})", left & right),
            (f"[{a} {rng.choice(['or', '||'])} {b}]", left | right),
            (f"{rng.choice(['not ', '!'])}({a})", ~left),
        ]
    )


def test_fuzz_any_cut_selects_what_numpy_does():
    for seed in range(300):
        with np.errstate(all="ignore"):
            text, expected = random_condition(random.Random(seed), 3)
        assert Cut(f"{text} or x < -9")(BATCH).tolist() == expected.tolist(), text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [Cut, Weight])
def test_fuzz_any_text_gives_a_value_for_each_row_or_one_line(kind):
    rng, refusals, accepted = random.Random(0), [], 0
    for _ in range(4000):
        words = rng.choice(["x < 1 and y > 0", "abs ( x ) * 2 > y", "x * y", "x"]).split()
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(len(words))
            words[place : place + rng.randint(0, 1)] = [rng.choice(PIECES)]
        try:
            expression = kind(rng.choice([" ", ""]).join(words))
            BATCH.file.require(expression.columns, f"correct {kind.key}")
            assert expression(BATCH).shape == (5,)
            accepted += 1
        except UserError as error:
            refusals.append(str(error))
    assert accepted > 50
    assert all(kind.key in message and "\n" not in message for message in refusals)


@pytest.mark.parametrize(
    "text",
    [
        " and ".join(["x > 0"] * 2000),
        " + ".join(["x"] * 5000) + " > 0",
        " < ".join(["x"] * 3000),
        "-" * 50_000 + "x > 0",
        "(" * 5000 + "x" + ")" * 5000,
        "not " * 900 + "x",
        "x or " * 1_000_000 + "x",
    ],
    ids=len,
)
def test_an_enormous_cut_is_refused_in_a_short_line(text):
    with pytest.raises(UserError, match=r"^tagging\.cut .{,500}$"):
        Cut(text)


def test_a_list_of_hundreds_of_runs_is_a_cut():
    cut = Cut(" and ".join(f"x != {run}" for run in range(700)))
    assert cut(BATCH).tolist() == [True, False, True, False, True]
    assert Weight(" + ".join(["y"] * 150))(BATCH)[0] == 150


def test_a_hash_sign_hides_no_condition():
    with pytest.raises(UserError, match="cannot be parsed"):
        Cut("x > 0 # positive\n and y > 0")


@pytest.mark.parametrize(
    ("condition", "passed"),
    [
        ("0 <= x < 1", [0, 1, 1, 0, 0]),
        ("x > 0 && y == 3", [0, 0, 0, 1, 0]),
        ("!y", [0, 1, 0, 0, 0]),
        ("isnan(x)", [0, 0, 0, 0, 1]),
    ],
)
def test_any_condition_counts_as_one_or_zero_in_a_weight(condition, passed):
    assert Weight(f"2 * ({condition})")(BATCH).tolist() == [2 * one for one in passed]


def test_chains_within_chains_are_refused():
    with pytest.raises(UserError, match="is not a condition"):
        Cut("0 < (y and " * 40 + "x" + ") < 2" * 40)
