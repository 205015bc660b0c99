//! Tells when a new browser has finished starting. Until then its own work takes cores from the
//! engine, and can double the first layers' times.

use std::iter::successors;
use std::time::{Duration, Instant};

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// Systems count a process's time in coarse ticks.
const INTERVAL: Duration = Duration::from_millis(250);
/// Of one core.
const IDLE_PERCENT: f32 = 20.0;
/// A browser that never rests is measured all the same.
const LONGEST: Duration = Duration::from_secs(8);

pub(crate) struct StartUp {
    leader: Pid,
    system: System,
    began: Instant,
    last_look: Option<Instant>,
}

impl StartUp {
    pub fn of(process_id: u32) -> Option<Self> {
        let (leader, system) = (Pid::from_u32(process_id), System::new().ok()?);
        Some(Self { leader, system, began: Instant::now(), last_look: None })
    }

    /// Whether the browser's processes have been idle since an earlier call.
    pub fn is_over(&mut self) -> bool {
        if self.last_look.is_some_and(|look| look.elapsed() < INTERVAL) {
            return false;
        }
        let usage = ProcessRefreshKind::nothing().without_tasks().with_cpu();
        self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, usage);
        let family = self.system.processes().values().filter(|process| self.is_browsers(process));
        let is_idle = family.map(Process::cpu_usage).sum::<f32>() < IDLE_PERCENT;
        let has_looked = self.last_look.replace(Instant::now()).is_some();
        has_looked && is_idle || self.began.elapsed() > LONGEST
    }

    fn is_browsers(&self, process: &Process) -> bool {
        let ancestors = successors(Some(process), |it| self.system.process(it.parent()?));
        // Windows reuses the numbers of dead parents, which can close a circle.
        ancestors.take(8).any(|it| it.pid() == self.leader)
    }
}
