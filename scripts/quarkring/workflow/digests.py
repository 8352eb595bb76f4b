"""Digests of settings and of files, which name the steps in the cache.

A file's digest is remembered under .snakemake/ with its inode, size, mtime and ctime, so only a
new or touched file is read. No program can change a file and keep its ctime.
"""

import ast
import hashlib
import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

STATE = Path(".snakemake/quarkring")
ANNOUNCED_BYTES = 10**9


def digest(settings: Any) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:12]


def file_status(path: str | Path) -> list[int]:
    status = Path(path).stat()
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def remembered(path: Path, compute: Callable[[Path], Any], version: Any = None) -> Any:
    """`compute(path)` as plain data, computed only if the file has been touched since last time."""
    entry = STATE / "digests" / digest([compute.__name__, version, str(path.absolute())])
    status = file_status(path)
    with suppress(OSError, ValueError):
        known, value = json.loads(entry.read_bytes())
        if known == status:
            return value
    # A second write within one tick of the file system's clock would leave the same status.
    tick = 0.02 if status[-1] % 10**9 else 2.0
    time.sleep(min(max(status[-1] / 1e9 + tick - time.time(), 0), tick))
    value = compute(path)
    with suppress(OSError):  # on a full disk, the file is read again next time
        entry.parent.mkdir(parents=True, exist_ok=True)
        written = entry.with_suffix(f".{os.getpid()}")
        written.write_text(json.dumps([status, value]))
        written.replace(entry)
    return value


def _sha256(path: Path) -> str:
    if (size := path.stat().st_size) > ANNOUNCED_BYTES:
        print(f"Reading {path} ({size / 1e9:.1f} GB) for its checksum.", file=sys.stderr)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum(path: str | Path) -> str:
    return remembered(Path(path), _sha256)


def _parse_python(path: Path) -> dict[str, Any]:
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError, ValueError:  # the job that runs it will say where
        return {"digest": _sha256(path), "imports": [], "texts": []}
    imports, texts = [], []
    for node in ast.walk(tree):
        for field, value in ast.iter_fields(node):
            if isinstance(value, list):
                setattr(node, field, [item for item in value if not _is_docstring(item)])
        match node:
            case ast.Import(names):
                imports += [alias.name for alias in names]
            case ast.ImportFrom(module, names, level):
                package = "." * level + (f"{module}." if module else "")
                imports += [package + alias.name for alias in names]
            case ast.Constant(str(text)):
                texts.append(text)
            case ast.JoinedStr(parts):
                texts.append(
                    "".join(str(p.value) if isinstance(p, ast.Constant) else "*" for p in parts)
                )
    return {"digest": digest(ast.unparse(tree)), "imports": imports, "texts": texts}


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def parsed_python(path: Path) -> dict[str, Any]:
    """A file's `digest` without comments, docstrings or layout; its `imports` and `texts`."""
    return remembered(path, _parse_python, file_status(__file__)[1:3])


def _parse_yaml(path: Path) -> str:
    import yaml

    try:
        return digest(yaml.serialize_all(yaml.compose_all(path.read_bytes()), canonical=True))
    except yaml.YAMLError, RecursionError:  # the job that reads it will say why
        return _sha256(path)


def fingerprint(path: str | Path) -> str:
    """What a job can see of a file. For Python and YAML, that leaves out the comments."""
    path = Path(path)
    if path.suffix == ".py":
        return parsed_python(path)["digest"]
    return remembered(path, _parse_yaml) if path.suffix in (".yaml", ".yml") else checksum(path)
