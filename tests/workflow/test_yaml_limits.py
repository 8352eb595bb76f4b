import sys

import pytest
from running import ROOT, run

from quarkring import UserError
from quarkring.tagging.simulation.parameters import load_detector
from quarkring.workflow.config.loading import check_yaml_text


def exploding(form):
    aliases = (", ".join([f"*a{level}"] * 9) for level in range(12))
    lines = (f"a{level}: &a{level} {form % each}" for level, each in enumerate(aliases, 1))
    return "\n".join(["a0: &a0 {x: 1}", *lines])


@pytest.mark.parametrize("read", [check_yaml_text, load_detector])
@pytest.mark.parametrize(
    "text",
    ["a: &a {b: *a}", "a: &a [*a]", "[" * 600, exploding("[%s]"), exploding("{<<: [%s]}")],
    ids=["mapping", "list", "deep", "lists", "merges"],
)
def test_endless_yaml_is_refused_in_one_line(tmp_path, read, text):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(UserError, match=r"^\S*mine\.yaml.*alias.*$"):
        read(tmp_path / "mine.yaml")


def test_an_ordinary_alias_is_accepted(tmp_path):
    text = (ROOT / "resources/detector.yaml").read_text().partition("not_modelled:")[0]
    (tmp_path / "mine.yaml").write_text(f"{text}not_modelled: [&a photons, *a]")
    check_yaml_text(tmp_path / "mine.yaml")
    assert load_detector(tmp_path / "mine.yaml").not_modelled == ["photons", "photons"]


def test_the_command_checks_before_snakemake_follows_an_alias(tmp_path):
    (tmp_path / "mine.yaml").write_text("tagging: &a {models: *a}")
    words = [sys.executable, "-m", "quarkring.workflow.command", "--configfile", "mine.yaml"]
    [line] = run(words, tmp_path, succeeds=False, PYTHONPATH=str(ROOT / "scripts")).splitlines()
    assert line.startswith("Config error: mine.yaml, line 1")
