//! The few vector operations that the kernels are written in, over pulp's instruction sets.

#![allow(unsafe_code)]

use bytemuck::cast;
use pulp::{MemMask, Simd, WithSimd};

use super::Isa;

/// Proof that the CPU runs an instruction set, and the operations on its vectors of `f32`.
///
/// Everything here must inline into [`Vectors::enter`], which alone enables the CPU's features.
pub(crate) trait Vectors: Copy + 'static {
    type Simd: Simd<f32s = Self::Vector>;
    type Vector: bytemuck::Pod;

    const ISA: Isa;
    const LANES: usize = Self::ISA.lanes();

    fn is_available() -> bool;

    /// # Safety
    /// The instruction set is available.
    unsafe fn new() -> Self;

    fn simd(self) -> Self::Simd;

    /// Runs `body`, which must be `#[inline(always)]`, with the instruction set enabled.
    ///
    /// # Safety
    /// The instruction set is available.
    #[inline(always)]
    unsafe fn enter<R>(body: impl FnOnce(Self) -> R) -> R {
        struct Body<F, V>(F, V);
        impl<R, V, F: FnOnce(V) -> R> WithSimd for Body<F, V> {
            type Output = R;

            // pulp would widen its 128-bit token here, so the body keeps its own.
            #[inline(always)]
            fn with_simd<S: Simd>(self, _: S) -> R {
                (self.0)(self.1)
            }
        }
        // SAFETY: the caller's promise.
        let vectors = unsafe { Self::new() };
        vectors.simd().vectorize(Body(body, vectors))
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Self::Vector {
        self.simd().splat_f32s(value)
    }

    #[inline(always)]
    fn constant(self, constant: &Constant) -> Self::Vector {
        cfg_select! {
            // V8 builds a constant vector from integers at every use, so this must stay a load.
            target_feature = "simd128" => {
                // SAFETY: a constant has the size and the alignment of a vector.
                cast(unsafe { std::ptr::from_ref(constant).cast::<std::arch::wasm32::v128>().read_volatile() })
            }
            _ => self.splat(constant.0[0]),
        }
    }

    #[inline(always)]
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        self.simd().add_f32s(a, b)
    }

    #[inline(always)]
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        self.simd().sub_f32s(a, b)
    }

    #[inline(always)]
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        self.simd().mul_f32s(a, b)
    }

    /// `a·b + c`, fused where the CPU can. Elsewhere pulp would emulate the fusion lane by lane.
    #[inline(always)]
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector {
        if Self::ISA.has_fma() {
            self.simd().mul_add_e_f32s(a, b, c)
        } else {
            self.add(self.mul(a, b), c)
        }
    }

    /// Passes NaN on, which `min` and `max` do only on some CPUs.
    #[inline(always)]
    fn clamp(self, value: Self::Vector, [min, max]: [Self::Vector; 2]) -> Self::Vector {
        let simd = self.simd();
        match Self::ISA {
            // Where either operand is NaN, x86 gives the second, and Arm a NaN.
            Isa::Avx512 | Isa::Avx2 | Isa::Fma128 | Isa::Sse | Isa::Neon => {
                simd.min_f32s(max, simd.max_f32s(min, value))
            }
            // With relaxed SIMD, LLVM would turn these into instructions that may drop a NaN.
            #[cfg(all(target_feature = "simd128", not(target_feature = "relaxed-simd")))]
            Isa::Simd128 => {
                use std::arch::wasm32::{f32x4_pmax, f32x4_pmin};
                cast(f32x4_pmin(f32x4_pmax(cast(value), cast(min)), cast(max)))
            }
            _ => {
                let raised = simd.select_f32s(simd.less_than_f32s(value, min), min, value);
                simd.select_f32s(simd.less_than_f32s(max, raised), max, raised)
            }
        }
    }

    /// Gives each lane the value of the lane that `sources` names for it.
    #[inline(always)]
    fn permute(self, value: Self::Vector, sources: &[u32; 16]) -> Self::Vector {
        let mut permuted = value;
        let values: &[f32] = bytemuck::cast_slice(std::slice::from_ref(&value));
        let lanes: &mut [f32] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut permuted));
        lanes
            .iter_mut()
            .zip(sources)
            .for_each(|(lane, &source)| *lane = values[source as usize % Self::LANES]);
        permuted
    }

    #[inline(always)]
    fn sum(self, value: Self::Vector) -> f32 {
        self.simd().reduce_sum_f32s(value)
    }

    /// # Safety
    /// `LANES` values can be read at `from`.
    #[inline(always)]
    unsafe fn load(self, from: *const f32) -> Self::Vector {
        // SAFETY: the caller's promise.
        unsafe { from.cast::<Self::Vector>().read_unaligned() }
    }

    /// # Safety
    /// `N` vectors can be read at `from`.
    #[inline(always)]
    unsafe fn load_row<const N: usize>(self, from: *const f32) -> [Self::Vector; N] {
        let mut row = [self.splat(0.0); N];
        for (index, vector) in row.iter_mut().enumerate() {
            // SAFETY: the caller's promise.
            *vector = unsafe { self.load(from.add(index * Self::LANES)) };
        }
        row
    }

    /// # Safety
    /// `LANES` values can be written at `to`.
    #[inline(always)]
    unsafe fn store(self, to: *mut f32, value: Self::Vector) {
        // SAFETY: the caller's promise.
        unsafe { to.cast::<Self::Vector>().write_unaligned(value) }
    }

    /// The first `count` lanes of a vector, at most `LANES`.
    #[inline(always)]
    fn first(self, count: usize) -> Lanes<Self> {
        Lanes { count, mask: self.simd().mask_between_m32s(0, count as u32).mask() }
    }

    /// Loads some lanes, and zeros after them.
    ///
    /// # Safety
    /// That many values can be read at `from`.
    #[inline(always)]
    unsafe fn load_lanes(
        self,
        from: *const f32,
        Lanes { count, mask }: Lanes<Self>,
    ) -> Self::Vector {
        // SAFETY: each branch reads `count` values.
        unsafe {
            if Self::LANES > 4 {
                self.simd().mask_load_ptr_f32s(MemMask::new(mask), from)
            } else if count == Self::LANES {
                self.load(from)
            } else {
                let lane = |lane: usize| if lane < count { *from.add(lane) } else { 0.0 };
                self.load([lane(0), lane(1), lane(2), 0.0].as_ptr())
            }
        }
    }

    /// Loads some lanes, or all of them.
    ///
    /// # Safety
    /// That many values can be read at `from`.
    #[inline(always)]
    unsafe fn load_some(self, from: *const f32, lanes: Option<Lanes<Self>>) -> Self::Vector {
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(lanes) = lanes { self.load_lanes(from, lanes) } else { self.load(from) }
        }
    }

    /// Stores some lanes.
    ///
    /// # Safety
    /// That many values can be written at `to`.
    #[inline(always)]
    unsafe fn store_lanes(
        self,
        to: *mut f32,
        Lanes { count, mask }: Lanes<Self>,
        value: Self::Vector,
    ) {
        // SAFETY: each branch writes `count` values.
        unsafe {
            let store_few = |to: *mut f32, count: usize, values: [f32; 4]| {
                for (lane, value) in values.into_iter().enumerate().take(3) {
                    if lane < count {
                        *to.add(lane) = value;
                    }
                }
            };
            if Self::LANES == 16 {
                self.simd().mask_store_ptr_f32s(MemMask::new(mask), to, value);
            } else if count == Self::LANES {
                self.store(to, value);
            } else if Self::LANES == 4 {
                store_few(to, count, cast(value));
            } else {
                // AVX2's masked store is microcoded on AMD, and far slower than these.
                let [low, high]: [[f32; 4]; 2] = cast(value);
                if count < 4 {
                    store_few(to, count, low);
                } else {
                    to.cast::<[f32; 4]>().write(low);
                    store_few(to.add(4), count - 4, high);
                }
            }
        }
    }
}

