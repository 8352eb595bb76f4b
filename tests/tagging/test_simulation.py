import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose

from quarkring.errors import UserError
from quarkring.tagging.events.layouts import DEEP_FLAVOR_TAGGER
from quarkring.tagging.simulation import compare_with_targets, not_modelled, simulate
from quarkring.tagging.simulation.decays import BDecays
from quarkring.tagging.simulation.detector import CDC, layers_crossed, reconstruct
from quarkring.tagging.simulation.parameters import load_detector
from quarkring.tagging.simulation.particles import Origin, Particles, on_shell, species_and_charge
from quarkring.tagging.simulation.transport import (
    charged_products,
    convert_photons,
    decay_in_flight,
    radiate,
)
from quarkring.tagging.species import ELECTRON, KAON, MUON, PION

ROOT = Path(__file__).parents[2]
DETECTOR_FILE = ROOT / "resources" / "detector.yaml"
DETECTOR = load_detector(DETECTOR_FILE)
GEOMETRY = DETECTOR.geometry
EVENTS = 20_500  # more than one block
DECAYS = 4000
B_MASS, PION_MASS, KAON_MASS = 5.2796, 0.13957, 0.49368


def run(folder, name="chunk", **changes):
    paths = folder / f"{name}.parquet", folder / f"{name}.json"
    simulate(*paths, **{"detector": DETECTOR_FILE, "seed": 1, "chunk": 0, "events": 200} | changes)
    return pd.read_parquet(paths[0]), paths[1]


def by_track(frame):
    """For each variable, an array [event, charge, rank]."""
    table = frame[list(DEEP_FLAVOR_TAGGER.feature_names)].to_numpy().reshape(len(frame), 2, -1, 5)
    return dict(zip(DEEP_FLAVOR_TAGGER.variables, np.moveaxis(table, 2, 0), strict=True))


def measured(counts, detector=DETECTOR_FILE):
    """The numbers in each row of the comparison, without their errors."""
    table = compare_with_targets([counts], detector)
    return {
        quantity: [float(n) for n in re.findall(r"[\d.]+", re.sub(r"± [\d.]+", "", text))]
        for quantity, text in zip(table.quantity, table.simulated, strict=True)
    }


def gun(pdg, mass, momentum, count=1, vertex=(0.0, 0.0, 0.0)):
    momenta = on_shell(np.tile(np.array(momentum, float), (count, 1)), mass)
    return Particles(np.arange(count), np.full(count, pdg), momenta, np.tile(vertex, (count, 1)))


def edited(folder, changes):
    settings = yaml.safe_load(DETECTOR_FILE.read_bytes())
    for key, value in changes.items():
        *sections, last = key.split(".")
        section = settings
        for name in sections:
            section = section[name]
        section[last] = value
    path = folder / "detector.yaml"
    path.write_text(yaml.safe_dump(settings, sort_keys=False))
    return path


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="module")
def chunk(tmp_path_factory):
    return run(tmp_path_factory.mktemp("simulation"), events=EVENTS, chunk=3)


@pytest.fixture(scope="module")
def b0_decays():
    return BDecays(DETECTOR.beams, seed=5).generate(np.ones(DECAYS, int), np.random.default_rng(5))


def test_each_decay_conserves_charge_and_the_four_momentum_of_a_b_from_the_upsilon(b0_decays):
    px, py, pz, energy = (np.bincount(b0_decays.event, p) for p in b0_decays.momentum.T)
    assert not np.bincount(b0_decays.event, species_and_charge(b0_decays.pdg)[1]).any()
    assert_allclose(np.sqrt(energy**2 - px**2 - py**2 - pz**2), B_MASS, atol=1e-3)
    gamma = np.hypot(1, 0.287)
    assert_allclose(gamma * energy - 0.287 * pz, 10.5794 / 2, atol=1e-4)
    along = gamma * pz - 0.287 * energy
    # ⟨cos²θ⟩ is 1/5 for sin²θ, and would be 1/3 if isotropic.
    assert np.mean(along**2 / (px**2 + py**2 + along**2)) == pytest.approx(0.2, abs=0.015)


def test_fast_leptons_come_from_a_vertex_one_boosted_lifetime_away(rng):
    beams = DETECTOR.beams.model_copy(update={"spot": (0, 0, 0)})
    particles = BDecays(beams, seed=6).generate(np.ones(DECAYS, int), rng)
    fast = particles[np.isin(particles.pdg, (-11, -13)) & (particles.momentum[:, 3] > 1.3)]
    assert fast.vertex[:, 2].mean() == pytest.approx(0.287 * 0.0455, rel=0.2)


