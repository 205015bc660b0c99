//! Layers that are timed together: one alone, or a network in sequence.
//!
//! All read the start of one input, write the start of one output and share one scratch. So, as in
//! inference, activations are recent and weights are not. In a backward pass it is the gradients
//! that are recent.

use convlab::measure::{self, Case, CasePlan, Lengths, Sampler, Timing};
use convlab::{Buffer, Result, Scratch};
use web_time::Instant;

use super::choice::Choice;
use super::profiler::{self, Profiler};
use super::tensors;
use crate::{Job, Layer, Measurement, check_memory};

/// A bound on what a plan holds beside its packed weights.
const PLAN_BYTES: u64 = 1024;

pub(super) struct Trial {
    stages: Vec<Stage>,
    input: Buffer,
    output: Buffer,
    scratch: Scratch,
    /// What the plans so far have left for further plans and for the two buffers.
    free_bytes: u64,
    sampler: Option<Sampler>,
    /// The time in passes with the phase timers on.
    profiled_seconds: f64,
}

/// A layer that is ready to run.
struct Stage {
    layer: Layer,
    choice: Choice,
    /// One for each time that the layer runs in a pass.
    plans: Vec<CasePlan>,
    lengths: Lengths,
    packing_seconds: f64,
    set_weights_seconds: Option<f64>,
    error: Option<f64>,
    tensors: Vec<String>,
    /// The seconds of one run, in each sample.
    samples: Vec<f64>,
    profiler: Option<Profiler>,
}

