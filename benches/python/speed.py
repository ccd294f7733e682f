"""Time, memory and quality beside the peers, in one run. Our times include planning and decoding."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import sketchmix
import sklearn.cluster
from common import (
    best_lloyd_sse,
    command_seconds,
    em,
    faiss_centres,
    header,
    lloyd,
    pycle_decoder,
    row,
    run_parts,
    rust,
    sample,
    sse,
    timed,
)
from datasets import Array
from grid import grid
from threadpoolctl import threadpool_limits


def resident(field: str) -> int:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def measured(work: Callable[[], Any], repeats: int = 1) -> tuple[float, str, Any]:
    """The time, the peak memory beyond what the process already held, and the result."""
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    seconds, result = timed(work, repeats)
    return seconds, f"{(resident('VmHWM') - before) // 1024} MB", result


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


def interfaces() -> None:
    rows = datasets.ckm(0).draw(5_000_000, 0)
    with tempfile.TemporaryDirectory() as folder:
        np.save(file := Path(folder) / "rows.npy", rows)
        header("sketching 5e6 rows, d = k = 10", "seconds")
        row("Rust, from a slice", rust("sketch", file, 10, "kmeans")["seconds"])
        row("Python, from an array", timed(lambda: sketchmix.sketch(rows, 10), 5)[0])
        columns = np.asfortranarray(rows)
        row("Python, from a column-major array", timed(lambda: sketchmix.sketch(columns, 10), 5)[0])
        row("command, from .npy", command_seconds("sketch", file, "-k", 10, "-o", Path(folder) / "out.sketch"))


if __name__ == "__main__":
    run_parts(kernels, headlines, interfaces, grid)
