"""The steps of the aperture study, and of the boundary search."""

import math
import re
from pathlib import Path
from typing import Any

from quarkring.aperture.lattice.includes import lattice_files
from quarkring.aperture.study.features import FEATURES
from quarkring.paths import find_files
from quarkring.workflow.config.feasible import check_feasible
from quarkring.workflow.config.sections import Config
from quarkring.workflow.config.specs import Spec
from quarkring.workflow.digests import checksum
from quarkring.workflow.plan.inputs import lattice_names
from quarkring.workflow.plan.resources import fixed
from quarkring.workflow.plan.steps import Step, Steps, sorted_keys
from quarkring.workflow.plan.training import Data, ModelSteps, described, plan_model

BUILTIN = "resources/ring/builtin.json"
TURNS_A_JOB = 650_000
SECONDS_A_TURN = 1e-3  # of one particle in a large ring


class AperturePlan:
    """The study takes the first lattice and offset; the search takes each with each."""

    def __init__(self, steps: Steps, config: Config) -> None:
        self.steps, self.config, self.settings = steps, config, config.aperture
        given = self.settings
        files = [
            file
            for entry in given.lattice
            for file in ([entry] if entry == "builtin" else find_files("aperture.lattice", [entry]))
        ]
        self.files: dict[str, str] = {}  # each lattice file's checksum
        self.rings = {name: self._ring(file) for name, file in lattice_names(files).items()}
        self.lattice, self.ring = next(iter(self.rings.items()))
        self.tracking = given.model_dump(include={"six_d", "observe", "physical_apertures"})
        self.launch, self.tracks = self._tracks()
        self.models = {
            name: self.plan(spec, f"aperture.models.{name}") for name, spec in given.chosen.items()
        }
        self.searches = {
            (name, dp): self._search(ring, dp)
            for name, ring in self.rings.items()
            for dp in given.dp
        }

    @property
    def evaluation(self) -> list[dict[str, Any]]:
        return [
            {
                "dataset": spec.particles,
                "folder": model.dataset,
                "model": name,
                "n_test": spec.n_test,
                "n_train": model.n_train,
                "votes": model.votes,
            }
            for (name, model), spec in zip(
                self.models.items(), self.settings.chosen.values(), strict=True
            )
        ]

    @property
    def section(self) -> dict[str, Any]:
        shown = self.settings.model_dump(exclude={"models", "method"})
        shown |= self.config.model_dump(include={"seed", "engine"})
        shown |= {"lattice": self.lattice, "dp": self.settings.dp[0]}
        sums = self.ring.settings["checksums"]
        files = {name: each for name, each in self.files.items() if each in sums}
        models = described(self.models)
        return sorted_keys(
            {"template": "aperture", "config": shown, "models": models, "files": files}
        )

    @property
    def search_section(self) -> dict[str, Any]:
        shown = self.settings.model_dump(
            include={"lattice", "load", "turns", "rays", "dp", "method"}
        )
        shown |= self.tracking | {"seed": self.config.seed}
        known = {"lattices": list(self.rings), "files": self.files}
        return sorted_keys({"template": "boundary", "config": shown} | known)

    def features(self, spec: Spec) -> int:
        return len(FEATURES[spec.particles])

    def plan(
        self, spec: Spec, owner: str, keep_kernels: bool = True, on_training: bool = True
    ) -> ModelSteps:
        check_feasible(spec, self.features(spec), owner)
        given, kind = self.settings, spec.particles
        settings = given.model_dump(include={"n_train", "n_validation", "shuffle_labels"})
        settings |= {"dataset": kind, "seed": [self.config.seed, spec.repeat]}
        step = self.steps.add("dataset", kind, settings, {"tracks": self.tracks})
        # Every particle gets a vote, whatever `on_training`, for each model's own boundary.
        scored: dict[str, int | None] = dict.fromkeys(("test", "validation", "train"))
        data = Data(step, self.features(spec), given.n_train, scored, given.particles)
        return plan_model(self.steps, self.config, spec, data, owner, keep_kernels)

    def _ring(self, file: str) -> Step:
        builtin = file == "builtin"
        path = self.steps.root / BUILTIN if builtin else Path(file)
        found = {BUILTIN if builtin else str(each): checksum(each) for each in lattice_files(path)}
        self.files |= found
        settings = {
            "checksums": list(found.values()),
            "load": {} if builtin else self.settings.load.model_dump(exclude_none=True),
        }
        tag = re.sub(r"\W+", "_", Path(file).stem, flags=re.ASCII)[:40]
        return self.steps.add("ring", tag, settings, {"lattice": [] if builtin else [file]})

    def _tracks(self) -> tuple[Step, list[str]]:
        given, ring = self.settings, {"ring": self.ring / "ring.json"}
        common = {"tracking": self.tracking | {"dp": given.dp[0]}, "turns": given.turns}
        layout = common | {"particles": given.particles, "rays": given.rays}
        size = fixed(300, 100 * given.turns * SECONDS_A_TURN)
        launch = self.steps.add("launch", str(given.particles), layout, ring, size)
        jobs = min(
            math.ceil(given.particles * given.turns / TURNS_A_JOB), given.particles // 10, 500
        )
        size = fixed(300, given.particles * given.turns * SECONDS_A_TURN / jobs)
        inputs = ring | {"launched": launch / "launched.parquet"}
        tracks = [
            self.steps.add(
                "track", f"{job}-of-{jobs}", common | {"part": [job, jobs]}, inputs, size
            )
            for job in range(jobs)
        ]
        return launch, [track / "tracked.parquet" for track in tracks]

    def _search(self, ring: Step, dp: float) -> Step:
        given = self.settings
        settings = self.tracking | given.model_dump(include={"turns", "rays", "method"})
        settings |= {"dp": dp, "seed": self.config.seed}
        survivors = given.rays * (100 if given.method == "scan" else 5)
        size = fixed(500, survivors * given.turns * SECONDS_A_TURN)
        tag = f"{ring.tag}-{given.method}"
        return self.steps.add("search", tag, settings, {"ring": ring / "ring.json"}, size)
