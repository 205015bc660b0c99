//! The `apply` command: one convolution of real data.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use convlab::{Buffer, Clamp, Config, Geometry, Layout, Plan, Shape};
use convlab_lab::check_memory;

use super::npy::Tensor;
use super::options::{Planning, named};
use super::{bad_input, output, say};
use crate::{blas, host};

#[derive(Args)]
pub struct Apply {
    /// The images: four axes in the order of --layout, or three for a 1-D convolution
    #[arg(long, value_name = "X.npy")]
    input: PathBuf,
    /// The weights, in OIHW order whatever the layout
    #[arg(long, value_name = "W.npy")]
    weights: PathBuf,
    /// One value for each output channel
    #[arg(long, value_name = "B.npy")]
    bias: Option<PathBuf>,
    /// Where the result goes, in the input's layout
    #[arg(short, long, value_name = "Y.npy")]
    output: PathBuf,
    /// The distance between windows
    #[arg(long, value_name = "H,W", value_delimiter = ',', default_value = "1", action = clap::ArgAction::Set)]
    stride: Vec<usize>,
    /// Zeros at the top, left, bottom and right. Two values are H,W, or L,R in 1-D
    #[arg(long, value_name = "T,L,B,R", value_delimiter = ',', default_value = "0", action = clap::ArgAction::Set)]
    padding: Vec<usize>,
    /// The distance between taps: 1 is dense
    #[arg(long, value_name = "H,W", value_delimiter = ',', default_value = "1", action = clap::ArgAction::Set)]
    dilation: Vec<usize>,
    /// The number of independent slices of the channels
    #[arg(long, value_name = "G", default_value_t = 1)]
    groups: usize,
    /// Replace negative results by 0
    #[arg(long)]
    relu: bool,
    /// The order of the input's and the output's axes
    #[arg(long, default_value = "nchw", ignore_case = true)]
    #[arg(value_parser = named::<Layout>(Layout::ALL.iter().map(|layout| layout.name())))]
    layout: Layout,
    #[command(flatten)]
    planning: Planning,
}

impl Apply {
    pub fn run(&self) -> Result<()> {
        let inputs: Vec<_> = [&self.input, &self.weights].into_iter().chain(&self.bias).collect();
        output::check(&self.output, &inputs)?;
        let (input, weights) = (Tensor::read(&self.input)?, Tensor::read(&self.weights)?);
        let bias = self.bias.as_deref().map(Tensor::read).transpose()?;
        let shape = self.shape(&input.sizes, &weights.sizes)?;
        let config = Config::choose(&shape, &self.planning.start()?)?;
        check_memory(config.memory_bytes(&shape), host::free_memory())?;

        let clamp = if self.relu { Clamp::RELU } else { Clamp::NONE };
        let mut builder =
            Plan::builder(shape, self.layout, &weights.values).clamp(clamp).config(config);
        if let Some(gemm) = config.gemm().filter(|gemm| gemm.is_library()) {
            builder = builder.blas(blas::load(gemm)?.blas);
        }
        if let Some(bias) = &bias {
            builder = builder.bias(&bias.values);
        }
        let plan = builder.build()?;
        check_memory(
            plan.scratch_bytes().saturating_add(4 * shape.output_len() as u64),
            host::free_memory(),
        )?;
        let sizes = self.output_sizes(&shape, input.sizes.len());
        let mut result = Tensor { sizes, values: Buffer::zeroed(shape.output_len())? };
        plan.run(&input.values, &mut result.values, &mut plan.scratch()?)?;
        output::write(&self.output, |file| result.write(file))?;
        say(format_args!(
            "wrote {}: {:?} in {}, by {config}",
            self.output.display(),
            result.sizes,
            self.layout
        ));
        Ok(())
    }

    fn shape(&self, input: &[usize], weights: &[usize]) -> Result<Shape> {
        let (layout, groups) = (self.layout, self.groups);
        let (batch, input_channels, size) = match (layout, input) {
            (Layout::Nchw, &[n, c, h, w]) | (Layout::Nhwc, &[n, h, w, c]) => (n, c, [h, w]),
            (Layout::Nchw, &[n, c, w]) | (Layout::Nhwc, &[n, w, c]) => (n, c, [1, w]),
            _ => {
                return Err(bad_input(format!(
                    "the input has shape {input:?}, but needs 4 axes, or 3 in 1-D"
                )));
            }
        };
        let is_1d = input.len() == 3;
        let (output_channels, group_channels, kernel) = match (is_1d, weights) {
            (false, &[o, i, h, w]) => (o, i, [h, w]),
            (true, &[o, i, w]) => (o, i, [1, w]),
            _ => {
                let axes = input.len();
                return Err(bad_input(format!(
                    "the weights have shape {weights:?}, but need {axes} axes like the input, whose first axis is the batch"
                )));
            }
        };
        let pair = |flag, values: &[usize]| match *values {
            [both] => Ok([both; 2]),
            [h, w] if !is_1d || h == 1 => Ok([h, w]),
            _ => Err(bad_input(format!("{flag} takes one value, or in 2-D two as H,W"))),
        };
        let padding = match (is_1d, &self.padding[..]) {
            (true, &[both]) => [0, both, 0, both],
            (true, &[left, right] | &[0, left, 0, right]) => [0, left, 0, right],
            (true, _) => return Err(bad_input("in 1-D, --padding takes one value, or two as L,R")),
            (false, &[all]) => [all; 4],
            (false, &[h, w]) => [h, w, h, w],
            (false, &[top, left, bottom, right]) => [top, left, bottom, right],
            (false, _) => {
                return Err(bad_input("--padding takes one value, two as H,W, or four as T,L,B,R"));
            }
        };
        if groups > 0 && group_channels.checked_mul(groups) != Some(input_channels) {
            return Err(bad_input(format!(
                "the input {input:?} has {input_channels} channels as {layout}, but the weights \
                {weights:?} take {group_channels} in each of {groups} --groups. Check --layout and --groups"
            )));
        }
        let (stride, dilation) =
            (pair("--stride", &self.stride)?, pair("--dilation", &self.dilation)?);
        Ok(Shape::new(Geometry {
            batch,
            groups,
            input_channels,
            output_channels,
            input: size,
            kernel,
            stride,
            dilation,
            padding,
        })?)
    }

    fn output_sizes(&self, shape: &Shape, axes: usize) -> Vec<usize> {
        let (batch, channels, image) = ([shape.batch], [shape.output_channels], shape.output());
        let image = &image[4 - axes..];
        match self.layout {
            Layout::Nchw => [&batch, &channels, image].concat(),
            Layout::Nhwc => [&batch, image, &channels].concat(),
        }
    }
}
