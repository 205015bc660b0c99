//! The workload's layers as a list, with the editor of the selected one.

use convlab_lab::convlab::{Geometry, Shape};
use convlab_lab::{Layer, text};
use eframe::egui::{Align, Checkbox, Label, Layout, RichText, Sides, Ui, vec2};
use egui_extras::Column;

use super::{editor, input};
use crate::selection::Selection;
use crate::setup::{Draft, Setup};
use crate::theme::Palette;
use crate::workbench::Workbench;
use crate::{widgets, words};

const EDITOR_WIDTH: f32 = 400.0;

pub fn show(ui: &mut Ui, bench: &mut Workbench) {
    widgets::page(ui, "layers", |ui, bottom| {
        heading(ui, bench);
        widgets::warnings(ui, &bench.setup.notes);
        widgets::skipped(ui, "Workload", &bench.setup.skipped);
        if bench.setup.layers.is_empty() {
            let advice = "Add one, choose a network, or open, drop or paste a workload.";
            return widgets::empty_state(ui, "No layers", advice, |_| {});
        }
        let list_width = ui.available_width() - EDITOR_WIDTH - ui.spacing().item_spacing.y;
        if list_width < 340.0 {
            list(ui, &mut bench.setup, &mut bench.selection, 190.0);
            return edit(ui, bench);
        }
        let height = bottom - ui.cursor().top();
        ui.horizontal_top(|ui| {
            ui.spacing_mut().item_spacing.x = ui.spacing().item_spacing.y;
            let column = Layout::top_down(Align::Min);
            ui.allocate_ui_with_layout(vec2(list_width, height), column, |ui| {
                list(ui, &mut bench.setup, &mut bench.selection, height);
            });
            ui.vertical(|ui| edit(ui, bench));
        });
    });
}

/// The layer in the editor: the selected one, or else the first.
fn current(setup: &Setup, selection: &Selection) -> usize {
    selection.position(&setup.layers).unwrap_or(0)
}

fn heading(ui: &mut Ui, Workbench { setup, selection, .. }: &mut Workbench) {
    let title = RichText::new(setup.title()).heading();
    Sides::new().shrink_left().truncate().show(
        ui,
        |ui| ui.label(title),
        |ui| {
            let before = setup.layers.len();
            if ui.button("Add layer").on_hover_text("Add a 3×3 layer at the end").clicked() {
                setup.layers.push(new_layer(before + 1));
                setup.mark_edited();
                selection.select(&setup.layers, before);
            }
            let any_on = setup.enabled().next().is_some();
            if before > 0 && ui.button(if any_on { "All off" } else { "All on" }).clicked() {
                let current = current(setup, selection);
                setup.layers.iter_mut().for_each(|draft| draft.enabled = !any_on);
                selection.select(&setup.layers, current);
                setup.mark_edited();
            }
        },
    );
}

fn new_layer(number: usize) -> Draft {
    let geometry = Geometry {
        input_channels: 64,
        output_channels: 64,
        input: [56; 2],
        kernel: [3; 2],
        padding: [1; 4],
        ..Geometry::default()
    };
    Layer::new(format!("layer{number}"), Shape::new(geometry).expect("these sizes are possible"))
        .into()
}

fn list(ui: &mut Ui, setup: &mut Setup, selection: &mut Selection, height: f32) {
    let mut current = current(setup, selection);
    if let Some(row) = input::arrow_target(ui, Some(current), setup.layers.len()) {
        selection.select(&setup.layers, row);
        current = row;
    }
    let (mut clicked, mut switched) = (None, false);
    let has_work = ui.available_width() > 480.0;
    let reveal = std::mem::take(&mut selection.reveal).then_some(current);
    widgets::table(ui, "layers", Some(height), reveal, |table| {
        let table = table.column(Column::exact(20.0)).column(Column::remainder().clip(true));
        let table = table.column(Column::exact(176.0).clip(true));
        let table = table.columns(Column::exact(90.0), has_work.into());
        let table = table.header(widgets::ROW_HEIGHT, |mut header| {
            for title in ["On", "Layer", "Input · channels · kernel"] {
                header.col(|ui| drop(ui.label(widgets::caption(title))));
            }
            if has_work {
                header.col(|ui| drop(widgets::right(ui, |ui| ui.label(widgets::caption("Work")))));
            }
        });
        table.body(|body| {
            body.rows(widgets::ROW_HEIGHT, setup.layers.len(), |mut row| {
                let index = row.index();
                let draft = &mut setup.layers[index];
                let shape = Shape::new(draft.geometry);
                row.set_selected(index == current);
                row.col(|ui| {
                    let switch = ui.add(Checkbox::without_text(&mut draft.enabled));
                    switched |= switch.accessible_name(format!("Run {}", draft.name)).changed();
                });
                row.col(|ui| {
                    let name = RichText::new(words::counted_name(&draft.name, draft.count));
                    let name = Label::new(if draft.enabled { name } else { name.weak() });
                    let pass = |ui: &mut Ui| {
                        if let Some(gradient) = draft.pass.name().strip_prefix("backward-") {
                            let tag = ui.label(widgets::caption(format!("bwd {gradient}")));
                            tag.on_hover_text(draft.pass.name());
                        }
                    };
                    Sides::new().shrink_left().truncate().show(ui, |ui| ui.add(name), pass);
                });
                row.col(|ui| {
                    match &shape {
                        Ok(shape) => ui.weak(summary(shape)),
                        Err(_) => ui.colored_label(Palette::of(ui).error, "Impossible"),
                    };
                });
                if has_work {
                    let work = shape.map_or_default(|shape| words::flops(shape.flops()));
                    row.col(|ui| drop(widgets::right(ui, |ui| ui.weak(work))));
                }
                if row.response().clicked() {
                    clicked = Some(index);
                }
            });
        });
    });
    if switched {
        setup.mark_edited();
        // The switch may have changed its place among its twins. The list is not to scroll.
        selection.select(&setup.layers, current);
        selection.reveal = false;
    }
    if let Some(index) = clicked {
        selection.select(&setup.layers, index);
    }
}

fn summary(shape: &Shape) -> String {
    let Geometry {
        input: [height, width],
        kernel: [rows, columns],
        input_channels,
        output_channels,
        ..
    } = **shape;
    format!("{height}×{width} · {input_channels}→{output_channels} · {rows}×{columns}")
}

fn edit(ui: &mut Ui, bench: &mut Workbench) {
    let index = current(&bench.setup, &bench.selection);
    let mut draft = bench.setup.layers[index].clone();
    let (duplicate, remove) = widgets::card(ui, |ui| {
        editor::show(ui, &mut draft);
        // A logged time is that of the logged sizes and pass.
        let old = &bench.setup.layers[index];
        draft.logged.take_if(|_| (draft.geometry, draft.pass) != (old.geometry, old.pass));
        ui.add_space(2.0);
        ui.horizontal(|ui| (ui.button("Duplicate").clicked(), ui.button("Remove").clicked())).inner
    });
    let mut selected = index;
    if remove {
        let mut setup = bench.setup.clone();
        setup.layers.remove(index);
        selected = index.min(setup.layers.len().saturating_sub(1));
        bench.replace_setup(format!("Removed {}.", text::excerpt(&draft.name)), setup);
    } else if duplicate {
        selected += 1;
        bench
            .setup
            .layers
            .insert(selected, Draft { name: format!("{}_copy", draft.name), ..draft });
    } else if draft != bench.setup.layers[index] {
        bench.setup.layers[index] = draft;
    } else {
        return;
    }
    bench.setup.mark_edited();
    bench.selection.select(&bench.setup.layers, selected);
}
