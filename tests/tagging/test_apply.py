from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from event_samples import NAMES, save
from track_samples import measured_events

from quarkring import UserError, load_model
from quarkring.learn.archive import Subarchive
from quarkring.learn.calibration import Calibration
from quarkring.learn.input_summary import SAMPLE_ROWS, InputSummary, RowSample
from quarkring.learn.saved_model import save_model
from quarkring.tagging.apply import tag_file

STORED = Path(__file__).parents[1] / "stored/format-1/dnn.npz"
EVENTS = measured_events(60, seed=1)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A stored model, as if it had been trained on events like EVENTS."""
    old, arrays = load_model(STORED), np.load(STORED)
    path = tmp_path_factory.mktemp("model") / "model.npz"
    header = ("format_version", "settings", "features", "calibration/")
    save_model(
        path,
        old.settings,
        NAMES,
        InputSummary.of(measured_events(1000)[NAMES].to_numpy(), NAMES),
        Calibration.from_state(Subarchive(arrays, "calibration")),
        [(name, array) for name, array in arrays.items() if not name.startswith(header)],
    )
    return load_model(path)


@pytest.fixture
def tags(model, tmp_path):
    def tag(events, name="a.parquet", **options):
        tag_file(save(events, tmp_path / name), tmp_path / "tags.parquet", model, **options)
        return pd.read_parquet(tmp_path / "tags.parquet")

    return tag


def test_every_row_is_tagged_whatever_the_padding(model, tags):
    events = EVENTS[NAMES].copy()
    events.iloc[[0, 7]] = np.nan
    expected = model.decision_function(events).tolist()
    assert tags(events, "a.csv").qr.tolist() == expected
    assert tags(events.fillna(0)).qr.tolist() == expected
    assert tags(events.fillna(-999), mask_value=-999).qr.tolist() == expected


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.root"])
def test_a_file_without_rows_gives_no_tags(tags, name):
    found = tags(EVENTS.assign(__event__=1)[:0], name)
    assert (list(found), len(found)) == (["__event__", "qr"], 0)


@pytest.mark.parametrize(
    ("variable", "factor", "cause"),
    [
        ("kaonID", np.nan, "is missing in 100%"),
        ("useCMSFrame(p)", 1000, "reaches .* units may differ"),
        ("dz", 10, "reaches .* units may differ"),
        ("dr", 0.1, "reaches .* units may differ"),
        ("nPXDHits", 0, "reaches 0,"),
    ],
)
def test_a_file_unlike_the_training_events_is_refused(tags, variable, factor, cause):
    events = EVENTS.copy()
    events[[name for name in NAMES if f" {variable}," in name]] *= factor
    with pytest.raises(
        UserError, match=rf'a\.parquet is unlike[^"]*"[^"]*" {cause}[^"]*$'
    ) as error:
        tags(events)
    assert variable in str(error.value)
    assert "tagging.check_inputs" in str(error.value)
    assert len(tags(events, check_inputs=False)) == len(events)


def test_samples_of_any_size_pass_despite_long_tails_and_one_class():
    def table(rng, signal):
        rare = 10 ** (-8 * rng.random(len(signal)) ** 0.1)
        sparse = np.where(rng.random(len(signal)) < 0.9, np.nan, 1)
        return np.c_[
            rare, rng.standard_cauchy(len(signal)), rng.exponential(1 + 99 * signal), sparse
        ]

    rng, names = np.random.default_rng(0), ["rare", "tails", "by class", "sparse"]
    summary = InputSummary.of(table(rng, np.arange(5000) % 2), names)
    for rows in (1, 3, 10, 30, 100, 1000) * 20:
        assert summary.differences(table(rng, np.full(rows, rng.integers(2))), names) == []


def test_the_sample_covers_the_whole_stream():
    sample = RowSample(1)
    for rows in np.array_split(np.arange(5 * SAMPLE_ROWS)[:, None], 7):
        sample.add(rows)
    assert sample.rows.ravel().tolist() == list(range(0, 5 * SAMPLE_ROWS, 8))
