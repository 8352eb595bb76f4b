from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from threadpoolctl import threadpool_info, threadpool_limits

from quarkring import GaussianKernel, UserError
from quarkring.quantum.gaussian.squeezed import FLOAT64_PRODUCT

FOCK_VALUES = [0.8847059049, 0.7852228636, 0.5484462931, 0.4023300524, 0.2305578953, 0.1523741815]


def neighbours(rng, modes, size, rows=4):
    """Rows at several distances from the first, so that K is far from 0 however large they are."""
    first = rng.normal(size=modes) * size
    steps = np.geomspace(0.02, 2, rows - 1)[:, None] * rng.normal(size=(rows - 1, modes))
    return np.vstack([first, first + steps / max(size, 1)])


@pytest.mark.parametrize(("engine", "tolerance"), [("fast", 1e-6), ("reference", 1e-9)])
def test_values_of_a_fock_space_simulation(engine, tolerance):
    x, y = [[1, -2, 0.5]], [[-0.5, 1, 1.5]]
    found = [GaussianKernel(depth, engine=engine)(x, y).item() for depth in range(1, 7)]
    assert found == pytest.approx(FOCK_VALUES, abs=tolerance)


@pytest.mark.parametrize(("size", "offset"), [(1, 0), (2.5, 0), (0.3, 30), (1, 1e7)])
def test_depth_one_is_the_rbf_kernel(size, offset):
    X = np.random.default_rng(0).normal(size=(600, 130)) * size
    X[1::2] = X[::2] + 0.1
    expected = rbf_kernel(X, gamma=0.01)
    assert np.abs(GaussianKernel()(X + offset) - expected).max() < 1e-5
    assert np.abs(GaussianKernel()(X[:7] + offset, X + offset) - expected[:7]).max() < 1e-5


@pytest.mark.parametrize("modes", [1, 2, 3, 17, 130, 131])
@pytest.mark.parametrize(("depth", "size"), [(2, 1), (3, 6), (4, 0.4), (6, 1), (6, 2.5)])
def test_agrees_with_thewalrus(modes, depth, size):
    X = neighbours(np.random.default_rng(modes), modes, size)
    expected = GaussianKernel(depth, engine="reference")(X[:1], X)
    assert expected[0, 1] > 0.05
    assert np.abs(GaussianKernel(depth)(X[:1], X) - expected).max() < 1e-5


@given(
    st.integers(1, 24), st.integers(1, 7), st.floats(0, 2.5), st.floats(0.02, 0.3), st.integers(0)
)
def test_any_setting_agrees_with_thewalrus(modes, depth, size, beta, seed):
    X = neighbours(np.random.default_rng(seed), modes, size, rows=3)
    fast, reference = (GaussianKernel(depth, beta, 0.08, e)(X) for e in ("fast", "reference"))
    assert np.abs(fast - reference).max() < 1e-5


def test_squeezing_beyond_thewalrus_agrees_with_eighty_digits():
    X = np.array([[0.5, -2, 70.0], [0.5, -2, 70.2]])

    def state(x):
        mean = mpmath.matrix([0.2 * mpmath.mpf(value) for value in x] + [0] * 3)
        whole = mpmath.eye(6)
        for i in range(3):
            j, generator = (i + 1) % 3, mpmath.zeros(6)
            for a, b in ((i, j + 3), (j, i + 3)):
                generator[a, b] = generator[b, a] = -0.1 * mpmath.mpf(x[i])
            whole = mpmath.expm(generator) * whole
        return whole * mean, whole * whole.T

    with mpmath.workdps(80):
        (m1, v1), (m2, v2) = map(state, X)
        distance = ((m1 - m2).T * (v1 + v2) ** -1 * (m1 - m2))[0]
        expected = float(mpmath.exp(-distance / 2) / mpmath.sqrt(mpmath.det((v1 + v2) / 2)))
    assert 0.01 < expected < 0.9999
    assert GaussianKernel(2).embed(X).variances.prod() > FLOAT64_PRODUCT
    assert GaussianKernel(2)(X)[0, 1] == pytest.approx(expected, abs=1e-6)


@given(st.integers(1, 150), st.integers(1, 12), st.integers(1, 4), st.integers(0))
def test_a_gram_matrix_is_one(rows, modes, depth, seed):
    X = np.random.default_rng(seed).normal(size=(rows, modes)) * 2
    kernel = GaussianKernel(depth)
    gram = kernel(X)
    assert np.array_equal(gram, gram.T)
    assert np.all(gram.diagonal() == 1)
    assert np.all((gram >= 0) & (gram <= 1))
    assert np.linalg.eigvalsh(gram.astype(float))[0] > -1e-4
    assert np.abs(kernel(X, X.copy()) - gram).max() < 1e-5


def test_an_outlier_spoils_no_other_event():
    X = np.random.default_rng(0).normal(size=(40, 30))
    plain = GaussianKernel(4)(X)
    X[17] *= 12
    others = np.delete(np.arange(40), 17)
    assert np.abs(GaussianKernel(4)(X) - plain)[np.ix_(others, others)].max() < 1e-5


@pytest.mark.parametrize("depth", [1, 3])
def test_threads_change_no_bit(depth):
    X = np.random.default_rng(0).normal(size=(700, 20))
    with threadpool_limits(1):
        alone = GaussianKernel(depth)(X)
    with threadpool_limits(2):
        assert np.array_equal(GaussianKernel(depth)(X), alone)


def test_callers_in_threads_leave_blas_as_they_found_it():
    X = np.random.default_rng(0).normal(size=(300, 4))
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        list(pool.map(GaussianKernel(2), [X] * 24))
        assert threadpool_info() == before


def test_serves_as_the_kernel_of_svc():
    X = np.random.default_rng(0).normal(size=(120, 4))
    y = X[:, 0] * X[:, 1] > 0
    ours = SVC(kernel=GaussianKernel(beta=0.5)).fit(X[:80], y[:80]).decision_function(X[80:])
    assert ours == pytest.approx(
        SVC(gamma=0.25).fit(X[:80], y[:80]).decision_function(X[80:]), abs=5e-3
    )


@pytest.mark.parametrize(
    ("kernel", "arguments", "message"),
    [
        (GaussianKernel(0), [np.ones((2, 2))], "depth"),
        (GaussianKernel(engine="quick"), [np.ones((2, 2))], "'fast' or 'reference'"),
        (GaussianKernel(), [[[np.nan]]], "NaN"),
        (GaussianKernel(), [np.ones(3)], "shape"),
        (GaussianKernel(), [np.ones((2, 2)), np.ones((2, 3))], "2 features"),
        (GaussianKernel(2), [np.full((2, 2), 1e4)], "Standardise"),
        (GaussianKernel(2), [np.ones((1, 5000))], "modes"),
        (GaussianKernel(), [np.ones((3_000_000, 1))], "GB"),
    ],
)
def test_refusals_name_the_cause(kernel, arguments, message):
    with pytest.raises(UserError, match=message):
        kernel(*arguments)


def test_roundings_do_not_add_up_over_many_equal_modes():
    """Empty track slots give hundreds of modes the same small value."""
    X = np.repeat([[0.03], [0.031], [0.05]], 400, axis=1)
    few = GaussianKernel(2, engine="reference")(X[:, :20])
    assert np.abs(GaussianKernel(2)(X, X.copy()) - few**20).max() < 2e-6
