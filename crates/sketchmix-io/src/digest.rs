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
pub struct Digest {
    /// Its rows, complete or not.
    pub rows: u64,
    /// The wrapping sum of their hashes.
    pub hash: u64,
}

/// Digests each input as it is read, and compares it with earlier ones.
#[derive(Default)]
pub(crate) struct Digester {
    pub finished: Vec<Digest>,
    /// The inputs that no other may begin with, and the names of those in this source. `None` allows repeats.
    earlier: Option<BTreeMap<Digest, Option<String>>>,
    rows: u64,
    hash: u64,
    distinct: BTreeSet<u64>,
}

impl Digester {
    pub fn new(known: Option<&[Digest]>) -> Self {
        Self { earlier: known.map(|known| known.iter().map(|&digest| (digest, None)).collect()), ..Self::default() }
    }

    pub fn add(&mut self, batch: &Batch) -> Result<(), Problem> {
        let hashes = row_hashes(batch);
        for &hash in &hashes {
            if self.distinct.len() == TELLING_ROWS {
                break;
            }
            self.distinct.insert(hash);
        }
        let sum = |start: u64, hashes: &[u64]| hashes.iter().fold(start, |sum, &hash| sum.wrapping_add(hash));
        let (first, end) = (self.rows, self.rows + batch.rows as u64);
        let (mut summed, mut hash) = (0, self.hash);
        // Each earlier input that ends before one of these rows could be what this one begins with.
        let lengths = Digest { rows: first, hash: 0 }..Digest { rows: end, hash: 0 };
        for (earlier, name) in self.earlier.iter().flat_map(|earlier| earlier.range(lengths.clone())) {
            let rows = (earlier.rows - first) as usize;
            (hash, summed) = (sum(hash, &hashes[summed..rows]), rows);
            if hash == earlier.hash {
                return Err(Problem::Repeat { rows: earlier.rows, earlier: name.clone() });
            }
        }
        (self.rows, self.hash) = (end, sum(hash, &hashes[summed..]));
        Ok(())
    }

    /// Ends the input called `name`.
    pub fn finish(&mut self, name: &str, head_hash: u64) -> Result<(), Problem> {
        let is_telling = std::mem::take(&mut self.distinct).len() == TELLING_ROWS;
        let (rows, hash) = (std::mem::take(&mut self.rows), std::mem::take(&mut self.hash));
        if rows == 0 {
            return Ok(());
        }
        let digest = Digest { rows, hash: if is_telling { hash } else { hash.wrapping_add(head_hash) } };
        self.finished.push(digest);
        match self.earlier.as_mut().and_then(|earlier| earlier.insert(digest, Some(name.into()))) {
            Some(earlier @ Some(_)) => Err(Problem::Repeat { rows, earlier }),
            _ => Ok(()),
        }
    }
}

fn row_hashes(batch: &Batch) -> Vec<u64> {
    let bytes = batch.values.bytes();
    let row_bytes = bytes.len() / batch.rows;
    let hash = |(row, values): (usize, &[u8])| {
        let seed = batch.weights.as_ref().map_or(0, |weights| weights[row].to_bits());
        let with_text = |hash, column: &Vec<String>| xxh3_64_with_seed(column[row].as_bytes(), hash);
        batch.text.iter().fold(xxh3_64_with_seed(values, seed), with_text)
    };
    bytes.par_chunks(row_bytes).enumerate().with_min_len(TASK_BYTES / row_bytes).map(hash).collect()
}
