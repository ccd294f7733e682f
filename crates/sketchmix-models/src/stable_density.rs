//! The radial part of an elliptic stable density.
//!
//! A stable row is √A times a Gaussian, so at squared Mahalanobis distance δ its density is the
//! Gaussian's peak times g(δ) = E[A^(−d/2)·exp(−δ/2A)]. With a = α/2, E[Aˢ] = Γ(1 − s/a)/Γ(1 − s),
//! which makes g a Mellin-Barnes integral whose integrand decays exponentially along the contour.

use num_complex::Complex64;
use std::cell::OnceCell;
use std::f64::consts::{LN_2, PI, TAU};

/// The table's step in ln δ.
const STEP: f64 = 1.0 / 32.0;
/// How close a contour comes to a pole, and the spacing of its nodes.
const MARGIN: f64 = 0.25;
const NODE_SPACING: f64 = MARGIN / 5.0;
const CONTOURS: usize = 24;

/// ln g, tabulated over ln δ. Beyond the table it is flat near zero and a power law far out.
#[derive(Clone, Debug)]
pub(crate) struct RadialProfile {
    start: f64,
    tail_slope: f64,
    /// Empty for a Gaussian.
    values: Vec<f64>,
}

impl RadialProfile {
    pub(crate) fn new(alpha: f64, dimension: usize) -> Self {
        let (a, half) = (alpha / 2.0, dimension as f64 / 2.0);
        if alpha > 2.0 - 1e-7 {
            return Self { start: 0.0, tail_slope: 0.0, values: Vec::new() };
        }
        let log_inverse_moment = |power: Complex64| ln_gamma(1.0 + power / a) - ln_gamma(1.0 + power);
        let log_integrand = |s: Complex64| ln_gamma(s) + log_inverse_moment(half - s);
        let curvature = (log_inverse_moment((half + 1.0).into()) - log_inverse_moment(half.into())).re;
        let (start, end) = ((-14.0 - curvature).max(-60.0), (16.0 / a + half.ln() + 4.0).min(60.0));

        // Each point takes the contour nearest its saddle, where the terms cancel least.
        let contours: Vec<(f64, f64, OnceCell<Vec<Complex64>>)> = (0..CONTOURS)
            .map(|index| {
                MARGIN + (half + a - 2.0 * MARGIN) * 0.5 * (1.0 - (PI * index as f64 / (CONTOURS - 1) as f64).cos())
            })
            .map(|real| (real, log_integrand(real.into()).re, OnceCell::new()))
            .collect();
        let value = |index: usize| {
            let log_half_distance = start + STEP * index as f64 - LN_2;
            let height = |(real, peak, _): &(f64, f64, _)| peak - real * log_half_distance;
            let contour = contours
                .iter()
                .fold(&contours[0], |best, other| if height(other) < height(best) { other } else { best });
            let nodes = contour.2.get_or_init(|| {
                let node = |index: u32| {
                    (log_integrand(Complex64::new(contour.0, NODE_SPACING * f64::from(index))) - contour.1).exp()
                };
                (1..).map(node).take_while(|node| node.norm_sqr() > 1e-34).collect()
            });
            let turn = Complex64::cis(-NODE_SPACING * log_half_distance);
            // Horner's rule on four interleaved parts, which do not wait for each other. The nodes left over are negligible.
            let (stride, mut parts) = (turn.powu(4), [Complex64::ZERO; 4]);
            for nodes in nodes.as_chunks::<4>().0.iter().rev() {
                parts.iter_mut().zip(nodes).for_each(|(part, node)| *part = *part * stride + node);
            }
            let sum = parts.iter().rev().fold(Complex64::ZERO, |sum, part| (sum + part) * turn);
            height(contour) + ((1.0 + 2.0 * sum.re).max(1e-300) * NODE_SPACING / TAU).ln()
        };
        Self { start, tail_slope: -(half + a), values: (0..((end - start) / STEP) as usize).map(value).collect() }
    }

    /// ln g at a squared distance, by cubic interpolation.
    pub(crate) fn at(&self, squared_distance: f64) -> f64 {
        if self.values.is_empty() {
            return -0.5 * squared_distance;
        }
        let last = (self.values.len() - 3) as f64;
        let position = ((squared_distance.ln() - self.start) / STEP).max(1.0);
        let inside = position.min(last);
        let (index, t) = (inside as usize, inside.fract());
        let [before, low, high, after] = [0, 1, 2, 3].map(|offset| self.values[index - 1 + offset]);
        let bend = (2.0 - t) * (before - 2.0 * low + high) + (1.0 + t) * (low - 2.0 * high + after);
        low + t * (high - low) - t * (1.0 - t) * bend / 6.0 + self.tail_slope * STEP * (position - inside)
    }
}

/// ln Γ for a positive real part, by Stirling's series once the argument is shifted past 12.
fn ln_gamma(mut z: Complex64) -> Complex64 {
    let mut shifted = Complex64::ONE;
    while z.re < 12.0 {
        shifted *= z;
        z += 1.0;
    }
    let (inverse, square) = (z.inv(), (z * z).inv());
    let coefficients = [1.0 / 1188.0, -1.0 / 1680.0, 1.0 / 1260.0, -1.0 / 360.0, 1.0 / 12.0];
    let series = coefficients.into_iter().fold(Complex64::ZERO, |sum, coefficient| sum * square + coefficient);
    (z - 0.5) * z.ln() - z + 0.5 * TAU.ln() + series * inverse - shifted.ln()
}
