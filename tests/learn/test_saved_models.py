"""Models that users have stored must keep opening. Run this file to store a new format's."""

import io
import multiprocessing
import pickle
import random
import shutil
import tempfile
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from quarkring import UserError, load_model
from quarkring.learn import saved_model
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


CURRENT = STORED / f"format-{FORMAT_VERSION}"
EVENTS = np.load(STORED / "format-1/record/events.npy")


@pytest.mark.parametrize(
    "path",
    sorted(STORED.glob("format-*/*.npz")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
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
    with pytest.raises(UserError, match="cannot be opened: Is a directory"):
        load_model(tmp_path)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", SPECS)
def test_a_model_votes_alike_with_any_padding_and_after_pickling(tmp_path, name):
    path = Path(shutil.copy(CURRENT / f"{name}.npz", tmp_path))
    model = load_model(path)
    path.write_bytes(b"overwritten")
    votes = model.vote(EVENTS).tolist()
    padded = pd.DataFrame(np.nan_to_num(EVENTS), columns=model.features)
    signalling = np.where(np.isnan(EVENTS), np.uint32(0x7FA00000), EVENTS.view(np.uint32))
    assert model.vote(padded).tolist() == model.vote(signalling.view(np.float32)).tolist() == votes
    assert pickle.loads(pickle.dumps(model)).vote(EVENTS).tolist() == votes
    with pytest.raises(UserError, match="mask_value to -999"):
        model.vote(np.nan_to_num(EVENTS, nan=-999))


INHERITED = []


def inherited_tags(index):
    return INHERITED[index].decision_function(EVENTS)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_models_work_in_a_pool_after_their_files_are_replaced(tmp_path, monkeypatch, method):
    monkeypatch.setattr(saved_model, "HELD_BYTES", 0)
    paths = [Path(shutil.copy(CURRENT / f"{name}.npz", tmp_path)) for name in SPECS]
    expected = [load_model(path).decision_function(EVENTS).tolist() for path in paths]
    INHERITED[:] = map(load_model, paths)
    for path in paths:
        path.unlink()
        path.write_bytes(b"another file")
    with multiprocessing.get_context(method).Pool(2) as pool:
        sent = [pool.apply_async(model.decision_function, [EVENTS]) for model in INHERITED]
        assert [result.get(120).tolist() for result in sent] == expected
        if method == "fork":
            found = pool.map_async(inherited_tags, [*range(len(paths))] * 2, 1).get(120)
            assert [tags.tolist() for tags in found] == expected * 2


def test_a_large_model_notices_that_its_file_is_overwritten(tmp_path, monkeypatch):
    monkeypatch.setattr(saved_model, "HELD_BYTES", 0)
    model = load_model(shutil.copy(CURRENT / "squeezed.npz", tmp_path / "model.npz"))
    shutil.copy(CURRENT / "qubits.npz", tmp_path / "model.npz")
    with pytest.raises(UserError, match="overwritten since it was loaded"):
        model.vote(EVENTS)


def assert_refused(path):
    tracemalloc.start()
    try:
        with pytest.raises(UserError, match=rf"^\S*{path.name} .{{,400}}$"):
            load_model(path)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_fuzz_changed_bytes_are_refused_or_change_no_tag(tmp_path):
    whole, path, refusals = (CURRENT / "dnn.npz").read_bytes(), tmp_path / "model.npz", []
    expected, rng = load_model(CURRENT / "dnn.npz").vote(EVENTS).tolist(), random.Random(0)
    for _ in range(150):
        damaged = bytearray(whole)
        # The directory of an archive is at its end.
        place = rng.randrange(rng.choice([0, len(whole) - 1000]), len(whole))
        damaged[place : place + 4] = rng.choice([rng.randbytes(4), b"\xff" * 4, bytes(4), b""])
        path.write_bytes(damaged)
        try:
            assert load_model(path).vote(EVENTS).tolist() == expected
        except UserError as error:
            refusals.append(str(error))
    assert len(refusals) > 100
    assert all(str(path) in message and "\n" not in message for message in refusals)


@pytest.mark.parametrize("version", [1, FORMAT_VERSION])
@pytest.mark.parametrize(
    "changes",
    [
        {"projection/mean": None},
        {f"member/1/{name}": None for name in ("support", "coefficients", "intercepts", "alphas")},
        {"projection/mean": np.zeros(3)},
        {"member/0/intercepts": np.full(2, np.nan)},
        {"calibration/knots": np.zeros(0)},
        {"settings": np.array("{")},
        {"settings": np.array('{"type": "new"}')},
        {"features": np.array([None])},
        {"format_version": np.array("one")},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_missing_or_wrong_arrays_are_refused(tmp_path, version, changes):
    arrays = dict(np.load(STORED / f"format-{version}/squeezed.npz")) | changes
    np.savez(tmp_path / "model.npz", **{k: v for k, v in arrays.items() if v is not None})
    assert_refused(tmp_path / "model.npz")


@pytest.mark.parametrize(
    ("kind", "shape", "megabytes"),
    [
        ("<f8", (10**6, 10**6), 0),
        ("<f8", (10**8,), 0),
        ("<f8", (10**12, 0), 0),
        ("<U0", (10**5, 10**5), 0),
        ("|u1", (101 << 20,), 101),
    ],
)
def test_huge_arrays_are_refused_before_they_take_memory(tmp_path, kind, shape, megabytes):
    path, header = tmp_path / "model.npz", io.BytesIO()
    arrays = np.load(STORED / "format-1/dnn.npz")
    np.savez(path, **{name: arrays[name] for name in arrays if name != "features"})
    np.lib.format.write_array_header_1_0(
        header, {"descr": kind, "fortran_order": False, "shape": shape}
    )
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("features.npy", header.getvalue() + bytes(megabytes << 20))
    assert_refused(path)


def store(folder):
    from running import snakemake

    from quarkring import read_events

    (folder / "record").mkdir(parents=True, exist_ok=True)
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
    store(CURRENT)
