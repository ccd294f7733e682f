//! Coordinates to decode in, and the sketch expressed in them.

use crate::Refusal;
use crate::algebra::{factorise, inverse_row_norms, row_squares, scale_rows};
use crate::blobs::{Blob, Leftover};
use crate::moments::{covariance, denoised, scaled_covariance, summarise};
use crate::tuning::RESOLUTION_FREQUENCIES;
use nalgebra::{DMatrix, DVector, DVectorView};
use num_complex::Complex64;
use sketchmix_clompr::{Component, Measurements, Noise};
use sketchmix_frequencies::{Frequencies, Plan};
use sketchmix_sketch::{Moments, Sketch};
use std::sync::Arc;

/// The unit of each column, in a frame that keeps to the input's own axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Units {
    /// Its standard deviation.
    Deviations,
    /// The largest of those, so that round atoms stay round.
    Common,
    /// The size of its bulk, which heavy tails do not inflate.
    Bulk,
}

/// A sketch's rows as coordinates t, where a row is origin + mean + spread·t, and its features in those.
#[derive(Clone, Debug)]
pub struct Frame {
    pub(crate) sketch: Arc<Sketch>,
    /// The rows being decoded, as one Gaussian whose weight is their share.
    pub(crate) whole: Blob,
    pub(crate) leftover: Leftover,
    /// Rows beyond the core, one Gaussian per shell. Their features are already subtracted.
    pub(crate) far: Vec<Blob>,
    pub(crate) measurements: Measurements,
}

impl Frame {
    /// White coordinates of the core's rows.
    pub fn principal(sketch: &Sketch) -> Result<Self, Refusal> {
        let (plan, total) = (sketch.plan(), sketch.weight());
        if sketch.rows() == 0 || total <= 0.0 {
            return Err(Refusal::NoRows { skipped: sketch.sums().skipped });
        }
        let shells = &sketch.sums().shells;
        // If the rows have moved out of the core, the heaviest shell takes its place.
        let heaviest = shells.iter().max_by(|a, b| a.1.weight.total_cmp(&b.1.weight)).map_or(0, |(&index, _)| index);
        let mut core = Moments::zero(plan);
        shells.range(..=heaviest).for_each(|(_, shell)| core.add_scaled(shell, 1.0));
        let (whole, leftover) = summarise(&core, plan, denoised(covariance(&core, plan), sketch));
        let mut values = sketch.sums().features.clone();
        let mut far = Vec::new();
        for shell in shells.range(heaviest + 1..).map(|(_, shell)| shell).filter(|shell| shell.weight > 0.0) {
            let blob = summarise(shell, plan, covariance(shell, plan)).0;
            let decays = frequencies_along(plan, &blob.spread).to_matrix();
            for ((value, phase), decay) in values.iter_mut().zip(phases(plan, &blob.mean)).zip(decays.column_iter()) {
                *value -= Complex64::from_polar(blob.weight * (-0.5 * decay.norm_squared()).exp(), phase);
            }
            far.push(Blob { weight: blob.weight / total, ..blob });
        }
        values.iter_mut().for_each(|value| *value /= core.weight);
        let identity = DMatrix::identity(whole.spread.ncols(), whole.spread.ncols());
        let whole = Blob { weight: core.weight / total, ..whole };
        Ok(Self { far, leftover, ..Self::around(Arc::new(sketch.clone()), whole, identity, values) })
    }

