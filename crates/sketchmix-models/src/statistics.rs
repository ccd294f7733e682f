//! One pass of Lloyd or EM: sums of rows by component.

use crate::Points;
use crate::assign::{Scorer, Scores};
use crate::points::{Lanes, TILE, Tile, lanes};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use sketchmix_simd::{Isa, Panel, Simd, dispatch, f64x8, prelude::*};

/// The tiles in one thread's piece of work.
const TASK_TILES: usize = 64;
/// A component skips a tile in which all its probabilities add up to less than this.
const NEGLIGIBLE: f64 = 1e-4;
/// A centre with fewer of a tile's rows than this takes them one by one.
const FEW_ROWS: usize = 8;

#[derive(Default)]
struct Scratch {
    centred: Panel<f64>,
    /// The rows of the present tile that each component has a share in.
    counts: Vec<usize>,
}

/// Which second moments a model needs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    None,
    Diagonal,
    Full,
}

/// Weighted sums of rows about each component's present mean.
#[derive(Clone, Debug)]
pub struct Statistics {
    pub(crate) weights: DVector<f64>,
    pub(crate) sums: DMatrix<f64>,
    /// A column per component: empty, the squares, or a flattened lower triangular matrix.
    pub(crate) products: DMatrix<f64>,
    pub(crate) score: f64,
}

impl Statistics {
    /// Adds the sums from other rows under the same model.
    pub fn add(&mut self, other: &Self) {
        self.weights += &other.weights;
        self.sums += &other.sums;
        self.products += &other.products;
        self.score += other.score;
    }

    /// The mean log density, or the negated mean squared distance: higher is better.
    pub fn mean_score(&self) -> f64 {
        self.score / self.weights.sum()
    }

    /// The weight of the rows in each component.
    pub fn weights(&self) -> &DVector<f64> {
        &self.weights
    }

    /// How far each mean moves. A component with no rows stays.
    pub(crate) fn shifts(&self) -> DMatrix<f64> {
        let divisors = self.weights.map(|weight| weight.max(f64::MIN_POSITIVE));
        DMatrix::from_fn(self.sums.nrows(), self.sums.ncols(), |row, column| {
            self.sums[(row, column)] / divisors[column]
        })
    }

    pub(crate) fn gather(scorer: &dyn Scorer, means: &DMatrix<f64>, order: Order, points: &Points) -> Self {
        let (dimension, components) = means.shape();
        let products = [0, dimension, dimension * dimension][order as usize];
        let zero = || Self {
            weights: DVector::zeros(components),
            sums: DMatrix::zeros(dimension, components),
            products: DMatrix::zeros(products, components),
            score: 0.0,
        };
        let task = |tiles: &[Tile]| {
            let (mut sums, mut scores, mut scratch) = (zero(), Scores::new(components), Scratch::default());
            for tile in tiles {
                scores.set(scorer, tile);
                if scorer.is_density() {
                    scores.normalise();
                }
                sums.add_tile(tile, &scores, scorer.is_density(), means, order, &mut scratch);
            }
            sums
        };
        let task_tiles = TASK_TILES.max(points.tiles.len().div_ceil(16));
        let mut total = zero();
        points.tiles.par_chunks(task_tiles).map(task).collect::<Vec<_>>().iter().for_each(|part| total.add(part));
        total
    }

    fn add_row(&mut self, tile: &Tile, row: usize, weight: f64, component: usize, means: &DMatrix<f64>) {
        let range = component * means.nrows()..(component + 1) * means.nrows();
        let terms = lanes(&tile.values).iter().zip(&means.as_slice()[range.clone()]);
        self.sums.as_mut_slice()[range]
            .iter_mut()
            .zip(terms)
            .for_each(|(sum, (column, mean))| *sum += weight * (column[row] - mean));
        self.weights[component] += weight;
    }

