//! The depthwise loop, which cannot use the register tile: no input is shared between channels,
//! so there is nothing to broadcast.
//!
//! It keeps one vector of channels for `nr` outputs of a row in registers, and slides along the
//! input, so that each loaded column serves every tap that overlaps it. It also takes groups that
//! are narrower than a vector, by spreading one input channel at a time over its group's lanes.

use super::{Kernel, splat_clamp, unroll};
use crate::Clamp;
use crate::parallel::{Disjoint, blocks};
use crate::simd::{Isa, Lanes, Level, Vectors, prefetch};
use crate::tensor::LINE;

/// The numbers of outputs that a tile can hold. Planes are mostly 7·2ⁿ or 2ⁿ wide.
pub(crate) const WIDTHS: [usize; 3] = [4, 7, 8];

/// The channels that go down the rows together: a few cache lines of each pixel.
pub(crate) const CHUNK_CHANNELS: usize = 64;

/// Adjacent taps that share their loads, and the columns between two outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    pub taps: usize,
    pub stride: usize,
}

impl Window {
    /// Shares nothing, and so fits any kernel, stride and number of channels.
    pub const SINGLE: Self = Self { taps: 1, stride: 1 };

    /// The windows that are compiled, the best first.
    pub const ALL: [Self; 7] = {
        const fn window(taps: usize, stride: usize) -> Window {
            Window { taps, stride }
        }
        [
            window(7, 1),
            window(7, 2),
            window(5, 1),
            window(5, 2),
            window(3, 1),
            window(3, 2),
            Self::SINGLE,
        ]
    };

    /// The input columns under `outputs` outputs.
    pub const fn columns(self, outputs: usize) -> usize {
        (outputs - 1) * self.stride + self.taps
    }
}

/// Whether an instruction set has loops for groups that fill part of a vector. Where vectors have
/// four lanes, nearly every group fills whole ones, and suits the register tile.
pub(crate) const fn mixes_lanes(isa: Isa, window: Window) -> bool {
    isa.lanes() > 4 && window.taps <= 3
}

/// The first lane of each lane's group.
#[inline(always)]
pub(super) fn leaders(group: usize) -> [u32; LINE] {
    std::array::from_fn(|lane| (lane & !(group - 1)) as u32)
}

/// One window's worth of taps from one row of the kernel.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Strip {
    /// The offset of its first column inside the image.
    pub input: usize,
    /// A bit for each of its columns that lies inside the image.
    pub columns: u32,
    /// The offset of its first tap in a block of weights.
    pub weights: usize,
    /// The input channel that it reads, within each group.
    pub member: u32,
}

/// One column of tiles.
pub(crate) struct Slide<'a> {
    pub window: Window,
    pub input: &'a [f32],
    /// Whole windows, and then the taps that are left over, as [`Window::SINGLE`].
    pub strips: [&'a [Strip]; 2],
    /// The distance between columns, in the input and in the output.
    pub column_steps: [usize; 2],
    /// The distance between rows of outputs, in the input and in the output.
    pub row_steps: [usize; 2],
    pub rows: usize,
    /// At most `nr`.
    pub outputs: usize,
    /// Fewer than a vector need [`Window::SINGLE`].
    pub channels: usize,
    /// The channels of a group: 1, unless the instruction set [`mixes_lanes`].
    pub group: usize,
    /// A block for each vector of channels: the bias, then the taps. The last vector is moved back
    /// to end at the last channel, so that it is whole.
    pub weights: &'a [f32],
    pub block_len: usize,
    pub clamp: Option<Clamp>,
    pub output: Disjoint<'a>,
}

