//! Matrix products, as register tiles over unpacked panels.

use crate::{Isa, Panel};
use fearless_simd::{Simd, dispatch, prelude::*};
use std::ops::{Add, Mul};

/// A panel's element: `f32` or `f64`.
pub trait Real: Copy + Default + Send + Sync + Into<f64> + Add<Output = Self> + Mul<Output = Self> + 'static {
    /// The nearest value to an `f64`.
    fn nearest(value: f64) -> Self;

    #[doc(hidden)]
    fn product(isa: Isa, transposed: bool, left: &Panel<Self>, right: &Panel<Self>, out: &mut Panel<Self>);
}

// One instance per type, so that the tiles are compiled here and not again in every caller.
macro_rules! real {
    ($element:ty, $vector:ident) => {
        impl Real for $element {
            #[inline(always)]
            fn nearest(value: f64) -> Self {
                value as Self
            }

            fn product(isa: Isa, transposed: bool, left: &Panel<Self>, right: &Panel<Self>, out: &mut Panel<Self>) {
                #[inline(always)]
                fn run<S: Simd, const TRANSPOSED: bool>(
                    simd: S,
                    left: &Panel<$element>,
                    right: &Panel<$element>,
                    out: &mut Panel<$element>,
                ) {
                    Tiles::<_, _, TRANSPOSED> { simd, left, right, out }.all::<S::$vector>();
                }
                if transposed {
                    dispatch!(isa.0, simd => run::<_, true>(simd, left, right, out));
                } else {
                    dispatch!(isa.0, simd => run::<_, false>(simd, left, right, out));
                }
            }
        }
    };
}
real!(f32, f32s);
real!(f64, f64s);

impl Isa {
    /// `out = left · right`, using as many columns of `left` as `right` has rows.
    pub fn multiply<T: Real>(self, left: &Panel<T>, right: &Panel<T>, out: &mut Panel<T>) {
        out.reshape(left.rows(), right.columns());
        if right.rows() == 0 {
            out.as_mut_slice().fill(T::default());
        } else {
            T::product(self, false, left, right, out);
        }
    }

    /// `out += leftᵀ · right`, using as many columns of `left` as `out` has rows.
    pub fn add_transposed_product<T: Real>(self, left: &Panel<T>, right: &Panel<T>, out: &mut Panel<T>) {
        assert!(left.rows() == right.rows() && right.stride() == out.stride() && out.rows() <= left.stride());
        T::product(self, true, left, right, out);
    }
}

struct Tiles<'a, S, T, const TRANSPOSED: bool> {
    simd: S,
    left: &'a Panel<T>,
    right: &'a Panel<T>,
    out: &'a mut Panel<T>,
}

impl<S: Simd, T: Copy + Default, const TRANSPOSED: bool> Tiles<'_, S, T, TRANSPOSED> {
    /// Covers `out` with the largest tiles that fit the registers: 32 with AVX-512, else 16.
    #[inline(always)]
    fn all<V: SimdFloat<S, Element = T>>(&mut self) {
        let many_registers = size_of::<V>() == 64;
        let mut column = 0;
        while column < self.out.stride() {
            column += match (self.out.stride() - column) / V::LEN {
                4.. if many_registers => self.strip::<V, 6, 4>(column),
                3 if many_registers => self.strip::<V, 8, 3>(column),
                2 if many_registers => self.strip::<V, 8, 2>(column),
                1 if many_registers && TRANSPOSED => self.strip::<V, 12, 1>(column),
                1 if many_registers => self.strip::<V, 8, 1>(column),
                _ => self.strip::<V, 6, 2>(column),
            };
        }
    }

    /// Fills `WIDTH` vectors of every row, and returns the columns covered.
    #[inline(always)]
    fn strip<V: SimdFloat<S, Element = T>, const HEIGHT: usize, const WIDTH: usize>(&mut self, column: usize) -> usize {
        let mut row = 0;
        while row < self.out.rows() {
            row += match self.out.rows() - row {
                left if left >= HEIGHT => self.tile::<V, HEIGHT, WIDTH>(row, column),
                4.. => self.tile::<V, 4, WIDTH>(row, column),
                2.. => self.tile::<V, 2, WIDTH>(row, column),
                _ => self.tile::<V, 1, WIDTH>(row, column),
            };
        }
        WIDTH * V::LEN
    }

    #[inline(always)]
    fn tile<V: SimdFloat<S, Element = T>, const HEIGHT: usize, const WIDTH: usize>(
        &mut self,
        row: usize,
        column: usize,
    ) -> usize {
        let simd = self.simd;
        let mut sums = [[V::splat(simd, T::default()); WIDTH]; HEIGHT];
        let right_rows = self.right.as_slice().chunks_exact(self.right.stride());
        if TRANSPOSED {
            for (left, right) in self.left.as_slice().chunks_exact(self.left.stride()).zip(right_rows) {
                let left = &left[row..][..HEIGHT];
                add_outer_product(simd, &mut sums, |i| left[i], &right[column..]);
            }
        } else {
            let depth = self.right.rows();
            // Not `array::from_fn`, which is not inlined into code for another instruction set.
            let (mut left, stride) = ([&[][..]; HEIGHT], self.left.stride());
            let rows = &self.left.as_slice()[row * stride..][..HEIGHT * stride];
            assert!(depth <= stride);
            for (index, left) in left.iter_mut().enumerate() {
                *left = &rows[index * stride..][..depth];
            }
            for (step, right) in (0..depth).zip(right_rows) {
                add_outer_product(simd, &mut sums, |i| left[i][step], &right[column..]);
            }
        }
        let stride = self.out.stride();
        let out = &mut self.out.as_mut_slice()[row * stride + column..];
        for (i, sums) in sums.into_iter().enumerate() {
            for (sum, out) in sums.into_iter().zip(out[i * stride..][..WIDTH * V::LEN].chunks_exact_mut(V::LEN)) {
                if TRANSPOSED { sum + V::from_slice(simd, out) } else { sum }.store_slice(out);
            }
        }
        HEIGHT
    }
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant ranges unroll into registers")]
fn add_outer_product<S: Simd, V: SimdFloat<S>, const HEIGHT: usize, const WIDTH: usize>(
    simd: S,
    sums: &mut [[V; WIDTH]; HEIGHT],
    left: impl Fn(usize) -> V::Element,
    right: &[V::Element],
) {
    let right = &right[..WIDTH * V::LEN];
    for i in 0..HEIGHT {
        let factor = V::splat(simd, left(i));
        for j in 0..WIDTH {
            sums[i][j] = factor.mul_add(V::from_slice(simd, &right[j * V::LEN..][..V::LEN]), sums[i][j]);
        }
    }
}
