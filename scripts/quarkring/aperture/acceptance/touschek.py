"""The Touschek lifetime, by AT's integral of Piwinski's formula."""

import math
import warnings

import at
import numpy as np
import pandas as pd

from quarkring.aperture.acceptance.lifetime_spec import LIMITS
from quarkring.aperture.lattice.equilibrium import equilibrium
from quarkring.aperture.lattice.orbit import in_4d, without_apertures
from quarkring.errors import UserError, check_positive

PRECISION = 1e-4  # of each integral


class Touschek:
    """The beam of a ring that has RF and radiation on."""

    def __init__(self, ring: at.Lattice) -> None:
        self._ring = without_apertures(ring)
        self.beam = equilibrium(self._ring)

    def bunch_length(self, bunch_current: float, z_over_n: float | None) -> float:
        """The rms length in metres: the natural one, or as an inductive impedance lengthens it.

        This is the cubic of AT's `get_bunch_length_espread`, written without the RF voltage and
        phase, which that function finds only for plain cavities.
        """
        if not z_over_n:
            return self.beam.bunch_length
        check_positive("z_over_n", z_over_n)
        ring, beam = self._ring, self.beam
        if (compaction := in_4d(ring).get_mcf()) <= 0:
            raise UserError(
                "z_over_n lengthens a bunch only for a positive momentum compaction; give "
                "bunch_length instead."
            )
        strength = bunch_current * z_over_n * ring.circumference / math.tau / beam.bunch_length
        strength /= 4 * math.sqrt(math.pi) * ring.energy * compaction * beam.energy_spread**2
        return beam.bunch_length * float(np.roots([1, 0, -1, -strength]).real.max())

    def lifetime(
        self,
        profile: pd.DataFrame,
        bunch_current: float,
        emittance_y: float,
        bunch_length: float | None = None,
        z_over_n: float | None = None,
    ) -> float:
        """In seconds, from the momentum aperture at the elements of `profile`.

        The current is in amperes, the emittance in m·rad, the rms length in metres and Z/n in ohms.
        """
        if bunch_length is not None and z_over_n:
            raise UserError("Give either bunch_length or z_over_n, but not both.")
        given = {"bunch_current": bunch_current, "emittance_y": emittance_y}
        for name, value in (given | {"bunch_length": bunch_length}).items():
            if value is not None or name in given:
                check_positive(name, value)
            if (value or 0) > LIMITS[name][0]:
                raise UserError(f"{name} is {value!r}; give it in {LIMITS[name][1]}.")
        if len(profile) < 2:
            raise UserError(
                "A lifetime needs positions that span two or more elements with a length."
            )
        apertures = profile[["negative", "positive"]].to_numpy()
        if not apertures.all():
            return 0.0
        with warnings.catch_warnings(action="ignore"):  # of the integrand's tail
            seconds, _, _ = at.get_lifetime(
                in_4d(self._ring),
                emittance_y,
                bunch_current,
                emitx=self.beam.emittance_x,
                sigs=bunch_length or self.bunch_length(bunch_current, z_over_n),
                sigp=self.beam.energy_spread,
                momap=apertures,
                refpts=profile["index"].to_numpy(np.uint32),
                interpolate=False,
                epsabs=0.0,
                epsrel=PRECISION,
            )
        return float(seconds)
