//! Results as tables for a terminal.

use convlab::{ERROR_LIMIT, Geometry, Shape};
use convlab_lab::{Comparison, Layer, Logged, Measurement, Pass, Report, Skipped, Workload, text};

use super::sheet::{Sheet, or_dash};

pub fn workload(workload: &Workload) -> String {
    let mut sheet =
        Sheet::new(vec![workload.name.clone()], &["layer", ">count", "shape", ">MFLOP", "problem"]);
    let mflop = |flops: f64| text::number(flops / 1e6);
    for Layer { name, count, pass, shape, .. } in &workload.layers {
        sheet.rows.push(vec![
            name.clone(),
            count.to_string(),
            outline(shape, *pass),
            mflop(shape.flops()),
            shape.to_string(),
        ]);
    }
    let mut total =
        total_cells(workload.layers.iter().map(|layer| layer.count), workload.skipped.len(), false);
    total.push(mflop(workload.flops()));
    sheet.rows.push(total);
    add_logged(
        &mut sheet,
        &Vec::from_iter(workload.layers.iter().map(|it| (it.count, &it.logged))),
    );
    sheet.notes.extend(workload.skipped.iter().map(skipped_line));
    sheet.render()
}

pub fn report(report: &Report, details: bool) -> String {
    let heading = heading(report);
    let columns = ["layer", ">count", "shape", "plan", ">time", ">spread", ">GFLOP/s", ">error"];
    let mut sheet = Sheet::new(heading, &columns);
    let speed = |seconds, spread: f64, gflops| {
        [text::seconds(seconds), format!("±{:.1}%", 100.0 * spread), text::number(gflops)]
    };
    for layer in &report.layers {
        let mut row = layer_cells(layer);
        row.push(plan(layer, details));
        row.extend(speed(layer.seconds, layer.spread, layer.gflops));
        row.push(error([layer]));
        if details {
            row.push(text::seconds(layer.packing_seconds));
            row.extend([layer.packed_bytes, layer.scratch_bytes].map(text::bytes));
        }
        sheet.rows.push(row);
    }
    if details {
        sheet.columns.extend([">packing", ">packed", ">scratch"].map(String::from));
    }
    let total = report.total();
    let mut row = total_cells(
        report.layers.iter().map(|layer| layer.count),
        report.skipped.len(),
        report.partial,
    );
    row.push(String::new());
    row.extend(speed(total.seconds, total.spread, total.gflops));
    row.push(error(&report.layers));
    sheet.rows.push(row);
    let trains = report.layers.iter().any(|layer| layer.pass != Pass::Forward);
    if let Some(total) = set_weights_seconds(report).filter(|_| details || trains) {
        let times =
            report.layers.iter().map(|layer| layer.set_weights_seconds).chain([Some(total)]);
        sheet.add_column(">new weights", times.map(|time| time.map(text::seconds)));
    }
    sheet.notes = vec![EFFECTIVE.to_owned(), plans(report)];
    let logged = Vec::from_iter(report.layers.iter().map(|it| (it.count, &it.logged)));
    if let Some(logged) = add_logged(&mut sheet, &logged) {
        let own = report.layers.iter().map(|layer| layer.seconds).chain([total.seconds]);
        let ratio = |(logged, own): (Option<f64>, f64)| Some(text::number(logged? / own) + "×");
        sheet.add_column(">speed-up", logged.into_iter().zip(own).map(ratio));
        sheet.notes.push("The speed-up is the logged time over convlab's. It holds only if the log was made on this machine.".to_owned());
    }
    sheet.notes.extend(report.skipped.iter().map(skipped_line));
    sheet.render()
}

