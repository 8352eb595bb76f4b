"""The names of features that describe tracks, as charge × variable × rank.

Saved models recognise tracks by these names. Only the standard library is imported here.
"""

import re
from collections.abc import Iterable, Sequence

CHARGE_LISTS = ("pi+:pos_charged", "pi+:neg_charged")
RANKS = 5

_FIRST_RANK = re.compile(r"getVariableByRank\(pi\+:pos_charged, p, (.+), 1\)")
_PROBABILITY = re.compile(
    r"(electron|muon|pion|kaon|proton|deuteron)ID\w*|(binaryPID|pidPairProbability|pidProbability).*"
)


def column_name(particle_list: str, variable: str, rank: int) -> str:
    return f"getVariableByRank({particle_list}, p, {variable}, {rank})"


def track_features(variables: Sequence[str]) -> tuple[str, ...]:
    """The canonical names of the features of these variables, by list, variable and rank."""
    return tuple(
        column_name(particle_list, variable, rank)
        for particle_list in CHARGE_LISTS
        for variable in variables
        for rank in range(1, RANKS + 1)
    )


def track_variables(names: Iterable[str]) -> tuple[str, ...] | None:
    """The variables for which features reshape to [2, variables, 5]; None for any other table."""
    names = tuple(names)
    variables = tuple(match[1] for name in names if (match := _FIRST_RANK.fullmatch(name)))
    return variables if variables and names == track_features(variables) else None


def variable_shape(names: Iterable[str]) -> tuple[int, int, int]:
    """An event's features as [list, variable, rank]; a plain table has one list and one rank."""
    return (2, -1, RANKS) if track_variables(names) else (1, -1, 1)


def is_probability(variable: str) -> bool:
    """Whether it is one of basf2's probabilities of a track's species."""
    return bool(_PROBABILITY.fullmatch(variable))
