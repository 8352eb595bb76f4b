"""The sections of the config, and what each may hold."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from quarkring.aperture.optimisation.spec import Knobs, OptimiseSpec
from quarkring.errors import UserError
from quarkring.learn.spec import Spec
from quarkring.schema import (
    ConfigSection,
    Count,
    Listed,
    NonNegative,
    Positive,
    Real,
    Texts,
    Whole,
    Word,
    key_fault,
    nearest,
)
from quarkring.tagging.control.spec import Bins, Control
from quarkring.tagging.events.layouts import LABEL, name_key
from quarkring.workflow.config.rings import (
    BuiltinConfig,
    Errors,
    FrequencyMap,
    Lattices,
    Lifetime,
    LoadConfig,
    RequiredConfig,
    Turns,
)
from quarkring.workflow.config.scans import StudiesConfig
from quarkring.workflow.config.specs import AnySpec

MODEL_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
NAME_RULE = "use letters, digits, _ and - only."
GROUPS = ("all", "tagging", "aperture")  # of studies, for `studies.run`
# The studies that are no scan, and the group of each.
DRAWINGS = {"wigner": "tagging", "binning": "tagging", "ghz": "aperture", "circuits": "all"}
CIRCUITS = ("circuit_tagging_", "circuit_aperture_")  # how the names of their drawings start
Rows = Annotated[Count, Field(ge=10, le=100_000_000)]


class StudyConfig(ConfigSection):
    n_train: Rows
    n_validation: Rows
    shuffle_labels: bool
    run: Annotated[Texts, Field(min_length=1)]
    models: dict[str, AnySpec]

    @property
    def chosen(self) -> dict[str, Spec]:
        return {name: self.models[name] for name in self.run}

    @model_validator(mode="after")
    def _models_can_run(self) -> Self:
        for name in self.run:
            if name not in self.models:
                raise key_fault("run", f"there is no model {name!r}; {nearest(name, self.models)}")
            if not re.fullmatch(MODEL_NAME, name):
                raise key_fault("run", f"{name!r} names a folder: {NAME_RULE}")
            self.check(name, self.models[name])
        return self

    def check(self, name: str, spec: Spec) -> None:
        """Whether this study can train a model, or a scan's variant of it."""
        if (rows := spec.training_rows(self.n_train)) > self.n_train:
            raise key_fault(
                f"models.{name}",
                f"asks for {rows:,} training rows and n_train is {self.n_train:,}; raise "
                f"n_train, lower the model's {spec.size_key}, or leave it out of run.",
            )


class TaggingConfig(StudyConfig):
    events: Annotated[Texts, Field(min_length=1)]
    test_events: Texts
    detector: str
    n_test: Rows
    label: str
    label_convention: Annotated[
        Literal["auto", "raw", "prepared"] | tuple[bool | float | str, bool | float | str], Word
    ]
    mask_value: Real | None
    weight: str | None
    features: Texts
    cut: str | None
    drop: Texts
    compare: Texts
    bins: Bins
    variables: Texts
    keep: Texts
    importance: Texts
    control: Control
    friend_tree: bool
    apply: Texts
    apply_with: Texts
    check_inputs: bool
    on_tables: dict[str, Any]

    @property
    def simulated(self) -> bool:
        return self.events == ["simulate"]

    @property
    def friend_bins(self) -> Any:
        """Those of the calibration on a control sample, which `r_bin` looks up."""
        return self.control.bins if self.control else "belle2"

    @property
    def is_flavour(self) -> bool:
        """Whether its classes are B⁰ and anti-B⁰, and not those of some other table."""
        return not self.features or name_key(self.label) == name_key(LABEL)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.variables and self.simulated:
            raise key_fault("variables", "simulated events have no other variables; set events.")
        for name in self.importance:
            if name not in self.models:
                raise key_fault(
                    "importance", f"there is no model {name!r}; {nearest(name, self.models)}"
                )
        if self.control and not self.is_flavour:
            raise key_fault("control", "it is for flavour tagging, whose label is qrCombined.")
        if self.friend_tree and self.friend_bins == "equal":
            raise key_fault("friend_tree", "its r_bin needs fixed control.bins, not equal ones.")
        if self.compare and self.simulated:
            raise key_fault(
                "compare", "simulated events have no other tagger's column; set events."
            )
        if self.cut and self.cut.strip():
            from quarkring.tagging.events.expressions import Cut  # which brings pyarrow with it

            try:
                Cut(self.cut)
            except UserError as error:
                raise key_fault(
                    "cut", str(error).removeprefix("tagging.cut").lstrip(": ")
                ) from None
        for name in set(self.run) & set(self.compare):
            raise key_fault("compare", f"{name!r} is also a model's name; rename that model.")
        return self

    def check(self, name: str, spec: Spec) -> None:
        super().check(name, spec)
        if spec.dataset:
            raise key_fault(f"models.{name}.dataset", "only aperture has a choice of datasets.")
        if self.features and spec.needs_tracks:
            raise key_fault(
                "run",
                f"{name!r} needs the tracks of a Belle II layout, and features names plain "
                "columns; leave it out of run, or set features to null.",
            )


