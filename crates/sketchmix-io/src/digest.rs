//! Recognising an input by its rows, whatever its name, format or order.
//!
//! Digests are stored in sketches, so their definition must not change. `docs/format.md` gives it.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Batch, Problem};

/// With fewer distinct rows than this, two inputs may agree by chance, so their bytes must agree too.
const TELLING_ROWS: usize = 16;
/// The least work worth giving to another thread.
const TASK_BYTES: usize = 1 << 18;

/// What one input held in the columns that were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Digest {
    /// Its rows, complete or not.
    pub rows: u64,
    /// The wrapping sum of their hashes.
    pub hash: u64,
    /// The same without the columns that are passed through as text.
    pub values_hash: u64,
}

/// Digests each input as it is read, and compares it with earlier ones.
#[derive(Default)]
pub(crate) struct Digester {
    pub finished: Vec<Digest>,
    /// The rows and hash of each input that no other may begin with, and the names of those in this source. `None` allows repeats.
    earlier: Option<BTreeMap<(u64, u64), Option<String>>>,
    rows: u64,
    hash: u64,
    values_hash: u64,
    distinct: BTreeSet<u64>,
}

impl Digester {
    pub fn new(known: Option<&[(u64, u64)]>) -> Self {
        Self { earlier: known.map(|known| known.iter().map(|&digest| (digest, None)).collect()), ..Self::default() }
    }

    pub fn add(&mut self, batch: &Batch) -> Result<(), Problem> {
        let mut hashes = value_hashes(batch);
        self.values_hash = sum(self.values_hash, &hashes);
        for column in &batch.text {
            hashes.iter_mut().zip(column).for_each(|(hash, text)| *hash = xxh3_64_with_seed(text.as_bytes(), *hash));
        }
        for &hash in &hashes {
            if self.distinct.len() == TELLING_ROWS {
                break;
            }
            self.distinct.insert(hash);
        }
        let (first, end) = (self.rows, self.rows + batch.rows as u64);
        let (mut summed, mut hash) = (0, self.hash);
        // Each earlier input that ends before one of these rows could be what this one begins with.
        for (&(length, expected), name) in self.earlier.iter().flat_map(|earlier| earlier.range((first, 0)..(end, 0))) {
            let rows = (length - first) as usize;
            (hash, summed) = (sum(hash, &hashes[summed..rows]), rows);
            if hash == expected {
                return Err(Problem::Repeat { rows: length, earlier: name.clone() });
            }
        }
        (self.rows, self.hash) = (end, sum(hash, &hashes[summed..]));
        Ok(())
    }

    /// Ends the input called `name`.
    pub fn finish(&mut self, name: &str, head_hash: u64) -> Result<(), Problem> {
        let is_telling = std::mem::take(&mut self.distinct).len() == TELLING_ROWS;
        let [rows, hash, values_hash] = [&mut self.rows, &mut self.hash, &mut self.values_hash].map(std::mem::take);
        if rows == 0 {
            return Ok(());
        }
        let [hash, values_hash] =
            [hash, values_hash].map(|hash| if is_telling { hash } else { hash.wrapping_add(head_hash) });
        self.finished.push(Digest { rows, hash, values_hash });
        match self.earlier.as_mut().and_then(|earlier| earlier.insert((rows, hash), Some(name.into()))) {
            Some(earlier @ Some(_)) => Err(Problem::Repeat { rows, earlier }),
            _ => Ok(()),
        }
    }
}

fn sum(start: u64, hashes: &[u64]) -> u64 {
    hashes.iter().fold(start, |sum, &hash| sum.wrapping_add(hash))
}

fn value_hashes(batch: &Batch) -> Vec<u64> {
    let bytes = batch.values.bytes();
    let row_bytes = bytes.len() / batch.rows;
    let hash = |(row, values): (usize, &[u8])| {
        let seed = batch.weights.as_ref().map_or(0, |weights| weights[row].to_bits());
        xxh3_64_with_seed(values, seed)
    };
    bytes.par_chunks(row_bytes).enumerate().with_min_len(TASK_BYTES / row_bytes).map(hash).collect()
}
