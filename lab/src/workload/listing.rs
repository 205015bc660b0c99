//! A workload as JSON: a report without its machine and measurements.
//!
//! Shapes travel as descriptors and are checked on arrival. So a layer that is sound natively but
//! too large for 32-bit memory is skipped in the browser, and the rest of its job still runs.

use convlab::Result;
use serde::{Deserialize, Serialize};

use super::{Layer, Logged, Pass, Skipped, Workload, descriptor};
use crate::{FORMAT, Measurement, Omitted, omitted, text};

#[derive(Serialize, Deserialize)]
pub(super) struct Listing {
    format: u32,
    #[serde(default)]
    workload: String,
    layers: Vec<Entry>,
    #[serde(default)]
    skipped: Vec<Skipped>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    /// Only a report has these.
    #[serde(default, skip_serializing)]
    omitted: Vec<Omitted>,
}

/// A layer as it is saved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub name: String,
    pub count: u32,
    pub pass: Pass,
    pub problem: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub logged: Option<Logged>,
}

impl Entry {
    pub fn layer(self) -> Result<Layer> {
        let layer = descriptor::read(&self.descriptor())?;
        Ok(Layer { name: self.name, pass: self.pass, logged: self.logged, ..layer })
    }

    pub fn skipped(&self, reason: impl ToString) -> Skipped {
        // A descriptor does not name the pass.
        let (pass, reason) = (self.pass, reason.to_string());
        let is_plain = pass == Pass::Forward || reason.contains(pass.name());
        let reason = if is_plain { reason } else { format!("in {pass}, {reason}") };
        Skipped { source: self.descriptor(), reason }
    }

    fn descriptor(&self) -> String {
        descriptor::write(&self.problem, &text::excerpt(&self.name), self.count)
    }
}

impl From<Layer> for Entry {
    fn from(Layer { name, count, pass, shape, logged }: Layer) -> Self {
        Self { name, count, pass, problem: shape.to_string(), logged }
    }
}

impl From<&Measurement> for Entry {
    fn from(it: &Measurement) -> Self {
        let (name, problem, logged) = (it.name.clone(), it.problem.clone(), it.logged.clone());
        Self { name, count: it.count, pass: it.pass, problem, logged }
    }
}

impl From<Workload> for Listing {
    fn from(Workload { name, layers, skipped, notes }: Workload) -> Self {
        let layers = layers.into_iter().map(Entry::from).collect();
        Self { format: FORMAT, workload: name, layers, skipped, notes, omitted: Vec::new() }
    }
}

impl From<Listing> for Workload {
    fn from(Listing { workload: name, layers, mut skipped, notes, omitted, .. }: Listing) -> Self {
        skipped.truncate(skipped.len().saturating_sub(omitted.len()));
        let mut workload = Self { name, layers: Vec::new(), skipped, notes };
        let omitted = omitted.into_iter().map(|it| (it.place, it.layer));
        for entry in omitted::restore(layers.into_iter(), omitted) {
            workload.add(entry.descriptor(), entry.layer());
        }
        workload
    }
}