    fn add_tile(
        &mut self,
        tile: &Tile,
        scores: &Scores,
        soft: bool,
        means: &DMatrix<f64>,
        order: Order,
        scratch: &mut Scratch,
    ) {
        let (isa, dimension) = (Isa::best(), means.nrows());
        let Scratch { centred, counts } = scratch;
        counts.clear();
        counts.resize(means.ncols(), if soft { TILE } else { 0 });
        if !soft {
            scores.labels.iter().for_each(|&label| counts[label as usize] += 1);
        }
        let least = if order == Order::None { FEW_ROWS } else { 1 };
        for (row, (&label, &weight)) in scores.labels.iter().zip(&tile.weights).enumerate() {
            if counts[label as usize] < least {
                self.add_row(tile, row, weight, label as usize, means);
            }
        }
        dispatch!(isa.level(), simd => {
            self.score += dot(simd, &tile.weights, &scores.best);
            for component in (0..means.ncols()).filter(|&component| counts[component] >= least) {
                let mut shares = lanes(&scores.table)[component];
                if !soft {
                    shares.iter_mut().zip(&scores.labels).for_each(|(share, &label)| *share = f64::from(label == component as f64));
                } else if dot(simd, &shares, &[1.0; _]) < NEGLIGIBLE {
                    continue;
                }
                self.weights[component] += dot(simd, &shares, &tile.weights);
                shares.iter_mut().zip(&tile.weights).for_each(|(share, weight)| *share *= weight);
                let mean = &means.as_slice()[component * dimension..][..dimension];
                if order == Order::Full {
                    tile.centred(isa, mean, centred);
                }
                let sums = &mut self.sums.as_mut_slice()[component * dimension..][..dimension];
                let length = self.products.nrows();
                let products = &mut self.products.as_mut_slice()[component * length..][..length];
                for (index, ((column, mean), sum)) in lanes(&tile.values).iter().zip(mean).zip(sums).enumerate() {
                    let mut gaps = *column;
                    gaps.iter_mut().for_each(|gap| *gap -= mean);
                    *sum += dot(simd, &gaps, &shares);
                    if order != Order::None {
                        let mut weighted = gaps;
                        weighted.iter_mut().zip(&shares).for_each(|(gap, share)| *gap *= share);
                        if order == Order::Diagonal {
                            products[index] += dot(simd, &weighted, &gaps);
                        } else {
                            for (product, other) in products[index * dimension..].iter_mut().zip(lanes(centred)).skip(index) {
                                *product += dot(simd, &weighted, other);
                            }
                        }
                    }
                }
            }
        });
    }
}

#[inline(always)]
pub(crate) fn dot<S: Simd>(simd: S, left: &Lanes, right: &Lanes) -> f64 {
    let mut sums = [f64x8::splat(simd, 0.0); 2];
    for (part, (left, right)) in left.as_chunks().0.iter().zip(right.as_chunks().0).enumerate() {
        sums[part % 2] = f64x8::load_array_ref(simd, left).mul_add(f64x8::load_array_ref(simd, right), sums[part % 2]);
    }
    (sums[0] + sums[1]).reduce_sum()
}

/// A model that passes over rows improve: by Lloyd's steps for centres, by EM for Gaussians.
pub trait Improve {
    /// The sums of these rows under the present model.
    fn gather(&self, points: &Points) -> Statistics;

    /// Moves to the best parameters for sums gathered under the present model.
    fn update(&mut self, statistics: &Statistics);

    /// The gain in score from `score` that counts as 1.
    fn unit_gain(&self, score: f64) -> f64;

    /// Steps until one gains less than `tolerance`, and returns the mean score before the last.
    fn converge(&mut self, points: &Points, steps: usize, tolerance: f64) -> f64 {
        let mut score = f64::NEG_INFINITY;
        for _ in 0..steps {
            let statistics = self.gather(points);
            self.update(&statistics);
            let before = std::mem::replace(&mut score, statistics.mean_score());
            if score - before <= tolerance * self.unit_gain(score) {
                break;
            }
        }
        score
    }
}
