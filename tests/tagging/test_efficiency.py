"""ε_eff and its table: published and closed-form values, symmetries, and the pulls of every error.

Run as a script, this file prints pull widths from more and larger toy experiments.
"""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quarkring.errors import UserError
from quarkring.tagging.efficiency import (
    EDGES,
    paired_difference,
    tagging_efficiency,
)

pytestmark = pytest.mark.filterwarnings("error")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=25)

EVEN = ["epsilon", "w", "eff", "r_mean"]
ODD = ["delta_epsilon", "mu", "delta_w", "delta_eff"]
VALUES = EVEN + ODD
ERRORS = [f"{name}_err" for name in VALUES]

WEIGHTINGS = {
    "unweighted": lambda rng, qr: np.ones(len(qr)),
    "weighted": lambda rng, qr: rng.exponential(1, len(qr)) * (1.5 + qr),
    "negative": lambda rng, qr: rng.choice([-1.0, 1.0], len(qr), p=[0.1, 0.9]),
}


def toy(rng, events):
    """True flavours, 75% of them B⁰, and two correlated taggers that treat them unequally."""
    flavour = np.where(rng.random(events) < 0.75, 1, -1)
    margin = 0.4 * flavour + 0.1 + 0.7 * rng.standard_normal(events)
    return flavour, np.tanh(margin), np.tanh(margin + 0.3 * rng.standard_normal(events))


def rows(result):
    return pd.concat([result.table, result.total], ignore_index=True)


@st.composite
def samples(draw):
    """Small samples, with empty bins, zeros and values on edges."""
    tag = st.sampled_from([0, 0.1, -0.25, 0.5, 1, -1]) | st.floats(-1, 1)
    event = st.tuples(st.sampled_from([-1, 1]), tag, st.integers(1, 3))
    both = [(flavour, draw(tag), 1) for flavour in (1, -1)]
    return map(np.array, zip(*both, *draw(st.lists(event, max_size=30)), strict=True))


def mirrored(qr, bins="published", sample_weight=None):
    """These tags of B⁰, beside their opposites for anti-B⁰."""
    qr, weight = np.asarray(qr), None if sample_weight is None else np.tile(sample_weight, 2)
    return tagging_efficiency(np.repeat([1, -1], len(qr)), np.append(qr, -qr), bins, weight)


def test_table_1_of_the_paper():
    w = np.array([0.482, 0.400, 0.272, 0.158, 0.091, 0.043, 0.015])
    epsilon = np.array([0.159, 0.215, 0.292, 0.120, 0.103, 0.074, 0.036])
    r = np.array(EDGES["published"][1:])
    # The printed fractions sum to 0.999; the remainder is given no tagging power.
    qr = np.concatenate([r, -r, [0.05, -0.05]])
    weight = np.concatenate([epsilon * (1 - w), epsilon * w, [(1 - epsilon.sum()) / 2] * 2])
    result = mirrored(qr, sample_weight=weight)
    assert result.value == pytest.approx(0.2903, abs=5e-5)
    np.testing.assert_allclose(result.table.w, w, atol=5e-4)


def test_one_bin_has_binomial_errors():
    flavour = np.repeat([1, 1, -1, -1], [4000, 1000, 3500, 1500])
    qr = np.repeat([1, -1, -1, 1], [4000, 1000, 3500, 1500])
    result = tagging_efficiency(flavour, qr)
    total, w_err = result.total.iloc[0], np.sqrt((0.2 * 0.8 + 0.3 * 0.7) / 5000) / 2
    assert (result.value, result.error) == pytest.approx((0.25, 4 * 0.5 * w_err), rel=1e-3)
    assert (total.eff, total.eff_err) == (result.value, result.error)
    assert (total.w, total.w_err) == pytest.approx((0.25, w_err))
    assert (total.delta_w, total.delta_eff) == pytest.approx((0.2 - 0.3, 0.6**2 - 0.4**2))
    assert total.delta_w_err == pytest.approx(np.sqrt((0.2 * 0.8 + 0.3 * 0.7) / 5000))
    assert result.table.events.tolist() == [0] * 6 + [10_000]
    assert result.table.eff[:6].eq(0).all()
    assert result.table.w[:6].isna().all()


def test_efficiency_asymmetry():
    flavour = np.repeat([1, 1, 0, 0], [60, 40, 40, 60])
    qr = np.repeat([0.9, 0.2, -0.9, -0.2], [60, 40, 40, 60])
    table = tagging_efficiency(flavour, qr, [0, 0.5, 1]).table
    np.testing.assert_allclose(
        table[["delta_epsilon", "mu", "r_mean"]], [[-0.2, -0.2, 0.2], [0.2, 0.2, 0.9]]
    )


def test_zero_is_half_wrong():
    result = mirrored([0, -1e-17, 0.05, 0.05])
    assert (result.table.w[0], result.value) == pytest.approx((0.25, 0.25))


