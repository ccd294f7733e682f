//! Weighted rows in transposed tiles, and the distance kernels over them.

use nalgebra::DVector;
use sketchmix_simd::{Isa, Panel, Real, dispatch, f64x8, prelude::*};

/// The rows in a tile.
pub const TILE: usize = 64;
/// One value for each row of a tile.
pub(crate) type Lanes = [f64; TILE];

pub(crate) fn lanes(panel: &Panel<f64>) -> &[Lanes] {
    panel.as_slice().as_chunks().0
}

pub(crate) fn lanes_mut(panel: &mut Panel<f64>) -> &mut [Lanes] {
    panel.as_mut_slice().as_chunks_mut().0
}

/// Up to [`TILE`] rows, one per column of `values`. Unused and incomplete rows have weight zero.
#[derive(Clone)]
pub(crate) struct Tile {
    pub(crate) values: Panel<f64>,
    pub(crate) weights: Lanes,
}

impl Tile {
    pub(crate) fn new(dimension: usize) -> Self {
        Self { values: Panel::zeros(dimension, TILE), weights: [0.0; TILE] }
    }

    /// Loads row-major `values`.
    pub(crate) fn load<T: Real>(&mut self, isa: Isa, values: &[T], weights: Option<&[f64]>) {
        let dimension = self.values.rows();
        let columns = lanes_mut(&mut self.values);
        // Eight rows at a time fill one cache line of each column.
        for (group, rows) in values.chunks(8 * dimension).enumerate() {
            if rows.len() == 8 * dimension {
                let mut eight = [&rows[..dimension]; 8];
                eight.iter_mut().enumerate().for_each(|(row, values)| *values = &rows[row * dimension..][..dimension]);
                for (index, column) in columns[..dimension].iter_mut().enumerate() {
                    for (out, row) in column[8 * group..][..8].iter_mut().zip(eight) {
                        *out = row[index].into();
                    }
                }
            } else {
                rows.iter()
                    .enumerate()
                    .for_each(|(at, &value)| columns[at % dimension][8 * group + at / dimension] = value.into());
            }
        }
        // Zero times a value is zero unless the value is NaN or infinite.
        let mut probes = [0.0; TILE];
        dispatch!(isa.level(), _ => {
            for column in &*columns {
                probes.iter_mut().zip(column).for_each(|(probe, value)| *probe += 0.0 * value);
            }
        });
        let rows = values.len() / dimension;
        if rows == TILE && weights.is_none() && probes.iter().fold(true, |all, &probe| all & (probe == 0.0)) {
            self.weights = [1.0; TILE];
            return;
        }
        for (row, (weight, probe)) in self.weights.iter_mut().zip(probes).enumerate() {
            *weight = if row < rows && probe == 0.0 { weights.map_or(1.0, |weights| weights[row]) } else { 0.0 };
            if *weight == 0.0 {
                columns.iter_mut().for_each(|column| column[row] = 0.0);
            }
        }
    }

    /// Writes each row less `centre`.
    pub(crate) fn centred(&self, isa: Isa, centre: &[f64], out: &mut Panel<f64>) {
        out.reshape(centre.len(), TILE);
        dispatch!(isa.level(), _ => {
            for ((out, column), centre) in lanes_mut(out).iter_mut().zip(lanes(&self.values)).zip(centre) {
                out.iter_mut().zip(column).for_each(|(out, value)| *out = value - centre);
            }
        });
    }
}

/// Writes `offset` + `factor`·Σ꜀ ((x꜀ − centre꜀)·scale꜀)² for each row x. Without `scales`, each is 1.
pub(crate) fn squared_distances(
    isa: Isa,
    columns: &[Lanes],
    centre: &[f64],
    scales: Option<&[f64]>,
    (factor, offset): (f64, f64),
    out: &mut Lanes,
) {
    dispatch!(isa.level(), simd => {
        for half in 0..2 {
            let mut sums = [f64x8::splat(simd, 0.0); 4];
            for (index, (column, &centre)) in columns.iter().zip(centre).enumerate() {
                for (part, sum) in sums.iter_mut().enumerate() {
                    let gap = f64x8::load_array_ref(simd, &column.as_chunks().0[4 * half + part]) - centre;
                    let gap = if let Some(scales) = scales { gap * scales[index] } else { gap };
                    *sum = gap.mul_add(gap, *sum);
                }
            }
            for (part, sum) in sums.into_iter().enumerate() {
                sum.mul_add(factor, offset).store_array(&mut out.as_chunks_mut().0[4 * half + part]);
            }
        }
    });
}

/// Weighted rows held in memory, for repeated passes of Lloyd or EM.
#[derive(Clone)]
pub struct Points {
    pub(crate) dimension: usize,
    pub(crate) tiles: Vec<Tile>,
}

impl Points {
    /// No rows yet.
    pub fn new(dimension: usize) -> Self {
        Self { dimension, tiles: Vec::new() }
    }

    /// Copies row-major `values`, leaving out rows that are not finite.
    pub fn from_rows<T: Real>(values: &[T], dimension: usize, weights: Option<&[f64]>) -> Self {
        let tile = |(index, values): (usize, &[T])| {
            let mut tile = Tile::new(dimension);
            tile.load(Isa::best(), values, weights.map(|weights| &weights[index * TILE..]));
            tile
        };
        Self { dimension, tiles: values.chunks(TILE * dimension).enumerate().map(tile).collect() }
    }

    /// Adds the [`TILE`] columns of `values` as rows of the given weight each.
    ///
    /// # Panics
    /// If `values` has another shape.
    pub fn push_tile(&mut self, values: Panel<f64>, weight: f64) {
        assert_eq!((values.rows(), values.columns()), (self.dimension, TILE));
        self.tiles.push(Tile { values, weights: [weight; TILE] });
    }

    /// The points with each coordinate multiplied by its factor.
    pub fn scaled(&self, factors: &[f64]) -> Self {
        let mut points = self.clone();
        points.tiles.iter_mut().for_each(|tile| Isa::best().scale_rows(&mut tile.values, factors));
        points
    }

    pub(crate) fn row(&self, index: usize) -> DVector<f64> {
        DVector::from_iterator(
            self.dimension,
            lanes(&self.tiles[index / TILE].values).iter().map(|column| column[index % TILE]),
        )
    }
}
