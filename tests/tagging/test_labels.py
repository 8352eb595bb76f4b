import numpy as np
import pandas as pd
import pytest
from event_samples import deep_events, save

from quarkring import UserError, read_events


@pytest.fixture
def flavours(tmp_path):
    """Of files with these labels, with 0 for a row that has no flavour."""

    def read(*files, label="qrCombined", tracks=False, **options):
        for index, labels in enumerate(files):
            frame = (
                deep_events(len(labels)).drop(columns="qrCombined") if tracks else pd.DataFrame()
            )
            save(frame.assign(**{label: labels}, x=1.0), tmp_path / f"{index}.parquet")
        features = None if tracks else ["x"]
        events = read_events(f"{tmp_path}/*", label=label, features=features, **options)
        return np.nan_to_num(events["flavour"]).tolist()

    return read


@pytest.mark.parametrize("options", [{}, {"label": "qrMC", "tracks": True}])
def test_a_prepared_file_beside_a_raw_one_needs_its_convention_stated(flavours, options):
    files = [1, 0], [1, -1, 0]
    with pytest.raises(UserError, match=r"0\.parquet has 0 and no -1.*label_convention"):
        flavours(*files, **options)
    assert flavours(*files, label_convention="prepared", **options) == [1, -1, 1, -1, 0]
    assert flavours(*files, label_convention="raw", **options) == [1, 0, 1, -1, 0]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (([1, 0], [-1, 0]), [1, 0, -1, 0]),
        (([1, 0], [-1]), [1, 0, -1]),
        (([1, 1], [0, 0]), [1, 1, -1, -1]),
        (([1, -1], [0, 0]), [1, -1, 0, 0]),
        (([1, -1], [0, 1, 2]), [1, -1, 0, 1, 0]),
    ],
)
def test_files_that_are_split_by_flavour_or_unmatched(flavours, files, expected):
    assert flavours(*files) == expected


def test_prepared_files_split_by_flavour_are_not_taken_for_raw(flavours):
    with pytest.raises(UserError, match=r"2\.parquet has 0"):
        flavours([1, -1], [1], [0])


@pytest.mark.parametrize("tracks", [False, True])
@pytest.mark.parametrize(("value", "sign"), [(0, -1), (-1, -1), (1, 1), (False, -1), (True, 1)])
def test_one_class_keeps_its_sign(flavours, tracks, value, sign):
    assert flavours([value] * 2, label="isSignal", tracks=tracks) == [sign] * 2


def test_an_ntuple_of_only_zeros_is_unmatched(flavours):
    assert flavours([0, 0], tracks=True) == [0, 0]
    assert flavours([0, 0], tracks=True, label_convention="prepared") == [-1, -1]
    assert flavours([0, 0]) == [-1, -1]  # it has no event numbers, like basf2's prepared files
    assert flavours([0] * 30, [1], tracks=True) == [-1] * 30 + [1]


def test_an_ntuple_of_only_zeros_adds_no_anti_b0_to_a_prepared_file(flavours):
    assert flavours([0, 1], [0], tracks=True) == [-1, 1, -1]
    with pytest.raises(UserError, match=r"1\.parquet has only 0.*label_convention"):
        flavours([0, 1], [0] * 30, tracks=True)


def test_zero_is_not_taken_for_the_greater_class_beside_minus_one(flavours):
    with pytest.raises(UserError, match=r'row 2: "qrMC" is 0.*label_convention'):
        flavours([-1, 0], label="qrMC")
    assert flavours([-1, 0], label="qrMC", label_convention="raw") == [-1, 0]
    assert flavours([-1, 0], label="qrMC", label_convention=[-1, 0]) == [-1, 1]


def test_a_cut_that_leaves_one_class_does_not_change_its_sign(flavours):
    assert flavours(["b", "s"], label="kind", cut="kind == 'b'") == [-1]


@pytest.mark.parametrize(("value", "pair"), [("b", ["b", "s"]), (511, ["511", "-511"])])
def test_one_class_of_unknown_sign_needs_both_labels(flavours, value, pair):
    with pytest.raises(UserError, match=r"only one class.*label_convention"):
        flavours([value], label="kind")
    assert flavours([value], label="kind", label_convention=pair) == [-1]


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ("rwa", "must be 'auto'"),
        (None, "must be 'auto'"),
        ([1, 1.0], "give two labels"),
        ([0, 1], 'row 3: "y" is "7"'),
    ],
)
def test_a_wrong_convention_is_refused(flavours, stated, message):
    with pytest.raises(UserError, match=message):
        flavours([0, 1, 7], label="y", label_convention=stated)
