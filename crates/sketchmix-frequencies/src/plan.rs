//! Everything that two sketches must share in order to merge.

use crate::{Frequencies, Terms};
use nalgebra::DMatrix;

/// The most columns in a table.
pub const MAX_COLUMNS: usize = 65_536;
/// The most frequencies in a sketch.
pub const MAX_SIZE: usize = 1 << 20;
/// The most [`Plan::lifting`] frequencies times columns.
pub const MAX_LIFTING: usize = 1 << 23;
/// Up to this many columns, a sketch keeps every second moment even if it has a [`Plan::basis`].
pub const MAX_FULL_MOMENT_COLUMNS: usize = 64;

/// What makes a plan unusable.
#[derive(Debug, thiserror::Error)]
#[error("the plan is invalid: {0}")]
pub struct InvalidPlan(&'static str);

/// The first part in which two plans differ.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Difference {
    #[error("columns ({}; against {})", listed(.0), listed(.1))]
    Columns(Vec<String>, Vec<String>),
    #[error("size ({0} against {1})")]
    Size(usize, usize),
    #[error("layout")]
    Layout,
    #[error("standardisation")]
    Standardisation,
    #[error("origin, and so in their frequencies' phases")]
    Origin,
    #[error("column scales or projection")]
    Scales,
    #[error("frequencies")]
    Frequencies,
    #[error("settings")]
    Settings,
}

fn listed(columns: &[String]) -> String {
    const SHOWN: usize = 12;
    columns[..columns.len().min(SHOWN)].join(", ")
}

/// How rows become features.
///
/// A row x is first *scaled*, u = (x − origin) / scales, and then *projected*, y = basisᵀ·u, or
/// y = u without a basis. Its features are exp(i ω·y). A plan holds no rows and no centres.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// The names of the d columns.
    pub columns: Vec<String>,
    /// Subtracted from each row.
    pub origin: Vec<f64>,
    /// The unit of each column.
    pub scales: Vec<f64>,
    /// The sketched subspace, as d × r orthonormal columns.
    pub basis: Option<DMatrix<f64>>,
    /// Frequencies, in the coordinates y.
    pub frequencies: Frequencies,
    /// Further frequencies in the coordinates y, as columns, whose waves are summed against whole rows.
    /// They place more clusters than the basis has directions. Most plans have none.
    pub lifting: DMatrix<f64>,
    /// Rows with a scaled value beyond this have their moments kept apart from the rest.
    pub core_radius: f64,
    /// The largest number of components that the plan was sized for.
    pub components: usize,
    /// Whether k-means measures distance in each column's standard deviations.
    pub standardize: bool,
    /// If positive, decoders divide the feature at ω, taken in the input's or in standardised units,
    /// by 1 + smoothing·‖ω‖².
    pub smoothing: f64,
    /// Whether anything here was estimated from rows, which bars it from private use unless they are public.
    pub fitted_to_rows: bool,
    /// What makes every sketch under this plan private. Sketches merge whatever their terms.
    pub terms: Option<Terms>,
}

impl AsRef<Self> for Plan {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl Plan {
    /// A plan that measures rows as they are.
    pub fn new(columns: Vec<String>, frequencies: Frequencies) -> Self {
        Self {
            origin: vec![0.0; columns.len()],
            scales: vec![1.0; columns.len()],
            columns,
            basis: None,
            lifting: DMatrix::zeros(0, 0),
            frequencies,
            core_radius: 1e3,
            components: 1,
            standardize: false,
            smoothing: 0.0,
            fitted_to_rows: false,
            terms: None,
        }
    }

