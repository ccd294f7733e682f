//! Principal components from a sketch's moments.

use nalgebra::{DMatrix, DVector};
use sketchmix_density::algebra::{factorise, scale_rows};
use sketchmix_density::{Refusal, scaled_covariance};
use sketchmix_models::Pca;
use sketchmix_sketch::Sketch;

/// Exact where the sketch has all second moments. Otherwise it has the covariance times the plan's
/// basis, and Nyström's formula completes that, gaining half a power iteration on the basis.
pub(crate) fn principal_components(
    sketch: &Sketch,
    count: usize,
    scales: Option<DVector<f64>>,
) -> Result<Pca, Refusal> {
    let (plan, moments) = (sketch.plan(), sketch.moments());
    let units = DVector::from_column_slice(&plan.scales);
    let factors = scales.as_ref().map_or_else(|| units.clone(), |scales| units.component_div(scales));
    let cross = scaled_covariance(sketch);
    let (directions, variances) = match plan.moment_basis() {
        None => {
            let eigen = cross.component_mul(&(&factors * factors.transpose())).symmetric_eigen();
            (eigen.eigenvectors, eigen.eigenvalues)
        }
        Some(basis) => {
            let spread = scale_rows(&cross * factorise(&basis.tr_mul(&cross)).1, factors.as_slice());
            if spread.ncols() < count {
                return Err(Refusal::FewDirections { held: spread.ncols(), components: count });
            }
            let eigen = (spread.transpose() * &spread).symmetric_eigen();
            (spread * eigen.eigenvectors, eigen.eigenvalues)
        }
    };
    let mut order: Vec<usize> = (0..variances.len()).collect();
    order.sort_by(|&a, &b| variances[b].total_cmp(&variances[a]));
    let mut components: DMatrix<f64> = directions.select_columns(&order[..count]);
    for mut component in components.column_iter_mut() {
        component /= component.norm() * component[component.iamax()].signum();
    }
    let rows = sketch.effective_rows().max(2.0);
    let explained_variance =
        variances.select_rows(&order[..count]).map(|variance| variance.max(0.0) * rows / (rows - 1.0));
    Ok(Pca::new(moments.mean().component_mul(&units), components, explained_variance, scales))
}
