//! The desktop app: a window, with a native engine and one in the user's browser.

mod files;
mod storage;

use std::cell::Cell;
use std::thread::{self, JoinHandle};

use anyhow::{anyhow, bail};
use convlab_lab::Target;
use convlab_ui::{App, Connected, Host};
use eframe::NativeOptions;
use eframe::egui::ViewportBuilder;

use crate::browser::Launch;
use crate::bundle::Bundle;
use crate::remote::Remote;

const NAME: &str = "convlab";

/// Shows the app until its window is closed.
pub fn open() -> anyhow::Result<()> {
    let builder = Cell::new(None);
    let host = Host {
        own: Target::Native,
        native: Some(Box::new(|waker| Ok(connected(Remote::native(waker))))),
        browser: Some(Box::new(move |waker| {
            let remote =
                have_bundle(&builder).and_then(|()| Remote::browser(Launch::UserBrowser, waker));
            remote.map(connected).map_err(|error| format!("{error:#}"))
        })),
        files: Box::new(files::Disk),
        page: None,
    };
    let viewport = ViewportBuilder::default()
        .with_inner_size([1280.0, 860.0])
        .with_min_inner_size([360.0, 480.0])
        .with_icon(convlab_ui::icon());
    // eframe keeps only the window's place and size. It would overwrite the app's file.
    let persistence_path = eframe::storage_dir(NAME).map(|folder| folder.join("window.ron"));
    let options = NativeOptions { viewport, persistence_path, ..NativeOptions::default() };
    eframe::run_native(NAME, options, Box::new(|cc| Ok(Box::new(App::new(&cc.egui_ctx, host)))))
        .map_err(|error| {
            anyhow!("cannot open a window ({error}). `convlab serve` shows the app in a browser")
        })
}

/// Builds a missing bundle on another thread, and refuses until it is there.
fn have_bundle(builder: &Cell<Option<JoinHandle<anyhow::Result<Bundle>>>>) -> anyhow::Result<()> {
    match builder.take() {
        Some(done) if done.is_finished() => {
            return done.join().unwrap_or_else(|_| Bundle::find()).map(drop);
        }
        None if !Bundle::is_unbuilt() => return Ok(()),
        busy => builder.set(busy.or_else(|| Some(thread::spawn(Bundle::find_or_build)))),
    }
    bail!(
        "its web bundle is being built, which takes some minutes, once. The terminal shows the progress. Try again when it has ended"
    )
}

fn connected(remote: Remote) -> Connected {
    Connected { address: remote.address().map(str::to_owned), connection: Box::new(remote) }
}
