//! Whether two sketches differ beyond sampling noise.

use crate::Error;
use crate::null::simulate;
use crate::tuning::*;
use nalgebra::DVector;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use sketchmix_density::algebra::row_squares;
use sketchmix_density::{Blob, Blobs, Density, Frame};
use sketchmix_models::Kind;
use sketchmix_sketch::Sketch;

/// The outcome of [`compare`].
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The root mean square difference of the features.
    pub distance: f64,
    /// The distance typical of two samples of one distribution.
    pub noise: f64,
    /// How often two such samples differ this much, in their features or in a column's mean. At least 0.0005.
    pub p_value: f64,
    /// Whether `p_value` is within the level asked for.
    pub differs: bool,
    /// Every column, the most changed first.
    pub columns: Vec<ColumnChange>,
}

/// How one column changed from the first sketch to the second.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct ColumnChange {
    /// The column's name.
    pub name: String,
    /// The change in its mean, in standard deviations.
    pub shift: f64,
    /// The ratio of its standard deviations.
    pub spread_ratio: f64,
    /// The larger of those two changes, in standard errors. Only the mean counts for a column that the
    /// plan's projection mostly leaves out.
    pub z_score: f64,
    /// Whether the sketches differ and this column's change is beyond noise.
    pub moved: bool,
}

/// Tests whether two sketches of independent rows come from one distribution. A share `level` of such pairs is flagged.
pub fn compare(first: &Sketch, second: &Sketch, level: f64) -> Result<Comparison, Error> {
    if !LEVELS.contains(&level) {
        return Err(Error::Level(level));
    }
    first.check_plan(second)?;
    if first.rows().min(second.rows()) < 2 {
        return Err(Error::FewRows { rows: first.rows().min(second.rows()) });
    }
    let mut pooled = first.clone();
    if first != second {
        pooled.merge(second)?;
    }
    let density = Density::best_effort(Frame::principal(&pooled)?, Kind::KMeans, NULL_COMPONENTS, 0);
    let density = density.for_distances();
    let sampling = 1.0 / first.effective_rows() + 1.0 / second.effective_rows();
    let privacy = first.privacy_variance() + second.privacy_variance();
    let (values, size) = (pooled.values(), pooled.plan().frequencies.size() as f64);
    let expected = sampling * values.iter().map(|value| (1.0 - value.norm_sqr()).max(0.0)).sum::<f64>() / size
        + privacy
        + ROUNDING;
    let observed = first.values().iter().zip(second.values()).map(|(a, b)| (a - b).norm_sqr()).sum::<f64>() / size;

    let (mut columns, largest_shift) = column_changes(first, second, &pooled, density, sampling);
    let random = &mut ChaCha8Rng::seed_from_u64(0);
    let (fluctuations, mut shifts) = simulate(&pooled, density, random);
    let privacy_deviation = privacy * (SQUARED_NOISE_VARIANCE / size).sqrt();
    let distance = |fluctuation: f64| {
        expected + sampling * fluctuation / size + privacy_deviation * random.sample::<f64, _>(StandardNormal)
    };
    let mut distances: Vec<f64> = fluctuations.into_iter().map(distance).collect();
    let pairs: Vec<(f64, f64)> = distances.iter().copied().zip(shifts.iter().copied()).collect();
    distances.sort_by(f64::total_cmp);
    shifts.sort_by(f64::total_cmp);

    // The two tests are joined by the smaller of their tail counts, which the same simulations calibrate.
    let tail = |sorted: &[f64], value: f64| sorted.len() - sorted.partition_point(|&other| other < value);
    let rarity = |(distance, shift): (f64, f64)| tail(&distances, distance).min(tail(&shifts, shift));
    let own = rarity((observed, largest_shift));
    let p_value = (1 + pairs.into_iter().filter(|&pair| rarity(pair) <= own).count()) as f64 / (SIMULATIONS + 1) as f64;
    let differs = p_value <= level;
    // A column has two chances to stand out, so each gets half the level.
    let threshold = shifts[((1.0 - level / 2.0) * SIMULATIONS as f64) as usize];
    columns.iter_mut().for_each(|column| column.moved = differs && column.z_score > threshold);
    columns.sort_by(|a, b| b.z_score.total_cmp(&a.z_score));
    Ok(Comparison { distance: observed.sqrt(), noise: expected.sqrt(), p_value, differs, columns })
}

/// Each column's change, and the largest shift of a mean in standard errors.
fn column_changes(
    first: &Sketch,
    second: &Sketch,
    pooled: &Sketch,
    density: &Blobs,
    sampling: f64,
) -> (Vec<ColumnChange>, f64) {
    let moments = [first, second, pooled].map(Sketch::moments);
    let [mean_before, mean_after, pooled_mean] = moments.each_ref().map(|moments| moments.mean());
    let [variance_before, variance_after, pooled_variance] = moments.each_ref().map(|moments| moments.variances());
    let privacy = first.moment_noise().powi(2) + second.moment_noise().powi(2);
    let (kurtoses, hidden) = (kurtoses(density), density.leftover.variances());
    let mut largest_shift = 0.0_f64;
    let change = |(index, name): (usize, &String)| {
        // The floor is what rounding leaves of a constant column.
        let variance = pooled_variance[index].max(1e-6 * pooled_mean[index].powi(2)).max(1e-30);
        let gap = mean_after[index] - mean_before[index];
        let mean_score = gap.abs() / (variance * sampling + privacy).sqrt();
        let spread_error = (variance * variance * (kurtoses[index] - 1.0).max(0.5) * sampling + 5.0 * privacy).sqrt();
        // Outside the projection the tails are unknown, and with them the error of a variance.
        let is_seen = hidden[index] < 0.5 * variance * pooled.plan().scales[index].powi(2);
        let spread_score =
            if is_seen { (variance_after[index] - variance_before[index]).abs() / spread_error } else { 0.0 };
        let spread_ratio =
            (variance_after[index].max(1e-12 * variance) / variance_before[index].max(1e-12 * variance)).sqrt();
        largest_shift = largest_shift.max(mean_score);
        ColumnChange {
            name: name.clone(),
            shift: gap / variance.sqrt(),
            spread_ratio,
            z_score: mean_score.max(spread_score),
            moved: false,
        }
    };
    (pooled.plan().columns.iter().enumerate().map(change).collect(), largest_shift)
}

fn kurtoses(density: &Blobs) -> DVector<f64> {
    let mean = density.mean();
    let moment = |of: fn(f64, f64) -> f64| -> DVector<f64> {
        let part = |blob: &Blob| {
            (&blob.mean - &mean)
                .zip_map(&(row_squares(&blob.spread) + density.leftover.variances()), |gap, variance| {
                    blob.weight * of(gap * gap, variance)
                })
        };
        density.blobs.iter().map(part).sum()
    };
    let fourth = moment(|square, variance| square * square + 6.0 * square * variance + 3.0 * variance * variance);
    fourth.zip_map(&moment(|square, variance| square + variance), |fourth, second| {
        if second > 0.0 { fourth / (second * second) } else { 3.0 }
    })
}
