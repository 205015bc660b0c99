//! Why the browser is slower: the gap, split into its causes by measurement.
//!
//! The native build runs the job again under the browser's limits, with one more in force each
//! time. A cause's factor is its run's time over the one before, and the last factor leads to the
//! browser's own time. So the factors multiply to the whole gap.

use std::fmt;

use convlab::{Error, Isa, Result};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::{Comparison, Job, Machine, Ratio, Report, Target, Total, drift, report, text};

/// One reason why a browser's time differs from the native one, in the order of measurement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// A BLAS library, a tile or tuned configs that only the native run had.
    NativeOptions,
    /// The browser has fewer threads.
    Threads,
    /// Its vectors hold 128 bits. Against AVX-512, it has half the registers too.
    VectorWidth,
    /// Without relaxed SIMD, it multiplies and adds in two instructions.
    Fma,
    /// What is left: the code that the browser's compiler makes, and its runtime.
    WasmEngine,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NativeOptions => "native-only options",
            Self::Threads => "threads",
            Self::VectorWidth => "vector width",
            Self::Fma => "fused multiply-add",
            Self::WasmEngine => "wasm engine",
        })
    }
}

/// A job for the native engine, under one more of the browser's limits.
#[derive(Clone, Debug, PartialEq)]
pub struct GapStep {
    /// The limit that it adds.
    pub cause: Cause,
    /// The job under that limit and all earlier ones.
    pub job: Job,
}

/// What one cause costs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Factor {
    /// Which.
    pub cause: Cause,
    /// The time with it over the time without.
    pub factor: f64,
    /// The factor's uncertainty, as a fraction of it.
    pub spread: f64,
    /// The total time with it and all earlier causes.
    pub seconds: f64,
    /// What was changed, such as "avx512 → fma128".
    pub change: String,
}

impl Factor {
    /// The factor with its uncertainty.
    pub fn ratio(&self) -> Ratio {
        Ratio { value: self.factor, spread: self.spread }
    }

    /// The total time with only the earlier causes.
    pub fn seconds_before(&self) -> f64 {
        self.seconds / self.factor
    }

    fn is_a_loss(&self) -> bool {
        self.factor > 1.0 && !self.ratio().is_noise()
    }
}

/// The browser's time over the native one, split into its causes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    /// The causes that apply. The wasm engine always does, and comes last.
    #[serde(rename = "gap")]
    pub factors: Vec<Factor>,
    /// What it means, and what the user can change.
    pub explanation: String,
    /// Why the split may mislead, a sentence each.
    #[serde(rename = "gap_warnings")]
    pub warnings: Vec<String>,
}

impl Gap {
    /// The further runs that split the gap between two reports of `job`. A limit that the native
    /// run shared needs none, and neither does one that its CPU has no kernels for.
    pub fn steps(job: &Job, native: &Report, browser: &Report) -> Vec<GapStep> {
        let (mut steps, mut job) = (Vec::new(), Job { ignore_unfit_options: true, ..job.clone() });
        let mut add = |cause, job: &Job| steps.push(GapStep { cause, job: job.clone() });
        job.phases = false;
        // A forced tile may have decided it, and an unfit one is no longer in the way.
        let isa = native.machine.isa;
        job.options.isa = Some(isa);

        let flags = native_flags(native, browser);
        if !flags.is_empty() {
            let has = |name: &str| flags.iter().any(|flag| flag.starts_with(name));
            job.options.tile.take_if(|_| has("--tile"));
            job.options.gemm.take_if(|_| has("--gemm"));
            job.winners = None;
            add(Cause::NativeOptions, &job);
        }
        if browser.machine.threads < native.machine.threads {
            job.options.threads = Some(browser.machine.threads);
            add(Cause::Threads, &job);
        }
        if matches!(isa, Isa::Avx512 | Isa::Avx2) {
            job.options.isa = Some(Isa::Fma128);
            add(Cause::VectorWidth, &job);
        }
        if matches!(isa, Isa::Avx512 | Isa::Avx2 | Isa::Fma128) && !browser.machine.isa.has_fma() {
            job.options.isa = Some(Isa::Sse);
            add(Cause::Fma, &job);
        }
        steps
    }

