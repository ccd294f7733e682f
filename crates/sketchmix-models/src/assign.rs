//! Labels, scores and probabilities of rows under any mixture.

use crate::points::{Lanes, TILE, Tile, lanes, lanes_mut};
use rayon::prelude::*;
use sketchmix_simd::lanes::{exp, ln, load, vectors, vectors_mut};
use sketchmix_simd::{Isa, Panel, Real, dispatch, f64x8, prelude::*};

/// The label of a row that has a missing or infinite value.
pub const NO_LABEL: i32 = -1;

/// The rows in one thread's piece of work.
pub(crate) fn task_rows(dimension: usize) -> usize {
    TILE * (1024 / dimension).clamp(2, 32)
}

/// A model prepared for scoring tiles.
pub(crate) trait Scorer: Send + Sync {
    /// The number of columns and of components.
    fn shape(&self) -> (usize, usize);

    /// Whether scores are log joint densities. Otherwise they are negated squared distances.
    fn is_density(&self) -> bool;

    /// Writes each component's score for each row. Higher is closer.
    fn score(&self, isa: Isa, tile: &Tile, scratch: &mut [Panel<f64>; 2], scores: &mut [Lanes]);
}

/// One tile's scores, and what follows from them.
pub(crate) struct Scores {
    isa: Isa,
    scratch: [Panel<f64>; 2],
    /// Scores by component, until [`Scores::normalise`] turns them into probabilities.
    pub(crate) table: Panel<f64>,
    pub(crate) labels: Lanes,
    /// The best score, until [`Scores::normalise`] turns it into the log density.
    pub(crate) best: Lanes,
}

impl Scores {
    pub(crate) fn new(components: usize) -> Self {
        let table = Panel::zeros(components, TILE);
        Self { isa: Isa::best(), scratch: Default::default(), table, labels: [0.0; TILE], best: [0.0; TILE] }
    }

    pub(crate) fn set(&mut self, scorer: &dyn Scorer, tile: &Tile) {
        scorer.score(self.isa, tile, &mut self.scratch, lanes_mut(&mut self.table));
        dispatch!(self.isa.level(), simd => {
            for half in 0..2 {
                let mut leaders = [(f64x8::splat(simd, f64::MIN), f64x8::splat(simd, 0.0)); 4];
                for (component, scores) in lanes(&self.table).iter().enumerate() {
                    for (part, (best, label)) in leaders.iter_mut().enumerate() {
                        let score = f64x8::load_array_ref(simd, &scores.as_chunks().0[4 * half + part]);
                        let better = score.simd_gt(*best);
                        (*best, *label) = (better.select(score, *best), better.select(f64x8::splat(simd, component as f64), *label));
                    }
                }
                for (part, (best, label)) in leaders.into_iter().enumerate() {
                    best.store_array(&mut self.best.as_chunks_mut().0[4 * half + part]);
                    label.store_array(&mut self.labels.as_chunks_mut().0[4 * half + part]);
                }
            }
        });
    }

    /// Softmax, to about 1e-7: differences from the best score are exponentiated in `f32`.
    pub(crate) fn normalise(&mut self) {
        dispatch!(self.isa.level(), simd => {
            let (mut totals, mut narrow) = ([0.0_f64; TILE], [0.0_f32; TILE]);
            for scores in lanes_mut(&mut self.table) {
                narrow.iter_mut().zip(scores.iter().zip(&self.best)).for_each(|(gap, (score, best))| *gap = (score - best) as f32);
                for gap in vectors_mut(&mut narrow) {
                    exp(load(simd, gap)).store_array(gap);
                }
                for ((score, total), share) in scores.iter_mut().zip(&mut totals).zip(narrow) {
                    *score = share.into();
                    *total += *score;
                }
            }
            let mut sums = [0.0; TILE];
            for (sum, total) in sums.iter_mut().zip(&mut totals) {
                (*sum, *total) = (total.max(1.0) as f32, total.max(1.0).recip());
            }
            for (log, sum) in vectors_mut(&mut narrow).iter_mut().zip(vectors(&sums)) {
                ln(load(simd, sum)).store_array(log);
            }
            self.best.iter_mut().zip(narrow).for_each(|(best, log)| *best += f64::from(log));

            for shares in lanes_mut(&mut self.table) {
                shares.iter_mut().zip(&totals).for_each(|(share, inverse)| *share *= inverse);
            }
        });
    }
}

