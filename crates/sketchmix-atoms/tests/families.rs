//! Every family against its closed form, and its gradient against finite differences.

use nalgebra::{DMatrix, DVector, DVectorView, dmatrix, dvector};
use num_complex::Complex64;
use proptest::{prelude::*, test_runner::RngSeed};
use rand::{RngExt, SeedableRng};
use sketchmix_atoms::*;
use sketchmix_frequencies::{Frequencies, Law, Layout};
use sketchmix_simd::Isa;

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn values_and_gradients_are_right(seed: u64, is_product: bool, dimension in 1..20usize, size in 20..600usize, alpha in 0.4..1.95) {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        let frequencies = Frequencies::draw(Law::AdaptedRadius, if is_product { Layout::Product } else { Layout::Dense }, dimension, size, seed);
        let location = DVector::from_fn(dimension, |_, _| random.random_range(-2.0..2.0));
        let mixing = DMatrix::from_fn(dimension, dimension, |_, _| random.random_range(-1.0..1.0));
        let identity = DMatrix::identity(dimension, dimension);
        let full: DMatrix<f64> = &mixing * mixing.transpose() / dimension as f64 + &identity * 0.3;
        let diagonal = DMatrix::from_diagonal(&full.diagonal());
        let known = KnownGaussian { spread: full.clone().cholesky().unwrap().unpack() };
        let cases: [(&dyn Atom, _, _, f64); 6] = [
            (&Dirac, vec![], &identity * 0.0, 2.0),
            (&known, vec![], full.clone(), 2.0),
            (&SphericalGaussian, SphericalGaussian.shape(&(&identity * 0.7)), &identity * 0.7, 2.0),
            (&DiagonalGaussian, DiagonalGaussian.shape(&full), diagonal.clone(), 2.0),
            (&FullGaussian, FullGaussian.shape(&full), full.clone(), 2.0),
            (&Stable, Stable::shape_of(full.diagonal().as_slice(), alpha), diagonal, alpha),
        ];
        for (family, (atom, shape, covariance, alpha)) in cases.into_iter().enumerate() {
            let spread = atom.spread(&shape, dimension);
            prop_assert!((&spread * spread.transpose() - &covariance).amax() < 1e-8);
            let exact = |omega: DVectorView<f64>| Complex64::from_polar((-(omega.dot(&(&covariance * omega)) / 2.0).powf(alpha / 2.0)).exp(), omega.dot(&location));
            for (name, isa) in Isa::available() {
                let values = evaluate(atom, &Probe::with_isa(&frequencies, isa), location.as_slice(), &shape);
                let close = values.iter().zip(frequencies.to_matrix().column_iter()).all(|(value, omega)| (value - exact(omega)).norm() < 1e-5);
                prop_assert!(close, "family {family} on {name}");
            }
            let error = check_gradient(atom, &Probe::new(&frequencies), location.as_slice(), &shape);
            prop_assert!(error < 5e-3, "family {family}: {error}");
        }
    }
}

#[test]
fn the_full_gaussian_is_the_atom_of_a_locally_linear_mapping() {
    let (centre, inputs, slope, intercept, noise) =
        (dvector![0.5, -1.0], dmatrix![1.0, 0.3; 0.3, 0.6], dvector![0.8, -0.4], 0.7, 0.09_f64);
    let lift = dmatrix![1.0, 0.0; 0.0, 1.0; slope[0], slope[1]];
    let joint = &lift * &inputs * lift.transpose() + DMatrix::from_diagonal(&dvector![0.0, 0.0, noise]);
    let frequencies = Frequencies::draw(Law::Folded, Layout::Product, 3, 128, 0);
    let location = [centre[0], centre[1], slope.dot(&centre) + intercept];
    let values = evaluate(&FullGaussian, &Probe::new(&frequencies), &location, &FullGaussian.shape(&joint));
    for (value, omega) in values.iter().zip(frequencies.to_matrix().column_iter()) {
        let (v, t) = (omega[2], omega.rows(0, 2) + &slope * omega[2]);
        let exact = Complex64::from_polar(
            (-(t.dot(&(&inputs * &t)) + noise * v * v) / 2.0).exp(),
            t.dot(&centre) + v * intercept,
        );
        assert!((value - exact).norm() < 1e-5);
    }
}

#[test]
fn the_gradient_check_catches_a_wrong_gradient() {
    struct Doubled;
    impl Atom for Doubled {
        fn shape(&self, covariance: &DMatrix<f64>) -> Vec<f64> {
            SphericalGaussian.shape(covariance)
        }
        fn spread(&self, shape: &[f64], dimension: usize) -> DMatrix<f64> {
            SphericalGaussian.spread(shape, dimension)
        }
        fn log_envelope(&self, probe: &Probe, shape: &[f64], out: &mut [f32]) {
            SphericalGaussian.log_envelope(probe, shape, out);
        }
        fn pull_back(&self, probe: &Probe, shape: &[f64], cotangent: &[f32], gradient: &mut [f64]) {
            SphericalGaussian.pull_back(probe, shape, cotangent, gradient);
            gradient[0] *= 2.0;
        }
    }
    let probe = Probe::new(&Frequencies::draw(Law::Folded, Layout::Dense, 1, 50, 0));
    assert!(check_gradient(&Doubled, &probe, &[0.3], &[0.0]) > 0.05);
}
