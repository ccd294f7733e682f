"""The other models, and the experiments of the compressive learning papers."""

import datasets
import numpy as np
import sketchmix
from common import (
    ROOT,
    best_lloyd_sse,
    decoded,
    em,
    header,
    lloyd,
    log_density,
    median,
    remembered,
    row,
    run_parts,
    sample,
    sse,
    timed,
)
from datasets import Array
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

SEEDS = range(5)


def stable_errors(seed: int, count: int, **options: object) -> list[float]:
    """The largest errors in alpha, weight, mean and relative dispersion, and the time of the fit."""
    rows, means, dispersions = datasets.stable(seed, count)
    seconds, model = timed(lambda: decoded(rows, 3, seed, "stable", **options))
    ours, true = linear_sum_assignment(cdist(model["means"], means))
    gaps = [
        model["alphas"][ours] - datasets.STABLE_ALPHAS[true],
        model["weights"] - 1 / 3,
        model["means"][ours] - means[true],
        model["dispersions"][ours] / dispersions[true] - 1,
    ]
    return [float(np.abs(gap).max()) for gap in gaps] + [seconds]


def known_divergence(seed: int) -> float:
    """The true mixture is a unit one under a random linear map, which changes no KL."""
    random = np.random.default_rng(seed)
    factor = np.linalg.cholesky(np.cov(random.normal(size=(10, 30))))
    truth = datasets.Mixture(datasets.gmm(seed).means, np.ones((10, 10)))
    rows, fresh = truth.draw(300_000, seed), truth.draw(300_000, seed + 1000)
    model = decoded(rows @ factor.T, 10, seed, "gmm-known", covariance=factor @ factor.T)
    return log_density(truth, fresh) - float(model.scores(fresh @ factor.T).mean() + np.log(np.diag(factor)).sum())


def regression_excess(seed: int, d: int, k: int) -> float:
    rows, best = datasets.folded(seed, 200_000, d, k)
    (train, test), best = np.split(rows, 2), best[100_000:]
    predicted = sketchmix.GllimRegressor(k, random_state=seed).fit(train[:, :d], train[:, d:]).predict(test[:, :d])
    return float(np.mean((predicted - test[:, d:]) ** 2) / np.mean((best - test[:, d:]) ** 2))


def models() -> None:
    header("model and data", "measure", "median", "worst")
    errors = np.array([stable_errors(seed, 1_000_000) for seed in range(10)])
    for name, column in zip(
        ["alpha error", "weight error", "mean error", "relative dispersion error", "seconds"], errors.T, strict=True
    ):
        row("stable, 1e6 rows", name, f"{median(column):.4f}", f"{column.max():.4f}")
    divergences = [known_divergence(seed) for seed in range(10)]
    row("gmm-known, d = k = 10, 3e5 rows", "KL", f"{median(divergences):.1e}", f"{max(divergences):.1e}")
    for d, k in [(2, 2), (2, 8), (6, 2), (6, 8)]:
        ratios = [regression_excess(seed, d, k) for seed in range(10)]
        row(
            f"gllim, folded, d = {d}, k = {k}, 1e5 rows",
            "test error over the true model's",
            median(ratios),
            max(ratios),
        )
    for name in ["fashion50", "fashion784"]:
        rows = datasets.load(name)
        covariance = np.cov(rows.T)
        components = [decoded(rows, 10, seed, "pca")["components"] for seed in SEEDS]
        shares = [
            np.trace(axes @ covariance @ axes.T) / np.linalg.eigvalsh(covariance)[-10:].sum() for axes in components
        ]
        row(
            f"pca, {name}, 10 components",
            "share of exact PCA's variance",
            f"{median(shares):.6f}",
            f"{min(shares):.6f}",
        )


def succeeds(kind: str, seed: int, **options: object) -> bool:
    """SSE under twice that of the true centres, KL under 0.05, or stable parameters within 0.2."""
    try:
        if kind == "stable":
            return max(stable_errors(seed, 100_000, **options)[:3]) < 0.2
        truth = datasets.ckm(seed) if kind == "kmeans" else datasets.gmm(seed)
        rows = truth.draw(100_000, seed)
        model, some = decoded(rows, 10, seed, kind, **options), rows[:10_000]
        return (
            sse(some, model["means"]) < 2 * sse(some, truth.means)
            if kind == "kmeans"
            else log_density(truth, some) - model.scores(some).mean() < 0.05
        )
    except ValueError:
        return False


