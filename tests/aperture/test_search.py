"""`find_aperture`, against apertures whose shape is known, SciPy's labelling and AT's own scan."""

from importlib.resources import files

import at
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.image import imread
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier

from quarkring import VQC, UserError, find_aperture, load_ring
from quarkring.aperture.acceptance import plots as search_plots
from quarkring.aperture.acceptance.chaos import SurvivalClassifier, indicators
from quarkring.aperture.acceptance.grid import Grid
from quarkring.aperture.acceptance.grid_state import GridState
from quarkring.aperture.acceptance.launch import find_range
from quarkring.aperture.acceptance.search import measure
from quarkring.aperture.tracking.tracker import Tracked, Tracker

TURNS = 1000
UNIT = Grid(1.0, 1.0, 49)


class Toy:
    """A tracker whose particles live for `lifetime(r, angle)` turns; the doomed ones jitter."""

    orbit = np.zeros(6)

    def __init__(self, lifetime):
        self.lifetime, self.spent = lifetime, 0
        self.noise = np.random.default_rng(0)

    def start(self, x, y):
        return np.array([x, 0 * x, y, 0 * x, 0 * x, 0 * x])

    def advance(self, coordinates, turns, first_turn=0, record=False):
        x, y = coordinates[0], coordinates[2]
        life = self.lifetime(np.hypot(x, y), np.arctan2(y, x))
        survived = np.minimum(life - first_turn, turns).astype(int)
        cost = int(np.minimum(survived + 1, turns).sum())
        self.spent += cost
        path = None
        if record:
            phase = np.outer([1.31, 1.31, 0.83, 0.83, 0, 0], first_turn + np.arange(turns))
            path = np.cos(phase + np.arange(6)[:, None])[:, None] + 0 * x[:, None]
            path += np.where(life < TURNS, 0.1, 1e-3)[:, None] * self.noise.normal(size=path.shape)
        return Tracked(survived, cost, path)


def shore(edge, width=0.03):
    """Lifetimes that fall away beyond `edge(angle)`."""

    def lifetime(r, angle):
        depth = r - edge(angle)
        return np.where(depth < 0, np.inf, np.floor(3 + 700 * np.exp(-np.abs(depth) / width)))

    return lifetime


def limacon(angle):
    return 0.65 + 0.15 * np.cos(angle)


@pytest.fixture(scope="module")
def dba():
    return load_ring(files("machine_data") / "dba.mat")


