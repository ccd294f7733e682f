//! The figures that steer Lloyd and EM on a density's draws.

// Draws.

/// So many draws put a centre's sampling error far below the density's own.
pub(crate) const DRAWS_PER_COMPONENT: usize = 2048;
/// The least and most draws, unless k is so large that [`LEAST_DRAWS_PER_COMPONENT`] asks for more.
pub(crate) const USUAL_DRAWS: (usize, usize) = (8192, 49_152);
/// A density knows no more than its rows did, so more draws than this for each gain nothing.
pub(crate) const DRAWS_PER_ROW: u64 = 3;
/// With fewer, components would follow the draws and not the density.
pub(crate) const LEAST_DRAWS_PER_COMPONENT: usize = 192;
/// Wide tables get fewer draws, so that they take at most 128 MB.
pub(crate) const MOST_DRAWN_VALUES: usize = 1 << 24;
/// Starts are tried on one draw in this many.
pub(crate) const MANY_PER_FEW: usize = 8;

// Starts and escapes.

/// The starts times their components, which keeps their cost about level over k.
pub(crate) const STARTED_COMPONENTS: usize = 160;
/// More starts than this seldom find a better minimum than the escapes do.
pub(crate) const MOST_STARTS: usize = 16;
/// The best starts that are run to the end.
pub(crate) const FINISHED_STARTS: usize = 2;
/// An escape adds one centre for this many, and merges as many away.
pub(crate) const CENTRES_PER_EXTRA: usize = 6;
/// Escapes end after this many have failed.
pub(crate) const FAILED_ESCAPES: u64 = 2;
/// They end after this many in all.
pub(crate) const MOST_ESCAPES: u64 = 12;

// Convergence, as the relative gain of a step of Lloyd or the nats of a step of EM.

/// Enough to rank starts.
pub(crate) const ROUGH_TOLERANCE: f64 = 1e-3;
/// Enough to tell one minimum of Lloyd from another.
pub(crate) const LLOYD_TOLERANCE: f64 = 1e-4;
/// An escape that gains less has only converged further.
pub(crate) const LEAST_ESCAPE_GAIN: f64 = 10.0 * LLOYD_TOLERANCE;
/// For the centres that are returned.
pub(crate) const LAST_TOLERANCE: f64 = LLOYD_TOLERANCE / 20.0;
/// For the mixtures that are finished.
pub(crate) const EM_TOLERANCE: f64 = 3e-4;

// Variances.

/// No variance falls below this share of the squared length that the sketch resolves in its column.
pub(crate) const LEAST_VARIANCE_SHARE: f64 = 1e-6;
/// That floor rises with the share of the sketch that is unexplained, up to this.
pub(crate) const MOST_VARIANCE_DOUBT: f64 = 0.01;
/// A column whose scaled variance is below this is constant, and standardising leaves it alone.
pub(crate) const LEAST_SCALED_VARIANCE: f64 = 1e-12;

// Direct fits and notes.

/// A direct fit is kept if it is within this many nats of EM on the density's draws.
pub(crate) const DIRECT_SLACK: f64 = 0.05;
/// A direct fit from scratch is judged by the noise alone, which takes this many rows per component.
pub(crate) const ROWS_FOR_SCRATCH: u64 = 1000;
/// The share of the variance in barely populated blobs that earns a note.
pub(crate) const FEW_ROWS_SHARE: f64 = 0.15;

// Sweeps.

/// Gains in log SSE or in nats below this are within the estimates' own error.
pub(crate) const NEGLIGIBLE_GAIN: f64 = 0.005;
/// An elbow is clear if its gain is this many times the next.
pub(crate) const CLEAR_ELBOW: f64 = 3.0;