def transition() -> None:
    ratios = [1, 1.5, 2, 3, 5, 10, 20, 40]
    header("successes of 10, by m/(kd)", "decoder", "layout", *map(str, ratios))
    for kind, parameters in [("kmeans", 100), ("gmm", 100), ("stable", 30)]:
        for decoder in ["clompr", "auto"]:
            for layout in ["dense", "product"]:
                counts = [
                    sum(
                        succeeds(kind, seed, size=int(ratio * parameters), layout=layout, decoder=decoder)
                        for seed in range(10)
                    )
                    for ratio in ratios
                ]
                row(kind, decoder, layout, *counts)


def divergence_by_rows() -> None:
    import matplotlib.pyplot as plt

    counts, decoders = [1000, 10_000, 100_000, 1_000_000], ["clomp", "clompr", "split", "auto"]
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True, layout="constrained")
    header("median KL", "rows", *decoders, "EM")
    for axis, (k, size) in zip(axes, [(5, 500), (20, 2000)], strict=True):
        table = []
        for count in counts:
            results = []
            for seed in SEEDS:
                truth = datasets.gmm(seed, k=k)
                rows, fresh = truth.draw(count, seed), truth.draw(100_000, seed + 1000)
                scores = [
                    decoded(rows, k, seed, "gmm", decoder, size=size, layout="dense").scores(fresh).mean()
                    for decoder in decoders
                ]
                peer = remembered(
                    f"em-gmm-{k}-{count}-{seed}", lambda rows=rows, k=k, fresh=fresh: em(rows, k).score(fresh)
                )
                results.append(log_density(truth, fresh) - np.array([*scores, peer]))
            table.append(np.median(results, axis=0))
            row(f"k = {k}, m = {size}", f"{count:.0e}", *(f"{value:.1e}" for value in table[-1]))
        axis.loglog(counts, table, "o-", label=["CL-OMP", "CL-OMPR", "splitting", "default", "EM"])
        axis.set(title=f"k = {k}, m = {size}", xlabel="rows")
    axes[0].set_ylabel("KL divergence")
    axes[0].legend()
    figure.savefig(ROOT / "docs/images/divergence.png", dpi=90)


def separated(seed: int, separation: float, d: int = 5, k: int = 5) -> Array:
    means = np.random.default_rng(seed).normal(size=(k, d))
    return means * separation / np.sort(cdist(means, means), axis=1)[:, 1].min()


def separation() -> None:
    sizes = [25, 35, 50, 70, 100, 140, 200, 280, 400, 560, 800, 1600, 3200]
    header("least distance between means", "least m for 8 of 10 recoveries")
    for distance in [1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 10.0]:

        def recovered(seed: int, size: int, distance: float = distance) -> bool:
            means = separated(seed, distance)
            rows = datasets.Mixture(means, np.ones_like(means)).draw(100_000, seed)
            try:
                model = decoded(
                    rows, 5, seed, "gmm-known", "clompr", size=size, separation=distance, covariance=np.eye(5)
                )
            except ValueError:
                return False
            return bool(cdist(means, model["means"]).min(1).max() < 0.25)

        enough = (size for size in sizes if sum(recovered(seed, size) for seed in range(10)) >= 8)
        row(f"{distance:g}", next(enough, f"over {sizes[-1]}"))


def applications() -> None:
    rows = datasets.load("mfcc")
    header("64 diagonal Gaussians on mfcc", "mean log density")
    row(
        "sketch of all rows, m = 10,000",
        median(decoded(rows, 64, seed, "gmm", size=10_000).scores(rows).mean() for seed in range(3)),
    )
    for count in [3333, 300_000]:
        row(
            f"EM on {count:,} rows",
            remembered(f"em-background-{count}", lambda count=count: em(sample(rows, count), 64).score(rows)),
        )
    print()
    rows, labels = datasets.load("spectral"), datasets.fashion_labels()
    reference = best_lloyd_sse("spectral", rows, 10)
    header("k-means on spectral", "SSE ratio", "adjusted Rand index")
    for name, fit in {
        "default decoder, m = 1000": lambda seed: decoded(rows, 10, seed, size=1000)["means"],
        "CL-OMPR, m = 1000": lambda seed: decoded(rows, 10, seed, decoder="clompr", size=1000)["means"],
        "KMeans, one run": lambda seed: lloyd(rows, 10, seed=seed),
    }.items():
        fits = [fit(seed) for seed in SEEDS]
        row(
            name,
            median(sse(rows, centres) / reference for centres in fits),
            median(adjusted_rand_score(labels, cdist(rows, centres).argmin(1)) for centres in fits),
        )


if __name__ == "__main__":
    run_parts(models, transition, divergence_by_rows, separation, applications)
