"""All that can be said of each track, for NumPy and for the exported graph.

`xp` is the array library, and arrays are [quantity, slot, event].
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from quarkring.learn.track_names import RANKS, is_probability
from quarkring.tagging.track_tagger.context import CONTEXT, LARGEST, MOMENTUM, OWN, describe

ODDS_LIMIT = 1e-3  # an ID this near 0 or 1 is taken as certain
CHARGES = np.repeat(np.array([1, -1], np.float32), RANKS)[None, :, None]
_ROLES = {
    "useCMSFrame(p)": "p",
    "useCMSFrame(cosTheta)": "cos_theta",
    "useCMSFrame(phi)": "phi",
    "kaonID": "kaon",
    "protonID": "proton",
    "dz": "dz",
    "dzdiff": "dz",
    "dr": "dr",
}
_INPUTS = ("p", "cos_theta", "phi", "kaon", "lepton", "proton", "no_pixels", "dz", "dr")
_NOT_PIONS = ("kaonID", "electronID", "muonID", "protonID")
# In cm: where asinh turns from linear to logarithmic.
_LENGTHS = {"dz": 0.02, "dzdiff": 0.02, "dr": 0.002, "dxdiff": 0.002, "dydiff": 0.002}
# These are also kept as they are: the transforms flatten the ranges that matter most in them.
UNTRANSFORMED = {"useCMSFrame(p)": "untransformed p", "kaonID": "untransformed kaonID"}


def quantities(
    xp: Any, variables: Sequence[str], features: Any, wanted: Collection[str] | None = None
) -> tuple[list[str], Any, Any]:
    """Their names, their values with NaN where one is missing, and each slot's charge or 0.

    `features` is [event, feature]. With `wanted`, some others may be left out.
    """
    lists = xp.permute_dims(xp.reshape(features, (-1, 2, len(variables), RANKS)), (2, 1, 3, 0))
    raw = xp.reshape(lists, (len(variables), 2 * RANKS, -1))
    missing = xp.isnan(raw)
    known = xp.where(missing, 0.0, raw)
    charge = xp.where(xp.all(missing, axis=0, keepdims=True), 0.0, xp.asarray(CHARGES))
    given = _inputs(xp, variables, raw, xp.clip(known, -LARGEST, LARGEST))

    def rows(array: Any, names: Sequence[str]) -> Any:
        return xp.take(array, xp.asarray(np.array([*map(variables.index, names)], int)), axis=0)

    # Only differences of azimuth matter, and context has them.
    own = [v for v in variables if v != "useCMSFrame(phi)" or not given.keys() >= set(MOMENTUM)]
    ids = [name for name in own if is_probability(name)]
    lengths = [name for name in own if name in _LENGTHS]
    plain = [name for name in own if name not in (*ids, *lengths, "chiProb", "useCMSFrame(p)")]
    copied = [name for name in UNTRANSFORMED if name in variables]
    blocks = [(plain + [UNTRANSFORMED[name] for name in copied], rows(raw, plain + copied))]
    if ids:
        # NaN is put back after clipping, since ONNX does not say what a clip makes of it.
        chances = xp.where(rows(missing, ids), np.nan, xp.clip(rows(known, ids), 0.0, 1.0))
        if "pionID" not in ids and set(ids) >= set(_NOT_PIONS):
            counted = np.isin([ids], _NOT_PIONS).astype(np.float32)
            rest = 1 - xp.matmul(counted, xp.reshape(chances, (len(ids), -1)))
            pion = xp.reshape(xp.where(rest < 0, 0.0, rest), (1, 2 * RANKS, -1))
            ids, chances = [*ids, "pionID"], xp.concat([chances, pion])
        blocks.append((ids, xp.log((chances + ODDS_LIMIT) / (1 - chances + ODDS_LIMIT))))
    if lengths:
        units = xp.asarray(
            np.array([_LENGTHS[name] for name in lengths], np.float32)[:, None, None]
        )
        limited = xp.clip(rows(known, lengths), -LARGEST, LARGEST)
        blocks.append(
            (lengths, xp.where(rows(missing, lengths), np.nan, xp.asinh(limited / units)))
        )
    if "chiProb" in own:
        blocks.append((["chiProb"], xp.log(xp.abs(rows(raw, ["chiProb"])) + 1e-4)))
    if "useCMSFrame(p)" in own:
        blocks.append((["useCMSFrame(p)"], xp.sqrt(xp.abs(rows(raw, ["useCMSFrame(p)"])))))
    if flagged := [v for v in variables if wanted is None or f"{v} is missing" in wanted]:
        flags = xp.astype(rows(missing, flagged), xp.float32)
        blocks.append(([f"{name} is missing" for name in flagged], flags))
    blocks.append((["charge"], charge))
    described = describe(xp, dict.fromkeys(_INPUTS, 0 * charge) | given | {"charge": charge})
    for (name, needs), values in zip((OWN | CONTEXT).items(), described, strict=True):
        if given.keys() >= set(needs):
            blocks.append(([name], values))
    blocks = [(n, values) for n, values in blocks if any(wanted is None or k in wanted for k in n)]
    names = [name for own_names, _ in blocks for name in own_names]
    return names, xp.concat([values for _, values in blocks]), charge


def _inputs(xp: Any, variables: Sequence[str], raw: Any, known: Any) -> dict[str, Any]:
    """The inputs of `describe` that can be made from these variables."""
    values = dict(zip(variables, xp.split(known, len(variables)), strict=True))
    given = {_ROLES[name]: own for name, own in values.items() if name in _ROLES}
    leptons = [
        xp.clip(values[name], 0.0, 1.0) for name in ("electronID", "muonID") if name in values
    ]
    if leptons:
        given["lepton"] = sum(leptons[1:], leptons[0])
    if "dxdiff" in values and "dydiff" in values:
        given["dr"] = xp.sqrt(
            values["dxdiff"] * values["dxdiff"] + values["dydiff"] * values["dydiff"]
        )
    for index, name in enumerate(variables):
        if name in ("nPXDHits", "nPXDHits/2"):
            given["no_pixels"] = xp.astype(raw[index : index + 1, ...] == 0, xp.float32)
    return given
