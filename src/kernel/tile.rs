//! The register tile, which does the multiplications of the dense algorithms.
//!
//! ```text
//!                    panel: k rows of mr weights
//!                    ┌──────────┐
//!                  k │ ▓▓▓▓▓▓▓▓ │   each row is loaded as vectors
//!        k           └──────────┘
//!    ┌───────┐       ┌──────────┐
//! nr │ ▓     │    nr │   sums   │   each input is broadcast
//!    └───────┘       └──────────┘
//!    pixels               mr
//! ```
//!
//! `m` runs along output channels, `n` along output pixels and `k` along the reduction. The input
//! is never packed: each pixel has its own offset, and `k` walks a list of segments
//! from there.

use std::ops::Range;

use super::{Kernel, splat_clamp, unroll};
use crate::Clamp;
use crate::list::List;
use crate::parallel::Disjoint;
use crate::simd::{CAN_PREFETCH, Isa, Level, Vectors, prefetch};
use crate::tensor::LINE;

const MAX_VECTORS: usize = 6;
const MAX_NR: usize = 20;
const LINE_BYTES: usize = LINE * size_of::<f32>();

/// Every `nr` up to this one exists, so any number of pixels splits evenly into tiles. Past it,
/// x86 runs out of registers for the pixels' addresses.
pub(crate) const DENSE_NR: usize = 8;

/// Whether the family of `isa` has a tile of that many vectors by `nr` pixels.
pub(super) const fn exists(isa: Isa, vectors: usize, nr: usize) -> bool {
    // The 128-bit sets share ConvLIB's grid, which assumes 32 registers.
    let (registers, max_vectors, max_nr) = match isa {
        Isa::Avx512 => (32, MAX_VECTORS, DENSE_NR),
        Isa::Avx2 | Isa::Portable => (16, 4, DENSE_NR),
        _ => (32, 5, MAX_NR),
    };
    let in_range = vectors >= 1 && vectors <= max_vectors && nr >= 1 && nr <= max_nr;
    in_range && (nr <= DENSE_NR || nr.is_multiple_of(4)) && vectors * nr + vectors < registers
}

/// The family of `isa`, as vectors and pixels.
pub(super) fn sizes(isa: Isa) -> impl Iterator<Item = (usize, usize)> {
    let grid = (1..=MAX_VECTORS).flat_map(|vectors| (1..=MAX_NR).map(move |nr| (vectors, nr)));
    grid.filter(move |&(vectors, nr)| exists(isa, vectors, nr))
}

/// Where one pixel's window starts in the input, and where its sums go in the output.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Pixel {
    pub input: usize,
    pub output: usize,
}

/// The pixels of one product, and how they split into tiles.
#[derive(Debug, Default)]
pub(crate) struct Pixels {
    list: List<Pixel>,
    /// The greatest offsets in the list.
    farthest: Pixel,
    /// The step, if the list is one even run from zero.
    even: Option<Pixel>,
}

impl Pixels {
    pub fn reserve(&mut self, pixels: usize) -> crate::Result<()> {
        self.even = None;
        self.list.reserve(pixels)
    }

    pub fn clear(&mut self) {
        self.list.clear();
        (self.farthest, self.even) = (Pixel::default(), None);
    }

    pub(super) fn list(&self) -> &[Pixel] {
        &self.list
    }

    pub(super) fn farthest(&self) -> Pixel {
        self.farthest
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Becomes `count` evenly spaced pixels from zero on. Mostly it already is, from the last task.
    pub fn set_even(&mut self, step: Pixel, count: usize) {
        if self.even != Some(step) || self.list.len() != count {
            self.clear();
            self.extend(Pixel::default(), step, count);
            self.even = Some(step);
        }
    }

    /// Adds `count` evenly spaced pixels.
    pub fn extend(&mut self, first: Pixel, step: Pixel, count: usize) {
        let mut next = first;
        self.list.extend((0..count).map(|_| {
            let after = Pixel {
                input: next.input.wrapping_add(step.input),
                output: next.output + step.output,
            };
            std::mem::replace(&mut next, after)
        }));
        if let Some(last) = self.list.last() {
            self.farthest.input = self.farthest.input.max(last.input);
            self.farthest.output = self.farthest.output.max(last.output);
        }
    }
}

/// Splits `pixels` into tiles of at most `nr`, as pairs of a size and a number of tiles. Sizes are
/// as even as the family allows, since a small tile is as slow as a much larger one.
pub(crate) fn split(pixels: usize, nr: usize) -> [(usize, usize); 3] {
    let whole = if nr > DENSE_NR { pixels / nr } else { 0 };
    let rest = pixels - whole * nr;
    let tiles = rest.div_ceil(nr.min(DENSE_NR));
    let (size, larger) = (rest / tiles.max(1), rest % tiles.max(1));
    [(nr, whole), (size + 1, larger), (size, tiles - larger)]
}

/// An evenly spaced stretch of the reduction, which is never empty.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Segment {
    /// Its distance from each pixel's input offset.
    pub input: usize,
    /// Its first row in the panel.
    pub row: usize,
    pub len: usize,
}