    /// Splits the gap, given the report of each of the [`steps`](Self::steps).
    pub fn new(native: &Report, steps: &[(Cause, &Report)], browser: &Report) -> Result<Self> {
        let whole = Comparison::new(native, browser);
        let refuse = |why: String| Error::Unsupported(format!("the gap cannot be split: {why}"));
        if whole.reports.map(|it| it.machine.target) != [Target::Native, Target::Wasm] {
            return Err(refuse("it takes a native report and a browser's".to_owned()));
        }
        let ratio = whole.ratio().ok_or_else(|| refuse("no layer ran in both".to_owned()))?;

        let (mut factors, mut earlier) = (Vec::new(), (whole.totals()[0], native));
        for &(cause, report) in steps.iter().chain(&[(Cause::WasmEngine, browser)]) {
            // Both comparisons begin with the native layers, in their order.
            let pairs = Comparison::new(native, report).pairs.into_iter().zip(&whole.pairs);
            let shared = pairs.filter(|(_, ends)| ends.is_whole()).map(|(pair, _)| {
                let lacks = || refuse(format!("the run for {cause} lacks {}", pair.layer().name));
                pair.sides[1].ok_or_else(lacks)
            });
            let total = Total::of(shared.collect::<Result<Vec<_>>>()?.into_iter());
            let Ratio { value: factor, spread } = Ratio::of([earlier.0, total])
                .ok_or_else(|| refuse(format!("the run for {cause} took no time")))?;
            let (from, to) = (&earlier.1.machine, &report.machine);
            let change = match cause {
                Cause::NativeOptions => {
                    format!("without {}", native_flags(native, browser).join(", "))
                }
                Cause::Threads => format!("{} → {}", from.threads, to.threads),
                _ => format!("{} → {}", from.isa, to.isa),
            };
            factors.push(Factor { cause, factor, spread, seconds: total.seconds, change });
            earlier = (total, report);
        }
        let held = steps.last().map_or(native, |step| step.1);
        let mut explanation = vec![verdict(ratio, &factors)];
        explanation.extend(advice(&factors, &held.machine, &browser.machine));
        Ok(Self { factors, explanation: explanation.join(" "), warnings: warnings(native, steps) })
    }

    /// The gap in a saved comparison, if it was explained.
    pub fn read(bytes: &[u8]) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Saved {
            gap: Option<IgnoredAny>,
        }
        let text = text::decode(bytes);
        report::read_json::<Saved>(&text)?.gap.map(|_| report::read_json(&text)).transpose()
    }
}

/// The options that only the native run had, but for its instruction set.
fn native_flags(native: &Report, browser: &Report) -> Vec<String> {
    let is_native = |flag: &&String| !native.ignored.contains(flag) && !flag.starts_with("--isa");
    // Winners are kept by instruction set and threads, so the later steps would have none.
    let has_winners = native.layers.iter().any(|it| it.tuned && it.candidates.is_empty());
    let tuned = has_winners.then(|| "--tuned".to_owned());
    browser.ignored.iter().filter(is_native).cloned().chain(tuned).collect()
}

fn verdict(whole: Ratio, factors: &[Factor]) -> String {
    if whole.is_noise() {
        return "The browser is level with the native build, within the noise.".to_owned();
    }
    let gap = format!("The browser takes {:.2} times as long as the native build", whole.value);
    let losses = factors.iter().filter(|it| it.is_a_loss() && whole.value > 1.0);
    let Some(largest) = losses.max_by(|a, b| a.factor.total_cmp(&b.factor)) else {
        return gap + ".";
    };
    let meaning = match largest.cause {
        Cause::NativeOptions => "the options that only the native build has",
        Cause::Threads => "that it has fewer threads",
        Cause::VectorWidth => "that WebAssembly's vectors hold 128 bits, and this CPU's hold more",
        Cause::Fma => "that it multiplies and adds in two instructions, and this CPU can in one",
        Cause::WasmEngine => {
            "the wasm engine itself, which is slower than native code under the same limits"
        }
    };
    format!("{gap}. The largest cause, at {:.2}×, is {meaning}.", largest.factor)
}

/// What the user can change. `held` is the native machine under all the limits that it can take.
fn advice(factors: &[Factor], held: &Machine, browser: &Machine) -> Vec<String> {
    let loss = |cause| factors.iter().find(|it| it.cause == cause && it.is_a_loss());
    let mut advice = Vec::new();
    if let Some(Factor { factor, .. }) = loss(Cause::Threads) {
        advice.push(format!(
            "Threads would win back up to {factor:.2}×: they need a cross-origin isolated page, \
            served with the COOP and COEP headers, in a browser that shows it every core."
        ));
    }
    if let Some(Factor { factor, .. }) = loss(Cause::Fma) {
        advice.push(format!(
            "Relaxed SIMD would win back up to {factor:.2}×, in a browser that has it."
        ));
    } else if held.isa.has_fma() && !browser.isa.has_fma() {
        advice.push(
            "The wasm engine's share includes the lack of fused multiply-add, which relaxed SIMD \
            would bring: use a browser that has it."
                .to_owned(),
        );
    }
    if advice.is_empty() && factors.iter().any(Factor::is_a_loss) {
        advice.push(match loss(Cause::WasmEngine) {
            Some(Factor { factor, .. }) => format!(
                "No setting of the page changes that, though tuning in the browser, or another \
                browser, may win back some of the wasm engine's {factor:.2}×."
            ),
            None => "No setting of the page changes that.".to_owned(),
        });
    }
    advice
}

fn warnings(native: &Report, steps: &[(Cause, &Report)]) -> Vec<String> {
    let (mut warnings, known, mut earlier) = (Vec::new(), native.warnings(), native);
    for &(cause, report) in steps {
        // A step is meant to lose the tile and the winners that do not fit its limits.
        let own = Report { ignored: Vec::new(), tuning_key: None, ..report.clone() }.warnings();
        let own = own.into_iter().filter(|warning| !known.contains(warning));
        let all = own.chain(drift::between(earlier, report));
        warnings.extend(all.map(|warning| format!("{cause}: {warning}")));
        earlier = report;
    }
    warnings
}
