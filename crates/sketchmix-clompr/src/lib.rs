//! Greedy decoders that fit a mixture of atoms to a sketch.
//!
//! A [`Target`] holds what was measured. A [`Decoder`] holds a mixture of one [`Atom`] family and
//! the steps that improve it; [`Decoder::clomp`], [`Decoder::clompr`] and [`Decoder::split`] compose
//! them as Keriven, Bourrier, Gribonval and Pérez published. All are heuristics: judge a result by
//! its [`Decoder::misfit`].
//!
//! ```
//! use nalgebra::{DMatrix, DVector};
//! use sketchmix_atoms::{Dirac, Probe, evaluate};
//! use sketchmix_clompr::{Decoder, Target};
//! use sketchmix_frequencies::{Frequencies, Law, Layout};
//!
//! let frequencies = Frequencies::draw(Law::AdaptedRadius, Layout::Dense, 1, 64, 0);
//! let point = |at: f64| evaluate(&Dirac, &Probe::new(&frequencies), &[at], &[]);
//! let values: Vec<_> = point(-2.0).iter().zip(point(3.0)).map(|(a, b)| 0.25 * a + 0.75 * b).collect();
//! let target = Target::new(&frequencies, &values, DVector::zeros(1), DMatrix::repeat(1, 1, 3.0));
//!
//! let mixture = Decoder::new(&target, &Dirac, 0).clompr(2).into_mixture();
//! assert!((mixture[0].location[0] - 3.0).abs() < 1e-3 && (mixture[0].weight - 0.75).abs() < 1e-3);
//! ```
//!
//! [`Atom`]: sketchmix_atoms::Atom

mod decoder;
mod moments;
mod objective;
mod published;
mod search;
mod splitting;
mod target;
mod weights;

pub use decoder::{Component, Decoder};
pub use objective::Misfit;
pub use sketchmix_lbfgs::{Limits, Objective};
pub use target::Target;
