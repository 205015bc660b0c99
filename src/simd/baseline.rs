//! Operations from each target's baseline instructions, which need no detection.

#![allow(unsafe_code)]

pub(crate) const CAN_PREFETCH: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));

/// The cache that a prefetch fills.
#[derive(Clone, Copy)]
pub(crate) enum Level {
    L1,
    L2,
}

/// Asks for a line to be brought into a cache. Any address will do: a prefetch never faults.
#[inline(always)]
pub(crate) fn prefetch(_line: *const u8, _level: Level) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and the instructions read nothing.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        match _level {
            Level::L1 => _mm_prefetch::<_MM_HINT_T0>(_line.cast()),
            Level::L2 => _mm_prefetch::<_MM_HINT_T1>(_line.cast()),
        }
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the instructions read nothing.
    unsafe {
        use std::arch::asm;
        match _level {
            Level::L1 => {
                asm!("prfm pldl1keep, [{}]", in(reg) _line, options(nostack, readonly, preserves_flags))
            }
            Level::L2 => {
                asm!("prfm pldl2keep, [{}]", in(reg) _line, options(nostack, readonly, preserves_flags))
            }
        }
    }
}

/// Transposes four rows of four, by two perfect shuffles.
#[inline(always)]
pub(crate) fn transpose_square(rows: [[f32; 4]; 4]) -> [[f32; 4]; 4] {
    let shuffle = |[a, b, c, d]: [[f32; 4]; 4]| {
        let ([first, second], [third, fourth]) = (zip(a, c), zip(b, d));
        [first, second, third, fourth]
    };
    shuffle(shuffle(rows))
}

/// Takes values from `a` and `b` in turn. Left to itself, the compiler moves them one by one.
#[inline(always)]
fn zip(a: [f32; 4], b: [f32; 4]) -> [[f32; 4]; 2] {
    use bytemuck::cast;
    cfg_select! {
        target_arch = "x86_64" => {
            use std::arch::x86_64::{_mm_unpackhi_ps, _mm_unpacklo_ps};
            // SAFETY: SSE is part of x86-64.
            cast(unsafe { [_mm_unpacklo_ps(cast(a), cast(b)), _mm_unpackhi_ps(cast(a), cast(b))] })
        }
        target_arch = "aarch64" => {
            // SAFETY: NEON is part of AArch64.
            cast(unsafe { std::arch::aarch64::vzipq_f32(cast(a), cast(b)) })
        }
        all(target_arch = "wasm32", target_feature = "simd128") => {
            use std::arch::wasm32::u32x4_shuffle;
            cast([u32x4_shuffle::<0, 4, 1, 5>(cast(a), cast(b)), u32x4_shuffle::<2, 6, 3, 7>(cast(a), cast(b))])
        }
        _ => cast([a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]]),
    }
}
