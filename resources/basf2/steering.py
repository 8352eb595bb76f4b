"""Functions for a basf2 steering file, which write a tagger's inputs and run its ONNX graph.

Both need a list of signal B mesons whose rest of event is built:

    ma.buildRestOfEvent("B0:sig", path=path)
    write_inputs("B0:sig", "ntuple.root", path, signal=["Mbc", "deltaE"])   # to train or calibrate

    make_weight_file("model.onnx", "weights.root")                          # once; light-2509 on
    run_tagger("B0:sig", "weights.root", path)                              # gives the variable qr

For a control sample, fit both vertices first, and add DeltaT and DeltaTErr to `signal`.

They follow basf2's source, and have not been run in basf2.
"""

import re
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


def rank_tracks(name: str, source: str, cut: str, roe_path: basf2.Path, most: int = 0) -> None:
    """Make a list of copies of tracks, ranked by their momentum.

    basf2 keeps a rank in the particle, which all lists, candidates and taggers would share.
    """
    ma.cutAndCopyList(f"{name}_originals", source, cut, path=roe_path)
    ma.copyParticles(name, f"{name}_originals", path=roe_path)
    ma.rankByHighest(name, "p", numBest=most, overwriteRank=True, path=roe_path)


def rest_of_event_path(signal_list: str, mask: str) -> basf2.Path:
    """A path for each signal candidate, with the other B's tracks ranked by their momentum."""
    roe_path = basf2.create_path()
    ma.signalSideParticleListsFilter([signal_list], "", roe_path, basf2.create_path())
    tracks = "pi+:quarkring"
    ma.fillParticleList(tracks, f"{TRACK_CUT} and passesROEMask({mask}) > 0.5", path=roe_path)
    if LAYOUT == "FlavorClass":
        # Aliases are global, so these mean what they mean to TFlaT, which may run in the same job.
        rank_tracks("pi+:tflat", tracks, TFLAT_CUT, roe_path, most=10)
        tracks = "pi+:tflat"
        for axis in "xyz":
            vm.addAlias(f"refd{axis}", f"getVariableByRank({tracks}, p, d{axis}, 1)")
            vm.addAlias(f"d{axis}diff", f"formula(d{axis}-refd{axis})")
    for name, charge in LISTS.items():
        rank_tracks(name, tracks, charge, roe_path)
    return roe_path


def write_inputs(
    signal_list: str, file: str, path: basf2.Path, signal: Sequence[str] = (), mask: str = "all"
) -> None:
    """A row for each signal candidate, on simulation or on data, where qrCombined is never ±1.

    `signal` are variables of the candidate, or aliases of them. Each becomes a column sig_<name>,
    so daughter(0, M) is sig_daughter_0_M. `signal_flavour` is the candidate's PDG code.
    """
    roe_path = rest_of_event_path(signal_list, mask)
    columns = {"_".join(["sig", *re.findall(r"\w+", name)]): name for name in signal}
    if len(columns) < len(set(signal)):
        raise ValueError("Two variables in `signal` would share a column; give one an alias.")
    columns["signal_flavour"] = "PDG"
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
