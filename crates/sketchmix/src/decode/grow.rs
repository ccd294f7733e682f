//! The default decoder's search: a mixture grows by splitting and by pursuit of the residual.

use sketchmix_clompr::{Decoder, Limits, knob};

const ROUND: Limits = Limits { iterations: 20, tolerance: 3e-3 };
const POLISH: Limits = Limits { iterations: 50, tolerance: 1e-3 };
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

/// Doubles the mixture from one component until it is large or good enough.
pub(crate) fn grow(decoder: &mut Decoder, growth: Growth) {
    let Growth { limit, enough, widening } = growth;
    decoder.start_from_one();
    decoder.descend(ROUND, widening);
    // Pruning can undo a round, so there are a few more rounds than doublings.
    for _ in 0..limit.ilog2() + 4 {
        if knob("V", 0.0) > 0.0 {
            eprintln!(
                "  K={} misfit/enough={:.2} misfit={:.3e}",
                decoder.components().len(),
                decoder.misfit() / enough,
                decoder.misfit()
            );
        }
        if decoder.misfit() < enough || 8 * decoder.components().len() > 7 * limit {
            break;
        }
        decoder.prune(limit, knob("PRUNE", 1e-3) * decoder.misfit());
        let count = decoder.components().len();
        enlarge(decoder, (count + 1).min(limit - count));
        decoder.descend(ROUND, widening);
        if decoder.misfit() < 3.0 * enough {
            decoder.descend(ROUND, widening);
        }
    }
    polish(decoder, widening);
    if knob("V", 0.0) > 0.0 {
        eprintln!(
            "  end K={} misfit/enough={:.2} misfit={:.3e}",
            decoder.components().len(),
            decoder.misfit() / enough,
            decoder.misfit()
        );
    }
}

/// Adds `room` components: a few found anywhere in the residual, and the rest by splitting.
fn enlarge(decoder: &mut Decoder, room: usize) {
    let count = decoder.components().len();
    for _ in 0..room.div_ceil(16).min(8) {
        let mut found = decoder.find_atom();
        // An atom that few features see can claim any weight.
        found.weight = found.weight.min(0.5 / count as f64);
        decoder.set_components([decoder.components(), &[found]].concat());
    }
    let splits = (room + count).saturating_sub(decoder.components().len());
    let mut order: Vec<usize> = (0..count).collect();
    if splits + 2 < count || splits < count / 2 + 1 {
        let gains = decoder.local_gains();
        order.sort_by(|&a, &b| gains[b].total_cmp(&gains[a]));
    } else {
        order.sort_by(|&a, &b| decoder.components()[b].weight.total_cmp(&decoder.components()[a].weight));
    }
    decoder.split_components(order.into_iter().take(splits));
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
