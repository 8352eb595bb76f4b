"""Decays of the tag-side B meson, by Pythia 8."""

import numpy as np
import pythia8mc

from quarkring.tagging.simulation.parameters import Beams
from quarkring.tagging.simulation.particles import Particles, boost, direction, on_shell

B0_CODE = 511
LARGEST_SEED = 900_000_000
CM_PER_MM = 0.1
# Mesons that share one event record. They decay independently, and reading the record as arrays
# has a fixed cost of about a millisecond.
MESONS_PER_RECORD = 250
ATTEMPTS = 10
SETTINGS = (
    "Print:quiet = on",
    "ProcessLevel:all = off",
    "ParticleDecays:mixB = off",  # the label is the flavour at the moment of decay
    "HadronLevel:QED = on",
    "Random:setSeed = on",
)


class BDecays:
    """A stream of decays. `seed` is Pythia's, from 1 to LARGEST_SEED."""

    def __init__(self, beams: Beams, seed: int) -> None:
        self._beams = beams
        # An empty path finds the packaged data; False leaves out the banner.
        self._pythia = pythia8mc.Pythia("", False)
        settings = (*SETTINGS, f"Random:seed = {seed}")
        if not (all(map(self._pythia.readString, settings)) and self._pythia.init()):
            raise RuntimeError(f"Pythia did not start with {settings}.")
        self.mass: float = self._pythia.particleData.m0(B0_CODE)

    def generate(self, flavour: np.ndarray, rng: np.random.Generator) -> Particles:
        """One event for each flavour: +1 is B⁰ and −1 anti-B⁰."""
        momenta = self._momenta(len(flavour), rng)
        collisions = rng.normal(scale=self._beams.spot, size=(len(flavour), 3))
        parts = []
        for first in range(0, len(flavour), MESONS_PER_RECORD):
            rows = slice(first, first + MESONS_PER_RECORD)
            part = self._decay(flavour[rows], momenta[rows])
            event = first + part.event
            parts.append(Particles(event, part.pdg, part.momentum, part.vertex + collisions[event]))
        return Particles.join(*parts)

    def _momenta(self, count: int, rng: np.random.Generator) -> np.ndarray:
        p = np.sqrt(self._beams.energy**2 / 4 - self.mass**2)
        # A vector meson from e⁺e⁻ gives two scalars as sin²θ; this inverts that distribution.
        cos_theta = 2 * np.sin(np.arcsin(rng.uniform(-1, 1, count)) / 3)
        momenta = on_shell(p * direction(cos_theta, rng.uniform(-np.pi, np.pi, count)), self.mass)
        return boost(momenta, np.array([0, 0, self._beams.boost]))

    def _decay(self, flavour: np.ndarray, momenta: np.ndarray) -> Particles:
        record = self._pythia.event
        for _ in range(ATTEMPTS):
            record.reset()
            for code, momentum in zip((B0_CODE * flavour).tolist(), momenta.tolist(), strict=True):
                record.append(code, 1, 0, 0, *momentum, self.mass)
            # The default mode would retry a failure on the half-decayed record.
            if (decayed := self._pythia.nextBatch(1, "none")[0]) is not None:
                break
        else:
            raise RuntimeError(f"Pythia failed {ATTEMPTS} times to decay the same B mesons.")

        entries = decayed.prt
        # Entry 0 is the whole system and the mesons follow it, so climb until only they are left.
        mother = entries.mother1.to_numpy()
        ancestor = np.where(mother == 0, np.arange(len(mother)), mother)
        while ancestor.max() > len(flavour):
            ancestor = ancestor[ancestor]
        momentum = np.column_stack([entries.p[axis].to_numpy() for axis in ("px", "py", "pz", "e")])
        # A vertex is named like a momentum, and is missing if it is the origin.
        vertex = np.column_stack(
            [np.ma.filled(entries.vProd[axis].to_numpy(), 0) for axis in ("px", "py", "pz")]
        )
        particles = Particles(ancestor - 1, entries.id.to_numpy(), momentum, CM_PER_MM * vertex)
        return particles[entries.status.to_numpy() > 0]
