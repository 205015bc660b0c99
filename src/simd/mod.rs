//! Instruction sets: their names, which of them this CPU runs, and the vectors that kernels use.

mod baseline;
mod vector;

pub(crate) use baseline::{CAN_PREFETCH, Level, prefetch, transpose_square};
pub(crate) use vector::{Constant, Lanes, Vectors};

use crate::named::named_enum;
use crate::{Error, Result};

named_enum! {
    /// An instruction set. Within a family of CPUs, the better one comes first.
    Isa, "instruction set" {
        /// x86 with 512-bit vectors.
        Avx512 = "avx512",
        /// x86 with 256-bit vectors and fused multiply-add.
        Avx2 = "avx2",
        /// x86 held to 128-bit vectors, with fused multiply-add: what relaxed SIMD compiles to.
        Fma128 = "fma128",
        /// x86 with 128-bit vectors and no fused multiply-add: what SIMD128 compiles to.
        Sse = "sse",
        /// 64-bit Arm.
        Neon = "neon",
        /// WebAssembly with fused multiply-add.
        RelaxedSimd = "relaxed-simd",
        /// WebAssembly with 128-bit vectors.
        Simd128 = "simd128",
        /// Plain Rust, for any CPU. Builds for WebAssembly with SIMD leave it out.
        Portable = "portable",
    }
}

/// Something that is built from the vector type of an instruction set.
pub(crate) trait PerIsa: Sized {
    fn of<V: Vectors>() -> Self;
}

impl Isa {
    /// The best instruction set that this CPU runs.
    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self::Portable)
    }

    pub(crate) fn available() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|isa| isa.is_available())
    }

    /// Whether this build has the instruction set, and this CPU runs it.
    pub fn is_available(self) -> bool {
        self.instantiate::<()>().is_ok()
    }

    /// The `f32`s in a vector.
    pub const fn lanes(self) -> usize {
        match self {
            Self::Avx512 => 16,
            Self::Avx2 => 8,
            _ => 4,
        }
    }

    /// Whether a multiplication and an addition are one instruction.
    pub const fn has_fma(self) -> bool {
        !matches!(self, Self::Sse | Self::Simd128 | Self::Portable)
    }

    pub(crate) const fn is_wasm(self) -> bool {
        matches!(self, Self::RelaxedSimd | Self::Simd128)
    }

    /// The vector registers of the CPU.
    pub(crate) fn registers(self) -> usize {
        match self {
            Self::Avx512 | Self::Neon => 32,
            Self::RelaxedSimd | Self::Simd128 if !runs_on_x86() => 32,
            _ => 16,
        }
    }

    /// Builds `T` for this instruction set, only if the CPU runs it. This is the one way to name a
    /// vector type, so holding a `T` proves that its code can run.
    pub(crate) fn instantiate<T: PerIsa>(self) -> Result<T> {
        fn checked<V: Vectors, T: PerIsa>() -> Option<T> {
            V::is_available().then(T::of::<V>)
        }
        let instance = match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => checked::<vector::Avx512, T>(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => checked::<vector::Avx2, T>(),
            #[cfg(target_arch = "x86_64")]
            Self::Fma128 => checked::<vector::Fma128, T>(),
            #[cfg(target_arch = "x86_64")]
            Self::Sse => checked::<vector::Sse, T>(),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => checked::<vector::Neon, T>(),
            #[cfg(all(target_arch = "wasm32", target_feature = "relaxed-simd"))]
            Self::RelaxedSimd => checked::<vector::RelaxedSimd, T>(),
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            Self::Simd128 => checked::<vector::Simd128, T>(),
            // No browser that takes this module needs it, and it is a tenth of the download.
            #[cfg(not(target_feature = "simd128"))]
            Self::Portable => checked::<vector::Portable, T>(),
            _ => None,
        };
        instance
            .ok_or_else(|| Error::Unsupported(format!("this build cannot run {self} on this CPU")))
    }
}

impl PerIsa for () {
    fn of<V: Vectors>() {}
}

/// WebAssembly leaves the sign of a new NaN to the CPU: x86 sets it, and Arm clears it. Unlike a
/// timing, this probe costs nothing and gives the same plan on every visit.
fn runs_on_x86() -> bool {
    let infinity = || std::hint::black_box(f32::INFINITY);
    std::hint::black_box(infinity() - infinity()).is_sign_negative()
}

/// Whether Firefox's engine compiles this module. It alone has a global `InternalError`.
pub(crate) fn runs_in_spidermonkey() -> bool {
    cfg_select! {
        all(target_arch = "wasm32", target_os = "unknown") => {
            js_sys::Reflect::has(&js_sys::global(), &"InternalError".into()).unwrap_or(false)
        }
        _ => false,
    }
}
