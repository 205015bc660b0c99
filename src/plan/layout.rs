//! Runs NCHW tensors through the NHWC algorithms, by transposing them through scratch a piece at a
//! time: some small images, or one band of a large one.

use std::ops::Range;

use super::config::{Config, Method};
use crate::algorithm::{Prepared, Workspace};
use crate::kernel::transpose::Transposition;
use crate::parallel::{self, Disjoint, block, blocks, clip};
use crate::shape::{Axis, Image};
use crate::{Buffer, Geometry, Layout, Pass, Phase, Shape};

/// The values in a piece: enough to keep tiles full, and few enough to stay in a cache.
const STAGED_LEN: usize = 1 << 20;

/// The values that one task transposes.
const TASK_LEN: usize = 1 << 13;

/// The fewest tasks in a band, for each of several threads.
const TASKS_A_THREAD: usize = 4;

/// How a plan's tensors are cut into pieces. Pairs are for its source, then for its result.
#[derive(Clone, Copy)]
pub(super) struct Staging {
    /// What the algorithm runs: the layer itself, or one band.
    pub shape: Shape,
    images: [Image; 2],
    /// The images in a piece, and the pixels of each.
    batch: usize,
    pixels: [usize; 2],
    /// The source's pixels from one band to the next, and those of the first that lie before the
    /// image. Zeros take their place.
    step: usize,
    lead: usize,
}

/// What a pass reads, and what it writes.
fn images(shape: &Shape, pass: Pass) -> [Image; 2] {
    let (input, output) = (shape.input_image(), shape.output_image());
    if pass == Pass::Forward { [input, output] } else { [output, input] }
}

impl Staging {
    /// `None` where the tensors lie in memory as they do in NHWC.
    pub fn new(shape: &Shape, layout: Layout, config: &Config) -> Option<Self> {
        let images = images(shape, config.pass);
        if layout == Layout::Nhwc || images.iter().all(|it| it.channels == 1 || it.pixels == 1) {
            return None;
        }
        let len = images[0].len() + images[1].len();
        let (batch, pixels) =
            ((STAGED_LEN / len).clamp(1, shape.batch), images.map(|it| it.pixels));
        let whole = Self { shape: *shape, images, batch, pixels, step: 0, lead: 0 };
        Some(
            whole
                .in_bands(len / STAGED_LEN.saturating_mul(config.threads), config)
                .unwrap_or(whole),
        )
    }

    /// Cuts an image into about `count` bands of lines: rows, or the pixels of its only row.
    fn in_bands(&self, count: usize, config: &Config) -> Option<Self> {
        let (shape, is_forward) = (&self.shape, config.pass == Pass::Forward);
        let along = usize::from(shape.input[0] == 1 && shape.output()[0] == 1);
        let Axis { input, output, kernel, stride, dilation, padding } = shape.axes()[along];
        let ([source, result], reach) =
            (if is_forward { [input, output] } else { [output, input] }, (kernel - 1) * dilation);
        let tile = match config.method {
            Method::Winograd(transforms) => transforms.map(|it| it.outputs),
            _ => [1; 2],
        };
        // Whole tiles of each class and phase, a small overlap, and tasks for every thread.
        let phases = if is_forward { 1 } else { stride };
        let unit = tile[along].checked_mul(dilation)?.checked_mul(phases)?;
        let tasks = if config.threads > 1 { TASKS_A_THREAD * config.threads } else { 0 };
        let busy =
            config.blocking.nc.checked_mul(tile[0] * tile[1] * tasks)?.checked_mul(phases)?;
        let overlap = if is_forward { reach } else { reach.max(padding) };
        let fewest = (2 * overlap).max(busy / (self.images[1].pixels / result)).max(unit);
        let count = Some(count.min(result / fewest)).filter(|&count| count > 1)?;
        let lines = result.div_ceil(count).next_multiple_of(unit);

        let mut band = Geometry { batch: 1, ..**shape };
        let (step, lead);
        if is_forward {
            (step, lead) = (lines * stride, padding);
            band.input[along] = (lines - 1) * stride + reach + 1;
            (band.padding[along], band.padding[along + 2]) = (0, 0);
        } else {
            // Padding lets in every output whose window meets the band.
            (step, lead) = (lines / stride, reach.saturating_sub(padding) / stride);
            band.input[along] = lines;
            (band.padding[along], band.padding[along + 2]) = (padding + lead * stride, reach);
        }
        let shape = Shape::new(band).ok().filter(|band| config.check(band).is_ok())?;
        let (line, pixels) =
            (self.images[0].pixels / source, images(&shape, config.pass).map(|it| it.pixels));
        // No band's place may wrap round.
        count.checked_mul(step)?.checked_add(lead + source)?.checked_mul(line)?;
        let [step, lead] = [step * line, lead * line];
        // A large stride or padding can make a band's source larger than the image.
        (pixels[0] < self.pixels[0]).then_some(Self {
            shape,
            batch: 1,
            pixels,
            step,
            lead,
            ..*self
        })
    }

