"""The steps and results of the `tagging` target."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from quarkring.errors import UserError
from quarkring.learn.spec import Spec
from quarkring.paths import find_events, find_files, is_pattern
from quarkring.resources import fixed_resources
from quarkring.workflow.config.sections import Config
from quarkring.workflow.plan.control import ControlPlan
from quarkring.workflow.plan.pages import plan_section
from quarkring.workflow.plan.steps import Step, Steps
from quarkring.workflow.plan.training import ModelPlanner, PlannedModel

NO_PYTHIA = "Pythia is not installed on this platform, so no events can be simulated."
CHUNK_EVENTS = 40_000
CHUNKS_PER_SPLIT = 10_000  # enough for the largest size that the config allows
SIMULATED_FEATURES, WIDEST_LAYOUT = 130, 260
APPLYING = ("apply", "apply_with", "check_inputs", "friend_tree")
KERNEL_TABLES = ("kernels", "spectra", "scales")
_INGEST_KEYS = {
    "n_train",
    "n_validation",
    "n_test",
    "label",
    "label_convention",
    "mask_value",
    "weight",
    "cut",
    "drop",
    "variables",
    "shuffle_labels",
}


class TaggingPlan:
    def __init__(self, steps: Steps, config: Config) -> None:
        self.steps, self.config, self.settings = steps, config, config.tagging
        given = self.settings
        self._test_events = find_events("tagging.test_events", given.test_events)
        self._events = [] if given.simulated else find_events("tagging.events", given.events)
        self.test_files = [source.path for source in self._test_events]
        self.event_files = [source.path for source in self._events]
        self.detector = self._detector()
        self.chunks = self._chunks() if given.simulated else []
        self.dataset = self._dataset(compare=[])
        # Other columns are read apart, so that naming one retrains nothing. Test and validation
        # rows do not depend on n_train.
        columns = list(dict.fromkeys(given.compare + given.keep))
        few = {"compare": columns, "n_train": min(given.n_train, 10_000)}
        self.with_columns = self._dataset(**few) if columns else self.dataset
        self.scoring = fixed_resources(300 + (given.n_test + given.n_validation) * 1e-3)
        self.models = {
            name: self.plan_model(spec, f"tagging.models.{name}")
            for name, spec in given.chosen.items()
        }
        # The models whose votes grow by members and generations.
        self.ensembles = [name for name, spec in given.chosen.items() if spec.cumulative_keys]
        self.calibrated = {
            name: steps.add(
                "calibrate",
                name,
                {"choose": model.spec.chooses_generations, "keep": given.keep},
                after=[
                    self.with_columns if given.keep else self.dataset,
                    *model.steps.votes,
                    *model.steps.audit,
                ],
                resources=self.scoring,
            )
            for name, model in self.models.items()
        }
        self.saved = {
            name: steps.add(
                "save_model",
                name,
                model.steps.settings,
                after=[self.dataset, *model.steps.state, self.calibrated[name]],
            )
            for name, model in self.models.items()
        }

    @cached_property
    def results(self) -> dict[str, str]:
        """Each file under results/tagging/ but the page, and its source in the cache."""
        results = {
            name: self._efficiency / name for name in ("summary.csv", "bins.csv", "differences.csv")
        }
        results["_figures"] = self._figures / "figures"
        for name in self.models:
            results |= self.model_results(name)
        results |= {f"{name}/curve.csv": step / "curve.csv" for name, step in self._curves.items()}
        for step in self._review:
            given = self.settings
            made = {"importance": self._explained, "slices": given.keep, "combined": given.compare}
            results |= {f"{name}.csv": step / f"{name}.csv" for name in made if made[name]}
        results |= self._control.results if self._control else {}
        for step in self._kernels:
            results |= {f"{name}.csv": step / f"{name}.csv" for name in KERNEL_TABLES}
        for step in self._simulation:
            results["simulation.json"] = step / "simulation.json"
        return results

    def model_results(self, name: str) -> dict[str, str]:
        return {
            f"{name}/model.npz": self.saved[name] / "model.npz",
            f"{name}/predictions.parquet": self.calibrated[name] / "predictions.parquet",
            f"{name}/calibration.npz": self.calibrated[name] / "calibration.npz",
        }

    @cached_property
    def section(self) -> Step:
        shown = self.settings.model_dump(exclude={"models", "on_tables", *APPLYING})
        shown |= self.config.model_dump(include={"seed", "engine"})
        settings = {"config": shown, "ensembles": self.ensembles}
        after = [self.dataset, self._efficiency, self._figures, *self._kernels, *self._simulation]
        files = [*self.detector * self.settings.simulated, *self.event_files, *self.test_files]
        after += [*self._review, *(self._control.after if self._control else [])]
        files += self._control.files if self._control else []
        models = {
            name: replace(model, steps=replace(model.steps, state=[*model.steps.state, chosen]))
            for (name, model), chosen in zip(
                self.models.items(), self.calibrated.values(), strict=True
            )
        }
        template = "tagging" if self.settings.is_flavour else "table"
        return plan_section(self.steps, "tagging", settings, after, models, files, template)

    def features(self, spec: Spec) -> int | None:
        """None where only the user's files can tell."""
        given = self.settings
        known = len(given.features) or (SIMULATED_FEATURES if given.simulated else None)
        return None if given.drop or any(map(is_pattern, given.features)) else known

    def plan_model(
        self, spec: Spec, config_key: str, keep_kernels: bool = True, on_training: bool = False
    ) -> PlannedModel:
        given = self.settings
        test = min(spec.n_test or given.n_test, given.n_test)
        scored: dict[str, int | None] = {"test": test, "validation": self._n_validation(spec)}
        if on_training:
            scored["train"] = min(test, spec.training_rows(given.n_train))
        spec.check_features(self.features(spec), config_key)
        return ModelPlanner(
            self.steps,
            self.config,
            spec,
            config_key,
            self.dataset,
            features=self.features(spec) or max(len(given.features), WIDEST_LAYOUT),
            n_train=given.n_train,
            scored=scored,
            scored_total=sum(filter(None, scored.values())),
            keep_kernels=keep_kernels,
        ).plan()

    def _n_validation(self, spec: Spec) -> int:
        return min(spec.n_validation or self.settings.n_validation, self.settings.n_validation)

    def _detector(self) -> list[str]:
        if self.settings.detector == "builtin":
            return [self.steps.resource("detector.yaml")]
        return find_files("tagging.detector", [self.settings.detector])[:1]

    def _chunks(self) -> list[Step]:
        """Each split has chunks of its own, so that its size changes no earlier split.

        Their numbers start far above those that a user would give to `simulate`.
        """
        given = self.settings
        sizes = (0 if given.test_events else given.n_test, given.n_validation, given.n_train)
        # How many events a cut passes is not known in advance.
        totals = [size * (4 if given.cut else 1) for size in sizes]
        return [
            step
            for split, total in enumerate(totals, 1)
            for step in self.simulation_chunks(split, total)
        ]

    def simulation_chunks(self, split: int, events: int) -> list[Step]:
        if not self.steps.can_simulate:
            raise UserError(
                f"{NO_PYTHIA} Set tagging.events and tagging.control to your own files."
            )
        return [
            self.steps.add(
                "simulate",
                f"chunk-{chunk}",
                {
                    "seed": self.config.seed,
                    "chunk": chunk,
                    "events": min(CHUNK_EVENTS, events - start),
                },
                files={"detector": self.detector},
            )
            for chunk, start in enumerate(range(0, events, CHUNK_EVENTS), split * CHUNKS_PER_SPLIT)
        ]

    def _dataset(self, **changes: Any) -> Step:
        given, files = self.settings, {"events": self.event_files, "test_events": self.test_files}
        settings = given.model_dump(include=_INGEST_KEYS)
        # Another tagger's output must not be among the columns that a pattern takes for features.
        patterns = any(map(is_pattern, given.features))
        settings["reserved"] = given.compare + given.keep if patterns else []
        settings |= {"features": given.features or None, "seed": self.config.seed} | changes
        settings["trees"] = [source.tree for source in self._events]
        settings["test_trees"] = [source.tree for source in self._test_events]
        settings["in_file_order"] = given.simulated
        size = sum(Path(file).stat().st_size for file in self.event_files + self.test_files)
        return self.steps.add(
            "ingest",
            "simulation" if given.simulated else "events",
            settings,
            after=self.chunks,
            files=files,
            resources=fixed_resources(1500, 1e-5 * given.n_train + size / 1e8),
        )

    def _scoring(self, rule: str, label: str, settings: dict[str, Any], *after: Step) -> Step:
        return self.steps.add(
            rule, label, settings, after=[self.dataset, *after], resources=self.scoring
        )

    @cached_property
    def _curves(self) -> dict[str, Step]:
        bins = {"bins": self.settings.bins}
        return {
            name: self._scoring("tagging_curve", name, bins, *self.models[name].steps.votes)
            for name in self.ensembles
        }

    @cached_property
    def _efficiency(self) -> Step:
        given = self.settings
        settings = given.model_dump(include={"bins", "compare"}) | {"is_flavour": given.is_flavour}
        settings["n_train"] = [[name, model.n_train] for name, model in self.models.items()]
        settings["n_validation"] = {n: self._n_validation(s) for n, s in given.chosen.items()}
        after = [self.with_columns, *self.calibrated.values()]
        return self.steps.add(
            "tagging_efficiency", "taggers", settings, after=after, resources=self.scoring
        )

    @cached_property
    def _figures(self) -> Step:
        given, names = self.settings, {"models": list(self.models), "ensembles": self.ensembles}
        settings = names | {
            "is_flavour": given.is_flavour,
            "compare": given.compare,
            "source": self.source,
        }
        after = [
            self._efficiency,
            *self.calibrated.values(),
            *self._curves.values(),
            *self._kernels,
        ]
        after += [self.with_columns, *self._review]
        return self.steps.add(
            "tagging_figures", "taggers", settings, after=after, resources=self.scoring
        )

    @property
    def source(self) -> str:
        """What its figures say that they show. Only simulated events have a true flavour."""
        given = self.settings
        return "Fast simulation" if given.simulated else "Simulation" if given.is_flavour else ""

    @cached_property
    def _control(self) -> ControlPlan | None:
        return ControlPlan(self, self.settings.control) if self.settings.control else None

    @property
    def _explained(self) -> list[str]:
        """The models whose variables' importance is measured."""
        wanted = self.settings.importance
        return [name for name in wanted if name in self.models] or list(self.models)[: bool(wanted)]

    @cached_property
    def _review(self) -> list[Step]:
        given = self.settings
        if not given.is_flavour:
            return []
        measured = {
            name: self.steps.add(
                "importance",
                name,
                {"bins": given.bins},
                after=[self.dataset, self.saved[name]],
                modules=self.models[name].steps.modules,
                resources=self.models[name].steps.tagging_resources,
            )
            for name in self._explained
        }
        settings = given.model_dump(include={"bins", "compare", "keep"}) | {
            "models": list(self.models)
        }
        settings["importance"] = [
            [name, step / "importance.csv"] for name, step in measured.items()
        ]
        after = [self.with_columns, *self.calibrated.values(), *measured.values()]
        return [
            self.steps.add(
                "tagging_review", "taggers", settings, after=after, resources=self.scoring
            )
        ]

    @cached_property
    def _kernels(self) -> list[Step]:
        """One step for all the ensembles, if there are any."""
        after, modules, described = [self.dataset], list[str](), []
        for name in self.ensembles:
            own = self.models[name].steps
            state = [own.state[0], self.calibrated[name]]
            after, modules = after + state, modules + own.modules
            described.append([name, own.settings, [step / "state.npz" for step in state]])
        if not described:
            return []
        details: dict[str, Any] = {"after": after, "modules": sorted(set(modules))}
        return [self.steps.add("kernel_reports", "ensembles", {"models": described}, **details)]

    @cached_property
    def _simulation(self) -> list[Step]:
        if not self.chunks:
            return []
        files = {"detector": self.detector}
        return [self.steps.add("simulation_targets", "all", {}, after=self.chunks, files=files)]
