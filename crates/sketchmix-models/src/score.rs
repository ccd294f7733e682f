//! A model's mean score over any number of batches.

use crate::{Error, Model};
use sketchmix_rows::{Values, check_weights};

/// The running weighted mean of [`Model::scores`].
#[derive(Clone, Copy, Debug, Default)]
pub struct MeanScore {
    /// The rows counted.
    pub rows: u64,
    /// The rows left out for a missing or infinite value.
    pub skipped: u64,
    total: f64,
    weight: f64,
}

impl MeanScore {
    /// Adds rows over [`Model::all_columns`].
    pub fn add(&mut self, model: &Model, rows: &(impl Values + ?Sized), weights: Option<&[f64]>) -> Result<(), Error> {
        let scores = model.scores(rows)?;
        check_weights(weights, scores.len())?;
        for (row, score) in scores.into_iter().enumerate() {
            match weights.map_or(1.0, |weights| weights[row]) {
                0.0 => {}
                _ if score.is_nan() => self.skipped += 1,
                weight => {
                    (self.rows, self.total, self.weight) =
                        (self.rows + 1, self.total + weight * score, self.weight + weight)
                }
            }
        }
        Ok(())
    }

    /// The mean squared distance (k-means, PCA) or the mean log density.
    pub fn value(&self) -> Result<f64, Error> {
        if self.rows == 0 {
            return Err(Error::NothingToScore);
        }
        Ok(self.total / self.weight)
    }
}
