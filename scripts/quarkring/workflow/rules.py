"""The functions by which the rules look up their inputs, settings and resources in the plan."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient

from quarkring.errors import UserError
from quarkring.memory import machine_bytes
from quarkring.paths import find_files
from quarkring.workflow import fork_server, internals
from quarkring.workflow.cache import CACHE, folders_holding
from quarkring.workflow.config.loading import check_yaml_text
from quarkring.workflow.digests import STATE
from quarkring.workflow.plan.steps import Step
from quarkring.workflow.plan.targets import PAGES, Plan
from quarkring.workflow.results import TAGS, is_current

SHARE_OF_MEMORY = 0.9
InputFunction = Callable[[Any], Any]


@contextmanager
def _config_errors() -> Iterator[None]:
    """End the run with one line, where Snakemake would show a traceback."""
    try:
        yield
    except (UserError, OSError) as error:
        raise SystemExit(f"Config error: {error}") from None


def saved_models_in_use(plan: Plan) -> list[str]:
    """Those that the config names, which stay where they are when they leave `run`."""
    files = []
    for pattern in plan.config.tagging.apply_with:
        with suppress(UserError):
            files += find_files("tagging.apply_with", [pattern])
    return files


def _unlisted(step: Step) -> dict[str, list[str]]:
    """The inputs that reach a job through `params`, because Snakemake would take a part of a
    file's name for a {wildcard} or a <path variable>."""
    return {
        name: list(paths)
        for name, paths in step.files.items()
        if not set("{}<>").isdisjoint("".join(paths))
    }


