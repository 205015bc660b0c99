//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::{Parser, ValueEnum};
use convlab::{Algorithm, Isa, Pass};

use crate::contender::Library;

/// Times convlab against other libraries. A ratio above 1 means that convlab is faster.
#[derive(Parser)]
#[command(bin_name = "cargo xtask peers")]
pub struct Arguments {
    /// Presets, descriptors or files, as for `convlab bench`
    #[arg(default_values = ["vgg16", "resnet50", "googlenet", "mobilenet_v2"])]
    pub workloads: Vec<String>,
    /// Thread counts, such as 2 or 1,2
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "1")]
    pub threads: Vec<NonZeroUsize>,
    /// Replace every layer's batch
    #[arg(long, value_name = "N")]
    pub batch: Option<NonZeroUsize>,
    /// forward, backward-data or backward-weights. Only oneDNN has the backward passes
    #[arg(long, value_name = "NAME", default_value_t)]
    pub pass: Pass,
    /// Only these peers [default: all that can run]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    peers: Vec<Library>,
    /// Compare in headless Chromium, with convlab's JavaScript package
    #[arg(long, value_name = "PROGRAM", num_args = 0..=1, require_equals = true)]
    // Made absolute, since the contenders start in another folder.
    #[arg(value_parser = |name: &str| which::which(name))]
    #[arg(default_missing_value = "chromium", conflicts_with_all = ["isa", "algorithm"])]
    pub browser: Option<PathBuf>,
    /// Hold convlab and oneDNN to an instruction set. The other peers cannot be held
    #[arg(long, value_name = "NAME", value_parser = isa)]
    pub isa: Option<Isa>,
    /// Force convlab's algorithm
    #[arg(long, value_name = "NAME")]
    pub algorithm: Option<Algorithm>,
    /// Run the layers in network order, as inference does, not each over and over
    #[arg(long)]
    pub in_sequence: bool,
    /// The least measuring time of a contender on a layer
    #[arg(long, value_name = "SECONDS", default_value_t = 0.03, value_parser = seconds)]
    pub time: f64,
    /// How many turns each contender gets within that time
    #[arg(long, value_name = "N", default_value = "7")]
    pub rounds: NonZeroUsize,
    #[arg(long, default_value = "table")]
    pub format: Format,
    /// Be convlab's own contender, on this many threads
    #[arg(long, hide = true)]
    pub contend: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Json,
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|it| (0.0..=60.0).contains(it)).ok_or("give 0 to 60 seconds")
}

fn isa(text: &str) -> Result<Isa> {
    let isa: Isa = text.parse()?;
    ensure!(isa.is_available(), "this CPU cannot run it");
    let is_shared = matches!(isa, Isa::Avx512 | Isa::Avx2 | Isa::Sse | Isa::Neon);
    ensure!(is_shared, "oneDNN has no such level to be held to");
    Ok(isa)
}

impl Arguments {
    /// convlab, then the peers.
    pub fn libraries(&self) -> Result<Vec<Library>> {
        let is_backward = self.pass != Pass::Forward;
        ensure!(!is_backward || self.browser.is_none(), "no browser peer has {}", self.pass);
        let (own, able, condition): (&[_], &[_], _) = match (&self.browser, self.isa) {
            (Some(_), _) => {
                let own = &[Library::Convlab, Library::ConvlabArrays];
                (own, Library::BROWSER_PEERS, "with --browser")
            }
            (None, Some(_)) => (&[Library::Convlab], &[Library::Onednn], "with --isa"),
            _ if is_backward => (&[Library::Convlab], &[Library::Onednn], "in a backward pass"),
            (None, None) => (&[Library::Convlab], Library::NATIVE_PEERS, "without --browser"),
        };
        if let Some(peer) = self.peers.iter().find(|peer| !able.contains(peer)) {
            bail!("{} is no peer {condition}", peer.name());
        }
        let peers = able.iter().filter(|peer| self.peers.is_empty() || self.peers.contains(peer));
        Ok(own.iter().chain(peers).copied().collect())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_browsers_path_is_taken_from_the_users_folder() {
        let parse = |path: &str| Arguments::try_parse_from(["peers", &format!("--browser={path}")]);
        let found = parse(&("../".repeat(64) + "bin/sh")).unwrap().browser.unwrap();
        assert!(found.is_absolute() && found.ends_with("sh"), "{found:?}");
        assert!(parse("./nowhere").is_err());
    }
}
