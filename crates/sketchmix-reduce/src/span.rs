//! The few directions in which the blobs of a wide table lie.

use nalgebra::{DMatrix, DVector};
use sketchmix_density::Blobs;

/// An affine subspace with orthonormal coordinates.
pub(crate) struct Span {
    pub(crate) basis: DMatrix<f64>,
    anchor: DVector<f64>,
}

impl Span {
    /// All that the blobs span, if that is much less than the table's width.
    pub(crate) fn of(density: &Blobs) -> Option<Self> {
        // Every blob of the core spans the same directions, and the last blob is one of them.
        let last = density.blobs.last()?;
        let offsets = density.blobs.iter().map(|blob| &blob.mean - &last.mean);
        let mut axes: Vec<DVector<f64>> = Vec::new();
        for mut direction in last.spread.column_iter().map(|axis| axis.into_owned()).chain(offsets) {
            let length = direction.norm();
            // A second pass removes what rounding left after the first.
            for axis in axes.iter().chain(&axes) {
                direction.axpy(-axis.dot(&direction), axis, 1.0);
            }
            if direction.norm() > 1e-9 * length {
                axes.push(direction.normalize());
            }
        }
        let is_small = !axes.is_empty() && 3 * axes.len() < 2 * density.width();
        is_small.then(|| Self { basis: DMatrix::from_columns(&axes), anchor: last.mean.clone() })
    }

    /// The density, without its leftover, in these coordinates.
    pub(crate) fn project(&self, density: &Blobs) -> Blobs {
        density.mapped(&self.basis.transpose(), &self.anchor)
    }

    /// The points, one per column, that have these coordinates.
    pub(crate) fn lift(&self, coordinates: &DMatrix<f64>) -> DMatrix<f64> {
        let mut points = &self.basis * coordinates;
        points.column_iter_mut().for_each(|mut point| point += &self.anchor);
        points
    }
}
