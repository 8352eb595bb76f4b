# The defaults. Put only what you change in a file of your own, and pass it with --configfile.
# Mappings merge with these and lists replace them. docs/reference/config.md has every key of a model.

seed: 1              # the random seed of the simulation, the order of rows and every model
engine: fast         # or reference: thewalrus, Qiskit, Aer and AT compute everything, slowly
memory_gb: auto      # for all running jobs together; auto is 90% of the machine's
keep_kernels_gb: 2   # GB of Gram matrices to keep per ensemble, so that a change of C is quick

tagging:
  events: simulate       # or a Parquet, ROOT or CSV file, a glob, or a list; file.root:tree chooses a tree
  test_events: null      # files set apart for testing; otherwise held out from `events`
  detector: builtin      # or your own copy of resources/detector.yaml, for `simulate`
  n_train: 100000        # events for training, including those held out for early stopping
  n_validation: 30000    # events that calibrate every tagger
  n_test: 50000          # events that are used only for the scores
  label: qrCombined      # the column with the true flavour
  label_convention: auto # or raw (0 is unmatched), prepared (0 is anti-B0), or [label of -1, of +1]
  weight: __weight__     # a column or an expression with event weights; 1 if a file has none
  mask_value: null       # a number that the files hold in place of NaN, such as -999
  features: null         # for a table in neither Belle II layout: all, column names or patterns
  cut: null              # rows to keep, such as "Mbc > 5.27 and abs(deltaE) < 0.1"
  drop: []               # variables to leave out, such as [nPXDHits]
  variables: []          # more variables of each track, which your files hold, such as [clusterE]
  keep: []               # columns to copy into predictions and tagged files, and to bin results in
  compare: []            # columns with another tagger's output, to score beside ours
  bins: published        # the bins of r: published, belle2, equal, or a list of edges
  shuffle_labels: false  # a null test: every ε_eff should then be near 0
  control: auto          # files of flavour-specific B decays; auto simulates some for simulated events
  importance: [tracks]   # models whose inputs are ranked; if none is in run, the first model of run
  apply: []              # files for `snakemake apply` to tag with the trained models
  apply_with: []         # saved model.npz files for `apply` and `export`, which then train nothing
  friend_tree: false     # also write the tags as a ROOT friend tree
  check_inputs: true     # refuse to tag a file that is very different from the training events
  run: [gaussian, gaussian_deep, qubit, gaussian_tracks, tracks, bdt, dnn]  # the models to train
  on_tables:             # the defaults that differ when `features` is set
    run: [gaussian, gaussian_deep, qubit, svm, bdt, dnn]
    models: {gaussian: {vote: margin}, gaussian_deep: {vote: margin}, qubit: {vote: margin}}
  models:
    gaussian:
      kernel: {map: gaussian, depth: 1, scale: auto}  # auto scales inputs to a median K of 0.25
      pca: null                # principal components to keep; null keeps the features
      members: 20              # the number of SVMs, each trained on events of its own
      events_per_member: 2000
      generations: 15          # rounds of boosting in each member
      choose_generations: true # stop the vote at the generation that is best on validation events
      C: 1                     # the SVM's penalty for an event on the wrong side
    gaussian_deep:
      kernel: {map: gaussian, depth: 2}
      members: 4
      events_per_member: 500
      choose_generations: true
      n_test: 10000            # score only this many of the test events
      n_validation: 10000      # calibrate on only this many of the validation events
    qubit:
      kernel: {map: qubit, qubits: 10, layers: 52}
      members: 5
      events_per_member: 2000
      choose_generations: true
    gaussian_tracks:           # the same ensemble, on the overlap of sets of charged tracks
      kernel: {map: gaussian, sets: true, scale: trained, landmarks: 256}
      members: null            # null makes as many members as n_train allows
      events_per_member: 2000
      generations: 4
      choose_generations: true
      C: auto                  # rises with the number of members
      vote: margin
    svm: {type: svm, events: 10000}  # an RBF SVM, with γ and C tuned by cross-validation
    tracks: {type: tracks, events: null}  # the track tagger; null trains on all of n_train
    bdt:                       # LightGBM; docs/results/tagging.md has the search for these settings
      type: bdt
      events: null
      use_tracks: true         # the track tagger's inputs, and charge conjugation
      trees: 5000              # at most
      learning_rate: 0.05
      leaves: 63
      min_leaf: auto           # rows in a leaf; auto is 200, or fewer for a small sample
      feature_fraction: auto   # the share of columns for each tree; auto is 0.4, or more if there are few
      l2: auto                 # the penalty on leaf values; auto is 30, or less for a small sample
      bins: 63                 # histogram bins for each column
    dnn: {type: mlp, events: null, use_tracks: true, hidden: [256, 256, 256], l2: 0.1}

