//! Vector kernels whose instruction set is picked at run time.
//!
//! Every matrix is a [`Panel`], whose rows are padded to whole vectors, so no kernel has a scalar
//! tail. Kernels are methods of [`Isa`]; other crates write their own with [`dispatch!`] and the
//! functions in [`lanes`].
//!
//! ```
//! use sketchmix_simd::{Isa, Panel};
//!
//! let points = Panel::from_fn(1, 2, |_, column| [0.5_f32, 0.25][column]);
//! let frequencies = Panel::from_fn(2, 1, |_, _| 1.0_f32);
//! let (mut turns, mut waves) = (Panel::default(), Panel::default());
//! let isa = Isa::best();
//! isa.multiply(&points, &frequencies, &mut turns);
//! isa.cos_sin(&turns, &mut waves);
//! let sine = waves.row(0)[turns.stride()];
//! assert!((sine + 1.0).abs() < 1e-6); // three quarters of a turn
//! ```

mod elementwise;
pub mod lanes;
mod panel;
mod product;

pub use fearless_simd::{Level, Simd, dispatch, f32x16, f64x8, prelude};
pub use panel::{LANES, Panel, leading, padded};
pub use product::Real;

/// An instruction set that this processor supports.
#[derive(Clone, Copy, Debug)]
pub struct Isa(Level);

impl Isa {
    /// The widest instruction set available.
    pub fn best() -> Self {
        Self(Level::new())
    }

    /// Every available instruction set with its name, narrowest first.
    pub fn available() -> Vec<(&'static str, Self)> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let levels = [
            best.as_sse2().map(|simd| ("sse2", simd.level())),
            best.as_sse4_2().map(|simd| ("sse4.2", simd.level())),
            best.as_avx2().map(|simd| ("avx2", simd.level())),
            best.as_avx512().map(|simd| ("avx512", simd.level())),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let levels = [Some(("native", best))];
        levels.into_iter().flatten().map(|(name, level)| (name, Self(level))).collect()
    }

    /// The level to hand to [`dispatch!`].
    pub fn level(self) -> Level {
        self.0
    }
}