def test_b0_gives_positive_leptons_and_kaons_and_anti_b0_negative(chunk):
    frame, _ = chunk
    tracks = by_track(frame)
    lepton = (tracks["electronID"] + tracks["muonID"] > 0.9) & (tracks["useCMSFrame(p)"] > 1.4)
    for flavour, same_sign in ((1, 0), (-1, 1)):
        for chosen, purity in ((lepton, 0.85), (tracks["kaonID"] > 0.9, 0.62)):
            by_charge = chosen[frame.qrCombined == flavour].sum(axis=(0, 2))
            assert by_charge[same_sign] / by_charge.sum() > purity


def test_a_helix_is_the_circle_through_its_vertex(b0_decays):
    helices = charged_products(b0_decays, GEOMETRY.field)
    charged = b0_decays[species_and_charge(b0_decays.pdg)[1] != 0]
    (x, y, _), (px, py, _, _) = charged.vertex.T, charged.momentum.T
    bend = helices.charge / (0.00299792458 * GEOMETRY.field)  # the centre lies along q v × B
    to_centre = np.hypot(x + bend * py, y - bend * px)
    assert_allclose(np.abs(helices.d0), np.abs(to_centre - np.abs(bend) * helices.pt), atol=1e-8)
    assert_allclose(helices.position(helices.born, GEOMETRY.field), charged.vertex, atol=1e-8)
    assert_allclose(helices.radius(helices.born, GEOMETRY.field), np.hypot(x, y), atol=1e-8)


@pytest.mark.parametrize(
    ("momentum", "vertex", "layers"),
    [
        ((1, 0, 0), (0, 0, 0), [2, 4, 56]),
        ((0.027, 0, 0), (0, 0, 0), [2, 3, 0]),  # a circle 12 cm across
        ((1, 0, 0), (5, 0, 0), [0, 3, 56]),  # as from a K_S
        ((2, 0, 6), (0, 0, 0), [2, 4, 22]),  # through the end plate at a radius of 53 cm
    ],
)
def test_layers_crossed(momentum, vertex, layers):
    helices = charged_products(gun(211, PION_MASS, momentum, vertex=vertex), GEOMETRY.field)
    assert layers_crossed(helices, GEOMETRY).tolist() == [layers]


@pytest.mark.parametrize(
    ("pdg", "mass", "c_tau", "muon_share", "muon_momentum"),
    [(211, PION_MASS, 780.45, 1, 0.02979), (321, KAON_MASS, 371.1, 0.636, 0.23553)],
)
def test_decays_in_flight(pdg, mass, c_tau, muon_share, muon_momentum, rng):
    count, radius = 50_000, 1 / (0.00299792458 * GEOMETRY.field)
    helices = charged_products(gun(pdg, mass, (1, 0, 0), count), GEOMETRY.field)
    helices, daughters, mothers = decay_in_flight(helices, GEOMETRY, rng)
    path = 2 * radius * np.arcsin(GEOMETRY.outer_radius / (2 * radius))
    expected, decayed = count * -np.expm1(-path * mass / c_tau), np.isfinite(helices.decayed).sum()
    assert decayed == pytest.approx(expected, abs=4 * np.sqrt(expected))
    is_muon = daughters.species == MUON
    assert is_muon.sum() / decayed == pytest.approx(muon_share, abs=0.025)

    muons, mothers = daughters[is_muon], helices[mothers[is_muon]]
    before = on_shell(mothers.momentum(mothers.curvature(GEOMETRY.field) * mothers.decayed), mass)
    after = on_shell(muons.momentum(muons.curvature(GEOMETRY.field) * muons.born), 0.10566)
    rest_energy = np.sum(before * after * [-1, -1, -1, 1], axis=1) / mass
    assert_allclose(rest_energy, np.hypot(muon_momentum, 0.10566), rtol=1e-3)


def test_material_converts_photons_and_slows_electrons_by_its_radiation_lengths(rng):
    count, thickness = 50_000, np.sqrt(2) * sum(GEOMETRY.material.values())  # at 45°
    pairs = convert_photons(gun(22, 0, (1, 0, 1), count), GEOMETRY, rng)
    assert len(pairs) / 2 / count == pytest.approx(-np.expm1(-7 / 9 * thickness), rel=0.08)
    assert pairs.p.sum() == pytest.approx(np.sqrt(2) * len(pairs) / 2)
    electrons = charged_products(gun(11, 0.000511, (1, 0, 1), count), GEOMETRY.field)
    assert radiate(electrons, GEOMETRY, rng).pt.mean() == pytest.approx(np.exp(-thickness), 0.004)