aperture:
  lattice: builtin           # or a lattice file, a glob, a list, or named groups: {old: a.mat, new: b.mat}
  load: {}                   # what the file lacks: energy (eV), harmonic_number, periodicity, use;
                             # and ignore, trust, time_limit, which docs/how-to/rings.md explains
  turns: 1000                # the turns that a stable particle must survive
  dp: 0                      # relative momentum offset; `boundary` also takes a list
  six_d: false               # track with RF and radiation
  rf_voltage: null           # in 6D, the total voltage of the main cavities (V); null keeps the file's
  observe: null              # where particles start: an element's name or metres; null is s = 0
  physical_apertures: true   # whether the vacuum chamber stops particles too
  rays: 50                   # directions from the closed orbit, in the upper half plane
  method: search             # for `boundary`; scan finds the same edge, but tracks every point
  required: {}               # the aperture that injection needs (m), as in {x_min: -0.008}
  errors: auto               # corrected error seeds, as in {seeds: 20}; docs/how-to/error-seeds.md
  lifetime: auto             # as in {bunch_current: 1.0e-3, emittance_y: 1.0e-11}; docs/how-to/lifetime.md
  frequency_map: auto        # true, or as in {points: 200}; docs/how-to/frequency-maps.md
  on_builtin:                # what auto means for the built-in ring; for any other it means off
    errors: {seeds: 5}
    lifetime: {}
    frequency_map: {points: 80}
  knobs: {}                  # what `optimise` may change, as in {"S3*": [0.5, 1.5], tune_x: [0.1, 0.4]}
  optimise: {}               # as in {objective: lifetime, evaluations: 1000}; docs/how-to/optimisation.md
  particles: 5000            # tracked for the study; those not in n_train or n_validation are for testing
  n_train: 2000              # particles that models may train on
  n_validation: 500          # particles that are set aside, and used for neither training nor testing
  shuffle_labels: false      # a null test: every accuracy should then be that of chance
  run: [vqc_angle, vqc_amplitude, vqc_lbfgs, gaussian, ann, ann_108]  # the models to train
  models:                    # `dataset` is simple, complex (the default) or launch
    vqc_angle: {type: vqc, encoding: angle, layers: 3, shots: 1024, max_iter: 3000}
    vqc_amplitude: {type: vqc, encoding: amplitude, layers: 3, shots: 1024, max_iter: 3000}
    vqc_lbfgs: {type: vqc, encoding: angle, optimizer: lbfgs, max_iter: 150}  # exact gradients
    gaussian: {kernel: {map: gaussian, depth: 1}, members: 4, events_per_member: 500, C: 10}
    ann:
      type: mlp
      hidden: [3, 3]         # nodes in each hidden layer
      learning_rate: 0.02    # for the Adam optimiser
      epochs: 2000           # at most
      patience: 100          # epochs without a lower held-out loss before it stops
      starts: 5              # trainings from new weights, of which the best is kept
    ann_108: {type: mlp, hidden: [5, 6], learning_rate: 0.02, epochs: 2000, patience: 100, starts: 5}

