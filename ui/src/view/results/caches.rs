//! How much of each cache a layer's blocks take.

use convlab_lab::convlab::{Algorithm, Caches};
use convlab_lab::{Measurement, Pass, text};
use eframe::egui::Ui;

use super::plot::{self, Bar};
use super::sheet::{self, Side};
use crate::theme::Palette;
use crate::widgets;

pub fn show(ui: &mut Ui, side: &Side, layer: &Measurement) {
    let machine = &side.run.report.machine;
    let Caches { l1, l2, l3 } = machine.caches;
    let floats = |rows: usize, columns: usize| 4.0 * rows as f64 * columns as f64;
    let mut blocks = Vec::new();
    // Elsewhere the block sizes are not the sides of matrices.
    let is_gemm = layer.pass == Pass::Forward
        && !matches!(layer.algorithm.parse(), Ok(Algorithm::Direct | Algorithm::Depthwise));
    if let (Some(tile), Some(it), true) = (layer.tile, layer.blocking, is_gemm) {
        blocks.extend([
            ("Weight panel", "mr × kc", floats(tile.mr, it.kc), "L1", l1),
            ("Weight block", "mc × kc", floats(it.mc, it.kc), "L2", l2),
            ("Input block", "kc × nc", floats(it.kc, it.nc), "L2", l2),
            ("Output block", "mc × nc", floats(it.mc, it.nc), "L2", l2),
        ]);
    }
    let whole = layer.shape().map(|shape| sheet::tensor_bytes(&shape));
    blocks.extend(whole.map(|bytes| ("Whole layer", "all three tensors", bytes, "L3", l3)));

    let overflow = Palette::of(ui).weak;
    let bars = blocks.into_iter().map(|(name, sides, bytes, level, cache)| {
        let percent = 100.0 * bytes / cache.size_bytes.max(1) as f64;
        let mut parts = vec![(percent.min(100.0), side.color)];
        parts.extend((percent > 100.0).then_some((percent - 100.0, overflow)));
        Bar {
            name: name.to_owned(),
            note: format!("{}, {sides}", text::bytes(bytes as u64)),
            start: 0.0,
            parts,
            value: format!("{percent:.0}% of {level}"),
        }
    });
    plot::bars(ui, &Vec::from_iter(bars), Some(100.0), "% of the cache");
    ui.label(widgets::caption(format!(
        "{}. What passes the line does not fit. Blocks are sized as matrices, so an input block \
         that is read in place, with overlapping windows, takes less.",
        machine.cache_sizes()
    )));
}