    /// All the sketch's rows, along the input's own columns. Constant columns are left out.
    ///
    /// This takes every second moment, which the sketch of a wide table lacks.
    pub fn along_columns(&self, units: Units) -> Result<Self, Refusal> {
        let (sketch, plan) = (&self.sketch, self.sketch.plan());
        if plan.moment_basis().is_some() {
            return Err(Refusal::OnlyAProjection);
        }
        let scales = DVector::from_column_slice(&plan.scales);
        let covariance = scaled_covariance(sketch).component_mul(&(&scales * scales.transpose()));
        let deviations = covariance.map_diagonal(|variance| variance.max(0.0).sqrt());
        let mean = sketch.moments().mean().component_mul(&scales);
        Ok(match units {
            Units::Deviations => self.aligned(mean, &deviations, Some(&covariance)),
            Units::Common => self.aligned(mean, &deviations.map(|_| deviations.max()), Some(&covariance)),
            Units::Bulk => {
                // The moments of heavy tails say nothing, except which columns are constant.
                let of_core = row_squares(&self.whole.spread).map(f64::sqrt);
                let unit = |scale: f64, of_all: f64, of_core: f64| {
                    if of_all > 0.0 && of_core == 0.0 { scale } else { scale.min(of_core) }
                };
                self.aligned(self.whole.mean.clone(), &scales.zip_zip_map(&deviations, &of_core, unit), None)
            }
        })
    }

    fn aligned(&self, mean: DVector<f64>, units: &DVector<f64>, covariance: Option<&DMatrix<f64>>) -> Self {
        let kept: Vec<usize> = (0..units.len()).filter(|&column| units[column] > 0.0).collect();
        let correlations = covariance.map_or_else(
            || DMatrix::identity(kept.len(), kept.len()),
            |covariance| {
                let scaled =
                    covariance.component_div(&(units * units.transpose())).select_rows(&kept).select_columns(&kept);
                factorise(&scaled).0.resize_horizontally(kept.len(), 0.0)
            },
        );
        let whole = Blob { weight: 1.0, mean, spread: DMatrix::from_diagonal(units).select_columns(&kept) };
        Self::around(Arc::clone(&self.sketch), whole, correlations, self.sketch.values())
    }

    /// The same rows in coordinates where the frequencies are isotropic, and so clusters nearest to round.
    pub(crate) fn rounded(&self) -> Self {
        let frequencies = self.measurements.frequencies().to_matrix();
        let eigen = (&frequencies * frequencies.transpose()).symmetric_eigen();
        let lengths = eigen
            .eigenvalues
            .map(|value| (value.max(1e-12 * eigen.eigenvalues.max()) / eigen.eigenvalues.mean()).sqrt());
        let map = &eigen.eigenvectors * DMatrix::from_diagonal(&lengths.map(f64::recip));
        let whole = Blob { spread: &self.whole.spread * &map, ..self.whole.clone() };
        let (frequencies, values) =
            (self.measurements.frequencies().mapped(&map.transpose()), self.measurements.values());
        let measurements = measure(&self.sketch, &whole, frequencies, values.into(), DMatrix::from_diagonal(&lengths));
        Self { whole, measurements, ..self.clone() }
    }

    /// `correlations` is the square root of the covariance of t, and `values` are features about the plan's origin.
    fn around(sketch: Arc<Sketch>, whole: Blob, correlations: DMatrix<f64>, mut values: Vec<Complex64>) -> Self {
        let plan = sketch.plan();
        values.iter_mut().zip(phases(plan, &whole.mean)).for_each(|(value, phase)| *value *= Complex64::cis(-phase));
        let measurements = measure(&sketch, &whole, frequencies_along(plan, &whole.spread), values, correlations);
        Self { leftover: Leftover::none(plan.columns.len()), sketch, whole, far: Vec::new(), measurements }
    }

    /// The sketch.
    pub fn sketch(&self) -> &Sketch {
        &self.sketch
    }

    /// Its features in these coordinates.
    pub fn measurements(&self) -> &Measurements {
        &self.measurements
    }

    /// The variance that lies outside these coordinates.
    pub fn leftover(&self) -> &Leftover {
        &self.leftover
    }

    /// Whether some rows lie beyond the core, and so outside these coordinates.
    pub fn has_far_rows(&self) -> bool {
        !self.far.is_empty()
    }

    /// The number of coordinates.
    pub fn dimension(&self) -> usize {
        self.whole.spread.ncols()
    }

    /// Whether the features alone place every coordinate, as they must where no moments are used.
    pub fn sees_every_direction(&self) -> bool {
        self.dimension() <= self.sketch.plan().frequencies.dimension()
    }

