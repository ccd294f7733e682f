//! Greedy decoders that fit a mixture of atoms to a sketch.
//!
//! A [`Search`] is the one to use. It takes any [`Atom`] family and [`Measurements`] that know their noise, grows a
//! mixture from coarse frequencies to fine, and says how well that explains them.
//!
//! ```
//! use nalgebra::DMatrix;
//! use sketchmix_atoms::{DiagonalGaussian, Probe, evaluate};
//! use sketchmix_clompr::{Algorithm, Measurements, Noise, Search};
//! use sketchmix_frequencies::{Frequencies, Law, Layout};
//!
//! let frequencies = Frequencies::draw(Law::LogUniform { low: 0.5, high: 20.0 }, Layout::Dense, 1, 128, 0);
//! let bump = |at: f64| evaluate(&DiagonalGaussian, &Probe::new(&frequencies), &[at], &[-4.0]);
//! let values = bump(-1.0).iter().zip(bump(1.0)).map(|(a, b)| 0.5 * (a + b)).collect();
//! let measurements = Measurements::new(frequencies, values, DMatrix::identity(1, 1), Noise::of_rows(1_000_000));
//!
//! let found = Search::new(&measurements, &DiagonalGaussian, 0).exactly(2, Algorithm::Auto);
//! assert!(found.agreement.is_within_noise() && (found.mixture[0].location[0].abs() - 1.0).abs() < 1e-2);
//! ```
//!
//! [`Decoder::clomp`], [`Decoder::clompr`] and [`Decoder::split`] run the algorithms of Keriven, Bourrier, Gribonval and
//! Pérez on a bare [`Target`]. All are heuristics: judge a result by its [`Decoder::misfit`].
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

mod agreement;
mod decoder;
mod growth;
mod measurements;
mod moments;
mod objective;
mod published;
mod pursuit;
mod search;
mod splitting;
mod stages;
mod target;
mod tuning;
mod weights;

pub use agreement::Agreement;
pub use decoder::{Component, Decoder};
pub use measurements::{Measurements, Noise};
pub use objective::Misfit;
pub use search::{Algorithm, Found, Search};
pub use sketchmix_lbfgs::Objective;
pub use target::Target;
pub use tuning::AMPLE_ROWS;
