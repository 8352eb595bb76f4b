import numpy as np
import pandas as pd
import pytest
from event_samples import NAMES, save
from numpy.testing import assert_array_equal
from track_samples import measured_events

from quarkring import TrackTagger, UserError, read_events
from quarkring.learn.padding import float_rows
from quarkring.learn.track_names import track_features
from quarkring.tagging.events.layouts import LAYOUTS
from quarkring.tagging.events.read import stream_features

both_layouts = pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.name)


def features(frame, path, layout, **options):
    return read_events(save(frame, path), **options)[list(layout.feature_names)].to_numpy()


@both_layouts
@pytest.mark.parametrize(("filler", "mask"), [(0, None), (0, 0), (-999, -999), (-1, -1)])
def test_every_padding_gives_the_same_features(tmp_path, layout, filler, mask):
    raw, path = measured_events(60, layout), tmp_path / "a.parquet"
    expected = features(raw, path, layout)
    assert (expected == 0).any()  # numbers of hits
    assert_array_equal(features(raw.fillna(filler), path, layout, mask_value=mask), expected)
    [(streamed, _)] = stream_features(path, layout.feature_names, mask_value=mask)
    assert_array_equal(streamed, expected)


@both_layouts
def test_probabilities_of_zero_stay_in_an_event_that_has_nan(tmp_path, layout):
    """A clear pion has such IDs in a file that was written with a few decimals."""
    raw = measured_events(1, layout)
    track = [name for name in raw if name.endswith(", 1)")]
    raw[track] = [[0 if "ID" in name or "CDC" in name else 1 for name in track]]
    found = read_events(save(raw, tmp_path / "a.parquet"))
    assert (found.filter(regex=r"pos.*(ID|CDC\)), 1") == 0).all(axis=None)
    names = layout.feature_names
    assert_array_equal(float_rows(found, names), found[list(names)])


@both_layouts
@pytest.mark.parametrize("filler", [-999, -1, 999])
def test_a_mask_that_is_not_named_is_refused(tmp_path, layout, filler):
    with pytest.raises(
        UserError, match=rf'data row \d+: ".*" is {filler}, .*mask_value to {filler}'
    ):
        read_events(save(measured_events(9, layout).fillna(filler), tmp_path / "a.parquet"))


@pytest.mark.parametrize(
    ("variable", "mask"),
    [
        ("kaonID", -99),
        ("kaonID", -1),
        ("muonID", 999),
        ("chiProb", 1e30),
        ("nCDCHits", -1),
        ("dz", -999),
    ],
)
def test_a_mask_in_one_cell_is_refused_unless_its_row_is_cut(tmp_path, variable, mask):
    events = measured_events(9).assign(row=range(9))
    events.loc[4, track_features([variable])[0]] = mask
    events.loc[3, list(track_features(["dz", "chiProb"])[:10:5])] = [-1234.5, -1]  # a failed fit
    path = save(events, tmp_path / "a.parquet")
    with pytest.raises(UserError, match=rf'row 5: .*{variable}, 1\)" is .*mask_value'):
        read_events(path)
    assert len(read_events(path, cut="row != 4")) == 8


def test_a_table_keeps_its_zeros_and_can_have_a_mask(tmp_path):
    path = save(pd.DataFrame({"x": [0, -999], "y": [0, 2]}), tmp_path / "a.csv")
    assert_array_equal(
        read_events(path, features=["x", "y"], mask_value=-999), [[0, 0], [np.nan, 2]]
    )


def test_the_track_tagger_learns_and_votes_alike_with_either_padding():
    raw = measured_events(80)
    padded, flavour = raw.fillna(0), raw["qrCombined"]
    small = {"landmarks": (4, 4, 4), "modes": 3, "members": 1, "epochs": 1}
    votes = TrackTagger(0, **small).fit(raw, flavour).decision_function(raw)
    tagger = TrackTagger(0, **small).fit(padded, flavour)
    assert np.ptp(votes) > 0
    assert_array_equal(tagger.decision_function(raw), votes)
    assert_array_equal(tagger.decision_function(padded[NAMES].to_numpy()), votes)
    assert not padded.isna().any(axis=None)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["a.root", "a.parquet"])
@pytest.mark.parametrize("bits", [np.uint32(0x7FA00000), np.uint64(0x7FF4000000000000)])
def test_signalling_nan_is_missing_without_a_warning(tmp_path, name, bits):
    import pyarrow as pa
    import pyarrow.parquet as pq

    x = np.array([bits, 0], bits.dtype).view(f"f{bits.itemsize}")
    if name == "a.root":
        save(pd.DataFrame({"x": x, "other": x}), tmp_path / name)
    else:
        pq.write_table(pa.table({"x": x, "other": x}), tmp_path / name)
    events = read_events(tmp_path / name, features=["x"], cut="not 2 * x > 1")
    for column in events:
        assert_array_equal(events[column].to_numpy().astype(float) + 1, [np.nan, 1])
