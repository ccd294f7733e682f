//! Where a sketch measures: radial [`Law`]s, [`Frequencies`] in a dense or product [`Layout`], and
//! the [`Plan`] that ties them to a table's columns.
//!
//! ```
//! use sketchmix_frequencies::{Frequencies, Law, Layout, Plan};
//!
//! let frequencies = Frequencies::draw(Law::AdaptedRadius, Layout::Product, 2, 512, 7);
//! let plan = Plan::new(vec!["x".into(), "y".into()], frequencies);
//! assert_eq!(plan.frequencies_in_input_units().shape(), (2, 512));
//! ```

mod law;
mod layout;
mod plan;
mod seeds;
mod terms;

pub use law::Law;
pub use layout::{Frequencies, Layout};
pub use plan::{Difference, InvalidPlan, MAX_COLUMNS, MAX_FULL_MOMENT_COLUMNS, MAX_LIFTING, MAX_SIZE, Plan};
pub use seeds::Step;
pub use terms::Terms;
