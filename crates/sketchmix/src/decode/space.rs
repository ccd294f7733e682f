//! Coordinates to decode in, and the sketch expressed in them.

use super::summary::{
    Blob, Leftover, covariance, denoised, factorise, inverse_row_norms, moment_noise, scale_rows, summarise,
};
use nalgebra::{DMatrix, DVector};
use num_complex::Complex64;
use sketchmix_clompr::{Component, Target};
use sketchmix_frequencies::{Frequencies, Plan};
use sketchmix_sketch::{Moments, Sketch};

/// Stands for the model's own error, and keeps the nearly exact features from counting for everything.
pub(crate) const VARIANCE_FLOOR: f64 = 0.05;

/// A sketch's rows as coordinates t, where a row is origin + `whole.mean` + `whole.spread`·t.
#[derive(Clone)]
pub(crate) struct Space<'a> {
    pub(crate) sketch: &'a Sketch,
    /// The rows being decoded, as one Gaussian whose weight is their share.
    pub(crate) whole: Blob,
    pub(crate) leftover: Leftover,
    /// Rows beyond the core, one Gaussian per shell. Their features are already subtracted.
    pub(crate) far: Vec<Blob>,
    /// The square root of the covariance of t.
    correlations: DMatrix<f64>,
    pub(crate) frequencies: Frequencies,
    pub(crate) values: Vec<Complex64>,
}

impl<'a> Space<'a> {
    /// White coordinates of the core's rows. The sketch must have rows.
    pub(crate) fn principal(sketch: &'a Sketch) -> Self {
        let (plan, total) = (sketch.plan(), sketch.weight());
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
        Self { far, leftover, ..Self::around(sketch, Blob { weight: core.weight / total, ..whole }, identity, values) }
    }

    /// All rows, along the input's own columns in the given `units`. A column of unit zero is left out.
    pub(crate) fn aligned(
        sketch: &'a Sketch,
        mean: DVector<f64>,
        units: &DVector<f64>,
        covariance: Option<&DMatrix<f64>>,
    ) -> Self {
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
        Self::around(sketch, whole, correlations, sketch.values())
    }

    /// The same rows in coordinates where the frequencies are isotropic, and so clusters nearest to round.
    pub(crate) fn rounded(&self) -> Self {
        let frequencies = self.frequencies.to_matrix();
        let eigen = (&frequencies * frequencies.transpose()).symmetric_eigen();
        let lengths = eigen
            .eigenvalues
            .map(|value| (value.max(1e-12 * eigen.eigenvalues.max()) / eigen.eigenvalues.mean()).sqrt());
        let map = &eigen.eigenvectors * DMatrix::from_diagonal(&lengths.map(f64::recip));
        Self {
            whole: Blob { spread: &self.whole.spread * &map, ..self.whole.clone() },
            correlations: DMatrix::from_diagonal(&lengths),
            frequencies: self.frequencies.mapped(&map.transpose()),
            ..self.clone()
        }
    }

    /// For each frequency, ωᵀΣω for the covariance of all the rows.
    pub(crate) fn visibilities(&self) -> impl Iterator<Item = f64> + use<> {
        let images = self.frequencies.mapped(&self.correlations.transpose()).to_matrix();
        (0..images.ncols()).map(move |index| images.column(index).norm_squared())
    }

    /// The same space with only the features at `indices`.
    pub(crate) fn restricted(&self, frequencies: &DMatrix<f64>, indices: &[usize]) -> Self {
        let values = indices.iter().map(|&index| self.values[index]).collect();
        Self { frequencies: Frequencies::dense(frequencies.select_columns(indices)), values, ..self.clone() }
    }

    /// For each feature, the variance of one row's term.
    pub(crate) fn row_variances(&self) -> impl Iterator<Item = f64> {
        self.values.iter().map(|value| (1.0 - value.norm_sqr()).max(0.0))
    }

    fn around(sketch: &'a Sketch, whole: Blob, correlations: DMatrix<f64>, mut values: Vec<Complex64>) -> Self {
        let plan = sketch.plan();
        values.iter_mut().zip(phases(plan, &whole.mean)).for_each(|(value, phase)| *value *= Complex64::cis(-phase));
        let (frequencies, leftover) = (frequencies_along(plan, &whole.spread), Leftover::none(plan.columns.len()));
        Self { sketch, whole, leftover, far: Vec::new(), correlations, frequencies, values }
    }

    pub(crate) fn dimension(&self) -> usize {
        self.whole.spread.ncols()
    }

    /// The features as the published decoders weigh them: equally, unless the plan smooths them.
    pub(crate) fn plain_target(&self) -> Measured {
        let plan = self.sketch.plan();
        let smoothed =
            |frequency: nalgebra::DVectorView<f64>| (1.0 + plan.smoothing * frequency.norm_squared()).powi(-2);
        self.measured(match plan.smoothing > 0.0 {
            true if plan.standardize => plan.frequencies.to_matrix().column_iter().map(smoothed).collect(),
            true => plan.frequencies_in_input_units().column_iter().map(smoothed).collect(),
            false => vec![1.0; self.values.len()],
        })
    }

