//! Predicts a config's time, from the shape, the caches and the instruction set.
//!
//! Times are cycles of a core that starts two vector multiply-adds and two loads in each. Only
//! their order matters, so the constants need only be in proportion on other cores. They were
//! fitted to thousands of timed configs at three vector widths and two cache sizes, natively and
//! in a browser.

mod algorithms;
mod core;

use self::core::Core;
use super::config::{Config, Method};
use crate::algorithm::winograd::Winograd;
use crate::{Caches, Isa, Pass, Shape};

/// Finding a task's place in the layer, and starting on it with cold caches.
const TASK_CYCLES: f64 = 400.0;

/// Waking one more thread, and hearing back from it.
const THREAD_CYCLES: f64 = 5000.0;

/// A prefetcher that runs past the end of one thread's output takes lines from the next thread.
const CONTEST_CYCLES: f64 = 8.0;

/// Threads never finish together, so the last task runs alone for this share of its time.
const STRAGGLING: f64 = 0.03;

pub(super) struct Model {
    pub isa: Isa,
    pub core: Core,
}

/// A run on one thread, and how it divides.
struct Work {
    cycles: f64,
    /// The blocks of pixels, and of channels. The last of each may be a fraction.
    blocks: [f64; 2],
    /// The cache lines of one thread's output that lie just before another's.
    contested: f64,
}

impl Model {
    pub fn new(isa: Isa, caches: Caches) -> Self {
        Self { isa, core: Core::new(isa, caches) }
    }

    /// The time on as many of the config's threads as pay for themselves, and their number.
    pub fn cost(&self, shape: &Shape, config: &Config) -> (f64, usize) {
        let problem = config.problem(shape);
        let Work { cycles, blocks, contested } = match config.method {
            _ if config.pass == Pass::BackwardWeights => {
                self.weight_gradient(&config.division(shape))
            }
            Method::Direct => self.direct(&problem),
            Method::ConvGemm => self.convgemm(&problem),
            Method::Lowering(loops) => self.lowering(&problem, loops, config.threads),
            // A library is left to judge for itself how many of the threads to use.
            Method::Library(_) => return (shape.flops(), config.threads),
            Method::Winograd(transforms) => {
                self.winograd(&problem, Winograd::tilings(shape, transforms))
            }
            Method::Strassen => self.strassen(&problem),
            Method::Depthwise => self.depthwise(&problem),
        };
        let tasks = blocks[0].ceil() * blocks[1].ceil();
        let cycles = cycles + tasks * TASK_CYCLES;
        let threads = (config.threads as f64)
            .min(tasks)
            .min((cycles / THREAD_CYCLES).sqrt().round())
            .max(1.0);
        let task = cycles / (blocks[0] * blocks[1]);
        // Whole rounds of the largest task, unless smaller ones fill the gaps.
        let rounds = ((tasks / threads).ceil() * task).min(cycles / threads + task);
        let shared =
            rounds + STRAGGLING * task + THREAD_CYCLES * threads + CONTEST_CYCLES * contested;
        if shared < cycles { (shared, threads as usize) } else { (cycles, 1) }
    }
}
