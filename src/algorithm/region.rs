//! The rectangles of the output plane whose pixels all have the same taps inside the image.
//!
//! An algorithm that reduces over just those taps neither stores padding nor multiplies by it.

use std::ops::Range;

use crate::kernel::tile::{Pixel, Pixels, Segment};
use crate::parallel::{blocks, clip};
use crate::shape::{Axis, Span};
use crate::{Result, Shape};

pub(super) struct Regions {
    shape: Shape,
    axes: [Axis; 2],
    spans: [Vec<Span>; 2],
}

#[derive(Clone, Copy)]
pub(super) struct Region<'a> {
    regions: &'a Regions,
    rows: &'a Span,
    columns: &'a Span,
}

impl Regions {
    pub fn new(shape: &Shape) -> Result<Self> {
        let axes = shape.axes();
        Ok(Self { shape: *shape, axes, spans: [axes[0].spans()?, axes[1].spans()?] })
    }

    /// Visits each region that has some of `pixels`, which are counted through all images. `list`
    /// then holds them, and the visitor gets the place that their offsets count from.
    pub fn for_each(
        &self,
        pixels: Range<usize>,
        list: &mut Pixels,
        mut visit: impl FnMut(Region, &Pixels, Pixel),
    ) {
        let Self { shape, spans: [rows, columns], .. } = self;
        if shape.is_pointwise() {
            let step = Pixel { input: shape.input_channels, output: shape.output_channels };
            let origin =
                Pixel { input: pixels.start * step.input, output: pixels.start * step.output };
            list.set_even(step, pixels.len());
            let region = Region { regions: self, rows: &rows[0], columns: &columns[0] };
            return visit(region, list, origin);
        }
        self.for_some(
            pixels,
            list,
            1,
            |xs| xs,
            |region, list| visit(region, list, Pixel::default()),
        );
    }

    /// Likewise, but lists only every `spacing`-th pixel of what `select` leaves of each row.
    pub fn for_some(
        &self,
        pixels: Range<usize>,
        list: &mut Pixels,
        spacing: usize,
        select: impl Fn(Range<usize>) -> Range<usize>,
        mut visit: impl FnMut(Region, &Pixels),
    ) {
        let Self { axes: [vertical, horizontal], spans: [rows, columns], .. } = self;
        let lines = pixels.start / horizontal.output..pixels.end.div_ceil(horizontal.output);
        let images = lines.start / vertical.output..lines.end.div_ceil(vertical.output);
        // A large kernel has as many regions as taps, and a block of pixels meets few rows of them.
        let is_met = |rows: &&Span| {
            images
                .clone()
                .any(|image| !clip(&rows.outputs, &lines, image * vertical.output).is_empty())
        };
        for rows in rows.iter().filter(is_met) {
            for columns in columns {
                let region = Region { regions: self, rows, columns };
                if region.list([&images, &lines, &pixels], (spacing, &select), list) {
                    visit(region, list);
                }
            }
        }
    }
}

impl Region<'_> {
    /// Lists its share of `pixels`, which lie in those images and lines. Returns whether it has any.
    fn list(
        self,
        [images, lines, pixels]: [&Range<usize>; 3],
        (spacing, select): (usize, impl Fn(Range<usize>) -> Range<usize>),
        list: &mut Pixels,
    ) -> bool {
        let Self { regions: Regions { shape, axes: [vertical, horizontal], .. }, rows, columns } =
            self;
        // A window that is all padding has no place in the input.
        let inputs =
            if rows.taps.is_empty() || columns.taps.is_empty() { 0 } else { shape.input_channels };
        let step = Pixel {
            input: horizontal.stride.wrapping_mul(spacing * inputs),
            output: spacing * shape.output_channels,
        };
        list.clear();
        for image in images.clone() {
            let top = image * vertical.output;
            for y in clip(&rows.outputs, lines, top) {
                let left = (top + y) * horizontal.output;
                let xs = select(clip(&columns.outputs, pixels, left));
                let window = || {
                    let row = image * vertical.input + vertical.source(y, rows.taps.start);
                    (row * horizontal.input + horizontal.source(xs.start, columns.taps.start))
                        * inputs
                };
                if !xs.is_empty() {
                    let first = Pixel {
                        input: if inputs > 0 { window() } else { 0 },
                        output: (left + xs.start) * shape.output_channels,
                    };
                    list.extend(first, step, xs.len() / spacing);
                }
            }
        }
        !list.is_empty()
    }

    /// Some of a group's `channels` at each tap, from the first tap that is inside the image.
    pub fn runs(self, channels: Range<usize>) -> impl Iterator<Item = Segment> {
        let Self { regions: Regions { shape, axes: [vertical, horizontal], .. }, rows, columns } =
            self;
        // A whole kernel row in one run keeps three-channel stems at full speed.
        let contiguous = channels.len() == shape.input_channels && horizontal.dilation == 1;
        let (taps_per_run, first, len) =
            (if contiguous { horizontal.kernel } else { 1 }, channels.start, channels.len());
        rows.taps.clone().flat_map(move |y| {
            blocks(columns.taps.clone(), taps_per_run).map(move |xs| {
                let down = (y - rows.taps.start) * vertical.dilation;
                let across = (xs.start - columns.taps.start) * horizontal.dilation;
                Segment {
                    input: (down * horizontal.input + across) * shape.input_channels + first,
                    row: (y * horizontal.kernel + xs.start) * shape.group_inputs() + first,
                    len: xs.len() * len,
                }
            })
        })
    }
}

/// About what share of all taps land inside the image.
pub(crate) fn share_inside(shape: &Shape) -> f64 {
    shape.axes().iter().map(Axis::share_inside).product()
}

/// A bound on the regions. Only an output whose window meets the padding starts one.
pub(super) fn most_regions(shape: &Shape) -> usize {
    let spans = |axis: usize| {
        let padded = [axis, axis + 2].map(|side| shape.padding[side].div_ceil(shape.stride[axis]));
        (1 + padded[0] + padded[1]).min(shape.output()[axis]).min(2 * shape.kernel[axis] + 1)
    };
    spans(0) * spans(1)
}