    /// The features weighed by their precision.
    pub(crate) fn weighted_target(&self) -> Measured {
        self.boosted_target(VARIANCE_FLOOR, std::iter::repeat(1.0))
    }

    /// The same for another [`VARIANCE_FLOOR`], with each weight multiplied by its factor.
    pub(crate) fn boosted_target(&self, floor: f64, factors: impl Iterator<Item = f64>) -> Measured {
        let rows = self.sketch.effective_rows().max(1.0);
        let (typical, least) = (1.0 / rows + self.privacy_variance(), floor / rows);
        self.measured(
            self.variances()
                .iter()
                .zip(factors)
                .map(|(variance, factor)| factor * typical / (variance + least))
                .collect(),
        )
    }

    pub(crate) fn privacy_variance(&self) -> f64 {
        2.0 * self.sketch.releases().iter().map(|release| release.feature_variance).sum::<f64>()
            / self.sketch.weight()
            / self.sketch.weight()
    }

    fn variances(&self) -> Vec<f64> {
        let (rows, privacy) = (self.sketch.effective_rows().max(1.0), self.privacy_variance());
        self.row_variances().map(|variance| variance / rows + privacy).collect()
    }

    pub(crate) fn measured(&self, weights: Vec<f64>) -> Measured {
        let noise = weights.iter().zip(self.variances()).map(|(weight, variance)| weight * variance).sum::<f64>()
            / weights.len() as f64;
        let mean_weight = weights.iter().sum::<f64>() / weights.len() as f64;
        let target =
            Target::new(&self.frequencies, &self.values, DVector::zeros(self.dimension()), self.correlations.clone());
        Measured { target: target.with_weights(&weights), noise: noise + 1e-11, mean_weight }
    }

    /// The weight that makes a moment count like so many `features`, or less if it has privacy noise.
    pub(crate) fn moment_weight(&self, features: f64) -> f64 {
        let scaled = scale_rows(
            self.whole.spread.clone(),
            &self.sketch.plan().scales.iter().map(|scale| scale.recip()).collect::<Vec<_>>(),
        );
        let narrowest = (scaled.transpose() * scaled).symmetric_eigenvalues().min().max(1e-30);
        let noise = (moment_noise(self.sketch) / narrowest).powi(2);
        let base = 1.0 / self.sketch.effective_rows().max(1.0) + self.privacy_variance();
        base / (base / features + noise) / self.values.len() as f64
    }

    /// The coordinates of a point given relative to the plan's origin.
    pub(crate) fn project(&self, point: &DVector<f64>) -> DVector<f64> {
        self.inverse_spread() * (point - &self.whole.mean)
    }

    /// A covariance of the input's columns in these coordinates.
    pub(crate) fn project_covariance(&self, covariance: &DMatrix<f64>) -> DMatrix<f64> {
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
    pub(crate) fn resolutions(&self) -> DVector<f64> {
        let plan = self.sketch.plan();
        let fastest = |column: usize| {
            let rate = |part: &DMatrix<f64>| match &plan.basis {
                // Some of the frequencies tell as much as all, which a wide table could not afford.
                Some(basis) => part.columns(0, part.ncols().min(128)).tr_mul(&basis.row(column).transpose()).amax(),
                None => part.row(column).amax(),
            };
            plan.frequencies.parts().map(rate).into_iter().fold(1.0, f64::max)
        };
        DVector::from_fn(plan.scales.len(), |column, _| plan.scales[column] / fastest(column))
    }

    /// A decoded component in the input's units.
    pub(crate) fn lift(&self, component: &Component, spread: &DMatrix<f64>) -> Blob {
        Blob {
            weight: component.weight * self.whole.weight,
            mean: &self.whole.mean + &self.whole.spread * DVector::from_column_slice(&component.location),
            spread: &self.whole.spread * spread,
        }
    }
}

/// A target with the misfit that the true distribution would have.
pub(crate) struct Measured {
    pub(crate) target: Target,
    pub(crate) noise: f64,
    pub(crate) mean_weight: f64,
}

/// The plan's frequencies for coordinates along the columns of `spread`, which is in the input's units.
fn frequencies_along(plan: &Plan, spread: &DMatrix<f64>) -> Frequencies {
    let inverse_scales: Vec<f64> = plan.scales.iter().map(|scale| scale.recip()).collect();
    let map = scale_rows(spread.clone(), &inverse_scales).transpose();
    plan.frequencies.mapped(&plan.basis.as_ref().map_or_else(|| map.clone(), |basis| &map * basis))
}

/// ω·`offset` for each frequency.
fn phases(plan: &Plan, offset: &DVector<f64>) -> Vec<f64> {
    frequencies_along(plan, &DMatrix::from_column_slice(offset.len(), 1, offset.as_slice())).to_matrix().data.into()
}
