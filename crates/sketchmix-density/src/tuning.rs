//! The figures behind a density's size and a sketch's judgement.

// The density.

/// The blobs that a density for k-means may have, or twice k if that is more.
pub(crate) const CENTRE_BLOBS: usize = 48;
/// A likelihood follows finer detail, so its density may have more.
pub(crate) const LIKELIHOOD_BLOBS: usize = 64;
/// With this many features per component and direction, blobs always get full covariances.
pub(crate) const FEATURES_FOR_FULL: usize = 10;
/// A share of the rows that counts as all of them.
pub(crate) const NEARLY_ALL: f64 = 0.999;
/// Blobs that hold less than this share of a column's variance have missed its rare exceptions.
pub(crate) const HELD_VARIANCE: f64 = 0.7;
/// A blob is sparse if it has less than this share of the rows, and fewer than [`SPARSE_ROWS`].
pub(crate) const SPARSE_WEIGHT: f64 = 1e-3;
/// So few rows are placed only roughly.
pub(crate) const SPARSE_ROWS: f64 = 50.0;
/// With this many pairs of draws per direction, their sample covariance is steady enough to correct.
pub(crate) const PAIRS_PER_DIRECTION: usize = 3;
/// So many frequencies show a column's resolution as well as all would, which a wide table could not afford.
pub(crate) const RESOLUTION_FREQUENCIES: usize = 128;
/// The error of a lifting sum, relative to its column's variance, as a multiple of the features' own.
pub(crate) const RIDGE: f64 = 5.0;
/// Offsets may explain all but this share of a leftover variance.
pub(crate) const LEAST_LEFTOVER: f64 = 0.01;

// Rounding.

/// A direction along which no feature's log modulus falls by this much cannot be decoded.
pub(crate) const INVISIBLE: f64 = 1e-5;
/// A correlation matrix has no variance along an eigenvalue below this.
pub(crate) const LEAST_EIGENVALUE: f64 = 1e-13;
/// What double-precision sums leave of a point's variance, relative to its squared mean.
pub(crate) const POINT_VARIANCE: f64 = 1e-13;
/// What single-precision sums leave of it.
pub(crate) const ROUNDED_VARIANCE: f64 = 1e-5;
/// What a regression leaves of the variance of a column that it explains wholly.
pub(crate) const UNEXPLAINED_ROUNDING: f64 = 1e-12;

// Judging a sketch.

/// A plan serves this many times its k, with less accuracy.
pub(crate) const PLANNED_SLACK: usize = 4;
/// Even the smallest plan serves this k.
pub(crate) const ALWAYS_SUPPORTED: usize = 32;
/// The most privacy noise on a mean feature, whose modulus is at most 1.
pub(crate) const MOST_PRIVACY_VARIANCE: f64 = 0.25;
/// The most privacy noise on the covariance, as a share of the largest variance.
pub(crate) const MOST_MOMENT_NOISE: f64 = 0.2;
/// Features with more energy than this see all the rows as about one point.
pub(crate) const POINT_LIKE_ENERGY: f64 = 0.85;
/// A frequency whose ωᵀΣω is below this sees little but the mean and covariance.
pub(crate) const BLIND_VISIBILITY: f64 = 0.5;
/// Below this ωᵀΣω a feature is informative whatever its modulus.
pub(crate) const COARSE_VISIBILITY: f64 = 8.0;
/// Above it, a feature is informative if its squared modulus is this many times its noise.
pub(crate) const LOUD_FEATURE: f64 = 10.0;
/// The informative features must match the parameters, but be at least one in the first of these, and need be
/// no more than one in the second.
pub(crate) const INFORMATIVE_ONE_IN: (usize, usize) = (50, 4);
/// With fewer rows per direction than this, the least variance inside a projection is mostly chance.
pub(crate) const ROWS_PER_DIRECTION: u64 = 10;
/// A direction is missed if it has this many times the least variance inside the projection.
pub(crate) const UNSEEN_RATIO: f64 = 3.0;
/// It matters if it also has this share of all the variance.
pub(crate) const UNSEEN_SHARE: f64 = 0.03;

// Judging an answer.

/// A density that leaves more than this share of the sketch beyond the noise is refused.
pub(crate) const MOST_UNEXPLAINED: f64 = 0.3;
/// Exactly k atoms may explain far less of real rows and still be useful, but not leave more than this.
pub(crate) const MOST_LEFT_BY_ATOMS: f64 = 0.9;
/// The share of rows beyond the plan's range that may go unexplained.
pub(crate) const MOST_FAR: f64 = 0.02;
/// The share of more such rows' energy that may.
pub(crate) const MOST_FAR_UNEXPLAINED: f64 = 0.02;
