import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.base import clone
from threadpoolctl import threadpool_limits
from track_samples import DEEP, FLAVOR, conjugate, shuffled, toy_events

from quarkring import TrackTagger, UserError
from quarkring.learn.dataset import Rows
from quarkring.learn.track_names import track_features
from quarkring.tagging.track_tagger import stream as track_stream
from quarkring.tagging.track_tagger import training as track_training
from quarkring.tagging.track_tagger.spec import TracksSpec
from quarkring.tagging.track_tagger.stream import RowSource
from quarkring.tagging.track_tagger.training import train

SMALL = {"landmarks": (16, 16, 16), "modes": 8, "members": 1, "epochs": 2}


@pytest.fixture(scope="module")
def tagger():
    return TrackTagger(0, **SMALL).fit(*toy_events(3000)[:2])


def events(least=-3, most=3):
    """Any values, with holes, ties and empty slots anywhere. Only the networks take them all."""
    values = st.floats(least, most, width=32) | st.sampled_from([np.nan, 0, 1])
    slots = arrays(bool, (3, 2, 1, 5))
    filled = st.tuples(slots, arrays(np.float32, (3, 2, 13, 5), elements=values))
    return filled.map(lambda pair: np.where(*pair, np.nan).reshape(3, -1))


@pytest.mark.parametrize(
    "variables",
    [
        DEEP,
        FLAVOR,
        ("kaonID",),
        tuple(name for name in DEEP if name != "useCMSFrame(p)"),
        tuple(name for name in FLAVOR if name not in ("dxdiff", "useCMSFrame(phi)", "pionID")),
    ],
)
def test_it_comes_near_the_best_possible_tagger(variables):
    frame, flavour, _ = toy_events(3000, variables)
    test, _, best = toy_events(1000, variables, seed=1)
    vote = TrackTagger(0, **SMALL).fit(frame, flavour).decision_function(test)
    assert np.mean((vote - best) ** 2) < 0.15 * np.mean(best**2)


@given(events(), st.integers(0, 99))
def test_order_of_tracks_does_not_matter(tagger, rows, seed):
    expected = tagger.tagger_.decision_function(rows)
    assert tagger.tagger_.decision_function(shuffled(rows, seed)) == pytest.approx(
        expected, abs=1e-5
    )