/// One panel of weights times any number of pixels.
pub(crate) struct Product<'a> {
    pub input: &'a [f32],
    /// The distance in the input between the values of a segment.
    pub input_step: usize,
    pub pixels: &'a Pixels,
    pub segments: &'a [Segment],
    /// Rows of `channels` weights, each padded to whole vectors.
    pub panel: &'a [f32],
    /// The weights that come next. They are prefetched at an even pace while this product runs.
    pub upcoming: &'a [f32],
    /// Activations that are needed soon, which are prefetched likewise.
    pub ahead: Range<*const f32>,
    /// At most `mr`.
    pub channels: usize,
    /// Added to the sums. As wide as a row of the panel.
    pub bias: Option<&'a [f32]>,
    /// Whether the sums are added to the output, or replace it.
    pub accumulate: bool,
    pub clamp: Option<Clamp>,
    pub output: Disjoint<'a>,
}

impl Kernel {
    pub(crate) fn multiply(self, product: &Product) {
        static ZEROS: [f32; MAX_VECTORS * LINE] = [0.0; _];
        let Product { pixels, segments, channels, .. } = *product;
        let lanes = self.lanes();
        let width = (channels + lanes - 1) & !(lanes - 1);
        let mut depth = 0;
        for segment in segments {
            let last = segment.input + (segment.len - 1) * product.input_step;
            assert!(segment.len > 0 && pixels.farthest.input + last < product.input.len());
            assert!((segment.row + segment.len) * width <= product.panel.len());
            depth += segment.len;
        }
        let runs = split(pixels.list.len(), self.tile.nr);
        let rows = (runs[0].1 + runs[1].1 + runs[2].1) * depth;
        let mut call = Call {
            input: product.input.as_ptr(),
            input_step: product.input_step,
            segments,
            panel: product.panel.as_ptr(),
            prefetches: product.prefetches(rows, streams(width)),
            last_lanes: channels + lanes - width,
            bias: product.bias.unwrap_or(&ZEROS)[..width].as_ptr(),
            accumulate: product.accumulate,
            clamp: product.clamp,
            output: product.output.pointer(pixels.farthest.output + channels),
        };
        let routines = &self.routines.tiles[(width >> lanes.ilog2()) - 1];
        let mut rest = &pixels.list[..];
        for (nr, tiles) in runs.into_iter().filter(|run| run.1 > 0) {
            let routine = routines[nr - 1].expect("a tile within an existing one exists");
            let run;
            (run, rest) = rest.split_at(nr * tiles);
            // SAFETY: the kernel proves that the CPU runs it, and every reach was checked above.
            unsafe { routine(&mut call, run) };
        }
    }
}

/// The prefetches for each row of a panel. A narrow tile has few instruction slots to spare, and
/// the narrowest use memory too slowly to outrun the hardware's own prefetcher.
const fn streams(width: usize) -> usize {
    match width {
        _ if !CAN_PREFETCH => 0,
        ..16 => 0,
        16..48 => 1,
        _ => 2,
    }
}

/// Whether a tile of that width prefetches at all.
pub(crate) const fn prefetches(width: usize) -> bool {
    streams(width) > 0
}

impl Product<'_> {
    /// Shares the streams between the upcoming weights and the activations ahead.
    fn prefetches(&self, rows: usize, streams: usize) -> [Pace; 2] {
        let (weights, ahead) = (self.upcoming, self.ahead.clone());
        let stretches = match streams {
            0 => return [Pace { next: std::ptr::null(), step_bytes: 0 }; 2],
            1 if size_of_val(weights) < ahead.end.addr() - ahead.start.addr() => {
                [ahead, weights.as_ptr_range()]
            }
            2 if weights.len() > rows * LINE => {
                <[_; 2]>::from(weights.split_at(weights.len() / 2)).map(<[f32]>::as_ptr_range)
            }
            _ => [weights.as_ptr_range(), ahead],
        };
        stretches.map(|stretch| Pace::new(stretch, rows))
    }
}

/// Spreads the prefetching of a stretch of memory over a number of steps.
#[derive(Clone, Copy)]
struct Pace {
    next: *const u8,
    step_bytes: usize,
}

impl Pace {
    fn new(Range { start, end }: Range<*const f32>, steps: usize) -> Self {
        let bytes = end.addr() - start.addr();
        Self { next: start.cast(), step_bytes: bytes.div_ceil(steps.max(1)).min(LINE_BYTES) }
    }

    #[inline(always)]
    fn prefetch(&mut self) {
        prefetch(self.next, Level::L2);
        self.next = self.next.wrapping_add(self.step_bytes);
    }
}

pub(super) struct Call<'a> {
    input: *const f32,
    input_step: usize,
    segments: &'a [Segment],
    panel: *const f32,
    prefetches: [Pace; 2],
    /// The channels in the last vector.
    last_lanes: usize,
    bias: *const f32,
    accumulate: bool,
    clamp: Option<Clamp>,
    output: *mut f32,
}

type Routine = unsafe fn(&mut Call, &[Pixel]);
pub(super) type Table = [[Option<Routine>; MAX_NR]; MAX_VECTORS];

