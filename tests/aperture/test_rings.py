"""Loading lattices: every format, what files lack, and that they cannot run code."""

import json
import math
from importlib.resources import files
from pathlib import Path
from runpy import run_path

import at
import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st

from quarkring import UserError, load_ring
from quarkring.aperture.lattice.formats.at_files import positional_attributes
from quarkring.aperture.lattice.formats.expressions import ForbiddenExpression, evaluate
from quarkring.aperture.lattice.formats.readers import READERS
from quarkring.aperture.lattice.loading import read_ring
from quarkring.aperture.lattice.rings import full_turn, optics

ROOT = Path(__file__).parents[2]
BUILTIN = ROOT / "resources" / "ring" / "builtin.json"
MACHINES = files("machine_data")

FODO = {
    ".seq": """
        {beam}
        qf: quadrupole, l=0.2, k1:=kf;
        qd: quadrupole, l=0.2, k1:=-qf->k1;
        kf = {k};
        b: sbend, l=1, angle=twopi/2^4;
        d: drift, l=0.3;
        fodo: line=(qf, d, b, d, qd, d, b, d);
    """,
    ".lte": """
        QF: KQUAD, L=0.2, K1={k}
        QD: KQUAD, L=0.2, K1=-3
        B: CSBEND, L=1, ANGLE="pi 8 /"
        D: DRIF, L=0.3
        FODO: LINE=(QF, D, B, D, QD, D, B, D)
    """,
    ".lat": """
        define lattice;
        energy = 2.0;
        qf: quadrupole, l=0.2, k={k};
        qd: quadrupole, l=0.2, k=-3;
        b: bending, l=1, t=22.5, t1=0, t2=0;
        d: drift, l=0.3;
        cell: qf, d, b, d, qd, d, b, d;
        end;
    """,
    ".m": """function ring = fodo()
        ring = {{...
        atringparam('fodo', 2e9, 8);...
        % the focusing quadrupole (QF)
        atquadrupole('QF', 0.2, {k});...
        atdrift('D', 0.3);...
        atsbend('B', 1, pi/8, 0);...
        atdrift('D', 0.3);...
        atquadrupole('QD', 0.2, -3);...
        atdrift('D', 0.3);...
        atsbend('B', 1, pi/8, 0);...
        atdrift('D', 0.3);...
        }};
    """,
    ".repr": """{{'energy': 2e9}}
        Quadrupole('QF', 0.2, {k})
        Drift('D', 0.3)
        Dipole('B', 1.0, np.float64(0.39269908169872414), PolynomB=array([np.float64(0.0), 0.0]))
        Drift('D', 0.3)
        Quadrupole('QD', 0.2, -3.0)
        Drift('D', 0.3)
        Dipole('B', 1.0, 0.39269908169872414)
        Drift('D', 0.3)
    """,
}
FODO[".mad8"] = FODO[".seq"].replace("qf->k1", "qf[k1]")


def fodo_file(folder, suffix, k="3", beam="beam, particle=electron, energy=2;", extra=""):
    lines = FODO[suffix].format(k=k, beam=beam).strip().splitlines()
    path = folder / f"fodo{suffix}"
    path.write_text("\n".join(line.strip() for line in lines) + "\n" + extra)
    return path


def fodo_cell(**attributes):
    gap, bend = at.Drift("D", 0.3), at.Dipole("B", 1, math.pi / 8)
    halves = [[at.Quadrupole(name, 0.2, k), gap, bend, gap] for name, k in (("QF", 3), ("QD", -3))]
    return at.Lattice(halves[0] + halves[1], **{"name": "fodo", "energy": 2e9, **attributes})


def assert_is_fodo_ring(ring):
    assert (ring.periodicity, ring.energy) == (1, pytest.approx(2e9))
    assert ring.circumference == pytest.approx(8 * 3.6)
    np.testing.assert_allclose(ring.find_m44()[0], fodo_cell().repeat(8).find_m44()[0], atol=2e-3)


