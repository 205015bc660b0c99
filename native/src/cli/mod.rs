//! The command line. Results go to standard output, and all else to standard error.
//!
//! A [`convlab::Error`] is bad input, and gives exit status 2. Any other error gives 1.

mod apply;
mod bench;
mod compare;
mod convlib;
mod devices;
mod layers;
mod npy;
mod options;
mod output;
mod phases;
mod serve;
mod session;
mod sheet;
mod signals;
mod table;
mod tune;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use convlab_lab::text;

const BAD_INPUT: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  convlab compare resnet50               Time a network natively and in a browser
  convlab bench mb1ic64oc64ih56kh3ph1    Time one layer
  convlab bench vgg16 -o vgg16.json      Save a report
  convlab tune resnet50                  Find the fastest configs, for --tuned
  convlab compare old.json new.json      Compare two saved reports";

/// How fast is a convolution natively, and how fast in a browser?
///
/// Without a command, opens the desktop app.
#[derive(Parser)]
#[command(name = "convlab", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Time and verify each layer
    #[command(
        after_help = "Examples:\n  convlab bench resnet50 --threads 1 --details\n  convlab bench model.onnx --browser=firefox -o model.json"
    )]
    Bench(bench::Bench),
    /// Run a job natively and then in a browser, or compare two saved reports
    #[command(
        after_help = "Examples:\n  convlab compare resnet50 --explain\n  convlab compare old.json new.json"
    )]
    Compare(compare::Compare),
    /// Search for each layer's fastest config and keep it, or draw conclusions from saved reports
    #[command(after_help = "Examples:\n  convlab tune resnet50\n  convlab bench resnet50 --tuned")]
    Tune(tune::Tune),
    /// Print a workload's layers without running them
    #[command(
        after_help = "Examples:\n  convlab layers model.onnx --input-shape images=1x3x640x640\n  convlab layers log.txt --descriptors -o layers.txt"
    )]
    Layers(layers::Layers),
    /// List the cores and instruction sets with their peaks, the bandwidth, BLAS libraries and browsers
    #[command(
        after_help = "Examples:\n  convlab devices --browser\n  convlab devices --format convlib -o MY_CPU"
    )]
    Devices(devices::Devices),
    /// Convolve tensors from .npy files
    #[command(
        after_help = "Examples:\n  convlab apply --input X.npy --weights W.npy --padding 1 --relu -o Y.npy\n  convlab apply --input X.npy --weights W.npy --layout nhwc --stride 2 -o Y.npy"
    )]
    Apply(apply::Apply),
    /// Serve the web app on this machine, and open it
    #[command(after_help = "Examples:\n  convlab serve\n  convlab serve --no-open --port 8080")]
    Serve(serve::Serve),
    /// Print a script that completes convlab's arguments in a shell
    #[command(after_help = "Example:\n  source <(convlab completions bash)")]
    Completions { shell: Shell },
}

/// Runs the command in the program's arguments.
pub fn main() -> ExitCode {
    signals::exit_when_out_of_memory(BAD_INPUT);
    let result = match Arguments::parse().command {
        Some(Command::Bench(bench)) => bench.bench(),
        Some(Command::Compare(compare)) => compare.run(),
        Some(Command::Tune(tune)) => tune.run(),
        Some(Command::Layers(layers)) => layers.print(),
        Some(Command::Devices(devices)) => devices.print(),
        Some(Command::Apply(apply)) => apply.run(),
        Some(Command::Serve(serve)) => serve.run(),
        Some(Command::Completions { shell }) => print_completions(shell),
        None => open_window(),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    say(format_args!("error: {error:#}"));
    ExitCode::from(if error.is::<convlab::Error>() {
        BAD_INPUT
    } else if error.is::<signals::Interrupted>() {
        130
    } else {
        1
    })
}

fn print_completions(shell: Shell) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "convlab", &mut script);
    output::print(&String::from_utf8(script)?)
}

#[cfg(feature = "window")]
use crate::window::open as open_window;

#[cfg(not(feature = "window"))]
fn open_window() -> anyhow::Result<()> {
    Err(bad_input("this build has no desktop app: `convlab --help` lists its commands"))
}

fn bad_input(message: impl ToString) -> anyhow::Error {
    convlab::Error::Invalid(message.to_string()).into()
}

fn warn(message: String) {
    say(format_args!("warning: {message}"));
}

/// Writes a line to standard error, which may be closed.
fn say(message: impl ToString) {
    writeln!(io::stderr(), "{}", text::printable(&message.to_string())).ok();
}
