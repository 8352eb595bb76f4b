"""The config's groups of lattices, and the steps that load them and make their error seeds."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, product
from pathlib import Path
from typing import Any

from quarkring.aperture.lattice.error_seeds.spec import ErrorSpec
from quarkring.aperture.lattice.formats.request import TIME_LIMIT
from quarkring.aperture.lattice.includes import lattice_files
from quarkring.aperture.result import dimension, location
from quarkring.errors import UserError
from quarkring.paths import find_files
from quarkring.resources import fixed_resources
from quarkring.workflow.config.rings import GroupConfig, LoadConfig
from quarkring.workflow.config.sections import ApertureConfig
from quarkring.workflow.plan.steps import Step, Steps

MADX_WORKER = "quarkring.aperture.lattice.formats.madx.worker"  # runs in a process of its own
SECONDS_PER_TURN = 1e-3  # of one particle in a large ring, if AT has to track it
# A group may set these.
TRACKING = {"turns", "six_d", "rf_voltage", "observe", "physical_apertures"}
MOST_APART = 7  # files of one glob that are each shown by name


@dataclass(frozen=True)
class Member:
    """One lattice of a group: its ideal ring, a file of a seed, or a seed that we make."""

    group: str
    name: str
    ideal: bool
    ring: Step  # of the rule `ring`, or of `error_seed`
    options: dict[str, Any]  # the keys of TRACKING
    seed: int | None = None

    @property
    def tracking(self) -> dict[str, Any]:
        """The arguments of `Tracker`."""
        options = {key: value for key, value in self.options.items() if key != "turns"}
        return options if options["six_d"] else options | {"rf_voltage": None}

    @property
    def label(self) -> dict[str, Any]:
        """Its columns in a table."""
        return {
            "lattice": self.name,
            "group": self.group,
            "ideal": self.ideal,
            "seed": self.seed,
            "turns": self.options["turns"],
            "dimension": dimension(self.options["six_d"]),
            "location": location(self.options["observe"]),
        }

    @property
    def step_label(self) -> str:
        return self.ring.name.rpartition("-")[0]


def plan_lattices(steps: Steps, settings: ApertureConfig) -> list[Member]:
    """The lattices that are given as files, group by group."""
    groups = settings.lattice if isinstance(settings.lattice, dict) else _unnamed(settings.lattice)
    files = {name: _group_files(name, group) for name, group in groups.items()}
    ideals = {_identity(ideal) for ideal, _ in files.values() if ideal}
    names = lattice_names([f for ideal, seeds in files.values() for f in (ideal, *seeds) if f])
    members = []
    for group, (ideal, seeds) in files.items():
        own, load = groups[group], groups[group].load or settings.load
        options = settings.model_dump(include=TRACKING)
        options |= own.model_dump(include=TRACKING, exclude_none=True)
        if ideal:
            members.append(Member(group, group, True, plan_ring(steps, load, ideal), options))
        seeds = [file for file in seeds if _identity(file) not in ideals]  # a glob may match them
        if not (ideal or seeds) and isinstance(settings.lattice, dict):
            raise UserError(
                f"aperture.lattice.{group}: each of its seeds is the ideal ring of another group. "
                "Give it a lattice, or other seeds."
            )
        for file in seeds:
            name = file if ideal and names[file] == group else names[file]
            members.append(Member(group, name, False, plan_ring(steps, load, file), options))
    return members


def plan_seeds(steps: Steps, errors: ErrorSpec | None, given: Sequence[Member]) -> list[Member]:
    """The error seeds of each ideal ring. Their number is no part of any seed's settings."""
    if errors is None:
        return []
    if not (ideals := [member for member in given if member.ideal]):
        raise UserError(
            "aperture.errors: every lattice already counts as a seed. Name the ideal ring by "
            "itself, as in lattice: ring.mat."
        )
    table, seeds = errors.model_dump(mode="json", exclude={"seeds"}), []
    for ideal, seed in product(ideals, range(errors.seeds)):
        label, settings = f"{ideal.step_label}-{seed}", {"errors": table, "seed": seed}
        resources = fixed_resources(800, 30)
        step = steps.add("error_seed", label, settings, after=[ideal.ring], resources=resources)
        seeds.append(
            replace(ideal, name=f"{ideal.name} seed {seed}", ideal=False, ring=step, seed=seed)
        )
    return seeds


def _files(key: str, entries: Sequence[str]) -> list[str]:
    found = ([entry] if entry == "builtin" else find_files(key, [entry]) for entry in entries)
    return list({_identity(file): file for file in chain.from_iterable(found)}.values())


def _identity(file: str) -> Path:
    """The same for a file's relative and its absolute path."""
    return Path(os.path.abspath(file))  # noqa: PTH100 - `resolve` would follow links


def _unnamed(entries: Sequence[str]) -> dict[str, GroupConfig]:
    """Each file is a group of its own, except that a glob of many files is one group of seeds."""
    found = {entry: _files("aperture.lattice", [entry]) for entry in entries}
    names = lattice_names([*chain(*found.values())])
    groups = {}
    for entry, files in found.items():
        if len(files) > MOST_APART:
            groups[entry] = GroupConfig(seeds=[entry])
        else:
            groups |= {names[file]: GroupConfig(lattice=[file]) for file in files}
    return groups


def _group_files(name: str, group: GroupConfig) -> tuple[str | None, list[str]]:
    """Its ideal ring, if it has one, and its seeds."""
    key = f"aperture.lattice.{name}"
    files, seeds = _files(key, group.lattice), _files(f"{key}.seeds", group.seeds)
    if len(files) <= 1:
        return next(iter(files), None), seeds
    if seeds or len(group.lattice) > 1:
        raise UserError(
            f"{key}: it is not clear which of {len(files)} files is the ideal ring. Give that one "
            "as lattice and the others as seeds, as in {lattice: ring.mat, seeds: seeds/*.mat}."
        )
    return None, files


def lattice_names(files: Sequence[str]) -> dict[str, str]:
    """Each file's stem or, where those collide, the part of its path that tells it apart."""
    whole = {file: _identity(file) for file in files}
    common = os.path.commonpath([path.parent for path in whole.values()])
    stems = Counter(path.stem for path in set(whole.values()))
    return {
        file: path.stem if stems[path.stem] == 1 else str(path.relative_to(common))
        for file, path in whole.items()
    }


def plan_ring(steps: Steps, load: LoadConfig, file: str) -> Step:
    builtin = file == "builtin"
    path = steps.resource("ring/builtin.json") if builtin else file
    called = [str(other) for other in lattice_files(Path(path))[1:]]
    return steps.add(
        "ring",
        file_label(Path(file).stem),
        {"name": file, "load": {} if builtin else load.model_dump(exclude_none=True)},
        files={"lattice": [path], "called": called},
        modules=[MADX_WORKER],
        resources=fixed_resources(500, load.time_limit or TIME_LIMIT),
    )


def file_label(name: str) -> str:
    return re.sub(r"\W+", "_", name, flags=re.ASCII)[:40]


def ring_files(ring: Step) -> list[str]:
    return [*ring.files["lattice"], *ring.files["called"]]