    /// The lengths of the staged source and result.
    pub fn lens(&self) -> [usize; 2] {
        [0, 1].map(|side| self.batch * self.pixels[side] * self.images[side].channels)
    }

    fn stage(&self, band: usize, source: &[f32], staged: &mut [f32], workspaces: &mut [Workspace]) {
        let (Self { images: [image, _], pixels, lead, .. }, start) = (*self, band * self.step);
        let inside = clip(&(0..pixels[0]), &(lead..lead + image.pixels), start);
        if inside.is_empty() {
            return staged.fill(0.0);
        }
        let (before, staged) = staged.split_at_mut(inside.start * image.channels);
        before.fill(0.0);
        staged[source.len() / image.pixels * inside.len()..].fill(0.0);
        let taken = start + inside.start - lead..start + inside.end - lead;
        gather(image, taken, source, staged, workspaces);
    }

    pub fn run(
        &self,
        algorithm: &dyn Prepared,
        (source, result): (&[f32], &mut [f32]),
        [staged_source, staged_result]: &mut [Buffer; 2],
        workspaces: &mut [Workspace],
    ) {
        let Self { images: [from, to], pixels, .. } = *self;
        let pieces =
            source.chunks(self.batch * from.len()).zip(result.chunks_mut(self.batch * to.len()));
        for (source, result) in pieces {
            let batch = source.len() / from.len();
            let staged_source = &mut staged_source[..batch * pixels[0] * from.channels];
            let staged_result = &mut staged_result[..batch * pixels[1] * to.channels];
            for (index, band) in blocks(0..to.pixels, pixels[1]).enumerate() {
                self.stage(index, source, staged_source, workspaces);
                algorithm.run(staged_source, staged_result, workspaces);
                let block = Transposition {
                    rows: band.len(),
                    columns: to.channels,
                    from_step: to.channels,
                    to_step: to.pixels,
                };
                transpose(block, batch, staged_result, &mut result[band.start..], workspaces);
            }
        }
    }
}

/// Writes some pixels of one image in NHWC, or all the pixels of several.
pub(super) fn gather(
    image: Image,
    pixels: Range<usize>,
    nchw: &[f32],
    nhwc: &mut [f32],
    workspaces: &mut [Workspace],
) {
    let block = Transposition {
        rows: image.channels,
        columns: pixels.len(),
        from_step: image.pixels,
        to_step: image.channels,
    };
    transpose(block, nchw.len() / image.len(), &nchw[pixels.start..], nhwc, workspaces);
}

