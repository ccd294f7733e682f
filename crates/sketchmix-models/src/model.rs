//! A fitted model with its column names.

use crate::assign::{self, Scorer};
use crate::{Assignment, Covariances, Error, GaussianMixture, Gllim, KMeans, Kind, Pca, StableMixture};
use nalgebra::{DMatrix, DVector};
use sketchmix_rows::Values;
use std::sync::{Arc, OnceLock};

/// The parameters of a model of any family.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant is its documented type")]
pub enum Fitted {
    KMeans(KMeans),
    Gaussian(GaussianMixture),
    Stable(StableMixture),
    Gllim(Gllim),
    Pca(Pca),
}

/// A valid model over named columns.
#[derive(Clone)]
pub struct Model {
    columns: Vec<String>,
    targets: Vec<String>,
    fitted: Fitted,
    /// Factorised covariances or tabulated densities, kept from their first use.
    scorer: OnceLock<Arc<dyn Scorer>>,
    /// The same for a regression's inputs and targets together.
    joint_scorer: OnceLock<Arc<dyn Scorer>>,
}

impl std::fmt::Debug for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { columns, targets, fitted, .. } = self;
        formatter
            .debug_struct("Model")
            .field("columns", columns)
            .field("targets", targets)
            .field("fitted", fitted)
            .finish()
    }
}

impl Model {
    /// Checks sizes and ranges. Only a [`Gllim`] has `targets`; its `columns` are its inputs.
    pub fn new(columns: Vec<String>, targets: Vec<String>, fitted: Fitted) -> Result<Self, Error> {
        let model = Self { columns, targets, fitted, scorer: OnceLock::new(), joint_scorer: OnceLock::new() };
        model.validate().map_err(|field| Error::Invalid { field })?;
        Ok(model)
    }

    /// The columns that the model reads.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The columns that a regression predicts.
    pub fn targets(&self) -> &[String] {
        &self.targets
    }

    /// The columns, then the targets.
    pub fn all_columns(&self) -> Vec<String> {
        [&self.columns[..], &self.targets].concat()
    }

    /// The parameters.
    pub fn fitted(&self) -> &Fitted {
        &self.fitted
    }

    /// The family.
    pub fn kind(&self) -> Kind {
        match &self.fitted {
            Fitted::KMeans(_) => Kind::KMeans,
            Fitted::Gaussian(mixture) => mixture.kind,
            Fitted::Stable(_) => Kind::Stable,
            Fitted::Gllim(_) => Kind::Gllim,
            Fitted::Pca(_) => Kind::Pca,
        }
    }

    /// The weights (k) and means (d × k) of any model but PCA.
    pub fn mixture(&self) -> Option<(&DVector<f64>, &DMatrix<f64>)> {
        match &self.fitted {
            Fitted::KMeans(KMeans { weights, means, .. })
            | Fitted::Gaussian(GaussianMixture { weights, means, .. })
            | Fitted::Gllim(Gllim { inputs: GaussianMixture { weights, means, .. }, .. })
            | Fitted::Stable(StableMixture { weights, means, .. }) => Some((weights, means)),
            Fitted::Pca(_) => None,
        }
    }

    /// The number of components.
    pub fn components(&self) -> usize {
        match &self.fitted {
            Fitted::Pca(pca) => pca.components.ncols(),
            _ => self.mixture().map_or(0, |(weights, _)| weights.len()),
        }
    }

    /// Each component's share of the rows. PCA has none.
    pub fn weights(&self) -> &[f64] {
        self.mixture().map_or(&[], |(weights, _)| weights.as_slice())
    }

    /// Each component's centre or mean, over [`Model::columns`]. PCA has none.
    pub fn centres(&self) -> Vec<&[f64]> {
        let means = self.mixture().map_or(&[][..], |(_, means)| means.as_slice());
        means.chunks_exact(self.columns.len()).collect()
    }

    /// Each component's covariance over [`Model::columns`], if the components are Gaussians.
    pub fn covariances(&self) -> Option<Vec<DMatrix<f64>>> {
        match &self.fitted {
            Fitted::Gaussian(mixture) | Fitted::Gllim(Gllim { inputs: mixture, .. }) => {
                Some((0..self.components()).map(|index| mixture.covariances.matrix(index)).collect())
            }
            _ => None,
        }
    }

    /// The component of each row, or [`NO_LABEL`](crate::NO_LABEL).
    ///
    /// A table's columns are matched by name or else checked for their number. A flat slice is taken as rows of the model's width.
    pub fn predict(&self, rows: &(impl Values + ?Sized)) -> Result<Vec<i32>, Error> {
        Ok(assign::labels(self.scorer()?, &rows.select(&self.columns)?))
    }

    /// Labels with scores and, if `with_table`, distances or probabilities.
    pub fn assign(&self, rows: &(impl Values + ?Sized), with_table: bool) -> Result<Assignment, Error> {
        Ok(assign::assign(self.scorer()?, &rows.select(&self.columns)?, with_table))
    }

    /// For each row over [`Model::all_columns`]: its log density, or for k-means and PCA its squared
    /// distance to the nearest centre or to the subspace.
    pub fn scores(&self, rows: &(impl Values + ?Sized)) -> Result<Vec<f64>, Error> {
        Ok(match &self.fitted {
            Fitted::Pca(pca) => pca.residuals(&rows.select(&self.columns)?),
            Fitted::Gllim(gllim) => {
                let scorer = self.joint_scorer.get_or_init(|| Arc::new(gllim.joint().scorer()));
                assign::assign(&**scorer, &rows.select(&self.all_columns())?, false).scores
            }
            _ => self.assign(rows, false)?.scores,
        })
    }

