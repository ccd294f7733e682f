//! What every format provides.

use crate::columns::{Kind, Projection, Schema};
use crate::spread::Spread;
use crate::{Batch, Place, Problem};

/// One open input. All calls on a table get the same projection.
pub(crate) trait Table: Send {
    fn schema(&self) -> &Schema;

    /// The next rows, never none of them.
    fn next_chunk(&mut self, projection: &Projection) -> Result<Option<Chunk>, Problem>;

    /// Where a row of the latest chunk is in the file.
    fn place_of(&self, row: usize) -> Place;

    /// The number of rows, if the table can seek. CSV gives an estimate.
    fn seekable_rows(&self) -> Option<u64>;

    /// The share of rows delivered, for tables that do not read their file from front to back.
    fn share_done(&self) -> Option<f64> {
        None
    }

    /// One batch per run. Only for a table that can seek, and in place of `next_chunk`.
    fn sample(&mut self, projection: &Projection, spread: Spread) -> Result<Vec<Batch>, Problem>;
}

/// A batch, and what the projection's watched columns held in its rows.
pub(crate) struct Chunk {
    pub batch: Batch,
    pub tallies: Vec<Tally>,
}

impl Chunk {
    /// Joins consecutive chunks of one table.
    pub fn concat(parts: Vec<Self>) -> Option<Self> {
        let mut tallies = vec![Tally::default(); parts.first()?.tallies.len()];
        let mut rows_before = 0;
        for part in &parts {
            for (total, tally) in tallies.iter_mut().zip(&part.tallies) {
                total.add(tally, rows_before);
            }
            rows_before += part.batch.rows;
        }
        let batch = Batch::concat(parts.into_iter().map(|part| part.batch).collect())?;
        Some(Self { batch, tallies })
    }
}

/// Counts of the cells of one column that are not missing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    pub numbers: u64,
    pub words: u64,
    pub first_number_row: Option<usize>,
}

impl Tally {
    pub fn count_number(&mut self, row: usize) {
        self.numbers += 1;
        self.first_number_row.get_or_insert(row);
    }

    pub fn add(&mut self, later: &Self, rows_before: usize) {
        self.numbers += later.numbers;
        self.words += later.words;
        let first = later.first_number_row.map(|row| row + rows_before);
        self.first_number_row = self.first_number_row.or(first);
    }

    pub fn kind(&self) -> Kind {
        match (self.numbers, self.words) {
            (0, 0) => Kind::Empty,
            (numbers, words) if numbers >= words => Kind::Number,
            _ => Kind::Text,
        }
    }
}
