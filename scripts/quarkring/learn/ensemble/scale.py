"""An ensemble's preprocessing, with the input scale at which its kernel does not collapse."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from quarkring.errors import UserError
from quarkring.learn.ensemble.kernels import kernel_module, make_kernel
from quarkring.learn.preprocessing import Preprocessing
from quarkring.quantum.kernel import Kernel
from quarkring.quantum.limits import MEDIAN_K

SAMPLE, BLOCK = 2048, 8


def fit_preprocessing(features: np.ndarray, settings: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The part of an ensemble's state that all its members share."""
    preprocessing, scale = Preprocessing.standard(features, settings["pca"]), settings["scale"]
    rows, state = preprocessing(features), {}
    if settings["source"]:
        module = import_module(kernel_module(settings["kernel"]))
        state["circuit"] = module.build(settings["source"], rows.shape[1])
    if scale == "auto":
        scale = auto_scale(make_kernel(settings["kernel"], state), rows, settings["median"])
    return replace(preprocessing, scale=np.array(scale)).state() | state


def median_overlap(kernel: Kernel, rows: np.ndarray) -> float:
    """The median K between different events. Small blocks see many events for few pairs."""
    rows = rows[:SAMPLE]
    states, side = kernel.embed(rows), min(BLOCK, len(rows) // 2)
    blocks = [
        kernel.overlaps(states[start : start + side], states[start + side : start + 2 * side])
        for start in range(0, len(rows) - 2 * side + 1, 2 * side)
    ]
    return float(np.median(blocks))


def auto_scale(kernel: Kernel, rows: np.ndarray, median: float = MEDIAN_K) -> float:
    """The smallest scale, to three digits, at which the median K has fallen to `median`.

    ln K goes nearly as −scale², so each measurement predicts the answer; steps are held to a
    bracket in case it does not. A circuit too small to fall that far goes most of the way to
    its floor.
    """
    low, high, scale = 0.0, np.inf, 0.2 / np.sqrt(rows.shape[1])
    floor = 1.0
    for _ in range(30):
        found = median_overlap(kernel, rows * np.float32(scale))
        floor = min(floor, found)
        low, high = (scale, high) if found > median else (low, scale)
        ratio = np.sqrt(np.log(median) / np.log(np.clip(found, 1e-12, 1 - 1e-7)))
        if abs(ratio - 1) < 2e-3 or high < low * 1.002:
            return float(f"{scale:.3g}")
        scale *= min(ratio, 10)
        if not low < scale < high:
            scale = (low + high) / 2
        if low > 1e3:
            break
    if median < floor < 0.9:
        return auto_scale(kernel, rows, floor + 0.2 * (1 - floor))
    raise UserError(
        f"No input scale brings the median kernel value down to {median}: most events look "
        "the same to it. Give the model's kernel.scale a number."
    )
