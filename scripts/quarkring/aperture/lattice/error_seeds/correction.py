"""Correcting a ring with errors, as commissioning does, with the responses of the design."""

import math
from collections.abc import Sequence
from dataclasses import replace

import at
import numpy as np
from scipy.linalg import cho_factor, cho_solve

from quarkring.aperture.lattice.error_seeds.design import Design, chromaticities
from quarkring.aperture.lattice.error_seeds.instruments import Instruments
from quarkring.aperture.lattice.error_seeds.response import (
    NORMAL,
    SKEW,
    TUNE_TOLERANCE,
    chromatic_response,
    deviations,
    gradient_response,
)
from quarkring.aperture.lattice.magnets import SEXTUPOLE, Magnet, make_room
from quarkring.aperture.lattice.modes import Modes, find_modes
from quarkring.aperture.lattice.orbit import search_orbit

# Each fit weighs what it leaves against the strengths that it takes, by these usual sizes.
USUAL_READING, USUAL_KICK = 20e-6, 200e-6  # m and rad
USUAL_GRADIENT = 0.04  # β times the integrated gradient
SETTLED_ORBIT, SETTLED_TUNE, SETTLED_CHROMATICITY = 3e-6, 1e-4, 0.02
MOST_ROUNDS = 10
SMALLEST_RAMP = 1 / 32
CHROMATIC = 0.2  # of the largest dispersion at a sextupole; below it a sextupole is harmonic

Term = tuple[np.ndarray, int, float]  # an element's array, an index in it, and a factor


class BeamLostError(Exception):
    """The ring has no stable closed orbit."""


class Knobs:
    """Numbers, each of which is added to some coefficients of elements."""

    def __init__(self, terms: Sequence[Sequence[Term]]) -> None:
        self.terms, self.values = terms, np.zeros(len(terms))

    def set(self, values: np.ndarray) -> None:
        for terms, change in zip(self.terms, (values - self.values).tolist(), strict=True):
            for array, index, factor in terms:
                array[index] += factor * change
        self.values = values


class Feedback(Knobs):
    """Knobs that cancel deviations by least squares, each held back by its `usual` value."""

    def __init__(
        self, terms: Sequence[Sequence[Term]], response: np.ndarray, usual: np.ndarray | float
    ) -> None:
        super().__init__(terms)
        self.response, self._usual = response, usual
        scaled = response * usual
        self._normal = cho_factor(scaled.T @ scaled + np.eye(len(terms)))

    def cancel(self, measured: np.ndarray, gain: float = 1.0) -> np.ndarray:
        """Returns the change in the deviations that is expected at full gain."""
        before = self.values
        wanted = self._usual * (self.response.T @ (self.response @ before - measured))
        change = self._usual * cho_solve(self._normal, wanted) - before
        self.set(before + gain * change)
        return np.asarray(self.response @ change)


