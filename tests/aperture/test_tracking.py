"""The tracker against AT's own `track`, and the range finder against known apertures."""

import pickle
from importlib.resources import files
from pathlib import Path

import at
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quarkring import UserError, load_ring
from quarkring.aperture.acceptance.launch import directions, find_range
from quarkring.aperture.tracking.tracker import Tracker

BUILTIN = Path(__file__).parents[2] / "resources" / "ring" / "builtin.json"
X = np.linspace(-0.032, 0.032, 33)  # m; from lost at once, through lost late, to stable


@pytest.fixture
def ring():
    return load_ring(BUILTIN)


@pytest.fixture(scope="module", params=[False, True], ids=["4D", "6D"])
def tracker(request):
    return Tracker(load_ring(BUILTIN), dp=0.005, six_d=request.param)


def rotation(*others):
    """A linear ring with β = 1 m, on which a particle's |x| and |y| never exceed their start."""
    matrix = np.eye(6)
    for first, tune in ((0, 0.31), (2, 0.17)):
        cos, sin = np.cos(2 * np.pi * tune), np.sin(2 * np.pi * tune)
        matrix[first : first + 2, first : first + 2] = [[cos, sin], [-sin, cos]]
    return at.Lattice([*others, at.M66("turn", matrix, Length=10)], energy=1e9)


def test_tracking_is_ats_own(tracker):
    coordinates = tracker.start(X, 0.004)
    seen, _, data = tracker.ring.track(coordinates.copy("F"), 40, losses=True)
    lost, turn = data["loss_map"].islost, data["loss_map"].turn
    assert not lost.all()
    assert turn[lost].min() == 0
    assert turn[lost].max() > 4

    tracked = tracker.advance(coordinates, 40, record=True)
    np.testing.assert_array_equal(tracked.turns_survived, np.where(lost, turn, 40))
    assert tracked.particle_turns == np.where(lost, turn + 1, 40).sum()
    expected = np.where(np.isnan(seen[0, :, 0]), np.nan, seen[:, :, 0])
    np.testing.assert_array_equal(tracked.trajectory, expected)
    np.testing.assert_array_equal(coordinates, expected[..., -1])


@settings(max_examples=8)
@given(first=st.integers(0, 20), order=st.sampled_from("CF"))
def test_tracking_in_pieces_is_the_same(tracker, first, order):
    whole = tracker.start(X, 0.004)
    pieces = whole.copy(order)
    once = tracker.advance(whole, 20)
    before = tracker.advance(pieces, first)
    after = tracker.advance(pieces, 20 - first, first_turn=first)
    np.testing.assert_array_equal(pieces, whole)
    np.testing.assert_array_equal(before.turns_survived + after.turns_survived, once.turns_survived)
    assert before.particle_turns + after.particle_turns == once.particle_turns


def test_the_turn_counter_reaches_the_cavities(ring):
    ring.set_rf_frequency(ring.rf_frequency + 100)  # off the harmonic, the RF phase slips each turn
    tracker = Tracker(ring, six_d=True)
    whole, pieces = tracker.start(1e-3, 1e-3), tracker.start(1e-3, 1e-3)
    tracker.ring.track(whole, 20, in_place=True)
    tracker.advance(pieces, 10)
    restarted = pieces.copy()
    tracker.advance(pieces, 10, first_turn=10)
    tracker.advance(restarted, 10)
    np.testing.assert_array_equal(pieces, whole)
    assert not np.array_equal(restarted, whole)


def test_single_precision_is_refused(tracker):
    with pytest.raises(TypeError, match="float64"):
        tracker.advance(tracker.start(0, 0).astype(np.float32), 1)


def test_trackers_can_take_turns_and_be_pickled(tracker, ring):
    ring[1].K *= 1.01
    other = Tracker(ring)
    ends = []
    for each in (tracker, other, tracker, pickle.loads(pickle.dumps(tracker))):
        ends.append(tracker.start(1e-3, 1e-3))
        each.advance(ends[-1], 3)
    assert [np.array_equal(end, ends[0]) for end in ends] == [True, False, True, True]


