"""What the rest of its event says about a track.

Every quantity is a sum or an extreme over the other tracks, in which charges enter only as
products with the track's own. So none depends on the order of tracks or on charge conjugation.
Momenta are in GeV in the centre-of-mass frame, and lengths in cm.

This is the one definition, for NumPy and for the exported graph: `xp` is the array library. An
array is [1, slot, event], and one over pairs is [other track, track, event]. In the graph each
operation costs more than its arithmetic, so sums of a kind are taken together.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from quarkring.learn.track_names import RANKS
from quarkring.tagging.species import KAON, MASSES, PION, PROTON

BOOST = 0.287  # βγ of the Υ(4S)
# A rough impact-parameter resolution, a ⊕ b/(p sin^1.5 θ). It only weights and scales distances.
INTRINSIC, SCATTERING, WITHOUT_PIXELS = 12e-4, 15e-4, 3.0
VERTEX_SIZE = 10e-4  # added to a track's error when it is compared with others
# Tracks from further away than these are mostly K_S daughters and background.
PROMPT_DR, PROMPT_DZ = 0.05, 0.3
LARGEST = 1e3  # GeV or cm; beyond it a value is junk, and its powers could overflow

MOMENTUM = ("p", "cos_theta", "phi")
VERTEX = ("p", "cos_theta", "dz", "dr")
# What each quantity cannot do without. Any other variable that is missing counts as 0.
OWN = {
    "transverse momentum": ("p", "cos_theta"),
    "significance of dr": ("p", "cos_theta", "dr"),
}
CONTEXT = {
    "other tracks": (),
    "others' charge": (),
    "others' kaon charge": ("kaon",),
    "others' lepton charge": ("p", "lepton"),
    "others' highest momentum": ("p",),
    "others' mass": MOMENTUM,
    "cosine to others' momentum": MOMENTUM,
    "alignment with others": MOMENTUM,
    "charge flow along the track": MOMENTUM,
    "missing momentum": MOMENTUM,
    "lightest neutral pair": MOMENTUM,
    "nearest track in z": ("dz",),
    "pull from others' vertex": VERTEX,
    "flight from others' vertex": VERTEX,
    "momentum at its vertex": VERTEX,
    "charge at its vertex": VERTEX,
    "displacement of its vertex": VERTEX,
    "tracks upstream": VERTEX,
    "momentum upstream": VERTEX,
}
_PION2, _KAON2, _PROTON2 = (float(MASSES[species]) ** 2 for species in (PION, KAON, PROTON))
_OTHERS = 1 - np.eye(2 * RANKS, dtype=np.float32)


def describe(xp: Any, given: Mapping[str, Any]) -> list[Any]:
    """`OWN` and `CONTEXT`, in that order. `given` has no NaN, and 0 in every empty slot."""
    present, p, dz, dr = (
        xp.abs(given["charge"]),
        xp.abs(given["p"]),
        given["dz"],
        xp.abs(given["dr"]),
    )
    cos = xp.clip(given["cos_theta"], -1.0, 1.0)
    transverse, along_z = p * xp.sqrt(1 - cos * cos), p * cos
    dr2, dz2 = dr * dr, dz * dz * PROMPT_DZ**-2
    prompt = present / (1 + dr2 * PROMPT_DR**-2 + dz2)

    pt = transverse + 1e-3
    lab_z = (1 + BOOST**2) ** 0.5 * along_z + BOOST * xp.sqrt(p * p + _PION2)
    slope = lab_z / pt
    by_sine2 = 1 + slope * slope  # 1/sin²θ in the laboratory
    worse = 1 + (WITHOUT_PIXELS - 1) * given["no_pixels"]
    dr_variance = (INTRINSIC**2 + SCATTERING**2 * xp.sqrt(by_sine2) / (pt * pt)) * (worse * worse)
    dz_variance, displaced = dr_variance * by_sine2, xp.asinh(dr / xp.sqrt(dr_variance))
    # A track that misses the beam in r has a dz that misses its vertex by about as much.
    weight = present / ((dz_variance + dr2 + VERTEX_SIZE**2) * (1 + 16 * dz2 * dz2))

    track = dict(given) | {"present": present, "p": p, "cos_theta": cos, "prompt": prompt}
    track |= {"dr2": dr2, "dz_variance": dz_variance, "displaced": displaced, "weight": weight}
    return [xp.sqrt(pt), displaced, *_momenta(xp, track), *_vertices(xp, track)]


def _others(xp: Any, values: Any) -> Any:
    """A track's values as those of the other track in each pair."""
    return xp.permute_dims(values, (1, 0, 2))


