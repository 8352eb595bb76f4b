import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from event_samples import NAMES, deep_events, flavor_class_events, root_safe, save
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from quarkring import UserError, read_events
from quarkring.learn.track_names import track_features, track_variables
from quarkring.tagging.events import csv_events, formats, parquet_footer
from quarkring.tagging.events.features import regroup
from quarkring.tagging.events.layouts import FLAVOR_CLASS, name_key
from quarkring.tagging.events.read import stream_features

EVENTS = deep_events(12, first_event=1)


def old_spelling(name):
    return name.replace("kaonID", "Kid").replace("electronID", "eid").replace("protonID", "prid")


def assert_same_events(frame):
    assert list(frame.columns[:131]) == [*NAMES, "flavour"]
    assert_array_equal(frame[NAMES].to_numpy(), EVENTS[NAMES].to_numpy(), strict=True)
    assert_array_equal(frame["flavour"], EVENTS["qrCombined"])
    assert_array_equal(frame["__event__"], EVENTS["__event__"])
    assert_array_equal(frame["__weight__"], EVENTS["__weight__"])


def test_canonical_order_is_list_variable_rank():
    assert NAMES[65 + 5 * 3 + 1] == "getVariableByRank(pi+:neg_charged, p, kaonID, 2)"
    assert track_variables(FLAVOR_CLASS.feature_names) == FLAVOR_CLASS.variables
    assert track_variables(NAMES[::-1]) is None
    assert track_variables(["x", "y"]) is None


def test_every_spelling_has_one_key_and_no_two_columns_share_it():
    names = [*NAMES, *FLAVOR_CLASS.columns(FLAVOR_CLASS.variables), "__production__"]
    assert len({name_key(name) for name in names}) == len(names)
    assert [name_key(root_safe(name)) for name in names] == [name_key(name) for name in names]


@pytest.mark.parametrize(
    ("name", "rename", "options"),
    [
        ("a.parquet", str, {"row_group_size": 5}),
        ("a.parquet", lambda name: name.replace(" ", ""), {}),
        ("a.parquet", old_spelling, {}),
        ("a.root", root_safe, {}),
        ("a.root", str, {"tree": "only"}),
        ("a.csv", root_safe, {"index": True}),
        ("a.csv", str.upper, {"na_rep": "#N/A"}),
        ("a.csv", str, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}),
        ("a.csv", str, {"decimal": ",", "lineterminator": "\r\n"}),
        ("a.tsv", str, {"sep": "\t", "na_rep": "nan"}),
        ("a.csv.gz", str, {}),
    ],
)
def test_every_form_gives_the_same_events(tmp_path, name, rename, options):
    frame = EVENTS.sample(frac=1, axis=1, random_state=0).rename(columns=rename)
    assert_same_events(read_events(save(frame, tmp_path / name, **options)))


def test_csv_with_title_empty_rows_and_repeated_header(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_events, "CHUNK_CELLS", 500)
    header, *rows = (
        EVENTS.assign(note="two;\nlines")
        .to_csv(sep=";", decimal=",", index=False, lineterminator="\r")
        .split("\r")
    )
    empty = ";" * header.count(";")
    lines = ["sep=;", f"Run 7, exported{empty}", "", header, *rows[:5], empty, header, *rows[5:]]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    assert_same_events(read_events(tmp_path / "a.csv"))


def test_csv_from_numpy_has_unquoted_commas_in_its_header(tmp_path):
    np.savetxt(tmp_path / "a.csv", EVENTS.to_numpy(), delimiter=",", header=",".join(EVENTS))
    assert_same_events(read_events(tmp_path / "a.csv"))


def test_root_trees(tmp_path):
    import uproot

    path = tmp_path / "a.root"
    with uproot.recreate(path) as file:
        file.mktree("one", {"x": "f8", "many": "var * float64"}).extend(
            {"x": [1.0, 2.0], "many": [[1.0], []]}
        )
        file.mktree("persistent", {"FileMetaData": "i4"})
    assert read_events(path, features=["x"]).to_dict("list") == {"x": [1, 2], "nmany": [1, 0]}
    with pytest.raises(UserError, match='"many" holds several values in a row'):
        read_events(path, features=["many"])
    with uproot.update(path) as file:
        file.mktree("in/two", {"x": "f8"}).extend({"x": [7.0]})
    with pytest.raises(UserError, match=r'trees "one", .*"in/two"\. Choose one .*a\.root:one'):
        read_events(path, features=["x"])
    both = read_events([f"{tmp_path}/*.root:in/two", f"{path}:one"], features=["x"])
    assert list(both["x"]) == [7, 1, 2]
    with pytest.raises(UserError, match='no tree "three"'):
        read_events(f"{path}:three", features=["x"])
    with uproot.recreate(path) as file:
        file.mktree("two", {"x": "f8"})
        file.mkrntuple("dft_variables", {"x": np.array([3.0, 4.0]), "y": np.array([5, 6])})
    assert read_events(path, features=["x"]).to_dict("list") == {"x": [3, 4], "y": [5, 6]}


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.sampled_from([1, -1, 0, np.nan]), min_size=10, max_size=10))
def test_regrouping_keeps_the_five_fastest_tracks_of_each_charge(charges):
    tracks = np.array([charges, np.arange(10), 10 + np.arange(10)], np.float32)[..., None]
    found = regroup(tracks).reshape(2, 2, 5)
    for side, sign in enumerate((1, -1)):
        ranks = ([rank for rank in range(10) if charges[rank] == sign] + [np.nan] * 5)[:5]
        assert_array_equal(found[side], [ranks, np.add(ranks, 10)])


