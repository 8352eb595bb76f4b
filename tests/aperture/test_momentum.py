"""The momentum aperture and the lifetime, against AT's tracking and its `get_lifetime`."""

import at
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from quarkring import UserError, load_ring, momentum_aperture, with_errors
from quarkring.aperture.acceptance.first_loss import Bucket, first_losses
from quarkring.aperture.acceptance.momentum import radiating_tracker
from quarkring.aperture.acceptance.positions import period
from quarkring.aperture.acceptance.touschek import Touschek

pytestmark = pytest.mark.filterwarnings("ignore:.*synchrotron periods")
BEAM = {"bunch_current": 2e-3, "emittance_y": 5e-12}


@pytest.fixture(scope="module")
def ring():
    return load_ring("builtin")


@pytest.fixture(scope="module")
def scraped(ring):
    """A scraper where there is dispersion makes the aperture vary along the ring."""
    scraped = with_errors(ring)
    scraped.insert(
        scraped.get_uint32_index("SF")[3], at.Aperture("scraper", [-2e-3, 1.5e-3, -1, 1])
    )
    return scraped


class Ladders:
    """An engine whose particles live for so many turns."""

    work_per_call, line = 10**9, ()

    def __init__(self, life):
        self.life = life.ravel()

    def advance(self, particles, age, goal):
        going = np.flatnonzero((age < goal) & ~np.isnan(particles[:, 0]))
        particles[going[self.life[going] + 1 < goal[going]]] = np.nan
        age[going] = np.minimum(self.life[going] + 1, goal[going])


def searched(life, method="search"):
    start = np.zeros((*life.shape, 6))
    return first_losses(Ladders(life), start, 100, Bucket(0, 0, 1, 30), method)


@given(seed=st.integers(0, 2**32), count=st.integers(1, 60))
def test_an_island_beyond_a_stop_band_one_rung_wide_does_not_count(seed, count):
    random = np.random.default_rng(seed)
    band = random.integers(0, 24, (2, 1, 1))
    edge = random.integers(26, 60, (2, count, 1))
    rungs = np.arange(60)
    life = np.where((rungs == band) | (rungs >= edge), random.integers(0, 100, (2, count, 60)), 100)
    np.testing.assert_array_equal(searched(life).rung, np.repeat(band, count))


@given(seed=st.integers(0, 2**32))
def test_a_scan_finds_the_first_loss_of_any_pattern(seed):
    life = np.random.default_rng(seed).integers(0, 3000, (2, 5, 60))
    expected = np.append(life < 100, np.ones((2, 5, 1), bool), axis=2).argmax(axis=2)
    np.testing.assert_array_equal(searched(life, "scan").rung, expected.ravel())


def test_the_aperture_its_losses_and_the_lifetime_are_ats(scraped):
    positions = np.array([0, 14, 18, 301, 500])
    found = momentum_aperture(scraped, 150, positions, audit=True)
    radiating = scraped.enable_6d(copy=True)
    orbits, offsets = radiating.find_orbit(positions)[1], np.arange(1, 25) / 1e3
    for sign, ours in ((-1, found.negative), (1, found.positive)):
        for position, orbit, aperture in zip(positions, orbits, ours, strict=True):
            start = orbit[:, None] + np.outer(np.eye(6)[4], sign * offsets)
            lost = radiating.rotate(position).track(start, 150, losses=True)[2]["loss_map"].islost
            assert aperture == pytest.approx(sign * lost.argmax() / 1e3, abs=0.0011)
    assert np.ptp(found.positive) > 0.003
    assert set(found.losses["element"]) == {"scraper"}
    assert found.audit["difference"] < 1e-12
    momap = np.column_stack([found.negative, found.positive])
    expected, *_ = at.get_lifetime(radiating, 5e-12, 2e-3, momap=momap, refpts=positions)
    assert found.lifetime(**BEAM) == pytest.approx(expected, rel=0.005)
    longer, *_ = at.get_lifetime(radiating, 5e-12, 2e-3, zn=0.5, momap=momap, refpts=positions)
    assert found.lifetime(**BEAM, z_over_n=0.5) == pytest.approx(longer, rel=0.005)
    assert found.lifetime(**BEAM, bunch_length=0.02) == pytest.approx(
        2 * found.lifetime(**BEAM, bunch_length=0.01)
    )


@pytest.mark.slow
def test_few_positions_give_the_lifetime_of_all(scraped):
    few = momentum_aperture(scraped, 150)
    dense = momentum_aperture(scraped, 150, np.flatnonzero([each.Length for each in scraped]))
    assert len(few.s) <= 100 < len(dense.s) / 6
    assert few.lifetime(**BEAM) == pytest.approx(dense.lifetime(**BEAM), rel=0.03)


