//! Lists the configs that are worth considering for a shape, each with its predicted cost.

use super::accuracy::Reduction;
use super::config::{Algorithm, Config, MAX_BLOCK, Method};
use super::cost::Model;
use crate::algorithm::depthwise::{Depthwise, fold};
use crate::algorithm::lowering::slab_rows;
use crate::algorithm::panel::Panels;
use crate::algorithm::strassen::Strassen;
use crate::algorithm::weight_gradient::Way;
use crate::algorithm::winograd::tiling;
use crate::algorithm::{Blocking, direct};
use crate::cache::analytical::Blocks;
use crate::kernel::depthwise::WIDTHS;
use crate::parallel::available_threads;
use crate::{Caches, Error, Gemm, Isa, Kernel, Options, ParallelLoop, Pass, Result, Shape, Tile};

/// Scratch beyond this, for each thread, would crowd everything else out of a shared cache.
const MAX_WORKSPACE_BYTES: u64 = 12 << 20;

/// The tilings that are blocked and costed in full. All of them would take longer than packing.
const TILINGS: usize = 16;

/// The sizes that blocks of pixels, and of tiles, are tried near.
const PIXEL_BLOCKS: &[usize] = &[48, 96, 192, 384, 768];
const TILE_BLOCKS: &[usize] = &[12, 18, 24, 36, 60, 120];

pub(super) struct Search<'a> {
    shape: &'a Shape,
    options: &'a Options,
    model: Model,
    threads: usize,
    /// Each with its cost.
    pub found: Vec<(f64, Config)>,
}

impl<'a> Search<'a> {
    pub fn new(shape: &'a Shape, options: &'a Options) -> Result<Self> {
        for (name, value) in [
            ("threads", options.threads),
            ("mc", options.mc),
            ("nc", options.nc),
            ("kc", options.kc),
        ] {
            if value == Some(0) {
                return Err(Error::Invalid(format!("{name} must be at least 1")));
            }
        }
        let has_tile = |tile| Isa::available().find(|&isa| Kernel::new(isa, tile).is_ok());
        let isa = options.isa.or_else(|| options.tile.and_then(has_tile)).unwrap_or_else(Isa::best);
        Kernel::new(isa, options.tile.unwrap_or(Tile { mr: isa.lanes(), nr: 1 }))?;
        let caches = options.caches.or_else(Caches::detect).unwrap_or_default();
        let threads = available_threads(options.threads.unwrap_or(usize::MAX));
        Ok(Self { shape, options, model: Model::new(isa, caches), threads, found: Vec::new() })
    }

    pub fn add(&mut self, algorithm: Algorithm) -> Result<()> {
        if self.options.pass == Pass::BackwardWeights {
            return self.add_weight_gradient(algorithm);
        }
        algorithm.check(self.shape)?;
        match algorithm {
            Algorithm::Direct => self.add_direct(),
            Algorithm::ConvGemm => self.add_convgemm(),
            Algorithm::Lowering => self.add_lowering(),
            Algorithm::Winograd => self.add_winograd(),
            Algorithm::Strassen => self.add_strassen(),
            Algorithm::Depthwise => self.add_depthwise()?,
        }
        Ok(())
    }

    fn add_direct(&mut self) {
        let ([_, width], channels, taps) =
            (self.shape.output(), self.shape.group_inputs(), self.shape.taps());
        for panels in self.panelings(|kernel| Panels::by_group(self.shape, kernel)) {
            let kernel = panels.kernel;
            let depth = self.options.kc.map(|kc| kc.min(channels) * taps);
            let [mcs, ncs, depths] = match self.options.analytical {
                true => self.analytical(panels, width, false, depth).map(|size| vec![size]),
                false => [
                    self.channel_blocks(kernel, panels.count(), true),
                    self.block_sizes(self.options.nc, width, kernel.tile().nr, &PIXEL_BLOCKS[2..3]),
                    vec![self.model.core.longest_kc(kernel)],
                ],
            };
            let kc = self
                .options
                .kc
                .unwrap_or(channels.div_ceil(channels.div_ceil((depths[0] / taps).max(1))));
            if Reduction::direct(self.shape).allows(direct::pass_len(self.shape, kc)) {
                self.offer_each(Method::Direct, kernel, [&mcs, &ncs], kc);
            }
        }
    }

