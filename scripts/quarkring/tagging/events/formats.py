"""Open an event file as Parquet, ROOT or CSV."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from quarkring.errors import UserError
from quarkring.tagging.events.files import BATCH_ROWS, EventFile, quoted
from quarkring.tagging.events.layouts import LAYOUTS


def open_events(path: str | Path) -> EventFile:
    """The format is told from the first bytes, since names like `ntuple.root.1` are common."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            start = file.read(5)
    except OSError as error:
        raise UserError(f"{path} cannot be opened: {error.strerror}. Check the path.") from None
    if not start:
        raise UserError(f"{path} is empty. Leave it out, or copy it again.")
    if start.startswith(b"PAR1") or path.suffix.lower() in (".parquet", ".pq"):
        return ParquetEvents(path)
    if start == b"root\0" or path.suffix.lower() == ".root":
        return RootEvents(path)
    from quarkring.tagging.events.csv_events import CsvEvents

    return CsvEvents(path)


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    # Damage surfaces as almost any exception, from whichever decoder meets it first.
    try:
        yield
    except (UserError, MemoryError, ImportError):
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UserError(
            f"{path} cannot be read as {kind}; it may be truncated or damaged ({cause}). "
            "Copy it again, or leave it out."
        ) from error


class ParquetEvents(EventFile):
    def __init__(self, path: Path) -> None:
        with _reading(path, "Parquet"):
            # With a buffer and no read-ahead, memory holds a page a column, not a row group.
            self._file = pq.ParquetFile(
                path, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
            )
            names = self._file.schema_arrow.names
        super().__init__(path, [name for name in names if not name.startswith("__index_level_")])

    def _read(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        with _reading(self.path, "Parquet"):
            yield from self._file.iter_batches(BATCH_ROWS, columns=columns, use_threads=False)


class RootEvents(EventFile):
    """The branches of a TTree, or fields of an RNTuple, that hold one value a row."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._tree() as tree:
            flat = [
                branch.name
                for branch in tree.values(recursive=False)
                if not set(branch.typename) & set("[<") and not branch.keys()
            ]
        super().__init__(path, flat)

    @contextmanager
    def _tree(self) -> Iterator[Any]:
        import uproot

        with _reading(self.path, "ROOT"), uproot.open({self.path: None}, array_cache=None) as file:
            trees = file.keys(cycle=False, filter_classname=["TTree", "TNtuple*", "ROOT::RNTuple"])
            usual = [layout.tree for layout in LAYOUTS]
            found = [tree for tree in trees if tree.rpartition("/")[2] in usual] or trees
            if len(found) != 1:
                raise UserError(
                    f"{self.path} has {f'the trees {quoted(found)}' if found else 'no tree'}. "
                    f"Give a file with just one tree, or with one named {' or '.join(usual)}."
                )
            yield file[found[0]]

    def _read(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        # A filter, since uproot would take basf2's names for expressions or patterns.
        wanted = set(columns).__contains__
        with self._tree() as tree:
            for arrays in tree.iterate(filter_name=wanted, step_size=4 * BATCH_ROWS, library="np"):
                yield pa.record_batch({name: arrays[name] for name in columns})
