"""Filling the templates in resources/report. Everything that they insert is escaped."""

import base64
import csv
import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml
from markupsafe import Markup, escape

from quarkring.report.tables import read_table

PARTS = ("answer", "overview", "body", "audit", "record")


def _percent(value: float, error: float | None = None, digits: int = 1) -> str:
    if math.isnan(value):
        return "–"
    text = f"{100 * value:.{digits}f}".replace("-", "−")
    return text if error is None else f"{text} ± {100 * error:.{digits}f}"


def _typeset(text: str) -> Markup:
    return escape(text).replace("ε_eff", Markup("ε<sub>eff</sub>"))


class _Gallery:
    """A section's figures and captions as files, which is how `snakemake --report` takes them."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.folder.mkdir()

    def add(self, stem: str, name: str, caption: str) -> str:
        """Gives the image as the page holds it."""
        image = Path(f"{stem}.png").read_bytes()
        (self.folder / f"{name}.png").write_bytes(image)
        (self.folder / f"{name}.html").write_text(f"<p>{escape(caption)}</p>", "utf-8")
        return f"data:image/png;base64,{base64.b64encode(image).decode()}"


def _template(path: Path, **functions: Any) -> jinja2.Template:
    folder = path.parent
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= functions | {
        "csv": lambda path: read_table(path).to_dict("records"),
        "frame": read_table,
        "json": lambda *parts: json.loads(Path(*parts).read_bytes()),
        "parquet": pd.read_parquet,
        "resource": lambda name: yaml.safe_load((folder.parent / name).read_bytes()),
        "percent": _percent,
    }
    environment.filters["count"] = lambda value: "–" if pd.isna(value) else f"{int(value):,}"
    environment.filters["setting"] = lambda value: json.dumps(
        value, ensure_ascii=False, sort_keys=True
    )
    environment.filters["typeset"] = _typeset
    return environment.get_template(path.name)


def write_section(path: Path, gallery: Path, template: Path, values: Mapping[str, Any]) -> None:
    """A section's template defines its `title` and a macro for each of `PARTS`.

    Its body is a series of subsections that each start with an <h3>, under which a page folds them.
    """
    module: Any = _template(template, image=_Gallery(gallery).add, **values).module
    parts = {part: str(getattr(module, part)()).strip() for part in PARTS}
    pieces = re.split(r"<h3>(.*?)</h3>", parts.pop("body"))[1:]
    body = [
        {
            "id": re.sub(r"\W+", "-", f"{template.stem} {title}".lower()),
            "title": title,
            "text": text,
        }
        for title, text in zip(pieces[::2], pieces[1::2], strict=True)
    ]
    path.write_text(json.dumps({"id": template.stem, "title": module.title, "body": body, **parts}))


def write_page(
    path: Path,
    template: Path,
    sections: Sequence[str],
    versions: Mapping[str, str],
    benchmarks: Sequence[Sequence[str]],
    quantum: bool,
) -> None:
    page = _template(template).render(
        sections=[json.loads(Path(section).read_bytes()) for section in sections],
        versions=versions,
        quantum=quantum,
        costs=_costs(benchmarks),
    )
    path.write_text(page, "utf-8")


def plain_answers(sections: Sequence[str]) -> str:
    """The paragraphs with which a page opens, as a line of text each."""
    answers = "".join(json.loads(Path(section).read_bytes())["answer"] for section in sections)
    lines = (Markup(text).striptags() for text in answers.replace("<sub>", "_").split("</p>"))
    # A name from a user's file must not reach the terminal as a control sequence.
    return "".join(f"{''.join(filter(str.isprintable, line))}\n" for line in lines if line)


def _costs(benchmarks: Sequence[Sequence[str]]) -> list[dict[str, Any]]:
    """The jobs, seconds and peak memory of each rule, from the record of each job."""
    jobs = []
    for rule, file in benchmarks:
        with suppress(FileNotFoundError, StopIteration), Path(file).open() as table:
            jobs.append({"rule": rule} | next(csv.DictReader(table, delimiter="\t")))
    table = pd.DataFrame(jobs, columns=["rule", "s", "max_rss"]).set_index("rule")
    by_rule = table.apply(pd.to_numeric, errors="coerce").groupby("rule")
    costs = by_rule.agg(jobs=("s", "size"), seconds=("s", "sum"), megabytes=("max_rss", "max"))
    return costs.sort_values("seconds", ascending=False).reset_index().to_dict("records")
