//! Depthwise convolution, and groups too small to fill a vector: vectors run along the channels of
//! both the input and the output. Where all the channels cannot fill one, neighbouring pixels are
//! folded into one wide pixel, whose weights repeat.

use std::ops::Range;

use super::{Footprint, Parameters, Prepared, Problem, Workspace, saturating_product};
use crate::kernel::depthwise::{CHUNK_CHANNELS, Slide, Strip, WIDTHS, Window, mixes_lanes};
use crate::list::List;
use crate::parallel::{self, Disjoint, block, clip, even_part};
use crate::shape::{Axis, Span};
use crate::{Buffer, Clamp, Error, Kernel, Layout, Phase, Result, Shape};

pub(crate) struct Depthwise {
    problem: Problem,
    walk: Walk,
    rows: Vec<Span>,
    /// The columns of outputs whose windows meet no padding at either side.
    interior: Range<usize>,
    /// The channels of each task.
    blocks: Vec<Range<usize>>,
    weights: Buffer,
    clamp: Option<Clamp>,
}

/// How a tile moves along a row.
#[derive(Clone, Copy)]
pub(crate) struct Walk {
    pub window: Window,
    /// The distance between the outputs of a tile. Under dilation, neighbours share no input.
    pub output_step: usize,
    /// The distance between the columns that a tile reads.
    input_step: usize,
}

impl Walk {
    pub fn new(shape: &Shape, kernel: Kernel) -> Self {
        let [_, Axis { kernel: taps, stride, dilation, .. }] = shape.axes();
        let slides = shape.input_channels >= kernel.lanes() && (stride == 1 || dilation == 1);
        let fits = |window: &Window| {
            slides
                && (shape.group_inputs() == 1 || mixes_lanes(kernel.isa(), *window))
                && window.stride == stride
                && (2..=taps).contains(&window.taps)
        };
        let strips = |window: &Window| taps / window.taps + taps % window.taps;
        match Window::ALL.into_iter().filter(fits).min_by_key(strips) {
            Some(window) => Self { window, output_step: dilation, input_step: dilation },
            None => Self { window: Window::SINGLE, output_step: 1, input_step: stride },
        }
    }
}

/// The outputs of a row that one series of tiles covers.
struct Course {
    first: usize,
    outputs: usize,
    walk: Walk,
    channels: usize,
}

/// The pixels that are folded into one.
pub(crate) fn fold(shape: &Shape, kernel: Kernel) -> usize {
    let is_narrow = shape.input_channels < kernel.lanes() && shape.group_inputs() == 1;
    if is_narrow && shape.stride[1] == 1 { kernel.lanes() } else { 1 }
}

/// Whether one call of the loop goes along a task's only row, as it otherwise goes down the rows.
/// Many channels would not be read in order that way, and make a call long enough.
pub(crate) fn goes_along(shape: &Shape, rows: usize) -> bool {
    rows == 1 && shape.input_channels <= CHUNK_CHANNELS
}

/// The rows and columns of a task of about `nc` pixels.
pub(crate) fn task_size(shape: &Shape, nc: usize) -> [usize; 2] {
    let [height, width] = shape.output();
    [(nc / width).clamp(1, height), nc.min(width)]
}

/// The number of channel blocks. Each gets at least one whole vector, if there is one.
pub(crate) fn channel_blocks(shape: &Shape, kernel: Kernel, mc: usize) -> usize {
    (shape.input_channels / kernel.lanes()).max(1).div_ceil((mc / kernel.lanes()).max(1))
}

impl Depthwise {
    pub fn check_shape(shape: &Shape) -> Result<()> {
        let (inputs, outputs) = (shape.group_inputs(), shape.group_outputs());
        if inputs == outputs && (inputs == 1 || shape.groups > 1 && [2, 4, 8].contains(&inputs)) {
            return Ok(());
        }
        Err(Error::Unsupported(format!(
            "depthwise needs groups of 1, 2, 4 or 8 channels, as many in as out, and this layer has {} of {inputs} in and {outputs} out",
            shape.groups
        )))
    }

    pub fn check_groups(shape: &Shape, kernel: Kernel) -> Result<()> {
        let (group, isa) = (shape.group_inputs(), kernel.isa());
        if group > 1 && !(mixes_lanes(isa, Window::SINGLE) && group < isa.lanes()) {
            return Err(Error::Unsupported(format!(
                "depthwise cannot run groups of {group} channels on {isa}"
            )));
        }
        Ok(())
    }

