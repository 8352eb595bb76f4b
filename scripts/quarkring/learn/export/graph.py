"""The graph from a model's raw features to its calibrated probability, and the check of it."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import ndonnx
import numpy as np
import onnx
import onnxruntime

from quarkring import __version__
from quarkring.errors import AuditError
from quarkring.fast.threads import slices
from quarkring.learn.calibration import Calibration
from quarkring.learn.export.tracing import xp
from quarkring.learn.model import Model
from quarkring.learn.padding import padding
from quarkring.learn.track_names import RANKS, track_variables

TOLERANCE = 1e-4  # of the probability
# A rounding error can take an event across a tree's cut or an SVM's margin, and change one of the
# many votes. So this share of the events may differ by more.
MOST_BEYOND = 0.01
ROWS_AT_A_TIME = 256


def build_graph(model: Model, calibration: Calibration) -> onnx.ModelProto:
    names = list(model.feature_names)
    raw = features = ndonnx.argument(shape=("events", len(names)), dtype=ndonnx.float32)
    if variables := track_variables(names):
        tracks = xp.reshape(xp.permute_dims(raw, (1, 0)), (2, len(variables), RANKS, -1))
        cleaned = xp.where(padding(xp, tracks, variables), np.nan, tracks)
        features = xp.permute_dims(xp.reshape(cleaned, (len(names), -1)), (1, 0))
    vote = xp.astype(model.traced_vote(xp, features), xp.float64)
    probability = xp.astype(_calibrated(vote, calibration), xp.float32)
    graph = ndonnx.build({"input": raw}, {"output": xp.reshape(probability, (-1, 1))})
    first, second = graph.graph.output[0].type.tensor_type.shape.dim
    first.dim_param, second.dim_value = "events", 1
    graph.producer_name, graph.producer_version = "quarkring", __version__
    onnx.helper.set_model_props(graph, {"variables": json.dumps(names)})
    return graph


def _calibrated(vote: Any, calibration: Calibration) -> Any:
    """The log-odds are the sum of each segment's rise, times the share of it below the vote."""
    knots, log_odds = (np.append(own, own[-1]) for own in (calibration.knots, calibration.log_odds))
    widths = np.maximum(np.diff(knots), 1e-300)
    shares = xp.clip((vote - xp.asarray(knots[:-1])) / xp.asarray(widths), 0.0, 1.0)
    return 1 / (1 + xp.exp(xp.matmul(shares, -np.diff(log_odds)[:, None]) - float(log_odds[0])))


def runner(graph: bytes) -> Callable[[np.ndarray], np.ndarray]:
    """The graph on one thread, as basf2 runs it."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return lambda rows: np.asarray(session.run(None, {"input": rows})[0][:, 0])


def check_graph(graph: bytes, rows: np.ndarray, qr: np.ndarray) -> dict[str, float]:
    """Compare it with the library's `qr` of some rows, of which the last few go one at a time."""
    run, alone = runner(graph), max(len(rows) - 8, 0)
    parts: Sequence[slice] = slices(alone, ROWS_AT_A_TIME)
    parts = [*parts, *(slice(row, row + 1) for row in range(alone, len(rows)))]
    differences = np.abs(np.concatenate([run(rows[part]) for part in parts]) - (1 + qr) / 2)
    beyond = int(np.sum(~(differences <= TOLERANCE)))
    if beyond > MOST_BEYOND * len(rows) or not np.isfinite(differences).all():
        raise AuditError(
            f"The ONNX graph differs from the library by over {TOLERANCE:g} for {beyond} of "
            f"{len(rows)} events, so it was not written. Please report this."
        )
    found = {"median_difference": np.median(differences), "largest_difference": differences.max()}
    return {"events": len(rows), "tolerance": TOLERANCE, "beyond_tolerance": beyond} | found
