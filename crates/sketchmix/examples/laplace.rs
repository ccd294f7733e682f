//! A family of atoms defined outside the library: the symmetric multivariate Laplace law, whose
//! characteristic function is exp(i ω·μ) / (1 + ωᵀΣω/2).

use rand::{RngExt, SeedableRng};
use sketchmix::atoms::{Atom, DMatrix, DiagonalGaussian, Probe, check_gradient};
use sketchmix::frequencies::{Frequencies, Law, Layout};
use sketchmix::{Learner, Rows};

/// Its shape is the logarithms of Σ's diagonal, as for a diagonal Gaussian.
struct Laplace;

impl Atom for Laplace {
    fn shape(&self, covariance: &DMatrix<f64>) -> Vec<f64> {
        DiagonalGaussian.shape(covariance)
    }

    fn spread(&self, shape: &[f64], dimension: usize) -> DMatrix<f64> {
        DiagonalGaussian.spread(shape, dimension)
    }

    fn log_envelope(&self, probe: &Probe, shape: &[f64], out: &mut [f32]) {
        DiagonalGaussian.log_envelope(probe, shape, out); // −ωᵀΣω/2
        out.iter_mut().for_each(|value| *value = -(-*value).ln_1p());
    }

    fn pull_back(&self, probe: &Probe, shape: &[f64], cotangent: &[f32], gradient: &mut [f64]) {
        let mut inner = vec![0.0; probe.slots()];
        DiagonalGaussian.log_envelope(probe, shape, &mut inner);
        inner.iter_mut().zip(cotangent).for_each(|(value, cotangent)| *value = cotangent / (1.0 - *value));
        DiagonalGaussian.pull_back(probe, shape, &inner, gradient);
    }
}

fn main() -> Result<(), sketchmix::Error> {
    let frequencies = Frequencies::draw(Law::AdaptedRadius, Layout::Dense, 2, 300, 0);
    assert!(check_gradient(&Laplace, &Probe::new(&frequencies), &[0.5, -1.0], &[0.0, 0.3]) < 1e-2);

    // A Laplace row is a Gaussian one times the root of an exponential draw.
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    let row = |centre: [f64; 2]| {
        let size = random.sample::<f64, _>(rand_distr::Exp1).sqrt();
        centre.map(|value| value + size * random.sample::<f64, _>(rand_distr::StandardNormal))
    };
    let values: Vec<f64> = [[3.0, 0.0], [3.0, 0.0], [-2.0, 2.0]].repeat(50_000).into_iter().flat_map(row).collect();
    let learner = Learner::new(2);
    let sketch = learner.sketch(&Rows::new(&values, 2)?, None)?;

    let atoms = learner.decode_atoms(&sketch, &Laplace)?.atoms;
    println!("{atoms:.2?}");
    assert!((atoms[0].location[0] - 3.0).abs() < 0.02 && (atoms[1].weight - 1.0 / 3.0).abs() < 0.01);
    assert!(atoms.iter().all(|atom| (&atom.covariance - DMatrix::identity(2, 2)).amax() < 0.06));
    Ok(())
}

#[test]
fn the_example_recovers_its_mixture() {
    main().unwrap();
}
