# A step's path covers its settings, inputs, code and libraries, so Snakemake need not compare them.
# If it did, a new date on a script, or a moved checkout, would rerun everything.
rerun-triggers: [mtime]
# Jobs are single-threaded, so solving for the best schedule gains nothing and costs time.
scheduler: greedy
# What a killed job left behind is made again.
rerun-incomplete: true
