//! A mixture being fitted, and the descent that refines it.

use crate::tuning::WIDENING_CAP;
use crate::{Misfit, Target};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use sketchmix_atoms::Atom;
use sketchmix_lbfgs::{Limits, minimize};
use sketchmix_simd::Panel;

/// One weighted atom.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Component {
    /// Its share of the mass.
    pub weight: f64,
    /// Its centre of symmetry.
    pub location: Vec<f64>,
    /// Its other parameters, as its [`Atom`] defines them.
    pub shape: Vec<f64>,
}

impl Component {
    /// A component with these fields.
    pub fn new(weight: f64, location: Vec<f64>, shape: Vec<f64>) -> Self {
        Self { weight, location, shape }
    }
}

/// A mixture and what it leaves unexplained of a [`Target`].
#[derive(Clone)]
pub struct Decoder<'a> {
    pub(crate) target: &'a Target,
    pub(crate) atom: &'a dyn Atom,
    pub(crate) random: ChaCha8Rng,
    pub(crate) components: Vec<Component>,
    pub(crate) residual: Panel,
    misfit: f64,
}

impl<'a> Decoder<'a> {
    /// A decoder with no components yet.
    pub fn new(target: &'a Target, atom: &'a dyn Atom, seed: u64) -> Self {
        let (random, residual) = (ChaCha8Rng::seed_from_u64(seed), target.values.clone());
        Self { target, atom, random, components: Vec::new(), residual, misfit: target.energy() }
    }

    /// The current components. Their weights need not sum to 1.
    pub fn components(&self) -> &[Component] {
        &self.components
    }

    /// The weighted mean squared error over the features.
    pub fn misfit(&self) -> f64 {
        self.misfit
    }

    /// The components, heaviest first, with weights that sum to 1.
    pub fn into_mixture(mut self) -> Vec<Component> {
        let total: f64 = self.components.iter().map(|component| component.weight).sum();
        self.components.iter_mut().for_each(|component| component.weight /= total.max(f64::MIN_POSITIVE));
        self.components.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        self.components
    }

    /// Replaces the components.
    pub(crate) fn set_components(&mut self, components: Vec<Component>) {
        if components.is_empty() {
            (self.residual, self.misfit) = (self.target.values.clone(), self.target.energy());
        } else {
            let mut misfit = Misfit::against(self.target, &self.target.values, self.atom, &components);
            misfit.forward(&Misfit::parameters(&components));
            (self.residual, self.misfit) = (misfit.residual, misfit.feature_misfit);
        }
        self.components = components;
    }

    /// Starts over from one component that spans the target.
    pub(crate) fn start_from_one(&mut self) {
        let Target { centre, covariance, .. } = self.target;
        let shape = self.atom.shape(covariance);
        self.set_components(vec![Component { weight: 1.0, location: centre.as_slice().to_vec(), shape }]);
    }

    /// Descends on all weights, locations and shapes at once.
    ///
    /// `widening` times the present misfit rewards wide components. It keeps variances from
    /// collapsing where the rows are not such a mixture, and fades where they are.
    pub(crate) fn descend(&mut self, limits: Limits, widening: f64) {
        if !self.components.is_empty() {
            // Widening raises the misfit, so without a cap the two would feed each other.
            let reward =
                widening * self.misfit.min(WIDENING_CAP * self.target.energy() / self.target.dimension() as f64);
            let misfit = Misfit::new(self.target, self.atom, &self.components, reward);
            self.set_components(minimized(misfit, &self.components, limits));
        }
    }
}

pub(crate) fn minimized(mut misfit: Misfit, start: &[Component], limits: Limits) -> Vec<Component> {
    let mut parameters = Misfit::parameters(start);
    misfit.prepare();
    minimize(&mut misfit, &mut parameters, limits);
    misfit.components(&parameters)
}