    pub fn check_kernel(shape: &Shape, kernel: Kernel) -> Result<()> {
        Self::check_groups(shape, kernel)?;
        if kernel.tile().mr == kernel.lanes() && WIDTHS.contains(&kernel.tile().nr) {
            return Ok(());
        }
        let tiles = WIDTHS.map(|nr| format!("{}x{nr}", kernel.lanes())).join(", ");
        Err(Error::Unsupported(format!(
            "depthwise has no {} tile: on {} it has {tiles}",
            kernel.tile(),
            kernel.isa()
        )))
    }

    pub fn footprint(Problem { shape, kernel, .. }: &Problem) -> Footprint {
        Footprint {
            packed: saturating_product([
                (shape.input_channels * fold(shape, *kernel)).next_multiple_of(kernel.lanes()),
                shape.depth() + 1,
            ]),
            strips: shape.depth(),
            ..Footprint::default()
        }
    }

    pub fn new(problem: Problem) -> Result<Self> {
        let Problem { shape, kernel, blocking } = &problem;
        let (channels, lanes) = (shape.input_channels, kernel.lanes());
        let weights = Buffer::zeroed(Self::footprint(&problem).packed)?;
        // The last vector overlaps the one before it, so both belong to the last block.
        let count = channel_blocks(shape, *kernel, blocking.mc);
        let channel_block = |index| {
            let vectors = even_part(channels / lanes, count, index);
            vectors.start * lanes..if index + 1 == count { channels } else { vectors.end * lanes }
        };
        let whole =
            shape.axes()[1].spans()?.into_iter().find(|it| it.taps.len() == shape.kernel[1]);
        Ok(Self {
            problem,
            interior: whole.map_or(0..0, |span| span.outputs),
            walk: Walk::new(shape, *kernel),
            rows: shape.axes()[0].spans()?,
            blocks: (0..count).map(channel_block).collect(),
            weights,
            clamp: None,
        })
    }

    /// Lists what a tile of `outputs`, the first of them at `y` and `x`, reads inside the image.
    /// Returns how many of the strips are whole windows.
    fn list_strips(
        &self,
        rows: &Range<usize>,
        [y, x]: [usize; 2],
        (outputs, Walk { window, input_step, .. }): (usize, Walk),
        strips: &mut List<Strip>,
    ) -> usize {
        let Problem { shape, kernel, .. } = &self.problem;
        let [vertical, horizontal] = shape.axes();
        let mut add = |taps: Range<usize>, window: Window, step: usize| {
            for tap in taps.step_by(window.taps) {
                let start = x * horizontal.stride + tap * horizontal.dilation;
                let columns = horizontal.inside(start, step, window.columns(outputs));
                for member in (0..shape.group_inputs()).filter(|_| !columns.is_empty()) {
                    strips.extend(rows.clone().map(|row| {
                        let column = start + columns.start * step - horizontal.padding;
                        Strip {
                            input: (vertical.source(y, row) * horizontal.input + column)
                                * shape.input_channels,
                            columns: (1 << columns.end) - (1 << columns.start),
                            weights: (1
                                + (member * vertical.kernel + row) * horizontal.kernel
                                + tap)
                                * kernel.lanes(),
                            member: member as u32,
                        }
                    }));
                }
            }
            strips.len()
        };
        let covered = horizontal.kernel - horizontal.kernel % window.taps;
        let windows = add(0..covered, window, input_step);
        add(covered..horizontal.kernel, Window::SINGLE, input_step * window.stride);
        windows
    }

    /// Cuts the columns `xs` into a folded course and those beside it, one for each class of outputs.
    fn courses(
        &self,
        xs: Range<usize>,
        channels: usize,
        fold: usize,
    ) -> impl Iterator<Item = Course> {
        let (walk, interior) = (self.walk, clip(&self.interior, &xs, 0));
        let outputs = if fold > 1 { interior.len() / fold } else { 0 };
        let first = if outputs > 0 { interior.start } else { xs.end };
        let plain =
            [xs.start..first, first + outputs * fold..xs.end].into_iter().flat_map(move |xs| {
                xs.clone().take(walk.output_step).map(move |first| Course {
                    first,
                    outputs: (xs.end - first).div_ceil(walk.output_step),
                    walk,
                    channels,
                })
            });
        let walk = Walk { output_step: fold, input_step: fold, ..walk };
        plain.chain([Course { first, outputs, walk, channels: fold * channels }])
    }

    /// Computes the given rows, columns and channels of one image.
    fn task(
        &self,
        [ys, xs, channels]: [Range<usize>; 3],
        input: &[f32],
        (output, steps): (Disjoint, [usize; 2]),
        strips: &mut List<Strip>,
    ) {
        let Problem { shape, kernel, .. } = &self.problem;
        let fold = if steps[1] == shape.output_channels { fold(shape, *kernel) } else { 1 };
        let weights = &self.weights[channels.start * (shape.depth() + 1)..];
        let tensors = (&input[channels.start..], weights, output.skip(channels.start));
        for span in &self.rows {
            let rows = Span { outputs: clip(&span.outputs, &ys, 0), taps: span.taps.clone() };
            if !rows.outputs.is_empty() {
                self.courses(xs.clone(), channels.len(), fold)
                    .for_each(|course| self.follow(&rows, course, tensors, steps, strips));
            }
        }
    }

