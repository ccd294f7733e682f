//! The figures that shape a plan. Changing one changes the plans of all rows from then on.

use sketchmix_frequencies::Law;

// The pilot.

/// Up to this many usable rows, a plan depends on the rows alone, however they arrive.
pub const EXACT_ROWS: usize = 100_000;
/// A wide table's first rows are held only up to this many values, or 512 MB.
pub(crate) const MOST_HELD_VALUES: usize = 1 << 26;
/// A pilot this long meets a cluster of one row in 4,000 a few times.
pub(crate) const PILOT_ROWS: usize = 16_384;
/// Wide tables keep fewer rows, so that a pilot takes at most 64 MB.
pub(crate) const PILOT_VALUES: usize = 1 << 23;
/// The least work worth giving to another thread.
pub(crate) const TASK_VALUES: usize = 1 << 16;
/// The bulk is this share of the rows, so that a tenth of them cannot set its size.
pub(crate) const BULK_SHARE: f64 = 0.9;
/// The extent holds this share. A pilot shows too few of the rest to place them.
pub(crate) const EXTENT_SHARE: f64 = 1.0 - 2.5e-4;

// Scales and the band.

/// The lowest and highest radius, in units of the clusters' width. Below it every cluster looks like
/// a point, and above it a Gaussian's modulus is under 0.2%.
pub(crate) const BAND: (f64, f64) = (0.7, 3.5);
/// A stable law's alpha shows in how its modulus falls near zero.
pub(crate) const STABLE_BAND: (f64, f64) = (0.15, 3.0);
/// A regression's noise is far narrower than the pooled clusters.
pub(crate) const REGRESSION_BAND: (f64, f64) = (0.7, 5.5);
/// The rows that clusters are measured on.
pub(crate) const CLUSTERED_ROWS: usize = 2048;
/// For k-means, a column counts as at least this share of the widest, so that it is still seen.
pub(crate) const NARROWEST_COLUMN: f64 = 1.0 / 10.0;
/// How much further than its pilot an open-ended input may reach.
pub(crate) const OPEN_REACH: f64 = 128.0;
/// Far rows shape the projection too, but only so much that single precision still sees the rest.
pub(crate) const OUTLIER_SLACK: f64 = 30.0;
/// Squares of lengths in these units stay within the range of `f64`.
pub(crate) const UNITS: std::ops::Range<f64> = 1e-100..1e100;
/// A mixture's variances are lost on frequencies made for variances this many times theirs.
pub(crate) const MOST_WIDENING: f64 = 20.0;

// Size and projection.

/// Features per component and direction, and the least size, for centres.
pub(crate) const CENTRES_SIZE: (usize, usize) = (20, 2048);
/// The same for mixtures, whose variances need more.
pub(crate) const MIXTURE_SIZE: (usize, usize) = (80, 2048);
/// For stable laws, whose alphas need many low frequencies.
pub(crate) const STABLE_SIZE: (usize, usize) = (80, 8192);
/// For full covariances.
pub(crate) const FULL_SIZE: (usize, usize) = (120, 12_800);
/// A sketch grows past this size only to keep [`LEAST_PER_PARAMETER`].
pub(crate) const USUAL_SIZE: usize = 32_768;
/// With fewer features per component and direction, a decoder fails to find far-apart clusters.
pub const LEAST_PER_PARAMETER: usize = 12;
/// Lower than the band, so that a cluster keeps much of each wave.
pub(crate) const LIFTING_LAW: Law = Law::LogUniform { low: 0.5, high: 2.0 };
/// k clusters span k − 1 directions. These further ones cover a pilot's error in finding them.
pub(crate) const SPARE_DIRECTIONS: usize = 10;
/// The fewest and most directions for k-means. More than the most are left to lifting, which is cheaper.
pub(crate) const CENTRE_DIRECTIONS: (usize, usize) = (16, 32);
/// Subspace iteration converges quickly with this many directions beyond those that it keeps.
pub(crate) const EXTRA_DIRECTIONS: usize = 8;
/// Its passes over the pilot.
pub(crate) const SUBSPACE_ITERATIONS: usize = 3;

// The ladder.

/// The core, and so the ladder, spans at most this many cluster widths.
pub(crate) const WIDEST_CORE: f64 = 1e6;
/// Rows have heavy tails if they reach this many times further than their bulk.
pub(crate) const HEAVY_TAILS: f64 = 5.0;
/// The frequencies that heavy tails may take, unless they span very many octaves.
pub(crate) const TAIL_FREQUENCIES: usize = 384;
/// A ladder finds far-apart clusters if their number times the directions they span is at most this.
pub(crate) const LADDER_REACH: usize = 500;
/// It also finds any number that span only this many directions.
pub(crate) const MANY_DIRECTIONS: usize = 12;
/// Beyond that, clusters count as having this share of the variance that so many directions have.
pub(crate) const LEAST_SHARE: f64 = 0.4;

// Plans from bounds.

/// The rows' deviation is guessed as this share of half the bounds' range, shared among k clusters.
pub(crate) const BOUNDED_SPREAD: f64 = 0.19;
/// The most noise on a mean feature when δ is above 0. More features average it away as fast as they add to it.
pub(crate) const GAUSSIAN_NOISE: f64 = 0.035;
/// The same under pure ε, where they add to it faster.
pub(crate) const LAPLACE_NOISE: f64 = 0.012;
/// However much noise it brings, the centres need this many features per component and column.
pub(crate) const PRIVATE_PER_PARAMETER: usize = 4;
/// The sides of the products that a private plan chooses among.
pub(crate) const PRIVATE_SIDES: std::ops::RangeInclusive<usize> = 12..=128;
/// The size of the smallest of those.
pub(crate) const LEAST_PRIVATE_SIZE: usize = 288;
/// For k-means, a column's bounds count as at least this share of the widest, so that it is still seen.
pub(crate) const NARROWEST_BOUNDS: f64 = 0.03;
