//! Counts what each algorithm asks of a core.

use super::core::{CALL_CYCLES, Call, L2_RATE, bytes, in_any_use, overlapped, streaming};
use super::{Model, Work};
use crate::algorithm::depthwise::{Walk, channel_blocks, fold, goes_along, task_size};
use crate::algorithm::filters::dot_share;
use crate::algorithm::fused::{Frame, Scheme};
use crate::algorithm::lowering::nest::Loops;
use crate::algorithm::panel::Panels;
use crate::algorithm::strassen::Strassen;
use crate::algorithm::weight_gradient::dense::shares_tiles;
use crate::algorithm::weight_gradient::{Division, Way};
use crate::algorithm::winograd::Winograd;
use crate::algorithm::winograd::tiling::Tiling;
use crate::algorithm::{Blocking, Problem, convgemm, direct, lowering, region};
use crate::kernel::correlate::TAPS;
use crate::tensor::LINE;
use crate::{ParallelLoop, Shape};

/// The share of the activations' transfer that the multiplications do not hide.
const EXPOSED: f64 = 0.16;
/// Listing one pixel's offsets.
const PIXEL_CYCLES: f64 = 1.75;

/// One vector at one point of a sweep, into and out of the transformed domain.
const WINOGRAD_CYCLES: [f64; 2] = [1.6, 1.42];
const STRASSEN_CYCLES: [f64; 2] = [1.5, 1.8];
/// What each further point of a Winograd transform adds to that, as a share.
const GROWTH: f64 = 0.1;
const SWEEP_CYCLES: f64 = 35.0;
/// A browser gives each of their coefficients and addresses an instruction of its own.
const WASM_TRANSFORMS: f64 = 1.45;
/// The share of the scratch's transfer that holds the core up. A second reading is mostly hidden.
const SPILLED: f64 = 0.29;
const REREAD: f64 = 0.12;
/// What that share grows by for each L2 of scratch, as the last level keeps less of it.
const SPRAWL: f64 = 0.12;
/// The share of the weights passing through L2 that push scratch out of it.
const CROWDING: f64 = 0.35;

/// The depthwise loop's overhead for each strip, each tile and each call.
const STRIP_CYCLES: f64 = 3.0;
const SLIDE_CYCLES: [f64; 2] = [3.0, 400.0];
/// Tasks that split a pixel's channels fetch each other's cache lines.
const SPLIT_PIXELS: f64 = 1.3;

/// Backward-weights: transposing one value, copying one pixel's panel, and one depthwise product.
const TRANSPOSITION_CYCLES: f64 = 0.3;
const COPY_CYCLES: f64 = 6.0;
const CORRELATION_CYCLES: f64 = 0.7;
/// Finding the regions of a block of pixels.
const REGIONS_CYCLES: f64 = 900.0;

/// How many steps a hardware prefetcher runs ahead.
const OVERRUN: usize = 4;

fn contested_by_channels(shape: &Shape, blocks: [f64; 2]) -> f64 {
    if blocks[1] > 1.0 { shape.output_pixels() as f64 * OVERRUN as f64 } else { 0.0 }
}

impl Model {
    pub(super) fn convgemm(&self, Problem { shape, kernel, blocking }: &Problem) -> Work {
        let panels = Panels::by_group(shape, *kernel);
        let (count, pixels) = (panels.count() as f64, blocking.nc.min(shape.output_pixels()));
        let blocks = [
            shape.output_pixels() as f64 / pixels as f64,
            count / panels.per_block(blocking.mc) as f64,
        ];
        let call = Call {
            kernel: *kernel,
            vectors: panels.vectors() as f64 / count,
            depth: shape.depth() as f64 * region::share_inside(shape),
            segments: (shape.kernel[0] * if shape.has_dense_rows() { 1 } else { shape.kernel[1] })
                as f64,
            kc: blocking.kc,
        };
        // The pixels beside the padding have small tiles of their own.
        let edges = if shape.padding == [0; 4] { 0.0 } else { (shape.kernel[1] - 1) as f64 };
        let edge = call.depth * (call.row_bytes() / L2_RATE).max(2.0) + CALL_CYCLES;
        let arithmetic = count
            * dot_share(shape, *kernel).unwrap_or(1.0)
            * (blocks[0] * self.core.multiply(call, pixels) + blocks[0].ceil() * edges * edge);

        let [weights, input, output] =
            [shape.weights_len(), shape.input_len(), shape.output_len()].map(bytes);
        let (all, block_input) = (weights + input + output, input / blocks[0]);
        let between_reuses = match convgemm::weights_are_outer(shape) {
            true => weights / blocks[1] + block_input,
            false => weights + block_input + output / blocks[0],
        };
        let weights = self.core.transfer(weights, all)
            + self.core.transfer((blocks[0].ceil() - 1.0) * weights, between_reuses);
        let rereads = (count / shape.groups as f64 - 1.0) * input;
        let activations = self.core.transfer(input + output, all)
            + self.core.transfer(rereads, input.min(2.0 * block_input));
        let listed = if shape.is_pointwise() {
            pixels as f64
        } else {
            shape.output_pixels() as f64 * blocks[1].ceil()
        };
        let listing = PIXEL_CYCLES * listed;
        Work {
            cycles: in_any_use(
                streaming(*kernel, arithmetic, weights) + EXPOSED * activations + listing,
                bytes(shape.weights_len()),
            ),
            blocks,
            contested: contested_by_channels(shape, blocks),
        }
    }

