"""A MAD-X or MAD8 file as the lattice that MAD-X makes of it."""

from itertools import chain
from typing import Any

import at

from quarkring.aperture.lattice.formats.bend_models import (
    BendModel,
    choose_bend_models,
    follow_model,
)
from quarkring.aperture.lattice.formats.elements import lattice_of
from quarkring.aperture.lattice.formats.madx.audit import audit
from quarkring.aperture.lattice.formats.madx.convert import BEYOND_TWISS, Converter
from quarkring.aperture.lattice.formats.madx.mad8 import is_mad8
from quarkring.aperture.lattice.formats.madx.process import run_madx
from quarkring.aperture.lattice.formats.request import Request
from quarkring.aperture.lattice.formats.steps import set_steps
from quarkring.aperture.lattice.periods import periods_by_bend


def read_mad(request: Request) -> at.Lattice:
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
    twiss = sequence.get("twiss")
    if twiss and not request.left_out:
        # MAD-X differentiates by the energy, and AT by the momentum.
        wanted = [twiss[key] * lattice.beta for key in ("dq1", "dq2")]
        choose_bend_models(request, lattice, wanted, "MAD-X's")
    else:
        follow_model(request, lattice, "MAD-X", linear_edges=False)
    audit(request, lattice, nodes, twiss, periods_by_bend(lattice) or 1)
    if converter.beyond_twiss:
        request.note(BEYOND_TWISS)
        models = list(map(BendModel.of, lattice.select(at.Dipole)))
        lattice = _lattice(request, sequence, Converter(request, sequence, as_twiss=False).nodes())
        for bend, model in zip(lattice.select(at.Dipole), models, strict=True):
            model.apply([bend])
    return lattice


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