@pytest.mark.parametrize("suffix", FODO)
def test_text_formats(tmp_path, suffix):
    energy = 2e9 if suffix == ".lte" else None
    assert_is_fodo_ring(load_ring(fodo_file(tmp_path, suffix), energy=energy))


@pytest.mark.parametrize("suffix", [".mat", ".m", ".json", ".repr", ".seq", ".lte"])
def test_what_at_writes(tmp_path, suffix):
    fodo_cell().save(tmp_path / f"fodo{suffix}")
    energy = 2e9 if suffix == ".lte" else None
    assert_is_fodo_ring(load_ring(tmp_path / f"fodo{suffix}", energy=energy))


def test_xsuite(tmp_path):
    path = tmp_path / "fodo.json"
    at.save_xsuite(fodo_cell(), path)
    assert_is_fodo_ring(load_ring(path))
    line = json.loads(path.read_text())
    del line["particle_ref"]
    path.write_text(json.dumps(line))
    with pytest.raises(UserError, match=r"aperture\.load\.energy"):
        load_ring(path)
    assert_is_fodo_ring(load_ring(path, energy=2e9))


def test_a_periodic_cell_becomes_a_ring_of_separate_elements():
    cell = at.load_lattice(MACHINES / "hmba.mat")
    ring = load_ring(MACHINES / "hmba.mat")
    assert len({id(element) for element in ring}) == len(cell) * cell.periodicity
    assert (ring.periodicity, ring.harmonic_number) == (1, cell.harmonic_number)
    assert ring.rf_voltage == pytest.approx(cell.rf_voltage)


def test_a_whole_ring_that_claims_a_periodicity_is_not_repeated(tmp_path):
    at.Lattice(fodo_cell().repeat(8), periodicity=8).save(tmp_path / "ring.json")
    assert_is_fodo_ring(load_ring(tmp_path / "ring.json"))


def test_periodicity_is_asked_for_where_the_bend_does_not_tell(tmp_path):
    cell = fodo_cell()
    cell[2].BendingAngle *= 1.05
    cell.save(tmp_path / "odd.json")
    with pytest.raises(UserError, match=r"47\.25°.*aperture\.load\.periodicity"):
        load_ring(tmp_path / "odd.json")
    load_ring(tmp_path / "odd.json", periodicity=8).save(tmp_path / "saved.json")
    assert len(load_ring(tmp_path / "saved.json")) == 8 * len(cell)
    full_turn(load_ring(tmp_path / "saved.json")).save(tmp_path / "copy.json")  # as a seed is
    assert len(load_ring(tmp_path / "copy.json")) == 8 * len(cell)
    with pytest.raises(UserError, match="its periodicity is 8"):
        load_ring(fodo_file(tmp_path, ".m"), periodicity=6)


@pytest.mark.parametrize(("suffix", "beam"), [(".lte", ""), (".seq", ""), (".mad8", "beam;")])
def test_a_missing_energy_is_not_taken_for_1_gev(tmp_path, suffix, beam):
    path = fodo_file(tmp_path, suffix, beam=beam)
    with pytest.raises(UserError, match=r"aperture\.load\.energy"):
        load_ring(path)
    assert_is_fodo_ring(load_ring(path, energy=2e9))


def test_a_mat_file_with_no_energy(tmp_path):
    elements = [element.to_file() for element in fodo_cell()]
    scipy.io.savemat(tmp_path / "bare.mat", {"THERING": elements, "GLOBVAL": 1.0})
    with pytest.raises(UserError, match=r"aperture\.load\.energy"):
        load_ring(tmp_path / "bare.mat")
    assert_is_fodo_ring(load_ring(tmp_path / "bare.mat", energy=2e9))


@pytest.mark.parametrize("beam", ["pc=2, sequence=fodo", "gamma=2/emass"])
def test_mad_beams_may_give_a_momentum_or_gamma(tmp_path, beam):
    assert_is_fodo_ring(load_ring(fodo_file(tmp_path, ".seq", beam=f"beam, {beam};")))


