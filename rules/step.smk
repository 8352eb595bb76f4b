# The script of a rule is the file of its name in a folder of scripts/. The plan says which steps
# a config needs, and names each by its settings, its inputs and its code.


rule step:
    """What all the rules that compute have in common. It makes nothing itself."""
    params:
        step=steps.params,
    log:
        "logs/{rule}/{step}.log",
    resources:
        mem_mb=steps.memory,
        runtime=steps.minutes,
    conda:
        str(steps.environment)
    script:
        "../scripts/run_step.py"
