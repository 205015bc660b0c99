//! The plan of the backward-weights pass, which has no weights of its own.

use super::layout::gather;
use super::verbose::Entry;
use crate::algorithm::Footprint;
use crate::algorithm::weight_gradient::WeightGradient;
use crate::error::check_length;
use crate::{Config, Error, Layout, Options, Pass, Phases, Result, Scratch, Shape};

/// Computes the gradients of a convolution's weights and bias.
///
/// ```
/// # use convlab::*;
/// let shape = Shape::new(Geometry { input: [1, 3], kernel: [1, 2], ..Geometry::default() })?;
/// let plan = WeightGradientPlan::new(shape, Layout::Nchw)?;
/// let (mut weights, mut bias) = ([0.0; 2], [0.0]);
/// plan.run(&[1.0, 2.0, 3.0], &[10.0, 1.0], &mut weights, Some(&mut bias), &mut plan.scratch()?)?;
/// assert_eq!((weights, bias), ([12.0, 23.0], [11.0]));
/// # Ok::<(), Error>(())
/// ```
pub struct WeightGradientPlan {
    shape: Shape,
    layout: Layout,
    config: Config,
    footprint: Footprint,
    algorithm: WeightGradient,
}

impl WeightGradientPlan {
    /// The default plan. `shape` is the forward pass's.
    pub fn new(shape: Shape, layout: Layout) -> Result<Self> {
        let options = Options { pass: Pass::BackwardWeights, ..Options::default() };
        Self::with_config(shape, layout, Config::choose(&shape, &options)?)
    }

    /// Uses exactly this config, which must be one for [`Pass::BackwardWeights`].
    pub fn with_config(shape: Shape, layout: Layout, config: Config) -> Result<Self> {
        let entry = Entry::creation();
        if config.pass != Pass::BackwardWeights {
            return Err(Error::Invalid(format!("{config} is not a config for backward-weights")));
        }
        config.check(&shape)?;
        let algorithm = WeightGradient::new(config.division(&shape))?;
        entry.finish(&shape, layout, &config);
        Ok(Self { shape, layout, config, footprint: config.footprint(&shape)?, algorithm })
    }

    /// Scratch that is large enough for this plan.
    pub fn scratch(&self) -> Result<Scratch> {
        let mut scratch = Scratch::default();
        self.reserve(&mut scratch).map(|()| scratch)
    }

    /// Overwrites `weight_gradient`, in OIHW order, and `bias_gradient` if there is one.
    pub fn run(
        &self,
        input: &[f32],
        output_gradient: &[f32],
        weight_gradient: &mut [f32],
        bias_gradient: Option<&mut [f32]>,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let shape = &self.shape;
        check_length("input", shape.input_len(), input.len())?;
        check_length("output gradient", shape.output_len(), output_gradient.len())?;
        check_length("weight gradient", shape.weights_len(), weight_gradient.len())?;
        bias_gradient.as_ref().map_or(Ok(()), |bias| {
            check_length("bias gradient", shape.output_channels, bias.len())
        })?;
        self.reserve(scratch)?;
        let entry = Entry::run();
        let (workspaces, [staged_input, staged_gradient]) =
            (&mut scratch.workspaces[..self.config.threads], &mut scratch.staged);
        let tensors = match self.layout {
            Layout::Nhwc => [input, output_gradient],
            Layout::Nchw => [
                (shape.input_image(), input, staged_input),
                (shape.output_image(), output_gradient, staged_gradient),
            ]
            .map(|(image, nchw, staged)| {
                gather(image, 0..image.pixels, nchw, staged, workspaces);
                &staged[..nchw.len()]
            }),
        };
        self.algorithm.run(tensors, weight_gradient, bias_gradient, workspaces);
        entry.finish(shape, self.layout, &self.config);
        Ok(())
    }

    /// Runs with the phase timers on, which makes it a little slower than [`run`](Self::run).
    pub fn run_timed(
        &self,
        input: &[f32],
        output_gradient: &[f32],
        weight_gradient: &mut [f32],
        bias_gradient: Option<&mut [f32]>,
        scratch: &mut Scratch,
    ) -> Result<Phases> {
        self.reserve(scratch)?;
        scratch.timed(self.config.threads, |scratch| {
            self.run(input, output_gradient, weight_gradient, bias_gradient, scratch)
        })
    }

    /// The shape that it was made for.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// How it runs.
    pub fn config(&self) -> Config {
        self.config
    }

    /// The size of its scratch, over all threads.
    pub fn scratch_bytes(&self) -> u64 {
        self.footprint.scratch_bytes(self.config.threads, self.staged_lens())
    }

    fn staged_lens(&self) -> [usize; 2] {
        match self.layout {
            Layout::Nhwc => [0; 2],
            Layout::Nchw => [self.shape.input_len(), self.shape.output_len()],
        }
    }

    fn reserve(&self, scratch: &mut Scratch) -> Result<()> {
        scratch.reserve(&self.footprint, self.config.threads, self.staged_lens())
    }
}

impl std::fmt::Debug for WeightGradientPlan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "WeightGradientPlan({} {} {})", self.shape, self.layout, self.config)
    }
}
