"""The studies' files, and the pages in a real browser."""

import json
import re
import shutil
from contextlib import contextmanager

import pandas as pd
import pytest
import yaml
from running import ROOT, jobs, rules, snakemake

from quarkring import tagging_efficiency


@contextmanager
def opened(file):
    """A page in Chromium. It must raise no error, and ask for nothing but itself."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("There is no chromium or google-chrome on the PATH.")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(offline=True)
        errors, requests = [], []
        page.on("pageerror", errors.append)
        page.on("console", lambda said: said.type == "error" and errors.append(said.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        yield page
        assert errors == []
        assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]


def test_the_report_opens_alone_and_offline_with_its_answers_first(smoke, tmp_path):
    with opened(tmp_path / shutil.copy(smoke / "results/report.html", tmp_path)) as page:
        widths = page.locator("figure img").evaluate_all("all => all.map(one => one.naturalWidth)")
        assert len(widths) == len(list(smoke.glob("results/cache/*_section/*/gallery/*.png"))) > 20
        assert min(widths) > 500
        assert len(page.inner_text("body").split()) < 1200
        page.locator(".contents a", has_text="Claims, checked").click()
        assert page.locator(".claims").is_visible()
        page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
        assert all(page.locator("figcaption").all_inner_texts())
        text = page.inner_text("body")
        order = [
            "the best tagger",
            "About this run:",
            "particle-turns",
            "In the paper:",
            "peak memory",
        ]
        assert sorted(order, key=text.index) == order
        assert not re.search(r"\b(nan|None(?! of)|inf)\b", text)
        assert page.locator(".claims .verdict").count() == 13
        for link in page.locator("a").all():
            assert page.locator(link.get_attribute("href")).count() == 1
        assert page.evaluate("document.body.scrollWidth <= innerWidth")
        timed = re.search(r"\nfit\t(\d+)\t", text)
        assert int(timed[1]) == len(list(smoke.glob("logs/fit/*.log")))


@pytest.mark.slow
def test_a_users_own_scan_needs_no_code_and_its_labels_stay_text(again):
    label = "=<img src=x> $\\bad$"
    models = ["gaussian", {"model": "gaussian", "label": label, "generations": 1}]
    scan = {"models": models, "vary": {"C": ["1e0", 30]}}
    changes = {"studies": {"run": "mine", "scans": {"mine": scan}}}
    done = jobs(snakemake(again, "studies", "--cores", "2", changes=changes))
    assert rules(done) == {"train", "predict", "scan", "claims", "studies_section", "page"}
    table = pd.read_csv(again / "results/studies/mine.csv")
    assert table.line.tolist() == ["gaussian"] * 2 + [f"'{label}"] * 2
    assert table.C.tolist() == [1, 30, 1, 30]
    summary = pd.read_csv(again / "results/tagging/summary.csv", index_col="model")
    assert table.eff[0] == summary.eff["gaussian"] != table.eff[1]
    with opened(again / "results/studies/report.html") as page:
        assert page.locator("img").count() == 1
        assert page.locator("td").all_text_contents().count(label) == 2


def test_each_figure_is_a_pdf_and_a_png_with_its_numbers(smoke):
    pictures = list(smoke.glob("results/studies/*.png"))
    assert len(pictures) == 15
    for picture in pictures:
        assert picture.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        assert len(pd.read_csv(picture.with_suffix(".csv")))


def test_points_over_generations_are_those_of_the_ensembles_own_curve(smoke):
    scan = pd.read_csv(smoke / "results/studies/boosting.csv").query("model == 'qubit'")
    curve = pd.read_csv(smoke / "results/tagging/qubit/curve.csv").query("members == 2")
    assert scan.raw_eff.tolist() == pytest.approx(curve.eff.iloc[[0, 2]].tolist())


def test_a_claim_has_the_paired_error_of_its_events(smoke):
    claims = pd.read_csv(smoke / "results/studies/claims.csv")
    (claim,) = claims.query("check == 'equal populations minus fixed bins'").itertuples()
    tags = pd.read_parquet(smoke / "results/tagging/gaussian/predictions.parquet")
    equal, fixed = (tagging_efficiency(tags.flavour, tags.vote, b) for b in ("equal", "published"))
    assert claim.difference == pytest.approx(equal.value - fixed.value)
    assert claim.difference_err < fixed.error / 2
    assert set(claims.query("claim == 'Depth helps'").verdict) == {"cannot tell at this size"}
    assert set(claims.query("claim == 'One SVM overfits'").verdict) == {"holds"}


def test_the_maps_are_of_the_studys_own_predictions(smoke):
    mapped = pd.read_csv(smoke / "results/studies/maps.csv").query("model == 'ann'")
    accuracy = pd.read_csv(smoke / "results/aperture/summary.csv", index_col="model").accuracy
    assert (mapped.stable == mapped.predicted).mean() == pytest.approx(accuracy["ann"])


def test_every_default_study_has_its_caption():
    scans = yaml.safe_load((ROOT / "config.yaml").read_text())["studies"]["scans"]
    notes = yaml.safe_load((ROOT / "resources/report/studies.yaml").read_text())
    assert set(notes) == {*scans, "wigner", "binning", "ghz"}


@pytest.mark.slow
def test_snakemakes_own_report_has_the_same_figures_and_captions(again):
    snakemake(again, "--report", "own.html")
    found = re.findall(r'"caption": (".*?"), "mime_type"', (again / "own.html").read_text())
    theirs = sorted(" ".join(json.loads(caption).split()) for caption in found)
    page = (again / "results/report.html").read_text()
    captions = re.findall(r"<figcaption>(.*?)</figcaption>", page, re.DOTALL)
    assert len(captions) > 20
    assert sorted(" ".join(f"<p>{caption}</p>".split()) for caption in captions) == theirs


@pytest.mark.slow
def test_part_of_an_ensemble_is_scored_on_its_own_training_events(again):
    scan = {"models": "gaussian", "vary": {"members": [1, 4]}, "on_training": True}
    table = "results/studies/mine.csv"
    snakemake(
        again, table, "--cores", "2", changes={"studies": {"run": "mine", "scans": {"mine": scan}}}
    )
    trained = pd.read_csv(again / table).query("rows == 'train'")
    assert trained.n_scored.tolist() == [200, 800]
    assert trained.eff.is_monotonic_decreasing