    /// Checks sizes and ranges.
    pub fn validate(&self) -> Result<(), InvalidPlan> {
        let (width, frequencies) = (self.columns.len(), &self.frequencies);
        let rank = frequencies.dimension();
        let require = |holds: bool, fault| if holds { Ok(()) } else { Err(InvalidPlan(fault)) };
        require((1..=MAX_COLUMNS).contains(&width), "it needs 1 to 65,536 columns")?;
        require(self.origin.len() == width && self.scales.len() == width, "it needs an origin and a scale per column")?;
        let shape = self.basis.as_ref().map_or((width, width), DMatrix::shape);
        let fits = shape == (width, rank) && frequencies.parts().iter().all(|part| part.nrows() == rank);
        require(fits && (1..=width).contains(&rank), "its frequencies do not match its columns")?;
        require((1..=MAX_SIZE).contains(&frequencies.size()), "it needs 1 to 1,048,576 frequencies")?;
        require(frequencies.first.is_empty() == frequencies.second.is_empty(), "its product lacks a factor")?;
        let lifts = self.basis.is_some() && self.lifting.nrows() == rank && self.lifting.ncols() <= MAX_LIFTING / width;
        require(lifts || self.lifting.is_empty(), "its lifting frequencies do not match its projection")?;
        let mut entries = frequencies.parts().into_iter().chain(&self.basis).chain([&self.lifting]).flatten();
        require(entries.all(|value| value.abs() < 1e30), "a frequency is out of range")?;
        require(self.origin.iter().all(|value| value.is_finite()), "its origin is not finite")?;
        let mut sizes = self.scales.iter().chain([&self.core_radius]);
        require(sizes.all(|&size| size > 0.0 && size.is_normal()), "a scale is not a positive number")?;
        let bounds = self.terms.as_ref().map_or(&[][..], |terms| &terms.bounds);
        require(
            [0, width].contains(&bounds.len()) && bounds.iter().all(|(low, high)| low < high),
            "its bounds are not a range per column",
        )?;
        require((0.0..f64::INFINITY).contains(&self.smoothing), "its smoothing is negative")
    }

    /// The factors that take each column from the input's units to scaled ones.
    pub fn inverse_scales(&self) -> Vec<f64> {
        self.scales.iter().map(|scale| scale.recip()).collect()
    }

    /// Each column's (low, high), if the plan was made from bounds and so clips private rows to them by itself.
    pub fn own_bounds(&self) -> Option<Vec<(f64, f64)>> {
        let ranges = self.origin.iter().zip(&self.scales).map(|(middle, half)| (middle - half, middle + half));
        (!self.fitted_to_rows && self.core_radius == 1.0).then(|| ranges.collect())
    }

    /// The basis against which second moments are kept, if the table is too wide to keep them all.
    pub fn moment_basis(&self) -> Option<&DMatrix<f64>> {
        self.basis.as_ref().filter(|_| self.columns.len() > MAX_FULL_MOMENT_COLUMNS)
    }

    /// The d × m matrix whose columns ω give the features exp(i ω·(x − origin)).
    pub fn frequencies_in_input_units(&self) -> DMatrix<f64> {
        let mut matrix = self.frequencies.to_matrix();
        if let Some(basis) = &self.basis {
            matrix = basis * matrix;
        }
        matrix.row_iter_mut().zip(&self.scales).for_each(|(mut row, &scale)| row /= scale);
        matrix
    }

    /// What keeps sketches of the two plans from merging, if anything.
    pub fn difference(&self, other: &Self) -> Option<Difference> {
        let sizes = (self.frequencies.size(), other.frequencies.size());
        let settings = |plan: &Self| (plan.core_radius, plan.components, plan.smoothing, plan.fitted_to_rows);
        Some(if self.columns != other.columns {
            Difference::Columns(self.columns.clone(), other.columns.clone())
        } else if sizes.0 != sizes.1 {
            Difference::Size(sizes.0, sizes.1)
        } else if self.frequencies.layout() != other.frequencies.layout() {
            Difference::Layout
        } else if self.standardize != other.standardize {
            Difference::Standardisation
        } else if self.origin != other.origin {
            Difference::Origin
        } else if self.scales != other.scales || self.basis != other.basis {
            Difference::Scales
        } else if self.frequencies != other.frequencies || self.lifting != other.lifting {
            Difference::Frequencies
        } else if settings(self) != settings(other) {
            Difference::Settings
        } else {
            return None;
        })
    }
}
