//! Backward-weights: a reduction over pixels.
//!
//! A task owns a block of `mc` output channels by `nc` input channels, and a slice of the pixels,
//! which it sums `kc` at a time into `[input channel][tap][output channel]`, with one more row for
//! the bias. Slices let threads share a layer with few weights, and keep the chains of additions
//! short. They are fixed by the config and added in order, in `f64`, so every run gives the same bits.

pub(crate) mod dense;
mod depthwise;
mod pointwise;

use std::ops::Range;

use super::depthwise::fold;
use super::fused::odd_lines;
use super::region::{Regions, most_regions};
use super::{Footprint, Problem, Workspace};
use crate::kernel::transpose::Transposition;
use crate::parallel::{self, Disjoint, block, even_part};
use crate::shape::Span;
use crate::{Phase, Result, Shape};

/// The most sums of blocks of pixels, or of their regions, that are added up in `f32`.
pub(crate) const SLICE_BLOCKS: usize = 1 << 12;
/// The gradients that one task adds up over the slices.
const TASK_LEN: usize = 1 << 10;

/// Which loop finds the sums.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Way {
    Dense,
    Pointwise,
    Depthwise,
}

impl Way {
    pub fn new(shape: &Shape, is_depthwise: bool) -> Self {
        match (is_depthwise, pointwise::suits(shape)) {
            (true, _) => Self::Depthwise,
            (false, true) => Self::Pointwise,
            (false, false) => Self::Dense,
        }
    }
}

/// How a layer is cut into tasks.
#[derive(Clone, Copy)]
pub(crate) struct Division {
    pub problem: Problem,
    pub way: Way,
    /// The pixels that are taken as one.
    pub fold: usize,
    /// The output channels that see the same inputs: a group, or all of a depthwise layer.
    run_len: usize,
    /// The output channels, input channels and pixels of a block.
    pub sizes: [usize; 3],
    /// The runs, their blocks of output and of input channels, and the slices.
    pub counts: [usize; 4],
}

/// What one task sums.
struct Task<'a> {
    outputs: Range<usize>,
    /// Within their group.
    inputs: Range<usize>,
    input: &'a [f32],
    output_gradient: &'a [f32],
}

impl Division {
    pub fn new(problem: Problem, is_depthwise: bool, threads: usize) -> Self {
        let Problem { shape, kernel, blocking } = &problem;
        let run_len = if is_depthwise { shape.output_channels } else { shape.group_outputs() };
        let mr = kernel.tile().mr;
        let sizes = [
            ((blocking.mc / mr).max(1) * mr).min(run_len),
            blocking.nc.min(shape.group_inputs()),
            blocking.kc.min(shape.output_pixels()),
        ];
        let [runs, outputs, inputs] = [
            shape.output_channels / run_len,
            run_len.div_ceil(sizes[0]),
            shape.group_inputs().div_ceil(sizes[1]),
        ];
        let (tasks, blocks) = (runs * outputs * inputs, shape.output_pixels().div_ceil(sizes[2]));
        let balanced = tasks.is_multiple_of(threads) || tasks >= 8 * threads;
        let by_regions = is_depthwise || dense::shares_tiles(shape);
        let sums_a_block = if by_regions { most_regions(shape).min(sizes[2]) } else { 1 };
        let slices = blocks
            .div_ceil((SLICE_BLOCKS / sums_a_block).max(1))
            .next_multiple_of(if balanced { 1 } else { threads })
            .min(blocks);
        Self {
            problem,
            way: Way::new(shape, is_depthwise),
            fold: if is_depthwise { fold(shape, *kernel) } else { 1 },
            run_len,
            sizes,
            counts: [runs, outputs, inputs, slices],
        }
    }

    /// The rows of a task's sums, the bias's among them.
    pub fn rows(&self) -> usize {
        self.sizes[1] * self.problem.shape.taps() + 1
    }

    fn sums_step(&self) -> usize {
        odd_lines(self.fold * self.sizes[0])
    }

    /// The lengths of a thread's sums, and of its packed panel.
    fn scratch(&self) -> [usize; 2] {
        let sums = self.rows().saturating_mul(self.sums_step());
        let panel = self.sizes[2].saturating_mul(self.problem.kernel.tile().mr);
        match self.way {
            Way::Dense => [sums, panel],
            Way::Pointwise => [0, panel],
            Way::Depthwise => [sums, 0],
        }
    }

    /// What each slice keeps until they are added: its bias and, unless it is alone, its weights.
    fn partial_lens(&self) -> [usize; 2] {
        let shape = &self.problem.shape;
        [shape.output_channels, if self.counts[3] > 1 { shape.weights_len() } else { 0 }]
    }

