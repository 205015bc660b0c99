//! The `devices` command: what is there, what is not, and why.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use convlab::{Gemm, Platform};
use convlab_lab::{Device, FORMAT, Machine, Target, export, text};
use serde::Serialize;

use super::options::{Browsing, Processor};
use super::output::{Format, Output};
use super::session;
use super::sheet::{Sheet, or_dash};
use crate::blas;
use crate::browser::Browser;
use crate::bundle::Bundle;
use crate::cores::{self, Core};

#[derive(Args)]
pub struct Devices {
    #[command(flatten)]
    processor: Processor,
    #[command(flatten)]
    browsing: Browsing,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Inventory {
    format: u32,
    #[serde(flatten)]
    device: Device,
    /// Empty for a browser, which cannot choose its cores.
    cores: Vec<Core>,
    blas: Vec<Library>,
    platforms: Vec<&'static str>,
    browsers: Vec<Installed>,
}

#[derive(Serialize)]
struct Library {
    name: Gemm,
    description: Option<String>,
    missing: Option<String>,
}

#[derive(Serialize)]
struct Installed {
    name: &'static str,
    path: Option<String>,
}

impl Devices {
    pub fn print(&self) -> Result<()> {
        self.output.check(&[] as &[PathBuf])?;
        let device = session::describe(self.processor.start()?, self.browsing.launch_if_asked()?)?;
        let browsers = Browser::known()
            .map(|(name, found)| Installed {
                name,
                path: found.map(|it| it.path.display().to_string()),
            })
            .collect();
        let is_native = device.machine.target == Target::Native;
        let cores = if is_native { cores::measure(device.machine.isa)? } else { Vec::new() };
        let library = |&name: &Gemm| {
            let loaded = match is_native {
                false => Err("a browser cannot load native libraries".to_owned()),
                true => blas::load(name).map(|it| it.description).map_err(|it| it.to_string()),
            };
            Library { name, description: loaded.clone().ok(), missing: loaded.err() }
        };
        let blas = Gemm::ALL.iter().filter(|gemm| gemm.is_library()).map(library).collect();
        let platforms = Platform::ALL.iter().map(|platform| platform.name).collect();
        let inventory = Inventory { format: FORMAT, device, cores, blas, platforms, browsers };
        self.output.write(|format| match format {
            Format::Table => {
                let Inventory { device, cores, blas, browsers, .. } = &inventory;
                [
                    device_table(device) + &core_table(cores),
                    blas_table(blas),
                    platform_table(),
                    browser_table(browsers),
                ]
                .join("\n")
            }
            Format::Convlib => cache_arch(&inventory.device.machine),
            Format::Json => export::json(&inventory),
            Format::Csv => export::device_csv(&inventory.device),
        })
    }
}

fn device_table(Device { machine, instruction_sets, peak, bandwidth }: &Device) -> String {
    let tick = text::seconds(machine.clock_tick_seconds);
    let mut heading = vec![
        machine.to_string(),
        format!("{}, and a clock that ticks at {tick}", text::count(machine.cores, "logical core")),
        machine.cache_sizes(),
    ];
    heading.extend(machine.fallback.clone());
    let mut sheet = Sheet::new(heading, &["instruction set", ">peak GFLOP/s", "tiles"]);
    for set in instruction_sets {
        let tiles = || Vec::from_iter(set.tiles.iter().map(ToString::to_string));
        let lines = match &set.missing {
            Some(reason) => vec![format!("none: {reason}")],
            None => tiles().chunks(12).map(|tiles| tiles.join(" ")).collect(),
        };
        let mut lead = [set.isa.to_string(), or_dash(set.peak_gflops.map(text::number))];
        for line in lines {
            sheet.rows.push(std::mem::take(&mut lead).into_iter().chain([line]).collect());
        }
    }
    let rates = |one, all, unit| match (text::number(one), machine.threads) {
        (one, 1) => format!("{one} {unit} on 1 thread"),
        (one, threads) => {
            format!("{one} {unit} on 1 thread, and {} on {threads}", text::number(all))
        }
    };
    if let Some(peak) = peak {
        let rates = rates(peak.one_thread_gflops, peak.all_threads_gflops, "GFLOP/s");
        sheet.notes.push(format!("The FMA peak with {} is {rates}.", machine.isa));
    }
    sheet.notes.push(match bandwidth {
        Some(it) => format!(
            "The memory bandwidth is {}.",
            rates(it.one_thread_gbps, it.all_threads_gbps, "GB/s")
        ),
        None => "Too little memory is free to measure its bandwidth.".to_owned(),
    });
    sheet.notes.push("No GPU is listed, since convlab has no GPU back end.".to_owned());
    sheet.render()
}

fn core_table(cores: &[Core]) -> String {
    let mut sheet = Sheet::new(Vec::new(), &[">core", "kind"]);
    sheet.rows.extend(cores.iter().map(|core| vec![core.id.to_string(), core.kind.clone()]));
    sheet.add_column(">peak GFLOP/s", cores.iter().map(|core| core.peak_gflops.map(text::number)));
    if cores.iter().any(|core| core.peak_gflops.is_none()) {
        sheet
            .notes
            .push("A core has no peak if the system will not pin a thread to it.".to_owned());
    }
    if cores.is_empty() { String::new() } else { format!("\n{}", sheet.render()) }
}

fn blas_table(libraries: &[Library]) -> String {
    let mut sheet = Sheet::new(Vec::new(), &["BLAS", "library"]);
    for Library { name, description, missing } in libraries {
        let missing = missing.as_ref().map(|reason| format!("none: {reason}"));
        sheet.rows.push(
            [name.to_string()].into_iter().chain(description.clone()).chain(missing).collect(),
        );
    }
    sheet.render()
}

fn platform_table() -> String {
    let mut sheet = Sheet::new(Vec::new(), &["platform", ">L1", ">L2", ">L3"]);
    for platform in Platform::ALL {
        let caches = platform.read();
        let sizes = [caches.l1, caches.l2, caches.l3].map(|it| text::bytes(it.size_bytes as u64));
        sheet.rows.push([platform.name.to_owned()].into_iter().chain(sizes).collect());
    }
    sheet
        .notes
        .push("--format convlib writes this machine's caches as a file for --platform.".to_owned());
    sheet.render()
}

fn cache_arch(machine: &Machine) -> String {
    let (name, source) = (text::printable(&machine.name()), machine.caches_from);
    format!("# {name}\n# Source: `convlab devices` ({source}).\n{}", machine.caches.to_cache_arch())
}

fn browser_table(browsers: &[Installed]) -> String {
    let mut sheet = Sheet::new(Vec::new(), &["browser", "program"]);
    for Installed { name, path } in browsers {
        let path = path.as_deref().unwrap_or("none: not on the PATH, nor in its usual place");
        sheet.rows.push(vec![name.to_string(), path.to_owned()]);
    }
    sheet.notes.push(match Bundle::find() {
        Ok(bundle) => format!("The web bundle is in {}.", bundle.folder().display()),
        Err(error) => format!("For browsers, {error}."),
    });
    sheet.render()
}
