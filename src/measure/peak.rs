//! The rate of multiply-adds that touch no memory: the most that a direct algorithm can reach.

use std::hint::black_box;

use super::time;
use crate::{Isa, Result, parallel};

/// A call of about 50 µs: long beside its overhead, and short enough to share out evenly.
const ROUNDS: usize = 20_000;
/// With this many calls a thread, waking the threads is lost in the total.
const CALLS_A_THREAD: usize = 64;

/// Measures the FMA peak in GFLOP/s, on at most `threads` threads of the current rayon pool. It
/// samples for `seconds`, after a warm-up.
pub fn peak_gflops(isa: Isa, threads: usize, seconds: f64) -> Result<f64> {
    let threads = parallel::available_threads(threads);
    let calls = threads * CALLS_A_THREAD;
    let flops = isa.multiply_adds(ROUNDS)? * calls as f64;
    let mut workspaces = vec![(); threads];
    let timing = time(seconds, || {
        parallel::for_each(&mut workspaces, calls, &|_, ()| {
            drop(black_box(isa.multiply_adds(ROUNDS)))
        });
    });
    // Noise only ever slows this loop down.
    Ok(flops / timing.fastest / 1e9)
}
