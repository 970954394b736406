"""Runs quotasim and reads its CSV files. QUOTASIM names the binary, if it is not on PATH."""

import os
import subprocess
from pathlib import Path

import pandas as pd

RESULTS = Path("../results/notebooks")


def quotasim(*arguments: str, out: str) -> Path:
    """Runs a command, shows what it says, and returns the folder of its results."""
    command = [os.environ.get("QUOTASIM", "quotasim"), *arguments, "--out", str(RESULTS / out)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    print(done.stdout + done.stderr)
    done.check_returncode()
    return RESULTS / out


def read(path: Path) -> pd.DataFrame:
    """A result file, in which a team called `007` or `NA` keeps its name."""
    return pd.read_csv(path, dtype={"team": str, "variant": str}, keep_default_na=False, na_values=[""])
