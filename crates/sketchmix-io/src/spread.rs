//! Where the runs of a sample lie in one table.

use std::ops::Range;

/// How much of one table to sample, and in how many runs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spread {
    pub share: f64,
    pub runs: u64,
}

impl Spread {
    /// Disjoint ascending ranges, each centred in its own stretch of `0..length` rows or bytes.
    pub fn ranges(self, length: u64) -> Vec<Range<u64>> {
        let wanted = ((length as f64 * self.share).ceil() as u64).min(length);
        let runs = self.runs.min(wanted);
        let skipped = length - wanted;
        let scale =
            |total: u64, part: u64, parts: u64| (u128::from(total) * u128::from(part) / u128::from(parts)) as u64;
        (0..runs)
            .map(|run| {
                let gaps = scale(skipped, 2 * run + 1, 2 * runs);
                gaps + scale(wanted, run, runs)..gaps + scale(wanted, run + 1, runs)
            })
            .collect()
    }
}
