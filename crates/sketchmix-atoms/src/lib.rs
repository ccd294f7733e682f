//! Atoms: the characteristic functions of a mixture's components, with analytic gradients.
//!
//! Every family here is symmetric about a location μ, so its atom is exp(i ω·μ) times a positive
//! *envelope* that depends only on its shape. A family implements [`Atom`] for the envelope alone;
//! [`Waves`] handles locations for all families, in batches, and both exploit a product layout.
//! Values are `f32`, accurate to about 1e-6.
//!
//! ```
//! use sketchmix_atoms::{DiagonalGaussian, Probe, check_gradient, evaluate};
//! use sketchmix_frequencies::{Frequencies, Law, Layout};
//!
//! let probe = Probe::new(&Frequencies::draw(Law::Folded, Layout::Product, 2, 128, 0));
//! let (location, log_variances) = ([1.0, -2.0], [0.0, 0.5]);
//! let values = evaluate(&DiagonalGaussian, &probe, &location, &log_variances);
//! assert!(values.iter().all(|value| value.norm() <= 1.0));
//! assert!(check_gradient(&DiagonalGaussian, &probe, &location, &log_variances) < 1e-2);
//! ```

mod atom;
mod check;
mod forms;
mod full;
mod gaussian;
mod probe;
mod stable;
mod waves;

pub use atom::{Atom, Preconditioner, Sensitivity};
pub use check::{check_gradient, evaluate};
pub use full::FullGaussian;
pub use gaussian::{DiagonalGaussian, Dirac, KnownGaussian, SphericalGaussian};
pub use nalgebra::DMatrix;
pub use probe::Probe;
pub use stable::Stable;
pub use waves::Waves;
