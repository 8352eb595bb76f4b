"""The calibration recovers a known mean label from distorted, discrete and useless votes.

Run as a script, this file prints its accuracy beside that of isotonic regression.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression
from threadpoolctl import threadpool_limits

from quarkring.errors import UserError
from quarkring.learn.calibration import Calibration
from quarkring.tagging.efficiency import tagging_efficiency

pytestmark = pytest.mark.filterwarnings("error")

# What a classifier might say when the true mean label is q.
DISTORTIONS = {
    "none": lambda q: q,
    "margin": lambda q: 3 * np.arctanh(q),
    "near zero": lambda q: 1e-7 * q,
    "overconfident": lambda q: np.tanh(4 * np.arctanh(q)),
    "biased": lambda q: np.tanh(0.5 * np.arctanh(q) + 0.4),
    "cubic": lambda q: q**3,
    "gap": lambda q: 0.7 * np.sign(q) + 0.3 * q,
    "outliers": lambda q: np.where(np.abs(q) > 0.9999, q, 1e-6 * q),
    "wavy": lambda q: (q + 0.1 * np.sin(8 * q)) / 1.1,
}


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    with threadpool_limits(1):
        yield


def toy(rng, events):
    """True mean labels, spread like those of a tagger with ε_eff near 30%, and labels."""
    truth = np.tanh(rng.laplace(0, 0.65, events))
    return truth, np.where(rng.random(events) < (1 + truth) / 2, 1, -1)


def expected(truth, qr):
    """The efficiency of qr, with the labels' own noise averaged away."""
    weight = np.concatenate([1 + truth, 1 - truth])
    return tagging_efficiency(np.repeat([1, -1], len(qr)), np.tile(qr, 2), sample_weight=weight)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize("distortion", DISTORTIONS)
def test_it_is_as_good_as_the_ideal_calibration(distortion):
    rng, distort = np.random.default_rng(0), DISTORTIONS[distortion]
    truth, label = toy(rng, 30_000)
    calibration = Calibration.fit(distort(truth), label)
    truth, label = toy(rng, 50_000)
    qr = calibration(distort(truth))
    assert rms(qr - truth) < 0.02
    assert expected(truth, truth).value - expected(truth, qr).value < 5e-4
    table = tagging_efficiency(label, qr).table
    error = 2 * table.w_err * np.sqrt(1 + 50_000 / 30_000)  # of both samples
    assert (np.abs(1 - 2 * table.w - table.r_mean) < 3 * error).all()


def test_a_hundred_events_give_a_rough_answer():
    rng = np.random.default_rng(1)
    new, _ = toy(rng, 2000)
    assert rms([Calibration.fit(*toy(rng, 100))(new) - new for _ in range(10)]) < 0.18


def test_two_votes_get_their_mean_labels():
    vote = np.repeat([1, 1, -1, -1], [7000, 3000, 1000, 4000])
    label = np.repeat([1, -1, 1, -1], [7000, 3000, 1000, 4000])
    # Each class weighs 1: the vote −1 has 1/8 of one and 4/7 of the other.
    means = [(a - b) / (a + b) for a, b in ((1 / 8, 4 / 7), (7 / 8, 3 / 7))]
    assert Calibration.fit(vote, label)([-1, 1]) == pytest.approx(means, abs=2e-3)


@pytest.mark.parametrize("vote", [0.0, -0.3])
def test_a_constant_vote_says_nothing_whatever_the_ratio_of_classes(vote):
    calibration = Calibration.fit(np.full(1000, vote), np.repeat([1, -1], [600, 400]))
    assert calibration([-1, vote, 1]) == pytest.approx([0] * 3, abs=1e-3)


@pytest.mark.parametrize("kind", ["random", "reversed"])
def test_useless_votes_claim_nothing(kind):
    rng = np.random.default_rng(2)
    truth, label = toy(rng, 30_000)
    vote = rng.permutation(truth) if kind == "random" else -truth
    assert np.abs(Calibration.fit(vote, label)(vote)).max() < 0.02


def test_the_classes_count_equally_whatever_the_weights_scale_and_sign():
    rng = np.random.default_rng(3)
    truth, label = toy(rng, 100_000)
    weight = np.where(label > 0, 3, 1) * rng.choice([-1, 1], len(label), p=[0.05, 0.95])
    qr = Calibration.fit(truth, label, weight)(truth)
    assert rms(qr - truth) < 0.012
    np.testing.assert_allclose(Calibration.fit(truth, label, 1e-9 * weight)(truth), qr, atol=1e-6)


def test_noise_with_unequal_classes_scores_nothing():
    rng = np.random.default_rng(7)
    vote, label = np.tanh(rng.normal(-1, 0.3, 40_000)), rng.choice([1, -1], 40_000, p=[0.1, 0.9])
    qr = Calibration.fit(vote[::2], label[::2])(vote[1::2])
    assert np.abs(qr).mean() < 0.02
    assert tagging_efficiency(label[1::2], qr).value < 0.002


def test_an_odd_map_is_odd_even_on_biased_events():
    truth, label = toy(np.random.default_rng(8), 5000)
    calibration, votes = Calibration.fit(truth + 0.2, label, odd=True), np.linspace(0, 2, 50)
    assert calibration(0) == 0
    np.testing.assert_allclose(calibration(votes), -calibration(-votes), atol=1e-12)
    assert calibration(0.5) > 0.3


