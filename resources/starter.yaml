# Settings for quarkring, which reads this file when it runs in this folder:
#
#     quarkring --cores 2            # everything, to results/report.html
#     quarkring tagging --cores 2    # or aperture, boundary, lifetime, frequency_map, studies
#     quarkring apply --cores 2      # or export or optimise, which run only on request
#
# What you leave out keeps its default; `quarkring path` prints the folder whose config.yaml has
# them all. Mappings merge with the defaults and lists replace them.

seed: 1
memory_gb: auto            # for all running jobs together

tagging:
  events: simulate         # or your Parquet, ROOT or CSV files, such as ntuples/*.root
  label: qrCombined        # the column with the true flavour
  n_train: 100000
  n_validation: 30000      # events that calibrate every tagger
  n_test: 50000
  # cut: Mbc > 5.27        # rows to keep
  # control: data/*.root   # flavour-specific B decays, on which the mistag rates are measured
  # run: [tracks, bdt]     # some of gaussian, gaussian_deep, qubit, gaussian_tracks, tracks, bdt and dnn
  models:
    gaussian: {members: 20, events_per_member: 2000, generations: 15, C: 1}

aperture:
  lattice: builtin         # or your file, such as my_ring.mat
  # load: {energy: 3e9}    # what the file lacks; the energy is in eV
  turns: 1000              # the turns that a stable particle must survive
  dp: 0                    # relative momentum offset; `boundary` also takes a list
  rays: 50
  # errors: {seeds: 20}    # corrected error seeds
  # lifetime: {bunch_current: 1e-3, emittance_y: 10e-12}   # in A and m·rad; needs RF
  # frequency_map: true
  # knobs: {"S3*": [0.5, 1.5], "S4*": [0.5, 1.5]}   # factors that `quarkring optimise` may vary

studies:
  run: all                 # or tagging, aperture, or a list such as [boosting, my_scan]
  # scans: {my_scan: {models: [gaussian], vary: {kernel.median: [0.1, 0.25, 0.5]}}}
