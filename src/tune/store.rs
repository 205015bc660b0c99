//! The winners of earlier searches, by machine, build and shape.
//!
//! Configs are held by name and parsed only when they are asked for, so one store carries the
//! winners of builds that cannot run each other's kernels.

use std::collections::BTreeMap;

use crate::parallel::available_threads;
use crate::{Config, Isa, Options, Pass, Shape};

/// What a winner is valid for, beside its shape.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Key {
    /// The machine's name.
    pub machine: String,
    /// The library's version, the instruction set, the threads, and whatever else was forced.
    pub build: String,
}

impl Key {
    /// The key of this build on the current rayon pool. Caches only guide a search, and are no part
    /// of it.
    pub fn new(machine: &str, options: &Options) -> Self {
        fn forced(name: &str, value: Option<impl std::fmt::Display>) -> String {
            value.map_or_default(|value| format!(" {name}={value}"))
        }
        let build = [
            concat!("convlab ", env!("CARGO_PKG_VERSION")).to_owned(),
            forced("isa", options.isa.or(Some(Isa::best()))),
            forced("threads", Some(available_threads(options.threads.unwrap_or(usize::MAX)))),
            forced("algorithm", options.algorithm),
            forced("gemm", options.gemm),
            forced("loop", options.parallel_loop),
            forced("tile", options.tile),
            forced("mc", options.mc),
            forced("nc", options.nc),
            forced("kc", options.kc),
            forced("blocks", options.analytical.then_some("analytical")),
        ];
        Self { machine: machine.to_owned(), build: build.concat() }.for_pass(options.pass)
    }

    /// The key for another pass, from that of the forward pass.
    pub fn for_pass(&self, pass: Pass) -> Self {
        match pass {
            Pass::Forward => self.clone(),
            _ => Self { build: format!("{} pass={pass}", self.build), ..self.clone() },
        }
    }
}

/// Config names by problem.
type Winners = BTreeMap<String, String>;

/// Tuned configs. With the `serde` feature it is read and written as the JSON that `convlab tune`
/// keeps.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Store {
    format: u32,
    machines: BTreeMap<String, BTreeMap<String, Winners>>,
}

impl Default for Store {
    fn default() -> Self {
        Self { format: Self::FORMAT, machines: BTreeMap::new() }
    }
}

impl Store {
    /// The version of the saved form.
    pub const FORMAT: u32 = 1;

    /// The winner, if there is one that runs the shape here, on the threads that there are.
    pub fn get(&self, key: &Key, shape: &Shape) -> Option<Config> {
        let winners = self.machines.get(&key.machine)?.get(&key.build)?;
        let config: Config = winners.get(&shape.to_string())?.parse().ok()?;
        let threads = available_threads(config.threads);
        config.check(shape).is_ok().then_some(Config { threads, ..config })
    }

    /// Keeps a [`Config`], or its name, in place of any earlier winner.
    pub fn insert(&mut self, key: &Key, shape: &Shape, config: impl Into<String>) {
        let builds = self.machines.entry(key.machine.clone()).or_default();
        builds.entry(key.build.clone()).or_default().insert(shape.to_string(), config.into());
    }

    /// The names of the machines that it has winners for.
    pub fn machines(&self) -> impl Iterator<Item = &str> {
        self.machines.keys().map(String::as_str)
    }

    /// The winners for these shapes alone.
    pub fn only(&self, shapes: impl IntoIterator<Item = Shape>) -> Self {
        let problems: std::collections::BTreeSet<_> =
            shapes.into_iter().map(|shape| shape.to_string()).collect();
        let mut store = self.clone();
        for winners in store.machines.values_mut().flat_map(BTreeMap::values_mut) {
            winners.retain(|problem, _| problems.contains(problem));
        }
        store
    }
}

#[cfg(feature = "serde")]
impl Store {
    /// The saved form.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("its keys are strings") + "\n"
    }

    /// Reads the saved form. A newer format is [`Unsupported`](crate::Error::Unsupported), and
    /// should be left alone. Damage is [`Invalid`](crate::Error::Invalid).
    pub fn from_json(text: &str) -> crate::Result<Self> {
        #[derive(serde::Deserialize)]
        struct Version {
            format: std::num::NonZeroU64,
        }
        let damaged = |error| crate::Error::Invalid(format!("it is damaged ({error})"));
        let Version { format } = serde_json::from_str(text).map_err(damaged)?;
        if format.get() > u64::from(Self::FORMAT) {
            return Err(crate::Error::Unsupported(format!(
                "it has format {format}, and this version of convlab reads only format {}",
                Self::FORMAT
            )));
        }
        serde_json::from_str(text).map_err(damaged)
    }
}
