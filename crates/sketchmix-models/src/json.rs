//! The model file. `docs/format.md` is the reference.

use crate::gllim::full_mixture;
use crate::{Covariances, Error, Fitted, GaussianMixture, Gllim, KMeans, Kind, Model, Pca, StableMixture};
use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

/// The version that this build writes, and the newest that it reads.
pub const MODEL_VERSION: u32 = 1;

type Table = Vec<Vec<f64>>;

/// Every field that any model has. Those that a model lacks are empty and left out.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct File {
    version: u32,
    model: String,
    columns: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    targets: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    scales: Vec<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    weights: Vec<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    means: Table,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    variances: Table,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    covariances: Vec<Table>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    dispersions: Table,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    alphas: Vec<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    slopes: Vec<Table>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    intercepts: Table,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    input_covariances: Vec<Table>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    noise_covariances: Vec<Table>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    mean: Vec<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    components: Table,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    explained_variance: Vec<f64>,
}

#[derive(Deserialize)]
struct Version {
    #[serde(default)]
    version: u32,
}

fn list(vector: &DVector<f64>) -> Vec<f64> {
    vector.as_slice().to_vec()
}

/// A list for each column.
fn table(matrix: &DMatrix<f64>) -> Table {
    matrix.column_iter().map(|column| column.iter().copied().collect()).collect()
}

/// A list for each row of each matrix.
fn tables(matrices: impl IntoIterator<Item = DMatrix<f64>>) -> Vec<Table> {
    matrices.into_iter().map(|matrix| table(&matrix.transpose())).collect()
}

/// The inverse of [`table`]. Ragged lists give an empty matrix, which validation then names.
fn matrix(table: &Table) -> DMatrix<f64> {
    let length = table.first().map_or(0, Vec::len);
    let even = table.iter().all(|list| list.len() == length);
    if even { DMatrix::from_vec(length, table.len(), table.concat()) } else { DMatrix::zeros(0, 0) }
}

fn matrices(tables: &[Table]) -> Vec<DMatrix<f64>> {
    tables.iter().map(|table| matrix(table).transpose()).collect()
}

impl Serialize for Model {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (model, columns, targets) = (self.kind().to_string(), self.columns().into(), self.targets().into());
        let mut file = File { version: MODEL_VERSION, model, columns, targets, ..File::default() };
        if let Some((weights, means)) = self.mixture() {
            (file.weights, file.means) = (list(weights), table(means));
        }
        let covariances =
            |mixture: &GaussianMixture| tables((0..self.components()).map(|index| mixture.covariances.matrix(index)));
        match self.fitted() {
            Fitted::KMeans(model) => file.scales = model.scales.iter().flat_map(list).collect(),
            Fitted::Gaussian(GaussianMixture {
                kind: Kind::Gmm,
                covariances: Covariances::Diagonal(variances),
                ..
            }) => {
                file.variances = table(variances);
            }
            Fitted::Gaussian(model) => file.covariances = covariances(model),
            Fitted::Stable(model) => (file.dispersions, file.alphas) = (table(&model.dispersions), list(&model.alphas)),
            Fitted::Gllim(model) => {
                (file.slopes, file.intercepts) = (tables(model.slopes.clone()), table(&model.intercepts));
                (file.input_covariances, file.noise_covariances) =
                    (covariances(&model.inputs), tables(model.noise.clone()));
            }
            Fitted::Pca(model) => {
                (file.mean, file.components) = (list(&model.mean), table(&model.components));
                file.explained_variance = list(&model.explained_variance);
                file.scales = model.scales.iter().flat_map(list).collect();
            }
        }
        file.serialize(serializer)
    }
}

impl Model {
    /// The contents of a model file. Every number reads back exactly.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a model holds only strings and finite numbers")
    }

    /// Reads and validates the contents of a model file. Unknown fields are ignored.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        let Version { version } = serde_json::from_str(text)?;
        if version > MODEL_VERSION {
            return Err(Error::FutureVersion(version));
        }
        let file: File = serde_json::from_str(text)?;
        let kind = file.model.parse()?;
        let (weights, means) = (DVector::from_vec(file.weights), matrix(&file.means));
        let scales = Some(DVector::from_vec(file.scales)).filter(|scales| !scales.is_empty());
        let fitted = match kind {
            Kind::KMeans => Fitted::KMeans(KMeans { weights, means, scales }),
            Kind::Stable => Fitted::Stable(StableMixture {
                weights,
                means,
                dispersions: matrix(&file.dispersions),
                alphas: file.alphas.into(),
            }),
            Kind::Gllim => Fitted::Gllim(Gllim {
                inputs: full_mixture(weights, means, matrices(&file.input_covariances)),
                slopes: matrices(&file.slopes),
                intercepts: matrix(&file.intercepts),
                noise: matrices(&file.noise_covariances),
            }),
            Kind::Pca => Fitted::Pca(Pca {
                mean: file.mean.into(),
                components: matrix(&file.components),
                explained_variance: file.explained_variance.into(),
                scales,
            }),
            Kind::Gmm | Kind::GmmSpherical | Kind::GmmTied | Kind::GmmFull | Kind::GmmKnown => {
                let diagonal = |table: &Table| {
                    table.iter().enumerate().filter_map(|(index, row)| row.get(index).copied()).collect()
                };
                let covariances = match kind {
                    Kind::Gmm => Covariances::Diagonal(matrix(&file.variances)),
                    Kind::GmmSpherical => {
                        Covariances::Diagonal(matrix(&file.covariances.iter().map(diagonal).collect()))
                    }
                    _ => Covariances::Full(matrices(&file.covariances)),
                };
                Fitted::Gaussian(GaussianMixture { kind, covariances, ..full_mixture(weights, means, Vec::new()) })
            }
        };
        Self::new(file.columns, file.targets, fitted)
    }
}
