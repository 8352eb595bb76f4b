"""The study's particles, datasets, figures of merit and plots."""

from importlib.resources import files
from pathlib import Path

import at
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.image import imread
from scipy.stats import binom

from quarkring import UserError, load_ring
from quarkring.aperture.acceptance.launch import directions, launch
from quarkring.aperture.lattice import optics_plot
from quarkring.aperture.study import datasets, labelling, plots
from quarkring.aperture.study import measures as study
from quarkring.aperture.study.features import FEATURES, FIRST_TURN
from quarkring.aperture.study.scores import score_models
from quarkring.aperture.tracking.tracker import Tracker
from quarkring.learn.dataset import SPLITS
from quarkring.report.style import GREEN, ORANGE, SKY, colours

BUILTIN = Path(__file__).parents[2] / "resources" / "ring" / "builtin.json"
TURNS = 40
SIZES = {"n_train": 100, "n_validation": 50}


@pytest.fixture(scope="module")
def tracker():
    return Tracker(load_ring(BUILTIN), dp=0.002)


@pytest.fixture(scope="module")
def particles(tracker):
    return labelling.track(tracker, launch(tracker, 403, 13, TURNS), TURNS)


def grid(rays, symmetric, radii=40):
    """Points on rays out to the ellipse of half-axes 2 and 1."""
    points = directions(rays, symmetric)[:, None] * np.linspace(0, 1, radii + 1)[1:, None] * [2, 1]
    x, y = points.reshape(-1, 2).T
    return pd.DataFrame({"ray": np.repeat(np.arange(rays), radii), "x": x, "y": y})


def test_launch_fills_a_half_ellipse_in_three_zones(tracker, particles):
    assert len(particles) == 403
    assert sorted(set(particles.ray)) == list(range(13))
    assert particles.y.min() == 0
    radius = np.hypot(particles.x / particles.x.max(), particles.y / particles.y.max())
    assert radius.groupby(particles.ray).max().to_numpy() == pytest.approx(1)
    assert np.all(np.diff(np.histogram(radius, np.linspace(0, 1.001, 4))[0]) > 0)
    pd.testing.assert_frame_equal(launch(tracker, 403, 13, TURNS), particles[["ray", "x", "y"]])


@pytest.mark.parametrize("skew", [0, 0.003])
@pytest.mark.parametrize("path", [BUILTIN, files("machine_data") / "dba.mat"], ids=["7ba", "dba"])
def test_about_half_survive_and_the_aperture_is_covered(path, skew):
    ring = load_ring(path)
    ring.append(at.ThinMultipole("skew", [0, skew], [0, 0]))
    tracker = Tracker(ring)
    particles = labelling.track(tracker, launch(tracker, 300, 15, TURNS), TURNS)
    assert 0.4 < particles.stable.mean() < 0.6
    assert not particles.groupby("ray").stable.all().any()
    assert (particles.y.min() < 0) == bool(skew)


@pytest.mark.parametrize(("count", "rays", "key"), [(20, 10, "particles"), (100, 2, "rays")])
def test_too_few_particles_or_rays(tracker, count, rays, key):
    with pytest.raises(UserError, match=f"aperture.{key} is"):
        launch(tracker, count, rays, TURNS)


def test_slices_give_the_same_particles(tracker, particles):
    launched = particles[["ray", "x", "y"]]
    slices = [labelling.track(tracker, launched.iloc[k::3], TURNS) for k in range(3)]
    nothing = labelling.track(tracker, launched.iloc[:0], TURNS)
    pd.testing.assert_frame_equal(pd.concat([*slices, nothing]).sort_index(), particles)