def test_a_muon_is_measured_with_the_published_resolution_and_a_bad_chi_prob_warns(rng):
    tracks = reconstruct(gun(13, 0.10566, (3, 0, 0), 5000), 5000, DETECTOR, rng)
    real = (tracks.true.origin == Origin.B_DECAY) & (tracks.hits[:, CDC] > 20)
    residual, chi_prob = tracks.fitted.pt[real] / 3 - 1, tracks.chi_prob[real]
    assert np.quantile(np.abs(residual), 0.683) == pytest.approx(np.hypot(0.003, 0.003), rel=0.1)
    assert residual[chi_prob < 1e-3].std() > 2 * residual[chi_prob > 0.5].std()


def test_ionisation_alone_tells_slow_kaons_from_pions_but_not_fast_ones(rng):
    blind = DETECTOR.identification.cherenkov.model_copy(update={"efficiency": 0})
    identification = DETECTOR.identification.model_copy(update={"cherenkov": blind})
    detector = DETECTOR.model_copy(update={"identification": identification})

    def kaon_share(p):
        tracks = reconstruct(gun(321, KAON_MASS, (p, 0, 0), 1000), 1000, detector, rng)
        ids = tracks.ids[(tracks.true.origin == Origin.B_DECAY) & (tracks.hits[:, CDC] > 20)]
        assert_allclose(ids.sum(axis=1), 1)
        return np.median(ids[:, KAON] / (ids[:, KAON] + ids[:, PION]))

    assert kaon_share(0.4) > 0.99
    assert kaon_share(1.1) == pytest.approx(0.5, abs=0.05)


def test_slow_curlers_are_duplicated_with_the_opposite_charge(rng):
    tracks = reconstruct(gun(-11, 0.000511, (0.1, 0, 0.01), 3000), 3000, DETECTOR, rng)
    copies = tracks.fitted[tracks.true.origin == Origin.DUPLICATE]
    assert len(copies) > 100
    assert set(copies.species) == {ELECTRON}
    assert np.mean(copies.charge == -1) > 0.85
    assert np.all(copies.momentum()[:, 0] * copies.charge > 0)


def test_the_file_has_the_layout_and_no_truth(chunk):
    frame, _ = chunk
    names = list(DEEP_FLAVOR_TAGGER.feature_names)
    bookkeeping = ["__experiment__", "__run__", "__event__", "__weight__"]
    assert list(frame) == [*names, "qrCombined", *bookkeeping]
    assert set(frame[names].dtypes) == {np.dtype("float32")}
    assert len(frame) == frame["__event__"].nunique() == EVENTS
    assert set(frame["__experiment__"]) == {-1001}  # which no file from basf2 has
    assert set(frame.qrCombined) == {-1, 1}
    assert abs(frame.qrCombined.mean()) < 4 / np.sqrt(EVENTS)
    assert not np.isinf(frame[names].to_numpy()).any()

    tracks = by_track(frame)
    absent = np.isnan(tracks["useCMSFrame(p)"])
    assert all(np.isnan(values[absent]).all() for values in tracks.values())
    assert 0 < np.isnan(tracks["kaonID"][~absent]).mean() < 0.05
    assert np.all(absent[..., 1:] >= absent[..., :-1])


def test_tracks_are_ranked_by_laboratory_momentum_and_lie_in_the_acceptance(chunk):
    tracks = by_track(chunk[0])
    p, cos_theta = tracks["useCMSFrame(p)"], tracks["useCMSFrame(cosTheta)"]
    pt = p * np.sqrt(1 - cos_theta**2)
    pz = np.hypot(1, 0.287) * p * cos_theta + 0.287 * np.hypot(p, PION_MASS)
    assert np.nanmax(np.diff(np.hypot(pt, pz))) < 1e-4
    assert np.nanmax(np.diff(p)) > 0.1
    theta = np.degrees(np.arctan2(pt, pz))
    assert_allclose([np.nanmin(theta), np.nanmax(theta)], [17, 150], atol=0.1)


def test_the_events_meet_belle_ii_figures(chunk):
    """Tolerances are about four statistical errors at this size."""
    found = measured(chunk[1])
    ids = "efficiency, pion fake rate"
    for quantity, target, tolerance in [
        ("boost of the Υ(4S), βγ", [0.287], 0.001),
        ("acceptance", [17, 150, 1, 3], 0),
        ("tracks per event", [4.8], 0.06),
        ("σ(pT)/pT at 0.5 GeV", [0.304], 0.012),
        ("σ(pT)/pT at 2 GeV", [0.361], 0.05),
        ("impact parameter resolution above 2 GeV", [12], 1.5),
        ("impact parameter resolution at 0.2 GeV", [80], 7),
        (f"kaon {ids} (binary ID > 0.5, above 0.4 GeV)", [86, 7], [1.5, 0.6]),
        (f"muon {ids} (ID > 0.9, above 1 GeV)", [90, 2.5], [2.5, 0.8]),
        (f"muon {ids} (ID > 0.9, 0.4–1 GeV)", [70, 4], [4.5, 0.5]),
        (f"electron {ids} (ID > 0.9, above 0.4 GeV)", [86, 0.5], [2.4, 0.5]),
    ]:
        assert np.all(np.abs(np.subtract(found[quantity], target)) <= tolerance), quantity


