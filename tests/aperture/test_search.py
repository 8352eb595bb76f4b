"""`find_aperture`, against apertures whose shape is known, SciPy's labelling and AT's own scan."""

from importlib.resources import files
from pathlib import Path

import at
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.figure import Figure
from scipy import ndimage

from quarkring import UserError, find_aperture, load_ring
from quarkring.aperture.acceptance import plots as search_plots
from quarkring.aperture.acceptance.flood_fill import flood_fill
from quarkring.aperture.acceptance.grid import Grid
from quarkring.aperture.acceptance.launch import find_range
from quarkring.aperture.acceptance.percentiles import meets, seed_percentiles
from quarkring.aperture.acceptance.search import measure
from quarkring.aperture.tracking.engine import Engine
from quarkring.aperture.tracking.tracker import Tracker

BUILTIN = Path(__file__).parents[2] / "resources" / "ring" / "builtin.json"
TURNS = 1000
UNIT = Grid(1.0, 1.0, 49)


class Toy(Engine):
    """A tracker, and its engine, whose particles live for `lifetime(r, angle)` turns."""

    six_d = False

    def __init__(self, lifetime):
        self.lifetime, self.line, self.engine = lifetime, [], self

    def start(self, x, y, height):
        x, y = x.ravel(), y.ravel()
        return np.array([x, 0 * x, y, 0 * x, 0 * x, 0 * x])

    def warnings(self, turns):
        return []

    def advance(self, particles, age, goal, trajectory=None, path_length=True):
        going = np.flatnonzero((age < goal) & ~np.isnan(particles[:, 0]))
        x, y = particles[going, 0], particles[going, 2]
        life = self.lifetime(np.hypot(x, y), np.arctan2(y, x))
        particles[going[life < goal[going]]] = np.nan
        age[going] = np.minimum(life, goal[going])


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


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.floats(0.2, 0.7), st.booleans())
def test_a_flood_fill_finds_the_edge_of_any_pattern_of_losses(seed, share, full_circle):
    grid, random = Grid(1, 1, 9, 12, full_circle), np.random.default_rng(seed)
    life = np.where(random.random(grid.shape) < share, random.integers(0, 50, grid.shape), 50)
    start = np.zeros((6, life.size))
    start[0] = np.arange(life.size)
    fates = flood_fill(Toy(lambda r, _: life.ravel()[r.astype(int)]), grid, start, 50)
    np.testing.assert_array_equal(fates.lost, grid.outside(life < 50))
    np.testing.assert_array_equal(fates.age[fates.lost], life[fates.lost])


def test_a_limacon_has_its_closed_form_area_and_axes():
    found = measure(Toy(shore(limacon)), UNIT, TURNS)
    assert abs(found.area - np.pi * (0.65**2 + 0.15**2 / 2)) < 2 * found.area_err < 0.02
    assert np.all(np.abs(found.radii - limacon(found.angles)) <= 0.005 + 1e-12)
    assert (found.x_min, found.x_max, found.y_max) == pytest.approx((-0.5, 0.8, 0.65), abs=0.0051)


@pytest.mark.parametrize(("raggedness", "rays"), [(0, 49), (0.05, 49), (0.05, 7)])
def test_the_error_of_the_area_is_its_scatter_over_shapes(raggedness, rays):
    """A circle errs by the same part of a step on every ray; a ragged edge, between the rays."""
    grid, random, pulls = Grid(1, 1, rays), np.random.default_rng(0), []
    for _ in range(200):
        radius = random.uniform(0.6, 0.8)
        edge = radius + raggedness * random.normal(size=rays)
        strides = np.floor(100 * edge) + 0.5
        area = np.pi * (radius**2 + raggedness**2)
        pulls.append((grid.area(strides) - area) / grid.area_error(strides))
    assert 0.8 < np.percentile(np.abs(pulls), 68) < 1.35


