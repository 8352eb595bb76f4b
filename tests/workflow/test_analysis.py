"""An analyst's files, with a variable of their own, through training, calibration and export."""

import runpy
import sys
from unittest.mock import MagicMock

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import uproot
from running import ROOT, snakemake
from track_samples import DEEP, FLAVOR, toy_events

from quarkring import TrackTagger, UserError, load_model, read_events
from quarkring.learn.track_names import track_features
from quarkring.tagging import basf2
from quarkring.tagging.control.toy import signal_side
from quarkring.tagging.events.layouts import DEEP_FLAVOR_TAGGER, root_compatible
from quarkring.tagging.events.read import stream_features

VARIABLES = tuple("binaryPID(321, 211)" if name == "kaonID" else name for name in DEEP)


def events(count, seed):
    """The flavour shows only in a variable that the layout lacks."""
    frame, flavour, best = toy_events(count, (*VARIABLES, "kaonID"), seed)
    own, kaon = (frame.filter(like=name).columns for name in ("binaryPID", "kaonID"))
    frame[[*own, *kaon]] = frame[[*kaon, *own]].to_numpy()
    random = np.random.default_rng(seed)
    others = {"Mbc": random.normal(5.28, 0.003, count), "theirs": np.tanh(random.normal(best))}
    return pd.concat([frame, pd.DataFrame(others)], axis=1), flavour


def steering(path, monkeypatch):
    for module in ("basf2", "modularAnalysis", "variables"):
        monkeypatch.setitem(sys.modules, module, MagicMock())
    return runpy.run_path(str(path))


def test_the_steering_code_names_the_features_of_the_layout(monkeypatch):
    found = steering(ROOT / "resources/basf2/steering.py", monkeypatch)["features"]()
    assert tuple(found) == DEEP_FLAVOR_TAGGER.feature_names


@pytest.mark.parametrize(
    ("variables", "layout"),
    [
        (DEEP_FLAVOR_TAGGER.with_variables(FLAVOR), "DeepFlavorTagger"),
        ([name for name in FLAVOR if "Expert" not in name and "Hits" not in name], "FlavorClass"),
    ],
)
def test_the_steering_code_keeps_the_layout_and_ranks_only_copies(
    variables, layout, tmp_path, monkeypatch
):
    path, template = tmp_path / "steering.py", ROOT / "resources/basf2/steering.py"
    path.write_text(basf2.steering(template, track_features(variables)), "utf-8")
    code = steering(path, monkeypatch)
    assert code["LAYOUT"] == layout
    code["write_inputs"]("B0:sig", "ntuple.root", MagicMock(), ["DeltaT", "daughter(0, M)"])
    ma = code["ma"]
    columns = ma.variablesToNtuple.call_args.args[1]
    assert columns[-3:] == ["sig_DeltaT", "sig_daughter_0_M", "signal_flavour"]
    ranked = [c.args[0] for c in ma.rankByHighest.call_args_list if c.kwargs["overwriteRank"]]
    assert ranked == [call.args[0] for call in ma.copyParticles.call_args_list]
    assert ranked[-2:] == list(code["LISTS"])


def test_kept_columns_are_exact_numbers(tmp_path):
    pd.DataFrame({"x": [0.5], "small": 2**53, "large": 2**53 + 1, "mode": "D*"}).to_parquet(
        tmp_path / "a.parquet"
    )
    ((_, kept),) = stream_features(tmp_path / "a.parquet", ["x"], keep=["small"])
    assert kept["small"].to_pylist() == [2**53]
    for name, message in (("large", "would be rounded"), ("mode", "take numbers")):
        with pytest.raises(UserError, match=message):
            list(stream_features(tmp_path / "a.parquet", ["x"], keep=[name]))


def test_from_ntuples_to_a_calibrated_graph(tmp_path, monkeypatch):
    frame, flavour = events(4000, 0)
    frame.assign(qrCombined=flavour).to_parquet(tmp_path / "mc.parquet")
    data, flavour = events(4000, 1)
    side = signal_side(flavour, np.random.default_rng(1)).rename(columns={"sweight": "N_sig_sw"})
    side = side.rename(columns={name: f"sig_{name}" for name in ("DeltaT", "DeltaTErr")})
    data = data.join(side.drop(columns="true_flavour")).assign(__event__=range(4000))
    with uproot.recreate(tmp_path / "data.root") as file:
        file.mktree("tree", {root_compatible(name): own.to_numpy() for name, own in data.items()})
    tagging = {"events": "mc.parquet", "variables": ["binaryPID(321, 211)"], "run": ["tracks"]}
    tagging |= {"keep": ["Mbc"], "compare": ["theirs"], "apply": ["data.root"], "friend_tree": True}
    tagging["control"] = {"events": "data.root", "weight": "N_sig_sw", "cut": "abs(sig_DeltaT) < 9"}
    snakemake(tmp_path, "tagging", "apply", "export", "--cores", "2", changes={"tagging": tagging})

    folder = tmp_path / "results/tagging"
    control = pd.read_csv(folder / "control_summary.csv").set_index("model")
    error = np.hypot(control["eff_err"], control["simulated_eff_err"])
    assert list(control.index) == ["tracks", "theirs"]
    assert ((control["eff"] - control["simulated_eff"]).abs() < 3 * error).all()
    assert control["eff"]["tracks"] > 0.25
    assert len(pd.read_csv(folder / "control_asymmetry.csv")) > 20
    assert pd.read_csv(folder / "importance.csv")["feature"][0] == "binaryPID(321, 211)"
    assert (
        pd.read_csv(folder / "slices.csv").groupby("model")["events"].sum().tolist() == [1000] * 2
    )
    assert 0.2 < pd.read_csv(folder / "combined.csv")["correlation"][0] < 0.8
    assert "Mbc" in pd.read_parquet(folder / "tracks/predictions.parquet")

    model = load_model(folder / "tracks/model.npz")
    friend = uproot.open(folder / "tracks/applied/data.root")["quarkring"].arrays(library="np")
    np.testing.assert_allclose(friend["qr"], model.decision_function(data), atol=1e-5)
    np.testing.assert_array_equal(friend["Mbc"], data["Mbc"])
    edges = [0.1, 0.25, 0.45, 0.6, 0.725, 0.875]
    np.testing.assert_array_equal(friend["r_bin"], 1 + np.digitize(abs(friend["qr"]), edges, True))

    exported = tmp_path / "results/export/tracks"
    names = steering(exported / "steering.py", monkeypatch)["features"]()
    assert names == (exported / "variables.txt").read_text().splitlines() == model.features
    session = onnxruntime.InferenceSession(exported / "model.onnx")
    (found,) = session.run(None, {"input": data[names].to_numpy(np.float32)})
    np.testing.assert_allclose(2 * found[:, 0] - 1, friend["qr"], atol=1e-4)


@pytest.mark.parametrize("variables", [(), ("binaryPID(321, 211)",)])
def test_in_python_a_variable_is_used_only_if_it_is_named(tmp_path, variables):
    frame, flavour = events(300, 0)
    frame.assign(qrCombined=flavour).to_parquet(tmp_path / "mc.parquet")
    read = read_events(tmp_path / "mc.parquet", variables=variables)
    assert read.columns.get_loc("flavour") == 130 + 10 * len(variables)
    tagger = TrackTagger(0, landmarks=[4, 4], epochs=1, members=1, variables=variables)
    assert len(tagger.fit(read, read["flavour"]).features_) == 130 + 10 * len(variables)
