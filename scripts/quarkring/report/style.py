"""The one plot style of both studies."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, YELLOW, BLACK = PALETTE = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#F0E442",
    "#000000",
)
# Paul Tol's muted colours, made for the same readers, where those run out.
WINE, OLIVE, INDIGO, TEAL = "#882255", "#999933", "#332288", "#44AA99"
DEFAULT_MODELS = {
    "vqc_angle": VERMILION,
    "ann": INDIGO,
    "vqc_amplitude": OLIVE,
    "vqc_lbfgs": WINE,
    "ann_108": TEAL,
    "gaussian": BLUE,
    "qubit": ORANGE,
    "tracks": GREEN,
    "dnn": PURPLE,
    "gaussian_deep": SKY,
    "gaussian_tracks": VERMILION,
    "svm": OLIVE,
    "bdt": BLACK,
}
GUIDE = "0.45"
MARKERS = "osD^vP<X>*h"  # which tell models apart where colours repeat, and in grey print
_SOURCE = ContextVar("source", default="")

STYLE: Any = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # TrueType, which journals ask for
    "savefig.dpi": 160,
    "text.parse_math": False,  # users' names stay text
}


def colours(models: Sequence[str]) -> dict[str, str]:
    """One colour per model, in every figure. Default models keep theirs; others get the rest."""
    taken = {DEFAULT_MODELS.get(model) for model in models}
    spare = cycle([colour for colour in DEFAULT_MODELS.values() if colour not in taken] or PALETTE)
    return {model: DEFAULT_MODELS.get(model) or next(spare) for model in dict.fromkeys(models)}


def tint(colour: str, amount: float) -> Any:
    """Towards white for an `amount` up to 1, and towards black for one down to −1."""
    return tuple(part + abs(amount) * ((amount > 0) - part) for part in to_rgb(colour))


def shades(colour: str, count: int) -> list[Any]:
    """From light to dark, for one model at rising values of a setting."""
    amounts = np.linspace(0.7, 0, count) if colour == BLACK else np.linspace(0.45, -0.6, count)
    return [tint(colour, amount) for amount in amounts] if count > 1 else [colour]


def wrapped(name: str, width: int) -> str:
    """A name on several lines if need be, broken after an underscore or a space where it can be."""
    # textwrap breaks after hyphens; the swap is undone by position, so true hyphens are kept.
    lines = textwrap.wrap(name.replace("_", "-"), width, drop_whitespace=False)
    ends = np.cumsum([len(line) for line in lines])
    return "\n".join(name[end - len(line) : end] for line, end in zip(lines, ends, strict=True))


def use_style() -> AbstractContextManager[None]:
    return mpl.rc_context(STYLE)


def save(canvas: Figure, path: str | Path, **options: Any) -> None:
    """To `path`, and as a PDF beside it."""
    canvas.savefig(path, **options)
    canvas.set_layout_engine("none")  # it is laid out, and doing so again takes as long
    canvas.savefig(Path(path).with_suffix(".pdf"), metadata={"CreationDate": None}, **options)


@contextmanager
def showing(source: str) -> Iterator[None]:
    """Every figure that is drawn within says that it shows this, such as "Simulation"."""
    token = _SOURCE.set(source)
    try:
        yield
    finally:
        _SOURCE.reset(token)


@contextmanager
def figure(path: str | Path, width: float, height: float) -> Iterator[Figure]:
    """A figure of the given size in inches, which is saved at the end."""
    with use_style():
        canvas = Figure(figsize=(width, height), layout="constrained")
        yield canvas
        if source := _SOURCE.get():
            canvas.suptitle(source, x=0.995, ha="right", size="small", style="italic", color="0.3")
        save(canvas, path)
