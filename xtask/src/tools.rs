//! Fetches what a task needs and the machine lacks.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use which::which;
use xshell::{Shell, cmd};

/// Something from the system's package manager.
pub struct Tool {
    name: &'static str,
    /// Any of these on the PATH will do. Libraries have none: dpkg is asked about them.
    programs: &'static [&'static str],
    debian_packages: &'static [&'static str],
}

pub const BLAS: Tool = Tool {
    name: "BLIS and OpenBLAS",
    programs: &[],
    debian_packages: &["libblis-dev", "libopenblas-dev"],
};
pub const BROWSER: Tool = Tool {
    name: "a browser",
    programs: &["chromium", "chromium-browser", "google-chrome", "microsoft-edge", "firefox"],
    debian_packages: &["chromium"],
};
pub const CHROMIUM: Tool = Tool {
    name: "Chromium",
    programs: &["chromium", "chromium-browser", "google-chrome"],
    debian_packages: &["chromium"],
};
pub const DLLTOOL: Tool = Tool {
    name: "dlltool for Windows",
    programs: &["x86_64-w64-mingw32-dlltool"],
    debian_packages: &["binutils-mingw-w64-x86-64"],
};
/// Distributions' own are too old.
pub const NODE: Tool =
    Tool { name: "Node.js 26 or later", programs: &["npm"], debian_packages: &[] };
pub const PYTHON: Tool =
    Tool { name: "Python with venv", programs: &[], debian_packages: &["python3-venv"] };
pub const QEMU: Tool = Tool {
    name: "qemu and a C toolchain for AArch64",
    programs: &[],
    debian_packages: &["qemu-user", "gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross"],
};
pub const TIME: Tool = Tool { name: "GNU time", programs: &["time"], debian_packages: &["time"] };
pub const XVFB: Tool = Tool {
    name: "Xvfb with OpenGL",
    programs: &[],
    debian_packages: &[
        "xvfb",
        "xauth",
        "xdotool",
        "libgl1",
        "libglx-mesa0",
        "libgl1-mesa-dri",
        "libx11-6",
        "libx11-xcb1",
        "libxcursor1",
        "libxi6",
        "libxkbcommon-x11-0",
    ],
};

impl Tool {
    fn program(&self) -> Option<PathBuf> {
        self.programs.iter().find_map(|program| which(program).ok())
    }

    fn is_installed(&self, sh: &Shell) -> bool {
        if !self.programs.is_empty() {
            let is_named = self.programs.contains(&"chromium") && sh.var_os("CHROMIUM").is_some();
            return is_named || self.program().is_some();
        }
        let (packages, format) = (self.debian_packages, "${db:Status-Status}\n");
        let query = cmd!(sh, "dpkg-query --show --showformat {format} {packages...}");
        query.ignore_stderr().read().is_ok_and(|all| all.lines().all(|line| line == "installed"))
    }
}

/// Installs the missing tools with apt, after asking if there is someone to ask.
pub fn install(sh: &Shell, tools: &[Tool]) -> Result<()> {
    let missing: Vec<&Tool> = tools.iter().filter(|tool| !tool.is_installed(sh)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.iter().map(|tool| tool.name).collect::<Vec<_>>().join("; ");
    if which("apt-get").is_err() {
        // They may well be there: other systems keep them where they cannot be looked for.
        eprintln!("note: this needs {names}. Install what is missing with your package manager.");
        return Ok(());
    }
    if let Some(tool) = missing.iter().find(|tool| tool.debian_packages.is_empty()) {
        bail!("this needs {}: install it, and run this again", tool.name);
    }
    let packages: Vec<&str> = missing.iter().flat_map(|t| t.debian_packages).copied().collect();
    if io::stdin().is_terminal() {
        eprint!("This needs {names}.\nRun `apt-get install {}`? [y/N] ", packages.join(" "));
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
        ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "missing: {names}");
    }
    let apt = if cmd!(sh, "id -u").read()? == "0" { "apt-get" } else { "sudo apt-get" };
    // Standard output is kept for the results of `cargo xtask run`.
    let script = format!("{apt} update >&2; {apt} install -y --no-install-recommends \"$@\" >&2");
    cmd!(sh, "sh -c {script} sh {packages...}").run().with_context(|| format!("missing: {names}"))
}

/// Adds the standard library's source, which rustup's profiles leave out.
pub fn rust_src(sh: &Shell) -> Result<()> {
    let sysroot = PathBuf::from(cmd!(sh, "rustc --print sysroot").read()?);
    if !sysroot.join("lib/rustlib/src/rust/library").exists() {
        cmd!(sh, "rustup component add rust-src").run().context("missing: rust-src")?;
    }
    Ok(())
}

/// The browser that Playwright drives.
pub fn chromium(sh: &Shell) -> Result<PathBuf> {
    let named = sh.var_os("CHROMIUM").map(PathBuf::from);
    named
        .or(CHROMIUM.program())
        .context("Chromium is not on the PATH: set CHROMIUM to its executable")
}

/// Adds rustfmt and clippy, which rustup's minimal profile leaves out.
pub fn rust_linters(sh: &Shell) -> Result<()> {
    for (subcommand, component) in [("fmt", "rustfmt"), ("clippy", "clippy")] {
        if cmd!(sh, "cargo {subcommand} --version").ignore_stderr().read().is_err() {
            cmd!(sh, "rustup component add {component}").run()?;
        }
    }
    Ok(())
}

/// Installs the development packages of web/package.json.
pub fn node_modules(sh: &Shell) -> Result<()> {
    let _web = sh.push_dir("web");
    Ok(cmd!(sh, "{NPM} install --no-audit --no-fund --no-save").ignore_stdout().run()?)
}

pub const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };

/// A Python that has the linter and the type checker.
pub fn python_linters(sh: &Shell) -> Result<PathBuf> {
    let venv = crate::in_target(sh, "tools/python");
    let python = venv.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    if !python.exists() {
        cmd!(sh, "python3 -m venv {venv}").run()?;
    }
    cmd!(sh, "{python} -m pip install --quiet --requirement xtask/requirements.txt").run()?;
    Ok(python)
}