def delta_w_pulls(distort, odd, experiments, events):
    rng, pulls = np.random.default_rng(9), []
    for _ in range(experiments):
        (truth, label), (new, flavour) = toy(rng, events), toy(rng, events)
        qr = Calibration.fit(distort(truth), label, odd=odd)(distort(new))
        total = tagging_efficiency(flavour, qr).total
        pulls.append(total.delta_w[0] / total.delta_w_err[0])
    return rms(pulls)


@pytest.mark.parametrize(
    ("distortion", "odd", "width"),
    # A biased vote is centred on the validation events, whose error is that of the test events.
    [("cubic", True, 1), ("overconfident", False, 1), ("biased", False, np.sqrt(2))],
)
def test_calibration_adds_no_flavour_asymmetry(distortion, odd, width):
    assert delta_w_pulls(DISTORTIONS[distortion], odd, 60, 4000) == pytest.approx(width, rel=0.25)


def test_a_true_asymmetry_is_kept():
    rng = np.random.default_rng(10)
    label = rng.choice([-1, 1], 30_000)
    vote = np.where(label > 0, 1 - rng.random(30_000) ** 2, rng.random(30_000))
    truth = np.tanh(-np.log(2 * np.sqrt(1 - vote)) / 2)  # from the two densities
    assert rms(Calibration.fit(vote, label)(vote) - truth) < 0.02


def test_copies_of_an_event_add_no_confidence():
    truth, label = toy(np.random.default_rng(11), 200)
    copies = Calibration.fit(
        np.repeat(truth, 9), np.repeat(label, 9), event=np.repeat(range(200), 9)
    )
    assert rms(copies(truth) - Calibration.fit(truth, label)(truth)) < 0.02


def test_flipping_votes_and_labels_flips_the_answer():
    truth, label = toy(np.random.default_rng(4), 5000)
    qr, flipped = Calibration.fit(truth, label)(truth), Calibration.fit(-truth, -label)(-truth)
    np.testing.assert_allclose(qr, -flipped, atol=2e-3)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.lists(
        st.tuples(st.floats(-1, 1), st.sampled_from([-1, 1]), st.sampled_from([0, 1, 50, -0.02])),
        max_size=40,
    ),
    st.sampled_from([1, 100]),
)
def test_any_sample_gives_a_bounded_monotonic_map(events, copies):
    vote, label, weight = np.tile(np.transpose([(0, 1, 1), (0, -1, 1), *events]), copies)
    qr = Calibration.fit(vote, label, weight)(np.union1d(vote, np.linspace(-2, 2, 201)))
    assert (np.abs(qr) <= 1).all()
    assert (np.diff(qr) > -1e-15).all()  # interpolation rounds just beneath a knot


def test_separable_classes_are_called_with_confidence():
    vote = np.linspace(-1, 1, 10_000)
    low, high = Calibration.fit(vote, np.sign(vote))([-0.2, 0.2])
    assert -1 <= low < -0.99
    assert 0.99 < high <= 1


def test_the_state_survives_a_file_without_pickle(tmp_path):
    truth, label = toy(np.random.default_rng(5), 500)
    calibration = Calibration.fit(truth, label)
    np.savez(tmp_path / "state.npz", **calibration.state())
    with np.load(tmp_path / "state.npz", allow_pickle=False) as state:
        np.testing.assert_array_equal(Calibration.from_state(state)(truth), calibration(truth))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [1]), "shapes"),
        (([0, np.nan], [1, -1]), "NaN"),
        (([0, 1], [0, 1]), "labels of ±1"),
        (([0, 1], [1, 1]), "Both classes"),
        (([0, 1], [-1, 1], [-1, 2]), "positive sum"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    with pytest.raises(UserError, match=message):
        Calibration.fit(*arguments)


def compare(events, repeats=10):
    """Means over distortions: ε_eff lost, error of qr, and each bin's miscalibration."""
    rng = np.random.default_rng(6)
    new, _ = toy(rng, 50_000)
    ideal, found = expected(new, new).value, {"calibration": [], "isotonic": []}
    for distort in list(DISTORTIONS.values()) * repeats:
        truth, label = toy(rng, events)
        vote, order = distort(truth), np.argsort(truth)
        isotonic = np.interp(distort(new), vote[order], isotonic_regression(label[order]).x)
        for name, qr in zip(
            found, (Calibration.fit(vote, label)(distort(new)), isotonic), strict=True
        ):
            result = expected(new, qr)
            table = result.table.dropna()
            found[name].append(
                [ideal - result.value, rms(qr - new), rms(1 - 2 * table.w - table.r_mean)]
            )
    return {name: np.mean(rows, axis=0).round(5) for name, rows in found.items()}


if __name__ == "__main__":
    for size in (100, 1000, 30_000):
        print(size, compare(size))
    for name, odd in (("none", True), ("none", False), ("biased", False)):
        print(
            "pull of Δw:", name, odd, round(delta_w_pulls(DISTORTIONS[name], odd, 400, 30_000), 2)
        )