def test_one_cell_serves_a_perfect_ring(ring, scraped):
    assert period(ring) == pytest.approx(22.5)
    assert period(scraped) == pytest.approx(180)
    found = momentum_aperture(ring, 50, count=6)
    assert found.s.max() < 22.5
    axes = found.plot(Figure().subplots(), label="ideal")
    assert np.nanmax(axes.lines[0].get_ydata()) == 100 * found.positive.max()


def test_cells_that_differ_only_in_a_matrix_do_not_repeat():
    cells = [[at.M66("ID", np.eye(6) + k * np.eye(6, k=-1)), at.Drift("D", 1)] for k in (0, 0.1)]
    assert period(at.Lattice([*cells[0], *cells[1]] * 2, energy=1e9)) == 2


def with_second_cavity(ring, share, harmonic, waves=0.0):
    main = ring[at.RFCavity][0]
    second = main.deepcopy()
    second.update(Voltage=share * ring.rf_voltage, Frequency=harmonic * main.Frequency)
    second.update(HarmNumber=harmonic * main.HarmNumber)
    second.TimeLag += waves * at.constants.clight / main.Frequency
    return at.Lattice([*ring, second], energy=ring.energy)


def test_a_flat_rf_potential_gives_the_bunch_length_of_a_quartic_well(ring):
    """A third harmonic cancels the slope and the curvature of the voltage at the bunch."""
    main = ring[at.RFCavity][0]
    phase = np.arcsin(9 / 8 * ring.energy_loss / ring.rf_voltage)
    third = np.arctan(np.tan(phase) / 3)
    share = np.cos(phase) / np.cos(third) / 3
    flat = with_second_cavity(ring, -0.999 * share, 3, (third / 3 - phase) / (2 * np.pi))
    beam = Touschek(radiating_tracker(flat).ring).beam
    wavenumber = 2 * np.pi * main.Frequency / at.constants.clight
    quartic = ring.rf_voltage * np.cos(phase) * wavenumber**3 / 3 / ring.energy
    width = (ring.get_mcf() * ring.circumference * beam.energy_spread**2 / quartic) ** 0.25
    assert beam.bunch_length == pytest.approx(0.5814 * width, rel=0.02)  # √(Γ(3/4) / Γ(1/4))


def test_cavities_add_by_their_phases_whatever_their_signs(ring):
    opposite = momentum_aperture(with_second_cavity(ring, -1, 1, 0.5), 2, [0, 5])
    doubled = momentum_aperture(ring, 2, [0, 5], rf_voltage=2 * ring.rf_voltage)
    assert opposite.rf_acceptance == pytest.approx(doubled.rf_acceptance, rel=1e-3)
    lengthened = BEAM | {"z_over_n": 0.5}
    assert opposite.lifetime(**lengthened) == pytest.approx(
        doubled.lifetime(**lengthened), rel=0.02
    )


def test_a_ring_that_does_not_radiate_says_so_and_has_no_lifetime():
    matrix = np.eye(6)
    matrix[:4, :4] = np.kron(np.eye(2), [[0.6, 0.8], [-0.8, 0.6]])
    matrix[5, 4] = 0.1
    cavity = at.RFCavity("RF", 0, 1e5, at.constants.clight, 12, 1e9)
    line = [at.M66("arc", matrix, Length=11.8), at.Drift("D", 0.1), at.Drift("D", 0.1), cavity]
    with pytest.warns(UserWarning, match="Nothing damps"):
        found = momentum_aperture(at.Lattice(line, energy=1e9), 1000, [0, 2])
    with pytest.raises(UserError, match="no equilibrium beam"):
        found.lifetime(**BEAM)


def test_a_low_voltage_limits_it_to_the_rf_acceptance(ring):
    found = momentum_aperture(ring, 2000, [0, 2], rf_voltage=1.6e5)
    assert found.rf_acceptance < 0.015
    assert found.positive == pytest.approx([found.rf_acceptance] * 2, abs=0.0015)
    assert set(found.losses["element"]) == {"(RF bucket)"}


def test_a_cavity_that_is_on_does_not_keep_radiation_off(ring):
    found = momentum_aperture(ring.enable_6d(at.RFCavity, copy=True), 20, [0], engine="reference")
    assert any("Rad" in each.PassMethod for each in found.ring)


def test_bad_requests_are_refused(ring):
    for positions in ([], [-1], [10**6], [0.5]):
        with pytest.raises(UserError, match="positions must be"):
            momentum_aperture(ring, 10, positions)
    found = momentum_aperture(ring, 10, [0, 5])
    for beam, message in (((1, 5e-12), "amperes"), ((1e-3, 10), "m·rad"), ((1e-3, 0), "above 0")):
        with pytest.raises(UserError, match=message):
            found.lifetime(*beam)
    bare = ring.copy()
    del bare[at.RFCavity]
    with pytest.raises(UserError, match="needs an RF cavity"):
        momentum_aperture(bare)
