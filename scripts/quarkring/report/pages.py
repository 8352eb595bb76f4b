"""Filling the templates in resources/report. Everything that they insert is escaped."""

import base64
import json
import math
import platform
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml
from markupsafe import Markup, escape

from quarkring import __version__
from quarkring.learn.hardware import hardware_cost
from quarkring.report.tables import read_table
from quarkring.studies.labels import axis_label, value_label
from quarkring.workflow.job_records import costs

PARTS = ("answer", "body", "audit", "record")
LIBRARIES = (
    *("snakemake", "numpy", "numba", "scikit-learn", "lightgbm", "qiskit", "qiskit-aer"),
    *("thewalrus", "accelerator-toolbox", "pythia8mc"),
)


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

    def add(self, folder: str, name: str, caption: str) -> str:
        """Gives the image as the page holds it."""
        image = Path(folder, f"{name}.png").read_bytes()
        (self.folder / f"{name}.png").write_bytes(image)
        (self.folder / f"{name}.html").write_text(f"<p>{escape(caption)}</p>", "utf-8")
        return f"data:image/png;base64,{base64.b64encode(image).decode()}"


def _template(folder: Path, name: str, **functions: Any) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= functions | {
        "csv": lambda path: read_table(path).to_dict("records"),
        "json": lambda *parts: json.loads(Path(*parts).read_bytes()),
        "parquet": pd.read_parquet,
        "resource": lambda name: yaml.safe_load((folder.parent / name).read_bytes()),
        "hardware_cost": hardware_cost,
        "axis_label": axis_label,
        "value_label": value_label,
        "percent": _percent,
    }
    environment.filters["count"] = lambda value: "–" if pd.isna(value) else f"{int(value):,}"
    environment.filters["setting"] = lambda value: json.dumps(value, ensure_ascii=False)
    environment.filters["typeset"] = _typeset
    return environment.get_template(f"{name}.html")


def write_section(
    output: Any, templates: Path, settings: Mapping[str, Any], inputs: Mapping[str, Any]
) -> None:
    """A section's template defines its `title` and a macro for each of `PARTS`."""
    template = _template(templates, settings["template"], image=_Gallery(output.gallery).add)
    module: Any = template.make_module({"input": inputs, **settings})
    parts = {part: str(getattr(module, part)()).strip() for part in PARTS}
    section = {"id": settings["template"], "title": module.title, **parts}
    Path(output.section).write_text(json.dumps(section))


def write_page(path: str | Path, templates: Path, sections: Sequence[str]) -> None:
    page = _template(templates, "page").render(
        sections=[json.loads(Path(section).read_bytes()) for section in sections],
        versions={"Python": platform.python_version(), "quarkring": __version__}
        | {name: metadata.version(name) for name in LIBRARIES},
        costs=costs(sections),
    )
    Path(path).write_text(page, "utf-8")
