//! The flights, and generated tables with what makes real ones hard.

use crate::reference::{Row, moments};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

const ROWS: usize = 20_000;

pub fn flights() -> Vec<Row> {
    let text = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/flights.csv")).unwrap();
    text.lines().filter_map(|line| line.split(',').skip(2).map(|cell| cell.parse().ok()).collect()).collect()
}

/// Rows from `row`, which gets a row's number and a source of standard normal draws.
pub fn generated(row: impl Fn(usize, &mut dyn FnMut() -> f64) -> Row) -> Vec<Row> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    (0..ROWS).map(|index| row(index, &mut || random.sample(StandardNormal))).collect()
}

/// Lognormal columns that share a factor, as amounts of money do.
pub fn skewed() -> Vec<Row> {
    generated(|_, normal| {
        let shared = normal();
        [0.3, 0.5, 0.6, 0.7, 0.8].map(|tail| (tail * (0.6 * shared + 0.8 * normal())).exp()).into()
    })
}

/// Three flags of falling frequency, a count, and two measurements that depend on them.
pub fn flagged() -> Vec<Row> {
    generated(|_, normal| {
        let [common, uncommon, rare] = [0.0, 0.8, 1.6].map(|threshold| f64::from(normal() > threshold));
        let count = (common + normal().abs() * 1.5).floor();
        vec![common, uncommon, rare, count, 2.0 * common - rare + normal(), uncommon * count + 0.5 * normal()]
    })
}

/// Five unequal clusters in eight columns, each stretched along its own direction.
pub fn correlated() -> Vec<Row> {
    generated(|index, normal| {
        let (cluster, along) = ([0.0, 0.0, 0.0, 1.0, 1.0, 2.0, 3.0, 4.0][index % 8], normal());
        let value = |column: f64| 3.0 * (cluster * (column + 1.0)).sin() + 2.0 * along * (cluster + column).cos();
        (0..8).map(|column| value(column.into()) + 0.4 * normal()).collect()
    })
}

pub fn standardised(rows: &[Row]) -> Vec<Row> {
    let (means, variances) = moments(rows, |_| 1.0);
    let scale =
        |row: &Row| row.iter().zip(&means).zip(&variances).map(|((x, mean), v)| (x - mean) / v.sqrt()).collect();
    rows.iter().map(scale).collect()
}

/// Whole numbers spread over a unit each, without which a likelihood is unbounded.
pub fn dithered(rows: &[Row]) -> Vec<Row> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut dither = |&value: &f64| if value.fract() == 0.0 { value + random.random::<f64>() } else { value };
    rows.iter().map(|row| row.iter().map(&mut dither).collect()).collect()
}
