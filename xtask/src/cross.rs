//! Cargo for targets other than the host, with the standard library built from source.
//!
//! Threads in wasm need a standard library built with atomics, and building it for the other
//! targets too means that nothing but rust-src has to be fetched.

use std::path::PathBuf;

use anyhow::{Context, Result};
use wasmparser::WasmFeatures;
use xshell::{Cmd, Shell, cmd};

use crate::tools;

/// Apart from the host's builds, since `RUSTC_BOOTSTRAP` would make cargo redo those. Cargo hashes
/// `RUSTFLAGS` into file names, so all engines share this folder and its procedural macros.
pub fn folder(sh: &Shell) -> PathBuf {
    crate::in_target(sh, "cross")
}

pub const WASM: &str = "wasm32-unknown-unknown";

/// One build of the engine. A browser rejects a whole module for one feature that it lacks, so each
/// combination is a module of its own.
#[derive(Clone, Copy, PartialEq)]
pub struct Engine {
    pub name: &'static str,
    relaxed_simd: bool,
    threads: bool,
}

impl Engine {
    pub const PLAIN: Self = Self { name: "simd128", relaxed_simd: false, threads: false };
    pub const RELAXED: Self = Self { name: "relaxed-simd", relaxed_simd: true, threads: false };
    pub const FULL: Self = Self { name: "relaxed-simd-threads", threads: true, ..Self::RELAXED };
    pub const ALL: [Self; 4] = [
        Self::PLAIN,
        Self::RELAXED,
        Self { name: "simd128-threads", threads: true, ..Self::PLAIN },
        Self::FULL,
    ];

    pub fn named(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|engine| engine.name == name).with_context(|| {
            format!("no engine is called {name:?}; there are {:?}", Self::ALL.map(|e| e.name))
        })
    }

    /// What a browser that is given this engine can be relied on to have.
    pub fn features(self) -> WasmFeatures {
        let mut features = WasmFeatures::WASM2;
        features.set(WasmFeatures::RELAXED_SIMD, self.relaxed_simd);
        features.set(WasmFeatures::THREADS, self.threads);
        features
    }

    /// `cargo SUBCOMMAND` for wasm with this engine's features.
    pub fn cargo<'a>(self, sh: &'a Shell, subcommand: &str) -> Result<Cmd<'a>> {
        let mut flags = vec!["-Ctarget-feature=+simd128", "-Clink-arg=--max-memory=2147483648"];
        if self.relaxed_simd {
            flags.push("-Ctarget-feature=+relaxed-simd");
        }
        if self.threads {
            flags.extend([
                "-Ctarget-feature=+atomics,+bulk-memory",
                "-Clink-arg=--shared-memory",
                "-Clink-arg=--import-memory",
                "-Clink-arg=--export=__wasm_init_tls",
                "-Clink-arg=--export=__tls_size",
                "-Clink-arg=--export=__tls_align",
                "-Clink-arg=--export=__tls_base",
            ]);
        }
        Ok(cargo(sh, subcommand, WASM)?.env("RUSTFLAGS", flags.join(" ")))
    }
}

/// `cargo SUBCOMMAND --target TARGET`, without any `RUSTFLAGS` that were meant for the host.
pub fn cargo<'a>(sh: &'a Shell, subcommand: &str, target: &str) -> Result<Cmd<'a>> {
    tools::rust_src(sh)?;
    Ok(cmd!(sh, "cargo {subcommand} --locked --target {target} -Zbuild-std=std,panic_abort")
        .env_remove("RUSTFLAGS")
        .env("CARGO_TARGET_DIR", folder(sh))
        .env("RUSTC_BOOTSTRAP", "1"))
}
