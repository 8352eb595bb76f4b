"""Exported graphs, run by onnxruntime, against the library and against recorded tags."""

import numpy as np
import onnx
import onnxruntime
import pytest
from running import ROOT

from quarkring import UserError, load_model
from quarkring.errors import AuditError
from quarkring.learn.export.graph import check_graph

STORED = ROOT / "tests/stored/format-1"


def probability(path, rows):
    return onnxruntime.InferenceSession(path).run(None, {"input": rows.astype(np.float32)})[0]


@pytest.mark.parametrize("name", ["tracks", "bdt", "dnn"])
def test_a_model_of_format_1_is_exported_with_its_recorded_tags(name, tmp_path):
    model, path = load_model(STORED / f"{name}.npz"), tmp_path / "model.onnx"
    assert model.to_onnx(path)["median_difference"] < 1e-6
    onnx.checker.check_model(path, full_check=True)
    events, qr = (np.load(STORED / f"record/{each}.npy") for each in ("events", name))
    for rows in (events, np.nan_to_num(events)):
        np.testing.assert_allclose(probability(path, rows), (1 + qr[:, None]) / 2, atol=1e-4)
    with pytest.raises(AuditError, match="differs from the library"):
        check_graph(path.read_bytes(), events, -qr)


@pytest.mark.parametrize(
    ("name", "said"), [("squeezed", "depth 2"), ("qubits", "map qubit"), ("circuit", "type vqc")]
)
def test_other_models_are_refused_by_name(name, said, tmp_path):
    with pytest.raises(UserError, match=f"{said}, which cannot be exported"):
        load_model(STORED / f"{name}.npz").to_onnx(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())
