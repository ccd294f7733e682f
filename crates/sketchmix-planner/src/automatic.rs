//! The plan for a pilot.

use crate::ladder::ladder;
use crate::projection::{leading_subspace, varying_directions};
use crate::spread::{
    bulk, bulk_and_extent, column_spreads, robust_covariance, shaping, shortenings, widened, within_clusters,
};
use crate::tuning::*;
use crate::{Error, Pilot, PlanOptions, RadialLaw, estimate_variance};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use sketchmix_frequencies::{Frequencies, Law, Layout, MAX_FULL_MOMENT_COLUMNS, MAX_LIFTING, MAX_SIZE, Plan, Step};
use sketchmix_models::Kind;

/// The plan for the rows that `pilot` was drawn from.
pub fn plan(columns: Vec<String>, pilot: &Pilot, options: &PlanOptions) -> Result<Plan, Error> {
    let width = columns.len();
    options.check(width)?;
    if pilot.is_empty() || pilot.width != width {
        return Err(Error::NoRows);
    }
    let rank = rank(options, width, pilot.open_ended);
    let (origin, deviations) = column_spreads(pilot);
    let (units, unit_length) = column_scales(&deviations, rank == width, options);
    if let Some(column) = (0..width).find(|&column| !UNITS.contains(&units[column])) {
        return Err(Error::Unit { column: columns[column].clone(), deviation: deviations[column] });
    }
    let (mut points, sizes) = scaled_points(pilot, &origin, &units);
    let reach = if pilot.open_ended { OPEN_REACH } else { 1.0 };
    let (bulk_size, extent) = bulk_and_extent(sizes);

    let mut basis =
        (rank < width).then(|| leading_subspace(&points, &shortenings(&points, OUTLIER_SLACK), rank, options.seed));
    if let Some(basis) = &mut basis {
        points = basis.transpose() * points;
        // A direction without variance would hold only rounding, unless rows of another kind may follow.
        let kept = varying_directions(&points);
        if !(kept.is_empty() || pilot.open_ended) {
            (*basis, points) = (basis.select_columns(&kept), points.select_rows(&kept));
        }
    }
    let (is_exhaustive, rank) = (points.nrows() < rank, points.nrows());
    let (law, shape) = law_and_shape(&points, &units, unit_length, basis.as_ref(), options)?;
    let core_radius = ((8.0 * bulk_size).max(1.5 * extent) * reach).min(WIDEST_CORE / shape.amax()).max(8.0);

    let mut ladder = match law {
        Law::LogUniform { low, .. } if options.scale.is_none() => ladder(&(&shape * &points), low, reach, options),
        _ => DMatrix::zeros(rank, 0),
    };
    if let Some(size) = options.size.filter(|size| 4 * ladder.ncols() > *size) {
        ladder =
            ladder.select_columns(&(0..size / 4).map(|rung| rung * ladder.ncols() / (size / 4)).collect::<Vec<_>>());
    }
    let size = match options.size {
        Some(size) => size - ladder.ncols(),
        None => default_size(options, rank),
    };
    let layout =
        options.layout.unwrap_or(if matches!(law, Law::LogUniform { .. }) { Layout::Product } else { Layout::Dense });
    let mut frequencies = Frequencies::draw(law, layout, rank, size, options.seed);
    frequencies.extend(&ladder);
    let lifting = match lifting_size(options, width, rank) {
        count if count == 0 || is_exhaustive => DMatrix::zeros(0, 0),
        count => {
            &shape * Frequencies::draw(LIFTING_LAW, Layout::Dense, rank, count, Step::Lifting.seed(options.seed)).dense
        }
    };
    let input_scale = unit_length / shape[(0, 0)];
    Ok(Plan {
        origin,
        scales: units,
        basis,
        lifting,
        core_radius,
        components: options.components,
        standardize: options.standardize,
        smoothing: if law == Law::Weighted { input_scale * input_scale / rank as f64 } else { 0.0 },
        fitted_to_rows: true,
        ..Plan::new(columns, frequencies.mapped(&shape))
    })
}

