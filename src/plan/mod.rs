//! Choosing how to run a layer, preparing it, and running it.

mod accuracy;
mod backward;
mod choose;
mod config;
mod cost;
mod layout;
mod scratch;
mod search;
mod verbose;
mod weight_gradient;

use std::sync::Arc;

pub use self::choose::Options;
pub(crate) use self::config::Method;
pub use self::config::{Algorithm, Config};
use self::layout::Staging;
pub use self::scratch::Scratch;
use self::verbose::Entry;
pub use self::weight_gradient::WeightGradientPlan;

use crate::algorithm::{Footprint, Parameters, Prepared};
use crate::error::check_length;
use crate::{Blas, Clamp, Error, Layout, Pass, Phases, Result, Shape};

/// A convolution that is ready to run: its shape, its config and its packed weights.
///
/// Any number of threads can run one plan at once, each with its own [`Scratch`].
pub struct Plan {
    shape: Shape,
    layout: Layout,
    config: Config,
    clamp: Clamp,
    footprint: Footprint,
    staging: Option<Staging>,
    algorithm: Box<dyn Prepared>,
}

impl Plan {
    /// The default plan, with no bias and no clamp. `weights` are in OIHW order, and `layout` is
    /// that of both the input and the output.
    pub fn new(shape: Shape, layout: Layout, weights: &[f32]) -> Result<Self> {
        Self::builder(shape, layout, weights).build()
    }

    /// The default plan for the backward-data pass of `shape`. Its runs take the output's gradient,
    /// and give the input's.
    pub fn backward_data(shape: Shape, layout: Layout, weights: &[f32]) -> Result<Self> {
        Self::builder(shape, layout, weights)
            .options(Options { pass: Pass::BackwardData, ..Options::default() })
            .build()
    }

    /// Starts a plan that has a bias, a clamp or options.
    ///
    /// ```
    /// # use convlab::*;
    /// let shape = Shape::new(Geometry { input_channels: 2, ..Geometry::default() })?;
    /// let plan = Plan::builder(shape, Layout::Nchw, &[3.0, 4.0])
    ///     .bias(&[1.0])
    ///     .clamp(Clamp::RELU6)
    ///     .options(Options { threads: Some(1), ..Options::default() })
    ///     .build()?;
    /// let mut output = [0.0];
    /// plan.run(&[1.0, 1.0], &mut output, &mut plan.scratch()?)?;
    /// assert_eq!(output, [6.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn builder(shape: Shape, layout: Layout, weights: &[f32]) -> PlanBuilder<'_> {
        let parameters = Parameters { weights, bias: None, clamp: Clamp::NONE };
        PlanBuilder {
            shape,
            layout,
            parameters,
            choice: Choice::Within(Options::default()),
            blas: None,
        }
    }

    /// Scratch that is large enough for this plan.
    pub fn scratch(&self) -> Result<Scratch> {
        let mut scratch = Scratch::default();
        self.reserve(&mut scratch)?;
        Ok(scratch)
    }

    /// Convolves `input` into `output`. It grows `scratch` only if that was made for a smaller plan.
    pub fn run(&self, input: &[f32], output: &mut [f32], scratch: &mut Scratch) -> Result<()> {
        let [(source, source_len), _] = self.config.pass.operands(&self.shape);
        check_length(source, source_len, input.len())?;
        let result = if self.config.pass == Pass::Forward { "output" } else { "input gradient" };
        check_length(result, self.config.pass.result_len(&self.shape), output.len())?;
        self.reserve(scratch)?;
        let entry = Entry::run();
        let workspaces = &mut scratch.workspaces[..self.config.threads];
        match &self.staging {
            None => self.algorithm.run(input, output, workspaces),
            Some(staging) => {
                staging.run(&*self.algorithm, (input, output), &mut scratch.staged, workspaces)
            }
        }
        entry.finish(&self.shape, self.layout, &self.config);
        Ok(())
    }

    /// Runs with the phase timers on, which makes it a little slower than [`run`](Self::run).
    pub fn run_timed(
        &self,
        input: &[f32],
        output: &mut [f32],
        scratch: &mut Scratch,
    ) -> Result<Phases> {
        self.reserve(scratch)?;
        scratch.timed(self.config.threads, |scratch| self.run(input, output, scratch))
    }

    /// Replaces the weights and the bias, without allocating. A refusal leaves the plan as it was.
    pub fn set_weights(&mut self, weights: &[f32], bias: Option<&[f32]>) -> Result<()> {
        let parameters = Parameters { weights, bias, clamp: self.clamp };
        check_parameters(&self.shape, self.config.pass, parameters)?;
        self.algorithm.load(parameters);
        Ok(())
    }

    /// The shape that it was made for.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The layout of its input and its output.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// How it runs.
    pub fn config(&self) -> Config {
        self.config
    }

    /// The size of its packed weights.
    pub fn packed_bytes(&self) -> u64 {
        self.footprint.packed as u64 * 4
    }

    /// The size of its scratch, over all threads.
    pub fn scratch_bytes(&self) -> u64 {
        self.footprint.scratch_bytes(self.config.threads, self.staged_lens())
    }

    fn staged_lens(&self) -> [usize; 2] {
        self.staging.as_ref().map_or([0; 2], Staging::lens)
    }

    fn reserve(&self, scratch: &mut Scratch) -> Result<()> {
        scratch.reserve(&self.footprint, self.config.threads, self.staged_lens())
    }
}

