//! Weighted rows in transposed tiles, and the distance kernels over them.

use nalgebra::{DMatrix, DVector};
use sketchmix_simd::{Isa, Panel, Real, Simd, dispatch, f64x8, leading, prelude::*};

/// The rows in a tile.
pub const TILE: usize = 64;
/// So many of a tile's columns stay in the first cache while every centre passes.
pub(crate) const SLAB: usize = 48;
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
        let (columns, mut probes) = (lanes_mut(&mut self.values), [0.0; TILE]);
        dispatch!(isa.level(), simd => {
            for (group, probes) in probes.as_chunks_mut::<8>().0.iter_mut().enumerate() {
                let mut probe = f64x8::splat(simd, 0.0);
                for (block, columns) in columns.chunks_mut(8).enumerate() {
                    let square = transposed_square(simd, values, 8 * (group * dimension + block), dimension);
                    for (column, entries) in columns.iter_mut().zip(square) {
                        entries.store_array(&mut column.as_chunks_mut().0[group]);
                        // Zero times a value is zero unless the value is NaN or infinite.
                        probe = entries.mul_add(0.0, probe);
                    }
                }
                probe.store_array(probes);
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

/// The columns of the 8 × 8 square that begins at `start` in rows of length `stride`. Beyond `values` it is zero.
#[inline(always)]
fn transposed_square<S: Simd, T: Real>(simd: S, values: &[T], start: usize, stride: usize) -> [f64x8<S>; 8] {
    let mut square = [f64x8::splat(simd, 0.0); 8];
    for (row, entries) in square.iter_mut().enumerate() {
        let raw: [T; 8] = leading(values.get(start + row * stride..).unwrap_or_default());
        let mut wide = [0.0; 8];
        wide.iter_mut().zip(raw).for_each(|(wide, raw)| *wide = raw.into());
        *entries = f64x8::load_array_ref(simd, &wide);
    }
    for _ in 0..3 {
        let before = square;
        for pair in 0..4 {
            (square[2 * pair], square[2 * pair + 1]) = before[pair].interleave(before[pair + 4]);
        }
    }
    square
}

/// Writes `offset` + `factor`·Σ꜀ ((x꜀ − centre꜀)·scale꜀)² for each row x. Without `scales`, each is 1.
/// Without an offset, it adds to `out`.
pub(crate) fn squared_distances(
    isa: Isa,
    columns: &[Lanes],
    centre: &[f64],
    scales: Option<&[f64]>,
    (factor, offset): (f64, Option<f64>),
    out: &mut Lanes,
) {
    #[inline(always)]
    fn run<S: Simd>(
        simd: S,
        columns: &[Lanes],
        centre: &[f64],
        scale: impl Fn(usize, S::f64s) -> S::f64s,
        (factor, offset): (f64, Option<f64>),
        out: &mut Lanes,
    ) {
        // Eight sums in flight hide the latency of a multiply-add.
        let length = S::f64s::LEN;
        for (strip, out) in out.chunks_exact_mut(8 * length).enumerate() {
            let mut sums = [S::f64s::splat(simd, 0.0); 8];
            for (index, (column, &centre)) in columns.iter().zip(centre).enumerate() {
                for (part, sum) in sums.iter_mut().enumerate() {
                    let gap = scale(
                        index,
                        S::f64s::from_slice(simd, &column[(8 * strip + part) * length..][..length]) - centre,
                    );
                    *sum = gap.mul_add(gap, *sum);
                }
            }
            for (sum, out) in sums.into_iter().zip(out.chunks_exact_mut(length)) {
                let base = if let Some(offset) = offset {
                    S::f64s::splat(simd, offset)
                } else {
                    S::f64s::from_slice(simd, out)
                };
                sum.mul_add(factor, base).store_slice(out);
            }
        }
    }
    match scales {
        Some(scales) => {
            dispatch!(isa.level(), simd => run(simd, columns, centre, #[inline(always)] |index, gap| gap * scales[index], (factor, offset), out))
        }
        None => {
            dispatch!(isa.level(), simd => run(simd, columns, centre, #[inline(always)] |_, gap| gap, (factor, offset), out))
        }
    }
}

/// [`squared_distances`] from each column of `means`, with the scales, factor and offset that `component` gives.
pub(crate) fn distance_table<'a>(
    isa: Isa,
    tile: &Tile,
    means: &DMatrix<f64>,
    component: impl Fn(usize) -> (Option<&'a [f64]>, f64, f64),
    table: &mut [Lanes],
) {
    for (slab, columns) in lanes(&tile.values).chunks(SLAB).enumerate() {
        let start = slab * SLAB;
        for (index, (mean, out)) in means.as_slice().chunks_exact(means.nrows()).zip(&mut *table).enumerate() {
            let (scales, factor, offset) = component(index);
            let (scales, offset) = (scales.map(|scales| &scales[start..]), (slab == 0).then_some(offset));
            squared_distances(isa, columns, &mean[start..], scales, (factor, offset), out);
        }
    }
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

    /// All the rows of `parts`.
    ///
    /// # Panics
    /// If a part has another dimension.
    pub fn joined(dimension: usize, parts: Vec<Self>) -> Self {
        assert!(parts.iter().all(|part| part.dimension == dimension));
        Self { dimension, tiles: parts.into_iter().flat_map(|part| part.tiles).collect() }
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
