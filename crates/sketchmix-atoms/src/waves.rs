//! The factors exp(i ω·μ) of a batch of atoms, and their products with envelopes.

use crate::Probe;
use sketchmix_simd::lanes::{load, vectors, vectors_mut};
use sketchmix_simd::{LANES, Panel, Simd, dispatch, f32x16, prelude::*};

/// exp(i ω·μ) for a batch of locations. For a product only the factors' waves are kept.
#[derive(Default)]
pub struct Waves {
    locations: Panel<f64>,
    turns: Panel<f64>,
    narrow_turns: Panel,
    /// For each part of the layout, a row of cosines then sines per atom.
    waves: [Panel; 3],
    /// The last correlation's derivative with respect to each of those phases.
    slopes: [Panel; 3],
    part_gradients: Panel,
}

type Pair<S> = (f32x16<S>, f32x16<S>);

/// The waves at a + b and a − b.
#[inline(always)]
fn combine<S: Simd>(cos_a: f32, sin_a: f32, (cos_b, sin_b): Pair<S>) -> [Pair<S>; 2] {
    let (cc, sc) = (cos_b * cos_a, cos_b * sin_a);
    [(sin_b.mul_add(-sin_a, cc), sin_b.mul_add(cos_a, sc)), (sin_b.mul_add(sin_a, cc), sin_b.mul_add(-cos_a, sc))]
}