class Correction:
    """The correction of `ring`, which has errors and no chamber, towards `design`.

    `target` is the orbit [monitor, plane] at which the monitors read zero, and `steps` names what
    is corrected. `orbit` is the start of the closed orbit that was last found.
    """

    def __init__(
        self, ring: at.Lattice, design: Design, target: np.ndarray, steps: Sequence[str]
    ) -> None:
        self.ring, self.design, self.target = ring, design, target
        self.orbit, self.monitors = design.orbit[0], design.instruments.monitors
        ideal = design.modes
        self._ideal = replace(
            ideal, basis=ideal.basis[self.monitors], dispersion=ideal.dispersion[self.monitors]
        )
        for index in (*design.instruments.skew_quadrupoles, *design.instruments.trim_quadrupoles):
            make_room(ring[index], 1)
        self.steering = self._steering() if "orbit" in steps else []
        self._gradients = self._gradient_feedback(ideal, design.instruments, steps)
        chromatic = "chromaticities" in steps
        self._sextupoles = self._chromatic(ideal, design.magnets) if chromatic else None
        self._ramp = Knobs([_nonlinear_terms(ring)])

    def run(self) -> None:
        """Steer with the sextupoles off, and raise them as fast as the beam can follow."""
        feedbacks = [*self.steering, *filter(None, [self._gradients])]
        reached, step = 0.0, 0.5
        try:
            self._settle(0.0, rounds=1)
            while reached < 1:
                saved, orbit = [each.values for each in feedbacks], self.orbit
                try:
                    self._settle(min(reached + step, 1), rounds=1)
                    reached += step
                except BeamLostError:
                    if (step := step / 2) < SMALLEST_RAMP:
                        raise
                    for each, values in zip(feedbacks, saved, strict=True):
                        each.set(values)
                    self.orbit = orbit
        finally:
            self._ramp.set(np.zeros(1))
        self._settle(1.0, MOST_ROUNDS)
        for _ in range(MOST_ROUNDS if self._sextupoles else 0):
            assert self._sextupoles
            miss = chromaticities(self.ring, self.orbit) - self.design.chromaticities
            if not np.abs(miss).max() > SETTLED_CHROMATICITY:
                break
            self._sextupoles.cancel(miss)
            self._settle(1.0, MOST_ROUNDS)

    def _settle(self, nonlinear: float, rounds: int) -> None:
        """Correct the orbit and the optics in turn, with this share of the nonlinear fields."""
        self._ramp.set(np.array([nonlinear - 1]))
        for done in range(rounds):
            self._steer()
            if not (modes := find_modes(self.ring, self.orbit, self.monitors)):
                raise BeamLostError
            if not self._gradients:
                return
            measured = deviations(self._ideal, modes)[: len(self._gradients.response)]
            before = self._gradients.values
            change = self._gradients.cancel(measured)
            tunes, others = TUNE_TOLERANCE * np.abs(change[:2]).max(), change[2:]
            settled = tunes < SETTLED_TUNE and others @ others <= 0.01 * len(others)
            if rounds > 1 and (settled or done == rounds - 1):
                self._gradients.set(before)  # which leaves the ring as it was last measured
                return

    def _steer(self) -> None:
        """Near a whole tune the orbit overshoots, so the gain is halved if it does not settle."""
        gains, last = np.ones(2), np.full(2, np.inf)
        for done in range(MOST_ROUNDS):
            orbit = search_orbit(self.ring, guess=self.orbit)
            if orbit is None:
                raise BeamLostError
            self.orbit = orbit
            if not self.steering or done == MOST_ROUNDS - 1:
                return
            seen = self.ring.find_orbit(self.monitors, orbit=orbit)[1][:, [0, 2]]
            readings = ((seen - self.target) / USUAL_READING).T
            before = [plane.values for plane in self.steering]
            changes = list(map(Feedback.cancel, self.steering, readings, gains, strict=True))
            sizes = USUAL_READING * np.sqrt(np.mean(np.square(changes), axis=1))
            if sizes.max() < SETTLED_ORBIT:
                for plane, values in zip(self.steering, before, strict=True):
                    plane.set(values)
                return
            gains[sizes > last / 2], last = 0.5, sizes

    def _steering(self) -> list[Feedback]:
        hosts = [self.ring[index] for index in self.design.instruments.correctors]
        for host in hosts:
            host.KickAngle = np.array(getattr(host, "KickAngle", np.zeros(2)))
        return [
            Feedback(
                [[(host.KickAngle, plane, 1.0)] for host in hosts],
                response / USUAL_READING,
                USUAL_KICK,
            )
            for plane, response in enumerate(self.design.orbit_responses)
        ]

    def _gradient_feedback(
        self, ideal: Modes, instruments: Instruments, steps: Sequence[str]
    ) -> Feedback | None:
        """Quadrupoles and skew quadrupoles, in units of integrated gradient."""
        if not {"tunes", "optics"} & set(steps):
            return None
        knobs = [(each.slices, "PolynomB", NORMAL) for each in instruments.quadrupoles]
        knobs += [([index], "PolynomB", NORMAL) for index in instruments.trim_quadrupoles]
        if "optics" in steps:
            knobs += [([index], "PolynomA", SKEW) for index in instruments.skew_quadrupoles]
        if not knobs:
            return None
        terms, columns, usual, beta = [], [], [], ideal.beta
        responses = {}
        for name, kick in (("PolynomB", NORMAL), ("PolynomA", SKEW)):
            elements = [k for slices, own, _ in knobs if own == name for k in slices]
            lengths = np.array([self.ring[k].Length for k in elements])
            whole = gradient_response(ideal, self.monitors, np.array(elements, int), lengths, kick)
            rows = whole if "optics" in steps else whole[:2]
            responses[name] = dict(zip(elements, rows.T, strict=True))
        for slices, name, _ in knobs:
            lengths = np.array([self.ring[k].Length or 1 for k in slices])
            terms.append([(getattr(self.ring[k], name), 1, 1 / lengths.sum()) for k in slices])
            columns.append(lengths / lengths.sum() @ [responses[name][k] for k in slices])
            usual.append(USUAL_GRADIENT / math.hypot(*beta[slices[0]]))
        return Feedback(terms, np.transpose(columns), np.array(usual))

    def _chromatic(self, ideal: Modes, magnets: Sequence[Magnet]) -> Feedback | None:
        """A factor on the focusing sextupoles that have dispersion, and one on the defocusing."""
        slices = [k for each in magnets if each.order == SEXTUPOLE for k in each.slices]
        dispersion = (ideal.dispersion[:-1, 0] + ideal.dispersion[1:, 0]) / 2
        least = CHROMATIC * np.abs(dispersion[slices]).max(initial=0)
        effect = chromatic_response(ideal)
        terms: list[list[Term]] = [[], []]
        response = np.zeros((2, 2))
        for k in (k for k in slices if abs(dispersion[k]) > least):
            field = self.ring[k].PolynomB
            family = int(field[2] * dispersion[k] < 0)
            terms[family].append((field, 2, float(field[2])))
            response[:, family] += field[2] * (self.ring[k].Length or 1) * effect[k]
        return Feedback(terms, response, 100.0) if all(terms) else None


def _nonlinear_terms(ring: at.Lattice) -> list[Term]:
    return [
        (field, order, term)
        for element in ring
        for field in (vars(element).get(name) for name in ("PolynomA", "PolynomB"))
        if field is not None
        for order, term in enumerate(field.tolist())
        if order >= SEXTUPOLE and term
    ]
