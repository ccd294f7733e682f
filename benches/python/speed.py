"""Time, memory and quality beside the peers, in one run. Our times include planning and decoding."""

import json
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import sketchmix
import sklearn.cluster
import sklearn.decomposition
from common import (
    COMMAND,
    KINDS,
    best_lloyd_sse,
    em,
    faiss_centres,
    header,
    lloyd,
    pycle_decoder,
    row,
    run_parts,
    sample,
    sse,
    timed,
)
from datasets import Array
from threadpoolctl import threadpool_limits


def resident(field: str) -> int:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def measured(work: Callable[[], Any], repeats: int = 1) -> tuple[float, str, Any]:
    """The time, the peak memory beyond what the process already held, and the result."""
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    seconds, result = timed(work, repeats)
    return seconds, f"{(resident('VmHWM') - before) // 1024} MB", result


def rust(*arguments: object) -> dict[str, float]:
    """Times from inside a Rust program, by name."""
    command = ["cargo", "run", "--quiet", "--release", "-p", "sketchmix-benches", "--", *map(str, arguments)]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def numpy_sketch(rows: Array, frequencies: Array) -> None:
    for block in np.split(rows, len(rows) // 100):
        phases = block @ frequencies
        np.cos(phases).sum(0), np.sin(phases).sum(0)


def kernels() -> None:
    rows = datasets.ckm(0).draw(100_000, 0).astype(np.float32)
    frequencies = np.random.default_rng(0).normal(size=(10, 2048)).astype(np.float32) / 3
    with threadpool_limits(1):
        baseline = len(rows) * 2048 / timed(lambda: numpy_sketch(rows, frequencies), 3)[0] / 1e9
    header("d = 10, m = 2048", "G features/s", "times NumPy", "share of the roofline")
    row("blocked float32 NumPy, one core", f"{baseline:.2f}", "1", "")
    rates = rust("kernels")
    for name, rate in rates.items():
        roofline = rates.get(f"roofline, {name.removeprefix('product, ')}")
        row(name, f"{rate:.1f}", f"{rate / baseline:.0f}", f"{rate / roofline:.0%}" if roofline else "")


def contest(title: str, score: Callable[[Any], float], entrants: dict[str, Callable[[], Any]]) -> None:
    ours = None
    for name, fit in entrants.items():
        seconds, memory, result = measured(fit, 3 if name.startswith("sketchmix") else 1)
        ours = ours or seconds
        row(title, name, seconds, f"{seconds / ours:.1f}", memory, f"{score(result):.4f}")
        title = ""


def kmeans_contest(title: str, rows: Array, k: int, reference: float) -> None:
    contest(
        title,
        lambda centres: sse(rows, centres) / reference,
        {
            "sketchmix": lambda: sketchmix.KMeans(k, compute_labels=False).fit(rows).cluster_centers_,
            "sketchmix, labelling every row too": lambda: sketchmix.KMeans(k).fit(rows).cluster_centers_,
            "KMeans": lambda: lloyd(rows, k),
            # Its time grows so steeply with the rows that 1e7 take over six minutes.
            **(
                {
                    "MiniBatchKMeans": lambda: (
                        sklearn.cluster.MiniBatchKMeans(k, random_state=0).fit(rows).cluster_centers_
                    )
                }
                if len(rows) < 2e6
                else {}
            ),
            "faiss, all rows": lambda: faiss_centres(rows, k, all_rows=True),
            "faiss, its subsample": lambda: faiss_centres(rows, k),
            "Lloyd ×5 on 1e5 rows": lambda: lloyd(sample(rows, 100_000), k, 5),
        },
    )


def headlines() -> None:
    header("job", "tool", "seconds", "over ours", "extra memory", "SSE ratio or log density")
    rows = datasets.ckm(0).draw(10_000_000, 0)
    kmeans_contest("k-means, ckm, 1e7 rows", rows, 10, sse(rows, lloyd(rows[:1_000_000], 10, 10)))
    rows = datasets.load("mfcc")
    kmeans_contest("k-means, mfcc, k = 64", rows, 64, best_lloyd_sse("mfcc", rows, 64))
    rows = datasets.gmm(0).draw(3_000_000, 0)
    contest(
        "diagonal mixture, gmm, 3e6 rows",
        lambda model: model.score(rows),
        {
            "sketchmix": lambda: sketchmix.GaussianMixture(10, covariance_type="diag").fit(rows),
            "GaussianMixture": lambda: em(rows, 10),
            "EM on 1e5 rows": lambda: em(sample(rows, 100_000), 10),
        },
    )
    rows = datasets.ckm(0).draw(300_000, 0)
    sketch, reference = sketchmix.sketch(rows, 10, size=1000, layout="dense"), best_lloyd_sse("ckm0", rows, 10)
    contest(
        "CL-OMPR alone, ckm, m = 1000",
        lambda centres: sse(rows, centres) / reference,
        {
            "sketchmix": lambda: sketch.decode(10, decoder="clompr")["means"],
            "pycle": pycle_decoder(rows, 10, 1000),
        },
    )
    print()
    header("default decode of fashion10, k = 10", "seconds")
    for model in ["kmeans", "gmm", "gmm-full"]:
        sketch = sketchmix.sketch(datasets.load("fashion10"), 10, model=model)
        row(model, timed(lambda sketch=sketch, model=model: sketch.decode(10, model=model), 3)[0])


def command_seconds(*arguments: object) -> float:
    return timed(lambda: subprocess.run([COMMAND, *map(str, arguments)], check=True, capture_output=True), 2)[0]


def cell(model: str, count: int, d: int, k: int, folder: Path) -> None:
    rows, file, saved = datasets.ckm(1, d, k).draw(count, 1), folder / "rows.npy", folder / "model.json"
    np.save(file, rows)
    covariance = next((name for name, kind in KINDS.items() if kind == model), None)
    if model == "kmeans":
        estimator, peer = sketchmix.KMeans(k, compute_labels=False), sklearn.cluster.KMeans(k, random_state=0).fit
    elif covariance:
        estimator, peer = sketchmix.GaussianMixture(k, covariance_type=covariance), lambda rows: em(rows, k, covariance)
    else:
        estimator, peer = None, sklearn.decomposition.PCA(k).fit if model == "pca" else None
    options = {"model": model, "targets": ["x0"] if model == "gllim" else None}
    fit = (
        (lambda: estimator.fit(rows).model_)
        if estimator
        else lambda: sketchmix.sketch(rows, k, model=model).decode(k, **options)
    )
    seconds, ours = timed(fit, 2)
    command = command_seconds(
        "fit", file, "-k", k, "--model", model, *(["--targets", "x0"] if model == "gllim" else []), "-o", saved
    )
    peer_seconds, theirs = timed(lambda: peer(rows), 3 if count < 10_000 else 1) if peer else (None, None)
    applied = ["", ""]
    if estimator:
        method = "predict" if model == "kmeans" else "score_samples"
        speedup = (
            timed(lambda: getattr(theirs, method)(rows), 2)[0] / timed(lambda: getattr(estimator, method)(rows), 2)[0]
        )
        gap = float(ours.scores(rows).mean())
        applied = [
            f"{gap / (theirs.inertia_ / count):.3f}" if model == "kmeans" else f"{gap - theirs.score(rows):+.3f}",
            f"{speedup:.1f}",
        ]
    in_rust = rust("fit", file, k, model)["fit"]
    versus = [peer_seconds, f"{peer_seconds / seconds:.1f}"] if peer_seconds else ["", ""]
    row(
        model,
        f"{count:.0e}",
        d,
        k,
        in_rust,
        command,
        seconds,
        *versus,
        *applied,
        command_seconds("predict", saved, file),
        command_seconds("score", saved, file),
    )


def grid() -> None:
    header(
        "model",
        "rows",
        "d",
        "k",
        "Rust",
        "command",
        "Python",
        "peer",
        "peer over ours",
        "quality",
        "apply, peer over ours",
        "`predict`",
        "`score`",
    )
    sizes = [
        (1000, 10, 10),
        (100_000, 10, 10),
        (1_000_000, 10, 10),
        (1_000_000, 2, 2),
        (200_000, 50, 10),
        (50_000, 784, 10),
        (300_000, 10, 64),
    ]
    cells = [("kmeans", *size) for size in [*sizes, (300_000, 10, 256)]] + [("gmm", *size) for size in sizes]
    cells += [
        (model, count, 10, 5)
        for model in ["gmm-spherical", "gmm-tied", "gmm-full", "stable", "gllim", "pca"]
        for count in (1000, 500_000)
    ]
    with tempfile.TemporaryDirectory() as folder:
        for model, count, d, k in [*cells, ("pca", 50_000, 784, 10)]:
            cell(model, count, d, k, Path(folder))


def interfaces() -> None:
    rows = datasets.ckm(0).draw(5_000_000, 0)
    with tempfile.TemporaryDirectory() as folder:
        np.save(file := Path(folder) / "rows.npy", rows)
        header("sketching 5e6 rows, d = k = 10", "seconds")
        row("Rust, from a slice", rust("fit", file, 10, "kmeans")["sketch"])
        row("Python, from an array", timed(lambda: sketchmix.sketch(rows, 10), 5)[0])
        columns = np.asfortranarray(rows)
        row("Python, from a column-major array", timed(lambda: sketchmix.sketch(columns, 10), 5)[0])
        row("command, from .npy", command_seconds("sketch", file, "-k", 10, "-o", Path(folder) / "out.sketch"))


if __name__ == "__main__":
    run_parts(kernels, headlines, interfaces, grid)