/// Transposes `count` matrices that follow one another.
fn transpose(
    matrix: Transposition,
    count: usize,
    from: &[f32],
    to: &mut [f32],
    workspaces: &mut [Workspace],
) {
    let Transposition { rows, columns, from_step, to_step } = matrix;
    if rows == 1 && to_step == 1 || columns == 1 && from_step == 1 {
        let len = count * rows * columns;
        return to[..len].copy_from_slice(&from[..len]);
    }
    let side = |other: usize| (TASK_LEN / other).next_multiple_of(crate::tensor::LINE).max(64);
    let size = [side(columns), side(rows)];
    let counts = [rows.div_ceil(size[0]), columns.div_ceil(size[1])];
    let per_matrix = counts[0] * counts[1];
    let to = Disjoint::new(to);
    parallel::for_each(workspaces, count * per_matrix, &|task, workspace| {
        let start = task / per_matrix * rows * columns;
        let ys = block(rows, size[0], task % counts[0]);
        let xs = block(columns, size[1], task % per_matrix / counts[0]);
        let block = Transposition { rows: ys.len(), columns: xs.len(), ..matrix };
        let from = &from[start + ys.start * from_step + xs.start..];
        let to = to.skip(start + xs.start * to_step + ys.start);
        workspace.timer.time(Phase::LayoutConversion, || block.run(from, to));
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algorithm::Parameters;
    use crate::measure::normal;
    use crate::{Algorithm, Clamp, Options, Reference};

    fn geometry(rng: &mut fastrand::Rng) -> Geometry {
        let mut pair = |choices: &[usize]| [(); 2].map(|()| *rng.choice(choices).unwrap());
        let (kernel, stride, dilation) =
            (pair(&[1, 2, 3, 5]), pair(&[1, 1, 2, 3]), pair(&[1, 1, 2]));
        let ([top, left], [bottom, right]) = (pair(&[0, 1, 2, 7]), pair(&[0, 1, 30]));
        let ([input_channels, output_channels], [batch, _]) = (pair(&[1, 2, 3, 5]), pair(&[1, 2]));
        let layer = Geometry {
            batch,
            input_channels,
            output_channels,
            stride,
            dilation,
            ..Geometry::default()
        };
        if rng.bool() {
            Geometry {
                input: [rng.usize(40..70), 9],
                kernel,
                padding: [top, left, bottom, 0],
                ..layer
            }
        } else {
            Geometry {
                input: [1, rng.usize(40..99)],
                kernel: [1, kernel[1]],
                padding: [0, left, 0, right],
                ..layer
            }
        }
    }

    #[test]
    fn bands_give_the_whole_image() {
        let mut banded = 0;
        for seed in 0..200 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let shape = Shape::new(geometry(rng)).unwrap();
            let pass = rng.choice([Pass::Forward, Pass::BackwardData]).unwrap();
            let algorithm = rng.choice([Algorithm::ConvGemm, Algorithm::Winograd]);
            let options = Options { pass, algorithm, threads: Some(1), ..Options::default() };
            let Ok(config) = Config::choose(&shape, &options) else { continue };
            let whole = Staging::new(&shape, Layout::Nchw, &config);
            let Some(staging) = whole.and_then(|it| it.in_bands(rng.usize(2..9), &config)) else {
                continue;
            };

            let [source, weights] =
                pass.operands(&shape).map(|(_, len)| normal(len, seed, 1.0).unwrap());
            let mut algorithm = config.prepare(&staging.shape, None).unwrap();
            algorithm.load(Parameters { weights: &weights, bias: None, clamp: Clamp::NONE });
            let mut scratch = crate::Scratch::default();
            scratch.reserve(&config.footprint(&staging.shape).unwrap(), 1, staging.lens()).unwrap();
            scratch.staged.iter_mut().for_each(|staged| staged.fill(f32::NAN));
            let mut result = vec![f32::NAN; pass.result_len(&shape)];
            staging.run(
                &*algorithm,
                (&source, &mut result),
                &mut scratch.staged,
                &mut scratch.workspaces,
            );

            let reference = Reference::of(pass, shape, Layout::Nchw, [&source, &weights]).unwrap();
            for (at, &value) in result.iter().enumerate() {
                assert!(
                    (f64::from(value) - reference.at(at)).abs() < 1e-3,
                    "{config} on {shape} at {at}"
                );
            }
            banded += 1;
        }
        assert!(banded > 100, "{banded}");
    }

    #[test]
    fn an_image_stays_whole_where_the_places_of_its_bands_would_wrap() {
        let (far, input) = (usize::MAX / 1024, [2, 768]);
        let layer = Geometry { input_channels: 2, input, stride: [far, 1], ..Geometry::default() };
        let shape = Shape::new(Geometry { padding: [0, 0, 2 * far, 0], ..layer }).unwrap();
        let config =
            Config::choose(&shape, &Options { threads: Some(1), ..Options::default() }).unwrap();
        let whole = Staging::new(&shape, Layout::Nchw, &config).unwrap();
        assert!(whole.in_bands(3, &config).is_none());
    }
}
