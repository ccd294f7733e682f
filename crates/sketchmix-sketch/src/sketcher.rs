//! Adding rows to a sketch, over all cores.

use crate::block::{Accumulator, Tables};
use crate::{Error, Sketch, Sums};
use sketchmix_frequencies::Plan;
use sketchmix_rows::{check_weights, whole_rows};
use sketchmix_simd::{Isa, Real};
use std::sync::Arc;

/// [`Sketcher::on_grid`] rounds sines and cosines to multiples of 1 / `GRID`, and scaled values
/// to such multiples of their clipping radius.
pub const GRID: f64 = 256.0;
/// The rows in one thread's piece of work, for a narrow table.
const TASK_ROWS: usize = 8192;
const LEAST_TASK_ROWS: usize = 1024;

/// A plan prepared for the vector kernels. One serves every sketch of that plan.
pub struct Sketcher {
    plan: Arc<Plan>,
    tables: Tables,
}

impl Sketcher {
    /// Prepares the plan of `sketch`.
    pub fn new(sketch: &Sketch) -> Self {
        Self { plan: Arc::clone(&sketch.plan), tables: Tables::new(&sketch.plan) }
    }

    /// Uses this instruction set instead of the best.
    pub fn with_isa(mut self, isa: Isa) -> Self {
        self.tables.isa = isa;
        self
    }

    /// Clips scaled values to ±[`Sketcher::clip_radius`] and rounds each row's terms to the [`GRID`].
    ///
    /// Unweighted sums are then exact multiples of `GRID`⁻², so one row's effect on them does not
    /// depend on the others. Privacy needs that; it costs an error of up to 0.005 in a row's features.
    pub fn on_grid(mut self) -> Self {
        self.tables.on_grid = true;
        self
    }

    /// The plan's core radius, raised to a power of two so that scaling by it is exact.
    pub fn clip_radius(plan: &Plan) -> f64 {
        2_f64.powi(plan.core_radius.log2().ceil().clamp(0.0, 100.0) as i32)
    }

    /// Adds row-major `values`. Rows with a value that is not finite are skipped and counted, and
    /// rows of weight zero are ignored.
    pub fn add<T: Real>(&self, sketch: &mut Sketch, values: &[T], weights: Option<&[f64]>) -> Result<(), Error> {
        sketch.check_plan(&self.plan)?;
        sketch.check_plain()?;
        let columns = self.plan.columns.len();
        let rows = whole_rows(values, columns)?;
        check_weights(weights, rows)?;
        // A reader's batch may be shorter than a task, and is still worth two threads.
        let task_rows = if columns > 128 { LEAST_TASK_ROWS } else { (rows * 3 / 4).clamp(LEAST_TASK_ROWS, TASK_ROWS) };
        sketch.sums.add(&self.sum(values, weights, task_rows)?);
        Ok(())
    }

    /// Halves the rows down to tasks. The tree depends on the row count alone.
    fn sum<T: Real>(&self, values: &[T], weights: Option<&[f64]>, task_rows: usize) -> Result<Sums, Error> {
        let columns = self.plan.columns.len();
        let rows = values.len() / columns;
        if rows <= task_rows {
            return Accumulator::new(&self.plan, &self.tables, weights).sum(values, weights);
        }
        let half = (rows / 2).next_multiple_of(self.tables.block_rows);
        let (early, late) = values.split_at(half * columns);
        let (early_weights, late_weights) = weights.map(|weights| weights.split_at(half)).unzip();
        let (early, late) =
            rayon::join(|| self.sum(early, early_weights, task_rows), || self.sum(late, late_weights, task_rows));
        let mut total = early?;
        total.add(&late?);
        Ok(total)
    }
}
