"""`track` and the compiled tracker against AT's own `Lattice.track`."""

import logging
from importlib.resources import files
from pathlib import Path

import at
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quarkring import UserError, load_ring, track
from quarkring.aperture.tracking.fast_engine import FastEngine

BUILTIN = Path(__file__).parents[2] / "resources" / "ring" / "builtin.json"
SIZES = np.array([3e-3, 1e-3, 2e-3, 1e-3, 1e-2, 1e-2])[:, None]
EDGES = {"EntranceAngle": 0.11, "ExitAngle": -0.07}
FRINGES = {"FullGap": 0.04, "FringeInt1": 0.5, "FringeInt2": 0.7}
SOFT = {
    "fringeIntM0": np.array([0.01, 2e-4, 3e-5, 1e-6, 2e-6]),
    "fringeIntP0": np.array([0.02, 1e-4, 1e-5, 3e-6, 1e-6]),
}
NORMAL, SKEW = [1e-3, 0.7, 9.0, -300.0, 2e4], [-2e-3, 0.05, 1.0, 40.0, -1e3]


def changed(element, **attributes):
    element.update(attributes)
    return element


def truncated(element):
    vars(element)["MaxOrder"] = 1  # past AT's warning
    return element


def bend(k=0.3, **attributes):
    return changed(at.Dipole("B", 0.9, 0.12, k, PolynomA=np.zeros(5)), **attributes)


def curved(**attributes):
    return bend(PassMethod="BndMPoleSymplectic4E2Pass", **EDGES, **attributes)


def fringed(model, **attributes):
    return at.Quadrupole(
        "Q", 0.4, 2.0, FringeQuadEntrance=model, FringeQuadExit=model, **attributes
    )


def thin_bend(angles):
    element = at.ThinMultipole("T", [0, 0], [0, 0.1])
    vars(element)["BendingAngle"] = np.array([angles])  # which AT tracks, but cannot set
    return element


def general_matrix():
    return np.eye(6) + 0.1 * np.random.default_rng(0).normal(size=(6, 6))


def transverse_matrix():
    matrix = general_matrix()
    matrix[4], matrix[:, 5] = np.eye(6)[4], np.eye(6)[5]
    return matrix


