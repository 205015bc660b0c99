//! A depthwise layer's sums, with vectors along the channels of both the input and the gradient.
//! Channels that cannot fill a vector are folded with their neighbouring pixels, as in the forward pass.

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
    let (fold, channels, step) = (division.fold, task.outputs.len(), division.sums_step());
    let (sums, list) = (&mut workspace.values[..division.scratch()[0]], &mut workspace.pixels);
    workspace.timer.time(Phase::Multiplication, || {
        sums.fill(0.0);
        let mut add = |region: Region, pixels: &Pixels, origin: Pixel, channels: usize| {
            let runs = region
                .runs(0..1)
                .flat_map(|run| (0..run.len).map(move |tap| (run.input + tap, run.row + tap)));
            let mut taps =
                runs.map(|(input, tap)| Pixel { input, output: (tap + 1) * step }).peekable();
            let mut with_bias = true;
            while with_bias || taps.peek().is_some() {
                let mut some = [Pixel::default(); TAPS];
                let count = some.iter_mut().zip(&mut taps).map(|(slot, tap)| *slot = tap).count();
                let correlation = Correlation {
                    input: &task.input[origin.input + task.outputs.start..],
                    gradient: &task.output_gradient[origin.output + task.outputs.start..],
                    pixels,
                    taps: &some[..count],
                    channels,
                    with_bias: std::mem::take(&mut with_bias),
                };
                division.problem.kernel.correlate(&correlation, sums);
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
