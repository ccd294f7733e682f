//! Summing the features of blocks of projected rows.
//!
//! For the product, one real matrix product over the rows gives CC = Σ cos a·cos b and likewise SS,
//! SC and CS. The feature at a ± b is then (CC ∓ SS) + i(SC ± CS).

use crate::GRID;
use nalgebra::DMatrix;
use num_complex::Complex64;
use sketchmix_frequencies::{Frequencies, Plan};
use sketchmix_simd::{Isa, Panel, Real, dispatch, padded};
use std::f64::consts::TAU;

/// Dense frequencies go in strips of this many, so that a block's phases stay in the first cache.
const STRIP: usize = 48;
/// `f32` sums move to `f64` after this many blocks.
const BLOCKS_PER_FLUSH: usize = 16;

/// Frequencies in turns per unit.
pub(crate) struct Turns<T> {
    first: Panel<T>,
    second: Panel<T>,
    strips: Vec<Panel<T>>,
    pub(crate) lifting: Panel<T>,
}

impl<T: Real> Turns<T> {
    pub(crate) fn new(Plan { frequencies, lifting, .. }: &Plan) -> Self {
        let panel = |matrix: &DMatrix<f64>, start: usize, most: usize| {
            let count = most.min(matrix.ncols() - start);
            Panel::from_fn(matrix.nrows(), count, |row, column| T::nearest(matrix[(row, start + column)] / TAU))
        };
        let dense = &frequencies.dense;
        Self {
            first: panel(&frequencies.first, 0, usize::MAX),
            second: panel(&frequencies.second, 0, usize::MAX),
            lifting: panel(lifting, 0, usize::MAX),
            strips: (0..dense.ncols()).step_by(STRIP).map(|start| panel(dense, start, STRIP)).collect(),
        }
    }
}

/// A precision in which phases can be computed.
pub(crate) trait Phases: Real {
    fn phases(isa: Isa, points: &Panel<Self>, turns: &Panel<Self>, wide: &mut Panel<f64>, out: &mut Panel);
}

impl Phases for f32 {
    fn phases(isa: Isa, points: &Panel, turns: &Panel, _: &mut Panel<f64>, out: &mut Panel) {
        isa.multiply(points, turns, out);
    }
}

impl Phases for f64 {
    fn phases(isa: Isa, points: &Panel<f64>, turns: &Panel<f64>, wide: &mut Panel<f64>, out: &mut Panel) {
        isa.multiply(points, turns, wide);
        isa.narrow_turns(wide, out);
    }
}

/// A matrix of sums in two precisions: quick to add to, and safe to keep.
pub(crate) struct TwoLevel {
    pub(crate) recent: Panel,
    pub(crate) total: Panel<f64>,
}

impl TwoLevel {
    pub(crate) fn zeros(rows: usize, columns: usize) -> Self {
        Self { recent: Panel::zeros(rows, columns), total: Panel::zeros(rows, columns) }
    }
}

pub(crate) struct FeatureSums {
    isa: Isa,
    on_grid: bool,
    /// What the `f32` row weights were divided by.
    weight_unit: f64,
    blocks: usize,
    product: TwoLevel,
    strips: Vec<TwoLevel>,
    wide: Panel<f64>,
    phases: Panel,
    waves: [Panel; 2],
}

impl FeatureSums {
    pub(crate) fn new(isa: Isa, turns: &Turns<f32>, on_grid: bool, weight_unit: f64) -> Self {
        Self {
            isa,
            on_grid,
            weight_unit,
            blocks: 0,
            product: TwoLevel::zeros(turns.first.stride() + turns.first.columns(), 2 * turns.second.stride()),
            strips: turns.strips.iter().map(|strip| TwoLevel::zeros(2, strip.columns())).collect(),
            wide: Panel::default(),
            phases: Panel::default(),
            waves: Default::default(),
        }
    }

    /// Adds one block. `weights` are all 1 unless `weighted`.
    pub(crate) fn add<T: Phases>(&mut self, points: &Panel<T>, turns: &Turns<T>, weights: &[f32], weighted: bool) {
        let isa = self.isa;
        if turns.first.columns() > 0 {
            self.set_waves(0, points, &turns.first);
            self.set_waves(1, points, &turns.second);
            if weighted {
                isa.scale_rows(&mut self.waves[1], weights);
            }
            isa.add_transposed_product(&self.waves[0], &self.waves[1], &mut self.product.recent);
        }
        for (index, strip) in turns.strips.iter().enumerate() {
            if self.on_grid {
                self.set_waves(0, points, strip);
                for (row, weight) in weights.iter().enumerate() {
                    let sums = self.strips[index].recent.as_mut_slice();
                    sums.iter_mut().zip(self.waves[0].row(row)).for_each(|(sum, wave)| *sum += weight * wave);
                }
            } else {
                T::phases(isa, points, strip, &mut self.wide, &mut self.phases);
                isa.add_cos_sin_sums(&self.phases, weights, &mut self.strips[index].recent);
            }
        }
        self.blocks += 1;
        // On the grid, one block's sums fill the 24 bits that `f32` holds exactly.
        if self.on_grid || self.blocks.is_multiple_of(BLOCKS_PER_FLUSH) {
            self.flush();
        }
    }

    fn set_waves<T: Phases>(&mut self, side: usize, points: &Panel<T>, turns: &Panel<T>) {
        T::phases(self.isa, points, turns, &mut self.wide, &mut self.phases);
        self.isa.cos_sin(&self.phases, &mut self.waves[side]);
        if self.on_grid {
            const STEPS: f32 = GRID as f32;
            let waves = self.waves[side].as_mut_slice();
            dispatch!(self.isa.level(), _ => waves.iter_mut().for_each(|wave| *wave = (*wave * STEPS).round_ties_even() / STEPS));
        }
    }

    fn flush(&mut self) {
        for sums in self.strips.iter_mut().chain([&mut self.product]) {
            self.isa.flush(&mut sums.recent, self.weight_unit, &mut sums.total);
        }
    }

    /// Writes the sums in the order of [`Frequencies`].
    pub(crate) fn finish(mut self, frequencies: &Frequencies, features: &mut [Complex64]) {
        self.flush();
        let (height, width) = (frequencies.first.ncols(), frequencies.second.ncols());
        let (paired, dense) = features.split_at_mut(2 * height * width);
        for p in 0..height {
            let (cc, cs) = self.product.total.row(p).split_at(padded(width));
            let (sc, ss) = self.product.total.row(padded(height) + p).split_at(padded(width));
            for q in 0..width {
                paired[p * width + q] = Complex64::new(cc[q] - ss[q], sc[q] + cs[q]);
                paired[(height + p) * width + q] = Complex64::new(cc[q] + ss[q], sc[q] - cs[q]);
            }
        }
        for (features, strip) in dense.chunks_mut(STRIP).zip(&self.strips) {
            for (index, feature) in features.iter_mut().enumerate() {
                *feature = Complex64::new(strip.total.row(0)[index], strip.total.row(1)[index]);
            }
        }
    }
}
