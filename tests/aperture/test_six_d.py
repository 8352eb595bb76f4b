"""A ring made ready for tracking in 6D: its RF, its radiation and its bucket."""

import at
import numpy as np
import pytest
from at.collective import add_beamloading

from quarkring import UserError, load_ring
from quarkring.aperture.tracking.tracker import Tracker


@pytest.fixture
def ring():
    return load_ring("builtin")


def test_in_6d_the_momentum_offset_oscillates(ring):
    tracker = Tracker(ring, dp=0.005, six_d=True)
    momentum = tracker.engine.track(tracker.start(0, 0), 600, record=True).trajectory[4, 0]
    assert (momentum.min(), momentum.max()) == pytest.approx((-0.005, 0.005), rel=0.15)


def test_6d_needs_enough_rf(ring):
    ring.set_rf_voltage(1e3)
    with pytest.raises(UserError, match="no closed orbit in 6D"):
        Tracker(ring, six_d=True)
    del ring[at.RFCavity]
    with pytest.raises(UserError, match="needs an RF cavity"):
        Tracker(ring, six_d=True)


def test_radiation_with_no_cavity_is_refused_or_left_off(ring):
    del ring[at.RFCavity]
    ring.enable_6d()
    with pytest.raises(UserError, match="needs an RF cavity"):
        Tracker(ring)
    tracker = Tracker(ring, six_d=False)
    assert tracker.engine.track(tracker.start(1e-3, 1e-3), 100).coordinates[4] == 0


def test_a_lattice_is_tracked_as_it_is_set(ring):
    assert not Tracker(ring).six_d
    for lattice in (ring.enable_6d(copy=True), ring.enable_6d(at.RFCavity, copy=True)):
        tracker = Tracker(lattice)
        assert tracker.six_d
        assert [each.PassMethod for each in tracker.ring] == [each.PassMethod for each in lattice]


def test_the_synchrotron_period_is_ats_and_follows_the_voltage(ring):
    tracker = Tracker(ring, six_d=True)
    assert 1 / tracker.synchrotron_period == pytest.approx(tracker.ring.get_tune()[2], rel=1e-3)
    stronger = Tracker(ring, six_d=True, rf_voltage=4 * ring.rf_voltage)
    assert stronger.ring.rf_voltage == pytest.approx(4 * ring.rf_voltage)
    assert stronger.synchrotron_period == pytest.approx(tracker.synchrotron_period / 2, rel=0.05)
    assert "upper bound" in tracker.warnings(int(2 * tracker.synchrotron_period))[0]
    assert tracker.warnings(int(4 * tracker.synchrotron_period)) == []


@pytest.mark.parametrize("radiates", [True, False])
def test_a_momentum_outside_the_bucket_is_refused(ring, radiates):
    ring.set_rf_voltage(1.3 * ring.energy_loss if radiates else 2e4)
    height = bucket_height(ring, ring.energy_loss if radiates else 0)
    ring = ring.enable_6d(copy=True) if radiates else ring.enable_6d(at.RFCavity, copy=True)
    assert Tracker(ring, dp=0.7 * height).orbit[4] == pytest.approx(0.7 * height, rel=0.05)
    with pytest.raises(UserError, match="outside the RF bucket"):
        Tracker(ring, dp=1.3 * height)


def bucket_height(ring, loss):
    """Sands's formula."""
    voltage = ring.rf_voltage
    depth = np.sqrt(voltage**2 - loss**2) - loss * np.arccos(loss / voltage)
    return np.sqrt(2 * depth / (np.pi * ring.harmonic_number * ring.mcf * ring.energy))


def assert_is_a_stable_bucket(ring, dp=0.002, **options):
    """The orbit stays as it is, and a particle off momentum oscillates about it."""
    tracker = Tracker(ring, **options)
    start = np.column_stack([tracker.orbit, Tracker(ring, dp=dp, **options).orbit])
    turns = int(tracker.synchrotron_period)
    still, swinging = tracker.engine.track(start, turns, record=True).trajectory[4] - start[4, 0]
    assert np.abs(still).max() < 1e-10
    assert (swinging.min(), swinging.max()) == pytest.approx((-dp, dp), rel=0.15)
    return tracker


def test_the_synchronous_orbit_is_ats(ring):
    ring[1].transform(dx=5e-5, dy=5e-5)
    tracker = Tracker(ring, six_d=True)
    np.testing.assert_allclose(tracker.orbit, tracker.ring.find_orbit6()[0], rtol=0, atol=1e-10)


