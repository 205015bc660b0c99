//! ConvLIB's CSV of results: the same columns and number formats, with semicolons.

use convlab::{Algorithm, Blocking, Shape, Tile};

use crate::{Layer, Measurement, Report};

const HEADER: &str = "l;WOB;COB;CIB;n;k;c;ho;wo;kh;kw;Time;GFLOPS;Error;MR;NR\n";

/// A row for each layer, with zeros for one that could not run. Those that were skipped as they
/// were read have no place in the job, and come last.
pub fn csv(report: &Report) -> String {
    let in_job = report.outcomes().into_iter().map(|(entry, outcome)| {
        (entry.name.parse().ok(), entry.layer().ok().map(|layer| layer.shape), outcome.ok())
    });
    let unread = report.split_skipped().0.iter().map(|it| {
        let shape = Layer::from_descriptor(&it.source).ok().map(|layer| layer.shape);
        (it.name().and_then(|name| name.parse().ok()), shape, None)
    });
    let rows = in_job.chain(unread).zip(1..);
    let rows = rows.map(|((id, shape, measured), place)| row(id.unwrap_or(place), shape, measured));
    std::iter::once(HEADER.to_owned()).chain(rows).collect()
}

fn row(id: u64, shape: Option<Shape>, measured: Option<&Measurement>) -> String {
    let algorithm = measured.and_then(|it| it.algorithm.parse().ok());
    let [wob, cob, cib] = match measured.and_then(|it| it.blocking) {
        Some(Blocking { mc, nc, kc }) if algorithm == Some(Algorithm::Direct) => [nc, mc, kc],
        Some(Blocking { mc, nc, kc }) => [mc, nc, kc],
        None => [0; 3],
    };
    let tile = measured.and_then(|it| it.tile).unwrap_or(Tile { mr: 0, nr: 0 });
    let Tile { mr, nr } = super::convert_tile(tile, algorithm);
    let sizes =
        |it: Shape| ([it.batch, it.output_channels, it.input_channels], it.output(), it.kernel);
    let ([n, k, c], [ho, wo], [kh, kw]) = shape.map_or_default(sizes);
    let (seconds, gflops) = measured.map_or((0.0, 0.0), |it| (it.seconds, it.gflops));
    let [time, error] = [seconds, measured.and_then(|it| it.error).unwrap_or(-1.0)].map(scientific);
    format!(
        "{id};{wob};{cob};{cib};{n};{k};{c};{ho};{wo};{kh};{kw};{time};{gflops:.2};{error};{mr};{nr}\n"
    )
}

/// As C's `%.2e`, whose exponent has a sign and at least two digits.
fn scientific(value: f64) -> String {
    let text = format!("{value:.2e}");
    let parts =
        text.split_once('e').and_then(|(digits, it)| Some((digits, it.parse::<i32>().ok()?)));
    parts.map_or(text.clone(), |(digits, exponent)| format!("{digits}e{exponent:+03}"))
}