/// What a mixture says of each row. Rows with a missing value get [`NO_LABEL`] and NaN.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Assignment {
    /// The nearest centre or the most probable component.
    pub labels: Vec<i32>,
    /// The squared distance to that centre, or the log density.
    pub scores: Vec<f64>,
    /// If asked for, row-major: the distance to each centre, or the probability of each component.
    pub table: Vec<f64>,
}

/// Calls `visit` on each tile of `values`, with its rows' place in their task and that task's item of `outs`.
/// A single task runs on the calling thread, without touching a pool.
pub(crate) fn for_each_tile<T: Real, State, Out: Send>(
    values: &[T],
    dimension: usize,
    outs: impl Iterator<Item = Out>,
    state: impl Fn() -> State + Sync,
    visit: impl Fn(&mut State, &Tile, std::ops::Range<usize>, &mut Out) + Sync,
) {
    let (isa, start) = (Isa::best(), || (Tile::new(dimension), state()));
    let run = |(tile, state): &mut (Tile, State), (values, mut out): (&[T], Out)| {
        for (index, values) in values.chunks(TILE * dimension).enumerate() {
            tile.load(isa, values, None);
            visit(state, tile, index * TILE..index * TILE + values.len() / dimension, &mut out);
        }
    };
    let tasks: Vec<_> = values.chunks(task_rows(dimension) * dimension).zip(outs).collect();
    match <[_; 1]>::try_from(tasks) {
        Ok([only]) => run(&mut start(), only),
        Err(tasks) => tasks.into_par_iter().for_each_init(start, run),
    }
}

/// Copies a tile's results from a row per output to row-major order, with NaN for incomplete rows.
pub(crate) fn write_rows(tile: &Tile, results: &[Lanes], out: &mut [f64], finish: impl Fn(f64) -> f64) {
    for (row, out) in out.chunks_exact_mut(results.len()).enumerate() {
        for (out, result) in out.iter_mut().zip(results) {
            *out = if tile.weights[row] > 0.0 { finish(result[row]) } else { f64::NAN };
        }
    }
}

pub(crate) fn labels<T: Real>(scorer: &dyn Scorer, values: &[T]) -> Vec<i32> {
    let (dimension, components) = scorer.shape();
    let mut labels = vec![0; values.len() / dimension];
    let outs = labels.chunks_mut(task_rows(dimension));
    for_each_tile(
        values,
        dimension,
        outs,
        || Scores::new(components),
        |scores, tile, rows, labels| {
            scores.set(scorer, tile);
            write_labels(tile, scores, &mut labels[rows]);
        },
    );
    labels
}

fn write_labels(tile: &Tile, scores: &Scores, out: &mut [i32]) {
    for ((out, label), weight) in out.iter_mut().zip(&scores.labels).zip(&tile.weights) {
        *out = if *weight > 0.0 { *label as i32 } else { NO_LABEL };
    }
}

pub(crate) fn assign<T: Real>(scorer: &dyn Scorer, values: &[T], with_table: bool) -> Assignment {
    let (dimension, components) = scorer.shape();
    let (rows, width) = (values.len() / dimension, if with_table { components } else { 0 });
    let mut result = Assignment { labels: vec![0; rows], scores: vec![0.0; rows], table: vec![0.0; rows * width] };
    let task = task_rows(dimension);
    let tables = result.table.chunks_mut(task * components).chain(std::iter::repeat_with(Default::default));
    let outs = result.labels.chunks_mut(task).zip(result.scores.chunks_mut(task)).zip(tables);
    let density = scorer.is_density();
    for_each_tile(
        values,
        dimension,
        outs,
        || Scores::new(components),
        |scores, tile, rows, ((labels, totals), table)| {
            scores.set(scorer, tile);
            if density {
                scores.normalise();
            }
            write_labels(tile, scores, &mut labels[rows.clone()]);
            write_rows(tile, &[scores.best], &mut totals[rows.clone()], |best| if density { best } else { best.abs() });
            let table = &mut table[rows.start * width..rows.end * width];
            write_rows(tile, lanes(&scores.table), table, |entry| if density { entry } else { entry.abs().sqrt() });
        },
    );
    result
}