def test_off_the_nominal_frequency_the_bucket_moves_along(ring):
    expected = -2e3 / ring.rf_frequency / ring.mcf
    ring.set_rf_frequency(ring.rf_frequency + 2e3)
    tracker = assert_is_a_stable_bucket(ring, six_d=True)
    assert tracker.orbit[4] == pytest.approx(expected, rel=0.1)


def test_a_negative_momentum_compaction_takes_the_other_slope_of_the_rf(ring):
    usual, matrix = Tracker(ring, six_d=True), np.eye(6)
    matrix[5, 4] = -2 * ring.mcf * ring.circumference
    ring.append(at.M66("reversal", matrix))
    tracker = assert_is_a_stable_bucket(ring, six_d=True)
    half_wave = at.constants.clight / ring.rf_frequency / 2
    assert tracker.orbit[5] == pytest.approx(-half_wave - usual.orbit[5], rel=1e-3)


@pytest.mark.parametrize("lags", [{"TimeLag": 7.0}, {"PhaseLag": np.pi}])
def test_the_bucket_is_found_at_any_phase(ring, lags):
    for cavity in ring.select(at.RFCavity):
        cavity.update(lags)
    assert_is_a_stable_bucket(ring, six_d=True)


@pytest.mark.parametrize(("share", "harmonic"), [(0, 3), (-0.2, 3), (0, 0)])
def test_a_second_rf_system_is_no_obstacle(ring, share, harmonic):
    rf = share * ring.rf_voltage, harmonic * ring.rf_frequency, harmonic * ring.harmonic_number
    ring.append(at.RFCavity("harmonic", 0, *rf, ring.energy, PassMethod="IdentityPass"))
    assert_is_a_stable_bucket(ring, six_d=True)


def test_cavities_that_the_lattice_leaves_off_are_named(ring):
    ring.append(at.RFCavity("harmonic", 0, 1e5, 3 * ring.rf_frequency, 912, ring.energy))
    assert Tracker(ring).warnings(10**6) == ["The cavities RF are off, as they are in the lattice."]


def test_a_cavity_with_beam_loading_acts_as_a_plain_one(ring):
    ring.enable_6d()
    expected = Tracker(ring)
    ring.beam_current = 0.1
    add_beamloading(ring, 4e4, 4e6, 1.0)
    tracker = Tracker(ring)
    np.testing.assert_array_equal(tracker.orbit, expected.orbit)
    assert tracker.synchrotron_period == expected.synchrotron_period


@pytest.mark.filterwarnings("ignore::at.AtWarning")
def test_a_proton_stays_in_step_with_the_rf(ring):
    ring.particle, ring.energy = at.Particle("proton"), 3e9
    ring.set_rf_frequency()
    tracker = assert_is_a_stable_bucket(ring, six_d=True)
    assert "1/γ² = 0.098" in tracker.warnings(10**6)[0]
    assert Tracker(tracker.ring).ring.rf_frequency == tracker.ring.rf_frequency


def test_in_6d_a_particle_may_cross_a_stop_band(ring):
    """A gradient error opens the half-integer stop band, which a large chromaticity leads into."""
    at.fit_chrom(ring, "SF*", "SD*", [10, 1])
    ring.append(at.ThinMultipole("error", [0, 0], [0, 2e-2]))
    traces = [ring.find_m44(dp=dp)[0][:2, :2].trace() for dp in 0.0005 * np.arange(20)]
    dp = 0.0005 * np.argmin(traces)
    with pytest.raises(UserError, match="horizontal mode is in a half-integer stop band"):
        Tracker(ring, dp=dp)
    tracker = Tracker(ring, dp=dp, six_d=True)
    assert tracker.engine.track(tracker.start(1e-4, 0), 1000).turns_survived == 1000


def test_linear_passes_radiate_in_6d(ring):
    expected = Tracker(ring, six_d=True).orbit
    for magnet in ring.select(at.Quadrupole):
        magnet.PassMethod = "QuadLinearPass"
    for magnet in ring.select(at.Dipole):
        magnet.PassMethod = "BendLinearPass"
    ring.append(at.Element("W", Length=1e-9, InvRho=0.1, PassMethod="WiggLinearPass"))
    tracker = Tracker(ring, six_d=True)
    assert tracker.orbit[5] == pytest.approx(expected[5], rel=1e-3)  # the synchronous phase
    assert tracker.ring.get_tune()[:2] == pytest.approx(ring.get_tune(), abs=1e-4)
    assert "W (WiggLinearPass)" in tracker.warnings(10**6)[0]
