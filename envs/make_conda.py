"""Write conda.yaml from requirements.txt: Snakemake copies it, so it cannot refer to that file."""

import tomllib
from pathlib import Path

HERE = Path(__file__).parent


def conda_environment() -> str:
    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text())["project"]
    extras = {name for names in project["optional-dependencies"].values() for name in names}
    extras -= {"mpmath", "packaging"}  # which libraries need; no job needs the other tools
    python = (HERE.parent / ".python-version").read_text().strip()
    pins = (HERE / "requirements.txt").read_text().splitlines()
    return (
        "# Written by make_conda.py from requirements.txt.\n"
        "channels: [conda-forge]\n"
        f"dependencies:\n  - python={python}\n  - pip\n  - pip:\n"
    ) + "".join(f'      - "{pin}"\n' for pin in pins if pin.partition("==")[0] not in extras)


if __name__ == "__main__":
    (HERE / "conda.yaml").write_text(conda_environment())
