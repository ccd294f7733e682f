//! The promise that a private sketch makes.

use serde::{Serialize, Serializer};
use sketchmix_sketch::Sketch;
use std::fmt;

/// What a private sketch, perhaps merged from several, promises each person.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Guarantee {
    /// The (ε, δ) if nobody's row went into two of the merged sketches.
    pub disjoint: (f64, f64),
    /// The (ε, δ) if a row may be in all of them.
    pub overlapping: (f64, f64),
    /// The deviation of the noise on each mean feature, whose modulus is at most 1.
    pub noise_level: f64,
}

impl fmt::Display for Guarantee {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { disjoint, overlapping, noise_level } = self;
        write!(formatter, "private with epsilon {} and delta {:?}", disjoint.0, disjoint.1)?;
        if overlapping != disjoint {
            write!(
                formatter,
                " if the sites' rows are disjoint, or epsilon {} and delta {:?} if they overlap",
                overlapping.0, overlapping.1
            )?;
        }
        write!(formatter, "; noise level {noise_level:.2e}")
    }
}

impl Guarantee {
    /// The guarantee of a sketch, or `None` for a plain one.
    pub fn of(sketch: &Sketch) -> Option<Self> {
        let releases = sketch.releases();
        let combined = |combine: fn(f64, f64) -> f64| {
            releases.iter().fold((0.0, 0.0), |(epsilon, delta), release| {
                (combine(epsilon, release.epsilon), combine(delta, release.delta))
            })
        };
        let noise_level = sketch.feature_noise_variance().sqrt() / sketch.weight();
        (!releases.is_empty()).then(|| Self {
            disjoint: combined(f64::max),
            overlapping: combined(|a, b| a + b),
            noise_level,
        })
    }
}

impl Serialize for Guarantee {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([
            ("epsilon", self.disjoint.0),
            ("delta", self.disjoint.1),
            ("epsilon_if_overlapping", self.overlapping.0),
            ("delta_if_overlapping", self.overlapping.1),
            ("noise_level", self.noise_level),
        ])
    }
}
