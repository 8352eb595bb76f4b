"""Models that users have stored must keep opening. Run this file to store a new format's."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from quarkring import UserError, load_model
from quarkring.learn.saved_model import FORMAT_VERSION

STORED = Path(__file__).parents[1] / "stored"
SMALL = {"pca": 3, "members": 2, "events_per_member": 30, "generations": 2}
SPECS = {
    "squeezed": SMALL | {"kernel": {"depth": 2}},
    "qubits": SMALL | {"kernel": {"map": "qubit", "qubits": 3, "layers": 3, "shots": 100}},
    "circuit": {"type": "vqc", "pca": 2, "max_iter": 50},
    "tracks": {"landmarks": [4, 4, 4], "modes": 3, "members": 1, "epochs": 3},
    "bdt": {"trees": 4, "leaves": 4, "min_leaf": 20},
    "dnn": {"hidden": [2], "epochs": 20},
}


@pytest.mark.parametrize("path", sorted(STORED.glob("format-*/*.npz")), ids=lambda path: path.stem)
def test_a_stored_model_tags_as_it_did(path):
    model, record = load_model(path), path.parent / "record"
    expected = np.load(record / f"{path.stem}.npy")
    assert np.ptp(expected) > 0
    assert model.decision_function(np.load(record / "events.npy")) == pytest.approx(
        expected, abs=1e-4
    )


def test_the_current_format_is_stored():
    assert {path.stem for path in STORED.glob(f"format-{FORMAT_VERSION}/*.npz")} == set(SPECS)


def test_refusals_name_the_cause(tmp_path):
    path = STORED / "format-1/bdt.npz"
    model = load_model(path)
    with pytest.raises(UserError, match="lack 1 of the model's 130 features"):
        model.decision_function(pd.DataFrame(0.0, [0], model.features[1:]))
    np.savez(tmp_path / "newer.npz", **dict(np.load(path)) | {"format_version": FORMAT_VERSION + 1})
    with pytest.raises(UserError, match="upgrade quarkring"):
        load_model(tmp_path / "newer.npz")
    (tmp_path / "cut.npz").write_bytes(path.read_bytes()[:-100])
    with pytest.raises(UserError, match="not a whole quarkring model"):
        load_model(tmp_path / "cut.npz")


def store(folder):
    from running import snakemake

    from quarkring import read_events

    (folder / "record").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as name:
        work, targets = Path(name), [f"results/tagging/{model}/model.npz" for model in SPECS]
        changes = {"tagging": {"run": list(SPECS), "models": SPECS}}
        snakemake(work, *targets, "--cores", "2", changes=changes)
        events = read_events(work / "results/cache/simulate/*/events.parquet").iloc[:20, :130]
        np.save(folder / "record/events.npy", events.to_numpy(np.float32))
        for model, target in zip(SPECS, targets, strict=True):
            np.savez_compressed(folder / f"{model}.npz", **np.load(work / target))
            np.save(
                folder / f"record/{model}.npy", load_model(work / target).decision_function(events)
            )


if __name__ == "__main__":
    store(STORED / f"format-{FORMAT_VERSION}")
