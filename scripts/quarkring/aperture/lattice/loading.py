"""Load a lattice file as one full turn of its ring, and say what was loaded."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import at

from quarkring import SNAKEFILE
from quarkring.aperture.lattice.formats.lines import MOST_ELEMENTS, too_many_elements
from quarkring.aperture.lattice.formats.readers import read_lattice
from quarkring.aperture.lattice.formats.request import Request
from quarkring.aperture.lattice.orbit import has_aperture
from quarkring.aperture.lattice.periods import BEND_TOLERANCE, periods_by_bend, total_bend
from quarkring.aperture.lattice.rings import cavities, full_turn
from quarkring.errors import UserError, check_choice, check_count, check_positive

LOAD_KEYS = ("energy", "harmonic_number", "periodicity", "use", "trust", "ignore", "time_limit")
BUILTIN = Path(SNAKEFILE).parent / "resources" / "ring" / "builtin.json"
LOWEST_ENERGY = 1e6  # eV; anything less was meant in GeV or MeV
WARNINGS_SHOWN = 5


@dataclass(frozen=True)
class LoadedRing:
    ring: at.Lattice
    left_out: list[str]  # what `ignore` accepted
    warnings: list[str]
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        """Plain data for a page, in volts and hertz. The RF figures are the main cavities'."""
        powered = [each for each in cavities(self.ring) if each.Voltage and each.Frequency > 0]
        harmonics = [round(each.Frequency / self.ring.revolution_frequency) for each in powered]
        main = [each for each, h in zip(powered, harmonics, strict=True) if h == min(harmonics)]
        return {
            "line": self.ring.name,
            "elements": len(self.ring),
            "rf_voltage": float(sum(each.Voltage for each in main)),
            "rf_frequency": float(main[0].Frequency) if main else None,
            "harmonic_number": min(harmonics, default=None),
            "apertures": sum(map(has_aperture, self.ring)),
            "left_out": self.left_out,
            "warnings": self.warnings,
            "notes": self.notes,
        }


def load_ring(path: str | Path, **load: Any) -> at.Lattice:
    """One full turn of the ring in a lattice file, or of "builtin", with radiation and RF off.

    The keywords supply what a file lacks, and override what it has:

    energy           of the beam, in eV
    harmonic_number  of the whole ring; the cavities are tuned to it
    periodicity      how many times the file's lattice repeats, where its bends do not tell
    use              the name of the sequence, line or variable, in a file with several
    ignore           the attributes, element types and elements that the ring may go without
    trust            whether a MAD file may run macros and commands, and write files
    time_limit       the seconds that MAD-X may take
    """
    loaded = read_ring(path, **load)
    remarks = [*(f"Left out: {each}" for each in loaded.left_out), *loaded.warnings]
    if remarks:
        warnings.warn("\n".join(remarks), at.AtWarning, stacklevel=2)
    return loaded.ring


def read_ring(path: str | Path, **load: Any) -> LoadedRing:
    """As `load_ring`, but it returns what there is to say about the file, and does not warn."""
    path = BUILTIN if path == "builtin" else Path(path)
    load = _checked({key: value for key, value in load.items() if value is not None})
    harmonic_number, asked = load.pop("harmonic_number", None), load.pop("periodicity", None)
    request = Request(path, **load)
    # AT warns at every copy of a lattice whose particle has a mass; `full_turn` settles that.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "AT tracking still assumes")
        lattice = read_lattice(request)
    periods = _periodicity(path, lattice, asked)
    if periods * len(lattice) > MOST_ELEMENTS:
        raise too_many_elements(str(path), f"a ring of {periods:,} periods")
    ring = full_turn(lattice, periods)
    ring.name = ring.name or path.stem
    if not periods_by_bend(ring):
        ring.whole_turn = True  # for when it is saved and loaded again, since its bend cannot tell
    if periods > 1:
        request.note(f"The file's lattice is repeated {periods} times to make one turn.")
    if harmonic_number:
        _tune_cavities(ring, harmonic_number)
    elif request.rf_is_synchronous:
        _synchronise_cavities(request, ring)
    if (hidden := len(request.warnings) - WARNINGS_SHOWN) > 0:
        request.warnings[WARNINGS_SHOWN:] = [f"There are {hidden} more warnings."]
    left_out = [str(omission) for omission in request.left_out.values()]
    return LoadedRing(ring, left_out, request.warnings, request.notes)


