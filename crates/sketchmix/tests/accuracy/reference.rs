//! Lloyd and EM on the rows, in plain `f64` and sharing no code with the library.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use std::f64::consts::TAU;

pub type Row = Vec<f64>;

fn squared_distance(row: &Row, centre: &Row) -> f64 {
    row.iter().zip(centre).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// The nearest centre, and the squared distance to it.
fn nearest(row: &Row, centres: &[Row]) -> (usize, f64) {
    let distances = centres.iter().map(|centre| squared_distance(row, centre));
    distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap()
}

pub fn mean_squared_distance(rows: &[Row], centres: &[Row]) -> f64 {
    rows.iter().map(|row| nearest(row, centres).1).sum::<f64>() / rows.len() as f64
}

/// The weighted mean and variance of each column.
pub fn moments(rows: &[Row], weight: impl Fn(usize) -> f64) -> (Row, Row) {
    let (mut total, mut sums, mut squares) = (1e-300, vec![0.0; rows[0].len()], vec![0.0; rows[0].len()]);
    for (index, row) in rows.iter().enumerate() {
        let weight = weight(index);
        total += weight;
        for ((sum, square), value) in sums.iter_mut().zip(&mut squares).zip(row) {
            (*sum, *square) = (*sum + weight * value, *square + weight * value * value);
        }
    }
    sums.iter().zip(squares).map(|(sum, square)| (sum / total, square / total - (sum / total).powi(2) + 1e-6)).unzip()
}

/// k-means++, then Lloyd's steps until no label changes.
fn lloyd(rows: &[Row], count: usize, seed: u64) -> Vec<Row> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut centres = vec![rows[random.random_range(0..rows.len())].clone()];
    while centres.len() < count {
        let weights = rand::distr::weighted::WeightedIndex::new(rows.iter().map(|row| nearest(row, &centres).1));
        centres.push(rows[random.sample(weights.unwrap())].clone());
    }
    let mut labels = Vec::new();
    for _ in 0..100 {
        let next: Vec<usize> = rows.iter().map(|row| nearest(row, &centres).0).collect();
        if next == labels {
            break;
        }
        labels = next;
        centres = (0..count).map(|centre| moments(rows, |row| f64::from(labels[row] == centre)).0).collect();
    }
    centres
}

/// The least mean squared distance of ten runs.
pub fn best_lloyd(rows: &[Row], count: usize) -> f64 {
    (0..10).map(|seed| mean_squared_distance(rows, &lloyd(rows, count, seed))).fold(f64::INFINITY, f64::min)
}

/// A Gaussian with a variance for each column.
pub struct Gaussian {
    pub weight: f64,
    pub mean: Row,
    pub variances: Row,
}

/// The mean log density, and each row's probabilities.
pub fn expectation(rows: &[Row], mixture: &[Gaussian]) -> (f64, Vec<Row>) {
    let constant =
        |part: &Gaussian| part.weight.ln() - 0.5 * part.variances.iter().map(|v| (TAU * v).ln()).sum::<f64>();
    let (constants, mut total): (Row, f64) = (mixture.iter().map(constant).collect(), 0.0);
    let probabilities = |row: &Row| {
        let log = |(part, constant): (&Gaussian, &f64)| {
            let terms = row.iter().zip(&part.mean).zip(&part.variances);
            constant - 0.5 * terms.map(|((x, mean), variance)| (x - mean).powi(2) / variance).sum::<f64>()
        };
        let logs: Row = mixture.iter().zip(&constants).map(log).collect();
        let top = logs.iter().copied().fold(f64::MIN, f64::max);
        let density = top + logs.iter().map(|log| (log - top).exp()).sum::<f64>().ln();
        total += density;
        logs.iter().map(|log| (log - density).exp()).collect()
    };
    let probabilities = rows.iter().map(probabilities).collect();
    (total / rows.len() as f64, probabilities)
}

/// The highest mean log density of three runs of EM, each started from Lloyd's clusters.
pub fn best_em(rows: &[Row], count: usize) -> f64 {
    let run = |seed| {
        let centres = lloyd(rows, count, seed);
        let one_hot = |row| (0..count).map(|centre| f64::from(nearest(row, &centres).0 == centre)).collect();
        let (mut score, mut shares): (f64, Vec<Row>) = (f64::MIN, rows.iter().map(one_hot).collect());
        loop {
            let part = |index: usize| {
                let (mean, variances) = moments(rows, |row| shares[row][index]);
                Gaussian {
                    weight: shares.iter().map(|row| row[index]).sum::<f64>() / rows.len() as f64,
                    mean,
                    variances,
                }
            };
            let before = score;
            (score, shares) = expectation(rows, &(0..count).map(part).collect::<Vec<_>>());
            if score < before + 1e-3 {
                return score;
            }
        }
    };
    (0..3).map(run).fold(f64::MIN, f64::max)
}