    /// `convgemm`'s arithmetic on stretches of a row, in tasks of several stretches.
    pub(super) fn direct(&self, problem: &Problem) -> Work {
        let (Problem { shape, blocking, .. }, [per_row, per_task]) =
            (problem, direct::stretches(problem));
        let nc = shape.output()[1].div_ceil(per_row);
        let blocking = Blocking { nc, kc: direct::pass_len(shape, blocking.kc), ..*blocking };
        let work = self.convgemm(&Problem { blocking, ..*problem });
        Work { blocks: [(work.blocks[0] / per_task as f64).max(1.0), work.blocks[1]], ..work }
    }

    /// `convgemm`'s arithmetic on the nest's innermost blocks, with one task for each thread.
    pub(super) fn lowering(&self, problem: &Problem, loops: Loops, threads: usize) -> Work {
        let Problem { shape, kernel, blocking } = problem;
        let (panels, nr) = (Panels::by_group(shape, *kernel), kernel.tile().nr);
        let pixels = lowering::rows(problem);
        let (block_pixels, block_panels) = (blocking.nc.min(pixels), panels.per_block(blocking.mc));
        let splits_channels = loops.channels_first == (loops.parallel == ParallelLoop::Fourth);
        let steps = match (loops.parallel, splits_channels) {
            (ParallelLoop::Third, true) => panels.count() as f64 / block_panels as f64,
            (ParallelLoop::Third, false) => pixels as f64 / block_pixels as f64,
            (_, true) => block_panels as f64,
            (_, false) => block_pixels as f64 / nr as f64,
        };
        let shares = (steps / (steps / threads as f64).ceil()).max(1.0);
        let blocks = if splits_channels { [1.0, shares] } else { [shares, 1.0] };
        let blocking =
            Blocking { nc: if loops.channels_first { block_pixels } else { nr }, ..*blocking };
        Work {
            cycles: self.convgemm(&Problem { blocking, ..*problem }).cycles,
            blocks,
            contested: contested_by_channels(shape, blocks),
        }
    }

    /// A rough cost of Winograd under its best blocking, to find the tilings worth a closer look.
    pub fn winograd_bound(&self, shape: &Shape, [y, x]: &[Tiling; 2]) -> f64 {
        let (tiles, lanes) =
            (shape.batch as f64 * y.tiles as f64 * x.tiles as f64, self.isa.lanes());
        let weights = y.products() as f64
            * x.products() as f64
            * shape.input_channels as f64
            * shape.group_outputs().div_ceil(lanes) as f64;
        let samples = y.parts() as f64
            * x.pieces as f64
            * (x.phases * shape.input_channels).div_ceil(lanes) as f64;
        let transformed = tiles
            * (y.points * x.points) as f64
            * (samples + shape.output_channels.div_ceil(lanes) as f64);
        let transfer = self.core.transfer(weights * bytes(lanes), weights * bytes(lanes));
        overlapped(tiles.max(2.0) * weights / 2.0, transfer)
            + 3.0 * WINOGRAD_CYCLES[0] * transformed
    }

