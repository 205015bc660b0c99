//! Explicit lowering: im2row copies each pixel's window into a row of a matrix, and a GEMM
//! multiplies that by the weights.
//!
//! A row is `[group][kernel row][kernel column][input channel]`. The matrix is as many times larger
//! than the input as there are taps, so it is made a slab at a time. A layer that maps each pixel
//! to itself is its own matrix.

pub(crate) mod blas;
pub(crate) mod nest;

use std::ops::Range;

use super::fused::odd_lines;
use super::{Parameters, Prepared, Problem, Workspace};
use crate::named::named_enum;
use crate::parallel::{self, Disjoint, block};
use crate::{Phase, Shape};

named_enum! {
    /// The matrix multiplication behind `lowering`.
    Gemm, "GEMM" {
        /// Our loop nest that keeps the pixels in L3, the weights in L2 and the sums in registers.
        B3A2C0 = "b3a2c0",
        /// Our loop nest that keeps the weights in L3 and the pixels in L2.
        A3B2C0 = "a3b2c0",
        /// The BLIS library, handed to the plan as a [`Blas`](crate::Blas).
        Blis = "blis",
        /// The OpenBLAS library, likewise.
        OpenBlas = "openblas",
    }
}

impl Gemm {
    /// Whether it comes from outside, and so has its own tile, blocks and loops.
    pub fn is_library(self) -> bool {
        matches!(self, Self::Blis | Self::OpenBlas)
    }
}

/// A slab has about this many values, which most last-level caches hold...
const SLAB_LEN: usize = 1 << 20;
/// ...but at least this many rows, so that reading the weights again for each costs little.
const SLAB_ROWS: usize = 240;
/// The values that one task copies.
const TASK_LEN: usize = 1 << 14;

/// Some rows of the lowered matrix.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a> {
    pub values: &'a [f32],
    pub rows: usize,
    pub row_step: usize,
}

/// Multiplies slabs by the weights that it holds.
pub(crate) trait Multiplier: Send + Sync {
    fn load(&mut self, parameters: Parameters);

    fn multiply(&self, matrix: Matrix, output: &mut [f32], workspaces: &mut [Workspace]);
}

pub(crate) struct Lowering<M> {
    pub problem: Problem,
    pub multiplier: M,
}

fn row_step(shape: &Shape) -> usize {
    odd_lines(shape.groups * shape.depth())
}

pub(crate) fn slab_rows(shape: &Shape) -> usize {
    let most =
        if shape.is_pointwise() { usize::MAX } else { (SLAB_LEN / row_step(shape)).max(SLAB_ROWS) };
    shape.output_pixels().div_ceil(shape.output_pixels().div_ceil(most))
}

/// A slab is never less than a block of pixels.
pub(crate) fn rows(Problem { shape, blocking, .. }: &Problem) -> usize {
    slab_rows(shape).max(blocking.nc).min(shape.output_pixels())
}

pub(crate) fn slab_len(problem: &Problem) -> usize {
    if problem.shape.is_pointwise() {
        0
    } else {
        rows(problem).saturating_mul(row_step(&problem.shape))
    }
}

impl<M: Multiplier> Prepared for Lowering<M> {
    fn load(&mut self, parameters: Parameters) {
        self.multiplier.load(parameters);
    }

    fn run(&self, input: &[f32], output: &mut [f32], workspaces: &mut [Workspace]) {
        let shape = &self.problem.shape;
        if shape.is_pointwise() {
            let matrix = Matrix {
                values: input,
                rows: input.len() / shape.input_channels,
                row_step: shape.input_channels,
            };
            return self.multiplier.multiply(matrix, output, workspaces);
        }
        let mut slab = std::mem::take(&mut workspaces[0].shared);
        let (slab_rows, row_step) = (rows(&self.problem), row_step(shape));
        let task_rows = TASK_LEN.div_ceil(row_step);
        for (index, output) in output.chunks_mut(slab_rows * shape.output_channels).enumerate() {
            let (first, rows) = (index * slab_rows, output.len() / shape.output_channels);
            let matrix = Disjoint::new(&mut slab);
            parallel::for_each(workspaces, rows.div_ceil(task_rows), &|task, workspace| {
                let Range { start, end } = block(rows, task_rows, task);
                workspace.timer.time(Phase::InputPacking, || {
                    matrix.with(start * row_step..end * row_step, |rows| {
                        (first + start..)
                            .zip(rows.chunks_mut(row_step))
                            .for_each(|(pixel, row)| lower(shape, input, pixel, row));
                    });
                });
            });
            self.multiplier.multiply(Matrix { values: &slab, rows, row_step }, output, workspaces);
        }
        workspaces[0].shared = slab;
    }
}

/// Copies the window of `pixel`, which is counted through all images.
fn lower(shape: &Shape, input: &[f32], pixel: usize, row: &mut [f32]) {
    let ([vertical, horizontal], channels) = (shape.axes(), shape.group_inputs());
    let (line, x) = (pixel / horizontal.output, pixel % horizontal.output);
    let (image, y) = (line / vertical.output, line % vertical.output);
    let rows = vertical.inside(y * vertical.stride, vertical.dilation, vertical.kernel);
    let columns = horizontal.inside(x * horizontal.stride, horizontal.dilation, horizontal.kernel);
    if rows.len() * columns.len() < shape.taps() {
        row.fill(0.0);
    }
    let taps_per_run =
        if shape.groups == 1 && horizontal.dilation == 1 { horizontal.kernel } else { 1 };
    for down in rows {
        for across in parallel::blocks(columns.clone(), taps_per_run) {
            let source = (image * vertical.input + vertical.source(y, down)) * horizontal.input
                + horizontal.source(x, across.start);
            let (from, len) = (&input[source * shape.input_channels..], across.len() * channels);
            let to = &mut row[(down * horizontal.kernel + across.start) * channels..];
            for group in 0..shape.groups {
                to[group * shape.depth()..][..len]
                    .copy_from_slice(&from[group * channels..][..len]);
            }
        }
    }
}
