//! A rich density decoded from a sketch.

use crate::algebra::row_squares;
use crate::blobs::{Blob, Blobs};
use crate::tuning::{CENTRE_BLOBS, FEATURES_FOR_FULL, HELD_VARIANCE, LIKELIHOOD_BLOBS, NEARLY_ALL};
use crate::{Frame, Refusal, lifting};
use nalgebra::{DMatrix, DVector};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use sketchmix_atoms::{Atom, DiagonalGaussian, Dirac, FullGaussian, SphericalGaussian};
use sketchmix_clompr::{Agreement, Search};
use sketchmix_models::Kind;
use sketchmix_sketch::Sketch;
use std::borrow::Cow;

/// The distribution of a sketch's rows, as a mixture of many Gaussians.
///
/// It is the slow part of a decode. Keep it to reduce it for any k and model, or to draw rows.
#[derive(Clone, Debug)]
pub struct Density {
    frame: Frame,
    blobs: Blobs,
    /// The leftover's deviations, with the variance that the blobs lost.
    restored_deviations: DVector<f64>,
    agreement: Agreement,
}

impl Density {
    /// Decodes a density with the detail that `components` components of a `kind` model need, or refuses.
    ///
    /// It serves other models and other k too, most accurately those that are no larger.
    pub fn decode(sketch: &Sketch, kind: Kind, components: usize, seed: u64) -> Result<Self, Refusal> {
        let frame = Frame::principal(sketch)?;
        frame.check_for_clusters(components)?;
        frame.check_size(components)?;
        let density = Self::best_effort(frame, kind, components, seed);
        density.frame.check_agreement(density.agreement).map(|()| density)
    }

    /// The best density that can be found, however little of the sketch it explains.
    pub fn best_effort(frame: Frame, kind: Kind, components: usize, seed: u64) -> Self {
        let (leftover, rows) = (frame.leftover.clone(), frame.sketch.rows());
        let mut blobs = Blobs { blobs: frame.far.clone(), leftover, offsets: None, rows };
        if frame.dimension() == 0 {
            blobs.blobs.push(frame.whole.clone());
            return Self {
                restored_deviations: frame.leftover.deviations.clone(),
                frame,
                blobs,
                agreement: Agreement::EXACT,
            };
        }
        let (searched, atom, limit) = affordable_family(&frame, kind, components.max(1));
        let tails_matter = kind == Kind::KMeans && frame.whole.weight > NEARLY_ALL;
        let search = Search::new(&searched.measurements, atom, seed);
        // Entering the pool once saves waking it for each of a search's thousands of small steps.
        let found = rayon::scope(|_| search.up_to(limit, components, tails_matter));
        let atom = if found.are_points { &Dirac } else { atom };
        let lift = |component: &sketchmix_clompr::Component| {
            searched.lift(component, &atom.spread(&component.shape, frame.dimension()))
        };
        let mut core: Vec<Blob> = found.mixture.iter().map(lift).collect();
        if !core.iter().any(|blob| blob.weight > 0.0) {
            // The search found nothing, which its agreement shows. The moments still give one Gaussian.
            core = vec![frame.whole.clone()];
        }
        let offsets = lifting::offsets(&searched, &core, found.agreement.misfit + found.agreement.noise);
        blobs.offsets = offsets.map(|offsets| offsets.insert_columns(0, frame.far.len(), 0.0));
        let restored_deviations = restored_deviations(&searched, &core);
        blobs.blobs.extend(core);
        Self { frame, blobs, restored_deviations, agreement: found.agreement }
    }

    /// The sketch that it was decoded from, in white coordinates.
    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    /// How well it explains that sketch.
    pub fn agreement(&self) -> Agreement {
        self.agreement
    }

    /// Its Gaussians, as Lloyd should see them: offsets outside a projection are too noisy to assign rows by, and are kept apart.
    pub fn for_distances(&self) -> &Blobs {
        &self.blobs
    }

    /// Its Gaussians with everything that is known of their means and variances.
    pub fn for_likelihoods(&self) -> Blobs {
        let mut mixture = self.blobs.clone();
        mixture.leftover.deviations.clone_from(&self.restored_deviations);
        if let Some(offsets) = mixture.offsets.take() {
            lifting::explain(&mut mixture.leftover, &offsets, &mixture.blobs);
            mixture.blobs.iter_mut().zip(offsets.column_iter()).for_each(|(blob, offset)| blob.mean += offset);
        }
        mixture
    }

    /// `count` rows in the input's columns and units, as the columns of a matrix. They come blob by blob, not shuffled.
    pub fn sample(&self, count: usize, seed: u64) -> DMatrix<f64> {
        let (mut random, origin) =
            (ChaCha8Rng::seed_from_u64(seed), DVector::from_column_slice(&self.frame.sketch.plan().origin));
        let mut rows = self.for_likelihoods().sample(count, || random.sample(StandardNormal));
        rows.column_iter_mut().for_each(|mut row| row += &origin);
        rows
    }
}

/// The richest Gaussians that the sketch can pin down, the frame that suits them, and how many there may be.
fn affordable_family(frame: &Frame, kind: Kind, components: usize) -> (Cow<'_, Frame>, &'static dyn Atom, usize) {
    let (dimension, size) = (frame.dimension(), frame.measurements.values().len());
    // A feature is two numbers, and a blob takes a weight, a location and its shape.
    let affordable = |shape: usize| 2 * size / (1 + dimension + shape);
    let wanted = (2 * components).max(if kind == Kind::KMeans { CENTRE_BLOBS } else { LIKELIHOOD_BLOBS });
    let (least, ample) = (components + 2, 2 * (components + 2));
    let (full, diagonal, spherical) =
        (affordable(dimension * (dimension + 1) / 2), affordable(dimension) / 2, affordable(1) * 2 / 3);
    if full >= ample || size >= FEATURES_FOR_FULL * components * dimension {
        (Cow::Borrowed(frame), &FullGaussian, wanted.min(full.max(ample)))
    } else if diagonal >= ample {
        (Cow::Owned(frame.rounded()), &DiagonalGaussian, wanted.min(diagonal))
    } else {
        (Cow::Owned(frame.rounded()), &SphericalGaussian, wanted.min(spherical).max(least))
    }
}

/// The leftover's deviations, raised in columns where the core's blobs hold far too little variance.
///
/// Such a column is nearly constant, with rare exceptions that a likelihood would pay dearly for.
fn restored_deviations(frame: &Frame, core: &[Blob]) -> DVector<f64> {
    let whole = &frame.whole;
    let part =
        |blob: &Blob| ((&blob.mean - &whole.mean).map(|gap| gap * gap) + row_squares(&blob.spread)) * blob.weight;
    let held: DVector<f64> = core.iter().map(part).sum();
    frame.leftover.deviations.zip_zip_map(&held, &row_squares(&whole.spread), |deviation, held, variance| {
        if held < HELD_VARIANCE * variance * whole.weight {
            deviation.hypot((variance - held).sqrt())
        } else {
            deviation
        }
    })
}