studies:                     # the papers' figures at reduced size; docs/how-to/scans.md has the keys
  run: all                   # or tagging, aperture, or a list of the names in results/studies/
  n_test: 10000              # events that score a tagger in a scan; null is all
  n_validation: 3000         # events that calibrate a tagger in a scan
  scans:
    overfitting:
      models:
        - {model: qubit, label: one SVM, members: 1, generations: 1}
        - {model: qubit, label: "one SVM, by its margin", members: 1, generations: 1, vote: margin}
        - {model: qubit, label: boosted ensemble}
      fixed: {kernel.layers: auto, events_per_member: 500, choose_generations: false}
      vary: {events: [500, 2000, 10000]}
      on_training: true
    boosting:
      models: [qubit, gaussian]
      fixed: {members: 20}
      vary: {generations: [1, 2, 3, 5, 7, 10, 15]}
      by: {events_per_member: [250, 500, 1000]}
    qubit_depth:
      models:
        - {model: qubit, label: fixed scale, kernel.scale: 0.1}
        - {model: qubit, label: equal median K, kernel.scale: auto}
      fixed: {pca: 5, members: 10, events_per_member: 500}
      vary: {generations: [1, 2, 3, 5, 7, 10, 15]}
      by: {kernel.layers: [2, 10, 50]}
    gaussian_depth:
      models:
        - {model: gaussian, label: fixed scale, kernel.scale: 1}
        - {model: gaussian, label: equal median K, kernel.scale: auto}
      fixed: {pca: 5, members: 10, events_per_member: 500}
      vary: {generations: [1, 2, 3, 5, 7, 10, 15]}
      by: {kernel.depth: [1, 2, 4, 6]}
    ensemble_size:
      models: [qubit, gaussian]
      fixed: {events_per_member: 250, choose_generations: false}
      vary: {members: [1, 2, 5, 10, 20, 50, 100]}
    penalty:
      models:
        - {model: qubit, label: one SVM}
        - {model: qubit, label: "one SVM, by its margin", vote: margin}
      fixed: {kernel.layers: auto, members: 1, generations: 1, events: 2000}
      vary: {C: [0.1, 1, 10, 100]}
      on_training: true
    components:
      models:
        - {model: qubit, kernel.layers: 50}
        - {model: gaussian, kernel.depth: 6}
      fixed: {members: 10, events_per_member: 500, kernel.scale: auto, choose_generations: false}
      vary: {pca: [2, 5, 20]}
    depth:
      models: [gaussian]
      fixed: {members: 4, events_per_member: 500, kernel.scale: auto, choose_generations: false}
      vary: {kernel.depth: [1, 2, 4]}
    learning_curve:
      models: [tracks, gaussian_tracks, {model: gaussian, choose_generations: false}, bdt, dnn]
      fixed: {n_test: null, n_validation: null}
      vary: {events: [2000, 10000, 40000, 100000]}
      draw: cost
    set_kernel:              # each line adds one step to the line before it
      models:
        - {model: gaussian, label: the paper's kernel, generations: 1}
        - {model: gaussian, label: the track tagger's inputs, generations: 1, use_tracks: true}
        - {model: gaussian_tracks, label: sets of tracks, generations: 1, vote: sign, kernel: {scale: auto, signed: false}}
        - {model: gaussian_tracks, label: charge symmetry, generations: 1, vote: sign, kernel: {scale: auto}}
        - {model: gaussian_tracks, label: votes by margin, generations: 1, kernel: {scale: auto}}
        - {model: gaussian_tracks, label: trained scales, generations: 1, kernel: {train_landmarks: false}}
        - {model: gaussian_tracks, label: trained landmarks, generations: 1}
        - {model: gaussian_tracks, label: boosting}
      vary: {events: [40000]}
      draw: steps
    set_states:
      models:
        - {model: gaussian_tracks, label: Gaussian states}
        - model: gaussian_tracks
          label: qubit states
          kernel: {map: qubit, qubits: 7, layers: auto, sets: true, scale: trained, landmarks: 256}
      vary: {events: [2000, 10000]}
    shots:
      models: [gaussian]
      fixed: {members: 10, events_per_member: 500, choose_generations: false}
      vary: {kernel.shots: [64, 1024, 16384, 262144, null]}
    vqc_layers:
      study: aperture
      models: [vqc_angle]
      fixed: {dataset: simple, events: 1000, max_iter: 1000}
      vary: {layers: [1, 2, 3, 4, 5, 6, 7]}
      repeats: 3
    training_size:
      study: aperture
      models:
        - {model: vqc_angle, encoding: angle}
        - {model: vqc_angle, label: "vqc_angle, raw read-out", readout: raw, values: [100, 500]}
        - {model: vqc_amplitude, encoding: amplitude}
        - {model: vqc_amplitude, label: "vqc_amplitude, raw read-out", readout: raw}
        - ann
        - ann_108
      fixed: {dataset: complex, n_test: null, repeat: 0}
      vary: {events: [100, 500, 2000]}
      repeats: 3
    maps:
      study: aperture
      models: [vqc_angle, ann]
      vary: {events: [500, 2000]}
      draw: maps
    noise:
      study: aperture
      models: [vqc_angle]
      fixed: {dataset: simple, events: 1000, max_iter: 1000}
      vary: {noise: [null, lima, belem, lagos]}
      repeats: 3