def test_an_island_behind_a_channel_does_not_count():
    def lifetime(r, angle):
        channel = (np.abs(r - 0.5) < 0.006) & (angle < 1) | (r > 0.5) & (np.abs(angle - 1) < 0.05)
        return np.where(channel, 900, np.where(r > 0.8, 3, np.inf))

    found = measure(Toy(lifetime), UNIT, TURNS)
    assert found.radii[found.angles < 1] == pytest.approx(0.495)
    assert found.radii[found.angles > 1.1] == pytest.approx(0.8, abs=0.0051)


def test_a_scan_lists_an_enclosed_loss_which_leaves_the_edge_alone():
    def lifetime(r, angle):
        return np.where(np.hypot(r - 0.4, angle - np.pi / 2) < 0.015, 7, shore(limacon)(r, angle))

    found = measure(Toy(lifetime), UNIT, TURNS, "scan")
    assert list(found.inner_losses["turns_survived"]) == [7, 7, 7]
    assert len(found.survival) == 4900
    assert found.area == measure(Toy(shore(limacon)), UNIT, TURNS).area


@pytest.mark.parametrize("size", [0.3, 40])
def test_a_range_that_does_not_fit_is_changed(size):
    found = measure(Toy(shore(limacon)), UNIT.widened(size), TURNS)
    assert found.radii == pytest.approx(limacon(found.angles), abs=0.011)
    assert found.range_turns > 0


@pytest.mark.parametrize(("life", "message"), [(np.inf, "Nothing limits"), (5, "No particle")])
def test_an_aperture_without_end_or_without_extent_is_refused(life, message):
    with pytest.raises(UserError, match=message):
        measure(Toy(lambda r, _: np.full(r.shape, life)), UNIT, TURNS)


@pytest.mark.filterwarnings("ignore:.*synchrotron periods")
@pytest.mark.parametrize("case", ["4D", "6D", "misaligned", "partly by AT"])
def test_the_search_equals_the_scan_bit_for_bit(case):
    ring = load_ring(BUILTIN)
    if case == "misaligned":
        ring[1].transform(dx=5e-5, dy=5e-5, tilt=1e-3)
    if case == "partly by AT":
        ring[0].PassMethod = "ExactDriftPass"
    options = {"turns": 150, "rays": 9, "dp": 0.002, "six_d": case == "6D"}
    scan = find_aperture(ring, method="scan", processes=1, **options)
    search = find_aperture(ring, processes=2, **options)
    pd.testing.assert_frame_equal(search.points, scan.points, check_exact=True)
    assert (search.area, search.area_err, search.x_min) == (scan.area, scan.area_err, scan.x_min)
    assert len(search.survival.merge(scan.survival)) == len(search.survival)
    assert search.particle_turns < scan.particle_turns / 4


def test_too_few_turns_in_6d_give_a_warning():
    with pytest.warns(UserWarning, match="upper bound"):
        found = find_aperture(load_ring(BUILTIN).enable_6d(copy=True), 20, 5)
    assert found.six_d
    assert "synchrotron periods" in found.warnings[0]


def test_an_aperture_of_microns_is_that_of_weaker_sextupoles_scaled():
    ring = load_ring(BUILTIN)
    usual = find_aperture(ring, 200, 15, audit=True)
    assert usual.audit["difference"] < 1e-13
    for sextupole in ring.select(at.Sextupole):
        sextupole.H *= 1e4
    tiny = find_aperture(ring, 200, 15, audit=True)
    assert 1e8 * tiny.area == pytest.approx(usual.area, rel=0.05)
    assert 1e4 * tiny.x_max == pytest.approx(usual.x_max, rel=0.1)


def test_both_engines_agree_with_ats_radial_grid(dba):
    found = find_aperture(dba, 50, 5)
    reach = find_range(Tracker(dba), 50)
    boundary, _, _ = at.get_acceptance(dba, ("x", "y"), (101, 5), (reach.x, reach.y), nturns=50)
    boundary = boundary[:, np.argsort(np.arctan2(boundary[1], boundary[0]))]
    assert found.radii == pytest.approx(np.hypot(*boundary), rel=0.02)  # AT's is half a step less
    reference = find_aperture(dba, 50, 5, engine="reference", audit=True)
    assert reference.radii == pytest.approx(found.radii, rel=0.02)
    assert reference.audit is None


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
        ({"engine": "gpu"}, "'reference'"),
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


