//! Whether a sketch can support an answer, and whether an answer explains it.

use crate::algebra::scale_rows;
use crate::tuning::*;
use crate::{Frame, Refusal};
use nalgebra::{DMatrix, DVector};
use sketchmix_clompr::Agreement;

impl Frame {
    /// Refuses a sketch whose features cannot place so many clusters.
    pub fn check_for_clusters(&self, components: usize) -> Result<(), Refusal> {
        self.check_rows(components)?;
        let planned = self.sketch.plan().components;
        let most = (PLANNED_SLACK * planned).max(ALWAYS_SUPPORTED);
        if components > most {
            return Err(Refusal::BeyondPlan { components, planned, most });
        }
        self.check_projection()?;
        self.check_signal(components)
    }

    /// Refuses a sketch whose moments cannot give so many principal components.
    pub fn check_for_moments(&self, components: usize) -> Result<(), Refusal> {
        self.check_rows(components)?;
        if self.sketch.plan().moment_basis().is_some() {
            self.check_projection()?;
        }
        let variances = self.sketch.moments().variances();
        let noise = self.sketch.moment_noise() * (variances.len() as f64).sqrt();
        if noise > MOST_MOMENT_NOISE * variances.max() { Err(Refusal::MostlyPrivacyNoise) } else { Ok(()) }
    }

    fn check_rows(&self, components: usize) -> Result<(), Refusal> {
        match self.sketch.rows() {
            rows if rows >= components as u64 => Ok(()),
            _ if self.sketch.is_private() => Err(Refusal::MostlyPrivacyNoise),
            rows => Err(Refusal::FewRows { rows, components }),
        }
    }

    /// The numbers that it takes to give each component a weight and a place.
    fn parameters(&self, components: usize) -> usize {
        components * (self.dimension() + 1)
    }

    fn check_signal(&self, components: usize) -> Result<(), Refusal> {
        let (measurements, privacy) = (&self.measurements, self.sketch.privacy_variance());
        let (values, size) = (measurements.values(), measurements.values().len());
        let energy = values.iter().map(|value| value.norm_sqr()).sum::<f64>() / size as f64;
        if energy - privacy < privacy || privacy > MOST_PRIVACY_VARIANCE {
            return Err(Refusal::MostlyPrivacyNoise);
        }
        if privacy > 0.0 && energy - privacy > POINT_LIKE_ENERGY {
            return Err(Refusal::LooseBounds);
        }
        let moments = self.sketch.moments();
        let is_varying = |(variance, mean): (&f64, &f64)| *variance > ROUNDED_VARIANCE * mean * mean;
        let varies = moments.variances().iter().zip(&moments.mean()).any(is_varying);
        if varies && self.far.is_empty() && measurements.visibilities().all(|seen| seen < BLIND_VISIBILITY) {
            return Err(Refusal::ScaleTooLarge);
        }
        let loud = LOUD_FEATURE * measurements.noise().typical_variance();
        let features = measurements.visibilities().zip(values);
        let informative = features.filter(|(seen, value)| *seen < COARSE_VISIBILITY || value.norm_sqr() > loud).count();
        let (least, most) = (size / INFORMATIVE_ONE_IN.0, size / INFORMATIVE_ONE_IN.1);
        if informative < self.parameters(components).clamp(least, most) { Err(Refusal::ScaleTooSmall) } else { Ok(()) }
    }

    /// Refuses rows that vary along a direction that the plan's projection leaves out.
    fn check_projection(&self) -> Result<(), Refusal> {
        let plan = self.sketch.plan();
        if plan.basis.is_none() || self.sketch.rows() < ROWS_PER_DIRECTION * plan.frequencies.dimension() as u64 {
            return Ok(());
        }
        let inverse_scales = DVector::from_vec(plan.inverse_scales());
        let variances = |spread: &DMatrix<f64>| {
            let scaled = scale_rows(spread.clone(), inverse_scales.as_slice());
            if scaled.is_empty() { DVector::zeros(1) } else { scaled.tr_mul(&scaled).symmetric_eigenvalues() }
        };
        let (seen, correlated) = (variances(&self.whole.spread), variances(&self.leftover.spread));
        let independent =
            self.leftover.deviations.component_mul(&inverse_scales).map(|deviation| deviation * deviation);
        // Outside a principal subspace no direction has more variance than the least one inside.
        let (unseen, total) =
            (correlated.max().max(independent.max()), seen.sum() + correlated.sum() + independent.sum());
        if unseen > UNSEEN_RATIO * seen.min() && unseen > UNSEEN_SHARE * total {
            return Err(Refusal::OutsideProjection);
        }
        Ok(())
    }

    /// Refuses a sketch with too few features for a density to place the components.
    pub fn check_size(&self, components: usize) -> Result<(), Refusal> {
        let (size, least) = (self.measurements.values().len(), self.parameters(components));
        if size < least { Err(Refusal::TooSmall { size, components, least }) } else { Ok(()) }
    }

    /// Refuses a density that misses much of the sketch.
    pub(crate) fn check_agreement(&self, agreement: Agreement) -> Result<(), Refusal> {
        let unexplained = agreement.unexplained();
        let far: f64 = self.far.iter().map(|blob| blob.weight).sum();
        // Far rows hold an energy of about their share squared, and one Gaussian per shell must explain nearly all of it.
        let far_energy = far.min(0.5).powi(2);
        if far > MOST_FAR && unexplained > MOST_FAR_UNEXPLAINED * far_energy && !agreement.is_within_noise() {
            Err(Refusal::OutsideRange { share: far })
        } else if unexplained > MOST_UNEXPLAINED || unexplained.is_nan() {
            Err(Refusal::LittleExplained { share: (1.0 - unexplained).max(0.0) })
        } else if agreement.misses_a_scale {
            Err(Refusal::UnlocatedRows)
        } else if agreement.misses_clusters {
            Err(Refusal::UnfoundClusters)
        } else {
            Ok(())
        }
    }
}
