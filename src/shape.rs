//! The geometry of a convolution, validated once.
//!
//! A [`Shape`] guarantees that every tensor's size in bytes, and every coordinate in the padded
//! input, fits an `isize`. The rest of the core does unchecked arithmetic on that basis.

use std::fmt;
use std::ops::{Deref, Range};

use crate::{Error, Result};

/// The sizes of a convolution, not yet checked. Pairs are `[height, width]`.
///
/// The default is 1 for everything, with no padding. A 1-D convolution has height 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Geometry {
    /// The number of images.
    pub batch: usize,
    /// The number of independent slices of the channels.
    pub groups: usize,
    /// Input channels, over all groups.
    pub input_channels: usize,
    /// Output channels, over all groups.
    pub output_channels: usize,
    /// The size of an input image.
    pub input: [usize; 2],
    /// The number of taps.
    pub kernel: [usize; 2],
    /// The distance between windows.
    pub stride: [usize; 2],
    /// The distance between taps: 1 is dense.
    pub dilation: [usize; 2],
    /// Zeros around the input: top, left, bottom, right.
    pub padding: [usize; 4],
}

impl Default for Geometry {
    fn default() -> Self {
        Self {
            batch: 1,
            groups: 1,
            input_channels: 1,
            output_channels: 1,
            input: [1; 2],
            kernel: [1; 2],
            stride: [1; 2],
            dilation: [1; 2],
            padding: [0; 4],
        }
    }
}

/// A [`Geometry`] that describes a real convolution. It dereferences to its geometry, and prints
/// as oneDNN's log spells a problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "Geometry", into = "Geometry"))]
pub struct Shape {
    geometry: Geometry,
    output: [usize; 2],
}

/// The most `f32`s that one slice can hold.
const MAX_LEN: usize = isize::MAX as usize / size_of::<f32>();

impl Shape {
    /// Checks the geometry.
    pub fn new(geometry: Geometry) -> Result<Self> {
        let Geometry { batch, groups, input_channels, output_channels, input, kernel, .. } =
            geometry;
        let channels = [("input channels", input_channels), ("output channels", output_channels)];
        check_positive([("batch", batch), ("number of groups", groups)], "")?;
        check_positive(channels, "number of ")?;
        if let Some((name, count)) = channels.iter().find(|(_, count)| count % groups != 0) {
            return Err(Error::Shape(format!("{count} {name} do not divide into {groups} groups")));
        }
        let output = [output_size(&geometry, 0)?, output_size(&geometry, 1)?];
        for (name, sizes) in [
            ("input", [batch, input_channels, input[0], input[1]]),
            ("output", [batch, output_channels, output[0], output[1]]),
            ("weights", [output_channels, input_channels / groups, kernel[0], kernel[1]]),
        ] {
            if sizes.into_iter().try_fold(1, usize::checked_mul).is_none_or(|len| len > MAX_LEN) {
                return Err(too_large(&format!("{name} tensor {sizes:?}")));
            }
        }
        Ok(Self { geometry, output })
    }

    /// The size of an output image: `[height, width]`.
    pub fn output(&self) -> [usize; 2] {
        self.output
    }

    /// The number of values in the input.
    pub fn input_len(&self) -> usize {
        self.batch * self.input_channels * self.input[0] * self.input[1]
    }

    /// The number of values in the output.
    pub fn output_len(&self) -> usize {
        self.output_pixels() * self.output_channels
    }

    /// The number of weights. Their order is OIHW: output channel, input channel within the group,
    /// kernel row, kernel column.
    pub fn weights_len(&self) -> usize {
        self.output_channels * self.depth()
    }

    /// The direct algorithm's multiplications and additions, padded taps included.
    pub fn flops(&self) -> f64 {
        2.0 * self.output_len() as f64 * self.depth() as f64
    }

    /// The number of products in one output value.
    pub fn depth(&self) -> usize {
        self.group_inputs() * self.taps()
    }

    pub(crate) fn input_image(&self) -> Image {
        Image { channels: self.input_channels, pixels: self.input[0] * self.input[1] }
    }

