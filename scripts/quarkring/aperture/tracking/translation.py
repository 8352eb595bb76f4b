"""From a line of AT's elements to programs, with the parts that are left to AT between them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, groupby

import at
import numpy as np

from quarkring.aperture.tracking import _layout as op
from quarkring.aperture.tracking.passes import (
    PASSES,
    Attributes,
    Machine,
    Operation,
    UnsupportedError,
    ellipse,
    matrix,
    rectangle,
)
from quarkring.aperture.tracking.program import Program

LIMIT: Operation = (op.AMPLITUDE_LIMIT, True, ())
IDENTITY, ORIGIN = np.eye(6), np.zeros(6)
UNMOVED = {IDENTITY.tobytes(), ORIGIN.tobytes()}
MISALIGNMENTS = frozenset(("T1", "R1", "R2", "T2"))
# Between two elements that AT tracks, fewer operations than this cost less than handing over.
FEWEST_OPERATIONS = 8


@dataclass(frozen=True)
class Segment:
    """The elements from `first` up to `last`. AT tracks them if they have no `program`."""

    first: int
    last: int
    program: Program | None = None
    affine: np.ndarray = field(default_factory=lambda: np.empty(0, bool))  # for each operation


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """The many small tuples of a lattice set off a full collection, which takes ten times as long
    as making them. They hold no cycles.
    """
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_no_garbage_collection()
def translate(line: list[at.Element], machine: Machine) -> tuple[list[Segment], list[at.Element]]:
    """The segments of a line, and the elements that only AT can track."""
    distinct = {id(element): element for element in line}
    known = {key: _operations(vars(element), machine) for key, element in distinct.items()}
    translated = [known[id(element)] for element in line]
    segments: list[Segment] = []
    first = 0
    for foreign, group in groupby(translated, lambda operations: operations is None):
        elements = [operations or [] for operations in group]
        last, operations = first + len(elements), _joined(elements)
        between = first > 0 and last < len(line)
        if not foreign and (len(operations) >= FEWEST_OPERATIONS or not between):
            segments.append(_segment(first, last, operations))
        elif segments and segments[-1].program is None:
            segments[-1] = Segment(segments[-1].first, last)
        else:
            segments.append(Segment(first, last))
        first = last
    return segments, [element for element in line if known[id(element)] is None]


def _operations(given: Attributes, machine: Machine) -> list[Operation] | None:
    """None for another pass method, and for attributes that AT should judge for itself."""
    try:
        method = PASSES[given["PassMethod"]]
        operations = method.body(given, machine)
        if method.chamber and ("RApertures" in given or "EApertures" in given):
            checks = [rectangle(given["RApertures"])] if "RApertures" in given else []
            checks += [ellipse(given["EApertures"])] if "EApertures" in given else []
            operations = checks + operations + checks
        if method.misaligned and not MISALIGNMENTS.isdisjoint(given):
            operations = _frame(given, "T1", "R1") + operations + _frame(given, "T2", "R2")
        if method.scaled and (scale := given.get("FieldScaling", 1)) != 1:
            operations = [_rescaling(scale), *operations, _rescaling(1 / scale)]
    except UnsupportedError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError:
        return None
    return operations


def _frame(given: Attributes, translation: str, rotation: str) -> list[Operation]:
    """R1 (z + T1) on the way in, and R2 z + T2 on the way out."""
    shift, turn = given.get(translation, ORIGIN), given.get(rotation, IDENTITY)
    if shift.tobytes() in UNMOVED and turn.tobytes() in UNMOVED:
        return []
    operation = matrix(turn, turn @ shift if translation == "T1" else shift)
    if not operation[1]:  # AT's passes differ on whether they notice such a change of δ
        raise UnsupportedError
    return [operation]


def _rescaling(scale: float) -> Operation:
    """A change of the reference momentum by a factor."""
    factors = [1, 1 / scale, 1, 1 / scale, 1 / scale, 1]
    return matrix(np.diag(factors), [0, 0, 0, 0, (1 - scale) / scale, 0])


def _joined(elements: list[list[Operation]]) -> list[Operation]:
    """Their operations, with AT's limit after each element, but no check that cannot fail."""
    joined: list[Operation] = []
    checked: list[Operation] = []  # since the particles last moved
    for operations in elements:
        for operation in (*operations, LIMIT):
            code = operation[0]
            if code in (op.CHAMBER, op.AMPLITUDE_LIMIT):
                if operation not in checked:
                    checked.append(operation)
                    joined.append(operation)
                continue
            checked = []
            alone = len(operations) == 1
            if code == op.DRIFT and alone and _extends_a_drift(joined, operation[2][0]):
                joined.pop()
                joined[-1] = (op.DRIFT, True, (joined[-1][2][0] + operation[2][0],))
            else:
                joined.append(operation)
    return joined


def _extends_a_drift(joined: list[Operation], length: float) -> bool:
    """A straight line that is within the limit at both ends is so throughout."""
    if len(joined) < 3 or joined[-1] is not LIMIT or joined[-3] is not LIMIT:
        return False
    return joined[-2][0] == op.DRIFT and joined[-2][2][0] * length > 0


def _segment(first: int, last: int, operations: list[Operation]) -> Segment:
    codes, affine, parameters = zip(*operations, strict=True)
    sizes = np.fromiter(map(len, parameters), np.int64, len(codes))
    values = np.fromiter(chain.from_iterable(parameters), np.float64, sizes.sum())
    program = Program(np.array(codes, np.int64), np.cumsum(sizes) - sizes, values)
    return Segment(first, last, program, np.array(affine))