/// Adds and returns the logged time of each counted layer and their total, if there are any.
fn add_logged(sheet: &mut Sheet, layers: &[(u32, &Option<Logged>)]) -> Option<Vec<Option<f64>>> {
    let first = layers.iter().flat_map(|it| it.1).find(|logged| logged.seconds.is_some())?;
    let mut times = Vec::from_iter(layers.iter().map(|it| it.1.as_ref()?.seconds));
    times.push(times.iter().zip(layers).map(|(time, it)| Some((*time)? * f64::from(it.0))).sum());
    sheet.add_column(
        &format!(">{} log", first.library),
        times.iter().map(|it| it.map(text::seconds)),
    );
    Some(times)
}

const EFFECTIVE: &str = "Each time is the median of many runs. GFLOP/s is effective: it counts the direct algorithm's operations.";

/// What tells the two sides of a comparison apart.
pub fn labels(comparison: &Comparison) -> [String; 2] {
    match comparison.reports.map(|report| report.machine.target) {
        [first, second] if first == second => ["first", "second"].map(String::from),
        targets => targets.map(|target| target.to_string()),
    }
}

pub fn comparison(comparison: &Comparison, details: bool) -> String {
    let (reports, labels) = (comparison.reports, labels(comparison));
    let [first, second] = &labels;
    let mut titles = reports.map(title).to_vec();
    titles.dedup();
    let mut sheet = Sheet::new(vec![titles.join(" and ")], &["layer", ">count", "shape"]);
    for (label, report) in labels.iter().zip(reports) {
        // A native machine's description begins with the word that is also its label.
        let mut lead = format!("{label}:");
        for line in setting(report) {
            let line = line.trim_start_matches(&format!("{label}, "));
            sheet.heading.push(format!("{:9}{line}", std::mem::take(&mut lead)));
        }
        sheet.columns.extend([format!(">{label}"), ">GFLOP/s".to_owned(), ">error".to_owned()]);
    }
    sheet.columns.push(">ratio".to_owned());
    if details {
        sheet.columns.extend(labels.iter().map(|label| format!("{label} plan")));
    }
    for pair in &comparison.pairs {
        let mut row = layer_cells(pair.layer());
        for side in pair.sides {
            row.push(or_dash(side.map(|layer| text::seconds(layer.seconds))));
            row.push(or_dash(side.map(|layer| text::number(layer.gflops))));
            row.push(error(side));
        }
        row.push(or_dash(pair.ratio().map(|ratio| ratio.to_string())));
        if details {
            row.extend(pair.sides.map(|side| or_dash(side.map(|layer| plan(layer, true)))));
        }
        sheet.rows.push(row);
    }
    if let Some(ratio) = comparison.ratio() {
        let shared = comparison.pairs.iter().filter(|pair| pair.ratio().is_some());
        let all = reports.map(|report| report.layers.len() + report.skipped.len());
        let lacking = comparison.pairs.len().max(all[0]).max(all[1]) - shared.clone().count();
        let partial = reports.iter().any(|report| report.partial);
        let mut row = total_cells(shared.map(|pair| pair.layer().count), lacking, partial);
        for (total, report) in comparison.totals().into_iter().zip(reports) {
            row.extend([
                text::seconds(total.seconds),
                text::number(total.gflops),
                error(&report.layers),
            ]);
        }
        row.push(ratio.to_string());
        sheet.rows.push(row);
        let noise = if ratio.is_noise() { ", which is within the noise" } else { "" };
        sheet.notes.push(format!(
            "The {second} run takes {ratio} times as long as the {first} one{noise}."
        ));
    }
    sheet.notes.push(EFFECTIVE.to_owned());
    for (label, report) in labels.iter().zip(reports) {
        sheet
            .notes
            .extend(report.skipped.iter().map(|it| format!("{label}: {}", skipped_line(it))));
    }
    sheet.render()
}

pub fn skipped_line(Skipped { source, reason }: &Skipped) -> String {
    format!("skipped {source}: {reason}")
}

pub fn heading(report: &Report) -> Vec<String> {
    [vec![title(report)], setting(report)].concat()
}

