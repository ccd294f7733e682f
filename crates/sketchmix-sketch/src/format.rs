//! The sketch file: a fixed header, tagged sections and a checksum. `docs/format.md` is the reference.

use crate::ledger::Ledger;
use crate::{Error, Moments, Part, Release, Sketch, Sums};
use atomic_write_file::AtomicWriteFile;
use nalgebra::{DMatrix, DVector};
use num_complex::Complex64;
use sketchmix_frequencies::{Frequencies, Plan, Terms};
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_64;

/// The first bytes of every sketch file.
pub const MAGIC: &[u8; 8] = b"SKETCHMX";
/// The version that this build writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;
const HEADER_BYTES: usize = 24;
const CHECKSUM_BYTES: usize = 4;

/// Writes a file so that a failure, a kill or a full disk leaves the old one whole.
///
/// A device or pipe, which cannot be replaced, is written directly.
pub fn write_atomically<E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<(), E>,
) -> Result<(), E> {
    fn buffered<E: From<io::Error>>(
        file: impl Write + Send,
        write: impl FnOnce(&mut (dyn Write + Send)) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut writer = BufWriter::new(file);
        write(&mut writer)?;
        Ok(writer.flush()?)
    }
    if path.exists() && !path.is_file() {
        return buffered(std::fs::File::options().write(true).open(path)?, write);
    }
    // Replace what a link points to, not the link.
    let mut file = AtomicWriteFile::open(path.canonicalize().unwrap_or_else(|_| path.into()))?;
    buffered(&mut file, write)?;
    Ok(file.commit()?)
}

impl Sketch {
    /// A hash of the plan, less its terms. Sketches merge if their fingerprints are equal.
    pub fn fingerprint(&self) -> u64 {
        xxh3_64(&plan_bytes(&self.plan))
    }

    /// The contents of a sketch file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut body = Writer::default();
        let plan = plan_bytes(&self.plan);
        body.section(b"PLAN", |out| out.0.extend(&plan));
        body.section(b"SUMS", |out| {
            out.integers([xxh3_64(&plan), self.sums.skipped]);
            out.reals([&self.sums.squared_weight]);
            out.reals(self.sums.features.iter().flat_map(|sum| [&sum.re, &sum.im]));
        });
        for (&index, shell) in &self.sums.shells {
            body.section(b"MOMS", |out| {
                out.integers([index.into(), shell.rows]);
                out.reals(shell.values());
            });
        }
        if let Some(sums) = &self.sums.lifting {
            body.section(b"LIFT", |out| out.reals(sums));
        }
        if self.sums.is_decayed {
            body.section(b"DECY", |_| {});
        }
        for release in &self.releases {
            body.section(b"PRIV", |out| {
                out.integers([release.id]);
                out.reals([&release.epsilon, &release.delta, &release.feature_variance, &release.moment_variance]);
            });
        }
        if let Some(terms) = self.plan.terms.as_ref().filter(|&terms| Some(terms) != self.implied_terms().as_ref()) {
            let ranges = [terms.budget.unwrap_or((0.0, 0.0))].into_iter().chain(terms.bounds.iter().copied());
            body.section(b"TERM", |out| ranges.for_each(|(first, second)| out.reals([&first, &second])));
        }
        let is_implied = self.ledger.len() == 1 && self.parts().eq(self.as_part());
        if !(self.ledger.is_empty() || is_implied) {
            let entry = |(part, &is_held): (&Part, &bool)| {
                [part.rows, part.hash, part.values_hash, part.grouping, part.group, is_held.into()]
            };
            body.section(b"part", |out| out.integers(self.ledger.iter().flat_map(entry)));
        }
        let length = (HEADER_BYTES + body.0.len() + CHECKSUM_BYTES) as u64;
        let header = [&MAGIC[..], &FORMAT_VERSION.to_le_bytes(), &length.to_le_bytes()].concat();
        [&header[..], &checksum(&header), &body.0, &checksum(&body.0)].concat()
    }

    /// Reads the contents of a sketch file. Every length is checked before anything is allocated.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut body = Reader(checked_body(bytes)?);
        let plan_section = body.section(b"PLAN")?;
        let fingerprint = xxh3_64(plan_section.0);
        let plan = read_plan(plan_section)?;
        plan.validate()?;

        let mut section = body.section(b"SUMS")?;
        require(section.integer()? == fingerprint, "its sums belong to another plan")?;
        let (skipped, squared_weight) = (section.integer()?, section.real()?);
        let parts = section.reals(2 * plan.frequencies.size())?;
        let features = parts.chunks_exact(2).map(|part| Complex64::new(part[0], part[1])).collect();
        let mut sums = Sums { skipped, ..Sums::new(features, BTreeMap::new(), squared_weight) };
        let (mut releases, mut terms, mut ledger) = (Vec::new(), None, Ledger::new());
        while !body.0.is_empty() {
            let (tag, mut section) = body.any_section()?;
            match &tag {
                b"MOMS" => {
                    let index = u32::try_from(section.integer()?).map_err(|_| Error::Damaged("a shell is unknown"))?;
                    let repeated = sums.shells.insert(index, read_moments(section, &plan)?).is_some();
                    require(!repeated, "a shell appears twice")?;
                }
                b"LIFT" => {
                    let (waves, columns) = (2 * plan.lifting.ncols(), plan.columns.len() + 1);
                    require(waves > 0, "it has lifting sums that its plan lacks")?;
                    sums.lifting = Some(DMatrix::from_vec(waves, columns, section.reals(waves * columns)?));
                }
                b"DECY" => sums.is_decayed = true,
                b"PRIV" => releases.push(Release {
                    id: section.integer()?,
                    epsilon: section.real()?,
                    delta: section.real()?,
                    feature_variance: section.real()?.abs(),
                    moment_variance: section.real()?.abs(),
                }),
                b"TERM" => terms = Some(read_terms(section, &plan)?),
                b"part" => {
                    while !section.0.is_empty() {
                        let part = Part {
                            rows: section.integer()?,
                            hash: section.integer()?,
                            values_hash: section.integer()?,
                            grouping: section.integer()?,
                            group: section.integer()?,
                        };
                        ledger.insert(part, section.integer()? != 0);
                    }
                }
                // As in PNG, a lower-case tag marks a section that readers may ignore.
                _ => require(tag[0].is_ascii_lowercase(), "it has a section that needs a newer sketchmix")?,
            }
        }
        let mut sketch = Self { plan: Arc::new(plan), sums, releases, ledger };
        let is_exact = sketch.releases.is_empty() && !sketch.is_empty();
        require(terms.is_none() || !is_exact, "it has exact sums under a private plan")?;
        sketch.join_terms(terms.or_else(|| sketch.implied_terms()));
        Ok(sketch)
    }
}

