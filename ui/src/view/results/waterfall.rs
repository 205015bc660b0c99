//! The way from the native time to the browser's, one cause at a time.

use convlab_lab::{Factor, Gap, Target, text};
use eframe::egui::{RichText, Ui};

use super::plot::{self, Bar};
use crate::theme::Palette;
use crate::{theme, widgets, words};

pub fn show(ui: &mut Ui, gap: &Gap) {
    let (Some(first), Some(last)) = (gap.factors.first(), gap.factors.last()) else { return };
    let palette = Palette::of(ui);
    let total = |target, seconds: f64| Bar {
        name: words::build_name(target).to_owned(),
        parts: vec![(1e3 * seconds, palette.build(target))],
        value: text::seconds(seconds),
        ..Bar::default()
    };
    let step = |it: &Factor| {
        let added = it.seconds - it.seconds_before();
        let (about, color) = match it.ratio().is_noise() {
            true => ("≈ ", palette.weak.gamma_multiply(0.4)),
            false if added < 0.0 => ("", theme::GAIN),
            false => ("", palette.weak),
        };
        let sign = if added < 0.0 { '−' } else { '+' };
        Bar {
            name: words::capital(&it.cause.to_string()),
            note: text::printable(&it.change),
            start: 1e3 * it.seconds_before(),
            parts: vec![(1e3 * added, color)],
            value: format!("{sign}{} · {about}{:.2}×", text::seconds(added.abs()), it.factor),
        }
    };
    let mut bars = vec![total(Target::Native, first.seconds_before())];
    bars.extend(gap.factors.iter().map(step));
    bars.push(total(Target::Wasm, last.seconds));
    ui.label(RichText::new(text::printable(&gap.explanation)).size(14.0));
    ui.add_space(4.0);
    plot::bars(ui, &bars, None, "ms for the network");
    let mut note =
        "Each step was measured natively under one more of the browser's limits, and the \
                    wasm engine is what is left. The factors multiply to the whole gap."
            .to_owned();
    let (noise, real): (Vec<_>, Vec<_>) = gap.factors.iter().partition(|it| it.ratio().is_noise());
    if real.iter().any(|it| it.factor < 1.0) {
        note += " Green is time won back.";
    }
    if !noise.is_empty() {
        note += " ≈ is within the noise.";
    }
    ui.label(widgets::caption(note));
}