def test_choosing_among_sequences(tmp_path):
    path = fodo_file(tmp_path, ".seq", extra="Two.Cells: line=(2*fodo);")
    with pytest.raises(UserError, match=r"aperture\.load\.use to one of fodo, two\.cells"):
        load_ring(path)
    with pytest.raises(UserError, match="no lattice 'three'"):
        load_ring(path, use="three")
    assert load_ring(path, use="Two.Cells").cells == 4
    assert load_ring(fodo_file(tmp_path, ".seq", extra="RING: line=(8*fodo);")).cells == 1
    with pytest.raises(UserError, match=r"aperture\.load\.use"):
        load_ring(fodo_file(tmp_path, ".lat"), use="ring")


def test_the_built_in_ring_loads_by_name():
    loaded = read_ring("builtin")
    assert len(loaded.ring) == len(load_ring(BUILTIN))
    summary = loaded.summary()
    assert (summary["harmonic_number"], summary["apertures"]) == (304, 0)
    assert summary["rf_voltage"] == pytest.approx(0.6e6)


def test_ats_private_list_of_arguments_is_still_there():
    assert positional_attributes(at.Dipole) == ["FamName", "Length", "BendingAngle", "K"]


def test_a_negative_drift_adds_no_turn_of_phase():
    cell = fodo_cell()
    before = optics(cell)
    cell[1:2] = [at.Drift("D", 0.4), at.Drift("BACK", -0.1)]
    assert optics(cell)["tune_x"] == pytest.approx(before["tune_x"])


def test_harmonic_number_tunes_the_cavities():
    ring = load_ring(BUILTIN, harmonic_number=300)
    assert ring.harmonic_number == 300
    assert ring.rf_frequency == pytest.approx(300 * at.constants.clight / ring.circumference)


@pytest.mark.parametrize(
    ("load", "message"),
    [
        ({"energi": 1e9}, "no key 'energi'"),
        ({"energy": 1.5}, "in eV"),
        ({"energy": "3e9"}, r"aperture\.load\.energy"),
        ({"periodicity": 0}, r"aperture\.load\.periodicity"),
        ({"trust": "no"}, r"aperture\.load\.trust"),
        ({"ignore": [1]}, "a list of names"),
        ({"use": "ring"}, r"remove aperture\.load\.use"),
    ],
)
def test_bad_options(load, message):
    with pytest.raises(UserError, match=message):
        load_ring(BUILTIN, **load)


@pytest.mark.parametrize("suffix", [*sorted(READERS.keys() - {".seq", ".mad"}), ".txt"])
@pytest.mark.parametrize("text", [None, "", "this is ( not\na lattice;\n"])
def test_a_missing_empty_or_garbled_file_is_named(tmp_path, suffix, text):
    path = tmp_path / f"broken{suffix}"
    if text is not None:
        path.write_text(text)
    with pytest.raises(UserError, match="broken"):
        load_ring(path)


@pytest.mark.parametrize("suffix", [".m", ".repr", ".lte"])
def test_an_open_bracket_is_an_error_rather_than_a_hang(tmp_path, suffix):
    with pytest.raises(UserError, match="bracket is never closed"):
        load_ring(fodo_file(tmp_path, suffix, k="(1+2"), energy=2e9)


def test_a_matlab_program_is_not_an_empty_ring(tmp_path):
    path = tmp_path / "program.m"
    path.write_text("function ring = program()\nE = 3e9;\nD = atdrift('D', 1);\nring = {D; D};\n")
    with pytest.raises(UserError, match=r"no elements.*\.mat"):
        load_ring(path, energy=3e9)


@pytest.mark.parametrize("line", ["atmystery('S', 0.1);...", "atsextupole('S', 0.1, [1 x]);..."])
def test_an_unreadable_element_is_not_dropped(tmp_path, line):
    path = fodo_file(tmp_path, ".m")
    path.write_text(path.read_text().replace("};", f"{line}\n}};"))
    with pytest.raises(UserError, match="line 13"):
        load_ring(path)


TOUCH = "open('ran','w').write('x')"