    /// For each row, row-major: a regression's expected targets, or the principal coordinates.
    pub fn transform(&self, rows: &(impl Values + ?Sized)) -> Result<Vec<f64>, Error> {
        let values = rows.select(&self.columns)?;
        match &self.fitted {
            Fitted::Gllim(gllim) => Ok(gllim.regress(self.scorer()?, &values)),
            Fitted::Pca(pca) => Ok(pca.transform(&values)),
            _ => Err(Error::Unsupported { kind: self.kind(), action: "map rows to other columns" }),
        }
    }

    /// The regression of the inputs on the targets.
    pub fn reversed(&self) -> Result<Self, Error> {
        match &self.fitted {
            Fitted::Gllim(gllim) => {
                Self::new(self.targets.clone(), self.columns.clone(), Fitted::Gllim(gllim.reversed()))
            }
            _ => Err(Error::Unsupported { kind: self.kind(), action: "predict in reverse" }),
        }
    }

    /// Whether applying the model to so many rows uses the thread pool. If not, it runs on the calling thread.
    pub fn uses_threads(&self, rows: usize) -> bool {
        let needs_tables = self.kind() == Kind::Stable && self.scorer.get().is_none();
        needs_tables || !(1..=assign::task_rows(self.columns.len() + self.targets.len())).contains(&rows)
    }

    fn scorer(&self) -> Result<&dyn Scorer, Error> {
        if let Some(scorer) = self.scorer.get() {
            return Ok(&**scorer);
        }
        // Built outside the lock: a build may run on the thread pool, whose tasks may come back here.
        let built: Arc<dyn Scorer> = match &self.fitted {
            Fitted::KMeans(model) => Arc::new(model.scorer()),
            Fitted::Gaussian(model) | Fitted::Gllim(Gllim { inputs: model, .. }) => Arc::new(model.scorer()),
            Fitted::Stable(model) => Arc::new(model.scorer()),
            Fitted::Pca(_) => return Err(Error::Unsupported { kind: Kind::Pca, action: "label rows" }),
        };
        Ok(&**self.scorer.get_or_init(|| built))
    }

    /// Names the first faulty field.
    fn validate(&self) -> Result<(), &'static str> {
        let (width, outputs, count) = (self.columns.len(), self.targets.len(), self.components());
        let require = |holds: bool, field| if holds { Ok(()) } else { Err(field) };
        let finite =
            |matrix: &DMatrix<f64>, shape| matrix.shape() == shape && matrix.iter().all(|value| value.is_finite());
        let positive = |values: &[f64], length| {
            values.len() == length && values.iter().all(|&value| value > 0.0 && value.is_finite())
        };
        let scaled = |scales: &Option<DVector<f64>>| {
            require(scales.iter().all(|scales| positive(scales.as_slice(), width)), "scales")
        };
        let definite = |matrices: &[DMatrix<f64>], size| {
            let valid = |matrix: &DMatrix<f64>| finite(matrix, (size, size)) && is_covariance(matrix);
            require(matrices.len() == count && matrices.iter().all(valid), "covariances")
        };
        let gaussian = |mixture: &GaussianMixture| match &mixture.covariances {
            Covariances::Diagonal(variances) => {
                require(variances.nrows() == width && positive(variances.as_slice(), width * count), "variances")
            }
            Covariances::Full(matrices) => definite(matrices, width),
        };
        require(width > 0 && count > 0 && (outputs > 0) == (self.kind() == Kind::Gllim), "columns or components")?;
        if let Some((weights, means)) = self.mixture() {
            require(weights.iter().all(|&weight| weight >= 0.0) && (weights.sum() - 1.0).abs() < 1e-3, "weights")?;
            require(finite(means, (width, count)), "means")?;
        }
        match &self.fitted {
            Fitted::KMeans(model) => scaled(&model.scales),
            Fitted::Gaussian(model) => gaussian(model),
            Fitted::Stable(model) => {
                require(
                    model.dispersions.nrows() == width && positive(model.dispersions.as_slice(), width * count),
                    "dispersions",
                )?;
                require(
                    model.alphas.len() == count && model.alphas.iter().all(|alpha| (0.1..=2.0).contains(alpha)),
                    "alphas",
                )
            }
            Fitted::Gllim(model) => {
                require(
                    model.slopes.len() == count && model.slopes.iter().all(|slope| finite(slope, (outputs, width))),
                    "slopes",
                )?;
                require(finite(&model.intercepts, (outputs, count)), "intercepts")?;
                gaussian(&model.inputs).and(definite(&model.noise, outputs))
            }
            Fitted::Pca(model) => {
                let sized = model.mean.len() == width && model.explained_variance.len() == count;
                let all_finite = model.mean.iter().chain(&model.explained_variance).all(|value| value.is_finite());
                require(sized && all_finite && finite(&model.components, (width, count)), "components")?;
                scaled(&model.scales)
            }
        }
    }
}

/// Whether a square matrix is symmetric and positive definite, up to rounding.
fn is_covariance(matrix: &DMatrix<f64>) -> bool {
    let deviations = matrix.map_diagonal(f64::sqrt);
    let correlations = matrix.component_div(&(&deviations * deviations.transpose()));
    let raised = &correlations + DMatrix::identity(matrix.nrows(), matrix.nrows()) * 1e-8;
    (&correlations - correlations.transpose()).iter().all(|gap| gap.abs() < 1e-6) && raised.cholesky().is_some()
}
