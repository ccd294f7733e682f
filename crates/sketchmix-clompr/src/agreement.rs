//! How well a mixture explains what was measured.

use crate::measurements::Measured;
use crate::tuning::{DOUBTFUL, ROUNDING_MISFIT, WITHIN_NOISE};
use crate::{Component, Decoder, Measurements};
use sketchmix_atoms::Atom;

/// How well a mixture matches a sketch's features, as mean squares.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Agreement {
    /// Of the features themselves.
    pub energy: f64,
    /// Of their residual.
    pub misfit: f64,
    /// Of the residual that the true distribution would leave.
    pub noise: f64,
    /// Whether the coarsest features show rows that the mixture lacks.
    pub misses_a_scale: bool,
    /// Whether the finest features show clusters that it lacks.
    pub misses_clusters: bool,
}

impl Agreement {
    /// That of an answer which needs no features.
    pub const EXACT: Self =
        Self { energy: 1.0, misfit: 0.0, noise: ROUNDING_MISFIT, misses_a_scale: false, misses_clusters: false };

    /// Over equally weighted features, so that the nearly constant ones cannot flatter a mixture.
    pub fn of(measurements: &Measurements, atom: &dyn Atom, mixture: &[Component]) -> Self {
        Self::against(measurements.plain_target(), atom, mixture)
    }

    pub(crate) fn against(Measured { target, noise, .. }: Measured, atom: &dyn Atom, mixture: &[Component]) -> Self {
        let mut decoder = Decoder::new(&target, atom, 0);
        decoder.set_components(mixture.into());
        Self { energy: target.energy(), misfit: decoder.misfit(), noise, ..Self::EXACT }
    }

    /// The share of the energy left beyond the noise.
    pub fn unexplained(self) -> f64 {
        (self.misfit - self.noise) / self.energy
    }

    /// Whether another try might do much better.
    pub fn is_doubtful(self) -> bool {
        self.misses_a_scale || self.misses_clusters || self.unexplained() > DOUBTFUL && !self.is_within_noise()
    }

    /// Whether the true distribution could leave as much.
    pub fn is_within_noise(self) -> bool {
        self.misfit < WITHIN_NOISE * self.noise
    }
}
