//! The log densities of a Gaussian mixture's components.

use crate::assign::Scorer;
use crate::gaussian::cholesky;
use crate::points::{Lanes, SLAB, TILE, Tile, distance_table, lanes, squared_distances};
use crate::{Covariances, GaussianMixture};
use nalgebra::DMatrix;
use sketchmix_simd::{Isa, Panel};
use std::f64::consts::TAU;

impl GaussianMixture {
    pub(crate) fn scorer(&self) -> Densities {
        let dimension = self.means.nrows();
        let (whitening, log_root_determinants): (_, Vec<f64>) = match &self.covariances {
            Covariances::Diagonal(variances) => {
                let logs = variances.column_iter().map(|own| 0.5 * own.map(f64::ln).sum());
                (Whitening::Scales(variances.map(|variance| variance.sqrt().recip())), logs.collect())
            }
            Covariances::Full(matrices) if matrices.iter().all(|matrix| *matrix == matrices[0]) => {
                let factor = cholesky(&matrices[0]);
                let centre = self.means.column(0);
                let gaps =
                    DMatrix::from_fn(dimension, matrices.len(), |row, index| self.means[(row, index)] - centre[row]);
                let whitening = Whitening::Shared(Inverse::of(&factor), factor.solve_lower_triangular_unchecked(&gaps));
                (whitening, vec![factor.map_diagonal(f64::ln).sum(); matrices.len()])
            }
            Covariances::Full(matrices) => {
                let factors = matrices.iter().map(cholesky);
                let (inverses, logs) =
                    factors.map(|factor| (Inverse::of(&factor), factor.map_diagonal(f64::ln).sum())).unzip();
                (Whitening::Each(inverses), logs)
            }
        };
        let peak = |(weight, log): (&f64, f64)| weight.max(1e-300).ln() - log - 0.5 * dimension as f64 * TAU.ln();
        let peaks = self.weights.iter().zip(log_root_determinants).map(peak).collect();
        Densities { means: self.means.clone(), whitening, peaks }
    }
}

enum Whitening {
    /// Inverse deviations, d × k.
    Scales(DMatrix<f64>),
    /// One map for all components, with the images of their means about the first.
    Shared(Inverse, DMatrix<f64>),
    Each(Vec<Inverse>),
}

/// The inverse of a Cholesky factor, in bands of rows that leave out most of its zeros.
struct Inverse(Vec<Panel<f64>>);

impl Inverse {
    fn of(factor: &DMatrix<f64>) -> Self {
        let size = factor.nrows();
        let inverse = factor.solve_lower_triangular_unchecked(&DMatrix::identity(size, size));
        let band = |start: usize| {
            let end = size.min(start + SLAB);
            Panel::from_fn(end - start, end, |row, column| inverse[(start + row, column)])
        };
        Self((0..size).step_by(SLAB).map(band).collect())
    }

    /// Calls `visit` with the first coordinate of each band, and those coordinates of the whitened rows.
    fn apply(
        &self,
        isa: Isa,
        tile: &Tile,
        centre: &[f64],
        [centred, whitened]: &mut [Panel<f64>; 2],
        mut visit: impl FnMut(usize, &[Lanes]),
    ) {
        tile.centred(isa, centre, centred);
        for (index, band) in self.0.iter().enumerate().rev() {
            centred.reshape(band.columns(), TILE);
            isa.multiply(band, centred, whitened);
            visit(index * SLAB, lanes(whitened));
        }
    }
}

pub(crate) struct Densities {
    means: DMatrix<f64>,
    whitening: Whitening,
    /// Each component's log joint density at its mean.
    peaks: Vec<f64>,
}

impl Scorer for Densities {
    fn shape(&self) -> (usize, usize) {
        self.means.shape()
    }

    fn is_density(&self) -> bool {
        true
    }

    fn score(&self, isa: Isa, tile: &Tile, scratch: &mut [Panel<f64>; 2], scores: &mut [Lanes]) {
        let (dimension, means) = (self.means.nrows(), self.means.as_slice());
        match &self.whitening {
            Whitening::Scales(scales) => {
                let component = |index: usize| (Some(&scales.as_slice()[index * dimension..]), -0.5, self.peaks[index]);
                distance_table(isa, tile, &self.means, component, scores);
            }
            Whitening::Shared(inverse, images) => {
                scores.iter_mut().zip(&self.peaks).for_each(|(scores, &peak)| scores.fill(peak));
                inverse.apply(isa, tile, &means[..dimension], scratch, |start, band| {
                    for (image, scores) in images.as_slice().chunks_exact(dimension).zip(&mut *scores) {
                        squared_distances(isa, band, &image[start..], None, (-0.5, None), scores);
                    }
                });
            }
            Whitening::Each(inverses) => {
                let components = inverses.iter().zip(means.chunks_exact(dimension)).zip(&self.peaks);
                for (((inverse, mean), &peak), scores) in components.zip(scores) {
                    scores.fill(peak);
                    inverse.apply(isa, tile, mean, scratch, |_, band| {
                        squared_distances(isa, band, &[0.0; SLAB], None, (-0.5, None), scores);
                    });
                }
            }
        }
    }
}
