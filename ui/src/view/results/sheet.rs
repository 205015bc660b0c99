//! One run or two as rows of layers, which the figures, the chart and the table all read.

use convlab_lab::convlab::Shape;
use convlab_lab::{Comparison, Measurement, Ratio, Total};
use eframe::egui::{Color32, Ui};

use super::memo::memo;
use crate::history::{Run, RunId};
use crate::selection::Listed;
use crate::theme::Palette;
use crate::words;

pub struct Sheet<'a> {
    pub sides: Vec<Side<'a>>,
    pub rows: Vec<Row<'a>>,
    /// The second side's time over the first's, for the layers that both have.
    pub ratio: Option<Ratio>,
    pub warnings: Vec<String>,
    /// The history's revision and the runs. What is worked out from a sheet holds while they do.
    pub version: (u64, Vec<RunId>),
}

/// The costly part of a sheet, which borrows nothing, and so can outlive a frame.
struct Pairing {
    /// Each row's place among the layers of each run.
    rows: Vec<([Option<usize>; 2], Option<Ratio>)>,
    totals: Vec<Total>,
    ratio: Option<Ratio>,
    warnings: Vec<String>,
}

pub struct Side<'a> {
    pub run: &'a Run,
    /// Its build, or a letter where both sides are of one build.
    pub label: &'static str,
    pub color: Color32,
    pub total: Total,
}

pub struct Row<'a> {
    pub layer: &'a Measurement,
    pub sides: [Option<&'a Measurement>; 2],
    pub ratio: Option<Ratio>,
}

impl Listed for Row<'_> {
    fn name(&self) -> &str {
        &self.layer.name
    }

    fn problem(&self) -> String {
        self.layer.problem.clone()
    }

    fn is_off(&self) -> bool {
        false
    }
}

impl Pairing {
    fn new(runs: &[&Run], labels: &[&str]) -> Self {
        let own_totals = || runs.iter().map(|run| run.report.total()).collect();
        let [first, second] = runs else {
            let report = &runs[0].report;
            let rows = (0..report.layers.len()).map(|it| ([Some(it), None], None)).collect();
            return Self { rows, totals: own_totals(), ratio: None, warnings: report.warnings() };
        };
        let comparison = Comparison::new(&first.report, &second.report);
        let rows = comparison.pairs.iter().map(|pair| {
            let place = |side: usize| runs[side].report.layers.element_offset(pair.sides[side]?);
            ([0, 1].map(place), pair.ratio())
        });
        let ratio = comparison.ratio();
        let totals = if ratio.is_some() { comparison.totals().into() } else { own_totals() };
        Self { rows: rows.collect(), totals, ratio, warnings: comparison.all_warnings(labels) }
    }
}

impl<'a> Sheet<'a> {
    /// There must be a run.
    pub fn new(ui: &Ui, runs: &[&'a Run], revision: u64) -> Self {
        let palette = Palette::of(ui);
        let targets = runs.iter().map(|run| run.report.machine.target);
        let (labels, colors): (Vec<_>, Vec<_>) = match Vec::from_iter(targets.clone())[..] {
            [one, other] if one == other => (vec!["A", "B"], palette.series.into()),
            _ => targets.map(|it| (words::build_name(it), palette.build(it))).unzip(),
        };
        let version = (revision, Vec::from_iter(runs.iter().map(|run| run.id)));
        let pairing = memo(ui, version.clone(), || Pairing::new(runs, &labels));
        let side = |(index, &run): (usize, &&'a Run)| Side {
            run,
            label: labels[index],
            color: colors[index],
            total: pairing.totals[index],
        };
        let row = |&([first, second], ratio): &([Option<usize>; 2], _)| {
            let layer =
                |side: usize, place: Option<usize>| runs.get(side)?.report.layers.get(place?);
            let sides = [layer(0, first), layer(1, second)];
            Some(Row { layer: sides[0].or(sides[1])?, sides, ratio })
        };
        Self {
            sides: runs.iter().enumerate().map(side).collect(),
            rows: pairing.rows.iter().filter_map(row).collect(),
            ratio: pairing.ratio,
            warnings: pairing.warnings.clone(),
            version,
        }
    }

    /// Each side that has a result for a row, with that result.
    pub fn results(&self, row: usize) -> impl Iterator<Item = (&Side<'a>, &'a Measurement)> {
        self.sides
            .iter()
            .zip(self.rows[row].sides)
            .filter_map(|(side, result)| Some((side, result?)))
    }
}

impl<'a> Side<'a> {
    /// The layer with the most time in the network.
    pub fn costliest(&self) -> Option<&'a Measurement> {
        let layers = self.run.report.layers.iter();
        layers.max_by(|one, other| one.network_seconds().total_cmp(&other.network_seconds()))
    }

    /// A rate as a percentage of the FMA peak on the run's threads.
    pub fn percent_of_peak(&self, gflops: f64) -> Option<f64> {
        Some(100.0 * gflops / self.run.peak?.all_threads_gflops)
    }
}

/// "1.23 ms ± 0.4%".
pub fn time_with_spread(seconds: f64, spread: f64) -> String {
    format!("{} ± {:.1}%", convlab_lab::text::seconds(seconds), 100.0 * spread)
}

/// The input, the weights and the output together.
pub fn tensor_bytes(shape: &Shape) -> f64 {
    [shape.input_len(), shape.weights_len(), shape.output_len()]
        .map(|len| 4.0 * len as f64)
        .iter()
        .sum()
}