fn checksum(bytes: &[u8]) -> [u8; CHECKSUM_BYTES] {
    crc32fast::hash(bytes).to_le_bytes()
}

fn require(holds: bool, fault: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Damaged(fault)) }
}

/// The sections, once the header and both checksums hold.
fn checked_body(bytes: &[u8]) -> Result<&[u8], Error> {
    if bytes.iter().zip(MAGIC).any(|(byte, expected)| byte != expected) {
        return Err(Error::NotASketch);
    }
    let (header, rest) = bytes.split_at_checked(HEADER_BYTES).ok_or(Error::Truncated(bytes.len()))?;
    let mut fields = Reader(&header[MAGIC.len()..]);
    let (version, length) = (u32::from_le_bytes(fields.array()?), fields.integer()?);
    // The version comes first because a later one may lay out the rest differently.
    if version > FORMAT_VERSION {
        return Err(Error::FutureVersion(version));
    }
    require(fields.array()? == checksum(&header[..HEADER_BYTES - CHECKSUM_BYTES]), "its header's checksum is wrong")?;
    if (bytes.len() as u64) < length {
        return Err(Error::Truncated(bytes.len()));
    }
    let whole =
        rest.split_last_chunk().filter(|(body, stored)| bytes.len() as u64 == length && **stored == checksum(body));
    Ok(whole.ok_or(Error::Damaged("its checksum is wrong"))?.0)
}

fn plan_bytes(plan: &Plan) -> Vec<u8> {
    let mut out = Writer::default();
    out.integers([plan.columns.len() as u64]);
    for name in &plan.columns {
        out.integers([name.len() as u64]);
        out.0.extend(name.as_bytes());
    }
    out.integers([plan.components as u64, u64::from(plan.standardize) | u64::from(plan.fitted_to_rows) << 1]);
    out.reals([&plan.core_radius, &plan.smoothing].into_iter().chain(&plan.origin).chain(&plan.scales));
    let no_basis = DMatrix::zeros(0, 0);
    let lifting = Some(&plan.lifting).filter(|lifting| !lifting.is_empty());
    for matrix in [plan.basis.as_ref().unwrap_or(&no_basis)].into_iter().chain(plan.frequencies.parts()).chain(lifting)
    {
        out.integers([matrix.nrows() as u64, matrix.ncols() as u64]);
        out.reals(matrix);
    }
    out.0
}

