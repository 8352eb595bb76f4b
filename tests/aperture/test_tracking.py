"""A ring made ready for tracking, and the range finder against known apertures."""

from importlib.resources import files
from pathlib import Path

import at
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quarkring import UserError, load_ring
from quarkring.aperture.acceptance.launch import directions, find_range
from quarkring.aperture.tracking import passes
from quarkring.aperture.tracking.audit import audit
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


def survived(tracker, x, y, turns):
    return tracker.engine.track(tracker.start(x, y), turns).turns_survived


def test_the_line_without_its_markers_is_the_ring(tracker):
    start = tracker.start(X / 4, 0.002)
    expected = tracker.ring.track(start, 5)[0][:, :, 0, -1]
    np.testing.assert_allclose(tracker.engine.track(start, 5).coordinates, expected, atol=1e-12)


@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_particles_of_different_ages_keep_their_own_rf_phase(ring, engine):
    ring.set_rf_frequency(ring.rf_frequency + 100)  # off the harmonic, the RF phase slips each turn
    tracker = Tracker(ring, six_d=True, engine=engine)
    start = tracker.start(X[12:20], 1e-3)
    particles, age = start.T.copy(), np.zeros(8, np.int64)
    for goal in (np.arange(8), np.full(8, 12)):
        tracker.engine.advance(particles, age, goal)
    np.testing.assert_array_equal(particles.T, tracker.engine.track(start, 12).coordinates)
    np.testing.assert_allclose(
        particles.T, tracker.ring.track(start, 12)[0][:, :, 0, -1], atol=1e-12
    )


def test_engines_can_take_turns_with_at(ring):
    first = Tracker(ring, engine="reference")
    ring[1].K *= 1.01
    other, start = Tracker(ring, engine="reference"), first.start(1e-3, 1e-3)
    ends = [each.engine.track(start, 3).coordinates for each in (first, other, first)]
    assert [np.array_equal(end, ends[0]) for end in ends] == [True, False, True]


def test_the_audit_passes_and_would_notice_a_wrong_map(tracker, monkeypatch):
    start = tracker.start(X, 0.004)
    report = audit(tracker, start, 30)
    assert report["difference"] < 1e-13
    assert report["agreeing"] >= 15
    assert report["particles"] == 16
    monkeypatch.setattr(passes, "OUTER_DRIFT", passes.OUTER_DRIFT * (1 + 1e-6))
    with pytest.raises(UserError, match="disagrees with AT"):
        audit(Tracker(tracker.ring), start, 30)


def test_a_turn_is_a_whole_turn_of_a_radiating_periodic_cell():
    cell = at.load_lattice(files("machine_data") / "hmba.mat").enable_6d(copy=True)
    tracker = Tracker(cell, six_d=False)
    coordinates = tracker.start(1e-3, 1e-3)
    expected = cell.disable_6d(copy=True).track(coordinates, cell.periodicity)[0][..., 0, -1]
    np.testing.assert_allclose(
        tracker.engine.track(coordinates, 1).coordinates, expected, atol=1e-14
    )
    assert cell.is_6d, "the caller's lattice must be left as it was"


def test_particles_start_on_the_closed_orbit(ring):
    ring[1].transform(dx=5e-5, dy=5e-5)
    tracker = Tracker(ring, dp=0.01)
    coordinates = tracker.start(0, 0)
    assert coordinates[4] == 0.01
    assert np.all(np.abs(tracker.orbit[[0, 2]]) > 2e-5)
    trajectory = tracker.engine.track(coordinates, 50, record=True).trajectory
    assert np.abs(trajectory[:5, 0] - tracker.orbit[:5, None]).max() < 2e-6


def test_the_mid_plane_is_left_by_a_hair(tracker):
    assert tracker.start([0.0, 0.0], [0.0, -1e-3])[2] == pytest.approx([1e-6, -1e-3])


def test_a_coupled_ring_is_unstable_for_the_reason_that_its_eigenvalues_give():
    """In a frame rolled by 40°, neither block has a trace beyond ±2."""
    matrix, roll = np.eye(6), np.eye(6)
    matrix[:4, :4] = [[-1.1, 1, 0, 0], [0.21, -1.1, 0, 0], [0, 0, 0.6, 0.8], [0, 0, -0.8, 0.6]]
    cos, sin = np.cos(0.7), np.sin(0.7)
    roll[:4, :4] = np.kron([[cos, sin], [-sin, cos]], np.eye(2))
    ring = at.Lattice([at.M66("turn", roll @ matrix @ roll.T, Length=10)], energy=1e9)
    with pytest.raises(UserError, match=r"half-integer stop band, with a trace of -2\.2,"):
        Tracker(ring)


def test_monitors_noise_and_crab_cavities_do_not_reach_a_4d_aperture(ring):
    start = Tracker(ring).start(X / 4, 1e-3)
    expected = Tracker(ring).engine.track(start, 300).coordinates
    noise = at.VariableThinMultipole("noise", at.ACMode.WHITENOISE, AmplitudeB=[1e-4])
    crab = at.CrabCavity("crab", 0, [1e5, 0], ring.rf_frequency, ring.harmonic_number)
    ring.extend([at.BeamMoments("moments"), noise, crab, at.QuantumDiffusion("qd", np.eye(6))])
    tracker = Tracker(ring)
    np.testing.assert_array_equal(tracker.engine.track(start, 300).coordinates, expected)
    assert tracker.warnings(300) == ["The random kicks of noise are switched off."]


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
        ({"dp": 0.08, "six_d": True}, "or the momentum acceptance"),
        ({"observe": [1]}, "from 0 to 180 m"),
        ({"six_d": "no"}, "True or False"),
        ({"threads": -1}, "threads"),
        ({"dp": 2}, "as a fraction"),
        ({"rf_voltage": 1e6}, "no effect in 4D"),
        ({"rf_voltage": -1, "six_d": True}, "above 0"),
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
        assert list(survived(tracker, [9e-4, 11e-4], 0, 9)) == expected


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
@given(x=st.floats(-6.5, -0.6), y=st.floats(-6.5, -0.6))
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
        find_range(Tracker(rotation(at.Marker("pinhole", EApertures=[1e-9, 1e-9]))), 100)


def test_the_range_of_the_built_in_ring_is_cheap_and_lost_all_round(ring):
    tracker = Tracker(ring)
    found = find_range(tracker, 1000)
    rim = directions(90, symmetric=True) * [found.x, found.y]
    assert survived(tracker, *rim.T, 1000).max() < 1000
    assert survived(tracker, *rim.T / 2, 100).min() == 100
    assert found.particle_turns < 8000


def test_the_built_in_ring_holds_5_mm_on_each_side(ring):
    assert survived(Tracker(ring), np.linspace(-5e-3, 5e-3, 6), 0, 1000).min() == 1000
