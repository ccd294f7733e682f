//! Which inputs a sketch holds, so that none is added or removed twice.

use crate::{Error, Excess, Sketch};
use std::collections::{BTreeMap, BTreeSet};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

/// With fewer rows than this, two sketches of different rows may agree by chance.
const TELLING_ROWS: u64 = 16;
/// The group of a part that is known only by its sums.
const BY_SUMS: u64 = u64::MAX;

/// Some rows that a sketch took in: an input, or one group of an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Part {
    /// The rows of the whole input.
    pub rows: u64,
    /// A hash of those rows, with their groups' keys if they have any.
    pub hash: u64,
    /// A hash of the rows alone.
    pub values_hash: u64,
    /// A hash of the name of the column that they were grouped by, or 0.
    pub grouping: u64,
    pub(crate) group: u64,
}

impl Part {
    /// All the rows of an input.
    pub fn new(rows: u64, hash: u64) -> Self {
        Self { rows, hash, values_hash: hash, ..Self::default() }
    }

    /// Only those that have `key` in the column `by`. `values_hash` is the input's hash without its keys.
    pub fn in_group(self, by: &str, key: &str, values_hash: u64) -> Self {
        let grouping = xxh3_64(by.trim().to_lowercase().as_bytes());
        Self { values_hash, grouping, group: xxh3_64(key.as_bytes()), ..self }
    }

    /// Whether `other` comes from the same rows, grouped by another column or not at all.
    pub fn is_regrouped_as(self, other: Self) -> bool {
        (self.rows, self.values_hash) == (other.rows, other.values_hash) && self.grouping != other.grouping
    }
}

/// For each part, true if it is held and false if it was subtracted.
pub(crate) type Ledger = BTreeMap<Part, bool>;

impl Sketch {
    /// The parts that the sketch is known to hold. Rows that were added from memory belong to none.
    pub fn parts(&self) -> impl Iterator<Item = Part> {
        self.ledger.iter().filter(|(_, is_held)| **is_held).map(|(&part, _)| part)
    }

    /// Notes that the sketch holds `part`. A private sketch notes nothing, since the hash would reveal rows.
    pub fn record(&mut self, part: Part) {
        if !self.is_private() {
            self.ledger.insert(part, true);
        }
    }

    /// The whole sketch as one part, named by its sums. `None` if it is private, or too plain to recognise.
    pub fn as_part(&self) -> Option<Part> {
        let varies = || self.sums.features.iter().any(|sum| sum.norm() < (1.0 - 1e-5) * self.weight());
        (self.releases.is_empty() && self.rows() >= TELLING_ROWS && varies()).then(|| {
            let mut hasher = Xxh3::new();
            self.sums
                .features
                .iter()
                .flat_map(|sum| [sum.re, sum.im])
                .for_each(|sum| hasher.update(&sum.to_le_bytes()));
            Part { group: BY_SUMS, ..Part::new(self.rows(), hasher.digest()) }
        })
    }

    /// Makes a sketch that knows of no parts recognisable by its sums, as a stored one must be.
    pub fn recognisable(mut self) -> Self {
        if self.ledger.is_empty() {
            self.ledger.extend(self.as_part().map(|part| (part, true)));
        }
        self
    }

    /// Whether the sketch knows any of the inputs that it was made from.
    pub fn knows_inputs(&self) -> bool {
        self.ledger.keys().any(|part| part.group != BY_SUMS)
    }

    /// Whether all that it is known to hold is one group of its inputs.
    pub fn is_a_group(&self) -> bool {
        let groups: BTreeSet<_> = self.parts().map(|part| (part.grouping, part.group)).collect();
        groups.len() == 1 && groups.iter().all(|&(grouping, _)| grouping != 0)
    }

    /// Whether each part of `earlier` is in this sketch, or was subtracted from it.
    pub fn descends_from(&self, earlier: &Self) -> bool {
        earlier.parts().all(|part| self.ledger.contains_key(&part))
    }

    fn holds_part(&self, part: Part) -> bool {
        self.ledger.get(&part) == Some(&true)
    }

    /// Whether every row of `other` is known to be in this sketch.
    pub fn holds_all(&self, other: &Self) -> bool {
        if !other.knows_inputs() || !self.knows_inputs() {
            return other.is_empty()
                || self.sums == other.sums
                || other.as_part().is_some_and(|part| self.holds_part(part));
        }
        self.rows() >= other.rows() && other.parts().all(|part| self.holds_part(part))
    }

    /// Fails if a merge with `other` is known to count rows twice.
    pub fn check_new(&self, other: &Self) -> Result<(), Error> {
        let is_repeat = other.parts().chain(other.as_part()).any(|part| self.holds_part(part))
            || self.as_part().is_some_and(|part| other.holds_part(part));
        if is_repeat { Err(Error::Repeat) } else { Ok(()) }
    }

    /// Fails if `other` is known to have been subtracted before, or to have grown since it was added.
    pub fn check_removable(&self, other: &Self) -> Result<(), Error> {
        let states: Vec<_> = other.parts().map(|part| self.ledger.get(&part).copied()).collect();
        if states.contains(&Some(false)) {
            Err(Error::AlreadyRemoved)
        } else if states.contains(&Some(true)) && states.contains(&None) {
            Err(Error::NotContained(Excess::Inputs))
        } else {
            Ok(())
        }
    }
}
