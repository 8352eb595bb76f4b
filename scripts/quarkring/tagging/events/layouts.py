"""The column layouts of Belle II's flavour-tagging files, and the spellings of their names.

Whichever layout it came from, an event is charge × variable × rank: five positive and five
negative tracks, highest laboratory momentum first. Nothing heavy is imported here.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from quarkring.learn.track_names import column_name, track_features

MIXED_LIST = "pi+:tflat"
MIXED_RANKS = 10

LABEL = "qrCombined"
WEIGHT = "__weight__"
EVENT_NUMBERS = ("__experiment__", "__run__", "__event__", "__production__")
CANDIDATE_NUMBERS = ("__candidate__", "__signalSideCandidate__")
IDENTIFIERS = (*EVENT_NUMBERS, *CANDIDATE_NUMBERS, "__ncandidates__", "__nSignalSideCandidates__")

# basf2's MakeROOTCompatible.
_ROOT_ESCAPES = {
    "sp": " ", "cm": ",", "cl": ":", "bo": "(", "bc": ")", "pl": "+", "mi": "-", "sl": "/",
    "pt": ".", "mu": "*", "eq": "=", "gt": ">", "st": "<", "co": "{", "cc": "}", "so": "[",
    "sc": "]", "to": "`", "tc": "´", "ha": "^", "ci": "°", "do": "$", "pa": "§", "pr": "%",
    "em": "!", "qm": "?", "sm": ";", "hs": "#", "bl": "\\", "sq": "'", "dq": '"', "ti": "~",
    "da": "-", "pi": "|", "am": "&", "at": "@",
}  # fmt: skip
_ROOT_ESCAPE = re.compile(f"__({'|'.join(_ROOT_ESCAPES)})")
_BOOKKEEPING = re.compile(r"__[a-z]+__", re.IGNORECASE)
_OLD_NAMES = {"kid": "kaonid", "eid": "electronid", "muid": "muonid", "prid": "protonid"}
_RANKED = re.compile(r"getvariablebyrank\(([^,]+),p,(.+),(\d+)\)")


@cache
def name_key(name: str) -> str:
    """What is left of a name without ROOT's escapes, spaces, letter case and old spellings."""
    name = name.strip().lower()
    if not _BOOKKEEPING.fullmatch(name):
        name = _ROOT_ESCAPE.sub(lambda match: _ROOT_ESCAPES[match[1]], name)
    name = "".join(name.split())
    if ranked := _RANKED.fullmatch(name):
        return f"getvariablebyrank({ranked[1]},p,{variable_key(ranked[2])},{ranked[3]})"
    return name


def root_compatible(name: str) -> str:
    """As basf2's `makeROOTCompatible` writes the name of a branch."""
    escapes = {symbol: f"__{code}" for code, symbol in reversed(_ROOT_ESCAPES.items())}
    return "".join(escapes.get(letter, letter) for letter in name)


def variable_key(variable: str) -> str:
    """As `name_key`, for the variable of a track."""
    variable = "".join(variable.lower().split())
    return _OLD_NAMES.get(variable, variable)


@dataclass(frozen=True)
class Layout:
    name: str
    variables: tuple[str, ...]
    tree: str
    mixed: bool = False
    """Whether files hold one list of both charges, which is regrouped on reading."""

    @property
    def feature_names(self) -> tuple[str, ...]:
        return track_features(self.variables)

    def with_variables(self, more: Sequence[str]) -> tuple[str, ...]:
        """Its own variables, and then any of `more` that are new."""
        known = {variable_key(name): name for name in self.variables}
        for name in [more] if isinstance(more, str) else more:
            known.setdefault(variable_key(name), name.strip())
        return tuple(known.values())

    def columns(self, variables: Sequence[str]) -> tuple[str, ...]:
        """The columns of a file from which the features of these variables are made."""
        if not self.mixed:
            return track_features(variables)
        return tuple(
            column_name(MIXED_LIST, variable, rank)
            for variable in ("charge", *variables)
            for rank in range(1, MIXED_RANKS + 1)
        )


_MOMENTUM = ("useCMSFrame(p)", "useCMSFrame(cosTheta)", "useCMSFrame(phi)")

DEEP_FLAVOR_TAGGER = Layout(
    "DeepFlavorTagger",
    (
        *_MOMENTUM,
        *("kaonID", "electronID", "muonID", "protonID"),
        *("nCDCHits", "nPXDHits", "nSVDHits", "dz", "dr", "chiProb"),
    ),
    tree="dft_variables",
)

FLAVOR_CLASS = Layout(
    "FlavorClass",
    (
        *_MOMENTUM,
        *("electronID", "muonID", "kaonID", "pionID", "protonID"),
        *(
            f"pidPairProbabilityExpert({pair}, {detector})"
            for pair, detectors in (
                ("321, 211", ("CDC", "TOP", "ARICH")),
                ("11, 211", ("TOP", "ARICH", "ECL")),
                ("13, 211", ("TOP", "ARICH", "KLM")),
                ("211, 321", ("TOP", "ARICH")),
            )
            for detector in detectors
        ),
        *("nPXDHits/2", "nSVDHits/8", "dxdiff", "dydiff", "dzdiff", "clusterEoP", "clusterLAT"),
    ),
    tree="tflat_variables",
    mixed=True,
)

LAYOUTS = (DEEP_FLAVOR_TAGGER, FLAVOR_CLASS)