@pytest.mark.parametrize(
    ("suffix", "k"),
    [
        (".m", TOUCH),
        (".repr", TOUCH),
        (".repr", "np.save('ran.npy',0) or 3"),
    ],
)
def test_a_lattice_cannot_run_code_that_at_would(tmp_path, monkeypatch, suffix, k):
    monkeypatch.chdir(tmp_path)
    path = fodo_file(tmp_path, suffix, k=k)
    with pytest.raises(UserError, match="fodo"):
        load_ring(path)
    assert not list(tmp_path.glob("ran*"))


@pytest.mark.parametrize("suffix", [".lat", ".lte", ".m", ".repr"])
@pytest.mark.parametrize("k", ["(3)if(1)else(0)", "[3][0]"])
def test_formats_that_we_parse_are_held_to_arithmetic(tmp_path, suffix, k):
    with pytest.raises(UserError, match="fodo"):
        load_ring(fodo_file(tmp_path, suffix, k=f"1*{k}"), energy=2e9)


@pytest.mark.parametrize("suffix", [".mat", ".m", ".json", ".repr"])
def test_a_pass_method_cannot_name_a_module(tmp_path, suffix):
    cell = fodo_cell()
    cell[0].PassMethod = "MyOwnPass"
    cell.save(tmp_path / f"fodo{suffix}")
    with pytest.raises(UserError, match="'QF' has PassMethod 'MyOwnPass'"):
        load_ring(tmp_path / f"fodo{suffix}")


arithmetic = st.recursive(
    st.floats(0.1, 10).map(repr) | st.sampled_from(["a", "2"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from("+-*"), inner).map(lambda parts: f"({''.join(parts)})")
        | inner.map(lambda term: f"-cos({term})**2/3")
    ),
    max_leaves=8,
)


@settings(max_examples=50)
@given(arithmetic)
def test_arithmetic_is_pythons(text):
    names = {"a": 0.7, "cos": math.cos}
    assert evaluate(text, names) == eval(text, dict(names))


@pytest.mark.parametrize(
    "text",
    ["a.__class__", "a.conjugate", "lambda: 0", "np.load", "1000*(1000*[0])"],
)
def test_anything_else_is_refused(text):
    with pytest.raises(ForbiddenExpression):
        evaluate(text, {"a": 0.7})


def test_optics_agree_with_the_beam_envelope():
    ring = load_ring(BUILTIN)
    for magnet in ring.select(at.Dipole):
        magnet.NumIntSteps = 20  # the envelope adds up quantum excitation step by step
    figures = optics(ring)
    _, beam, _ = ring.enable_6d(copy=True).ohmi_envelope()
    assert figures["emittance"] == pytest.approx(beam.mode_emittances[0], rel=0.01)
    slope = (ring.get_tune(dp=1e-4) - ring.get_tune(dp=-1e-4)) / 2e-4
    assert [figures["chromaticity_x"], figures["chromaticity_y"]] == pytest.approx(slope, abs=0.01)
    assert json.loads(json.dumps(figures)) == figures


def test_the_built_in_ring_has_the_published_figures():
    ring = load_ring(BUILTIN)
    figures = optics(ring)
    assert (figures["energy"], figures["cells"]) == (1.5e9, 8)
    assert figures["circumference"] == pytest.approx(180)
    assert figures["emittance"] == pytest.approx(238.4e-12, rel=0.01)
    assert all(0 < figures[f"chromaticity_{plane}"] < 3 for plane in "xy")
    assert sum(bend.BendingAngle > 0 for bend in ring.select(at.Dipole)) == 7 * 8


@pytest.mark.slow
def test_the_built_in_ring_is_what_its_script_matches():
    matched = run_path(BUILTIN.with_name("match.py"))["match"]()
    for made, stored in zip(matched, at.load_lattice(BUILTIN), strict=True):
        assert made.Length == pytest.approx(stored.Length, rel=1e-3)
        assert getattr(made, "PolynomB", 0) == pytest.approx(getattr(stored, "PolynomB", 0), 1e-3)
