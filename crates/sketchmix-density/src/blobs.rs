//! A mixture of many Gaussians, in the form that drawing needs.

use crate::algebra::{row_squares, scale_rows};
use crate::tuning::{SPARSE_ROWS, SPARSE_WEIGHT};
use nalgebra::{DMatrix, DVector};

/// A weighted Gaussian in the input's units, relative to the plan's origin.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Blob {
    /// Its share of the rows.
    pub weight: f64,
    /// Its mean.
    pub mean: DVector<f64>,
    /// L such that L·Lᵀ is the covariance. It has d rows and may have fewer columns.
    pub spread: DMatrix<f64>,
}

/// Variance that the features do not see, known from the moments alone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Leftover {
    /// Correlated directions, where all second moments were kept.
    pub spread: DMatrix<f64>,
    /// Independent deviations, where they were not.
    pub deviations: DVector<f64>,
}

impl Leftover {
    pub(crate) fn none(width: usize) -> Self {
        Self { spread: DMatrix::zeros(width, 0), deviations: DVector::zeros(width) }
    }

    /// Its variance in each column.
    pub fn variances(&self) -> DVector<f64> {
        row_squares(&self.spread) + self.deviations.component_mul(&self.deviations)
    }
}

/// A mixture of blobs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Blobs {
    /// Those of far rows, then those of the core.
    pub blobs: Vec<Blob>,
    /// Added to every blob.
    pub leftover: Leftover,
    /// Each blob's offset outside the projection, as a column, if it has not been added to its mean.
    /// The leftover then includes their variance.
    pub offsets: Option<DMatrix<f64>>,
    /// The rows that they were decoded from, which bound how exact they are.
    pub rows: u64,
}

impl Blobs {
    /// The number of columns.
    pub fn width(&self) -> usize {
        self.leftover.deviations.len()
    }

    /// The mean, relative to the plan's origin.
    pub fn mean(&self) -> DVector<f64> {
        self.blobs.iter().map(|blob| &blob.mean * blob.weight).sum()
    }

    /// The share of the variance that lies in blobs of a few dozen rows among many thousands.
    pub fn share_in_few_rows(&self) -> f64 {
        let mean = self.mean();
        let part = |blob: &Blob| blob.weight * ((&blob.mean - &mean).norm_squared() + blob.spread.norm_squared());
        let is_sparse = |blob: &&Blob| blob.weight < SPARSE_WEIGHT && blob.weight * (self.rows as f64) < SPARSE_ROWS;
        self.blobs.iter().filter(is_sparse).map(part).sum::<f64>() / self.blobs.iter().map(part).sum::<f64>()
    }

    /// The number of distinct rows, if no blob has any spread.
    pub fn distinct_points(&self) -> Option<usize> {
        self.blobs.iter().all(|blob| blob.spread.iter().all(|&entry| entry == 0.0)).then_some(self.blobs.len())
    }

    /// The blobs alone, with each column multiplied by its factor.
    pub fn scaled(&self, factors: &DVector<f64>) -> Self {
        self.transformed(factors.len(), |blob| {
            (blob.mean.component_mul(factors), scale_rows(blob.spread.clone(), factors.as_slice()))
        })
    }

    /// The blobs alone, in the coordinates `map`·(row − `centre`).
    pub fn mapped(&self, map: &DMatrix<f64>, centre: &DVector<f64>) -> Self {
        self.transformed(map.nrows(), |blob| (map * (&blob.mean - centre), map * &blob.spread))
    }

    fn transformed(&self, width: usize, mean_and_spread: impl Fn(&Blob) -> (DVector<f64>, DMatrix<f64>)) -> Self {
        let transformed = |blob: &Blob| {
            let (mean, spread) = mean_and_spread(blob);
            Blob { weight: blob.weight, mean, spread }
        };
        let blobs = self.blobs.iter().map(transformed).collect();
        Self { blobs, leftover: Leftover::none(width), offsets: None, rows: self.rows }
    }
}
