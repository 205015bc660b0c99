//! Keeps the setup, the theme and the history over a restart.
//!
//! Several windows or tabs share one storage. So each writes only what was changed in it, and its
//! history is first merged with the stored one.

use eframe::egui::{Context, Theme, ThemePreference};

use crate::host::{Files, Storage};
use crate::setup::Setup;
use crate::workbench::{Notice, Tab, Workbench};
use crate::{store, words};

pub struct Keeper {
    ctx: Context,
    /// As this window last read or wrote them.
    setup: Setup,
    dark: Option<bool>,
    /// The history's revision at the last attempt to save it.
    revision: u64,
    /// What went wrong at that attempt. It is not told again while it lasts.
    faults: Vec<String>,
}

impl Keeper {
    pub fn restore(ctx: &Context, bench: &mut Workbench) -> Self {
        let mut dark = None;
        let faults = with_storage(&*bench.files, |storage, faults| {
            bench.setup = store::load(storage, "setup", faults).unwrap_or_default();
            bench.history = store::load(storage, "history", faults).unwrap_or_default();
            dark = store::load(storage, "dark", faults).flatten();
        });
        ctx.set_theme(dark.map_or(ThemePreference::System, |it| Theme::from_dark_mode(it).into()));
        let setup = bench.setup.clone();
        let mut keeper = Self { ctx: ctx.clone(), setup, dark, revision: 0, faults: Vec::new() };
        keeper.tell(faults, bench);
        keeper
    }

    /// Whether a run has changed, and is no longer being measured or named.
    pub fn is_due(&self, bench: &Workbench) -> bool {
        let is_naming = bench.tab == Tab::History && self.ctx.text_edit_focused();
        !bench.is_busy() && !is_naming && self.revision != bench.history.revision()
    }

    pub fn save(&mut self, bench: &mut Workbench) {
        let preference = self.ctx.options(|options| options.theme_preference);
        let dark =
            (preference != ThemePreference::System).then_some(preference == ThemePreference::Dark);
        let Workbench { setup, history, files, .. } = bench;
        if dark == self.dark && *setup == self.setup && !history.is_changed() {
            return;
        }
        let faults = with_storage(&**files, |storage, faults| {
            if history.is_changed() {
                store::update(storage, "history", faults, |stored| {
                    history.merge(stored.unwrap_or_default());
                    history.stored()
                });
            }
            if *setup != self.setup {
                store::update(storage, "setup", faults, |_| setup.clone());
            }
            if dark != self.dark {
                store::update(storage, "dark", faults, |_| dark);
            }
        });
        if faults.is_empty() {
            history.mark_saved();
            (self.setup, self.dark) = (setup.clone(), dark);
        }
        self.revision = history.revision();
        self.tell(faults, bench);
    }

    fn tell(&mut self, faults: Vec<String>, bench: &mut Workbench) {
        if !faults.is_empty() && faults != self.faults {
            let sentences = Vec::from_iter(faults.iter().map(|fault| words::sentence(fault)));
            bench.notice = Some(Notice::Error(sentences.join(" ")));
            self.ctx.request_repaint();
        }
        self.faults = faults;
    }
}

/// Returns all that went wrong, a clause each.
fn with_storage(
    files: &dyn Files,
    mut work: impl FnMut(&mut dyn Storage, &mut Vec<String>),
) -> Vec<String> {
    let mut faults = Vec::new();
    let warning = files.storage(&mut |storage| work(storage, &mut faults));
    let unusable = |cause| Some(format!("the setup and the history cannot be kept: {cause}"));
    faults.extend(warning.unwrap_or_else(unusable));
    faults
}
