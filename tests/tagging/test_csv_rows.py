"""No row of a CSV file is lost or invented."""

import csv
import random

import numpy as np
import pytest
from event_samples import NAMES, save
from numpy.testing import assert_array_equal
from track_samples import measured_events

from quarkring import UserError, read_events
from quarkring.tagging.events import csv_events
from quarkring.tagging.events.read import stream_features

NOTES = ["ok", "", 'a 5" disk', "two\nlines", "a, b; c", '"quoted"', "é", "one\n\nmore", "x\ty"]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("label", [None, np.nan, 1, [np.nan, 1, np.nan, np.nan, -1, 1]])
def test_an_event_without_tracks_keeps_its_place(tmp_path, separator, label):
    events = measured_events(6)[NAMES]
    events.iloc[[0, 3, 5]] = np.nan
    frame = events if label is None else events.assign(qrCombined=label)
    path = save(frame, tmp_path / "a.csv", sep=separator)
    # With labels, an event is never a row of separators, and a spreadsheet's empty row is.
    between = f"\n\n{separator * 130}\n" if label == 1 else "\n\n  \n"
    path.write_text(path.read_text().replace("\n", between))
    assert_array_equal(read_events(path)[NAMES], events)
    assert_array_equal(np.concatenate([rows for rows, _ in stream_features(path, NAMES)]), events)


def test_a_file_of_only_events_without_tracks(tmp_path):
    path = save(measured_events(3)[NAMES] * np.nan, tmp_path / "a.csv")
    assert read_events(path).shape == (3, 130)


@pytest.mark.parametrize(
    ("notes", "place"),
    [
        ({1: '"odd'}, "line 3"),
        ({250: '"odd'}, "line 252"),
        ({299: '"odd'}, "line 301"),
        ({1: '"odd', 2: '"odd'}, "line 3"),
        ({1: '"odd', 2: 'odd"'}, "line 3"),
        ({1: '"odd', 50: 'odd"'}, "line 3"),
    ],
)
def test_an_unclosed_quote_is_refused_with_its_row(tmp_path, notes, place):
    rows = [f"1.5,{row % 2},{notes.get(row, 'ok')}" for row in range(300)]
    (tmp_path / "a.csv").write_text("\n".join(["a,y,note", *rows]))
    with pytest.raises(UserError, match=rf"a\.csv: the row in {place},.*quotation mark"):
        read_events(tmp_path / "a.csv", features=["a"], label="y")


def test_a_quote_within_a_cell_is_text_and_hides_no_open_one(tmp_path):
    (tmp_path / "a.csv").write_text('a,s,t\n1,5" disk,x\n\n2,y,z\n')
    assert list(read_events(tmp_path / "a.csv", features=["a"])["s"]) == ['5" disk', "y"]
    (tmp_path / "a.csv").write_text('a,s,t\n1,5" disk,"x\n2,y,z\n3,y,z\n')
    with pytest.raises(UserError, match=r"row 1,.*quotation mark"):
        read_events(tmp_path / "a.csv", features=["a"])


@pytest.mark.parametrize("features", [["a"], None])
def test_a_missing_header_is_named(tmp_path, features):
    (tmp_path / "a.csv").write_text("1.5,2.5,g\n1.1,2.9,h\n")
    with pytest.raises(UserError, match="has no header"):
        read_events(tmp_path / "a.csv", features=features)


def random_table(rng, path):
    """Its first column counts the rows."""
    rows = [[row, rng.uniform(-9, 9), rng.choice(NOTES)] for row in range(rng.randint(3, 30))]
    with path.open("w", newline="", encoding=rng.choice(["utf-8", "utf-8-sig"])) as file:
        csv.writer(
            file,
            delimiter=rng.choice(",;\t|"),
            lineterminator=rng.choice(["\n", "\r\n"]),
            quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
        ).writerows([["row", "x", "note"], *rows])
    return rows


def test_fuzz_any_table_is_read_as_it_was_written(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_events, "CHUNK_CELLS", 30)
    for seed in range(100):
        rows = random_table(random.Random(seed), tmp_path / "a.csv")
        events = read_events(tmp_path / "a.csv", features=["row"])
        assert events.fillna({"note": ""}).to_numpy().tolist() == rows, seed


def test_fuzz_damage_is_refused_in_one_line_or_loses_no_other_row(tmp_path):
    path, refused = tmp_path / "a.csv", 0
    for seed in range(300):
        rng = random.Random(seed)
        rows, text = random_table(rng, path), bytearray(path.read_bytes())
        place = rng.randrange(len(text))
        damage = rng.choice([b'"', b'"', b",", b";", b"\n", b"\r", b"\0", b"\xff", b"(", b""])
        text[place : place + rng.randint(0, 1)] = damage
        path.write_bytes(text)
        try:
            found = set(read_events(path, features=["row"])["row"])
        except UserError as error:
            assert str(error).startswith(str(path)) and "\n" not in str(error), seed  # noqa: PT017, PT018
            refused += 1
        else:
            assert len(set(range(len(rows))) - found) <= 1, seed
    assert 30 < refused < 270
