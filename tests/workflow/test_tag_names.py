"""The name of a tagged file never comes to mean another input."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from running import ROOT

from quarkring.paths import EventSource
from quarkring.workflow.plan.apply import tag_names
from quarkring.workflow.plan.targets import Plan
from quarkring.workflow.results import publish_tags

FILES = [
    "x.root",
    "x.csv",
    "x.root.csv",
    "a/x.root",
    "a/x.csv",
    "b/x.root",
    "/a/x.root",
    "../x.root",
]
SOURCES = st.builds(EventSource, st.sampled_from(FILES), st.sampled_from([None, "t", "t/u", "t_u"]))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(SOURCES, max_size=5, unique=True), max_size=5))
def test_no_history_gives_a_name_to_two_inputs(runs):
    taken = {}
    for sources in runs:
        named = tag_names(sources, taken.get)
        assert len(named) == len(sources)
        for name, source in named.items():
            assert taken.setdefault(name, str(source)) == str(source)
            assert ".." not in Path(name).parts
            assert not Path(name).is_absolute()
        assert tag_names(sources[::-1], taken.get) == named


@pytest.fixture
def apply(tmp_path, monkeypatch):
    """Plan and publish, with each input's name for its tags. Gives all that is under applied/."""
    monkeypatch.chdir(tmp_path)
    Path("m.npz").touch()

    def run(*files):
        for file in map(Path, files):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(str(file))
        plan = Plan(ROOT, {"tagging": {"apply": list(files), "apply_with": "m.npz"}})
        inputs = {name: str(source) for name, source in plan.apply.files.items()}
        folder = Path("results/tagging/m/applied")
        assert set(plan.results("apply")) == {f"{folder}/{name}.parquet" for name in inputs}
        for name, file in inputs.items():
            publish_tags(file, folder / f"{name}.parquet", "m.npz", inputs)
        found = (file.relative_to(folder) for file in folder.rglob("*.parquet"))
        return {str(file.with_suffix("")): (folder / file).read_text() for file in found}

    return run


def test_colliding_stems_mirror_their_folders_in_this_run_and_in_later_ones(apply):
    a, b, c = (f"data/{folder}/Dpi.root" for folder in "abc")
    assert apply(b, f"./{b}") == {"Dpi": b}
    assert apply(c) == {"Dpi": b, "data/c/Dpi": c}
    assert apply(a, b, c) == {"data/a/Dpi": a, "data/b/Dpi": b, "data/c/Dpi": c}
    assert "Dpi" not in apply(a)


def test_a_name_holds_nothing_that_snakemake_would_expand():
    named = tag_names([EventSource("run{7}.root"), EventSource("run<7>.root")], {}.get)
    assert len(named) == 2
    assert all(name.startswith("run_7_") for name in named)