class StepRules:
    """For the rules of cached steps, whose wildcards are `{rule}` and `{step}`."""

    def __init__(self, workflow: Any, root: Path, changes: Mapping[str, Any]) -> None:
        self._run, self.environment = internals.run_settings(workflow), root / "envs" / "conda.yaml"
        with _config_errors():
            for path in self._run.config_files:
                check_yaml_text(path)
            self.plan = Plan(root, changes, self.environment if self._run.uses_conda else None)
        self._workflow, self._outputs = workflow, set[str]()
        self._memory_mb = None
        if (memory_gb := self.plan.config.memory_gb) != "auto":
            self._memory_mb = round(memory_gb * 1000)
        elif self._run.is_local:
            self._memory_mb = int(SHARE_OF_MEMORY * machine_bytes() / 1e6)
        if self._run.is_local and self._memory_mb:
            internals.limit_memory(workflow, self._memory_mb)

    def start(self) -> None:
        """Called before the first job starts."""
        internals.lift_default_rate_limit(self._workflow)
        if self._run.is_local and not self._run.uses_conda:
            fork_server.start()

    def cached(self, output: str) -> str:
        """The path of the output "rule/file"."""
        self._outputs.add(output)
        rule, file = output.split("/")
        return f"{CACHE}/{{rule,{rule}}}/{{step}}/{file}"

    def all_upstream(self, *outputs: str) -> InputFunction:
        """These outputs, each as "rule/file", of any number of steps that a job comes after."""

        def files(wildcards: Any) -> list[str]:
            if unknown := set(outputs) - self._outputs:
                raise ValueError(f"No rule has the output {unknown.pop()}.")
            step = self._step(wildcards)
            self._check_memory(step)
            return [
                earlier / output.partition("/")[2]
                for earlier in (*step.after, *step.shortcuts)
                for output in outputs
                if output.startswith(f"{earlier.rule}/")
            ]

        return files

    def upstream(self, *outputs: str) -> InputFunction:
        """The same, where there must be exactly one such file."""

        def file(wildcards: Any) -> str:
            if len(found := self.all_upstream(*outputs)(wildcards)) != 1:
                raise ValueError(f"The plan gives {len(found)} of {' or '.join(outputs)}, not one.")
            return found[0]

        return file

    def given(self, name: str) -> InputFunction:
        """Files that no rule makes. Their contents are in the step's name, so dates are ignored."""

        def files(wildcards: Any) -> list[str]:
            step = self._step(wildcards)
            self._check_memory(step)
            paths = [] if name in _unlisted(step) else step.files[name]
            # As an absolute path, a file under results/ is not taken for an output of this run.
            return [
                ancient(str(Path(p).absolute()) if p.startswith("results/") else p) for p in paths
            ]

        return files

    def published_model(self, wildcards: Any) -> list[str]:
        """The model.npz under results/ with which a job tags, so that a deleted cache retrains
        nothing. The step's name covers that model, so its date is ignored."""
        step = self._step(wildcards)
        return [ancient(step.settings["model"])] if step.after else []

    def params(self, wildcards: Any) -> dict[str, Any]:
        step, fingerprint = self._step(wildcards), self.plan.steps.fingerprint
        files = [*map(str, step.code), *(file for paths in step.files.values() for file in paths)]
        return {
            "script": str(step.script),
            "modules": list(step.modules),
            "settings": step.settings,
            "fingerprints": {file: fingerprint(file) for file in files},
            "unlisted": _unlisted(step),
        }

    def memory(self, wildcards: Any) -> int:
        return self._step(wildcards).resources.memory_mb

    def minutes(self, wildcards: Any) -> int:
        return self._step(wildcards).resources.minutes

    def tracking_threads(self, wildcards: Any) -> int:
        """The jobs of a rule share this machine's cores. On a cluster each has one."""
        self._step(wildcards)
        cores = self._run.cores if self._run.is_local else 1
        return max(1, cores // sum(rule == wildcards.rule for rule, _ in self.plan.steps.planned))

    def used_folders(self, wildcards: Any) -> list[str]:
        """The folders in the cache that any target needs with the present config."""
        with _config_errors():
            for target in self.plan.configured:
                self.plan.results(target)
        steps = self.plan.steps.planned.values()
        given = [file for step in steps for files in step.files.values() for file in files]
        given += saved_models_in_use(self.plan)
        return [step.folder for step in steps] + folders_holding(given)

    def kept_folders(self, wildcards: Any) -> list[str]:
        """The same, for `prune`. Without Pythia, simulated events would wrongly count as unused."""
        if self.plan.lacks_events and any(Path(CACHE, "simulate").glob("*")):
            raise SystemExit(
                "Nothing was removed, because the cache holds simulated events that cannot be "
                "made again without Pythia. Run prune where Pythia is installed."
            )
        return self.used_folders(wildcards)

    def _step(self, wildcards: Any) -> Step:
        key, planned = (wildcards.rule, wildcards.step), self.plan.steps.planned
        # A job on a cluster, or a file in the cache, is requested without its target.
        for target in (*PAGES, "all", "apply", "export"):
            if key in planned:
                return planned[key]
            with suppress(UserError):
                self.plan.results(target)
        if key in planned:
            return planned[key]
        raise SystemExit(
            f"{CACHE}/{'/'.join(key)} is not made by the present config, code and input files. "
            "If one of them has changed since the run started, run again."
        )

    def _check_memory(self, step: Step) -> None:
        """Called while the DAG is built, so only for requested jobs, and before any starts."""
        needed, limit = step.resources.memory_mb, self._memory_mb
        # A result that a larger machine has left in the cache can be used here.
        if limit and needed > limit and not any(Path(step.folder).glob("[!.]*")):
            raise SystemExit(
                f"{step.config_key}: a {step.rule} job needs {needed / 1000:.1f} GB and memory_gb "
                f"allows {limit / 1000:.1f}; {step.resources.advice(limit)}"
            )


class ResultRules:
    """For the rules that copy named results out of the cache, whose wildcard is `{result}`."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._is_current = cache(lambda path: is_current(Path(path), self._source(Path(path))))
        self._replaced: set[Path] = set()
        self._tagging_with: set[Path] = set()

    def of(self, target: str) -> InputFunction:
        """Every named result of a target."""
        return lambda wildcards: list(self._results(target))

    def source(self, wildcards: Any) -> str:
        return self._source(Path("results", wildcards.result))

    def _source(self, path: Path) -> str:
        if str(path) not in (results := self._results(self._target(path))):
            raise SystemExit(f"Config error: the present config does not make {path}.")
        return results[str(path)]

    def earlier(self, wildcards: Any) -> list[str]:
        """The results that are put in place first, so that none is older than one made from it."""
        path = Path("results", wildcards.result)
        self.source(wildcards)
        with _config_errors():
            earlier = self.plan.earlier_results(self._target(path), str(path))
        # Where both are current, neither's date matters.
        current = self._is_current(str(path))
        return [ancient(one) if current and self._is_current(one) else one for one in earlier]

    def unless_current(self, wildcards: Any) -> str:
        """A file that is newer than the result, and whose date counts only if that is not current.

        Snakemake would otherwise take any result that exists for current, once the cache and its
        own records are gone.
        """
        path, clock = Path("results", wildcards.result), self._clock
        if self._target(path) == "apply":
            self._tagging_with |= {Path(file).resolve() for file in saved_models_in_use(self.plan)}
        self._replaced |= set() if self._is_current(str(path)) else {path.resolve()}
        if both := self._replaced & self._tagging_with:
            raise SystemExit(
                f"Config error: tagging.apply_with names {both.pop()}, which this run would "
                "replace. Run one target at a time, or copy that model out of results/."
            )
        if self._is_current(str(path)):
            return ancient(str(clock))
        dated = path / ".snakemake_timestamp" if path.is_dir() else path
        if dated.exists() and dated.stat().st_mtime >= (now := clock.stat().st_mtime):
            os.utime(dated, (now - 2, now - 2))  # it came from a machine whose clock is ahead
        return str(clock)

    def tags(self, wildcards: Any) -> dict[str, Any]:
        """The file of a tagger's model, and the input of each file that it tags."""
        tagger, apply = Path(wildcards.result).parts[1], self.plan.apply
        inputs = {name: str(source) for name, source in apply.files.items()}
        suffixes = [".parquet", *[".root"] * self.plan.config.tagging.friend_tree]
        return {"model": apply.models[tagger], "inputs": inputs, "suffixes": suffixes}

    def models_in_use(self, wildcards: Any) -> list[str]:
        return saved_models_in_use(self.plan)

    @cached_property
    def _clock(self) -> Path:
        clock = STATE / "start-of-run"
        with _config_errors():
            clock.parent.mkdir(parents=True, exist_ok=True)
            clock.write_text(str(time.time()))  # Snakemake ignores a new date on the same content
        return clock

    def _results(self, target: str) -> dict[str, str]:
        with _config_errors():
            return self.plan.results(target)

    def _target(self, path: Path) -> str:
        return (
            "all" if len(path.parts) == 2 else "apply" if TAGS in path.parts[3:4] else path.parts[1]
        )
