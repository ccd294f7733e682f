//! Steps that reshape components: splitting and blurring.

use crate::target::safe_inverse;
use crate::tuning::{MOST_BLUR, SHIFT};
use crate::{Component, Decoder};
use nalgebra::{DMatrix, DVector};
use sketchmix_atoms::Waves;

impl Decoder<'_> {
    /// Splits the components at `indices`, each along its widest axis.
    pub(crate) fn split_components(&mut self, indices: impl IntoIterator<Item = usize>) {
        let mut components = self.components.clone();
        for index in indices {
            let parent = &self.components[index];
            let covariance = self.covariance(parent);
            let shift = self.widest_axis(parent, &covariance) * SHIFT;
            let shape = self.atom.child_shape(&parent.shape, &(covariance - &shift * shift.transpose()));
            let half = |sign: f64| Component {
                weight: parent.weight / 2.0,
                location: parent.location.iter().zip(&shift).map(|(centre, shift)| centre + sign * shift).collect(),
                shape: shape.clone(),
            };
            components[index] = half(1.0);
            components.push(half(-1.0));
        }
        self.set_components(components);
    }

    /// Widens every component until its log envelope falls by `amount`/2 more at a typical frequency,
    /// but never by much of the target's own spread. A wider atom is drawn in from further away.
    pub(crate) fn blur(&mut self, amount: f64) {
        let target = self.target;
        let response = target.response(&vec![1.0; target.probe.slots()]);
        let limit = safe_inverse(&target.covariance * MOST_BLUR);
        let blur = safe_inverse(response.outer * (target.dimension() as f64 / (amount * response.total)) + limit);
        let widened = |component: &Component| Component {
            shape: self.atom.child_shape(&component.shape, &(self.covariance(component) + &blur)),
            ..component.clone()
        };
        self.set_components(self.components.iter().map(widened).collect());
    }

    /// One standard deviation along the axis that is widest as the frequencies measure it.
    ///
    /// A fixed or round shape has no widest axis, so it takes the axis along which the residual asks for more variance.
    fn widest_axis(&self, component: &Component, covariance: &DMatrix<f64>) -> DVector<f64> {
        let (target, probe) = (self.target, &self.target.probe);
        if component.shape.len() < covariance.nrows() {
            let (mut waves, mut terms) = (Waves::default(), vec![0.0; probe.slots()]);
            let envelope = target.envelope(self.atom, &component.shape);
            waves.set(probe, [&component.location[..]].into_iter());
            waves.correlate(probe, 0, &envelope, &target.weighted(&self.residual), &mut terms);
            let (axis, response) = (leading_axis(-probe.outer_sum(&terms)), target.response(&envelope));
            let resolved = response.total / axis.dot(&(response.outer * &axis)).max(1e-30);
            return &axis * if component.shape.is_empty() { resolved } else { covariance[(0, 0)] }.sqrt();
        }
        let spread = self.atom.spread(&component.shape, covariance.nrows());
        &spread * leading_axis(spread.transpose() * probe.outer_sum(target.weights.row(0)) * &spread)
    }
}

fn leading_axis(symmetric: DMatrix<f64>) -> DVector<f64> {
    let size = symmetric.nrows();
    let eigen = symmetric.try_symmetric_eigen(1e-6, 100 * size);
    eigen.map_or_else(|| DVector::zeros(size), |eigen| eigen.eigenvectors.column(eigen.eigenvalues.imax()).into())
}