impl Kernel {
    pub(crate) fn slide(self, slide: &Slide) {
        let Slide { window, column_steps, row_steps, rows, outputs, channels, .. } = *slide;
        let lanes = self.lanes();
        // Whole vectors need no masks, which a wider window's loop for leftover taps does without.
        if window == Window::SINGLE && channels >= lanes {
            let (window, strips) = (Window { taps: 3, stride: 1 }, [&[], slide.strips[0]]);
            return self.slide(&Slide { window, strips, ..*slide });
        }
        assert!(rows > 0 && (1..=self.tile.nr).contains(&outputs));
        assert!(channels >= lanes || window == Window::SINGLE);
        assert!(((channels + lanes - 1) >> lanes.ilog2()) * slide.block_len <= slide.weights.len());
        assert!(lanes <= slide.block_len);
        for (strips, taps, stride) in
            [(slide.strips[0], window.taps, 1), (slide.strips[1], 1, window.stride)]
        {
            for strip in strips {
                let last_column =
                    (strip.columns.count_ones() as usize - 1) * stride * column_steps[0];
                assert!(
                    strip.input + (rows - 1) * row_steps[0] + last_column + channels
                        <= slide.input.len()
                );
                assert!(strip.weights + taps * lanes <= slide.block_len);
            }
        }
        let output = slide
            .output
            .pointer((rows - 1) * row_steps[1] + (outputs - 1) * column_steps[1] + channels);
        let width =
            WIDTHS.iter().position(|&nr| nr == self.tile.nr).expect("the config was checked");
        let window =
            Window::ALL.iter().position(|&it| it == window).expect("the window is compiled");
        let routine = self.routines.depthwise[usize::from(slide.group > 1)][width][window]
            .expect("the config was checked");
        // SAFETY: the kernel proves that the CPU runs it, and every reach was checked above.
        unsafe { routine(slide, output) };
    }
}

type Routine = unsafe fn(&Slide, *mut f32);
/// By whether groups mix lanes, then by width, then by window.
pub(super) type Table = [[Row; WIDTHS.len()]; 2];
type Row = [Option<Routine>; Window::ALL.len()];

pub(super) const fn table<V: Vectors>() -> Table {
    const fn row<V: Vectors, const NR: usize, const MIXED: bool>() -> Row {
        let mut row: Row = [None; _];
        macro_rules! instances {
            ($($i:literal)*) => {$(if !MIXED || mixes_lanes(V::ISA, Window::ALL[$i]) {
                row[$i] = Some(routine::<V, NR, { Window::ALL[$i].taps }, { Window::ALL[$i].stride }, MIXED>);
            })*};
        }
        instances!(0 1 2 3 4 5 6);
        row
    }
    const fn rows<V: Vectors, const MIXED: bool>() -> [Row; WIDTHS.len()] {
        [
            row::<V, { WIDTHS[0] }, MIXED>(),
            row::<V, { WIDTHS[1] }, MIXED>(),
            row::<V, { WIDTHS[2] }, MIXED>(),
        ]
    }
    [rows::<V, false>(), rows::<V, true>()]
}

#[inline(never)]
unsafe fn routine<
    V: Vectors,
    const NR: usize,
    const TAPS: usize,
    const STRIDE: usize,
    const MIXED: bool,
>(
    slide: &Slide,
    output: *mut f32,
) {
    // SAFETY: `slide` checked the call.
    unsafe {
        V::enter(
            #[inline(always)]
            move |v| tiles::<V, NR, TAPS, STRIDE, MIXED>(v, slide, output),
        )
    }
}

#[inline(always)]
unsafe fn tiles<
    V: Vectors,
    const NR: usize,
    const TAPS: usize,
    const STRIDE: usize,
    const MIXED: bool,
