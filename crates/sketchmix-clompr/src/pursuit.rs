//! Finding atoms that correlate with the residual.
//!
//! Batches of starts climb by mean-shift steps, the gradient over the correlation's size, as
//! Belhadji and Gribonval propose. Unlike gradient steps, these do not stall far from a peak.

use crate::decoder::minimized;
use crate::target::safe_inverse;
use crate::tuning::{LONGEST_STEP, STARTS};
use crate::{Component, Decoder, Misfit, Target};
use nalgebra::{DMatrix, DVector, DVectorView};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use sketchmix_atoms::{KnownGaussian, Waves};
use sketchmix_lbfgs::Limits;
use sketchmix_simd::Panel;

/// A location, with the misfit that an atom there would remove and the weight that would do it.
#[derive(Clone)]
struct Candidate {
    location: DVector<f64>,
    gain: f64,
    weight: f64,
}

impl Decoder<'_> {
    /// The atom that correlates best with the residual, of those found from random starts.
    pub(crate) fn find_atom(&mut self) -> Component {
        let (target, atom) = (self.target, self.atom);
        let shape = match self.random_component() {
            Some(model) => {
                atom.child_shape(&model.shape, &(self.covariance(&model) * self.random.random_range(0.3..1.0)))
            }
            None => atom.shape(&(&target.covariance * 0.3)),
        };
        let envelope = target.envelope(atom, &shape);
        let (mut sharp, mut blurred) = (self.starts(), self.starts());
        let weighted = target.weighted(&self.residual);
        let (sharp, blurred) = rayon::join(
            || climb(target, &weighted, &envelope, &mut sharp, 10),
            || {
                // Blurring reaches peaks that lie many widths from every start.
                let sharp_energy = target.response(&envelope).total;
                for level in 1..40 {
                    let mut wide =
                        target.envelope(&KnownGaussian { spread: &target.spread * 0.5_f64.powi(level) }, &[]);
                    wide.iter_mut().zip(&envelope).for_each(|(wide, own)| *wide *= own);
                    if target.response(&wide).total > 0.4 * sharp_energy {
                        break;
                    }
                    climb(target, &weighted, &wide, &mut blurred, 3);
                }
                climb(target, &weighted, &envelope, &mut blurred, 6)
            },
        );
        let best = if blurred.gain > sharp.gain { blurred } else { sharp };
        let start = [Component { weight: best.weight.max(1e-6), location: best.location.as_slice().to_vec(), shape }];
        // Fitting one weighted atom to the residual maximises its normalised correlation.
        let misfit = Misfit::against(target, &self.residual, atom, &start);
        minimized(misfit, &start, Limits { iterations: 12, tolerance: 1e-4 }).swap_remove(0)
    }

    /// For each component, the misfit that a narrower atom within it would remove: its need for a split.
    pub(crate) fn local_gains(&mut self) -> Vec<f64> {
        let (target, atom) = (self.target, self.atom);
        let weighted = target.weighted(&self.residual);
        let parents = self.components.clone();
        let starts = |parent: &Component| {
            let spread = atom.spread(&parent.shape, target.dimension());
            (0..4).map(|_| DVectorView::from(&parent.location[..]) + &spread * self.noise()).collect()
        };
        let starts: Vec<Vec<_>> = parents.iter().map(starts).collect();
        let gain = |(parent, mut starts): (&Component, Vec<_>)| {
            let shape = atom.child_shape(&parent.shape, &(self.covariance(parent) * 0.5));
            climb(target, &weighted, &target.envelope(atom, &shape), &mut starts, 5).gain
        };
        parents.par_iter().zip(starts).map(gain).collect()
    }

    /// A component's mean squared distance from the target's centre, over that of the target itself.
    pub(crate) fn remoteness(&self, component: &Component) -> f64 {
        let offset = DVectorView::from(&component.location[..]) - &self.target.centre;
        let own = offset.norm_squared() + self.atom.spread(&component.shape, offset.len()).norm_squared();
        own / self.target.spread.norm_squared()
    }

    pub(crate) fn covariance(&self, component: &Component) -> DMatrix<f64> {
        let spread = self.atom.spread(&component.shape, self.target.dimension());
        &spread * spread.transpose()
    }

    fn noise(&mut self) -> DVector<f64> {
        DVector::from_fn(self.target.dimension(), |_, _| self.random.sample(StandardNormal))
    }

    fn random_component(&mut self) -> Option<Component> {
        let count = self.components.len();
        (count > 0).then(|| self.components[self.random.random_range(0..count)].clone())
    }

    /// Draws from the target's region and, alternately, from around the current components.
    fn starts(&mut self) -> Vec<DVector<f64>> {
        let start = |index: usize| {
            let across = &self.target.spread * self.noise();
            match self.random_component().filter(|_| index.is_multiple_of(2)) {
                Some(near) => {
                    let spread = self.atom.spread(&near.shape, across.len());
                    let blur = if near.shape.is_empty() { 0.3 } else { 0.0 };
                    DVector::from_vec(near.location) + spread * self.noise() * 1.5 + across * blur
                }
                None => &self.target.centre + across * self.random.random_range(0.5..1.5),
            }
        };
        (0..STARTS).map(start).collect()
    }
}

/// Moves `locations` uphill on the correlation, and returns the best place that any of them visited.
fn climb(
    target: &Target,
    weighted: &Panel,
    envelope: &[f32],
    locations: &mut [DVector<f64>],
    steps: usize,
) -> Candidate {
    let probe = &target.probe;
    let response = target.response(envelope);
    let widths = safe_inverse(response.outer / response.total);
    let (mut waves, mut terms, mut gradients) = (Waves::default(), Panel::zeros(1, probe.slots()), Panel::default());
    let mut best = Candidate { location: locations[0].clone(), gain: f64::NEG_INFINITY, weight: 0.0 };
    for _ in 0..steps {
        waves.set(probe, locations.iter().map(DVector::as_slice));
        let correlate = |index| waves.correlate(probe, index, envelope, weighted, terms.row_mut(0));
        let correlations: Vec<f64> = (0..locations.len()).map(correlate).collect();
        waves.location_gradients(probe, &mut gradients);
        for (index, (location, correlation)) in locations.iter_mut().zip(correlations).enumerate() {
            let weight = correlation / response.total;
            if weight * correlation.abs() > best.gain {
                best = Candidate { location: location.clone(), gain: weight * correlation.abs(), weight };
            }
            let gradient = DVector::from_fn(location.len(), |row, _| f64::from(gradients.row(index)[row]));
            let step = &widths * &gradient;
            let divisor = correlation.abs().max(step.dot(&gradient).max(0.0).sqrt() / LONGEST_STEP);
            location.axpy(1.0 / divisor.max(1e-100), &step, 1.0);
        }
    }
    best
}
