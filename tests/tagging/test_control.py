"""The fit to a control sample, against toys, numerical integrals and Minuit."""

import numpy as np
import pandas as pd
import pytest
from iminuit import Minuit
from scipy.integrate import quad
from scipy.stats import norm

from quarkring import UserError, calibrate_on_control, tagging_efficiency
from quarkring.tagging.control.comparison import Sample, compare_samples
from quarkring.tagging.control.resolution import TimeModel
from quarkring.tagging.control.spec import DELTA_M, TAU, ControlSpec, FitSpec
from quarkring.tagging.control.tables import control_tables
from quarkring.tagging.control.toy import signal_side

BINS = [0, 0.5, 1]
EPSILON, W, DELTA_W, MU = np.array([[0.6, 0.4], [0.35, 0.02], [0.04, -0.01], [0.04, -0.06]])
TRUTH = np.column_stack([EPSILON, W, DELTA_W, MU]).ravel()
MIXTURE = [{"fraction": 0.8, "bias": -0.2}, {"width": 3}]


def toy(count, seed, background=0.2):
    """The arguments of the fit, from each flavour's own efficiency and wrong-tag fraction."""
    random = np.random.default_rng(seed)
    flavour = random.choice([-1, 1], count)
    which = (random.random(count) > EPSILON[0] * (1 + flavour * MU[0])).astype(int)
    wrong = random.random(count) < W[which] + flavour * DELTA_W[which] / 2
    side = signal_side(flavour, random, background)
    columns = [
        side[name].to_numpy() for name in ("signal_flavour", "DeltaT", "DeltaTErr", "sweight")
    ]
    return [np.where(wrong, -flavour, flavour) * (0.3 + 0.6 * which), *columns]


@pytest.mark.parametrize("timed", [True, False])
def test_toys_with_negative_weights_give_unbiased_results_and_unit_pulls(timed):
    pulls, distances = [], []
    for seed in range(200):
        qr, signal, delta_t, error, weight = toy(3000, seed)
        fit = calibrate_on_control(
            qr, signal, *[delta_t, error] * timed, sample_weight=weight, bins=BINS
        )
        misses, covariance = fit.parameters.to_numpy() - TRUTH, fit.covariance.to_numpy()
        total = (fit.value - EPSILON @ (1 - 2 * W) ** 2) / fit.error
        pulls.append([*misses / np.sqrt(covariance.diagonal()), total])
        distances.append(misses[1:] @ np.linalg.solve(covariance[1:, 1:], misses[1:]))
    assert (weight < 0).mean() > 0.05
    np.testing.assert_allclose(np.mean(pulls, axis=0), 0, atol=0.25)
    np.testing.assert_allclose(np.std(pulls, axis=0), 1, atol=0.16)
    assert np.mean(distances) == pytest.approx(7, abs=0.9)


def test_without_its_weights_the_background_spoils_the_fit():
    fit = calibrate_on_control(*toy(20_000, 0)[:4], bins=BINS)
    assert fit.value < EPSILON @ (1 - 2 * W) ** 2 - 5 * fit.error


def test_the_convolution_is_the_integral():
    times, errors = np.array([-30, -4, 0, 0.3, 9]), np.array([0.1, 2, 0.5, 25, 0.6])
    model = TimeModel.fit(FitSpec(resolution=MIXTURE), times, errors, np.ones(5))

    def integral(time, error, frequency):
        def density(true):
            smeared = 0.8 * norm.pdf(time - true, -0.2 * error, error)
            smeared += 0.2 * norm.pdf(time - true, 0, 3 * error)
            return np.exp(-abs(true) / TAU) * np.cos(frequency * true) * smeared

        return quad(density, -60, 60, points=[0, time - 1, time + 1], epsabs=0, epsrel=1e-7)[0]

    expected = [
        integral(*pair, DELTA_M) / integral(*pair, 0) for pair in zip(times, errors, strict=True)
    ]
    np.testing.assert_allclose(model.cosine(model.values), expected, atol=1e-6)


def test_it_finds_the_maximum_of_the_likelihood_that_minuit_finds():
    qr, s, delta_t, *_ = toy(8000, 1, background=0)
    chosen = np.abs(qr) < 0.5
    q, mixing = np.sign(qr[chosen]), s[chosen] * np.cos(DELTA_M * delta_t[chosen])

    def cost(w, delta_w, mu):
        d = 1 - 2 * w
        p = 1 - q * delta_w + q * mu * d - mixing * (q * d + mu * (1 - q * delta_w))
        return -2 * np.log(p).sum()

    minuit = Minuit(cost, w=0.35, delta_w=0.01, mu=0.01).migrad().hesse()
    fit = calibrate_on_control(qr, 511 * s, delta_t, bins=BINS)
    np.testing.assert_allclose(fit.parameters[1:4], minuit.values, atol=2e-4)
    np.testing.assert_allclose(fit.covariance.iloc[1:4, 1:4], minuit.covariance, atol=2e-5)


def test_a_free_resolution_is_found_although_the_times_are_cut():
    pulls, free = [], {"width": 1.3, "free": ["width", "bias"]}
    for seed in range(25):
        qr, signal, delta_t, error, weight = toy(4000, seed)
        kept = np.abs(delta_t - 0.15 * error) < 5
        columns = qr, signal, delta_t - 0.15 * error, error / 1.5, weight
        fit = calibrate_on_control(*(column[kept] for column in columns), BINS, resolution=free)
        misses = fit.parameters - [*TRUTH, 1.5, -0.225]
        pulls.append((misses / np.sqrt(np.diag(fit.covariance))).iloc[[5, -2, -1]])
    np.testing.assert_allclose(np.mean(pulls, axis=0), 0, atol=0.6)
    np.testing.assert_allclose(np.std(pulls, axis=0), 1, atol=0.4)


