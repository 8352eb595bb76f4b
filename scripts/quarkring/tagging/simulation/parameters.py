"""The detector file, checked. resources/detector.yaml gives each parameter's unit and meaning."""

from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import numpy as np
import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from quarkring.errors import UserError

SpeciesName = Literal["electron", "muon", "pion", "kaon", "proton"]
SPECIES: tuple[SpeciesName, ...] = get_args(SpeciesName)


def _ascending(values: Any) -> Any:
    if np.any(np.diff([value for value in values if value is not None]) <= 0):
        raise ValueError("the values must ascend")
    return values


def _sums_to_one(shares: dict[SpeciesName, float]) -> dict[SpeciesName, float]:
    if not np.isclose(sum(shares.values()), 1):
        raise ValueError("the shares must sum to 1")
    return shares


Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Probability = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Angle = Annotated[float, Field(gt=0, lt=180)]
Ascending = AfterValidator(_ascending)
Filled = Field(min_length=1)
AngleRange = Annotated[tuple[Angle, Angle], Ascending]
Radii = Annotated[list[Positive], Filled, Ascending]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Beams(Section):
    energy: Annotated[float, Field(ge=10.56)]  # the threshold for a pair of neutral B mesons
    boost: NonNegative
    spot: tuple[NonNegative, NonNegative, NonNegative]


class Geometry(Section):
    field: Positive
    pxd_radii: Radii
    svd_radii: Radii
    cdc_layers: Count
    cdc_radii: Annotated[tuple[Positive, Positive], Ascending]
    outer_radius: Positive
    end_plates: tuple[Annotated[float, Field(lt=0)], Positive]
    material: Annotated[dict[Positive, Probability], Filled, Ascending]


class Selection(Section):
    theta: AngleRange
    dr: Positive
    dz: Positive


class TrackFinding(Section):
    efficiency: Annotated[dict[NonNegative, Probability], Filled, Ascending]
    min_layers: Count
    min_beta_gamma: NonNegative
    pxd_hit_efficiency: Probability
    svd_hit_efficiency: Probability
    cdc_hit_efficiency: Probability


class Resolution(Section):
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


class SpuriousSource(Section):
    rate: NonNegative
    species: Annotated[dict[SpeciesName, Probability], AfterValidator(_sums_to_one)]
    mean_pt: Positive
    min_pt: Positive
    d0: NonNegative
    z0: NonNegative


class Spurious(Section):
    background: SpuriousSource
    fake: SpuriousSource
    fake_hit_share: Probability
    split_probability: Probability
    curler_probability: Probability
    duplicate_hit_share: Probability
    duplicate_offset: tuple[NonNegative, NonNegative]


class Ionisation(Section):
    resolution: Positive
    min_hits: Count
    bethe_constant: Annotated[float, Field(ge=7)]  # keeps dE/dx positive at the lowest βγ used
    plateau: Annotated[float, Field(ge=1)]
    confusion: Probability


class Radiator(Section):
    theta: AngleRange
    index: Annotated[float, Field(gt=1)]
    intrinsic: Positive
    scattering: NonNegative


class Cherenkov(Section):
    barrel: Radiator
    forward: Radiator
    efficiency: Probability
    confusion: Probability


class Discriminant(Section):
    separation: Annotated[dict[NonNegative, NonNegative], Filled, Ascending]
    miss: Probability
    mimic: Probability


class Identification(Section):
    tail_degrees: Positive
    kaon_kink_match: Probability
    ionisation: Ionisation
    cherenkov: Cherenkov
    shower: Discriminant
    penetration: Discriminant


class WorkingPoint(Section):
    species: SpeciesName
    cut: Probability
    binary: bool = False
    momentum: Annotated[tuple[NonNegative, Positive | None], Ascending] = (0, None)
    efficiency: Probability
    fake_rate: Probability
    fake_rate_is_limit: bool = False


class Targets(Section):
    boost: NonNegative
    acceptance: Selection
    tracks: Positive
    categories: tuple[Probability, Probability, Probability, Probability]
    pt_resolution: tuple[NonNegative, NonNegative]
    impact_resolution: tuple[Positive, Positive]
    identification: list[WorkingPoint]


class Detector(Section):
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
        return Detector.model_validate(yaml.safe_load(Path(path).read_bytes()))
    except OSError as error:
        raise UserError(f"The detector file {path} cannot be read: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise UserError(f"The detector file {path} is not valid YAML: {error}") from None
    except ValidationError as error:
        faults = "\n".join(f"  {_describe(fault)}" for fault in error.errors())
        raise UserError(
            f"The detector file {path} has errors; resources/detector.yaml shows every key.\n"
            f"{faults}"
        ) from None


def _describe(fault: Any) -> str:
    key = ".".join(map(str, fault["loc"])) or "the file"
    match fault["type"]:
        case "extra_forbidden":
            return f"{key} is not a known key."
        case "missing":
            return f"{key} is missing."
        case "model_type":
            return f"{key} must hold keys and values."
    reason = fault["msg"].removeprefix("Value error, ")
    return f"{key} is {fault['input']!r}: {reason[0].lower()}{reason[1:]}."
