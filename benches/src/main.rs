//! Times the library for `benches/python/speed.py`, and prints JSON.

use serde_json::{Map, Value};
use sketchmix::io::{ReadOptions, Source, Values};
use sketchmix::{Kind, Layout, Learner, Real, Rows, Sketcher};
use sketchmix_benches::{clusters, sketch_of};
use sketchmix_simd::{Isa, Simd, dispatch, prelude::*};
use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

/// A row's multiply-adds at d = 10 and P = Q = 32: 4·P·Q + (P + Q)·(d + 14).
const OPERATIONS: f64 = 5632.0;
const SIZE: usize = 2048;

/// The least time of up to `repeats` runs, which stop after two seconds.
fn least_seconds<R>(repeats: usize, mut work: impl FnMut() -> R) -> f64 {
    let once = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed().as_secs_f64()
    };
    let began = Instant::now();
    (0..repeats).take_while(|_| began.elapsed().as_secs() < 2).map(once).fold(f64::INFINITY, f64::min)
}

/// Runs independent chains of multiply-adds in registers, and returns how many it did.
#[inline(always)]
fn multiply_adds<S: Simd>(simd: S) -> usize {
    const STEPS: usize = 2_000_000;
    let (factor, mut chains) = (S::f32s::splat(simd, black_box(0.999)), [S::f32s::splat(simd, 0.0); 12]);
    chains.iter_mut().for_each(|chain| *chain = S::f32s::splat(simd, black_box(1.0)));
    for _ in 0..STEPS {
        for chain in &mut chains {
            *chain = chain.mul_add(factor, factor);
        }
    }
    black_box(chains.iter().fold(0.0, |sum, chain| sum + chain.reduce_sum()));
    STEPS * chains.len() * S::f32s::LEN
}

/// Billions of features a second.
fn kernels() -> Result<Map<String, Value>, Box<dyn Error>> {
    let (values, mut rates) = (clusters(400_000, 10, 10), Map::new());
    let narrow: Vec<f32> = values.iter().map(|&value| value as f32).collect();
    let rate = |layout, isa, threads| -> Result<Value, Box<dyn Error>> {
        let mut sketch = sketch_of(&values, SIZE, layout);
        let (sketcher, pool) =
            (Sketcher::new(&sketch).with_isa(isa), rayon::ThreadPoolBuilder::new().num_threads(threads).build()?);
        let seconds = pool.install(|| least_seconds(9, || sketcher.add(&mut sketch, &narrow, None)));
        Ok((400_000.0 * SIZE as f64 / seconds / 1e9).into())
    };
    for (name, isa) in Isa::available().into_iter().rev().take(2) {
        let mut count = 0;
        let seconds = least_seconds(9, || count = dispatch!(isa.level(), simd => multiply_adds(simd)));
        rates.insert(format!("roofline, {name}"), (count as f64 / seconds / OPERATIONS * SIZE as f64 / 1e9).into());
        for (layout, layout_name) in Layout::ALL {
            rates.insert(format!("{layout_name}, {name}"), rate(layout, isa, 1)?);
        }
    }
    rates.insert("product on two cores".into(), rate(Layout::Product, Isa::best(), 2)?);
    Ok(rates)
}

/// Seconds to sketch or to fit a file's rows, once they are in memory in their own precision.
fn learn(job: &str, file: &str, components: usize, kind: Kind) -> Result<Map<String, Value>, Box<dyn Error>> {
    let mut source = Source::open(&[file.into()], &ReadOptions::default())?;
    let (mut narrow, mut wide) = (Vec::new(), Vec::new());
    while let Some(batch) = source.next_batch()? {
        match batch.values {
            Values::F32(values) => narrow.extend(values),
            Values::F64(values) => wide.extend(values),
        }
    }
    let targets = (kind == Kind::Gllim).then_some("x0");
    let (width, learner) = (source.columns().len(), Learner::new(components).model(kind).targets(targets));
    let seconds = match wide.is_empty() {
        true => time(job, &learner, &Rows::new(&narrow, width)?),
        false => time(job, &learner, &Rows::new(&wide, width)?),
    };
    Ok(Map::from_iter([("seconds".into(), seconds?.into())]))
}

fn time<T: Real>(job: &str, learner: &Learner, rows: &Rows<T>) -> Result<f64, sketchmix::Error> {
    let mut outcome = Ok(());
    let seconds = least_seconds(5, || {
        outcome = if job == "fit" { learner.fit(rows).map(drop) } else { learner.sketch(rows, None).map(drop) };
    });
    outcome.map(|()| seconds)
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let results = match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["kernels"] => kernels()?,
        [job @ ("sketch" | "fit"), file, components, kind] => learn(job, file, components.parse()?, kind.parse()?)?,
        _ => return Err("usage: sketchmix-benches kernels | (sketch | fit) FILE K MODEL".into()),
    };
    println!("{}", Value::Object(results));
    Ok(())
}
