//! What keeps a plan from being made.

use sketchmix_models::Kind;

/// Why no plan could be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("there are no usable rows to plan from: each is missing a value or has weight zero, or there are none")]
    NoRows,
    #[error("{what} is {value}, beyond the limit of {limit}")]
    Limit { what: Quantity, value: usize, limit: usize },
    #[error("column '{column}' has a spread of {deviation:e}, outside the limits of 1e-100 and 1e100; rescale it")]
    Unit { column: String, deviation: f64 },
    #[error(transparent)]
    Option(#[from] BadOption),
    #[error(transparent)]
    Sketch(#[from] sketchmix_sketch::Error),
}

/// A size that has a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Quantity {
    #[error("k")]
    Components,
    #[error("the size")]
    Size,
    #[error("the number of columns for a {0} model")]
    Columns(Kind),
    #[error("the number of columns in a plan from bounds")]
    BoundedColumns,
    #[error("the number of principal components")]
    PrincipalComponents,
    #[error("k times the squared columns")]
    CovarianceEntries,
}

/// An option that no rows could make valid.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum BadOption {
    #[error("{0} must be at least 1")]
    Zero(Quantity),
    #[error("a scale or separation must be a positive number, not {0}")]
    Length(f64),
    #[error("a separation sets both the law and the scale, so give neither with it")]
    SeparationWithLaw,
    #[error("a plan from bounds takes no separation; give a cluster's size as the scale")]
    SeparationWithBounds,
    #[error("the covariance is {} by {}, but there are {columns} columns", shape.0, shape.1)]
    CovarianceShape { shape: (usize, usize), columns: usize },
    #[error("the covariance must be symmetric and positive definite")]
    NotACovariance,
    #[error("there are {bounds} bounds for {columns} columns; give one, or one each")]
    BoundsCount { bounds: usize, columns: usize },
    #[error("the bounds {low}:{high} are not a finite range from low to high")]
    BoundsRange { low: f64, high: f64 },
}