fn read_plan(mut section: Reader) -> Result<Plan, Error> {
    let width = section.length()?;
    let name = |_| {
        let length = section.length()?;
        String::from_utf8(section.take(length)?.into()).map_err(|_| Error::Damaged("a column's name is not UTF-8"))
    };
    let columns = (0..width).map(name).collect::<Result<_, _>>()?;
    let (components, flags) = (section.length()?, section.integer()?);
    Ok(Plan {
        columns,
        components,
        standardize: flags & 1 != 0,
        fitted_to_rows: flags & 2 != 0,
        core_radius: section.real()?,
        smoothing: section.real()?,
        origin: section.reals(width)?,
        scales: section.reals(width)?,
        basis: Some(section.matrix()?).filter(|basis| !basis.is_empty()),
        frequencies: Frequencies { first: section.matrix()?, second: section.matrix()?, dense: section.matrix()? },
        lifting: if section.0.is_empty() { DMatrix::zeros(0, 0) } else { section.matrix()? },
        terms: None,
    })
}

fn read_terms(mut section: Reader, plan: &Plan) -> Result<Terms, Error> {
    let budget = Some((section.real()?, section.real()?)).filter(|(epsilon, _)| *epsilon > 0.0);
    let count = if section.0.is_empty() { 0 } else { plan.columns.len() };
    let bounds: Vec<_> = section.reals(2 * count)?.chunks_exact(2).map(|range| (range[0], range[1])).collect();
    require(bounds.iter().all(|(low, high)| low < high), "its bounds are not ranges")?;
    Ok(Terms::new(budget, bounds))
}

fn read_moments(mut section: Reader, plan: &Plan) -> Result<Moments, Error> {
    let width = plan.columns.len();
    let partners = plan.moment_basis().map_or(width, DMatrix::ncols);
    Ok(Moments {
        rows: section.integer()?,
        weight: section.real()?,
        sums: DVector::from_vec(section.reals(width)?),
        squares: DVector::from_vec(section.reals(width)?),
        cross: DMatrix::from_vec(width, partners, section.reals(width * partners)?),
    })
}

#[derive(Default)]
struct Writer(Vec<u8>);

impl Writer {
    fn integers(&mut self, values: impl IntoIterator<Item = u64>) {
        self.0.extend(values.into_iter().flat_map(u64::to_le_bytes));
    }

    fn reals<'a>(&mut self, values: impl IntoIterator<Item = &'a f64>) {
        self.integers(values.into_iter().map(|value| value.to_bits()));
    }

    fn section(&mut self, tag: &[u8; 4], write: impl FnOnce(&mut Self)) {
        let mut contents = Self::default();
        write(&mut contents);
        self.0.extend(tag);
        self.integers([contents.0.len() as u64]);
        self.0.extend(contents.0);
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    const OVERRUN: Error = Error::Damaged("a length runs past the end of its section");

    fn take(&mut self, length: usize) -> Result<&'a [u8], Error> {
        self.0.split_off(..length).ok_or(Self::OVERRUN)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        self.take(N)?.try_into().map_err(|_| Self::OVERRUN)
    }

    fn integer(&mut self) -> Result<u64, Error> {
        self.array().map(u64::from_le_bytes)
    }

    fn length(&mut self) -> Result<usize, Error> {
        u32::try_from(self.integer()?).map(|length| length as usize).map_err(|_| Self::OVERRUN)
    }

    fn reals(&mut self, count: usize) -> Result<Vec<f64>, Error> {
        let bytes = self.take(count.saturating_mul(8))?;
        let values: Vec<f64> = bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect();
        require(values.iter().all(|value| value.is_finite()), "it holds a number that is not finite")?;
        Ok(values)
    }

    fn real(&mut self) -> Result<f64, Error> {
        Ok(self.reals(1)?[0])
    }

    fn matrix(&mut self) -> Result<DMatrix<f64>, Error> {
        let (rows, columns) = (self.length()?, self.length()?);
        require(rows > 0 || columns == 0, "a matrix has no rows")?;
        Ok(DMatrix::from_vec(rows, columns, self.reals(rows.saturating_mul(columns))?))
    }

    fn any_section(&mut self) -> Result<([u8; 4], Self), Error> {
        let (tag, length) = (self.array()?, self.length()?);
        Ok((tag, Self(self.take(length)?)))
    }

    fn section(&mut self, expected: &[u8; 4]) -> Result<Self, Error> {
        let (tag, section) = self.any_section()?;
        require(tag == *expected, "a section is missing")?;
        Ok(section)
    }
}
