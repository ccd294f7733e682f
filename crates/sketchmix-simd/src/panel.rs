//! The matrix type that all kernels share.

/// Elements in the widest `f32` vector. Rows are padded to a multiple of this.
pub const LANES: usize = 16;
const CACHE_LINE: usize = 64;

/// `length` rounded up to whole vectors.
pub const fn padded(length: usize) -> usize {
    length.next_multiple_of(LANES)
}

/// The first `N` values, padded with zeros if there are fewer.
#[inline(always)]
pub fn leading<T: Copy + Default, const N: usize>(values: &[T]) -> [T; N] {
    #[cold]
    fn short<T: Copy + Default, const N: usize>(values: &[T]) -> [T; N] {
        std::array::from_fn(|index| values.get(index).copied().unwrap_or_default())
    }
    values.first_chunk().copied().unwrap_or_else(|| short(values))
}

/// A row-major matrix whose rows start on cache lines and are padded to a multiple of [`LANES`].
#[derive(Debug, Default)]
pub struct Panel<T = f32> {
    storage: Vec<T>,
    start: usize,
    rows: usize,
    columns: usize,
}

impl<T: Copy + Default> Panel<T> {
    /// A panel of zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let mut panel = Self::default();
        panel.reshape(rows, columns);
        panel
    }

    /// A panel of `entry(row, column)`, padded with zeros.
    pub fn from_fn(rows: usize, columns: usize, entry: impl FnMut(usize, usize) -> T) -> Self {
        let mut panel = Self::default();
        panel.refill(rows, columns, entry);
        panel
    }

    /// Like [`Panel::from_fn`], reusing this panel's storage.
    pub fn refill(&mut self, rows: usize, columns: usize, mut entry: impl FnMut(usize, usize) -> T) {
        self.reset(rows, columns);
        for row in 0..rows {
            for (column, value) in self.row_mut(row)[..columns].iter_mut().enumerate() {
                *value = entry(row, column);
            }
        }
    }

    /// Changes the shape, reusing the storage. Entries are kept only if nothing but the row count falls.
    #[inline]
    pub fn reshape(&mut self, rows: usize, columns: usize) {
        let length = rows * padded(columns);
        if self.storage.len() < self.start + length {
            self.storage = vec![T::default(); length + LANES];
            self.start = self.storage.as_ptr().align_offset(CACHE_LINE).min(LANES);
        }
        (self.rows, self.columns) = (rows, columns);
    }

    /// Changes the shape and fills the panel with zeros.
    #[inline]
    pub fn reset(&mut self, rows: usize, columns: usize) {
        self.reshape(rows, columns);
        self.as_mut_slice().fill(T::default());
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns, without padding.
    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The length of a row with its padding.
    #[inline]
    pub fn stride(&self) -> usize {
        padded(self.columns)
    }

    /// All rows end to end, with their padding.
    #[inline]
    pub fn as_slice(&self) -> &[T] {
        &self.storage[self.start..][..self.rows * self.stride()]
    }

    /// All rows end to end, with their padding.
    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        let length = self.rows * self.stride();
        &mut self.storage[self.start..][..length]
    }

    /// One row with its padding.
    #[inline]
    pub fn row(&self, row: usize) -> &[T] {
        &self.storage[self.start + row * self.stride()..][..self.stride()]
    }

    /// One row with its padding.
    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        let stride = self.stride();
        &mut self.storage[self.start + row * stride..][..stride]
    }
}

// A derived clone would keep the offset but not the alignment.
impl<T: Copy + Default> Clone for Panel<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        copy.clone_from(self);
        copy
    }

    fn clone_from(&mut self, source: &Self) {
        self.reshape(source.rows, source.columns);
        self.as_mut_slice().copy_from_slice(source.as_slice());
    }
}
