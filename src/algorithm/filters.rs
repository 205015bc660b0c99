//! Untransformed weights, packed for the register tile as
//! `[panel][kernel row][kernel column][input channel][output channel]`. Where a group has very few
//! filters, they are packed one after another instead, for [`Kernel::dot`].

use std::ops::Range;

use super::panel::{Panel, Panels, Pass, upcoming};
use super::{Epilogue, Parameters, Problem};
use crate::kernel::tile::{Pixels, Product};
use crate::kernel::transpose::Transposition;
use crate::parallel::Disjoint;
use crate::{Buffer, Kernel, Result, Shape};

/// Adding up a vector's lanes and storing the sum, in multiply-adds.
const SUM_COST: f64 = 12.0;

/// The share of the register tile's time that dot products take, where they are the faster.
pub(crate) fn dot_share(shape: &Shape, kernel: Kernel) -> Option<f64> {
    let run = shape.group_inputs() * if shape.has_dense_rows() { shape.kernel[1] } else { 1 };
    let (vectors, filters) =
        (shape.depth() / run * run.div_ceil(kernel.lanes()), shape.group_outputs());
    // Loading the input costs about half a filter.
    let cost = (filters as f64 + 0.5) * vectors as f64 + filters as f64 * SUM_COST;
    Some(cost / shape.depth() as f64).filter(|&share| share < 1.0)
}

pub(super) struct Filters {
    pub problem: Problem,
    pub panels: Vec<Panel>,
    /// The panels in a block of `mc` channels.
    pub block_panels: usize,
    /// Where each panel's weights start.
    starts: Vec<usize>,
    weights: Buffer,
    uses_dots: bool,
    epilogue: Epilogue,
}

/// What a pass multiplies the weights by, and where the sums go.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a> {
    pub pixels: &'a Pixels,
    pub input: &'a [f32],
    /// How many times longer a group's stretch of the input is than its channels.
    pub taps: usize,
    pub output: Disjoint<'a>,
    /// The input that the next task reads.
    pub ahead: &'a [f32],
}

impl Filters {
    pub fn packed_len(Problem { shape, kernel, .. }: &Problem) -> usize {
        Panels::by_group(shape, *kernel).area().saturating_mul(shape.taps())
    }

    pub fn new(problem: Problem) -> Result<Self> {
        let weights = Buffer::for_streaming(Self::packed_len(&problem))?;
        let cut = Panels::by_group(&problem.shape, problem.kernel);
        let panels: Vec<_> = cut.iter().collect();
        let place = |end: &mut usize, panel: &Panel| {
            Some(std::mem::replace(end, *end + panel.width * problem.shape.depth()))
        };
        let starts = panels.iter().scan(0, place).collect();
        let epilogue = Epilogue::new(&problem.shape)?;
        Ok(Self {
            problem,
            panels,
            block_panels: cut.per_block(problem.blocking.mc),
            starts,
            weights,
            uses_dots: dot_share(&problem.shape, problem.kernel).is_some(),
            epilogue,
        })
    }

    pub fn load(&mut self, parameters: Parameters) {
        let pack = if self.uses_dots { pack_for_dots } else { pack };
        for (panel, &start) in self.panels.iter().zip(&self.starts) {
            pack(&self.problem.shape, panel, parameters.weights, &mut self.weights[start..]);
        }
        self.epilogue.load(parameters);
    }

    pub fn panel_blocks(&self) -> usize {
        self.panels.len().div_ceil(self.block_panels)
    }

    /// Runs one pass under each of a block of panels.
    pub fn multiply(
        &self,
        block: Range<usize>,
        pass: &Pass,
        Operands { pixels, input, taps, output, ahead }: Operands,
    ) {
        // A pass that takes a few rows from each tap has no one stretch of weights to prefetch.
        let depth: usize = pass.segments.iter().map(|segment| segment.len).sum();
        let rows = Some(pass.rows()).filter(|rows| rows.len() <= 2 * depth).unwrap_or_default();
        let mut shares = ahead.chunks(ahead.len().div_ceil(block.len().max(1)).max(1));
        for index in block.clone() {
            let (next, row) = match (index + 1 < block.end, pass.is_last) {
                (true, _) => (index + 1, rows.start),
                (false, false) => (block.start, rows.end),
                (false, true) => (if block.end < self.panels.len() { block.end } else { 0 }, 0),
            };
            let (panel, next_width) = (&self.panels[index], self.panels[next].width);
            let product = Product {
                input: &input[panel.inputs.start * taps..],
                input_step: 1,
                pixels,
                segments: pass.segments,
                panel: &self.weights[self.starts[index]..],
                upcoming: upcoming(
                    &self.weights,
                    self.starts[next] + row * next_width,
                    rows.len() * next_width,
                ),
                ahead: shares.next().unwrap_or(&ahead[..0]).as_ptr_range(),
                channels: panel.outputs.len(),
                bias: pass.is_first.then(|| &self.epilogue.bias[panel.outputs.start..]),
                accumulate: !pass.is_first,
                clamp: self.epilogue.clamp.filter(|_| pass.is_last),
                output: output.skip(panel.outputs.start),
            };
            let Problem { shape, kernel, .. } = &self.problem;
            if self.uses_dots {
                kernel.dot(&product, shape.depth())
            } else {
                kernel.multiply(&product)
            }
        }
    }
}

/// Writes one panel's rows at the start of `packed`.
pub(super) fn pack(shape: &Shape, panel: &Panel, weights: &[f32], packed: &mut [f32]) {
    let (channels, taps, depth) = (shape.group_inputs(), shape.taps(), shape.depth());
    let (filters, packed) = (&weights[panel.outputs.start * depth..], Disjoint::new(packed));
    let whole = Transposition {
        rows: panel.outputs.len(),
        columns: depth,
        from_step: depth,
        to_step: panel.width,
    };
    if taps == 1 {
        return whole.run(filters, packed);
    }
    let one_channel = Transposition { columns: taps, to_step: channels * panel.width, ..whole };
    for channel in 0..channels {
        one_channel.run(&filters[channel * taps..], packed.skip(channel * panel.width));
    }
}

/// Writes one panel's filters in turn, each as `[kernel row][kernel column][input channel]`.
fn pack_for_dots(shape: &Shape, panel: &Panel, weights: &[f32], packed: &mut [f32]) {
    let (channels, taps, depth) = (shape.group_inputs(), shape.taps(), shape.depth());
    let filter =
        Transposition { rows: channels, columns: taps, from_step: taps, to_step: channels };
    for (output, packed) in panel.outputs.clone().zip(packed.chunks_mut(depth)) {
        filter.run(&weights[output * depth..], Disjoint::new(packed));
    }
}