def test_a_turn_is_a_whole_turn_of_a_radiating_periodic_cell():
    cell = at.load_lattice(files("machine_data") / "hmba.mat").enable_6d(copy=True)
    tracker = Tracker(cell)
    coordinates = tracker.start(1e-3, 1e-3)
    expected = cell.disable_6d(copy=True).track(coordinates, cell.periodicity)[0][..., 0, -1]
    tracker.advance(coordinates, 1)
    np.testing.assert_allclose(coordinates, expected, atol=1e-15)
    assert cell.is_6d, "the caller's lattice must be left as it was"


def test_particles_start_on_the_closed_orbit(ring):
    ring[1].transform(dx=5e-5, dy=5e-5)
    tracker = Tracker(ring, dp=0.01)
    coordinates = tracker.start(0, 0)
    assert coordinates[4] == 0.01
    assert np.all(np.abs(tracker.orbit[[0, 2]]) > 2e-5)
    trajectory = tracker.advance(coordinates, 50, record=True).trajectory
    assert np.abs(trajectory[:5, 0] - tracker.orbit[:5, None]).max() < 2e-6


def test_the_mid_plane_is_left_by_a_hair(tracker):
    assert tracker.start([0.0, 0.0], [0.0, -1e-3])[2] == pytest.approx([1e-6, -1e-3])


def test_in_6d_the_momentum_offset_oscillates(ring):
    tracker = Tracker(ring, dp=0.005, six_d=True)
    momentum = tracker.advance(tracker.start(0, 0), 600, record=True).trajectory[4, 0]
    assert (momentum.min(), momentum.max()) == pytest.approx((-0.005, 0.005), rel=0.15)


def test_6d_needs_enough_rf(ring):
    ring.set_rf_voltage(1e3)
    with pytest.raises(UserError, match="no closed orbit in 6D"):
        Tracker(ring, six_d=True)
    del ring[at.RFCavity]
    with pytest.raises(UserError, match="needs an RF cavity"):
        Tracker(ring, six_d=True)


def test_radiation_with_no_cavity_loses_nothing(ring):
    del ring[at.RFCavity]
    tracker = Tracker(ring.enable_6d(copy=True))
    coordinates = tracker.start(1e-3, 1e-3)
    assert tracker.advance(coordinates, 100).turns_survived == [100]
    assert coordinates[4] == 0


@pytest.mark.parametrize("observe", ["B", 1.0, 12.3, 180.0])
def test_observing_elsewhere_gives_the_optics_there(ring, observe):
    if isinstance(observe, str):
        marked, place = ring, ring.get_uint32_index(observe)[0]
    else:
        marked = ring.sbreak(observe % 180)
        place = marked.get_uint32_index("sbreak")[0]
    moved = Tracker(ring, observe=observe).ring
    assert moved.circumference == pytest.approx(180)
    assert moved.get_optics()[0].beta == pytest.approx(marked.get_optics(place)[2].beta[0], 1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"observe": "straigt"}, "nearest: STRAIGHT"),
        ({"observe": 181}, "from 0 to 180 m"),
        ({"dp": 2}, "as a fraction"),
        ({"dp": -0.5}, r"at dp = -0\.5.*aperture\.dp"),
    ],
)
def test_bad_options(ring, options, message):
    with pytest.raises(UserError, match=message):
        Tracker(ring, **options)


@pytest.mark.parametrize("factor", [1.3, 0, -1])
def test_an_unstable_lattice_is_said_to_be(ring, factor):
    for quadrupole in ring.select("QF"):
        quadrupole.K *= factor
    with pytest.raises(UserError, match="is unstable"):
        Tracker(ring)


def test_a_missing_closed_orbit_is_said_to_be(ring):
    ring.append(at.Corrector("kick", 0, [0.1, 0]))
    with pytest.raises(UserError, match="no closed orbit"):
        Tracker(ring)


def test_an_orbit_outside_the_chamber():
    ring = rotation(at.Aperture("jaw", [1e-3, 2e-3, -1, 1]))
    with pytest.raises(UserError, match="physical aperture at 'jaw'"):
        Tracker(ring)


