//! Drawing rows from a model.

use crate::gaussian::cholesky;
use crate::{Covariances, Error, Fitted, GaussianMixture, Model};
use nalgebra::{DMatrix, DVector};
use rand::distr::{Open01, weighted::WeightedIndex};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Exp1, StandardNormal};
use std::f64::consts::PI;

/// A seeded source of rows from a model's distribution.
pub struct Sampler {
    random: ChaCha8Rng,
    choice: WeightedIndex<f64>,
    means: DMatrix<f64>,
    /// Square roots of the covariances: deviations or Cholesky factors.
    roots: Covariances,
    alphas: Option<DVector<f64>>,
}

impl Model {
    /// A source of rows over [`Model::all_columns`]. A k-means model gives its centres, by weight.
    pub fn sampler(&self, seed: u64) -> Result<Sampler, Error> {
        let gaussian = |mixture: &GaussianMixture| {
            let roots = match &mixture.covariances {
                Covariances::Diagonal(variances) => Covariances::Diagonal(variances.map(f64::sqrt)),
                Covariances::Full(matrices) => Covariances::Full(matrices.iter().map(cholesky).collect()),
            };
            (mixture.means.clone(), roots, None)
        };
        let (means, roots, alphas) = match self.fitted() {
            Fitted::KMeans(model) => (model.means.clone(), Covariances::Diagonal(&model.means * 0.0), None),
            Fitted::Gaussian(model) => gaussian(model),
            Fitted::Gllim(model) => gaussian(&model.joint()),
            Fitted::Stable(model) => (
                model.means.clone(),
                Covariances::Diagonal(model.dispersions.map(f64::sqrt)),
                Some(model.alphas.clone()),
            ),
            Fitted::Pca(_) => return Err(Error::Unsupported { kind: self.kind(), action: "draw rows" }),
        };
        let weights = self.mixture().into_iter().flat_map(|(weights, _)| weights);
        let choice = WeightedIndex::new(weights).map_err(|_| Error::Invalid { field: "weights" })?;
        Ok(Sampler { random: ChaCha8Rng::seed_from_u64(seed), choice, means, roots, alphas })
    }
}

impl Sampler {
    /// The next `count` rows, row-major, and the component that each came from.
    pub fn draw(&mut self, count: usize) -> (Vec<f64>, Vec<i32>) {
        let dimension = self.means.nrows();
        let (mut values, mut labels) = (Vec::with_capacity(count * dimension), Vec::with_capacity(count));
        let (mut noise, mut row) = (DVector::<f64>::zeros(dimension), DVector::zeros(dimension));
        for _ in 0..count {
            let component = self.random.sample(&self.choice);
            noise.apply(|value| *value = self.random.sample(StandardNormal));
            let size = self
                .alphas
                .as_ref()
                .map_or(1.0, |alphas| positive_stable(alphas[component] / 2.0, &mut self.random).sqrt());
            row.copy_from(&self.means.column(component));
            match &self.roots {
                Covariances::Diagonal(deviations) => row.cmpy(size, &deviations.column(component), &noise, 1.0),
                Covariances::Full(factors) => row.gemv(size, &factors[component], &noise, 1.0),
            }
            values.extend_from_slice(row.as_slice());
            labels.push(component as i32);
        }
        (values, labels)
    }
}

/// A draw with Laplace transform exp(−s^`index`), by Kanter's representation.
fn positive_stable(index: f64, random: &mut ChaCha8Rng) -> f64 {
    let (angle, wait): (f64, f64) = (PI * random.sample::<f64, _>(Open01), random.sample(Exp1));
    (index * angle).sin() / angle.sin().powf(1.0 / index)
        * (((1.0 - index) * angle).sin() / wait).powf((1.0 - index) / index)
}