def test_the_acceptance_and_the_chamber_are_in_terms_of_ats_optics():
    ring = load_ring(BUILTIN)
    ring.insert(4, at.Marker("pipe", EApertures=[1.5e-3, 1e-3]))
    found = find_aperture(ring, 300, 9, observe=2.0)
    there = ring.get_optics(4)[2].beta[0]
    assert found.acceptance == pytest.approx(np.square([1.5e-3, 1e-3]) / there, rel=0.08)
    assert found.optics.chamber == pytest.approx([found.x_max, found.y_max], rel=0.04)
    axes = found.plot(Figure().subplots(), color="red")
    assert axes.lines[0].get_xdata().max() == pytest.approx(1e3 * found.x_max)
    assert "300 turns, 4D, at s = 2 m" in axes.get_title()


def test_the_title_of_several_apertures_holds_only_what_they_share():
    ring, axes = load_ring(BUILTIN), Figure().subplots()
    for dp in (0.01, 0, 0.01):
        find_aperture(ring, 20, 5, dp=dp).plot(axes)
    assert axes.get_title().startswith("20 turns, 4D")


@pytest.fixture
def cases():
    """An ideal ring of radius 4 that fails at one offset, and seeds of radii 1, 2 and none."""
    radii = {"ideal": [4, np.nan, 4], "a": [1, 1, 1], "b": [2, 2, 2], "c": [np.nan] * 3}
    table = pd.DataFrame(radii, pd.Index([0.0, 0.01, 0.02], name="dp")).rename_axis(
        columns="lattice"
    )
    table = table.unstack().rename("y_max").reset_index().eval("y_max = y_max / 1000")
    return table.assign(
        group="ring",
        ideal=table["lattice"] == "ideal",
        fault=np.where(table["y_max"].isna(), "unstable", ""),
        x_min=-table["y_max"],
        x_max=table["y_max"],
        area=np.pi * table["y_max"] ** 2,
        **{"turns": 9, "dimension": "4D", "location": "s = 0 m", "beta_x": 1, "beta_y": 1},
    )


def test_a_failed_seed_counts_as_zero_and_the_ideal_ring_does_not_count(cases):
    cases["meets"] = meets(cases, {"x_min": -1.5e-3})
    row = seed_percentiles(cases, ["group", "dp"], ["x_min", "y_max"]).iloc[0]
    assert (row["seeds"], row["failed"], row["meeting"]) == (3, 1, 1 / 3)
    assert [row["y_max_p50"], row["x_min_p5"], row["x_min_p95"]] == pytest.approx([1e-3, 0, -2e-3])


def test_figures_draw_that_median_and_leave_a_gap_at_a_failed_offset(cases, monkeypatch, tmp_path):
    canvases = []
    monkeypatch.setattr("quarkring.report.style.save", lambda canvas, _: canvases.append(canvas))
    search_plots.plot_momentum(tmp_path, cases)
    ideal, *_, median = (line.get_ydata() for line in canvases[0].axes[1].lines)
    np.testing.assert_array_equal(ideal, [4, np.nan, 4])
    np.testing.assert_array_equal(median, [1, 1, 1])
    points = cases.dropna().merge(pd.DataFrame({"angle": UNIT.angles}), how="cross")
    points = points.eval("x = y_max * cos(angle)").eval("y = y_max * sin(angle)")
    walls = dict.fromkeys(["extreme_x_min", "extreme_x_max", "extreme_y", "chamber_x"], 5e-3)
    search_plots.plot_overlay(tmp_path, points, cases.assign(chamber_y=np.inf, **walls), {})
    radii = [np.hypot(*line.get_data()).mean() for line in canvases[1].axes[0].lines[:4]]
    assert radii == pytest.approx([4, 1, 2, 1], rel=0.01)
