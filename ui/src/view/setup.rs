//! The workload, the options, and the command line that they add up to.

use std::fmt::Display;

use convlab_lab::convlab::tune::Search;
use convlab_lab::convlab::{Algorithm, Gemm, Isa, Options, ParallelLoop, Pass, Platform, Tile};
use convlab_lab::{InstructionSet, Job, PRESETS, Preset, Target, text};
use eframe::egui::{Checkbox, CollapsingHeader, DragValue, TextEdit, Ui};

use super::engines;
use crate::command;
use crate::digest::Digest;
use crate::engines::Engines;
use crate::setup::{Origin, Settings};
use crate::widgets::{self, Choice};
use crate::words;
use crate::workbench::{Dialog, Workbench};

/// Far more than any block or batch that fits a memory.
const MOST: usize = 1 << 20;

pub fn show(ui: &mut Ui, bench: &mut Workbench) {
    widgets::section(ui, "Workload");
    network(ui, bench);
    widgets::section(ui, "Options");
    let settings = &mut bench.setup.settings;
    common_options(ui, settings, &bench.engines, &bench.digest);
    CollapsingHeader::new("Expert options").show_unindented(ui, |ui| {
        expert_options(ui, settings, &bench.engines);
    });
    widgets::section(ui, "Engines");
    engines::show(ui, &bench.engines);
    if bench.digest.refusal.is_none() {
        widgets::section(ui, "Command line");
        let whole = || command::whole(command::build_flag(bench.engines.own), &bench.setup);
        widgets::copyable(ui, "command", &bench.digest.command_start, whole);
    }
    ui.add_space(8.0);
}

fn network(ui: &mut Ui, bench: &mut Workbench) {
    let current = bench.setup.preset();
    let mut chosen = current;
    let labels =
        ["Network", "A built-in network. Open, drop or paste a workload to time your own."];
    widgets::choose(ui, labels, (&mut chosen, bench.setup.title()), || {
        let choice = |it: &'static Preset| Choice {
            value: Some(it),
            text: it.title.to_owned(),
            refusal: None,
        };
        PRESETS.iter().map(choice).collect()
    });
    if let Some(preset) = chosen.filter(|_| chosen != current) {
        bench.load(preset.workload(), Origin::Preset);
    }
    if let Some(model) = &mut bench.model {
        let help = "The sizes of the model's input: images=1x3x640x640, or height=640,width=640";
        let editor = TextEdit::singleline(&mut model.input_shape).hint_text("As in the model");
        let field = widgets::field(ui, "Input shape", help, |ui| {
            ui.add(editor.desired_width(f32::INFINITY)).accessible_name("Input shape")
        });
        if field.on_hover_text(help).lost_focus() {
            bench.read_model();
        }
    }
    let labels = ["Pass", "What to compute: the output, or one of training's two gradients"];
    let passes = Pass::ALL.iter().copied();
    optional(ui, labels, &mut bench.setup.settings.pass, "As in the layers", passes, |_| None);
    let help = "How many images each layer takes at once";
    optional_number(ui, ["Batch", help], &mut bench.setup.settings.batch, "As in the layers");
    ui.horizontal(|ui| {
        let layers = text::count(bench.digest.workload.layers.len(), "layer");
        ui.label(widgets::caption(format!("{layers}, {}", words::flops(bench.digest.flops))));
        widgets::right(ui, |ui| {
            if ui
                .button("Paste…")
                .on_hover_text("Paste layers, a config, a report or a link")
                .clicked()
            {
                bench.dialog = Some(Dialog::Paste { text: String::new(), fault: None });
            }
        });
    });
}

fn common_options(ui: &mut Ui, settings: &mut Settings, engines: &Engines, digest: &Digest) {
    let Options { threads, isa, algorithm, gemm, parallel_loop, .. } = &mut settings.options;
    let most = engines.devices().map(|device| device.machine.threads).max().unwrap_or(1);
    let labels = ["Threads", "The most threads that a layer may use. A small layer uses fewer."];
    optional(ui, labels, threads, "All", 1..=most, |_| None);

    let help = "The vector instructions of the kernels. In a comparison, a build that lacks them uses its best.";
    optional(ui, ["Instruction set", help], isa, "Best", Isa::ALL.iter().copied(), |isa| {
        let reasons: Option<Vec<_>> =
            sets(engines, Some(isa)).map(|set| set.missing.as_ref()).collect();
        Some(format!("{isa} {}.", reasons?.first()?))
    });

    let help =
        "How each layer is computed. A forced algorithm skips the layers that it cannot run.";
    optional(
        ui,
        ["Algorithm", help],
        algorithm,
        "Auto",
        Algorithm::ALL.iter().copied(),
        |algorithm| digest.algorithm_refusal(algorithm),
    );

    if *algorithm == Some(Algorithm::Lowering) {
        let help = "What multiplies the lowered matrix: one of convlab's loop nests, or a library";
        optional(ui, ["GEMM", help], gemm, "Auto", Gemm::ALL.iter().copied(), |gemm| {
            let is_out_of_reach = gemm.is_library() && !engines.get(Target::Native).is_reachable();
            is_out_of_reach.then(|| format!("{gemm} needs the native build."))
        });
        let help = "The GEMM's loop that the threads share, counted from the outermost";
        optional(
            ui,
            ["Parallel loop", help],
            parallel_loop,
            "Auto",
            ParallelLoop::ALL.iter().copied(),
            |_| {
                gemm.filter(|gemm| gemm.is_library()).map(|gemm| format!("{gemm} chooses its own."))
            },
        );
    } else {
        (*gemm, *parallel_loop) = (None, None);
    }

    let help =
        "The least time that each layer is measured for, after its warm-up. Longer is steadier.";
    let seconds = DragValue::new(&mut settings.seconds).range(0.0..=Job::MAX_SECONDS);
    widgets::number_field(
        ui,
        ["Time per layer", help],
        seconds.speed(0.01).max_decimals(3).suffix(" s"),
    );
    let switch = Checkbox::new(&mut settings.tuned, "Use tuned configs");
    ui.add_enabled(settings.search.is_none(), switch)
        .on_hover_text("Use the winners that the tuner kept for this machine and these options")
        .on_disabled_hover_text("The tuner is on, and searches anew.");
}

