//! Every kernel, at every instruction set, against plain `f64` arithmetic.

use sketchmix_simd::{Isa, Panel, dispatch, lanes, prelude::*};
use std::f64::consts::TAU;

fn entry(row: usize, column: usize) -> f64 {
    ((row * 31 + column * 17) % 23) as f64 / 8.0 - 1.0
}

#[test]
fn products_match_plain_loops_at_ragged_sizes() {
    for (name, isa) in Isa::available() {
        for (rows, depth, columns) in [(1, 1, 1), (7, 3, 17), (13, 29, 48), (25, 10, 100), (3, 0, 5)] {
            let right = Panel::from_fn(depth, columns, |r, c| entry(c, r));
            let narrow_right = Panel::from_fn(depth, columns, |r, c| entry(c, r) as f32);
            let (mut plain, mut transposed) = (Panel::default(), Panel::from_fn(rows, columns, |_, _| 1.0));
            isa.multiply(&Panel::from_fn(rows, depth, entry), &right, &mut plain);
            let left = Panel::from_fn(depth, rows, |r, c| entry(c, r) as f32);
            isa.add_transposed_product(&left, &narrow_right, &mut transposed);
            for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
                let exact: f64 = (0..depth).map(|step| entry(row, step) * entry(column, step)).sum();
                assert_eq!(plain.row(row)[column], exact, "{name}");
                assert_eq!(f64::from(transposed.row(row)[column]), exact + 1.0, "{name}");
            }
        }
    }
}

#[test]
fn cosines_and_sines_are_accurate() {
    let turns = Panel::from_fn(1, 40_000, |_, column| column as f32 * 0.000_313 - 6.0);
    for (name, isa) in Isa::available() {
        let mut waves = Panel::default();
        isa.cos_sin(&turns, &mut waves);
        let (cosines, sines) = waves.row(0).split_at(turns.stride());
        for ((&turns, &cos), &sin) in turns.row(0).iter().zip(cosines).zip(sines) {
            let (exact_sin, exact_cos) = (TAU * f64::from(turns)).sin_cos();
            let error = (f64::from(cos) - exact_cos).abs().max((f64::from(sin) - exact_sin).abs());
            assert!(error < 1e-6, "{name}: {error} at {turns}");
        }
    }
}

#[test]
fn exponentials_and_logarithms_are_accurate() {
    for (name, isa) in Isa::available() {
        for x in (-2900..4000).map(|step| step as f32 / 100.0) {
            let mut values = [x; 16];
            isa.exp(&mut values);
            let error = (f64::from(values[0]) / f64::from(x).exp() - 1.0).abs();
            assert!(error < 4e-7 + 1e-7 * f64::from(x.abs()), "{name}: exp {x}");
            let log = dispatch!(isa.level(), simd => lanes::ln(lanes::load(simd, &values)).to_array()[0]);
            assert!((f64::from(log) - f64::from(values[0]).ln()).abs() < 3e-7 * f64::from(1.0 + x.abs()), "{name}: ln");
        }
        let mut tiny = [f32::NEG_INFINITY; 16];
        isa.exp(&mut tiny);
        assert_eq!(tiny, [0.0; 16]);
    }
}
