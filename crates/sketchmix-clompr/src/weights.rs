//! Steps that reweigh, merge and drop components, from the atoms' inner products.

use crate::target::safe_inverse;
use crate::tuning::{NEAR, REMOTE};
use crate::{Component, Decoder};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use sketchmix_atoms::Waves;
use sketchmix_simd::Panel;

impl Decoder<'_> {
    /// Sets the weights by nonnegative least squares, and keeps at most `limit` components: those
    /// with the largest coefficients on normalised atoms.
    pub(crate) fn fit_weights(&mut self, limit: usize) {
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
    pub(crate) fn prune(&mut self, limit: usize, tolerance: f64) {
        let mut inverse = safe_inverse(self.normal_equations().0);
        let mut kept: Vec<usize> = (0..self.components.len()).collect();
        let mut weights = DVector::from_iterator(kept.len(), self.components.iter().map(|component| component.weight));
        // No other component can take over what a remote one adds to the second moments.
        let reach = |component| {
            self.target.moment_weight
                * ((self.remoteness(component) - REMOTE).max(0.0) * self.target.dimension() as f64).powi(2)
        };
        let reaches: Vec<f64> = self.components.iter().map(reach).collect();
        while kept.len() > 1 {
            let cost =
                |index: usize| weights[index].max(0.0).powi(2) * (inverse[(index, index)].recip() + reaches[index]);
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

    /// Replaces pairs of overlapping components by one of the same mass, mean and spread, where
    /// that changes the features by less than `tolerance` in squared norm.
    pub(crate) fn merge_similar(&mut self, tolerance: f64) {
        let (target, count) = (self.target, self.components.len());
        let spreads: Vec<_> = self.components.iter().map(|component| self.covariance(component)).collect();
        let metric = target.probe.outer_sum(target.weights.row(0));
        let widths: Vec<f64> = spreads.iter().map(|covariance| covariance.dot(&metric)).collect();
        let locations: Vec<_> =
            self.components.iter().map(|component| DVector::from_column_slice(&component.location)).collect();
        let images: Vec<_> = locations.iter().map(|location| &metric * location).collect();
        // Each component is tried with its nearest neighbour in size and place, as the frequencies measure them.
        let distance = |a: usize, b: usize| {
            let gap: f64 = (0..target.dimension())
                .map(|row| (locations[a][row] - locations[b][row]) * (images[a][row] - images[b][row]))
                .sum();
            (gap + (widths[a].sqrt() - widths[b].sqrt()).powi(2)) / (1.0 + widths[a].min(widths[b]))
        };
        let nearest =
            |a: usize| (0..count).filter(|&b| b != a).map(|b| (b, distance(a, b))).min_by(|x, y| x.1.total_cmp(&y.1));
        let mut pairs: Vec<_> = (0..count)
            .filter_map(|a| nearest(a).filter(|(_, distance)| *distance < NEAR).map(|(b, _)| (a.min(b), a.max(b))))
            .collect();
        pairs.sort_unstable();
        pairs.dedup();
        let trial = |&(a, b): &(usize, usize)| {
            let (first, second) = (&self.components[a], &self.components[b]);
            let weight = (first.weight + second.weight).max(f64::MIN_POSITIVE);
            let (share, gap) = (second.weight / weight, &locations[b] - &locations[a]);
            let covariance =
                &spreads[a] * (1.0 - share) + &spreads[b] * share + &gap * gap.transpose() * (share * (1.0 - share));
            let shape = self.atom.child_shape(if share > 0.5 { &second.shape } else { &first.shape }, &covariance);
            let merged = Component { weight, location: (&locations[a] + gap * share).data.into(), shape };
            let change = self.spectrum(&[(first, first.weight), (second, second.weight), (&merged, -weight)]);
            (target.probe.isa().dot(change.as_slice(), target.weighted(&change).as_slice()), a, b, merged)
        };
        let mut trials: Vec<_> =
            pairs.par_iter().with_min_len(4).map(trial).filter(|trial| trial.0 < tolerance).collect();
        trials.sort_by(|x, y| x.0.total_cmp(&y.0));
        let (mut taken, mut components) = (vec![false; count], Vec::new());
        for (_, a, b, merged) in trials {
            if !(taken[a] || taken[b]) {
                (taken[a], taken[b]) = (true, true);
                components.push(merged);
            }
        }
        if !components.is_empty() {
            components.extend((0..count).filter(|&index| !taken[index]).map(|index| self.components[index].clone()));
            self.set_components(components);
        }
    }

    /// The sum of these atoms, each times its factor.
    fn spectrum(&self, terms: &[(&Component, f64)]) -> Panel {
        let (probe, mut waves) = (&self.target.probe, Waves::default());
        let mut spectrum = Panel::zeros(2, probe.slots());
        waves.set(probe, terms.iter().map(|(component, _)| &component.location[..]));
        for (index, (component, factor)) in terms.iter().enumerate() {
            waves.add_to(probe, index, &self.target.envelope(self.atom, &component.shape), *factor, &mut spectrum);
        }
        spectrum
    }

    /// The atoms' inner products with each other and with the target.
    fn normal_equations(&self) -> (DMatrix<f64>, DVector<f64>) {
        /// Atoms whose products are taken while another is in the cache.
        const BATCH: usize = 8;
        let (target, count, isa) = (self.target, self.components.len(), self.target.probe.isa());
        let atoms: Vec<Panel> =
            self.components.par_iter().with_min_len(16).map(|component| self.spectrum(&[(component, 1.0)])).collect();
        let products = |(batch, own): (usize, &[Panel])| {
            let weighted: Vec<Panel> = own.iter().map(|atom| target.weighted(atom)).collect();
            let others = [&target.values].into_iter().chain(&atoms[..batch * BATCH + own.len()]);
            others.flat_map(|other| weighted.iter().map(|own| isa.dot(own.as_slice(), other.as_slice()))).collect()
        };
        let batches: Vec<Vec<f64>> = atoms.par_chunks(BATCH).enumerate().with_min_len(2).map(products).collect();
        let product = |atom: usize, other: usize| {
            batches[atom / BATCH][other * BATCH.min(count - atom / BATCH * BATCH) + atom % BATCH]
        };
        // The ridge covers the rounding of `f32` products, so the matrix stays positive definite.
        let entry = |i: usize, j: usize| product(i.max(j), 1 + i.min(j)) * if i == j { 1.0 + 1e-6 } else { 1.0 };
        (DMatrix::from_fn(count, count, entry), DVector::from_fn(count, |index, _| product(index, 0)))
    }
}