    pub(super) fn winograd(&self, problem: &Problem, tilings: [Tiling; 2]) -> Work {
        let winograd = Winograd::new(*problem, tilings);
        let (frame, strips, [y, x]) = (winograd.frame(), winograd.strip_tiles, tilings);
        let (points, channels, lanes) =
            (frame.work.points as f64, problem.shape.input_channels, problem.kernel.lanes());
        let [down, across] = tilings.map(|tiling| 1.0 + GROWTH * tiling.points as f64);

        let columns = x.samples(strips[0]) as f64 / strips[0] as f64;
        let first = y.points as f64 * columns * channels as f64 / lanes as f64 * down;
        let second =
            points * x.pieces as f64 * (x.phases * channels).div_ceil(lanes) as f64 * across;
        let sweeps = (1 + x.pieces) as f64 / strips[0] as f64;
        let input =
            y.parts() as f64 * (WINOGRAD_CYCLES[0] * (first + second) + SWEEP_CYCLES * sweeps);

        let first = if y.points > 1 { points * down } else { 0.0 };
        let second = (y.transform.outputs * x.points) as f64 * across;
        let sweeps =
            2.0 * frame.work.panels.count().div_ceil(frame.chunk_panels) as f64 / strips[1] as f64;
        let output = WINOGRAD_CYCLES[1] * (first + second) * frame.work.panels.vectors() as f64
            + SWEEP_CYCLES * sweeps;
        let slowdown = if self.isa.is_wasm() { WASM_TRANSFORMS } else { 1.0 };
        self.fused(frame, [slowdown * input, slowdown * output])
    }

    pub(super) fn strassen(&self, problem: &Problem) -> Work {
        let frame = *Strassen::new(*problem).frame();
        let vectors =
            [frame.work.sample_len.div_ceil(problem.kernel.lanes()), frame.work.panels.vectors()];
        self.fused(
            &frame,
            [0, 1].map(|side| STRASSEN_CYCLES[side] * (frame.work.points * vectors[side]) as f64),
        )
    }

    /// `transforms` are the times of one tile's input and output transforms.
    fn fused(&self, frame: &Frame, transforms: [f64; 2]) -> Work {
        let (Problem { shape, kernel, blocking }, work) = (&frame.problem, frame.work);
        let (tiles, points, panels) =
            (work.tiles as f64, work.points as f64, work.panels.count() as f64);
        let blocks = [tiles / frame.block_tiles as f64, panels / frame.block_panels as f64];
        let parts = work.parts as f64 / points;
        let call = Call {
            kernel: *kernel,
            vectors: work.panels.vectors() as f64 / panels,
            depth: parts * work.panels.depth() as f64,
            segments: if shape.groups > 1 { parts } else { 1.0 },
            kc: blocking.kc,
        };
        let block =
            |tiles| if tiles > 0 { points * panels * self.core.multiply(call, tiles) } else { 0.0 };
        let arithmetic =
            blocks[0].floor() * block(frame.block_tiles) + block(work.tiles % frame.block_tiles);

        let [weights, scratch, tensors] =
            [frame.packed_len(), frame.scratch_len(), shape.input_len() + shape.output_len()]
                .map(bytes);
        let between_reuses = weights / blocks[1] + scratch + tensors / blocks[0];
        let streamed = self.core.transfer(weights, weights + scratch + tensors)
            + self.core.transfer((blocks[0].ceil() - 1.0) * weights, between_reuses);

        let (chunks, inputs) = ((panels / frame.chunk_panels as f64).ceil(), blocks[1].ceil());
        let readings = if shape.groups > 1 { inputs } else { chunks };
        let moved = tiles
            * points
            * (bytes(frame.samples.tile) * (inputs + REREAD * readings)
                + chunks * bytes(frame.products.tile));
        let spills = (SPILLED + SPRAWL * scratch / self.core.caches.l2.size_bytes as f64)
            * self.core.transfer(moved, scratch + CROWDING * weights.min(between_reuses) / chunks);
        let transforms = tiles * (transforms[0] * inputs + transforms[1])
            + 2.0 * EXPOSED * self.core.transfer(tensors, tensors + weights);
        Work {
            cycles: in_any_use(
                streaming(*kernel, arithmetic, streamed) + transforms + spills,
                weights,
            ),
            blocks,
            contested: 2.0 * contested_by_channels(shape, blocks),
        }
    }