ELEMENTS = {
    "marker": lambda: at.Marker("M"),
    "drift": lambda: at.Drift("D", 1.3),
    "backward drift": lambda: at.Drift("D", -0.4),
    "quadrupole": lambda: at.Quadrupole("Q", 0.4, -2.0, NumIntSteps=3),
    "quadrupole switched off": lambda: at.Quadrupole("Q", 0.4, 0.0),
    "skew quadrupole": lambda: at.Multipole("Q", 0.3, [0, 0.4], [0, 0.2]),
    "hard fringe": lambda: fringed(1),
    "soft fringe": lambda: fringed(2, **SOFT),
    "soft fringe with no integrals": lambda: fringed(2),
    "sextupole": lambda: at.Sextupole("S", 0.2, 40.0),
    "steering sextupole": lambda: at.Sextupole("S", 0.2, 40.0, KickAngle=[1e-3, -2e-3]),
    "multipole": lambda: at.Multipole("M", 0.3, SKEW, NORMAL),
    "normal multipole": lambda: at.Multipole("M", 0.3, SKEW[:1], NORMAL),
    "terms beyond MaxOrder": lambda: truncated(at.Multipole("M", 0.3, SKEW, NORMAL)),
    "scaled field": lambda: bend(FieldScaling=1.01, **EDGES),
    "sector bend": lambda: bend(0.0),
    "bend with everything": lambda: bend(
        PolynomB=NORMAL, PolynomA=SKEW, MaxOrder=4, FringeQuadEntrance=1, KickAngle=[1e-3, 1e-3]
    ),
    **{
        f"bend fringe {model}": lambda model=model: bend(
            FringeBendEntrance=model, FringeBendExit=model, **EDGES, **FRINGES
        )
        for model in range(5)
    },
    "E2": curved,
    "E2 with everything": lambda: curved(
        PolynomB=NORMAL, MaxOrder=4, H1=0.3, H2=-0.2, KickAngle=[1e-3, 1e-3], **FRINGES
    ),
    "thin multipole": lambda: at.ThinMultipole("T", SKEW, NORMAL, KickAngle=[1e-3, 2e-3]),
    "thin bend": lambda: thin_bend([0.1, 0.02]),
    "thin horizontal bend": lambda: thin_bend([0.1]),
    "corrector": lambda: at.Corrector("C", 0.3, [1e-3, -2e-3]),
    "thin corrector": lambda: at.Corrector("C", 0.0, [1e-3, -2e-3]),
    "matrix": lambda: at.M66("M", general_matrix()),
    "transverse matrix": lambda: at.M66("M", transverse_matrix()),
    "linear focusing": lambda: at.Quadrupole("Q", 1.5, 3.0, PassMethod="QuadLinearPass"),
    "linear defocusing": lambda: at.Quadrupole("Q", 0.4, -2.0, PassMethod="QuadLinearPass"),
    "linear bend": lambda: bend(PassMethod="BendLinearPass", ByError=1e-3, **EDGES, **FRINGES),
    "linear defocusing bend": lambda: bend(-0.8, PassMethod="BendLinearPass"),
    "linear wiggler": lambda: at.Element(
        "W", Length=2.0, InvRho=0.3, KxKz=0.2, PassMethod="WiggLinearPass"
    ),
    "solenoid": lambda: at.Element("S", Length=1.2, K=0.8, PassMethod="SolenoidLinearPass"),
    "rectangle": lambda: at.Aperture("A", [-4e-3, 3e-3, -2e-3, 5e-3]),
    "ellipse": lambda: at.Element("A", Axes=np.array([5e-3, 3e-3]), PassMethod="EAperturePass"),
    "longitudinal limits": lambda: at.LongtAperture("A", [-0.02, 0.015, -0.01, 0.02]),
    "cavity": lambda: at.RFCavity("RF", 0.5, 2e6, 5e8, 1, 3e9, TimeLag=0.01, PhaseLag=0.3),
    "cavity with no slip": lambda: at.RFCavity("RF", 0, 2e6, 5e8, 1, 3e9, PassMethod="CavityPass"),
}
RADIATING = [name for name, make in ELEMENTS.items() if "Symplectic4" in make().PassMethod]


def radiating(element):
    element.PassMethod = element.PassMethod.replace("Pass", "RadPass")
    return element


def misaligned(element, random):
    """Shifted and rolled, in a chamber, and with the terms in δ and ct that a pitch brings."""
    cos, sin = np.cos(roll := 0.05 * random.normal()), np.sin(roll)
    turn = np.eye(6)
    turn[:4, :4] = np.kron([[cos, sin], [-sin, cos]], np.eye(2))
    turn[1, 4], turn[5, 0] = 1e-3 * random.normal(size=2)
    shift = 2e-4 * random.normal(size=6) * [1, 1, 1, 1, 0, 1]
    element.update(T1=shift, T2=-0.9 * shift, R1=turn, R2=np.linalg.inv(turn))
    element.update(EApertures=[0.012, 0.008], RApertures=[-0.007, 0.02, -0.02, 0.006])
    return element


def beam(count=40, seed=0, delta=None):
    particles = SIZES * np.random.default_rng(seed).normal(size=(6, count))
    if delta is not None:
        particles[4] = delta
    return particles


def lattice(*elements):
    return at.Lattice(elements, energy=3e9, periodicity=1)


def assert_is_ats(ring, particles, turns, found, tolerance=1e-12):
    seen, _, data = ring.track(particles.copy("F"), turns, losses=True)
    losses = data["loss_map"]
    expected = np.where(np.isnan(seen[0, :, 0]), np.nan, seen[:, :, 0])
    np.testing.assert_array_equal(found.turns_survived, np.where(losses.islost, losses.turn, turns))
    np.testing.assert_allclose(found.trajectory, expected, rtol=0, atol=tolerance)
    np.testing.assert_array_equal(found.coordinates, found.trajectory[..., -1])


