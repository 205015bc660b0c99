//! Recognises a file's format by its content, in one pass and in bounded memory.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use convlab::{Error, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::log::Log;
use super::{Argument, InputShapes, Workload, batch, layer_table, onnx};
use crate::{report, text};

/// A longer line, such as a progress bar that never ends its own, is read in pieces.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// What is known of a file beside its content.
pub(super) struct Source<'a> {
    pub name: &'a str,
    /// Unknown for a pipe.
    pub length: Option<u64>,
    pub shapes: &'a InputShapes,
    /// Its path, if it may include other files.
    pub files: Option<&'a Path>,
}

enum Text {
    Log(Box<Log>),
    Whole(String),
}

impl Source<'_> {
    pub fn read(&self, reader: &mut dyn Read) -> Result<Argument> {
        let name = self.name;
        let failed = |error| Error::Invalid(format!("{name}: {error}"));
        let mut reader = BufReader::new(reader);
        let start = reader.fill_buf();
        let start =
            start.map_err(|error| Error::Invalid(format!("cannot read {name}: {error}")))?;
        let is_model = onnx::is_model(start);
        let mut workload = if is_model {
            onnx::read(&mut reader, self.length, self.shapes)
        } else {
            match read_text(&mut reader).map_err(failed)? {
                Text::Log(log) => log.finish(),
                Text::Whole(text) if report::is_json(&text) => {
                    return Ok(Argument::Json { name: name.to_owned(), text });
                }
                Text::Whole(text) if text.starts_with("version https://git-lfs") => {
                    Err(Error::Invalid("it only points to its content: run git lfs pull".into()))
                }
                Text::Whole(text) if layer_table::is_table(&text) => layer_table::read(&text),
                Text::Whole(text) => batch::read(&text, self.files),
            }
        };
        if let Ok(workload) = &mut workload
            && !is_model
        {
            note_unused(self.shapes, name, workload);
        }
        named(name, workload).map(Argument::Workload)
    }
}

/// For a workload that is not a model.
pub(super) fn note_unused(shapes: &InputShapes, name: &str, workload: &mut Workload) {
    if *shapes != InputShapes::default() {
        workload.note(format!("input shapes apply only to ONNX models, and not to {name}"));
    }
}

/// Gives a reader's result the name of its file.
pub(super) fn named(name: &str, workload: Result<Workload>) -> Result<Workload> {
    let cause = match workload {
        Ok(workload) if workload.len() > Workload::MAX_LAYERS => super::too_many_layers(),
        Ok(workload) if workload.len() == 0 => Error::Invalid("it holds no layers".to_owned()),
        Ok(workload) => return Ok(Workload { name: name.to_owned(), ..workload }),
        Err(error) => error,
    };
    Err(Error::Invalid(format!("{name}: {cause}")))
}

/// The text of a file that a batch file includes.
pub(super) fn read_included(reader: &mut dyn Read) -> Result<String> {
    match read_text(reader)? {
        Text::Whole(text) => Ok(text),
        Text::Log(_) => Err(Error::Invalid("it is a log, not a batch file".to_owned())),
    }
}

/// A log's first record may follow any amount of its program's output. So the text is kept until
/// a record turns up, and only streamed from then on.
fn read_text(reader: &mut dyn Read) -> Result<Text> {
    let mut reader = BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(reader));
    let (mut log, mut kept, mut line) = (Log::default(), Vec::new(), Vec::new());
    while reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).map_err(unreadable)? > 0
    {
        log.read(&String::from_utf8_lossy(&line))?;
        if !log.has_begun() {
            if kept.len() + line.len() > Workload::MAX_BYTES {
                return Err(text::too_large(Workload::MAX_BYTES as u64));
            }
            kept.try_reserve(line.len()).map_err(|error| unreadable(error.into()))?;
            kept.extend(&line);
        }
        line.clear();
    }
    if log.has_begun() {
        Ok(Text::Log(Box::new(log)))
    } else if kept.contains(&0) {
        let advice = "a workload is an ONNX model, UTF-8, or UTF-16 with a byte order mark";
        Err(Error::Invalid(format!("it is not text: {advice}")))
    } else {
        Ok(Text::Whole(String::from_utf8_lossy_owned(kept)))
    }
}

pub(super) fn unreadable(error: io::Error) -> Error {
    Error::Invalid(format!("cannot read it: {error}"))
}
