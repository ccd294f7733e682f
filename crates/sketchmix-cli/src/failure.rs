//! Why a command failed, and remedies in terms of its flags.

use sketchmix::advice::Setting;
use sketchmix::{Advice, Error};
use std::fmt::Display;
use std::path::Path;

#[derive(Debug)]
pub enum Failure {
    /// Arguments that only this command can find fault with.
    Usage(String),
    NothingToDraw,
    Library(Error),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Library(error.into())
    }
}

impl Failure {
    pub fn usage<T>(message: impl Display) -> Result<T, Self> {
        Err(Self::Usage(message.to_string()))
    }

    pub fn in_file(error: impl Into<Error>, path: &Path) -> Self {
        Self::Library(error.into().in_file(path))
    }

    pub fn message(&self) -> String {
        match self {
            Self::Usage(message) => message.clone(),
            Self::NothingToDraw => "the input has no complete rows to draw".into(),
            Self::Library(error) => error.explained(flag),
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Usage(_) => 2,
            Self::Library(error) if error.is_misuse() => 2,
            _ => 1,
        }
    }
}

pub fn flag(setting: Setting) -> String {
    let word = match setting {
        Setting::Components(count) => &format!("-k {count}"),
        Setting::Model(kind) => &format!("--model {kind}"),
        Setting::Missing(Some(marker)) => &format!("--missing '{marker}'"),
        Setting::Thousands(',') => "--thousands",
        Setting::Thousands(mark) => &format!("--thousands \"{mark}\""),
        Setting::Decoder => "--decoder",
        Setting::Covariance => "--covariance",
        Setting::Targets => "--targets",
        Setting::Standardize => "--standardize",
        Setting::Refine => "--refine",
        Setting::Plan => "--plan",
        Setting::Scale => "--scale",
        Setting::Size => "--size",
        Setting::Epsilon => "--epsilon",
        Setting::Bounds => "--bounds",
        Setting::PublicPlan => "--public-plan",
        Setting::Keys => "--keys",
        Setting::Append => "--append",
        Setting::AllowRepeats => "--allow-repeats",
        Setting::Columns => "--columns",
        Setting::Weight => "--weight",
        Setting::Missing(None) => "--missing",
        Setting::Strict => "--strict",
        Setting::Header(true) => "--header",
        Setting::Header(false) => "--no-header",
        Setting::Delimiter => "--delimiter",
        Setting::DecimalComma(true) => "--decimal-comma",
        Setting::DecimalComma(false) => "--decimal-point",
        Setting::Quotes(true) => "--quotes",
        Setting::Quotes(false) => "--no-quotes",
        Setting::PartialLists => "--partial-lists",
    };
    word.into()
}
