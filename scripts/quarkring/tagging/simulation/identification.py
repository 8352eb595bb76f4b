"""Particle identification, as Belle II forms it.

Each device that a track reaches makes one noisy measurement, and so gives a likelihood for each
species. An ID is that species' share of the product over the devices. The likelihoods know the
noise but not the outright confusions, so some tracks are confidently wrong, as in data.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from quarkring.tagging.simulation.parameters import (
    Detector,
    Discriminant,
    Ionisation,
    Radiator,
    on_curve,
)
from quarkring.tagging.simulation.particles import Origin
from quarkring.tagging.simulation.transport import Helices
from quarkring.tagging.species import ELECTRON, KAON, MASSES, MUON, NOTHING, PION

LOWEST_BETA_GAMMA = 0.05  # Bethe's formula fails below about this


class Response(NamedTuple):
    present: np.ndarray  # [n]
    expected: np.ndarray  # [n, species], in units of the resolution
    looks_like: np.ndarray  # [n], the species whose response the device saw


def identify(
    helices: Helices, cdc_hits: np.ndarray, detector: Detector, rng: np.random.Generator
) -> np.ndarray:
    """Probabilities [n, species] that sum to 1, or are all NaN if no device saw the track."""
    degrees = detector.identification.tail_degrees
    rows = np.arange(len(helices))
    log_likelihood = np.zeros((len(helices), len(MASSES)))
    seen = np.zeros(len(helices), bool)
    for present, expected, looks_like in _responses(helices, cdc_hits, detector, rng):
        measured = expected[rows, looks_like] + rng.standard_t(degrees, len(helices))
        pull = measured[:, None] - expected
        log_likelihood -= present[:, None] * (degrees + 1) / 2 * np.log1p(pull**2 / degrees)
        seen |= present
    likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
    return np.where(seen[:, None], likelihood / likelihood.sum(axis=1, keepdims=True), np.nan)


def _responses(
    helices: Helices, cdc_hits: np.ndarray, detector: Detector, rng: np.random.Generator
) -> Iterator[Response]:
    settings = detector.identification
    p = helices.p
    beta_gamma = np.maximum(p[:, None] / MASSES, LOWEST_BETA_GAMMA)

    def chance(probability: np.ndarray | float) -> np.ndarray:
        return rng.uniform(size=len(p)) < probability

    def confused(species: np.ndarray, probability: float) -> np.ndarray:
        return np.where(chance(probability), rng.integers(len(MASSES), size=len(p)), species)

    ionisation = settings.ionisation
    precision = np.sqrt(cdc_hits / detector.geometry.cdc_layers) / ionisation.resolution
    yield Response(
        cdc_hits >= ionisation.min_hits,
        np.log(energy_loss(beta_gamma, ionisation)) * precision[:, None],
        confused(helices.species, ionisation.confusion),
    )

    # The outer devices see the daughter of a particle that decayed, and nothing of a fake.
    _, curls = helices.way_out(detector.geometry)
    outside = ~curls & (helices.successor != NOTHING) & (helices.origin != Origin.FAKE)
    # A kaon's daughter, unlike a pion's, mostly leaves at too wide an angle to be matched.
    outside &= (
        (helices.species != KAON) | np.isinf(helices.decayed) | chance(settings.kaon_kink_match)
    )
    cherenkov = settings.cherenkov
    for radiator in (cherenkov.barrel, cherenkov.forward):
        resolution = np.hypot(radiator.intrinsic, radiator.scattering / p)
        yield Response(
            outside & helices.within(radiator.theta) & chance(cherenkov.efficiency),
            cherenkov_angle(beta_gamma, radiator) / resolution[:, None],
            confused(helices.successor, cherenkov.confusion),
        )

    def singles_out(lepton: int, device: Discriminant) -> Response:
        passes = chance(np.where(helices.successor == lepton, 1 - device.miss, device.mimic))
        expected = np.outer(on_curve(device.separation, p), np.arange(len(MASSES)) == lepton)
        return Response(outside, expected, np.where(passes, lepton, PION))

    yield singles_out(ELECTRON, settings.shower)
    yield singles_out(MUON, settings.penetration)


def energy_loss(beta_gamma: np.ndarray, gas: Ionisation) -> np.ndarray:
    """Bethe's dE/dx in arbitrary units, with a rise that saturates at the Fermi plateau."""
    squared = beta_gamma**2
    beta_squared = squared / (1 + squared)
    rise = np.log(squared / (1 + squared / gas.plateau**2))
    return (gas.bethe_constant + rise - beta_squared) / beta_squared


def cherenkov_angle(beta_gamma: np.ndarray, radiator: Radiator) -> np.ndarray:
    """cos θ = 1/(nβ), and 0 below threshold."""
    return np.arccos(np.minimum(np.hypot(1, 1 / beta_gamma) / radiator.index, 1))
