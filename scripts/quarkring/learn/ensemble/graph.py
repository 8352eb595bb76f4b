"""An ensemble on coherent states, as a part of an ONNX graph. It is computed in float64."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from quarkring.errors import UserError
from quarkring.learn.ensemble.inputs import KernelInputs
from quarkring.learn.ensemble.members import Member
from quarkring.learn.ensemble.predictor import EnsemblePredictor
from quarkring.learn.track_names import RANKS

MOST_BYTES = 1.5e9  # an ONNX file holds under 2 GB


def traced_vote(xp: Any, inputs: KernelInputs, predictor: EnsemblePredictor, features: Any) -> Any:
    kernel, members, size = predictor.kernel, list[Member](), 0
    for member in predictor.members:
        members.append(member)
        if (size := size + 8 * (member.support.size + member.coefficients.size)) > MOST_BYTES:
            raise UserError("This ensemble has more support vectors than an ONNX file can hold.")
    if inputs.encoding is not None:
        tracks, charge = inputs.encoding.by_slot(xp, features)
    if inputs.sets:
        margins = _margins_of_sets(
            xp, kernel, members, inputs.projection.traced(xp, tracks), charge
        )
    else:
        if inputs.encoding is not None:
            slots = xp.concat([charge, xp.where(charge == 0, 0.0, tracks)], axis=2)
            features = xp.reshape(slots, (-1, len(inputs.projection.mean)))
        rows, beta = inputs.projection.traced(xp, features), kernel.beta  # type: ignore[attr-defined]
        sums = [_expansion(xp, rows, beta, own.support, own.coefficients) for own in members]
        margins = xp.concat(sums, axis=1)
    margins = margins + xp.asarray(np.concatenate([member.intercepts for member in members]))
    if predictor.soft:
        decisions = xp.tanh(margins)
    else:
        decisions = (
            xp.sign(margins) if kernel.is_odd else 2 * xp.astype(margins > 0, xp.float64) - 1
        )
    alphas = np.concatenate([member.alphas for member in members])[:, None]
    return decisions @ xp.asarray(alphas / (alphas.sum() or 1))


def _margins_of_sets(
    xp: Any, kernel: Any, members: Sequence[Member], tracks: Any, charge: Any
) -> Any:
    """Each margin is Σ q Σ weight · k(track, point), over the landmarks or the support tracks."""
    if kernel.is_linear:
        weights = kernel.whitening @ np.hstack([member.coefficients for member in members])
        expansions = [(kernel.landmarks, weights)]
    else:
        expansions = []
        for member in members:
            charges, points = kernel.split(member.support)
            event, slot = np.nonzero(charges)
            weights = charges[event, slot, None] * member.coefficients[event]
            expansions.append((points[event, slot], weights))
    each = [_expansion(xp, tracks, kernel.kernel.beta, *own) for own in expansions]
    sign = xp.reshape(charge if kernel.signed else xp.abs(charge), (-1, 2 * RANKS, 1))
    return xp.sum(xp.astype(sign, xp.float64) * xp.concat(each, axis=2), axis=1)


def _expansion(xp: Any, rows: Any, beta: Any, points: np.ndarray, weights: np.ndarray) -> Any:
    """Σ weights · exp(−‖β(row − point)‖²), along the last axis of `rows`."""
    if not len(points):
        points, weights = np.zeros((1, points.shape[1])), np.zeros((1, weights.shape[1]))
    beta = np.asarray(beta, float)
    x, centres = xp.astype(rows, xp.float64) * xp.asarray(beta), points * beta
    lengths = xp.sum(x * x, axis=-1, keepdims=True) + xp.asarray((centres**2).sum(axis=1))
    return xp.exp(x @ xp.asarray(2 * centres.T) - lengths) @ xp.asarray(weights.astype(float))
