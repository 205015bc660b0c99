//! What a WORKLOAD on a command line stands for.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::Path;

use convlab::{Error, Result};
use serde::Deserialize;

use super::content::{self, Source};
use super::{InputShapes, Layer, PRESETS, Workload, descriptor};
use crate::{report, text};

/// A command-line argument, looked up and read.
#[derive(Clone, Debug)]
pub enum Argument {
    /// A preset, a descriptor or a file of layers.
    Workload(Workload),
    /// A JSON file, which may be wanted for its reports or for its layers.
    Json {
        /// Its path.
        name: String,
        /// Its content.
        text: String,
    },
}

impl Argument {
    /// Takes the argument as `-`, a preset, a file or a descriptor, in that order.
    pub fn open(argument: impl AsRef<OsStr>) -> Result<Self> {
        Self::open_with(argument, &InputShapes::default())
    }

    /// As [`open`](Self::open), with the sizes that an ONNX model leaves open.
    pub fn open_with(argument: impl AsRef<OsStr>, shapes: &InputShapes) -> Result<Self> {
        let path = Path::new(&argument);
        let name = &*path.to_string_lossy();
        if name == "-" {
            Source { name: "standard input", length: None, shapes, files: Some(path) }
                .read(&mut io::stdin())
        } else if let Some(mut preset) = Workload::preset(name) {
            content::note_unused(shapes, name, &mut preset);
            Ok(Self::Workload(preset))
        } else if path.exists() {
            let mut file = File::open(path)
                .map_err(|error| Error::Invalid(format!("cannot read {name}: {error}")))?;
            let length = file.metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
            Source { name, length, shapes, files: Some(path) }.read(&mut file)
        } else if descriptor::is_attempted(name) {
            let mut workload = Workload { name: name.to_owned(), ..Workload::default() };
            match Layer::from_descriptor(name) {
                Err(error @ Error::Invalid(_)) => return Err(error),
                Err(error @ Error::Shape(_)) => {
                    return Err(Error::Invalid(format!("{name}: {error}")));
                }
                layer => workload.add(name.to_owned(), layer),
            }
            content::note_unused(shapes, name, &mut workload);
            Ok(Self::Workload(workload))
        } else {
            let presets = text::list(PRESETS.iter().map(|preset| preset.name));
            Err(Error::Invalid(format!(
                "unknown workload '{name}': there is no such file, and it is neither a preset \
                ({presets}) nor a descriptor such as mb1ic64oc64ih56kh3ph1"
            )))
        }
    }

    /// The layers that it names or holds.
    pub fn workload(self) -> Result<Workload> {
        match self {
            Self::Workload(workload) => Ok(workload),
            Self::Json { name, text } => content::named(&name, read_saved(&text)),
        }
    }
}

/// The layers of a listing, of a report, or of a comparison's first report.
fn read_saved(text: &str) -> Result<Workload> {
    #[derive(Deserialize)]
    struct Comparison {
        #[serde(default)]
        reports: Vec<Workload>,
    }
    let first = report::read_json::<Comparison>(text)?.reports.into_iter().next();
    first.map_or_else(|| report::read_json(text), Ok)
}
