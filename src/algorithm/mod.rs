//! The algorithms. Each packs weights once, splits the output into tasks, and decides what to feed
//! the kernels. All of them work in NHWC.

pub(crate) mod convgemm;
pub(crate) mod data_gradient;
pub(crate) mod depthwise;
pub(crate) mod direct;
pub(crate) mod filters;
pub(crate) mod fused;
mod lookahead;
pub(crate) mod lowering;
pub(crate) mod panel;
pub(crate) mod reference;
pub(crate) mod region;
pub(crate) mod strassen;
pub(crate) mod weight_gradient;
pub(crate) mod winograd;

use self::depthwise::Depthwise;
use crate::kernel::depthwise::Strip;
use crate::kernel::tile::{Pixels, Segment};
use crate::list::List;
use crate::trace::Timer;
use crate::{Buffer, Clamp, Kernel, Result, Shape};

/// The sizes of the blocks that a layer is cut into. One block of channels by one block of pixels
/// is one task, so these are also the split among threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Blocking {
    /// Output channels in a block, rounded down to whole tiles but at least one.
    pub mc: usize,
    /// Output pixels in a block. Under `winograd` and `strassen` it counts their tiles, and under
    /// `direct` it is a stretch of one row.
    pub nc: usize,
    /// Products that are summed in registers before they are added to the output. Under `direct`
    /// it counts input channels. In backward-weights it counts pixels, and `nc` input channels.
    pub kc: usize,
}

/// What an algorithm is asked to do, and how.
#[derive(Clone, Copy)]
pub(crate) struct Problem {
    pub shape: Shape,
    pub kernel: Kernel,
    pub blocking: Blocking,
}

/// The values that a plan is made from, already checked against the shape.
#[derive(Clone, Copy)]
pub(crate) struct Parameters<'a> {
    /// In OIHW order.
    pub weights: &'a [f32],
    pub bias: Option<&'a [f32]>,
    pub clamp: Clamp,
}

/// What follows the sums.
struct Epilogue {
    /// Zeros if there is none, and with room to read whole vectors from any channel.
    bias: Buffer,
    clamp: Option<Clamp>,
}

impl Epilogue {
    fn new(shape: &Shape) -> Result<Self> {
        Ok(Self { bias: Buffer::zeroed(shape.output_channels + crate::tensor::LINE)?, clamp: None })
    }

    fn load(&mut self, Parameters { bias, clamp, .. }: Parameters) {
        match bias {
            Some(bias) => self.bias[..bias.len()].copy_from_slice(bias),
            None => self.bias.fill(0.0),
        }
        self.clamp = clamp.active();
    }
}

/// An algorithm with its weights packed.
pub(crate) trait Prepared: Send + Sync {
    /// Packs weights, without allocating. It must come before the first run.
    fn load(&mut self, parameters: Parameters);

    /// Convolves the whole images that `input` holds, on one thread for each workspace.
    fn run(&self, input: &[f32], output: &mut [f32], workspaces: &mut [Workspace]);

    /// Itself, if it can also leave gaps between its output pixels.
    fn scattering(&self) -> Option<&Depthwise> {
        None
    }
}

/// The memory that an algorithm takes, in items. Counts saturate, so an absurd one is refused by
/// the allocator.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Footprint {
    pub packed: usize,
    /// Scratch that all threads use.
    pub shared: usize,
    /// Backward-data's phases, before they are interleaved.
    pub parts: usize,
    /// The rest is for each thread.
    pub values: usize,
    pub pixels: usize,
    pub segments: usize,
    pub strips: usize,
}

impl Footprint {
    /// Of two algorithms that run in turn, in the same scratch.
    pub fn beside(self, other: Self) -> Self {
        Self {
            packed: self.packed.saturating_add(other.packed),
            shared: self.shared.max(other.shared),
            parts: self.parts.max(other.parts),
            values: self.values.max(other.values),
            pixels: self.pixels.max(other.pixels),
            segments: self.segments.max(other.segments),
            strips: self.strips.max(other.strips),
        }
    }

    pub fn scratch_bytes(&self, threads: usize, staged: [usize; 2]) -> u64 {
        let whole = [self.shared, self.parts, staged[0], staged[1]]
            .map(|len| (len as u64).saturating_mul(4));
        whole
            .into_iter()
            .fold(self.workspace_bytes().saturating_mul(threads as u64), u64::saturating_add)
    }

    pub fn workspace_bytes(&self) -> u64 {
        let items = [
            (self.values, size_of::<f32>()),
            (self.pixels, size_of::<crate::kernel::tile::Pixel>()),
            (self.segments, size_of::<Segment>()),
            (self.strips, size_of::<Strip>()),
        ];
        items.into_iter().fold(0, |sum, (count, size)| {
            sum.saturating_add((count as u64).saturating_mul(size as u64))
        })
    }
}

/// One thread's scratch, on cache lines of its own.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(crate) struct Workspace {
    pub timer: Timer,
    /// Only the first thread has these two.
    pub shared: Buffer,
    pub parts: Buffer,
    values: Buffer,
    pixels: Pixels,
    segments: List<Segment>,
    strips: List<Strip>,
}

impl Workspace {
    pub fn reserve(&mut self, footprint: &Footprint) -> Result<()> {
        self.values.reserve(footprint.values)?;
        self.pixels.reserve(footprint.pixels)?;
        self.segments.reserve(footprint.segments)?;
        self.strips.reserve(footprint.strips)
    }
}

fn saturating_product<const N: usize>(factors: [usize; N]) -> usize {
    factors.into_iter().fold(1, usize::saturating_mul)
}
