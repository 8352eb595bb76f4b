"""The tagging figures show the numbers that they are given, and everything fits on the page."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from quarkring.report import style as plotting
from quarkring.tagging import plots
from quarkring.tagging.scores import efficiencies

pytestmark = pytest.mark.filterwarnings("error")  # a collapsed layout or a missing glyph only warns

MODELS = ["gaussian", "_one_svm", "gaussian_depth_six_on_five_principal_components_$2$"] + [
    f"qubit_{layers}" for layers in range(7)
]
COLOUR = plotting.colours(MODELS)


def predictions(models):
    rng = np.random.default_rng(0)
    frames = {}
    for index, model in enumerate(models):
        qr = np.tanh(rng.laplace(0, 0.7 - 0.04 * index, 20_000))
        if model == "_one_svm":  # leaves all bins but one empty
            qr = 0.4 * np.sign(qr)
        flavour = np.where(rng.random(len(qr)) < (1 + qr) / 2, 1, -1)
        frames[model] = pd.DataFrame({"flavour": flavour, "qr": qr, "weight": 1 + (qr > 0.5) / 4})
        frames[model] = frames[model].assign(vote=qr, event=range(len(qr)))
    return frames


def tables(models):
    taggers = {model: tags.assign(weight=1) for model, tags in predictions(models).items()}
    _, bins = efficiencies(taggers, {}, {}, "published")
    return {model: bins[bins["model"] == model] for model in taggers}


def curve(members, generations, plateau):
    grid = pd.MultiIndex.from_product(
        [range(members, 0, -1), range(1, generations + 1)], names=["members", "generations"]
    ).to_frame(index=False)
    eff = plateau * (1 - 0.4 / grid.members) * (1 - 0.15 / grid.generations)
    return grid.assign(eff=eff, eff_err=0.003)


@pytest.fixture
def draw(monkeypatch, tmp_path):
    """Run a plot function, check the file and the margins, and return its figure."""
    drawn = []

    @contextmanager
    def recorded(*arguments):
        with plotting.figure(*arguments) as canvas:
            drawn.append(canvas)
            yield canvas

    def run(function, *arguments):
        function(tmp_path / "figure.png", *arguments)
        assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
        ink, page = drawn[-1].get_tightbbox(), drawn[-1].bbox_inches.padded(0.05)
        assert page.contains(*ink.p0)
        assert page.contains(*ink.p1)
        return drawn[-1]

    monkeypatch.setattr(plots, "figure", recorded)
    return run


def test_scores_stand_beside_their_training_sizes(draw):
    n_train = pd.array([40_000] * 9 + [None], dtype="Int64")
    eff = np.linspace(0.3, 0.12, 10)
    summary = pd.DataFrame(
        {"model": MODELS, "n_train": n_train, "n_test": 50_000, "eff": eff, "eff_err": 0.0034}
    )
    bars, text = draw(plots.plot_scores, summary, COLOUR).axes
    assert [bar.get_width() for bar in bars.patches] == pytest.approx(100 * eff)
    assert [label.get_text().replace("\n", "") for label in bars.get_yticklabels()] == MODELS
    assert {"30.00 ± 0.34", "40,000", "external"} <= {cell.get_text() for cell in text.texts}


def test_curves_are_slices_of_the_grid(draw):
    curves = {MODELS[0]: curve(20, 15, 0.3), MODELS[1]: curve(1, 1, 0.3)}
    canvas = draw(plots.plot_curves, curves, COLOUR)
    by_generation, by_members = canvas.axes
    grid = 100 * curves[MODELS[0]].pivot(index="members", columns="generations", values="eff")
    np.testing.assert_allclose(by_generation.lines[0].get_ydata(), grid.loc[20])
    np.testing.assert_allclose(by_members.lines[0].get_ydata(), grid[1])
    np.testing.assert_allclose(by_members.lines[1].get_ydata(), grid[15])
    assert [label.get_text() for label in canvas.legends[0].texts] == MODELS[:2]


def test_qr_is_weighted_and_split_by_true_flavour(draw):
    frames = predictions(MODELS[:5])
    canvas = draw(plots.plot_qr, frames)
    assert [axes.get_title().replace("\n", "") for axes in canvas.axes] == MODELS[:5]
    b0 = frames["gaussian"].query("flavour == 1")
    (outline,) = (patch for patch in canvas.axes[0].patches if patch.get_label() == "true B⁰")
    percent, edges, _ = outline.get_data()
    assert percent[edges[1:] > 0].sum() == pytest.approx(
        100 * np.average(b0.qr > 0, weights=b0.weight)
    )


def test_calibration_residuals(draw):
    measured = tables(MODELS[:3])
    residual = draw(plots.plot_calibration, measured, COLOUR).axes[1]
    table = measured["gaussian"]
    shown = residual.containers[0].lines[0].get_ydata().astype(float)
    np.testing.assert_allclose(shown, 100 * (1 - 2 * table.w - table.r_mean))


def test_a_bin_of_few_events_does_not_flatten_the_rest(draw):
    table = tables(["gaussian"])["gaussian"]
    table.loc[6, ["delta_w", "delta_w_err"]] = 0.5, 0.5
    delta_w, _ = draw(plots.plot_asymmetries, {"gaussian": table}, COLOUR).axes
    assert 100 * table.delta_w[:6].abs().max() < delta_w.get_ylim()[1] < 10


def test_asymmetries_with_empty_bins(draw):
    table = tables(["_one_svm"])["_one_svm"]
    canvas = draw(plots.plot_asymmetries, {"_one_svm": table}, COLOUR)
    for axes, column in zip(canvas.axes, ("delta_w", "mu"), strict=True):
        shown = axes.containers[0].lines[0].get_ydata().astype(float)
        np.testing.assert_allclose(shown, 100 * table[column])
