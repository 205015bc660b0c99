//! The `compare` command: one job in both builds or two saved reports, and the causes of their gap.

use anyhow::{Context, Result, anyhow};
use clap::Args;
use convlab::Isa;
use convlab_lab::{Argument, Comparison, Gap, Job, Report, check_isa, export, text};

use super::bench::{Bench, check_verified};
use super::output::Format;
use super::sheet::Sheet;
use super::{bad_input, phases, session, table, warn};
use crate::blas;

#[derive(Args)]
pub struct Compare {
    #[command(flatten)]
    bench: Bench,
    /// Split the gap into its causes, by running natively under each of the browser's limits
    #[arg(long, help_heading = "Measuring")]
    explain: bool,
}

impl Compare {
    pub fn run(&self) -> Result<()> {
        let bench = &self.bench;
        bench.output.refuse_convlib()?;
        let arguments = bench.open()?;
        let (mut reports, mut gap) = (bench.saved_reports(&arguments)?, None);
        let ended = match reports.len() {
            0 => self.run_in_both(arguments, &mut reports, &mut gap),
            2 => {
                gap = self.explain.then(|| saved_gap(&arguments)).transpose()?;
                Ok(())
            }
            count => {
                return Err(bad_input(format!(
                    "a comparison needs two saved reports, and these files hold {count}"
                )));
            }
        };
        let concluded =
            bench.conclude(&reports, ended, |format| match (format, &reports[..], &gap) {
                (Format::Json, ..) => export::comparison_json(&reports, gap.as_ref()),
                (Format::Csv, _, Some(gap)) => export::gap_csv(gap),
                (Format::Csv, _, None) => export::csv(&reports),
                (_, [first, second], _) if !second.layers.is_empty() => {
                    table::comparison(&Comparison::new(first, second), bench.details)
                        + &phases::tables(first)
                        + &phases::tables(second)
                        + &gap.as_ref().map_or_default(gap_table)
                }
                _ => bench.table(&reports[0]),
            });
        gap.into_iter().flat_map(|gap| gap.warnings).for_each(warn);
        concluded
    }

    /// Whatever was measured is in `reports` and `gap`, after an error too.
    fn run_in_both(
        &self,
        arguments: Vec<Argument>,
        reports: &mut Vec<Report>,
        gap: &mut Option<Gap>,
    ) -> Result<()> {
        let job = Job { ignore_unfit_options: true, ..self.bench.job(arguments)? };
        let is_native = |isa: &Isa| !matches!(isa, Isa::Simd128 | Isa::RelaxedSimd);
        job.options.isa.filter(is_native).map(check_isa).transpose()?;
        job.options.gemm.filter(|gemm| gemm.is_library()).map(blas::load).transpose()?;
        let launch = self.bench.launch()?;
        session::run(job.clone(), None, reports)?;
        // An option that the native build lacks may have been why nothing ran.
        if reports.iter().all(|native| native.layers.is_empty() && native.ignored.is_empty()) {
            return Ok(());
        }
        session::run(job.clone(), Some(launch), reports)?;
        let [native, browser] = &reports[..] else { return Ok(()) };
        if let Some(flag) = native.ignored.iter().find(|flag| browser.ignored.contains(flag)) {
            return Err(bad_input(format!("{flag} fits neither build")));
        }
        if !self.explain || reports.iter().any(|report| report.layers.is_empty()) {
            return Ok(());
        }
        let (mut causes, mut held) = (Vec::new(), Vec::new());
        for step in Gap::steps(&job, native, browser) {
            causes.push(step.cause);
            session::run(step.job, None, &mut held)?;
        }
        let steps = Vec::from_iter(causes.into_iter().zip(&held));
        // The input was sound, so this counts as a failed run.
        *gap = Some(Gap::new(native, &steps, browser).map_err(|error| anyhow!("{error}"))?);
        check_verified(&held)
    }
}

fn saved_gap(arguments: &[Argument]) -> Result<Gap> {
    let saved = match arguments {
        [Argument::Json { name, text }] => Gap::read(text.as_bytes()).context(name.clone())?,
        _ => None,
    };
    saved.ok_or_else(|| {
        bad_input("these reports were saved without --explain, which needs runs of its own: give it the workload")
    })
}

fn gap_table(gap: &Gap) -> String {
    let heading =
        "The causes of the gap. Each row adds one of the browser's limits to the rows above.";
    let mut sheet = Sheet::new(vec![heading.to_owned()], &["cause", "change", ">time", ">factor"]);
    let native = gap.factors.first().map(|first| text::seconds(first.seconds_before()));
    sheet.rows.extend(native.map(|time| vec!["native".to_owned(), String::new(), time]));
    for it in &gap.factors {
        let mut row = vec![it.cause.to_string(), it.change.clone(), text::seconds(it.seconds)];
        row.push(it.ratio().to_string());
        sheet.rows.push(row);
    }
    sheet.add_column(
        "",
        std::iter::once(false)
            .chain(gap.factors.iter().map(|it| it.ratio().is_noise()))
            .map(|is_noise| Some(if is_noise { "within the noise" } else { "" }.to_owned())),
    );
    sheet.notes = gap.explanation.split_inclusive(". ").map(|it| it.trim().to_owned()).collect();
    format!("\n{}", sheet.render())
}
