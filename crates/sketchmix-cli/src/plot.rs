//! SVG figures of a model and of a sweep.

use crate::args;
use crate::destination::{Destination, Format};
use crate::failure::Failure;
use crate::options::open;
use crate::output::write_to;
use crate::tables::number;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use sketchmix::nalgebra::{DMatrix, Matrix2, Vector2};
use sketchmix::{Fitted, Model, Sweep, load_model};
use std::ops::Range;
use std::path::Path;

const SHOWN_ROWS: usize = 3000;
const COLOURS: [u32; 10] =
    [0x1f77b4, 0xe8710a, 0x2ca02c, 0xd62728, 0x9467bd, 0x8c564b, 0xd957b0, 0x5f6b76, 0xa3a400, 0x0fa9bb];

type Point = (f64, f64);
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

fn colour(index: usize) -> RGBColor {
    let [_, red, green, blue] = COLOURS[index % COLOURS.len()].to_be_bytes();
    RGBColor(red, green, blue)
}

/// Frames what `draw` adds, and writes the file.
fn figure(
    path: &Path,
    title: &str,
    [x, y]: [(&str, Range<f64>); 2],
    draw: impl FnOnce(&mut Chart) -> Drawn,
) -> Result<(), Failure> {
    let mut svg = String::new();
    let render = || {
        let area = SVGBackend::with_string(&mut svg, (800, 520)).into_drawing_area();
        area.fill(&WHITE)?;
        let mut builder = ChartBuilder::on(&area);
        builder.caption(title, ("sans-serif", 20)).margin(16).x_label_area_size(44).y_label_area_size(76);
        let mut chart = builder.build_cartesian_2d(x.1, y.1)?;
        let tick = |value: &f64| {
            let text = number(if value.abs() < 1e-14 { 0.0 } else { *value });
            if text.contains('.') && !text.contains('e') {
                text.trim_end_matches('0').trim_end_matches('.').into()
            } else {
                text
            }
        };
        let [x_name, y_name] = [x.0, y.0].map(|name| name.replace(char::is_control, " "));
        let mut mesh = chart.configure_mesh();
        mesh.x_desc(x_name)
            .y_desc(y_name)
            .x_label_formatter(&tick)
            .y_label_formatter(&tick)
            .label_style(("sans-serif", 15));
        mesh.max_light_lines(0).bold_line_style(BLACK.mix(0.07)).draw()?;
        draw(&mut chart)?;
        area.present()
    };
    render().map_err(std::io::Error::other)?;
    write_to(Some(path), |file| Ok(file.write_all(svg.as_bytes())?))
}

/// A range that holds all of `required` and all but the extremes of `values`.
fn span(mut values: Vec<f64>, required: impl Iterator<Item = f64>) -> Range<f64> {
    values.sort_by(f64::total_cmp);
    let cut = values.len() / 200;
    let ends = [values.get(cut), values.iter().rev().nth(cut)].into_iter().flatten().copied().chain(required);
    let (low, high) =
        ends.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value.max(-1e150)), high.max(value.min(1e150))));
    let margin = if high > low { 0.07 * (high - low) } else { 1.0 }.max(1e-9 * high.abs());
    low - margin..high + margin
}

pub fn sweep(sweep: &Sweep, measure: &str, path: &Path) -> Result<(), Failure> {
    let points: Vec<Point> = sweep.scores.iter().map(|&(count, score)| (count as f64, score)).collect();
    let axes = [
        ("k", span(Vec::new(), points.iter().map(|point| point.0))),
        (measure, span(Vec::new(), points.iter().map(|point| point.1))),
    ];
    figure(path, &format!("Estimated score by k; {} is suggested", sweep.suggested), axes, |chart| {
        chart.draw_series(LineSeries::new(points.iter().copied(), colour(0).stroke_width(2)))?;
        let style = |point: Point| if point.0 == sweep.suggested as f64 { (7, colour(3)) } else { (4, colour(0)) };
        chart
            .draw_series(points.iter().map(|&point| Circle::new(point, style(point).0, style(point).1.filled())))
            .map(drop)
    })
}

