//! The lab's public behaviour.

mod convlib;
mod descriptors;
mod engine;
mod gap;
mod phases;
mod readers;
mod reports;
mod rig;
mod tuning;
mod workloads;
