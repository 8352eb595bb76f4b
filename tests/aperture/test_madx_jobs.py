"""MAD files as programs: what runs, what is skipped or refused, the limits, and the audit."""

import math
import time

import at
import numpy as np
import pytest
from cpymad.madx import Madx
from lattice_samples import (
    BASE_TUNES,
    STRONGER_TUNES,
    assert_same_optics,
    case,
    from_at,
    from_madx,
    tunes,
)

from quarkring import UserError, load_ring
from quarkring.aperture.lattice.formats.madx import commands, convert, process
from quarkring.aperture.lattice.formats.madx.script import Statement
from quarkring.aperture.lattice.loading import read_ring

slow = pytest.mark.slow


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_real_job_runs_and_leaves_no_trace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "Knobs {1}.str").write_text("\ufeffstep = 0.05; return; isn't MAD {")
    (tmp_path / "keep").write_text("mine")
    job = f"""
        title, "a; b"; option, echo; assign, echo="keep"; print, text="it's"; value, kf;
        chdir, dir="sub"; call, file="Knobs {{1}}.str"; chdir, dir="..";
        twiss, file="{tmp_path}/keep", sectormap, sectorfile=keep; plot, haxis=s, vaxis=betx;
        q = table(summ, q1);
        while (q > 4.05) {{ kf = kf - step; twiss file = keep; q = table(summ, q1); }}
        if (kf > 3) {{ system, "touch ran"; }} elseif (kf > 2) {{ kf = kf; }} else {{ kf = 0; }}
        x: survey, file="keep"; write, table=twiss, file="keep"; save, sequence=ring, file="keep";
        ptc_create_universe; track, dump; start, x=0.001; run, turns=10; endtrack;
        select, flag=error, range=sf[1]; ealign, dx=0.005; esave, file="errors";
        use, sequence=ring; readtable, file="errors", table=stored; seterr, table=stored;
        save, sequence=ring, file="unread.seq";
        /* kf = 0; */ stop; nor is this ' MAD
    """
    path = case(tmp_path, extra=job)
    before = contents(tmp_path)
    ring = load_ring(path)
    assert contents(tmp_path) == before
    same = "kf = 2.4; select, flag=error, range=sf[1]; ealign, dx=0.005;"
    assert_same_optics(from_at(ring), from_madx(case(tmp_path, extra=same).read_text(), fresh=True))


@pytest.mark.slow
def test_errors_orbit_correction_and_thin_lenses(tmp_path):
    job = """
        kf = 2.45; kd = -2.05; ch: hkicker; bpm: monitor; c: line=(cell, ch, bpm);
        l: line=(12*c); use, sequence=l; save, sequence=l, file=thick; call, file=thick;
        use, sequence=l; select, flag=makethin, slice=4; makethin, sequence=l, makedipedge;
        use, sequence=l; eoption, seed=3; select, flag=error, pattern="^q";
        ealign, dx:=1e-4*gauss(), dy:=1e-4*gauss(), dpsi:=1e-3*gauss(); twiss;
        correct, flag=ring, mode=lsq, plane=x, clist="c.tab";
    """
    path = case(tmp_path, extra=job, b="b: rbend, l=1, angle=pi/12, e1=-0.13, e2=-0.125")
    loaded = read_ring(path)
    assert any(corrector.KickAngle[0] for corrector in loaded.ring.select(at.Corrector))
    assert any("do not radiate" in note for note in loaded.notes)
    theirs = from_madx(f'chdir, dir="{tmp_path}";' + path.read_text(), fresh=True)
    assert_same_optics(from_at(loaded.ring), theirs)


