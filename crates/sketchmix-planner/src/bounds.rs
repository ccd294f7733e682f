//! The plan for a private sketch, made from public facts alone.

use crate::tuning::*;
use crate::{BadOption, Error, PlanOptions, Quantity};
use nalgebra::{DMatrix, DVector};
use sketchmix_frequencies::{Frequencies, Law, Layout, MAX_FULL_MOMENT_COLUMNS, Plan};
use sketchmix_models::Kind;

/// A plan from each column's (low, high) `bounds`, which it maps to [−1, 1].
///
/// `noise` gives, for a size, the expected deviation of the privacy noise on a mean feature. The
/// more noise, the smaller the sketch and the coarser its frequencies. `is_pure` means that δ is 0.
pub fn plan_from_bounds(
    columns: Vec<String>,
    bounds: &[(f64, f64)],
    options: &PlanOptions,
    is_pure: bool,
    noise: impl Fn(usize) -> f64,
) -> Result<Plan, Error> {
    let width = columns.len();
    options.check(width)?;
    if options.separation.is_some() {
        return Err(BadOption::SeparationWithBounds.into());
    }
    if width > MAX_FULL_MOMENT_COLUMNS {
        return Err(Error::Limit { what: Quantity::BoundedColumns, value: width, limit: MAX_FULL_MOMENT_COLUMNS });
    }
    let (origin, scales): (Vec<f64>, Vec<f64>) = column_bounds(bounds, width)?
        .iter()
        .map(|(low, high)| (low / 2.0 + high / 2.0, high / 2.0 - low / 2.0))
        .unzip();

    // Take the largest size whose noise stays tolerable, but enough to determine the centres.
    let most = crate::automatic::default_size(options, width);
    let least = (PRIVATE_PER_PARAMETER * options.components * width).max(LEAST_PRIVATE_SIZE).min(most);
    let tolerable = if is_pure { LAPLACE_NOISE } else { GAUSSIAN_NOISE };
    let fitting = PRIVATE_SIDES
        .step_by(4)
        .map(|side| 2 * side * side)
        .filter(|&size| (least..=most).contains(&size) && noise(size) <= tolerable)
        .max();
    let size = options.size.or(fitting).unwrap_or(least);

    // k-means cares for the columns with wide bounds, so the others get lower frequencies.
    let widest = scales.iter().copied().fold(0.0, f64::max);
    let relative = DVector::from_fn(width, |column, _| {
        if options.model == Kind::KMeans { (scales[column] / widest).max(NARROWEST_BOUNDS).sqrt() } else { 1.0 }
    });
    let shape = DMatrix::from_diagonal(&(&relative * ((width as f64).sqrt() / relative.norm())));
    let guess = BOUNDED_SPREAD * (options.components as f64).powf(-1.0 / width.max(2) as f64);
    let deviation = options.scale.map_or(guess, |scale| scale / widest);
    // The band ends before a cluster's modulus sinks into the noise.
    let high = 0.7 * (-2.0 * noise(size).clamp(1e-4, 0.3).ln()).sqrt();
    let law = options.law.published().unwrap_or(Law::LogUniform { low: BAND.0, high });
    let layout = options.layout.unwrap_or(if size >= 8 * width * width { Layout::Product } else { Layout::Dense });
    let frequencies = Frequencies::draw(law, layout, width, size, options.seed).mapped(&(shape / deviation));
    Ok(Plan { origin, scales, core_radius: 1.0, components: options.components, ..Plan::new(columns, frequencies) })
}

/// Checks `bounds`, which are one range for all columns or one each, and returns one each.
pub fn column_bounds(bounds: &[(f64, f64)], width: usize) -> Result<Vec<(f64, f64)>, Error> {
    if bounds.len() != 1 && bounds.len() != width {
        return Err(BadOption::BoundsCount { bounds: bounds.len(), columns: width }.into());
    }
    if let Some(&(low, high)) = bounds.iter().find(|(low, high)| !(low < high && (high - low).is_normal())) {
        return Err(BadOption::BoundsRange { low, high }.into());
    }
    Ok(bounds.iter().cycle().take(width).copied().collect())
}
