//! The names of the models.

use std::fmt;
use std::str::FromStr;

/// A family of models.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// Centres that minimise the squared distance.
    #[default]
    KMeans,
    /// Gaussians with a variance per column.
    Gmm,
    /// Gaussians with one variance each.
    GmmSpherical,
    /// Gaussians that share a full covariance.
    GmmTied,
    /// Gaussians with a full covariance each.
    GmmFull,
    /// Gaussians that share a given covariance.
    GmmKnown,
    /// Elliptic alpha-stable laws.
    Stable,
    /// Gaussian locally linear mapping: a mixture of regressions.
    Gllim,
    /// Principal components.
    Pca,
}

impl Kind {
    /// Every kind, with its name on the command line and in JSON.
    pub const ALL: [(Self, &str); 9] = [
        (Self::KMeans, "kmeans"),
        (Self::Gmm, "gmm"),
        (Self::GmmSpherical, "gmm-spherical"),
        (Self::GmmTied, "gmm-tied"),
        (Self::GmmFull, "gmm-full"),
        (Self::GmmKnown, "gmm-known"),
        (Self::Stable, "stable"),
        (Self::Gllim, "gllim"),
        (Self::Pca, "pca"),
    ];
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(Self::ALL[*self as usize].1)
    }
}

/// A name that is not a [`Kind`]'s.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("'{}' is not a model; choose from {}", .0, Kind::ALL.map(|(_, name)| name).join(", "))]
pub struct UnknownKind(pub String);

impl FromStr for Kind {
    type Err = UnknownKind;

    fn from_str(name: &str) -> Result<Self, UnknownKind> {
        let known = Self::ALL.into_iter().find(|(_, known)| *known == name);
        known.map(|(kind, _)| kind).ok_or_else(|| UnknownKind(name.into()))
    }
}
