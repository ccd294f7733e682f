"""Accuracy with defaults, from the sketch alone, beside the peers."""

from functools import partial

import datasets
import numpy as np
import sketchmix
import sklearn.cluster
from common import (
    KINDS,
    best_lloyd_sse,
    decoded,
    em,
    faiss_centres,
    header,
    lloyd,
    log_density,
    median,
    pycle_decoder,
    remembered,
    row,
    run_parts,
    sample,
    sse,
)
from datasets import Array

SEEDS = range(10)
PEER_SEEDS = range(3)
REAL = [
    ("fashion10", 10),
    ("fashion50", 10),
    ("fashion784", 10),
    ("pixels", 16),
    ("flights", 8),
    ("mfcc", 16),
    ("mfcc", 64),
]
HELD_OUT = [("weather", 8), ("patches", 16), ("scene", 12)]
# pycle's time grows steeply with k and d.
PYCLE_PARAMETERS = 100


def same_bytes(rows: Array, k: int, model: str) -> tuple[int, int]:
    """The size of our sketch file, and the float32 rows that would fill it."""
    size = len(sketchmix.sketch(rows, k, model=model).to_bytes())
    return size, size // (4 * rows.shape[1])


def kmeans_row(name: str, k: int) -> None:
    rows = datasets.load(name)
    reference, (size, count) = best_lloyd_sse(name, rows, k), same_bytes(rows, k, "kmeans")
    ours = [sse(rows, decoded(rows, k, seed)["means"]) / reference for seed in SEEDS]
    peers = {
        "kmeans": lambda seed: lloyd(datasets.distinct(name, rows), k, seed=seed),
        "minibatch": lambda seed: sklearn.cluster.MiniBatchKMeans(k, random_state=seed).fit(rows).cluster_centers_,
        "faiss": lambda seed: faiss_centres(rows, k, seed),
        f"sample{count}": lambda seed: lloyd(sample(rows, count, seed), k, 5, seed),
    }
    scores = [
        remembered(f"{peer}-{name}-{k}", lambda fit=fit: median(sse(rows, fit(seed)) for seed in PEER_SEEDS))
        / reference
        for peer, fit in peers.items()
    ]
    parameters = k * rows.shape[1]
    pycle = partial(remembered, f"pycle-{name}-{k}", lambda: sse(rows, pycle_decoder(rows, k, 10 * parameters)()))
    row(
        name,
        k,
        f"{size // 1000} KB",
        median(ours),
        max(ours),
        *scores,
        f"{pycle() / reference:.2f}" if parameters <= PYCLE_PARAMETERS else "",
    )


def kmeans() -> None:
    header(
        "SSE ratio",
        "k",
        "sketch",
        "ours",
        "our worst",
        "KMeans",
        "MiniBatchKMeans",
        "faiss",
        "Lloyd on a sample",
        "pycle",
    )
    for name, k in REAL + HELD_OUT:
        kmeans_row(name, k)


def many_centres() -> None:
    header("SSE over one KMeans run's", "k", "sketch", "ours", "faiss")
    for name, k in [("fashion50", 64), ("fashion784", 64), ("fashion10", 256), ("fashion50", 256), ("fashion784", 256)]:
        rows = datasets.load(name)
        peers = remembered(
            f"many-{name}-{k}",
            lambda rows=rows, k=k: [sse(rows, fit(rows.astype(np.float32), k)) for fit in (lloyd, faiss_centres)],
        )
        ours = sse(rows, decoded(rows, k, 0)["means"])
        row(name, k, f"{same_bytes(rows, k, 'kmeans')[0] / 1e6:.1f} MB", ours / peers[0], peers[1] / peers[0])


def mixture_row(name: str, k: int, covariance: str) -> None:
    rows = datasets.load(name)
    single, full = remembered(
        f"em-{name}-{k}-{covariance}",
        lambda: [em(datasets.distinct(name, rows), count, covariance).score(rows) for count in (1, k)],
    )
    size, count = same_bytes(rows, k, KINDS[covariance])
    ours = [decoded(rows, k, seed, KINDS[covariance]).scores(rows).mean() for seed in SEEDS]
    sampled = remembered(
        f"em-sample{count}-{name}-{k}-{covariance}",
        lambda: median(em(sample(rows, count, seed), k, covariance, seed).score(rows) for seed in PEER_SEEDS),
    )
    row(
        name,
        k,
        covariance,
        f"{size // 1000} KB",
        *((float(score) - single) / (full - single) for score in (median(ours), min(ours), sampled)),
    )


def mixtures() -> None:
    header("likelihood share", "k", "covariance", "sketch", "ours", "our worst", "EM on a sample")
    for name, k in [("fashion10", 10), ("fashion50", 10), ("flights", 8), ("mfcc", 16), *HELD_OUT]:
        mixture_row(name, k, "diag")
    for name, k in [("fashion10", 10), ("mfcc", 16), *HELD_OUT]:
        mixture_row(name, k, "full")
    mixture_row("fashion10", 10, "tied")
    mixture_row("fashion10", 10, "spherical")


def synthetic() -> None:
    header("data", "rows", "score", "median", "worst")
    ratios = []
    for seed in range(20):
        rows = datasets.ckm(seed).draw(300_000, seed)
        ratios.append(sse(rows, decoded(rows, 10, seed)["means"]) / best_lloyd_sse(f"ckm{seed}", rows, 10))
    row("ckm, 20 seeds", "3e5", "SSE ratio", f"{median(ratios):.4f}", f"{max(ratios):.4f}")
    for k, count in [(5, 300_000), (20, 300_000), (20, 3_200_000)]:
        divergences = []
        for seed in SEEDS:
            truth = datasets.gmm(seed, k=k)
            fresh = truth.draw(300_000, seed + 1000)
            divergences.append(
                log_density(truth, fresh) - decoded(truth.draw(count, seed), k, seed, "gmm").scores(fresh).mean()
            )
        row(f"gmm, k = {k}", f"{count:.1e}", "KL", f"{median(divergences):.1e}", f"{max(divergences):.1e}")
    for d, k in [(10, 256), (4096, 10)]:
        truth = datasets.ckm(0, d, k)
        rows = truth.draw(300_000 if d == 10 else 20_000, 0).astype(np.float32)
        row(
            f"ckm, d = {d}, k = {k}",
            f"{len(rows):.0e}",
            "SSE over the true centres'",
            f"{sse(rows, decoded(rows, k, 0)['means']) / sse(rows, truth.means):.4f}",
            "",
        )


if __name__ == "__main__":
    run_parts(kmeans, many_centres, mixtures, synthetic)
