//! Nonnegative least squares: minimise ‖Ax − b‖ over x ≥ 0.
//!
//! This is Lawson and Hanson's active-set method on the Gram matrix AᵀA, which suits tall matrices
//! with few columns. A column that depends on those in use is left at zero, so duplicates are
//! harmless. Working on AᵀA squares the condition number: columns closer than 1e-6 count as equal.
//!
//! ```
//! use nalgebra::{dmatrix, dvector};
//!
//! let matrix = dmatrix![1.0, 0.0; 0.0, 1.0; 1.0, 1.0];
//! let solution = sketchmix_nnls::solve(&matrix, &dvector![2.0, -1.0, 1.0])?;
//! assert!((solution[0] - 1.5).abs() < 1e-12 && solution[1] == 0.0);
//! # Ok::<(), sketchmix_nnls::Error>(())
//! ```

use nalgebra::{DMatrix, DVector};

/// A column is dependent if the others leave less than this share of its squared norm.
const DEPENDENT: f64 = 1e-12;
/// A gradient counts as zero below this share of the largest normalised correlation.
const STATIONARY: f64 = 1e-11;

/// Why a problem has no answer.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum Error {
    /// The matrix and a vector disagree in size.
    #[error("the matrix is {0} by {1}, which does not fit a vector of length {2}")]
    Shape(usize, usize, usize),
    /// An input holds NaN or an infinity.
    #[error("the least-squares problem holds a value that is not finite")]
    NotFinite,
}

/// Minimises ‖`matrix`·x − `target`‖ over x ≥ 0.
pub fn solve(matrix: &DMatrix<f64>, target: &DVector<f64>) -> Result<DVector<f64>, Error> {
    if matrix.nrows() != target.len() {
        return Err(Error::Shape(matrix.nrows(), matrix.ncols(), target.len()));
    }
    solve_gram(&(matrix.transpose() * matrix), &matrix.tr_mul(target), None)
}

/// The same from `gram` = AᵀA and `correlations` = Aᵀb. A `start` near the answer saves steps.
pub fn solve_gram(
    gram: &DMatrix<f64>,
    correlations: &DVector<f64>,
    start: Option<&DVector<f64>>,
) -> Result<DVector<f64>, Error> {
    let size = gram.nrows();
    let vectors = || std::iter::once(correlations).chain(start);
    if let Some(vector) = vectors().find(|vector| vector.len() != size || !gram.is_square()) {
        return Err(Error::Shape(size, gram.ncols(), vector.len()));
    }
    if !gram.iter().chain(vectors().flatten()).all(|value| value.is_finite()) {
        return Err(Error::NotFinite);
    }

    let mut set = FreeSet { gram, correlations, columns: Vec::new(), factor: Vec::new() };
    let mut solution = DVector::zeros(size);
    for (column, &value) in start.into_iter().flatten().enumerate() {
        if value > 0.0 && set.admit(column) {
            solution[column] = value;
        }
    }
    set.settle(&mut solution);

    let normalised = |value: f64, column: usize| value / gram[(column, column)].sqrt().max(f64::MIN_POSITIVE);
    let tolerance = STATIONARY * (0..size).map(|j| normalised(correlations[j], j).abs()).fold(0.0, f64::max);
    let mut barred = vec![false; size];
    // Each accepted column lowers the residual, so the cap only guards against cycling by rounding.
    for _ in 0..10 * size * (size + 1) {
        let descent = correlations - gram * &solution;
        let steepest = (0..size)
            .filter(|&column| solution[column] == 0.0 && !barred[column])
            .map(|column| (column, normalised(descent[column], column)))
            .max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((column, _)) = steepest.filter(|&(_, slope)| slope > tolerance) else { break };
        if set.admit(column) {
            set.settle(&mut solution);
        }
        if solution[column] > 0.0 {
            barred.fill(false);
        } else {
            barred[column] = true;
        }
    }
    Ok(solution)
}

/// The columns free to be positive, with the Cholesky factor of their Gram matrix, row by row.
struct FreeSet<'a> {
    gram: &'a DMatrix<f64>,
    correlations: &'a DVector<f64>,
    columns: Vec<usize>,
    factor: Vec<Vec<f64>>,
}

impl FreeSet<'_> {
    fn forward_substitute(&self, right_side: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut solved: Vec<f64> = Vec::with_capacity(self.columns.len() + 1);
        for (row, &column) in self.factor.iter().zip(&self.columns) {
            let known: f64 = row.iter().zip(&solved).map(|(a, b)| a * b).sum();
            solved.push((right_side(column) - known) / row[solved.len()]);
        }
        solved
    }

    /// Adds a column unless it depends on those present.
    fn admit(&mut self, column: usize) -> bool {
        let mut row = self.forward_substitute(|other| self.gram[(other, column)]);
        let norm = self.gram[(column, column)];
        let remainder = norm - row.iter().map(|value| value * value).sum::<f64>();
        let independent = remainder > DEPENDENT * norm;
        if independent {
            row.push(remainder.sqrt());
            self.factor.push(row);
            self.columns.push(column);
        }
        independent
    }

    fn unconstrained_minimum(&self) -> Vec<f64> {
        let mut minimum = self.forward_substitute(|column| self.correlations[column]);
        for (index, row) in self.factor.iter().enumerate().rev() {
            let value = minimum[index] / row[index];
            minimum[index] = value;
            minimum[..index].iter_mut().zip(row).for_each(|(earlier, entry)| *earlier -= entry * value);
        }
        minimum
    }

    /// Moves towards the minimum over the free columns, releasing each that reaches zero on the way.
    fn settle(&mut self, solution: &mut DVector<f64>) {
        loop {
            let minimum = self.unconstrained_minimum();
            let blocking = (self.columns.iter().zip(&minimum).enumerate())
                .filter(|(_, (_, wanted))| **wanted <= 0.0)
                .map(|(index, (&column, wanted))| {
                    (index, solution[column] / (solution[column] - wanted).max(f64::MIN_POSITIVE))
                })
                .min_by(|a, b| a.1.total_cmp(&b.1));
            let step = blocking.map_or(1.0, |(_, step)| step);
            for (&column, wanted) in self.columns.iter().zip(&minimum) {
                solution[column] = ((1.0 - step) * solution[column] + step * wanted).max(0.0);
            }
            let Some((index, _)) = blocking else { return };
            self.factor.truncate(index);
            for (offset, column) in self.columns.split_off(index).into_iter().enumerate() {
                if offset == 0 || !self.admit(column) {
                    solution[column] = 0.0;
                }
            }
        }
    }
}