/// A model's components over all its columns.
struct Components {
    means: DMatrix<f64>,
    /// Gaussians with the components' spreads, if they have any.
    spreads: Option<sketchmix::models::Covariances>,
}

impl Components {
    fn of(model: &Model) -> Self {
        let (means, spreads) = match model.fitted() {
            Fitted::KMeans(centres) => (centres.means.clone(), None),
            Fitted::Gaussian(mixture) => (mixture.means.clone(), Some(mixture.covariances.clone())),
            Fitted::Stable(mixture) => {
                (mixture.means.clone(), Some(sketchmix::models::Covariances::Diagonal(mixture.dispersions.clone())))
            }
            Fitted::Gllim(gllim) => (gllim.joint().means, Some(gllim.joint().covariances)),
            Fitted::Pca(pca) => (DMatrix::zeros(pca.components.ncols(), 0), None),
        };
        Self { means, spreads }
    }

    /// The outline at two deviations.
    fn outline(&self, component: usize, [x, y]: [usize; 2]) -> Vec<Point> {
        let Some(spreads) = &self.spreads else { return Vec::new() };
        let entry = |row: usize, column: usize| match spreads {
            sketchmix::models::Covariances::Diagonal(variances) => {
                variances[(row, component)] * f64::from(row == column)
            }
            sketchmix::models::Covariances::Full(matrices) => matrices[component][(row, column)],
        };
        let Some(factor) = Matrix2::new(entry(x, x), entry(x, y), entry(y, x), entry(y, y) * (1.0 + 1e-9)).cholesky()
        else {
            return Vec::new();
        };
        let point = |step: i32| {
            let angle = f64::from(step) * std::f64::consts::TAU / 64.0;
            let offset = factor.l() * Vector2::new(angle.cos(), angle.sin()) * 2.0;
            (self.means[(x, component)] + offset.x, self.means[(y, component)] + offset.y)
        };
        (0..=64).map(point).collect()
    }

    /// The column along which the means are furthest apart for its spread, then the one that adds most to it.
    fn best_axes(&self, rows: &DMatrix<f64>) -> [usize; 2] {
        let width = self.means.nrows();
        if self.means.ncols() < 2 {
            return [0, 1.min(width - 1)];
        }
        let mut scaled = self.means.clone();
        for (mut means, values) in scaled.row_iter_mut().zip(rows.row_iter()) {
            means.add_scalar_mut(-means.mean());
            means /= (values.variance() + means.variance()).sqrt().max(f64::MIN_POSITIVE);
        }
        let widest = |scaled: &DMatrix<f64>, other: usize| {
            (0..width)
                .filter(|&row| row != other)
                .max_by(|&a, &b| scaled.row(a).norm().total_cmp(&scaled.row(b).norm()))
                .unwrap_or(0)
        };
        let first = widest(&scaled, width);
        let direction = scaled.row(first) / scaled.row(first).norm().max(f64::MIN_POSITIVE);
        scaled -= &scaled * direction.transpose() * direction;
        let second = widest(&scaled, first);
        [first.min(second), first.max(second)]
    }
}

/// Up to [`SHOWN_ROWS`] complete rows from across the inputs, or else from the model, row-major.
fn shown_rows(model: &Model, arguments: &args::Plot, seed: u64) -> Result<Vec<f64>, Failure> {
    if arguments.inputs.is_empty() {
        return Ok(model.sampler(seed)?.draw(SHOWN_ROWS).0);
    }
    let options = arguments.reading.options(Some(model.all_columns()));
    let (mut source, mut kept) = (open(&arguments.inputs, &options, false)?, Vec::new());
    let (width, mut stride, mut seen) = (source.columns().len(), 1, 0);
    // Every other row is dropped whenever there are too many, which thins any length of input evenly.
    while let Some(batch) = source.next_batch()? {
        for row in batch.values.into_f64().chunks_exact(width).filter(|row| row.iter().all(|value| value.is_finite())) {
            if seen % stride == 0 {
                kept.extend_from_slice(row);
            }
            seen += 1;
            if kept.len() > SHOWN_ROWS * width {
                kept = kept.chunks_exact(width).step_by(2).flatten().copied().collect();
                stride *= 2;
            }
        }
    }
    if kept.is_empty() { Err(Failure::NothingToDraw) } else { Ok(kept) }
}

