//! The code that is compiled once for each instruction set, and the table that holds it.
//!
//! Each module here has a safe entry that checks every bound once, and a loop under it that
//! checks nothing. Loops are `#[inline(never)]`: a browser optimises a function only for its next
//! call, so one that is inlined into a long-running caller stays unoptimised.

#![allow(unsafe_code)]
// Indexed loops over const sizes are the form that the compiler reliably unrolls into registers.
#![allow(clippy::needless_range_loop)]

pub(crate) mod cook_toom;
pub(crate) mod correlate;
pub(crate) mod depthwise;
mod dot;
mod peak;
pub(crate) mod strassen;
pub(crate) mod sweep;
pub(crate) mod tile;
pub(crate) mod transpose;
mod winograd;

use std::fmt;
use std::str::FromStr;

use crate::simd::{Isa, PerIsa, Vectors};
use crate::{Error, Result};

/// The size of a register tile: `mr` output channels by `nr` output pixels. Written "64x6".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Tile {
    /// Output channels: a whole number of vectors.
    pub mr: usize,
    /// Output pixels.
    pub nr: usize,
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}x{}", self.mr, self.nr))
    }
}

impl FromStr for Tile {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let [mr, nr] = parse_pair(text).ok_or_else(|| {
            Error::Invalid(format!("'{text}' is not a tile: write MRxNR, such as 16x6"))
        })?;
        Ok(Self { mr, nr })
    }
}

pub(crate) fn parse_pair(text: &str) -> Option<[usize; 2]> {
    let (first, second) = text.split_once(['x', 'X', '×'])?;
    Some([first.parse().ok()?, second.parse().ok()?])
}

/// One instance of the register tile. It can be had only where the CPU runs it.
#[derive(Clone, Copy)]
pub struct Kernel {
    tile: Tile,
    routines: &'static Routines,
}

impl Kernel {
    /// The instance of that size for that instruction set.
    pub fn new(isa: Isa, tile: Tile) -> Result<Self> {
        let routines = isa.instantiate()?;
        if tile.mr.is_multiple_of(isa.lanes()) && tile::exists(isa, tile.mr / isa.lanes(), tile.nr)
        {
            return Ok(Self { tile, routines });
        }
        let mut widest: Vec<_> = Self::of(isa).map(Self::tile).collect();
        widest.reverse();
        widest.dedup_by_key(|tile| tile.mr);
        let widest: Vec<_> = widest.iter().rev().map(Tile::to_string).collect();
        Err(Error::Unsupported(format!(
            "{isa} has no {tile} tile: its largest are {}",
            widest.join(", ")
        )))
    }

    /// Every instance that this CPU runs, the best instruction set first.
    pub fn all() -> impl Iterator<Item = Self> {
        Isa::available().flat_map(Self::of)
    }

    pub(crate) fn of(isa: Isa) -> impl Iterator<Item = Self> {
        isa.instantiate().into_iter().flat_map(move |routines| {
            tile::sizes(isa).map(move |(vectors, nr)| Self {
                tile: Tile { mr: vectors * isa.lanes(), nr },
                routines,
            })
        })
    }

    /// Its instruction set.
    pub fn isa(self) -> Isa {
        self.routines.isa
    }

    /// Its size.
    pub fn tile(self) -> Tile {
        self.tile
    }

    pub(crate) fn lanes(self) -> usize {
        self.isa().lanes()
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        (self.isa(), self.tile) == (other.isa(), other.tile)
    }
}

impl Eq for Kernel {}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.isa(), self.tile)
    }
}

/// Everything that is compiled for one instruction set. Holding it proves that the CPU runs it.
struct Routines {
    isa: Isa,
    tiles: tile::Table,
    depthwise: depthwise::Table,
    winograd: winograd::Table,
    strassen: strassen::Table,
    dot: dot::Table,

    correlate: correlate::Table,
    peak: peak::Routine,
}

impl PerIsa for &'static Routines {
    fn of<V: Vectors>() -> Self {
        &const {
            Routines {
                isa: V::ISA,
                tiles: tile::table::<V>(),
                depthwise: depthwise::table::<V>(),
                winograd: winograd::table::<V>(),
                strassen: strassen::table::<V>(),
                dot: dot::table::<V>(),

                correlate: correlate::table::<V>(),
                peak: peak::routine::<V>,
            }
        }
    }
}

#[inline(always)]
fn splat_clamp<V: Vectors>(v: V, clamp: crate::Clamp) -> [V::Vector; 2] {
    [v.splat(clamp.min), v.splat(clamp.max)]
}

/// `for $index in 0..$count`, spelled out for a constant of at most 20. The compiler unrolls a large
/// loop late or never, and an array that it indexes then stays in memory.
macro_rules! unroll {
    ($index:ident in $count:ident => $body:block) => {
        const { assert!($count <= 20) };
        unroll!($index, $count, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
    };
    ($index:ident, $count:ident, $body:block, $($value:literal)*) => {$(
        if const { $value < $count } {
            let $index: usize = $value;
            $body
        }
    )*};
}
use unroll;