    /// The coordinates of a point given relative to the plan's origin.
    pub fn project(&self, point: &DVector<f64>) -> DVector<f64> {
        self.inverse_spread() * (point - &self.whole.mean)
    }

    /// A covariance of the input's columns in these coordinates.
    pub fn project_covariance(&self, covariance: &DMatrix<f64>) -> DMatrix<f64> {
        let inverse = self.inverse_spread();
        &inverse * covariance * inverse.transpose()
    }

    /// A left inverse of the spread, found with its rows normalised so that units do not matter.
    fn inverse_spread(&self) -> DMatrix<f64> {
        let factors = inverse_row_norms(&self.whole.spread);
        let qr = scale_rows(self.whole.spread.clone(), factors.as_slice()).qr();
        qr.r().solve_upper_triangular_unchecked(&scale_rows(qr.q(), factors.as_slice()).transpose())
    }

    /// For each column, the length over which the frequencies turn by about a radian, or its scale if less.
    pub fn resolutions(&self) -> DVector<f64> {
        let plan = self.sketch.plan();
        let fastest = |column: usize| {
            let rate = |part: &DMatrix<f64>| match &plan.basis {
                // Some of the frequencies tell as much as all, which a wide table could not afford.
                Some(basis) => part
                    .columns(0, part.ncols().min(RESOLUTION_FREQUENCIES))
                    .tr_mul(&basis.row(column).transpose())
                    .amax(),
                None => part.row(column).amax(),
            };
            plan.frequencies.parts().map(rate).into_iter().fold(1.0, f64::max)
        };
        DVector::from_fn(plan.scales.len(), |column, _| plan.scales[column] / fastest(column))
    }

    /// A decoded component in the input's units. `spread` is its atom's, in these coordinates.
    pub fn lift(&self, component: &Component, spread: &DMatrix<f64>) -> Blob {
        Blob {
            weight: component.weight * self.whole.weight,
            mean: &self.whole.mean + &self.whole.spread * DVector::from_column_slice(&component.location),
            spread: &self.whole.spread * spread,
        }
    }
}

fn measure(
    sketch: &Sketch,
    whole: &Blob,
    frequencies: Frequencies,
    values: Vec<Complex64>,
    spread: DMatrix<f64>,
) -> Measurements {
    let (plan, mut noise) = (sketch.plan(), Noise::of_rows(sketch.rows()));
    (noise.effective_rows, noise.feature_variance) = (sketch.effective_rows(), sketch.privacy_variance());
    if sketch.moment_noise() > 0.0 && !whole.spread.is_empty() {
        let scaled = scale_rows(whole.spread.clone(), &plan.inverse_scales());
        let narrowest = (scaled.transpose() * scaled).symmetric_eigenvalues().min().max(1e-30);
        noise.moment_variance = (sketch.moment_noise() / narrowest).powi(2);
    }
    let measurements = Measurements::new(frequencies, values, spread, noise);
    if plan.smoothing == 0.0 {
        return measurements;
    }
    let frequencies = if plan.standardize { plan.frequencies.to_matrix() } else { plan.frequencies_in_input_units() };
    let weight = |frequency: DVectorView<f64>| (1.0 + plan.smoothing * frequency.norm_squared()).powi(-2);
    measurements.with_plain_weights(frequencies.column_iter().map(weight).collect())
}

/// The plan's frequencies for coordinates along the columns of `spread`, which is in the input's units.
fn frequencies_along(plan: &Plan, spread: &DMatrix<f64>) -> Frequencies {
    let map = scale_rows(spread.clone(), &plan.inverse_scales()).transpose();
    plan.frequencies.mapped(&plan.basis.as_ref().map_or_else(|| map.clone(), |basis| &map * basis))
}

/// ω·`offset` for each frequency.
fn phases(plan: &Plan, offset: &DVector<f64>) -> Vec<f64> {
    frequencies_along(plan, &DMatrix::from_column_slice(offset.len(), 1, offset.as_slice())).to_matrix().data.into()
}