def test_flavor_class_is_regrouped_by_charge(tmp_path):
    events = flavor_class_events([[-1, 1, -1] + [0] * 7, [1] * 7 + [np.nan] * 3])
    path = save(events.rename(columns=root_safe), tmp_path / "a.parquet")
    frame = read_events(path)
    assert tuple(frame.columns) == (*FLAVOR_CLASS.feature_names, "flavour", "qrCombined")
    tracks = frame.iloc[:, :260].to_numpy().reshape(2, 2, 26, 5)
    assert_array_equal(tracks[0, :, 0, :3], [[102, np.nan, np.nan], [101, 103, np.nan]])
    assert_array_equal(tracks[1, 0, 25], [2601, 2602, 2603, 2604, 2605])
    assert_array_equal(frame["flavour"], [-1, 1])
    names = list(track_features(["kaonID", "dzdiff"]))
    [(features, identifiers)] = stream_features(path, names)
    assert_array_equal(features, frame[names])
    assert identifiers.shape == (2, 0)
    with pytest.raises(UserError, match=r"no column .*nCDCHits"):
        stream_features(path, NAMES)


def test_labels_are_decided_for_all_files_and_no_row_is_lost(tmp_path):
    save(EVENTS[:3].assign(qrCombined=[1, 0, 0]), tmp_path / "1.csv")
    save(EVENTS[3:7].assign(qrCombined=[-1, 2, -2, np.nan]), tmp_path / "2.parquet")
    save(EVENTS[7:8].drop(columns="qrCombined"), tmp_path / "3.parquet")
    assert_array_equal(read_events(tmp_path / "1.csv")["flavour"], [1, -1, -1])
    assert_array_equal(read_events(f"{tmp_path}/*")["flavour"].fillna(0), [1, 0, 0, -1, 0, 0, 0, 0])
    assert "flavour" not in read_events(tmp_path / "3.parquet")


def test_streaming_keeps_order_and_identifiers(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "BATCH_ROWS", 5)
    path = save(EVENTS.drop(columns=["qrCombined", NAMES[-1]]), tmp_path / "a.parquet")
    names = list(track_features(["dz", "useCMSFrame(p)"]))
    features, identifiers = zip(*stream_features(path, names), strict=True)
    assert [len(batch) for batch in features] == [5, 5, 2]
    assert_array_equal(np.concatenate(features), EVENTS[names].to_numpy(), strict=True)
    expected = EVENTS[["__experiment__", "__run__", "__event__"]]
    pd.testing.assert_frame_equal(pa.concat_tables(identifiers).to_pandas(), expected)