EVASIONS = {
    "plain": 'system, "touch ran";',
    "macro": 'm(HEAD, TAIL): macro = { HEADTAIL, "touch ran"; }; exec, m(sys, tem);',
    "label": 'x: SYSTEM, "touch ran";',
    "comment": '/* ; */ system /* " */ , "touch ran";',
    "block": 'n = 0; while (n < 1) { n = 1; if (n == 1) { system, "touch ran"; } }',
    "after a line": 'x: line=(qf) system, "touch ran";',
    "called": 'call, file="other.madx";',
    "copy": 'copyfile, file="other.madx", to="ran";',
    "rename": 'renamefile, file="other.madx", to="ran";',
}


@pytest.mark.parametrize(
    "name", ["plain", "macro", *(pytest.param(name, marks=slow) for name in list(EVASIONS)[2:])]
)
def test_only_a_trusted_file_runs_commands(tmp_path, name):
    (tmp_path / "other.madx").write_text("\n" * 11 + EVASIONS["plain"])
    path = case(tmp_path, extra=EVASIONS[name].replace("touch ", f"touch {tmp_path}/"))
    with pytest.raises(
        UserError, match=r"madx, line 12: .* is (refused.*load\.trust|not one statement)"
    ):
        load_ring(path)
    assert not (tmp_path / "ran").exists()
    assert tunes(load_ring(path, trust=True)) == pytest.approx(BASE_TUNES, abs=1e-3)
    assert (tmp_path / "ran").exists()


@slow
@pytest.mark.parametrize(
    "text",
    [
        'x: line=(qf) system, "touch RAN";',
        'system = "touch RAN";',
        'system := "touch RAN";',
        'system: marker, type="touch RAN";',
        'real system "touch RAN";',
        'shared x: system, "touch RAN";',
        ', system, "touch RAN";',
        'x, : system, "touch RAN";',
        '"system", "touch RAN";',
        """qf, type="'"; qf, type='"; system, "touch RAN"; ';""",
        'x: linear, l=(1) system, "touch RAN";',
        'x: macros, {1} system, "touch RAN";',
        'qf, type=":line", k1=(2.6) system, "touch RAN";',
        'y = 1 + ": Line" (2) system, "touch RAN";',
        'if (1 > 0) { } system, "touch RAN";',
        'if (1 > 0) system, "touch RAN";',
        'twiss, "file"="RAN";',
        'twiss, file, "RAN";',
        'twiss, deltap=0:0.01:0.01, file="RAN";',
        'twiss, deltap=0:x:system, "touch RAN";',
        'twiss, file="a"="RAN";',
        'twiss, file={"RAN"};',
        'twiss, table="RAN", file;',
        'twiss, eigenvector, eigenfile="RAN";',
        'create, table=t, column=_name; tabstring(t, name, 1), "touch RAN";',
        'match, use_macro; m: macro = { system, "touch RAN"; }; lmdif; endmatch;',
        'removefile, file="RAN";',
    ],
)
def test_odd_syntax_does_not_get_past_the_guard(tmp_path, text):
    path = case(tmp_path, extra=text.replace("RAN", f"{tmp_path}/ran"))
    before = contents(tmp_path)
    try:
        assert len(read_ring(path).ring) == 144
    except UserError as error:
        assert "base.madx" in str(error)  # noqa: PT017 - either outcome is harmless
    assert contents(tmp_path) == before


def test_a_momentum_scan_and_twiss_with_radiation_leave_the_ring_as_it_is(tmp_path):
    job = "dp = 0.01; twiss, deltap=-dp:dp:0.005, chrom; beam, radiate; twiss;"
    ring = "rf: rfcavity, volt=2, harmon=92, lag=0.5; ring: line=(rf, 12*cell)"
    loaded = read_ring(case(tmp_path, extra=job, ring=ring))
    assert loaded.warnings == []
    assert tunes(loaded.ring) == pytest.approx(BASE_TUNES, abs=1e-3)


def test_edits_after_the_use_are_applied(tmp_path):
    edit = "seqedit, sequence=ring; remove, element=sx; endedit;"
    ring = load_ring(case(tmp_path, "seqedit.madx", extra=edit))
    assert not list(ring.select("sx"))
    assert tunes(ring) == pytest.approx(BASE_TUNES, abs=1e-3)


