"""k-means under differential privacy, with a plan from bounds alone, beside diffprivlib."""

import sys
from typing import Any
from unittest.mock import MagicMock

import datasets
import numpy as np
from common import best_lloyd_sse, decoded, header, median, row, run_parts, sse
from datasets import Array

# diffprivlib's forest imports names that scikit-learn has dropped. Its KMeans does not need them.
sys.modules["diffprivlib.models.forest"] = MagicMock()
from diffprivlib.models import KMeans as PrivateKMeans  # noqa: E402


def ours(rows: Array, k: int, reference: float, **privacy: Any) -> float | str:
    def ratio(seed: int) -> float:
        try:
            return sse(rows, decoded(rows, k, seed, **privacy)["means"]) / reference
        except ValueError:
            return np.inf

    result = median(map(ratio, range(11)))
    return result if np.isfinite(result) else "refused"


def by_epsilon() -> None:
    header("median SSE ratio", "bounds", "epsilon", "ours, delta 1e-6", "ours, pure", "diffprivlib, pure")
    tables = [
        ("ckm0", datasets.ckm(0).draw(300_000, 0), 10),
        ("fashion10", datasets.load("fashion10"), 10),
        ("pixels", datasets.load("pixels"), 16),
    ]
    for name, rows, k in tables:
        reference, bounds = best_lloyd_sse(name, rows, k), (np.floor(rows.min()), np.ceil(rows.max()))
        for epsilon in [10, 1, 0.1, 0.01]:
            peers = (PrivateKMeans(k, epsilon=epsilon, bounds=bounds, random_state=seed).fit(rows) for seed in range(5))
            peer = median(sse(rows, model.cluster_centers_) / reference for model in peers)
            scores = [ours(rows, k, reference, epsilon=epsilon, delta=delta, bounds=bounds) for delta in (1e-6, 0.0)]
            row(
                name.removesuffix("0") if name == "ckm0" else name,
                f"{bounds[0]:g}:{bounds[1]:g}",
                f"{epsilon:g}",
                *scores,
                peer,
            )


if __name__ == "__main__":
    run_parts(by_epsilon)
