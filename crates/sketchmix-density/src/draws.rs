//! Rows drawn from a decoded density.

use crate::blobs::{Blob, Blobs};
use crate::tuning::PAIRS_PER_DIRECTION;
use nalgebra::{DMatrix, DVector};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use sketchmix_models::{Points, TILE};
use sketchmix_simd::{Isa, Panel};

impl Blobs {
    /// About `count` weighted draws, with less noise than independent ones: each blob gets at least
    /// a tile, in opposite pairs, and with exactly its covariance if it has enough of them.
    pub fn draw(&self, count: usize, seed: u64) -> Points {
        Points::joined(self.width(), self.draw_each(count, seed))
    }

    /// The same draws, blob by blob.
    pub fn draw_each(&self, count: usize, seed: u64) -> Vec<Points> {
        let draw = |(index, blob): (usize, &Blob)| {
            let (mut random, mut points) = (ChaCha8Rng::seed_from_u64(seed), Points::new(self.width()));
            random.set_stream(index as u64);
            let tiles = (blob.weight * count as f64 / TILE as f64).ceil().max(1.0) as usize;
            let weight = blob.weight / (tiles * TILE) as f64;
            self.draw_blob(blob, tiles, &mut random).into_iter().for_each(|tile| points.push_tile(tile, weight));
            points
        };
        self.blobs.par_iter().enumerate().map(draw).collect()
    }

    fn draw_blob(&self, blob: &Blob, tiles: usize, random: &mut ChaCha8Rng) -> Vec<Panel<f64>> {
        const PAIRS: usize = TILE / 2;
        let isa = Isa::best();
        let mut spread = self.whole_spread(blob);
        let rank = spread.ncols();
        let noise = DMatrix::<f64>::from_fn(rank, tiles * PAIRS, |_, _| random.sample(StandardNormal));
        // Undoing the noise's own sample covariance gives the draws exactly the blob's.
        if noise.ncols() >= PAIRS_PER_DIRECTION * rank
            && let Some(sample) = (&noise * noise.transpose() / noise.ncols() as f64).cholesky()
        {
            spread *= sample.l().solve_lower_triangular_unchecked(&DMatrix::identity(rank, rank));
        }
        let spread = Panel::from_fn(self.width(), rank, |row, column| spread[(row, column)]);
        let (mut part, mut steps) = (Panel::default(), Panel::default());
        let tile = |tile: usize| {
            part.refill(rank, PAIRS, |row, pair| noise[(row, tile * PAIRS + pair)]);
            isa.multiply(&spread, &part, &mut steps);
            let mut values = Panel::zeros(self.width(), TILE);
            for (row, (mean, &deviation)) in blob.mean.iter().zip(&self.leftover.deviations).enumerate() {
                let (first, second) = values.row_mut(row).split_at_mut(PAIRS);
                for ((first, second), step) in first.iter_mut().zip(second).zip(steps.row(row)) {
                    let step = if deviation > 0.0 {
                        step + deviation * random.sample::<f64, _>(StandardNormal)
                    } else {
                        *step
                    };
                    (*first, *second) = (mean + step, mean - step);
                }
            }
            values
        };
        (0..tiles).map(tile).collect()
    }

    /// A blob's spread beside the correlated part of the leftover.
    fn whole_spread(&self, blob: &Blob) -> DMatrix<f64> {
        let (own, shared) = (&blob.spread, &self.leftover.spread);
        DMatrix::from_iterator(self.width(), own.ncols() + shared.ncols(), own.iter().chain(shared).copied())
    }

    /// `count` unweighted draws as columns, one from each equal share of the mass. `normal` gives standard normal numbers.
    pub fn sample(&self, count: usize, mut normal: impl FnMut() -> f64) -> DMatrix<f64> {
        let (mut rows, mut passed) = (Vec::with_capacity(count), 0.0);
        let total: f64 = self.blobs.iter().map(|blob| blob.weight).sum();
        for blob in &self.blobs {
            passed += blob.weight / total;
            let spread = self.whole_spread(blob);
            while (rows.len() as f64 + 0.5) < passed * count as f64 {
                let mut noise = |length: usize| DVector::<f64>::from_fn(length, |_, _| normal());
                rows.push(
                    &blob.mean
                        + &spread * noise(spread.ncols())
                        + self.leftover.deviations.component_mul(&noise(self.width())),
                );
            }
        }
        DMatrix::from_iterator(self.width(), rows.len(), rows.iter().flatten().copied())
    }
}
