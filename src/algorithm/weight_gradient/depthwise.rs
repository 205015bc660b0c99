//! A depthwise layer's sums, with vectors along the channels of both the input and the gradient.
//! As in the forward pass, narrow groups share a vector, and channels that cannot fill one are
//! folded with their neighbouring pixels.

use std::ops::Range;

use super::{Task, WeightGradient};
use crate::Phase;
use crate::algorithm::Workspace;
use crate::algorithm::region::Region;
use crate::kernel::correlate::{Correlation, TAPS};
use crate::kernel::tile::{Pixel, Pixels};

pub(super) fn sum(
    WeightGradient { division, regions, .. }: &WeightGradient,
    task: &Task,
    blocks: impl Iterator<Item = Range<usize>>,
    workspace: &mut Workspace,
) {
    let (shape, group) = (&division.problem.shape, division.problem.shape.group_inputs());
    let (fold, channels, step) = (division.fold, task.outputs.len(), division.sums_step());
    let (sums, list) = (&mut workspace.values[..division.scratch()[0]], &mut workspace.pixels);
    workspace.timer.time(Phase::Multiplication, || {
        sums.fill(0.0);
        let mut add = |region: Region, pixels: &Pixels, origin: Pixel, channels: usize| {
            let mut with_bias = task.inputs.start == 0;
            for member in task.inputs.clone() {
                let first_row = 1 + (member - task.inputs.start) * shape.taps();
                let runs = region.runs(0..1).flat_map(|run| {
                    (0..run.len).map(move |tap| (run.input + tap, run.row / group + tap))
                });
                let mut taps = runs
                    .map(|(input, tap)| Pixel { input, output: (first_row + tap) * step })
                    .peekable();
                while with_bias || taps.peek().is_some() {
                    let mut some = [Pixel::default(); TAPS];
                    let count =
                        some.iter_mut().zip(&mut taps).map(|(slot, tap)| *slot = tap).count();
                    // The bias alone needs no input, and the input may be shorter than a folded pixel.
                    let input = if count > 0 {
                        &task.input[origin.input + task.outputs.start..]
                    } else {
                        task.output_gradient
                    };
                    let correlation = Correlation {
                        input,
                        gradient: &task.output_gradient[origin.output + task.outputs.start..],
                        pixels,
                        taps: &some[..count],
                        channels,
                        group,
                        member,
                        with_bias: std::mem::take(&mut with_bias),
                    };
                    division.problem.kernel.correlate(&correlation, sums);
                }
            }
        };
        for pixels in blocks {
            if fold == 1 {
                regions.for_each(pixels, list, |region, list, origin| {
                    add(region, list, origin, channels)
                });
                continue;
            }
            let end = |xs: &Range<usize>| xs.start + xs.len() / fold * fold;
            regions.for_some(
                pixels.clone(),
                list,
                fold,
                |xs| xs.start..end(&xs),
                |region, list| add(region, list, Pixel::default(), fold * channels),
            );
            regions.for_some(
                pixels,
                list,
                1,
                |xs| end(&xs)..xs.end,
                |region, list| add(region, list, Pixel::default(), channels),
            );
        }
        for row in sums.chunks_mut(step) {
            let (own, folded) = row[..fold * channels].split_at_mut(channels);
            for pixel in folded.chunks(channels) {
                own.iter_mut().zip(pixel).for_each(|(sum, more)| *sum += more);
            }
        }
    });
}
