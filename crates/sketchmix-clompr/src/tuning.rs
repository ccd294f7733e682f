//! The figures that steer the search. They were set by measuring, and `tests/accuracy` in the facade guards them.

use sketchmix_lbfgs::Limits;

// Noise.

/// What single precision leaves of a perfect fit's misfit.
pub(crate) const ROUNDING_MISFIT: f64 = 1e-11;
/// Added to each feature's variance per row. It stands for the model's own error, and keeps the nearly
/// exact features from counting for everything.
pub(crate) const LEAST_FEATURE_VARIANCE: f64 = 0.05;
/// The share of that which is left when tails matter, since only nearly exact features show them.
pub(crate) const TAIL_VARIANCE_SHARE: f64 = 0.1;
/// A misfit within this multiple of the noise could be the true distribution's.
pub(crate) const WITHIN_NOISE: f64 = 1.5;
/// A mixture of exactly k atoms stops improving at this multiple.
pub(crate) const NEAR_NOISE: f64 = 1.2;
/// A good density of real rows leaves less than this share of the sketch beyond the noise.
pub(crate) const DOUBTFUL: f64 = 0.02;
/// With fewer rows per cluster than this, their sampling noise is worth fitting too.
pub const AMPLE_ROWS: f64 = 300.0;
/// In fewer directions than this, the noise lies in so few modes that a good fit absorbs much of it.
pub(crate) const MANY_DIRECTIONS: f64 = 8.0;
/// A fit to independent privacy noise gets this far below it before it follows the noise itself.
pub(crate) const ABSORBED_PRIVACY: f64 = 0.95;

// Descents.

/// A descent between two changes to the mixture.
pub(crate) const ROUND: Limits = Limits { iterations: 20, tolerance: 3e-3 };
/// A descent on a mixture of its final size.
pub(crate) const POLISH: Limits = Limits { iterations: 50, tolerance: 1e-3 };
/// A descent whose result is the model itself.
pub(crate) const TIGHT: Limits = Limits { iterations: 150, tolerance: 2e-5 };
/// Tight descents stop once one leaves more than this share of the misfit.
pub(crate) const TIGHT_STALL: f64 = 0.98;
/// A published decoder's descent after each atom.
pub(crate) const PUBLISHED_ROUND: Limits = Limits { iterations: 15, tolerance: 1e-3 };
/// Its last descents.
pub(crate) const PUBLISHED_LAST: Limits = Limits { iterations: 100, tolerance: 1e-5 };
/// The share of the misfit that rewards wide atoms during growth, which keeps variances from collapsing.
pub(crate) const WIDENING: f64 = 0.06;
/// Less, for polishing atoms that are the model itself.
pub(crate) const POLISH_WIDENING: f64 = 0.15 * WIDENING;
/// Less again, for small far clusters, which are the slowest to settle.
pub(crate) const FAR_WIDENING: f64 = 0.1 * WIDENING;
/// So little that it does not bias a mixture that fits.
pub(crate) const LAST_WIDENING: f64 = 0.02 * WIDENING;
/// The most that one step changes a logarithm. Further, its gradient could vanish.
pub(crate) const LONGEST_LOG_STEP: f32 = 1.5;
/// The share of the target's energy, per direction, beyond which a misfit earns no more widening.
pub(crate) const WIDENING_CAP: f64 = 0.01;
/// Below this many atoms times slots, waking another thread costs more than it saves.
pub(crate) const PARALLEL_WORK: usize = 16_384;
/// The share of the residual's norm that damps the preconditioner.
pub(crate) const DAMPING: f64 = 0.3;
/// Every parameter is taken to have this share of the misfit as curvature, so that none runs off.
pub(crate) const LEAST_CURVATURE: f64 = 0.01;

// Finding, splitting and merging atoms.