def test_features_are_the_ends_of_cells_1_5_and_8(tracker, particles):
    whole = particles[particles.turns_survived > 0]
    assert len(whole) < len(particles)
    assert particles.drop(whole.index)[FEATURES["simple"]].isna().all(axis=None)
    # One pass through the file's lattice is one cell.
    cells = at.load_lattice(BUILTIN).track(tracker.start(whole.x, whole.y), 8)[0][:4, :, 0]
    for cell in (1, 5, 8):
        x, px, y, py = cells[..., cell - 1] - tracker.orbit[:4, None]
        np.testing.assert_allclose(
            whole[[f"x_{cell}", f"xp_{cell}", f"y_{cell}", f"yp_{cell}"]].T,
            [x, px / (1 + tracker.dp), y, py / (1 + tracker.dp)],
            atol=1e-9,
        )


def test_features_inside_an_element(tracker):
    ring = Tracker(tracker.ring, observe=1.0).ring  # so that each eighth falls inside a drift
    ring[:] = [*ring[:-2], at.Drift("straight", ring[-2].Length + ring[-1].Length)]
    moved = Tracker(ring)
    first = labelling.track(moved, pd.DataFrame({"x": [3e-3], "y": [1e-3]}), 1).iloc[0]
    expected = ring.sbreak(22.5).track(moved.start(3e-3, 1e-3), refpts="sbreak")[0].ravel()
    assert list(first[FIRST_TURN[:4]]) == pytest.approx(expected[:4])


@pytest.mark.parametrize(("name", "width"), [("simple", 4), ("complex", 12), ("launch", 2)])
def test_a_dataset_holds_the_particles_that_it_names(tmp_path, particles, name, width):
    dataset = datasets.write_study_dataset(tmp_path, particles, dataset=name, seed=[1, 2], **SIZES)
    numbers = pd.read_parquet(dataset.identifiers).particle
    assert sorted(numbers) == list(np.flatnonzero(particles.turns_survived > 0))
    assert [dataset.sizes[split] for split in SPLITS] == [len(numbers) - 150, 50, 100]
    rows, named = [dataset.rows(split) for split in SPLITS], particles.iloc[numbers]
    features = np.vstack([part.features for part in rows])
    assert features.shape[1] == width
    np.testing.assert_array_equal(features, named[dataset.names].to_numpy(np.float32))
    np.testing.assert_array_equal(np.hstack([part.label for part in rows]), 2 * named.stable - 1)


def test_the_seed_alone_sets_the_order(tmp_path, particles):
    def written(**options):
        options = {"dataset": "simple", "seed": 1, **SIZES, **options}
        dataset = datasets.write_study_dataset(tmp_path, particles, **options)
        return list(pd.read_parquet(dataset.identifiers).particle), np.load(tmp_path / "label.npy")

    order, label = written()
    assert written(dataset="launch", n_train=60)[0] == order
    assert written(seed=2)[0] != order
    same_order, shuffled = written(shuffle_labels=True)
    assert same_order == order
    assert shuffled.sum() == label.sum()
    assert abs(np.corrcoef(shuffled, label)[0, 1]) < 3 / np.sqrt(len(label))


def test_a_dataset_needs_enough_particles_of_both_fates(tmp_path, particles):
    options = {"dataset": "simple", "seed": 1, "n_validation": 50}
    with pytest.raises(UserError, match=r"none for testing.*aperture\.particles"):
        datasets.write_study_dataset(tmp_path, particles, n_train=400, **options)
    with pytest.raises(UserError, match=r"raise aperture\.n_train"):
        datasets.write_study_dataset(tmp_path, particles, n_train=1, **options)
    with pytest.raises(UserError, match=r"survive.*aperture\.turns"):
        datasets.write_study_dataset(tmp_path, particles.assign(stable=True), n_train=9, **options)


