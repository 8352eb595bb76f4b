"""The track tagger and the baselines as the workflow configures, fits, saves and audits them."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from sklearn.datasets import load_breast_cancer
from threadpoolctl import threadpool_limits
from track_samples import DEEP, FLAVOR, conjugate, toy_events

from quarkring import TrackTagger, UserError, load_model
from quarkring.errors import AuditError
from quarkring.learn.calibration import Calibration
from quarkring.learn.dataset import write_dataset
from quarkring.learn.input_summary import InputSummary
from quarkring.learn.saved_model import save_model
from quarkring.quantum.gaussian import landmarks
from quarkring.registry import model_class
from quarkring.workflow.config.loading import load_config

DEFAULTS = yaml.safe_load((Path(__file__).parents[2] / "config.yaml").read_bytes())
SMALL = {
    "tracks": {"landmarks": [16, 16, 16], "modes": 8, "members": 2, "epochs": 2},
    "bdt": {
        "trees": 60,
        "leaves": 7,
        "min_leaf": 20,
        "learning_rate": 0.3,
        "feature_fraction": 0.3,
    },
    "dnn": {"hidden": [16], "epochs": 8, "learning_rate": 0.01},
}


@pytest.fixture(autouse=True)
def _one_thread():
    """As in a job. LightGBM's threads spin, and so crawl beside another test process."""
    with threadpool_limits(1):
        yield


def settings_of(name, events, **changes):
    config = load_config(DEFAULTS, {"tagging": {"models": {name: SMALL[name] | changes}}})
    return config.tagging.models[name].model_dump() | {
        "events": events,
        "seed": 1,
        "engine": "fast",
    }


def dataset_of(folder, frame, flavour, weight=None, validation=300):
    return write_dataset(
        folder,
        names=list(frame),
        sizes={"test": 0, "validation": validation, "train": len(frame) - validation},
        batches=[frame.to_numpy()],
        position=np.arange(len(frame)),
        label=flavour,
        weight=np.ones(len(frame)) if weight is None else weight,
    )


@pytest.mark.parametrize("variables", [DEEP, FLAVOR[3:]])
@pytest.mark.parametrize("name", SMALL)
def test_a_saved_model_is_good_weighted_and_odd_under_conjugation(tmp_path, name, variables):
    frame, flavour, _ = toy_events(3300, variables)
    misleading = np.arange(len(frame)) % 2 == 1
    weight = np.where(misleading, 1e-3, 1)
    dataset = dataset_of(tmp_path, frame, np.where(misleading, -flavour, flavour), weight)
    settings = settings_of(name, 3000)
    arrays = model_class(settings).fit(settings, dataset)
    vote = model_class(settings)(settings, dataset.names, arrays).decision_function
    calibration = Calibration.fit(vote(frame.to_numpy()), flavour)
    inputs = InputSummary.of(dataset.rows("train").features, dataset.names)
    save_model(tmp_path / "model.npz", settings, dataset.names, inputs, calibration, arrays.items())

    model, (test, _, best) = load_model(tmp_path / "model.npz"), toy_events(500, variables, 1)
    assert np.array_equal(model.vote(test), vote(test.to_numpy()))
    assert np.corrcoef(model.decision_function(test), best)[0, 1] > 0.8
    assert model.vote(conjugate(test.to_numpy())) == pytest.approx(-model.vote(test), abs=1e-5)
    assert model_class(settings)(settings, dataset.names, arrays).is_odd
    assert model.vote(test[:1] * np.nan) == 0


@pytest.mark.parametrize("name", ["bdt", "dnn"])
def test_baselines_take_a_plain_table_as_it_is(tmp_path, name):
    frame = toy_events(1300)[0].iloc[:, [0, 5]].fillna(0).set_axis(["a", "b"], axis=1)
    flavour = np.where(frame.a > 0.4, 1, -1)
    dataset, votes = dataset_of(tmp_path, frame, flavour), []
    for use_tracks in (True, False):
        settings = settings_of(name, 1000, use_tracks=use_tracks)
        kind = model_class(settings)
        votes.append(
            kind(settings, ["a", "b"], kind.fit(settings, dataset)).decision_function(
                frame.to_numpy()
            )
        )
    assert np.array_equal(*votes)
    assert np.mean(np.sign(votes[0]) == flavour) > 0.9


@pytest.mark.parametrize("name", SMALL)
def test_a_model_sees_no_label_beyond_its_events(tmp_path, name):
    frame, flavour, _ = toy_events(900)
    settings, states = settings_of(name, 400), []
    own = (np.arange(900) >= 300) & (np.arange(900) < 700)
    for labels in (flavour, np.where(own, flavour, -flavour)):
        states.append(model_class(settings).fit(settings, dataset_of(tmp_path, frame, labels)))
    assert all(np.array_equal(states[0][key], states[1][key]) for key in states[0])


@pytest.mark.parametrize("name", ["bdt", "dnn"])
@pytest.mark.parametrize("events", [100, 340])
def test_the_default_baselines_learn_from_a_small_table(tmp_path, name, events):
    table = load_breast_cancer(as_frame=True).frame.sample(frac=1, random_state=0)
    frame, label = table.drop(columns="target"), 2 * table.target.to_numpy() - 1
    settings = load_config(DEFAULTS, {}).tagging.models[name].model_dump()
    settings |= {"events": events, "seed": 1}
    kind, dataset = model_class(settings), dataset_of(tmp_path, frame, label, validation=229)
    model = kind(settings, list(frame), kind.fit(settings, dataset))
    assert np.mean(np.sign(model.decision_function(frame[:229].to_numpy())) == label[:229]) > 0.9


def test_the_audit_passes_and_catches_a_wrong_kernel(tmp_path, monkeypatch):
    frame, flavour, _ = toy_events(600)
    settings = settings_of("tracks", 300)
    kind = model_class(settings)
    model = kind(settings, list(frame), kind.fit(settings, dataset_of(tmp_path, frame, flavour)))
    report = model.audit(frame.to_numpy())
    assert 0 < report["difference"] < report["tolerance"]

    right = landmarks.exponents
    monkeypatch.setattr(
        landmarks, "exponents", lambda x, *rest: right(x * np.float32(1.001), *rest)
    )
    with pytest.raises(AuditError, match="thewalrus"):
        model.audit(frame.to_numpy())


def test_the_reference_engine_trains_the_same_model():
    frame, flavour, _ = toy_events(40, ("kaonID",))
    fast, reference = (
        TrackTagger(0, landmarks=(3, 3, 3), modes=2, members=1, epochs=1, engine=engine)
        .fit(frame, flavour)
        .decision_function(frame[:10])
        for engine in ("fast", "reference")
    )
    assert not np.array_equal(fast, reference)
    assert fast == pytest.approx(reference, abs=1e-3 * np.abs(fast).max())


def test_a_plain_table_runs_without_the_track_tagger():
    table = {"events": "mine.csv", "features": ["a", "b"]}
    everything = load_config(DEFAULTS, {}).tagging.run
    left = load_config(DEFAULTS, {"tagging": table}).tagging.run
    assert set(everything) - set(left) == {"tracks", "gaussian_tracks"}
    with pytest.raises(UserError, match=r"tagging\.run: 'tracks' needs the tracks"):
        load_config(DEFAULTS, {"tagging": table | {"run": ["bdt", "tracks"]}})
    with pytest.raises(UserError, match="tracks works only for tagging"):
        load_config(DEFAULTS, {"aperture": {"models": {"ann": {"type": "tracks"}}}})