    fn follow(
        &self,
        Span { outputs: ys, taps }: &Span,
        Course { first, outputs: total, walk, channels }: Course,
        (input, weights, output): (&[f32], &[f32], Disjoint),
        [row_step, pixel_step]: [usize; 2],
        strips: &mut List<Strip>,
    ) {
        let Problem { shape, kernel, .. } = &self.problem;
        let (pixel, nr) = (shape.input_channels, kernel.tile().nr);
        let mut done = 0;
        while done < total {
            let (x, outputs) = (first + done * walk.output_step, nr.min(total - done));
            let tiles = if goes_along(shape, ys.len()) && self.interior.contains(&x) {
                ((self.interior.end - x).div_ceil(walk.output_step).min(total - done) / nr).max(1)
            } else {
                1
            };
            let row_steps = match tiles {
                1 => [shape.stride[0].saturating_mul(shape.input[1] * pixel), row_step],
                _ => [shape.stride[1] * pixel, pixel_step].map(|it| it * nr * walk.output_step),
            };
            strips.clear();
            let windows = self.list_strips(taps, [ys.start, x], (outputs, walk), strips);
            kernel.slide(&Slide {
                window: walk.window,
                input,
                strips: strips.split_at(windows).into(),
                column_steps: [
                    walk.input_step.saturating_mul(pixel),
                    walk.output_step.saturating_mul(pixel_step),
                ],
                row_steps,
                rows: ys.len() * tiles,
                outputs,
                channels,
                group: shape.group_inputs(),
                weights,
                block_len: (shape.depth() + 1) * kernel.lanes(),
                clamp: self.clamp,
                output: output.skip(ys.start * row_step + x * pixel_step),
            });
            done += nr * tiles;
        }
    }

    /// Runs with the given distances between the output's images, rows and pixels.
    pub fn scatter(
        &self,
        input: &[f32],
        output: Disjoint,
        steps: [usize; 3],
        workspaces: &mut [Workspace],
    ) {
        let Problem { shape, blocking, .. } = &self.problem;
        let input_len = shape.input_len() / shape.batch;
        let ([height, width], [rows, columns]) = (shape.output(), task_size(shape, blocking.nc));
        let counts = [height.div_ceil(rows), width.div_ceil(columns), self.blocks.len()];
        let per_image: usize = counts.iter().product();
        let tasks = input.len() / input_len * per_image;
        parallel::for_each(workspaces, tasks, &|task, workspace| {
            let (image, task) = (task / per_image, task % per_image);
            let ranges = [
                block(height, rows, task / counts[2] / counts[1]),
                block(width, columns, task / counts[2] % counts[1]),
                self.blocks[task % counts[2]].clone(),
            ];
            let input = &input[image * input_len..][..input_len];
            let output = (output.skip(image * steps[0]), [steps[1], steps[2]]);
            workspace.timer.time(Phase::Multiplication, || {
                self.task(ranges, input, output, &mut workspace.strips)
            });
        });
    }
}

impl Prepared for Depthwise {
    fn load(&mut self, parameters: Parameters) {
        let Problem { shape, kernel, .. } = &self.problem;
        let (channels, lanes, taps) = (shape.input_channels, kernel.lanes(), shape.depth());
        let folded = channels * fold(shape, *kernel);
        for (index, packed) in self.weights.chunks_mut((taps + 1) * lanes).enumerate() {
            let first = (index * lanes).min(folded.saturating_sub(lanes));
            for (lane, channel) in (first..folded).take(lanes).map(|it| it % channels).enumerate() {
                packed[lane] = parameters.bias.map_or(0.0, |bias| bias[channel]);
                for (tap, &weight) in
                    parameters.weights[channel * taps..][..taps].iter().enumerate()
                {
                    packed[(tap + 1) * lanes + lane] = weight;
                }
            }
        }
        self.clamp = parameters.clamp.active();
    }

    fn run(&self, input: &[f32], output: &mut [f32], workspaces: &mut [Workspace]) {
        let shape = &self.problem.shape;
        let [image, _, row, pixel] = Layout::Nhwc.strides(shape.output_channels, shape.output());
        self.scatter(input, Disjoint::new(output), [image, row, pixel], workspaces);
    }

    fn scattering(&self) -> Option<&Depthwise> {
        Some(self)
    }
}
