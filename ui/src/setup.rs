//! What the next run will measure, as the user is editing it.

use convlab_lab::convlab::tune::Search;
use convlab_lab::convlab::{Algorithm, Config, Geometry, Options, Platform, Result, Shape};
use convlab_lab::{Job, Layer, Logged, PRESETS, Pass, Preset, Skipped, Workload, convlib};
use serde::{Deserialize, Serialize};

const EDITED: &str = " (edited)";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub name: String,
    pub origin: Origin,
    pub layers: Vec<Draft>,
    /// What the file held that convlab cannot run.
    pub skipped: Vec<Skipped>,
    /// What the file asked for that convlab does not do.
    #[serde(default)]
    pub notes: Vec<String>,
    /// The sizes that its ONNX model was read with.
    pub input_shape: Option<String>,
    pub settings: Settings,
}

/// What the workload's name stands for.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Preset,
    File,
    /// Nothing outside the app: the layers were pasted or edited.
    Custom,
}

/// A layer that may be impossible for the moment, as when the groups are typed before the channels.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub name: String,
    pub count: u32,
    #[serde(default)]
    pub pass: Pass,
    pub geometry: Geometry,
    pub enabled: bool,
    /// How it ran in the log that it came from.
    pub logged: Option<Logged>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub options: Options,
    /// Replaces each layer's own batch.
    pub batch: Option<usize>,
    /// Replaces each layer's own pass.
    pub pass: Option<Pass>,
    /// Whose caches the options hold: a built-in platform, or a file's path.
    pub platform: Option<String>,
    pub search: Option<Search>,
    /// Whether to use the winners of earlier searches.
    pub tuned: bool,
    pub phases: bool,
    pub seconds: f64,
    pub verify: bool,
    pub in_sequence: bool,
}

impl Default for Settings {
    fn default() -> Self {
        let Job { options, seconds, verify, in_sequence, .. } = Job::new(Workload::default());
        Self {
            options,
            batch: None,
            pass: None,
            platform: None,
            search: None,
            tuned: false,
            phases: false,
            seconds,
            verify,
            in_sequence,
        }
    }
}

impl Settings {
    fn job(&self, workload: Workload) -> Job {
        let Self { options, search, phases, seconds, verify, in_sequence, .. } = *self;
        let platform = self.platform.clone();
        Job {
            options,
            platform,
            search,
            phases,
            seconds,
            verify,
            in_sequence,
            ..Job::new(workload)
        }
    }

    /// Plans for a built-in platform's caches, or for this machine's.
    pub fn set_platform(&mut self, platform: Option<Platform>) {
        self.platform = platform.map(|platform| platform.name.to_owned());
        self.options.caches = platform.map(Platform::read);
    }

    /// Takes a ConvLIB config in place of the options that it covers. Returns the warnings.
    pub fn apply(&mut self, config: &convlib::Config) -> Vec<String> {
        let mut job = Job::new(Workload::default());
        job.options.isa = self.options.isa;
        let mut warnings = config.apply(&mut job);
        Job {
            options: self.options,
            search: self.search,
            seconds: self.seconds,
            verify: self.verify,
            ..
        } = job;
        let name = config.platform.as_ref().map(|platform| &platform.0);
        self.set_platform(name.and_then(|name| Platform::named(name)));
        if let Some(name) = name.filter(|_| self.platform.is_none()) {
            warnings.push(format!("platform {name} is not built in: open its cache-arch file too"));
        }
        if config.debug {
            warnings.push("only the command line prints DEBUG's tensors".to_owned());
        }
        warnings
    }
}

impl Default for Setup {
    fn default() -> Self {
        let workload = Workload::preset("resnet50").expect("ResNet-50 is built in");
        Self::new(workload, Origin::Preset, Settings::default())
    }
}

impl Draft {
    pub fn layer(&self) -> Result<Layer> {
        let layer = Layer::new(&self.name, Shape::new(self.geometry)?);
        Ok(Layer { count: self.count, pass: self.pass, logged: self.logged.clone(), ..layer })
    }
}

impl From<Layer> for Draft {
    fn from(Layer { name, count, pass, shape, logged }: Layer) -> Self {
        Self { name, count, pass, geometry: *shape, enabled: true, logged }
    }
}

impl Setup {
    pub fn new(
        Workload { name, layers, skipped, notes }: Workload,
        origin: Origin,
        settings: Settings,
    ) -> Self {
        Self {
            name,
            origin,
            layers: layers.into_iter().map(Draft::from).collect(),
            skipped,
            notes,
            input_shape: None,
            settings,
        }
    }

    /// The preset that the layers still equal.
    pub fn preset(&self) -> Option<&'static Preset> {
        preset_named(&self.name).filter(|_| self.origin == Origin::Preset)
    }

    pub fn title(&self) -> &str {
        self.preset().map_or(&self.name, |preset| preset.title)
    }

    /// Notes that the layers no longer equal their preset or file.
    pub fn mark_edited(&mut self) {
        if self.origin != Origin::Custom {
            self.name = format!("{}{EDITED}", self.title());
            self.origin = Origin::Custom;
        }
    }

    /// Whether the layers came from a file of this name, edited since or not.
    pub fn is_from(&self, file: &str) -> bool {
        self.name.trim_suffix(EDITED) == file
    }

    pub fn enabled(&self) -> impl Iterator<Item = &Draft> + Clone {
        self.layers.iter().filter(|draft| draft.enabled)
    }

    /// Why there is nothing to run.
    pub fn refusal(&self) -> Option<String> {
        if self.enabled().next().is_none() {
            return Some("No layer is switched on. Add one or switch one on under Layers.".into());
        }
        let impossible = self.enabled().find(|draft| Shape::new(draft.geometry).is_err())?;
        Some(format!(
            "Layer {} is impossible. Mend it or switch it off under Layers.",
            impossible.name
        ))
    }

    /// The layers that are switched on, in the chosen pass and batch.
    pub fn workload(&self) -> Workload {
        let layers = self.enabled().flat_map(Draft::layer).collect();
        let workload = Workload {
            name: self.name.clone(),
            layers,
            skipped: self.skipped.clone(),
            notes: self.notes.clone(),
        };
        workload.with_overrides(self.settings.pass, self.settings.batch)
    }

    pub fn job(&self) -> Job {
        self.settings.job(self.workload())
    }
}

pub fn preset_named(name: &str) -> Option<&'static Preset> {
    PRESETS.iter().find(|preset| preset.name == name)
}

/// Why an algorithm takes none of the layers, each in its own pass.
pub fn algorithm_refusal(algorithm: Algorithm, layers: &[Layer]) -> Option<String> {
    let check = |&Layer { pass, ref shape, .. }: &Layer| match pass {
        Pass::Forward => algorithm.check(shape),
        // Only the planner knows what a backward pass asks of an algorithm.
        _ => {
            let options = Options { pass, algorithm: Some(algorithm), ..Options::default() };
            Config::choose(shape, &options).map(drop)
        }
    };
    let first = check(layers.first()?).err()?;
    let takes_none = layers.iter().all(|layer| check(layer).is_err());
    takes_none.then(|| format!("It takes none of these layers: {first}."))
}
