def gallery(target):
    """A section's figures, with the page's own captions, for `snakemake --report`."""
    return report(
        directory(f"results/cache/galleries/{target}"),
        patterns=["{figure}.png"],
        caption="../resources/report/caption.rst",
        category=target,
        labels={"figure": "{figure}"},
    )
