//! Mixtures of elliptic alpha-stable laws.

use crate::assign::Scorer;
use crate::points::{Lanes, Tile, distance_table};
use crate::stable_density::RadialProfile;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use sketchmix_simd::{Isa, Panel};
use std::f64::consts::TAU;

/// Components of characteristic function exp(i ω·μ − (ωᵀΣω/2)^(α/2)), with Σ diagonal.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StableMixture {
    /// Each component's probability.
    pub weights: DVector<f64>,
    /// The centres μ, d × k.
    pub means: DMatrix<f64>,
    /// The diagonals of Σ, d × k.
    pub dispersions: DMatrix<f64>,
    /// Each component's α, in [0.1, 2]. Lower means heavier tails; 2 is a Gaussian.
    pub alphas: DVector<f64>,
}

impl StableMixture {
    /// A mixture with these fields.
    pub fn new(weights: DVector<f64>, means: DMatrix<f64>, dispersions: DMatrix<f64>, alphas: DVector<f64>) -> Self {
        Self { weights, means, dispersions, alphas }
    }

    /// Tabulates the densities, which takes milliseconds.
    pub(crate) fn scorer(&self) -> StableDensities {
        let dimension = self.means.nrows();
        let scales = self.dispersions.map(|dispersion| dispersion.sqrt().recip());
        let component = |index: usize| {
            let peak = self.weights[index].max(1e-300).ln() + scales.column(index).map(f64::ln).sum()
                - 0.5 * dimension as f64 * TAU.ln();
            (RadialProfile::new(self.alphas[index], dimension), peak)
        };
        let components = (0..self.weights.len()).into_par_iter().map(component).collect();
        StableDensities { means: self.means.clone(), scales, components }
    }
}

pub(crate) struct StableDensities {
    means: DMatrix<f64>,
    scales: DMatrix<f64>,
    components: Vec<(RadialProfile, f64)>,
}

impl Scorer for StableDensities {
    fn shape(&self) -> (usize, usize) {
        self.means.shape()
    }

    fn is_density(&self) -> bool {
        true
    }

    fn score(&self, isa: Isa, tile: &Tile, _: &mut [Panel<f64>; 2], scores: &mut [Lanes]) {
        let dimension = self.means.nrows();
        let component = |index: usize| (Some(&self.scales.as_slice()[index * dimension..]), 1.0, 0.0);
        distance_table(isa, tile, &self.means, component, scores);
        for ((profile, peak), scores) in self.components.iter().zip(scores) {
            scores.iter_mut().for_each(|score| *score = peak + profile.at(*score));
        }
    }
}
