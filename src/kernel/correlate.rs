//! The loop of a depthwise layer's weight gradient: each channel's input against its own gradient.

use super::Kernel;
use super::depthwise::{Window, leaders, mixes_lanes};
use super::tile::{Pixel, Pixels};
use crate::simd::{Lanes, Level, Vectors, prefetch};

/// The taps that are summed at once: a whole 3×3 kernel, which still fits sixteen registers.
pub(crate) const TAPS: usize = 9;

/// How many pixels ahead the loop prefetches. Of a pixel's taps, only the last is new to the cache.
const AHEAD: usize = 12;

pub(crate) struct Correlation<'a> {
    pub input: &'a [f32],
    pub gradient: &'a [f32],
    /// Their offsets in the input and in the gradient.
    pub pixels: &'a Pixels,
    /// At most [`TAPS`]: each one's distance from a pixel's input, and its place in the sums.
    pub taps: &'a [Pixel],
    pub channels: usize,
    /// The channels of a group, and the one of them whose input meets all of its gradients.
    pub group: usize,
    pub member: usize,
    /// Whether the gradient itself is added to the start of the sums.
    pub with_bias: bool,
}

type Routine = unsafe fn(&Correlation, *mut f32);
/// By whether groups mix lanes.
pub(super) type Table = [Option<Routine>; 2];

pub(super) const fn table<V: Vectors>() -> Table {
    [
        Some(routine::<V, false>),
        if mixes_lanes(V::ISA, Window::SINGLE) { Some(routine::<V, true>) } else { None },
    ]
}

impl Kernel {
    /// Adds to `sums`, whose rows are padded to whole vectors.
    pub(crate) fn correlate(self, correlation: &Correlation, sums: &mut [f32]) {
        let Correlation { input, gradient, pixels, taps, channels, .. } = *correlation;
        let (farthest, width) = (pixels.farthest(), channels.next_multiple_of(self.lanes()));
        assert!(taps.len() <= TAPS && width <= sums.len());
        assert!(
            farthest.output + channels <= gradient.len()
                && farthest.input + channels <= input.len()
        );
        assert!(taps.iter().all(|tap| farthest.input + tap.input + channels <= input.len()
            && tap.output + width <= sums.len()));
        let routine = self.routines.correlate[usize::from(correlation.group > 1)]
            .expect("the config was checked");
        // SAFETY: the kernel proves that the CPU runs it, and every reach was checked above.
        unsafe { routine(correlation, sums.as_mut_ptr()) };
    }
}

#[inline(never)]
unsafe fn routine<V: Vectors, const MIXED: bool>(correlation: &Correlation, sums: *mut f32) {
    let Correlation { taps, channels, .. } = *correlation;
    let rest = channels % V::LANES;
    // A tap that is missing reads the pixel itself, and its sum is dropped.
    let distances = std::array::from_fn(|tap| taps.get(tap).map_or(0, |tap| tap.input));
    // SAFETY: `correlate` checked every pixel's channels at each tap, and at no distance.
    unsafe {
        V::enter(
            #[inline(always)]
            move |v| {
                for channel in (0..channels - rest).step_by(V::LANES) {
                    add_vector::<V, MIXED>(v, correlation, distances, channel, None, sums);
                }
                if rest > 0 {
                    add_vector::<V, MIXED>(
                        v,
                        correlation,
                        distances,
                        channels - rest,
                        Some(v.first(rest)),
                        sums,
                    );
                }
            },
        );
    }
}

#[inline(always)]
unsafe fn add_vector<V: Vectors, const MIXED: bool>(
    v: V,
    &Correlation { input, gradient, pixels, taps, group, member, with_bias, .. }: &Correlation,
    distances: [usize; TAPS],
    channel: usize,
    lanes: Option<Lanes<V>>,
    sums: *mut f32,
) {
    let sources = leaders(group).map(|leader| leader + member as u32);
    let (mut products, mut total) = ([v.splat(0.0); TAPS], v.splat(0.0));
    // SAFETY: the caller's promise.
    unsafe {
        let (input, gradient, sums) =
            (input.as_ptr().add(channel), gradient.as_ptr().add(channel), sums.add(channel));
        let (list, newest) = (pixels.list(), taps.last().map_or(0, |tap| tap.input));
        for (index, pixel) in list.iter().enumerate() {
            if let Some(ahead) = list.get(index + AHEAD) {
                prefetch(gradient.add(ahead.output).cast(), Level::L1);
                prefetch(input.add(ahead.input + newest).cast(), Level::L1);
            }
            let gradient = v.load_some(gradient.add(pixel.output), lanes);
            for tap in 0..TAPS {
                let input = v.load_some(input.add(pixel.input + distances[tap]), lanes);
                let input = if MIXED { v.permute(input, &sources) } else { input };
                products[tap] = v.mul_add(input, gradient, products[tap]);
            }
            total = v.add(total, gradient);
        }
        for index in 0..TAPS {
            if let Some(tap) = taps.get(index) {
                v.store(sums.add(tap.output), v.add(v.load(sums.add(tap.output)), products[index]));
            }
        }
        if with_bias {
            v.store(sums, v.add(v.load(sums), total));
        }
    }
}
