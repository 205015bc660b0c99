//! What is published: the native archive, the static site and the JavaScript package, in `target/dist`.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::bundle;
use crate::cross::Engine;
use crate::tools::{self, NODE, NPM};

const DIST: &str = "target/dist";
const SITE: &str = "target/dist/site";
const PACKAGE: &str = "target/dist/package";
const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn all(sh: &Shell) -> Result<()> {
    web(sh)?;
    crate::build_release(sh, "convlab-native")?;
    archive(sh)
}

pub fn web(sh: &Shell) -> Result<()> {
    tools::install(sh, &[NODE])?;
    sh.remove_path(DIST)?;
    bundle::build(sh)?;
    copy_without_types(sh, &bundle::folder(sh), Path::new(SITE))?;
    LICENCES.iter().try_for_each(|licence| sh.copy_file(licence, SITE))?;
    package(sh)
}

/// The program for this system, with the bundle where it looks for it.
fn archive(sh: &Shell) -> Result<()> {
    let name = format!("convlab-{VERSION}-{OS}-{ARCH}");
    let folder = Path::new(DIST).join(&name);
    copy_without_types(sh, &bundle::folder(sh), &folder.join("web"))?;
    copy_without_types(sh, Path::new("docs"), &folder.join("docs"))?;
    sh.copy_file(crate::in_target(sh, &format!("release/convlab{EXE_SUFFIX}")), &folder)?;
    LICENCES.iter().chain(&["README.md"]).try_for_each(|file| sh.copy_file(file, &folder))?;
    cmd!(sh, "tar -czf {DIST}/{name}.tar.gz -C {DIST} {name}").run()?;
    Ok(sh.remove_path(folder)?)
}

/// Writes the package and its tarball, from the very engines that the bundle has.
pub fn package(sh: &Shell) -> Result<()> {
    sh.remove_path(PACKAGE)?;
    for engine in Engine::ALL {
        let module = Path::new("wasm").join(engine.name);
        copy_without_types(
            sh,
            &bundle::folder(sh).join(&module),
            &Path::new(PACKAGE).join(&module),
        )?;
    }
    let shared = ["web/js/load.js", "web/js/modules.js", "web/js/thread.js"];
    let borrowed = shared.into_iter().chain(LICENCES).map(Into::into);
    for file in sh.read_dir("web/package")?.into_iter().chain(borrowed) {
        sh.copy_file(file, PACKAGE)?;
    }
    sh.copy_file("docs/javascript.md", Path::new(PACKAGE).join("README.md"))?;

    let _package = sh.push_dir(PACKAGE);
    cmd!(sh, "{NPM} pkg set version={VERSION}").run()?;
    Ok(cmd!(sh, "{NPM} pack --loglevel warn --pack-destination ..").ignore_stdout().run()?)
}

/// Copies a folder of the bundle, less the declarations that only the type checker reads.
fn copy_without_types(sh: &Shell, from: &Path, to: &Path) -> Result<()> {
    sh.create_dir(to)?;
    for entry in sh.read_dir(from)? {
        if entry.is_dir() {
            copy_without_types(sh, &entry, &to.join(entry.file_name().unwrap_or_default()))?;
        } else if entry.extension().is_none_or(|extension| extension != "ts") {
            sh.copy_file(entry, to)?;
        }
    }
    Ok(())
}