def test_a_command_that_is_not_listed_is_refused():
    statement = Statement("here", "new_command, file=x")
    with pytest.raises(UserError, match="NEW_COMMAND"):
        commands.check_harmless(statement, commands.parse_command(statement.text), ["new_command"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: line=(b2); b2: line=(qf, a); use, sequence=a;", r"line 12: .*a → b2 → a"),
        ("bad: no_such_class, l=1;", r"line 12: MAD-X stopped at 'bad.*unknown class"),
        *(
            pytest.param(*row, marks=slow)
            for row in [
                ("a: line=(9999*ring); z: line=(9999*a); use, sequence=z;", "more than 500,000"),
                ('call, file="base.madx";', "calls itself"),
                ('call, file="absent.str";', "line 12: there is no file 'absent.str'"),
                ("ealign, dx=1e-4; seqedit, sequence=ring; endedit;", "drops these errors"),
                ("use, sequence=upgrade;", "line 12: .* names no line or sequence"),
                ("if (kf > 1) { kf = 1;", "line 12: a brace is never closed"),
                ("while (1 > 0) { n = 1; }", "line 12: WHILE .* 100,000 passes"),
                ("kf := kd; kd := kf;", r"base\.madx.*MAD-X stopped"),
                ("ptc_twiss; kf = table(ptc_twiss, qf, betx);", r"ptc_twiss.*load\.trust"),
                ('assign, echo="k"; print, text="kf=2;"; call, file="k";', r"load\.trust"),
                ("use, sequence=ring, range=qf[2]/qf[4];", "only a part"),
            ]
        ),
    ],
)
def test_a_faulty_job_is_one_clear_error(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        load_ring(case(tmp_path, extra=text))


def test_an_endless_macro_meets_the_time_limit(tmp_path):
    path = case(tmp_path, extra="m: macro = { while (1 > 0) { n = 1; } }; exec, m;")
    start = time.monotonic()
    with pytest.raises(UserError, match=r"time limit of 1 s.*aperture\.load\.time_limit"):
        load_ring(path, trust=True, time_limit=1)
    assert time.monotonic() - start < 10


@slow
def test_a_growing_sequence_meets_the_memory_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "MEMORY_LIMIT", 2**30)
    macro = "m: macro = { a: line=(999*ring); z: line=(999*a); use, sequence=z; }; exec, m;"
    with pytest.raises(UserError, match=r"line 12: MAD-X stopped at 'exec, m'.*memory limit"):
        load_ring(case(tmp_path, extra=macro), trust=True)


def test_the_audit_names_the_first_element_that_differs(tmp_path, monkeypatch):
    bend = convert.Converter.bend
    monkeypatch.setattr(
        convert.Converter, "bend", lambda self, given, _: bend(self, given, {1: 0.02 + 0j})
    )
    with pytest.raises(UserError, match=r"first differ at b, which ends at s = 2\.000 m"):
        load_ring(case(tmp_path))
    with pytest.warns(at.AtWarning, match="first differ at b"):
        load_ring(case(tmp_path), ignore=["audit"])


def test_on_a_large_orbit_the_audit_turns_to_ptc(tmp_path):
    strong = {"sf": "sf: sextupole, l=0.4, k2=75", "sd": "sd: sextupole, l=0.4, k2=-110"}
    errors = "kf = 2.2; kd = -1.9; select, flag=error, class=sf; ealign, dy=4e-3;"
    notes = read_ring(case(tmp_path, extra=errors, **strong)).notes
    assert any("differs from MAD-X's PTC by 0.000" in note for note in notes), notes


