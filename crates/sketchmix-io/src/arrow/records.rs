//! What every container of record batches provides.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_schema::{ArrowError, SchemaRef};

use crate::Problem;

/// Consecutive rows: one array, of the same length, for each field asked for.
pub(super) type Slab = Vec<ArrayRef>;
pub(super) type Slabs = Box<dyn Iterator<Item = Result<Slab, Problem>> + Send>;

/// The rows of a file that are previewed for list lengths and empty columns.
const PREVIEW_ROWS: u64 = 1024;

/// A container of record batches. Fields are always asked for in ascending order.
pub(super) trait Records: Send {
    fn schema(&self) -> SchemaRef;

    /// The number of rows, if the container can seek.
    fn rows(&self) -> Option<u64>;

    /// Slabs of at most `slab_rows`. `ranges` ascend; a stream ignores them and is read only once.
    fn read(&mut self, fields: &[usize], ranges: Vec<Range<u64>>, slab_rows: usize) -> Result<Slabs, Problem>;

    /// The first rows, which `read` delivers again.
    fn preview(&mut self, fields: &[usize]) -> Result<Vec<Slab>, Problem> {
        let first = 0..self.rows().unwrap_or(0).min(PREVIEW_ROWS);
        self.read(fields, vec![first], PREVIEW_ROWS as usize)?.collect()
    }
}

impl From<ArrowError> for Problem {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::ExternalError(cause) => cause.downcast().map_or_else(Self::Producer, |problem| *problem),
            ArrowError::CDataInterface(_) => Self::Producer(error.into()),
            _ => Self::damaged(error),
        }
    }
}
