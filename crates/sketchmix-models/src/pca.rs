//! Principal components.

use crate::assign::{TASK_ROWS, for_each_tile, write_rows};
use crate::points::lanes;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use sketchmix_simd::{Isa, Panel, Real};

/// The directions of greatest variance.
#[derive(Clone, Debug, PartialEq)]
pub struct Pca {
    /// The rows' mean.
    pub mean: DVector<f64>,
    /// Orthonormal directions, d × k.
    pub components: DMatrix<f64>,
    /// The variance along each direction, falling.
    pub explained_variance: DVector<f64>,
    /// If present, each centred column is divided by its scale before projecting.
    pub scales: Option<DVector<f64>>,
}

impl Pca {
    fn scale(&self, column: usize) -> f64 {
        self.scales.as_ref().map_or(1.0, |scales| scales[column])
    }

    /// The coordinates of row-major `values`.
    pub(crate) fn transform<T: Real>(&self, values: &[T]) -> Vec<f64> {
        let (isa, (dimension, count)) = (Isa::best(), self.components.shape());
        let projection =
            Panel::from_fn(count, dimension, |row, column| self.components[(column, row)] / self.scale(column));
        let mut result = vec![0.0; values.len() / dimension * count];
        let outs = result.par_chunks_mut(TASK_ROWS * count);
        for_each_tile(values, dimension, outs, <[Panel<f64>; 2]>::default, |[centred, projected], tile, rows, out| {
            tile.centred(isa, self.mean.as_slice(), centred);
            isa.multiply(&projection, centred, projected);
            write_rows(tile, lanes(projected), &mut out[rows.start * count..rows.end * count], |value| value);
        });
        result
    }

    /// Each row's squared distance to the principal subspace.
    pub(crate) fn residuals<T: Real>(&self, values: &[T]) -> Vec<f64> {
        let (dimension, count) = self.components.shape();
        let residual = |(row, coordinates): (&[T], &[f64])| {
            let gaps =
                row.iter().enumerate().map(|(column, &value)| (value.into() - self.mean[column]) / self.scale(column));
            (gaps.map(|gap| gap * gap).sum::<f64>() - coordinates.iter().map(|value| value * value).sum::<f64>()).abs()
        };
        values.par_chunks(dimension).zip(self.transform(values).par_chunks(count)).map(residual).collect()
    }
}
