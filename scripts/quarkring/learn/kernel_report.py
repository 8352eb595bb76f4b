"""What a Gram matrix says about a kernel, before any model is trained on it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import check_X_y
from sklearn.utils.multiclass import type_of_target

from quarkring.errors import UserError, check_count
from quarkring.quantum.kernel import Kernel

WIDTHS = np.geomspace(0.03, 10, 11)  # of the RBF kernels, as γ times the mean squared distance
RIDGE = 0.01  # λ of the geometric difference, for matrices whose diagonal has a mean of 1


@dataclass(frozen=True)
class KernelReport:
    """The Gram matrix is first scaled to a mean diagonal of 1."""

    rows: int
    median: float  # of K between different rows
    spread: float  # their standard deviation; a kernel has concentrated if it is near 0
    effective_dimension: float  # (Σλ)²/Σλ² of the eigenvalues
    alignment: float  # centred, with the labels
    rbf_alignment: float  # the same for the RBF kernel whose width aligns best
    # From the nearest RBF kernel. A value near 1 means that the RBF kernel learns about as well,
    # whatever the labels. Only a value near √rows leaves room for an advantage.
    geometric_difference: float
    spectrum: np.ndarray = field(repr=False)  # the eigenvalues, falling, as shares of their sum


def kernel_report(kernel: Any, X: ArrayLike, y: ArrayLike, rows: int = 500) -> KernelReport:
    """On a random sample of at most `rows` rows. `kernel` is one of ours, or any function of two
    sets of rows. One whose scale is still to be trained learns it from the other rows."""
    check_count("rows", rows, least=4, most=5000)
    features, labels = check_X_y(X, y, dtype=[np.float64, np.float32], ensure_min_samples=4)
    if type_of_target(labels) == "continuous":
        raise UserError("A kernel's alignment needs classes, and y has continuous values.")
    if not callable(kernel):
        raise UserError(f"kernel is {kernel!r}; give one of ours, or a function of two arrays.")
    classes, label = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise UserError("A kernel's alignment needs rows of two or more classes.")
    order = np.random.default_rng(0).permutation(len(label))
    if isinstance(kernel, Kernel):
        scale = getattr(kernel, "kernel", kernel).scale
        trained = isinstance(scale, str) and scale == "trained"
        rows = min(rows, len(order) // 2) if trained else rows
        others = order[rows:] if trained else order
        kernel = kernel.fitted(features[others], label[others])
    sample, label = features[order[:rows]], label[order[:rows]]
    gram = np.array(kernel(sample, sample), float)
    if gram.shape != (len(sample),) * 2 or not np.isfinite(gram).all():
        raise UserError("The kernel must give a finite number for each pair of rows.")
    gram /= gram.diagonal().mean() or 1
    distances = euclidean_distances(sample.astype(float), squared=True)
    distances /= distances.mean() or 1
    same_class = (label[:, None] == label).astype(float)
    between, spectrum = gram[np.tril_indices(len(gram), -1)], np.linalg.eigvalsh(gram).clip(0)[::-1]
    spectrum /= spectrum.sum() or 1
    return KernelReport(
        rows=len(gram),
        median=float(np.median(between)),
        spread=float(between.std()),
        effective_dimension=float(1 / (spectrum @ spectrum or 1)),
        alignment=centred_alignment(gram, same_class),
        rbf_alignment=max(centred_alignment(np.exp(-w * distances), same_class) for w in WIDTHS),
        geometric_difference=min(
            geometric_difference(gram, np.exp(-w * distances)) for w in WIDTHS
        ),
        spectrum=spectrum,
    )


def centred_alignment(first: np.ndarray, second: np.ndarray) -> float:
    """The cosine between two symmetric matrices, once each has rows and columns of mean 0."""
    a, b = (m - m.mean(axis=0) - m.mean(axis=1)[:, None] + m.mean() for m in (first, second))
    return float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) or 1))


def geometric_difference(gram: np.ndarray, classical: np.ndarray) -> float:
    """√‖√K √C (C + λ)⁻² √C √K‖, after Huang and others, Nature Communications 12, 2631 (2021)."""
    values, vectors = np.linalg.eigh(classical)
    half = vectors * np.sqrt(values.clip(0)) / (values.clip(0) + RIDGE)
    return float(np.sqrt(np.linalg.eigvalsh(half.T @ gram @ half)[-1].clip(0)))
