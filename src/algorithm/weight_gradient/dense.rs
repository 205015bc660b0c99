//! A dense layer's sums, on the register tile with its roles turned round: the output's gradient
//! is the panel, `k` steps from pixel to pixel, and each input channel is one of the tile's
//! "pixels". Each tap reduces over just the pixels at which it is inside the image. Where the input
//! channels are too few to fill a tile, the taps that are inside at the same pixels share one.

use std::ops::Range;

use super::{Task, WeightGradient};
use crate::algorithm::panel::{Panel, Panels};
use crate::algorithm::{Workspace, region};
use crate::kernel::tile::{DENSE_NR, Pixel, Pixels, Product, Segment};
use crate::list::List;
use crate::parallel::{Disjoint, clip};
use crate::shape::{Axis, Span};
use crate::{Phase, Result, Shape};

/// Beside the padding, pixels have taps of their own, and tiles that are too short to pay.
pub(crate) fn shares_tiles(shape: &Shape) -> bool {
    shape.group_inputs() < DENSE_NR && shape.taps() > 1 && region::share_inside(shape) > 0.9
}

/// The taps of an axis that are multiplied together, and the outputs that they reduce over.
pub(super) fn spans(shape: &Shape, axis: Axis) -> Result<Vec<Span>> {
    if shares_tiles(shape) { axis.spans() } else { axis.single_taps() }
}

pub(super) fn sum(
    WeightGradient { division, spans, .. }: &WeightGradient,
    task: &Task,
    blocks: impl Iterator<Item = Range<usize>>,
    workspace: &mut Workspace,
) {
    let (shape, kernel, step) =
        (&division.problem.shape, division.problem.kernel, division.sums_step());
    let Workspace { timer, values, pixels: rows, segments, .. } = workspace;
    let (sums, packed) = values.split_at_mut(division.scratch()[0]);
    let panels = Panels::of_channels(kernel, task.outputs.len());
    let input = &task.input
        [task.outputs.start / shape.group_outputs() * shape.group_inputs() + task.inputs.start..];
    let is_shared = shares_tiles(shape);
    if is_shared {
        sums.fill(0.0);
    }
    for (index, pixels) in blocks.enumerate() {
        let accumulate = is_shared || index > 0;
        for panel in panels.iter() {
            let gradient = &task.output_gradient
                [pixels.start * shape.output_channels..pixels.end * shape.output_channels];
            let gradient = timer.time(Phase::InputPacking, || {
                pack(shape, &gradient[task.outputs.start..], &panel, packed)
            });
            let sums = Disjoint::new(&mut sums[panel.outputs.start..]);
            let mut upcoming = upcoming(shape, task, &pixels, &panel);
            let mut multiply = |input, input_step, rows: &Pixels, segments: &[Segment], output| {
                kernel.multiply(&Product {
                    input,
                    input_step,
                    pixels: rows,
                    segments,
                    panel: gradient,
                    upcoming: std::mem::replace(&mut upcoming, &gradient[..0]),
                    ahead: gradient[..0].as_ptr_range(),
                    channels: panel.outputs.len(),
                    bias: None,
                    accumulate,
                    clamp: None,
                    output,
                });
            };
            timer.time(Phase::Multiplication, || {
                for down in &spans[0] {
                    for across in &spans[1] {
                        list_stretches(shape, &pixels, [down, across], segments);
                        if !(segments.is_empty() && accumulate) {
                            list_rows(shape, [down, across], (task.inputs.len(), step), rows);
                            let pixel_step =
                                shape.stride[1].min(shape.input[1]) * shape.input_channels;
                            let tap = down.taps.start * shape.kernel[1] + across.taps.start;
                            multiply(
                                input,
                                pixel_step,
                                rows,
                                segments,
                                sums.skip((1 + tap) * step),
                            );
                        }
                    }
                }
                if task.inputs.start == 0 {
                    rows.set_even(Pixel::default(), 1);
                    multiply(
                        &[1.0],
                        0,
                        rows,
                        &[Segment { input: 0, row: 0, len: pixels.len() }],
                        sums,
                    );
                }
            });
        }
    }
}

/// Lists that many input channels at each tap of the spans, from their first tap on.
fn list_rows(
    shape: &Shape,
    [down, across]: [&Span; 2],
    (channels, step): (usize, usize),
    list: &mut Pixels,
) {
    let next_channel = Pixel { input: 1, output: shape.taps() * step };
    if down.taps.len() * across.taps.len() == 1 {
        return list.set_even(next_channel, channels);
    }
    list.clear();
    for (y, x) in (0..down.taps.len()).flat_map(|y| (0..across.taps.len()).map(move |x| (y, x))) {
        let pixel = y * shape.dilation[0] * shape.input[1] + x * shape.dilation[1];
        let first =
            Pixel { input: pixel * shape.input_channels, output: (y * shape.kernel[1] + x) * step };
        list.extend(first, next_channel, channels);
    }
}

/// A panel's share of the next block's gradient, if the task needs all of that.
fn upcoming<'a>(shape: &Shape, task: &Task<'a>, pixels: &Range<usize>, panel: &Panel) -> &'a [f32] {
    let next = &task.output_gradient[pixels.end * shape.output_channels..];
    let share = |channel: usize| next.len().min(channel * pixels.len());
    if task.outputs.len() == shape.output_channels {
        &next[share(panel.outputs.start)..share(panel.outputs.end)]
    } else {
        &next[..0]
    }
}

/// One panel of some pixels' gradients. Where it is all of their channels, it is already packed.
fn pack<'a>(shape: &Shape, gradient: &'a [f32], panel: &Panel, packed: &'a mut [f32]) -> &'a [f32] {
    let channels = panel.outputs.len();
    if channels == shape.output_channels && channels == panel.width {
        return gradient;
    }
    for (to, from) in packed.chunks_mut(panel.width).zip(gradient.chunks(shape.output_channels)) {
        to[..channels].copy_from_slice(&from[panel.outputs.clone()]);
        to[channels..].fill(0.0);
    }
    packed
}

/// Lists the stretches of `pixels`, which are counted through all images, that lie in both spans.
fn list_stretches(
    shape: &Shape,
    pixels: &Range<usize>,
    [down, across]: [&Span; 2],
    list: &mut List<Segment>,
) {
    let ([vertical, horizontal], channels) = (shape.axes(), shape.input_channels);
    list.clear();
    if shape.is_pointwise() && horizontal.stride == 1 {
        return list.extend([Segment {
            input: pixels.start * channels,
            row: 0,
            len: pixels.len(),
        }]);
    }
    if down.taps.is_empty() || across.taps.is_empty() {
        return;
    }
    let lines = pixels.start / horizontal.output..pixels.end.div_ceil(horizontal.output);
    for image in lines.start / vertical.output..lines.end.div_ceil(vertical.output) {
        let top = image * vertical.output;
        for y in clip(&down.outputs, &lines, top) {
            let left = (top + y) * horizontal.output;
            let xs = clip(&across.outputs, pixels, left);
            if !xs.is_empty() {
                let row = image * vertical.input + vertical.source(y, down.taps.start);
                let input = (row * horizontal.input
                    + horizontal.source(xs.start, across.taps.start))
                    * channels;
                list.extend([Segment {
                    input,
                    row: left + xs.start - pixels.start,
                    len: xs.len(),
                }]);
            }
        }
    }
}