/// The pilot's rows as columns, about `origin` and in `units`, and the largest magnitude in each.
fn scaled_points(pilot: &Pilot, origin: &[f64], units: &[f64]) -> (DMatrix<f64>, Vec<f64>) {
    let (rows, width) = (pilot.first(usize::MAX), pilot.width);
    let mut points = vec![0.0; rows.len()];
    let scale = |(point, row): (&mut [f64], &[f64])| {
        for ((scaled, value), (origin, unit)) in point.iter_mut().zip(row).zip(origin.iter().zip(units)) {
            *scaled = ((value - origin) / unit).clamp(-1e15, 1e15);
        }
        f64::from_bits(point.iter().fold(0, |most, value| value.abs().to_bits().max(most)))
    };
    let sizes =
        points.par_chunks_mut(width).zip(rows.par_chunks(width)).with_min_len(TASK_VALUES / width).map(scale).collect();
    (DMatrix::from_vec(width, rows.len() / width, points), sizes)
}

fn is_euclidean(model: Kind) -> bool {
    matches!(model, Kind::KMeans | Kind::Pca)
}

fn is_isotropic(options: &PlanOptions) -> bool {
    options.law != RadialLaw::Auto || options.scale.is_some() || options.separation.is_some()
}

/// Each column's unit, and the length in a user's `scale` that one such unit stands for.
fn column_scales(deviations: &[f64], keeps_all: bool, options: &PlanOptions) -> (Vec<f64>, f64) {
    let widest =
        Some(deviations.iter().copied().fold(0.0, f64::max)).filter(|widest| widest.is_normal()).unwrap_or(1.0);
    let own_units = options.standardize || !(is_euclidean(options.model) || is_isotropic(options));
    let unit = |&deviation: &f64| match deviation.is_normal() {
        true if own_units => deviation,
        // In a projection, raising small columns would let their noise displace real directions.
        true if !is_isotropic(options) && keeps_all => widest.min(deviation / NARROWEST_COLUMN),
        _ => widest,
    };
    (deviations.iter().map(unit).collect(), if options.standardize { 1.0 } else { widest })
}

/// How many directions are sketched.
fn rank(options: &PlanOptions, width: usize, open_ended: bool) -> usize {
    let count = options.components;
    let ((fewest, most), spanned) = (CENTRE_DIRECTIONS, count + SPARE_DIRECTIONS);
    let affordable = |size: usize| (size / (LEAST_PER_PARAMETER * count)).max(fewest);
    let wanted = match options.model {
        Kind::Pca if width > MAX_FULL_MOMENT_COLUMNS => 2 * spanned,
        // PCA then needs only the moments, so its features are made as cheap as a k-means plan's.
        Kind::Pca if spanned <= most && !is_isotropic(options) && !open_ended => spanned.max(fewest),
        Kind::Pca | Kind::Stable => width,
        // The first rows of a sorted stream do not show which directions will matter.
        Kind::KMeans if !is_isotropic(options) && !open_ended => {
            spanned.clamp(fewest, most).min(affordable(USUAL_SIZE))
        }
        // A likelihood needs variances, which lifting cannot restore, so it keeps as many directions as it can.
        _ => MAX_FULL_MOMENT_COLUMNS.min(affordable(4 * USUAL_SIZE)),
    };
    // Dropping a few directions saves too little to be worth their loss.
    if width <= wanted + wanted / 4 { width } else { wanted }
}

/// How many lifting frequencies a projection needs, if the clusters may span more directions than it has.
fn lifting_size(options: &PlanOptions, width: usize, rank: usize) -> usize {
    let is_needed = rank < width.min(options.components + SPARE_DIRECTIONS) && options.model != Kind::Pca;
    if is_needed { (3 * options.components).next_multiple_of(16).min(MAX_LIFTING / width) } else { 0 }
}

