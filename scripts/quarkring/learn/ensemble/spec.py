"""An ensemble's keys, and the steps that train it: pca → kernel → train → predict."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny

from quarkring import registry
from quarkring.errors import UserError
from quarkring.learn.ensemble.kernel_spec import GaussianSpec, KernelSpec, QubitSpec, parse_kernel
from quarkring.learn.ensemble.kernels import KERNEL_MODULES, SETS, TRACK_ENCODING, kernel_module
from quarkring.learn.ensemble.resources import EnsembleResources
from quarkring.learn.spec import FitSpec, ModelSteps, Planner, Spec
from quarkring.quantum.limits import MAX_MEASURED_ROWS
from quarkring.schema import Count, Positive, Word, validated


class EnsembleSpec(Spec):
    type: str = "ensemble"
    kernel: Annotated[SerializeAsAny[KernelSpec], BeforeValidator(parse_kernel)] = Field(
        default_factory=dict  # type: ignore[assignment]
    )
    pca: Count | None = None
    members: Annotated[Count, Field(le=10_000)] = 1
    events_per_member: Annotated[Count, Field(ge=2)] = 2000
    generations: Annotated[Count, Field(le=1000)] = 15
    C: Annotated[Literal["auto"] | Positive, Word] = 1.0
    vote: Annotated[Literal["sign", "margin"], Word] = "sign"
    choose_generations: bool = False
    use_tracks: bool = False  # the track tagger's quantities, which a kernel on sets always gets

    nested = dict.fromkeys((*GaussianSpec.model_fields, *QubitSpec.model_fields), "kernel")
    modules_by_name = KERNEL_MODULES
    size_key = "members"

    @classmethod
    def of_scan(cls, given: dict[str, Any], changed: Collection[str]) -> Self:
        """`events` sets the number of members or, if the scan sets that, their size."""
        total = FitSpec.of_scan({"type": "", "events": given.pop("events", None)}, ()).events
        if "generations" in changed and "choose_generations" not in changed:
            given["choose_generations"] = False
        spec = super().of_scan(given, changed)
        if total is None:
            return spec
        members = spec.members if "members" in changed else -(-total // spec.events_per_member)
        sizes = {"members": members, "events_per_member": total // members}
        return super().of_scan(given | sizes, changed)

    @classmethod
    def sized(cls, given: dict[str, Any], n_train: int, own: Collection[str]) -> dict[str, Any]:
        """`members: null` shares all the rows among members of at most `events_per_member`."""
        keys = {key: given[key] for key in ("members", "events_per_member") if given.get(key)}
        sizes, everything = validated(cls.model_validate, keys), given.get("members", 1) is None
        too_large = sizes.training_rows(n_train) > n_train and keys.keys().isdisjoint(own)
        if not (everything or too_large):
            return given
        members = -(-n_train // sizes.events_per_member)
        return given | {"members": members, "events_per_member": n_train // members}

    @property
    def penalty(self) -> float:
        """C. "auto" grows with the members, whose average needs less regularisation of each."""
        return round(0.25 * min(self.members, 100) ** 0.8, 3) if self.C == "auto" else self.C

    @property
    def cumulative_keys(self) -> tuple[str, ...]:
        shared = self.C == "auto" or self.kernel.scale == "trained"  # these follow all the members
        return ("generations",) if shared else ("members", "generations")

    @property
    def needs_tracks(self) -> bool:
        return self.use_tracks or self.kernel.sets

    @property
    def chooses_generations(self) -> bool:
        return self.choose_generations

    @property
    def can_be_exported(self) -> bool:
        return getattr(self.kernel, "depth", None) == 1 and not self.kernel.shots

    @property
    def runs_user_code(self) -> bool:
        return self.kernel.map == "states"

    @property
    def family(self) -> tuple[str, ...]:
        return self.type, self.kernel.map, *["sets"] * self.kernel.sets

    @property
    def members_and_generations(self) -> tuple[int, int]:
        return self.members, self.generations

    @property
    def circuit_settings(self) -> dict[str, Any] | None:
        if self.runs_user_code:
            return None
        keys = {"map", *self.kernel.circuit_keys}
        return self.kernel.model_dump(include=keys) | {"pca": self.pca}

    @property
    def sizes(self) -> dict[str, int]:
        return self.model_dump(include={"members", "events_per_member", "pca"}, exclude_none=True)

    def training_rows(self, n_train: int) -> int:
        return self.members * self.events_per_member

    def check_features(self, features: int | None, key: str) -> None:
        features = None if self.needs_tracks else features
        super().check_features(features, key)
        if not self.kernel.exact and self.events_per_member > MAX_MEASURED_ROWS:
            raise UserError(
                f"{key}.events_per_member: a kernel with shots or noise takes at most "
                f"{MAX_MEASURED_ROWS:,}; use more members instead."
            )
        self.kernel.check_width(self.pca or features, f"{key}.kernel")

    def plan(self, planner: Planner) -> ModelSteps:
        resources = EnsembleResources(self, planner.features)
        kernel = self.kernel.arguments(planner)
        modules = [registry.module_name(self.type, "model"), kernel_module(kernel)]
        modules += [SETS] * self.kernel.sets + [TRACK_ENCODING] * self.needs_tracks
        shape = "x".join(str(kernel[key]) for key in ("depth", "qubits", "layers") if key in kernel)
        words = [kernel["map"], shape, self.pca and f"pca{self.pca}", self.kernel.sets and "sets"]
        label = "-".join(str(word) for word in words if word)

        def add(rule: str, name: str, settings: dict[str, Any], **details: Any) -> Any:
            own = modules if rule in ("predict", "audit") else modules[1:]
            return planner.add(rule, name, settings, modules=own, **details)

        # The scale is chosen on exact overlaps, and the audit is of probabilities before sampling.
        source, files = self.kernel.user_function(planner) or (None, [])
        ideal = {key: value for key, value in kernel.items() if key not in ("shots", "noise")}
        scaling = {"pca": self.pca, "kernel": ideal, "source": source}
        scaling |= self.kernel.model_dump(include={"scale", "median"})
        scaling["use_tracks"] = self.needs_tracks
        if self.kernel.scale == "trained":
            scaling["events"] = self.training_rows(planner.n_train)
        pca = add("pca", label, scaling, files={"circuit": files}, resources=resources.inputs)
        unsampled = {key: value for key, value in kernel.items() if key != "shots"}
        audited = {"type": self.type, "kernel": unsampled}
        audit = add("audit", label, audited, after=[pca], resources=resources.sample)
        kernel |= {"random_state": planner.seed} if self.kernel.shots else {}

        trained, predicted = [], []
        for first in range(0, self.members, resources.shard):
            count = min(resources.shard, self.members - first)
            name = f"{label}-{self.events_per_member}-members-{first}-{first + count - 1}"
            shard = {"kernel": kernel, "first": first, "members": count}
            shard["events_per_member"] = self.events_per_member
            training = {"after": [pca], "resources": resources.train(count)}
            # Each shard decides for itself, so a growing ensemble changes none that it has.
            keep = resources.gram_gb(first + count) <= planner.kept_kernels_gb
            grams = [add("kernel", name, shard, **training)] if keep else []
            boosting = shard | {"generations": self.generations, "C": self.penalty}
            trained.append(add("train", name, boosting, shortcuts=grams, **training))
            predicted.append(
                add(
                    "predict",
                    name,
                    {"kernel": kernel, "rows": planner.scored, "vote": self.vote},
                    after=[pca, trained[-1]],
                    resources=resources.predict(count, planner.scored_total),
                )
            )
        settings = self.model_settings | {"kernel": kernel, "scale": self.kernel.scale}
        settings |= {"source": source} if source else {}
        state, timed = [pca, *trained], [pca, *trained, *predicted]
        return ModelSteps(settings, modules, state, predicted, [audit], timed, resources.tagging)


SPEC = EnsembleSpec
