//! One thread's pass over its rows, block by block.
//!
//! A block of finite rows near the origin runs wholly in `f32`. Any other is cleaned, and if some
//! row is far, its phases and moments are computed in `f64`.

use crate::features::{FeatureSums, Turns, TwoLevel};
use crate::lifting::LiftingSums;
use crate::moments::shell;
use crate::{Error, GRID, Moments, Sketcher, Sums};
use nalgebra::{DMatrix, DVector};
use sketchmix_frequencies::Plan;
use sketchmix_simd::{Isa, LANES, Panel, Real, dispatch, leading, padded};
use std::collections::BTreeMap;
use std::f64::consts::TAU;

/// Phases whose terms stay below this many turns are accurate enough in `f32`.
const NARROW_TURNS: f64 = 8.0;
/// The largest scaled value whose weighted square is sure to fit an `f64`.
const FARTHEST: f64 = 1e100;

/// A plan's matrices in one precision.
struct Maps<T> {
    /// The basis, extended to carry the constant column.
    basis: Option<Panel<T>>,
    turns: Turns<T>,
}

impl<T: Real> Maps<T> {
    fn new(plan: &Plan) -> Self {
        let extended = |basis: &DMatrix<f64>| {
            Panel::from_fn(basis.nrows() + 1, basis.ncols() + 1, |row, column| {
                T::nearest(basis.get((row, column)).copied().unwrap_or(f64::from((row, column) == basis.shape())))
            })
        };
        Self { basis: plan.basis.as_ref().map(extended), turns: Turns::new(plan) }
    }
}

/// What all threads share.
pub(crate) struct Tables {
    pub(crate) isa: Isa,
    pub(crate) on_grid: bool,
    pub(crate) block_rows: usize,
    /// Rows of origin, inverse scale and constant. A last column of ones makes Σw·u part of Σw·u·uᵀ.
    scaling: Panel<f64>,
    narrow: Maps<f32>,
    wide: Maps<f64>,
    /// The largest projected value for which `f32` phases serve.
    narrow_reach: f64,
}

impl Tables {
    pub(crate) fn new(plan: &Plan) -> Self {
        let (width, inverse_scales) = (plan.columns.len(), plan.inverse_scales());
        let scaling = Panel::from_fn(3, width + 1, |row, column| match (row, column < width) {
            (0, true) => plan.origin[column],
            (1, true) => inverse_scales[column],
            _ => f64::from(row == 2 && column == width),
        });
        let parts = plan.frequencies.parts();
        let fastest = parts.iter().flat_map(|part| part.column_iter()).map(|f| f.norm()).fold(0.0, f64::max);
        Self {
            isa: Isa::best(),
            on_grid: false,
            block_rows: if width > 1024 { 48 } else { 96 },
            scaling,
            narrow: Maps::new(plan),
            wide: Maps::new(plan),
            narrow_reach: (NARROW_TURNS * TAU / fastest).min(1e6),
        }
    }

    /// Writes scaled rows. The origin is subtracted before narrowing, so large offsets cost nothing.
    fn scale<T: Real, U: Real>(&self, values: &[T], out: &mut Panel<U>) {
        let width = self.scaling.columns() - 1;
        out.reshape(values.len() / width, width + 1);
        let [origin, inverse, constant] = [0, 1, 2].map(|row| self.scaling.row(row).as_chunks::<LANES>().0);
        let stride = out.stride();
        dispatch!(self.isa.level(), _ => {
            for (row, out) in out.as_mut_slice().chunks_exact_mut(stride).enumerate() {
                for (chunk, out) in out.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                    // A whole vector may run into the next row, where the inverse scale is zero.
                    let raw: [T; LANES] = leading(&values[row * width + chunk * LANES..]);
                    let (origin, inverse, constant) = (origin[chunk], inverse[chunk], constant[chunk]);
                    for lane in 0..LANES {
                        out[lane] = U::nearest((raw[lane].into() - origin[lane]) * inverse[lane] + constant[lane]);
                    }
                }
            }
        });
    }

    /// The largest magnitude, or NaN if there is one: their bit patterns are ordered that way.
    fn largest(&self, panel: &Panel) -> f64 {
        let values = panel.as_slice();
        let bits =
            dispatch!(self.isa.level(), _ => values.iter().fold(0, |most, value| value.abs().to_bits().max(most)));
        f32::from_bits(bits).into()
    }
}

