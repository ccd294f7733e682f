"""The rows behind the stored files. `python cases.py RELEASED_COMMAND` wrote `stored/`, which must never change."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

STORED = Path(__file__).parent / "stored"


def clusters(seed, count=6000, width=3, k=3):
    """Unit Gaussians at fixed means. NumPy guarantees the stream of RandomState."""
    means = np.random.RandomState(0).normal(0, 6, (k, width))
    return means[np.arange(count) % k] + np.random.RandomState(seed).normal(size=(count, width))


def with_far_rows(seed):
    return np.r_[clusters(seed), np.full((30, 3), 1e6), np.full((30, 3), -1e8)]


def wide(seed):
    return clusters(seed, width=48, k=24)


# For each sketch: its rows for a seed, the k to decode, and the options that made it.
SKETCHES = {
    "plain": (clusters, 3, "--size 512"),
    "far": (with_far_rows, 5, "--size 512"),
    "lifted": (wide, 24, ""),
    "decayed": (clusters, 3, "--size 512"),
    "private": (clusters, 3, "--epsilon 8 --delta 1e-6 --bounds=-15:20 --size 512"),
}
MODELS = {
    **dict.fromkeys(["kmeans", "gmm", "gmm-spherical", "gmm-tied", "gmm-full", "stable", "pca"], ""),
    "gmm-known": "--covariance identity.json",
    "gllim": "--targets x2",
}


def make(program, folder):
    def run(line):
        return subprocess.run([program, *line.split()], cwd=folder, check=True, capture_output=True, text=True).stdout

    expected = {}
    for name, (rows, k, options) in SKETCHES.items():
        path = STORED / f"{name}.sketch"
        np.save(folder / "rows.npy", rows(1))
        run(f"sketch rows.npy -k {k} {options} -o {path}")
        if name == "decayed":
            np.save(folder / "later.npy", rows(2))
            run(f"sketch later.npy --plan {path} -o later.sketch")
            run(f"merge {path} later.sketch --decay 0.5 -o {path}")
        run(f"decode {path} -k {k} -o model.json")
        expected[name] = {
            "info": json.loads(run(f"info {path} --json")),
            "score": float(run("score model.json rows.npy")),
        }
    run(f"plan --columns x0,x1,x2 -k 3 {SKETCHES['private'][2]} -o {STORED}/bounds.sketch")
    np.save(folder / "rows.npy", clusters(1))
    (folder / "identity.json").write_text(str(np.eye(3).tolist()))
    for kind, options in MODELS.items():
        run(f"fit rows.npy -k {2 if kind == 'pca' else 3} --model {kind} {options} -o {STORED}/{kind}.json")
        expected[kind] = {"score": float(run(f"score {STORED}/{kind}.json rows.npy"))}
    (STORED / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(sys.argv[1], Path(folder))
