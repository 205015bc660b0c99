//! `cargo xtask`: every task that takes more than one cargo command.

mod bundle;
mod cross;
mod dist;
mod test;
mod tools;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::{env, io};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::cross::Engine;

const USAGE: &str = "\
Usage: cargo xtask TASK

  run [ARGS]           Build everything, then run convlab with ARGS
  build                Build target/release/convlab and its web bundle
  build --web [DIR]    Build only the web bundle, with DIR in place of the target folder
  build --engine NAME  Rebuild one engine, with names for a profiler: simd128,
                       relaxed-simd, simd128-threads or relaxed-simd-threads
  test [STEP...]       Run every check, or only some: rust, native, neon, wasm,
                       scripts, web; and only if named: platforms, sanitizer
  dist                 Write the native archive, the static site and the JavaScript
                       package to target/dist
  dist --web           Write only the site and the package
  peers [ARGS]         Time convlab against other libraries
  paths [WORKLOAD]     Time each interface on tiny and huge inputs";

fn main() -> ExitCode {
    let args: Vec<String> = env::args().skip(1).collect();
    dispatch(&args.iter().map(String::as_str).collect::<Vec<_>>()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn dispatch(args: &[&str]) -> Result<ExitCode> {
    let sh = &workspace_shell()?;
    match args {
        ["run", args @ ..] => return run(sh, args),
        ["peers", args @ ..] => return peers(sh, args),
        ["paths", args @ ..] => return paths(sh, args),
        ["dist"] => dist::all(sh)?,
        ["dist", "--web"] => dist::web(sh)?,
        ["build"] => build(sh)?,
        ["build", "--web"] => bundle::build(sh)?,
        ["build", "--web", folder] => {
            sh.set_var("CARGO_TARGET_DIR", std::path::absolute(folder)?);
            bundle::build(sh)?;
        }
        ["build", "--engine", name] => bundle::build_for_tuning(sh, Engine::named(name)?)?,
        ["test", steps @ ..] => test::run(sh, steps)?,
        ["run-wasm-test", module] => test::run_wasm_test(sh, module)?,
        ["help" | "--help" | "-h"] => println!("{USAGE}"),
        _ => {
            eprintln!("{USAGE}");
            return Ok(ExitCode::from(2));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// A shell at the workspace's root, whose builds go to its `target` folder.
fn workspace_shell() -> Result<Shell> {
    let sh = Shell::new()?;
    let manifest = cmd!(sh, "cargo locate-project --workspace --message-format plain").read()?;
    sh.change_dir(Path::new(&manifest).parent().context("the workspace has no folder")?);
    sh.set_var("CARGO_TARGET_DIR", sh.current_dir().join("target"));
    Ok(sh)
}

/// A path in the folder that builds go to.
fn in_target(sh: &Shell, path: &str) -> PathBuf {
    PathBuf::from(sh.var_os("CARGO_TARGET_DIR").unwrap_or_default()).join(path)
}

fn build(sh: &Shell) -> Result<()> {
    bundle::build(sh)?;
    build_release(sh, "convlab-native")
}

fn build_release(sh: &Shell, package: &str) -> Result<()> {
    Ok(cmd!(sh, "cargo build --release --package {package}").run()?)
}

fn run(sh: &Shell, args: &[&str]) -> Result<ExitCode> {
    if args.iter().any(|&arg| arg == "compare" || arg == "--browser") {
        // Not fatal: without a browser, convlab prints an address to open.
        if let Err(error) = tools::install(sh, &[tools::BROWSER]) {
            eprintln!("warning: {error:#}");
        }
    }
    build(sh)?;
    hand_over(Command::new(in_target(sh, "release/convlab")).args(args))
}

fn peers(sh: &Shell, args: &[&str]) -> Result<ExitCode> {
    if args.contains(&"--browser") {
        tools::install(sh, &[tools::CHROMIUM])?;
    }
    if args.iter().any(|arg| arg.starts_with("--browser")) {
        tools::install(sh, &[tools::NODE])?;
        bundle::build_engines(sh)?;
        dist::package(sh)?;
    }
    build_release(sh, "convlab-peers")?;
    hand_over(Command::new(in_target(sh, "release/convlab-peers")).args(args))
}

fn paths(sh: &Shell, args: &[&str]) -> Result<ExitCode> {
    tools::install(sh, &[tools::CHROMIUM, tools::NODE, tools::TIME, tools::XVFB])?;
    tools::node_modules(sh)?;
    build(sh)?;
    dist::package(sh)?;
    build_release(sh, "convlab-peers")?;
    let script = sh.current_dir().join("benches/paths/main.js");
    hand_over(Command::new("node").arg(script).args(args).env("CHROMIUM", tools::chromium(sh)?))
}

/// Runs a program in the user's own folder and terminal, and passes its exit status on.
fn hand_over(command: &mut Command) -> Result<ExitCode> {
    // Becoming the program leaves Ctrl-C to it, so the prompt waits for its partial results.
    #[cfg(unix)]
    let status: io::Result<ExitStatus> = Err(std::os::unix::process::CommandExt::exec(command));
    #[cfg(not(unix))]
    let status: io::Result<ExitStatus> = command.status();

    let code = status.with_context(|| format!("cannot start {command:?}"))?.code();
    Ok(code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}