/// One block's rows in one precision.
#[derive(Default)]
struct Block<T> {
    scaled: Panel<T>,
    projected: Panel<T>,
    weighted: Panel<T>,
}

impl<T: Real> Block<T> {
    fn project(&mut self, isa: Isa, maps: &Maps<T>) -> &Panel<T> {
        let Some(basis) = &maps.basis else { return &self.scaled };
        isa.multiply(&self.scaled, basis, &mut self.projected);
        &self.projected
    }

    /// Adds Σ w·u·tᵀ to `cross`, where t is u, or its projection if the table is too wide for that.
    /// Then the squares go to `squares`.
    fn add_moments(&mut self, isa: Isa, weights: Option<&[T]>, cross: &mut Panel<T>, squares: &mut Panel<T>) {
        let wide = squares.rows() > 0;
        let mut partner = if wide { &self.projected } else { &self.scaled };
        if let Some(weights) = weights {
            self.weighted.clone_from(partner);
            isa.scale_rows(&mut self.weighted, weights);
            partner = &self.weighted;
        }
        isa.add_transposed_product(&self.scaled, partner, cross);
        if wide {
            let (scaled, squares) = (&self.scaled, squares.row_mut(0));
            dispatch!(isa.level(), _ => {
                for row in 0..scaled.rows() {
                    let weight = weights.map_or(T::nearest(1.0), |weights| weights[row]);
                    squares.iter_mut().zip(scaled.row(row)).for_each(|(sum, &value)| *sum = *sum + weight * value * value);
                }
            });
        }
    }
}

/// The moments of one shell, as the kernels lay them out.
struct ShellSums {
    rows: u64,
    weight: f64,
    cross: TwoLevel,
    squares: TwoLevel,
}

impl ShellSums {
    fn new(plan: &Plan) -> Self {
        let (width, basis) = (plan.columns.len(), plan.moment_basis());
        // Rounding the height up lets the product use its tallest tiles.
        let height = width.next_multiple_of(4).min(padded(width + 1));
        let cross = TwoLevel::zeros(height, basis.map_or(width, DMatrix::ncols) + 1);
        Self { rows: 0, weight: 0.0, cross, squares: TwoLevel::zeros(basis.is_some().into(), width + 1) }
    }

    fn count(&mut self, rows: usize, weights: Option<&[f64]>) {
        self.rows += rows as u64;
        self.weight += weights.map_or(rows as f64, |weights| weights.iter().sum());
    }

    fn into_moments(self, width: usize) -> Moments {
        let (cross, squares) = (self.cross.total, self.squares.total);
        let partners = cross.columns() - 1;
        Moments {
            rows: self.rows,
            weight: self.weight,
            sums: DVector::from_fn(width, |row, _| cross.row(row)[partners]),
            squares: DVector::from_fn(width, |row, _| {
                if squares.rows() > 0 { squares.row(0)[row] } else { cross.row(row)[row] }
            }),
            cross: DMatrix::from_fn(width, partners, |row, column| cross.row(row)[column]),
        }
    }
}

pub(crate) struct Accumulator<'a> {
    plan: &'a Plan,
    tables: &'a Tables,
    /// The largest weight, by which the rest are divided to fit `f32`.
    weight_unit: f64,
    narrow_weights: Vec<f32>,
    features: FeatureSums,
    shells: BTreeMap<u32, ShellSums>,
    lifting: Option<LiftingSums>,
    narrow: Block<f32>,
    wide: Block<f64>,
    sums: Sums,
}

