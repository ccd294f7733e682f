//! Short runs of rows, spread evenly over all inputs.

use crate::input::Input;
use crate::reader::Reader;
use crate::spread::Spread;
use crate::{Batch, Error};

/// Enough runs that a cluster holding 0.5% of a sorted input meets two or three.
const RUNS: usize = 512;

/// Takes the same share of every input's rows.
pub(crate) fn sample(
    inputs: &[Input],
    open: impl Fn(&Input) -> Result<Reader, Error>,
    rows: usize,
) -> Result<Vec<Batch>, Error> {
    if rows == 0 {
        return Ok(Vec::new());
    }
    // Many small files need shorter runs if each is to be met.
    let run_rows = (rows / RUNS.max(2 * inputs.len())).clamp(1, 1024);
    let mut thinner = Thinner::new(rows, run_rows);
    let mut seekable = Vec::new();
    for (position, input) in inputs.iter().enumerate() {
        let reader = open(input)?;
        match reader.seekable_rows() {
            Some(0) => {}
            Some(count) => seekable.push((position, count as f64)),
            None => thinner.read(position, reader)?,
        }
    }
    let total = thinner.rows_seen as f64 + seekable.iter().map(|(_, count)| count).sum::<f64>();
    let share = rows as f64 / total;

    let mut runs = thinner.finish(share);
    for (position, count) in seekable {
        let spread = Spread { share, runs: (count * share.min(1.0) / run_rows as f64).ceil() as u64 };
        if let Some(batches) = open(&inputs[position])?.try_sample(spread) {
            runs.extend(batches.into_iter().map(|batch| (position, batch)));
        } else {
            let mut thinner = Thinner::new(rows, run_rows);
            thinner.read(position, open(&inputs[position])?)?;
            runs.extend(thinner.finish(share));
        }
    }
    runs.sort_by_key(|(position, _)| *position);
    Ok(runs.into_iter().map(|(_, batch)| batch).collect())
}

/// Keeps evenly spaced runs of a sequence of unknown length, by doubling the spacing when full.
struct Thinner {
    run_rows: u64,
    capacity: u64,
    /// The runs kept are those whose number is a multiple of this.
    stride: u64,
    rows_seen: u64,
    parts: Vec<RunPart>,
}

/// A run, or as much of it as lies in one batch.
struct RunPart {
    run: u64,
    input: usize,
    batch: Batch,
}

impl Thinner {
    fn new(rows: usize, run_rows: usize) -> Self {
        let capacity = (rows.div_ceil(run_rows) as u64).saturating_mul(2);
        Self { run_rows: run_rows as u64, capacity, stride: 1, rows_seen: 0, parts: Vec::new() }
    }

    fn read(&mut self, input: usize, mut reader: Reader) -> Result<(), Error> {
        while let Some(chunk) = reader.next_chunk()? {
            let (start, end) = (self.rows_seen, self.rows_seen + chunk.batch.rows as u64);
            self.rows_seen = end;
            let runs = start / self.run_rows..end.div_ceil(self.run_rows);
            while runs.end / self.stride > self.capacity {
                self.stride *= 2;
                self.parts.retain(|part| part.run.is_multiple_of(self.stride));
            }
            for run in (runs.start.next_multiple_of(self.stride)..runs.end).step_by(self.stride as usize) {
                let row = |run: u64| ((run * self.run_rows).clamp(start, end) - start) as usize;
                self.parts.push(RunPart { run, input, batch: chunk.batch.slice(row(run)..row(run + 1)) });
            }
        }
        Ok(())
    }

    /// Drops runs evenly until `share` of the rows seen is left.
    fn finish(self, share: f64) -> Vec<(usize, Batch)> {
        let stride = self.stride;
        let kept_before = |run: u64| ((run / stride) as f64 * (share * stride as f64).min(1.0)).ceil();
        (self.parts.into_iter())
            .filter(|part| kept_before(part.run + stride) > kept_before(part.run))
            .map(|part| (part.input, part.batch))
            .collect()
    }
}
