//! Whether a sketch can support an answer, and how well an answer explains it.

use super::space::{Measured, Space};
use super::summary::{moment_noise, scale_rows};
use crate::Error;
use nalgebra::{DMatrix, DVector};
use sketchmix_atoms::Atom;
use sketchmix_clompr::{Component, Decoder};
use sketchmix_models::Kind;
use sketchmix_sketch::Sketch;

/// A decode that leaves more than this share of the signal unexplained is refused.
const MOST_UNEXPLAINED: f64 = 0.3;
/// Real data leaves less than this.
const DOUBTFUL: f64 = 0.02;
/// The share of rows beyond the plan's range that may go unexplained.
const MOST_FAR: f64 = 0.02;
const MOSTLY_NOISE: &str =
    "the sketch is mostly privacy noise; it needs more rows or a larger budget (a delta above 0 helps most)";
const REPLAN: &str = "make a plan from rows that span the whole input (`sketchmix plan`), and sketch again with it";

/// How well a mixture matches a sketch's features, as mean squares.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Agreement {
    /// Of the features themselves.
    pub(crate) energy: f64,
    /// Of their residual.
    pub(crate) misfit: f64,
    /// Of the residual that the true distribution would leave.
    pub(crate) noise: f64,
    /// Whether the coarsest features show rows that the mixture lacks.
    pub(crate) misses_a_scale: bool,
    /// Whether the finest features show clusters that it lacks.
    pub(crate) misses_clusters: bool,
}

impl Agreement {
    pub(crate) const EXACT: Self =
        Self { energy: 1.0, misfit: 0.0, noise: 1e-11, misses_a_scale: false, misses_clusters: false };

    /// Over equally weighted features, so that the nearly constant ones cannot flatter a mixture.
    pub(crate) fn of(space: &Space, atom: &dyn Atom, mixture: &[Component]) -> Self {
        Self::against(space.plain_target(), atom, mixture)
    }

    pub(crate) fn against(Measured { target, noise, .. }: Measured, atom: &dyn Atom, mixture: &[Component]) -> Self {
        let mut decoder = Decoder::new(&target, atom, 0);
        decoder.set_components(mixture.into());
        Self { energy: target.energy(), misfit: decoder.misfit(), noise, misses_a_scale: false, misses_clusters: false }
    }

    /// The share of the energy left beyond the noise.
    pub(crate) fn unexplained(self) -> f64 {
        (self.misfit - self.noise) / self.energy
    }

    /// Whether another try might do much better.
    pub(crate) fn is_doubtful(self) -> bool {
        self.misses_a_scale || self.misses_clusters || self.unexplained() > DOUBTFUL && !self.is_within_noise()
    }

    pub(crate) fn is_within_noise(self) -> bool {
        self.misfit < 1.5 * self.noise
    }
}

fn refuse(reason: String) -> Result<(), Error> {
    Err(Error::Refused(reason))
}

/// Refuses a count of components that the rows or the plan cannot give.
pub(crate) fn check_count(sketch: &Sketch, kind: Kind, components: usize) -> Result<(), Error> {
    let (rows, planned) = (sketch.rows(), sketch.plan().components);
    let most = (4 * planned).max(32);
    if rows == 0 || sketch.weight() <= 0.0 {
        refuse(format!(
            "the sketch holds no rows ({} were skipped), so there is nothing to decode",
            sketch.sums().skipped
        ))
    } else if rows < components as u64 && !sketch.releases().is_empty() {
        refuse(MOSTLY_NOISE.into())
    } else if rows < components as u64 {
        refuse(format!("there are fewer rows ({rows}) than components (k = {components}); lower k"))
    } else if components > most && kind != Kind::Pca {
        refuse(format!(
            "the sketch was planned for k = {planned} and supports up to k = {most}; sketch again with -k {components}"
        ))
    } else {
        Ok(())
    }
}

