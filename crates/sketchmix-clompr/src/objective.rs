//! The misfit of a mixture as a function of all its parameters.

use crate::moments::{Member, Moments};
use crate::target::safe_inverse;
use crate::tuning::{DAMPING, LEAST_CURVATURE, LONGEST_LOG_STEP, PARALLEL_WORK};
use crate::{Component, Target};
use nalgebra::{DMatrix, DVectorView};
use rayon::prelude::*;
use sketchmix_atoms::{Atom, Preconditioner, Sensitivity, Waves};
use sketchmix_lbfgs::Objective;
use sketchmix_simd::{Panel, dispatch};

/// The decoder's whole objective. Each component's parameters are its log weight, location and shape.
///
/// Components go in fixed groups whose sums are added in order, so the thread count changes no bit.
pub struct Misfit<'a> {
    setting: Setting<'a>,
    values: &'a Panel,
    groups: Vec<Group>,
    group_size: usize,
    /// The rows' moments less the mixture's.
    moment_residual: Moments,
    /// Each component's reward per unit of log variance.
    rewards: Vec<f64>,
    start: Vec<f64>,
    steps: Vec<Step>,
    pub(crate) residual: Panel,
    weighted: Panel,
    /// The features' part of the last value.
    pub(crate) feature_misfit: f64,
}

#[derive(Clone, Copy)]
struct Setting<'a> {
    target: &'a Target,
    atom: &'a dyn Atom,
    moment_weight: f64,
    /// Parameters per component.
    stride: usize,
}

/// One component's block of the preconditioner.
struct Step {
    weight: f64,
    location: DMatrix<f64>,
    shape: Preconditioner,
}

#[derive(Default)]
struct Group {
    waves: Waves,
    envelopes: Panel,
    spectrum: Panel,
    terms: Panel,
    location_gradients: Panel,
    members: Vec<Member>,
    moments: Moments,
    scratch: Panel,
}

impl<'a> Misfit<'a> {
    /// The objective for mixtures with as many components as `start`, which must not be empty.
    ///
    /// `widening` rewards each component for the volume of its covariance, in proportion to its weight.
    pub fn new(target: &'a Target, atom: &'a dyn Atom, start: &[Component], widening: f64) -> Self {
        let mut misfit = Self::against(target, &target.values, atom, start);
        misfit.setting.moment_weight = target.moment_weight;
        misfit.rewards = start.iter().map(|component| widening * component.weight).collect();
        misfit
    }

    /// The features' misfit alone, against other values than the target's.
    pub(crate) fn against(target: &'a Target, values: &'a Panel, atom: &'a dyn Atom, start: &[Component]) -> Self {
        let dimension = target.dimension();
        let group_size = match start.len() {
            count if count * target.probe.slots() < PARALLEL_WORK => count,
            count => count.div_ceil(2 * count.div_ceil(32)),
        };
        Self {
            setting: Setting { target, atom, moment_weight: 0.0, stride: 1 + dimension + start[0].shape.len() },
            values,
            groups: start.chunks(group_size).map(|_| Group::default()).collect(),
            group_size,
            moment_residual: Moments::default(),
            rewards: vec![0.0; start.len()],
            start: Self::parameters(start),
            steps: Vec::new(),
            residual: Panel::default(),
            weighted: Panel::default(),
            feature_misfit: 0.0,
        }
    }

    /// A mixture as one vector.
    pub fn parameters(components: &[Component]) -> Vec<f64> {
        let flat = |one: &Component| [&[one.weight.max(1e-12).ln()][..], &one.location, &one.shape].concat();
        components.iter().flat_map(flat).collect()
    }

    pub(crate) fn components(&self, parameters: &[f64]) -> Vec<Component> {
        let component = |parameters| {
            let (weight, location, shape) = self.setting.unpack(parameters);
            Component { weight, location: location.to_vec(), shape: shape.to_vec() }
        };
        parameters.chunks_exact(self.setting.stride).map(component).collect()
    }

