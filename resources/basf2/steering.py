"""Functions for a basf2 steering file, which write a tagger's inputs and run its ONNX graph.

Both need a list of signal B mesons whose rest of event is built:

    ma.buildRestOfEvent("B0:sig", path=path)
    write_inputs("B0:sig", "ntuple.root", path, signal=["Mbc", "deltaE"])   # to train or calibrate

    make_weight_file("model.onnx", "weights.root")                          # once; light-2509 on
    run_tagger("B0:sig", "weights.root", path)                              # gives the variable qr

They follow basf2's source, and have not been run in basf2.
"""

from collections.abc import Sequence

import basf2
import modularAnalysis as ma
from variables import variables as vm

# Settings of the exported model.
LAYOUT = "DeepFlavorTagger"
VARIABLES = [
    *("useCMSFrame(p)", "useCMSFrame(cosTheta)", "useCMSFrame(phi)"),
    *("kaonID", "electronID", "muonID", "protonID"),
    *("nCDCHits", "nPXDHits", "nSVDHits", "dz", "dr", "chiProb"),
]
# End of the settings.

LISTS = {"pi+:pos_charged": "charge > 0", "pi+:neg_charged": "charge < 0"}
# The tracks must be chosen as they were for the training files.
TRACK_CUT = "isInRestOfEvent > 0.5 and p < infinity"
TFLAT_CUT = "thetaInCDCAcceptance and p >= 0 and dr < 1 and abs(dz) < 3"


def features() -> list[str]:
    """The graph's inputs, in order."""
    if LAYOUT is None:
        return list(VARIABLES)
    return [
        f"getVariableByRank({name}, p, {variable}, {rank})"
        for name in LISTS
        for variable in VARIABLES
        for rank in range(1, 6)
    ]


def rest_of_event_path(signal_list: str, mask: str) -> basf2.Path:
    """A path for each signal candidate, with the other B's tracks ranked by their momentum."""
    roe_path = basf2.create_path()
    ma.signalSideParticleListsFilter([signal_list], "", roe_path, basf2.create_path())
    cut, tracks = f"{TRACK_CUT} and passesROEMask({mask}) > 0.5", "pi+:quarkring"
    if LAYOUT == "FlavorClass":
        ma.fillParticleList(tracks, f"{cut} and {TFLAT_CUT}", path=roe_path)
        ma.rankByHighest(tracks, "p", numBest=10, path=roe_path)
        for axis in "xyz":
            first = f"getVariableByRank({tracks}, p, d{axis}, 1)"
            vm.addAlias(f"quarkring_d{axis}", first)
            vm.addAlias(f"d{axis}diff", f"formula(d{axis} - quarkring_d{axis})")
    else:
        ma.fillParticleList(tracks, cut, path=roe_path)
    for name, charge in LISTS.items():
        ma.cutAndCopyList(name, tracks, charge, path=roe_path)
        ma.rankByHighest(name, "p", path=roe_path)
    return roe_path


def write_inputs(
    signal_list: str, file: str, path: basf2.Path, signal: Sequence[str] = (), mask: str = "all"
) -> None:
    """A row for each signal candidate, on simulation or on data, where qrCombined is never ±1.

    `signal` are variables of the candidate, or aliases of them. Each becomes a column sig_<name>,
    and `signal_flavour` is the candidate's PDG code.
    """
    roe_path = rest_of_event_path(signal_list, mask)
    columns = {f"sig_{name}": name for name in signal} | {"signal_flavour": "PDG"}
    for column, name in columns.items():
        vm.addAlias(column, f"particleRelatedToCurrentROE({name})")
    ma.variablesToNtuple(
        "",
        [*features(), "qrCombined", *columns],
        treename="dft_variables",
        filename=file,
        path=roe_path,
        signalSideParticleList=signal_list,
    )
    path.for_each("RestOfEvent", "RestOfEvents", roe_path)


def make_weight_file(graph: str, weights: str) -> None:
    from basf2_mva_util import create_onnx_mva_weightfile

    made = create_onnx_mva_weightfile(graph, variables=features(), target_variable="qrCombined")
    made.save(weights)


def run_tagger(signal_list: str, weights: str, path: basf2.Path, mask: str = "all") -> None:
    """Give each signal candidate the variable `qr`."""
    roe_path = rest_of_event_path(signal_list, mask)
    # On the whole signal list, the expert would give every candidate the same tag.
    particle = signal_list.partition(":")[0]
    current = f"{particle}:quarkring"
    ma.fillSignalSideParticleList(current, f"^{particle}", roe_path)
    roe_path.add_module(
        "MVAExpert", listNames=[current], identifier=weights, extraInfoName="quarkring"
    )
    path.for_each("RestOfEvent", "RestOfEvents", roe_path)
    vm.addAlias("qr", "formula(2 * extraInfo(quarkring) - 1)")
