"""What the simulated events measure, as counts that add over chunks, beside Belle II's figures."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from quarkring.errors import UserError
from quarkring.tagging.simulation.detector import CDC, PXD, ReconstructedTracks
from quarkring.tagging.simulation.parameters import SPECIES, Detector, Targets, WorkingPoint
from quarkring.tagging.simulation.particles import Origin, Particles, species_and_charge
from quarkring.tagging.species import ELECTRON, KAON, MUON, PION

Counts = dict[str, np.ndarray]
Row = tuple[str, str, str]  # quantity, target, simulated

UM_PER_CM = 1e4
ONE_SIGMA = 0.6827
NO_TARGET = "no figure"
TOO_FEW = "too few tracks"
THETA_EDGES = np.arange(181)  # degrees
DISTANCE_EDGES = np.arange(101) / 10  # cm
RESIDUAL_EDGES = np.geomspace(1e-4, 1, 121)  # of |ΔpT|/pT, or of |Δd0| in cm
PT_WINDOWS = {0.5: (0.4, 0.6), 2.0: (1.7, 2.5)}  # GeV, by the typical pT in each
IMPACT_WINDOWS = {"above 2 GeV": (2, np.inf), "at 0.2 GeV": (0.18, 0.22)}


def add(parts: Iterable[Counts]) -> Counts:
    total: Counts = {}
    for part in parts:
        for name, counts in part.items():
            total[name] = total.get(name, 0) + np.asarray(counts)
    return total


def count(
    particles: Particles, tracks: ReconstructedTracks, events: int, detector: Detector
) -> Counts:
    true, fitted = tracks.true, tracks.fitted
    pz, energy = (np.bincount(particles.event, particles.momentum[:, i], events) for i in (2, 3))
    multiplicity = np.bincount(true.event, minlength=events)
    matched = true[true.origin < Origin.BACKGROUND]
    from_b = true.origin == Origin.B_DECAY
    kinked = (from_b & np.isfinite(true.decayed)) | (true.origin == Origin.DECAY_IN_FLIGHT)
    counts = {
        "events": events,
        "pz": [pz.sum(), pz @ pz],
        "energy": energy.sum(),
        "tracks": [multiplicity.sum(), multiplicity @ multiplicity],
        "origins": np.bincount(true.origin, minlength=len(Origin)),
        "decays in flight": kinked.sum(),
        "unidentified": np.isnan(tracks.ids[:, 0]).sum(),
        "theta": _histogram(np.degrees(fitted.theta), THETA_EDGES),
        "dr": _histogram(np.abs(fitted.d0), DISTANCE_EDGES),
        "dz": _histogram(np.abs(fitted.z0), DISTANCE_EDGES),
        "categories of tracks": _categories(matched.event, matched.species, events),
        "categories of decays": _categories(
            particles.event, species_and_charge(particles.pdg)[0], events
        ),
    }

    long = from_b & (tracks.hits[:, CDC] >= detector.resolution.short_track_hits)
    heavy = true.species != ELECTRON  # an electron's resolution is set by bremsstrahlung
    for pt, window in PT_WINDOWS.items():
        residual = np.abs(fitted.pt / true.pt - 1)[long & heavy & _between(true.pt, *window)]
        counts[f"pT residual at {pt}"] = _histogram(residual, RESIDUAL_EDGES)
    with_pixel = from_b & heavy & (tracks.hits[:, PXD] > 0)
    for name, window in IMPACT_WINDOWS.items():
        residual = np.abs(fitted.d0 - true.d0)[with_pixel & _between(true.p, *window)]
        counts[f"d0 residual {name}"] = _histogram(residual, RESIDUAL_EDGES)

    for point in detector.targets.identification:
        species = SPECIES.index(point.species)
        probed = long & _between(fitted.p, point.momentum[0], point.momentum[1] or np.inf)
        rivals = tracks.ids[:, [species, PION]].sum(axis=1) if point.binary else 1
        passes = tracks.ids[:, species] > point.cut * rivals
        samples = [probed & (true.species == kind) for kind in (species, PION)]
        counts[_name(point)] = [[np.sum(sample & passes), np.sum(sample)] for sample in samples]
    return {name: np.asarray(value) for name, value in counts.items()}


def comparison(counts: Counts, targets: Targets) -> Iterator[Row]:
    events, tracks = int(counts["events"]), int(counts["tracks"][0])

    # The B's own momentum in the Υ(4S) frame averages to zero, which leaves the boost.
    pz, pz_error = _mean(counts["pz"], events)
    mass = np.sqrt((float(counts["energy"]) / events) ** 2 - pz**2)
    yield "boost of the Υ(4S), βγ", f"{targets.boost:g}", _measurement(pz / mass, pz_error / mass)

    wanted = targets.acceptance
    found = TOO_FEW
    if tracks:
        dr, dz = (_extent(counts[name], DISTANCE_EDGES)[1] for name in ("dr", "dz"))
        found = _acceptance(_extent(counts["theta"], THETA_EDGES), dr, dz)
    yield "acceptance", _acceptance(wanted.theta, wanted.dr, wanted.dz), found
    yield "tracks per event", f"{targets.tracks:g}", _measurement(*_mean(counts["tracks"], events))

    for quantity, name in (
        ("events with lepton and kaon / lepton only / kaon only / neither", "tracks"),
        ("the same, among all decay products, found or not", "decays"),
    ):
        shares = counts[f"categories of {name}"] / events
        error = np.sqrt(np.max(shares * (1 - shares)) / events)
        yield quantity, _shares(targets.categories), f"{_shares(shares)} (± {100 * error:.1g})"

    curvature, scattering = targets.pt_resolution
    for pt in PT_WINDOWS:
        yield (
            f"σ(pT)/pT at {pt:g} GeV",
            f"{100 * curvature:g}%·pT ⊕ {100 * scattering:g}% "
            f"= {np.hypot(curvature * pt, scattering):.2%}",
            _width(counts[f"pT residual at {pt}"], 100, "%"),
        )
    for name, target in zip(IMPACT_WINDOWS, targets.impact_resolution, strict=True):
        yield (
            f"impact parameter resolution {name}",
            f"{UM_PER_CM * target:g} µm",
            _width(counts[f"d0 residual {name}"], UM_PER_CM, " µm"),
        )

    for point in targets.identification:
        if (name := _name(point)) not in counts:
            raise UserError(
                f'The events were simulated without the working point "{name}" of '
                "targets.identification. Simulate them again with this detector file."
            )
        limit = "under " if point.fake_rate_is_limit else ""
        yield (
            name,
            f"{100 * point.efficiency:g}%, {limit}{100 * point.fake_rate:g}%",
            ", ".join(_fraction(*sample) for sample in counts[name]),
        )

    for quantity, count in (
        ("tracks from beam background", counts["origins"][Origin.BACKGROUND]),
        ("fake tracks", counts["origins"][Origin.FAKE]),
        ("duplicate tracks", counts["origins"][Origin.DUPLICATE]),
        ("tracks with a decay in flight", int(counts["decays in flight"])),
        ("tracks from photon conversions", counts["origins"][Origin.CONVERSION]),
        ("tracks without identification", int(counts["unidentified"])),
    ):
        yield quantity, NO_TARGET, _fraction(count, tracks)


def _between(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return (low <= values) & (values < high)


def _histogram(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The end bins take what lies beyond them."""
    return np.histogram(np.clip(values, edges[0], edges[-1]), edges)[0]


