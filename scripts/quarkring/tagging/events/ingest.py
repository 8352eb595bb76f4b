"""Turn event files into a dataset, accounting for every row.

Two passes keep memory independent of the number of features: an index decides what becomes of
each row, and then the features of the chosen rows stream to disk.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from quarkring.errors import UserError
from quarkring.learn.dataset import SPLITS, Split, write_dataset
from quarkring.paths import EventSource
from quarkring.progress import progress
from quarkring.tagging.events.formats import open_events
from quarkring.tagging.events.labels import Convention, LabelConvention
from quarkring.tagging.events.layouts import IDENTIFIERS
from quarkring.tagging.events.row_index import RowIndex, index_rows
from quarkring.tagging.events.selection import EventSelection
from quarkring.tagging.events.split import GroupSplitter

FAILS_CUT = "cut is not passed"
ZERO_WEIGHT = "weight is zero"
IN_TEST_FILES = "event numbers also occur in the test files"
INFINITY_REMEDY = (
    'Leave out such rows with tagging.cut "not isinf(`{column}`)", '
    "or the variable with tagging.drop"
)


def ingest(
    folder: str | Path,
    *,
    events: Sequence[str | Path],
    test_events: Sequence[str | Path] | None,
    n_train: int,
    n_validation: int,
    n_test: int,
    label: str,
    weight: str | None,
    features: Sequence[str] | None,
    cut: str | None,
    drop: Sequence[str],
    compare: Sequence[str],
    seed: int,
    shuffle_labels: bool = False,
    label_convention: LabelConvention = "auto",
    mask_value: float | None = None,
    in_file_order: bool = False,
    reserved: Sequence[str] = (),
    variables: Sequence[str] = (),
) -> None:
    """Write a dataset, its `identifiers.parquet` and `accounting.json` to `folder`.

    Splits have exactly the sizes asked, except that with `test_events` `n_test` is an upper limit.
    `shuffle_labels` permutes the labels within each split, as a null test.
    `in_file_order` is for `events` that are in a random order already: the splits take them as
    they come, so that files added at the end change no earlier row.
    `reserved` are columns that patterns in `features` leave out.
    `compare` are all the columns to keep beside the identifiers of test and validation rows.
    """
    test_paths, other_paths = _distinct_files(test_events or [], events)
    paths = test_paths + other_paths
    reading = label, features, drop, cut, label_convention, mask_value
    selection = EventSelection(paths, *reading, [*filter(None, [weight]), *reserved], variables)
    chosen, rows = selection.features, index_rows(selection, weight, compare)
    convention = selection.labels.convention(rows.label_code[rows.passes_cut])
    test_rows = int(rows.starts[len(test_paths)])

    usable, dropped = _usable_rows(rows, convention, test_rows)
    sign = convention.signs(rows.label_code)
    _check_weights(rows, usable, test_rows, weight)
    for key, files, part in (
        ("tagging.events", other_paths, slice(test_rows, None)),
        ("tagging.test_events", test_paths, slice(test_rows)),
    ):
        if files:
            _check_classes(sign[part][usable[part]], key, files, label, convention, dropped)
    wanted = n_test, n_validation, n_train
    splits = _split(rows.key, usable, test_rows, wanted, seed, in_file_order, dropped)
    signs = [sign[split] for split in splits.values()]
    for name, values in zip(SPLITS, signs, strict=True):
        if len(values) and np.all(values == values[0]):
            raise UserError(
                f"The {len(values):,} {name} rows are all of one class. Raise tagging.n_{name}."
            )
    if shuffle_labels:
        generators = np.random.default_rng(seed).spawn(len(signs))
        signs = [rng.permutation(values) for rng, values in zip(generators, signs, strict=True)]

    order = np.concatenate(list(splits.values()))
    sizes = {name: len(split) for name, split in splits.items()}
    copier = _Copier(usable, order, order[: sizes["test"] + sizes["validation"]])
    del splits
    dataset = write_dataset(
        folder,
        names=chosen.names,
        sizes=sizes,
        batches=copier.batches(rows, selection, compare),
        position=_positions(copier.used, order),
        label=np.concatenate(signs),
        weight=rows.weight[order],
        event=rows.key[order],
    )
    pq.write_table(copier.identifiers(compare), dataset.identifiers)
    accounting = {
        "layout": chosen.layout.name if chosen.layout else "table",
        "labels": convention.words + ("; shuffled as a null test" if shuffle_labels else ""),
        "classes": convention.classes,
        "left_out": chosen.left_out,
        "files": len(paths),
        "read": len(usable),
        "dropped": dropped,
        "unused": int(usable.sum()) - len(order),
        "used": sizes,
    }
    (dataset.folder / "accounting.json").write_text(json.dumps(accounting, indent=2))


def count_rows(
    events: Sequence[str], test_events: Sequence[str], weight: str | None, **reading: Any
) -> int:
    """How many rows of `events` the splits can take. `reading` is for `EventSelection`."""
    test_paths, other_paths = _distinct_files(test_events, events)
    selection = EventSelection(test_paths + other_paths, **reading)
    rows = index_rows(selection, weight, [])
    test_rows = int(rows.starts[len(test_paths)])
    convention = selection.labels.convention(rows.label_code[rows.passes_cut])
    keys = rows.key[test_rows:][_usable_rows(rows, convention, test_rows)[0][test_rows:]]
    # The candidates of one event stay together, which can waste some at the end of two splits.
    return len(keys) - 2 * (int(np.unique(keys, return_counts=True)[1].max(initial=1)) - 1)


def _distinct_files(
    test_events: Sequence[str | Path], events: Sequence[str | Path]
) -> tuple[list[str], list[str]]:
    """Each file once. One in both lists, as when a glob covers it, is a test file."""
    test_sources, sources = (list(map(EventSource.parse, each)) for each in (test_events, events))
    identity = _identities(test_sources + sources)
    test, other = ({identity[one]: str(one) for one in each} for each in (test_sources, sources))
    rest = [path for resolved, path in other.items() if resolved not in test]
    if not rest:
        beyond = " beyond those in tagging.test_events" if events else ""
        raise UserError(f"tagging.events names no file{beyond}. Give files to train on.")
    return list(test.values()), rest


def _identities(sources: list[EventSource]) -> dict[EventSource, tuple[Path, str | None]]:
    """`a.root` and `a.root:tree` may be the same rows, which only the file can tell."""
    files = {source: Path(source.path).resolve() for source in sources}
    names = Counter(files.values())
    return {
        source: (file, open_events(str(source)).tree if names[file] > 1 else None)
        for source, file in files.items()
    }


def _usable_rows(
    rows: RowIndex, convention: Convention, test_rows: int
) -> tuple[np.ndarray, dict[str, int]]:
    """A mask, and the number of other rows by the first reason that applies."""
    usable = np.ones(len(rows.key), bool)
    dropped: Counter[str] = Counter()

    def leave_out(unwanted: np.ndarray, reason: str) -> None:
        dropped[reason] += int(np.count_nonzero(usable & unwanted))
        usable[unwanted] = False

    leave_out(~rows.passes_cut, FAILS_CUT)
    for reason in sorted({meaning for meaning in convention.meanings if isinstance(meaning, str)}):
        codes = np.array([meaning == reason for meaning in convention.meanings])
        leave_out(codes[rows.label_code], reason)
    leave_out(rows.weight == 0, ZERO_WEIGHT)
    test_keys = np.sort(rows.key[:test_rows][usable[:test_rows]])
    if len(test_keys):
        shared = test_keys.take(np.searchsorted(test_keys, rows.key), mode="clip") == rows.key
        shared[:test_rows] = False
        leave_out(shared, IN_TEST_FILES)
    return usable, dict(+dropped)


def _check_weights(rows: RowIndex, usable: np.ndarray, test_rows: int, name: str | None) -> None:
    refused = usable & ~np.isfinite(rows.weight)
    refused[test_rows:] |= usable[test_rows:] & (rows.weight[test_rows:] < 0)
    if refused.any():
        row = refused.argmax()
        raise UserError(
            f'{rows.place(row)}: the weight "{name}" is {rows.weight[row]:g}. Weights must be '
            f"finite, and may be negative only in tagging.test_events; {refused.sum():,} rows fail "
            'this. Leave them out with a tagging.cut like "0 < weight < inf", or set '
            "tagging.weight to null."
        )


def _check_classes(
    signs: np.ndarray,
    key: str,
    files: list[str],
    label: str,
    convention: Convention,
    dropped: dict[str, int],
) -> None:
    source = f"{key} ({files[0]}{f' and {len(files) - 1:,} more' if len(files) > 1 else ''})"
    if not len(signs):
        raise UserError(
            f"No row of {source} is left.{_losses(dropped)} Check tagging.cut and tagging.label."
        )
    if np.all(signs == signs[0]):
        raise UserError(
            f'{source} holds only one class of "{label}", {signs[0]:+} ({convention.words}).'
            f"{_losses(dropped)} Add events of the other, or check tagging.label and tagging.cut."
        )


def _losses(dropped: dict[str, int]) -> str:
    reasons = "; ".join(f"{reason}, {count:,}" for reason, count in dropped.items())
    text = f" Rows dropped: {reasons}." if dropped else ""
    if IN_TEST_FILES in dropped:
        text += (
            " If those are other events with the same numbers, give all files a __production__"
            " column that tells them apart."
        )
    return text


def _split(
    keys: np.ndarray,
    usable: np.ndarray,
    test_rows: int,
    sizes: tuple[int, int, int],
    seed: int,
    in_file_order: bool,
    dropped: dict[str, int],
) -> dict[Split, np.ndarray]:
    pool = test_rows + np.flatnonzero(usable[test_rows:])
    splitter = GroupSplitter(pool, keys, None if in_file_order else seed)
    del pool
    set_apart = (
        GroupSplitter(np.flatnonzero(usable[:test_rows]), keys, seed).split(sizes[0])
        if test_rows
        else []
    )
    wanted = dict(zip(SPLITS, sizes, strict=True))
    if set_apart:
        del wanted["test"]
    parts = splitter.split(*wanted.values())
    if [len(split) for split in parts] == list(wanted.values()):
        return dict(zip(SPLITS, set_apart + parts, strict=True))

    available, total = len(splitter.rows), sum(wanted.values())
    if len(parts[-1]) < max(map(len, parts)):
        # Too little would be left for training, so shrink all in proportion.
        shares = [max(1, size * available // total) for size in wanted.values()]
        parts = splitter.split(*shares[:-1], wanted["train"])
    asked = " + ".join(f"n_{name} {size:,}" for name, size in wanted.items())
    fitting = ", ".join(
        f"n_{name}: {len(split)}" for name, split in zip(wanted, parts, strict=True)
    )
    whole = " An event's candidates stay in one split." if available >= total else ""
    raise UserError(
        f"Too few events: tagging.events has {available:,} usable rows for {asked}.{whole}"
        f"{_losses(dropped)} Add files, or set sizes under tagging that fit, such as {fitting}."
    )


def _positions(mask: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Where each of `rows` is among the rows of the mask."""
    return np.cumsum(mask)[rows] - 1


