//! A mixture being fitted, and the steps that reweigh and refine it.

use crate::target::safe_inverse;
use crate::{Misfit, Target};
use nalgebra::{DMatrix, DVector};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use sketchmix_atoms::{Atom, Waves};
use sketchmix_lbfgs::{Limits, minimize};
use sketchmix_simd::Panel;

/// One weighted atom.
#[derive(Clone, Debug, PartialEq)]
pub struct Component {
    /// Its share of the mass.
    pub weight: f64,
    /// Its centre of symmetry.
    pub location: Vec<f64>,
    /// Its other parameters, as its [`Atom`] defines them.
    pub shape: Vec<f64>,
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
    pub fn set_components(&mut self, components: Vec<Component>) {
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
    pub fn start_from_one(&mut self) {
        let Target { centre, spread, .. } = self.target;
        let shape = self.atom.shape(&(spread * spread.transpose()));
        self.set_components(vec![Component { weight: 1.0, location: centre.as_slice().to_vec(), shape }]);
    }

    /// Descends on all weights, locations and shapes at once.
    ///
    /// `widening` times the present misfit rewards wide components. It keeps variances from
    /// collapsing where the rows are not such a mixture, and fades where they are.
    pub fn descend(&mut self, limits: Limits, widening: f64) {
        if !self.components.is_empty() {
            // Widening raises the misfit, so without a cap the two would feed each other.
            let reward = widening
                * self.misfit.min(crate::knob("CAP", 0.01) * self.target.energy() / self.target.dimension() as f64);
            let misfit = Misfit::new(self.target, self.atom, &self.components, reward);
            self.set_components(minimized(misfit, &self.components, limits));
        }
    }

    /// Sets the weights by nonnegative least squares, and keeps at most `limit` components: those
    /// with the largest coefficients on normalised atoms.
    pub fn fit_weights(&mut self, limit: usize) {
        let (gram, correlations) = self.normal_equations();
        let mut kept: Vec<usize> = (0..self.components.len()).collect();
        let mut weights = DVector::from_iterator(kept.len(), self.components.iter().map(|component| component.weight));
        let solve = |kept: &[usize], start: DVector<f64>| {
            let gram = gram.select_rows(kept).select_columns(kept);
            sketchmix_nnls::solve_gram(&gram, &correlations.select_rows(kept), Some(&start)).unwrap_or(start)
        };
        weights = solve(&kept, weights);
        if kept.len() > limit {
            let coefficient = |index: usize| weights[index] * gram[(index, index)].sqrt();
            kept.sort_by(|&a, &b| coefficient(b).total_cmp(&coefficient(a)));
            kept.truncate(limit);
            weights = solve(&kept, weights.select_rows(&kept));
        }
        let reweighed =
            kept.iter().zip(&weights).map(|(&index, &weight)| Component { weight, ..self.components[index].clone() });
        self.set_components(reweighed.collect());
    }

    /// Drops components one at a time, refitting the other weights, while there are more than
    /// `limit` or the next raises the misfit by less than `tolerance`. One is always kept.
    pub fn prune(&mut self, limit: usize, tolerance: f64) {
        let mut inverse = safe_inverse(self.normal_equations().0);
        let mut kept: Vec<usize> = (0..self.components.len()).collect();
        let mut weights = DVector::from_iterator(kept.len(), self.components.iter().map(|component| component.weight));
        while kept.len() > 1 {
            let cost = |index: usize| weights[index].max(0.0).powi(2) / inverse[(index, index)];
            let place = (0..kept.len()).min_by(|&a, &b| cost(kept[a]).total_cmp(&cost(kept[b]))).unwrap_or(0);
            if kept.len() <= limit && cost(kept[place]) >= tolerance {
                break;
            }
            let dropped = kept.remove(place);
            let (column, pivot) =
                (inverse.column(dropped).into_owned(), inverse[(dropped, dropped)].max(f64::MIN_POSITIVE));
            weights.axpy(-weights[dropped] / pivot, &column, 1.0);
            inverse.ger(-1.0 / pivot, &column, &column, 1.0);
        }
        if kept.len() < self.components.len() {
            // The refit ignores signs and moments, so it may only halve a weight, and never take it past 1.
            let reweighed = |&index: &usize| {
                let component = &self.components[index];
                Component { weight: weights[index].min(1.0).max(component.weight / 2.0), ..component.clone() }
            };
            self.set_components(kept.iter().map(reweighed).collect());
        }
    }

    /// The atoms' inner products with each other and with the target.
    fn normal_equations(&self) -> (DMatrix<f64>, DVector<f64>) {
        let (target, count) = (self.target, self.components.len());
        let (probe, isa) = (&target.probe, target.probe.isa());
        let mut waves = Waves::default();
        waves.set(probe, self.components.iter().map(|component| &component.location[..]));
        let spectrum = |(index, component): (usize, &Component)| {
            let mut spectrum = Panel::zeros(2, probe.slots());
            waves.add_to(probe, index, &target.envelope(self.atom, &component.shape), 1.0, &mut spectrum);
            spectrum
        };
        let atoms: Vec<Panel> = self.components.par_iter().enumerate().with_min_len(16).map(spectrum).collect();
        let products = |index: usize| {
            let weighted = target.weighted(&atoms[index]);
            atoms[..=index]
                .iter()
                .chain([&target.values])
                .map(|other| isa.dot(weighted.as_slice(), other.as_slice()))
                .collect()
        };
        let rows: Vec<Vec<f64>> = (0..count).into_par_iter().with_min_len(16).map(products).collect();
        // The ridge covers the rounding of `f32` products, so the matrix stays positive definite.
        let entry = |i: usize, j: usize| rows[i.max(j)][i.min(j)] * if i == j { 1.0 + 1e-6 } else { 1.0 };
        (DMatrix::from_fn(count, count, entry), DVector::from_fn(count, |index, _| rows[index][index + 1]))
    }
}

pub(crate) fn minimized(mut misfit: Misfit, start: &[Component], limits: Limits) -> Vec<Component> {
    let mut parameters = Misfit::parameters(start);
    misfit.prepare();
    let before = misfit.feature_misfit;
    let o = minimize(&mut misfit, &mut parameters, limits);
    if crate::knob("V", 0.0) > 1.0 && start.len() > 1 {
        eprintln!(
            "      n={} evals={} {:?} {before:.2e} -> {:.2e} (all {:.2e})",
            start.len(),
            misfit.evals,
            o.stop,
            misfit.feature_misfit,
            o.value
        );
    }
    misfit.components(&parameters)
}