def _categories(event: np.ndarray, species: np.ndarray, events: int) -> np.ndarray:
    no_lepton = np.bincount(event[np.isin(species, (ELECTRON, MUON))], minlength=events) == 0
    no_kaon = np.bincount(event[species == KAON], minlength=events) == 0
    return np.bincount(2 * no_lepton + no_kaon, minlength=4)


def _name(point: WorkingPoint) -> str:
    low, high = point.momentum
    momenta = f", {low:g}–{high:g} GeV" if high else f", above {low:g} GeV" if low else ""
    variable = "binary ID" if point.binary else "ID"
    return f"{point.species} efficiency, pion fake rate ({variable} > {point.cut:g}{momenta})"


def _mean(sums: np.ndarray, count: int) -> tuple[float, float]:
    """With its error, from the sum and the sum of squares."""
    mean, square = sums / count
    return mean, np.sqrt(max(square - mean**2, 0) / count)


def _extent(histogram: np.ndarray, edges: np.ndarray) -> tuple[float, float]:
    filled = np.flatnonzero(histogram)
    return edges[filled[0]], edges[filled[-1] + 1]


def _acceptance(theta: tuple[float, float], dr: float, dz: float) -> str:
    return f"{theta[0]:g}°–{theta[1]:g}°; dr < {dr:g} cm, |dz| < {dz:g} cm"


def _shares(shares: Sequence[float] | np.ndarray) -> str:
    return " / ".join(f"{100 * share:.1f}" for share in shares) + "%"


def _measurement(value: float, error: float) -> str:
    """Rounded to the first digit of the error."""
    if not error:
        return f"{value:.3g}"
    digits = max(0, -int(np.floor(np.log10(error / 0.95))))
    return f"{value:.{digits}f} ± {error:.{digits}f}"


def _fraction(passed: int, total: int) -> str:
    if not total:
        return TOO_FEW
    share = passed / total
    return _measurement(100 * share, 100 * np.sqrt(share * (1 - share) / total)) + "%"


def _width(histogram: np.ndarray, scale: float, unit: str) -> str:
    """The bound on 68% of absolute residuals: σ for a Gaussian, and little moved by tails."""
    if not (total := histogram.sum()):
        return TOO_FEW
    spread = np.sqrt(ONE_SIGMA * (1 - ONE_SIGMA) / total)
    low, width, high = scale * np.interp(
        ONE_SIGMA + spread * np.array([-1, 0, 1]), np.cumsum(histogram) / total, RESIDUAL_EDGES[1:]
    )
    return _measurement(width, (high - low) / 2) + unit