pub(super) const fn table<V: Vectors>() -> Table {
    const fn row<V: Vectors, const MV: usize>() -> [Option<Routine>; MAX_NR] {
        let mut row: [Option<Routine>; MAX_NR] = [None; MAX_NR];
        macro_rules! instances {
            ($($nr:literal)*) => {$(if exists(V::ISA, MV, $nr) { row[$nr - 1] = Some(routine::<V, MV, $nr>) })*};
        }
        instances!(1 2 3 4 5 6 7 8 12 16 20);
        row
    }
    [row::<V, 1>(), row::<V, 2>(), row::<V, 3>(), row::<V, 4>(), row::<V, 5>(), row::<V, 6>()]
}

#[inline(never)]
unsafe fn routine<V: Vectors, const MV: usize, const NR: usize>(call: &mut Call, pixels: &[Pixel]) {
    // SAFETY: `multiply` checked the call.
    unsafe {
        V::enter(
            #[inline(always)]
            move |v| {
                for tile in pixels.as_chunks::<NR>().0 {
                    let sums = reduce::<V, MV, NR>(v, call, tile);
                    store(v, call, tile, sums);
                }
            },
        );
    }
}

#[inline(always)]
unsafe fn reduce<V: Vectors, const MV: usize, const NR: usize>(
    v: V,
    call: &mut Call,
    tile: &[Pixel; NR],
) -> [[V::Vector; MV]; NR] {
    // SAFETY: `multiply` checked the bias, and each segment against the input and the panel.
    unsafe {
        let mut sums = [[v.splat(0.0); MV]; NR];
        let (mut prefetches, input_step) = (call.prefetches, call.input_step);
        let mut inputs = [call.input; NR];
        for n in 0..NR {
            inputs[n] = inputs[n].add(tile[n].input);
        }
        for segment in call.segments {
            let mut row = call.panel.add(segment.row * MV * V::LANES);
            let (mut k, end) = (segment.input, row.add(segment.len * MV * V::LANES));
            while row != end {
                let weights: [V::Vector; MV] = v.load_row(row);
                row = row.add(MV * V::LANES);
                for pace in &mut prefetches[..streams(MV * V::LANES)] {
                    pace.prefetch();
                }
                unroll!(n in NR => {
                    let input = v.splat(*inputs[n].add(k));
                    for m in 0..MV {
                        sums[n][m] = v.mul_add(input, weights[m], sums[n][m]);
                    }
                });
                k = k.wrapping_add(input_step);
            }
        }
        for stream in 0..streams(MV * V::LANES) {
            call.prefetches[stream].next = prefetches[stream].next;
        }
        sums
    }
}

#[inline(always)]
unsafe fn store<V: Vectors, const MV: usize, const NR: usize>(
    v: V,
    call: &Call,
    tile: &[Pixel; NR],
    mut sums: [[V::Vector; MV]; NR],
) {
    let (output, last_lanes, last) = (call.output, v.first(call.last_lanes), MV - 1);
    // Without cheap masks, part of a vector takes too much code to unroll, so it works on a copy.
    let is_masked = |m: usize| V::LANES == LINE && m == last;
    let is_ragged = V::LANES < LINE && call.last_lanes < V::LANES;
    // SAFETY: `multiply` checked that every pixel's channels lie in the output.
    unsafe {
        let bias: [V::Vector; MV] = v.load_row(call.bias);
        let mut lasts = [v.splat(0.0); NR];
        unroll!(n in NR => {
            for m in 0..MV {
                sums[n][m] = v.add(sums[n][m], bias[m]);
            }
            lasts[n] = sums[n][last];
        });
        if is_ragged {
            for (pixel, mut sum) in tile.iter().zip(std::hint::black_box(lasts)) {
                let at = output.add(pixel.output + last * V::LANES);
                if call.accumulate {
                    sum = v.add(sum, v.load_lanes(at, last_lanes));
                }
                if let Some(clamp) = call.clamp {
                    sum = v.clamp(sum, splat_clamp(v, clamp));
                }
                v.store_lanes(at, last_lanes, sum);
            }
        }
        // Adding last keeps each block's rounding errors apart from the earlier blocks' sum.
        if call.accumulate {
            unroll!(n in NR => {
                for m in 0..MV {
                    let at = output.add(tile[n].output + m * V::LANES);
                    if is_masked(m) {
                        sums[n][m] = v.add(sums[n][m], v.load_lanes(at, last_lanes));
                    } else if m < last || !is_ragged {
                        sums[n][m] = v.add(sums[n][m], v.load(at));
                    }
                }
            });
        }
        if let Some(clamp) = call.clamp {
            let limits = splat_clamp(v, clamp);
            unroll!(n in NR => {
                for m in 0..MV {
                    sums[n][m] = v.clamp(sums[n][m], limits);
                }
            });
        }
        unroll!(n in NR => {
            for m in 0..MV {
                let at = output.add(tile[n].output + m * V::LANES);
                if is_masked(m) {
                    v.store_lanes(at, last_lanes, sums[n][m]);
                } else if m < last || !is_ragged {
                    v.store(at, sums[n][m]);
                }
            }
        });
    }
}
