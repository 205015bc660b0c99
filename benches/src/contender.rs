//! Who takes part, and how each is started.

use std::env;
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;
use convlab::Isa;
use serde::Serialize;

use crate::arguments::Arguments;
use crate::install;
use crate::process::Process;
use crate::protocol::Request;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Library {
    /// In a browser, on tensors that stay in wasm memory.
    #[value(hide = true)]
    Convlab,
    /// In a browser, on `Float32Array`s.
    #[value(hide = true)]
    ConvlabArrays,
    Onednn,
    Onnxruntime,
    Xnnpack,
    Ncnn,
    LitertJs,
    OnnxruntimeWeb,
}

impl Library {
    pub const NATIVE_PEERS: &[Self] = &[Self::Onednn, Self::Onnxruntime, Self::Xnnpack, Self::Ncnn];
    pub const BROWSER_PEERS: &[Self] = &[Self::LitertJs, Self::OnnxruntimeWeb];

    pub fn name(self) -> String {
        self.to_possible_value().map_or_default(|value| value.get_name().to_owned())
    }

    pub fn is_peer(self) -> bool {
        !matches!(self, Self::Convlab | Self::ConvlabArrays)
    }
}

/// One way to run a library. A library with several is credited with its best on each layer.
pub struct Contender {
    pub library: Library,
    pub description: String,
    pub threads: usize,
    pub process: Process,
}

pub fn start_all(arguments: &Arguments, threads: usize) -> Result<Vec<Contender>> {
    let mut contenders = Vec::new();
    for library in arguments.libraries()? {
        for mut command in commands(library, arguments, threads)? {
            for variable in ["RAYON_NUM_THREADS", "OMP_NUM_THREADS"] {
                command.env(variable, threads.to_string());
            }
            let mut process = Process::start(command)?;
            let description = process
                .ask(&Request::Describe)
                .with_context(|| format!("cannot start {}", library.name()))?;
            contenders.push(Contender { library, description, threads, process });
        }
    }
    Ok(contenders)
}

fn commands(library: Library, arguments: &Arguments, threads: usize) -> Result<Vec<Command>> {
    if let Some(browser) = &arguments.browser {
        let mut command = python("browser", threads)?;
        command.arg(library.name()).arg(browser).arg(install::node_modules()?);
        command.arg(install::target().join("dist/package"));
        return Ok(vec![command]);
    }
    match library {
        Library::Convlab => {
            let mut command = Command::new(env::current_exe()?);
            command.arg(format!("--contend={threads}")).args(env::args_os().skip(1));
            Ok(vec![command])
        }
        Library::Onednn => ["any", "nhwc"]
            .into_iter()
            .map(|layout| {
                let mut command = python("onednn", threads)?;
                command.arg(layout).env("ONEDNN_MAX_CPU_ISA", onednn_isa(arguments.isa));
                Ok(command)
            })
            .collect(),
        _ => Ok(vec![python(&library.name(), threads)?]),
    }
}

fn python(module: &str, threads: usize) -> Result<Command> {
    let mut command = Command::new(install::python()?);
    command
        .args(["-m", &format!("contenders.{module}"), &threads.to_string()])
        .current_dir(install::sources())
        .env("ORT_DISABLE_TELEMETRY", "1")
        // NumPy's BLAS is never used, and would start threads that spin.
        .env("OPENBLAS_NUM_THREADS", "1");
    Ok(command)
}

fn onednn_isa(isa: Option<Isa>) -> &'static str {
    match isa {
        Some(Isa::Avx2) => "AVX2",
        Some(Isa::Sse) => "SSE41",
        _ => "DEFAULT",
    }
}
