"""Open an event file as Parquet, ROOT or CSV."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from quarkring.errors import UserError
from quarkring.paths import EventSource
from quarkring.tagging.events.files import BATCH_ROWS, EventFile, quoted
from quarkring.tagging.events.layouts import LAYOUTS, name_key
from quarkring.tagging.events.parquet_footer import footer_parts

METADATA_TREE = "persistent"  # in which basf2 keeps a file's FileMetaData


def open_events(source: str | Path) -> EventFile:
    """The format is told from the first bytes, since names like `ntuple.root.1` are common."""
    name, tree = EventSource.parse(source)
    path = Path(name)
    try:
        with path.open("rb") as file:
            start = file.read(5)
    except OSError as error:
        raise UserError(f"{path} cannot be opened: {error.strerror}. Check the path.") from None
    if not start:
        raise UserError(f"{path} is empty. Leave it out, or copy it again.")
    is_parquet = start.startswith(b"PAR1") or path.suffix.lower() in (".parquet", ".pq")
    if not is_parquet and (start == b"root\0" or path.suffix.lower() == ".root"):
        return RootEvents(path, tree)
    if tree:
        raise UserError(f'{path} is not a ROOT file, so it has no trees. Remove ":{tree}".')
    if is_parquet:
        return ParquetEvents(path)
    from quarkring.tagging.events.csv_events import CsvEvents

    return CsvEvents(path)


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    # Damage surfaces as almost any exception, from whichever decoder meets it first.
    try:
        yield
    except UserError, MemoryError, ImportError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UserError(
            f"{path} cannot be read as {kind}; it may be truncated or damaged ({cause}). "
            "Copy it again, or leave it out."
        ) from error


class ParquetEvents(EventFile):
    def __init__(self, path: Path) -> None:
        self.path = path
        with _reading(path, "Parquet"):
            self._first = next(self._parts())
            names = self._first.schema_arrow.names
            self.is_empty = not self._first.metadata.num_rows
        super().__init__(path, [name for name in names if not name.startswith("__index_level_")])

    def _parts(self, first: int = 0) -> Iterator[pq.ParquetFile]:
        """The file, or each run of its row groups if they are very many."""
        for metadata in islice(footer_parts(self.path), first, None):
            # With a buffer and no read-ahead, memory holds a page per column, not a row group.
            yield pq.ParquetFile(
                self.path,
                metadata=metadata,
                buffer_size=1 << 16,
                pre_buffer=False,
                page_checksum_verification=True,
            )

    def _read(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        with _reading(self.path, "Parquet"):
            for part in chain([self._first], self._parts(1)):
                yield from part.iter_batches(BATCH_ROWS, columns=columns, use_threads=False)


class RootEvents(EventFile):
    """The branches of a TTree, or fields of an RNTuple, that hold one value per row."""

    def __init__(self, path: Path, tree: str | None = None) -> None:
        self.path, self._chosen = path, tree
        flat, self._nested = [], {}
        with self._tree() as found:
            self.is_empty = not found.num_entries
            for branch in found.values(recursive=False):
                if set(branch.typename) & set("[<") or branch.keys():
                    self._nested[name_key(branch.name)] = branch.typename
                else:
                    flat.append(branch.name)
        super().__init__(path, flat, tree)

    def explain_missing(self, name: str) -> None:
        if kind := self._nested.get(name_key(name)):
            raise UserError(
                f'{self.path}: the branch "{name}" holds several values in a row ({kind}). '
                "Write each value to a branch of its own, or use another branch."
            )

    @contextmanager
    def _tree(self) -> Iterator[Any]:
        import uproot

        with _reading(self.path, "ROOT"), uproot.open({self.path: None}, array_cache=None) as file:
            trees = file.keys(cycle=False, filter_classname=["TTree", "TNtuple*", "ROOT::RNTuple"])
            self.tree = self._choose(trees)
            yield file[self.tree]

    def _choose(self, trees: list[str]) -> str:
        if not trees:
            raise UserError(f"{self.path} has no tree. Leave it out, or write it again.")
        if self._chosen:
            found = [tree for tree in trees if tree == self._chosen.strip("/")]
        else:
            usual = [layout.tree for layout in LAYOUTS]
            found = [tree for tree in trees if tree.rpartition("/")[2] in usual]
            found = found or [tree for tree in trees if tree != METADATA_TREE]
        if len(found) != 1:
            lacks = f'no tree "{self._chosen}", but ' if self._chosen else ""
            raise UserError(
                f"{self.path} has {lacks}the trees {quoted(trees)}. "
                f"Choose one by writing {self.path}:{(found or trees)[0]}."
            )
        return found[0]

    def _read(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        # A filter, since uproot would take basf2's names for expressions or patterns.
        wanted = set(columns).__contains__
        with self._tree() as tree:
            for arrays in tree.iterate(filter_name=wanted, step_size=4 * BATCH_ROWS, library="np"):
                yield pa.record_batch({name: arrays[name] for name in columns})