pub fn model(arguments: args::Plot, seed: u64) -> Result<(), Failure> {
    Destination::file(Some(&arguments.output), Format::Figure)?
        .apart_from_rows(&arguments.inputs)?
        .apart_from([&arguments.model])?;
    let model = load_model(&arguments.model)?;
    let (mut values, mut names, components) =
        (shown_rows(&model, &arguments, seed)?, model.all_columns(), Components::of(&model));
    let labels = if model.mixture().is_some() {
        model.predict(
            &values
                .chunks_exact(names.len())
                .flat_map(|row| &row[..model.columns().len()])
                .copied()
                .collect::<Vec<_>>(),
        )?
    } else {
        (values, names) =
            (model.transform(&values)?, (1..=model.components()).map(|index| format!("pc{index}")).collect());
        vec![0; values.len() / names.len()]
    };
    let rows = DMatrix::from_vec(names.len(), labels.len(), values);
    let position = |axis: &String| {
        names
            .iter()
            .position(|name| name == axis)
            .ok_or_else(|| Failure::Usage(format!("the model has no column '{axis}'")))
    };
    let [x, y] = match &arguments.axes[..] {
        [] if model.targets().is_empty() => components.best_axes(&rows),
        [] => [0, model.columns().len()],
        [x, y] => [position(x)?, position(y)?],
        _ => return Failure::usage("--axes takes two column names"),
    };

    // A single column is spread out by row order.
    let height = |index: usize| if x == y { index as f64 / labels.len() as f64 } else { rows[(y, index)] };
    let points: Vec<Point> = (0..labels.len()).map(|index| (rows[(x, index)], height(index))).collect();
    let centres: Vec<Point> =
        components.means.column_iter().map(|mean| (mean[x], if x == y { 0.5 } else { mean[y] })).collect();
    let range = |of: fn(&Point) -> f64| span(points.iter().map(of).collect(), centres.iter().map(of));
    let (across, up) = (range(|point| point.0), range(|point| point.1));
    let inside = |point: &Point| across.contains(&point.0) && up.contains(&point.1);
    let source = if arguments.inputs.is_empty() { "draws from the model" } else { "rows" };
    let title = format!("{}, {} components, over {} {source}", model.kind(), model.components(), points.len());
    let axes =
        [(&names[x][..], across.clone()), (if x == y { "position among the rows" } else { &names[y] }, up.clone())];
    figure(&arguments.output, &title, axes, |chart| {
        let dots = points.iter().zip(&labels).filter(|(point, _)| inside(point));
        chart.draw_series(
            dots.map(|(&point, &label)| Circle::new(point, 2, colour(label as usize).mix(0.4).filled())),
        )?;
        for index in (0..centres.len()).filter(|_| x != y) {
            for arc in components.outline(index, [x, y]).split(|point| !inside(point)).filter(|arc| arc.len() > 1) {
                chart.draw_series(LineSeries::new(arc.iter().copied(), colour(index).stroke_width(2)))?;
            }
        }
        let marker = |(index, &centre): (usize, &Point)| {
            let label = Text::new(index.to_string(), (9, -16), ("sans-serif", 18, FontStyle::Bold));
            EmptyElement::at(centre)
                + Circle::new((0, 0), 7, BLACK.filled())
                + Circle::new((0, 0), 5, colour(index).filled())
                + label
        };
        chart.draw_series(centres.iter().enumerate().map(marker)).map(drop)
    })
}
