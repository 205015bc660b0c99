//! Where the time goes: each layer's phases, their totals, and the heavy hitters.
//!
//! Phases come from runs of their own, after the ones that give a layer's time.

use convlab::{Phase, Phases};
use serde::{Deserialize, Serialize};

use crate::{Measurement, Report};

/// The time in one phase.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PhaseCost {
    /// Which.
    pub phase: Phase,
    /// The mean over the threads.
    pub seconds: f64,
    /// How often it was entered, by all threads.
    pub calls: u64,
}

impl PhaseCost {
    /// Whether it is paid once for each plan, and so is no part of a run.
    pub fn is_set_up(&self) -> bool {
        matches!(self.phase, Phase::Allocation | Phase::WeightPacking)
    }

    /// The phases that were entered at all, as the mean of `runs`.
    pub(crate) fn means(sums: &Phases, runs: u64) -> impl Iterator<Item = Self> {
        Phase::ALL.iter().filter(|&&phase| sums[phase].calls > 0).map(move |&phase| Self {
            phase,
            seconds: sums[phase].seconds / runs as f64,
            calls: sums[phase].calls.div_ceil(runs),
        })
    }
}

/// A layer that takes much of its network's time.
#[derive(Clone, Debug)]
pub struct HeavyHitter<'a> {
    /// Which.
    pub layer: &'a Measurement,
    /// Its time, as often as it occurs.
    pub seconds: f64,
    /// That time as a fraction of the network's.
    pub share: f64,
    /// The phases of those runs, the costliest first.
    pub phases: Vec<PhaseCost>,
}

impl Report {
    /// Each phase over the whole network, the costliest first. Empty unless the job asked for them.
    pub fn phase_totals(&self) -> Vec<PhaseCost> {
        totals(&self.layers)
    }

    /// All layers, the costliest first.
    pub fn heavy_hitters(&self) -> Vec<HeavyHitter<'_>> {
        let total = self.total().seconds;
        let hitter = |layer| {
            let mut phases = totals(std::slice::from_ref(layer));
            phases.retain(|cost| !cost.is_set_up());
            let seconds = layer.network_seconds();
            HeavyHitter { layer, seconds, share: seconds / total, phases }
        };
        let mut hitters = Vec::from_iter(self.layers.iter().map(hitter));
        hitters.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        hitters
    }
}

fn totals(layers: &[Measurement]) -> Vec<PhaseCost> {
    let mut sums = Phases::default();
    for Measurement { count, phases, .. } in layers {
        for cost in phases {
            let sum = &mut sums[cost.phase];
            sum.seconds += f64::from(*count) * cost.seconds;
            sum.calls = sum.calls.saturating_add(cost.calls.saturating_mul((*count).into()));
        }
    }
    let mut totals = Vec::from_iter(PhaseCost::means(&sums, 1));
    totals.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    totals
}
