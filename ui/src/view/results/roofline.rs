//! Each layer's rate against its work per byte, under the measured peak and bandwidth.

use std::collections::HashSet;

use convlab_lab::{Measurement, text};
use eframe::egui::Ui;
use egui_plot::{AxisHints, GridMark, Line, PlotPoint, Points};

use super::memo::memo;
use super::plot;
use super::sheet::{self, Sheet, Side};
use crate::theme::Palette;
use crate::{widgets, words};

/// A cell is about as large as a dot, or smaller.
const CELLS_A_DECADE: f64 = 100.0;

/// Both axes hold logarithms. Returns the layer that was clicked.
pub fn show<'a>(
    ui: &mut Ui,
    sheet: &Sheet,
    side: &Side<'a>,
    selected: Option<&Measurement>,
) -> Option<&'a Measurement> {
    let (peak, bandwidth) =
        (side.run.peak?.all_threads_gflops, side.run.bandwidth?.all_threads_gbps);
    let palette = Palette::of(ui);
    let place = |layer: &Measurement| {
        let shape = layer.shape()?;
        let point = [shape.flops() / sheet::tensor_bytes(&shape), layer.gflops].map(f64::log10);
        point.iter().all(|it| it.is_finite()).then_some(point)
    };
    let layers = &side.run.report.layers;
    let points = memo(ui, sheet.version.clone(), || {
        let points = layers.iter().zip(0..).filter_map(|(it, index)| Some((place(it)?, index)));
        // Of thousands of dots, most would hide under others.
        let mut taken = HashSet::new();
        let is_free = |(point, _): &([f64; 2], usize)| {
            taken.insert(point.map(|it| (it * CELLS_A_DECADE) as i32))
        };
        Vec::from_iter(points.filter(is_free))
    });
    let ridge = [peak / bandwidth, peak].map(f64::log10);
    let [[left, right], [bottom, top]] = [0, 1].map(|axis| {
        let values = points.iter().map(|point| point.0[axis]);
        let least = values.clone().fold(ridge[axis] - 0.5, f64::min);
        [least - 0.15, values.fold(ridge[axis], f64::max) + 0.15]
    });
    let axes = [(AxisHints::new_x(), "FLOP per byte"), (AxisHints::new_y(), "effective GFLOP/s")];
    let axes = axes.map(|(axis, unit)| {
        let number = |mark: GridMark| (10_f64.powf(mark.value) * 1e4).round() / 1e4;
        axis.label(widgets::caption(unit)).formatter(move |mark, _| number(mark).to_string())
    });
    let chart = plot::still(ui, side.label, 240.0, axes)
        .x_grid_spacer(move |_| marks(left, right))
        .y_grid_spacer(move |_| marks(bottom, top));
    let shown = chart.show(ui, |chart| {
        chart.set_plot_bounds_x(left..=right);
        chart.set_plot_bounds_y(bottom..=top);
        let roof = vec![[left, left + bandwidth.log10()], ridge, [right, ridge[1]]];
        chart.line(Line::new("", roof).color(palette.weak).width(2.0).allow_hover(false));
        let mut dots = |places: Vec<[f64; 2]>, radius: f32, color| {
            chart.points(Points::new("", places).radius(radius).color(color).allow_hover(false));
        };
        dots(Vec::from_iter(selected.and_then(place)), 7.0, palette.text);
        dots(points.iter().map(|point| point.0).collect(), 4.0, side.color);
    });
    ui.label(widgets::caption(format!(
        "Each dot is a layer: point at it for its name. The roof is {} GB/s from memory, then {} \
         GFLOP/s, both measured. Bytes count each tensor once. A layer that stays in the caches, or \
         runs Winograd, can pass the roof.",
        text::number(bandwidth),
        text::number(peak)
    )));

    let response = shown.response.accessible_name("Roofline of the layers");
    let pointer = response.hover_pos().or(response.interact_pointer_pos())?;
    let distances = points.iter().map(|&([x, y], index)| {
        (
            shown.transform.position_from_point(&PlotPoint::new(x, y)).distance(pointer),
            &layers[index],
        )
    });
    let (_, layer) = distances.filter(|it| it.0 < 16.0).min_by(|a, b| a.0.total_cmp(&b.0))?;
    let name = words::counted_name(&layer.name, layer.count);
    let tip = format!("{name}: {} GFLOP/s", text::number(layer.gflops));
    response.on_hover_text_at_pointer(tip).clicked().then_some(layer)
}

/// Marks at 1 and 3 times each power of ten.
fn marks(from: f64, to: f64) -> Vec<GridMark> {
    let values = (-4..8).flat_map(|power| [0.0, 3_f64.log10()].map(|it| it + f64::from(power)));
    let shown = values.filter(|value| (from..=to).contains(value));
    shown.map(|value| GridMark { value, step_size: 0.5 }).collect()
}
