//! The results of one job, as they are saved and exchanged.

use std::collections::BTreeMap;

use convlab::tune::{Candidate, Key};
use convlab::{Blocking, ERROR_LIMIT, Error, Isa, Result, Shape, Tile};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Event, Layer, Logged, Machine, Omitted, Pass, PhaseCost, Skipped, text};

/// The version of every JSON format. Adding a field does not change it.
pub const FORMAT: u32 = 1;

/// The results of one job in one build.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// [`FORMAT`].
    pub format: u32,
    /// The workload's name.
    #[serde(default)]
    pub workload: String,
    /// What it ran on.
    pub machine: Machine,
    /// Whether the layers ran in turn.
    #[serde(default)]
    pub in_sequence: bool,
    /// Whether the job ended before its last layer.
    #[serde(default)]
    pub partial: bool,
    /// Whether the browser's tab was out of view at any time during the job.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
    /// The options that this build left to its default because it lacks them, as flags.
    #[serde(default)]
    pub ignored: Vec<String>,
    /// The outside BLAS that ran, with its kernel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blas: Option<String>,
    /// What winners are kept under, if the job searched for them or used them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tuning_key: Option<Box<Key>>,
    /// The layers that ran.
    pub layers: Vec<Measurement>,
    /// The layers that could not.
    #[serde(default)]
    pub skipped: Vec<Skipped>,
    /// The layers behind the last of `skipped`, which are those that the engine skipped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omitted: Vec<Omitted>,
}

/// The result of one layer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// The layer's name.
    pub name: String,
    /// How often it occurs in its network.
    pub count: u32,
    /// What was computed.
    pub pass: Pass,
    /// Its shape, as oneDNN's log spells it.
    pub problem: String,
    /// The algorithm that ran.
    pub algorithm: String,
    /// The name of the whole config.
    pub config: String,
    /// The instruction set that ran.
    pub isa: Option<Isa>,
    /// The register tile that ran. An outside BLAS has its own.
    pub tile: Option<Tile>,
    /// Likewise the block sizes.
    pub blocking: Option<Blocking>,
    /// Whether the config came from the tuner.
    #[serde(default)]
    pub tuned: bool,
    /// The threads that ran.
    #[serde(default)]
    pub threads: usize,
    /// The median time of one run.
    pub seconds: f64,
    /// Half the interquartile range of that time, as a fraction of it.
    #[serde(default)]
    pub spread: f64,
    /// The number of timed runs.
    #[serde(default)]
    pub runs: u64,
    /// The effective rate: the direct algorithm's operations over the time.
    pub gflops: f64,
    /// The relative L2 error, unless verification was off. JSON has no infinity, so an output
    /// that is not finite gives `f64::MAX`.
    pub error: Option<f64>,
    /// The time to make the plan, which is not part of `seconds`.
    #[serde(default)]
    pub packing_seconds: f64,
    /// The time for the plan to take new weights, which training pays at every step. It is not
    /// part of `seconds`, and backward-weights has none.
    pub set_weights_seconds: Option<f64>,
    /// The size of the packed weights.
    #[serde(default)]
    pub packed_bytes: u64,
    /// The size of the scratch memory, for all threads.
    #[serde(default)]
    pub scratch_bytes: u64,
    /// The phases of making one plan and of one run, if the job asked for them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub phases: Vec<PhaseCost>,
    /// The speed of a fixed loop, read five times a second since the measurement before.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub probe_gflops: Vec<f64>,
    /// How the layer ran in the log that it came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub logged: Option<Logged>,
    /// Every config that a search timed, the winner first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Candidate>,
    /// The configs that would have won that search, but failed verification.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rejected: Vec<String>,
    /// Under [`Job::debug`](crate::Job::debug), a line for each tensor.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tensors: Vec<String>,
}

impl Measurement {
    /// Its shape. A report from a file, or from a 64-bit build, may name one that cannot be made here.
    pub fn shape(&self) -> Option<Shape> {
        Some(Layer::from_descriptor(&self.problem).ok()?.shape)
    }

    /// Its time, as often as it occurs.
    pub fn network_seconds(&self) -> f64 {
        f64::from(self.count) * self.seconds
    }

    /// The median time in the log that the layer came from.
    pub fn logged_seconds(&self) -> Option<f64> {
        self.logged.as_ref()?.seconds
    }

    /// Whether verification found a wrong result.
    pub fn failed(&self) -> bool {
        self.error.is_some_and(|error| error > ERROR_LIMIT)
    }

    /// The largest error, if any of the layers was verified.
    pub fn worst_error<'a>(layers: impl IntoIterator<Item = &'a Self>) -> Option<f64> {
        layers.into_iter().filter_map(|layer| layer.error).reduce(f64::max)
    }
}

/// The time of several layers, each as often as it occurs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Total {
    /// The sum of the medians.
    pub seconds: f64,
    /// The effective rate.
    pub gflops: f64,
    /// The layers' spreads, weighted by time. They are added, since noise often hits all at once.
    pub spread: f64,
}

