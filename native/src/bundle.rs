//! The folder that holds the web build. A program that came without one builds it on first use.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::UNIX_EPOCH;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};

use crate::{atomic, host};

/// The workspace that this program was built from. `cargo install` leaves it in cargo's own folder.
const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// The web build, known to be there.
#[derive(Clone)]
pub struct Bundle {
    /// Canonical, so that a file's canonical path shows whether it is inside.
    root: PathBuf,
}

impl Bundle {
    /// The folder that `CONVLAB_WEB` names, or else `web` beside the executable, or else the one
    /// that this executable has built.
    pub fn find() -> Result<Self> {
        if let Some(folder) = named_folder() {
            let advice = "make one with `cargo xtask build --web`";
            let message = format!(
                "there is no web bundle in {}, which CONVLAB_WEB names: {advice}",
                folder.display()
            );
            return Ok(Self::at(&folder).ok_or(convlab::Error::Invalid(message))?);
        }
        let beside = env::current_exe()?.canonicalize()?.with_file_name("web");
        let bundle = Self::at(&beside).or_else(|| Self::at(&own_folder().ok()?));
        bundle.context("the web bundle is not built yet: its first use will build it")
    }

    /// Like [`find`](Self::find), but takes some minutes to build a bundle that is missing.
    pub fn find_or_build() -> Result<Self> {
        if Self::is_unbuilt() {
            build(Path::new(SOURCES), &own_folder()?)?;
        }
        Self::find()
    }

    /// Whether [`find_or_build`](Self::find_or_build) would build.
    pub fn is_unbuilt() -> bool {
        named_folder().is_none() && Self::find().is_err()
    }

    fn at(folder: &Path) -> Option<Self> {
        let root = folder.canonicalize().ok()?;
        ["index.html", "job.html"]
            .iter()
            .all(|page| root.join(page).is_file())
            .then_some(Self { root })
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.root
    }

    /// The content and the media type of the file at a URL's path, if it is in the bundle.
    pub fn read(&self, path: &str) -> Option<(Vec<u8>, &'static str)> {
        let relative = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
        // The bundle's names need no escapes. This also keeps out drives, shares and `..`.
        let is_plain = |name: &str| {
            name.starts_with(|c| c != '.')
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        let file = relative.split('/').all(is_plain).then(|| self.root.join(relative))?;
        let file = file.canonicalize().ok().filter(|file| file.starts_with(&self.root))?;
        let media_type = mime_guess2::from_path(relative).first_raw();
        Some((fs::read(file).ok()?, media_type.unwrap_or("application/octet-stream")))
    }
}

fn named_folder() -> Option<PathBuf> {
    env::var_os("CONVLAB_WEB").filter(|it| !it.is_empty()).map(PathBuf::from)
}

/// Named after the executable's age, so that a newer install never serves an older one's bundle.
fn own_folder() -> Result<PathBuf> {
    let made = env::current_exe()?.metadata()?.modified()?.duration_since(UNIX_EPOCH)?;
    Ok(host::cache_folder()?.join(format!("web-{}", made.as_secs())))
}

/// Has xtask build the bundle, and moves it to `folder` once it is whole.
fn build(sources: &Path, folder: &Path) -> Result<()> {
    ensure!(
        sources.join("xtask/Cargo.toml").is_file(),
        "there is no web bundle, and the sources to build one from are gone. Install convlab again, \
         or run `cargo xtask build --web` in a clone and set CONVLAB_WEB to its target/release/web"
    );
    // It outlives an interruption, so that the next try goes on from there.
    let target = folder.with_file_name("build");
    let _lock =
        atomic::lock(&target).with_context(|| format!("cannot write {}", target.display()))?;
    if Bundle::at(folder).is_none() {
        eprintln!(
            "Building the web bundle into {}. This takes some minutes, once.",
            folder.display()
        );
        let status = Command::new("cargo")
            .args(["run", "--locked", "--package", "xtask", "--", "build", "--web"])
            .arg(&target)
            .env("CARGO_TARGET_DIR", &target)
            .current_dir(sources)
            .stdin(Stdio::null())
            .stdout(io::stderr())
            .status()
            .context("building the web bundle needs cargo on the PATH")?;
        ensure!(status.success(), "cargo could not build the web bundle ({status})");
        fs::remove_dir_all(folder).ok();
        fs::rename(target.join("release/web"), folder)?;
    }
    fs::remove_dir_all(target).ok();
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn without_its_sources_it_says_what_to_do() {
        let folder = tempfile::tempdir().unwrap();
        let error = super::build(&folder.path().join("gone"), &folder.path().join("web"));
        assert!(error.unwrap_err().to_string().contains("Install convlab again"));
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
