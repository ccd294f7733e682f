//! What a decoder tries to match.

use nalgebra::{DMatrix, DVector};
use num_complex::Complex64;
use sketchmix_atoms::{Atom, Probe};
use sketchmix_frequencies::Frequencies;
use sketchmix_simd::{Panel, dispatch};

/// Mean features, how much each counts, and roughly where the rows lie.
pub struct Target {
    pub(crate) probe: Probe,
    pub(crate) values: Panel,
    /// One row, by slot.
    pub(crate) weights: Panel,
    pub(crate) centre: DVector<f64>,
    pub(crate) spread: DMatrix<f64>,
    pub(crate) covariance: DMatrix<f64>,
    pub(crate) moment_weight: f64,
}

impl Target {
    /// A target whose features count equally. Searches start from N(`centre`, `spread`·`spread`ᵀ).
    ///
    /// # Panics
    /// If the sizes disagree with `frequencies`.
    pub fn new(frequencies: &Frequencies, values: &[Complex64], centre: DVector<f64>, spread: DMatrix<f64>) -> Self {
        let dimension = frequencies.dimension();
        assert!(
            values.len() == frequencies.size() && centre.len() == dimension && spread.shape() == (dimension, dimension)
        );
        let probe = Probe::new(frequencies);
        let target = Self {
            values: probe.spectrum(values),
            weights: Panel::default(),
            probe,
            centre,
            covariance: &spread * spread.transpose(),
            spread,
            moment_weight: 0.0,
        };
        target.with_weights(&vec![1.0; values.len()])
    }

    /// Makes the misfit the mean of each feature's squared error times its weight.
    pub fn with_weights(mut self, weights: &[f64]) -> Self {
        self.weights.reset(1, self.probe.slots());
        for (slot, weight) in self.probe.slot_indices().zip(weights) {
            self.weights.row_mut(0)[slot] = (weight / weights.len() as f64) as f32;
        }
        self
    }

    /// Declares the centre and spread to be the rows' mean and covariance, and adds `weight` times
    /// the squared errors in mass, mean and second moments to the misfit.
    ///
    /// This restrains atoms that the frequencies cannot see. Coordinates should be standardised.
    pub fn with_moments(mut self, weight: f64) -> Self {
        self.moment_weight = weight;
        self
    }

    /// The length of a location.
    pub fn dimension(&self) -> usize {
        self.probe.dimension()
    }

    /// The features' part of the misfit of an empty mixture.
    pub fn energy(&self) -> f64 {
        self.probe.isa().dot(self.values.as_slice(), self.weighted(&self.values).as_slice())
    }

    pub(crate) fn weighted(&self, spectrum: &Panel) -> Panel {
        let mut weighted = Panel::default();
        self.write_weighted(spectrum, &mut weighted);
        weighted
    }

    pub(crate) fn write_weighted(&self, spectrum: &Panel, weighted: &mut Panel) {
        weighted.reshape(2, self.probe.slots());
        dispatch!(self.probe.isa().level(), _ => {
            for part in 0..2 {
                let terms = spectrum.row(part).iter().zip(self.weights.row(0));
                weighted.row_mut(part).iter_mut().zip(terms).for_each(|(out, (value, weight))| *out = value * weight);
            }
        });
    }

    pub(crate) fn write_envelope(&self, atom: &dyn Atom, shape: &[f64], envelope: &mut [f32]) {
        atom.log_envelope(&self.probe, shape, envelope);
        self.probe.isa().exp(envelope);
    }

    pub(crate) fn envelope(&self, atom: &dyn Atom, shape: &[f64]) -> Vec<f32> {
        let mut envelope = vec![0.0; self.probe.slots()];
        self.write_envelope(atom, shape, &mut envelope);
        envelope
    }

    pub(crate) fn response(&self, envelope: &[f32]) -> Response {
        let weights = self.weights.row(0);
        let squares: Vec<f32> = envelope.iter().map(|size| size * size).collect();
        let total = self.probe.isa().dot(&squares, weights).max(1e-30);
        let mut energy = squares;
        energy.iter_mut().zip(weights).for_each(|(square, weight)| *square *= weight);
        Response { outer: self.probe.outer_sum(&energy), energy, total }
    }
}

/// What the features see of an atom.
pub(crate) struct Response {
    /// Each feature's weight times the squared envelope.
    pub(crate) energy: Vec<f32>,
    /// The atom's squared norm.
    pub(crate) total: f64,
    /// Σ energy·ωωᵀ: the curvature of the atom's correlation with a moved copy of itself.
    pub(crate) outer: DMatrix<f64>,
}

/// The inverse of a positive semidefinite matrix, kept finite along its null directions.
pub(crate) fn safe_inverse(mut matrix: DMatrix<f64>) -> DMatrix<f64> {
    let size = matrix.nrows();
    let floor = 1e-18 * matrix.trace().abs() + 1e-30;
    matrix.set_diagonal(&matrix.map_diagonal(|value| value.abs() * (1.0 + 1e-5) + floor));
    matrix.cholesky().map_or_else(|| DMatrix::zeros(size, size), |cholesky| cholesky.inverse())
}
