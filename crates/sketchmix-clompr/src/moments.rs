//! The mass, mean and second moments of a mixture, as further measurements.

use crate::Target;
use sketchmix_atoms::Atom;
use sketchmix_simd::{Isa, Panel};

/// Sums about the target's centre. They count as the second moments of a row with a 1 appended.
#[derive(Default)]
pub(crate) struct Moments {
    mass: f64,
    first: Vec<f64>,
    second: Panel,
}

/// A component as rows whose outer products add up to its second moments: its axes, then its offset.
#[derive(Default)]
pub(crate) struct Member(Panel);

impl Moments {
    pub(crate) fn reset(&mut self, dimension: usize) {
        self.mass = 0.0;
        self.first.clear();
        self.first.resize(dimension, 0.0);
        self.second.reset(dimension, dimension);
    }

    pub(crate) fn add(&mut self, isa: Isa, member: &Member, weight: f64, scratch: &mut Panel) {
        self.mass += weight;
        self.first.iter_mut().zip(member.offset()).for_each(|(sum, &offset)| *sum += weight * f64::from(offset));
        scratch.clone_from(&member.0);
        isa.scale(scratch, weight as f32);
        isa.add_transposed_product(&member.0, scratch, &mut self.second);
    }

    /// Becomes the target's moments less all the `parts`.
    pub(crate) fn set_residual<'a>(&mut self, target: &Target, parts: impl Iterator<Item = &'a Self>) {
        let dimension = target.dimension();
        self.reset(dimension);
        self.mass = 1.0;
        self.second.refill(dimension, dimension, |row, column| target.covariance[(column, row)] as f32);
        for part in parts {
            self.mass -= part.mass;
            self.first.iter_mut().zip(&part.first).for_each(|(rest, part)| *rest -= part);
            self.second.as_mut_slice().iter_mut().zip(part.second.as_slice()).for_each(|(rest, part)| *rest -= part);
        }
    }

    /// Returns `weight` times a residual's squared norm, and leaves the cotangent that [`Member::pull_back`] takes.
    pub(crate) fn weigh(&mut self, isa: Isa, weight: f64) -> f64 {
        let first: f64 = self.first.iter().map(|gap| gap * gap).sum();
        let norm = self.mass * self.mass + 2.0 * first + isa.dot(self.second.as_slice(), self.second.as_slice());
        self.mass *= weight;
        self.first.iter_mut().for_each(|gap| *gap *= 2.0 * weight);
        isa.scale(&mut self.second, 2.0 * weight as f32);
        weight * norm
    }
}

impl Member {
    pub(crate) fn set(&mut self, target: &Target, atom: &dyn Atom, location: &[f64], shape: &[f64]) {
        self.0.reset(location.len() + 1, location.len());
        atom.write_axes(shape, &mut self.0);
        let offsets = location.iter().zip(target.centre.as_slice()).map(|(value, centre)| (value - centre) as f32);
        self.0.row_mut(location.len()).iter_mut().zip(offsets).for_each(|(entry, offset)| *entry = offset);
    }

    fn offset(&self) -> &[f32] {
        self.0.row(self.0.columns())
    }

    /// Adds this component's correlation with a weighed residual to `gradient[0]`, and its gradient to the rest.
    pub(crate) fn pull_back(
        &self,
        isa: Isa,
        atom: &dyn Atom,
        shape: &[f64],
        residual: &Moments,
        pulled: &mut Panel,
        gradient: &mut [f64],
    ) {
        let dimension = self.0.columns();
        isa.multiply(&self.0, &residual.second, pulled);
        gradient[0] += residual.mass + 0.5 * isa.dot(pulled.as_slice(), self.0.as_slice());
        for (index, (first, &offset)) in residual.first.iter().zip(self.offset()).enumerate() {
            gradient[0] += first * f64::from(offset);
            gradient[1 + index] += first + f64::from(pulled.row(dimension)[index]);
        }
        atom.pull_back_axes(shape, &self.0, pulled, &mut gradient[1 + dimension..]);
    }
}