    /// Evaluates every atom, and returns the misfit with that of the moments.
    pub(crate) fn forward(&mut self, parameters: &[f64]) -> f64 {
        let (setting, isa) = (self.setting, self.setting.target.probe.isa());
        let chunks = parameters.par_chunks(self.group_size * setting.stride);
        self.groups.par_iter_mut().zip(chunks).for_each(|(group, parameters)| group.forward(setting, parameters));
        self.residual.clone_from(self.values);
        dispatch!(isa.level(), _ => {
            for group in &self.groups {
                self.residual.as_mut_slice().iter_mut().zip(group.spectrum.as_slice()).for_each(|(rest, part)| *rest -= part);
            }
        });
        setting.target.write_weighted(&self.residual, &mut self.weighted);
        self.feature_misfit = isa.dot(self.residual.as_slice(), self.weighted.as_slice());
        if setting.moment_weight == 0.0 {
            return self.feature_misfit;
        }
        self.moment_residual.set_residual(setting.target, self.groups.iter().map(|group| &group.moments));
        self.feature_misfit + self.moment_residual.weigh(isa, setting.moment_weight)
    }

    /// Fixes the preconditioner at the starting point.
    pub(crate) fn prepare(&mut self) {
        let start = self.start.clone();
        let misfit = self.forward(&start);
        let Setting { target, atom, moment_weight, stride } = self.setting;
        let step = |(index, parameters): (usize, &[f64])| {
            let (weight, location, shape) = self.setting.unpack(parameters);
            let response = target.response(self.groups[index / self.group_size].envelopes.row(index % self.group_size));
            let sensitivity = Sensitivity {
                energy: &response.energy,
                total: response.total,
                outer: &response.outer,
                moment_weight,
                weight,
                damping: DAMPING * misfit.sqrt(),
                floor: self.rewards[index] + LEAST_CURVATURE * misfit + 1e-18,
            };
            let reach = 1.0 + (DVectorView::from(location) - &target.centre).norm_squared();
            let norm =
                response.total + moment_weight * (reach + atom.spread(shape, location.len()).norm_squared()).powi(2);
            let weight_step = sensitivity.inverse(norm);
            let from_moments =
                DMatrix::from_diagonal_element(location.len(), location.len(), 2.0 * moment_weight * reach);
            let visible = response.total + moment_weight;
            Step {
                weight: weight_step,
                location: safe_inverse(&response.outer + from_moments) * (sensitivity.inverse(visible) * visible),
                shape: atom.preconditioner(&target.probe, shape, &sensitivity),
            }
        };
        self.steps = start.par_chunks(stride).enumerate().with_min_len(self.group_size).map(step).collect();
    }
}

impl Objective for Misfit<'_> {
    fn evaluate(&mut self, parameters: &[f64], gradient: &mut [f64]) -> f64 {
        let setting = self.setting;
        let mut value = self.forward(parameters);
        let chunk = self.group_size * setting.stride;
        let work = self.groups.par_iter_mut().zip(parameters.par_chunks(chunk)).zip(gradient.par_chunks_mut(chunk));
        work.for_each(|((group, parameters), gradient)| {
            group.backward(setting, parameters, &self.weighted, &self.moment_residual, gradient)
        });

        let dimension = setting.target.dimension();
        for (component, reward) in self.rewards.iter().enumerate() {
            let first = component * setting.stride + 1 + dimension;
            for index in first..first + setting.atom.log_variances(dimension) {
                // The penalty on narrowness fades once a component is as wide as all the rows.
                let narrowness = (-parameters[index]).exp();
                value += reward * narrowness.ln_1p();
                gradient[index] -= reward * narrowness / (1.0 + narrowness);
            }
        }
        value
    }

    fn precondition(&self, vector: &mut [f64]) {
        let blocks = vector.par_chunks_mut(self.setting.stride).zip(&self.steps).with_min_len(self.group_size);
        blocks.for_each(|(block, step)| {
            block[0] *= step.weight;
            let (location, shape) = block[1..].split_at_mut(step.location.nrows());
            let moved = &step.location * DVectorView::from(&*location);
            location.copy_from_slice(moved.as_slice());
            (step.shape)(shape);
        });
    }

    /// One long step could throw a logarithm so far that its gradient vanishes.
    fn restrain(&self, step: &mut [f32]) {
        let dimension = self.setting.target.dimension();
        let logs = 1 + dimension..1 + dimension + self.setting.atom.log_variances(dimension);
        for block in step.chunks_exact_mut(self.setting.stride) {
            let longest = block[logs.clone()].iter().fold(block[0].abs(), |longest, step| longest.max(step.abs()));
            if longest > LONGEST_LOG_STEP {
                block.iter_mut().for_each(|step| *step *= LONGEST_LOG_STEP / longest);
            }
        }
    }

    fn scale(&self, _: f64) -> f64 {
        self.feature_misfit
    }
}

