//! What one core takes to run the register tile, and to move memory.

use crate::kernel::tile::{DENSE_NR, prefetches, split};
use crate::simd::runs_in_spidermonkey;

use crate::{Caches, Isa, Kernel};

/// The cycles from one multiply-add to the next on the same sum.
const LATENCY: f64 = 4.0;
/// Each load takes a little from the multiply-adds, even when it has a port to itself.
const LOAD_CYCLES: f64 = 0.07;
/// Likewise each byte of weights that comes from L2.
const FILL_CYCLES: f64 = 0.0015;
/// Starting and ending a tile, a segment of it, and a call.
const TILE_CYCLES: f64 = 9.0;
const SEGMENT_CYCLES: f64 = 7.0;
pub(super) const CALL_CYCLES: f64 = 110.0;
/// Storing one vector of sums, and adding it to an earlier pass's in L1 or in L2.
const STORE_CYCLES: f64 = 0.25;
const ACCUMULATE_CYCLES: [f64; 2] = [1.0, 1.7];
/// The least time for each of those stores, when there is too little arithmetic to hide them.
const DRAIN_CYCLES: f64 = 4.6;

/// Bytes a cycle into the core, from each level.
pub(super) const L2_RATE: f64 = 31.0;
const L3_RATE: f64 = 17.0;
const MEMORY_RATE: f64 = 7.7;
/// From memory, for one long stream that is prefetched.
const COLD_RATE: f64 = 10.0;
/// The share of a cache that one layer can count on. Others use the last level too.
const PRIVATE_SHARE: f64 = 0.45;
const SHARED_SHARE: f64 = 0.42;
/// The share of a transfer that holds the core up, with prefetching and without.
const PREFETCHED: f64 = 0.28;
const DEMANDED: f64 = 0.85;

pub(crate) struct Core {
    registers: usize,
    in_spidermonkey: bool,
    pub caches: Caches,
}

/// The register tile's work on one panel, on average.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub kernel: Kernel,
    pub vectors: f64,
    pub depth: f64,
    pub segments: f64,
    pub kc: usize,
}

impl Call {
    pub fn row_bytes(&self) -> f64 {
        self.vectors * bytes(self.kernel.lanes())
    }
}

pub(super) fn bytes(len: usize) -> f64 {
    len as f64 * size_of::<f32>() as f64
}

impl Core {
    pub(super) fn new(isa: Isa, caches: Caches) -> Self {
        Self { registers: isa.registers(), in_spidermonkey: runs_in_spidermonkey(), caches }
    }

    /// Whether the tile stays in the registers.
    pub fn holds(&self, kernel: Kernel) -> bool {
        let (vectors, nr) = (kernel.tile().mr / kernel.lanes(), kernel.tile().nr);
        // The compiler vectorises plain Rust well only for small tiles.
        if kernel.isa() == Isa::Portable {
            return vectors <= 2 && nr <= 4;
        }
        // On x86, SpiderMonkey runs tiles of more vectors at little over half the speed.
        if vectors > 2 && self.registers == 16 && self.in_spidermonkey {
            return false;
        }
        // V8 loads every broadcast before it multiplies, and keeps a register for itself.
        let broadcasts = if kernel.isa().is_wasm() { nr + 1 } else { 1 };
        let products = usize::from(!kernel.isa().has_fma());
        nr <= DENSE_NR && vectors * nr + vectors + broadcasts + products <= self.registers
    }

    /// One pass's weights and the next one's take half of L2. Longer passes gain nothing.
    pub fn longest_kc(&self, kernel: Kernel) -> usize {
        (self.caches.l2.size_bytes / 4 / (size_of::<f32>() * kernel.tile().mr)).clamp(64, 1024)
    }

    pub(super) fn multiply(&self, call: Call, pixels: usize) -> f64 {
        let Call { kernel, vectors, depth, segments, kc } = call;
        let passes = (depth / kc as f64).ceil().max(1.0);
        let in_l1 =
            call.row_bytes() * depth / passes <= PRIVATE_SHARE * self.caches.l1.size_bytes as f64;
        let least = if in_l1 { LATENCY } else { LATENCY.max(call.row_bytes() / L2_RATE) };
        let fill = if in_l1 { 0.0 } else { FILL_CYCLES * call.row_bytes() };
        // Sums that are added to later must still be in L1, beside the inputs that passed in between.
        let touched = pixels as f64 * (call.row_bytes() + bytes(1) * depth / passes)
            + call.row_bytes() * depth / passes;
        let accumulate = ACCUMULATE_CYCLES
            [usize::from(touched > PRIVATE_SHARE * self.caches.l1.size_bytes as f64)];
        let tiles = |(nr, count): (usize, usize)| {
            let (sums, loads) = (vectors * nr as f64, vectors + nr as f64);
            let row = (sums.max(loads) / 2.0).max(least) + LOAD_CYCLES * loads + fill;
            let ends =
                passes * (TILE_CYCLES + STORE_CYCLES * sums) + (passes - 1.0) * accumulate * sums;
            count as f64
                * (depth * row + ends + segments * SEGMENT_CYCLES).max(DRAIN_CYCLES * passes * sums)
        };
        passes * CALL_CYCLES + split(pixels, kernel.tile().nr).into_iter().map(tiles).sum::<f64>()
    }

    /// The time to read or write `bytes` from beyond L2, as part of a working set.
    pub(super) fn transfer(&self, bytes: f64, working_set: f64) -> f64 {
        let missing = |size_bytes: usize, share: f64| {
            (1.0 - share * size_bytes as f64 / working_set).max(0.0)
        };
        let Caches { l2, l3, .. } = self.caches;
        bytes
            * (missing(l2.size_bytes, PRIVATE_SHARE) / L3_RATE
                + missing(l3.size_bytes, SHARED_SHARE) / MEMORY_RATE)
    }
}

/// Arithmetic and a prefetched transfer, which mostly hide each other.
pub(super) fn overlapped(arithmetic: f64, transfer: f64) -> f64 {
    arithmetic.max(transfer) + PREFETCHED * arithmetic.min(transfer)
}

/// The register tile's arithmetic, with its weights streaming in.
pub(super) fn streaming(kernel: Kernel, arithmetic: f64, transfer: f64) -> f64 {
    if prefetches(kernel.tile().mr) {
        overlapped(arithmetic, transfer)
    } else {
        arithmetic + DEMANDED * transfer
    }
}

/// A layer finds its weights cached when it is run over and over, and in memory when it is one of a
/// network's. Where that would hold it up, the cost is halfway between the two.
pub(super) fn in_any_use(cycles: f64, weights_bytes: f64) -> f64 {
    cycles.midpoint(cycles.max(weights_bytes / COLD_RATE))
}