@pytest.mark.parametrize("tilt", [0, 0.1])
def test_skew_errors_of_a_misaligned_bend_track_as_in_ptc(tmp_path, tilt):
    ring = f"""kf = 2.45; kd = -2.05; x: sbend, l=0.5, angle=0.01, k1=0.1, e1=0.1, tilt={tilt};
        ring: line=(5*cell, x, 7*cell)"""
    errors = "select, flag=error, range=x; efcomp, dks={0, 0.01, 2}; ealign, dx=1e-3, dpsi=0.01;"
    path = case(tmp_path, extra=errors, ring=ring)
    with Madx(stdout=False) as madx:
        madx.chdir(str(tmp_path))
        madx.input(f"""{path.read_text()}
            ptc_create_universe; ptc_create_layout, model=2, method=6, nst=5, exact; ptc_align;
            ptc_start, x=3e-3, y=2e-3; ptc_track, icase=4, turns=1, onetable; ptc_track_end;""")
        theirs = [madx.table.trackone[key][-1] for key in ("x", "px", "y", "py")]
    load_ring(path).save(tmp_path / "saved.json")
    ours = load_ring(tmp_path / "saved.json").track(np.array([3e-3, 0, 2e-3, 0, 0, 0]))[0]
    np.testing.assert_allclose(ours.ravel()[:4], theirs, atol=1e-5)


def test_what_at_lacks_is_refused_or_listed(tmp_path):
    path = case(tmp_path, ring="s: elseparator, ex=0.1; w: beambeam; ring: line=(12*cell, s)")
    with pytest.raises(UserError, match=r"(?s)line 10: the attribute EX of s.*ignore to \[ex\]"):
        load_ring(path)
    assert read_ring(path, ignore=["EX"]).left_out == [f"{path}, line 10: the attribute EX of s"]


def test_apertures_of_every_shape(tmp_path):
    shapes = {  # each with a point inside and a point outside, in mm
        "apertype=ellipse, aperture={4e-3, 2e-3}, aper_offset={1e-3, 0}": (4.9, 0, -3.1, 0),
        "apertype=rectellipse, aperture={4e-3, 2e-3, 4.2e-3, 4.2e-3}": (3.9, 1, 3.9, 1.9),
        "apertype=rectangle, aperture={4e-3, 1e-3}, aper_tilt=pi/4": (2, 2, 2, -2),
        "apertype=octagon, aperture={4e-3, 4e-3, pi/8, 3*pi/8}": (-2.7, 2.7, -2.9, 2.9),
    }
    markers = "".join(f"m{n}: marker, {shape};" for n, shape in enumerate(shapes))
    ring = load_ring(case(tmp_path, ring=markers + "ring: line=(m0, m1, m2, m3, 12*cell)"))
    for number, (x_in, y_in, x_out, y_out) in enumerate(shapes.values()):
        particles = np.zeros((6, 2), order="F")
        particles[[0, 2]] = 1e-3 * np.array([[x_in, x_out], [y_in, y_out]])
        after = ring[f"m{number}*"].track(particles, refpts=at.End)[0][0].ravel()
        assert after[0] == pytest.approx(x_in * 1e-3)
        assert np.isnan(after[1])


def test_cavities_keep_their_phases_to_each_other(tmp_path):
    rf = "a: rfcavity, volt=1, harmon=90, lag=0.45; h: rfcavity, volt=0.2, harmon=270, lag=0.1;"
    ring = load_ring(case(tmp_path, ring=rf + "ring: line=(a, h, 12*cell)"))
    assert (ring.harmonic_number, ring.rf_voltage) == (90, 1e6)
    cavities = ring.enable_6d(at.RFCavity, copy=True)[:2]
    wavelength = ring.circumference / 90
    for delay in (0.0, 0.07):  # from the main cavity's zero crossing, which is at a LAG of 0.5
        gain = cavities.track(np.array([0, 0, 0, 0, 0, delay * wavelength]))[0].ravel()[4] * 1.5e3
        expected = math.sin(math.tau * (0.5 + delay)) + 0.2 * math.sin(
            math.tau * (0.25 + 3 * delay)
        )
        assert gain == pytest.approx(expected, abs=1e-5)


