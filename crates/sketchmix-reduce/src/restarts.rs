//! Trying many starts on few draws, and finishing the best on many.

use crate::tuning::*;
use rayon::prelude::*;
use sketchmix_density::Blobs;
use sketchmix_frequencies::Step;
use sketchmix_models::{Improve, Points};

/// Few draws for trying many starts, and many for ranking and finishing the best.
pub(crate) struct Draws {
    pub(crate) few: Points,
    pub(crate) many: Points,
}

impl Draws {
    pub(crate) fn new(density: &Blobs, components: usize, seed: u64) -> Self {
        let many = Self::count(density, components);
        Self { few: density.draw(many / MANY_PER_FEW, seed), many: density.draw(many, Step::SecondDraw.seed(seed)) }
    }

    pub(crate) fn count(density: &Blobs, components: usize) -> usize {
        let wanted = (DRAWS_PER_COMPONENT * components).clamp(USUAL_DRAWS.0, USUAL_DRAWS.1);
        let useful = density.rows.saturating_mul(DRAWS_PER_ROW) as usize;
        wanted.min(useful).max(LEAST_DRAWS_PER_COMPONENT * components).min(MOST_DRAWN_VALUES / density.width())
    }

    /// Converges each start on the few draws, and returns what `finish` makes of the best.
    pub(crate) fn best_of<M: Improve + Send>(
        &self,
        starts: usize,
        start: impl Fn(u64) -> M + Sync,
        finish: impl Fn(M, u64) -> (M, f64) + Sync,
    ) -> (M, f64) {
        let tried = |index: u64| {
            let mut model = start(index);
            model.converge(&self.few, 20, ROUGH_TOLERANCE);
            let score = model.converge(&self.many, 2, 0.0);
            (model, score)
        };
        let ranked = |mut models: Vec<(M, f64)>| {
            models.sort_by(|a, b| b.1.total_cmp(&a.1));
            models
        };
        let leaders =
            ranked((0..starts as u64).into_par_iter().map(tried).collect()).into_par_iter().take(FINISHED_STARTS);
        ranked(leaders.enumerate().map(|(index, (model, _))| finish(model, index as u64)).collect()).swap_remove(0)
    }
}

/// Few components have few minima, and many make each start dear.
pub(crate) fn starts(components: usize) -> usize {
    (STARTED_COMPONENTS / components).clamp(FINISHED_STARTS, (2 * components).min(MOST_STARTS))
}
