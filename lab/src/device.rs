//! What a build can do on its machine: instruction sets, tiles, FMA peaks and memory bandwidth.

use convlab::{Error, Isa, Options, Result, Tile, measure};
use serde::{Deserialize, Serialize};

use crate::{Host, Machine, check_memory, job, text};

/// Long enough to find a moment at which nothing else runs.
const PEAK_SECONDS: f64 = 0.15;

/// The answer to [`Request::Describe`](crate::Request::Describe).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    /// What a job with the same options would run on.
    pub machine: Machine,
    /// Every instruction set, those that are missing too.
    pub instruction_sets: Vec<InstructionSet>,
    /// The FMA peak with the machine's instruction set, if it was asked for.
    pub peak: Option<Peak>,
    /// Measured with the peak, if there is memory to spare.
    pub bandwidth: Option<Bandwidth>,
}

/// The measured rate of copying memory, in GB/s that are read and written together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bandwidth {
    /// On one thread.
    pub one_thread_gbps: f64,
    /// On all of the machine's threads at once.
    pub all_threads_gbps: f64,
}

impl Bandwidth {
    fn measure(host: &Host, machine: &Machine) -> Result<Self> {
        // Two such buffers are four times the last cache. The least size covers a wrong guess at it.
        let bytes = machine.caches.l3.size_bytes.saturating_mul(2).clamp(64 << 20, 512 << 20);
        check_memory(2 * bytes as u64, (host.free_memory)())?;
        let one_thread_gbps = measure::bandwidth_gbps(bytes, 1)?;
        let all_threads_gbps = match machine.threads {
            1 => one_thread_gbps,
            threads => measure::bandwidth_gbps(bytes, threads)?,
        };
        Ok(Self { one_thread_gbps, all_threads_gbps })
    }
}

/// One instruction set, as this build finds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InstructionSet {
    /// Which.
    pub isa: Isa,
    /// The register tiles of its kernels.
    pub tiles: Vec<Tile>,
    /// Why it cannot be used.
    pub missing: Option<String>,
    /// Its FMA peak on one thread, if that was asked for.
    pub peak_gflops: Option<f64>,
}

/// The measured rate of multiply-adds that touch no memory.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peak {
    /// On one thread.
    pub one_thread_gflops: f64,
    /// On all of the machine's threads at once.
    pub all_threads_gflops: f64,
}

impl Device {
    pub(crate) fn describe(host: &Host, options: &Options, measure_peaks: bool) -> Result<Self> {
        let machine = Machine::new(host, options);
        check_isa(machine.isa)?;
        let describe = |&isa: &Isa| {
            let measured = measure_peaks && isa.is_available();
            Ok(InstructionSet {
                isa,
                tiles: job::tiles(Some(isa)),
                missing: (!isa.is_available()).then(|| why_missing(isa).to_owned()),
                peak_gflops: measured
                    .then(|| measure::peak_gflops(isa, 1, PEAK_SECONDS))
                    .transpose()?,
            })
        };
        let instruction_sets = Isa::ALL.iter().map(describe).collect::<Result<Vec<_>>>()?;
        let chosen = instruction_sets.iter().find(|set| set.isa == machine.isa);
        let peak = match chosen.and_then(|set| set.peak_gflops) {
            Some(one_thread_gflops) => Some(Peak {
                one_thread_gflops,
                all_threads_gflops: match machine.threads {
                    1 => one_thread_gflops,
                    threads => measure::peak_gflops(machine.isa, threads, PEAK_SECONDS)?,
                },
            }),
            None => None,
        };
        let bandwidth = peak.and_then(|_| Bandwidth::measure(host, &machine).ok());
        Ok(Self { machine, instruction_sets, peak, bandwidth })
    }
}

fn why_missing(isa: Isa) -> &'static str {
    match isa {
        Isa::Avx512 => "needs the native build on an x86-64 CPU with AVX-512",
        Isa::Avx2 | Isa::Fma128 => "needs the native build on an x86-64 CPU with AVX2 and FMA",
        Isa::Sse => "needs the native build on an x86-64 CPU with SSE4.2",
        Isa::Neon => "needs the native build on a 64-bit Arm CPU",
        Isa::Simd128 => "needs a browser with WebAssembly SIMD",
        Isa::RelaxedSimd => "needs a browser with WebAssembly relaxed SIMD",
        Isa::Portable => "needs the native build",
    }
}

/// Refuses an instruction set that this build cannot run here, and says what to use.
pub fn check_isa(isa: Isa) -> Result<()> {
    if isa.is_available() {
        return Ok(());
    }
    let available = text::list(Isa::ALL.iter().filter(|isa| isa.is_available()));
    Err(Error::Unsupported(format!("{isa} {}: use {available}", why_missing(isa))))
}
