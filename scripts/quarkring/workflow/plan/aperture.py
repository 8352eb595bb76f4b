"""The steps and results of the `aperture` target, which takes the first lattice and offset."""

import math
from functools import cached_property

from quarkring.aperture.study.features import FEATURES
from quarkring.learn.spec import Spec
from quarkring.resources import fixed_resources
from quarkring.workflow.config.rings import BuiltinConfig
from quarkring.workflow.config.sections import Config
from quarkring.workflow.plan.pages import plan_section
from quarkring.workflow.plan.rings import SECONDS_PER_TURN, plan_lattices, ring_files
from quarkring.workflow.plan.steps import Step, Steps
from quarkring.workflow.plan.training import ModelPlanner, PlannedModel

TURNS_PER_JOB = {"fast": 10_000_000, "reference": 650_000}
TABLES = ("summary.csv", "predictions.parquet", "boundaries.csv")


class AperturePlan:
    def __init__(self, steps: Steps, config: Config) -> None:
        self.steps, self.config, self.settings = steps, config, config.aperture
        self.lattice = plan_lattices(steps, self.settings)[0]
        self.ring = self.lattice.ring
        self.launch, self.tracks = self._tracks()
        self.particles = steps.add("particles", "all", {}, after=self.tracks)
        self.models = {
            name: self.plan_model(spec, f"aperture.models.{name}")
            for name, spec in self.settings.chosen.items()
        }

    @cached_property
    def results(self) -> dict[str, str]:
        return {name: self._accuracy / name for name in TABLES} | {
            "particles.parquet": self.particles / "particles.parquet",
            "_figures": self._figures / "figures",
        }

    @cached_property
    def section(self) -> Step:
        shown = self.settings.model_dump(
            exclude={"models", "method", "required", "on_builtin", *BuiltinConfig.model_fields}
        )
        shown |= self.config.model_dump(include={"seed", "engine"})
        shown |= self.lattice.options | {"lattice": self.lattice.name, "dp": self.settings.dp[0]}
        after = [self.ring, self.launch, self.particles, self._accuracy, self._figures]
        files = ring_files(self.ring)
        return plan_section(self.steps, "aperture", {"config": shown}, after, self.models, files)

    def features(self, spec: Spec) -> int:
        return len(FEATURES[spec.particle_dataset])

    def plan_model(
        self, spec: Spec, config_key: str, keep_kernels: bool = True, on_training: bool = True
    ) -> PlannedModel:
        spec.check_features(self.features(spec), config_key)
        given, name = self.settings, spec.particle_dataset
        settings = given.model_dump(include={"n_train", "n_validation", "shuffle_labels"})
        settings |= {"dataset": name, "seed": [self.config.seed, spec.repeat]}
        return ModelPlanner(
            self.steps,
            self.config,
            spec,
            config_key,
            self.steps.add("dataset", name, settings, after=[self.particles]),
            features=self.features(spec),
            n_train=given.n_train,
            # Every particle gets a vote, whatever `on_training`, for each model's own boundary.
            scored=dict.fromkeys(("test", "validation", "train")),
            scored_total=given.particles,
            keep_kernels=keep_kernels,
        ).plan()

    def _tracks(self) -> tuple[Step, list[Step]]:
        given, add, engine = self.settings, self.steps.add, self.config.engine
        tracking = self.lattice.tracking | {"dp": given.dp[0], "engine": engine}
        each = self.lattice.options["turns"]
        common = {"tracking": tracking, "turns": each}
        layout = common | {"particles": given.particles, "rays": given.rays}
        resources = fixed_resources(300, 100 * each * SECONDS_PER_TURN)
        launch = add("launch", str(given.particles), layout, after=[self.ring], resources=resources)
        turns = given.particles * each
        jobs = min(math.ceil(turns / TURNS_PER_JOB[engine]), given.particles // 10, 500)
        return launch, [
            add(
                "track",
                f"{job}-of-{jobs}",
                common | {"part": [job, jobs]},
                after=[self.ring, launch],
                resources=fixed_resources(300, turns * SECONDS_PER_TURN / jobs),
            )
            for job in range(jobs)
        ]

    @cached_property
    def _accuracy(self) -> Step:
        models, after = [], [self.particles]
        for name, model in self.models.items():
            after += [model.dataset, *model.steps.votes, *model.steps.audit]
            described = {"model": name, "dataset": model.spec.particle_dataset}
            sizes = {"n_train": model.n_train, "n_test": model.spec.n_test}
            models.append(
                described | sizes | {"folder": model.dataset / "dataset", "votes": model.votes}
            )
        return self.steps.add("aperture_accuracy", "models", {"models": models}, after=after)

    @cached_property
    def _figures(self) -> Step:
        after = [self.ring, self.particles, self._accuracy]
        return self.steps.add("aperture_figures", "models", {}, after=after)
