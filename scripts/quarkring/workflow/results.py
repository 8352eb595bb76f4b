"""Named results: copies of files in the cache, each with a record of which file it copies.

The records are kept under results/ itself, so a result is known to be current, or not, whatever
has become of the cache or of .snakemake/.
"""

import json
import shutil
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from quarkring.workflow.digests import checksum

RESULTS = Path("results")
RECORDS = RESULTS / ".records"
TAG_NAMES = RESULTS / "tag-names"  # has only records, which outlive the tags
SUPERSEDED = RESULTS / "superseded"
PAGE, MODEL, TAGS = "report.html", "model.npz", "applied"
ANSWERS = "answers.txt"  # in the cache, beside each page


def _record_path(result: Path) -> Path:
    return RECORDS / f"{result.relative_to(RESULTS)}.record"


def _record(result: Path) -> dict[str, Any]:
    try:
        return json.loads(_record_path(result).read_bytes())
    except FileNotFoundError, ValueError:
        return {}


def _write_record(result: Path, **record: Any) -> None:
    _record_path(result).parent.mkdir(parents=True, exist_ok=True)
    _record_path(result).write_text(json.dumps(record))


def _content(path: Path) -> str | None:
    return checksum(path) if path.is_file() else None


def _recorded(folder: Path) -> list[Path]:
    """The results in a folder, at any depth."""
    records = sorted((RECORDS / folder.relative_to(RESULTS)).rglob("*.record"))
    return [RESULTS / record.relative_to(RECORDS).with_suffix("") for record in records]


def is_current(result: Path, source: str) -> bool:
    """Whether a result is an unchanged copy of what the present plan makes."""
    record = _record(result)
    if record.get("source") != source:
        return False
    if "files" in record:
        return all(is_current(result / name, f"{source}/{name}") for name in record["files"])
    return record.get("content") == _content(result)


def supersede(result: Path) -> None:
    """Move a result out of the way. It may be the only copy, so it is never deleted."""
    while result.is_file():
        target = SUPERSEDED / time.strftime("%Y-%m-%d_%H-%M-%S") / result.relative_to(RESULTS)
        if target.exists():
            time.sleep(0.1)
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # another job has just moved it
            shutil.move(result, target)
            print(f"Moved {result} to {target}.")
    _record_path(result).unlink(missing_ok=True)


def _withdraw(result: Path) -> None:
    """Remove a page or a figure, which the cache can give again, unless it has been edited."""
    with suppress(FileNotFoundError):
        if _record(result).get("content") == _content(result):
            result.unlink()
        supersede(result)


def _copy(source: str, result: Path, keep_old: bool, **record: Any) -> None:
    partial = result.with_name(f".{result.name}.partial")
    result.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, partial)
    old, new = _content(result), checksum(source)
    edited = _record(result).get("content", old) != old
    if old not in (None, new) and (keep_old or edited):
        supersede(result)
    # The record comes last: until it is written, the result does not count as current.
    partial.replace(result)
    _write_record(result, source=source, content=new, **record)


def publish(source: str, result: Path) -> None:
    """Replace a result by a copy of its source, and withdraw what was made from the old one."""
    if _record(result).get("source") != source:
        for page in {RESULTS / PAGE, RESULTS / result.parts[1] / PAGE} - {result}:
            if page.is_file():
                _withdraw(page)
    if result.name == MODEL and (old := _record(result).get("content")) != checksum(source):
        _supersede_tags(result.parent, old)
    if not Path(source).is_dir():
        _copy(source, result, keep_old=result.name == MODEL)
        return
    names = sorted(file.name for file in Path(source).glob("[!.]*"))
    for earlier in _recorded(result):
        if earlier.name not in names:
            _withdraw(earlier)
    for name in names:
        _copy(f"{source}/{name}", result / name, keep_old=False)
    _write_record(result, source=source, files=names)


def _supersede_tags(tagger: Path, model: str | None) -> None:
    """The files that were tagged with the model of this checksum."""
    for tags in _recorded(tagger / TAGS):
        if _record(tags).get("model") == model:
            supersede(tags)


def tagged_input(name: str) -> str | None:
    """The input for whose tags any run has used this name."""
    return _record(TAG_NAMES / name).get("input")


def publish_tags(
    source: str,
    result: Path,
    model: str,
    inputs: Mapping[str, str],
    suffixes: Collection[str] = (".parquet",),
) -> None:
    """`inputs` is the file behind each name that the present plan gives to tags, which it
    writes with these `suffixes`.

    Tags from earlier runs stay, unless they are by another model or of one of those files.
    """
    folder, made_by = Path(*result.parts[:4]), checksum(model)
    planned = {
        folder / f"{name}{suffix}": file for name, file in inputs.items() for suffix in suffixes
    }
    retagged = set(inputs.values())
    for earlier in set(_recorded(folder)) - planned.keys():
        record = _record(earlier)
        if record.get("model") != made_by or record.get("input") in retagged:
            supersede(earlier)
    record = {"model": made_by, "input": planned[result]}
    name = str(result.relative_to(folder).with_suffix(""))
    _write_record(TAG_NAMES / name, input=planned[result])
    _copy(source, result, not record.items() <= _record(result).items(), **record)


def supersede_others(folder: Path, planned: Collection[str], in_use: Collection[str]) -> None:
    """Move away the results in a folder that an earlier plan made and the present one does not.

    Tagged files stay for as long as their model does. So do the saved models that are `in_use`.
    """
    kept = {Path(file).resolve() for file in in_use}
    for result in _recorded(folder):
        current = str(result) in planned or str(result.parent) in planned
        if current or TAGS in result.parts[3:4] or result.resolve() in kept:
            continue
        if result.name == MODEL:
            _supersede_tags(result.parent, _record(result).get("content"))
        supersede(result)
        for emptied in (result.parent / TAGS, result.parent):
            with suppress(OSError):
                emptied.rmdir()
