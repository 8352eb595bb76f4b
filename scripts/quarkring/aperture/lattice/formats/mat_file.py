"""The lattices in a MATLAB file, wherever in its variables they are."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io


def mat_lattices(path: Path) -> dict[str, list[dict[str, Any]]]:
    """Each lattice's elements, by a name such as `RING`, `RINGData.Lattice` or `rings{2}`."""
    if h5py.is_hdf5(path):  # MATLAB's version 7.3
        with h5py.File(path) as file:
            variables = {name: _from_hdf5(file[name]) for name in file if name[0] != "#"}
    else:
        variables = scipy.io.loadmat(path, simplify_cells=True)
    return dict(found for name, value in variables.items() for found in _search(name, value))


def _search(name: str, value: Any) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    value = _simplified(value)
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _search(f"{name}.{key}", inner)
    elif isinstance(value, list):
        items = [_simplified(item) for item in value]
        if items and all(isinstance(item, dict) and "FamName" in item for item in items):
            yield name, [_attributes(item) for item in items]
        else:
            for number, item in enumerate(items, 1):
                yield from _search(f"{name}{{{number}}}", item)


def _simplified(value: Any) -> Any:
    """SciPy leaves some structs and cells in its own types, depending on how they are nested."""
    if isinstance(value, scipy.io.matlab.mat_struct):
        return {key: inner for key, inner in vars(value).items() if key[0] != "_"}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return list(value.ravel(order="F"))
    return value


def _attributes(element: dict[str, Any]) -> dict[str, Any]:
    """An empty field is one that MATLAB's AT takes as absent."""
    present = {
        key: _simplified(value)
        for key, value in element.items()
        if not (isinstance(value, np.ndarray) and value.size == 0)
    }
    return {"FamName": "", **present}


def _from_hdf5(node: h5py.Group | h5py.Dataset) -> Any:
    if isinstance(node, h5py.Group):
        return {key: _from_hdf5(node[key]) for key in node}
    if node.attrs.get("MATLAB_empty"):
        return np.empty(0)
    data = np.asarray(node)
    if h5py.check_ref_dtype(node.dtype):
        return [_from_hdf5(node.file[reference]) for reference in data.ravel()]
    if node.attrs.get("MATLAB_class") == b"char":
        return "".join(map(chr, data.ravel()))
    # HDF5 holds MATLAB's arrays with their axes reversed.
    return data.item() if data.size == 1 else np.squeeze(data.T)