@settings(max_examples=20)
@given(st.lists(st.integers(0, 40), min_size=3, max_size=9), st.booleans(), st.integers(0, 99))
def test_the_boundary_stops_at_the_first_loss(inside, symmetric, seed):
    """Whatever islands lie beyond it, and in whatever order the particles come."""
    random, points = np.random.default_rng(seed), grid(len(inside), symmetric)
    step, edge = points.index % 40, np.repeat(inside, 40)
    stable = (step < edge) | ((step > edge) & (random.random(len(points)) < 0.5))
    order = random.permutation(len(points))
    found = study.boundary(points.iloc[order], stable[order])
    tips = directions(len(inside), symmetric) * [2, 1]
    np.testing.assert_allclose(found[["x", "y"]], tips * np.c_[inside] / 40)
    np.testing.assert_allclose(found.angle, np.arctan2(tips[:, 1], tips[:, 0]))


@pytest.mark.parametrize(("rays", "symmetric"), [(26, True), (50, False)])
def test_area_is_that_of_the_whole_polygon(rays, symmetric):
    points = grid(rays, symmetric)
    regular_polygon = 50 / 2 * np.sin(2 * np.pi / 50)
    found = study.area(study.boundary(points, np.ones(len(points), bool)))
    assert found == pytest.approx(2 * regular_polygon)


def test_radial_error_counts_both_directions_and_skips_closed_rays():
    tracked = pd.DataFrame({"x": [2.0, 0, 0], "y": [0, 1.0, 0]})
    predicted = pd.DataFrame({"x": [2.2, 0, -1], "y": [0, 0.7, 0]})
    assert study.radial_error(predicted, tracked) == pytest.approx((0.1 + 0.3) / 2)


@pytest.mark.parametrize("right", [0, 50, 97, 100])
def test_accuracy_has_the_binomial_error_and_never_none(right):
    label = np.resize([1, -1], 100)
    value, error = study.accuracy(label, np.where(np.arange(100) < right, 0.3, -0.3) * label)
    variance = binom(100, right / 100).var() + 1  # in particles²
    assert (value, error) == pytest.approx((right / 100, np.sqrt(variance) / 100))


def test_an_undecided_vote_is_half_right():
    assert study.accuracy([1, -1], [0, 0])[0] == 0.5


@pytest.mark.parametrize("count", [1, 10])
def test_plots_show_every_model(tmp_path, particles, count):
    def shown(path):
        pixels = np.unique((imread(path)[..., :3] * 255).round().astype(int) @ [65536, 256, 1])
        return {f"#{pixel:06X}" for pixel in pixels}

    colour = colours([f"model_{number}" for number in range(count)])
    summary = pd.DataFrame({"model": list(colour), "dataset": "simple", "n_train": 100})
    plots.plot_accuracy(tmp_path / "a.png", summary.assign(accuracy=1, accuracy_err=0.01), colour)
    assert shown(tmp_path / "a.png") >= set(colour.values())

    tracked = study.boundary(particles, particles.stable)
    plots.plot_boundaries(tmp_path / "b.png", tracked, dict.fromkeys(colour, tracked), colour)
    assert shown(tmp_path / "b.png") >= set(colour.values())

    wrong = {model: np.arange(0, 40 * number, 7) for number, model in enumerate(colour)}
    plots.plot_maps(tmp_path / "c.png", particles, wrong)
    assert plots.SKY in shown(tmp_path / "c.png")


def test_the_optics_plot_shows_the_magnets(tmp_path, tracker):
    optics_plot.plot_optics(tmp_path / "optics.png", tracker.ring)
    pixels = (imread(tmp_path / "optics.png")[..., :3] * 255).round().astype(int) @ [65536, 256, 1]
    assert all(int(shade[1:], 16) in pixels for shade in (SKY, ORANGE, GREEN))


def test_a_model_with_a_constant_vote_has_failed_and_has_no_score(particles):
    votes = {"constant": 0.3, "right": np.where(particles["stable"], 1.0, -1.0)}
    table = pd.DataFrame(
        {"particle": range(len(particles)), "stable": particles["stable"].to_numpy(), "test": True}
    )
    summary, _ = score_models(particles, {name: table.assign(vote=v) for name, v in votes.items()})
    assert summary.failed.tolist() == summary.accuracy.isna().tolist() == [True, False]
