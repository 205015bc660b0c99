//! `cargo xtask test`: every check, in steps that can also be run alone.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::time::Instant;

use anyhow::{Result, ensure};
use wasm_bindgen_cli_support::Bindgen;
use xshell::{Shell, cmd};

use crate::cross::{self, Engine};
use crate::tools::{self, BLAS, CHROMIUM, DLLTOOL, NODE, NPM, PYTHON, QEMU, Tool, XVFB};
use crate::{bundle, dist};

struct Step {
    name: &'static str,
    tools: &'static [Tool],
    run: fn(&Shell) -> Result<()>,
}

const STEPS: [Step; 6] = [
    Step { name: "rust", tools: &[], run: lint_rust },
    Step { name: "native", tools: &[BLAS, CHROMIUM, XVFB], run: native },
    Step { name: "neon", tools: if EMULATES_NEON { &[QEMU] } else { &[] }, run: neon },
    Step { name: "wasm", tools: &[NODE], run: wasm },
    Step { name: "scripts", tools: &[NODE, PYTHON], run: lint_scripts },
    Step { name: "web", tools: &[NODE, CHROMIUM], run: web },
];

/// Each of these builds everything again, so it runs only when it is named.
const SLOW_STEPS: [Step; 2] = [
    Step { name: "platforms", tools: &[DLLTOOL], run: platforms },
    Step { name: "sanitizer", tools: &[], run: sanitizer },
];

const EMULATES_NEON: bool = cfg!(all(target_os = "linux", not(target_arch = "aarch64")));
const HOST_PACKAGES: [&str; 5] = ["--workspace", "--exclude", "convlab-web", "--exclude", "xtask"];
const CORE_TESTS: [&str; 3] = ["--package", "convlab", "--tests"];

/// Runs the named steps, or all the usual ones. A failed step does not stop the others.
pub fn run(sh: &Shell, names: &[&str]) -> Result<()> {
    let all = || STEPS.iter().chain(&SLOW_STEPS);
    let known = Vec::from_iter(all().map(|step| step.name));
    for name in names {
        ensure!(known.contains(name), "no step is called {name:?}; there are {known:?}");
    }
    let names = if names.is_empty() { &known[..STEPS.len()] } else { names };
    let steps = || all().filter(|step| names.contains(&step.name));
    // Any question is asked now, not a quarter of an hour in.
    steps().try_for_each(|step| tools::install(sh, step.tools))?;
    sh.set_var("CONVLAB_WEB", bundle::folder(sh));

    let mut failures = Vec::new();
    for step in steps() {
        eprintln!("\n==== {}", step.name);
        let start = Instant::now();
        let result = (step.run)(sh);
        let verdict = if result.is_ok() { "done" } else { "FAILED" };
        eprintln!("==== {}: {verdict} after {} s", step.name, start.elapsed().as_secs());
        failures.extend(result.err().map(|error| format!("{}: {error:#}", step.name)));
    }
    ensure!(failures.is_empty(), "these steps failed:\n{}", failures.join("\n"));
    Ok(())
}

fn lint_rust(sh: &Shell) -> Result<()> {
    const DENY: [&str; 3] = ["--", "-D", "warnings"];
    tools::rust_linters(sh)?;
    cmd!(sh, "cargo fmt --all --check").run()?;
    cmd!(sh, "cargo clippy --workspace --exclude convlab-web --all-targets {DENY...}").run()?;
    // Between them, these two see both sides of each condition on a wasm feature.
    for (engine, features) in [(Engine::PLAIN, "engine,app"), (Engine::FULL, "engine")] {
        let clippy = engine.cargo(sh, "clippy")?;
        clippy.args(["--package", "convlab-web", "--features", features]).args(DENY).run()?;
    }
    Ok(())
}

fn lint_scripts(sh: &Shell) -> Result<()> {
    let python = tools::python_linters(sh)?;
    cmd!(sh, "{python} -m ruff check").run()?;
    cmd!(sh, "{python} -m ruff format --check").run()?;
    cmd!(sh, "{python} -m mypy").run()?;

    // The scripts are checked against the types that wasm-bindgen writes.
    bundle::build(sh)?;
    tools::node_modules(sh)?;
    Ok(cmd!(sh, "{NPM} --prefix web run lint").run()?)
}

/// The core on each instruction set of this CPU, the program, and the desktop app.
fn native(sh: &Shell) -> Result<()> {
    bundle::build(sh)?;
    Ok(cmd!(sh, "cargo test --no-fail-fast {HOST_PACKAGES...}").run()?)
}

fn neon(sh: &Shell) -> Result<()> {
    if !EMULATES_NEON {
        eprintln!("skipped on {OS} {ARCH}: qemu needs Linux, and Arm runs NEON in the native step");
        return Ok(());
    }
    Ok(cross::cargo(sh, "test", "aarch64-unknown-linux-gnu")?
        .args(CORE_TESTS)
        .env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc")
        .env(
            "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER",
            "qemu-aarch64 -L /usr/aarch64-linux-gnu",
        )
        .run()?)
}

/// Both programs compile for the systems that no test runs on.
fn platforms(sh: &Shell) -> Result<()> {
    for target in ["x86_64-pc-windows-gnu", "aarch64-apple-darwin"] {
        // A dependency has some assembly, which a check never links, so it needs no cross compiler.
        let cargo =
            cross::cargo(sh, "check", target)?.env("TARGET_CC", "true").env("TARGET_AR", "true");
        cargo.args(["--package", "convlab-native", "--package", "convlab-peers"]).run()?;
    }
    Ok(())
}

/// The core's tests under AddressSanitizer.
fn sanitizer(sh: &Shell) -> Result<()> {
    let host = cmd!(sh, "rustc --print host-tuple").read()?;
    let cargo = cross::cargo(sh, "test", &host)?;
    Ok(cargo.args(CORE_TESTS).env("RUSTFLAGS", "-Zsanitizer=address").run()?)
}

/// The core in Node, with and without relaxed SIMD. Cargo calls [`run_wasm_test`] on each module.
fn wasm(sh: &Shell) -> Result<()> {
    let runner = [std::env::current_exe()?.display().to_string(), "run-wasm-test".into()];
    let runner = format!("target.{}.runner={runner:?}", cross::WASM);
    for engine in [Engine::PLAIN, Engine::RELAXED] {
        engine.cargo(sh, "test")?.args(CORE_TESTS).args(["--config", &runner]).run()?;
    }
    Ok(())
}

/// Stands in for wasm-bindgen-test-runner, which takes minutes to build for the browser drivers and
/// the TLS stack that Node does not need.
pub fn run_wasm_test(sh: &Shell, module: &str) -> Result<()> {
    let folder = sh.create_temp_dir()?;
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).out_name("tests").nodejs(true)?.emit_start(false);
    bindgen.export_wasm(true).generate(folder.path())?;
    let bindings = folder.path().join("tests.js");
    Ok(cmd!(sh, "node web/tests/run-core-tests.js {bindings}").quiet().run()?)
}

/// The real page in Chromium, and the JavaScript package from its tarball.
fn web(sh: &Shell) -> Result<()> {
    dist::web(sh)?;
    // With the native step's packages and tests, features match and nothing is built twice.
    cmd!(sh, "cargo build --bins --tests {HOST_PACKAGES...}").run()?;
    tools::node_modules(sh)?;
    Ok(cmd!(sh, "{NPM} --prefix web test")
        .env("CONVLAB", crate::in_target(sh, &format!("debug/convlab{EXE_SUFFIX}")))
        .env("CHROMIUM", tools::chromium(sh)?)
        .run()?)
}