class ApertureConfig(StudyConfig):
    lattice: Lattices
    load: LoadConfig
    turns: Turns
    particles: Annotated[Rows, Field(le=10_000_000)]
    rays: Annotated[Count, Field(ge=3, le=1000)]
    dp: Annotated[list[Annotated[Real, Field(gt=-0.5, lt=0.5)]], Listed, Field(min_length=1)]
    six_d: bool
    rf_voltage: Positive | None
    observe: Real | str | None
    physical_apertures: bool
    method: Annotated[Literal["search", "scan"], Word]
    required: RequiredConfig
    on_builtin: BuiltinConfig
    errors: Errors
    lifetime: Lifetime
    frequency_map: FrequencyMap
    knobs: Knobs
    optimise: OptimiseSpec

    nested = dict.fromkeys(LoadConfig.model_fields, "load") | dict.fromkeys(
        OptimiseSpec.model_fields, "optimise"
    )

    @model_validator(mode="after")
    def _enough_particles(self) -> Self:
        if self.n_train + self.n_validation >= self.particles:
            raise key_fault(
                "particles",
                f"{self.particles:,} leave none to test after n_train {self.n_train:,} and "
                f"n_validation {self.n_validation:,}; raise it, or lower those.",
            )
        return self

    def check(self, name: str, spec: Spec) -> None:
        super().check(name, spec)
        if spec.needs_tracks:
            raise key_fault(
                f"models.{name}", "a model of tracks works only for tagging; choose another."
            )
        if spec.chooses_generations:
            raise key_fault(f"models.{name}.choose_generations", "it is only for tagging.")


class Config(ConfigSection):
    seed: Annotated[Whole, Field(lt=2**32)]
    engine: Annotated[Literal["fast", "reference"], Word]
    memory_gb: Annotated[Literal["auto"] | Positive, Word]
    keep_kernels_gb: NonNegative
    tagging: TaggingConfig
    aperture: ApertureConfig
    studies: StudiesConfig

    nested = dict.fromkeys(ApertureConfig.model_fields, "aperture") | dict.fromkeys(
        TaggingConfig.model_fields, "tagging"
    )

    @model_validator(mode="after")
    def _studies_can_run(self) -> Self:
        known = [*GROUPS, *DRAWINGS, *self.studies.scans]
        for name in self.studies.run:
            if name not in known:
                raise key_fault(
                    "studies.run", f"there is no study {name!r}; {nearest(name, known)}"
                )
        for name, scan in self.studies.scans.items():
            if not re.fullmatch(MODEL_NAME, name):
                raise key_fault("studies.scans", f"{name!r} names a file: {NAME_RULE}")
            if name in (*GROUPS, *DRAWINGS, "claims", "dilution") or name.startswith(CIRCUITS):
                raise key_fault(f"studies.scans.{name}", "that name is taken; choose another.")
            models = getattr(self, scan.study).models
            for line in scan.lines:
                if line.model not in models:
                    raise key_fault(
                        f"studies.scans.{name}.models",
                        f"there is no model {line.model!r} in {scan.study}; "
                        f"{nearest(line.model, models)}",
                    )
        return self
