//! What the command line and both apps share: workloads, the engine that measures them, and its
//! reports. Nothing here touches a socket or a window, and only [`Argument`] opens a file.
//!
//! ```
//! use convlab_lab::{Engine, Event, Host, Job, Request, Workload};
//!
//! let workload = Workload::read("mine", b"mb1ic8oc8ih8kh3ph1")?;
//! let mut engine = Engine::new(Host::default());
//! engine.submit(Request::Run { job: Job::new(workload) });
//! while let Some(event) = engine.step() {
//!     if let Event::Measured { layer } = event {
//!         println!("{}: {} s", layer.problem, layer.seconds);
//!     }
//! }
//! # Ok::<(), convlab::Error>(())
//! ```

#![warn(missing_docs)]

mod comparison;
pub mod convlib;
mod device;
mod drift;
mod engine;
pub mod export;
mod gap;
mod host;
mod job;
mod machine;
mod omitted;
mod profile;
mod protocol;
mod report;
pub mod text;
mod tuning;
mod workload;

pub use comparison::{Comparison, Pair, Ratio};
pub use convlab;
pub use device::{Bandwidth, Device, InstructionSet, Peak, check_isa};
pub use engine::Engine;
pub use gap::{Cause, Factor, Gap, GapStep};
pub use host::{BlasLibrary, Host, check_memory, most_threads};
pub use job::Job;
pub use machine::{CacheSource, Machine, Target};
pub use omitted::Omitted;
pub use profile::{HeavyHitter, PhaseCost};
pub use protocol::{Connection, Event, Request};
pub use report::{FORMAT, Measurement, Report, Total};
pub use workload::{
    Argument, InputShapes, Layer, Logged, PRESETS, Pass, Preset, Skipped, Workload,
};
