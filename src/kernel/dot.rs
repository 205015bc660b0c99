//! The loop for filters so few that they would leave most of the register tile's lanes idle. Its
//! vectors run along the reduction, and each output is the sum of one vector's lanes.

use super::tile::{Pixel, Product};
use super::{Kernel, unroll};
use crate::Clamp;
use crate::parallel::even_part;
use crate::simd::{Lanes, Vectors};

/// The filters that share each load of the input. With four pixels, they fill sixteen registers.
const FILTERS: usize = 3;

type Routine = unsafe fn(&Product, Filters, *mut f32);
pub(super) type Table = [Routine; FILTERS];

/// The first filter of a call, and the length of each.
#[derive(Clone, Copy)]
pub(super) struct Filters {
    first: usize,
    len: usize,
}

impl Kernel {
    /// [`multiply`](Self::multiply) for a transposed panel: one filter of `len` weights after another.
    pub(crate) fn dot(self, product: &Product, len: usize) {
        let Product { input, pixels, channels, .. } = *product;
        assert!(product.input_step == 1 && channels * len <= product.panel.len());
        for segment in product.segments {
            assert!(pixels.farthest().input + segment.input + segment.len <= input.len());
            assert!(segment.row + segment.len <= len);
        }
        let output = product.output.pointer(pixels.farthest().output + channels);
        let calls = channels.div_ceil(FILTERS);
        for part in (0..calls).map(|call| even_part(channels, calls, call)) {
            let filters = Filters { first: part.start, len };
            // SAFETY: the kernel proves that the CPU runs it, and every reach was checked above.
            unsafe { self.routines.dot[part.len() - 1](product, filters, output) };
        }
    }
}

pub(super) const fn table<V: Vectors>() -> Table {
    [routine::<V, 1, 8>, routine::<V, 2, 4>, routine::<V, 3, 4>]
}

#[inline(never)]
unsafe fn routine<V: Vectors, const MR: usize, const NR: usize>(
    product: &Product,
    filters: Filters,
    output: *mut f32,
) {
    let bias: [f32; MR] =
        std::array::from_fn(|m| product.bias.map_or(0.0, |bias| bias[filters.first + m]));
    let Product { accumulate, clamp, .. } = *product;
    // SAFETY: `dot` checked every pixel's input and output.
    unsafe {
        V::enter(
            #[inline(always)]
            move |v| {
                for tile in product.pixels.list().chunks(NR) {
                    for (pixel, sums) in
                        tile.iter().zip(&reduce::<V, MR, NR>(v, product, filters, tile))
                    {
                        for m in 0..MR {
                            let at = output.add(pixel.output + filters.first + m);
                            let sum = sums[m] + bias[m] + if accumulate { *at } else { 0.0 };
                            *at = clamp.map_or(sum, |Clamp { min, max }| sum.clamp(min, max));
                        }
                    }
                }
            },
        );
    }
}

/// A tile that lacks pixels repeats its last.
#[inline(always)]
unsafe fn reduce<V: Vectors, const MR: usize, const NR: usize>(
    v: V,
    product: &Product,
    filters: Filters,
    tile: &[Pixel],
) -> [[f32; MR]; NR] {
    // SAFETY: `dot` checked each segment against the input and the filters.
    unsafe {
        let mut inputs = [product.input.as_ptr(); NR];
        unroll!(n in NR => { inputs[n] = inputs[n].add(tile[n.min(tile.len() - 1)].input); });
        let mut sums = [[v.splat(0.0); MR]; NR];
        for segment in product.segments {
            let rest = segment.len % V::LANES;
            let weights = product.panel.as_ptr().add(filters.first * filters.len + segment.row);
            for k in (0..segment.len - rest).step_by(V::LANES) {
                step(
                    v,
                    &mut sums,
                    (&inputs, segment.input + k),
                    (weights.add(k), filters.len),
                    None,
                );
            }
            if rest > 0 {
                let (k, lanes) = (segment.len - rest, Some(v.first(rest)));
                step(
                    v,
                    &mut sums,
                    (&inputs, segment.input + k),
                    (weights.add(k), filters.len),
                    lanes,
                );
            }
        }
        let mut totals = [[0.0; MR]; NR];
        unroll!(n in NR => {
            unroll!(m in MR => { totals[n][m] = v.sum(sums[n][m]); });
        });
        totals
    }
}

#[inline(always)]
unsafe fn step<V: Vectors, const MR: usize, const NR: usize>(
    v: V,
    sums: &mut [[V::Vector; MR]; NR],
    (inputs, offset): (&[*const f32; NR], usize),
    (filters, len): (*const f32, usize),
    lanes: Option<Lanes<V>>,
) {
    let mut weights = [v.splat(0.0); MR];
    // SAFETY: the caller's promise.
    unsafe {
        unroll!(m in MR => { weights[m] = v.load_some(filters.add(m * len), lanes); });
        unroll!(n in NR => {
            let input = v.load_some(inputs[n].add(offset), lanes);
            for m in 0..MR {
                sums[n][m] = v.mul_add(input, weights[m], sums[n][m]);
            }
        });
    }
}
