"""Particles on their way out: helices, conversions, bremsstrahlung and decays in flight."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from quarkring.tagging.simulation.parameters import Geometry
from quarkring.tagging.simulation.particles import (
    PHOTON_CODE,
    Origin,
    Particles,
    Table,
    boost,
    direction,
    on_shell,
    species_and_charge,
)
from quarkring.tagging.species import ELECTRON, KAON, MASSES, MUON, NOTHING, PION

GEV_PER_TESLA_CM = 0.00299792458
PI0_MASS = 0.1349768
C_TAU = np.array([np.inf, np.inf, 780.45, 371.1, np.inf])  # cm, by species; a muon's is 659 m
KAON_TO_MUON, KAON_TO_PION = 0.6356, 0.2067  # branching fractions to μν and ππ⁰


@dataclass(frozen=True)
class Helices(Table):
    """Charged particles, each given at its closest approach to the z axis.

    An arc is a length in the transverse plane, counted from that point.
    """

    origin: np.ndarray
    species: np.ndarray
    successor: np.ndarray  # the species that carries on if this one decays, or NOTHING
    charge: np.ndarray
    pt: np.ndarray
    phi: np.ndarray
    cot_theta: np.ndarray
    d0: np.ndarray  # positive if the z axis lies to the particle's right
    z0: np.ndarray
    born: np.ndarray  # arc
    decayed: np.ndarray  # arc; infinite for a particle that survives the tracker

    @classmethod
    def through(
        cls,
        vertex: np.ndarray,
        momentum: np.ndarray,
        *,
        event: np.ndarray,
        species: np.ndarray,
        charge: np.ndarray,
        origin: Origin,
        field: float,
    ) -> Self:
        (x, y, z), (px, py, pz) = vertex.T, momentum[:, :3].T
        pt = np.hypot(px, py)
        omega = -charge * GEV_PER_TESLA_CM * field / pt
        ahead, left = (x * px + y * py) / pt, (y * px - x * py) / pt
        turned = np.arctan2(omega * ahead, 1 + omega * left)
        return cls(
            event=event,
            origin=np.full(len(event), origin),
            species=species,
            successor=species,
            charge=charge,
            pt=pt,
            phi=np.arctan2(py, px) - turned,
            cot_theta=pz / pt,
            d0=ahead * np.sin(turned) + left * np.cos(turned) + (np.cos(turned) - 1) / omega,
            z0=z - turned / omega * pz / pt,
            born=turned / omega,
            decayed=np.full(len(event), np.inf),
        )

    @property
    def p(self) -> np.ndarray:
        return self.pt * np.hypot(1, self.cot_theta)

    @property
    def theta(self) -> np.ndarray:
        return np.arctan2(1, self.cot_theta)

    def within(self, degrees: tuple[float, float]) -> np.ndarray:
        theta = np.degrees(self.theta)
        return (degrees[0] <= theta) & (theta < degrees[1])

    def curvature(self, field: float) -> np.ndarray:
        """dφ per unit arc: a positive particle turns clockwise."""
        return -self.charge * GEV_PER_TESLA_CM * field / self.pt

    def momentum(self, turned: np.ndarray | float = 0) -> np.ndarray:
        phi = self.phi + turned
        return self.pt[:, None] * np.column_stack([np.cos(phi), np.sin(phi), self.cot_theta])

    def position(self, arc: np.ndarray, field: float) -> np.ndarray:
        omega = self.curvature(field)
        ahead, left = np.sin(omega * arc) / omega, self.d0 + (1 - np.cos(omega * arc)) / omega
        cos, sin = np.cos(self.phi), np.sin(self.phi)
        return np.column_stack(
            [ahead * cos - left * sin, ahead * sin + left * cos, self.z0 + arc * self.cot_theta]
        )

    def radius(self, arc: np.ndarray, field: float) -> np.ndarray:
        omega = self.curvature(field)
        chord = 2 * np.sin(omega * arc / 2) / omega
        return np.sqrt(self.d0**2 + (1 + omega * self.d0) * chord**2)

    def way_out(self, geometry: Geometry) -> tuple[np.ndarray, np.ndarray]:
        """The arc at which each leaves the tracker or turns back, and whether it turns back."""
        omega = self.curvature(geometry.field)
        reach = np.maximum(geometry.outer_radius**2 - self.d0**2, 0) / (1 + omega * self.d0)
        sine = np.abs(omega) * np.sqrt(reach) / 2
        to_barrel = 2 * np.arcsin(np.minimum(sine, 1)) / np.abs(omega)
        plate = np.where(self.cot_theta < 0, *geometry.end_plates)
        with np.errstate(divide="ignore"):
            to_plate = np.maximum((plate - self.z0) / self.cot_theta, 0)
        return np.minimum(to_barrel, to_plate), (sine > 1) & (to_barrel < to_plate)


def charged_products(particles: Particles, field: float) -> Helices:
    species, charge = species_and_charge(particles.pdg)
    charged = charge != 0
    return Helices.through(
        particles.vertex[charged],
        particles.momentum[charged],
        event=particles.event[charged],
        species=species[charged],
        charge=charge[charged],
        origin=Origin.B_DECAY,
        field=field,
    )


def convert_photons(particles: Particles, geometry: Geometry, rng: np.random.Generator) -> Helices:
    """The e⁺e⁻ pairs made in the material, both along the photon."""
    photons = particles[particles.pdg == PHOTON_CODE]
    (x, y, _), (px, py, _, energy) = photons.vertex.T, photons.momentum.T
    pt = np.hypot(px, py)
    radii = np.array(list(geometry.material))
    crossed = np.where(radii > np.hypot(x, y)[:, None], list(geometry.material.values()), 0)
    # The mean free path is 9/7 of a radiation length, and a layer is crossed at a slant.
    depth = rng.exponential(9 / 7, len(photons)) * pt / energy
    layer = np.sum(np.cumsum(crossed, axis=1) <= depth[:, None], axis=1)
    converts = (layer < len(radii)) & (energy > 2 * MASSES[ELECTRON])

    ahead = ((x * px + y * py) / pt)[converts]
    flight = np.sqrt(ahead**2 + radii[layer[converts]] ** 2 - (x**2 + y**2)[converts]) - ahead
    photons = photons[converts]
    momentum = photons.momentum[:, :3]
    vertex = photons.vertex + momentum * (flight / pt[converts])[:, None]
    share = rng.uniform(size=(len(photons), 1))
    return Helices.through(
        np.vstack([vertex, vertex]),
        np.vstack([share * momentum, (1 - share) * momentum]),
        event=np.tile(photons.event, 2),
        species=np.full(2 * len(photons), ELECTRON),
        charge=np.repeat([1, -1], len(photons)),
        origin=Origin.CONVERSION,
        field=geometry.field,
    )


def radiate(helices: Helices, geometry: Geometry, rng: np.random.Generator) -> Helices:
    """Bethe and Heitler: over t radiation lengths, −ln(E/E₀) of an electron is Gamma(t/ln 2)."""
    electron = helices.species == ELECTRON
    electrons = helices[electron]
    outside = list(geometry.material) > electrons.radius(electrons.born, geometry.field)[:, None]
    thickness = outside @ list(geometry.material.values()) / np.sin(electrons.theta)
    # A particle almost along the beam never meets the layers, however long its slant would be.
    loss = rng.gamma(np.minimum(thickness, 1) / np.log(2))
    pt = helices.pt.copy()
    pt[electron] *= np.exp(-loss)
    # Keep the far side of a circle that has shrunk from passing for its near side.
    valid = 1 + replace(helices, pt=pt).curvature(geometry.field) * helices.d0 > 0
    return replace(helices, pt=pt)[valid]


def decay_in_flight(
    helices: Helices, geometry: Geometry, rng: np.random.Generator
) -> tuple[Helices, Helices, np.ndarray]:
    """Decay pions and kaons. Returns all the helices, the daughters, and their mothers' rows."""
    mean_arc = C_TAU[helices.species] * helices.pt / MASSES[helices.species]
    arc = helices.born + mean_arc * rng.exponential(size=len(helices))
    decays = arc < helices.way_out(geometry)[0]
    mode = rng.uniform(size=len(helices))
    successor = np.select(
        [
            ~decays,
            (helices.species != KAON) | (mode < KAON_TO_MUON),
            mode < KAON_TO_MUON + KAON_TO_PION,
        ],
        [helices.species, MUON, PION],
        NOTHING,
    )
    helices = replace(helices, decayed=np.where(decays, arc, np.inf), successor=successor)

    rows = np.flatnonzero(decays & (successor != NOTHING))
    mothers = helices[rows]
    mass, daughter_mass = MASSES[mothers.species], MASSES[mothers.successor]
    unseen_mass = np.where(mothers.successor == PION, PI0_MASS, 0)
    energy = (mass**2 + daughter_mass**2 - unseen_mass**2) / (2 * mass)
    heading = direction(rng.uniform(-1, 1, len(rows)), rng.uniform(-np.pi, np.pi, len(rows)))
    at_rest = on_shell(np.sqrt(energy**2 - daughter_mass**2)[:, None] * heading, daughter_mass)
    turned = mothers.curvature(geometry.field) * mothers.decayed
    daughters = Helices.through(
        mothers.position(mothers.decayed, geometry.field),
        boost(at_rest, mothers.momentum(turned) / mass[:, None]),
        event=mothers.event,
        species=mothers.successor,
        charge=mothers.charge,
        origin=Origin.DECAY_IN_FLIGHT,
        field=geometry.field,
    )
    return helices, daughters, rows
