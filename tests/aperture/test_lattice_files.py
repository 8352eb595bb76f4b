"""Elegant, Tracy, Xsuite and MATLAB files: what is refused, and files as people save them."""

import json
import re
import subprocess
import sys

import at
import h5py
import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from lattice_samples import BASE_TUNES, CASES, STRONGER_TUNES, case, tunes

from quarkring import UserError, load_ring
from quarkring.aperture.lattice.formats.lines import elements_of, parse_line
from quarkring.aperture.lattice.includes import lattice_files
from quarkring.aperture.lattice.loading import read_ring
from quarkring.aperture.lattice.rings import optics


def load(path, **keys):
    return load_ring(path, energy=1.5e9, **keys)


@pytest.mark.parametrize(
    ("name", "change", "key", "message"),
    [
        (
            "base.lte",
            {"qf": 'QF: KQUAD, L=0.3, K1=2.6, SYSTEMATIC_MULTIPOLES="q.sdds"'},
            "systematic_multipoles",
            "line 2: the attribute SYSTEMATIC_MULTIPOLES of QF",
        ),
        ("base.lte", {"sf": "SF: UKICKMAP, L=0.1"}, "ukickmap", "line 4: the UKICKMAP SF"),
        ("base.lte", {"ring": "M: MALIGN, DX=1e-3\nRING: LINE=(M,12*CELL)"}, "dx", "DX of M"),
        ("base.lte", {"sf": "SF: MODRF, L=0.1, AMMAG=0.1"}, "ammag", "AMMAG of SF"),
        (
            "base.lte",
            {"b": "B: CSBEND, L=1, ANGLE=0.2617993877991494, HGAP=1e-4, EDGE2_EFFECTS=4"},
            "edge2_effects",
            "line 6: the soft edge, EDGE2_EFFECTS=4, of B",
        ),
        ("base.lat", {"sf": "SF: Wiggler, L=0.1, Lambda=0.05"}, "wiggler", "line 6: the WIGGLER"),
        ("base.lat", {"sf": "SF: Sextupole, L=0.1, K=6, dx=1"}, "dx", "line 6: the attribute DX"),
    ],
)
def test_what_could_move_a_particle_is_refused_unless_ignored(tmp_path, name, change, key, message):
    path = case(tmp_path, name, **change)
    with pytest.raises(UserError, match=rf"(?s){message}.*aperture\.load\.ignore to \[{key}\]"):
        load(path)
    with pytest.warns(at.AtWarning, match=f"Left out: .*{message}"):
        assert tunes(load(path, ignore=[key])) == pytest.approx(BASE_TUNES, abs=1e-3)


def test_an_xsuite_element_can_be_ignored_by_its_name(tmp_path):
    path = xsuite_case(tmp_path, sf={"__class__": "NonLinearLens", "length": 0.1})
    with pytest.raises(UserError, match="NONLINEARLENS sf"):
        load(path)
    assert read_ring(path, ignore=["sf"]).left_out == [f"{path}: the NONLINEARLENS sf"]


def test_elegants_statements(tmp_path):
    (tmp_path / "other <2>.lte").write_text('% 1.2 2 * sto kf\n"Q:2": QF, K1="kf"\n')
    extra = """#include: "other <2>.lte"
        UNUSED: UKICKMAP, L=1
        NEW: LINE=("Q:2",D,SF,D,B,D, &  ! a comment
                   QD,D,SD,D,B,D)
        USE, NEW
        RETURN
        this is not read"""
    path = case(tmp_path, "base.lte", extra)
    assert tunes(load(path)) == pytest.approx(STRONGER_TUNES, abs=1e-3)
    assert tunes(load(path, use="ring")) == pytest.approx(BASE_TUNES, abs=1e-3)
    assert lattice_files(path) == [path, tmp_path / "other <2>.lte"]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("base.lte", {"ring": "RING: LINE=(12*CELL,MISSING)"}, "line 8: the line holds missing"),
        ("base.lte", {"extra": "USE, OTHER"}, "no lattice 'OTHER'"),
        ("base.lte", {"ring": "RING: LINE=(CELL,RING)"}, "line 8: the line ring contains itself"),
        ("base.lte", {"ring": "RING: LINE=(99999*(99999*CELL))"}, "more than 500,000"),
        ("base.lte", {"extra": '#include "base.lte"'}, "line 9: base.lte includes itself"),
        ("base.lte", {"qf": 'QF: KQUAD, L=0.3, K1="kf 2 *"'}, "line 2: K1 of QF"),
        ("base.lte", {"extra": "D: DRIF, L=1"}, "line 9: D is already defined"),
        ("base.lat", {"arc": "ARC: QF, CELL"}, "contains itself"),
        ("base.lat", {"cell": "CELL: 999999999*ARC"}, "line 10: .* more than 500,000"),
        ("base.lat", {"qf": "QF: Quadrupole, L=0.3, K=kf"}, "line 4: .* kf is not defined"),
        ("base.lat", {"qf": "QF: Quadrupol, L=0.3, K=1"}, "line 4: qf has the unknown type"),
    ],
)
def test_a_faulty_file_is_refused_at_its_line(tmp_path, name, change, message):
    with pytest.raises(UserError, match=message):
        load(case(tmp_path, name, **change))


