# Code is left out because each rule's params hold a digest of its script and of the library files
# that it uses. Snakemake's own check misses imports, and reruns a script whose date alone changed.
rerun-triggers: [mtime, params, input, software-env]
# Jobs are single-threaded, so solving for the best schedule gains nothing and costs time.
scheduler: greedy
# What a killed job left half written is made again.
rerun-incomplete: true
