"""A researcher's own Gaussian states, against thewalrus and closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import unitary_group
from thewalrus import symplectic
from thewalrus.quantum import fidelity

from quarkring import GaussianStateKernel, UserError


def circuit(modes, hbar=2):
    mixing = symplectic.interferometer(unitary_group.rvs(modes + 1, random_state=0))

    def state(x):
        x = np.append(x, 0.3)
        gate = mixing @ symplectic.squeezing(x, x**2)
        return (hbar / 2) ** 0.5 * gate @ np.append(x, -x), hbar / 2 * gate @ gate.T

    return state


@settings(max_examples=8)
@given(st.integers(1, 6), st.sampled_from([1, 2]), st.integers(0, 99))
def test_pure_states_give_the_fidelity_of_thewalrus(modes, hbar, seed):
    X, state = np.random.default_rng(seed).normal(0, 0.3, (19, modes)), circuit(modes, hbar)
    gram = GaussianStateKernel(state, hbar, dtype="float64")(X)
    expected = [fidelity(*state(X[1]), *state(x), hbar=hbar, atol=1e300).real for x in X]
    np.testing.assert_allclose(gram[1], expected, atol=1e-9)
    np.testing.assert_allclose(gram.diagonal(), 1, atol=1e-9)
    reference = GaussianStateKernel(state, hbar, "reference")(X[:2], X)
    np.testing.assert_allclose(reference, gram[:2], atol=1e-9)


@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_thermal_states_give_the_trace_of_their_product(engine):
    photons = np.array([[0.0], [0.5], [2.0]])
    kernel = GaussianStateKernel(lambda n: (np.zeros(2), (2 * n + 1) * np.eye(2)), engine=engine)
    np.testing.assert_allclose(kernel(photons), 1 / (1 + photons + photons.T), atol=1e-6)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (lambda x: (np.eye(2), np.zeros(2)), "means, covariance"),
        (lambda x: np.eye(2), "gave ndarray"),
        (lambda x: (np.zeros(2), np.eye(2) / 2), "ħ = 2"),
        (lambda x: (np.zeros(4), np.diag([4, 0.25, 4, 0.25])), "order the quadratures"),
        (lambda x: (np.full(2, np.nan), np.eye(2)), "finite"),
        (
            lambda x: (np.zeros(2 + 2 * int(x[0])), np.eye(2 + 2 * int(x[0]))),
            "same number of modes",
        ),
    ],
)
def test_what_is_no_state_is_refused(state, message):
    with pytest.raises(UserError, match=message):
        GaussianStateKernel(state)([[0], [1]])
