//! Each logical core that this process may use, with its kind and its own FMA rate.

use std::thread;

use convlab::{Isa, measure};
use serde::Serialize;

use crate::host;

/// Short, since a server has hundreds of cores. The warm-up adds as much again.
const SECONDS: f64 = 0.02;

/// One logical core.
#[derive(Serialize)]
pub struct Core {
    /// The system's number for it.
    pub id: usize,
    /// Its model, and on a hybrid x86 CPU whether it is built for performance or for efficiency.
    pub kind: String,
    /// Missing where a thread cannot be pinned to a core, as on Apple silicon.
    pub peak_gflops: Option<f64>,
}

/// Measures one core after the other, each on a thread that is pinned to it.
pub fn measure(isa: Isa) -> convlab::Result<Vec<Core>> {
    let models = host::core_models();
    let describe = |id: core_affinity::CoreId| {
        let is_pinned = core_affinity::set_for_current(id);
        let class = hybrid_class().filter(|_| is_pinned);
        let model = models.get(id.id).map_or("unknown", |model| model);
        let kind = class.map_or(model.to_owned(), |class| format!("{model}, {class} core"));
        Core {
            id: id.id,
            kind,
            peak_gflops: is_pinned.then(|| measure::peak_gflops(isa, 1, SECONDS).ok()).flatten(),
        }
    };
    let ids = core_affinity::get_core_ids().unwrap_or_default();
    // The pinning ends with its thread.
    thread::scope(|scope| {
        let work = || ids.into_iter().map(describe).collect();
        let thread = thread::Builder::new().spawn_scoped(scope, work).map_err(host::no_threads)?;
        Ok(thread.join().unwrap_or_default())
    })
}

/// What Intel's leaf 0x1A says of the core that runs this. An Arm core's model tells its class.
fn hybrid_class() -> Option<&'static str> {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::__cpuid_count;
        const LEAF: u32 = 0x1a;
        if __cpuid_count(0, 0).eax >= LEAF {
            match __cpuid_count(LEAF, 0).eax >> 24 {
                0x20 => return Some("efficiency"),
                0x40 => return Some("performance"),
                _ => {}
            }
        }
    }
    None
}
