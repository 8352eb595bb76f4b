"""Quantum machine learning for B flavour tagging and dynamic aperture.

snakemake --cores N [tagging | aperture | boundary | studies | apply] [--configfile mine.yaml]
"""

import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

ROOT = Path(str(workflow.current_basedir)).resolve()
sys.path.insert(0, str(ROOT / "scripts"))

from quarkring.workflow.plan.targets import TARGETS
from quarkring.workflow.plan.resources import LIGHT
from quarkring.workflow.startup import lift_default_rate_limit, plan_workflow
from quarkring.workflow.plan.steps import sorted_keys

sys.path.remove(str(ROOT / "scripts"))  # whose names might hide those of an including workflow

plan = plan_workflow(workflow, ROOT, config)
steps, tagging, aperture, studies = plan.steps, plan.tagging, plan.aperture, plan.studies
ENVIRONMENT = str(ROOT / "envs" / "conda.yaml")


report: "resources/report/workflow.rst"


onstart:
    lift_default_rate_limit(workflow)


wildcard_constraints:
    step=r"[\w-]+",
    model=r"[\w-]+",


include: "rules/common.smk"


rule all:
    default_target: True
    input:
        "results/report.html",
        results(*TARGETS),


rule tagging:
    input:
        "results/tagging/report.html",
        results("tagging"),


rule aperture:
    input:
        "results/aperture/report.html",
        results("aperture"),


rule boundary:
    input:
        "results/boundary/report.html",
        results("boundary"),


rule studies:
    input:
        "results/studies/report.html",
        results("studies"),


rule apply:
    input:
        plan.apply.targets,


include: "rules/learn.smk"
include: "rules/tagging.smk"
include: "rules/aperture.smk"
include: "rules/boundary.smk"
include: "rules/studies.smk"
include: "rules/report.smk"
