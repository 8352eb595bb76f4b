"""What the rest of its event says about a track.

Every quantity is a sum or an extreme over the other tracks, in which charges enter only as
products with the track's own. So none depends on the order of tracks or on charge conjugation.
Momenta are in GeV in the centre-of-mass frame, and lengths in cm.
"""

import numpy as np

from quarkring.fast.jit import compiled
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
INPUTS = ("charge", "p", "cos_theta", "phi", "kaon", "lepton", "proton", "no_pixels", "dz", "dr")
_PION2, _KAON2, _PROTON2 = (float(MASSES[species]) ** 2 for species in (PION, KAON, PROTON))


def describe(given: dict[str, np.ndarray], starts: np.ndarray) -> dict[str, np.ndarray]:
    """`OWN` and `CONTEXT` of each track. Event e has positive tracks from starts[2e], and then
    negative ones from starts[2e + 1]."""
    charge, p, cos, phi, kaon, lepton, proton, no_pixels, dz, dr = (
        np.clip(np.nan_to_num(given.get(name, np.zeros(starts[-1], np.float32))), -LARGEST, LARGEST)
        for name in INPUTS
    )
    p, cos, dr = np.abs(p), np.clip(cos, -1, 1), np.abs(dr)
    sin = np.sqrt(1 - cos * cos)
    prompt = 1 / (1 + (dr / PROMPT_DR) ** 2 + (dz / PROMPT_DZ) ** 2)
    mass2 = _PION2 + np.abs(kaon) * (_KAON2 - _PION2) + np.abs(proton) * (_PROTON2 - _PION2)

    pt = p * sin + 1e-3
    lab = np.hypot(pt, (1 + BOOST**2) ** 0.5 * p * cos + BOOST * np.sqrt(p * p + _PION2))
    lab_sin = pt / lab
    dr_error = np.hypot(INTRINSIC, SCATTERING / (pt * np.sqrt(lab_sin)))
    dr_error *= 1 + (WITHOUT_PIXELS - 1) * no_pixels
    dz_variance, displaced = (dr_error / lab_sin) ** 2, np.arcsinh(dr / dr_error)
    # A track that misses the beam in r has a dz that misses its vertex by about as much.
    vertex_weight = 1 / ((dz_variance + dr * dr + VERTEX_SIZE**2) * (1 + (2 * dz / PROMPT_DZ) ** 4))

    direction = sin * np.cos(phi), sin * np.sin(phi), cos
    energy = np.sqrt(p * p + mass2)
    sums = _sums(starts, charge, p, *direction, energy, prompt, kaon, lepton)
    count, total, kaons, leptons, highest, mass, cosine, aligned, flow, missing, pair = sums
    sums = _vertices(starts, charge, p, prompt, dz, dz_variance, dr, displaced, vertex_weight)
    nearest, flight, pull, shared_p, shared_charge, shared_dr, upstream, upstream_p = sums
    quantities = (
        *(np.sqrt(pt), displaced),
        *(count, total, kaons, leptons, np.sqrt(highest), mass, cosine, aligned, flow, missing),
        *(np.log(pair + 1e-3), np.arcsinh(nearest / 20e-4)),
        *(np.arcsinh(pull), np.arcsinh(flight / 40e-4) * cos),
        *(np.sqrt(shared_p), shared_charge, shared_dr, upstream, upstream_p),
    )
    return dict(zip(OWN | CONTEXT, quantities, strict=True))


@compiled
def _sums(
    starts: np.ndarray,
    charge: np.ndarray,
    p: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
    energy: np.ndarray,
    prompt: np.ndarray,
    kaon: np.ndarray,
    lepton: np.ndarray,
) -> np.ndarray:
    """Σⱼ over the other tracks, of directions (x, y, z), in the order in which they are named."""
    out = np.empty((11, len(p)), np.float32)
    for event in range(0, len(starts) - 1, 2):
        for i in range(starts[event], starts[event + 2]):
            count = total = kaons = leptons = highest = flow = 0.0
            px = py = pz = e = along = along2 = p2 = 0.0
            pair = 4.0  # GeV², for massless tracks: small for a photon conversion
            for j in range(starts[event], starts[event + 2]):
                if j == i:
                    continue
                sign, cosine = charge[i] * charge[j], x[i] * x[j] + y[i] * y[j] + z[i] * z[j]
                count, total = count + prompt[j], total + sign * prompt[j]
                kaons, leptons = kaons + sign * kaon[j], leptons + sign * lepton[j] * p[j]
                px, py, pz, e = px + p[j] * x[j], py + p[j] * y[j], pz + p[j] * z[j], e + energy[j]
                along, along2 = along + p[j] * cosine, along2 + (p[j] * cosine) ** 2
                highest, p2, flow = max(highest, p[j]), p2 + p[j] ** 2, flow + sign * p[j] * cosine
                pair = min(pair, 2 * p[i] * p[j] * max(1 - cosine, 0) if sign < 0 else pair)
            others2 = px * px + py * py + pz * pz
            out[0, i], out[1, i], out[2, i], out[3, i] = count, total, kaons, leptons
            out[4, i], out[5, i] = highest, np.sqrt(max(e * e - others2, 0))
            out[6, i], out[7, i] = along / (np.sqrt(others2) + 1e-3), along2 / (p2 + 1e-6)
            out[8, i], out[10, i] = flow, pair
            out[9, i] = np.sqrt(max(others2 + p[i] * (p[i] + 2 * along), 0))
    return out


@compiled
def _vertices(
    starts: np.ndarray,
    charge: np.ndarray,
    p: np.ndarray,
    prompt: np.ndarray,
    dz: np.ndarray,
    variance: np.ndarray,
    dr: np.ndarray,
    displaced: np.ndarray,
    weight: np.ndarray,
) -> np.ndarray:
    """The boost carries a charm decay downstream of the B's, so Δz = dzᵢ − dzⱼ tells them apart.

    Track j shares i's vertex with weight 1/(σ(1 + Δz²/σ²)), and is upstream by Δz/√(Δz² + 4σ²).
    """
    out = np.empty((8, len(p)), np.float32)
    for event in range(0, len(starts) - 1, 2):
        for i in range(starts[event], starts[event + 2]):
            shared = shared_p = shared_charge = shared_dr = upstream = upstream_p = 0.0
            # Without other tracks the vertex is the origin, to 1 mm.
            nearest, precision, moment = 1.0, 100.0, 0.0
            for j in range(starts[event], starts[event + 2]):
                if j == i:
                    continue
                gap, spread = dz[i] - dz[j], variance[i] + variance[j] + VERTEX_SIZE**2
                nearest = min(nearest, abs(gap))
                precision, moment = precision + weight[j], moment + weight[j] * dz[j]
                share = prompt[j] * 30e-4 * np.sqrt(spread) / (spread + gap * gap)
                shared, shared_dr = shared + share, shared_dr + share * displaced[j]
                shared_p += share * p[j]
                shared_charge += share * charge[i] * charge[j]
                spread += dr[i] ** 2 + dr[j] ** 2
                before = prompt[j] * gap / np.sqrt(gap * gap + 4 * spread)
                upstream, upstream_p = upstream + before, upstream_p + before * p[j]
            flight = dz[i] - moment / precision
            out[0, i], out[1, i] = nearest, flight
            out[2, i] = flight / np.sqrt(variance[i] + 1 / precision)
            out[3, i], out[4, i], out[5, i] = shared_p, shared_charge, shared_dr / (shared + 0.05)
            out[6, i], out[7, i] = upstream, upstream_p
    return out
