//! Everything that two sketches must share in order to merge.

use crate::Frequencies;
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
        require((0.0..f64::INFINITY).contains(&self.smoothing), "its smoothing is negative")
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

    /// Names the first part in which two plans differ.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let sizes = (self.frequencies.size(), other.frequencies.size());
        let part = if self.columns != other.columns {
            let listed = |plan: &Self| plan.columns[..plan.columns.len().min(12)].join(", ");
            format!("columns ({}; against {})", listed(self), listed(other))
        } else if sizes.0 != sizes.1 {
            format!("size ({} against {})", sizes.0, sizes.1)
        } else if self.frequencies.layout() != other.frequencies.layout() {
            "layout".into()
        } else if self.standardize != other.standardize {
            "standardisation".into()
        } else if self.origin != other.origin {
            "origin, and so in their frequencies' phases".into()
        } else if self.scales != other.scales || self.basis != other.basis {
            "column scales or projection".into()
        } else if self.frequencies != other.frequencies || self.lifting != other.lifting {
            "frequencies".into()
        } else {
            "settings".into()
        };
        (self != other).then_some(part)
    }
}
