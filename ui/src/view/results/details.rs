//! All that is known of the selected layer, under the results.

use convlab_lab::text;
use eframe::egui::{Label, RichText, Sides, Ui};

use super::sheet::{self, Sheet};
use crate::selection::Selection;
use crate::theme::Palette;
use crate::{widgets, words};

/// Returns whether the user asks to edit the layer, which is offered if the setup has it.
pub fn show(ui: &mut Ui, sheet: &Sheet, selection: &mut Selection, editable: bool) -> bool {
    let Some(row) = selection.position(&sheet.rows) else { return false };
    let layer = sheet.rows[row].layer;
    let edit = widgets::strip(ui, "details", Palette::of(ui).surface, |ui| {
        ui.spacing_mut().item_spacing.y = 4.0;
        let title = format!("Layer {}: {}", row + 1, words::counted_name(&layer.name, layer.count));
        let (_, edit) = Sides::new().shrink_left().truncate().show(
            ui,
            |ui| ui.label(widgets::strong(title)),
            |ui| {
                if ui.button("Close").clicked() {
                    *selection = Selection::default();
                }
                editable && ui.button("Edit layer").clicked()
            },
        );
        let code = |text: &str| {
            Label::new(RichText::new(text::printable(text)).monospace()).selectable(true)
        };
        ui.add(code(&layer.problem));
        for (side, result) in sheet.results(row) {
            let mut facts = vec![
                format!(
                    "{} over {} runs",
                    sheet::time_with_spread(result.seconds, result.spread),
                    result.runs
                ),
                format!("{} GFLOP/s", text::number(result.gflops)),
            ];
            facts.extend(
                side.percent_of_peak(result.gflops).map(|percent| format!("{percent:.0}% of peak")),
            );
            facts.extend(result.error.map(|error| format!("error {}", text::error(error))));
            facts.push(format!(
                "{} packed in {}",
                text::bytes(result.packed_bytes),
                text::seconds(result.packing_seconds)
            ));
            let new_weights = result.set_weights_seconds.map(text::seconds);
            facts.extend(new_weights.map(|time| format!("new weights in {time}")));
            facts.push(format!("{} scratch", text::bytes(result.scratch_bytes)));
            // A line breaks only between two facts.
            let facts: Vec<_> = facts.iter().map(|fact| fact.replace(' ', "\u{a0}")).collect();
            widgets::keyed(ui, side.color, |ui| {
                ui.add(code(&result.config));
                ui.label(widgets::caption(facts.join(" · ")));
            });
        }
        edit
    });
    selection.reveal |= edit;
    edit
}
