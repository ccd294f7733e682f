//! Robust sizes of columns and of clusters.

use crate::Pilot;
use crate::tuning::*;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use sketchmix_models::{Improve, KMeans, Points};

/// The value below which `share` of `values` lie. It reorders them.
fn quantile(values: &mut [f64], share: f64) -> f64 {
    let rank = ((values.len() as f64 * share) as usize).min(values.len() - 1);
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

/// How far most of `lengths` reach, and how far all but one in 4,000 do. Each is at least 1.
/// Rarer rows are left to the far shells.
pub(crate) fn bulk_and_extent(mut lengths: Vec<f64>) -> (f64, f64) {
    (quantile(&mut lengths, BULK_SHARE).max(1.0), quantile(&mut lengths, EXTENT_SHARE).max(1.0))
}

/// Each column's mean and deviation, with far values pulled in. A constant gives itself and zero.
pub(crate) fn column_spreads(pilot: &Pilot) -> (Vec<f64>, Vec<f64>) {
    let spread = |column: usize| {
        let measure = |count: usize| {
            let mut values: Vec<f64> = pilot.first(count)[column..].iter().step_by(pilot.width).copied().collect();
            let median = quantile(&mut values, 0.5);
            let mut gaps: Vec<f64> = values.iter().map(|value| (value - median).abs()).collect();
            let typical = quantile(&mut gaps, BULK_SHARE);
            let fence = if typical > 0.0 { 3.0 * typical } else { quantile(&mut gaps, 1.0) };
            let pulled = DVector::from_vec(values)
                .map(|value| ((value - median) / fence.max(f64::MIN_POSITIVE)).clamp(-1.0, 1.0));
            (median + fence * pulled.mean(), fence * pulled.variance().sqrt())
        };
        Some(measure(1024)).filter(|(_, deviation)| *deviation > 0.0).unwrap_or_else(|| measure(usize::MAX))
    };
    (0..pilot.width).into_par_iter().with_min_len(16).map(spread).unzip()
}

/// The norm of each point, and the norm beyond which one is far from the rest.
fn norms_and_fence(points: &DMatrix<f64>) -> (Vec<f64>, f64) {
    let norms: Vec<f64> = points.column_iter().map(|point| point.norm()).collect();
    let typical = quantile(&mut norms.clone(), BULK_SHARE);
    (norms, if typical > 0.0 { 4.0 * typical } else { f64::INFINITY })
}

/// `points` (one per column) without those far beyond the rest, which would each take a cluster.
pub(crate) fn bulk(points: &DMatrix<f64>) -> DMatrix<f64> {
    let (norms, fence) = norms_and_fence(points);
    points.select_columns(&(0..norms.len()).filter(|&index| norms[index] <= fence).collect::<Vec<_>>())
}

fn second_moment(points: &DMatrix<f64>) -> DMatrix<f64> {
    points * points.transpose() / points.ncols() as f64
}

/// The factors that shorten each of `points` to at most `slack` times the norm beyond which it is far.
pub(crate) fn shortenings(points: &DMatrix<f64>, slack: f64) -> Vec<f64> {
    let (norms, fence) = norms_and_fence(points);
    norms.iter().map(|norm| (slack * fence / norm).min(1.0)).collect()
}

/// The covariance of `points`, with the far ones pulled in.
pub(crate) fn robust_covariance(mut points: DMatrix<f64>) -> DMatrix<f64> {
    let factors = shortenings(&points, 1.0);
    points.column_iter_mut().zip(factors).for_each(|(mut point, factor)| point *= factor);
    let mean = points.column_mean();
    points.column_iter_mut().for_each(|mut point| point -= &mean);
    second_moment(&points)
}

/// The pooled covariance of `count` clusters of `points`, found by Lloyd's steps after `map`.
pub(crate) fn within_clusters(points: &DMatrix<f64>, map: &DMatrix<f64>, count: usize, seed: u64) -> DMatrix<f64> {
    let mapped = map * points;
    let tiles = Points::from_rows(mapped.as_slice(), mapped.nrows(), None);
    let mut centres = KMeans::seeded(&tiles, count, seed);
    centres.converge(&tiles, 6, 3e-3);
    let labels = centres.labels(mapped.as_slice());

    let (mut sums, mut sizes) = (DMatrix::zeros(points.nrows(), count), vec![0.0; count]);
    for (point, &label) in points.column_iter().zip(&labels) {
        sums.column_mut(label as usize).axpy(1.0, &point, 1.0);
        sizes[label as usize] += 1.0;
    }
    let mut residuals = points.clone();
    for (mut residual, &label) in residuals.column_iter_mut().zip(&labels) {
        residual.axpy(-1.0 / sizes[label as usize], &sums.column(label as usize), 1.0);
    }
    // Long residuals are shortened, so that heavy tails do not set the scale.
    let lengths: Vec<f64> = (map * &residuals).column_iter().map(|residual| residual.norm()).collect();
    let fence = 1.5 * quantile(&mut lengths.clone(), 0.7);
    if fence > 1e-7 * lengths.iter().sum::<f64>() / lengths.len() as f64 {
        residuals
            .column_iter_mut()
            .zip(lengths)
            .for_each(|(mut residual, length)| residual *= (fence / length).min(1.0));
    }
    second_moment(&residuals)
}

/// `within`, widened where `count` clusters lie far apart in many directions at once.
///
/// No ladder is long enough to find such clusters at their own scale, and a coarser one still parts them.
pub(crate) fn widened(within: DMatrix<f64>, total: &DMatrix<f64>, count: usize) -> DMatrix<f64> {
    if within.nrows() <= MANY_DIRECTIONS || count * count.min(within.nrows()) <= LADDER_REACH {
        return within;
    }
    let mut eigen = total.clone().symmetric_eigen();
    let mut variances = eigen.eigenvalues.as_slice().to_vec();
    let common = *variances.select_nth_unstable_by(MANY_DIRECTIONS, |a, b| b.total_cmp(a)).1;
    if common < 1e-12 * total.trace() {
        return within;
    }
    for (variance, axis) in eigen.eigenvalues.iter_mut().zip(eigen.eigenvectors.column_iter()) {
        *variance = (LEAST_SHARE * variance.min(common) - axis.dot(&(&within * axis))).max(0.0);
    }
    within + eigen.recompose()
}

/// The symmetric map from isotropic to shaped frequencies: `within`^(−`power`), scaled so that a
/// unit radius has ωᵀ·`within`·ω = 1 on average.
pub(crate) fn shaping(within: DMatrix<f64>, total: &DMatrix<f64>, power: f64) -> DMatrix<f64> {
    let size = within.nrows();
    let eigen = within.symmetric_eigen();
    let variance = |(axis, within): (usize, &f64)| {
        let axis = eigen.eigenvectors.column(axis);
        match axis.dot(&(total * axis)) {
            flat if flat <= 1e-12 * total.trace() => 0.0,
            // Clusters with no width along this axis need only be told apart.
            total if *within < 1e-20 * total + 1e-13 * eigen.eigenvalues.max() => 0.02 * total,
            // Single-precision decoding resolves about five decades.
            total => within.max(1e-10 * total),
        }
    };
    let variances = DVector::from_iterator(size, eigen.eigenvalues.iter().enumerate().map(variance));
    let widest = if variances.max() > 0.0 { variances.max() } else { 1.0 };
    let gains = variances.map(|variance| if variance > 0.0 { variance } else { widest }.powf(-power));
    let response = gains.zip_map(&variances, |gain, variance| gain * gain * variance).mean();
    let gains = gains / if response > 0.0 { response.sqrt() } else { 1.0 };
    &eigen.eigenvectors * DMatrix::from_diagonal(&gains) * eigen.eigenvectors.transpose()
}