>(
    v: V,
    slide: &Slide,
    output: *mut f32,
) {
    let Slide {
        input,
        strips,
        column_steps,
        row_steps,
        rows,
        channels,
        outputs,
        weights,
        block_len,
        clamp,
        ..
    } = *slide;
    let lanes = v.first(channels.min(V::LANES));
    let leaders = leaders(slide.group);
    // SAFETY: `slide` checked the weights, and the last row's last channel of every column.
    unsafe {
        // Going down the rows finds most of a tile's input in L1, from the tile above.
        for chunk in blocks(0..channels.div_ceil(V::LANES), CHUNK_CHANNELS / V::LANES) {
            let next_chunk = if chunk.end * V::LANES < channels {
                CHUNK_CHANNELS
            } else {
                column_steps[0].wrapping_mul(NR * STRIDE).wrapping_sub(chunk.start * V::LANES)
            };
            for row in 0..rows {
                // To the tile that comes next: the one below, or the top of the next chunk or column.
                let ahead = if row + 1 < rows {
                    row_steps[0]
                } else {
                    next_chunk.wrapping_sub(row * row_steps[0])
                };
                for block in chunk.clone() {
                    let channel = (block * V::LANES).min(channels.saturating_sub(V::LANES));
                    let weights = weights.as_ptr().add(block * block_len);
                    let input = input.as_ptr().wrapping_add(row * row_steps[0] + channel);
                    let mut sums = [v.load(weights); NR];
                    sweep::<V, NR, TAPS, STRIDE, MIXED>(
                        v,
                        &mut sums,
                        (strips[0], &leaders),
                        weights,
                        (input, [column_steps[0], ahead]),
                        (TAPS == 1).then_some(lanes),
                    );
                    if TAPS > 1 {
                        sweep::<V, NR, 1, 1, MIXED>(
                            v,
                            &mut sums,
                            (strips[1], &leaders),
                            weights,
                            (input, [column_steps[0].wrapping_mul(STRIDE), ahead]),
                            None,
                        );
                    }
                    if let Some(clamp) = clamp {
                        let limits = splat_clamp(v, clamp);
                        for sum in &mut sums {
                            *sum = v.clamp(*sum, limits);
                        }
                    }
                    let mut at = output.add(row * row_steps[1] + channel);
                    unroll!(n in NR => {
                        if n < outputs {
                            if TAPS == 1 { v.store_lanes(at, lanes, sums[n]) } else { v.store(at, sums[n]) }
                            at = at.wrapping_add(column_steps[1]);
                        }
                    });
                    let _ = at;
                }
            }
        }
    }
}

/// Adds some strips to the sums. Columns in the padding are skipped, by branches that never change
/// within a call.
#[inline(always)]
unsafe fn sweep<
    V: Vectors,
    const NR: usize,
    const TAPS: usize,
    const STRIDE: usize,
    const MIXED: bool,
>(
    v: V,
    sums: &mut [V::Vector; NR],
    (strips, leaders): (&[Strip], &[u32; LINE]),
    weights: *const f32,
    (input, [step, ahead]): (*const f32, [usize; 2]),
    lanes: Option<Lanes<V>>,
) {
    for strip in strips {
        // SAFETY: `slide` checked the strip's taps.
        let taps: [V::Vector; TAPS] = unsafe { v.load_row(weights.add(strip.weights)) };
        let mut input = input.wrapping_add(strip.input);
        let mut sources = *leaders;
        sources.iter_mut().for_each(|source| *source += strip.member);
        // Spelled out, because the compiler gives up on unrolling a loop of this size.
        macro_rules! columns {
            ($($column:literal)*) => {$(
                let column: usize = $column;
                let is_read = const { $column < Window { taps: TAPS, stride: STRIDE }.columns(NR) };
                if is_read && strip.columns & (1 << column) != 0 {
                    // SAFETY: `slide` checked the columns that are inside the image.
                    let value = unsafe { v.load_some(input, lanes) };
                    let value = if MIXED { v.permute(value, &sources) } else { value };
                    // No hardware prefetcher follows a tile down the rows. Groups have no slots to spare.
                    if !MIXED {
                        prefetch(input.wrapping_add(ahead).cast(), Level::L1);
                    }
                    input = input.wrapping_add(step);
                    for n in 0..NR {
                        let tap = column.wrapping_sub(n * STRIDE);
                        if tap < TAPS {
                            sums[n] = v.mul_add(value, taps[tap], sums[n]);
                        }
                    }
                }
            )*};
        }
        const { assert!(Window { taps: TAPS, stride: STRIDE }.columns(NR) <= 21) };
        columns!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20);
        let _ = input;
    }
}