members = st.recursive(
    st.sampled_from("abc").map(lambda name: (name, [(name, False)])),
    lambda inner: st.tuples(
        st.lists(inner, min_size=1, max_size=3), st.integers(0, 3), st.booleans()
    ).map(
        lambda drawn: (
            f"{'-' * drawn[2]}{drawn[1]}*({','.join(text for text, _ in drawn[0])})",
            [(name, back != drawn[2]) for _, part in drawn[0] for name, back in part][
                :: -1 if drawn[2] else 1
            ]
            * drawn[1],
        )
    ),
    max_leaves=8,
)


@given(members)
def test_lines_repeat_and_reflect(member):
    text, expected = member
    assert elements_of("l", {"l": parse_line("", text)}, {name: name for name in "abc"}) == expected


@pytest.mark.parametrize("name", ["base.madx", "base.lte", "base.lat", "base.json", "saved.m"])
def test_files_as_people_save_them(tmp_path, name):
    source = CASES / name
    if name == "saved.m":
        load(CASES / "base.lat").save(source := tmp_path / name)
    comment = {".lat": "{ 15° }", ".m": "% 15°", ".json": ""}.get(source.suffix, "! 15°")
    path = tmp_path / f"My {{ring}} <é>{source.suffix.replace('madx', 'mad').upper()}"
    text = f"{source.read_text()}\n{comment}\n".replace("\n", "\r\n")
    path.write_bytes(b"\xef\xbb\xbf" + text.encode("latin-1"))
    assert tunes(load(path)) == pytest.approx(BASE_TUNES, abs=1e-3)


def test_every_file_that_a_job_may_read_is_watched(tmp_path):
    read = ["a.str", "sub/b.str", "sub/c.str", "errors.tfs", "seed_1.madx", "seed_2.madx", "d.mad"]
    (tmp_path / "sub").mkdir()
    for name in [*read, "twiss.tfs", "old.str"]:
        (tmp_path / name).touch()
    (tmp_path / "a.str").write_text("call, file=a.str; chdir, dir=sub; CALL FILE = 'b.str';")
    (tmp_path / "sub" / "b.str").write_text("if (x > 0) {call,\n file=C.STR;}")
    job = """call, file="a.str"; readtable, table=e, file="errors.tfs"; twiss, file="twiss.tfs";
        ! call, file="old.str";
        m(NUM): macro = { call, file="seed_NUM.madx"; };
        CALL, FILENAME=d.mad"""
    path = case(tmp_path, extra=job)
    assert sorted(lattice_files(path)) == sorted([path, *(tmp_path / name for name in read)])


def test_watching_imports_nothing_heavy():
    code = "import sys, quarkring.aperture.lattice.includes; print(*sys.modules)"
    paths = f"import sys; sys.path[:] = {sys.path!r}; "
    modules = subprocess.check_output([sys.executable, "-c", paths + code], text=True).split()
    assert {"numpy", "at", "cpymad"}.isdisjoint(modules)


def test_lattices_anywhere_in_a_mat_file(tmp_path):
    elements = np.array([element.to_file() for element in load(CASES / "base.lat")], object)
    path = tmp_path / "loco.mat"
    scipy.io.savemat(path, {"fit": {"before": elements[:12], "after": elements}, "notes": "text"})
    with pytest.raises(UserError, match=r"one of fit\.before, fit\.after"):
        load(path)
    assert load(path, use="fit.before").cells == 12


