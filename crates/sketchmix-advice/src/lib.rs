//! Remedies for errors, worded in the terms of whichever program shows them.
//!
//! An error's `Display` gives its cause and names no option. Its remedy usually names a [`Setting`], which is a flag to one
//! user and a keyword to another, so the program passes in how it spells them.
//!
//! ```
//! use sketchmix_advice::{Advice, Setting, Spelling};
//!
//! struct Blurred;
//!
//! impl std::fmt::Display for Blurred {
//!     fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
//!         write!(out, "the frequencies are too low")
//!     }
//! }
//!
//! impl Advice for Blurred {
//!     fn remedy(&self, spell: Spelling) -> Option<String> {
//!         Some(format!("lower {}", spell(Setting::Scale)))
//!     }
//! }
//!
//! assert_eq!(Blurred.explained(sketchmix_advice::rust), "the frequencies are too low; lower `scale`");
//! assert_eq!(Blurred.explained(|_| "the dial".into()), "the frequencies are too low; lower the dial");
//! ```

use std::fmt::Display;

/// Something that a user can set, with the value to give it if a remedy knows one.
///
/// It is exhaustive, so that a new setting cannot reach users before each front end has a word for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant is the option of that name")]
pub enum Setting<'a> {
    Components(usize),
    Model(&'a str),
    Decoder,
    Covariance,
    Targets,
    Standardize,
    Refine,
    Plan,
    Scale,
    Size,
    Epsilon,
    Bounds,
    PublicPlan,
    Keys,
    Append,
    AllowRepeats,
    Columns,
    Weight,
    Missing(Option<&'a str>),
    Strict,
    Header(bool),
    Delimiter,
    DecimalComma(bool),
    Thousands(char),
    Quotes(bool),
    PartialLists,
}

/// How a program writes each setting.
pub type Spelling = fn(Setting) -> String;

/// An error or a note that may have a remedy.
pub trait Advice: Display {
    /// What to do about it, as a clause that starts in lower case.
    fn remedy(&self, spell: Spelling) -> Option<String>;

    /// The cause, then any remedy.
    fn explained(&self, spell: Spelling) -> String {
        self.remedy(spell).map_or_else(|| self.to_string(), |remedy| format!("{self}; {remedy}"))
    }
}

/// The [`Spelling`] of the Rust interface.
pub fn rust(setting: Setting) -> String {
    let name = match setting {
        Setting::Components(count) => return format!("k = {count}"),
        Setting::Model(kind) => return format!("the model {kind}"),
        Setting::Missing(Some(marker)) => &format!("missing: [{marker:?}]"),
        Setting::Header(has_header) => &format!("header: Some({has_header})"),
        Setting::DecimalComma(is_comma) => &format!("decimal_comma: Some({is_comma})"),
        Setting::Thousands(mark) => &format!("thousands: Some({mark:?})"),
        Setting::Quotes(has_quotes) => &format!("quotes: Some({has_quotes})"),
        Setting::Decoder => "algorithm",
        Setting::Covariance => "covariance",
        Setting::Targets => "targets",
        Setting::Standardize => "standardize",
        Setting::Refine => "refine",
        Setting::Plan => "Plan",
        Setting::Scale => "scale",
        Setting::Size => "size",
        Setting::Epsilon => "Privacy::new",
        Setting::Bounds => "bounds",
        Setting::PublicPlan => "public_plan",
        Setting::Keys => "keys",
        Setting::Append => "append",
        Setting::AllowRepeats => "Repeats::Allow",
        Setting::Columns => "columns",
        Setting::Weight => "weight",
        Setting::Missing(None) => "missing",
        Setting::Strict => "strict",
        Setting::Delimiter => "delimiter",
        Setting::PartialLists => "whole_lists: false",
    };
    format!("`{name}`")
}
