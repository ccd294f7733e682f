//! Results as text for people.

use serde_json::Value;
use sketchmix::nalgebra::DVectorView;
use sketchmix::{Comparison, Fit, Fitted, Kind, Model, Sweep};

/// Wider models are cut short; their JSON has every column.
const SHOWN_COLUMNS: usize = 16;

pub fn measure(kind: Kind) -> &'static str {
    if matches!(kind, Kind::KMeans | Kind::Pca) { "mean squared distance" } else { "mean log density" }
}

/// About five significant digits, and all those before the point.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size if (1e-3..1e20).contains(&size) => {
            format!("{value:.*}", (4.0 - size.log10().floor()).clamp(0.0, 5.0) as usize)
        }
        _ => format!("{value:.4e}"),
    }
}

/// Columns aligned to the right, except the first.
fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let cell = |(column, (cell, &width)): (usize, (&String, &usize))| {
        let cell = cell.replace(char::is_control, " ");
        if column == 0 { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
    };
    let line = |row: &Vec<String>| {
        row.iter().zip(&widths).enumerate().map(cell).collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn model(model: &Model) -> String {
    let shown = model.columns().len().min(SHOWN_COLUMNS);
    let row = |name: String, share: String, values: DVectorView<f64>| {
        [name, share].into_iter().chain(values.iter().take(shown).map(|&value| number(value))).collect()
    };
    let share = if model.kind() == Kind::Pca { "variance" } else { "weight" };
    let mut rows: Vec<Vec<String>> = vec![[&["component".into(), share.into()], &model.columns()[..shown]].concat()];
    for index in 0..model.components() {
        if let Some((weights, means)) = model.mixture() {
            rows.push(row(index.to_string(), format!("{:.4}", weights[index]), means.column(index)));
        }
        let mut detail = |name: String, values: DVectorView<f64>| rows.push(row(name, String::new(), values));
        match model.fitted() {
            Fitted::KMeans(_) => {}
            Fitted::Gaussian(mixture) => {
                detail("  deviation".into(), mixture.covariances.variances(index).map(f64::sqrt).as_view())
            }
            Fitted::Stable(mixture) => {
                detail(format!("  dispersion (alpha {:.3})", mixture.alphas[index]), mixture.dispersions.column(index))
            }
            Fitted::Gllim(gllim) => {
                for (target, name) in model.targets().iter().enumerate() {
                    let name = format!("  {name} = {} + slopes", number(gllim.intercepts[(target, index)]));
                    detail(name, gllim.slopes[index].row(target).transpose().as_view());
                }
            }
            Fitted::Pca(pca) => rows.push(row(
                format!("pc{}", index + 1),
                number(pca.explained_variance[index]),
                pca.components.column(index),
            )),
        }
    }
    let hidden = model.columns().len() - shown;
    aligned(&rows)
        + &if hidden > 0 { format!("\n({hidden} more columns are in the model's JSON)") } else { String::new() }
}

pub fn judgement(Fit { model, report, .. }: &Fit) -> String {
    let mut text = format!("{} with {} components from {} rows", model.kind(), model.components(), report.rows);
    if model.kind() != Kind::Pca {
        text += &format!(
            "; the decode leaves {:.2}% of the sketch unexplained, and noise alone is {:.2}%",
            100.0 * (1.0 - report.explained),
            100.0 * report.noise
        );
    }
    text + &report
        .estimated_score
        .map_or_else(String::new, |score| format!("; estimated {} {}", measure(model.kind()), number(score)))
}

pub fn sweep(sweep: &Sweep, measure: &str) -> String {
    let scores = sweep.scores.iter().map(|(count, score)| vec![count.to_string(), number(*score)]);
    let rows: Vec<_> = [vec!["k".into(), format!("estimated {measure}")]].into_iter().chain(scores).collect();
    let caveat = if sweep.is_clear { "" } else { " (a weak elbow: no k in this range stands out)" };
    format!("{}\nsuggested k: {}{caveat}", aligned(&rows), sweep.suggested)
}

pub fn comparison(comparison: &Comparison, level: f64) -> String {
    let Comparison { distance, noise, p_value, differs, columns, .. } = comparison;
    let verdict = if *differs { "the sketches differ" } else { "no difference beyond sampling noise" };
    let mut text = format!(
        "{verdict} (p = {p_value:.4}, level {level})\ndistance {}, noise level {}",
        number(*distance),
        number(*noise)
    );
    let mut rows = vec![["column that moved", "shift (sd)", "spread ratio", "z"].map(String::from).to_vec()];
    for column in columns.iter().filter(|column| column.moved) {
        rows.push(vec![
            column.name.clone(),
            format!("{:+.3}", column.shift),
            format!("{:.3}", column.spread_ratio),
            format!("{:.1}", column.z_score),
        ]);
    }
    if rows.len() > 1 {
        text += &format!("\n{}", aligned(&rows));
    } else if *differs {
        text += "\nno column's mean or spread moved: the change is in their shape or in how they relate";
    }
    text
}

pub fn facts(facts: &Value) -> String {
    fn plain(value: &Value) -> String {
        match value {
            Value::String(text) => text.replace(char::is_control, " "),
            Value::Array(items) if items.len() > SHOWN_COLUMNS => {
                format!("{} and {} more", plain(&items[..SHOWN_COLUMNS].into()), items.len() - SHOWN_COLUMNS)
            }
            Value::Array(ranges) if ranges.iter().all(Value::is_array) => {
                ranges.iter().map(|range| format!("{}:{}", range[0], range[1])).collect::<Vec<_>>().join(", ")
            }
            Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
            other => other.to_string(),
        }
    }
    let known = facts.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    known.map(|(name, value)| format!("{:<24}{}", name.replace('_', " "), plain(value))).collect::<Vec<_>>().join("\n")
}