fn title(report: &Report) -> String {
    format!("{}{}", report.workload, if report.in_sequence { ", in sequence" } else { "" })
}

fn setting(report: &Report) -> Vec<String> {
    let mut lines = vec![report.machine.to_string(), report.machine.cache_sizes()];
    lines.extend(report.blas.clone());
    lines.extend(report.ignored.iter().map(|flag| format!("its default in place of {flag}")));
    lines
}

pub fn layer_cells(layer: &Measurement) -> Vec<String> {
    let shape = layer.shape().map_or(layer.problem.clone(), |shape| outline(&shape, layer.pass));
    vec![layer.name.clone(), layer.count.to_string(), shape]
}

pub fn total_cells(
    counts: impl Iterator<Item = u32>,
    lacking: usize,
    partial: bool,
) -> Vec<String> {
    let caveat = match (partial, lacking) {
        (true, _) => "(partial)".to_owned(),
        (false, 0) => String::new(),
        (false, _) => format!("(lacks {})", text::count(lacking, "layer")),
    };
    vec!["total".to_owned(), counts.map(u64::from).sum::<u64>().to_string(), caveat]
}

/// The sizes that tell layers apart: "56x56 64→128 k3 s2".
fn outline(shape: &Shape, pass: Pass) -> String {
    let Geometry { batch, groups, input_channels, output_channels, input: [height, width], .. } =
        **shape;
    let mut outline = format!("{height}x{width} {input_channels}→{output_channels}");
    let pairs = [
        ("k", shape.kernel),
        ("s", shape.stride),
        ("d", shape.dilation),
        ("g", [groups; 2]),
        ("mb", [batch; 2]),
    ];
    for (key, pair) in pairs {
        match pair {
            [1, 1] if key != "k" => {}
            [y, x] if y == x => outline += &format!(" {key}{x}"),
            [y, x] => outline += &format!(" {key}{y}x{x}"),
        }
    }
    if pass == Pass::Forward { outline } else { format!("{outline} {pass}") }
}

fn plan(layer: &Measurement, details: bool) -> String {
    match (details, layer.tuned, layer.tile) {
        (true, ..) => layer.config.clone(),
        (false, true, Some(tile)) => format!("{} {tile} (tuned)", layer.algorithm),
        _ => layer.algorithm.clone(),
    }
}

/// The worst error of the layers.
fn error<'a>(layers: impl IntoIterator<Item = &'a Measurement>) -> String {
    or_dash(Measurement::worst_error(layers).map(|error| {
        format!("{}{}", if error > ERROR_LIMIT { "FAILED: " } else { "" }, text::error(error))
    }))
}

/// The time for all the plans that have weights to take new ones.
fn set_weights_seconds(report: &Report) -> Option<f64> {
    let weighted = |it: &Measurement| Some(f64::from(it.count) * it.set_weights_seconds?);
    report.layers.iter().filter_map(weighted).reduce(|sum, seconds| sum + seconds)
}

fn plans(report: &Report) -> String {
    let sum = |value: fn(&Measurement) -> f64| -> f64 {
        report.layers.iter().map(|layer| f64::from(layer.count) * value(layer)).sum()
    };
    let packing = text::seconds(sum(|layer| layer.packing_seconds));
    let packed = text::bytes(sum(|layer| layer.packed_bytes as f64) as u64);
    let scratch =
        text::bytes(report.layers.iter().map(|layer| layer.scratch_bytes).max().unwrap_or(0));
    if report.layers.iter().all(|layer| layer.pass == Pass::BackwardWeights) {
        return format!("Plans hold no weights, and share {scratch} of scratch.");
    }
    let renewal =
        set_weights_seconds(report).map(|it| format!(", and new weights {}", text::seconds(it)));
    let renewal = renewal.unwrap_or_default();
    format!(
        "Outside these times, packing takes {packing}{renewal}. Plans hold {packed} of weights, and share {scratch} of scratch."
    )
}