def assert_kernels_are_ats(ring, turns=2, seed=0):
    """With a momentum for each particle, and with one for all, which merges the linear parts."""
    engine = FastEngine(ring)
    assert engine.left_to_at == {}
    for particles in (beam(seed=seed), beam(seed=seed, delta=-0.03)):
        assert_is_ats(ring, particles, turns, engine.track(particles, turns, record=True))


@pytest.fixture(scope="module", params=[False, True], ids=["4D", "6D"])
def ring(request):
    ring = load_ring(BUILTIN)
    return ring.enable_6d(copy=True) if request.param else ring


@pytest.mark.parametrize("name", ELEMENTS)
def test_each_pass_is_ats(name):
    assert_kernels_are_ats(lattice(ELEMENTS[name]()))
    assert_kernels_are_ats(lattice(misaligned(ELEMENTS[name](), np.random.default_rng(1))))


@pytest.mark.parametrize("name", RADIATING)
def test_each_radiating_pass_is_ats(name):
    assert_kernels_are_ats(lattice(radiating(ELEMENTS[name]())))


@pytest.mark.filterwarnings("ignore::at.AtWarning")
def test_a_heavier_particle_radiates_as_in_at():
    ring = at.Lattice([radiating(bend())], energy=4e11, particle=at.Particle("posmuon"))
    assert_kernels_are_ats(ring)


@settings(max_examples=60)
@given(seed=st.integers(0, 2**32), six_d=st.booleans())
def test_random_lattices_are_ats(seed, six_d):
    random = np.random.default_rng(seed)
    changing = ("cavity", "cavity with no slip", "matrix", "scaled field")
    elements = []
    for name in random.choice([name for name in ELEMENTS if six_d or name not in changing], 8):
        element = ELEMENTS[name]()
        element = radiating(element) if six_d and name in RADIATING else element
        elements.append(misaligned(element, random) if random.random() < 0.2 else element)
    assert_kernels_are_ats(lattice(*elements), turns=1, seed=seed)


@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_a_ring_loses_the_same_particles_at_the_same_turns(ring, engine):
    particles = np.zeros((6, 150))
    particles[0], particles[2] = np.linspace(-0.04, 0.04, 150), 0.004
    before = particles.copy()
    found = track(ring, particles, 8, record=True, engine=engine)
    assert {0, 1, 8} < set(found.turns_survived)
    assert_is_ats(ring, particles, 8, found, tolerance=1e-6)  # those about to be lost amplify
    np.testing.assert_array_equal(particles, before)


@pytest.mark.parametrize("six_d", [False, True])
def test_a_real_cell_is_ats(six_d):
    cell = at.load_lattice(files("machine_data") / "hmba.mat")
    cell = cell.enable_6d(copy=True) if six_d else cell.disable_6d(copy=True)
    particles = beam(delta=0.01) * [[0.3], [0.03], [0.3], [0.03], [1], [1]]
    assert_is_ats(cell, particles, 10, track(cell, particles, 10, record=True))


def test_the_limit_of_one_metre_holds_inside_a_merged_stretch():
    ring = lattice(at.Drift("out", 30), at.Drift("back", -30))
    particles = np.zeros((6, 20))
    particles[1] = np.linspace(0.02, 0.05, 20)
    np.testing.assert_array_equal(track(ring, particles, 3).lost, 30 * particles[1] > 1)


def test_a_rectangle_keeps_and_an_ellipse_loses_a_particle_on_its_wall():
    particles = np.outer([0.25, 0, 0, 0, 0, 0], [1, -1])
    box, pipe = {"RApertures": [-0.25, 0.25, -np.inf, np.inf]}, {"EApertures": [0.25, 0.5]}
    assert not track(lattice(at.Marker("box", **box)), particles, 1).lost.any()
    assert track(lattice(at.Marker("pipe", **pipe)), particles, 1).lost.all()


