//! The leading principal subspace of a pilot.

use crate::tuning::{EXTRA_DIRECTIONS, SUBSPACE_ITERATIONS};
use nalgebra::{DMatrix, DVector, DVectorView};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use sketchmix_simd::{Isa, Panel};

/// The rows that are narrowed to `f32` together.
const BLOCK: usize = 128;

/// The `rank` leading directions of `points` (one per column) times their `factors`, by subspace iteration.
pub(crate) fn leading_subspace(points: &DMatrix<f64>, factors: &[f64], rank: usize, seed: u64) -> DMatrix<f64> {
    let (isa, width) = (Isa::best(), points.nrows());
    let span = width.min(rank + EXTRA_DIRECTIONS);
    let block = |(values, factors): (&[f64], &[f64])| {
        let mut block = Panel::zeros(factors.len(), width);
        for (row, (point, factor)) in values.chunks_exact(width).zip(factors).enumerate() {
            block.row_mut(row).iter_mut().zip(point).for_each(|(entry, value)| *entry = (value * factor) as f32);
        }
        block
    };
    let blocks: Vec<Panel> =
        points.as_slice().par_chunks(BLOCK * width).zip(factors.par_chunks(BLOCK)).map(block).collect();
    let scatter_times = |basis: &DMatrix<f64>| {
        let basis = Panel::from_fn(width, span, |row, column| basis[(row, column)] as f32);
        let part = |blocks: &[Panel]| {
            let (mut projected, mut sum) = (Panel::default(), Panel::zeros(width, span));
            for block in blocks {
                isa.multiply(block, &basis, &mut projected);
                isa.add_transposed_product(block, &projected, &mut sum);
            }
            DMatrix::from_fn(width, span, |row, column| f64::from(sum.row(row)[column]))
        };
        blocks.par_chunks(blocks.len().div_ceil(4)).map(part).collect::<Vec<_>>().into_iter().sum::<DMatrix<f64>>()
    };
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut basis = DMatrix::from_fn(width, span, |_, _| random.sample(StandardNormal));
    for _ in 0..SUBSPACE_ITERATIONS {
        // The small shift keeps the basis of full rank where the points span fewer directions.
        let image = scatter_times(&basis);
        basis = (basis * (1e-7 * image.amax()).max(1e-30) + image).qr().q();
    }
    let eigen = basis.tr_mul(&scatter_times(&basis)).symmetric_part().symmetric_eigen();
    let mut order: Vec<usize> = (0..span).collect();
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    basis * eigen.eigenvectors.select_columns(&order[..rank])
}

/// The coordinates in which `points` vary by more than a single-precision basis leaks into them.
pub(crate) fn varying_directions(points: &DMatrix<f64>) -> Vec<usize> {
    let share = |sums: DVector<f64>, point: DVectorView<f64>| {
        sums + point.component_mul(&point) / point.norm_squared().max(f64::MIN_POSITIVE)
    };
    let shares = points.column_iter().fold(DVector::zeros(points.nrows()), share);
    (0..points.nrows()).filter(|&index| shares[index] > 1e-12 * points.ncols() as f64).collect()
}
