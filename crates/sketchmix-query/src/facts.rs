//! What a sketch says of itself.

use serde_json::{Value, json};
use sketchmix_privacy::Guarantee;
use sketchmix_sketch::{FORMAT_VERSION, Sketch};

/// A sketch's counts, plan and guarantee, as `docs/format.md` lists them. `with_values` adds its frequencies and mean features.
pub fn describe(sketch: &Sketch, with_values: bool) -> Value {
    let plan = sketch.plan();
    let mut facts = json!({
        "version": FORMAT_VERSION,
        "rows": sketch.rows(),
        "skipped": sketch.sums().skipped,
        "weight": sketch.weight(),
        "columns": plan.columns,
        "size": plan.frequencies.size(),
        "layout": plan.frequencies.layout().name(),
        "sketched_directions": plan.frequencies.dimension(),
        "planned_k": plan.components,
        "standardize": plan.standardize,
        "plan_fitted_to_rows": plan.fitted_to_rows,
        "fingerprint": format!("{:016x}", sketch.fingerprint()),
    });
    if let Some(terms) = &plan.terms {
        facts["private_plan"] = true.into();
        (facts["plan_epsilon"], facts["plan_delta"]) =
            (json!(terms.budget.map(|budget| budget.0)), json!(terms.budget.map(|budget| budget.1)));
        facts["bounds"] = json!(Some(&terms.bounds).filter(|bounds| !bounds.is_empty()));
    }
    if let Value::Object(guarantee) = json!(Guarantee::of(sketch)) {
        facts["skipped"] = Value::Null;
        guarantee.into_iter().for_each(|(name, value)| facts[name] = value);
    }
    if with_values {
        let (frequencies, values) = (plan.frequencies_in_input_units(), sketch.values());
        facts["origin"] = json!(plan.origin);
        facts["frequencies"] = frequencies.as_slice().chunks_exact(plan.columns.len()).collect();
        facts["real"] = values.iter().map(|value| value.re).collect();
        facts["imag"] = values.iter().map(|value| value.im).collect();
    }
    facts
}
