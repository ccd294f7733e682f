//! Centres, k-means++ seeding and Lloyd's step.

use crate::assign::Scorer;
use crate::points::{Lanes, TILE, Tile, distance_table, lanes, squared_distances};
use crate::statistics::{Order, dot};
use crate::{Improve, Points, Statistics};
use nalgebra::{DMatrix, DVector};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sketchmix_simd::{Isa, Panel, dispatch};

/// Cluster centres.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KMeans {
    /// Each cluster's share of the rows.
    pub weights: DVector<f64>,
    /// The centres, d × k.
    pub means: DMatrix<f64>,
    /// If present, each column is divided by its scale before distances are taken.
    pub scales: Option<DVector<f64>>,
}

impl KMeans {
    /// Centres with these shares of the rows.
    pub fn weighted(weights: DVector<f64>, means: DMatrix<f64>) -> Self {
        Self { weights, means, scales: None }
    }

    /// Equally weighted centres.
    pub fn new(means: DMatrix<f64>) -> Self {
        Self::weighted(DVector::repeat(means.ncols(), 1.0 / means.ncols() as f64), means)
    }

    /// Greedy k-means++. It gives fewer than `count` centres if there are fewer distinct points.
    ///
    /// # Panics
    /// If no point has any weight.
    pub fn seeded(points: &Points, count: usize, seed: u64) -> Self {
        Self::extended(points, Vec::new(), count, seed)
    }

    /// Adds to `centres` by greedy k-means++ until there are `count`.
    pub fn extended(points: &Points, mut centres: Vec<DVector<f64>>, count: usize, seed: u64) -> Self {
        let (isa, mut random) = (Isa::best(), ChaCha8Rng::seed_from_u64(seed));
        // Each point's squared distance once `centre` joins, and the running sum of those by tile.
        let joined = |nearest: &[Lanes], centre: &DVector<f64>, (after, running): &mut (Vec<Lanes>, Vec<f64>)| {
            let mut total = 0.0;
            for (((tile, nearest), after), running) in points.tiles.iter().zip(nearest).zip(after).zip(running) {
                squared_distances(isa, lanes(&tile.values), centre.as_slice(), None, (1.0, Some(0.0)), after);
                total += dispatch!(isa.level(), simd => {
                    after.iter_mut().zip(nearest).for_each(|(after, &nearest)| *after = if nearest < *after { nearest } else { *after });
                    dot(simd, after, &tile.weights)
                });
                *running = total;
            }
            total
        };
        let running = points.tiles.iter().scan(0.0, |total, tile| {
            *total += tile.weights.iter().sum::<f64>();
            Some(*total)
        });
        let mut state = (vec![[1.0; TILE]; points.tiles.len()], running.collect::<Vec<_>>());
        let (mut trial, mut best) = (state.clone(), state.clone());
        let mut draw = |(nearest, running): &(Vec<Lanes>, Vec<f64>)| {
            let mark = random.random::<f64>() * running.last()?;
            let tile = running.partition_point(|&total| total <= mark);
            let masses =
                nearest.get(tile)?.iter().zip(&points.tiles[tile].weights).map(|(distance, weight)| distance * weight);
            let mut left = running[tile] - mark;
            let rows = masses.enumerate().filter(|(_, mass)| *mass > 0.0);
            let last = rows
                .take_while(|(_, mass)| {
                    left -= mass;
                    left + mass > 0.0
                })
                .last();
            last.map(|(row, _)| points.row(tile * TILE + row))
        };
        if centres.is_empty() {
            centres.push(draw(&state).expect("some point has weight"));
        }
        state.0.fill([f64::MAX; TILE]);
        for centre in &centres {
            joined(&state.0, centre, &mut trial);
            std::mem::swap(&mut state, &mut trial);
        }
        while centres.len() < count {
            let mut leader = None;
            for candidate in (0..2 + (count as f64).ln() as usize).filter_map(|_| draw(&state)) {
                let total = joined(&state.0, &candidate, &mut trial);
                if leader.as_ref().is_none_or(|(least, _)| total < *least) {
                    leader = Some((total, candidate));
                    std::mem::swap(&mut best, &mut trial);
                }
            }
            let Some((_, centre)) = leader else { break };
            centres.push(centre);
            std::mem::swap(&mut state, &mut best);
        }
        Self::new(DMatrix::from_columns(&centres))
    }

    /// Merges the pairs of centres that cost least by Ward's criterion, until `count` are left.
    pub fn merged_to(mut self, count: usize) -> Self {
        while self.weights.len() > count.max(1) {
            let cost = |(a, b): (usize, usize)| {
                let (first, second) = (self.weights[a], self.weights[b]);
                let distance: f64 =
                    self.means.column(a).iter().zip(&self.means.column(b)).map(|(a, b)| (a - b) * (a - b)).sum();
                (a, b, distance * first * second / (first + second).max(f64::MIN_POSITIVE))
            };
            let pairs = (1..self.weights.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
            let Some((a, b, _)) = pairs.map(cost).min_by(|x, y| x.2.total_cmp(&y.2)) else { break };
            let total = self.weights[a] + self.weights[b];
            let merged =
                self.means.column(a).lerp(&self.means.column(b), self.weights[b] / total.max(f64::MIN_POSITIVE));
            self.means.set_column(a, &merged);
            self.weights[a] = total;
            (self.means, self.weights) = (self.means.remove_column(b), self.weights.remove_row(b));
        }
        self
    }

    /// The nearest centre to each row of row-major `values`.
    pub fn labels(&self, values: &[f64]) -> Vec<i32> {
        crate::assign::labels(&self.scorer(), values)
    }

    pub(crate) fn scorer(&self) -> impl Scorer + use<> {
        Distances {
            means: self.means.clone(),
            inverse_scales: self.scales.as_ref().map(|scales| scales.map(f64::recip)),
        }
    }
}

struct Distances {
    means: DMatrix<f64>,
    inverse_scales: Option<DVector<f64>>,
}

impl Scorer for Distances {
    fn shape(&self) -> (usize, usize) {
        self.means.shape()
    }

    fn is_density(&self) -> bool {
        false
    }

    fn score(&self, isa: Isa, tile: &Tile, _: &mut [Panel<f64>; 2], scores: &mut [Lanes]) {
        let scales = self.inverse_scales.as_ref().map(DVector::as_slice);
        distance_table(isa, tile, &self.means, |_| (scales, -1.0, 0.0), scores);
    }
}

impl Improve for KMeans {
    fn gather(&self, points: &Points) -> Statistics {
        Statistics::gather(&self.scorer(), &self.means, Order::None, points)
    }

    fn update(&mut self, statistics: &Statistics) {
        self.means += statistics.shifts();
        self.weights = &statistics.weights / statistics.weights.sum();
    }

    fn unit_gain(&self, score: f64) -> f64 {
        score.abs()
    }
}
