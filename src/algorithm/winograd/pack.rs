//! Winograd's weight transform.
//!
//! It takes a few input channels of a panel at a time, as `[tap][input channel][output channel]`,
//! so that every sum runs along one long line and ends as one run of the packed weights.

use std::ops::Range;

use super::tiling::Tiling;
use crate::Shape;
use crate::algorithm::fused::Frame;
use crate::algorithm::panel::Panel;
use crate::kernel::cook_toom::{MAX_POINTS, weight_row};
use crate::kernel::transpose::Transposition;
use crate::parallel::{Disjoint, blocks};

/// The values in a line, so that a 3×3 kernel's lines stay in L1.
const LINE_LEN: usize = 512;

#[derive(Default)]
pub(super) struct Packer {
    /// The rows of G, for each axis.
    rows: [[[f32; MAX_POINTS]; MAX_POINTS]; 2],
    /// A line for each tap.
    filters: Vec<f32>,
    /// A line for each column of taps, after the vertical transform.
    halves: Vec<f32>,
}

impl Packer {
    pub fn prepare(&mut self, frame: &Frame, tilings: &[Tiling; 2]) {
        for (rows, tiling) in self.rows.iter_mut().zip(tilings) {
            for (point, row) in rows[..tiling.points].iter_mut().enumerate() {
                *row = weight_row(tiling.points, point, tiling.transform.taps)
                    .map(|value| value as f32);
            }
        }
        let (shape, panels) = (&frame.problem.shape, frame.work.panels);
        let line_len = LINE_LEN.min(panels.depth() * panels.widest());
        self.filters.resize(shape.taps() * line_len, 0.0);
        self.halves.resize(shape.kernel[1] * line_len, 0.0);
    }

    pub fn pack(
        &mut self,
        shape: &Shape,
        [vertical, horizontal]: &[Tiling; 2],
        panel: &Panel,
        weights: &[f32],
        packed: &mut [f32],
    ) {
        let part_len = panel.inputs.len() * panel.width;
        for inputs in blocks(panel.inputs.clone(), LINE_LEN / panel.width) {
            let line_len = inputs.len() * panel.width;
            let mut row_start = (inputs.start - panel.inputs.start) * panel.width;
            gather(shape, panel, inputs, weights, &mut self.filters[..shape.taps() * line_len]);
            let halves = &mut self.halves[..shape.kernel[1] * line_len];
            for y in 0..vertical.points {
                let row_parts = vertical.live_parts(y);
                for row_part in 0..row_parts {
                    combine(halves, &self.filters, vertical.taps(row_part), &self.rows[0][y]);
                    let mut point_start = row_start;
                    for (x, factors) in self.rows[1][..horizontal.points].iter().enumerate() {
                        let column_parts = horizontal.live_parts(x);
                        for column_part in 0..column_parts {
                            let line = &mut packed[point_start
                                + (row_part * column_parts + column_part) * part_len..];
                            combine(
                                &mut line[..line_len],
                                halves,
                                horizontal.taps(column_part),
                                factors,
                            );
                        }
                        point_start += row_parts * column_parts * part_len;
                    }
                }
                row_start += row_parts * horizontal.products() * part_len;
            }
        }
    }
}

/// Fills a line for each tap. An input's weights are zero for the outputs of other groups.
fn gather(
    shape: &Shape,
    panel: &Panel,
    inputs: Range<usize>,
    weights: &[f32],
    filters: &mut [f32],
) {
    let (group_inputs, group_outputs) = (shape.group_inputs(), shape.group_outputs());
    if panel.width > panel.outputs.len().min(group_outputs) {
        filters.fill(0.0);
    }
    let (filters, to_step) = (Disjoint::new(filters), inputs.len() * panel.width);
    for (row, input) in inputs.enumerate() {
        let group = input / group_inputs;
        let outputs = panel.outputs.start.max(group * group_outputs)
            ..panel.outputs.end.min((group + 1) * group_outputs);
        let from = &weights[outputs.start * shape.depth() + input % group_inputs * shape.taps()..];
        let block = Transposition {
            rows: outputs.len(),
            columns: shape.taps(),
            from_step: shape.depth(),
            to_step,
        };
        block.run(from, filters.skip(row * panel.width + outputs.start - panel.outputs.start));
    }
}

/// Sets `sum` to a weighted sum of some of the `lines`, which are all as long as it is.
fn combine(
    sum: &mut [f32],
    lines: &[f32],
    chosen: impl Iterator<Item = usize>,
    coefficients: &[f32],
) {
    let len = sum.len();
    let mut terms = chosen
        .zip(coefficients)
        .map(|(line, &coefficient)| (&lines[line * len..][..len], coefficient));
    // Three at a time, which for most kernels is one trip over the sum.
    let mut three = || {
        terms.next().map(|first| {
            [first, terms.next().unwrap_or((first.0, 0.0)), terms.next().unwrap_or((first.0, 0.0))]
        })
    };
    let weighted = |[(a, p), (b, q), (c, r)]: [(&[f32], f32); 3], index: usize| {
        p * a[..len][index] + q * b[..len][index] + r * c[..len][index]
    };
    if let Some(terms) = three() {
        sum.iter_mut().enumerate().for_each(|(index, sum)| *sum = weighted(terms, index));
    }
    while let Some(terms) = three() {
        sum.iter_mut().enumerate().for_each(|(index, sum)| *sum += weighted(terms, index));
    }
}
