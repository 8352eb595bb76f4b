"""An ensemble's keys, and the steps that train it: pca → kernel → train → predict."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny

from quarkring import registry
from quarkring.errors import UserError
from quarkring.learn.ensemble.kernel_spec import GaussianSpec, KernelSpec, QubitSpec, parse_kernel
from quarkring.learn.ensemble.kernels import KERNEL_MODULES, kernel_module
from quarkring.learn.ensemble.resources import EnsembleResources
from quarkring.learn.spec import FitSpec, ModelSteps, Planner, Spec
from quarkring.quantum.limits import MAX_MEASURED_ROWS
from quarkring.schema import Count, Positive, Word


class EnsembleSpec(Spec):
    type: str = "ensemble"
    kernel: Annotated[SerializeAsAny[KernelSpec], BeforeValidator(parse_kernel)] = Field(
        default_factory=dict  # type: ignore[assignment]
    )
    pca: Count | None = None
    members: Annotated[Count, Field(le=10_000)] = 1
    events_per_member: Annotated[Count, Field(ge=2)] = 2000
    generations: Annotated[Count, Field(le=1000)] = 15
    C: Positive = 1.0
    vote: Annotated[Literal["sign", "margin"], Word] = "sign"

    nested = dict.fromkeys((*GaussianSpec.model_fields, *QubitSpec.model_fields), "kernel")
    modules_by_name = KERNEL_MODULES
    size_key = "members"
    cumulative_keys = ("members", "generations")

    @classmethod
    def of_scan(cls, given: dict[str, Any], changed: Collection[str]) -> Self:
        """`events` sets the number of members or, if the scan sets that, their size."""
        total = FitSpec.of_scan({"type": "", "events": given.pop("events", None)}, ()).events
        spec = super().of_scan(given, changed)
        if total is None:
            return spec
        members = spec.members if "members" in changed else -(-total // spec.events_per_member)
        sizes = {"members": members, "events_per_member": total // members}
        return super().of_scan(given | sizes, changed)

    @property
    def family(self) -> tuple[str, ...]:
        return self.type, self.kernel.map

    @property
    def members_and_generations(self) -> tuple[int, int]:
        return self.members, self.generations

    @property
    def circuit_settings(self) -> dict[str, Any]:
        keys = {"map", *self.kernel.circuit_keys}
        return self.kernel.model_dump(include=keys) | {"pca": self.pca}

    @property
    def sizes(self) -> dict[str, int]:
        return self.model_dump(include={"members", "events_per_member", "pca"}, exclude_none=True)

    def training_rows(self, n_train: int) -> int:
        return self.members * self.events_per_member

    def check_features(self, features: int | None, key: str) -> None:
        super().check_features(features, key)
        if not self.kernel.exact and self.events_per_member > MAX_MEASURED_ROWS:
            raise UserError(
                f"{key}.events_per_member: a kernel with shots or noise takes at most "
                f"{MAX_MEASURED_ROWS:,}; use more members instead."
            )
        self.kernel.check_width(self.pca or features, f"{key}.kernel")

    def plan(self, planner: Planner) -> ModelSteps:
        resources, kernel = (
            EnsembleResources(self, planner.features),
            self.kernel.arguments(planner),
        )
        modules = [registry.module_name(self.type, "model"), kernel_module(kernel)]
        shape = "x".join(str(kernel[key]) for key in ("depth", "qubits", "layers") if key in kernel)
        label = "-".join(filter(None, [kernel["map"], shape, f"pca{self.pca}" if self.pca else ""]))

        def add(rule: str, name: str, settings: dict[str, Any], **details: Any) -> Any:
            own = modules if rule in ("predict", "audit") else modules[1:]
            return planner.add(rule, name, settings, modules=own, **details)

        # The scale is chosen on exact overlaps, and the audit is of probabilities before sampling.
        source, files = self.kernel.user_function(planner) or (None, [])
        ideal = {key: value for key, value in kernel.items() if key not in ("shots", "noise")}
        scaling = {"pca": self.pca, "kernel": ideal, "source": source}
        scaling |= self.kernel.model_dump(include={"scale", "median"})
        pca = add("pca", label, scaling, files={"circuit": files}, resources=resources.sample)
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
            boosting = shard | {"generations": self.generations, "C": self.C}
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
        state, timed = [pca, *trained], [*trained, *predicted]
        return ModelSteps(settings, modules, state, predicted, [audit], timed, resources.tagging)


SPEC = EnsembleSpec