/// The law of the radii, and the map that takes its draws to frequencies for `points`.
fn law_and_shape(
    points: &DMatrix<f64>,
    units: &[f64],
    unit_length: f64,
    basis: Option<&DMatrix<f64>>,
    options: &PlanOptions,
) -> Result<(Law, DMatrix<f64>), Error> {
    let rank = points.nrows();
    let isotropic = |deviation: f64| DMatrix::from_diagonal_element(rank, rank, unit_length / deviation);
    let known = options.covariance.as_ref().map(|covariance| {
        let units = DVector::from_column_slice(units);
        let scaled = covariance.component_div(&(&units * units.transpose()));
        let projected = basis.map_or_else(|| scaled.clone(), |basis| basis.transpose() * &scaled * basis);
        shaping(projected.clone(), &projected, 0.5)
    });
    if let Some(separation) = options.separation {
        // The features' kernel has width s, and must fall to about 1/k over one separation.
        let width = separation / (2.0 * (std::f64::consts::E * options.components as f64).ln()).sqrt();
        return Ok(match known {
            Some(whitening) => (Law::Gaussian, whitening / width),
            None => (Law::Weighted, isotropic(width)),
        });
    }
    let (low, high) = match options.model {
        Kind::Stable => STABLE_BAND,
        Kind::Gllim => REGRESSION_BAND,
        _ => BAND,
    };
    let law = options.law.published().unwrap_or(Law::LogUniform { low, high });
    let shape = match (options.scale, known) {
        (Some(scale), _) => isotropic(scale),
        (None, Some(whitening)) => whitening,
        (None, None) if options.law != RadialLaw::Auto => {
            isotropic(estimate_variance(points, options.seed)?.sqrt() * unit_length)
        }
        (None, None) => cluster_shape(points, options),
    };
    Ok((law, shape))
}

/// Shapes frequencies to the clusters: fully for likelihood, and in part for k-means, which cares
/// little for narrow directions.
fn cluster_shape(points: &DMatrix<f64>, options: &PlanOptions) -> DMatrix<f64> {
    let rows = CLUSTERED_ROWS.max(16 * options.components).max(40 * points.nrows()).min(points.ncols());
    let sample = points.columns(0, rows).into_owned();
    let (points, total) = (bulk(&sample), robust_covariance(sample));
    let count = options.components.max(3).min(points.ncols().div_ceil(4));

    let within = within_clusters(&points, &DMatrix::identity(points.nrows(), points.nrows()), count, options.seed);
    if is_euclidean(options.model) {
        return shaping(widened(within, &total, count), &total, 0.25);
    }
    // A second look, in the first one's metric, separates clusters that a wide column hid.
    let within = within_clusters(&points, &shaping(within, &total, 0.25), count, options.seed);
    let wide = widened(within.clone(), &total, count);
    shaping(if wide.trace() < MOST_WIDENING * within.trace() { wide } else { within }, &total, 0.5)
}

/// A size that follows the number of parameters, as a product whose factors fill whole vectors.
pub(crate) fn default_size(options: &PlanOptions, rank: usize) -> usize {
    let (per_parameter, least) = match options.model {
        Kind::KMeans | Kind::Pca => CENTRES_SIZE,
        Kind::GmmFull | Kind::Gllim => FULL_SIZE,
        Kind::Stable => STABLE_SIZE,
        _ => MIXTURE_SIZE,
    };
    let components = if options.model == Kind::Pca { 1 } else { options.components };
    let wanted = (per_parameter * components * rank)
        .clamp(least, USUAL_SIZE)
        .max(LEAST_PER_PARAMETER * components * rank)
        .min(MAX_SIZE / 2);
    let side = (wanted / 2).isqrt().max((2 * rank).min(128)).next_multiple_of(16);
    2 * side * side
}
