//! The `tune` command: search and keep the winners, or draw conclusions from saved reports.

use anyhow::{Context, Result, ensure};
use clap::Args;
use convlab::tune::{Candidate, Conclusions, DEFAULT_TOLERANCE, Search, Single};
use convlab_lab::{Argument, Job, Report, convlib, export, text};

use super::bench::Bench;
use super::output::Format;
use super::sheet::{Sheet, or_dash};
use super::{bad_input, phases, say, session, table, warn};
use crate::winners;

#[derive(Args)]
pub struct Tune {
    #[command(flatten)]
    bench: Bench,
    /// Time every config that the planner considers, and not just its favourites
    #[arg(long, help_heading = "Tuning")]
    exhaustive: bool,
    /// Search the register tiles alone, as ConvLIB's BESTOF does
    #[arg(long, help_heading = "Tuning", conflicts_with = "exhaustive")]
    tiles_only: bool,
    /// How much slower than the best a config may be and still count as near it: 0.05 or 5%
    #[arg(long, help_heading = "Tuning", value_name = "FRACTION", value_parser = tolerance)]
    #[arg(default_value_t = DEFAULT_TOLERANCE, allow_negative_numbers = true)]
    tolerance: f64,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let fraction = number.parse().ok().map(|number: f64| number / whole);
    fraction.filter(|it| (0.0..=1.0).contains(it)).ok_or("give 0 to 1, or 0% to 100%")
}

impl Tune {
    pub fn run(&self) -> Result<()> {
        let arguments = self.bench.open()?;
        let search = [(self.exhaustive, Search::Exhaustive), (self.tiles_only, Search::Tiles)];
        let search = search.into_iter().find_map(|(is_asked, search)| is_asked.then_some(search));
        let saved = self.bench.saved_reports(&arguments)?;
        if saved.is_empty() {
            self.search(arguments, search)
        } else if search.is_some() {
            Err(bad_input("saved reports are not run again, so nothing can be searched"))
        } else {
            self.conclude(&[Report::pool(&saved)?], Ok(()))
        }
    }

    fn search(&self, arguments: Vec<Argument>, search: Option<Search>) -> Result<()> {
        let job = self.bench.job(arguments)?;
        if job.winners.is_some() {
            return Err(bad_input("--tuned is for bench and compare: tune always searches anew"));
        }
        let job = Job { search: search.or(job.search).or(Some(Search::Quick)), ..job };
        let launch = self.bench.launch_if_asked()?;
        // A store that cannot take the winners is found before the search.
        winners::update(warn, |_| ()).map_err(|error| bad_input(format!("{error:#}")))?;
        let mut reports = Vec::new();
        let ended = session::run(job, launch, &mut reports);
        ensure!(
            reports.iter().flat_map(|report| &report.layers).all(|layer| layer.tuned),
            "the browser did not search, so its web bundle is out of date: run `cargo xtask build`"
        );
        let keep = |report: &Report| -> Result<()> {
            let kept = winners::update(warn, |store| report.keep_winners(store))?;
            if kept > 0 {
                let (kept, path) = (text::count(kept, "winner"), winners::path()?);
                say(format_args!("Kept {kept} in {} for --tuned.", path.display()));
            }
            Ok(())
        };
        let kept = reports.iter().try_for_each(keep).context("the winners were not kept");
        self.conclude(&reports, ended.and(kept))
    }

    fn conclude(&self, reports: &[Report], ended: Result<()>) -> Result<()> {
        self.bench.conclude(reports, ended, |format| {
            let (report, conclusions) = (&reports[0], reports[0].conclusions(self.tolerance));
            match format {
                Format::Table => {
                    conclusions_table(report, &conclusions, self.bench.details)
                        + &phases::tables(report)
                }
                Format::Json => export::tuning_json(report, &conclusions),
                Format::Csv => export::candidates_csv(report, &conclusions),
                Format::Convlib => convlib::csv(report),
            }
        })
    }
}

fn conclusions_table(report: &Report, conclusions: &Conclusions, details: bool) -> String {
    let columns =
        ["layer", ">count", "shape", "best config", ">time", ">default", ">near", ">timed"];
    let mut sheet = Sheet::new(table::heading(report), &columns);
    let excess = |seconds: f64, best: f64| format!("{:+.1}%", 100.0 * (seconds / best - 1.0));
    let time = |it: &Candidate| {
        format!("{}{}", if it.finalist { "" } else { "~" }, text::seconds(it.seconds))
    };
    for (layer, drawn) in report.layers.iter().zip(&conclusions.layers) {
        let mut row = table::layer_cells(layer);
        row.extend([
            drawn.best.config.clone(),
            time(&drawn.best),
            or_dash(drawn.default.as_ref().map(|it| excess(it.seconds, drawn.best.seconds))),
            drawn.near.len().to_string(),
            layer.candidates.len().to_string(),
        ]);
        sheet.rows.push(row);
        for near in drawn.near.iter().filter(|_| details) {
            sheet
                .rows
                .push([vec![String::new(); 3], vec![near.config.clone(), time(near)]].concat());
        }
    }
    let Conclusions { tolerance, best_seconds, default_seconds, .. } = *conclusions;
    let counts = report.layers.iter().map(|layer| layer.count);
    let mut total = table::total_cells(counts, report.skipped.len(), report.partial);
    let default = or_dash(default_seconds.map(|seconds| excess(seconds, best_seconds)));
    total.extend([String::new(), text::seconds(best_seconds), default]);
    sheet.rows.push(total);

    let layers = text::count(conclusions.layers.len(), "layer");
    let single = |what: &str, single: Option<Single>| match single {
        None => format!("No single {what} was timed on every layer."),
        Some(Single { algorithm, isa, tile, seconds, near_layers, .. }) => format!(
            "The best single {what} is {}--isa {isa} --tile {tile}: {} ({}), near the best on \
            {near_layers} of {layers}.",
            algorithm.map_or_default(|it| format!("--algorithm {it} ")),
            text::seconds(seconds),
            excess(seconds, best_seconds),
        ),
    };
    let hint =
        if details { "A time with ~ is estimated from a few runs" } else { "--details lists them" };
    sheet.notes = vec![
        single("config", conclusions.single_config),
        single("tile", conclusions.single_tile),
        "'default' is how much longer the untuned plan takes.".to_owned(),
        format!(
            "'near' counts the other configs within {:.1}% of the best. {hint}.",
            100.0 * tolerance
        ),
    ];
    sheet.notes.extend(report.skipped.iter().map(table::skipped_line));
    sheet.render()
}
