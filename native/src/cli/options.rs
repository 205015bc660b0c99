//! The options that several commands share.

use std::ffi::OsString;

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use convlab::{Algorithm, Gemm, Isa, MAX_THREADS, Options, ParallelLoop, Pass, Tile};
use convlab_lab::convlib::{Block, Config};
use convlab_lab::{Argument, InputShapes, Job, Workload};

use super::{bad_input, convlib, warn};
use crate::browser::{Browser, Launch};
use crate::bundle::Bundle;
use crate::{host, winners};

/// Which layers.
#[derive(Args)]
pub struct Workloads {
    /// A preset (vgg16, resnet50, googlenet, mobilenet_v2), a benchdnn descriptor such as
    /// mb1ic64oc64ih56kh3ph1, a file (an ONNX model, a oneDNN log, a benchdnn batch file, a ConvLIB
    /// layer table or a saved report), or - for standard input
    #[arg(required = true, value_name = "WORKLOAD")]
    pub arguments: Vec<OsString>,
    /// The number of images, in place of each layer's own
    #[arg(long, value_name = "N", value_parser = positive)]
    batch: Option<usize>,
    /// What to compute, in place of each layer's own pass
    #[arg(long, value_name = "NAME", ignore_case = true)]
    #[arg(value_parser = named::<Pass>(Pass::ALL.iter().map(|pass| pass.name())))]
    pass: Option<Pass>,
    /// The sizes of an ONNX model's input: images=1x3x640x640, or height=640,width=640
    #[arg(long, value_name = "[NAME=]SIZES")]
    input_shape: Vec<InputShapes>,
}

impl Workloads {
    pub fn open(&self) -> Result<Vec<Argument>> {
        let shapes = self.input_shape.iter().cloned().collect();
        let open = |argument: &OsString| {
            let browser = argument.to_str().filter(|name| Browser::is_name(name));
            Argument::open_with(argument, &shapes).map_err(|error| match browser {
                Some(name) => bad_input(format!("'{name}' is no workload: write --browser={name}")),
                None => error.into(),
            })
        };
        self.arguments.iter().map(open).collect()
    }

    /// Whether the layers are taken as they are.
    pub fn are_unchanged(&self) -> bool {
        self.batch.is_none() && self.pass.is_none()
    }

    pub fn join(&self, arguments: Vec<Argument>) -> Result<Workload> {
        let mut workload = Workload::default();
        for argument in arguments {
            workload.append(argument.workload()?);
        }
        workload.notes.iter().cloned().for_each(warn);
        Ok(workload.with_overrides(self.pass, self.batch))
    }
}

/// On what.
#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Planning")]
pub struct Processor {
    /// The most threads [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS as i64))]
    threads: Option<u16>,
    /// The instruction set [default: the best]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    #[arg(value_parser = named::<Isa>(Isa::ALL.iter().map(|isa| isa.name())))]
    isa: Option<Isa>,
}

impl Processor {
    /// Also sizes rayon's pool, and with it the browser's, so that the threads asked for exist.
    pub fn start(&self) -> Result<Options> {
        self.start_over(Options::default())
    }

    fn start_over(&self, options: Options) -> Result<Options> {
        let threads = self.threads.map(usize::from).or(options.threads);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or_default());
        pool.build_global().map_err(host::no_threads)?;
        Ok(Options { threads: Some(rayon::current_num_threads()), isa: self.isa, ..options })
    }
}

/// With which plan.
#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Planning")]
pub struct Planning {
    #[command(flatten)]
    processor: Processor,
    /// The algorithm. A layer that it cannot run is skipped [default: auto]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    #[arg(value_parser = named::<Auto<Algorithm>>(["auto"].into_iter().chain(Algorithm::ALL.iter().map(|it| it.name()))))]
    algorithm: Option<Auto<Algorithm>>,
    /// The GEMM under lowering: one of our two loop nests, or a library
    #[arg(long, value_name = "NAME", ignore_case = true)]
    #[arg(value_parser = named::<Gemm>(Gemm::ALL.iter().map(|it| it.name())))]
    gemm: Option<Gemm>,
    /// The loop of our GEMMs that the threads share, counted from the outermost
    #[arg(long, value_name = "LOOP")]
    #[arg(value_parser = named::<ParallelLoop>(ParallelLoop::ALL.iter().map(|it| it.name())))]
    parallel_loop: Option<ParallelLoop>,
    /// The register tile: output channels by pixels, such as 64x6
    #[arg(long, value_name = "MRxNR")]
    tile: Option<Tile>,
    /// The output channels in a block. -1 takes all blocks that are not given from the analytical model
    #[arg(long, value_name = "N", value_parser = block, allow_negative_numbers = true)]
    mc: Option<Block>,
    /// The output pixels in a block
    #[arg(long, value_name = "N", value_parser = block, allow_negative_numbers = true)]
    nc: Option<Block>,
    /// The length of the reduction in a block
    #[arg(long, value_name = "N", value_parser = block, allow_negative_numbers = true)]
    kc: Option<Block>,
    /// The caches to plan for: a file in ConvLIB's cache-arch format, or a name that `devices` lists
    #[arg(long, value_name = "NAME|FILE")]
    platform: Option<PathBuf>,
}

impl Planning {
    /// See [`Processor::start`].
    pub fn start(&self) -> Result<Options> {
        Ok(self.start_over(Config::default(), Job::new(Workload::default()))?.options)
    }

