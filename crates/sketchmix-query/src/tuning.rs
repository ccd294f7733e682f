//! The figures behind a comparison.

/// The levels that [`SIMULATIONS`] can resolve and that mean anything.
pub(crate) const LEVELS: std::ops::RangeInclusive<f64> = 0.001..=0.5;
/// With the observed pair they make 2,000, so p-values come in steps of 0.0005.
pub(crate) const SIMULATIONS: usize = 1999;
/// The draws that stand for the rows. The simulation's cost grows as their square.
pub(crate) const DRAWS: usize = 384;
/// The null needs only the rough shape of the rows, so its density is that for this k.
pub(crate) const NULL_COMPONENTS: usize = 8;
/// What single precision leaves of the squared distance between equal sketches.
pub(crate) const ROUNDING: f64 = 1e-11;
/// The relative variance of a feature's squared privacy noise, for Laplace noise, which has the heavier tails.
pub(crate) const SQUARED_NOISE_VARIANCE: f64 = 2.5;