@settings(deadline=None, derandomize=True, max_examples=60)
@given(arrays(bool, (8, 7), fill=st.nothing()), st.booleans())
def test_outside_losses_are_those_that_scipy_joins_to_the_rim(lost, full_circle):
    grid = Grid(1, 1, 5 if full_circle else 8, 7, full_circle)
    copies = 15 if full_circle else 1  # enough for any path that winds round the circle
    tiled = np.tile(lost, (copies, 1))
    rim = np.zeros_like(tiled)
    rim[:, -1] = tiled[:, -1]
    joined = ndimage.binary_propagation(rim, np.ones((3, 3)), tiled)
    assert np.array_equal(grid.outside(lost), joined.reshape(copies, 8, 7)[copies // 2])


@settings(deadline=None, derandomize=True, max_examples=30)
@given(st.floats(1e-4, 0.3), st.floats(1e-4, 0.3), st.integers(3, 60), st.booleans())
def test_the_rim_has_the_area_of_its_ellipse(x, y, rays, full_circle):
    grid = Grid(x, y, rays, full_circle=full_circle)
    assert grid.area(np.full(grid.shape[0], grid.steps)) == pytest.approx(np.pi * x * y)
    assert (np.diff(grid.angles) > 0).all()
    assert grid.angles[-1] == np.pi


@pytest.mark.parametrize("method", ["search", "scan"])
@pytest.mark.parametrize("width", [1e-4, 0.05])
def test_a_limacon_has_its_closed_form_area(method, width):
    toy = Toy(shore(limacon, width))
    found = measure(toy, UNIT, TURNS, method)
    area = np.pi * (0.65**2 + 0.15**2 / 2)
    assert found.area == pytest.approx(area, abs=3 * found.area_err)
    assert found.area_err < 0.02 * area
    assert np.mean(np.abs(found.radii - limacon(found.angles)) < 2 * found.radii_err) > 0.9
    assert found.particle_turns == toy.spent
    assert found.confirmed.all() if method == "scan" else found.particle_turns < 60 * TURNS


def test_an_island_behind_a_channel_does_not_count():
    def lifetime(r, angle):
        channel = (np.abs(r - 0.55) < 0.04) & (angle < 1.9)
        return np.where(channel, 300, shore(lambda a: np.where(a < 1, 0.51, 0.8))(r, angle))

    found = measure(Toy(lifetime), UNIT, TURNS)
    assert found.radii == pytest.approx(np.where(found.angles < 1.9, 0.51, 0.8), abs=0.04)


def test_an_enclosed_loss_is_listed_and_leaves_the_edge_alone():
    def lifetime(r, angle):
        spot = (np.abs(r - 0.3) < 0.015) & (np.abs(angle - np.pi / 2) < 0.01)
        return np.where(spot, 77, shore(limacon)(r, angle))

    found = measure(Toy(lifetime), UNIT, TURNS, "scan")
    assert found.radii == pytest.approx(limacon(found.angles), abs=0.0051)
    expected = np.array([[0, 0.29, 77], [0, 0.30, 77], [0, 0.31, 77]])
    assert found.inner_losses.to_numpy() == pytest.approx(expected)


def test_slow_losses_behind_a_sharp_edge_are_found():
    toy = Toy(lambda r, _: np.select([r > 0.805, r > 0.605], [1, 900], np.inf))
    assert measure(toy, UNIT, TURNS).radii == pytest.approx(0.605, abs=0.025)


def test_confirmed_points_have_a_survivor_just_inside():
    lifetime = shore(limacon, 0.1)
    points = measure(Toy(lifetime), UNIT, TURNS).points
    sure = points[points["confirmed"]]
    assert len(sure) >= 5
    assert np.isinf(lifetime(sure["radius"] - 0.015, sure["angle"])).all()


@pytest.mark.parametrize("method", ["search", "scan"])
def test_too_small_a_range_is_widened(method):
    toy = Toy(shore(limacon))
    found = measure(toy, Grid(0.7, 0.3, 13), TURNS, method)
    assert found.radii == pytest.approx(limacon(found.angles), rel=0.05)
    assert 0 < found.range_turns == toy.spent - found.particle_turns


def test_an_aperture_without_end_is_refused():
    with pytest.raises(UserError, match="Nothing limits"):
        measure(Toy(lambda r, _: np.inf + r), Grid(1, 1, 5), 10)


def test_indicators_grow_with_the_kick_of_a_henon_map():
    def orbit(amplitude):
        z, path = np.array([amplitude, 0.6 * amplitude], complex), []
        for _ in range(250):
            x, y = z.real
            z = (z + 1j * np.array([x * x - y * y, -2 * x * y])) * np.exp(-2j * np.pi * tunes)
            path.append(z.view(float))
        return np.transpose(path)

    tunes = np.array([0.168, 0.201])
    assert (indicators(orbit(0.35)) > indicators(orbit(0.01))).all()


@pytest.mark.parametrize(
    "classifier",
    ["logistic", "gaussian", "qubit", "vqc", VQC(1, max_iter=30), RandomForestClassifier(10)],
    ids=str,
)
def test_any_classifier_learns_which_trajectories_are_doomed(classifier):
    grid = Grid(1, 1, 3, 20)
    grid_state = GridState(Toy(lambda r, _: np.where(r < 0.52, np.inf, 700)), grid, TURNS, 125)
    taught = np.zeros(grid.shape, bool)
    taught[:2] = True
    grid_state.advance(taught, TURNS)
    grid_state.advance(~taught, 125)
    forecast = SurvivalClassifier(grid.shape, np.array([0, 125, TURNS]), classifier, seed=0)
    forecast.update(grid_state)
    assert np.median(forecast.odds[2, :10]) > 2
    assert np.median(forecast.odds[2, 10:]) < 0.5


def test_scan_and_search_agree_with_ats_radial_grid(dba):
    scan = find_aperture(dba, 50, 5, method="scan", processes=1)
    reach = find_range(Tracker(dba), 50)
    boundary, _, _ = at.get_acceptance(dba, ("x", "y"), (101, 5), (reach.x, reach.y), nturns=50)
    boundary = boundary[:, np.argsort(np.arctan2(boundary[1], boundary[0]))]
    assert scan.radii == pytest.approx(np.hypot(*boundary), rel=0.02)  # AT's is half a step less
    search = find_aperture(dba, 50, 5, processes=1)
    assert search.radii == pytest.approx(scan.radii, rel=0.05)
    assert search.particle_turns < scan.particle_turns / 4


def test_results_do_not_depend_on_processes(dba):
    one, two = (find_aperture(dba, 250, 7, processes=processes) for processes in (1, 2))
    pd.testing.assert_frame_equal(one.points, two.points, check_exact=True)
    assert one.particle_turns == two.particle_turns


def test_a_chamber_off_the_mid_plane_is_found_all_round(dba):
    ring = dba.copy()
    ring.insert(0, at.Aperture("slot", [-2e-3, 2e-3, -1e-3, 3e-3]))
    found = find_aperture(ring, 100, 13, processes=1)
    assert len(found.angles) == 24
    # Vertical motion is all but linear here, so the nearer jaw limits both halves.
    assert found.area == pytest.approx(4e-3 * 2e-3, rel=0.08)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rays": 2}, "at least 3"),
        ({"turns": 0}, "aperture.turns"),
        ({"method": "guess"}, "'search' or 'scan'"),
        ({"classifier": "oracle"}, "'gaussian'"),
        ({"classifier": VQC}, "such as VQC"),
        ({"tolerance": 0}, "tolerance"),
        ({"processes": 0}, "processes"),
    ],
)
def test_bad_settings_are_refused(dba, settings, message):
    with pytest.raises(UserError, match=message):
        find_aperture(dba, **settings)