class _Copier:
    """The second pass: features of the used rows, and on the way the identifiers of a few."""

    def __init__(self, usable: np.ndarray, used: np.ndarray, identified: np.ndarray) -> None:
        self.usable = usable
        self.used = np.zeros_like(usable)
        self.used[used] = True
        self._identified_order = identified
        self._identified = np.zeros_like(usable)
        self._identified[identified] = True
        self._tables: list[pa.Table] = []

    def batches(
        self, rows: RowIndex, selection: EventSelection, compare: Sequence[str]
    ) -> Iterator[np.ndarray]:
        features = selection.features
        with progress(what="Reading events", unit="rows", total=len(self.used)) as bar:
            for path, start in zip(rows.paths, rows.starts, strict=False):
                file = selection.open(path)
                for batch in file.batches([*features.columns, *file.identifiers, *compare]):
                    part = slice(start + batch.first, start + batch.first + len(batch))
                    yield features.matrix(
                        batch, self.used[part], self.usable[part], INFINITY_REMEDY
                    )
                    columns = {name: batch.identifier(name) for name in file.identifiers}
                    columns |= {
                        name: batch.doubles(name) for name in compare if name not in columns
                    }
                    # Kept only to give the table a length when the files have no identifiers.
                    columns["__row__"] = np.arange(part.start, part.stop)
                    self._tables.append(pa.table(columns).filter(self._identified[part]))
                    bar.update(len(batch))

    def identifiers(self, compare: Sequence[str]) -> pa.Table:
        table = pa.concat_tables(self._tables, promote_options="default")
        names = [name for name in IDENTIFIERS if name in table.column_names]
        names = list(dict.fromkeys([*names, *compare])) or ["__row__"]
        return table.select(names).take(_positions(self._identified, self._identified_order))
