//! Radial laws against numerical integrals of their densities, and the layouts' structure.

use sketchmix_frequencies::{Frequencies, Law, Layout};

#[test]
fn radii_follow_their_densities() {
    type Density = fn(f64) -> f64;
    let laws: [(Law, Density); 5] = [
        (Law::Gaussian, |r| r * r * (-r * r / 2.0).exp()),
        (Law::Folded, |r| (-r * r / 2.0).exp()),
        (Law::AdaptedRadius, |r| (r * r + r.powi(4) / 4.0).sqrt() * (-r * r / 2.0).exp()),
        (Law::Weighted, |r| (1.0 + r * r / 3.0).powi(2) * r * r * (-r * r / 2.0).exp()),
        (Law::LogUniform { low: 0.5, high: 4.0 }, |r| if (0.5..4.0).contains(&r) { 1.0 / r } else { 0.0 }),
    ];
    for (law, density) in laws {
        let drawn = Frequencies::draw(law, Layout::Dense, 3, 40_000, 1).dense;
        let mass_below =
            |limit: f64| (0..(limit * 1e3) as u32).map(|i| density((f64::from(i) + 0.5) / 1e3)).sum::<f64>();
        for limit in [0.5, 1.0, 1.5, 2.0, 3.0] {
            let share = drawn.column_iter().filter(|frequency| frequency.norm() < limit).count() as f64 / 4e4;
            assert!((share - mass_below(limit) / mass_below(12.0)).abs() < 0.008, "{law:?} below {limit}");
        }
        assert!(drawn.column_mean().norm() < 0.03, "{law:?} has a preferred direction");
    }
}

#[test]
fn a_product_has_the_size_asked_for_and_lists_sums_then_differences() {
    for size in [1, 2, 7, 500, 1000, 1024, 2048, 4608, 10_007] {
        let frequencies = Frequencies::draw(Law::Gaussian, Layout::Product, 4, size, 2);
        assert_eq!(frequencies.to_matrix().ncols(), size);
        assert!(frequencies.dense.ncols() <= 2 * size.isqrt());
    }
    let frequencies = Frequencies::draw(Law::Gaussian, Layout::Product, 4, 18, 2);
    let (all, a, b) = (frequencies.to_matrix(), frequencies.first.column(1), frequencies.second.column(2));
    assert_eq!((all.column(5).into_owned(), all.column(14).into_owned()), (a + b, a - b));
}
