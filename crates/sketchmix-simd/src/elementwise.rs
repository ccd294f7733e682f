//! Kernels that map or reduce whole panels.

use crate::lanes::{self, load, vectors, vectors_mut};
use crate::{Isa, LANES, Panel, Real};
use fearless_simd::{dispatch, f32x16, prelude::*};

impl Isa {
    /// Each row of `out` becomes the cosines and then the sines of a row of `turns`, padding included.
    pub fn cos_sin(self, turns: &Panel, out: &mut Panel) {
        let stride = turns.stride();
        out.reshape(turns.rows(), 2 * stride);
        if stride == 0 {
            return;
        }
        dispatch!(self.0, simd => {
            for (turns, out) in turns.as_slice().chunks_exact(stride).zip(out.as_mut_slice().chunks_exact_mut(2 * stride)) {
                let (cosines, sines) = out.split_at_mut(stride);
                for ((turns, cosines), sines) in vectors(turns).iter().zip(vectors_mut(cosines)).zip(vectors_mut(sines)) {
                    let (cos, sin) = lanes::cos_sin(load(simd, turns));
                    cos.store_array(cosines);
                    sin.store_array(sines);
                }
            }
        });
    }

    /// Adds the weighted column sums of the cosines of `turns` to row 0 of `sums`, and of the sines to row 1.
    pub fn add_cos_sin_sums(self, turns: &Panel, weights: &[f32], sums: &mut Panel) {
        let width = turns.stride() / LANES;
        dispatch!(self.0, simd => {
            for column in 0..width {
                let mut totals = [f32x16::splat(simd, 0.0); 2];
                for (row, &weight) in vectors(turns.as_slice()).chunks_exact(width).zip(weights) {
                    let (cos, sin) = lanes::cos_sin(load(simd, &row[column]));
                    totals = [cos.mul_add(weight, totals[0]), sin.mul_add(weight, totals[1])];
                }
                for (part, total) in totals.into_iter().enumerate() {
                    let sum = &mut vectors_mut(sums.row_mut(part))[column];
                    (total + load(simd, sum)).store_array(sum);
                }
            }
        });
    }

    /// Drops whole turns before narrowing, so that large phases keep their precision.
    pub fn narrow_turns(self, turns: &Panel<f64>, out: &mut Panel) {
        out.reshape(turns.rows(), turns.columns());
        dispatch!(self.0, _ => {
            for (turns, out) in turns.as_slice().iter().zip(out.as_mut_slice()) {
                *out = (turns - turns.round_ties_even()) as f32;
            }
        });
    }

    /// Multiplies every entry by `factor`.
    pub fn scale(self, panel: &mut Panel, factor: f32) {
        dispatch!(self.0, _ => panel.as_mut_slice().iter_mut().for_each(|value| *value *= factor));
    }

    /// Multiplies each row by its factor.
    pub fn scale_rows<T: Real>(self, panel: &mut Panel<T>, factors: &[T]) {
        dispatch!(self.0, _ => {
            for (row, factor) in factors.iter().enumerate() {
                panel.row_mut(row).iter_mut().for_each(|value| *value = *value * *factor);
            }
        });
    }

    /// Adds `partial` times `factor` to `total`, and clears `partial`.
    pub fn flush(self, partial: &mut Panel, factor: f64, total: &mut Panel<f64>) {
        dispatch!(self.0, _ => {
            for (partial, total) in partial.as_mut_slice().iter_mut().zip(total.as_mut_slice()) {
                *total += factor * f64::from(std::mem::take(partial));
            }
        });
    }

    /// [`lanes::exp`] in place, on a whole number of vectors.
    pub fn exp(self, values: &mut [f32]) {
        dispatch!(self.0, simd => {
            for values in vectors_mut(values) {
                lanes::exp(load(simd, values)).store_array(values);
            }
        });
    }

    /// The dot product of two whole numbers of vectors. Partial sums move to `f64` often.
    pub fn dot(self, left: &[f32], right: &[f32]) -> f64 {
        const RUN: usize = 16;
        dispatch!(self.0, simd => {
            let mut total = 0.0;
            for (left, right) in vectors(left).chunks(RUN).zip(vectors(right).chunks(RUN)) {
                let mut sum = f32x16::splat(simd, 0.0);
                for (left, right) in left.iter().zip(right) {
                    sum = load(simd, left).mul_add(load(simd, right), sum);
                }
                total += f64::from(sum.reduce_sum());
            }
            total
        })
    }
}
