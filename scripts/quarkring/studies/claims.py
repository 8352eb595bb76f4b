"""The papers' claims, each a function from the measured points to the checks that test it.

docs/reference/studies.md gives the method. The bounds are our reading of the papers' words.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

import pandas as pd

from quarkring.studies.comparisons import Check, at, at_half_x, at_smallest, largest, pairs, verdict
from quarkring.studies.points import Point

Studies = Mapping[str, list[Point]]
Checks = Iterator[Check]
COLUMNS = [
    *("claim", "verdict", "study", "check", "control", "score", "against"),
    *("difference", "difference_err", "needed", "outcome"),
]


def one_svm_overfits(studies: Studies) -> Checks:
    found = largest(pairs(studies["overfitting"], at("rows", "test"), "one SVM", "train"), "x")
    text = "{x} events: training events, minus twice test events"
    yield Check("overfitting", text, found, above=0, times=2)


def ensembles_double_the_efficiency(studies: Studies) -> Checks:
    for other, text, control in (
        ("one SVM", "{x} events: the ensemble, minus twice one SVM", False),
        ("one SVM, by its margin", "the ensemble, minus twice one SVM by its margin", True),
    ):
        found = largest(pairs(studies["overfitting"], at("line", other), "boosted ensemble"), "x")
        yield Check("overfitting", text, found, above=0, times=2, control=control)


def boosting_adds_more(studies: Studies) -> Checks:
    found = largest(pairs(studies["boosting"], at_smallest("x")), "x", "by")
    text = "{line}, {by} events per member: generation {x} minus {other_x}"
    yield Check("boosting", text, found, above=0, at_least=2)


def gains_level_off(studies: Studies) -> Checks:
    found = largest(pairs(studies["ensemble_size"], at_half_x), "x")
    text = "{line}: {x} members minus {other_x}"
    yield Check("ensemble_size", text, found, below=0.01, at_least=2, fails_from=200)


def penalty_and_binning_matter_little(studies: Studies) -> Checks:
    found = pairs(studies["penalty"], at("x", 1), "one SVM")
    yield Check("penalty", "one SVM: C = {x} minus C = 1", found, -0.02, 0.02, at_least=2)
    found = pairs(studies["binning"], at("line", "fixed bins"), "equal populations")
    yield Check("binning", "equal populations minus fixed bins", found, -0.01, 0.01)


def depth_helps(studies: Studies) -> Checks:
    for line, control in (("fixed scale", False), ("equal median K", True)):
        for study, text in (
            ("qubit_depth", "qubit, {line}: {by} layers minus {other_by}"),
            ("gaussian_depth", "Gaussian, {line}: depth {by} minus {other_by}"),
        ):
            found = largest(pairs(studies[study], at_smallest("by"), line), "x", "by")
            yield Check(study, text, found, above=0, control=control)
    found = largest(pairs(studies["depth"], at_smallest("x")), "x")
    text = "Gaussian, all features: depth {x} minus {other_x}"
    yield Check("depth", text, found, above=0, control=True)


def more_components_help(studies: Studies) -> Checks:
    found = pairs(studies["components"], at_half_x)
    yield Check("components", "{line}: {x} components minus {other_x}", found, above=0, at_least=4)


def gaussian_beats_qubit(studies: Studies) -> Checks:
    found = largest(pairs(studies["boosting"], at("line", "qubit"), "gaussian"), "x", "by")
    yield Check("boosting", "{by} events per member: Gaussian minus qubit", found, above=0)


def ensembles_come_close_to_a_bdt(studies: Studies) -> Checks:
    found = largest(pairs(studies["learning_curve"], at("line", "bdt"), "gaussian"), "x")
    text = "{x} events: the Gaussian ensemble minus the BDT, which also gets context and symmetry"
    yield Check("learning_curve", text, found, above=-0.02)
    found = largest(pairs(studies["learning_curve"], at("line", "bdt"), "gaussian_tracks"), "x")
    text = "{x} events: the ensemble on sets of tracks, with the same inputs, minus the BDT"
    yield Check("learning_curve", text, found, above=-0.02, control=True)


def accuracy_levels_off(studies: Studies) -> Checks:
    found = [pair for pair in pairs(studies["vqc_layers"], at("x", 2)) if pair[0].x > 2]
    yield Check("vqc_layers", "{x} layers minus 2", found, below=0.02, at_least=5)


def angle_beats_amplitude(studies: Studies) -> Checks:
    points = studies["training_size"]
    found = pairs(points, at("line", "vqc_amplitude"), "vqc_angle")
    yield Check("training_size", "{x} particles: angle minus amplitude", found, above=0, at_least=3)
    raw = pairs(points, at("line", "vqc_amplitude, raw read-out"), "vqc_angle, raw read-out")
    text = "{x} particles: the same with the raw read-out"
    yield Check("training_size", text, largest(raw, "x"), above=0, control=True)


def vqc_beats_ann(studies: Studies) -> Checks:
    for network in ("ann", "ann_108"):
        found = pairs(studies["training_size"], at("line", network), "vqc_angle")
        yield Check("training_size", "{x} particles: VQC minus {other}", found, above=0, at_least=3)


def noise_makes_no_difference(studies: Studies) -> Checks:
    found = pairs(studies["noise"], at("x", None))
    yield Check("noise", "{x} minus ideal", found, -0.03, 0.03, at_least=3)


CLAIMS: dict[str, Callable[[Studies], Checks]] = {
    "One SVM overfits": one_svm_overfits,
    "Ensembles double ε_eff": ensembles_double_the_efficiency,
    "Boosting adds more": boosting_adds_more,
    "Gains level off with ensemble size": gains_level_off,
    "C and binning matter little": penalty_and_binning_matter_little,
    "Depth helps": depth_helps,
    "More components help": more_components_help,
    "Gaussian beats qubit": gaussian_beats_qubit,
    "Ensembles come close to a BDT": ensembles_come_close_to_a_bdt,
    "VQC accuracy levels off after two layers": accuracy_levels_off,
    "Angle beats amplitude encoding": angle_beats_amplitude,
    "The VQC beats the ANN at every training size": vqc_beats_ann,
    "Noise makes no significant difference": noise_makes_no_difference,
}


def check_claims(studies: Studies) -> pd.DataFrame:
    """A row for each comparison, with the verdict on its claim."""
    rows = []
    for name, claim in CLAIMS.items():
        own = [row for check in claim(defaultdict(list, studies)) for row in check.rows()]
        outcomes = [row["outcome"] for row in own if not row["control"]]
        rows += [{"claim": name, "verdict": verdict(outcomes)} | row for row in own]
    return pd.DataFrame(rows, columns=COLUMNS)
