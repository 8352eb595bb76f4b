# The fast simulation's model of Belle II; docs/reference/simulation.md describes it.
# Units are GeV, cm, tesla and degrees unless a line says otherwise. A curve is {x: y, ...},
# linear between its points and flat beyond them. Each value is marked:
#   published  a Belle II figure, used as it stands
#   tuned      set so that the simulation meets the target named
#   assumed    our choice, typical of such a detector and fitted to nothing

beams:
  energy: 10.5794              # assumed: in the centre of mass, on the peak of the Υ(4S)
  boost: 0.287                 # published: βγ of the Υ(4S), along z
  spot: [0.0013, 0.00002, 0.035]  # assumed: r.m.s. size of the luminous region in x, y, z

geometry:                      # all assumed
  field: 1.5
  pxd_radii: [1.4, 2.2]        # one hit a layer
  svd_radii: [3.9, 8.0, 10.4, 13.5]  # two hits a layer, one on each side of the sensor
  cdc_layers: 56
  cdc_radii: [16.8, 111.1]     # first and last layer; the rest are evenly spaced
  outer_radius: 118            # where the identification detectors of the barrel begin
  end_plates: [-83, 159]       # z of the drift chamber's ends
  # {radius: thickness in radiation lengths}, for photon conversions and bremsstrahlung
  material: {1.0: 0.008, 1.4: 0.002, 2.2: 0.002, 3.9: 0.007, 8.0: 0.007, 10.4: 0.007, 13.5: 0.007}

selection:                     # all published
  theta: [17, 150]             # polar angle in the laboratory
  dr: 1                        # largest transverse distance from the interaction point
  dz: 3                        # largest distance along the beam

tracking:                      # all assumed
  efficiency: {0.03: 0, 0.05: 0.45, 0.1: 0.82, 0.2: 0.93, 0.5: 0.97, 1.0: 0.98}  # curve in pT
  min_layers: 5                # a particle that crosses fewer leaves no track
  min_beta_gamma: 0.2          # a slower particle stops in the beam pipe or the silicon
  pxd_hit_efficiency: 0.9
  svd_hit_efficiency: 0.98
  cdc_hit_efficiency: 0.92

resolution:
  # These are the widths of the core, so the targets, which include poor fits, are a little wider.
  pt_curvature: 0.00101        # tuned to 0.1%: σ(pT)/pT = pt_curvature·pT ⊕ pt_scattering
  pt_scattering: 0.00276       # tuned to 0.3%
  short_track_hits: 20         # assumed: a track with fewer drift chamber hits is short
  short_track_factor: 8        # assumed: by which σ(pT) of a short track is worse
  impact_intrinsic: 0.00092    # tuned to 12 µm: σ(d0) = intrinsic ⊕ scattering/(pβ sin^1.5 θ)
  impact_scattering: 0.000745  # tuned to 80 µm at 0.2 GeV; cm·GeV
  no_pxd_factor: 4             # assumed: by which σ(d0) and σ(z0) are worse without a pixel hit
  no_silicon_factor: 40        # assumed: the same without any silicon hit
  angle_intrinsic: 0.0004      # assumed: radians, in the same form as σ(d0)
  angle_scattering: 0.001      # assumed: radians·GeV
  poor_fraction: 0.04          # assumed: share of poor fits, to which kinks and fakes are added
  poor_factor: 3               # assumed: by which every resolution of a poor fit is worse
  poor_chi_prob_power: 15      # assumed: chiProb is uniform, raised to this power for a poor fit

spurious:
  background:                  # real particles from the beams, unrelated to the B
    rate: 0.21                 # tuned to 4.8 tracks: found tracks an event, before the selection
    species: {electron: 0.7, pion: 0.15, proton: 0.15}  # assumed, as is the rest of this section
    mean_pt: 0.12              # of an exponential that starts at min_pt
    min_pt: 0.05
    d0: 0.6                    # r.m.s.
    z0: 2.5                    # r.m.s.
  fake:                        # unrelated hits fitted as a track; all assumed
    rate: 0.2
    species: {electron: 0.2, muon: 0.2, pion: 0.2, kaon: 0.2, proton: 0.2}  # what it looks like
    mean_pt: 0.3
    min_pt: 0.05
    d0: 0.6
    z0: 2.5
  fake_hit_share: 0.35         # assumed: the share of a real track's hits that a fake has
  split_probability: 0.005     # assumed: that a track is found twice
  curler_probability: 0.1      # assumed: that the returning arc of a curler is found as a track
  duplicate_hit_share: 0.5     # assumed
  duplicate_offset: [0.2, 1.0] # assumed: r.m.s. shift of a duplicate's d0 and z0

