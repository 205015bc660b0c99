//! A workload with the settings to run it under.

use convlab::tune::{Search, Store};
use convlab::{Algorithm, Error, Isa, Kernel, Options, Result, Tile};
use serde::{Deserialize, Serialize};

use crate::{BlasLibrary, Host, Workload, check_isa};

/// What to measure, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// The layers.
    pub workload: Workload,
    /// The limits on the planner's choice. Each layer has its own pass, so the one here is ignored.
    pub options: Options,
    /// The least measuring time a layer, after its warm-up.
    pub seconds: f64,
    /// Whether to check each layer against the f64 reference.
    pub verify: bool,
    /// Whether to run the layers in turn, each repeat with its own weights, as inference does.
    /// Otherwise each runs over and over, and its weights stay in the cache.
    pub in_sequence: bool,
    /// Whether to split each layer's time into phases, in further runs.
    #[serde(default)]
    pub phases: bool,
    /// Whether an instruction set, a tile or a GEMM that the build lacks is left to its default, and
    /// not refused. This lets one job run in both builds.
    pub ignore_unfit_options: bool,
    /// Whether an app paints the results as they come. They then come in batches, with a rest
    /// after each, so that no frame falls into a measurement.
    #[serde(default)]
    pub watched: bool,
    /// How to search for each layer's fastest config, which is then the one that is measured.
    pub search: Option<Search>,
    /// The winners of earlier searches, for the layers that have one. See [`Job::use_winners`].
    pub winners: Option<Store>,
    /// Whether each measurement lists its tensors. This implies `verify`.
    #[serde(default)]
    pub debug: bool,
    /// The name of the platform that the options' caches describe, if they are not this machine's.
    pub platform: Option<String>,
    /// The processor's name, for a browser, which cannot see it.
    pub cpu: Option<String>,
}

impl Job {
    /// Long enough for medians that repeat within a percent or two, and ResNet-50 takes seconds.
    pub const DEFAULT_SECONDS: f64 = 0.1;
    /// The longest measuring time a layer.
    pub const MAX_SECONDS: f64 = 3600.0;

    /// A job with the default settings.
    pub fn new(workload: Workload) -> Self {
        Self {
            workload,
            options: Options::default(),
            seconds: Self::DEFAULT_SECONDS,
            verify: true,
            in_sequence: false,
            phases: false,
            ignore_unfit_options: false,
            watched: false,
            search: None,
            winners: None,
            debug: false,
            platform: None,
            cpu: None,
        }
    }

    /// Takes along a store's winners for its layers. The engine picks those of its own machine.
    pub fn use_winners(&mut self, store: &Store) {
        self.winners = Some(store.only(self.workload.layers.iter().map(|layer| layer.shape)));
    }

    /// Checks the settings against this build. Returns the options that it dropped, as flags, and
    /// the library that the job needs.
    pub(crate) fn fit(&mut self, host: &Host) -> Result<(Vec<String>, Option<BlasLibrary>)> {
        if !(0.0..=Self::MAX_SECONDS).contains(&self.seconds) {
            let limit = Self::MAX_SECONDS;
            return Err(Error::Invalid(format!("the time must be from 0 to {limit} seconds")));
        }
        let mut ignored = Vec::new();
        let mut ignore = |flag: String, error: Error| {
            ignored.push(flag);
            if self.ignore_unfit_options { Ok(()) } else { Err(error) }
        };
        if let Some(isa) = self.options.isa
            && let Err(error) = check_isa(isa)
        {
            self.options.isa = None;
            ignore(format!("--isa {isa}"), error)?;
        }
        let tiles = tiles(self.options.isa);
        if let Some(tile) = self.options.tile.take_if(|tile| !tiles.contains(tile)) {
            let names = crate::text::list(&tiles);
            let whose = self.options.isa.map_or_default(|isa| format!("{isa} "));
            let error =
                Error::Unsupported(format!("no {whose}kernel has tile {tile}: use {names}"));
            ignore(format!("--tile {tile}"), error)?;
        }
        let is_lowering = self.options.algorithm == Some(Algorithm::Lowering);
        self.options.gemm.take_if(|_| !is_lowering);
        self.options.parallel_loop.take_if(|_| !is_lowering);
        let mut library = None;
        if let Some(gemm) = self.options.gemm.filter(|gemm| gemm.is_library()) {
            match (host.load_blas)(gemm) {
                Ok(loaded) => library = Some(loaded),
                Err(error) => {
                    self.options.gemm = None;
                    ignore(format!("--gemm {gemm}"), error)?;
                }
            }
        }
        Ok((ignored, library))
    }
}

/// The tiles that this CPU runs with one instruction set, or with any.
pub(crate) fn tiles(isa: Option<Isa>) -> Vec<Tile> {
    let mut tiles = Vec::new();
    for kernel in Kernel::all().filter(|kernel| isa.is_none_or(|isa| kernel.isa() == isa)) {
        if !tiles.contains(&kernel.tile()) {
            tiles.push(kernel.tile());
        }
    }
    tiles
}
