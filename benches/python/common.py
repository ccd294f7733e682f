"""What the benchmarks share: peers, scores, timing and Markdown tables."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import sketchmix
import sklearn.cluster
import sklearn.mixture
from datasets import Array
from scipy.special import logsumexp
from sklearn.metrics import pairwise_distances_argmin_min

ROOT = Path(__file__).resolve().parents[2]
COMMAND = str(ROOT / "target/release/sketchmix")
KINDS = {"diag": "gmm", "full": "gmm-full", "tied": "gmm-tied", "spherical": "gmm-spherical"}


def run_parts(*parts: Callable[[], None]) -> None:
    """Run the parts named on the command line, or all."""
    names = [part.__name__ for part in parts]
    if unknown := set(sys.argv[1:]) - set(names):
        sys.exit(f"there is no part {unknown.pop()!r}; choose from {', '.join(names)}")
    for part in parts:
        if part.__name__ in (sys.argv[1:] or names):
            print(f"\n## {part.__name__}\n", flush=True)
            part()


def header(*cells: object) -> None:
    row(*cells)
    print("|" + "---|" * len(cells))


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The least time of up to `repeats` runs, which stop after two seconds, and the last result."""
    times: list[float] = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        if sum(times) > 2:
            break
    return min(times), result


def rust(*arguments: object) -> dict[str, float]:
    """Times from inside a Rust program, by name."""
    command = [ROOT / "target/release/sketchmix-benches", *map(str, arguments)]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def command_seconds(*arguments: object) -> float:
    return timed(lambda: subprocess.run([COMMAND, *map(str, arguments)], check=True, capture_output=True), 5)[0]


def median(values: Iterable[float]) -> float:
    return float(np.median(list(values)))


def remembered(key: str, compute: Callable[[], Any]) -> Any:
    """A peer's score, which does not depend on sketchmix and so is computed once."""
    file = datasets.CACHE / "peers" / f"{key}.json"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(compute()))
    return json.loads(file.read_text())


def sse(rows: Array, centres: Array) -> float:
    return float(np.mean(pairwise_distances_argmin_min(rows, np.asarray(centres, rows.dtype))[1] ** 2))


def lloyd(rows: Array, k: int, runs: int = 1, seed: int = 0) -> Array:
    return sklearn.cluster.KMeans(k, n_init=runs, random_state=seed).fit(rows).cluster_centers_


def best_lloyd_sse(name: str, rows: Array, k: int) -> float:
    """The reference of every SSE ratio: the best of ten k-means++ runs."""
    return remembered(f"lloyd-{name}-{k}", lambda: sse(rows, lloyd(datasets.distinct(name, rows), k, 10)))


def em(rows: Array, k: int, covariance: str = "diag", seed: int = 0) -> Any:
    return sklearn.mixture.GaussianMixture(k, covariance_type=covariance, random_state=seed).fit(rows)


def sample(rows: Array, count: int, seed: int = 0) -> Array:
    return rows[np.random.default_rng(seed).choice(len(rows), min(count, len(rows)), replace=False)]


def faiss_centres(rows: Array, k: int, seed: int = 0, all_rows: bool = False) -> Array:
    import faiss

    options = {"max_points_per_centroid": len(rows)} if all_rows else {}
    model = faiss.Kmeans(rows.shape[1], k, seed=seed, min_points_per_centroid=1, **options)
    model.train(np.ascontiguousarray(rows, np.float32))
    return model.centroids


def pycle_decoder(rows: Array, k: int, size: int, seed: int = 0) -> Callable[[], Array]:
    """Sketch with pycle, as its documentation does, and return its CL-OMPR ready to run."""
    from pycle import compressive_learning, sketching

    np.random.seed(seed)
    covariance = sketching.estimate_Sigma(rows, 200, c=20, n0=min(len(rows), 5000))
    features = sketching.SimpleFeatureMap(
        "ComplexExponential", sketching.drawFrequencies("AR", rows.shape[1], size, covariance)
    )
    sketch = sketching.computeSketch(rows, features)

    def decode() -> Array:
        solver = compressive_learning.CLOMP_CKM(features, k, np.array([rows.min(0), rows.max(0)]), sketch)
        solver.fit_once()
        return solver.get_centroids()

    return decode


def decoded(
    rows: Array, k: int, seed: int, model: str = "kmeans", decoder: str = "auto", **plan: Any
) -> sketchmix.Model:
    """Our model, from the bytes of the sketch alone."""
    stored = sketchmix.sketch(rows, k, model=model, seed=seed, **plan).to_bytes()
    return sketchmix.Sketch.from_bytes(stored).decode(
        k, model=model, decoder=decoder, seed=seed, covariance=plan.get("covariance")
    )


def log_density(mixture: datasets.Mixture, rows: Array) -> float:
    terms = [
        ((rows - mean) ** 2 / variances + np.log(2 * np.pi * variances)).sum(1)
        for mean, variances in zip(mixture.means, mixture.variances, strict=True)
    ]
    return float(logsumexp(-0.5 * np.array(terms), axis=0).mean() - np.log(len(terms)))
