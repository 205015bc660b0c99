//! Finding a browser, and the ways to get a page into one.

mod process;
mod start_up;

use std::path::PathBuf;
use std::time::Duration;

use convlab::Error;

pub(crate) use process::Process;
pub(crate) use start_up::StartUp;

/// How the page that holds an engine gets opened.
#[derive(Clone, Debug)]
pub enum Launch {
    /// In a browser of our own, without a window.
    Headless {
        /// Which.
        browser: Browser,
        /// How long it may stay silent, beside the time that its heaviest layer may take.
        timeout: Duration,
    },
    /// In a tab of the user's default browser.
    UserBrowser,
    /// By the user, who is shown its address.
    ByHand,
}

impl Launch {
    /// The timeout, where none is given. A cold start on a busy machine takes a third of this.
    pub const TIMEOUT: Duration = Duration::from_secs(30);
}

/// A browser's program.
#[derive(Clone, Debug)]
pub struct Browser {
    /// Where it is.
    pub path: PathBuf,
}

/// Browsers by name, the preferred first, each with its commands and its usual places.
const KNOWN: [(&str, &[&str]); 5] = [
    (
        "chromium",
        &["chromium", "chromium-browser", "/Applications/Chromium.app/Contents/MacOS/Chromium"],
    ),
    (
        "chrome",
        &[
            "google-chrome",
            "google-chrome-stable",
            "chrome",
            "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
            r"C:\Program Files\Google\Chrome\Application\chrome.exe",
        ],
    ),
    (
        "edge",
        &[
            "microsoft-edge",
            "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
            r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
        ],
    ),
    (
        "brave",
        &[
            "brave-browser",
            "brave",
            "/Applications/Brave Browser.app/Contents/MacOS/Brave Browser",
            r"C:\Program Files\BraveSoftware\Brave-Browser\Application\brave.exe",
        ],
    ),
    (
        "firefox",
        &[
            "firefox",
            "firefox-esr",
            "/Applications/Firefox.app/Contents/MacOS/firefox",
            r"C:\Program Files\Mozilla Firefox\firefox.exe",
        ],
    ),
];

impl Browser {
    /// Every browser that convlab knows by name, and whether it is installed.
    pub fn known() -> impl Iterator<Item = (&'static str, Option<Self>)> {
        KNOWN.into_iter().map(|(name, programs)| (name, Self::first_of(programs)))
    }

    /// Whether convlab knows a browser by that name.
    pub fn is_name(name: &str) -> bool {
        KNOWN.iter().any(|(known, _)| known.eq_ignore_ascii_case(name))
    }

    /// The preferred one of those that are installed.
    pub fn any() -> Option<Self> {
        Self::known().find_map(|(_, browser)| browser)
    }

    /// The browser of a known name, a command or a path.
    pub fn named(name: &str) -> convlab::Result<Self> {
        let known = KNOWN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        Self::first_of(known.map_or(&[name], |(_, programs)| programs)).ok_or_else(|| {
            Error::Invalid(format!(
                "cannot find the browser '{name}': `convlab devices` lists those that are here"
            ))
        })
    }

    fn first_of(programs: &[&str]) -> Option<Self> {
        programs.iter().find_map(|program| which::which(program).ok()).map(|path| Self { path })
    }

    /// Any other browser is taken to have Chromium's options.
    fn is_firefox(&self) -> bool {
        self.path
            .file_name()
            .is_some_and(|name| name.to_string_lossy().to_lowercase().contains("firefox"))
    }
}

/// Asks the user's default browser to open a page. The address must be shown too, as this may fail.
pub(crate) fn open(address: &str) {
    let address = address.to_owned();
    // It blocks while a text browser runs.
    std::thread::spawn(move || webbrowser::open(&address));
}
