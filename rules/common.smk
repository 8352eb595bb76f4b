def gallery(target):
    """A section's figures, with the page's own captions, for `snakemake --report`."""
    return report(
        directory(f"results/cache/galleries/{target}"),
        patterns=["{figure}.png"],
        caption="../resources/report/caption.rst",
        category=target,
        labels={"figure": "{figure}"},
    )


def results(*targets):
    """Every file that these targets promise. Asked for a page alone, Snakemake would not remake
    a table that a failed job has removed, and would take the page from before for current."""

    def files(wildcards):
        for target in targets:
            section = getattr(rules, f"{target}_section")
            figures = section if target == "studies" else getattr(rules, f"{target}_figures")
            read = [*section.input, *figures.input]
            yield from (file for file in read if file.startswith(f"results/{target}/"))

    return lambda wildcards: list(dict.fromkeys(map(str, files(wildcards))))
