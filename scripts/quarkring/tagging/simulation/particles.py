"""Tables of particles as arrays, and their kinematics. Units are GeV, cm and radians."""

from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Self

import numpy as np

from quarkring.tagging.species import ELECTRON, NOTHING, PDG_CODES, PION

PHOTON_CODE = 22


class Origin(IntEnum):
    B_DECAY = 0
    CONVERSION = 1
    DECAY_IN_FLIGHT = 2
    BACKGROUND = 3
    FAKE = 4
    DUPLICATE = 5


@dataclass(frozen=True)
class Table:
    """Arrays that share their first axis."""

    event: np.ndarray

    def __len__(self) -> int:
        return len(self.event)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    @classmethod
    def join(cls, *parts: Self) -> Self:
        names = [field.name for field in fields(cls)]
        return cls(**{name: np.concatenate([vars(p)[name] for p in parts]) for name in names})


@dataclass(frozen=True)
class Particles(Table):
    """The stable products of B decays, neutral ones included, in the laboratory."""

    pdg: np.ndarray
    momentum: np.ndarray  # [n, 4]: px, py, pz, E
    vertex: np.ndarray  # [n, 3]


def species_and_charge(pdg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """NOTHING and 0 for a particle that leaves no track."""
    species = np.select([np.abs(pdg) == code for code in PDG_CODES], range(5), NOTHING)
    # A positive code is a negative lepton but a positive hadron.
    return species, np.sign(pdg) * np.select([species >= PION, species >= ELECTRON], [1, -1], 0)


def on_shell(momentum: np.ndarray, mass: np.ndarray | float) -> np.ndarray:
    return np.column_stack([momentum, np.sqrt(np.sum(momentum**2, axis=1) + mass**2)])


def direction(cos_theta: np.ndarray, phi: np.ndarray) -> np.ndarray:
    sin_theta = np.sqrt(1 - cos_theta**2)
    return np.column_stack([sin_theta * np.cos(phi), sin_theta * np.sin(phi), cos_theta])


def boost(momentum: np.ndarray, beta_gamma: np.ndarray) -> np.ndarray:
    """Four-momenta [n, 4] of a frame that moves with βγ, [3] or [n, 3], as seen from outside it."""
    p, energy = momentum[:, :3], momentum[:, 3:]
    gamma = np.sqrt(1 + np.sum(beta_gamma**2, axis=-1, keepdims=True))
    along = np.sum(p * beta_gamma, axis=1, keepdims=True)
    return np.hstack([p + beta_gamma * (along / (gamma + 1) + energy), gamma * energy + along])
