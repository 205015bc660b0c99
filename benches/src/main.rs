//! Times convlab against other libraries. README.md gives the method.

mod arguments;
mod case;
mod contender;
mod install;
mod own;
mod process;
mod protocol;
mod race;
mod report;
mod table;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::Parser;
use convlab::{Isa, Options, measure};
use convlab_lab::{Argument, Workload, text};
use indicatif::ProgressBar;

use crate::arguments::{Arguments, Format};
use crate::report::{Conditions, Report};

/// Long enough to find a moment at which nothing else runs.
const PEAK_SECONDS: f64 = 0.15;

const BAD_INPUT: u8 = 2;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let outcome = match arguments.contend {
        Some(threads) => contend(&arguments, threads),
        None => match arguments.libraries().and_then(|_| read_workloads(&arguments)) {
            Ok(workloads) => compare(&workloads, &arguments),
            Err(error) => return complain(&error, ExitCode::from(BAD_INPUT)),
        },
    };
    outcome.unwrap_or_else(|error| complain(&error, ExitCode::FAILURE))
}

fn complain(error: &anyhow::Error, status: ExitCode) -> ExitCode {
    eprintln!("error: {}", text::printable(&format!("{error:#}")));
    status
}

fn contend(&Arguments { isa, algorithm, .. }: &Arguments, threads: usize) -> Result<ExitCode> {
    own::serve(&Options { threads: Some(threads), isa, algorithm, ..Options::default() })?;
    Ok(ExitCode::SUCCESS)
}

fn read_workloads(arguments: &Arguments) -> Result<Vec<Workload>> {
    let read = |argument: &String| {
        let workload = Argument::open(argument)?.workload()?;
        let workload =
            workload.with_overrides(Some(arguments.pass), arguments.batch.map(usize::from));
        if let Some(skipped) = workload.skipped.first() {
            bail!("{argument} cannot run whole: {}: {}", skipped.source, skipped.reason);
        }
        Ok(workload)
    };
    arguments.workloads.iter().map(read).collect()
}

fn compare(workloads: &[Workload], arguments: &Arguments) -> Result<ExitCode> {
    ensure!(cfg!(unix), "the peers are stopped by signals, which this system lacks");
    let mut reports = Vec::new();
    for threads in arguments.threads.iter().map(|threads| threads.get()) {
        let mut contenders = contender::start_all(arguments, threads)?;
        let peak =
            || measure::peak_gflops(arguments.isa.unwrap_or_else(Isa::best), threads, PEAK_SECONDS);
        let conditions = Conditions {
            threads,
            pass: arguments.pass,
            in_sequence: arguments.in_sequence,
            peak_gflops: arguments.browser.is_none().then(peak).transpose()?,
            libraries: contenders.iter().map(|it| (it.library, it.description.clone())).collect(),
        };
        for Workload { name, layers, .. } in workloads {
            let together = if arguments.in_sequence { layers.len() } else { 1 };
            // It has no thread of its own, and is drawn only between races.
            let progress = ProgressBar::new(layers.len() as u64);
            let mut measured = Vec::new();
            for layers in layers.chunks(together) {
                progress.set_position(measured.len() as u64);
                measured.extend(race::race(layers, &mut contenders, arguments)?);
            }
            progress.finish_and_clear();
            let report = Report::new(name.clone(), conditions.clone(), measured);
            if arguments.format == Format::Table {
                writeln!(io::stdout(), "{}", table::layers(&report))?;
            }
            reports.push(report);
        }
    }
    let ending = match arguments.format {
        Format::Table => table::summary(&reports),
        Format::Json => serde_json::to_string_pretty(&reports)?,
    };
    writeln!(io::stdout(), "{ending}")?;
    let is_whole = reports.iter().flat_map(|it| &it.layers).all(|it| it.failures.is_empty());
    Ok(if is_whole { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