@pytest.mark.parametrize("weight", [1, 7])
def test_no_wrong_tags_is_uncertain_by_one_event(weight):
    flavour = np.tile([1, -1], 50)
    result = tagging_efficiency(flavour, flavour, sample_weight=np.full(100, weight))
    assert (result.total.w[0], result.total.w_err[0]) == pytest.approx((0, 1 / 100))
    assert (result.value, result.error) == pytest.approx((1, 4 / 100), rel=1e-3)


def test_a_bin_that_negative_weights_cancel_adds_nothing():
    result = mirrored([0.2, 0.2, -0.2, 1], sample_weight=[0.1, 0.2, -0.3, 1])
    assert result.value == pytest.approx(1)
    assert np.isnan(result.table.w[1])


@pytest.mark.parametrize("bins", EDGES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_rounded_edge_closes_the_bin_below(bins, dtype):
    edges = np.array(EDGES[bins][1:])
    fraction = ((1 + edges) / 2).astype(dtype)
    qr = np.concatenate([edges.astype(dtype), 1 - 2 * fraction, np.nextafter(2 * fraction - 1, 2)])
    assert mirrored(qr.astype(float), bins).table.events.eq(6).all()


def test_a_value_just_past_an_edge_is_in_the_bin_above():
    assert mirrored([0.1 + 1e-9]).table.events[1] == 2


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_equal_bins_share_the_weight(weighting):
    rng = np.random.default_rng(0)
    flavour, qr, _ = toy(rng, 7000)
    table = tagging_efficiency(flavour, qr, "equal", WEIGHTINGS[weighting](rng, qr)).table
    np.testing.assert_allclose(table.epsilon, np.full(7, 1 / 7), atol=1e-3)


def test_equal_bins_keep_ties_together():
    qr = np.repeat([0, 0.3, 0.1 + 0.2, -1], [30, 15, 15, 40])
    assert mirrored(qr, "equal").table.events.tolist() == [60, 60, 80]


@seeded
@given(samples(), st.sampled_from(["published", "equal"]))
def test_swapping_flavours_flips_only_the_differences(sample, bins):
    flavour, qr, weight = sample
    one = rows(tagging_efficiency(flavour, qr, bins, weight))
    other = rows(tagging_efficiency(-flavour, -qr, bins, weight))
    other[ODD] *= -1
    np.testing.assert_allclose(one, other, atol=1e-12)


@seeded
@given(samples(), st.sampled_from([1e-200, 0.3, 1e200]))
def test_the_scale_of_weights_does_not_matter(sample, scale):
    flavour, qr, weight = sample
    one, other = (tagging_efficiency(flavour, qr, sample_weight=s * weight) for s in (1, scale))
    np.testing.assert_allclose(rows(one), rows(other), atol=1e-7)


@seeded
@given(samples(), st.sampled_from(["belle2", "equal"]))
def test_a_weight_counts_like_duplicates(sample, bins):
    flavour, qr, weight = sample
    weighted = tagging_efficiency(flavour, qr, bins, weight)
    repeated = tagging_efficiency(np.repeat(flavour, weight), np.repeat(qr, weight), bins)
    np.testing.assert_allclose(rows(weighted)[VALUES], rows(repeated)[VALUES], atol=1e-12)
    assert 0 <= weighted.value <= 1 + 1e-12


@seeded
@given(samples(), st.floats(-1, 1))
def test_a_constant_tagger_scores_nothing_on_any_sample(sample, tag):
    flavour, _, weight = sample
    assert (
        tagging_efficiency(flavour, np.full(len(flavour), tag), sample_weight=weight).value < 1e-20
    )


@seeded
@given(samples(), st.integers(2, 9))
def test_the_ratio_of_the_flavours_changes_no_value(sample, factor):
    flavour, qr, weight = sample
    more = np.where(flavour > 0, factor, 1)
    one = tagging_efficiency(flavour, qr, sample_weight=weight)
    other = tagging_efficiency(
        *(np.repeat(c, more) for c in (flavour, qr)), sample_weight=np.repeat(weight, more)
    )
    np.testing.assert_allclose(rows(one)[VALUES], rows(other)[VALUES], atol=1e-12)


def test_copies_of_an_event_shrink_no_error():
    flavour, qr, other = toy(np.random.default_rng(3), 3000)
    numbers = np.column_stack(np.divmod(np.arange(3000), 50))  # a run and an event
    twice = [np.tile(column, 2) for column in (flavour, qr, other)]
    event = np.tile(numbers, (2, 1))
    columns = VALUES + ERRORS
    np.testing.assert_allclose(
        rows(tagging_efficiency(*twice[:2], event=event))[columns],
        rows(tagging_efficiency(flavour, qr))[columns],
        atol=1e-8,
    )
    expected = paired_difference(flavour, qr, other)
    assert paired_difference(*twice, event=event) == pytest.approx(expected)


def test_events_may_be_named_by_columns_of_any_type_that_tell_them_apart():
    flavour, qr, _ = toy(np.random.default_rng(3), 400)
    number = pd.array([*range(198), None, None], "Int64").repeat(2)
    event = pd.DataFrame({"file": "a.root", "number": number})
    expected = tagging_efficiency(flavour, qr, event=np.r_[np.arange(396) // 2, 500:504]).error
    assert tagging_efficiency(flavour, qr, event=event).error == pytest.approx(expected)
    with pytest.raises(UserError, match="400 rows and only 1 different"):
        tagging_efficiency(flavour, qr, event=np.ones((400, 3)))


def test_pulls_have_unit_width_with_correlated_candidates():
    rng, found = np.random.default_rng(4), []
    for _ in range(300):
        flavour, qr, _ = toy(rng, 2000)
        event = np.repeat(np.arange(2000), rng.integers(1, 5, 2000))
        qr = np.tanh(np.arctanh(qr[event]) + rng.normal(0, 0.2, len(event)))
        result = tagging_efficiency(flavour[event], qr, event=event)
        found.append((result.value, result.error))
    value, error = np.transpose(found)
    assert np.std((value - value.mean()) / error) == pytest.approx(1, abs=0.12)


def pull_widths(weighting, experiments, events):
    """Widths for each row and quantity (NaN where it is exact), and for the paired difference."""
    rng = np.random.default_rng(1)
    values, errors, pairs = [], [], []
    for _ in range(experiments):
        flavour, qr, other = toy(rng, events)
        weight = WEIGHTINGS[weighting](rng, qr)
        result = tagging_efficiency(flavour, qr, sample_weight=weight)
        measured = np.vstack([result.table.to_numpy(), result.total.to_numpy()])
        values.append(measured[:, result.table.columns.get_indexer(VALUES)])
        errors.append(measured[:, result.table.columns.get_indexer(ERRORS)])
        pairs.append(paired_difference(flavour, qr, other, sample_weight=weight))
    pulls = (values - np.mean(values, axis=0)) / np.where(np.array(errors) > 1e-7, errors, np.nan)
    difference, error = np.transpose(pairs)
    widths = pd.DataFrame(pulls.std(axis=0), columns=VALUES)
    return widths, np.std((difference - difference.mean()) / error)


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.slow
def test_pulls_have_unit_width(weighting):
    widths, paired = pull_widths(weighting, experiments=200, events=50_000)
    # In the first bin w is within a few σ of ½, where (1 − 2w)² is far from Gaussian.
    assert widths.loc[0, ["eff", "delta_eff"]].between(0.5, 1.35).all()
    widths.loc[0, ["eff", "delta_eff"]] = np.nan
    assert widths.isna().sum().sum() == 5  # those two, and the total's exact ε, Δε and μ
    # 200 experiments measure a width to 0.05.
    assert np.nanmax(np.abs(widths - 1)) < 0.2
    assert np.nanmean(widths) == pytest.approx(1, abs=0.04)
    assert paired == pytest.approx(1, abs=0.15)


def test_pairing_cancels_what_two_taggers_share():
    flavour, qr, other = toy(np.random.default_rng(2), 20_000)
    a, b = tagging_efficiency(flavour, qr), tagging_efficiency(flavour, other)
    difference, error = paired_difference(flavour, qr, other)
    assert difference == a.value - b.value
    assert error < 0.6 * np.hypot(a.error, b.error)
    assert paired_difference(flavour, qr, qr) == (0, 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"qr": [0.5]}, "qr has 1 events and flavour has 3"),
        ({"qr": [0, np.nan, 0]}, "first in row 1"),
        ({"qr": [0, 1.01, 0]}, "must lie in"),
        ({"qr": [[0, 0, 0]]}, "shape"),
        ({"flavour": [1, 0, -1]}, "drop unmatched"),
        ({"flavour": [1, 2, 1]}, "values such as 1, 2"),
        ({"flavour": ["B0"] * 3}, "must hold numbers"),
        ({"flavour": [], "qr": []}, "empty"),
        ({"sample_weight": [1, 1]}, "sample_weight has 2 events"),
        ({"sample_weight": [1, np.inf, 1]}, "infinite"),
        ({"sample_weight": [1, -2, 1]}, "positive sum"),
        ({"flavour": [1, 1, 1]}, "needs both flavours"),
        ({"event": [1, 2]}, "event has the shape"),
        ({"bins": np.linspace(0, 1, 10**6)}, "at most 200 bins"),
        ({"bins": "belle"}, "belle2"),
        ({"bins": 7}, "list of edges"),
        ({"bins": [0, 0.5, 0.5, 1]}, "rise from 0 to 1"),
        ({"bins": [0, 0.5]}, "rise from 0 to 1"),
    ],
)
def test_bad_input_is_explained(change, message):
    with pytest.raises(UserError, match=message):
        tagging_efficiency(**{"flavour": [1, -1, 1], "qr": [0.5, 0.1, -1]} | change)


if __name__ == "__main__":
    for name in WEIGHTINGS:
        table, pair = pull_widths(name, experiments=1000, events=50_000)
        print(f"{name}, paired {pair:.2f}", table.rename({7: "total"}).round(2), sep="\n")