impl<'a> Accumulator<'a> {
    pub(crate) fn new(plan: &'a Plan, tables: &'a Tables, weights: Option<&[f64]>) -> Self {
        let weight_unit = weights.map_or(1.0, |weights| weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max));
        Self {
            plan,
            tables,
            weight_unit,
            narrow_weights: Vec::new(),
            features: FeatureSums::new(tables.isa, &tables.narrow.turns, tables.on_grid, weight_unit),
            shells: BTreeMap::new(),
            lifting: (!plan.lifting.is_empty() && !tables.on_grid).then(|| LiftingSums::new(plan)),
            narrow: Block::default(),
            wide: Block::default(),
            sums: Sums::zero(plan),
        }
    }

    pub(crate) fn sum<T: Real>(mut self, values: &[T], weights: Option<&[f64]>) -> Result<Sums, Error> {
        let (width, block_rows) = (self.plan.columns.len(), self.tables.block_rows);
        for (index, values) in values.chunks(block_rows * width).enumerate() {
            let weights = weights.map(|weights| &weights[index * block_rows..][..values.len() / width]);
            if weights.is_some_and(|weights| weights.contains(&0.0)) || !self.try_core(values, weights) {
                self.add_with_care(values, weights)?;
            }
            if index % 8 == 7 {
                self.flush_moments();
            }
        }
        self.flush_moments();
        self.features.finish(&self.plan.frequencies, &mut self.sums.features);
        self.sums.shells = self.shells.into_iter().map(|(index, sums)| (index, sums.into_moments(width))).collect();
        self.sums.lifting = self.lifting.filter(|_| self.sums.shells.contains_key(&0)).map(LiftingSums::finish);
        Ok(self.sums)
    }

    fn flush_moments(&mut self) {
        let core = self.shells.get_mut(&0).into_iter().flat_map(|core| [&mut core.cross, &mut core.squares]);
        for sums in core.chain(self.lifting.as_mut().map(|lifting| &mut lifting.sums)) {
            self.tables.isa.flush(&mut sums.recent, self.weight_unit, &mut sums.total);
        }
    }

    fn set_weights(&mut self, rows: usize, weights: Option<&[f64]>) {
        self.sums.squared_weight += weights.map_or(rows as f64, |weights| weights.iter().map(|w| w * w).sum());
        match weights {
            Some(weights) => {
                self.narrow_weights.clear();
                self.narrow_weights.extend(weights.iter().map(|weight| (weight / self.weight_unit) as f32));
            }
            None => self.narrow_weights.resize(rows, 1.0),
        }
    }

    /// Adds a block of finite rows within the core and returns true. Any other block is left alone.
    fn try_core<T: Real>(&mut self, values: &[T], weights: Option<&[f64]>) -> bool {
        let tables = self.tables;
        if tables.on_grid {
            return false;
        }
        tables.scale(values, &mut self.narrow.scaled);
        let largest = tables.largest(&self.narrow.scaled);
        // The margin keeps a row's shell the same whichever path it takes.
        if largest.is_nan() || largest > 0.999 * self.plan.core_radius.min(1e6) {
            return false;
        }
        let rows = self.narrow.scaled.rows();
        let points = self.narrow.project(tables.isa, &tables.narrow);
        if (if self.plan.basis.is_some() { tables.largest(points) } else { largest }) > tables.narrow_reach {
            self.add_wide(0, values, weights);
            return true;
        }
        self.set_weights(rows, weights);
        let Self { narrow, narrow_weights, .. } = self;
        let points = if self.plan.basis.is_some() { &narrow.projected } else { &narrow.scaled };
        self.features.add(points, &tables.narrow.turns, narrow_weights, weights.is_some());
        let narrow_weights = weights.map(|_| &narrow_weights[..]);
        if let Some(lifting) = &mut self.lifting {
            lifting.add(tables.isa, &narrow.scaled, points, &tables.narrow.turns.lifting, narrow_weights);
        }
        let core = self.shells.entry(0).or_insert_with(|| ShellSums::new(self.plan));
        core.count(rows, weights);
        narrow.add_moments(tables.isa, narrow_weights, &mut core.cross.recent, &mut core.squares.recent);
        true
    }

    /// Drops the rows that do not count, and adds the others shell by shell.
    fn add_with_care<T: Real>(&mut self, values: &[T], weights: Option<&[f64]>) -> Result<(), Error> {
        let (plan, width) = (self.plan, self.plan.columns.len());
        let mut groups: BTreeMap<u32, (Vec<T>, Vec<f64>)> = BTreeMap::new();
        for (index, row) in values.chunks_exact(width).enumerate() {
            let weight = weights.map_or(1.0, |weights| weights[index]);
            if weight == 0.0 {
                continue;
            }
            if !row.iter().all(|&value| value.into().is_finite()) {
                self.sums.skipped += 1;
                continue;
            }
            let (origin, inverse) = (self.tables.scaling.row(0), self.tables.scaling.row(1));
            let size = |column: usize| ((row[column].into() - origin[column]) * inverse[column]).abs();
            let magnitude = if self.tables.on_grid { 0.0 } else { (0..width).map(size).fold(0.0, f64::max) };
            if magnitude > FARTHEST {
                let column = (0..width).position(|column| size(column) == magnitude).unwrap_or(0);
                return Err(Error::TooFar { column: plan.columns[column].clone(), value: row[column].into() });
            }
            let empty = || (Vec::with_capacity(values.len()), Vec::with_capacity(self.tables.block_rows));
            let (rows, row_weights) = groups.entry(shell(magnitude, plan.core_radius)).or_insert_with(empty);
            rows.extend_from_slice(row);
            row_weights.push(weight);
        }
        for (index, (rows, row_weights)) in groups {
            let row_weights = weights.map(|_| &row_weights[..]);
            if index > 0 || rows.len() == values.len() || !self.try_core(&rows, row_weights) {
                self.add_wide(index, &rows, row_weights);
            }
        }
        Ok(())
    }

    fn add_wide<T: Real>(&mut self, shell: u32, values: &[T], weights: Option<&[f64]>) {
        let tables = self.tables;
        tables.scale(values, &mut self.wide.scaled);
        let rows = self.wide.scaled.rows();
        self.set_weights(rows, weights);
        let radius = Sketcher::clip_radius(self.plan);
        if tables.on_grid {
            self.wide.scaled.as_mut_slice().iter_mut().for_each(|value| *value = value.clamp(-radius, radius));
        }
        let points = self.wide.project(tables.isa, &tables.wide);
        self.features.add(points, &tables.wide.turns, &self.narrow_weights, weights.is_some());
        if let Some(lifting) = self.lifting.as_mut().filter(|_| shell == 0) {
            tables.scale(values, &mut self.narrow.scaled);
            let weights = weights.map(|_| &self.narrow_weights[..]);
            lifting.add(tables.isa, &self.narrow.scaled, points, &tables.wide.turns.lifting, weights);
        }
        if tables.on_grid {
            let (scaled, step) = (&mut self.wide.scaled, radius / GRID);
            let width = self.plan.columns.len();
            dispatch!(tables.isa.level(), _ => {
                for row in 0..rows {
                    scaled.row_mut(row)[..width].iter_mut().for_each(|value| *value = (*value / step).round_ties_even() * step);
                }
            });
        }
        let sums = self.shells.entry(shell).or_insert_with(|| ShellSums::new(self.plan));
        sums.count(rows, weights);
        self.wide.add_moments(tables.isa, weights, &mut sums.cross.total, &mut sums.squares.total);
    }
}
