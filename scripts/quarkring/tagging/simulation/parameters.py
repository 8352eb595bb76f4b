"""The detector file, checked. resources/detector.yaml gives each parameter's unit and meaning."""

from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import numpy as np
import yaml
from pydantic import AfterValidator, Field

from quarkring.errors import UserError
from quarkring.schema import (
    ConfigSection,
    Count,
    NonNegative,
    Positive,
    Probability,
    key_fault,
    validated,
)
from quarkring.yaml_limits import compose_bounded

SpeciesName = Literal["electron", "muon", "pion", "kaon", "proton"]
SPECIES: tuple[SpeciesName, ...] = get_args(SpeciesName)


def _ascending(values: Any) -> Any:
    if np.any(np.diff([value for value in values if value is not None]) <= 0):
        raise key_fault("", "the values must ascend.")
    return values


def _sums_to_one(shares: dict[SpeciesName, float]) -> dict[SpeciesName, float]:
    if not np.isclose(sum(shares.values()), 1):
        raise key_fault("", "the shares must sum to 1.")
    return shares


Angle = Annotated[float, Field(gt=0, lt=180)]
Ascending = AfterValidator(_ascending)
Filled = Field(min_length=1)
AngleRange = Annotated[tuple[Angle, Angle], Ascending]
Radii = Annotated[list[Positive], Filled, Ascending]


class Beams(ConfigSection):
    energy: Annotated[float, Field(ge=10.56)]  # the threshold for a pair of neutral B mesons
    boost: NonNegative
    spot: tuple[NonNegative, NonNegative, NonNegative]


class Geometry(ConfigSection):
    field: Positive
    pxd_radii: Radii
    svd_radii: Radii
    cdc_layers: Count
    cdc_radii: Annotated[tuple[Positive, Positive], Ascending]
    outer_radius: Positive
    end_plates: tuple[Annotated[float, Field(lt=0)], Positive]
    material: Annotated[dict[Positive, Probability], Filled, Ascending]


class Selection(ConfigSection):
    theta: AngleRange
    dr: Positive
    dz: Positive


class TrackFinding(ConfigSection):
    efficiency: Annotated[dict[NonNegative, Probability], Filled, Ascending]
    min_layers: Count
    min_beta_gamma: NonNegative
    pxd_hit_efficiency: Probability
    svd_hit_efficiency: Probability
    cdc_hit_efficiency: Probability


class Resolution(ConfigSection):
    pt_curvature: NonNegative
    pt_scattering: NonNegative
    short_track_hits: Count
    short_track_factor: Positive
    impact_intrinsic: NonNegative
    impact_scattering: NonNegative
    no_pxd_factor: Positive
    no_silicon_factor: Positive
    angle_intrinsic: NonNegative
    angle_scattering: NonNegative
    poor_fraction: Probability
    poor_factor: Positive
    poor_chi_prob_power: Positive


class SpuriousSource(ConfigSection):
    rate: NonNegative
    species: Annotated[dict[SpeciesName, Probability], AfterValidator(_sums_to_one)]
    mean_pt: Positive
    min_pt: Positive
    d0: NonNegative
    z0: NonNegative


class Spurious(ConfigSection):
    background: SpuriousSource
    fake: SpuriousSource
    fake_hit_share: Probability
    split_probability: Probability
    curler_probability: Probability
    duplicate_hit_share: Probability
    duplicate_offset: tuple[NonNegative, NonNegative]


class Ionisation(ConfigSection):
    resolution: Positive
    min_hits: Count
    bethe_constant: Annotated[float, Field(ge=7)]  # keeps dE/dx positive at the lowest βγ used
    plateau: Annotated[float, Field(ge=1)]
    confusion: Probability


class Radiator(ConfigSection):
    theta: AngleRange
    index: Annotated[float, Field(gt=1)]
    intrinsic: Positive
    scattering: NonNegative


class Cherenkov(ConfigSection):
    barrel: Radiator
    forward: Radiator
    efficiency: Probability
    confusion: Probability


class Discriminant(ConfigSection):
    separation: Annotated[dict[NonNegative, NonNegative], Filled, Ascending]
    miss: Probability
    mimic: Probability


class Identification(ConfigSection):
    tail_degrees: Positive
    kaon_kink_match: Probability
    ionisation: Ionisation
    cherenkov: Cherenkov
    shower: Discriminant
    penetration: Discriminant


class WorkingPoint(ConfigSection):
    species: SpeciesName
    cut: Probability
    binary: bool = False
    momentum: Annotated[tuple[NonNegative, Positive | None], Ascending] = (0, None)
    efficiency: Probability
    fake_rate: Probability
    fake_rate_is_limit: bool = False


class Targets(ConfigSection):
    boost: NonNegative
    acceptance: Selection
    tracks: Positive
    categories: tuple[Probability, Probability, Probability, Probability]
    pt_resolution: tuple[NonNegative, NonNegative]
    impact_resolution: tuple[Positive, Positive]
    identification: list[WorkingPoint]


class Detector(ConfigSection):
    beams: Beams
    geometry: Geometry
    selection: Selection
    tracking: TrackFinding
    resolution: Resolution
    spurious: Spurious
    identification: Identification
    targets: Targets
    not_modelled: list[str]


def on_curve(curve: dict[float, float], x: np.ndarray) -> np.ndarray:
    return np.interp(x, list(curve), list(curve.values()))


def load_detector(path: str | Path) -> Detector:
    try:
        compose_bounded(Path(path))
        given = yaml.safe_load(Path(path).read_bytes())
    except OSError as error:
        raise UserError(f"The detector file {path} cannot be read: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise UserError(f"The detector file {path} is not valid YAML: {error}") from None
    try:
        return validated(Detector.model_validate, given)
    except UserError as error:
        raise UserError(
            f"In the detector file {path}, {error} resources/detector.yaml shows every key."
        ) from None