    /// Sets up a job from a ConvLIB config and from the flags, which override it.
    fn start_over(&self, mut config: Config, mut job: Job) -> Result<Job> {
        // The config's rules depend on these, so they replace its keys before it is applied.
        let asks_for_lowering = self.gemm.is_some() || self.parallel_loop.is_some();
        let implied = config.algorithm.or(asks_for_lowering.then_some(Algorithm::Lowering));
        config.algorithm = self.algorithm.map_or(implied, |algorithm| algorithm.0);
        config.gemm = self.gemm.or(config.gemm);
        config.parallel_loop = self.parallel_loop.or(config.parallel_loop);
        config.best_of &= self.tile.is_none();
        config.apply(&mut job).into_iter().for_each(warn);

        let options = &mut job.options;
        options.tile = self.tile.or(options.tile);
        let sizes = [&mut options.mc, &mut options.nc, &mut options.kc];
        for (size, block) in sizes.into_iter().zip([self.mc, self.nc, self.kc]) {
            *size = block.map_or(*size, Block::size);
            options.analytical |= block == Some(Block::Analytical);
        }
        let has_own = [self.mc, self.nc, self.kc].iter().any(Option::is_some)
            || self.tile.is_some()
            || self.parallel_loop.is_some();
        if asks_for_lowering && options.algorithm != Some(Algorithm::Lowering) {
            warn("--gemm and --parallel-loop apply only to --algorithm lowering".to_owned());
        } else if let Some(gemm) = options.gemm.filter(|gemm| gemm.is_library() && has_own) {
            warn(format!("{gemm} chooses its own tile, blocks and parallel loop"));
            options.tile = None;
        }
        job.options = self.processor.start_over(job.options)?;
        if let Some(name) = &self.platform {
            convlib::use_platform(&mut job, Path::new(""), name)?;
        }
        Ok(job)
    }
}

fn positive(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|&number| number > 0).ok_or("give a whole number above 0")
}

fn block(text: &str) -> Result<Block, &'static str> {
    match text {
        "-1" => Ok(Block::Analytical),
        _ => positive(text)
            .map(Block::Size)
            .or(Err("give a whole number above 0, or -1 for the analytical model")),
    }
}

/// A value, or `auto` to leave it to the planner.
#[derive(Clone, Copy, PartialEq)]
struct Auto<T>(Option<T>);

impl<T: FromStr> FromStr for Auto<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        let is_auto = text.eq_ignore_ascii_case("auto");
        (!is_auto).then(|| text.parse()).transpose().map(Self)
    }
}

/// Parses one of the core's names, and lets the help list them.
pub fn named<T>(names: impl IntoIterator<Item = &'static str>) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = convlab::Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}

/// For how long, and how.
#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Measuring")]
pub struct Measuring {
    /// The least measuring time a layer [default: 0.1]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    time: Option<Duration>,
    /// Run the layers in network order, each with its own weights, as inference does
    #[arg(long)]
    in_sequence: bool,
    /// Split each layer's time into phases, and list the heavy hitters
    #[arg(long)]
    phases: bool,
    /// Do not check the results against the f64 reference
    #[arg(long)]
    no_verify: bool,
    /// Use the configs that `convlab tune` kept for this machine and these options
    #[arg(long, help_heading = "Planning")]
    tuned: bool,
    /// Take the settings from a ConvLIB convolution.config. Flags override it
    #[arg(long, value_name = "FILE", help_heading = "Planning")]
    config: Option<PathBuf>,
}

impl Measuring {
    /// See [`Processor::start`].
    pub fn job(&self, workload: Workload, planning: &Planning) -> Result<Job> {
        let read = self.config.as_deref().map(convlib::read_config).transpose()?;
        let mut config = read.unwrap_or_default();
        if self.no_verify {
            (config.test, config.debug) = (Some(false), false);
        }
        let platform = config.platform.take().filter(|_| planning.platform.is_none());
        let mut job = planning.start_over(config, Job::new(workload))?;
        if let Some((path, (name, line))) = self.config.as_ref().zip(platform) {
            convlib::use_platform(&mut job, &path.with_file_name("cache-arch"), Path::new(&name))
                .with_context(|| format!("{}: line {line}", path.display()))?;
        }
        job.seconds = self.time.map_or(job.seconds, |time| time.as_secs_f64());
        job.in_sequence = self.in_sequence;
        job.phases = self.phases;
        if self.tuned {
            // BESTOF still frees the tile, so that the winners' key is the one that `tune` had.
            job.search = None;
            job.use_winners(&winners::load(warn)?);
        }
        Ok(job)
    }

    /// The files that it reads beside the workloads.
    pub fn inputs<'a>(&'a self, planning: &'a Planning) -> impl Iterator<Item = &'a Path> {
        [&self.config, &planning.platform].into_iter().flatten().map(PathBuf::as_path)
    }
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=Job::MAX_SECONDS).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or(format!("give seconds from 0 to {}", Job::MAX_SECONDS))
}

/// In which browser.
#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Browser")]
pub struct Browsing {
    /// Use a headless browser: the first that is found, or chromium, chrome, edge, brave, firefox
    /// or the one at a path
    #[arg(long, value_name = "NAME|PATH", require_equals = true)]
    browser: Option<Option<String>>,
    /// How long a headless browser may stay silent before it counts as hung [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

impl Browsing {
    /// The way to the browser's engine, if `--browser` was given.
    pub fn launch_if_asked(&self) -> Result<Option<Launch>> {
        self.browser.as_ref().map(|_| self.launch()).transpose()
    }

    /// The way to the browser's engine. What is missing is found here, before anything runs.
    pub fn launch(&self) -> Result<Launch> {
        let named =
            self.browser.as_ref().and_then(Option::as_deref).map(Browser::named).transpose()?;
        Bundle::find_or_build()?;
        let timeout = self.timeout.unwrap_or(Launch::TIMEOUT);
        Ok(named
            .or_else(Browser::any)
            .map_or(Launch::ByHand, |browser| Launch::Headless { browser, timeout }))
    }
}