    pub(super) fn weight_gradient(&self, division: &Division) -> Work {
        let Division {
            problem: Problem { shape, kernel, .. },
            sizes: [outputs, inputs, pixels],
            counts,
            ..
        } = *division;
        let [vectorised, broadcast] =
            if division.way == Way::Pointwise { [inputs, outputs] } else { [outputs, inputs] };
        let panels = Panels::of_channels(kernel, vectorised);
        let (rows, vectors, count) =
            (division.rows() as f64, panels.vectors() as f64, panels.count() as f64);
        let block = if division.way == Way::Depthwise {
            let fold = division.fold.min(shape.output()[1]);
            let vectors = (outputs * fold).div_ceil(kernel.lanes()) as f64;
            REGIONS_CYCLES
                + vectors
                    * (pixels as f64 / fold as f64 * rows.max(TAPS as f64) * CORRELATION_CYCLES
                        + 2.0 * rows)
        } else {
            let call = Call {
                kernel,
                vectors: vectors / count,
                depth: pixels as f64,
                segments: if shape.is_pointwise() {
                    1.0
                } else {
                    pixels.div_ceil(shape.output()[1]) as f64
                },
                kc: pixels,
            };
            let packing = pixels as f64 * (count * COPY_CYCLES + vectors);
            let together = if shares_tiles(&shape) { shape.taps() } else { 1 };
            count
                * (shape.taps() / together) as f64
                * self.core.multiply(call, broadcast * together)
                + (broadcast * shape.taps()) as f64 * vectors
                + packing
        };
        let weight_blocks = shape.weights_len() as f64 / ((rows - 1.0) * outputs as f64);
        let blocks = weight_blocks * shape.output_pixels() as f64 / pixels as f64;
        let scratch = bytes(division.footprint().values);
        let tensors = [
            bytes(shape.input_len()) * counts[1] as f64,
            bytes(shape.output_len()) * counts[2] as f64,
        ];
        let reading = self.core.transfer(
            tensors[0] + tensors[1],
            bytes(shape.input_len() + shape.output_len()) + scratch,
        );
        let writing = shape.weights_len() as f64
            * if counts[3] > 1 { 3.0 * counts[3] as f64 } else { 1.0 }
            * TRANSPOSITION_CYCLES;
        let cycles =
            blocks * (block + SPILLED * self.core.transfer(scratch, scratch)) + reading + writing;
        Work {
            cycles,
            blocks: [
                counts[3] as f64,
                weight_blocks.max((counts[0] * counts[1] * counts[2]) as f64 - 0.99),
            ],
            contested: 0.0,
        }
    }

    pub(super) fn depthwise(&self, Problem { shape, kernel, blocking }: &Problem) -> Work {
        let ([height, width], [rows, columns]) = (shape.output(), task_size(shape, blocking.nc));
        let (Walk { window, output_step, .. }, nr) = (Walk::new(shape, *kernel), kernel.tile().nr);
        let bands = (shape.batch * height.div_ceil(rows)) as f64;
        let blocks = [
            bands * width.div_ceil(columns) as f64,
            channel_blocks(shape, *kernel, blocking.mc) as f64,
        ];
        let courses = output_step.min(columns);
        // Beside folded pixels, the edges and what is left over have tiles of their own.
        let fold = Some(fold(shape, *kernel))
            .filter(|fold| columns >= fold + shape.kernel[1])
            .unwrap_or(1);
        let edges = if fold > 1 { 2 + fold / 2 / nr } else { 0 };
        let in_task = (columns / fold).div_ceil(output_step).div_ceil(nr) * courses;
        let calls = if goes_along(shape, rows) { in_task.min(3 * courses) } else { in_task };
        let vectors = (shape.input_channels * fold).div_ceil(kernel.lanes());
        let [calls, across] = [calls + edges, in_task.saturating_mul(vectors) + edges]
            .map(|count| count as f64 * width as f64 / columns as f64);
        let strip =
            (nr * window.taps).max(window.columns(nr) + window.taps) as f64 / 2.0 + STRIP_CYCLES;
        let singles =
            (shape.kernel[1] % window.taps) as f64 * ((nr + 1) as f64 / 2.0 + STRIP_CYCLES);
        let tile = (shape.group_inputs() * shape.kernel[0]) as f64
            * ((shape.kernel[1] / window.taps) as f64 * strip + singles)
            + SLIDE_CYCLES[0]
            + nr as f64;
        let tiles = (shape.batch * height) as f64 * across;
        let contested_by_rows = rows.min(OVERRUN).min(height - 1) as f64
            * (width * shape.input_channels) as f64
            / LINE as f64;
        let tensors = bytes(shape.input_len() + shape.output_len());
        let transfer =
            self.core.transfer(tensors, tensors) * if blocks[1] > 1.0 { SPLIT_PIXELS } else { 1.0 };
        Work {
            cycles: overlapped(tiles * tile, transfer)
                + bands * calls * blocks[1] * SLIDE_CYCLES[1],
            blocks,
            contested: contested_by_channels(shape, blocks).max(contested_by_rows),
        }
    }
}
