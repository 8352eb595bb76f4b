"""States of the Gaussian map beyond depth 1, and their overlaps, in time linear in the modes.

In the quadratures u = (x + p)/√2 and v = (x − p)/√2 the squeezers never mix u with v, so a state is
two n × n covariances V = MMᵀ and two mean vectors. For each of them, with S = (V₁ + V₂)/2,

    K gains a factor exp(−¼ δᵀS⁻¹δ) / √det S.

On an even ring, changing the sign of every second v makes the two covariances equal, and one
factorisation serves both. Squeezers join only neighbours, so V is a band around the ring, and a
plain band once the modes are ordered 0, n − 1, 1, n − 2, …. Each event's band is as wide as its own
entries demand, up to the whole matrix.
"""

import math
from dataclasses import dataclass

import numpy as np

from quarkring.errors import UserError
from quarkring.fast.simd import LANES
from quarkring.fast.threads import aligned, parallel_map, slices
from quarkring.memory import check_fits
from quarkring.quantum.gaussian import _banded

# Rounding errors grow with the condition number of S, which the product of the two states' largest
# variances estimates. Each way of factorising is used only while it stays well within 10⁻⁵.
FLOAT32_VARIANCE = 3.0
FLOAT32_MEAN = 10.0
FLOAT64_PRODUCT = 1e9
LARGEST_VARIANCE = 1e20
DROPPED = 3e-6  # the largest entry left out of a band, times the largest variance
DROPPED_IF_PRECISE = 1e-14

Settings = tuple[int, np.ndarray, np.ndarray]  # the depth, and β and γ of each mode


@dataclass(frozen=True)
class States:
    rows: np.ndarray
    settings: Settings
    # [event, factorisation, mode, :] is two means, then (V − 1)/2 from the diagonal downward.
    columns: np.ndarray
    widths: np.ndarray
    variances: np.ndarray  # the largest of each event

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, events: slice) -> States:
        parts = self.columns[events], self.widths[events], self.variances[events]
        return States(self.rows[events], self.settings, *parts)

    @property
    def nbytes(self) -> int:
        return self.columns.nbytes


def states(
    rows: np.ndarray, depth: int, beta: np.ndarray, gamma: np.ndarray, double: bool, precise: bool
) -> States:
    settings = int(depth), beta, gamma
    dropped = DROPPED_IF_PRECISE if precise else DROPPED
    rows = rows.astype(float)
    batches = slices(len(rows), max(1, 2**17 // rows.shape[1] ** 2))
    parts = parallel_map(lambda batch: _bands(rows[batch], settings, double, dropped), batches)
    columns, widths, variances = zip(*parts, strict=True)
    shape = len(rows), *columns[0].shape[1:3], max(part.shape[3] for part in columns)
    check_fits(8 * math.prod(shape), "These squeezed states")
    joined = np.zeros(shape, np.result_type(*{part.dtype for part in columns}))
    for batch, part in zip(batches, columns, strict=True):
        joined[batch, ..., : part.shape[3]] = part
    return States(rows, settings, joined, np.concatenate(widths), np.concatenate(variances))


def _bands(
    rows: np.ndarray, settings: Settings, double: bool, dropped: float
) -> tuple[np.ndarray, ...]:
    factors, means = _banded.evolve(rows, *settings)
    with np.errstate(all="ignore"):
        covariances = factors @ factors.swapaxes(2, 3)
    variances = np.einsum("efii->efi", covariances).max(axis=(1, 2))
    if not (variances < LARGEST_VARIANCE).all():
        raise UserError(
            f"Features as large as {np.abs(rows).max():.3g} squeeze a mode by more than 200 dB, "
            "which float64 cannot follow. Standardise the features, or lower gamma."
        )
    columns, widths = _banded.pack(covariances, means, dropped / variances)
    if not double and variances.max() <= FLOAT32_VARIANCE and np.abs(means).max() <= FLOAT32_MEAN:
        columns = columns.astype(np.float32)
    return columns, widths, variances


def overlaps(left: States, right: States, double: bool) -> np.ndarray:
    dtype = np.dtype(float) if double else np.result_type(left.columns, right.columns)
    _, factorisations, modes, _ = left.columns.shape
    width = int(max(left.widths.max(), right.widths.max()))
    matrix = np.empty((len(left), len(right)), dtype)
    _banded.overlaps(
        left.columns.astype(dtype, copy=False),
        left.widths,
        right.columns.astype(dtype, copy=False),
        right.widths,
        aligned((factorisations, modes, width + 6, LANES), dtype),
        aligned((modes + width, width + 6, LANES), dtype),
        matrix,
    )
    if left.variances.max() * right.variances.max() > FLOAT64_PRODUCT:
        for i, j in np.argwhere(np.outer(left.variances, right.variances) > FLOAT64_PRODUCT):
            matrix[i, j] = _overlap_by_qr(np.array([left.rows[i], right.rows[j]]), left.settings)
    return matrix if double else matrix.astype(np.float32, copy=False)


def _overlap_by_qr(pair: np.ndarray, settings: Settings) -> float:
    """For extreme squeezing: S = RᵀR from the QR of [M₁ M₂]ᵀ/√2, without ever forming V."""
    factors, means = _banded.evolve(pair, *settings)
    stacked = np.concatenate(factors, axis=2).swapaxes(1, 2) / np.sqrt(2)
    triangles = np.asarray(np.linalg.qr(stacked, "r"))
    whitened = np.linalg.solve(triangles.swapaxes(1, 2), means[0] - means[1])
    log_root = np.log(np.abs(np.einsum("fii->fi", triangles))).sum() * 2 / len(triangles)
    return min(1.0, np.exp(-(whitened**2).sum() / 4 - log_root))
