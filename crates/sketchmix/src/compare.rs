//! Whether two sketches differ beyond sampling noise.
//!
//! Features are strongly correlated, so no χ² table applies. The null is simulated instead, by
//! Gaussian multipliers on draws from the density of the two sketches together.

use crate::Error;
use crate::decode::density::Density;
use crate::decode::space::Space;
use crate::decode::summary::{moment_noise, row_squares, scale_rows};
use nalgebra::{DMatrix, DVector};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use sketchmix_atoms::{Probe, Waves};
use sketchmix_models::Kind;
use sketchmix_privacy::Guarantee;
use sketchmix_simd::{Isa, Panel};
use sketchmix_sketch::Sketch;

const DRAWS: usize = 384;
const SIMULATIONS: usize = 1999;

/// The outcome of [`compare`].
#[derive(Clone, Debug, serde::Serialize)]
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
    if !(0.001..=0.5).contains(&level) {
        return Err(Error::Options(format!("the level is {level}, but must be between 0.001 and 0.5")));
    }
    first.check_plan(second)?;
    if first.rows().min(second.rows()) < 2 {
        return Err(Error::Refused("each sketch needs at least two rows to be compared".into()));
    }
    let mut pooled = first.clone();
    if first != second {
        pooled.merge(second)?;
    }
    let density = rayon::scope(|_| Density::decode(&Space::principal(&pooled), Kind::KMeans, 8, 0).0);
    let sampling = 1.0 / first.effective_rows() + 1.0 / second.effective_rows();
    let privacy: f64 =
        [first, second].into_iter().filter_map(Guarantee::of).map(|guarantee| guarantee.noise_level.powi(2)).sum();
    let (values, size) = (pooled.values(), pooled.plan().frequencies.size() as f64);
    let expected =
        sampling * values.iter().map(|value| (1.0 - value.norm_sqr()).max(0.0)).sum::<f64>() / size + privacy + 1e-11;
    let observed = first.values().iter().zip(second.values()).map(|(a, b)| (a - b).norm_sqr()).sum::<f64>() / size;

    let (mut columns, largest_shift) = column_changes(first, second, &pooled, &density, sampling);
    let random = &mut ChaCha8Rng::seed_from_u64(0);
    let (fluctuations, mut shifts) = simulate(&pooled, &density, random);
    // Laplace noise has the heavier tails of the two kinds, and its squares have this deviation.
    let privacy_deviation = privacy * (2.5 / size).sqrt();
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
    density: &Density,
    sampling: f64,
) -> (Vec<ColumnChange>, f64) {
    let [before, after, both] =
        [first, second, pooled].map(|sketch| (sketch.moments().mean(), sketch.moments().variances()));
    let privacy = moment_noise(first).powi(2) + moment_noise(second).powi(2);
    let (kurtoses, hidden) = (kurtoses(density), density.leftover.variances());
    let mut largest_shift = 0.0_f64;
    let change = |(index, name): (usize, &String)| {
        // The floor is what rounding leaves of a constant column.
        let variance = both.1[index].max(1e-6 * both.0[index].powi(2)).max(1e-30);
        let gap = after.0[index] - before.0[index];
        let mean_score = gap.abs() / (variance * sampling + privacy).sqrt();
        let spread_error = (variance * variance * (kurtoses[index] - 1.0).max(0.5) * sampling + 5.0 * privacy).sqrt();
        // Outside the projection the tails are unknown, and with them the error of a variance.
        let is_seen = hidden[index] < 0.5 * variance * pooled.plan().scales[index].powi(2);
        let spread_score = if is_seen { (after.1[index] - before.1[index]).abs() / spread_error } else { 0.0 };
        let spread_ratio = (after.1[index].max(1e-12 * variance) / before.1[index].max(1e-12 * variance)).sqrt();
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

fn kurtoses(density: &Density) -> DVector<f64> {
    let mean = density.mean();
    let moment = |of: fn(f64, f64) -> f64| -> DVector<f64> {
        let part = |blob: &crate::decode::summary::Blob| {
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

/// Under the null, for each simulation: the summed squared features less their expectation, and the
/// largest standardised column mean, both for unit sampling variance.
fn simulate(pooled: &Sketch, density: &Density, random: &mut ChaCha8Rng) -> (Vec<f64>, Vec<f64>) {
    let (plan, isa) = (pooled.plan(), Isa::best());
    let mut rows =
        scale_rows(density.sample(DRAWS, random), &plan.scales.iter().map(|scale| scale.recip()).collect::<Vec<_>>());
    let points: DMatrix<f64> = plan.basis.as_ref().map_or_else(|| rows.clone(), |basis| basis.transpose() * &rows);
    let (probe, mut waves, count) = (Probe::new(&plan.frequencies), Waves::default(), rows.ncols());
    waves.set(&probe, points.as_slice().chunks_exact(points.nrows()));
    let negated_mean = probe.spectrum(&pooled.values().iter().map(|value| -value).collect::<Vec<_>>());
    let mut unit_envelope = vec![0.0; probe.slots()];
    probe.slot_indices().for_each(|slot| unit_envelope[slot] = 1.0);
    let centred = |index: usize| {
        let mut features = negated_mean.clone();
        waves.add_to(&probe, index, &unit_envelope, 1.0, &mut features);
        features
    };
    let features: Vec<Panel> = (0..count).map(centred).collect();
    // The diagonal's sum is known exactly, so only the pairs are simulated.
    let pairs =
        |row: usize| features[..row].iter().map(|other| isa.dot(other.as_slice(), features[row].as_slice())).collect();
    let products: Vec<Vec<f64>> = (0..count).into_par_iter().map(pairs).collect();
    let gram = Panel::from_fn(count, count, |row, column| {
        products[row].get(column).map_or(0.0, |product| (2.0 * product / count as f64) as f32)
    });

    for mut column in rows.row_iter_mut() {
        column.add_scalar_mut(-column.mean());
        column /= column.norm().max(f64::MIN_POSITIVE);
    }
    let multipliers = Panel::<f32>::from_fn(SIMULATIONS, count, |_, _| random.sample(StandardNormal));
    let (mut images, mut means) = (Panel::default(), Panel::default());
    isa.multiply(&multipliers, &gram, &mut images);
    isa.multiply(
        &multipliers,
        &Panel::from_fn(count, rows.nrows(), |draw, column| rows[(column, draw)] as f32),
        &mut means,
    );
    let outcome = |index: usize| {
        (
            isa.dot(images.row(index), multipliers.row(index)),
            means.row(index).iter().fold(0.0, |most, mean| f64::from(mean.abs()).max(most)),
        )
    };
    (0..SIMULATIONS).map(outcome).unzip()
}
