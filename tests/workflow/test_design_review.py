"""Groups of lattices, with their seeds, lifetimes and maps, through the workflow."""

import at
import numpy as np
import pandas as pd
import pytest
from running import ROOT, planned, rules, snakemake

from quarkring import UserError, load_ring, with_errors
from quarkring.aperture.acceptance.percentiles import seed_percentiles
from quarkring.workflow.plan.targets import Plan


def members(**aperture):
    plan = Plan(ROOT, {"aperture": aperture}).boundary
    return [(each.group, each.name, each.ideal) for each in (*plan.given, *plan.seeds)]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("ideal", *(f"s{k}" for k in range(8))):
        (tmp_path / f"{name}.mat").write_text(name)


@pytest.mark.usefixtures("files")
def test_an_ideal_ring_is_never_among_the_seeds():
    found = members(lattice=["ideal.mat", "*.mat"])
    assert found == [("ideal", "ideal", True), *(("*.mat", f"s{k}", False) for k in range(8))]
    assert members(lattice="s[01].mat") == [("s0", "s0", True), ("s1", "s1", True)]
    named = members(lattice={"old": {"lattice": "ideal.mat", "seeds": "s0.mat"}, 2: "s[12].mat"})
    assert named == [
        ("old", "old", True),
        ("old", "s0", False),
        ("2", "s1", False),
        ("2", "s2", False),
    ]
    assert members(lattice="ideal.mat", errors=1)[1] == ("ideal", "ideal seed 0", False)


@pytest.mark.usefixtures("files")
def test_a_file_is_the_same_by_any_path_and_no_seed_takes_its_groups_name(tmp_path):
    whole = str(tmp_path / "s0.mat")
    assert members(lattice=["s0.mat", whole]) == [("s0", "s0", True)]
    found = members(lattice={"s1": {"lattice": whole, "seeds": "s[01].mat"}})
    assert found == [("s1", "s1", True), ("s1", "s1.mat", False)]


def test_one_failed_seed_in_five_leaves_no_aperture_that_95_per_cent_have():
    seeds = {"group": "a", "ideal": False, "x_min": [-4, -3, np.nan, -1, -2]}
    summary = pd.DataFrame(seeds | {"fault": ["", "", "unstable", "", ""]})
    row = seed_percentiles(summary, ["group"], ["x_min"]).iloc[0]
    assert list(row[["failed", "x_min_p5", "x_min_p50", "x_min_p95"]]) == [1, 0, -2, -4]


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("aperture", "message"),
    [
        ({"lattice": {"a": ["ideal.mat", "s*.mat"]}}, "which of 9 files is the ideal"),
        ({"lattice": {"a": {"lattice": "ideal.mat", "sixd": True}}}, r"lattice\.a\.sixd: .* six_d"),
        ({"lattice": {"lattice": "ideal.mat", "seeds": "s0.mat"}}, "a group needs a name"),
        ({"lattice": {"a": "s0.mat", "b": {"seeds": "s0.mat"}}}, "ideal ring of another group"),
        ({"lattice": "s*.mat", "errors": True}, "Name the ideal ring"),
        ({"errors": {"bends": {"ofset": 1e-5}}}, r"errors\.bends\.ofset: .* offset"),
        ({"lifetime": {"bunch_current": 2}}, r"lifetime\.bunch_current"),
        ({"required": {"x_min": 0.008}}, r"required\.x_min"),
    ],
)
def test_a_bad_config_is_refused(aperture, message):
    with pytest.raises(UserError, match=message):
        members(**aperture)


@pytest.mark.usefixtures("files")
def test_a_users_lattice_gets_only_what_its_config_asks_for():
    def made(**aperture):
        plan = Plan(ROOT, {"aperture": aperture, "studies": {"run": "ghz"}})
        plan.results("all")
        return {rule for rule, _ in plan.steps.planned} & {
            "error_seed",
            "touschek",
            "frequency_analysis",
        }

    assert len(made()) == 3
    assert made(errors=False, frequency_map="off") == {"touschek"}
    assert made(lattice="ideal.mat") == set()
    assert made(lattice="ideal.mat", frequency_map=True) == {"frequency_analysis"}


@pytest.mark.slow
def test_two_groups_in_4d_and_6d_with_their_seeds(tmp_path):
    ring = load_ring("builtin")
    ring.insert(0, at.Aperture("slit", [-6e-3, 6e-3, -3e-3, 3e-3]))
    ring.save(tmp_path / "slit.mat")
    groups = {"=<b>4D": "slit.mat", "6D": {"lattice": "slit.mat", "six_d": True}}
    aperture = {"lattice": groups, "errors": 1, "required": {"x_min": -5e-3, "y_max": 2e-3}}
    changes = {"aperture": aperture | {"lifetime": {"positions": 3}}}
    snakemake(tmp_path, "boundary", "lifetime", "--cores", "2", changes=changes)
    results = tmp_path / "results"
    summary = pd.read_csv(results / "boundary/summary.csv")
    assert sorted(summary[["lattice", "dimension"]].to_numpy().tolist()) == [
        ["'=<b>4D", "4D"],
        ["6D", "6D"],
    ]
    assert summary["chamber_x"].to_numpy() == pytest.approx(6e-3, rel=1e-3)
    assert list(pd.read_csv(results / "boundary/percentiles.csv")["meeting"]) == [1, 1]
    corrections = pd.read_csv(results / "boundary/corrections.csv")
    saved = at.load_lattice(results / "boundary" / corrections["file"][0])
    np.testing.assert_allclose(saved.find_orbit()[0], with_errors(ring).find_orbit()[0], atol=1e-10)
    assert corrections["emittance_x"][0] == pytest.approx(238e-12, rel=0.05)
    assert (pd.read_csv(results / "lifetime/summary.csv")["lifetime"] > 60).all()
    for target in ("boundary", "lifetime"):
        page = (results / target / "report.html").read_text()
        assert "50 turns, 6D" in page
        assert "<b>4D" not in page
        assert not any(word in page for word in ("quantum", "qiskit"))

    changes["aperture"] |= {"errors": 2, "lifetime": {"positions": 3, "bunch_current": 2e-3}}
    jobs = planned(tmp_path, "lifetime", changes=changes)
    tracked = {job for job in jobs if rules([job]) & {"error_seed", "momentum_aperture"}}
    assert tracked == {"error_seed/slit-1", "momentum_aperture/slit-1"}


@pytest.mark.slow
def test_a_failed_seed_stops_nothing_and_counts_as_zero(tmp_path):
    changes = {"aperture": {"errors": {"seeds": 1, "scale": 100}, "required": {"area": 1e-6}}}
    snakemake(tmp_path, "boundary", "--cores", "2", changes=changes)
    row = pd.read_csv(tmp_path / "results/boundary/percentiles.csv").iloc[0]
    assert (row["failed"], row["area_p50"], row["meeting"]) == (1, 0, 0)
    assert "could not be corrected" in (tmp_path / "results/boundary/report.html").read_text()