def test_the_categories_bracket_belle_ii_figures(chunk):
    found = measured(chunk[1])
    tracks = found["events with lepton and kaon / lepton only / kaon only / neither"]
    decays = found["the same, among all decay products, found or not"]
    assert tracks[0] + tracks[1] == pytest.approx(22.2 + 22.9, abs=2)
    assert 48 < tracks[0] + tracks[2] < 22.2 + 31.5 < decays[0] + decays[2] < 58


def test_the_comparison_measures_the_events_and_not_the_file_it_is_given(tmp_path, chunk):
    changes = {"beams.boost": 0.425, "selection.dr": 0.5, "spurious.fake.rate": 0}
    found = measured(run(tmp_path, detector=edited(tmp_path, changes), events=1000)[1])
    assert found["boost of the Υ(4S), βγ"] == [pytest.approx(0.425, abs=0.005)]
    assert found["acceptance"] == [17, 150, 0.5, 3]
    assert found["fake tracks"] == [0]
    assert measured(chunk[1])["fake tracks"][0] > 1


def test_chunks_repeat_differ_and_add_up_in_silence(tmp_path, capfd):
    first, counts = run(tmp_path, "first")
    again, counts_again = run(tmp_path, "again")
    pd.testing.assert_frame_equal(first, again)
    assert counts.read_bytes() == counts_again.read_bytes()

    second, second_counts = run(tmp_path, "second", chunk=1, events=100)
    reseeded, _ = run(tmp_path, "reseeded", seed=2**40)
    leading = DEEP_FLAVOR_TAGGER.feature_names[0]
    for other in (second, reseeded):
        assert not np.intersect1d(first[leading], other[leading]).size
    assert set(first["__event__"]).isdisjoint(second["__event__"])

    table = compare_with_targets([counts, second_counts], DETECTOR_FILE).set_index("quantity")
    tracks = sum(json.loads(path.read_text())["tracks"][0] for path in (counts, second_counts))
    mean = float(table.simulated["tracks per event"].split()[0])
    assert mean == pytest.approx(tracks / 300, abs=0.05)
    assert capfd.readouterr() == ("", "")


@pytest.mark.filterwarnings("error")
def test_one_event_without_tracks_is_a_row_of_nan(tmp_path):
    changes = {"tracking.min_layers": 99, "spurious.fake.rate": 0, "spurious.background.rate": 0}
    frame, counts = run(tmp_path, detector=edited(tmp_path, changes), events=1)
    assert frame.iloc[0, :130].isna().all()
    assert "too few tracks" in set(compare_with_targets([counts], DETECTOR_FILE).simulated)


def test_a_report_needs_no_pythia(chunk):
    code = (
        "import sys; sys.modules['pythia8mc'] = None\n"
        "from quarkring.tagging.simulation import compare_with_targets\n"
        "print(*compare_with_targets([sys.argv[1]], sys.argv[2]).columns)"
    )
    command = [sys.executable, "-c", code, chunk[1], DETECTOR_FILE]
    printed = subprocess.check_output(command, cwd=ROOT / "scripts", text=True)
    assert printed == "quantity target simulated\n"


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("tracking.eficiency", 0.9),
        ("tracking.efficiency", {0.5: 1.2}),
        ("tracking.efficiency", {0.5: 0.9, 0.1: 0.5}),
        ("selection.theta", [150, 17]),
        ("beams.energy", 9),
        ("beams.boost", "high"),
        ("geometry.field", float("nan")),
        ("spurious.fake.species", {"pion": 0.5}),
        ("identification.shower", None),
    ],
)
def test_a_bad_detector_file_is_refused_by_key(tmp_path, key, value):
    with pytest.raises(UserError, match=re.escape(key)):
        run(tmp_path, detector=edited(tmp_path, {key: value}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "cannot be read"),
        ("a: [", "not valid YAML"),
        ("", "keys and values"),
        ("{}", "is missing"),
    ],
)
def test_an_unreadable_detector_file_is_refused(tmp_path, text, message):
    path = tmp_path / "mine.yaml"
    if text is not None:
        path.write_text(text)
    with pytest.raises(UserError, match=rf"(?s)mine\.yaml.*{message}"):
        not_modelled(path)
