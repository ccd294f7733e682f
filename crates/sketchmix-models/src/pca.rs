//! Principal components.

use crate::assign::{for_each_tile, task_rows, write_rows};
use crate::points::{Lanes, TILE, Tile, lanes, squared_distances};
use nalgebra::{DMatrix, DVector};
use sketchmix_simd::{Isa, Panel, Real};

/// The directions of greatest variance.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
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
    /// Components with these fields.
    pub fn new(
        mean: DVector<f64>,
        components: DMatrix<f64>,
        explained_variance: DVector<f64>,
        scales: Option<DVector<f64>>,
    ) -> Self {
        Self { mean, components, explained_variance, scales }
    }

    /// Calls `finish` on each tile and its coordinates, to write `width` results per row.
    fn project<T: Real>(
        &self,
        values: &[T],
        width: usize,
        finish: impl Fn(&Tile, &[Lanes], &mut [f64]) + Sync,
    ) -> Vec<f64> {
        let (isa, (dimension, count)) = (Isa::best(), self.components.shape());
        let scale = |column: usize| self.scales.as_ref().map_or(1.0, |scales| scales[column]);
        let projection = Panel::from_fn(count, dimension, |row, column| self.components[(column, row)] / scale(column));
        let mut result = vec![0.0; values.len() / dimension * width];
        let outs = result.chunks_mut(task_rows(dimension) * width);
        for_each_tile(values, dimension, outs, <[Panel<f64>; 2]>::default, |[centred, projected], tile, rows, out| {
            tile.centred(isa, self.mean.as_slice(), centred);
            isa.multiply(&projection, centred, projected);
            finish(tile, lanes(projected), &mut out[rows.start * width..rows.end * width]);
        });
        result
    }

    /// The coordinates of row-major `values`.
    pub(crate) fn transform<T: Real>(&self, values: &[T]) -> Vec<f64> {
        self.project(values, self.components.ncols(), |tile, coordinates, out| {
            write_rows(tile, coordinates, out, |value| value)
        })
    }

    /// Each row's squared distance to the principal subspace.
    pub(crate) fn residuals<T: Real>(&self, values: &[T]) -> Vec<f64> {
        let (isa, origin) = (Isa::best(), vec![0.0; self.components.ncols()]);
        let inverse_scales = self.scales.as_ref().map(|scales| scales.map(f64::recip));
        self.project(values, 1, |tile, coordinates, out| {
            let mut whole = [0.0; TILE];
            let scales = inverse_scales.as_ref().map(DVector::as_slice);
            squared_distances(isa, lanes(&tile.values), self.mean.as_slice(), scales, (1.0, Some(0.0)), &mut whole);
            squared_distances(isa, coordinates, &origin, None, (-1.0, None), &mut whole);
            write_rows(tile, &[whole], out, f64::abs);
        })
    }
}
