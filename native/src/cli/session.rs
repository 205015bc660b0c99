//! One request to one engine, with a progress bar and Ctrl-C.

use std::task::Waker;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use convlab::Options;
use convlab_lab::{Connection, Device, Event, Job, Report, Request, text};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::signals::{Catcher, Interrupted};
use super::{bad_input, say};
use crate::browser::Launch;
use crate::remote::Remote;

/// How soon Ctrl-C is noticed.
const INTERRUPT_INTERVAL: Duration = Duration::from_millis(100);

/// Runs a job, natively unless there is a launch. Its report joins `reports` as soon as it has
/// begun, so whatever was measured is there after an error too.
pub fn run(job: Job, launch: Option<Launch>, reports: &mut Vec<Report>) -> Result<()> {
    // It is drawn only when a layer ends, so that it takes no time from a measurement.
    let style = ProgressStyle::with_template("{prefix:7} {bar:30} {pos}/{len} {wide_msg}")?;
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let earlier = reports.len();
    ask(Request::Run { job }, launch, |event| {
        if let Some(report) = reports.get_mut(earlier) {
            report.record(&event);
        }
        match event {
            Event::Started { report, layers } => {
                bar.set_length(layers as u64);
                bar.set_prefix(report.machine.target.to_string());
                reports.push(report);
            }
            Event::Measured { layer } => {
                for line in &layer.tensors {
                    bar.suspend(|| say(format_args!("{}: {line}", layer.name)));
                }
                bar.inc(1);
                bar.set_message(text::printable(&layer.name));
            }
            Event::Skipped { .. } => bar.inc(1),
            _ => {}
        }
    })
}

/// Describes the native build, or the browser's, with its peaks.
pub fn describe(options: Options, launch: Option<Launch>) -> Result<Device> {
    let mut answer = None;
    ask(Request::Describe { options, peak: true }, launch, |event| {
        if let Event::Described { device } = event {
            answer = Some(device);
        }
    })?;
    answer.context("the engine did not describe itself")
}

fn ask(request: Request, launch: Option<Launch>, mut receive: impl FnMut(Event)) -> Result<()> {
    let signals = Catcher::start();
    let mut remote = match launch {
        Some(launch) => Remote::browser(launch, Waker::noop().clone())?,
        None => Remote::native(Waker::noop().clone()),
    };
    if let Some(address) = remote.address() {
        say(format_args!("No browser was found. Open this address in one: {address}"));
    }
    remote.send(request);
    while !signals.has_caught() {
        match remote.wait(INTERRUPT_INTERVAL) {
            Some(Event::Finished) => {
                receive(Event::Finished);
                return Ok(());
            }
            Some(Event::Cancelled) => break,
            Some(Event::Refused { message }) => return Err(bad_input(message)),
            Some(Event::Failed { message }) => bail!(message),
            Some(event) => receive(event),
            None => {}
        }
    }
    // A second signal need not wait for the browser to close.
    drop(signals);
    bail!(Interrupted)
}