def test_other_elements_go_through_at_and_are_named(ring, caplog):
    ring = ring.copy()
    ring.insert(200, at.Drift("exact", 0.01, PassMethod="ExactDriftPass"))
    shaker = at.VariableThinMultipole("shaker", AmplitudeB=[1e-5], FrequencyB=3e5)
    ring[400:400] = [shaker, at.Drift("between", 0.01), ring[200]]
    particles = beam(delta=0.0) * [[5], [0.1], [1], [0.1], [1], [1]]
    with caplog.at_level(logging.WARNING):
        found = track(ring, particles, 5, record=True)
    assert "2 with ExactDriftPass, 1 with VariableThinMPolePass" in caplog.text
    assert 0 < found.lost.sum() < 40
    assert_is_ats(ring, particles, 5, found, tolerance=1e-9)


def test_a_monitor_of_moments_gets_every_turn():
    monitor = at.BeamMoments("moments")
    ring, particles = lattice(at.RFCavity("RF", 0.6, 1e3, 5e8, 1, 3e9), monitor), beam()
    found = track(ring, particles, 300, record=True)
    np.testing.assert_allclose(monitor.means[0, 0], found.trajectory[0].mean(axis=0), atol=1e-15)


def test_results_depend_on_neither_threads_nor_company(ring):
    particles = beam(300, delta=0.004) * [[4], [0.1], [2], [0.1], [1], [1]]
    together = track(ring, particles, 60, threads=1)
    assert 10 < together.lost.sum() < 270
    np.testing.assert_array_equal(
        track(ring, particles, 60, threads=3).coordinates, together.coordinates
    )
    few = track(ring, particles[:, ::-7], 60)
    np.testing.assert_array_equal(few.coordinates, together.coordinates[:, ::-7])
    np.testing.assert_array_equal(few.turns_survived, together.turns_survived[::-7])


def test_batches_and_calls_are_joined(ring, monkeypatch):
    particles = beam(50) * [[2], [0.1], [1], [0.1], [0], [1]]
    whole = track(ring, particles, 12, record=True)
    monkeypatch.setattr("quarkring.aperture.tracking.engine.BATCH", 20)
    monkeypatch.setattr(FastEngine, "work_per_call", 50_000)
    np.testing.assert_array_equal(track(ring, particles, 12, True).trajectory, whole.trajectory)


def test_groups_of_momenta_and_single_ones_may_be_mixed(ring):
    particles = 0.2 * beam(60)
    particles[4, :20], particles[4, 40::2], particles[4, 25] = 0.01, -0.01, 1.5
    assert_is_ats(ring, particles, 3, track(ring, particles, 3, record=True))


def test_odd_but_valid_requests(ring):
    assert track(ring, np.empty((6, 0)), 5).coordinates.shape == (6, 0)
    np.testing.assert_array_equal(track(ring, beam(), 0).coordinates, beam())
    for turns in (2, 600):  # one particle goes to AT unless it has far to go
        one = np.array([[1e-4], [0], [1e-4], [0], [0], [0]])
        assert_is_ats(ring, one, turns, track(ring, one.ravel().tolist(), turns, True), 1e-11)
    found = track(ring, [[0, 0], [np.inf, 0], [0, 0], [0, 0], [0, 0], [0, 0]], 3)
    assert list(found.turns_survived) == [0, 3]
    assert np.isnan(found.coordinates[:, 0]).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ring": "ring.mat"}, "load_ring"),
        ({"particles": np.zeros((10, 6))}, r"\(6, N\)"),
        ({"particles": [[1, 2], [3]]}, "real numbers"),
        ({"turns": 2.5}, "whole number"),
        ({"engine": "gpu"}, "'reference'"),
        ({"threads": 0}, "threads"),
        ({"turns": 10**13, "record": True}, "fewer turns"),
        ({"ring": lattice(at.Marker("M", PassMethod="NoSuchPass"))}, "NoSuchPass"),
        ({"ring": lattice(changed(ELEMENTS["linear wiggler"](), T2=np.zeros(6)))}, "T2 and R2"),
    ],
)
def test_bad_requests_are_refused(changes, message):
    request = {"ring": lattice(at.Drift("D", 1)), "particles": beam(), "turns": 1} | changes
    with pytest.raises(UserError, match=message):
        track(**request)