impl Trial {
    pub fn new(free_bytes: u64) -> Self {
        let (input, output, scratch) = Default::default();
        Self {
            stages: Vec::new(),
            input,
            output,
            scratch,
            free_bytes,
            sampler: None,
            profiled_seconds: 0.0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.stages.is_empty()
    }

    pub fn free_bytes(&self) -> u64 {
        self.free_bytes
    }

    /// Plans and verifies a layer. After an error, the layers before it can still be timed.
    pub fn add(&mut self, layer: &Layer, job: &Job, choice: Choice) -> Result<()> {
        let lengths = Lengths::of(layer.pass, &layer.shape);
        let first_bytes = choice.config.memory_bytes(&layer.shape);
        let buffer_bytes = self.make_room(lengths, first_bytes)?;

        let prepare = |copy: u32| -> Result<_> {
            let case = Case::new(layer.pass, layer.shape, copy)?;
            let start = Instant::now();
            let plan = case.plan(choice.config, choice.blas.clone())?;
            Ok((plan, start.elapsed().as_secs_f64(), case))
        };
        let (mut plan, packing_seconds, case) = prepare(0)?;
        let has_weights = plan.packed_bytes().is_some();
        let set_weights = || profiler::seconds_of(|| case.set_weights(&mut plan));
        let set_weights_seconds = has_weights.then(set_weights).transpose()?;
        let input = &self.input[..lengths.source];
        let output = &mut self.output[..lengths.result];
        // A value that the plan forgets to write then fails, even if it is not in the sample.
        output.fill(f32::NAN);
        // This run also grows the scratch, so that the timed ones allocate nothing.
        plan.run(input, output, &mut self.scratch)?;
        let error = (job.verify || job.debug).then(|| case.error(input, output)).transpose()?;
        let error = error.map(|error| error.min(f64::MAX));
        let tensors = job.debug.then(|| tensors::lines(layer, &case, input, output)).transpose()?;
        let profiler = job.phases.then(|| Profiler::new(&plan, set_weights_seconds)).transpose()?;
        drop(case);
        // Further copies share the first one's scratch.
        let copies = if job.in_sequence { layer.count.max(1) } else { 1 };
        let copy_bytes = (plan.held_bytes() + PLAN_BYTES).saturating_mul((copies - 1).into());
        let kept_bytes = first_bytes.saturating_add(copy_bytes);
        check_memory(kept_bytes.saturating_add(buffer_bytes), self.free_bytes)?;
        let mut plans = vec![plan];
        for copy in 1..copies {
            plans.push(prepare(copy)?.0);
        }
        // Without weights, the first plan goes on holding what was counted among the buffers.
        self.free_bytes -= kept_bytes + if has_weights { 0 } else { plans[0].held_bytes() };
        let layer = layer.clone();
        self.stages.push(Stage {
            layer,
            choice,
            plans,
            lengths,
            packing_seconds,
            set_weights_seconds,
            error,
            tensors: tensors.unwrap_or_default(),
            samples: Vec::new(),
            profiler,
        });
        Ok(())
    }

    /// Grows the input and the output to fit a layer, if they and its plan fit the memory.
    /// Returns the bytes that are needed beside the plan.
    fn make_room(&mut self, lengths: Lengths, plan_bytes: u64) -> Result<u64> {
        let Lengths { source: input_len, kept, result: output_len } = lengths;
        let [grows_input, grows_output] =
            [input_len > self.input.len(), output_len > self.output.len()];
        let lens = [
            // An old buffer lives until its successor is there.
            self.input.len() + if grows_input { input_len } else { 0 },
            self.output.len() + if grows_output { output_len } else { 0 },
            kept,
        ];
        let bytes = lens.map(|len| len as u64 * size_of::<f32>() as u64);
        let bytes = bytes.into_iter().fold(0, u64::saturating_add);
        check_memory(bytes.saturating_add(plan_bytes), self.free_bytes)?;
        if grows_output {
            self.output = Buffer::zeroed(output_len)?;
        }
        if grows_input {
            self.input = Case::source(input_len)?;
        }
        Ok(bytes)
    }

    /// Runs each layer once, untimed.
    pub fn rehearse(&mut self) -> Result<()> {
        let Self { stages, input, output, scratch, .. } = self;
        stages.iter().try_for_each(|stage| stage.run(1, input, output, scratch))
    }

    /// Measures a little more. Returns the measurements once there are enough.
    pub fn sample(&mut self, seconds_a_layer: f64) -> Result<Option<Vec<Measurement>>> {
        let profiled = self.stages.iter().filter(|stage| stage.profiler.is_some()).count();
        match self.sampler.as_ref().and_then(Sampler::timing) {
            None => self.time_batch(seconds_a_layer)?,
            Some(_) if self.profiled_seconds < profiled as f64 * profiler::seconds_a_layer() => {
                self.profile_pass()?;
            }
            Some(whole) => {
                return Ok(Some(self.stages.iter().map(|it| it.measurement(whole.runs)).collect()));
            }
        }
        Ok(None)
    }

    fn time_batch(&mut self, seconds_a_layer: f64) -> Result<()> {
        let Self { stages, input, output, scratch, .. } = self;
        let sampler =
            self.sampler.get_or_insert_with(|| Sampler::new(seconds_a_layer, stages.len()));
        let batch = sampler.batch();
        // A lone layer runs its whole batch between two readings of the clock. In a sequence the
        // clock is read after each layer, and its rounding averages out over the batch.
        let [passes, repeats] = if stages.len() == 1 { [1, batch] } else { [batch, 1] };
        let mut spent = vec![0.0; stages.len()];
        let mut before = Instant::now();
        for _ in 0..passes {
            for (stage, spent) in stages.iter().zip(&mut spent) {
                stage.run(repeats, input, output, scratch)?;
                let now = Instant::now();
                *spent += (now - std::mem::replace(&mut before, now)).as_secs_f64();
            }
        }
        if sampler.record(spent.iter().sum()) {
            for (stage, spent) in stages.iter_mut().zip(spent) {
                // A layer that the clock never saw took less than a tick, but not nothing.
                let spent = spent.max(measure::clock_tick());
                stage.samples.push(spent / (batch as f64 * stage.plans.len() as f64));
            }
        }
        Ok(())
    }

    /// Makes one pass with the phase timers on.
    fn profile_pass(&mut self) -> Result<()> {
        let start = Instant::now();
        for Stage { lengths, plans, profiler, .. } in &mut self.stages {
            let input = &self.input[..lengths.source];
            let output = &mut self.output[..lengths.result];
            for plan in plans {
                let phases = plan.run_timed(input, output, &mut self.scratch)?;
                profiler.iter_mut().for_each(|profiler| profiler.record(phases));
            }
        }
        self.profiled_seconds += start.elapsed().as_secs_f64();
        Ok(())
    }
}

impl Stage {
    fn run(
        &self,
        repeats: u64,
        input: &[f32],
        output: &mut [f32],
        scratch: &mut Scratch,
    ) -> Result<()> {
        let input = &input[..self.lengths.source];
        let output = &mut output[..self.lengths.result];
        for _ in 0..repeats {
            for plan in &self.plans {
                plan.run(input, output, scratch)?;
            }
        }
        Ok(())
    }

    fn measurement(&self, passes: u64) -> Measurement {
        let Self { layer, plans, .. } = self;
        let (plan, config) = (&plans[0], plans[0].config());
        let timing = Timing::of(&self.samples, passes * plans.len() as u64);
        let is_own = config.gemm().is_none_or(|gemm| !gemm.is_library());
        Measurement {
            name: layer.name.clone(),
            count: layer.count,
            pass: layer.pass,
            problem: layer.shape.to_string(),
            algorithm: config.algorithm().to_string(),
            config: config.to_string(),
            isa: Some(config.kernel().isa()),
            tile: is_own.then(|| config.kernel().tile()),
            blocking: is_own.then(|| config.blocking()),
            tuned: self.choice.tuned,
            threads: config.threads(),
            seconds: timing.seconds,
            spread: timing.spread,
            runs: timing.runs,
            gflops: layer.shape.flops() / timing.seconds / 1e9,
            error: self.error,
            packing_seconds: self.packing_seconds,
            set_weights_seconds: self.set_weights_seconds,
            packed_bytes: plan.packed_bytes().unwrap_or(0),
            scratch_bytes: plan.scratch_bytes(),
            phases: self.profiler.as_ref().map_or_default(Profiler::costs),
            probe_gflops: Vec::new(),
            logged: layer.logged.clone(),
            candidates: self.choice.candidates.clone(),
            rejected: self.choice.rejected.clone(),
            tensors: self.tensors.clone(),
        }
    }
}
