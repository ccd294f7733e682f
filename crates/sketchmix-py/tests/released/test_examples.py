"""The released examples, run as they were written."""

import os
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import sketchmix
from conftest import PROGRAM

HERE = Path(__file__).parent
FLIGHTS = HERE.parents[3] / "docs" / "flights.csv"


def test_commands(tmp_path):
    (tmp_path / "docs").mkdir()
    shutil.copy(FLIGHTS, tmp_path / "docs")
    random = np.random.default_rng(0)
    for site in "ab":
        rows = random.normal([30, 20], 5, (20_000, 2)) + 25 * random.integers(2, size=(20_000, 2))
        np.savetxt(tmp_path / f"site-{site}.csv", rows, delimiter=",", header="age,hours", comments="")
    path = f"{Path(shutil.which(PROGRAM)).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", HERE / "examples.sh"], cwd=tmp_path, env={**os.environ, "PATH": path}, check=True)

    def rows(*names):
        return sum(sketchmix.load(tmp_path / f"{name}.sketch").rows for name in names)

    assert len((tmp_path / "labels.csv").read_text().splitlines()) == len(FLIGHTS.read_text().splitlines())
    assert rows("window") == rows("months/feb", "months/mar", "months/apr")
    assert rows("without-united", "carriers/UA") == rows("more")


def test_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(HERE / "examples.py.txt")
    assert names["both"].rows == 90_000 and len(names["labels"]) == 100_000
    assert names["private"].info()["epsilon"] == 1