def test_matlabs_hdf5_files(tmp_path):
    ring = load(CASES / "roll.lat")[:12]
    with h5py.File(tmp_path / "ring.mat", "w", userblock_size=512) as file:
        groups = [file.create_group(f"#refs#/{index}") for index in range(len(ring))]
        for group, element in zip(groups, ring, strict=True):
            for key, value in element.to_file().items():
                text = isinstance(value, str)
                group[key] = [[ord(c)] for c in value] if text else np.atleast_2d(value).T
                group[key].attrs["MATLAB_class"] = np.bytes_("char" if text else "double")
        file["RING"] = np.array([[group.ref for group in groups]], h5py.ref_dtype)
    np.testing.assert_allclose(load(tmp_path / "ring.mat")[:12].find_m44()[0], ring.find_m44()[0])


def xsuite_case(folder, **elements):
    """The base line with these elements in place of its own, or else at its start."""
    line = json.loads((CASES / "base.json").read_text())
    line["element_names"][:0] = [name for name in elements if name not in line["elements"]]
    line["elements"] |= elements
    (folder / "line.json").write_text(json.dumps(line))
    return folder / "line.json"


@pytest.mark.parametrize(
    ("name", "cavity", "harmonic"),
    [
        ("base.madx", "volt=2, freq=500", 92),
        ("base.madx", "volt=2, freq=500, harmon=60", 60),
        ("base.lat", "Voltage=2e6, Frequency=500e6, HarNum=60", 92),
        ("base.json", {"voltage": 2e6, "frequency": 500e6}, 92),
        ("base.json", {"voltage": 2e6, "frequency": 500e6, "harmonic": 60}, 152),
    ],
)
def test_a_rounded_rf_frequency_leaves_the_beam_on_momentum(tmp_path, name, cavity, harmonic):
    if name == "base.madx":
        path = case(tmp_path, ring=f"rf: rfcavity, {cavity}; ring: line=(rf, 12*cell)")
    elif name == "base.lat":
        path = case(tmp_path, name, cell=f"RF: Cavity, {cavity}; CELL: RF, 12*ARC")
    else:
        path = xsuite_case(tmp_path, rf={"__class__": "Cavity", **cavity})
    loaded = read_ring(path)
    assert loaded.summary()["harmonic_number"] == harmonic
    orbit, _ = loaded.ring.enable_6d(at.RFCavity, copy=True).find_orbit6()
    assert orbit[4] == pytest.approx(0, abs=1e-9)


def test_a_half_integer_harmonic_cavity_keeps_its_multiple(tmp_path):
    both = "A: RFCA, VOLT=1e6\nH: RFCA, VOLT=1e5, FREQ=1750e6\nRING: LINE=(A,H,12*CELL)"
    ring = load(case(tmp_path, "base.lte", ring=both), harmonic_number=92)
    assert [cavity.HarmNumber for cavity in ring.select(at.RFCavity)] == [92, 322]


def elegant_ring(folder, quadrupoles="", bend="CSBEND", more="X: MARK"):
    """The values that these rings are compared with are from elegant 2026.3.0."""
    kind, *attributes = bend.split(",")
    return case(
        folder,
        "base.lte",
        qf=f"QF: KQUAD, L=0.3, K1=2.45{quadrupoles}",
        qd=f"QD: KQUAD, L=0.3, K1=-2.05{quadrupoles}",
        b=",".join([f"B: {kind}, L=1, ANGLE=0.2617993877991494", *attributes]),
        ring=f"{more}\nRING: LINE=(5*CELL,X,7*CELL)",
    )


@pytest.mark.parametrize(
    ("bend", "elegants"),
    [
        ("CSBEND,H1=1,H2=1", (3.8617, 2.0298)),
        ("CSBEND,H1=1,H2=1,EDGE_ORDER=2", (-0.4845, 5.2634)),
        ("CSBEND,H1=3,H2=3,EDGE1_EFFECTS=2,EDGE2_EFFECTS=2", (3.8617, 2.0298)),
        ("CSBEND,EDGE1_EFFECTS=3,EDGE2_EFFECTS=3", (4.3986, 1.7022)),
        ("SBEN,H1=1,H2=1", (-0.4845, 5.2634)),
        ("SBEN,H1=1,H2=1,EDGE_ORDER=1", (3.8617, 2.0298)),
    ],
)
def test_the_note_gives_the_true_difference_from_elegants_chromaticities(tmp_path, bend, elegants):
    loaded = read_ring(elegant_ring(tmp_path, bend=f"{bend},E1=0.13,E2=0.13,K1=-0.1"), energy=1.5e9)
    figures = optics(loaded.ring)
    ours = np.array([figures["chromaticity_x"], figures["chromaticity_y"]])
    (noted,) = re.findall(r"differ by ([\d.]+)", " ".join(loaded.notes))
    assert float(noted) == pytest.approx(np.abs(ours - elegants).max(), abs=0.02)