def _checked(load: dict[str, Any]) -> dict[str, Any]:
    if isinstance(load.get("ignore"), str):
        load["ignore"] = [load["ignore"]]
    for key, value in load.items():
        setting = f"aperture.load.{key}"
        if key not in LOAD_KEYS:
            raise UserError(f"aperture.load has no key {key!r}; it takes {', '.join(LOAD_KEYS)}.")
        if key in ("energy", "time_limit"):
            check_positive(setting, value)
            load[key] = float(value)
        elif key in ("harmonic_number", "periodicity"):
            check_count(setting, value)
        elif key == "trust":
            check_choice(setting, value, (True, False))
        elif key == "use" and not isinstance(value, str):
            raise UserError(f"{setting} is {value!r}; it must be a name.")
        elif key == "ignore" and not (
            isinstance(value, list | tuple | set) and all(isinstance(name, str) for name in value)
        ):
            raise UserError(f"{setting} is {value!r}; it must be a list of names.")
    if load.get("energy", LOWEST_ENERGY) < LOWEST_ENERGY:
        raise UserError(f"aperture.load.energy is {load['energy']:g}; give it in eV, as in 3.0e+9.")
    return load


def _periodicity(path: Path, lattice: at.Lattice, asked: int | None) -> int:
    by_bend, bend = periods_by_bend(lattice), total_bend(lattice)
    if by_bend and asked not in (None, by_bend):
        raise UserError(
            f"aperture.load.periodicity is {asked}, but {path} bends by {360 * bend:.4g}°, so "
            f"its periodicity is {by_bend}. Remove the key."
        )
    if not (by_bend or asked or getattr(lattice, "whole_turn", False)) and bend > BEND_TOLERANCE:
        raise UserError(
            f"{path} bends by {360 * bend:.5g}°, which is no whole fraction of a turn. If no "
            "magnet is missing, set aperture.load.periodicity to the times that it repeats."
        )
    return int(by_bend or asked or lattice.periodicity)


def _tune_cavities(ring: at.Lattice, harmonic_number: int) -> None:
    """Set the main cavities to a harmonic of the revolution; higher ones keep their multiple."""
    main = min((cavity.Frequency for cavity in cavities(ring) if cavity.Frequency > 0), default=0)
    for cavity in cavities(ring):
        ratio = cavity.Frequency / main if cavity.Frequency > 0 else 1
        # A multiple such as 3.5 gives alternate buckets different lengths.
        cavity.HarmNumber = round(round(2 * ratio) / 2 * harmonic_number)
        cavity.Frequency = cavity.HarmNumber * ring.revolution_frequency
    with warnings.catch_warnings(action="ignore", category=at.AtWarning):  # of the fill pattern
        ring.harmonic_number = harmonic_number


def _synchronise_cavities(request: Request, ring: at.Lattice) -> None:
    """Move each cavity to the nearest harmonic of the revolution."""
    for cavity in cavities(ring):
        if harmonic := round(cavity.Frequency / ring.revolution_frequency):
            given, tuned = cavity.Frequency, harmonic * ring.revolution_frequency
            cavity.HarmNumber, cavity.Frequency = harmonic, tuned
            if abs(tuned - given) > 1e-6 * given:
                request.note(
                    f"The RF frequency of {given / 1e6:.4f} MHz is moved to harmonic {harmonic}, "
                    f"{tuned / 1e6:.4f} MHz, since the file's program keeps the beam on momentum."
                )