    fn add_convgemm(&mut self) {
        let (reduction, pixels) = (Reduction::direct(self.shape), self.shape.output_pixels());
        for panels in self.panelings(|kernel| Panels::by_group(self.shape, kernel)) {
            let kernel = panels.kernel;
            if self.options.analytical {
                self.offer_analytical(
                    Method::ConvGemm,
                    panels,
                    pixels.div_ceil(self.threads),
                    false,
                );
            } else if let Some(kc) = self.kc(reduction, kernel) {
                let ncs = self.block_sizes(self.options.nc, pixels, kernel.tile().nr, PIXEL_BLOCKS);
                self.offer_each(
                    Method::ConvGemm,
                    kernel,
                    [&self.channel_blocks(kernel, panels.count(), true), &ncs],
                    kc,
                );
            }
        }
    }

    fn add_lowering(&mut self) {
        let Options { gemm, parallel_loop, .. } = self.options;
        for &gemm in gemm.as_ref().map_or(&[Gemm::B3A2C0, Gemm::A3B2C0][..], std::slice::from_ref) {
            for &parallel in parallel_loop.as_ref().map_or(ParallelLoop::ALL, std::slice::from_ref)
            {
                for panels in self.panelings(|kernel| Panels::by_group(self.shape, kernel)) {
                    self.offer_analytical(
                        Method::lowering(gemm, parallel),
                        panels,
                        slab_rows(self.shape),
                        gemm == Gemm::A3B2C0,
                    );
                }
            }
        }
    }

    fn add_weight_gradient(&mut self, algorithm: Algorithm) -> Result<()> {
        algorithm.check_weight_gradient(self.shape)?;
        let (shape, way) = (self.shape, Way::new(self.shape, algorithm == Algorithm::Depthwise));
        let (method, outputs) = match way {
            Way::Depthwise => (Method::Depthwise, shape.output_channels),
            _ => (Method::ConvGemm, shape.group_outputs()),
        };
        let inputs = [128, 256, 512].map(|rows: usize| rows.div_ceil(shape.taps()));
        let unit = if way == Way::Pointwise { self.model.isa.lanes() } else { 4 };
        let ncs = self.block_sizes(self.options.nc, shape.group_inputs(), unit, &inputs);
        let vectorised =
            if way == Way::Pointwise { shape.input_channels } else { shape.group_outputs() };
        for panels in self.panelings(|kernel| Panels::of_channels(kernel, vectorised)) {
            let mr = panels.kernel.tile().mr;
            let fold = if way == Way::Depthwise {
                Depthwise::check_groups(shape, panels.kernel)?;
                fold(shape, panels.kernel)
            } else {
                1
            };
            let kcs = self.block_sizes(
                self.options.kc,
                shape.output_pixels(),
                fold,
                &[128, 256, 512].map(|kc| kc * fold),
            );
            let mut mcs = self.block_sizes(self.options.mc, outputs, mr, &[256, 512, usize::MAX]);
            if self.options.mc.is_none() {
                mcs.iter_mut().for_each(|mc| *mc = mc.next_multiple_of(mr));
            }
            for &kc in kcs.iter().filter(|&&kc| Reduction::slice(shape, kc).allows(kc)) {
                self.offer_each(method, panels.kernel, [&mcs, &ncs], kc);
            }
        }
        Ok(())
    }

    /// The analytical `mc`, `nc` and `kc` for at most that many pixels, where they are not given.
    fn analytical(
        &self,
        panels: Panels,
        pixels: usize,
        channels_first: bool,
        kc: Option<usize>,
    ) -> [usize; 3] {
        let (Tile { mr, nr }, caches) = (panels.kernel.tile(), self.model.core.caches);
        let tile = if channels_first { [nr, mr] } else { [mr, nr] };
        let even = || Reduction::direct(self.shape).block(caches.analytical(tile, None).kc);
        let Blocks { kc, streamed, kept } = caches.analytical(tile, kc.or_else(even));
        let [mc, nc] = if channels_first { [kept, streamed] } else { [streamed, kept] };
        [
            self.options.mc.unwrap_or(mc.min(panels.count().saturating_mul(mr))),
            self.options.nc.unwrap_or(nc.min(pixels)),
            kc,
        ]
    }

