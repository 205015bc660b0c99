//! A headless browser with a throw-away profile, of which nothing outlives the program.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail};
use convlab_lab::text;
use tempfile::TempDir;

use super::Browser;

/// No window, no traffic of the browser's own, and no slowing of a page that nobody sees.
const CHROMIUM_FLAGS: &[&str] = &[
    "--headless",
    "--disable-gpu",
    "--no-first-run",
    "--disable-extensions",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-background-timer-throttling",
    "--disable-renderer-backgrounding",
    "--password-store=basic",
    "--use-mock-keychain",
];

/// Firefox takes the same wishes from its profile.
const FIREFOX_PREFERENCES: &str = r#"
user_pref("app.normandy.enabled", false);
user_pref("browser.aboutwelcome.enabled", false);
user_pref("browser.shell.checkDefaultBrowser", false);
user_pref("browser.startup.homepage_override.mstone", "ignore");
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
"#;

const LOG: &str = "browser.log";

/// A running browser. Dropping it kills all of its processes and removes its profile.
pub(crate) struct Process {
    family: Family,
    profile: TempDir,
}

impl Process {
    pub fn start(browser: &Browser, address: &str) -> Result<Self> {
        let start = || -> io::Result<Self> {
            let profile = TempDir::with_prefix("convlab-")?;
            let mut command = command(browser, profile.path())?;
            let log = File::create(profile.path().join(LOG))?;
            command.arg(address).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
            // A killed browser leaves its temporary files, so they go where the profile goes.
            command.env("TMPDIR", profile.path());
            Ok(Self { family: Family::spawn(&mut command, profile.path())?, profile })
        };
        start().with_context(|| format!("cannot start the browser {}", browser.path.display()))
    }

    pub fn id(&self) -> u32 {
        self.family.leader.id()
    }

    /// Fails, with the browser's last words, if it has ended.
    pub fn check(&mut self) -> Result<()> {
        let Some(status) = self.family.leader.try_wait()? else { return Ok(()) };
        let log = fs::read(self.profile.path().join(LOG)).unwrap_or_default();
        match String::from_utf8_lossy(&log).trim().lines().last() {
            Some(line) => bail!("the browser died ({status}), saying: {}", text::excerpt(line)),
            None => bail!("the browser died ({status})"),
        }
    }
}

fn command(browser: &Browser, profile: &Path) -> io::Result<Command> {
    let mut command = Command::new(&browser.path);
    if browser.is_firefox() {
        fs::write(profile.join("user.js"), FIREFOX_PREFERENCES)?;
        command.args(["--headless", "--no-remote", "--profile"]).arg(profile);
        // On Windows, Firefox's launcher would otherwise exit at once.
        command.args(cfg!(windows).then_some("--wait-for-browser"));
    } else {
        command.args(CHROMIUM_FLAGS).arg(format!("--user-data-dir={}", profile.display()));
        // Chromium refuses to start as root with its sandbox.
        #[cfg(unix)]
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    }
    Ok(command)
}

/// A process with all of its descendants.
struct Family {
    leader: Child,
    /// A shell that kills the process group when its input closes. The system closes that input
    /// however this program ends, even by a signal that cannot be caught.
    #[cfg(unix)]
    reaper: Child,
}

#[cfg(unix)]
impl Family {
    fn spawn(command: &mut Command, profile: &Path) -> io::Result<Self> {
        use std::os::unix::process::CommandExt;

        const REAP: &str = r#"read -r line; kill -s KILL -- "-$1"; command -p rm -rf -- "$2""#;
        let mut leader = command.process_group(0).spawn()?;
        let mut reaper = Command::new("/bin/sh");
        reaper.args(["-c", REAP, "reaper", &leader.id().to_string()]).arg(profile);
        reaper.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let reaper = reaper.spawn().inspect_err(|_| drop(leader.kill()))?;
        Ok(Self { leader, reaper })
    }

    fn kill(&mut self) {
        // Waiting closes its input.
        self.reaper.wait().ok();
    }
}

#[cfg(not(unix))]
impl Family {
    fn spawn(command: &mut Command, _profile: &Path) -> io::Result<Self> {
        Ok(Self { leader: command.spawn()? })
    }

    fn kill(&mut self) {
        let id = self.leader.id().to_string();
        Command::new("taskkill").args(["/F", "/T", "/PID", &id]).output().ok();
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        self.kill();
        self.leader.kill().and_then(|()| self.leader.wait()).ok();
    }
}