@pytest.mark.parametrize("name", ["a.parquet", "a.root", "a.csv", "a.csv.gz"])
def test_truncated_and_empty_files_are_named(tmp_path, name):
    path = save(EVENTS, tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(UserError, match=f"{name}.*truncated"):
        read_events(path)
    path.write_bytes(b"")
    with pytest.raises(UserError, match=f"{name} is empty"):
        read_events(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"x,y\n", "no rows"),
        (b"1,2\n3,4\n", "no header"),
        (b"x,z\n1,2\n", 'no column "y"'),
        (b"x,y,y\n1,2,3\n", '2 columns that could be "y"'),
        (b"x,y\n1,2\n3,4 GeV\n", 'row 2: "4 GeV" in column "y"'),
        (b'x,y\n"1,234",2\n', '"1,234" in column "x"'),
        (b"x;y\n0,5;1.234\n", '"1.234" in column "y"'),
        (b"x,y\n1,2\n3,-inf\n", 'row 2: "y" is infinite'),
        (b"x,y\n1,1e300\n", 'row 1: "y" is infinite'),
        ("x,y\n1,2\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(UserError, match=rf"a\.csv.*{message}"):
        read_events(tmp_path / "a.csv", features=["x", "y"])


def test_a_colon_in_a_name_chooses_no_tree(tmp_path):
    path = save(EVENTS, tmp_path / "12:30.parquet")
    assert_same_events(read_events(f"{tmp_path}/*:30.parquet"))
    with pytest.raises(UserError, match="not a ROOT file"):
        read_events(f"{path}:tree")


def test_all_of_basf2s_escapes():
    escapes = "sp cm cl eq st gt pt pl mi bo bc co cc so sc to tc ha ci do pa pr em qm sm hs mu sl"
    escapes += " bl sq dq ti da pi am at"
    signs = " ,:=<>.+-(){}[]`´^°$§%!?;#*/\\'\"~-|&@"
    for escape, sign in zip(escapes.split(), signs, strict=True):
        assert name_key(f"a__{escape}b") == name_key(f"a{sign}b")


@pytest.mark.parametrize("name", ["0.parquet", "0.root", "0.csv"])
def test_a_file_without_rows_among_others(tmp_path, name):
    save(EVENTS[["Mbc"]][:0], tmp_path / name)
    save(EVENTS, tmp_path / "1.parquet")
    assert_same_events(read_events(f"{tmp_path}/*", cut="__event__ > 0"))


@pytest.mark.parametrize("part_bytes", [100, 100_000, 10**7])
def test_a_large_footer_is_read_in_parts(tmp_path, monkeypatch, part_bytes):
    monkeypatch.setattr(parquet_footer, "WHOLE_BYTES", 0)
    monkeypatch.setattr(parquet_footer, "PART_BYTES", part_bytes)
    path = save(EVENTS.assign(note="text"), tmp_path / "a.parquet", row_group_size=1)
    groups = [part.num_row_groups for part in parquet_footer.footer_parts(path)]
    assert sum(groups) == 12
    assert max(groups) <= 1 + part_bytes // 10_000
    assert_same_events(read_events(path))


def test_a_large_footer_has_many_groups_or_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_footer, "WHOLE_BYTES", 0)
    path = save(pd.DataFrame({"x": range(300)}), tmp_path / "a.parquet", row_group_size=1)
    assert list(read_events(path, features=["x"])["x"]) == list(range(300))
    whole = path.read_bytes()
    (tmp_path / "b.parquet").write_bytes(whole[:-9000] + b"\x99" * 8992 + whole[-8:])
    with pytest.raises(UserError, match="damaged"):
        read_events(tmp_path / "b.parquet", features=["x"])


def test_one_name_needs_no_list_and_a_mask_is_one_number(tmp_path):
    path = save(EVENTS, tmp_path / "a.parquet")
    assert read_events(path, features="Mbc").columns[0] == "Mbc"
    assert read_events(path, drop="dz").equals(read_events(path, drop=["dz"]))
    with pytest.raises(UserError, match="give one number"):
        read_events(path, mask_value=[-999, -1])


def test_a_glob_must_match(tmp_path):
    with pytest.raises(UserError, match=r"no file matches .*\*\.root"):
        read_events(f"{tmp_path}/*.root")


@pytest.fixture(scope="module", params=["a.csv", "a.parquet"])
def table(request, tmp_path_factory):
    columns = {
        "row": range(4),
        "x": np.float32([-2, 0.1, 3, np.nan]),
        "f(a, b)": [0, 1, 0, 1],
        "kind": ["a && b", "c", "c", None],
    }
    return save(pd.DataFrame(columns), tmp_path_factory.mktemp("cut") / request.param)


@pytest.mark.parametrize(
    ("cut", "rows"),
    [
        ("-3 < x < 1", [0, 1]),
        ("x == 0.1", [1]),
        ("abs(x) > 1 && !(row == 0)", [2]),
        ("[x < 0 or x > 1] AND\n row != 2", [0]),
        ("x > 1 || `f(a,b)` == 1", [1, 2, 3]),
        ("not x > 0", [0, 3]),
        ("x", [0, 1, 2]),
        ("isNAN(x) | (2 * x^2 - 1 == 7)", [0, 3]),
        ("kind == 'a && b'", [0]),
        ("'c' != kind", [0, 3]),
    ],
)
def test_cuts(table, cut, rows):
    assert list(read_events(table, features=["row"], cut=cut)["row"]) == rows


@pytest.mark.parametrize(
    "cut",
    ["print(x)", "x.real > 0", "x = 1", "x + 1", "1 < 2", "x in (1, 2)", "f(a, b) > 0", "y > 0"],
)
def test_anything_else_is_no_cut(table, cut):
    with pytest.raises(UserError, match="cut"):
        read_events(table, features=["row"], cut=cut)


def test_parquet_needs_neither_the_root_nor_the_csv_library(tmp_path):
    code = (
        f"import sys; sys.path[:0] = {sys.path!r}; "
        "from quarkring.tagging.events import ingest, read as events;"
        f"list(events.stream_features({str(save(EVENTS, tmp_path / 'a.parquet'))!r}, ['Mbc']));"
        "print({'uproot', 'pyarrow.csv'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