    pub(crate) fn output_image(&self) -> Image {
        Image { channels: self.output_channels, pixels: self.output[0] * self.output[1] }
    }

    pub(crate) fn taps(&self) -> usize {
        self.kernel[0] * self.kernel[1]
    }

    pub(crate) fn output_pixels(&self) -> usize {
        self.batch * self.output[0] * self.output[1]
    }

    pub(crate) fn group_inputs(&self) -> usize {
        self.input_channels / self.groups
    }

    pub(crate) fn group_outputs(&self) -> usize {
        self.output_channels / self.groups
    }

    /// Whether the inputs under one row of a filter follow one another in NHWC.
    pub(crate) fn has_dense_rows(&self) -> bool {
        self.groups == 1 && self.dilation[1] == 1
    }

    /// Whether each output pixel depends on the input pixel at its own place, and on no other.
    pub(crate) fn is_pointwise(&self) -> bool {
        self.kernel == [1; 2] && self.padding == [0; 4] && self.output == self.input
    }

    /// The offset in an unpadded NHWC input of an output pixel, which is counted through all images.
    pub(crate) fn window_start(&self, pixel: usize) -> usize {
        if self.output == self.input {
            return pixel * self.input_channels;
        }
        let [height, width] = self.output;
        let row = pixel / width / height * self.input[0] + pixel / width % height * self.stride[0];
        (row * self.input[1] + pixel % width * self.stride[1]) * self.input_channels
    }

    /// The vertical axis, then the horizontal one.
    pub(crate) fn axes(&self) -> [Axis; 2] {
        [0, 1].map(|axis| Axis {
            input: self.input[axis],
            output: self.output[axis],
            kernel: self.kernel[axis],
            stride: self.stride[axis],
            dilation: self.dilation[axis],
            padding: self.padding[axis],
        })
    }
}

fn check_positive<const N: usize>(sizes: [(&str, usize); N], prefix: &str) -> Result<()> {
    match sizes.iter().find(|(_, size)| *size == 0) {
        Some((name, _)) => Err(Error::Shape(format!("the {prefix}{name} is 0"))),
        None => Ok(()),
    }
}

fn too_large(what: &str) -> Error {
    Error::Shape(format!("the {what} is too large for {}-bit memory", usize::BITS))
}

fn output_size(geometry: &Geometry, axis: usize) -> Result<usize> {
    let name = ["height", "width"][axis];
    let [input, kernel, stride, dilation] =
        [geometry.input, geometry.kernel, geometry.stride, geometry.dilation]
            .map(|pair| pair[axis]);
    let sizes = [("input", input), ("kernel", kernel), ("stride", stride), ("dilation", dilation)];
    check_positive(sizes, ["vertical ", "horizontal "][axis])?;
    let padded =
        input.saturating_add(geometry.padding[axis]).saturating_add(geometry.padding[axis + 2]);
    let extent = (kernel - 1).saturating_mul(dilation).saturating_add(1);
    if padded.max(extent).max(stride).max(dilation) > MAX_LEN {
        return Err(too_large(name));
    }
    if extent > padded {
        return Err(Error::Shape(format!(
            "the kernel spans {extent}, but the padded input's {name} is only {padded}"
        )));
    }
    Ok((padded - extent) / stride + 1)
}

impl Deref for Shape {
    type Target = Geometry;

    fn deref(&self) -> &Geometry {
        &self.geometry
    }
}

impl TryFrom<Geometry> for Shape {
    type Error = Error;

    fn try_from(geometry: Geometry) -> Result<Self> {
        Self::new(geometry)
    }
}

impl From<Shape> for Geometry {
    fn from(shape: Shape) -> Self {
        shape.geometry
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.groups > 1 {
            write!(f, "g{}", self.groups)?;
        }
        write!(f, "mb{}_ic{}oc{}", self.batch, self.input_channels, self.output_channels)?;
        let axes = self.axes();
        let one_dimensional = axes[0] == Axis::UNIT && axes[1] != Axis::UNIT;
        for (axis, x) in axes.iter().zip(['h', 'w']).skip(usize::from(one_dimensional)) {
            let Axis { input, output, kernel, stride, dilation, padding } = axis;
            let gaps = dilation - 1;
            write!(f, "_i{x}{input}o{x}{output}k{x}{kernel}s{x}{stride}d{x}{gaps}p{x}{padding}")?;
        }
        Ok(())
    }
}

