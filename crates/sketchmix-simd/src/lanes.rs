//! Functions of one vector, for use inside [`dispatch!`](crate::dispatch).

use crate::LANES;
use fearless_simd::{Simd, f32x16, prelude::*};
use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, SQRT_2};

/// Adding this leaves the nearest integer in the low bits of an `f32`.
const ROUNDER: f32 = 12_582_912.0;
/// Below this [`exp`] gives zero, which keeps slow subnormal numbers out of later products.
pub const EXP_CUTOFF: f32 = -30.0;

/// A padded slice as vectors.
#[inline(always)]
pub fn vectors(values: &[f32]) -> &[[f32; LANES]] {
    values.as_chunks().0
}

/// A padded slice as vectors.
#[inline(always)]
pub fn vectors_mut(values: &mut [f32]) -> &mut [[f32; LANES]] {
    values.as_chunks_mut().0
}

/// Loads one vector.
#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f32; LANES]) -> f32x16<S> {
    f32x16::load_array_ref(simd, values)
}

#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: f32x16<S>, ascending: [f32; N]) -> f32x16<S> {
    let mut value = f32x16::splat(x.simd, ascending[N - 1]);
    for degree in (0..N - 1).rev() {
        value = value.mul_add(x, ascending[degree]);
    }
    value
}

/// The cosine and sine of 2π·`turns`, to 1e-6, for `turns` below 2²².
#[inline(always)]
pub fn cos_sin<S: Simd>(turns: f32x16<S>) -> (f32x16<S>, f32x16<S>) {
    // Least-squares fits of √2·sin and √2·cos of half the angle, which needs no quadrant logic.
    const SIN: [f32; 5] = [4.442_883, -7.308_245_7, 3.606_354_2, -0.846_111_66, 0.109_824_516];
    const COS: [f32; 5] = [SQRT_2, -6.978_851, 5.739_460_5, -1.883_557_9, 0.310_688_02];
    let fraction = turns - ((turns + ROUNDER) - ROUNDER);
    let square = fraction * fraction;
    let (sin, cos) = (polynomial(square, SIN) * fraction, polynomial(square, COS));
    ((-sin).mul_add(sin, 1.0), sin * cos)
}

/// The exponential, to a relative 3e-7 plus the rounding of its argument. It saturates at e⁸⁰.
#[inline(always)]
pub fn exp<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    // A least-squares fit of 2ᵗ on [-½, ½] that is exact at 0.
    const POWER: [f32; 6] = [1.0, LN_2, 0.240_223_48, 0.055_503_57, 0.009_666_374, 0.001_339_086_7];
    let clamped = x.max(EXP_CUTOFF).min(80.0);
    let rounded = clamped.mul_add(LOG2_E, ROUNDER);
    let power = polynomial(clamped.mul_sub(LOG2_E, rounded - ROUNDER), POWER);
    let scaled = f32x16::from_bits(power.to_bits() + (rounded.to_bits() << 23));
    x.simd_gt(EXP_CUTOFF).select(scaled, f32x16::splat(x.simd, 0.0))
}

/// The natural logarithm of a positive normal number, to about 2e-7 plus its own rounding.
#[inline(always)]
pub fn ln<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    // x = 2ᵉ·m with m in [√½, √2), and ln m = 2·atanh((m − 1)/(m + 1)).
    let shifted = x.to_bits() + (1.0_f32.to_bits() - FRAC_1_SQRT_2.to_bits());
    let exponent = (shifted >> 23).to_float::<f32x16<S>>() - 127.0;
    let mantissa = f32x16::from_bits((shifted & 0x007f_ffff) + FRAC_1_SQRT_2.to_bits());
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    exponent.mul_add(LN_2, ratio * polynomial(ratio * ratio, [2.0, 2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0]))
}
