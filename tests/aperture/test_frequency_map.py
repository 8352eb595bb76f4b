"""Frequency maps, against rotations of known tunes and AT's harmonic analysis."""

import tracemalloc

import at
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from quarkring import UserError, frequency_map, load_ring, with_errors
from quarkring.aperture.acceptance.frequency_plots import resonances

TUNE = st.floats(0.03, 0.47) | st.floats(0.53, 0.97)


@pytest.fixture(scope="module")
def ring():
    return load_ring("builtin")


@settings(max_examples=15)
@given(tune_x=TUNE, tune_y=TUNE, alpha=st.floats(-3, 3))
def test_tunes_are_not_folded_whatever_the_twiss_parameters(tune_x, tune_y, alpha):
    matrix = np.eye(6)
    for first, tune in ((0, tune_x), (2, tune_y)):
        cos, sin = np.cos(2 * np.pi * tune), np.sin(2 * np.pi * tune)
        block = cos * np.eye(2) + sin * np.array([[alpha, 4], [-(1 + alpha**2) / 4, -alpha]])
        matrix[first : first + 2, first : first + 2] = block
    ring = at.Lattice([at.M66("turn", matrix, Length=10)], energy=1e9)
    found = frequency_map(ring, [1e-3, 0], [2e-3, 0])
    np.testing.assert_allclose(found[["tune_x", "tune_y"]], [[tune_x, tune_y]] * 2, atol=1e-7)
    assert (found["diffusion"] < -7).all()


@pytest.mark.parametrize("dp", [0.0, 0.019])
def test_regular_particles_have_the_tunes_of_ats_harmonic_analysis(ring, dp):
    x, y = np.array([1e-3, -2e-3, 3e-3, 0.05]), np.array([1e-3, 5e-4, 7e-4, 1e-3])
    found = frequency_map(ring, x, y, dp=dp)
    assert found.iloc[3][["tune_x", "tune_y", "diffusion"]].isna().all()
    start = ring.get_optics(dp=dp)[0]
    particles = start.closed_orbit[:, None] + np.outer(np.eye(6)[0], x) + np.outer(np.eye(6)[2], y)
    seen = ring.track(particles[:, :3], 4096)[0][:, :, 0] - start.closed_orbit[:, None, None]
    for plane, name in enumerate(("tune_x", "tune_y")):
        u, pu = seen[2 * plane : 2 * plane + 2]
        signal = u - 1j * (start.alpha[plane] * u + start.beta[plane] * pu)
        assert found[name][:3].to_numpy() == pytest.approx(at.get_tunes_harmonic(signal), abs=1e-6)
    assert (found["tune_x"][0] > 0.5) == bool(dp)


def test_diffusion_is_the_distance_between_the_tunes_of_the_two_halves(ring):
    """A thin quadrupole that comes on half way moves each tune by β k / 4π."""
    step = np.repeat([0.0, 1.0], 256)
    late = at.VariableThinMultipole("late", at.ACMode.ARBITRARY, AmplitudeB=[0, 1e-4], FuncB=step)
    shifts = 1e-4 * ring.get_optics()[0].beta / (4 * np.pi)
    found = frequency_map(at.Lattice([late, *ring], energy=ring.energy), 1e-5, 1e-5, turns=512)
    assert found["diffusion"][0] == pytest.approx(np.log10(np.hypot(*shifts)), abs=0.01)


def test_the_other_plane_does_not_lend_a_small_amplitude_its_tune(ring):
    found = frequency_map(with_errors(ring), [0, 0, 5e-3, 7e-3], [2e-3, 3e-3, 0, 0])
    assert found["tune_x"][:2].between(0.36, 0.39).all()
    assert found["tune_y"][2:].between(0.16, 0.19).all()


def test_an_offset_with_no_orbit_is_a_gap_among_several_and_an_error_alone(ring):
    found = frequency_map(ring, 1e-4, 1e-4, dp=[0.005, -0.3, 0.0])
    assert list(found["tune_x"].isna()) == [False, True, False]
    assert found["tune_x"][0] == pytest.approx(ring.get_tune(dp=0.005)[0], abs=1e-4)
    with pytest.raises(UserError, match=r"dp = -0\.3"):
        frequency_map(ring, 1e-4, 1e-4, dp=-0.3)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_particles(ring):
    frequency_map(ring, 1e-3, 1e-3)
    peaks = []
    for count in (1100, 4400):
        tracemalloc.start()
        frequency_map(ring, np.linspace(1e-4, 1e-3, count), 1e-3)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def test_a_map_is_a_table_that_draws_itself(ring):
    x, y = np.meshgrid(np.linspace(-0.02, 0.02, 6), np.linspace(1e-3, 0.01, 4))
    found = frequency_map(ring, x, y, turns=64)
    assert isinstance(found, pd.DataFrame)
    assert list(found.columns[:5]) == ["x", "y", "tune_x", "tune_y", "diffusion"]
    cells = found.plot(Figure().subplots()).collections[0].get_array()
    np.testing.assert_array_equal(cells.filled(np.nan).ravel(), found["diffusion"])
    assert len(found.plot(Figure().subplots(), kind="footprint").lines) > 3
    assert len(frequency_map(ring, [], [])) == 0
    axes = frequency_map(ring, 1e-4, y[:, :2], 64, [0, 0.01]).plot(Figure().subplots())
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("δ (%)", "y (mm)")
    assert "δ = +1%" in frequency_map(ring, x, y, 64, 0.01).plot(Figure().subplots()).get_title()


def test_resonance_lines_are_those_through_a_point():
    around = (0.399, 0.401), (0.199, 0.201)
    expected = {(5, 0, 2), (0, 5, 1), (1, -2, 0), (2, 1, 1), (1, 3, 1), (3, -1, 1)}
    assert set(resonances(*around)) == expected


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"x": [1e-3] * 3}, "one shape"), ({"x": 5}, "metres"), ({"turns": 4}, "at least 32")],
)
def test_bad_requests_are_refused(ring, changes, message):
    with pytest.raises(UserError, match=message):
        frequency_map(ring, **({"x": 1e-3, "y": [1e-3] * 2} | changes))
