//! Reports, workloads and devices as JSON and CSV.

use convlab::Phase;
use convlab::tune::Conclusions;
use serde::Serialize;

use crate::{
    Comparison, Device, FORMAT, Factor, Gap, InstructionSet, Measurement, Report, Skipped, Workload,
};

/// A report, a workload or a device as indented JSON.
pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("these types have only string keys") + "\n"
}

/// The reports of a comparison as one JSON document, with the causes of their gap if it has them.
pub fn comparison_json(reports: &[Report], gap: Option<&Gap>) -> String {
    #[derive(Serialize)]
    struct Saved<'a> {
        format: u32,
        reports: &'a [Report],
        #[serde(flatten)]
        gap: Option<&'a Gap>,
    }
    json(&Saved { format: FORMAT, reports, gap })
}

/// A row for each cause of a gap.
pub fn gap_csv(gap: &Gap) -> String {
    let row = |it: &Factor| {
        vec![
            ("cause", serde_json::json!(it.cause).as_str().unwrap_or_default().to_owned()),
            ("change", inert(&it.change)),
            ("seconds", format!("{:e}", it.seconds)),
            ("factor", it.factor.to_string()),
            ("spread", format!("{:.4}", it.spread)),
        ]
    };
    write("cause change seconds factor spread", &Vec::from_iter(gap.factors.iter().map(row)))
}

/// A report with the conclusions from its candidates. It can be read as any other report.
pub fn tuning_json(report: &Report, conclusions: &Conclusions) -> String {
    #[derive(Serialize)]
    struct Saved<'a> {
        #[serde(flatten)]
        report: &'a Report,
        conclusions: &'a Conclusions,
    }
    json(&Saved { report, conclusions })
}

/// A row for each candidate of each layer, and for each skipped layer.
pub fn candidates_csv(report: &Report, conclusions: &Conclusions) -> String {
    let mut rows = Vec::new();
    let searched = report.layers.iter().filter(|layer| !layer.candidates.is_empty());
    for (layer, drawn) in searched.zip(&conclusions.layers) {
        rows.extend(layer.candidates.iter().map(|it| {
            vec![
                ("name", inert(&layer.name)),
                ("count", layer.count.to_string()),
                ("problem", inert(&layer.problem)),
                ("algorithm", it.algorithm.to_string()),
                ("tile", it.tile.to_string()),
                ("config", inert(&it.config)),
                ("seconds", format!("{:e}", it.seconds)),
                ("ratio", (it.seconds / drawn.best.seconds).to_string()),
                ("near", (*it == drawn.best || drawn.near.contains(it)).to_string()),
                ("finalist", it.finalist.to_string()),
                ("default", it.default.to_string()),
            ]
        }));
    }
    rows.extend(report.skipped.iter().map(skipped_row));
    rows.iter_mut().for_each(|row| row.push(("partial", report.partial.to_string())));
    let columns = "name count problem algorithm tile config seconds ratio near finalist default \
        partial skipped";
    write(columns, &rows)
}

/// A row for each layer of each report, skipped ones too. Where there are two reports, the rows
/// of the second have their `ratio` to the first.
pub fn csv(reports: &[Report]) -> String {
    let mut rows = Vec::new();
    for (index, report) in reports.iter().enumerate() {
        let pairs = Comparison::new(&reports[0], report).pairs;
        for pair in pairs {
            let ratio = pair.ratio().filter(|_| index > 0).map(|ratio| ratio.value);
            rows.extend(pair.sides[1].map(|layer| measured_row(report, layer, ratio)));
        }
        rows.extend(
            report.skipped.iter().map(|it| [skipped_row(it), report_cells(report)].concat()),
        );
    }
    let columns = "name count pass problem algorithm config seconds spread gflops error ratio \
        packing_seconds packed_bytes scratch_bytes target isa threads cpu browser in_sequence \
        partial logged_seconds set_weights_seconds skipped";
    let has_phases = reports.iter().any(|report| !report.phase_totals().is_empty());
    let phases = Phase::ALL.iter().filter(|_| has_phases).flat_map(|&phase| phase_columns(phase));
    write(&phases.fold(columns.to_owned(), |all, column| all + " " + column), &rows)
}

