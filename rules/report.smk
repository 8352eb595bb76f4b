# Each target's section, and the pages that join sections.

SECTIONS = expand("{target}_section/section.json", target=PAGES)


use rule step as tagging_section with:
    """Write what the pages say of the target tagging."""
    input:
        dataset=upstream("ingest/dataset"),
        summary=upstream("tagging_efficiency/summary.csv"),
        bins=upstream("tagging_efficiency/bins.csv"),
        differences=upstream("tagging_efficiency/differences.csv"),
        figures=upstream("tagging_figures/figures"),
        kernels=all_upstream("kernel_reports/kernels.csv"),
        scales=all_upstream("kernel_reports/scales.csv"),
        importance=all_upstream("tagging_review/importance.csv"),
        slices=all_upstream("tagging_review/slices.csv"),
        combined=all_upstream("tagging_review/combined.csv"),
        control_counts=all_upstream("control_rows/counts.json"),
        control_summary=all_upstream("control_fit/summary.csv"),
        control_bins=all_upstream("control_fit/bins.csv"),
        control_covariance=all_upstream("control_fit/covariance.csv"),
        control_asymmetry=all_upstream("control_fit/asymmetry.csv"),
        control_figures=all_upstream("control_figures/figures"),
        simulation=all_upstream("simulation_targets/simulation.json"),
        state=all_upstream(*STATE),
        audits=all_upstream("audit/audit.json"),
        template=given("template"),
        template_parts=given("template_parts"),
    output:
        section=cached("tagging_section/section.json"),
        gallery=gallery("tagging"),


use rule step as aperture_section with:
    """Write what the pages say of the target aperture."""
    input:
        optics=upstream("ring/optics.json"),
        loaded=upstream("ring/loaded.json"),
        checks=upstream("launch/checks.json"),
        particles=upstream("particles/particles.parquet"),
        summary=upstream("aperture_accuracy/summary.csv"),
        figures=upstream("aperture_figures/figures"),
        state=all_upstream(*STATE),
        audits=all_upstream("audit/audit.json"),
        template=given("template"),
        template_parts=given("template_parts"),
    output:
        section=cached("aperture_section/section.json"),
        gallery=gallery("aperture"),


use rule step as boundary_section with:
    """Write what the pages say of the target boundary."""
    input:
        optics=all_upstream("ring/optics.json"),
        loaded=all_upstream("ring/loaded.json"),
        summary=upstream("boundary_tables/summary.csv"),
        seeds=upstream("boundary_tables/seed_summary.csv"),
        percentiles=upstream("boundary_tables/percentiles.csv"),
        corrections=all_upstream("correction_tables/corrections.csv"),
        audits=upstream("boundary_tables/audits.json"),
        figures=upstream("boundary_figures/figures"),
        template=given("template"),
        template_parts=given("template_parts"),
    output:
        section=cached("boundary_section/section.json"),
        gallery=gallery("boundary"),


use rule step as lifetime_section with:
    """Write what the pages say of the target lifetime."""
    input:
        optics=all_upstream("ring/optics.json"),
        loaded=all_upstream("ring/loaded.json"),
        summary=upstream("lifetime_tables/summary.csv"),
        percentiles=upstream("lifetime_tables/percentiles.csv"),
        audits=upstream("lifetime_tables/audits.json"),
        figures=upstream("lifetime_figures/figures"),
        template=given("template"),
        template_parts=given("template_parts"),
    output:
        section=cached("lifetime_section/section.json"),
        gallery=gallery("lifetime"),


use rule step as frequency_map_section with:
    """Write what the pages say of the target frequency_map."""
    input:
        optics=all_upstream("ring/optics.json"),
        loaded=all_upstream("ring/loaded.json"),
        summary=upstream("frequency_tables/summary.csv"),
        audits=upstream("frequency_tables/audits.json"),
        figures=upstream("frequency_figures/figures"),
        template=given("template"),
        template_parts=given("template_parts"),
    output:
        section=cached("frequency_map_section/section.json"),
        gallery=gallery("frequency_map"),


use rule step as optimise_section with:
    """Write what the page says of the target optimise."""
    input:
        optics=all_upstream("ring/optics.json"),
        loaded=all_upstream("ring/loaded.json"),
        outcome=upstream("optimisation/outcome.json"),
        strengths=upstream("optimisation/strengths.csv"),
        history=upstream("optimisation/history.csv"),
        finalists=upstream("optimisation/finalists.csv"),
        apertures=upstream("optimisation/apertures.csv"),
        figures=upstream("optimisation_figures/figures"),
        template=given("template"),
        template_parts=given("template_parts"),
    output:
        section=cached("optimise_section/section.json"),
        gallery=gallery("optimise"),


use rule step as studies_section with:
    """Write what the pages say of the target studies."""
    input:
        scans=all_upstream("scan/scan.csv", "scan/scan.png"),
        binning=all_upstream("binning/binning.png", "binning/dilution.csv", "binning/dilution.png"),
        drawings=all_upstream("wigner/wigner.png", "ghz/ghz.png", "circuits/circuit.png"),
        claims=upstream("claims/claims.csv"),
        audits=all_upstream("audit/audit.json"),
        template=given("template"),
        template_parts=given("template_parts"),
    output:
        section=cached("studies_section/section.json"),
        gallery=gallery("studies"),


use rule step as page with:
    """Make one target's page."""
    input:
        sections=all_upstream(*SECTIONS),
        template=given("template"),
        template_parts=given("template_parts"),
    output:
        page=cached("page/report.html"),
        answers=cached("page/answers.txt"),


use rule step as report with:
    """Join every section in one page."""
    input:
        sections=all_upstream(*SECTIONS),
        template=given("template"),
        template_parts=given("template_parts"),
    output:
        page=cached("report/report.html"),
        answers=cached("report/answers.txt"),