    fn offer_analytical(
        &mut self,
        method: Method,
        panels: Panels,
        pixels: usize,
        channels_first: bool,
    ) {
        let [mc, nc, kc] = self.analytical(panels, pixels, channels_first, self.options.kc);
        if Reduction::direct(self.shape).allows(kc) {
            self.offer(method, panels.kernel, [mc, nc, kc]);
        }
    }

    fn offer_each(&mut self, method: Method, kernel: Kernel, [mcs, ncs]: [&[usize]; 2], kc: usize) {
        for &nc in ncs {
            mcs.iter().for_each(|&mc| self.offer(method, kernel, [mc, nc, kc]));
        }
    }

    fn add_winograd(&mut self) {
        let [verticals, horizontals] = self.shape.axes().map(tiling::sensible);
        let mut pairs = Vec::new();
        for &(vertical, vertical_gain) in &verticals {
            for &(horizontal, horizontal_gain) in &horizontals {
                let tilings = [vertical, horizontal];
                let reduction =
                    Reduction::winograd(self.shape, &tilings, vertical_gain * horizontal_gain);
                let accurate = self
                    .options
                    .kc
                    .or_else(|| reduction.block(usize::MAX))
                    .is_some_and(|kc| reduction.allows(kc));
                if accurate && vertical.points * horizontal.points > 1 {
                    pairs.push((
                        self.model.winograd_bound(self.shape, &tilings),
                        tilings,
                        reduction,
                    ));
                }
            }
        }

        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, tilings, reduction) in pairs.into_iter().take(TILINGS) {
            let tiles = self.shape.batch.saturating_mul(tilings[0].tiles * tilings[1].tiles);
            let panelings = self.panelings(|kernel| Panels::merging_groups(self.shape, kernel));
            self.add_fused(
                Method::Winograd(tilings.map(|tiling| tiling.transform)),
                tiles,
                &panelings,
                reduction,
            );
        }
    }

    fn add_strassen(&mut self) {
        let panelings = self.panelings(|kernel| Strassen::panels(self.shape, kernel));
        self.add_fused(
            Method::Strassen,
            self.shape.output_pixels().div_ceil(2),
            &panelings,
            Reduction::strassen(self.shape),
        );
    }

    fn add_fused(
        &mut self,
        method: Method,
        tiles: usize,
        panelings: &[Panels],
        reduction: Reduction,
    ) {
        for panels in panelings {
            let kernel = panels.kernel;
            let Some(kc) = self.kc(reduction, kernel) else { continue };
            let ncs = self.block_sizes(self.options.nc, tiles, kernel.tile().nr, TILE_BLOCKS);
            self.offer_each(
                method,
                kernel,
                [&self.channel_blocks(kernel, panels.count(), false), &ncs],
                kc,
            );
        }
    }

    fn add_depthwise(&mut self) -> Result<()> {
        let (kc, [height, width]) = (self.shape.depth(), self.shape.output());
        let lanes = self.model.isa.lanes();
        for tile in WIDTHS.map(|nr| self.options.tile.unwrap_or(Tile { mr: lanes, nr })) {
            let kernel = Kernel::new(self.model.isa, tile)?;
            let blocking = Blocking { mc: lanes, nc: 1, kc };
            Config { pass: Pass::Forward, method: Method::Depthwise, kernel, blocking, threads: 1 }
                .check(self.shape)?;
            let sizes = match height {
                1 => self.block_sizes(self.options.nc, width, kernel.tile().nr, &[512, 8192]),
                _ => self.block_sizes(
                    self.options.nc,
                    height * width,
                    width,
                    // Only without dilation does a tile reuse the input of the one above it.
                    &[2, 4, 8, 16, 64].map(|rows| width.saturating_mul(rows))
                        [..if self.shape.dilation[0] > 1 { 1 } else { 5 }],
                ),
            };
            let mcs = self.channel_blocks(kernel, self.shape.input_channels.div_ceil(lanes), false);
            self.offer_each(Method::Depthwise, kernel, [&mcs, &sizes], kc);
        }
        Ok(())
    }

    /// Adds the config on as many threads as pay for themselves.
    fn offer(&mut self, method: Method, kernel: Kernel, blocks: [usize; 3]) {
        let [mc, nc, kc] = blocks.map(|size| size.min(MAX_BLOCK));
        let blocking = Blocking { mc, nc, kc };
        let config =
            Config { pass: self.options.pass, method, kernel, blocking, threads: self.threads };
        let (cycles, threads) = self.model.cost(self.shape, &config);
        let oversized = matches!(method, Method::Winograd(_) | Method::Strassen)
            && config
                .footprint(self.shape)
                .is_ok_and(|footprint| footprint.workspace_bytes() > MAX_WORKSPACE_BYTES);
        self.found
            .push((if oversized { 100.0 * cycles } else { cycles }, Config { threads, ..config }));
    }

    fn kernels(&self) -> impl Iterator<Item = Kernel> + use<> {
        let forced = self.options.tile;
        Kernel::of(self.model.isa)
            .filter(move |kernel| forced.is_none_or(|tile| tile == kernel.tile()))
    }

    /// The panels of each useful width, under the tile with the most pixels that stays in registers.
    fn panelings(&self, panels: impl Fn(Kernel) -> Panels) -> Vec<Panels> {
        let mut all: Vec<_> = self.kernels().map(panels).collect();
        if self.options.tile.is_none() {
            // A tile that no panel would fill is the same as a narrower one.
            all.retain(|panels| {
                self.model.core.holds(panels.kernel) && panels.widest() == panels.kernel.tile().mr
            });
            all.reverse();
            all.dedup_by_key(|panels| panels.kernel.tile().mr);
        }
        all
    }

    fn kc(&self, reduction: Reduction, kernel: Kernel) -> Option<usize> {
        match self.options.kc {
            Some(kc) => reduction.allows(kc).then_some(kc),
            None => reduction.block(self.model.core.longest_kc(kernel)),
        }
    }

    /// Multiples of `unit` near each of `targets`, that cut `len` into about equal blocks. Each
    /// comes also with the number of blocks rounded up to suit the threads.
    fn block_sizes(
        &self,
        forced: Option<usize>,
        len: usize,
        unit: usize,
        targets: &[usize],
    ) -> Vec<usize> {
        if let Some(size) = forced {
            return vec![size];
        }
        let counts = targets.iter().map(|&target| len.div_ceil(target));
        let counts = counts.flat_map(|count| [count, count.next_multiple_of(self.threads)]);
        let size = |count: usize| {
            let size = len.div_ceil(count);
            // With few blocks, equal sizes matter more than whole tiles.
            if count > 4 || unit > 20 { size.next_multiple_of(unit).min(len) } else { size }
        };
        sorted_unique(counts.map(size).collect())
    }

    /// All channels at once, or a share for each of some threads. `finely` adds single panels.
    fn channel_blocks(&self, kernel: Kernel, panels: usize, finely: bool) -> Vec<usize> {
        if let Some(size) = self.options.mc {
            return vec![size];
        }
        let mr = kernel.tile().mr;

        let halvings = std::iter::successors(Some(self.threads), |count| {
            Some(count / 2).filter(|&half| half > 0)
        });
        let fine = [panels, panels.saturating_mul(mr).div_ceil(128)].into_iter().filter(|_| finely);
        sorted_unique(
            halvings.chain(fine).map(|count| panels.div_ceil(count).saturating_mul(mr)).collect(),
        )
    }
}

fn sorted_unique(mut sizes: Vec<usize>) -> Vec<usize> {
    sizes.sort_unstable();
    sizes.dedup();
    sizes
}
