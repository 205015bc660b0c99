//! The few figures that sum the results up.

use convlab_lab::{Measurement, text};
use eframe::egui::{Color32, Label, RichText, Ui};

use super::sheet::{Sheet, Side};
use crate::theme::{self, Palette};
use crate::{widgets, words};

const MISSING: &str = "–";

#[derive(Default)]
struct Figure {
    title: String,
    key: Option<Color32>,
    value: String,
    is_alarming: bool,
    notes: [String; 2],
}

pub fn show(ui: &mut Ui, sheet: &Sheet, is_live: bool) {
    // Both totals are of the layers that both sides have, so a finished side's is partial too.
    let is_growing = is_live && sheet.sides.iter().any(|side| side.run.report.partial);
    let mut figures: Vec<Figure> = sheet.sides.iter().map(|side| time(side, is_growing)).collect();
    match &sheet.sides[..] {
        [first, second] => figures.push(ratio(sheet, [first.label, second.label])),
        sides => figures.extend([rate(&sides[0]), slowest(&sides[0])]),
    }
    figures.push(verification(sheet));
    let across = if ui.available_width() < 720.0 { 2 } else { 4 };
    for row in figures.chunks(across) {
        ui.scope(|ui| {
            ui.spacing_mut().item_spacing.x = ui.spacing().item_spacing.y;
            ui.columns(across, |columns| {
                columns.iter_mut().zip(row).for_each(|(ui, figure)| figure.show(ui));
            });
        });
    }
}

impl Figure {
    fn show(&self, ui: &mut Ui) {
        let palette = Palette::of(ui);
        let color = if self.is_alarming { palette.error } else { palette.text };
        widgets::card(ui, |ui| {
            ui.spacing_mut().item_spacing = [6.0, 2.0].into();
            ui.spacing_mut().interact_size.y = 16.0;
            ui.horizontal(|ui| {
                self.key.iter().for_each(|&key| widgets::swatch(ui, key));
                ui.add(Label::new(RichText::new(&self.title).weak()).truncate());
            });
            ui.add(
                Label::new(RichText::new(&self.value).font(theme::bold(24.0)).color(color))
                    .truncate(),
            );
            for note in &self.notes {
                ui.add(Label::new(widgets::caption(note)).truncate());
            }
        });
    }
}

fn time(side: &Side, is_growing: bool) -> Figure {
    let (total, report) = (side.total, &side.run.report);
    let has_layers = !report.layers.is_empty();
    let so_far = if is_growing { " so far" } else { "" };
    let rate = format!("± {:.1}% · {} GFLOP/s", 100.0 * total.spread, text::number(total.gflops));
    Figure {
        title: format!("{} time{so_far}", side.label),
        key: Some(side.color),
        value: if has_layers { text::seconds(total.seconds) } else { MISSING.into() },
        notes: [
            if has_layers { rate } else { "No layer measured".into() },
            words::machine(&report.machine),
        ],
        ..Figure::default()
    }
}

fn rate(side: &Side) -> Figure {
    let title = "Share of FMA peak".to_owned();
    match (side.run.peak, side.percent_of_peak(side.total.gflops)) {
        (Some(peak), Some(percent)) => Figure {
            title,
            value: format!("{percent:.0}%"),
            notes: [
                format!("of {} GFLOP/s, measured", text::number(peak.all_threads_gflops)),
                "Winograd can pass 100%".into(),
            ],
            ..Figure::default()
        },
        _ => missing(title, ["The peak is measured", "when a run here finishes"]),
    }
}

fn slowest(side: &Side) -> Figure {
    let title = "Costliest layer".to_owned();
    let Some(layer) = side.costliest() else {
        return missing(title, ["No layer measured", ""]);
    };
    let seconds = layer.network_seconds();
    let name = words::counted_name(&layer.name, layer.count);
    let share = format!("{:.0}% of the total", 100.0 * seconds / side.total.seconds);
    Figure { title, value: text::seconds(seconds), notes: [name, share], ..Figure::default() }
}

fn ratio(sheet: &Sheet, [first, second]: [&str; 2]) -> Figure {
    let title = format!("{second} ÷ {first}");
    let Some(ratio) = sheet.ratio else { return missing(title, ["No layer is in both", ""]) };
    let verdict = match ratio.value {
        _ if ratio.is_noise() => "Within the noise".to_owned(),
        1.0.. => format!("{second} is slower"),
        _ => format!("{second} is faster"),
    };
    let notes = [format!("± {:.2}", ratio.value * ratio.spread), verdict];
    Figure { title, value: format!("{:.2}×", ratio.value), notes, ..Figure::default() }
}

fn verification(sheet: &Sheet) -> Figure {
    let title = "Verified".to_owned();
    let layers = sheet.sides.iter().flat_map(|side| &side.run.report.layers);
    let Some(worst) = Measurement::worst_error(layers.clone()) else {
        return missing(title, ["No layer was checked", ""]);
    };
    let passed = layers.clone().filter(|layer| layer.error.is_some() && !layer.failed()).count();
    Figure {
        title,
        value: match layers.clone().count() {
            // Twice such a number is too wide for a phone.
            all @ 1000.. if passed == all => format!("All {all}"),
            all => format!("{passed} of {all}"),
        },
        is_alarming: layers.clone().any(|layer| layer.failed()),
        notes: [format!("Worst error {}", text::error(worst)), "against an f64 reference".into()],
        ..Figure::default()
    }
}

fn missing(title: String, notes: [&str; 2]) -> Figure {
    Figure { title, value: MISSING.into(), notes: notes.map(String::from), ..Figure::default() }
}
