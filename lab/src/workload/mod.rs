//! Lists of layers, and the readers that make them.
//!
//! Each format has a module with a `read` function, and `content` picks one by the
//! content. A reader fails on what it cannot understand, and lists as skipped what it understands
//! but convlab cannot run.

mod argument;
mod batch;
mod content;
mod descriptor;
mod layer_table;
mod listing;
mod log;
mod onnx;
mod preset;

use std::fmt;

pub use convlab::Pass;
use convlab::{Error, Geometry, Result, Shape};
use serde::{Deserialize, Serialize};

pub use argument::Argument;
use content::Source;
pub(crate) use listing::Entry;
use listing::Listing;
pub use log::Logged;
pub use onnx::InputShapes;
pub use preset::{PRESETS, Preset};

/// The convolutions of a network, in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Listing", into = "Listing")]
pub struct Workload {
    /// The preset or the file that it came from.
    pub name: String,
    /// The layers that can run.
    pub layers: Vec<Layer>,
    /// The layers that cannot.
    pub skipped: Vec<Skipped>,
    /// What its file asked for and convlab does not do, a sentence each.
    pub notes: Vec<String>,
}

/// One convolution of a network.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// Its name, which need not be unique.
    pub name: String,
    /// How often it occurs in the network.
    pub count: u32,
    /// What is computed.
    pub pass: Pass,
    /// The geometry of its forward pass.
    pub shape: Shape,
    /// How it ran in the log that it came from.
    pub logged: Option<Logged>,
}

/// A layer that cannot run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    /// The layer, as its reader found it or as a descriptor.
    pub source: String,
    /// Why it cannot.
    pub reason: String,
}

impl Layer {
    /// Far above any network, and low enough that a run in sequence can make a plan for each.
    pub const MAX_COUNT: u32 = 1_000_000;

    /// A forward layer that occurs once.
    pub fn new(name: impl Into<String>, shape: Shape) -> Self {
        Self { name: name.into(), count: 1, pass: Pass::Forward, shape, logged: None }
    }

    /// Reads one benchdnn descriptor, such as `mb1ic64oc64ih56kh3ph1n"res2*3"`. A layer without
    /// a name is called after its sizes.
    pub fn from_descriptor(descriptor: &str) -> Result<Self> {
        descriptor::read(descriptor)
    }

    /// The layer as a benchdnn descriptor, with its name and count.
    pub fn descriptor(&self) -> String {
        descriptor::write(&self.shape.to_string(), &self.name, self.count)
    }
}

impl Skipped {
    /// The layer's name, if its source is a descriptor.
    pub(crate) fn name(&self) -> Option<&str> {
        descriptor::name(&self.source)
    }
}

impl Workload {
    /// The largest text file that is read, unless it is a log, which may have any size.
    pub const MAX_BYTES: usize = 64 << 20;
    /// The largest ONNX model, which is Protocol Buffers' own limit.
    pub const MAX_MODEL_BYTES: u64 = i32::MAX as u64;
    /// The most layers in one file.
    pub const MAX_LAYERS: usize = 100_000;

    /// The preset of that name, in any letter case, with or without `-` and `_`.
    pub fn preset(name: &str) -> Option<Self> {
        let plain = |name: &str| name.replace(['-', '_'], "").to_lowercase();
        PRESETS.iter().find(|preset| plain(preset.name) == plain(name)).map(Preset::workload)
    }

    /// Reads a file in any format, which is recognised by its content. Errors begin with `name`.
    pub fn read(name: &str, bytes: &[u8]) -> Result<Self> {
        Self::read_with(name, bytes, &InputShapes::default())
    }

    /// As [`read`](Self::read), with the sizes that an ONNX model leaves open.
    pub fn read_with(name: &str, bytes: &[u8], shapes: &InputShapes) -> Result<Self> {
        let source = Source { name, length: Some(bytes.len() as u64), shapes, files: None };
        source.read(&mut &*bytes)?.workload()
    }

    /// Whether a file is an ONNX model, by its start.
    pub fn is_model(bytes: &[u8]) -> bool {
        onnx::is_model(bytes)
    }

    /// The workload as a benchdnn batch file, with the skipped layers as comments.
    pub fn descriptors(&self) -> String {
        batch::write(self)
    }

    /// The same layers on `batch` images.
    pub fn with_batch(self, batch: usize) -> Self {
        let mut resized = Self { layers: Vec::new(), ..self };
        for layer in self.layers {
            let source = layer.descriptor();
            let shape = Shape::new(Geometry { batch, ..*layer.shape });
            // A logged time is that of the logged batch.
            let logged = layer.logged.filter(|_| batch == layer.shape.batch);
            resized.add(source, shape.map(|shape| Layer { shape, logged, ..layer }));
        }
        resized
    }

    /// The same layers, all in one pass.
    pub fn with_pass(mut self, pass: Pass) -> Self {
        for layer in self.layers.iter_mut().filter(|layer| layer.pass != pass) {
            // A logged time is that of the logged pass.
            (layer.pass, layer.logged) = (pass, None);
        }
        self
    }

    /// The same layers in the pass and the batch that a user has chosen, if any.
    pub fn with_overrides(self, pass: Option<Pass>, batch: Option<usize>) -> Self {
        let workload = pass.into_iter().fold(self, Self::with_pass);
        batch.into_iter().fold(workload, Self::with_batch)
    }

    /// Adds the layers of another workload after these.
    pub fn append(&mut self, other: Self) {
        self.name += if self.name.is_empty() { "" } else { " + " };
        self.name += &other.name;
        self.layers.extend(other.layers);
        self.skipped.extend(other.skipped);
        other.notes.into_iter().for_each(|note| self.note(note));
    }

    /// Adds a layer, or lists its source with the reason why there is none.
    pub fn add(&mut self, source: String, layer: Result<Layer>) {
        match layer {
            Ok(layer) => self.layers.push(layer),
            Err(error) => self.skipped.push(Skipped { source, reason: error.to_string() }),
        }
    }

    /// As [`add`](Self::add), for a reader. It fails on bad text, and at the limit of layers.
    fn add_read(&mut self, source: String, layer: Result<Layer>) -> Result<()> {
        match layer {
            Err(error @ Error::Invalid(_)) => return Err(error),
            _ if self.len() == Self::MAX_LAYERS => return Err(too_many_layers()),
            layer => self.add(source, layer),
        }
        Ok(())
    }

    fn len(&self) -> usize {
        self.layers.len() + self.skipped.len()
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// The direct algorithm's operations in one pass through the network.
    pub fn flops(&self) -> f64 {
        self.layers.iter().map(|layer| f64::from(layer.count) * layer.shape.flops()).sum()
    }
}

/// Why a kind of convolution is skipped, in the same words for every format.
fn unsupported(kind: &str) -> Error {
    Error::Unsupported(format!("{kind} convolution is not supported"))
}

fn too_many_layers() -> Error {
    Error::Invalid(format!("it has more than {} layers", Workload::MAX_LAYERS))
}

/// Whether one of oneDNN's data types, such as `u8`, is an integer.
fn is_integer(data_type: &str) -> bool {
    data_type.starts_with(['s', 'u'])
}

/// Lines with their numbers, without the fences of pasted Markdown.
fn numbered_lines(text: &str) -> impl Iterator<Item = (&str, usize)> {
    crate::text::lines(text).zip(1..).filter(|it| !it.0.starts_with("```"))
}

fn at_line(line: usize, cause: impl fmt::Display) -> Error {
    Error::Invalid(format!("line {line}: {cause}"))
}
