"""The tracks that a parametrised Belle II finds and measures, the spurious ones included."""

from dataclasses import dataclass, replace

import numpy as np

from quarkring.tagging.simulation.identification import identify
from quarkring.tagging.simulation.parameters import (
    SPECIES,
    Detector,
    Geometry,
    SpuriousSource,
    on_curve,
)
from quarkring.tagging.simulation.particles import Origin, Particles, direction
from quarkring.tagging.simulation.transport import (
    Helices,
    charged_products,
    convert_photons,
    decay_in_flight,
    radiate,
)
from quarkring.tagging.species import MASSES

PXD, SVD, CDC = range(3)
HITS_PER_LAYER = (1, 2, 1)


@dataclass(frozen=True)
class ReconstructedTracks:
    """The selected tracks, with what they really were beside what was measured."""

    true: Helices
    fitted: Helices
    hits: np.ndarray  # [n, 3]: PXD, SVD, CDC
    chi_prob: np.ndarray
    ids: np.ndarray  # [n, species]


def reconstruct(
    particles: Particles, events: int, detector: Detector, rng: np.random.Generator
) -> ReconstructedTracks:
    spurious, selection = detector.spurious, detector.selection
    real = _find(particles, detector, rng)
    true = Helices.join(
        real,
        _duplicates(real, detector, rng),
        _spurious_tracks(spurious.background, Origin.BACKGROUND, events, detector, rng),
        _spurious_tracks(spurious.fake, Origin.FAKE, events, detector, rng),
    )
    hits = _hits(true, detector, rng)
    fitted, chi_prob = _fit(true, hits, detector, rng)
    selected = (
        (hits[:, SVD] + hits[:, CDC] > 0)  # pixels are only ever attached to a track
        & fitted.within(selection.theta)
        & (np.abs(fitted.d0) < selection.dr)
        & (np.abs(fitted.z0) < selection.dz)
    )
    true, hits = true[selected], hits[selected]
    ids = identify(true, hits[:, CDC], detector, rng)
    return ReconstructedTracks(true, fitted[selected], hits, chi_prob[selected], ids)


def layers_crossed(helices: Helices, geometry: Geometry) -> np.ndarray:
    """[n, 3]: the PXD, SVD and CDC layers between each particle's birth and its end."""
    start = np.maximum(helices.born, 0)
    end = np.maximum(start, np.minimum(helices.decayed, helices.way_out(geometry)[0]))
    inner, outer = helices.radius(start, geometry.field), helices.radius(end, geometry.field)
    cdc_radii = np.linspace(*geometry.cdc_radii, geometry.cdc_layers)
    return np.column_stack(
        [
            np.maximum(np.searchsorted(radii, outer) - np.searchsorted(radii, inner), 0)
            for radii in (geometry.pxd_radii, geometry.svd_radii, cdc_radii)
        ]
    )


def _find(particles: Particles, detector: Detector, rng: np.random.Generator) -> Helices:
    geometry, tracking = detector.geometry, detector.tracking

    def long_enough(helices: Helices) -> np.ndarray:
        return layers_crossed(helices, geometry).sum(axis=1) >= tracking.min_layers

    charged = Helices.join(
        charged_products(particles, geometry.field), convert_photons(particles, geometry, rng)
    )
    charged, daughters, mothers = decay_in_flight(radiate(charged, geometry, rng), geometry, rng)
    # A kink makes one track: the mother's if she went far enough, otherwise the daughter's.
    visible = long_enough(charged)
    candidates = Helices.join(
        charged[visible], daughters[~visible[mothers] & long_enough(daughters)]
    )
    found = rng.uniform(size=len(candidates)) < on_curve(tracking.efficiency, candidates.pt)
    return candidates[found & (candidates.p > tracking.min_beta_gamma * MASSES[candidates.species])]


def _duplicates(real: Helices, detector: Detector, rng: np.random.Generator) -> Helices:
    spurious = detector.spurious
    curls = real.way_out(detector.geometry)[1] & np.isinf(real.decayed)
    split = real[rng.uniform(size=len(real)) < spurious.split_probability]
    back = real[curls & (rng.uniform(size=len(real)) < spurious.curler_probability)]
    # The returning arc is fitted as if it went outwards: the same circle, run backwards.
    back = replace(
        back, charge=-back.charge, phi=back.phi + np.pi, cot_theta=-back.cot_theta, d0=-back.d0
    )
    copies = Helices.join(split, back)
    return replace(copies, origin=np.full(len(copies), Origin.DUPLICATE))