/// The size of one image of a tensor.
#[derive(Clone, Copy)]
pub(crate) struct Image {
    pub channels: usize,
    pub pixels: usize,
}

impl Image {
    pub fn len(self) -> usize {
        self.channels * self.pixels
    }
}

/// One spatial axis of a shape. Tap `t` of output `o` reads input `o·stride + t·dilation − padding`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    pub input: usize,
    pub output: usize,
    pub kernel: usize,
    pub stride: usize,
    pub dilation: usize,
    /// The padding before the input. The padding after it only decides `output`.
    pub padding: usize,
}

impl Axis {
    pub const UNIT: Self =
        Self { input: 1, output: 1, kernel: 1, stride: 1, dilation: 1, padding: 0 };

    /// Which of `count` positions in the padded input, `step` apart from `start` on, are not padding.
    pub fn inside(&self, start: usize, step: usize, count: usize) -> Range<usize> {
        let before = |edge: usize| {
            let distance = edge.saturating_sub(start);
            // Hot loops come here, and a division is slow.
            if step == 1 { distance } else { distance.div_ceil(step) }.min(count)
        };
        before(self.padding)..before(self.padding + self.input)
    }

    /// Cuts the outputs into runs that have the same taps inside the input.
    pub fn spans(self) -> Result<Vec<Span>> {
        let (mut spans, mut next) = (room_for_spans(self.output.min(2 * self.kernel + 1))?, 0);
        while next < self.output {
            let first = next;
            let taps = self.inside(first * self.stride, self.dilation, self.kernel);
            // The run ends when the last tap before an edge of the input crosses it.
            let crossing = |before: usize, edge: usize| match before.checked_sub(1) {
                Some(tap) => (edge - tap * self.dilation).div_ceil(self.stride),
                None => self.output,
            };
            let ends =
                [crossing(taps.start, self.padding), crossing(taps.end, self.padding + self.input)];
            next = ends[0].min(ends[1]).min(self.output);
            spans.push(Span { outputs: first..next, taps });
        }
        Ok(spans)
    }

    /// For each tap, the outputs at which it is inside the input.
    pub fn single_taps(self) -> Result<Vec<Span>> {
        let mut spans = room_for_spans(self.kernel)?;
        let outputs = |tap: usize| self.inside(tap * self.dilation, self.stride, self.output);
        spans
            .extend((0..self.kernel).map(|tap| Span { outputs: outputs(tap), taps: tap..tap + 1 }));
        Ok(spans)
    }

    /// The share of all outputs' taps that land inside the input. A long kernel is only sampled.
    pub fn share_inside(&self) -> f64 {
        let count = self.kernel.min(16);
        let outputs = |index: usize| {
            let tap = ((index as f64 + 0.5) / count as f64 * self.kernel as f64) as usize;
            self.inside(tap * self.dilation, self.stride, self.output).len() as f64
        };
        (0..count).map(outputs).sum::<f64>() / count as f64 / self.output as f64
    }

    /// The input that `tap` of `output` reads. The tap must be inside the input.
    pub fn source(&self, output: usize, tap: usize) -> usize {
        output * self.stride + tap * self.dilation - self.padding
    }
}

/// Neighbouring outputs on one axis, and the taps of theirs that land inside the input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub outputs: Range<usize>,
    pub taps: Range<usize>,
}

fn room_for_spans(count: usize) -> Result<Vec<Span>> {
    let (mut spans, bytes) = (Vec::new(), (count as u64).saturating_mul(size_of::<Span>() as u64));
    spans.try_reserve_exact(count).map_err(|_| Error::OutOfMemory { bytes })?;
    Ok(spans)
}