def test_copies_of_an_event_and_untagged_events_count_rightly():
    columns = toy(2000, 0)
    fit = calibrate_on_control(*columns, BINS)
    twice = calibrate_on_control(*np.tile(columns, 2), BINS, event=np.tile(range(2000), 2))
    np.testing.assert_allclose(twice.covariance, fit.covariance, atol=1e-10)
    columns[0][np.abs(columns[0]) < 0.5] = 0
    table = calibrate_on_control(*columns).table
    assert table["w"][0] == pytest.approx(0.5, abs=1e-3)
    assert list(table["w"].isna()) == [False, *[True] * 5, False]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"signal_flavour": np.resize([1, 0, -1], 300)}, "both flavours and nothing else"),
        ({"signal_flavour": np.resize([521, -521], 300)}, "charged or a strange B"),
        ({"signal_flavour": []}, "is empty"),
        ({"delta_t": np.full(300, 1e-12)}, "in ps"),
        ({"delta_t": np.full(300, np.nan)}, "NaN .* drop those events.$"),
        ({"delta_t": None}, "no delta_t"),
        ({"delta_t_err": np.full(300, -1.0)}, "never negative"),
        ({"sample_weight": np.full(300, -1.0)}, "sum to"),
        ({"resolution": [{"width": 1}, {"width": 2}]}, "a fraction to every Gaussian but one"),
    ],
)
def test_bad_columns_are_refused(change, message):
    names = "qr", "signal_flavour", "delta_t", "delta_t_err", "sample_weight"
    with pytest.raises(UserError, match=message):
        calibrate_on_control(**dict(zip(names, toy(300, 0), strict=True)) | change)


def test_reversed_flavours_and_probabilities_draw_a_warning():
    qr, signal, *_ = toy(1000, 0, background=0)
    assert not calibrate_on_control(qr, signal, bins=BINS).reversed
    with pytest.warns(UserWarning, match="wrong more often than right"):
        assert calibrate_on_control(qr, -signal, bins=BINS).reversed
    with pytest.warns(UserWarning, match="never negative"):
        calibrate_on_control((1 + qr) / 2, signal, bins=[0, 1])


def test_without_errors_the_workflow_takes_any_given_width_in_ps():
    qr, signal, delta_t, *_ = toy(1000, 0, background=0)
    sample = pd.DataFrame({"signal_flavour": signal, "delta_t": delta_t, "event": range(1000)})
    test = sample.assign(flavour=-signal, qr=qr, weight=1.0)
    spec = ControlSpec(events="data.root", bins=BINS, resolution={"width": 1})
    found = control_tables(sample, {"ours": qr}, {"ours": test}, spec)["summary"]["eff"].item()
    assert found == pytest.approx(calibrate_on_control(qr, signal, delta_t, 1.0, bins=BINS).value)


def test_simulation_and_truth_have_the_fits_w_for_a_tagger_that_favours_one_flavour():
    """Here w pooled over the flavours is 0.264 and 0.136, and their mean is 0.2 in both bins."""
    random, count = np.random.default_rng(0), 100_000
    flavour = random.choice([-1, 1], count)
    high = random.random(count) < 0.5 + 0.2 * flavour
    wrong = random.random(count) < 0.2 - 0.16 * flavour
    qr = np.where(wrong, -flavour, flavour) * np.where(high, 0.9, 0.3)
    side = signal_side(flavour, random, 0)
    sample = side[["signal_flavour", "true_flavour"]].assign(event=range(count))
    test = sample.assign(flavour=flavour, qr=qr, weight=1.0)
    spec = ControlSpec(events="data.root", bins=BINS)
    tables = control_tables(sample, {"ours": qr}, {"ours": test}, spec)
    np.testing.assert_allclose(tables["bins"][["w", "simulated_w", "true_w"]], 0.2, atol=0.012)
    np.testing.assert_allclose(tables["summary"][["simulated_eff", "true_eff"]], 0.36, atol=0.008)
    b0, anti_b0 = np.array([[15_000, 35_000], [35_000, 15_000]])  # events in each bin
    error = np.sqrt(0.04 * 0.96 / b0 + 0.36 * 0.64 / anti_b0) / 2
    np.testing.assert_allclose(tables["bins"]["simulated_w_err"], error, rtol=0.03)


def test_a_rare_flavour_without_a_wrong_tag_leaves_the_mean_w_uncertain():
    flavour, qr = np.repeat([[1, 0.9], [1, -0.9], [-1, -0.9], [-1, -0.3]], [950, 50, 3, 997], 0).T
    w, eff = tagging_efficiency(flavour, qr, BINS).mean_of_flavours()
    assert np.isnan(w.value[0])
    assert w.value[1] == pytest.approx(0.025)
    assert np.sqrt(w.variance[1]) == pytest.approx(1 / 6, rel=0.01)  # half of one event in three
    assert np.sqrt(eff.variance[0]) > 0.2


def test_pulls_between_samples_have_unit_width_and_show_a_shift():
    random, names = np.random.default_rng(0), [f"x{k}" for k in range(20)]
    ours, theirs = random.normal(size=(2, 4000, 20))
    ours[:, 0] += 0.3
    samples = Sample(ours, {}, random.normal(1, 1, 4000)), Sample(theirs, {}, np.ones(4000))
    pulls = compare_samples(names, *samples)["pull"]
    assert pulls[20:].std() == pytest.approx(1, abs=0.12)
    assert pulls[:20].std() > 2
