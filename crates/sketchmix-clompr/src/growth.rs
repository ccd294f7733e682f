//! Growing a mixture by splitting and by pursuit of the residual, and shrinking it again.

use crate::tuning::*;
use crate::{Component, Decoder};

/// When growth stops.
#[derive(Clone, Copy)]
pub(crate) struct Growth {
    /// The most components.
    pub(crate) limit: usize,
    /// A misfit that needs no more of them.
    pub(crate) enough: f64,
}

/// Doubles the mixture, from `start` or else from one component, until it is large or good enough.
pub(crate) fn grow(decoder: &mut Decoder, start: Vec<Component>, growth: Growth) {
    let Growth { limit, enough } = growth;
    let is_full = |decoder: &Decoder| decoder.components().len() as f64 > FULL_SHARE * limit as f64;
    if start.is_empty() {
        decoder.start_from_one();
    } else {
        decoder.set_components(start);
        decoder.blur(1.0);
        decoder.descend(ROUND, WIDENING);
    }
    decoder.descend(ROUND, WIDENING);
    let (mut stalls, mut is_polished) = (0, false);
    for _ in 0..limit.ilog2() + SPARE_ROUNDS {
        if is_full(decoder) {
            polish(decoder, WIDENING);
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
        if is_full(decoder) {
            decoder.set_components(kept);
            break;
        }
        let count = decoder.components().len();
        enlarge(decoder, (count + 1).min(limit - count));
        decoder.descend(ROUND, WIDENING);
        if decoder.misfit() < NEARLY_ENOUGH * enough || decoder.misfit() > STALL * before {
            decoder.descend(ROUND, WIDENING);
        }
        // A small mixture may need several doublings before it gains, so only a large one can stall.
        if decoder.misfit() > STALL * before && 2 * kept.len() > limit {
            stalls += 1;
        }
        if decoder.misfit() < SETBACK * before {
            is_polished = false;
        } else {
            decoder.set_components(kept);
        }
    }
    if is_polished {
        return;
    }
    if decoder.misfit() < enough && enough > COARSE_NOISE {
        decoder.descend(ROUND, WIDENING);
        return;
    }
    for _ in 0..2 {
        if decoder.misfit() > SETTLED * enough {
            decoder.descend(POLISH, WIDENING);
        }
    }
}

/// Adds `room` components: a few found anywhere in the residual, and the rest by splitting.
fn enlarge(decoder: &mut Decoder, room: usize) {
    let count = decoder.components().len();
    for _ in 0..room.div_ceil(NEW_PER_PURSUED).min(MOST_PURSUED) {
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
    let Growth { limit, enough } = growth;
    let shrink = |decoder: &mut Decoder| {
        while decoder.components().len() > limit {
            decoder.prune(limit + (decoder.components().len() - limit) * 2 / 3, 0.0);
            decoder.descend(ROUND, WIDENING);
        }
        polish(decoder, WIDENING);
    };
    shrink(decoder);
    let mut trial = decoder.clone();
    for _ in 0..REPLACEMENTS {
        if decoder.misfit() < enough && decoder.components().len() == limit {
            break;
        }
        enlarge(&mut trial, limit - decoder.components().len() + 2 + limit / 8);
        polish(&mut trial, WIDENING);
        shrink(&mut trial);
        if trial.misfit() < decoder.misfit() || trial.components().len() > decoder.components().len() {
            decoder.set_components(trial.components().into());
        } else {
            trial.set_components(decoder.components().into());
        }
    }
}

/// Up to `descents` tight descents, for a mixture that is itself the model.
pub(crate) fn converge(decoder: &mut Decoder, descents: usize) {
    for _ in 0..descents {
        let before = decoder.misfit();
        decoder.descend(TIGHT, LAST_WIDENING);
        if decoder.misfit() > TIGHT_STALL * before {
            break;
        }
    }
}