/// A value that is known when compiling, in each lane of a 128-bit vector.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(crate) struct Constant([f32; 4]);

impl Constant {
    pub const fn new(value: f32) -> Self {
        Self([value; 4])
    }
}

/// The first lanes of a vector. It holds bare mask bits, because pulp's own masks load and store
/// through a call.
#[derive(Clone, Copy)]
pub(crate) struct Lanes<V: Vectors> {
    count: usize,
    mask: <V::Simd as Simd>::m32s,
}

macro_rules! vectors {
    ($name:ident, $simd:ty, $available:expr, $new:expr $(, $special:item)*) => {
        #[derive(Clone, Copy)]
        pub(super) struct $name($simd);

        impl Vectors for $name {
            type Simd = $simd;
            type Vector = <$simd as Simd>::f32s;

            const ISA: Isa = Isa::$name;

            fn is_available() -> bool {
                $available
            }

            #[inline(always)]
            #[allow(unused_unsafe)]
            unsafe fn new() -> Self {
                // SAFETY: the caller's promise.
                Self(unsafe { $new })
            }

            #[inline(always)]
            fn simd(self) -> $simd {
                self.0
            }

            $($special)*
        }
    };
    ($name:ident, $simd:ty $(; $special:item)*) => {
        vectors!($name, $simd, <$simd>::is_available(), <$simd>::new_unchecked() $(, $special)*);
    };
}

#[cfg(target_arch = "x86_64")]
vectors!(Avx512, pulp::x86::V4;
    #[inline(always)]
    fn permute(self, value: Self::Vector, sources: &[u32; 16]) -> Self::Vector {
        cast(self.0.avx512f._mm512_permutexvar_ps(cast(*sources), cast(value)))
    }
);
#[cfg(target_arch = "x86_64")]
vectors!(Avx2, pulp::x86::V3;
    #[inline(always)]
    fn permute(self, value: Self::Vector, sources: &[u32; 16]) -> Self::Vector {
        let [sources, _]: [[u32; 8]; 2] = cast(*sources);
        cast(self.0.avx2._mm256_permutevar8x32_ps(cast(value), cast(sources)))
    }
);
#[cfg(target_arch = "x86_64")]
vectors!(Fma128, pulp::x86::V3_128b, Avx2::is_available(), pulp::x86::V3_128b(Avx2::new().0));
#[cfg(target_arch = "x86_64")]
vectors!(Sse, pulp::x86::V2);
#[cfg(target_arch = "aarch64")]
vectors!(Neon, pulp::aarch64::Neon);
#[cfg(all(target_arch = "wasm32", target_feature = "relaxed-simd"))]
vectors!(RelaxedSimd, pulp::wasm::RelaxedSimd);
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
vectors!(Simd128, pulp::wasm::Simd128);
#[cfg(not(target_feature = "simd128"))]
vectors!(Portable, pulp::Scalar128b, true, pulp::Scalar128b);
