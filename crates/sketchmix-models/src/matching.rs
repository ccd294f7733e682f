//! Numbering a model's components.

use crate::{Error, Fitted, GaussianMixture, Gllim, KMeans, Model, StableMixture};
use nalgebra::DMatrix;

impl Model {
    /// Renumbers the components so that each takes the number of the `earlier` component that it
    /// continues, by least total squared distance.
    ///
    /// New components are numbered last. If there are fewer than before, they keep their order.
    pub fn numbered_like(&self, earlier: &Self) -> Result<Self, Error> {
        let (Some((_, means)), Some((_, earlier_means))) = (self.mixture(), earlier.mixture()) else {
            return Err(Error::Unrelated("principal components have no clusters"));
        };
        let position = |name| earlier.columns().iter().position(|other| other == name);
        let rows: Option<Vec<usize>> = self.columns().iter().map(position).collect();
        let earlier_means = earlier_means.select_rows(&rows.ok_or(Error::Unrelated("it has other columns"))?);
        let units = match self.fitted() {
            Fitted::KMeans(model) => model.scales.clone().unwrap_or_else(|| means.column(0).map(|_| 1.0)),
            Fitted::Gaussian(model) | Fitted::Gllim(Gllim { inputs: model, .. }) => {
                let variances = model
                    .weights
                    .iter()
                    .enumerate()
                    .map(|(index, weight)| model.covariances.variances(index) * *weight);
                variances.sum::<nalgebra::DVector<f64>>().map(f64::sqrt)
            }
            Fitted::Stable(model) => (&model.dispersions * &model.weights).map(f64::sqrt),
            Fitted::Pca(_) => unreachable!("a PCA model has no mixture"),
        };
        let size = means.ncols().max(earlier_means.ncols());
        let costs = DMatrix::from_fn(size, size, |own, other| {
            let both = own < means.ncols() && other < earlier_means.ncols();
            if both {
                (means.column(own) - earlier_means.column(other)).component_div(&units).norm_squared().min(1e200)
            } else {
                0.0
            }
        });
        let order: Vec<usize> = least_cost_rows(&costs).into_iter().filter(|&own| own < means.ncols()).collect();
        Self::new(self.columns().into(), self.targets().into(), self.fitted().select(&order))
    }
}

impl Fitted {
    /// The model with just these components, in this order, and their weights rescaled to sum to 1.
    pub fn select(&self, order: &[usize]) -> Self {
        let shares = |weights: &nalgebra::DVector<f64>| {
            let kept = weights.select_rows(order);
            if order.len() < weights.len() { &kept / kept.sum() } else { kept }
        };
        let matrices = |all: &[DMatrix<f64>]| order.iter().map(|&index| all[index].clone()).collect();
        let gaussian = |model: &GaussianMixture| GaussianMixture {
            kind: model.kind,
            weights: shares(&model.weights),
            means: model.means.select_columns(order),
            covariances: model.covariances.select(order),
            variance_floor: model.variance_floor.clone(),
        };
        match self {
            Self::KMeans(model) => Self::KMeans(KMeans {
                weights: shares(&model.weights),
                means: model.means.select_columns(order),
                scales: model.scales.clone(),
            }),
            Self::Gaussian(model) => Self::Gaussian(gaussian(model)),
            Self::Stable(model) => Self::Stable(StableMixture {
                weights: shares(&model.weights),
                means: model.means.select_columns(order),
                dispersions: model.dispersions.select_columns(order),
                alphas: model.alphas.select_rows(order),
            }),
            Self::Gllim(model) => Self::Gllim(Gllim {
                inputs: gaussian(&model.inputs),
                slopes: matrices(&model.slopes),
                intercepts: model.intercepts.select_columns(order),
                noise: matrices(&model.noise),
            }),
            Self::Pca(_) => self.clone(),
        }
    }
}

/// For each column of a square matrix, its row in the assignment of least cost: the Hungarian method.
fn least_cost_rows(costs: &DMatrix<f64>) -> Vec<usize> {
    let size = costs.nrows();
    // Column `size` is where each row's augmenting path starts.
    let mut row_of = vec![usize::MAX; size + 1];
    let (mut row_prices, mut column_prices) = (vec![0.0; size], vec![0.0; size + 1]);
    for row in 0..size {
        row_of[size] = row;
        let (mut slack, mut previous, mut visited) =
            (vec![f64::INFINITY; size], vec![size; size], vec![false; size + 1]);
        let mut column = size;
        while row_of[column] != usize::MAX {
            visited[column] = true;
            let (from, mut next) = (row_of[column], size);
            for other in (0..size).filter(|&other| !visited[other]) {
                let reduced = costs[(from, other)] - row_prices[from] - column_prices[other];
                if reduced < slack[other] {
                    (slack[other], previous[other]) = (reduced, column);
                }
                if next == size || slack[other] < slack[next] {
                    next = other;
                }
            }
            let step = slack[next];
            for other in 0..=size {
                if visited[other] {
                    row_prices[row_of[other]] += step;
                    column_prices[other] -= step;
                } else {
                    slack[other] -= step;
                }
            }
            column = next;
        }
        while column != size {
            row_of[column] = row_of[previous[column]];
            column = previous[column];
        }
    }
    row_of.truncate(size);
    row_of
}
