"""The steps of the tagging study."""

from pathlib import Path
from typing import Any

from quarkring.paths import find_files
from quarkring.workflow.config.feasible import check_feasible
from quarkring.workflow.config.sections import Config, training_rows
from quarkring.workflow.config.specs import Spec
from quarkring.workflow.digests import checksum
from quarkring.workflow.plan.inputs import stamp
from quarkring.workflow.plan.resources import fixed
from quarkring.workflow.plan.steps import Step, Steps, sorted_keys
from quarkring.workflow.plan.training import Data, ModelSteps, described, plan_model

CHUNK_EVENTS = 40_000
SIMULATED_FEATURES, WIDEST_LAYOUT = 130, 260
DETECTOR = "resources/detector.yaml"
_INGEST_KEYS = {"n_train", "n_validation", "n_test", "label", "weight", "cut", "drop"}


class TaggingPlan:
    def __init__(self, steps: Steps, config: Config) -> None:
        self.steps, self.config, self.settings = steps, config, config.tagging
        self.simulated = self.settings.events == ["simulate"]
        own = self.settings.detector != "builtin"
        self.detector = find_files("tagging.detector", [self.settings.detector]) if own else []
        self.detector_checksum = checksum(Path(self.detector[0]) if own else steps.root / DETECTOR)
        self.chunks = self._chunks() if self.simulated else []
        self.dataset = self._dataset(compare=[])
        self.checksums = self._checksums()
        # Other taggers' columns are read apart, so that naming one retrains nothing. Test and
        # validation rows do not depend on n_train.
        few = min(self.settings.n_train, 10_000)
        compare = self.settings.compare
        self.compared = self._dataset(compare=compare, n_train=few) if compare else self.dataset
        self.models = {
            name: self.plan(spec, f"tagging.models.{name}")
            for name, spec in self.settings.chosen.items()
        }
        self.ensembles = [name for name, model in self.models.items() if model.is_ensemble]
        rows = self.settings.n_test + self.settings.n_validation
        self.scoring = fixed(300 + rows * 1e-3)

    @property
    def evaluation(self) -> dict[str, Any]:
        sizes = [[name, model.n_train] for name, model in self.models.items()]
        most = self.settings.n_validation
        calibrated = {n: min(s.n_validation or most, most) for n, s in self.settings.chosen.items()}
        settings = self.settings.model_dump(include={"bins", "compare"})
        return sorted_keys(settings | {"models": sizes, "n_validation": calibrated})

    @property
    def section(self) -> dict[str, Any]:
        shown = self.settings.model_dump(exclude={"models", "apply", "apply_with"})
        shown |= self.config.model_dump(include={"seed", "engine"})
        detector = next(iter(self.detector), DETECTOR)
        files = {detector: self.detector_checksum} if self.simulated else {}
        models = described(self.models)
        return sorted_keys(
            {"template": "tagging", "config": shown, "models": models, "files": files}
        )

    def features(self, spec: Spec) -> int | None:
        """None where only the user's files can tell."""
        known = len(self.settings.features) or (SIMULATED_FEATURES if self.simulated else None)
        return None if self.settings.drop else known

    def plan(
        self, spec: Spec, owner: str, keep_kernels: bool = True, on_training: bool = False
    ) -> ModelSteps:
        sizes = self.settings
        test = min(spec.n_test or sizes.n_test, sizes.n_test)
        scored: dict[str, int | None] = {
            "test": test,
            "validation": min(spec.n_validation or sizes.n_validation, sizes.n_validation),
        }
        if on_training:
            scored["train"] = min(test, training_rows(spec, sizes.n_train))
        check_feasible(spec, self.features(spec), owner)
        features = self.features(spec) or len(sizes.features) or WIDEST_LAYOUT
        data = Data(
            self.dataset, features, sizes.n_train, scored, sum(filter(None, scored.values()))
        )
        return plan_model(self.steps, self.config, spec, data, owner, keep_kernels)

    def _chunks(self) -> list[Step]:
        sizes = self.settings
        total = sizes.n_train + sizes.n_validation + (0 if sizes.test_events else sizes.n_test)
        # How many events a cut passes is not known in advance.
        total *= 4 if sizes.cut else 1
        settings = {"seed": self.config.seed, "detector": self.detector_checksum}
        return [
            self.steps.add(
                "simulate",
                f"chunk-{chunk}",
                settings | {"chunk": chunk, "events": min(CHUNK_EVENTS, total - start)},
                shortcuts={"detector": self.detector},
            )
            for chunk, start in enumerate(range(0, total, CHUNK_EVENTS))
        ]

    def _checksums(self) -> list[str]:
        """Event files may be large, so a job of their own reads them for the record."""
        inputs = self.dataset.inputs
        files = ([] if self.simulated else inputs["events"]) + inputs["test_events"]
        stamps = {"files": self.dataset.settings["files"]}
        step = self.steps.add("checksums", "events", stamps, {"files": files}, self.dataset.size)
        return [step / "checksums.json"] if files else []

    def _dataset(self, **changes: Any) -> Step:
        given = self.settings
        test_files = find_files("tagging.test_events", given.test_events)
        files = [] if self.simulated else find_files("tagging.events", given.events)
        stamps = [stamp(file) for file in files + test_files]
        settings = given.model_dump(include=_INGEST_KEYS | {"shuffle_labels"})
        settings |= {"features": given.features or None, "seed": self.config.seed, "files": stamps}
        settings |= changes
        events = files or [chunk / "events.parquet" for chunk in self.chunks]
        size = fixed(1500, 1e-5 * given.n_train + sum(size for size, _ in stamps) / 1e8)
        inputs = {"events": events, "test_events": test_files}
        return self.steps.add(
            "ingest", "simulation" if self.simulated else "events", settings, inputs, size
        )
