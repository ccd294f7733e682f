//! The default decoder's search: a mixture grows by splitting and by pursuit of the residual.

use sketchmix_clompr::{Component, Decoder, Limits};

const ROUND: Limits = Limits { iterations: 20, tolerance: 3e-3 };
const POLISH: Limits = Limits { iterations: 50, tolerance: 1e-3 };
/// Rounds beyond the doublings, which reuse the room that tidying frees.
const SPARE_ROUNDS: u32 = 10;
/// A component whose part in the misfit is below this share of the average does not matter to it.
const SLIGHT: f64 = 0.1;
/// A sketch this noisy, as those of few rows are, gains nothing from a long polish.
const COARSE_NOISE: f64 = 5e-5;
/// Below this share of the misfit that is enough, polishing only follows the noise.
const SETTLED: f64 = 0.3;
const MOST_STALLS: usize = 2;
/// Rounds that replace the weakest components, once a mixture has its final size.
const REPLACEMENTS: usize = 8;

/// When growth stops, and how it is restrained.
#[derive(Clone, Copy)]
pub(crate) struct Growth {
    /// The most components.
    pub(crate) limit: usize,
    /// A misfit that needs no more of them.
    pub(crate) enough: f64,
    /// See [`Decoder::descend`].
    pub(crate) widening: f64,
}

/// Doubles the mixture, from `start` or else from one component, until it is large or good enough.
pub(crate) fn grow(decoder: &mut Decoder, start: Vec<Component>, growth: Growth) {
    let Growth { limit, enough, widening } = growth;
    if start.is_empty() {
        decoder.start_from_one();
    } else {
        decoder.set_components(start);
        decoder.blur(1.0);
        decoder.descend(ROUND, widening);
    }
    decoder.descend(ROUND, widening);
    let (mut stalls, mut is_polished) = (0, false);
    for _ in 0..limit.ilog2() + SPARE_ROUNDS {
        if 8 * decoder.components().len() > 7 * limit {
            polish(decoder, widening);
            is_polished = true;
        }
        let (before, kept) = (decoder.misfit(), decoder.components().to_vec());
        if before < enough || stalls == MOST_STALLS {
            break;
        }
        // Room is freed by components that do far less than their share.
        let share = before / kept.len() as f64;
        decoder.merge_similar(SLIGHT * share);
        decoder.prune(limit, SLIGHT * share);
        let count = decoder.components().len();
        if 8 * count > 7 * limit {
            decoder.set_components(kept);
            break;
        }
        enlarge(decoder, (count + 1).min(limit - count));
        decoder.descend(ROUND, widening);
        if decoder.misfit() < 3.0 * enough || decoder.misfit() > 0.9 * before {
            decoder.descend(ROUND, widening);
        }
        stalls += usize::from(decoder.misfit() > 0.9 * before && 2 * kept.len() > limit);
        if decoder.misfit() < 1.2 * before {
            is_polished = false;
        } else {
            decoder.set_components(kept);
        }
    }
    if !is_polished && decoder.misfit() < enough && enough > COARSE_NOISE {
        decoder.descend(ROUND, widening);
    } else if !is_polished {
        for _ in 0..2 {
            if decoder.misfit() > SETTLED * enough {
                decoder.descend(POLISH, widening);
            }
        }
    }
}

/// Adds `room` components: a few found anywhere in the residual, and the rest by splitting.
fn enlarge(decoder: &mut Decoder, room: usize) {
    let count = decoder.components().len();
    for _ in 0..room.div_ceil(16).min(8) {
        let mut found = decoder.find_atom();
        // An atom that few features see can claim any weight, and far out that would wreck the moments.
        found.weight = found.weight.min(0.5 / count as f64).min(0.5 / decoder.remoteness(&found));
        decoder.set_components([decoder.components(), &[found]].concat());
    }
    // Splitting a component that already fits its cluster would only use up the room.
    let gains = &decoder.local_gains()[..count];
    let least = SLIGHT * gains.iter().map(|gain| gain.max(0.0)).sum::<f64>() / count as f64;
    let mut needy: Vec<usize> = (0..count).filter(|&index| gains[index] >= least).collect();
    needy.sort_by(|&a, &b| gains[b].total_cmp(&gains[a]));
    needy.truncate((room + count).saturating_sub(decoder.components().len()));
    decoder.split_components(needy);
}

/// Two descents, since the second starts with a fresh preconditioner and a lower widening.
pub(crate) fn polish(decoder: &mut Decoder, widening: f64) {
    decoder.descend(POLISH, widening);
    decoder.descend(POLISH, widening);
}

/// Brings the mixture to at most `growth.limit` components, then tries replacing the weakest.
pub(crate) fn settle(decoder: &mut Decoder, growth: Growth) {
    let Growth { limit, enough, widening } = growth;
    let shrink = |decoder: &mut Decoder| {
        while decoder.components().len() > limit {
            decoder.prune(limit + (decoder.components().len() - limit) * 2 / 3, 0.0);
            decoder.descend(ROUND, widening);
        }
        polish(decoder, widening);
    };
    shrink(decoder);
    let mut trial = decoder.clone();
    for _ in 0..REPLACEMENTS {
        if decoder.misfit() < enough && decoder.components().len() == limit {
            break;
        }
        enlarge(&mut trial, limit - decoder.components().len() + 2 + limit / 8);
        polish(&mut trial, widening);
        shrink(&mut trial);
        if trial.misfit() < decoder.misfit() || trial.components().len() > decoder.components().len() {
            decoder.set_components(trial.components().into());
        } else {
            trial.set_components(decoder.components().into());
        }
    }
}