impl Total {
    /// The total of any layers.
    pub fn of<'a>(layers: impl Iterator<Item = &'a Measurement> + Clone) -> Self {
        let weighted = |value: fn(&Measurement) -> f64| -> f64 {
            layers.clone().map(|it| it.network_seconds() * value(it)).sum()
        };
        let seconds = weighted(|_| 1.0);
        if seconds <= 0.0 {
            return Self::default();
        }
        Self {
            seconds,
            gflops: weighted(|it| it.gflops) / seconds,
            spread: weighted(|it| it.spread) / seconds,
        }
    }
}

impl Report {
    /// Adds what an event of this report's job says.
    pub fn record(&mut self, event: &Event) {
        match event {
            Event::Measured { layer } => self.layers.push(layer.clone()),
            Event::Skipped { skipped, omitted } => {
                self.skipped.push(skipped.clone());
                self.omitted.push(omitted.clone());
            }
            Event::Hidden => self.hidden = true,
            Event::Finished => self.partial = false,
            _ => {}
        }
    }

    /// The time of all layers that ran.
    pub fn total(&self) -> Total {
        Total::of(self.layers.iter())
    }

    /// What a reader must know before trusting the total, a sentence each.
    pub fn warnings(&self) -> Vec<String> {
        let Machine { target, threads, cores, fallback, .. } = &self.machine;
        let mut warnings = Vec::from_iter(fallback.clone());
        for flag in &self.ignored {
            warnings
                .push(format!("{flag} does not fit the {target} build, which used its default"));
        }
        if (1..*threads).contains(cores) {
            warnings.push(format!("{threads} threads shared {}", text::count(*cores, "core")));
        }
        let failed = self.layers.iter().filter(|layer| layer.failed()).count();
        if failed > 0 {
            let layers = text::count(failed, "layer");
            warnings.push(format!("{layers} failed verification: error above {ERROR_LIMIT:e}"));
        }
        if !self.skipped.is_empty() {
            let layers = text::count(self.skipped.len(), "layer");
            warnings.push(format!("the total lacks {layers} that could not run"));
        }
        warnings.extend(self.unlike_the_log());
        warnings.extend(self.tuning_warnings());
        warnings.extend(crate::drift::within(self));
        if self.hidden {
            warnings.push(
                "the tab was hidden during the run, and browsers slow hidden tabs down".to_owned(),
            );
        }
        if self.partial {
            warnings.push("the run ended early, so the total is partial".to_owned());
        }
        warnings
    }

    /// Why logged times do not compare with the measured ones.
    fn unlike_the_log(&self) -> impl Iterator<Item = String> {
        let mut layers = BTreeMap::<String, usize>::new();
        for layer in &self.layers {
            let Some(logged) = layer.logged.as_ref().filter(|it| it.seconds.is_some()) else {
                continue;
            };
            // A small layer uses fewer threads than it is offered.
            let is_alike = logged.threads == Some(layer.threads);
            let threads = if is_alike { layer.threads } else { self.machine.threads };
            for difference in logged.differences(threads) {
                *layers.entry(format!("{} {difference}", logged.library)).or_default() += 1;
            }
        }
        layers.into_iter().map(|(difference, layers)| {
            format!(
                "not like for like in {}: in the log, {difference}",
                text::count(layers, "layer")
            )
        })
    }

    /// Reads a saved report, or all the reports of a saved comparison.
    pub fn read_all(bytes: &[u8]) -> Result<Vec<Self>> {
        #[derive(Deserialize)]
        struct Saved {
            reports: Option<Vec<Report>>,
        }
        let text = text::decode(bytes);
        read_json::<Saved>(&text)?.reports.map_or_else(|| Ok(vec![read_json(&text)?]), Ok)
    }

    /// Whether a file holds reports, by its content.
    pub fn is_saved_in(bytes: &[u8]) -> bool {
        let text = text::decode(bytes);
        // A list of layers may hold the word too, but only as a name.
        let mut after_word = text.split("\"machine\"").skip(1);
        is_json(&text) && after_word.any(|rest| rest.trim_start().starts_with(':'))
    }
}

pub(crate) fn is_json(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

/// Checks the format's version first, so that a newer file is refused by name.
pub(crate) fn read_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Version {
        format: Option<u32>,
    }
    // serde would also take a list for a struct.
    let version = is_json(text).then(|| serde_json::from_str::<Version>(text));
    match version.transpose().map_err(not_a_report)?.and_then(|it| it.format) {
        Some(FORMAT) => serde_json::from_str(text).map_err(not_a_report),
        Some(format) => Err(Error::Invalid(format!(
            "it has format {format}, and this version of convlab reads only format {FORMAT}"
        ))),
        None => Err(not_a_report("it has no format number")),
    }
}

fn not_a_report(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("not a convlab report: {cause}"))
}
