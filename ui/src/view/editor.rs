//! The fields of one layer, under its diagram, its work and its memory.

use convlab_lab::convlab::{Geometry, Shape};
use convlab_lab::{Layer, Pass, text};
use eframe::egui::{DragValue, TextEdit, Ui, vec2};

use super::diagram;
use crate::setup::Draft;
use crate::widgets::{self, Choice};
use crate::words;

/// A row of numbers.
struct Field {
    name: &'static str,
    help: &'static str,
    /// What each number is, where there are several.
    parts: &'static [&'static str],
    values: fn(&mut Geometry) -> Vec<&mut usize>,
}

const AXES: &[&str] = &["height", "width"];

const FIELDS: [Field; 8] = [
    Field {
        name: "Images",
        help: "The layer's own batch",
        parts: &[""],
        values: |it| vec![&mut it.batch],
    },
    Field {
        name: "Channels",
        help: "Input and output channels, over all groups",
        parts: &["in", "out"],
        values: |it| vec![&mut it.input_channels, &mut it.output_channels],
    },
    Field {
        name: "Groups",
        help: "Independent slices of the channels. As many groups as channels make a depthwise layer.",
        parts: &[""],
        values: |it| vec![&mut it.groups],
    },
    Field {
        name: "Input",
        help: "Height and width. A 1-D layer has height 1.",
        parts: AXES,
        values: |it| it.input.iter_mut().collect(),
    },
    Field {
        name: "Kernel",
        help: "Taps down and across",
        parts: AXES,
        values: |it| it.kernel.iter_mut().collect(),
    },
    Field {
        name: "Stride",
        help: "The distance between windows, down and across",
        parts: AXES,
        values: |it| it.stride.iter_mut().collect(),
    },
    Field {
        name: "Dilation",
        help: "The distance between taps, down and across. 1 is dense.",
        parts: AXES,
        values: |it| it.dilation.iter_mut().collect(),
    },
    Field {
        name: "Padding",
        help: "Zeros around the input: top, left, bottom, right",
        parts: &["top", "left", "bottom", "right"],
        values: |it| it.padding.iter_mut().collect(),
    },
];

impl Field {
    /// Whether the geometry would be possible with this field at its default.
    fn is_at_fault(&self, mut geometry: Geometry) -> bool {
        let mut defaults = Geometry::default();
        for (value, default) in
            (self.values)(&mut geometry).into_iter().zip((self.values)(&mut defaults))
        {
            *value = *default;
        }
        Shape::new(geometry).is_ok()
    }

    fn show(&self, ui: &mut Ui, geometry: &mut Geometry) {
        let least = *(self.values)(&mut Geometry::default())[0];
        widgets::field(ui, self.name, self.help, |ui| {
            const GAP: f32 = 4.0;
            ui.spacing_mut().item_spacing.x = GAP;
            ui.spacing_mut().button_padding.x = 4.0;
            let width = (ui.available_width() + GAP) / self.parts.len() as f32 - GAP;
            for (value, part) in (self.values)(geometry).into_iter().zip(self.parts) {
                let name = format!("{} {part}", self.name);
                let prefix = if self.parts.len() > 2 { &part[..1] } else { part };
                let number = DragValue::new(value)
                    .prefix(widgets::caption(format!("{prefix}  ")))
                    .range(least..=u32::MAX as usize)
                    .speed(0.1);
                let number =
                    ui.add_sized(vec2(width.floor(), 26.0), number.clamp_existing_to_range(false));
                number.accessible_name(name.trim()).on_hover_text(name);
            }
        });
    }
}

pub fn show(ui: &mut Ui, draft: &mut Draft) {
    ui.spacing_mut().item_spacing = vec2(8.0, 5.0);
    let shape = Shape::new(draft.geometry);
    diagram::show(ui, shape.as_ref().ok());
    ui.vertical_centered(|ui| ui.label(widgets::caption(shape.as_ref().map_or_default(cost))));
    ui.separator();

    widgets::field(ui, "Name", "What the results call this layer", |ui| {
        ui.add(TextEdit::singleline(&mut draft.name).desired_width(f32::INFINITY))
            .accessible_name("Layer name");
    });
    let help = "How often the layer occurs in the network. Totals count it that often.";
    let count = DragValue::new(&mut draft.count).range(1..=Layer::MAX_COUNT).speed(0.1);
    widgets::number_field(ui, ["Occurs", help], count.suffix("×"));
    let help = "What this layer computes, unless the setup's Pass replaces it";
    let pass = draft.pass.name();
    widgets::choose(ui, ["Layer pass", help], (&mut draft.pass, pass), || {
        let choice = |&value: &Pass| Choice { value, text: value.to_string(), refusal: None };
        Pass::ALL.iter().map(choice).collect()
    });

    let mut fault = shape.err().map(|error| {
        let culprit = FIELDS.iter().position(|field| field.is_at_fault(draft.geometry));
        (culprit.unwrap_or(FIELDS.len() - 1), words::sentence(&error.to_string()))
    });
    for (index, field) in FIELDS.iter().enumerate() {
        // A message that comes or goes must not change the ids of the fields, or one loses focus.
        ui.push_id(index, |ui| {
            field.show(ui, &mut draft.geometry);
            if let Some((_, message)) = fault.take_if(|(culprit, _)| *culprit == index) {
                widgets::fault(ui, &message);
            }
        });
    }
}

fn cost(shape: &Shape) -> String {
    let bytes = |values: usize| text::bytes(values as u64 * size_of::<f32>() as u64);
    let [input, weights, output] =
        [shape.input_len(), shape.weights_len(), shape.output_len()].map(bytes);
    format!("{} · {input} in · {weights} weights · {output} out", words::flops(shape.flops()))
}
