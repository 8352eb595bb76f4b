"""A MAD-X or MAD8 file as the lattice that MAD-X makes of it."""

from itertools import chain
from typing import Any

import at

from quarkring.aperture.lattice.formats.bend_models import choose_bend_models
from quarkring.aperture.lattice.formats.elements import lattice_of
from quarkring.aperture.lattice.formats.madx.audit import audit
from quarkring.aperture.lattice.formats.madx.convert import BEYOND_TWISS, Converter
from quarkring.aperture.lattice.formats.madx.mad8 import is_mad8
from quarkring.aperture.lattice.formats.madx.process import run_madx
from quarkring.aperture.lattice.formats.request import Request
from quarkring.aperture.lattice.formats.skew_bends import separate_skew_fields
from quarkring.aperture.lattice.formats.steps import set_steps


def read_mad(request: Request) -> at.Lattice:
    request.rf_is_synchronous = True
    sequence = run_madx(request)
    if is_mad8(request.path):
        request.note("The file is read as MAD8.")
    request.warnings += sequence["warnings"]
    for key, omission in sequence["omissions"]:
        request.omit(key, omission["where"], omission["what"])
    if sequence["beam"]["bv"] < 0:
        request.omit("bv", str(request.path), "the reversed direction, BV = -1, of the BEAM")

    converter = Converter(request, sequence, as_twiss=True)
    nodes = converter.nodes()
    request.check_omissions()
    lattice = _lattice(request, sequence, nodes)
    choose_bend_models(request, lattice, "MAD-X", {})
    whole = lattice
    if converter.beyond_twiss:
        request.note(BEYOND_TWISS)
        whole = _lattice(request, sequence, Converter(request, sequence, as_twiss=False).nodes())
        for bend, twin in zip(whole.select(at.Dipole), lattice.select(at.Dipole), strict=True):
            bend.PassMethod = twin.PassMethod
        separate_skew_fields(whole)
    audit(request, lattice, whole, nodes, sequence)
    return whole


def _lattice(
    request: Request, sequence: dict[str, Any], nodes: list[list[at.Element]]
) -> at.Lattice:
    beam = sequence["beam"]
    energy = request.beam_energy(beam["energy"] and beam["energy"] * 1e9)
    if beam["particle"] in ("electron", "positron", "proton"):
        particle = at.Particle(beam["particle"])
    else:
        particle = at.Particle(
            beam["particle"], rest_energy=beam["mass"] * 1e9, charge=beam["charge"]
        )
    lattice = lattice_of(chain.from_iterable(nodes), sequence["name"], energy, particle)
    set_steps(lattice)
    return lattice