fn expert_options(ui: &mut Ui, settings: &mut Settings, engines: &Engines) {
    let Options { isa, tile, mc, nc, kc, .. } = &mut settings.options;
    let tiles_of = |isa| sets(engines, isa).flat_map(|set| set.tiles.iter().copied());
    let mut tiles: Vec<Tile> = tiles_of(None).collect();
    tiles.sort_by_key(|tile| (tile.mr, tile.nr));
    tiles.dedup();
    let help = "The register tile: output channels by output pixels";
    optional(ui, ["Tile", help], tile, "Auto", tiles, |tile| {
        let isa = isa.filter(|&isa| tiles_of(Some(isa)).all(|other| other != tile))?;
        Some(format!("{isa} has no kernel with tile {tile}."))
    });
    for (name, help, block) in [
        ("Block mc", "Output channels in one cache block", mc),
        ("Block nc", "Output pixels in one cache block", nc),
        ("Block kc", "Steps of the reduction in one cache block", kc),
    ] {
        optional_number(ui, [name, help], block, "Auto");
    }
    platform(ui, settings);
    let help = "Search for each layer's fastest config, measure that, and keep it as the winner";
    optional(ui, ["Tuner", help], &mut settings.search, "Off", Search::ALL.iter().copied(), |_| {
        None
    });
    ui.checkbox(&mut settings.options.analytical, "Analytical blocks").on_hover_text(
        "Take the blocks that are not given from Low et al.'s model, as ConvLIB's -1 does",
    );
    ui.checkbox(&mut settings.phases, "Time the phases")
        .on_hover_text("Split each layer's time into phases, in further runs");
    ui.checkbox(&mut settings.verify, "Verify the results")
        .on_hover_text("Check each layer against an f64 reference, outside its time");
    ui.checkbox(&mut settings.in_sequence, "Run the layers in sequence").on_hover_text(
        "Run the layers in turn, as inference does, so that their weights do not stay in the cache",
    );
}

fn platform(ui: &mut Ui, settings: &mut Settings) {
    const OWN: &str = "This machine";
    let help = "The caches to plan for. Open or drop a ConvLIB cache-arch file for others.";
    let (mut name, shown) =
        (settings.platform.clone(), settings.platform.as_deref().unwrap_or(OWN));
    widgets::choose(ui, ["Platform", help], (&mut name, &text::printable(shown)), || {
        let names = [None].into_iter().chain(Platform::ALL.iter().map(|it| Some(it.name)));
        let choice = |name: Option<&str>| Choice {
            value: name.map(str::to_owned),
            text: name.unwrap_or(OWN).to_owned(),
            refusal: None,
        };
        names.map(choice).collect()
    });
    if name != settings.platform {
        settings.set_platform(name.and_then(|name| Platform::named(&name)));
    }
}

/// What each engine says of one instruction set, or of all.
fn sets(engines: &Engines, isa: Option<Isa>) -> impl Iterator<Item = &InstructionSet> {
    let all = engines.devices().flat_map(|device| &device.instruction_sets);
    all.filter(move |set| isa.is_none_or(|isa| set.isa == isa))
}

/// A list whose first entry leaves the choice to the engine.
fn optional<T: Copy + PartialEq + Display>(
    ui: &mut Ui,
    labels: [&str; 2],
    value: &mut Option<T>,
    default: &str,
    values: impl IntoIterator<Item = T>,
    refusal: impl Fn(T) -> Option<String>,
) {
    let name = |value: Option<T>| value.map_or(default.to_owned(), |value| value.to_string());
    let current = name(*value);
    widgets::choose(ui, labels, (value, &current), || {
        let choice = |value| Choice { value, text: name(value), refusal: value.and_then(&refusal) };
        [None].into_iter().chain(values.into_iter().map(Some)).map(choice).collect()
    });
    value.and_then(&refusal).iter().for_each(|refusal| widgets::fault(ui, refusal));
}

/// A number that is left to its default when it is emptied or set to 0.
fn optional_number(ui: &mut Ui, labels: [&str; 2], value: &mut Option<usize>, default: &str) {
    let mut number = value.unwrap_or(0);
    let control = DragValue::new(&mut number)
        .range(0..=MOST)
        .speed(0.2)
        .custom_formatter(
            |number, _| if number == 0.0 { default.into() } else { number.to_string() },
        )
        .custom_parser(|text| if text.is_empty() { Some(0.0) } else { text.trim().parse().ok() });
    widgets::number_field(ui, labels, control);
    *value = Some(number).filter(|&number| number > 0);
}
