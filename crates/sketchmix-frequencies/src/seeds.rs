//! One user's seed, made into a seed for each random step.

/// A step that needs its own random numbers. The number counts repeats of the step from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// A second draw beside one that uses the seed itself.
    SecondDraw,
    /// The ladder's frequencies that span the bulk of the rows.
    BulkLadder,
    /// The lifting frequencies.
    Lifting,
    /// A round of the published scale estimator.
    ScaleRound(u64),
    /// A whole search for a density.
    Attempt(u64),
    /// A start of Lloyd or EM.
    Start(u64),
    /// The finishing of one of the best starts.
    Finish(u64),
    /// An escape from a local minimum of Lloyd.
    Escape(u64),
    /// A fresh start on a coarse stage.
    StageStart(u64),
}

impl Step {
    /// The seed of this step.
    ///
    /// Each kind of step flips its own bits, so a step within a step gets a seed that no other has. The
    /// generators need seeds only to differ, not to look random.
    pub fn seed(self, seed: u64) -> u64 {
        let flipped = match self {
            Self::SecondDraw => !0,
            Self::BulkLadder => !1,
            Self::Lifting => !2,
            Self::ScaleRound(round) => round + 1,
            Self::Attempt(attempt) => attempt << 24,
            Self::Start(start) => start << 32,
            Self::Finish(rank) => rank << 40,
            Self::Escape(escape) => escape << 48,
            Self::StageStart(start) => start << 56,
        };
        seed ^ flipped
    }
}
