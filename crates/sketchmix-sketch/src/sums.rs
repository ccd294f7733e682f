//! The additive part of a sketch.

use crate::{Error, Excess, Moments};
use nalgebra::DMatrix;
use num_complex::Complex64;
use sketchmix_frequencies::Plan;
use std::collections::BTreeMap;

/// What rounding may leave of a sum after subtraction, as a share of the sum before.
const ROUNDING: f64 = 2e-5;

/// Everything that a sketch accumulates.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sums {
    /// Σ w·exp(i ω·y) for each frequency.
    pub features: Vec<Complex64>,
    /// Moments by magnitude. Shell 0 is the core, and each further one reaches 8 times as far.
    ///
    /// Far rows thus never round away the moments of near ones, and leave no trace when subtracted.
    pub shells: BTreeMap<u32, Moments>,
    /// Over the core's rows, Σ w·φ·(u, 1)ᵀ, where φ is the cosines and then the sines at [`Plan::lifting`].
    /// A private sketch never has them.
    pub lifting: Option<DMatrix<f64>>,
    /// Σ w².
    pub squared_weight: f64,
    /// Rows left out for a missing or infinite value.
    pub skipped: u64,
    /// Whether decay has changed the weights that rows were added with.
    pub is_decayed: bool,
}

impl Sums {
    /// Sums without lifting, skipped rows or decay.
    pub fn new(features: Vec<Complex64>, shells: BTreeMap<u32, Moments>, squared_weight: f64) -> Self {
        Self { features, shells, lifting: None, squared_weight, skipped: 0, is_decayed: false }
    }

    pub(crate) fn zero(plan: &Plan) -> Self {
        let features = vec![Complex64::ZERO; plan.frequencies.size()];
        Self { features, shells: BTreeMap::new(), lifting: None, squared_weight: 0.0, skipped: 0, is_decayed: false }
    }

    pub(crate) fn rows(&self) -> u64 {
        self.shells.values().fold(0, |rows, shell| rows.saturating_add(shell.rows))
    }

    pub(crate) fn weight(&self) -> f64 {
        self.shells.values().fold(0.0, |weight, shell| weight + shell.weight)
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.features.iter_mut().zip(&other.features).for_each(|(sum, other)| *sum += other);
        for (&index, other) in &other.shells {
            let add = |shell: &mut Moments| {
                shell.rows = shell.rows.saturating_add(other.rows);
                shell.add_scaled(other, 1.0);
            };
            self.shells.entry(index).and_modify(add).or_insert_with(|| other.clone());
        }
        match (&mut self.lifting, &other.lifting) {
            (Some(own), Some(other)) => *own += other,
            (None, other) => self.lifting.clone_from(other),
            (_, None) => {}
        }
        self.squared_weight += other.squared_weight;
        self.is_decayed |= other.is_decayed;
        self.skipped = self.skipped.saturating_add(other.skipped);
    }

    pub(crate) fn scale(&mut self, factor: f64) {
        self.features.iter_mut().for_each(|sum| *sum *= factor);
        self.shells.values_mut().flat_map(Moments::values_mut).for_each(|sum| *sum *= factor);
        self.lifting.iter_mut().for_each(|sums| *sums *= factor);
        self.squared_weight *= factor * factor;
        self.is_decayed |= factor < 1.0 && !self.shells.is_empty();
    }

    /// The sums less `other`, unless the result could not come from any rows.
    pub(crate) fn minus(&self, other: &Self) -> Result<Self, Error> {
        let require = |holds: bool, fault| if holds { Ok(()) } else { Err(Error::NotContained(fault)) };
        require(other.rows() <= self.rows(), Excess::Rows)?;
        require(!self.is_decayed || other.is_decayed || other.shells.is_empty(), Excess::Decayed)?;
        let mut rest = self.clone();
        for (index, other) in &other.shells {
            let before = self.shells.get(index).filter(|shell| shell.rows >= other.rows);
            let before = before.ok_or(Error::NotContained(Excess::RowsInRange))?;
            let mut shell = Moments { rows: before.rows - other.rows, ..before.clone() };
            shell.add_scaled(other, -1.0);
            if shell.rows == 0 {
                require(shell.weight.abs() <= ROUNDING * before.weight, Excess::Weight)?;
                rest.shells.remove(index);
                continue;
            }
            require(shell.weight > 0.0, Excess::Weight)?;
            let possible = |column: usize| {
                shell.squares[column] + ROUNDING * before.squares[column] >= shell.sums[column].powi(2) / shell.weight
            };
            require((0..shell.sums.len()).all(possible), Excess::Variance)?;
            rest.shells.insert(*index, shell);
        }
        rest.features.iter_mut().zip(&other.features).for_each(|(sum, other)| *sum -= other);
        let largest = rest.weight() + ROUNDING * self.weight();
        require(rest.features.iter().all(|sum| sum.norm() <= largest), Excess::Features)?;
        rest.lifting.iter_mut().zip(&other.lifting).for_each(|(sums, other)| *sums -= other);
        rest.lifting.take_if(|_| !rest.shells.contains_key(&0));
        rest.squared_weight -= other.squared_weight;
        rest.skipped = rest.skipped.saturating_sub(other.skipped);
        if rest.shells.is_empty() {
            rest.features.fill(Complex64::ZERO);
            (rest.squared_weight, rest.is_decayed) = (0.0, false);
        }
        Ok(rest)
    }
}