@given(events())
def test_conjugation_changes_the_sign(tagger, rows):
    expected = -tagger.tagger_.decision_function(rows)
    assert tagger.tagger_.decision_function(conjugate(rows)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.filterwarnings("error", "ignore:::sklearn", "ignore:.* encountered in reduce")
@given(events(-(2.0**127), 2.0**127))
def test_any_finite_event_gets_a_vote(tagger, rows):
    assert (np.abs(tagger.tagger_.decision_function(rows)) <= 1).all()


def test_an_event_without_tracks_is_undecided(tagger):
    assert tagger.decision_function(np.full((1, 130), np.nan)) == 0


def test_an_event_does_not_depend_on_its_neighbours(tagger):
    rows = toy_events(2500, seed=2)[0].to_numpy()
    together = tagger.decision_function(rows)
    assert tagger.decision_function(rows[::-7]) == pytest.approx(together[::-7], abs=1e-5)


def test_columns_are_found_by_name_and_others_are_ignored(tagger):
    frame, flavour, _ = toy_events(3000)
    mixed = frame.assign(flavour=flavour, note="text").iloc[:, ::-1]
    again = clone(tagger).fit(mixed, flavour)
    assert np.array_equal(again.decision_function(mixed), tagger.decision_function(frame))


def test_any_two_labels_even_sorted():
    frame, flavour, best = toy_events(2000)
    order = np.argsort(flavour)
    names = np.where(flavour > 0, "b0", "anti")
    tagger = TrackTagger(0, **SMALL).fit(frame.iloc[order], names[order])
    clear = np.abs(best) > 0.7
    assert np.mean(tagger.predict(frame)[clear] == np.where(best > 0, "b0", "anti")[clear]) > 0.97
    probability = pickle.loads(pickle.dumps(tagger)).predict_proba(frame)
    assert probability[:, 1] - probability[:, 0] == pytest.approx(tagger.decision_function(frame))


def test_weights_decide_between_contradicting_events_whatever_their_unit():
    frame, flavour, best = toy_events(1000)
    both, labels = pd.concat([frame, frame]), np.concatenate([flavour, -flavour])
    weight = np.repeat([1.0, 20.0], len(frame))
    votes = [
        TrackTagger(0, **SMALL).fit(both, labels, unit * weight).decision_function(frame)
        for unit in (1, 2.0**-200)
    ]
    assert np.corrcoef(votes[0], best)[0, 1] < -0.8
    assert np.array_equal(*votes)


def test_the_number_of_threads_changes_nothing():
    frame, flavour, _ = toy_events(2500)
    votes = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            tagger = TrackTagger(0, epochs=1, members=2).fit(frame, flavour)
            votes.append(tagger.decision_function(frame))
    assert np.array_equal(*votes)


def test_training_stops_and_keeps_its_best_epoch():
    frame, flavour, _ = toy_events(500)
    tagger = TrackTagger(0, **SMALL | {"epochs": 50, "patience": 2})
    tagger.fit(frame, flavour, X_val=frame, y_val=-flavour)  # learning only makes this worse
    assert len(tagger.loss_curve_) == tagger.loss_curve_.argmin() + 3
    loss = -np.log((1 - flavour * tagger.decision_function(frame)) / 2).mean()
    assert loss == pytest.approx(tagger.loss_curve_.min(), rel=1e-5)


def test_only_without_symmetry_can_it_prefer_a_flavour():
    frame, _, _ = toy_events(2000)
    flavour = np.where(np.arange(len(frame)) % 10, 1, -1)
    means = [
        TrackTagger(0, **SMALL, symmetry=symmetry)
        .fit(frame, flavour)
        .decision_function(frame)
        .mean()
        for symmetry in (True, False)
    ]
    assert means == pytest.approx([0, flavour.mean()], abs=0.1)


def test_blocks_beyond_those_kept_stream_in_bounded_memory(monkeypatch):
    frame, flavour, _ = toy_events(1000)
    rows = Rows(frame.to_numpy(), flavour, np.ones(len(frame)))
    monkeypatch.setattr(track_stream, "BLOCK", len(rows))
    monkeypatch.setattr(track_training, "FIT_ROWS", len(rows))

    def run(blocks, kept):
        monkeypatch.setattr(track_stream, "KEPT_BLOCKS", kept)
        sources = (RowSource(lambda _: rows, range(count * len(rows))) for count in (blocks, 1))
        tracemalloc.start()
        tagger = train(TracksSpec(**SMALL, batch=1000), "fast", frame.columns, *sources, seed=0)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak, tagger.decision_function(rows.features).tolist()

    monkeypatch.setattr(track_training, "FEWEST_STEPS", 1)
    (short, _), (long, streamed), (whole, held) = run(4, 1), run(16, 1), run(16, 16)
    assert long < 1.1 * short < whole / 1.5
    assert streamed == held


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"landmarks": 64}, "landmarks: give at least 2"),
        ({"landmarks": (16, 0)}, "landmarks: 0 is not allowed"),
        ({"landmarks": [4096] * 16, "modes": 1024, "members": 100}, "GB .* lower landmarks"),
        ({"dropout": 1}, "less than 1"),
        ({"validation_fraction": 0}, "greater than 0"),
        ({"engine": "qiskit"}, "'fast' or 'reference'"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(UserError, match=message):
        TrackTagger(**settings).fit(*toy_events(50)[:2])


def test_bad_events_are_named(tagger):
    frame, flavour, _ = toy_events(50)
    with pytest.raises(UserError, match="read_events"):
        TrackTagger().fit(pd.DataFrame({"a": flavour}), flavour)
    with pytest.raises(UserError, match="all absent"):
        TrackTagger().fit(frame * np.nan, flavour)
    with pytest.raises(UserError, match="X_val and y_val"):
        TrackTagger().fit(frame, flavour, X_val=frame)
    with pytest.raises(UserError, match=r"lack the column .*dr, 1"):
        tagger.decision_function(frame.drop(columns=list(track_features(["dr"]))))
