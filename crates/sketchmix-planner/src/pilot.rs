//! The few rows that a plan is estimated from.

use crate::tuning::{EXACT_ROWS, PILOT_ROWS, PILOT_VALUES, TASK_VALUES};
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use sketchmix_frequencies::Step;
use sketchmix_simd::Real;

/// Rows drawn from across an input by weight, in random order.
pub struct Pilot {
    pub(crate) width: usize,
    values: Vec<f64>,
    /// Whether rows may follow that look nothing like these, as in a sorted stream.
    pub open_ended: bool,
}

impl Pilot {
    /// Draws from `batches` of row-major values and optional weights.
    /// Rows with a missing value or without positive weight have no effect.
    pub fn new<T: Real>(width: usize, batches: &[(&[T], Option<&[f64]>)], seed: u64) -> Self {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let wanted = wanted_rows(width);
        let mut chosen: Vec<&[T]> = Vec::new();
        // A long array is sampled without reading it all, unless that finds too few usable rows.
        if let [(values, None)] = batches
            && let Some(indices) = Self::spanning_rows(values.len() / width, width, seed)
        {
            chosen = indices
                .into_iter()
                .map(|index| &values[index * width..][..width])
                .filter(|row| is_complete(row))
                .collect();
        }
        if 3 * chosen.len() < 2 * wanted {
            let masks: Vec<Vec<u64>> = batches.iter().map(|(values, _)| complete_rows(values, width)).collect();
            let usable = || {
                batches.iter().zip(&masks).flat_map(|(&(values, weights), mask)| {
                    let weight = move |index: usize| {
                        weights.map_or(Some(&1.0), |weights| weights.get(index)).copied().unwrap_or(0.0)
                    };
                    let rows = values
                        .chunks_exact(width)
                        .enumerate()
                        .filter(|(index, _)| mask[index / 64] >> (index % 64) & 1 == 1);
                    rows.map(move |(index, row)| (row, weight(index))).filter(|(_, weight)| *weight > 0.0)
                })
            };
            let (count, total) = usable().fold((0, 0.0), |(count, total), (_, weight)| (count + 1, total + weight));
            if count <= wanted && usable().all(|(_, weight)| weight == 1.0) {
                chosen = usable().map(|(row, _)| row).collect();
            } else {
                let (mut marks, mut passed) = (strata(total, wanted.min(4 * count), random).peekable(), 0.0);
                chosen.clear();
                for (row, weight) in usable() {
                    passed += weight;
                    while marks.next_if(|&mark| mark < passed).is_some() {
                        chosen.push(row);
                    }
                }
            }
        }
        chosen.shuffle(&mut ChaCha8Rng::seed_from_u64(Step::SecondDraw.seed(seed)));
        let mut values = vec![0.0; chosen.len() * width];
        let copies = values.par_chunks_mut(width).zip(chosen).with_min_len(TASK_VALUES / width);
        copies.for_each(|(copy, row)| copy.iter_mut().zip(row).for_each(|(copy, &value)| *copy = value.into()));
        Self { width, values, open_ended: false }
    }

    /// The only rows that [`Pilot::new`] reads of a long, unweighted array; `None` for a short one.
    pub fn spanning_rows(rows: usize, width: usize, seed: u64) -> Option<Vec<usize>> {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        (rows > 2 * EXACT_ROWS).then(|| {
            strata(rows as f64, wanted_rows(width), random).map(|mark| (mark as usize).min(rows - 1)).collect()
        })
    }

    /// Whether no usable row was found.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Up to `count` rows, row-major. Any prefix is itself a fair sample.
    pub(crate) fn first(&self, count: usize) -> &[f64] {
        &self.values[..self.values.len().min(count.saturating_mul(self.width))]
    }
}

pub(crate) fn is_complete<T: Real>(row: &[T]) -> bool {
    row.iter().fold(true, |all, &value| all & value.into().is_finite())
}

/// A bit for each row, set if none of its values is missing.
fn complete_rows<T: Real>(values: &[T], width: usize) -> Vec<u64> {
    let mask = |rows: &[T]| match is_complete(rows) {
        true => u64::MAX,
        false => rows.chunks_exact(width).rev().fold(0, |mask, row| mask << 1 | u64::from(is_complete(row))),
    };
    values.par_chunks(64 * width).with_min_len(TASK_VALUES / (64 * width)).map(mask).collect()
}

fn wanted_rows(width: usize) -> usize {
    PILOT_ROWS.min((PILOT_VALUES / width.max(1)).max(256))
}

/// One random mark in each of `count` equal parts of [0, `total`), so that no period in the rows is hit.
fn strata(total: f64, count: usize, random: &mut ChaCha8Rng) -> impl Iterator<Item = f64> {
    (0..count).map(move |stratum| (stratum as f64 + random.random::<f64>()) * total / count as f64)
}