@pytest.mark.parametrize(
    ("change", "elegants"),
    [
        ({"quadrupoles": ", EDGE1_EFFECTS=1, EDGE2_EFFECTS=1"}, -8.0873e-3),
        ({"quadrupoles": ", EDGE1_EFFECTS=2, EDGE2_EFFECTS=2"}, -8.2319e-3),
        ({"more": "X: SEXT, L=0.1, K2=30, ORDER=1"}, -9.8750e-3),
    ],
)
def test_a_large_amplitude_tracks_as_in_elegant(tmp_path, change, elegants):
    after = load(elegant_ring(tmp_path, **change)).track(np.array([6e-3, 0, 4e-3, 0, 0, 0]))[0]
    assert after.ravel()[0] == pytest.approx(elegants, abs=1e-5)


def test_xsuites_devices_and_optimised_magnets(tmp_path):
    def ring(quadrupole, bend, drift):
        elements = {
            "q": {"__class__": quadrupole, "knl": [0, 0.01]},
            "kink": {"__class__": bend, "knl": [0.01], "hxl": 0.01, "length": 0.1},
            "bpm": {"__class__": drift, "length": 0.1, "shift_x": 1e-3},
        }
        return load(xsuite_case(tmp_path, **elements)).find_m44()[0]

    np.testing.assert_array_equal(
        ring("SimpleThinQuadrupole", "SimpleThinBend", "Device"),
        ring("Multipole", "Multipole", "Drift"),
    )


def test_xsuites_expanded_bend_is_ats_default(tmp_path):
    bend = {"__class__": "Bend", "length": 1.0, "angle": np.pi / 12, "model": "mat-kick-mat"}
    ring = load(xsuite_case(tmp_path, b=bend))
    assert {each.PassMethod for each in ring.select(at.Dipole)} == {"BndMPoleSymplectic4Pass"}


def test_integrators_of_older_matlab_files(tmp_path):
    elements = [element.to_file() for element in load(CASES / "base.lat")]
    elements[0] |= {"PassMethod": "QuadLinearPass", "K": 2.4}
    rf = {"PassMethod": "ThinCavityPass", "Voltage": 1e6, "Frequency": 499.654e6, "HarmNumber": 92}
    kick = {"PassMethod": "ThinCorrectorPass", "KickAngle": [1e-5, 0]}
    elements += [{"FamName": "x", "Length": 0.0, **each} for each in (rf, kick)]
    scipy.io.savemat(tmp_path / "old.mat", {"THERING": np.array(elements, object)})
    loaded = read_ring(tmp_path / "old.mat", energy=1.5e9)
    assert tunes(loaded.ring) == pytest.approx(BASE_TUNES, abs=1e-3)
    assert loaded.summary()["rf_voltage"] == 1e6
    assert loaded.ring.track(np.zeros(6))[0].ravel()[1] == 1e-5
    assert ["K and PolynomB of qf differ" in warning for warning in loaded.warnings] == [True]


def test_the_skew_field_of_an_xsuite_bend_acts(tmp_path):
    bend = {"__class__": "Bend", "length": 0.1, "angle": 0.01, "ksl": [1e-4]}
    kicked = load(xsuite_case(tmp_path, x=bend))["x*"].track(np.zeros(6))[0]
    assert kicked.ravel()[3] == pytest.approx(1e-4)


def test_a_reflected_quadrupole_has_its_fringe_at_the_other_end(tmp_path):
    more = "Z: KQUAD, L=0.1, K1=1, EDGE1_EFFECTS=2\nY: LINE=(Z)\nX: LINE=(-Y)"
    (quadrupole,) = load(elegant_ring(tmp_path, more=more)).select("Z")
    assert [key for key in vars(quadrupole) if "Fringe" in key] == ["FringeQuadExit"]
