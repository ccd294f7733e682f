//! The first rows of an input, held until they are enough to plan from.

use crate::pilot::{Pilot, is_complete};
use crate::tuning::{EXACT_ROWS, MOST_HELD_VALUES};
use sketchmix_rows::{Real, Rows};

/// Rows that are kept to be planned from, and then sketched.
#[derive(Clone, Debug)]
pub struct Prefix {
    width: usize,
    values: Vec<f64>,
    weights: Option<Vec<f64>>,
    usable_rows: usize,
}

impl Prefix {
    /// No rows yet.
    pub fn new(width: usize) -> Self {
        Self { width, values: Vec::new(), weights: None, usable_rows: 0 }
    }

    /// Holds more rows.
    ///
    /// # Panics
    /// If they have another width.
    pub fn push<T: Real>(&mut self, rows: &Rows<T>) {
        assert_eq!(rows.width(), self.width);
        let (count, held) = (rows.values().len() / self.width, self.values.len() / self.width);
        let weight = |index: usize| rows.weights().map_or(1.0, |weights| weights[index]);
        if rows.weights().is_some() || self.weights.is_some() {
            self.weights.get_or_insert_with(|| vec![1.0; held]).extend((0..count).map(weight));
        }
        let is_usable = |(index, row): &(usize, &[T])| weight(*index) > 0.0 && is_complete(row);
        self.usable_rows += rows.values().chunks_exact(self.width).enumerate().filter(is_usable).count();
        self.values.extend(rows.values().iter().map(|&value| value.into()));
    }

    /// Whether no more rows should be held.
    pub fn is_full(&self) -> bool {
        self.usable_rows > EXACT_ROWS || self.values.len() > MOST_HELD_VALUES
    }

    /// The rows held, row after row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Their weights, if any had one.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// A pilot drawn from these rows. With `open_ended`, others that look nothing like them may follow.
    pub fn pilot(&self, seed: u64, open_ended: bool) -> Pilot {
        let mut pilot = Pilot::new(self.width, &[(&self.values, self.weights())], seed);
        pilot.open_ended = open_ended;
        pilot
    }
}
