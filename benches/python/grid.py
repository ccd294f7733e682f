"""Every model over rows, columns and k, through each interface, beside scikit-learn."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import sketchmix
import sklearn.cluster
import sklearn.decomposition
from common import KINDS, command_seconds, em, header, row, rust, sse, timed
from datasets import Array

REPEATS = 5
PIECE_ROWS = 10**7
# Quality and the time to apply a model are measured on at most so many rows.
SCORED_ROWS = 10**7
BY_ROWS = [(rows, 10, 10) for rows in (1e3, 1e4, 1e5, 1e6, 1e7)]
BY_COLUMNS = [(1e3, 2, 2), (1e6, 2, 2), (2e5, 50, 10), (2e6, 50, 10), (1e3, 784, 10), (5e4, 784, 10)]
ENDS = [(1e3, 10, 5), (5e5, 10, 5), (1e5, 50, 5)]
CELLS = {
    "kmeans": [
        *BY_ROWS,
        (1e8, 10, 10),
        *BY_COLUMNS,
        (3e5, 10, 64),
        (1e6, 2, 256),
        (1e3, 10, 256),
        (3e5, 10, 256),
        (3e5, 50, 256),
        (5e4, 784, 256),
    ],
    "gmm": [*BY_ROWS, *BY_COLUMNS, (3e5, 10, 64), (1e5, 50, 64), (2e4, 784, 64), (1e5, 10, 256)],
    "gmm-spherical": ENDS,
    "gmm-tied": [*ENDS, (2e4, 784, 5)],
    "gmm-full": [*ENDS, (2e4, 784, 5)],
    "stable": ENDS,
    "gllim": ENDS,
    "pca": [*ENDS, (5e4, 784, 10)],
}


def draw(count: int, d: int, k: int) -> Array:
    """The longest table is float32, so that the peer's copies of it fit in memory."""
    truth = datasets.ckm(1, d, k)
    if count <= PIECE_ROWS:
        return truth.draw(count, 1)
    return np.vstack([truth.draw(PIECE_ROWS, seed).astype(np.float32) for seed in range(count // PIECE_ROWS)])


def fitters(model: str, k: int) -> tuple[Callable[[Array], Any], Callable[[Array], Any] | None]:
    """Our fit from Python, and scikit-learn's if it has this model."""
    if model == "kmeans":
        return sketchmix.KMeans(k, compute_labels=False).fit, sklearn.cluster.KMeans(k, random_state=0).fit
    if covariance := next((name for name, kind in KINDS.items() if kind == model), None):
        return sketchmix.GaussianMixture(k, covariance_type=covariance).fit, lambda rows: em(rows, k, covariance)
    options = {"model": model, "targets": ["x0"] if model == "gllim" else None}
    peer = sklearn.decomposition.PCA(k).fit if model == "pca" else None
    return lambda rows: sketchmix.sketch(rows, k, model=model).decode(k, **options), peer


def applied(model: str, ours: Any, theirs: Any, rows: Array) -> list[str]:
    """Our quality against the peer's, and how many times longer the peer takes to apply its model."""
    if model == "kmeans":
        method, quality = "predict", f"{sse(rows, ours.cluster_centers_) / sse(rows, theirs.cluster_centers_):.3f}"
    elif model in KINDS.values():
        method, quality = "score_samples", f"{ours.score(rows) - theirs.score(rows):+.3f}"
    else:
        return ["", ""]
    own, other = (timed(lambda fitted=fitted: getattr(fitted, method)(rows), REPEATS)[0] for fitted in (ours, theirs))
    return [quality, f"{other / own:.1f}"]


def cell(model: str, count: int, d: int, k: int, folder: Path) -> None:
    rows, file, saved = draw(count, d, k), folder / "rows.npy", folder / "model.json"
    np.save(file, rows)
    targets = ["--targets", "x0"] if model == "gllim" else []
    in_rust = rust("fit", file, k, model)["seconds"]
    command = command_seconds("fit", file, "-k", k, "--model", model, *targets, "-o", saved)
    commands = [command_seconds("predict", saved, file, "-o", "/dev/null"), command_seconds("score", saved, file)]
    fit, peer = fitters(model, k)
    seconds, ours = timed(lambda: fit(rows), REPEATS)
    versus = ["", "", "", ""]
    if peer:
        peer_seconds, theirs = timed(lambda: peer(rows), REPEATS)
        versus = [peer_seconds, f"{peer_seconds / seconds:.2g}", *applied(model, ours, theirs, rows[:SCORED_ROWS])]
    row(model, f"{count:.0e}".replace("+0", ""), d, k, in_rust, command, seconds, *versus, *commands)


def grid() -> None:
    versus = ["peer", "peer over ours", "quality", "apply, peer over ours"]
    header("model", "rows", "d", "k", "Rust", "command", "Python", *versus, "`predict`", "`score`")
    with tempfile.TemporaryDirectory() as folder:
        for model, sizes in CELLS.items():
            for count, d, k in sizes:
                cell(model, int(count), d, k, Path(folder))
