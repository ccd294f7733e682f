//! One table read under the rules that all formats share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::columns::{Projection, Schema, Selection};
use crate::input::Input;
use crate::spread::Spread;
use crate::table::{Chunk, Table};
use crate::{Batch, CellFault, Error, Place, Problem, ReadOptions};

pub(crate) struct Reader {
    pub name: String,
    pub projection: Projection,
    /// A hash of the input's first bytes.
    pub head_hash: u64,
    table: Box<dyn Table>,
    size: Option<u64>,
    bytes_read: Arc<AtomicU64>,
    missing_numbers: Vec<f64>,
    strict: bool,
}

impl Reader {
    pub fn new(name: &str, table: Box<dyn Table>, options: &ReadOptions) -> Self {
        Self {
            name: name.to_owned(),
            projection: Projection::default(),
            head_hash: 0,
            table,
            size: None,
            bytes_read: Arc::default(),
            missing_numbers: options.missing_numbers(),
            strict: options.strict,
        }
    }

    pub fn open(input: &Input, options: &ReadOptions) -> Result<Self, Error> {
        let bytes_read = Arc::<AtomicU64>::default();
        let (table, head_hash) =
            input.open(options, bytes_read.clone()).map_err(|problem| problem.in_file(&input.name))?;
        Ok(Self { size: input.size, bytes_read, head_hash, ..Self::new(&input.name, table, options) })
    }

    /// Aims the reader at the chosen columns. An empty shard need not have them.
    pub fn select(mut self, selection: &Selection, options: &ReadOptions) -> Result<Self, Error> {
        if self.schema().has_rows {
            let projection = selection.project(self.schema(), options);
            self.projection = projection.map_err(|problem| problem.in_file(&self.name))?;
        }
        Ok(self)
    }

    pub fn schema(&self) -> &Schema {
        self.table.schema()
    }

    pub fn place_of(&self, row: usize) -> Place {
        self.table.place_of(row)
    }

    pub fn seekable_rows(&self) -> Option<u64> {
        if self.schema().has_rows { self.table.seekable_rows() } else { Some(0) }
    }

    pub fn bytes_done(&self) -> u64 {
        match (self.size, self.table.share_done()) {
            (Some(size), _) if !self.schema().has_rows => size,
            (Some(size), Some(share)) => (size as f64 * share) as u64,
            _ => self.bytes_read.load(Ordering::Relaxed),
        }
    }

    pub fn next_chunk(&mut self) -> Result<Option<Chunk>, Error> {
        if !self.schema().has_rows {
            return Ok(None);
        }
        let chunk = self.table.next_chunk(&self.projection).map_err(|problem| problem.in_file(&self.name))?;
        let Some(mut chunk) = chunk else {
            return Ok(None);
        };
        if let Some((row, column)) = self.screen(&mut chunk.batch) {
            let problem = Problem::Cell {
                place: self.place_of(row),
                column: self.schema().columns[column].name.clone(),
                fault: CellFault::Missing,
            };
            return Err(problem.in_file(&self.name));
        }
        Ok(Some(chunk))
    }

    /// Samples by seeking, or gives `None` if that meets any fault. A seek can land inside a
    /// quoted cell and knows no line numbers, so only a pass from the start can judge a fault.
    pub fn try_sample(&mut self, spread: Spread) -> Option<Vec<Batch>> {
        let mut runs = self.table.sample(&self.projection, spread).ok()?;
        runs.iter_mut().all(|run| self.screen(run).is_none()).then_some(runs)
    }

    /// Blanks declared markers. Gives the row and column of a cell that strict reading refuses.
    fn screen(&self, batch: &mut Batch) -> Option<(usize, usize)> {
        for &marker in &self.missing_numbers {
            batch.blank(marker);
        }
        if !self.strict {
            return None;
        }
        let columns = &self.projection.values;
        let value = batch.first_non_finite().map(|at| (at / columns.len(), columns[at % columns.len()]));
        let weight = batch.weights.iter().flatten().position(|weight| !weight.is_finite());
        value.into_iter().chain(weight.zip(self.projection.weight)).min()
    }
}
