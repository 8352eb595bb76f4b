"""The cache: a folder for each step, with a record of the sizes of its files."""

import json
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from quarkring.errors import UserError

CACHE = "results/cache"
_SIZES = ".sizes.json"


def _sizes(folder: Path) -> dict[str, int]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.stat().st_size for path in files}


def store(written: Path, folder: Path) -> None:
    """Move a finished job's outputs into its folder, which so never holds a half-written one."""
    (folder / _SIZES).write_text(json.dumps(_sizes(written)))
    for output in written.iterdir():
        output.replace(folder / output.name)
    written.rmdir()


def check_sizes(inputs: Iterable[str]) -> None:
    """Refuse a cached file that has been cut short. A table or a raw array would not show it."""
    for name in filter(lambda name: name.startswith(f"{CACHE}/"), inputs):
        path = Path(name)
        try:
            sizes = json.loads((path.parent / _SIZES).read_bytes())
        except FileNotFoundError, ValueError:
            continue
        for relative, size in sizes.items():
            if (file := path.parent / relative).is_relative_to(path):
                found = file.stat().st_size if file.exists() else 0
                if found != size:
                    raise UserError(
                        f"{file} has {found:,} bytes, and had {size:,} when it was made. "
                        f"Delete {name} and run again."
                    )


def _bytes(entry: Path) -> int:
    return (
        entry.lstat().st_size
        if entry.is_symlink() or entry.is_file()
        else sum(_sizes(entry).values())
    )


def folders_holding(files: Iterable[str]) -> list[str]:
    """The steps' folders in which any of these files lie."""
    top = Path(CACHE).resolve()
    inside = [path for file in files if (path := Path(file).resolve()).is_relative_to(top)]
    return [str(Path(CACHE, *path.relative_to(top).parts[:2])) for path in inside]


def summary(used: Collection[str]) -> str:
    """A table of the cache's size by rule, and of the part that is not among the `used` folders."""
    rows: dict[str, list[float]] = {}
    for entry in sorted(Path(CACHE).glob("*/*")):
        megabytes, unused = _bytes(entry) / 1e6, str(entry) not in used
        own = [1, megabytes, unused, unused * megabytes]
        for name in (entry.parent.name, ""):
            rows[name] = [a + b for a, b in zip(rows.get(name, [0] * 4), own, strict=True)]
    rows["all"] = rows.pop("", [0] * 4)
    lines = [f"{'rule':<20}{'steps':>8}{'MB':>12}{'unused steps':>14}{'unused MB':>12}"]
    lines += [
        f"{name:<20}{a:>8,}{b:>12,.1f}{c:>14,}{d:>12,.1f}" for name, (a, b, c, d) in rows.items()
    ]
    return "\n".join(lines)


def prune(used: Collection[str]) -> int:
    """Remove every folder that is not `used`, with its log. Returns the number of bytes freed."""
    freed, entries = 0, sorted(Path(CACHE).glob("*/*"))
    if entries and not any(str(entry) in used for entry in entries):
        raise UserError(
            "This config uses nothing in the cache, so nothing was removed. Give the --configfile "
            f"and --sdm of your runs, or delete {CACHE} if you want none of it."
        )
    for entry in entries:
        if str(entry) not in used:
            freed += _bytes(entry)
            if entry.is_symlink() or entry.is_file():
                entry.unlink()
            else:
                shutil.rmtree(entry)
            Path("logs", entry.parent.name, f"{entry.name}.log").unlink(missing_ok=True)
    return freed
