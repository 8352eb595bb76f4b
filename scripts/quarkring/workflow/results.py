"""Named results: copies of files in the cache, each with a record of which file it copies.

The records are kept under results/ itself, so a result is known to be current, or not, whatever
has become of the cache or of .snakemake/.
"""

import json
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from quarkring.workflow.digests import checksum, digest

RESULTS = Path("results")
RECORDS = RESULTS / ".records"
SUPERSEDED = RESULTS / "superseded"
PAGE, MODEL, TAGS = "report.html", "model.npz", "applied"


def _record_path(result: Path) -> Path:
    return RECORDS / f"{result.relative_to(RESULTS)}.record"


def _record(result: Path) -> dict[str, Any]:
    try:
        return json.loads(_record_path(result).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def _write_record(result: Path, **record: str) -> None:
    _record_path(result).parent.mkdir(parents=True, exist_ok=True)
    _record_path(result).write_text(json.dumps(record))


def _content(path: Path) -> str | None:
    if path.is_dir():
        return digest({file.name: _content(file) for file in path.glob("[!.]*")})
    return checksum(path) if path.exists() else None


def is_current(result: Path, source: str) -> bool:
    """Whether a result is an unchanged copy of the file that the present plan makes."""
    record = _record(result)
    return record.get("source") == source and record.get("content") == _content(result)


def supersede(result: Path) -> None:
    """Move a result out of the way. It may be the only copy, so it is never deleted."""
    while result.exists():
        target = SUPERSEDED / time.strftime("%Y-%m-%d_%H-%M-%S") / result.relative_to(RESULTS)
        if target.exists():
            time.sleep(0.1)
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # another job has just moved it
            shutil.move(result, target)
            print(f"Moved {result} to {target}.")
    _record_path(result).unlink(missing_ok=True)


def publish(source: str, result: Path) -> None:
    """Replace a result by a copy of its source, and withdraw what was made from the old one."""
    partial = result.with_name(f".{result.name}.partial")
    result.parent.mkdir(parents=True, exist_ok=True)
    if Path(source).is_dir():
        shutil.rmtree(partial, ignore_errors=True)
        shutil.copytree(source, partial)
    else:
        shutil.copyfile(source, partial)
    record, old, new = _record(result), _content(result), _content(partial)
    if old not in (None, new):
        edited = record.get("content", old) != old
        if edited or result.name == MODEL:
            supersede(result)
    if result.name == MODEL and record.get("content", old) != new:
        _supersede_tags(result.parent, record.get("content", old))
    if record.get("source") != source and TAGS not in result.parts[3:4]:
        for page in {RESULTS / PAGE, RESULTS / result.parts[1] / PAGE} - {result}:
            _withdraw_page(page)
    # The record comes last: until it is written, the result does not count as current.
    partial.replace(result)
    _write_record(result, source=source, content=str(new))


def _withdraw_page(page: Path) -> None:
    """A page is made again from the cache, unless it has been edited."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if _record(page).get("content") == _content(page):
            page.unlink()
        supersede(page)


def _supersede_tags(tagger: Path, model: str | None) -> None:
    """The files that were tagged with a model of this checksum, which is no longer the tagger's."""
    if _record(tagger / TAGS).get("model", model) == model:
        supersede(tagger / TAGS)


def publish_tags(source: str, result: Path, model: str) -> None:
    """A folder of tagged files only ever holds the tags of one model."""
    from filelock import FileLock  # which takes longer to import than most copies do

    folder, made_by = RESULTS.joinpath(*result.parts[1:4]), checksum(model)
    RECORDS.mkdir(exist_ok=True)
    with FileLock(RECORDS / "tags.lock"):
        if _record(folder).get("model") != made_by:
            for file in list(folder.rglob("*.parquet")):
                supersede(file)
            _write_record(folder, model=made_by)
    publish(source, result)


def supersede_others(folder: Path, planned: Collection[str], in_use: Collection[str]) -> None:
    """Move away the results in a folder that an earlier plan made and the present one does not.

    Tagged files stay for as long as their model does. So do the saved models that are `in_use`.
    """
    kept = {Path(file).resolve() for file in in_use}
    for record in sorted((RECORDS / folder.relative_to(RESULTS)).rglob("*.record")):
        result = RESULTS / record.relative_to(RECORDS).with_suffix("")
        if str(result) in planned or TAGS in result.parts[3:4] or result.resolve() in kept:
            continue
        if result.name == MODEL:
            _supersede_tags(result.parent, _record(result).get("content"))
        supersede(result)
        with suppress(OSError):  # unless it is empty now
            result.parent.rmdir()