impl Waves {
    /// Starts a batch. Phases are reduced in `f64`, so far locations keep their precision.
    pub fn set<'a>(&mut self, probe: &Probe, locations: impl ExactSizeIterator<Item = &'a [f64]>) {
        let isa = probe.isa();
        self.locations.reshape(locations.len(), probe.dimension());
        for (row, location) in locations.enumerate() {
            self.locations.row_mut(row)[..location.len()].copy_from_slice(location);
        }
        for ((part, waves), slopes) in probe.parts.iter().zip(&mut self.waves).zip(&mut self.slopes) {
            isa.multiply(&self.locations, &part.turns, &mut self.turns);
            isa.narrow_turns(&self.turns, &mut self.narrow_turns);
            isa.cos_sin(&self.narrow_turns, waves);
            slopes.reshape(self.locations.rows(), part.turns.columns());
        }
    }

    /// Adds `weight` times atom `index`, which has this envelope, to a spectrum.
    pub fn add_to(&self, probe: &Probe, index: usize, envelope: &[f32], weight: f64, spectrum: &mut Panel) {
        let [(cos_a, sin_a), (cos_b, sin_b), (cos, sin)] = halves(&self.waves, index);
        let (cos_b, sin_b, weight) = (vectors(cos_b), vectors(sin_b), weight as f32);
        let (real, imaginary) = spectrum.as_mut_slice().split_at_mut(probe.slots());
        let (envelope, mut real, mut imaginary) =
            (probe.split(envelope), probe.split_mut(real), probe.split_mut(imaginary));
        let (height, width) = (probe.parts[0].turns.columns(), cos_b.len());
        dispatch!(probe.isa().level(), simd => {
            for p in 0..height {
                for q in 0..width {
                    let second = (load(simd, &cos_b[q]), load(simd, &sin_b[q]));
                    for (side, wave) in combine(weight * cos_a[p], weight * sin_a[p], second).into_iter().enumerate() {
                        let slot = p * width + q;
                        accumulate(wave, load(simd, &envelope[side][slot]), &mut real[side][slot], &mut imaginary[side][slot]);
                    }
                }
            }
            for (slot, (cos, sin)) in vectors(cos).iter().zip(vectors(sin)).enumerate() {
                let size = load(simd, &envelope[2][slot]) * weight;
                accumulate((load(simd, cos), load(simd, sin)), size, &mut real[2][slot], &mut imaginary[2][slot]);
            }
        });
    }

    /// The real inner product of atom `index` with a spectrum.
    ///
    /// Its terms go to `terms`; they are the cotangent that [`Atom::pull_back`](crate::Atom::pull_back) takes.
    pub fn correlate(
        &mut self,
        probe: &Probe,
        index: usize,
        envelope: &[f32],
        spectrum: &Panel,
        terms: &mut [f32],
    ) -> f64 {
        let [(cos_a, sin_a), (cos_b, sin_b), (cos, sin)] = halves(&self.waves, index);
        let (cos_b, sin_b) = (vectors(cos_b), vectors(sin_b));
        let [envelope, real, imaginary] =
            [envelope, spectrum.row(0), spectrum.row(1)].map(|values| probe.split(values));
        let terms = probe.split_mut(terms);
        let [first_slopes, second_slopes, dense_slopes] = self.slopes.each_mut().map(|slopes| slopes.row_mut(index));
        second_slopes.fill(0.0);
        let (second_slopes, dense_slopes) = (vectors_mut(second_slopes), vectors_mut(dense_slopes));
        let (height, width) = (probe.parts[0].turns.columns(), cos_b.len());
        dispatch!(probe.isa().level(), simd => {
            let zero = f32x16::splat(simd, 0.0);
            let mut total = zero;
            for p in 0..height {
                let mut row_slope = zero;
                for q in 0..width {
                    let slot = p * width + q;
                    let [sum, difference] = combine(cos_a[p], sin_a[p], (load(simd, &cos_b[q]), load(simd, &sin_b[q])));
                    let sum = project(sum, &envelope[0][slot], &real[0][slot], &imaginary[0][slot]);
                    let difference = project(difference, &envelope[1][slot], &real[1][slot], &imaginary[1][slot]);
                    sum.0.store_array(&mut terms[0][slot]);
                    difference.0.store_array(&mut terms[1][slot]);
                    total += sum.0 + difference.0;
                    row_slope += sum.1 + difference.1;
                    (load(simd, &second_slopes[q]) + (sum.1 - difference.1)).store_array(&mut second_slopes[q]);
                }
                first_slopes[p] = row_slope.reduce_sum();
            }
            for (slot, (cos, sin)) in vectors(cos).iter().zip(vectors(sin)).enumerate() {
                let (term, slope) = project((load(simd, cos), load(simd, sin)), &envelope[2][slot], &real[2][slot], &imaginary[2][slot]);
                term.store_array(&mut terms[2][slot]);
                slope.store_array(&mut dense_slopes[slot]);
                total += term;
            }
            total.reduce_sum().into()
        })
    }

    /// Writes, a row per atom, the gradient of its last correlation with respect to its location.
    pub fn location_gradients(&mut self, probe: &Probe, gradients: &mut Panel) {
        gradients.reset(self.locations.rows(), probe.dimension());
        for (part, slopes) in probe.parts.iter().zip(&self.slopes) {
            probe.isa().multiply(slopes, &part.rows, &mut self.part_gradients);
            gradients
                .as_mut_slice()
                .iter_mut()
                .zip(self.part_gradients.as_slice())
                .for_each(|(sum, part)| *sum += part);
        }
    }
}

fn halves(waves: &[Panel; 3], index: usize) -> [(&[f32], &[f32]); 3] {
    waves.each_ref().map(|waves| waves.row(index).split_at(waves.stride() / 2))
}

#[inline(always)]
fn accumulate<S: Simd>((cos, sin): Pair<S>, size: f32x16<S>, real: &mut [f32; LANES], imaginary: &mut [f32; LANES]) {
    cos.mul_add(size, load(cos.simd, real)).store_array(real);
    sin.mul_add(size, load(cos.simd, imaginary)).store_array(imaginary);
}

/// The terms of a correlation, and their derivatives with respect to the phase.
#[inline(always)]
fn project<S: Simd>(
    (cos, sin): Pair<S>,
    envelope: &[f32; LANES],
    real: &[f32; LANES],
    imaginary: &[f32; LANES],
) -> Pair<S> {
    let (envelope, real, imaginary) = (load(cos.simd, envelope), load(cos.simd, real), load(cos.simd, imaginary));
    (real.mul_add(cos, imaginary * sin) * envelope, imaginary.mul_sub(cos, real * sin) * envelope)
}
