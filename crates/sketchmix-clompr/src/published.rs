//! The three published decoders.

use crate::Decoder;
use crate::tuning::{PUBLISHED_LAST, PUBLISHED_ROUND};
use nalgebra::DMatrix;
use sketchmix_atoms::DiagonalGaussian;
use sketchmix_lbfgs::Limits;

impl Decoder<'_> {
    /// CL-OMP: `count` rounds that each add an atom and descend.
    pub fn clomp(self, count: usize) -> Self {
        self.pursue(count, count)
    }

    /// CL-OMPR: as many rounds again, in which a new atom may replace the weakest.
    pub fn clompr(self, count: usize) -> Self {
        self.pursue(count, 2 * count)
    }

    /// Doubles the atoms ⌈log₂ `count`⌉ times and prunes them to `count`. It is the quickest for large counts.
    ///
    /// Beyond the published steps, it ends with as many rounds of replacement, plus one. The first
    /// atom can shrink onto one cluster, and splitting alone would never find the others.
    pub fn split(mut self, count: usize) -> Self {
        // An atom of fixed shape cannot stand for several clusters, so Gaussians do until the end.
        let is_fixed = self.atom.shape(&DMatrix::identity(self.target.dimension(), self.target.dimension())).is_empty();
        let mut tree = Decoder::new(self.target, if is_fixed { &DiagonalGaussian } else { self.atom }, 0);
        tree.start_from_one();
        tree.descend(PUBLISHED_ROUND, 0.0);
        while tree.components.len() < count {
            tree.split_components(0..tree.components.len());
            tree.descend(Limits { iterations: 60, ..PUBLISHED_ROUND }, 0.0);
        }
        // Two halves of one cluster can each outweigh a small cluster, so the surplus goes by its cost.
        while tree.components.len() > count {
            tree.prune(count + (tree.components.len() - count) / 2, 0.0);
            tree.descend(PUBLISHED_ROUND, 0.0);
        }
        self.components = tree.components;
        if is_fixed {
            self.components.iter_mut().for_each(|component| component.shape.clear());
            self.descend(PUBLISHED_ROUND, 0.0);
        }
        for _ in 0..=count.next_power_of_two().ilog2() {
            self.add_atom(count + 1);
            self.prune(count, 0.0);
            self.descend(PUBLISHED_ROUND, 0.0);
        }
        self.finish()
    }

    fn pursue(mut self, count: usize, rounds: usize) -> Self {
        (0..rounds).for_each(|_| self.add_atom(count));
        self.finish()
    }

    /// One round of pursuit, which keeps at most `limit` atoms.
    fn add_atom(&mut self, limit: usize) {
        let found = self.find_atom();
        self.components.push(found);
        self.fit_weights(limit);
        self.descend(PUBLISHED_ROUND, 0.0);
    }

    /// Two descents, since the second starts with a better preconditioner.
    fn finish(mut self) -> Self {
        // A variance that collapsed while the mixture was incomplete has no gradient left to return by.
        self.blur(1.0);
        self.descend(PUBLISHED_LAST, 0.0);
        self.descend(PUBLISHED_LAST, 0.0);
        self
    }
}
