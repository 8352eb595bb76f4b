"""What becomes of the tagged files of earlier runs."""

from pathlib import Path

import pytest

from quarkring.workflow.results import publish_tags

FOLDER = Path("results/tagging/bdt/applied")


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tag(model, **inputs):
    """The names and contents of the tags that are in place, and the contents of those moved."""
    Path("model.npz").write_text(model)
    for name, file in inputs.items():
        Path("source").write_text(f"{file} by {model}")
        publish_tags("source", FOLDER / f"{name}.parquet", "model.npz", inputs)
    moved = {file.read_text() for file in Path("results/superseded").rglob("*.parquet")}
    return {file.stem: file.read_text() for file in FOLDER.iterdir()}, moved


def test_earlier_tags_stay_while_their_model_does():
    tag("old", a="a.root")
    (FOLDER / "mine.parquet").write_text("mine")
    kept = {"a": "a.root by old", "b": "b.root by old", "mine": "mine"}
    assert tag("old", b="b.root") == (kept, set())
    expected = {"b": "b.root by new", "mine": "mine"}, {"a.root by old", "b.root by old"}
    assert tag("new", b="b.root") == expected


def test_an_input_never_has_tags_under_two_names():
    tag("old", a="a.root")
    assert tag("old", renamed="a.root") == ({"renamed": "a.root by old"}, {"a.root by old"})