def test_a_band_is_read_off_the_straight_sides_of_a_boundary():
    diamond = pd.DataFrame({"angle": [0, np.pi / 2, np.pi], "x": [1, 0, -1], "y": [0, 1, 0]})
    angles = np.linspace(-np.pi, np.pi, 25)
    radii = search_plots._radii(search_plots._whole(diamond), angles)
    assert radii == pytest.approx(1 / (np.abs(np.cos(angles)) + np.abs(np.sin(angles))))


@pytest.mark.parametrize(("lattices", "offsets"), [(1, [0.0]), (12, [-0.01, 0.01])])
def test_figures_are_drawn_for_few_lattices_and_for_many(tmp_path, lattices, offsets):
    summary = pd.DataFrame(
        [(f"seed {n}", dp, 1e-4 + 1e-6 * n, 1e-6) for n in range(lattices) for dp in offsets],
        columns=["lattice", "dp", "area", "area_err"],
    )
    points = summary.merge(pd.DataFrame({"angle": UNIT.angles, "confirmed": True}), how="cross")
    radii = np.sqrt(points["area"] / np.pi)
    points = points.assign(x=radii * np.cos(points["angle"]), y=radii * np.sin(points["angle"]))
    search_plots.plot_overlay(tmp_path / "overlay.png", points)
    search_plots.plot_momentum(tmp_path / "momentum.png", points, summary)
    for name in ("overlay.png", "momentum.png"):
        red, _, blue, _ = imread(tmp_path / name).T
        assert (blue - red > 0.3).sum() > 100  # the first colour, and that of the bands