/// Refuses a sketch whose features say too little about `components` clusters.
pub(crate) fn check_signal(space: &Space, components: usize) -> Result<(), Error> {
    let (sketch, size, privacy) = (space.sketch, space.values.len(), space.privacy_variance());
    let energy = space.values.iter().map(|value| value.norm_sqr()).sum::<f64>() / size as f64;
    if energy < 2.0 * privacy || privacy > 0.25 {
        return refuse(MOSTLY_NOISE.into());
    }
    if privacy > 0.0 && energy - privacy > 0.85 {
        return refuse("the rows fill too little of the bounds for the sketch to tell them apart; tighten --bounds, or give a cluster's size with --scale".into());
    }
    let moments = sketch.moments();
    // Rounding leaves a slight variance where every row is the same.
    let varies = moments.variances().iter().zip(&moments.mean()).any(|(variance, mean)| *variance > 1e-5 * mean * mean);
    if space.visibilities().all(|seen| seen < 0.5) && varies && space.far.is_empty() {
        return refuse(format!(
            "the sketch's scale is too large: its frequencies are too low to tell any rows apart; lower or drop --scale, or {REPLAN}"
        ));
    }
    let noise = 1.0 / sketch.effective_rows() + privacy;
    let informative = space
        .visibilities()
        .zip(&space.values)
        .filter(|(seen, value)| *seen < 8.0 || value.norm_sqr() > 10.0 * noise)
        .count();
    if informative < (components * (space.dimension() + 1)).max(size / 50).min(size / 4) {
        return refuse(format!(
            "the sketch's scale is too small: its features are mostly noise; raise or drop --scale, or {REPLAN}"
        ));
    }
    Ok(())
}

/// Refuses second moments that privacy noise has swamped.
pub(crate) fn check_moments(sketch: &Sketch) -> Result<(), Error> {
    let variances = sketch.moments().variances();
    let noise = moment_noise(sketch) * (variances.len() as f64).sqrt();
    if noise > 0.2 * variances.max() { refuse(MOSTLY_NOISE.into()) } else { Ok(()) }
}

/// Refuses a sketch whose rows vary along a direction that the plan's projection leaves out.
pub(crate) fn check_projection(space: &Space) -> Result<(), Error> {
    let plan = space.sketch.plan();
    if plan.basis.is_none() || space.sketch.rows() < 10 * plan.frequencies.dimension() as u64 {
        return Ok(());
    }
    let inverse_scales = DVector::from_column_slice(&plan.scales).map(f64::recip);
    let scaled = |spread: &DMatrix<f64>| scale_rows(spread.clone(), inverse_scales.as_slice());
    let variances = |spread: DMatrix<f64>| {
        if spread.is_empty() { DVector::zeros(1) } else { spread.tr_mul(&spread).symmetric_eigenvalues() }
    };
    let (seen, correlated) = (variances(scaled(&space.whole.spread)), variances(scaled(&space.leftover.spread)));
    let independent = space.leftover.deviations.component_mul(&inverse_scales).map(|deviation| deviation * deviation);
    // Outside a principal subspace no direction has more variance than the least one inside.
    let unseen = correlated.max().max(independent.max());
    if unseen > 3.0 * seen.min() && unseen > 0.03 * (seen.sum() + correlated.sum() + independent.sum()) {
        return refuse(format!("the rows vary along a direction that the plan's projection leaves out; {REPLAN}"));
    }
    Ok(())
}

/// Refuses a sketch with too few features for the default decoder to place the components.
pub(crate) fn check_size(space: &Space, components: usize) -> Result<(), Error> {
    let (size, least) = (space.values.len(), components * (space.dimension() + 1));
    if size < least {
        return refuse(format!(
            "a sketch of size {size} is too small for k = {components}; sketch again without --size, or with at least {least}"
        ));
    }
    Ok(())
}

/// Refuses a density that misses much of the sketch.
pub(crate) fn check_agreement(space: &Space, agreement: Agreement) -> Result<(), Error> {
    let unexplained = agreement.unexplained();
    let far: f64 = space.far.iter().map(|blob| blob.weight).sum();
    if far > MOST_FAR && unexplained > 0.02 * far.min(0.5).powi(2) && !agreement.is_within_noise() {
        refuse(format!("{:.0}% of the rows lie far outside the range that the plan covers; {REPLAN}", 100.0 * far))
    } else if agreement.misses_a_scale && unexplained <= MOST_UNEXPLAINED {
        refuse("some rows lie far from the rest, and the sketch does not show where; declare markers such as -9999 with --missing, or sketch again with a larger k".into())
    } else if unexplained > MOST_UNEXPLAINED || unexplained.is_nan() {
        let percent = 100.0 * (1.0 - unexplained).max(0.0);
        refuse(format!(
            "the best mixture found explains only {percent:.0}% of the sketch; raise or drop --scale, or {REPLAN}"
        ))
    } else if agreement.misses_clusters {
        refuse("the clusters are too many and too far apart for the sketch to show them all; sketch again with a larger k, with --model kmeans, or with a --scale near a fifth of the distance between them".into())
    } else {
        Ok(())
    }
}