identification:
  tail_degrees: 8              # assumed: every response is Student's t with so many degrees
  kaon_kink_match: 0.3         # tuned to the kaon efficiency: chance that the outer devices
                               # see the daughter of a kaon that decayed
  ionisation:                  # dE/dx in the drift chamber; all assumed
    resolution: 0.08           # relative, for a track with a hit in every layer
    min_hits: 5
    bethe_constant: 11         # dE/dx ∝ (constant + ln(β²γ²/(1 + β²γ²/plateau²)) − β²)/β²
    plateau: 100
    confusion: 0.03            # chance that the response is that of a species drawn at random
  cherenkov:
    # All assumed. The angle's resolution is intrinsic ⊕ scattering/p, in radians.
    barrel: {theta: [32, 122], index: 1.47, intrinsic: 0.005, scattering: 0.01}
    forward: {theta: [17, 32], index: 1.05, intrinsic: 0.008, scattering: 0.01}
    efficiency: 0.97           # tuned to the kaon figures: chance of a response
    confusion: 0.15            # tuned to the kaon figures
  shower:                      # the calorimeter, which tells electrons from the rest
    separation: {0.2: 1.5, 0.5: 4, 1.0: 6, 2.0: 7}  # assumed: curve in p, in standard deviations
    miss: 0.08                 # tuned to the electron efficiency: chance to look like a hadron
    mimic: 0.005               # assumed: chance that another particle looks like an electron
  penetration:                 # the calorimeter and the muon system, which tell muons from the rest
    separation: {0.3: 1.5, 0.6: 3.08, 1.0: 6, 1.5: 7}  # tuned to the muon figures below 1 GeV
    miss: 0.043                # tuned to the muon efficiency above 1 GeV
    mimic: 0.015               # tuned to the muon fake rate above 1 GeV

# Published Belle II figures. The report shows them beside what the simulated events give; they
# do not steer the simulation. `cut`, `binary` and `momentum` are our definitions of each working
# point; a binary ID is L/(L + L_pion), and otherwise L is divided by the sum over all species.
targets:
  boost: 0.287
  acceptance: {theta: [17, 150], dr: 1, dz: 3}
  tracks: 4.8
  categories: [0.222, 0.229, 0.315, 0.234]  # lepton and kaon, lepton only, kaon only, neither
  pt_resolution: [0.001, 0.003]             # a·pT ⊕ b
  impact_resolution: [0.0012, 0.008]        # at high momentum, and at 0.2 GeV
  identification:                           # fake rates are those of pions
    - {species: kaon, cut: 0.5, binary: true, momentum: [0.4, null], efficiency: 0.86, fake_rate: 0.07}
    - {species: muon, cut: 0.9, momentum: [1, null], efficiency: 0.90, fake_rate: 0.025}
    - {species: muon, cut: 0.9, momentum: [0.4, 1], efficiency: 0.70, fake_rate: 0.04}
    - {species: electron, cut: 0.9, momentum: [0.4, null], efficiency: 0.86, fake_rate: 0.01,
       fake_rate_is_limit: true}

not_modelled:
  - The signal B. None of its tracks strays to the tag side, and no label is wrong or missing.
  - EvtGen's decay models. Pythia's are simpler, and fewer of our events than of Belle II's have a kaon track.
  - CP violation and interference on the tag side.
  - Charge asymmetries of the detector, so any difference between B⁰ and anti-B⁰ is statistical.
  - Hadronic interactions in material and their secondaries, beyond a loss of tracking efficiency.
  - Energy loss by ionisation, and any turn of a curling track after the first.
  - The daughters of three-body kaon decays in flight; the kaon's track just ends.
  - The crossing angle and energy spread of the beams.
  - Gaps, dead channels, misalignment, and conditions that change from run to run.
  - Overlaps between tracks. Each is found, measured and identified independently.
  - Measured rates and spectra of beam-background, fake and duplicate tracks; ours are assumptions.
  - Photons and K_L as inputs, and the deuteron hypothesis in identification.
