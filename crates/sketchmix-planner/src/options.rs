//! What a user may say about a plan, and the limits on size.

use crate::tuning::UNITS;
use crate::{BadOption, Error, Quantity};
use nalgebra::DMatrix;
use sketchmix_frequencies::{Law, Layout, MAX_COLUMNS, MAX_SIZE};
use sketchmix_models::Kind;

/// The most components in a model.
pub const MAX_COMPONENTS: usize = 1024;
/// The most columns in a model that stores d × d covariances.
pub const MAX_FULL_COLUMNS: usize = 1024;
/// The most columns in a stable mixture, which cannot be projected.
pub const MAX_STABLE_COLUMNS: usize = 128;
/// Half a gigabyte of `f64`.
const MAX_COVARIANCE_ENTRIES: usize = 1 << 26;

/// Where radii come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RadialLaw {
    /// A band fitted to the clusters' size, and coarser scales as needed.
    #[default]
    Auto,
    /// [`Law::Gaussian`].
    Gaussian,
    /// [`Law::Folded`].
    Folded,
    /// [`Law::AdaptedRadius`].
    Adapted,
    /// [`Law::Weighted`], with the matching weights on features.
    Weighted,
}

impl RadialLaw {
    /// Every law with its name on the command line.
    pub const ALL: [(Self, &str); 5] = [
        (Self::Auto, "auto"),
        (Self::Gaussian, "gaussian"),
        (Self::Folded, "folded"),
        (Self::Adapted, "adapted"),
        (Self::Weighted, "weighted"),
    ];

    pub(crate) fn published(self) -> Option<Law> {
        match self {
            Self::Auto => None,
            Self::Gaussian => Some(Law::Gaussian),
            Self::Folded => Some(Law::Folded),
            Self::Adapted => Some(Law::AdaptedRadius),
            Self::Weighted => Some(Law::Weighted),
        }
    }
}

/// Choices for a plan. Only `components` is needed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlanOptions {
    /// The largest k that will be decoded.
    pub components: usize,
    /// The model that the sketch is sized and shaped for.
    pub model: Kind,
    /// Whether k-means and PCA measure each column in its own standard deviations.
    pub standardize: bool,
    /// The exact number of frequencies.
    pub size: Option<usize>,
    /// By default a product, except under the published laws.
    pub layout: Option<Layout>,
    /// The law of the radii.
    pub law: RadialLaw,
    /// A cluster's standard deviation, in the input's units, instead of an estimate.
    pub scale: Option<f64>,
    /// The least distance between means, which selects the plan that carries a guarantee.
    /// With `covariance` it is a Mahalanobis distance.
    pub separation: Option<f64>,
    /// The covariance of a [`Kind::GmmKnown`] model.
    pub covariance: Option<DMatrix<f64>>,
    /// Seeds the pilot and the frequencies.
    pub seed: u64,
}

impl PlanOptions {
    /// The defaults for k-means with up to `components` clusters.
    pub fn new(components: usize) -> Self {
        Self {
            components,
            model: Kind::KMeans,
            standardize: false,
            size: None,
            layout: None,
            law: RadialLaw::Auto,
            scale: None,
            separation: None,
            covariance: None,
            seed: 0,
        }
    }

    /// Refuses what no rows could make valid.
    pub fn check(&self, columns: usize) -> Result<(), Error> {
        check_limits(self.model, self.components, columns)?;
        within(Quantity::Size, self.size.unwrap_or(1), MAX_SIZE)?;
        if let Some(length) = [self.scale, self.separation].into_iter().flatten().find(|length| !UNITS.contains(length))
        {
            return Err(BadOption::Length(length).into());
        }
        if self.separation.is_some() && (self.scale.is_some() || self.law != RadialLaw::Auto) {
            return Err(BadOption::SeparationWithLaw.into());
        }
        self.covariance.iter().try_for_each(|covariance| Self::covariance_factor(covariance, columns).map(drop))
    }

    /// The Cholesky factor of a user's covariance, or what is wrong with it.
    pub fn covariance_factor(covariance: &DMatrix<f64>, columns: usize) -> Result<DMatrix<f64>, Error> {
        if covariance.shape() != (columns, columns) {
            return Err(BadOption::CovarianceShape { shape: covariance.shape(), columns }.into());
        }
        let close =
            |i, j| (covariance[(i, j)] - covariance[(j, i)]).powi(2) <= 1e-13 * covariance[(i, i)] * covariance[(j, j)];
        let symmetric = (0..columns).all(|i| (0..=i).all(|j| close(i, j)));
        let factor = covariance.clone().cholesky().filter(|_| symmetric);
        Ok(factor.ok_or(BadOption::NotACovariance)?.unpack())
    }
}

fn within(what: Quantity, value: usize, limit: usize) -> Result<(), Error> {
    match value {
        0 => Err(BadOption::Zero(what).into()),
        _ if value > limit => Err(Error::Limit { what, value, limit }),
        _ => Ok(()),
    }
}

/// Refuses a model that is too large, before anything is allocated for it.
pub fn check_limits(model: Kind, components: usize, columns: usize) -> Result<(), Error> {
    within(Quantity::Components, components, MAX_COMPONENTS)?;
    let column_limit = match model {
        Kind::KMeans | Kind::Gmm | Kind::Pca => MAX_COLUMNS,
        Kind::Stable => MAX_STABLE_COLUMNS,
        _ => MAX_FULL_COLUMNS,
    };
    within(Quantity::Columns(model), columns, column_limit)?;
    match model {
        Kind::Pca => within(Quantity::PrincipalComponents, components, columns),
        _ if column_limit == MAX_FULL_COLUMNS => {
            within(Quantity::CovarianceEntries, components * columns * columns, MAX_COVARIANCE_ENTRIES)
        }
        _ => Ok(()),
    }
}
