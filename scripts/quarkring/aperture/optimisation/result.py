"""What an optimisation returns."""

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from statistics import mode
from typing import Any

import at
import pandas as pd

from quarkring.aperture.acceptance.cases import Case, joined
from quarkring.aperture.lattice.rings import copied_lattice
from quarkring.aperture.optimisation.families import acting_strength
from quarkring.aperture.optimisation.objectives import times_beaten
from quarkring.aperture.optimisation.problem import Problem
from quarkring.aperture.optimisation.refit import CHROMATIC_PAIR, TUNE_PAIR, Quantity
from quarkring.aperture.optimisation.search import Point
from quarkring.aperture.optimisation.spec import DESCRIPTIONS, FIELDS
from quarkring.aperture.optimisation.verification import Verification
from quarkring.aperture.result import Plottable, dimension, location
from quarkring.errors import UserError

NEAR_A_BOUND = 0.02  # of a knob's range


@dataclass(frozen=True, repr=False)
class Optimisation(Plottable):
    """Printing it says what was gained. Points are known by their number in `history`."""

    method: str
    seconds: float
    _problem: Problem
    _points: list[Point]
    _verified: Verification
    audits: list[dict[str, Any]] = field(default_factory=list)

    _drawn_by = ("optimisation.plots", "draw_result")

    @property
    def best(self) -> int:
        """The point that is returned, which is 0 if nothing beats the start."""
        return self._verified.best

    @property
    def improved(self) -> bool:
        return self.best > 0

    @cached_property
    def ring(self) -> at.Lattice:
        return self.lattice(self.best)

    def lattice(self, evaluation: int) -> at.Lattice:
        """A copy of the given lattice with the strengths of any point of the history."""
        if evaluation not in range(len(self._points)):
            raise UserError(f"The history has the evaluations 0 to {len(self._points) - 1}.")
        if (point := self._points[evaluation]).settings is None:
            raise UserError(f"Evaluation {evaluation} has no lattice. {point.fault}")
        return copied_lattice(self._problem.lattice(point.settings))

    @property
    def chromatic(self) -> list[str]:
        """The families that keep the chromaticities."""
        return self._labels(CHROMATIC_PAIR)

    @property
    def tune_families(self) -> list[str]:
        return self._labels(TUNE_PAIR)

    @cached_property
    def history(self) -> pd.DataFrame:
        """Each point's knobs, and its scores on the coarse grid after `turns` turns."""
        rows = [
            {"evaluation": number, "generation": point.generation}
            | self._knobs(number)
            | dict(zip(self._problem.objectives, point.scores, strict=True))
            | {"turns": point.turns, "fault": point.fault}
            for number, point in enumerate(self._points)
        ]
        return pd.DataFrame(rows)

    @cached_property
    def finalists(self) -> pd.DataFrame:
        """The start and the finalists as measured again. No other beats one that is `on_front`."""
        everyone, rows = [own.scores for own in self._verified.finalists.values()], []
        for number, own in self._verified.finalists.items():
            row: dict[str, Any] = {"evaluation": number, **self._knobs(number)}
            for k, name in enumerate(self._problem.objectives):
                row |= {name: own.scores[k], f"{name}_gain": own.gain[k]}
                row[f"{name}_gain_err"] = own.gain_err[k]
            row |= {"on_front": not times_beaten(own.scores, everyone)}
            rows.append(row | {"beats_start": own.beats_start, "returned": number == self.best})
        return pd.DataFrame(rows)

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each objective: `before`, `after`, `gain` and `gain_err`, in SI units."""
        start, best = self._verified.before, self._verified.after
        columns = {"objective": self._problem.objectives, "before": start.scores}
        return pd.DataFrame(
            columns | {"after": best.scores, "gain": best.gain, "gain_err": best.gain_err}
        )

    @cached_property
    def strengths(self) -> pd.DataFrame:
        """A row for each name and strength among the magnets that may change."""
        refit, rows = self._problem.refit, []
        roles = {family: each.name for each, pair in refit.pairs.items() for family in pair}
        for family in refit.families:
            counts = Counter(
                (old.FamName, *(acting_strength(each, family.order) for each in (old, new)))
                for old, new in zip(self._problem.ring, self.ring, strict=True)
                if family.holds(old)
            )
            shared = {"family": family.label, "role": roles.get(family, "knob")}
            shared["field"] = FIELDS.get(family.order, f"{2 * family.order + 2}-pole")
            for (name, before, after), count in counts.items():
                own = {"element": name, "count": count, "before": before, "after": after}
                rows.append(shared | own | {"after_madx": math.factorial(family.order) * after})
        return pd.DataFrame(rows)

    @cached_property
    def apertures(self) -> dict[str, pd.DataFrame]:
        """The `summary` and the `points` of the start and the result, as `boundary` gives them."""
        problem, cases = self._problem, []
        tracked = {"turns": problem.turns, "dimension": dimension(problem.tracking["six_d"])}
        tracked["location"] = location(problem.tracking["observe"])
        groups = {"start": self._verified.before, "optimised": self._verified.after}
        for group, measured in list(groups.items())[: 1 + self.improved]:
            for seed, answer in measured.answers.items():
                name = group if seed is None else f"{group} seed {seed}"
                label = {"lattice": name, "group": group, "ideal": seed is None, "seed": seed}
                for dp, case in answer["cases"]:
                    cases.append((label | tracked | {"dp": dp}, Case.from_plain(case)))
        return joined(cases)

    @property
    def warnings(self) -> list[str]:
        """Reasons not to rely on the figures, and bounds that hindered the search."""
        answer = self._verified.after.answers[None]
        notes = [case["summary"].get("warning") for _, case in answer["cases"]] + answer["warnings"]
        values = self._points[self.best].values
        for knob, value in zip(self._problem.refit.knobs, values, strict=True):
            low, high = knob.bounds
            if self.improved and min(value - low, high - value) < NEAR_A_BOUND * (high - low):
                notes.append(f"The knob {knob.column} ended at a bound; a wider one may gain more.")
            elif not low <= value <= high:
                notes.append(
                    f"The returned start has {knob.column} = {value:.5g}, which is outside its "
                    f"bounds of {low:g} to {high:g}."
                )
        tried = self._points[1:]
        faults = [point.fault for point in tried if point.fault and not all(point.scores)]
        if len(faults) > len(tried) / 2:
            notes.append(
                f"Of the {len(tried)} points that were tried, {len(faults)} scored zero; check the "
                f"bounds of the knobs. This was the commonest reason: {mode(faults)}"
            )
        return list(dict.fromkeys(filter(None, notes)))

    @property
    def verdict(self) -> str:
        """What was gained, in sentences."""
        errors, sentences = self._problem.errors, []
        if not self.improved:
            sentences.append("No point beats the start significantly, so the start is returned.")
        for row in self.summary.to_dict("records"):
            name, unit, factor = DESCRIPTIONS[row.pop("objective")]
            before, after, gain, error = (factor * value for value in row.values())
            change = f"goes from {before:.4g} to {after:.4g} {unit}, a change of {gain:+.3g} ± "
            change += f"{error:.2g} {unit}"
            sentences.append(
                f"The {name} {change if self.improved else f'is {before:.4g} {unit}'}."
            )
        if errors:
            seeds = f"{errors.seeds} error seeds" if errors.seeds > 1 else "one error seed"
            sentences.append(f"The figures are means over {seeds} that had no part in the choice.")
        return " ".join(sentences)

    @property
    def refitted(self) -> str:
        """Which families keep the tunes and the chromaticities, in sentences."""
        return self._problem.refit.description

    def __repr__(self) -> str:
        return " ".join([self.verdict, self.refitted, *self.warnings])

    def _knobs(self, number: int) -> dict[str, float]:
        columns = [knob.column for knob in self._problem.refit.knobs]
        return dict(zip(columns, self._points[number].values, strict=True))

    def _labels(self, quantity: Quantity) -> list[str]:
        return [family.label for family in self._problem.refit.pairs.get(quantity, [])]
