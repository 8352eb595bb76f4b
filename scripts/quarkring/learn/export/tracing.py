"""The array library with which code is traced into an ONNX graph.

It is ndonnx, with some functions replaced by the one ONNX operator that does their work. ndonnx's
own also handle empty arrays and NaN, through branches that would take most of the graph's time.
"""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import ndonnx
import numpy as np
import spox.opset.ai.onnx.ml.v3 as ml
import spox.opset.ai.onnx.v21 as op

Tree = dict[str, Any]  # a node of LightGBM's `dump_model`


def _var(value: Any, like: Any = None) -> Any:
    if isinstance(value, ndonnx.Array):
        return value.unwrap_spox()
    return op.const(np.asarray(value, like.dtype.unwrap_numpy()))


def _reduction(operator: Callable[..., Any]) -> Callable[..., Any]:
    def reduce(x: Any, axis: int | tuple[int, ...], keepdims: bool = False) -> Any:
        return ndonnx.asarray(operator(_var(x), op.const(np.ravel(axis)), keepdims=int(keepdims)))

    return reduce


def _all(x: Any, axis: int | tuple[int, ...], keepdims: bool = False) -> Any:
    return _reduction(op.reduce_min)(ndonnx.astype(x, ndonnx.float32), axis, keepdims) > 0


def _clip(x: Any, low: float, high: float | None) -> Any:
    return ndonnx.asarray(op.clip(_var(x), _var(low, x), None if high is None else _var(high, x)))


def _where(condition: Any, first: Any, second: Any) -> Any:
    return ndonnx.asarray(op.where(_var(condition), _var(first, second), _var(second, first)))


def _matmul(left: Any, right: Any) -> Any:
    return ndonnx.asarray(op.matmul(_var(left, right), _var(right, left)))


def _split(x: Any, count: int) -> list[Any]:
    return [ndonnx.asarray(part) for part in op.split(_var(x), num_outputs=count)]


def _sum_of_trees(rows: Any, trees: Sequence[Tree]) -> Any:
    """[row, 1], from LightGBM's trees on float32 rows."""
    nodes, leaves = [], []
    for number, root in enumerate(trees):
        waiting = [root]
        for index, node in enumerate(waiting):
            if "leaf_value" in node:
                nodes.append((number, index, "LEAF", 0, 0.0, 0, 0, 0))
                leaves.append((number, index, 0, node["leaf_value"]))
                continue
            # The largest float32 that is not above the threshold divides float32 rows as it does.
            with np.errstate(over="ignore"):
                limit = np.float32(node["threshold"])
            limit = np.nextafter(limit, -np.inf) if float(limit) > node["threshold"] else limit
            # Where training saw no NaN, LightGBM takes NaN for 0.
            left = node["default_left"] if node["missing_type"] == "NaN" else node["threshold"] >= 0
            split = "BRANCH_LEQ", node["split_feature"], float(limit)
            nodes.append((number, index, *split, len(waiting), len(waiting) + 1, int(left)))
            waiting += [node["left_child"], node["right_child"]]
    keys = ["treeids", "nodeids", "modes", "featureids", "values", "truenodeids", "falsenodeids"]
    keys = [f"nodes_{key}" for key in (*keys, "missing_value_tracks_true")]
    keys += [f"target_{key}" for key in ("treeids", "nodeids", "ids", "weights")]
    columns = [*zip(*nodes, strict=True), *zip(*leaves, strict=True)]
    attributes: dict[str, Any] = dict(zip(keys, columns, strict=True))
    return ndonnx.asarray(ml.tree_ensemble_regressor(_var(rows), n_targets=1, **attributes))


xp: Any = SimpleNamespace(
    **{name: getattr(ndonnx, name) for name in ndonnx.__all__}
    | {"min": _reduction(op.reduce_min), "max": _reduction(op.reduce_max), "all": _all}
    | {
        "sum": _reduction(op.reduce_sum),
        "matmul": _matmul,
        "clip": _clip,
        "where": _where,
        "split": _split,
        "sum_of_trees": _sum_of_trees,
    }
)