@pytest.mark.parametrize(
    "chamber",
    [
        at.Aperture("jaws", [-1e-3, 1e-3, -1e-3, 1e-3]),
        at.Marker("box", RApertures=[-1e-3, 1e-3, -1e-3, 1e-3]),
        at.Drift("pipe", 0, EApertures=[1e-3, 1e-3]),
    ],
)
def test_physical_apertures_count_unless_told_not_to(chamber):
    ring = rotation(chamber)
    for counts, expected in ((False, [9, 9]), (True, [9, 0])):
        tracker = Tracker(ring, physical_apertures=counts)
        survived = tracker.advance(tracker.start([9e-4, 11e-4], 0), 9).turns_survived
        assert list(survived) == expected


@pytest.mark.parametrize(
    ("element", "symmetric"),
    [
        (at.Corrector("horizontal", 0, [1e-5, 0]), True),
        (at.Aperture("sideways", [-0.01, 0.02, -0.01, 0.01]), True),
        (at.Corrector("vertical", 0, [0, 1e-6]), False),
        (at.ThinMultipole("skew_quadrupole", [0, 1e-4], [0, 0]), False),
        (at.ThinMultipole("skew_octupole", [0, 0, 0, 1], [0, 0, 0, 0]), False),
        (at.Aperture("raised", [-0.01, 0.01, -0.01, 0.02]), False),
        (
            at.Drift(
                "raised_pipe",
                0,
                EApertures=[0.5, 0.3],
                T1=[0, 0, 0.1, 0, 0, 0],
                T2=[0, 0, -0.1, 0, 0, 0],
            ),
            False,
        ),
    ],
    ids=lambda value: getattr(value, "FamName", None),
)
def test_mid_plane_symmetry(ring, element, symmetric):
    ring.append(element)
    assert Tracker(ring).symmetric == symmetric


@settings(max_examples=25)
@given(x=st.floats(-4, -0.6), y=st.floats(-4, -0.6))
def test_the_range_fits_an_elliptical_chamber_of_any_size(x, y):
    chamber = 10 ** np.array([x, y])
    found = find_range(Tracker(rotation(at.Marker("pipe", EApertures=chamber))), 1000)
    margin = [found.x, found.y] / chamber
    assert np.all(margin > 1)
    assert np.all(margin < 1.2)


@pytest.mark.parametrize("strength", [1 / 6, 40])
def test_the_range_follows_the_sextupoles(ring, strength):
    """Where sextupoles alone limit it, an aperture is inversely as their strength."""
    before = find_range(Tracker(ring), 1000)
    for sextupole in ring.select(at.Sextupole):
        sextupole.H *= strength
    after = find_range(Tracker(ring), 1000)
    assert np.sqrt(after.x * after.y / (before.x * before.y)) == pytest.approx(1 / strength, 0.25)


def test_the_range_holds_the_corners_of_a_box():
    found = find_range(Tracker(rotation(at.Aperture("box", [-0.02, 0.02, -0.004, 0.005]))), 1000)
    assert 0.75 < np.hypot(0.02 / found.x, 0.004 / found.y) < 1


def test_a_ring_that_loses_nothing_has_no_range(ring):
    for sextupole in ring.select(at.Sextupole):
        sextupole.H = 0
    for linear in (ring, rotation(), rotation(at.Aperture("jaws", [-0.01, 0.01, -2, 2]))):
        with pytest.raises(UserError, match="Nothing limits"):
            find_range(Tracker(linear), 100)


def test_a_ring_that_keeps_nothing_has_no_range():
    with pytest.raises(UserError, match="No particle survives"):
        find_range(Tracker(rotation(at.Marker("pinhole", EApertures=[1e-7, 1e-7]))), 100)


def test_the_range_of_the_built_in_ring_is_cheap_and_lost_all_round(ring):
    tracker = Tracker(ring)
    found = find_range(tracker, 1000)
    rim = directions(90, symmetric=True) * [found.x, found.y]
    assert tracker.advance(tracker.start(*rim.T), 1000).turns_survived.max() < 1000
    assert tracker.advance(tracker.start(*rim.T / 2), 100).turns_survived.min() == 100
    assert found.particle_turns < 4000


def test_the_built_in_ring_holds_5_mm_on_each_side(ring):
    tracker = Tracker(ring)
    assert (
        tracker.advance(tracker.start(np.linspace(-5e-3, 5e-3, 6), 0), 1000).particle_turns == 6000
    )