def _spurious_tracks(
    source: SpuriousSource,
    origin: Origin,
    events: int,
    detector: Detector,
    rng: np.random.Generator,
) -> Helices:
    """Tracks unrelated to the B: of either charge, and isotropic within the acceptance."""
    event = np.repeat(np.arange(events), rng.poisson(source.rate, events))
    count = len(event)
    forward, backward = np.cos(np.radians(detector.selection.theta))
    phi = rng.uniform(-np.pi, np.pi, count)
    heading = direction(rng.uniform(backward, forward, count), phi)
    pt = source.min_pt + rng.exponential(source.mean_pt, count)
    d0, z0 = rng.normal(scale=(source.d0, source.z0), size=(count, 2)).T
    shares = np.array([source.species.get(name, 0) for name in SPECIES])
    return Helices.through(
        np.column_stack([-d0 * np.sin(phi), d0 * np.cos(phi), z0]),
        heading * (pt / np.hypot(heading[:, 0], heading[:, 1]))[:, None],
        event=event,
        species=rng.choice(len(SPECIES), count, p=shares / shares.sum()),
        charge=rng.choice([-1, 1], count),
        origin=origin,
        field=detector.geometry.field,
    )


def _hits(helices: Helices, detector: Detector, rng: np.random.Generator) -> np.ndarray:
    tracking, spurious = detector.tracking, detector.spurious
    share = np.select(
        [helices.origin == Origin.FAKE, helices.origin == Origin.DUPLICATE],
        [spurious.fake_hit_share, spurious.duplicate_hit_share],
        1,
    )
    efficiency = np.outer(
        share,
        [tracking.pxd_hit_efficiency, tracking.svd_hit_efficiency, tracking.cdc_hit_efficiency],
    )
    return rng.binomial(layers_crossed(helices, detector.geometry), efficiency) * HITS_PER_LAYER


def _fit(
    true: Helices, hits: np.ndarray, detector: Detector, rng: np.random.Generator
) -> tuple[Helices, np.ndarray]:
    """The measured helices and their χ² probabilities."""
    resolution, count = detector.resolution, len(true)
    poor = (
        (rng.uniform(size=count) < resolution.poor_fraction)
        | np.isfinite(true.decayed)
        | (true.origin == Origin.FAKE)
    )
    noise = rng.normal(size=(5, count)) * np.where(poor, resolution.poor_factor, 1)

    p, sin_theta = true.p, np.sin(true.theta)
    # Multiple scattering goes as 1/(pβ), with the root of a thickness and a lever arm in 1/sin θ.
    scattering = np.hypot(p, MASSES[true.species]) / p**2 / sin_theta**1.5
    angle = np.hypot(resolution.angle_intrinsic, resolution.angle_scattering * scattering)
    impact = np.hypot(resolution.impact_intrinsic, resolution.impact_scattering * scattering)
    impact *= np.select(
        [hits[:, PXD] > 0, hits[:, SVD] > 0],
        [1, resolution.no_pxd_factor],
        resolution.no_silicon_factor,
    )
    relative_pt = np.hypot(resolution.pt_curvature * true.pt, resolution.pt_scattering)
    relative_pt[hits[:, CDC] < resolution.short_track_hits] *= resolution.short_track_factor
    offset = rng.normal(scale=detector.spurious.duplicate_offset, size=(count, 2))
    offset[true.origin != Origin.DUPLICATE] = 0

    # A fit measures curvature, so its errors are symmetric in q/pT and can flip the charge.
    inverse_pt = true.charge / true.pt * (1 + relative_pt * noise[0])
    fitted = replace(
        true,
        charge=np.where(inverse_pt < 0, -1, 1),
        pt=1 / np.abs(inverse_pt),
        phi=true.phi + angle * noise[1],
        cot_theta=true.cot_theta + angle * noise[2] / sin_theta,
        d0=true.d0 + impact * noise[3] + offset[:, 0],
        z0=true.z0 + impact * noise[4] / sin_theta + offset[:, 1],
    )
    return fitted, rng.uniform(size=count) ** np.where(poor, resolution.poor_chi_prob_power, 1)
