import json
import re

import numpy as np
import pandas as pd
import pytest
from event_samples import NAMES, deep_events, flavor_class_events, root_safe, save
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from quarkring import UserError
from quarkring.learn.dataset import SPLITS, Dataset
from quarkring.learn.track_names import track_variables
from quarkring.tagging.events import formats
from quarkring.tagging.events.ingest import ingest
from quarkring.tagging.events.split import MOST_CANDIDATES, GroupSplitter, event_keys

EVENTS = deep_events(100)
DEFAULTS = {
    "test_events": None,
    "n_train": 40,
    "n_validation": 15,
    "n_test": 20,
    "label": "qrCombined",
    "weight": "__weight__",
    "features": None,
    "cut": None,
    "drop": [],
    "compare": [],
    "seed": 1,
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Ingest frames or files, each time into a new folder."""
    monkeypatch.setattr(formats, "BATCH_ROWS", 64)

    def as_file(source):
        if isinstance(source, pd.DataFrame):
            return save(source, tmp_path / f"{len(list(tmp_path.iterdir()))}.parquet")
        return source

    def run(*events, test_events=(), **options):
        options |= {"test_events": [as_file(source) for source in test_events]}
        files = [as_file(source) for source in events]
        folder = tmp_path / f"dataset{len(list(tmp_path.iterdir()))}"
        ingest(folder, events=files, **DEFAULTS | options)
        return Dataset(folder)

    return run


def accounting(dataset):
    return json.loads((dataset.folder / "accounting.json").read_text())


def origins(dataset, *splits):
    return np.concatenate([dataset.rows(s).features[:, 0] for s in splits or SPLITS]).astype(int)


def test_features_labels_weights_and_identifiers_stay_with_their_row(run):
    dataset = run(EVENTS[:70], EVENTS[70:], compare=["mbc"])
    assert dataset.names == NAMES
    assert dataset.sizes == {"test": 20, "validation": 15, "train": 40}
    assert len(set(origins(dataset))) == 75
    assert (dataset.folder / "features.f32").stat().st_size == 75 * 130 * 4
    for split in SPLITS:
        rows, source = dataset.rows(split), EVENTS.loc[origins(dataset, split)]
        assert_array_equal(rows.features, source[NAMES])
        assert_array_equal(rows.label, source["qrCombined"])
        assert_array_equal(rows.weight, source["__weight__"])
    identifiers = pd.read_parquet(dataset.identifiers)
    source = EVENTS.loc[origins(dataset, "test", "validation")]
    assert list(identifiers) == ["__experiment__", "__run__", "__event__", "mbc"]
    assert_array_equal(identifiers, source[["__experiment__", "__run__", "__event__", "Mbc"]])


def test_every_row_is_accounted_for(run):
    events = EVENTS.copy()
    events.loc[:5, "qrCombined"] = [0, 0, 2, -2, np.nan, 0]
    events.loc[6, "__weight__"] = 0
    events.loc[0, NAMES[3]] = np.inf
    dataset = run(events, cut="Mbc > 5.205")
    assert accounting(dataset) == {
        "layout": "DeepFlavorTagger",
        "labels": "raw: +1 is B0, -1 is anti-B0",
        "classes": ["anti-B0", "B0"],
        "left_out": {},
        "files": 1,
        "read": 100,
        "dropped": {
            "cut is not passed": 10,
            "label is 0 (no matched B)": 2,
            "label is ±2 (contaminated tag side)": 2,
            "label is missing": 1,
            "weight is zero": 1,
        },
        "unused": 9,
        "used": {"test": 20, "validation": 15, "train": 40},
    }
    assert all(row > 6 and row % 10 for row in origins(dataset))


@pytest.mark.parametrize("numbered", [True, False])
def test_the_order_depends_on_the_seed_alone(run, tmp_path, numbered):
    events = EVENTS if numbered else EVENTS.drop(columns=["__experiment__", "__run__", "__event__"])
    dataset = run(events)
    parts = [
        save(events[:30].rename(columns=root_safe), tmp_path / "a.root"),
        save(events[30:45], tmp_path / "b.csv", sep=";", decimal=","),
        events[45:],
    ]
    again = run(*(parts[::-1] if numbered else parts))
    for split in SPLITS:
        assert_array_equal(again.rows(split).features, dataset.rows(split).features)
    assert_array_equal(origins(run(events, n_train=65))[:75], origins(dataset))
    assert set(origins(run(events, seed=2), "test")) != set(origins(dataset, "test"))
    assert len(pd.read_parquet(dataset.identifiers)) == 35


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.integers(0, 25), min_size=1, max_size=80),
    st.tuples(*[st.integers(0, 25)] * 3),
    st.integers(0, 5),
)
def test_no_event_is_dealt_to_two_splits(events, sizes, seed):
    keys = np.array(events, np.uint64)
    splitter = GroupSplitter(np.arange(len(keys)), keys, seed)
    splits = splitter.split(*sizes)
    assert sum(len(set(keys[split])) for split in splits) == len(set(keys[np.concatenate(splits)]))
    assert all(len(set(split)) == len(split) <= n for split, n in zip(splits, sizes, strict=True))
    if sum(sizes) + 2 * (np.bincount(events).max() - 1) <= len(keys):
        assert tuple(map(len, splits)) == sizes
    for split, same in zip(splits[:2], splitter.split(*sizes[:2], 80), strict=False):
        assert_array_equal(split, same)


def test_candidates_stay_together_across_files_and_all_rows_can_be_used(run):
    event = np.arange(100) % 70
    events = EVENTS.assign(__event__=event)
    dataset = run(events[:50], events[50:], n_train=65)
    assert sum(len(set(event[origins(dataset, split)])) for split in SPLITS) == 70
    assert accounting(dataset)["unused"] == 0


def test_constant_event_numbers_identify_nothing(run):
    events = EVENTS.assign(__event__=0)
    assert accounting(run(events, n_train=65))["unused"] == 0
    dataset = run(events.assign(__candidate__=np.arange(100) % 2), n_validation=16)
    assert sum(len(set(origins(dataset, split) // 2)) for split in SPLITS) == 38


def test_numbers_that_recur_in_very_many_files_go_by_adjacency():
    keys = np.tile(np.uint64([5, 5, 6]), MOST_CANDIDATES + 1)
    mended = event_keys(keys, np.full(len(keys), -1))
    assert_array_equal(mended[0::3], mended[1::3])
    assert len(set(mended)) == 2 * (MOST_CANDIDATES + 1)


def test_test_files_are_set_apart(run, tmp_path):
    test = save(deep_events(16, first_event=90), tmp_path / "test.parquet")
    dataset = run(EVENTS, test, test_events=[test], n_train=75)
    assert sorted(origins(dataset, "test")) == list(range(90, 106))
    assert sorted(origins(dataset, "validation", "train")) == list(range(90))
    assert accounting(dataset)["dropped"] == {"event numbers also occur in the test files": 10}
    assert accounting(dataset)["read"] == 116


def test_productions_tell_equal_numbers_apart(run):
    with pytest.raises(UserError, match="__production__"):
        run(EVENTS, test_events=[EVENTS.assign(__production__=2)])
    dataset = run(EVENTS.assign(__production__=1), test_events=[EVENTS.assign(__production__=2)])
    assert accounting(dataset)["dropped"] == {}
    assert dataset.sizes["test"] == 20


@pytest.mark.parametrize(
    "asked", [{"n_train": 500}, {"n_train": 600, "n_test": 150, "n_validation": 150}]
)
def test_the_sizes_suggested_for_too_few_events_fit(run, asked):
    events = EVENTS.assign(__event__=np.arange(100) // 2)
    with pytest.raises(UserError, match="100 usable rows") as refusal:
        run(events, **asked)
    sizes = {key: int(size) for key, size in re.findall(r"(n_\w+): (\d+)", str(refusal.value))}
    assert sum(run(events, **sizes).sizes.values()) == sum(sizes.values()) >= 98


def test_shuffled_labels_leave_all_else(run):
    dataset, null = run(EVENTS), run(EVENTS, shuffle_labels=True)
    assert_array_equal(origins(null), origins(dataset))
    for split in SPLITS:
        assert null.rows(split).label.sum() == dataset.rows(split).label.sum()
        assert np.any(null.rows(split).label != dataset.rows(split).label)


def test_a_dropped_variable_need_not_be_in_the_files(run):
    dataset = run(EVENTS.drop(columns=[name for name in NAMES if "kaonID" in name]), drop=["Kid"])
    assert len(track_variables(dataset.names)) == 12
    assert not any("kaonID" in name for name in dataset.names)


def test_flavor_class_with_prepared_labels_and_no_weights(run):
    events = flavor_class_events(np.random.default_rng(0).integers(-1, 2, (80, 10)))
    dataset = run(events, events[:1].assign(qrCombined=np.nan))
    assert accounting(dataset)["labels"].startswith("prepared")
    assert dataset.rows("train").features.shape == (40, 260)
    assert set(dataset.rows("train").label) == {1, -1}
    assert set(dataset.rows("train").weight) == {1}


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
@pytest.mark.parametrize("classes", [("background", "signal"), (False, True), (9, 10), (-1.5, 0)])
def test_the_greater_label_of_any_table_is_positive(run, tmp_path, name, classes):
    table = pd.DataFrame({"x": range(100), "kind": classes * 50})
    dataset = run(save(table, tmp_path / name), features=["x"], label="kind")
    assert_array_equal(dataset.rows("train").label, origins(dataset, "train") % 2 * 2 - 1)
    assert accounting(dataset)["labels"].startswith("two classes")
    assert accounting(dataset)["classes"] == [str(label).lower() for label in classes]


def test_a_cut_can_choose_two_classes_of_three(run):
    table = pd.DataFrame({"x": range(120), "kind": pd.Categorical(list("abc") * 40)})
    with pytest.raises(UserError, match='3 classes, not two: "a", "b", "c"'):
        run(table, features=["x"], label="kind")
    dataset = run(table, features=["x"], label="kind", cut="kind != 'c'")
    assert accounting(dataset)["labels"] == 'two classes: "b" is +1, "a" is -1'


def test_a_weight_may_be_an_expression(run):
    dataset = run(EVENTS, weight="__weight__ * sqrt(`Mbc`) * (__event__ >= 10)")
    source = EVENTS.loc[origins(dataset, "train")]
    assert_array_equal(dataset.rows("train").weight, source["__weight__"] * np.sqrt(source["Mbc"]))
    assert accounting(dataset)["dropped"] == {"weight is zero": 10}
    assert set(run(EVENTS.assign(**{"w-1": 3}), weight="w-1").rows("test").weight) == {3}


def test_files_without_rows_change_nothing(run):
    dataset = run(EVENTS[:0], EVENTS[:50], pd.DataFrame(), EVENTS[50:])
    assert_array_equal(origins(dataset), origins(run(EVENTS)))


def test_two_trees_of_one_file_are_two_inputs(run, tmp_path):
    import uproot

    with uproot.recreate(tmp_path / "a.root") as file:
        for tree, rows in (("train", range(60)), ("test", range(60, 70))):
            file.mktree(tree, {"x": np.array(rows), "y": np.array(rows) % 2})
    train, test = f"{tmp_path}/a.root:train", f"{tmp_path}/a.root:test"
    dataset = run(train, test_events=[test], features=["x"], label="y")
    assert sorted(origins(dataset, "test")) == list(range(60, 70))


def test_a_test_file_is_not_trained_on_under_the_name_of_its_tree(run, tmp_path):
    events = EVENTS.drop(columns="__event__")
    test, other = save(events[::5], tmp_path / "a.root"), events.drop(events.index[::5])
    dataset = run(f"{test}:dft_variables", other, test_events=[test], n_train=65)
    assert sorted(origins(dataset)) == list(range(100))


def test_in_file_order_more_files_change_no_earlier_row(run):
    events = EVENTS.sample(frac=1, random_state=0)
    dataset = run(events[:80], in_file_order=True)
    assert_array_equal(origins(dataset), events.index[:75])
    more = run(events[:80], events[80:], n_train=65, in_file_order=True)
    assert_array_equal(origins(more)[:75], origins(dataset))


def changed(column, value):
    events = EVENTS.copy()
    events.loc[80, column] = value
    return events


def test_negative_weights_are_allowed_only_in_test_files(run):
    dataset = run(
        deep_events(60, first_event=100), test_events=[changed("__weight__", -2)], n_test=100
    )
    assert dataset.rows("test").weight.min() == -2


@pytest.mark.parametrize(
    ("events", "options", "message"),
    [
        ([EVENTS.rename(columns={"qrCombined": "qrMC"})], {}, 'has "qrMC".*tagging.label'),
        ([EVENTS, EVENTS.drop(columns=NAMES[7])], {}, r"1\.parquet has no .*tagging.drop"),
        ([EVENTS, flavor_class_events([[1] * 10])], {}, r"1\.parquet has the FlavorClass"),
        ([EVENTS[["Mbc", "qrCombined"]]], {}, "neither.*tagging.features"),
        ([EVENTS[:0], EVENTS[:0]], {}, r"0\.parquet has no rows, nor have the 1 other"),
        ([EVENTS.assign(qrCombined=-1)], {}, r"0\.parquet.*only one class"),
        ([EVENTS.assign(qrCombined=[0, 1, 1, 2] * 25)], {}, "0 could be anti-B0"),
        ([EVENTS.assign(qrCombined=["B0", "anti-B0"] * 50)], {}, r"Write \+1 for B0"),
        ([changed("qrCombined", 0.5)], {}, r'row 81: "qrCombined" is "0\.5"'),
        ([changed(NAMES[9], np.inf)], {}, "row 81.*cosTheta.*infinite.*tagging.cut"),
        ([EVENTS, changed("__weight__", -1)], {}, r"1\.parquet, data row 81.*negative"),
        ([changed("__weight__", np.nan)], {}, "row 81.*finite"),
        ([EVENTS], {"weight": "wieght"}, "tagging.weight"),
        ([EVENTS], {"weight": "my weight"}, "no column with the weight's name"),
        ([EVENTS], {"compare": ["FBDT"]}, "tagging.compare"),
        ([EVENTS], {"drop": ["pionID"]}, "tagging.drop.*kaonID"),
        ([EVENTS], {"cut": "Mbc > 6"}, "No row.*cut is not passed, 100"),
        ([EVENTS], {"features": ["Mbc", "qrCombined"]}, "is the label"),
        ([EVENTS], {"features": ["Mbc", "mbc"]}, "same column"),
        ([EVENTS], {"n_test": 1}, "tagging.n_test"),
        ([], {}, "names no file"),
    ],
)
def test_refusals_name_the_cause_and_the_remedy(run, events, options, message):
    with pytest.raises(UserError, match=message):
        run(*events, **options)
