//! What a launcher hands the app: its engines, its files and its address.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::task::Waker;

use convlab_lab::convlab::tune::Store;
use convlab_lab::{Connection, Target};
use eframe::egui::DroppedFileHandle;

/// Everything that differs between the desktop and the browser.
pub struct Host {
    /// This build. Its engine starts with the app, and the other only when a run needs it.
    pub own: Target,
    /// The native engine, where it can be reached.
    pub native: Option<Connect>,
    /// The browser's engine, where it can be reached.
    pub browser: Option<Connect>,
    /// Dialogs, dropped files, links and storage.
    pub files: Box<dyn Files>,
    /// The page's address, without a token, query or fragment. Shared links start with it.
    pub page: Option<String>,
}

/// Starts an engine without blocking, or says why it cannot.
///
/// The app repaints only when it is woken, so that it leaves the CPU to the measurement. Wake it
/// after each event but [`Working`](convlab_lab::Event::Working).
pub type Connect = Box<dyn Fn(Waker) -> Result<Connected, String>>;

/// An engine that is starting.
pub struct Connected {
    /// The line to it. Dropping this ends the engine.
    pub connection: Box<dyn Connection>,
    /// The page that it runs in, for the user to open if no browser did.
    pub address: Option<String>,
}

/// Work that the app polls on its own thread.
pub type Task<T> = Pin<Box<dyn Future<Output = T>>>;

/// A file's name, and its contents or why they could not be read.
pub type NamedFile = (String, Result<Vec<u8>, String>);

/// The user's files.
pub trait Files {
    /// Reads a file that was dropped on the app, which egui does differently on each target.
    fn read_dropped(&self, file: DroppedFileHandle) -> Task<Result<Vec<u8>, String>>;

    /// Asks for a file to open. `None` means that the user chose none.
    fn pick(&self) -> Task<Option<NamedFile>>;

    /// Takes a shared setup out of the page's address, if one has come. It is asked at every frame.
    fn take_link(&self) -> Option<String> {
        None
    }

    /// Saves `bytes` where the user wants them, suggesting `name`.
    fn save(&self, name: String, bytes: Vec<u8>) -> Task<std::io::Result<()>>;

    /// Reads the tuner's winners, and writes back what `change` makes of them. Returns a warning if
    /// they were damaged, and so were set aside.
    fn winners(&self, change: &mut dyn FnMut(&mut Store)) -> Result<Option<String>, String>;

    /// Lends `work` the app's storage as it is now, and keeps what it changes. Returns a warning if
    /// the storage was damaged, and so was set aside.
    fn storage(&self, work: &mut dyn FnMut(&mut dyn Storage)) -> Result<Option<String>, String>;

    /// Does long work on a file. The default, for a page, has no other thread to do it on.
    fn spawn(&self, work: Box<dyn FnOnce() + Send>) {
        work();
    }
}

/// Texts that survive a restart, and that all windows or tabs share.
pub trait Storage {
    /// The text under a key.
    fn get(&self, key: &str) -> Option<String>;

    /// Replaces it, or says why it cannot.
    fn set(&mut self, key: &str, text: &str) -> Result<(), String>;

    /// Forgets it.
    fn remove(&mut self, key: &str);

    /// Moves a text that cannot be read to a key that is still free, and returns that key. Without
    /// room for the copy, the text stays where it is.
    fn set_aside(&mut self, key: &str) -> Result<String, String> {
        let (mut aside, mut number) = (format!("{key}.unreadable"), 1);
        while self.get(&aside).is_some() {
            number += 1;
            aside = format!("{key}.unreadable-{number}");
        }
        let text = self.get(key).unwrap_or_default();
        self.set(&aside, &text)?;
        self.remove(key);
        Ok(aside)
    }
}

impl Storage for BTreeMap<String, String> {
    fn get(&self, key: &str) -> Option<String> {
        BTreeMap::get(self, key).cloned()
    }

    fn set(&mut self, key: &str, text: &str) -> Result<(), String> {
        self.insert(key.to_owned(), text.to_owned());
        Ok(())
    }

    fn remove(&mut self, key: &str) {
        BTreeMap::remove(self, key);
    }
}

/// The result of work that is handed to [`Files::spawn`].
pub fn in_background<T: Send + 'static>(
    files: &dyn Files,
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Task<Result<T, String>> {
    let (sender, receiver) = futures_channel::oneshot::channel();
    files.spawn(Box::new(|| drop(sender.send(work()))));
    Box::pin(async { receiver.await.unwrap_or_else(|_| Err("the file's reader crashed".into())) })
}
