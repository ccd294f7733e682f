//! Gaussian mixtures and the EM step.

use crate::statistics::Order;
use crate::{Improve, KMeans, Kind, Points, Statistics};
use nalgebra::{DMatrix, DVector};

/// The covariances of a mixture's components.
#[derive(Clone, Debug, PartialEq)]
pub enum Covariances {
    /// Variances, d × k.
    Diagonal(DMatrix<f64>),
    /// A d × d matrix per component.
    Full(Vec<DMatrix<f64>>),
}

impl Covariances {
    /// One component's covariance as a matrix.
    pub fn matrix(&self, component: usize) -> DMatrix<f64> {
        match self {
            Self::Diagonal(variances) => DMatrix::from_diagonal(&variances.column(component)),
            Self::Full(matrices) => matrices[component].clone(),
        }
    }

    /// The diagonal of one component's covariance.
    pub fn variances(&self, component: usize) -> DVector<f64> {
        match self {
            Self::Diagonal(variances) => variances.column(component).into(),
            Self::Full(matrices) => matrices[component].diagonal(),
        }
    }

    /// The covariances of these components, in this order.
    pub fn select(&self, components: &[usize]) -> Self {
        match self {
            Self::Diagonal(variances) => Self::Diagonal(variances.select_columns(components)),
            Self::Full(matrices) => Self::Full(components.iter().map(|&index| matrices[index].clone()).collect()),
        }
    }
}

/// A mixture of Gaussians.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GaussianMixture {
    /// Which of the `Gmm` kinds this is, and so what EM keeps equal or fixed.
    pub kind: Kind,
    /// Each component's probability.
    pub weights: DVector<f64>,
    /// The means, d × k.
    pub means: DMatrix<f64>,
    /// Diagonal for [`Kind::Gmm`] and [`Kind::GmmSpherical`], otherwise full.
    pub covariances: Covariances,
    /// What EM adds to each column's variance, to keep it positive.
    pub variance_floor: DVector<f64>,
}

/// The lower Cholesky factor. If rounding has cost definiteness, the diagonal is raised until it holds.
pub(crate) fn cholesky(covariance: &DMatrix<f64>) -> DMatrix<f64> {
    let raised = |jitter: f64| covariance + DMatrix::from_diagonal(&covariance.diagonal()) * jitter;
    let factor = [0.0, 1e-12, 1e-8, 1e-4].into_iter().find_map(|jitter| raised(jitter).cholesky());
    factor.map_or_else(|| DMatrix::from_diagonal(&covariance.map_diagonal(f64::sqrt)), |factor| factor.unpack())
}

impl GaussianMixture {
    /// A mixture with these fields.
    pub fn new(
        kind: Kind,
        weights: DVector<f64>,
        means: DMatrix<f64>,
        covariances: Covariances,
        variance_floor: DVector<f64>,
    ) -> Self {
        Self { kind, weights, means, covariances, variance_floor }
    }

    /// The mixture of the clusters that `centres` cut `points` into. A known covariance is set afterwards.
    pub fn from_clusters(kind: Kind, centres: &KMeans, points: &Points, variance_floor: DVector<f64>) -> Self {
        let (weights, means) = (centres.weights.clone(), centres.means.clone());
        let first_kind = if kind == Kind::GmmKnown { Kind::GmmTied } else { kind };
        let mut mixture =
            Self { kind: first_kind, weights, means, covariances: Covariances::Full(Vec::new()), variance_floor };
        mixture.update(&Statistics::gather(&centres.scorer(), &centres.means, mixture.order(), points));
        Self { kind, ..mixture }
    }

    fn order(&self) -> Order {
        match self.kind {
            Kind::Gmm | Kind::GmmSpherical => Order::Diagonal,
            Kind::GmmKnown => Order::None,
            _ => Order::Full,
        }
    }
}

impl Improve for GaussianMixture {
    fn gather(&self, points: &Points) -> Statistics {
        Statistics::gather(&self.scorer(), &self.means, self.order(), points)
    }

    fn update(&mut self, statistics: &Statistics) {
        let (shifts, (dimension, count)) = (statistics.shifts(), self.means.shape());
        self.means += &shifts;
        self.weights = &statistics.weights / statistics.weights.sum();
        let products = |component: usize| {
            statistics.products.column(component) / statistics.weights[component].max(f64::MIN_POSITIVE)
        };
        match self.order() {
            Order::None => {}
            Order::Diagonal => {
                let variances = |component: usize| {
                    let raw = products(component)
                        .zip_map(&shifts.column(component), |square, shift| (square - shift * shift).max(0.0));
                    let floored = raw + &self.variance_floor;
                    if self.kind == Kind::Gmm { floored } else { DVector::repeat(dimension, floored.mean()) }
                };
                self.covariances =
                    Covariances::Diagonal(DMatrix::from_columns(&(0..count).map(variances).collect::<Vec<_>>()));
            }
            Order::Full => {
                let covariance = |component: usize| {
                    let shift = shifts.column(component);
                    let mut matrix = DMatrix::from_column_slice(dimension, dimension, products(component).as_slice())
                        - shift * shift.transpose();
                    matrix.fill_upper_triangle_with_lower_triangle();
                    // The relative parts keep it definite after rounding, for collinear columns and after a long move.
                    let raised = |variance: f64, shift: f64| variance.max(0.0) * (1.0 + 1e-10) + 1e-12 * shift * shift;
                    matrix.set_diagonal(&(matrix.diagonal().zip_map(&shift, raised) + &self.variance_floor));
                    matrix
                };
                let mut matrices: Vec<_> = (0..count).map(covariance).collect();
                if self.kind == Kind::GmmTied {
                    let pooled: DMatrix<f64> =
                        matrices.iter().zip(&self.weights).map(|(matrix, weight)| matrix * *weight).sum();
                    matrices.fill(pooled);
                }
                self.covariances = Covariances::Full(matrices);
            }
        }
    }

    fn unit_gain(&self, _: f64) -> f64 {
        1.0
    }
}
