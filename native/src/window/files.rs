//! The user's files, as a desktop gives and takes them.

use std::cell::Cell;
use std::io::{self, Write};
use std::path::Path;
use std::thread;

use convlab::tune::Store;
use convlab_lab::{Workload, text};
use convlab_ui::{Files, NamedFile, Storage, Task, in_background};
use eframe::egui::DroppedFileHandle;
use rfd::AsyncFileDialog;

use super::{NAME, storage};
use crate::{atomic, winners};

pub struct Disk;

impl Files for Disk {
    fn read_dropped(&self, file: DroppedFileHandle) -> Task<Result<Vec<u8>, String>> {
        let path = file.path().to_owned();
        in_background(self, move || read(&path))
    }

    fn pick(&self) -> Task<Option<NamedFile>> {
        Box::pin(async {
            let file = AsyncFileDialog::new().pick_file().await?;
            let path = file.path().to_owned();
            Some((file.file_name(), in_background(&Disk, move || read(&path)).await))
        })
    }

    fn save(&self, name: String, bytes: Vec<u8>) -> Task<io::Result<()>> {
        Box::pin(async move {
            let chosen = AsyncFileDialog::new().set_file_name(name).save_file().await;
            let Some(path) = chosen.map(|file| file.path().to_owned()) else { return Ok(()) };
            let write = move || atomic::replace(&path, |mut file| file.write_all(&bytes));
            let written = in_background(&Disk, move || write().map_err(|error| error.to_string()));
            written.await.map_err(io::Error::other)
        })
    }

    fn winners(&self, change: &mut dyn FnMut(&mut Store)) -> Result<Option<String>, String> {
        let warning = Cell::new(None);
        winners::update(|it| warning.set(Some(it)), change).map_err(|it| format!("{it:#}"))?;
        Ok(warning.take())
    }

    fn storage(&self, work: &mut dyn FnMut(&mut dyn Storage)) -> Result<Option<String>, String> {
        let path = eframe::storage_dir(NAME).ok_or("there is no home folder")?.join("app.ron");
        storage::update(&path, work).map_err(|error| format!("{}: {error}", path.display()))
    }

    fn spawn(&self, work: Box<dyn FnOnce() + Send>) {
        thread::spawn(work);
    }
}

/// The app takes a file whole, so the largest model is its limit for every kind.
fn read(path: &Path) -> Result<Vec<u8>, String> {
    let metadata = path.metadata().map_err(|error| error.to_string())?;
    if !metadata.is_file() {
        Err("it is not a plain file".to_owned())
    } else if metadata.len() > Workload::MAX_MODEL_BYTES {
        Err(text::too_large(Workload::MAX_MODEL_BYTES).to_string())
    } else {
        std::fs::read(path).map_err(|error| error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use std::task::Waker;

    use super::*;

    #[test]
    fn work_on_a_file_leaves_the_window_free() {
        let (release, gate) = std::sync::mpsc::channel();
        let mut task = in_background(&Disk, move || gate.recv().map_err(|it| it.to_string()));
        let mut poll = || task.as_mut().poll(&mut std::task::Context::from_waker(Waker::noop()));
        assert!(poll().is_pending());
        release.send(7).unwrap();
        assert_eq!(std::iter::repeat_with(poll).find(|it| it.is_ready()), Some(Ok(7).into()));
    }

    #[test]
    fn a_file_is_read_whole_or_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let read_len = |len: u64| {
            file.as_file().set_len(len).unwrap();
            read(file.path()).map(|bytes| bytes.len() as u64)
        };
        let long_log = Workload::MAX_BYTES as u64 + 2;
        assert_eq!(read_len(long_log), Ok(long_log));
        assert!(read_len(Workload::MAX_MODEL_BYTES + 1).unwrap_err().contains("2.00 GiB"));
        assert_eq!(read(file.path().parent().unwrap()), Err("it is not a plain file".to_owned()));
    }
}
