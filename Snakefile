"""Quantum machine learning for B flavour tagging and dynamic aperture.

snakemake --cores N [TARGET] [--configfile mine.yaml]
"""

import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

ROOT = Path(str(workflow.current_basedir)).resolve()
sys.path.insert(0, str(ROOT / "scripts"))

from quarkring.resources import LIGHT
from quarkring.workflow.plan.targets import PAGES
from quarkring.workflow.rules import ResultRules, StepRules
from quarkring.workflow.terminal import Terminal

sys.path.remove(str(ROOT / "scripts"))  # whose names might hide those of an including workflow

steps = StepRules(workflow, ROOT, config)
results = ResultRules(steps.plan)
terminal = Terminal(workflow)


report: "resources/report/workflow.rst"


onstart:
    steps.start()


onsuccess:
    terminal.show_results()


rule all:
    """Everything that the config asks for but optimise, apply and export, joined in results/report.html."""
    default_target: True
    input:
        results.of("all"),


rule tagging:
    """Train and compare the flavour taggers."""
    input:
        results.of("tagging"),


rule aperture:
    """Train and compare the classifiers of particle survival."""
    input:
        results.of("aperture"),


rule boundary:
    """Find the dynamic aperture of each lattice and error seed."""
    input:
        results.of("boundary"),


rule lifetime:
    """Find the momentum aperture and the Touschek lifetime of each lattice and error seed."""
    input:
        results.of("lifetime"),


rule frequency_map:
    """Make the frequency maps of each lattice."""
    input:
        results.of("frequency_map"),


rule optimise:
    """Optimise the aperture with the magnets and tunes in aperture.knobs."""
    input:
        results.of("optimise"),


rule studies:
    """Draw the papers' figures, and check their claims."""
    input:
        results.of("studies"),


rule apply:
    """Tag the files in tagging.apply."""
    input:
        results.of("apply"),


rule export:
    """Write the taggers as ONNX graphs, for basf2."""
    input:
        results.of("export"),


include: "rules/common.smk"
include: "rules/step.smk"
include: "rules/learn.smk"
include: "rules/tagging.smk"
include: "rules/control.smk"
include: "rules/export.smk"
include: "rules/aperture.smk"
include: "rules/boundary.smk"
include: "rules/lifetime.smk"
include: "rules/frequency_map.smk"
include: "rules/optimise.smk"
include: "rules/studies.smk"
include: "rules/report.smk"
include: "rules/results.smk"
