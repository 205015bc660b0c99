//! What a result ran on.

use std::fmt;

use convlab::{Caches, Isa, Kernel, Options, measure};
use serde::{Deserialize, Serialize};

use crate::{Host, Job, most_threads, text};

/// One of the two builds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    /// Machine code.
    Native,
    /// WebAssembly.
    Wasm,
}

impl Target {
    /// The name in saved reports. People are shown "native" and "browser".
    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Wasm => "wasm",
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Native => "native",
            Self::Wasm => "browser",
        })
    }
}

/// Where the cache sizes that shaped the plans came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CacheSource {
    /// The build read them from the machine.
    Detected,
    /// The native program read them for the browser, which cannot.
    NativeHost,
    /// The job named them.
    Given,
    /// Nothing was known, so a safe guess was used.
    #[default]
    Assumed,
}

impl fmt::Display for CacheSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Detected => "detected",
            Self::NativeHost => "from the native host",
            Self::Given => "given",
            Self::Assumed => "assumed",
        })
    }
}

/// The build, the processor and the limits that a job really ran under.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    /// The build.
    pub target: Target,
    /// The instruction set.
    pub isa: Isa,
    /// The threads that the job ran on. A small layer may use fewer, and says so itself.
    pub threads: usize,
    /// The logical cores.
    #[serde(default)]
    pub cores: usize,
    /// The processor's name. A browser knows it only from a native host.
    pub cpu: Option<String>,
    /// The browser's name and version.
    pub browser: Option<String>,
    /// The caches that the plans were made for.
    #[serde(default)]
    pub caches: Caches,
    /// Where they came from.
    #[serde(default)]
    pub caches_from: CacheSource,
    /// The measured resolution of the clock.
    #[serde(default)]
    pub clock_tick_seconds: f64,
    /// Why this is not the best engine that the build has.
    pub fallback: Option<String>,
}

impl Machine {
    /// The name that its tuned configs are kept under.
    pub fn name(&self) -> String {
        let cores = text::count(self.cores, "core");
        text::list([&self.cpu, &Some(cores), &self.browser].into_iter().flatten())
    }

    /// "L1 48.0 KiB, L2 1.00 MiB, L3 32.0 MiB (detected)".
    pub fn cache_sizes(&self) -> String {
        let Caches { l1, l2, l3 } = self.caches;
        let [l1, l2, l3] = [l1, l2, l3].map(|cache| text::bytes(cache.size_bytes as u64));
        format!("L1 {l1}, L2 {l2}, L3 {l3} ({})", self.caches_from)
    }

    pub(crate) fn for_job(host: &Host, job: &Job) -> Self {
        let mut machine = Self::new(host, &job.options);
        machine.cpu = machine.cpu.or(job.cpu.clone());
        if job.platform.is_some() && job.options.caches.is_some() {
            machine.caches_from = CacheSource::Given;
        }
        let (best, isa) = (Isa::best(), machine.isa);
        if let Some(tile) = job.options.tile.filter(|_| job.options.isa.is_none() && isa != best) {
            let note = format!("{best} has no {tile} tile, so {isa} ran it");
            machine.fallback = Some(machine.fallback.map_or(note.clone(), |it| it + "; " + &note));
        }
        machine
    }

    pub(crate) fn new(host: &Host, options: &Options) -> Self {
        let (caches, caches_from) = match (options.caches, Caches::detect(), host.target) {
            (Some(caches), _, Target::Wasm) => (caches, CacheSource::NativeHost),
            (Some(caches), _, Target::Native) => (caches, CacheSource::Given),
            (None, Some(caches), _) => (caches, CacheSource::Detected),
            (None, None, _) => (Caches::default(), CacheSource::Assumed),
        };
        let tile_isa =
            || Kernel::all().find(|it| Some(it.tile()) == options.tile).map(|it| it.isa());
        let pool = most_threads();
        Self {
            target: host.target,
            isa: options.isa.or_else(tile_isa).unwrap_or_else(Isa::best),
            threads: options.threads.map_or(pool, |threads| threads.clamp(1, pool)),
            cores: host.cores,
            cpu: host.cpu.clone(),
            browser: host.browser.clone(),
            caches,
            caches_from,
            clock_tick_seconds: measure::clock_tick(),
            fallback: host.fallback.clone(),
        }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.browser {
            Some(browser) => write!(f, "{browser}")?,
            None => write!(f, "{}", self.target)?,
        }
        write!(f, ", {}, {}", self.isa, text::count(self.threads, "thread"))?;
        self.cpu.iter().try_for_each(|cpu| write!(f, ", {cpu}"))
    }
}