    pub fn footprint(&self) -> Footprint {
        Footprint {
            shared: self.partial_lens().iter().sum::<usize>().saturating_mul(self.counts[3]),
            values: self.scratch().into_iter().fold(0, usize::saturating_add),
            pixels: self.sizes[0].max(self.rows()).max(self.sizes[2]),
            segments: self.sizes[2],
            ..Footprint::default()
        }
    }
}

pub(crate) struct WeightGradient {
    division: Division,
    regions: Regions,
    spans: [Vec<Span>; 2],
}

impl WeightGradient {
    pub fn new(division: Division) -> Result<Self> {
        let shape = &division.problem.shape;
        let [down, across] = shape.axes().map(|axis| dense::spans(shape, axis));
        Ok(Self { division, regions: Regions::new(shape)?, spans: [down?, across?] })
    }

    fn shape(&self) -> &Shape {
        &self.division.problem.shape
    }

    pub fn run(
        &self,
        [input, output_gradient]: [&[f32]; 2],
        weights: &mut [f32],
        bias: Option<&mut [f32]>,
        workspaces: &mut [Workspace],
    ) {
        let (Division { run_len, sizes, counts, .. }, shape) = (self.division, self.shape());
        let mut shared = std::mem::take(&mut workspaces[0].shared);
        let lens = self.division.partial_lens();
        let (biases, partials) =
            shared[..(lens[0] + lens[1]) * counts[3]].split_at_mut(lens[0] * counts[3]);
        let targets = [
            Disjoint::new(biases),
            Disjoint::new(if counts[3] > 1 { &mut *partials } else { &mut *weights }),
        ];
        let blocks = shape.output_pixels().div_ceil(sizes[2]);
        parallel::for_each(workspaces, counts.iter().product(), &|index, workspace| {
            let (index, outputs) = (index / counts[1], block(run_len, sizes[0], index % counts[1]));
            let (index, inputs) =
                (index / counts[2], block(shape.group_inputs(), sizes[1], index % counts[2]));
            let (slice, first) = (index / counts[0], index % counts[0] * run_len);
            let task = Task {
                outputs: first + outputs.start..first + outputs.end,
                inputs,
                input,
                output_gradient,
            };
            let pixels = even_part(blocks, counts[3], slice)
                .map(|index| block(shape.output_pixels(), sizes[2], index));
            let targets = [0, 1].map(|target| targets[target].skip(slice * lens[target]));
            match self.division.way {
                Way::Dense => dense::sum(self, &task, pixels, workspace),
                Way::Pointwise => {
                    return pointwise::sum(&self.division, &task, pixels, targets, workspace);
                }
                Way::Depthwise => depthwise::sum(self, &task, pixels, workspace),
            }
            workspace
                .timer
                .time(Phase::OutputTransform, || self.write(&task, &workspace.values, targets));
        });
        if counts[3] > 1 {
            add_slices(partials, weights, workspaces);
        }
        if let Some(bias) = bias {
            add_slices(biases, bias, &mut workspaces[..1]);
        }
        workspaces[0].shared = shared;
    }

    /// Transposes a task's sums into OIHW.
    fn write(
        &self,
        Task { outputs, inputs, .. }: &Task,
        sums: &[f32],
        [bias, weights]: [Disjoint; 2],
    ) {
        let (shape, step) = (self.shape(), self.division.sums_step());
        let block = Transposition {
            rows: inputs.len() * shape.taps(),
            columns: outputs.len(),
            from_step: step,
            to_step: shape.depth(),
        };
        block.run(
            &sums[step..],
            weights.skip(outputs.start * shape.depth() + inputs.start * shape.taps()),
        );
        if inputs.start == 0 {
            bias.with(outputs.clone(), |bias| bias.copy_from_slice(&sums[..bias.len()]));
        }
    }
}

/// Sets `total` to the sum of the `slices`, each of which is as long as it is.
fn add_slices(slices: &[f32], total: &mut [f32], workspaces: &mut [Workspace]) {
    let (len, total) = (total.len(), Disjoint::new(total));
    parallel::for_each(workspaces, len.div_ceil(TASK_LEN), &|task, workspace| {
        workspace.timer.time(Phase::OutputTransform, || {
            let (range, mut sums) = (block(len, TASK_LEN, task), [0.0; TASK_LEN]);
            for slice in slices.chunks(len) {
                sums.iter_mut()
                    .zip(&slice[range.clone()])
                    .for_each(|(sum, &value)| *sum += f64::from(value));
            }
            total.with(range, |total| {
                total.iter_mut().zip(&sums).for_each(|(total, &sum)| *total = sum as f32)
            });
        });
    });
}