impl Setting<'_> {
    fn unpack<'p>(&self, parameters: &'p [f64]) -> (f64, &'p [f64], &'p [f64]) {
        let (location, shape) = parameters[1..].split_at(self.target.dimension());
        (parameters[0].exp(), location, shape)
    }
}

impl Group {
    fn forward(&mut self, setting: Setting, parameters: &[f64]) {
        let Setting { target, atom, .. } = setting;
        let (probe, dimension) = (&target.probe, target.dimension());
        let components = || parameters.chunks_exact(setting.stride).map(|parameters| setting.unpack(parameters));
        let first_call = self.envelopes.rows() == 0;
        self.waves.set(probe, components().map(|(_, location, _)| location));
        self.envelopes.reshape(components().len(), probe.slots());
        self.spectrum.reset(2, probe.slots());
        if setting.moment_weight > 0.0 {
            self.members.resize_with(components().len(), Member::default);
            self.moments.reset(dimension);
        }
        for (index, (weight, location, shape)) in components().enumerate() {
            if first_call || !shape.is_empty() {
                target.write_envelope(atom, shape, self.envelopes.row_mut(index));
            }
            self.waves.add_to(probe, index, self.envelopes.row(index), weight, &mut self.spectrum);
            if setting.moment_weight > 0.0 {
                self.members[index].set(target, atom, location, shape);
                self.moments.add(probe.isa(), &self.members[index], weight, &mut self.scratch);
            }
        }
    }

    fn backward(
        &mut self,
        setting: Setting,
        parameters: &[f64],
        weighted: &Panel,
        moment_residual: &Moments,
        gradient: &mut [f64],
    ) {
        let Setting { target, atom, moment_weight, stride } = setting;
        let (probe, dimension) = (&target.probe, target.dimension());
        self.terms.reshape(1, probe.slots());
        // First the gradient of each atom's correlation with the residual; the chain rule comes last.
        for (index, (parameters, gradient)) in
            parameters.chunks_exact(stride).zip(gradient.chunks_exact_mut(stride)).enumerate()
        {
            let shape = &parameters[1 + dimension..];
            gradient[0] =
                self.waves.correlate(probe, index, self.envelopes.row(index), weighted, self.terms.row_mut(0));
            gradient[1..=dimension].fill(0.0);
            atom.pull_back(probe, shape, self.terms.row(0), &mut gradient[1 + dimension..]);
            if moment_weight > 0.0 {
                self.members[index].pull_back(probe.isa(), atom, shape, moment_residual, &mut self.scratch, gradient);
            }
        }
        self.waves.location_gradients(probe, &mut self.location_gradients);
        for (index, (parameters, gradient)) in
            parameters.chunks_exact(stride).zip(gradient.chunks_exact_mut(stride)).enumerate()
        {
            let own = self.location_gradients.row(index);
            gradient[1..=dimension].iter_mut().zip(own).for_each(|(slope, &own)| *slope += f64::from(own));
            let factor = -2.0 * parameters[0].exp();
            gradient.iter_mut().for_each(|slope| *slope *= factor);
        }
    }
}
