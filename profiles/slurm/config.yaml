# snakemake --profile profiles/slurm; docs/how-to/cluster.md says how to name an account and a partition.
# Each job declares its own memory and run time.
executor: slurm
jobs: 200
# sacct needs an accounting database, and the run hangs where there is none.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 2
latency-wait: 60  # seconds for a node's output to show on a shared file system
keep-going: true