/// A row for each layer of a workload, skipped ones too.
pub fn workload_csv(workload: &Workload) -> String {
    let layers = workload.layers.iter().map(|layer| {
        vec![
            ("name", inert(&layer.name)),
            ("count", layer.count.to_string()),
            ("pass", layer.pass.to_string()),
            ("problem", layer.shape.to_string()),
            ("flops", layer.shape.flops().to_string()),
        ]
    });
    let rows: Vec<Row> = layers.chain(workload.skipped.iter().map(skipped_row)).collect();
    write("name count pass problem flops skipped", &rows)
}

/// A row for each instruction set of a device.
pub fn device_csv(device: &Device) -> String {
    let row = |set: &InstructionSet| {
        vec![
            ("isa", set.isa.to_string()),
            ("peak_gflops", set.peak_gflops.map_or_default(|peak| peak.to_string())),
            ("tiles", crate::text::list(&set.tiles)),
            ("missing", inert(set.missing.as_deref().unwrap_or_default())),
        ]
    };
    write("isa peak_gflops tiles missing", &Vec::from_iter(device.instruction_sets.iter().map(row)))
}

/// Cells by the name of their column.
type Row = Vec<(&'static str, String)>;

fn measured_row(report: &Report, layer: &Measurement, ratio: Option<f64>) -> Row {
    let mut row = vec![
        ("name", inert(&layer.name)),
        ("count", layer.count.to_string()),
        ("pass", layer.pass.to_string()),
        ("problem", inert(&layer.problem)),
        ("algorithm", inert(&layer.algorithm)),
        ("config", inert(&layer.config)),
        ("seconds", format!("{:e}", layer.seconds)),
        ("spread", format!("{:.4}", layer.spread)),
        ("gflops", layer.gflops.to_string()),
        ("packing_seconds", format!("{:e}", layer.packing_seconds)),
        ("packed_bytes", layer.packed_bytes.to_string()),
        ("scratch_bytes", layer.scratch_bytes.to_string()),
        ("isa", layer.isa.unwrap_or(report.machine.isa).to_string()),
        ("threads", layer.threads.to_string()),
    ];
    row.extend(layer.error.map(|error| ("error", format!("{error:e}"))));
    row.extend(layer.logged_seconds().map(|seconds| ("logged_seconds", format!("{seconds:e}"))));
    row.extend(layer.set_weights_seconds.map(|it| ("set_weights_seconds", format!("{it:e}"))));
    for cost in &layer.phases {
        let cells = [format!("{:e}", cost.seconds), cost.calls.to_string()];
        row.extend(phase_columns(cost.phase).into_iter().zip(cells));
    }
    row.extend(ratio.map(|ratio| ("ratio", ratio.to_string())));
    row.extend(report_cells(report));
    row
}

fn phase_columns(phase: Phase) -> [&'static str; 2] {
    match phase {
        Phase::Allocation => ["allocation_seconds", "allocation_calls"],
        Phase::WeightPacking => ["weight_packing_seconds", "weight_packing_calls"],
        Phase::LayoutConversion => ["layout_conversion_seconds", "layout_conversion_calls"],
        Phase::InputPacking => ["input_packing_seconds", "input_packing_calls"],
        Phase::InputTransform => ["input_transform_seconds", "input_transform_calls"],
        Phase::Multiplication => ["multiplication_seconds", "multiplication_calls"],
        Phase::OutputTransform => ["output_transform_seconds", "output_transform_calls"],
        Phase::Waiting => ["waiting_seconds", "waiting_calls"],
    }
}

fn skipped_row(skipped: &Skipped) -> Row {
    vec![("name", inert(&skipped.source)), ("skipped", inert(&skipped.reason))]
}

fn report_cells(report: &Report) -> Row {
    let machine = &report.machine;
    vec![
        ("target", machine.target.name().to_owned()),
        ("cpu", inert(machine.cpu.as_deref().unwrap_or_default())),
        ("browser", inert(machine.browser.as_deref().unwrap_or_default())),
        ("in_sequence", report.in_sequence.to_string()),
        ("partial", report.partial.to_string()),
    ]
}

/// Keeps a spreadsheet from taking text for a formula, and a terminal from obeying it.
fn inert(text: &str) -> String {
    let quote = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{quote}{}", crate::text::printable(text))
}

fn write(columns: &str, rows: &[Row]) -> String {
    let write = || -> Result<String, Box<dyn std::error::Error>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(columns.split(' '))?;
        for row in rows {
            let cell = |column| row.iter().find(|cell| cell.0 == column).map_or("", |cell| &cell.1);
            writer.write_record(columns.split(' ').map(cell))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    };
    write().expect("rows of text, all of one length, go into memory")
}
