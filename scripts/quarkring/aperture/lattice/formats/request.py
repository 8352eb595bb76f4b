"""What the user asked of a lattice file, and the record of what could not be loaded from it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite
from pathlib import Path
from typing import Any

from quarkring.errors import UserError

TIME_LIMIT = 60.0  # seconds that MAD-X may run
OMISSIONS_SHOWN = 6


@dataclass
class Omission:
    """Something in a file that could move a particle, and that AT's ring would lack."""

    where: str
    what: str
    owners: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        others = len(self.owners) - 1
        also = f" and {others} more element{'s' * (others > 1)}" if others > 0 else ""
        return f"{self.where}: {self.what}{also}"


@dataclass
class Request:
    path: Path
    energy: float | None = None
    use: str | None = None
    trust: bool = False
    ignore: Collection[str] = ()
    time_limit: float = TIME_LIMIT

    notes: list[str] = field(default_factory=list)  # how the file was read
    warnings: list[str] = field(default_factory=list)  # what MAD-X or AT found suspect
    left_out: dict[str, Omission] = field(default_factory=dict)
    refused: dict[str, Omission] = field(default_factory=dict)
    # Whether the file's program counts the RF phase from the design particle's passage on every
    # turn. AT counts it from the start, so a frequency that is no harmonic shifts the momentum.
    rf_is_synchronous: bool = False

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def ignores(self, *names: str) -> bool:
        return not {name.lower() for name in self.ignore}.isdisjoint(map(str.lower, names))

    def omit(self, key: str, where: str, what: str, owner: str = "") -> None:
        """Leave something out. `check_omissions` refuses it unless its key or owner is ignored."""
        record = self.left_out if self.ignores(key, owner) else self.refused
        omission = record.setdefault(key.lower(), Omission(where, what))
        if owner not in omission.owners:
            omission.owners.append(owner)

    def check_omissions(self) -> None:
        if not self.refused:
            return
        shown = [f"  {omission}" for omission in self.refused.values()]
        if len(shown) > OMISSIONS_SHOWN:
            shown[OMISSIONS_SHOWN:] = [f"  and {len(shown) - OMISSIONS_SHOWN} more"]
        raise UserError(
            "\n".join(
                [
                    f"{self.path} holds what could move a particle, but cannot be loaded:",
                    *shown,
                    "Remove it from the file, or accept a ring without it by setting "
                    f"aperture.load.ignore to [{', '.join([*self.ignore, *self.refused])}].",
                ]
            )
        )

    def beam_energy(self, in_file: float | None) -> float:
        """In eV. The user's value overrides the file's."""
        energy = self.energy or in_file
        if energy is None or not energy > 0:
            raise UserError(
                f"{self.path} does not give the beam energy; set aperture.load.energy, in eV."
            )
        return float(energy)

    def choose(self, names: Sequence[str], in_use: str | None = None) -> str:
        """The lattice asked for, or that the file uses, or its only one, or the one named ring."""
        if not names:
            raise UserError(
                f"{self.path} defines no lattice: it has no line, sequence or variable that holds "
                "one. Check that its suffix fits its format."
            )
        wanted = self.use or in_use or (names[0] if len(names) == 1 else "ring")
        # MAD and Elegant ignore case, and AT writes their dots as underscores.
        for fold in (str, str.lower, lambda name: name.lower().replace(".", "_")):
            for name in names:
                if fold(name) == fold(wanted):
                    return name
        asked = self.use or in_use
        problem = f"has no lattice {asked!r}" if asked else "holds several lattices"
        listed = ", ".join(names if len(names) <= 12 else ["…", *names[-12:]])
        raise UserError(f"{self.path} {problem}; set aperture.load.use to one of {listed}.")

    def check_unnamed(self) -> None:
        if self.use is not None:
            raise UserError(f"{self.path} holds one unnamed lattice; remove aperture.load.use.")


class Definition:
    """An element as its file defines it. It remembers which attributes a reader has taken."""

    def __init__(self, name: str, kind: str, where: str, attributes: Mapping[str, Any]) -> None:
        self.name, self.kind, self.where, self.attributes = name, kind, where, attributes
        self._taken: set[str] = set()

    def take(self, key: str, default: Any = None) -> Any:
        self._taken.add(key)
        return self.attributes.get(key, default)

    def take_all(self) -> None:
        self._taken.update(self.attributes)

    def number(self, key: str, default: float = 0.0) -> float:
        value = self.take(key, default)
        if not isinstance(value, int | float) or not isfinite(value):
            raise UserError(
                f"{self.where}: {key.upper()} of {self.name} is {value!r}, which does not evaluate "
                "to a number. Fix the expression, and define its variables before it."
            )
        return float(value)

    def omit(self, request: Request, key: str, what: str | None = None) -> None:
        what = what or f"the attribute {key.upper()}"
        request.omit(key, self.where, f"{what} of {self.name}", self.name)

    def omit_whole(self, request: Request) -> None:
        self.take_all()
        request.omit(self.kind, self.where, f"the {self.kind.upper()} {self.name}", self.name)

    def omit_untaken(self, request: Request, harmless: Collection[str] = ()) -> None:
        """Whatever no reader took is an omission, unless it is zero or moves no particle."""
        for key, value in self.attributes.items():
            is_set = any(value) if isinstance(value, list) else value
            if is_set and key not in self._taken and key not in harmless:
                self.omit(request, key)