MAD8 = """TITLE
"The base ring"
COMMENT
  QF: QUAD, K1=0
ENDCOMMENT
LQ: CONSTANT = 3.0D-1
D: DRIFT, L=LQ; QF: QUADRUPO, L=D[L], &   ! KF is defined later
    K1=KF, TYPE=MAIN
QD: QUAD, L=LQ, K1=-2.2
SF: SEXT, L=0.1, K2=12
SD: SEXT, L=0.1, K2=-18
M: MULTIPOLE, K2L=0.5, T2
B: SBEND, L=1, ANGLE=PI/12
CELL(Q): LINE=(Q,D,SF,D,B,D,QD,D,SD,D,B,D)
RING: LINE=(M,12*CELL(QF))
KF = 2.6
SET, KF, KF - 0.2
BEAM, PARTICLE=ELECTRON, ENERGY=1.5
USE, RING
PRINT, #S/E
TWISS, TAPE=OUT
STOP
"""


def test_mad8(tmp_path):
    path = tmp_path / "ring.mad"
    path.write_text(MAD8)
    ring = load_ring(path)
    assert tunes(ring) == pytest.approx(STRONGER_TUNES, abs=1e-3)
    assert (ring[0].FamName, ring[0].PolynomA[2]) == ("M", pytest.approx(-0.25))
    path.write_text(MAD8.replace("STOP", "EFIELD, DKL(1)=0.1"))
    with pytest.raises(UserError, match="line 22: the MAD8 command EFIELD"):
        load_ring(path)


def test_mad8_elements_inherit_from_their_classes(tmp_path):
    elements = """BASE: MULT, K1L=0.01, K2L=0.5, T2
        M: BASE, K3L=6*BASE[K2L]
        SET, M[K4L], 24
        M, K1L=0.02
        SKEW: QD, L=0.01, TILT
        CORR: HKICK
        CORR, KICK=1E-5"""
    text = MAD8.replace("M: MULTIPOLE, K2L=0.5, T2", elements).replace("(M,", "(M,SKEW,CORR,")
    (path := tmp_path / "ring.mad8").write_text(text)
    multipole, skew, corrector = load_ring(path)[:3]
    assert multipole.PolynomB == pytest.approx([0, 0.02, 0, 0.5, 1])
    assert multipole.PolynomA == pytest.approx([0, 0, -0.25, 0, 0])
    assert skew.R1[0, 2] == pytest.approx(math.sqrt(0.5))
    assert corrector.KickAngle[0] == pytest.approx(1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [("USE, RING, SYMM, SUPER=2", "a USE with SYMM"), ("EALI, DX=1E-3", "the MAD8 command EALIGN")],
)
def test_mad8_commands_that_change_the_ring_are_refused(tmp_path, text, message):
    (path := tmp_path / "ring.mad8").write_text(MAD8.replace("STOP", text))
    with pytest.raises(UserError, match=f"line 22: {message}"):
        load_ring(path)


def test_a_mad8_sequence_ends_with_its_last_element(tmp_path):
    cell = """CELL: SEQUENCE
        QF, AT=0.15; M2: M, K3L=6, AT=0.5; B, AT=1.5; QD, AT=2.45; B, AT=3.8; D2: D, AT=4.45
        ENDSEQ"""
    path = tmp_path / "ring.mad8"
    path.write_text(MAD8[: MAD8.index("CELL(Q)")] + cell + "\nKF = 2.6")
    ring = load_ring(path, energy=1.5e9)
    assert tunes(ring) == pytest.approx(BASE_TUNES, abs=1e-3)
    assert (ring["M2"][0].PolynomA[2], ring["M2"][0].PolynomB[3]) == pytest.approx((-0.25, 1))
