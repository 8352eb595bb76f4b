"""usage: quarkring [TARGET] --cores N [any of Snakemake's arguments]
       quarkring init
       quarkring path

Runs the workflow in the current folder, with the settings of its config.yaml if it has one and
then those of --configfile. The targets are tagging, aperture, boundary, lifetime, frequency_map,
studies, optimise, apply and export. The default joins all but the last three in
results/report.html; with your own lattice it has lifetime and frequency_map only if the config asks
for them. The target cache shows the size of results/cache, and prune removes what the present
config does not use.

init   writes a commented config.yaml to start from
path   prints the folder of the Snakefile, its default config, profiles and presets

`snakemake --help` lists Snakemake's arguments.
"""

import sys
from contextlib import suppress
from pathlib import Path

from quarkring import SNAKEFILE
from quarkring.errors import UserError

CONFIG = "config.yaml"


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in ([], ["-h"], ["--help"]):
        print(__doc__, end="")
    elif arguments == ["path"]:
        print(SNAKEFILE.parent)
    elif arguments == ["init"]:
        _init()
    elif arguments[0] in ("init", "path"):
        sys.exit(f"quarkring {arguments[0]} takes no arguments.")
    else:
        _run(arguments)


def _init() -> None:
    try:
        with Path(CONFIG).open("xb") as file:
            file.write((SNAKEFILE.parent / "resources" / "starter.yaml").read_bytes())
    except FileExistsError:
        sys.exit(f"{CONFIG} is already here, and was left alone. Move it away to get a new one.")
    except OSError as error:
        sys.exit(str(error))
    print(f"Wrote {CONFIG}. Edit it, then run: quarkring --cores 2")


def _run(arguments: list[str]) -> None:
    from snakemake.cli import get_argument_parser

    given = get_argument_parser().parse_args(arguments)
    own = Path(given.directory or ".", CONFIG)
    if own.is_file():  # of two --configfile the later counts, so ours repeats the user's files
        end = arguments.index("--") if "--" in arguments else len(arguments)
        arguments[end:end] = ["--configfile", str(own), *map(str, given.configfile or [])]
    run_snakemake(["--snakefile", str(SNAKEFILE), *arguments])


def run_snakemake(arguments: list[str]) -> None:
    """Snakemake merges config files before it reads the Snakefile, and follows any alias in them
    without end. So they are checked first, here and for `./run snakemake`."""
    import yaml
    from snakemake.cli import get_argument_parser
    from snakemake.cli import main as snakemake

    from quarkring.yaml_limits import compose_bounded

    for path in get_argument_parser().parse_known_args(arguments)[0].configfile or []:
        try:
            with suppress(OSError, yaml.YAMLError):  # which Snakemake reports
                compose_bounded(Path(path))
        except UserError as error:
            sys.exit(f"Config error: {error}")
    snakemake(arguments)


if __name__ == "__main__":
    sys.argv[0] = "snakemake"  # for its usage line
    run_snakemake(sys.argv[1:])
