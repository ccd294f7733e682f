//! Exactly k atoms of any family, fitted to a sketch.

use crate::tuning::MOST_LEFT_BY_ATOMS;
use crate::{Frame, Refusal, Units};
use nalgebra::{DMatrix, DVector};
use sketchmix_atoms::Atom;
use sketchmix_clompr::{Agreement, Algorithm, Component, Found, Search};
use sketchmix_sketch::Sketch;

/// One atom of a [`FittedAtoms`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FittedAtom {
    /// Its share of the rows.
    pub weight: f64,
    /// Its centre of symmetry, in the input's columns and units.
    pub location: DVector<f64>,
    /// Its covariance, or its dispersion if it has none, in the same.
    pub covariance: DMatrix<f64>,
    /// Its shape as its family defines it, for columns that are each divided by a unit near the size of their bulk.
    pub shape: Vec<f64>,
}

/// A mixture of one family of atoms.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FittedAtoms {
    /// Heaviest first.
    pub atoms: Vec<FittedAtom>,
    /// How well they explain the sketch.
    pub agreement: Agreement,
}

impl Frame {
    /// Searches for `count` atoms in these coordinates, or refuses if the features cannot place them.
    pub fn find_atoms(&self, atom: &dyn Atom, count: usize, algorithm: Algorithm, seed: u64) -> Result<Found, Refusal> {
        if self.dimension() == 0 {
            return Err(Refusal::OneDistinctRow);
        }
        if !self.sees_every_direction() {
            return Err(Refusal::OnlyAProjection);
        }
        let found = rayon::scope(|_| Search::new(&self.measurements, atom, seed).exactly(count, algorithm));
        let is_useful = found.agreement.misfit < MOST_LEFT_BY_ATOMS * found.agreement.energy;
        if is_useful { Ok(found) } else { Err(Refusal::AtomsExplainNothing) }
    }
}

/// Fits `count` atoms of your own family to a sketch of any plan that keeps every column.
pub fn fit_atoms(
    sketch: &Sketch,
    atom: &dyn Atom,
    count: usize,
    algorithm: Algorithm,
    seed: u64,
) -> Result<FittedAtoms, Refusal> {
    let principal = Frame::principal(sketch)?;
    principal.check_for_clusters(count)?;
    let frame = principal.along_columns(Units::Bulk)?;
    let Found { mixture, agreement, .. } = frame.find_atoms(atom, count, algorithm, seed)?;
    let origin = DVector::from_column_slice(&sketch.plan().origin);
    let fitted = |component: Component| {
        let blob = frame.lift(&component, &atom.spread(&component.shape, frame.dimension()));
        let covariance = &blob.spread * blob.spread.transpose();
        FittedAtom { weight: blob.weight, location: blob.mean + &origin, covariance, shape: component.shape }
    };
    Ok(FittedAtoms { atoms: mixture.into_iter().map(fitted).collect(), agreement })
}