impl std::fmt::Debug for Plan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Plan({} {} {})", self.shape, self.layout, self.config)
    }
}

enum Choice {
    Within(Options),
    Exactly(Config),
}

/// Collects what a [`Plan`] is made from. See [`Plan::builder`].
#[must_use]
pub struct PlanBuilder<'a> {
    shape: Shape,
    layout: Layout,
    parameters: Parameters<'a>,
    choice: Choice,
    blas: Option<Arc<dyn Blas>>,
}

impl<'a> PlanBuilder<'a> {
    /// Adds one value to each output channel.
    pub fn bias(self, bias: &'a [f32]) -> Self {
        Self { parameters: Parameters { bias: Some(bias), ..self.parameters }, ..self }
    }

    /// Limits the outputs, after the bias.
    pub fn clamp(self, clamp: Clamp) -> Self {
        Self { parameters: Parameters { clamp, ..self.parameters }, ..self }
    }

    /// Chooses the best config within these options.
    pub fn options(self, options: Options) -> Self {
        Self { choice: Choice::Within(options), ..self }
    }

    /// Uses exactly this config.
    pub fn config(self, config: Config) -> Self {
        Self { choice: Choice::Exactly(config), ..self }
    }

    /// The library that a config with [`Gemm::Blis`](crate::Gemm) or `OpenBlas` calls.
    pub fn blas(self, blas: Arc<dyn Blas>) -> Self {
        Self { blas: Some(blas), ..self }
    }

    /// Checks everything, and packs the weights.
    pub fn build(self) -> Result<Plan> {
        let Self { shape, layout, parameters, choice, blas } = self;
        let entry = Entry::creation();

        let config = match choice {
            Choice::Within(options) => Config::choose(&shape, &options)?,
            Choice::Exactly(config) => config.check(&shape).map(|()| config)?,
        };
        check_parameters(&shape, config.pass, parameters)?;
        let staging = Staging::new(&shape, layout, &config);
        let piece = staging.as_ref().map_or(shape, |staging| staging.shape);
        let mut algorithm = config.prepare(&piece, blas)?;
        algorithm.load(parameters);
        entry.finish(&shape, layout, &config);
        Ok(Plan {
            shape,
            layout,
            config,
            clamp: parameters.clamp,
            footprint: config.footprint(&piece)?,
            staging,
            algorithm,
        })
    }
}

fn check_parameters(
    shape: &Shape,
    pass: Pass,
    Parameters { weights, bias, clamp }: Parameters,
) -> Result<()> {
    match pass {
        Pass::BackwardWeights => {
            return Err(Error::Invalid("backward-weights needs a WeightGradientPlan".into()));
        }
        Pass::BackwardData if bias.is_some() || clamp != Clamp::NONE => {
            return Err(Error::Invalid("backward-data takes no bias and no clamp".into()));
        }
        _ => {}
    }
    check_values("weights", shape.weights_len(), weights)?;
    bias.map_or(Ok(()), |bias| check_values("bias", shape.output_channels, bias))?;
    clamp.check()
}

fn check_values(tensor: &'static str, len: usize, values: &[f32]) -> Result<()> {
    check_length(tensor, len, values.len())?;
    // A fold vectorises, and a search does not.
    if values.iter().fold(true, |finite, value| finite & value.is_finite()) {
        return Ok(());
    }
    Err(Error::NotFinite {
        tensor,
        index: values.iter().take_while(|value| value.is_finite()).count(),
    })
}
