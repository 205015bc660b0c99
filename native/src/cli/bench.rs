//! The `bench` command, which `compare` and `tune` build on.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::Args;
use convlab_lab::{Argument, Comparison, Job, Measurement, Report, Skipped, convlib, export};

use super::options::{Browsing, Measuring, Planning, Workloads};
use super::output::{Format, Output};
use super::{bad_input, phases, say, session, table, warn};
use crate::browser::Launch;

#[derive(Args)]
pub struct Bench {
    #[command(flatten)]
    workloads: Workloads,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    pub output: Output,
    /// Add each plan's config, packing time and memory to the table, or in tune the near configs
    #[arg(long)]
    pub details: bool,
}

#[derive(Args, Default, PartialEq)]
struct Settings {
    #[command(flatten)]
    measuring: Measuring,
    #[command(flatten)]
    planning: Planning,
    #[command(flatten)]
    browsing: Browsing,
}

impl Bench {
    pub fn bench(&self) -> Result<()> {
        let job = self.job(self.open()?)?;
        let mut reports = Vec::new();
        let ended = session::run(job, self.launch_if_asked()?, &mut reports);
        self.conclude(&reports, ended, |format| match format {
            Format::Table => self.table(&reports[0]),
            Format::Json => export::json(&reports[0]),
            Format::Csv => export::csv(&reports),
            Format::Convlib => convlib::csv(&reports[0]),
        })
    }

    pub fn table(&self, report: &Report) -> String {
        table::report(report, self.details) + &phases::tables(report)
    }

    /// Checks the output, and looks up the workloads.
    pub fn open(&self) -> Result<Vec<Argument>> {
        let Settings { measuring, planning, .. } = &self.settings;
        let workloads = self.workloads.arguments.iter().map(Path::new);
        self.output.check(&Vec::from_iter(workloads.chain(measuring.inputs(planning))))?;
        self.workloads.open()
    }

    pub fn launch_if_asked(&self) -> Result<Option<Launch>> {
        self.settings.browsing.launch_if_asked()
    }

    pub fn launch(&self) -> Result<Launch> {
        self.settings.browsing.launch()
    }

    pub fn job(&self, arguments: Vec<Argument>) -> Result<Job> {
        let workload = self.workloads.join(arguments)?;
        self.settings.measuring.job(workload, &self.settings.planning)
    }

    /// The reports in the arguments, or none if those are all workloads.
    pub fn saved_reports(&self, arguments: &[Argument]) -> Result<Vec<Report>> {
        let (mut reports, mut has_workloads) = (Vec::new(), false);
        for argument in arguments {
            match argument {
                Argument::Json { name, text } if Report::is_saved_in(text.as_bytes()) => {
                    reports
                        .extend(Report::read_all(text.as_bytes()).with_context(|| name.clone())?);
                }
                _ => has_workloads = true,
            }
        }
        let refusal = match (reports.len(), has_workloads) {
            (0, true) => return Ok(reports),
            (_, true) => "give either workloads or saved reports, not both",
            _ if self.settings == Settings::default() && self.workloads.are_unchanged() => {
                return Ok(reports);
            }
            _ => "saved reports are not run again, so only the output options apply",
        };
        Err(bad_input(refusal))
    }

    /// Writes whatever was measured, however the run ended, and decides the exit status.
    pub fn conclude(
        &self,
        reports: &[Report],
        ended: Result<()>,
        render: impl Fn(Format) -> String,
    ) -> Result<()> {
        let has_results = reports.iter().any(|report| !report.layers.is_empty());
        let is_awaited = ended.is_ok() && !reports.is_empty() && self.output.is_for_a_program();
        let ended = ended.and_then(|()| verdict(reports));
        if has_results || is_awaited {
            match &ended {
                Err(error) if error.is::<convlab::Error>() => self.output.spare_file(render)?,
                _ => self.output.write(render)?,
            }
        }
        if has_results {
            warnings(reports).into_iter().for_each(warn);
        }
        ended
    }
}

/// Fails if a layer's result was wrong.
pub fn check_verified(reports: &[Report]) -> Result<()> {
    let mut layers = reports.iter().flat_map(|report| &report.layers);
    ensure!(!layers.any(Measurement::failed), "verification failed");
    Ok(())
}

fn verdict(reports: &[Report]) -> Result<()> {
    check_verified(reports)?;
    let empty = reports.iter().find(|report| report.layers.is_empty());
    empty.map_or(Ok(()), |report| Err(nothing_runs(&report.skipped)))
}

fn warnings(reports: &[Report]) -> Vec<String> {
    let [first, second] = reports else {
        return reports.iter().flat_map(Report::warnings).collect();
    };
    let comparison = Comparison::new(first, second);
    comparison.all_warnings(&table::labels(&comparison))
}

pub fn nothing_runs(skipped: &[Skipped]) -> anyhow::Error {
    if let [Skipped { source, reason }] = skipped {
        return bad_input(format!("{source} cannot run: {reason}"));
    }
    skipped.iter().for_each(|it| say(table::skipped_line(it)));
    bad_input("no layer can run")
}
