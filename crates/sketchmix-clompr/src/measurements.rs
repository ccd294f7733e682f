//! Mean features with what is known of their noise, and the ways to weigh them.

use crate::Target;
use crate::tuning::{LEAST_FEATURE_VARIANCE, ROUNDING_MISFIT};
use nalgebra::{DMatrix, DVector};
use num_complex::Complex64;
use sketchmix_frequencies::Frequencies;

/// What keeps measurements from being exact.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Noise {
    /// The rows that were averaged.
    pub rows: u64,
    /// The number of equally weighted rows that have the same sampling noise.
    pub effective_rows: f64,
    /// The variance of any noise that was added to each mean feature.
    pub feature_variance: f64,
    /// The variance of any noise on the second moments, as a share of the narrowest direction's.
    pub moment_variance: f64,
}

impl Noise {
    /// The sampling noise of equally weighted rows, and no other.
    pub fn of_rows(rows: u64) -> Self {
        Self { rows, effective_rows: rows as f64, feature_variance: 0.0, moment_variance: 0.0 }
    }

    fn sampled_rows(self) -> f64 {
        self.effective_rows.max(1.0)
    }

    /// The variance of a mean feature that varies as much as any can.
    pub fn typical_variance(self) -> f64 {
        1.0 / self.sampled_rows() + self.feature_variance
    }
}

/// The mean features of rows that are centred on zero, in coordinates where they have about unit size.
#[derive(Clone, Debug)]
pub struct Measurements {
    frequencies: Frequencies,
    values: Vec<Complex64>,
    spread: DMatrix<f64>,
    noise: Noise,
    plain_weights: Option<Vec<f64>>,
}

/// A target with the misfit that the true distribution would have.
pub(crate) struct Measured {
    pub(crate) target: Target,
    pub(crate) noise: f64,
    pub(crate) mean_weight: f64,
}

impl Measurements {
    /// `spread`·`spread`ᵀ is the covariance of the rows, or for heavy tails a guess at that of their bulk.
    ///
    /// # Panics
    /// If the sizes disagree with `frequencies`.
    pub fn new(frequencies: Frequencies, values: Vec<Complex64>, spread: DMatrix<f64>, noise: Noise) -> Self {
        assert!(values.len() == frequencies.size() && spread.is_square() && spread.nrows() == frequencies.dimension());
        Self { frequencies, values, spread, noise, plain_weights: None }
    }

    /// Gives each feature a weight for the published decoders and for judging, in place of 1.
    pub fn with_plain_weights(self, weights: Vec<f64>) -> Self {
        Self { plain_weights: Some(weights), ..self }
    }

    /// Where the features were measured.
    pub fn frequencies(&self) -> &Frequencies {
        &self.frequencies
    }

    /// The mean features.
    pub fn values(&self) -> &[Complex64] {
        &self.values
    }

    /// Their noise.
    pub fn noise(&self) -> Noise {
        self.noise
    }

    /// The length of a location.
    pub fn dimension(&self) -> usize {
        self.spread.nrows()
    }

    /// For each frequency, ωᵀΣω for the covariance Σ of all the rows. Far below 1, it sees them as one point.
    pub fn visibilities(&self) -> impl Iterator<Item = f64> + use<> {
        let images = self.frequencies.mapped(&self.spread.transpose()).to_matrix();
        (0..images.ncols()).map(move |index| images.column(index).norm_squared())
    }

    /// Only the features at `indices`. `frequencies` are all of them, as a matrix.
    pub(crate) fn restricted(&self, frequencies: &DMatrix<f64>, indices: &[usize]) -> Self {
        let values = indices.iter().map(|&index| self.values[index]).collect();
        Self::new(Frequencies::dense(frequencies.select_columns(indices)), values, self.spread.clone(), self.noise)
    }

    /// For each feature, the variance of one row's term.
    pub(crate) fn row_variances(&self) -> impl Iterator<Item = f64> {
        self.values.iter().map(|value| (1.0 - value.norm_sqr()).max(0.0))
    }

    /// For each feature, the variance of its mean.
    fn variances(&self) -> impl Iterator<Item = f64> {
        self.row_variances().map(|variance| variance / self.noise.sampled_rows() + self.noise.feature_variance)
    }

    /// The features as the published decoders weigh them.
    pub(crate) fn plain_target(&self) -> Measured {
        self.measured(self.plain_weights.clone().unwrap_or_else(|| vec![1.0; self.values.len()]))
    }

    /// The features weighed by their precision.
    pub(crate) fn weighted_target(&self) -> Measured {
        self.boosted_target(LEAST_FEATURE_VARIANCE, std::iter::repeat(1.0))
    }

    /// The same for another `least_variance`, with each weight multiplied by its factor.
    pub(crate) fn boosted_target(&self, least_variance: f64, factors: impl Iterator<Item = f64>) -> Measured {
        let (typical, least) = (self.noise.typical_variance(), least_variance / self.noise.sampled_rows());
        self.measured(
            self.variances().zip(factors).map(|(variance, factor)| factor * typical / (variance + least)).collect(),
        )
    }

    pub(crate) fn measured(&self, weights: Vec<f64>) -> Measured {
        let count = weights.len() as f64;
        let noise =
            weights.iter().zip(self.variances()).map(|(weight, variance)| weight * variance).sum::<f64>() / count;
        let target =
            Target::new(&self.frequencies, &self.values, DVector::zeros(self.dimension()), self.spread.clone());
        let mean_weight = weights.iter().sum::<f64>() / count;
        Measured { target: target.with_weights(&weights), noise: noise + ROUNDING_MISFIT, mean_weight }
    }

    /// The weight that makes a moment count like so many `features`, or less if it has noise.
    pub(crate) fn moment_weight(&self, features: f64) -> f64 {
        let typical = self.noise.typical_variance();
        typical / (typical / features + self.noise.moment_variance) / self.values.len() as f64
    }
}