def _sums_over_others(xp: Any, *values: Any) -> list[Any]:
    return list(xp.split(xp.matmul(_OTHERS, xp.concat(values)), len(values)))


def _over_pairs(xp: Any, values: Any) -> Any:
    return xp.sum(values, axis=0, keepdims=True)


def _momenta(xp: Any, track: Mapping[str, Any]) -> list[Any]:
    charge, p, z, prompt = (track[name] for name in ("charge", "p", "cos_theta", "prompt"))
    sin, p2, kaon = xp.sqrt(1 - z * z), p * p, track["kaon"]
    x, y = sin * xp.cos(track["phi"]), sin * xp.sin(track["phi"])
    heavier = xp.abs(kaon) * (_KAON2 - _PION2) + xp.abs(track["proton"]) * (_PROTON2 - _PION2)
    energy, signed_p = xp.sqrt(p2 + heavier + _PION2 * track["present"]), charge * p
    charged = charge * prompt, charge * kaon, signed_p * track["lepton"]
    count, total, kaons, leptons, px, py, pz, e, sum_p2 = _sums_over_others(
        xp, prompt, *charged, p * x, p * y, p * z, energy, p2
    )
    others2 = px * px + py * py + pz * pz

    cosine = x * _others(xp, x) + y * _others(xp, y) + z * _others(xp, z)
    other_p, sign = _others(xp, p) * xp.asarray(_OTHERS[..., None]), charge * _others(xp, charge)
    projected = other_p * cosine
    along = _over_pairs(xp, projected)
    # The squared mass in GeV² of two massless tracks, which is small for a photon conversion.
    pair = xp.where(sign < 0, 2 * p * (other_p - projected), 4.0)
    lightest = xp.clip(xp.min(pair, axis=0, keepdims=True), 0.0, 4.0)
    return [
        *(count, charge * total, charge * kaons, charge * leptons),
        xp.sqrt(xp.max(other_p, axis=0, keepdims=True)),
        xp.sqrt(xp.clip(e * e - others2, 0.0, None)),
        along / (xp.sqrt(others2) + 1e-3),
        _over_pairs(xp, projected * projected) / (sum_p2 + 1e-6),
        _over_pairs(xp, sign * projected),
        xp.sqrt(xp.clip(others2 + p2 + 2 * p * along, 0.0, None)),
        xp.log(lightest + 1e-3),
    ]


def _vertices(xp: Any, track: Mapping[str, Any]) -> list[Any]:
    """The boost carries a charm decay downstream of the B's, so Δz = dzᵢ − dzⱼ tells them apart.

    Track j shares i's vertex with weight 1/(σ(1 + Δz²/σ²)), and is upstream by Δz/√(Δz² + 4σ²).
    """
    dz, variance, charge = track["dz"], track["dz_variance"], track["charge"]
    precision, moment = _sums_over_others(xp, track["weight"], track["weight"] * dz)
    precision = precision + 100  # without other tracks the vertex is the origin, to 1 mm
    flight = dz - moment / precision

    gap, spread = dz - _others(xp, dz), variance + VERTEX_SIZE**2 + _others(xp, variance)
    gap2, other_p = gap * gap, _others(xp, track["p"])
    other = _others(xp, track["prompt"]) * xp.asarray(_OTHERS[..., None])
    share = 30e-4 * other * xp.sqrt(spread) / (spread + gap2)
    before = other * gap / xp.sqrt(gap2 + 4 * (spread + track["dr2"] + _others(xp, track["dr2"])))
    nearest = xp.min(xp.where(other > 0, xp.abs(gap), 1.0), axis=0, keepdims=True)
    displacement = _over_pairs(xp, share * _others(xp, track["displaced"]))
    return [
        xp.asinh(nearest / 20e-4),
        xp.asinh(flight / xp.sqrt(variance + 1 / precision)),
        xp.asinh(flight / 40e-4) * track["cos_theta"],
        xp.sqrt(_over_pairs(xp, share * other_p)),
        charge * _over_pairs(xp, share * _others(xp, charge)),
        displacement / (_over_pairs(xp, share) + 0.05),
        _over_pairs(xp, before),
        _over_pairs(xp, before * other_p),
    ]