/// The random starts that climb towards a new atom.
pub(crate) const STARTS: usize = 16;
/// The longest step, in widths of an atom's correlation peak.
pub(crate) const LONGEST_STEP: f64 = 1.5;
/// How far each half moves, in standard deviations. The halves narrow so that the pair keeps the covariance.
pub(crate) const SHIFT: f64 = 0.75;
/// The share of the target's covariance that blurring may add.
pub(crate) const MOST_BLUR: f64 = 0.02;
/// Components further apart than this, in squared widths, are never merged.
pub(crate) const NEAR: f64 = 30.0;
/// The [`Decoder::remoteness`] beyond which a component lies outside the bulk of the rows.
pub(crate) const REMOTE: f64 = 8.0;
/// An atom is dropped or merged if that changes less than this share of the sketch's energy.
pub(crate) const SPARE: f64 = 1e-9;
/// Atoms are tried as points if, shrunk to those, they leave less than this share of the energy.
pub(crate) const NEARLY_POINTS: f64 = 0.02;

// Growth.

/// A mixture with more than this share of its limit has no room for another round.
pub(crate) const FULL_SHARE: f64 = 0.875;
/// A round has stalled if it leaves more than this share of the misfit.
pub(crate) const STALL: f64 = 0.9;
/// Growth ends after this many stalls.
pub(crate) const MOST_STALLS: usize = 2;
/// A round is undone if it multiplies the misfit by this. A smaller rise often pays in the next.
pub(crate) const SETBACK: f64 = 1.2;
/// Within this multiple of its goal, a mixture is worth a second descent or no further start.
pub(crate) const NEARLY_ENOUGH: f64 = 3.0;
/// Of this many new components, one is sought anywhere in the residual; the rest come from splitting.
pub(crate) const NEW_PER_PURSUED: usize = 16;
/// The most that are sought in one round, since each search costs as much as a descent.
pub(crate) const MOST_PURSUED: usize = 8;
/// Tries at a sketch whose first decode is doubtful.
pub(crate) const ATTEMPTS: u64 = 3;
/// Rounds beyond the doublings, which reuse the room that tidying frees.
pub(crate) const SPARE_ROUNDS: u32 = 10;
/// A component whose part in the misfit is below this share of the average does not matter to it.
pub(crate) const SLIGHT: f64 = 0.1;
/// A sketch this noisy, as those of few rows are, gains nothing from a long polish.
pub(crate) const COARSE_NOISE: f64 = 5e-5;
/// Below this share of the misfit that is enough, polishing only follows the noise.
pub(crate) const SETTLED: f64 = 0.3;
/// Rounds that replace the weakest components, once a mixture has its final size.
pub(crate) const REPLACEMENTS: usize = 8;

// Stages.

/// There are stages if the median of ωᵀΣω exceeds this, for the covariance of all the rows.
pub(crate) const STAGED_VISIBILITY: f64 = 30.0;
/// How much that limit grows from one stage to the next.
pub(crate) const STAGE_RATIO: f64 = 5.0;
/// Features times components times directions that a stage may spend on fresh starts.
pub(crate) const RETRY_WORK: usize = 40_000;
/// Single-precision normal equations cannot hold weights that differ by more.
pub(crate) const MOST_BOOST: f64 = 3e3;
/// A mixture that has found the clusters leaves under a tenth of this share of the finest features.
pub(crate) const MOST_UNFOUND: f64 = 0.1;
/// A stage has few features, so each moment counts like this many of them.
pub(crate) const MOMENT_FEATURES: f64 = 10.0;
/// With more stages than this, the coarse scales need their own care.
pub(crate) const FEW_STAGES: usize = 4;
/// The most fresh starts on one stage.
pub(crate) const STAGE_RETRIES: usize = 3;
/// A stage needs none if its mixture leaves less than this share of what varies at its scale.
pub(crate) const STAGE_SETTLED: f64 = 1e-3;
/// A scale is missed only if the misfit there is this many times the noise, and [`DOUBTFUL`] too.
pub(crate) const FAR_ABOVE_NOISE: f64 = 10.0;
/// An atom that weighs less than this many rows follows noise, not rows.
pub(crate) const LEAST_ROWS: f64 = 0.3;
