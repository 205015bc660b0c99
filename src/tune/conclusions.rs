//! What the timed configs of a network's layers say, together.

use std::collections::BTreeMap;

use super::Candidate;
use crate::{Algorithm, Gemm, Isa, Tile};

/// About what medians of one config differ by from run to run.
pub const DEFAULT_TOLERANCE: f64 = 0.02;

/// The best for each layer, and the best for all of them.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Conclusions {
    /// The fraction by which a config may be slower than the best, and still be near it.
    pub tolerance: f64,
    /// In the network's order.
    pub layers: Vec<LayerConclusion>,
    /// The network's time with each layer's own best.
    pub best_seconds: f64,
    /// Its time with the planner's choices, if all of those were timed.
    pub default_seconds: Option<f64>,
    /// The fastest algorithm and kernel of those that were timed on every layer.
    pub single_config: Option<Single>,
    /// The fastest kernel, if each layer has its own algorithm.
    pub single_tile: Option<Single>,
}

/// The configs of one layer that matter.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct LayerConclusion {
    /// The fastest.
    pub best: Candidate,
    /// The others within the tolerance, the fastest first.
    pub near: Vec<Candidate>,
    /// The planner's choice.
    pub default: Option<Candidate>,
}

/// One choice for a whole network. Blocks depend on the shape, so each layer keeps its own.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Single {
    /// The algorithm, unless each layer has its own.
    pub algorithm: Option<Algorithm>,
    /// The instruction set.
    pub isa: Isa,
    /// The register tile.
    pub tile: Tile,
    /// The network's time.
    pub seconds: f64,
    /// The fraction by which that exceeds [`Conclusions::best_seconds`].
    pub loss: f64,
    /// The layers on which it is within the tolerance.
    pub near_layers: usize,
}

impl Conclusions {
    /// Takes how often each layer occurs, and its candidates. A layer with none is left out.
    pub fn draw<'a>(
        network: impl IntoIterator<Item = (u32, &'a [Candidate])>,
        tolerance: f64,
    ) -> Self {
        let is_near =
            |it: &Candidate, best: &Candidate| it.seconds <= best.seconds * (1.0 + tolerance);
        let mut ranked: Vec<(f64, Vec<&Candidate>)> = Vec::new();
        for (count, candidates) in network.into_iter().filter(|layer| !layer.1.is_empty()) {
            let mut candidates = Vec::from_iter(candidates);
            candidates.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
            ranked.push((count.into(), candidates));
        }
        let best_seconds: f64 = ranked.iter().map(|(count, all)| count * all[0].seconds).sum();

        let single = |shares_algorithm: bool| {
            // For each choice: the layers that have it so far, their time, and the near ones.
            let mut tallies = BTreeMap::<_, (usize, f64, usize)>::new();
            for (layer, (count, all)) in ranked.iter().enumerate() {
                for it in all.iter().filter(|it| !ran_in_a_library(it)) {
                    let choice = (shares_algorithm.then_some(it.algorithm), it.isa, it.tile);
                    let (layers, seconds, near_layers) = tallies.entry(choice).or_default();
                    if *layers == layer {
                        *layers += 1;
                        *seconds += count * it.seconds;
                        *near_layers += usize::from(is_near(it, all[0]));
                    }
                }
            }
            let complete = tallies.into_iter().filter(|(_, tally)| tally.0 == ranked.len());
            let ((algorithm, isa, tile), (_, seconds, near_layers)) =
                complete.min_by(|(_, a), (_, b)| a.1.total_cmp(&b.1))?;
            let loss = seconds / best_seconds - 1.0;
            Some(Single { algorithm, isa, tile, seconds, loss, near_layers })
        };
        let conclude = |(_, all): &(f64, Vec<&Candidate>)| LayerConclusion {
            best: all[0].clone(),
            near: all[1..].iter().copied().filter(|it| is_near(it, all[0])).cloned().collect(),
            default: all.iter().copied().find(|it| it.default).cloned(),
        };
        let layers: Vec<_> = ranked.iter().map(conclude).collect();
        let default_seconds = (ranked.iter().zip(&layers))
            .map(|((count, _), layer)| Some(count * layer.default.as_ref()?.seconds))
            .sum();
        let (single_config, single_tile) = (single(true), single(false));
        Self { tolerance, layers, best_seconds, default_seconds, single_config, single_tile }
    }
}

/// BLIS and OpenBLAS have tiles of their own, whatever the config says.
fn ran_in_a_library(candidate: &Candidate) -> bool {
    candidate.config.split([':', '/']).any(|word| word.parse().is_ok_and(Gemm::is_library))
}

#[cfg(test)]
mod tests {
    use super::*;
    use Algorithm::{ConvGemm, Winograd};

    fn timed(algorithm: Algorithm, mr: usize, seconds: f64) -> Candidate {
        let (config, tile) = (format!("{algorithm}/{mr}"), Tile { mr, nr: 4 });
        Candidate {
            config,
            algorithm,
            isa: Isa::Neon,
            tile,
            seconds,
            finalist: true,
            default: mr == 8,
        }
    }

    #[test]
    fn the_single_config_is_chosen_by_time_and_not_by_votes() {
        let small = [timed(ConvGemm, 8, 2.0), timed(ConvGemm, 4, 1.0), timed(ConvGemm, 12, 1.0625)];
        let large = [
            timed(ConvGemm, 4, 40.0),
            timed(ConvGemm, 8, 30.0),
            timed(ConvGemm, 8, 20.0),
            timed(Winograd, 12, 10.0),
        ];
        let drawn = Conclusions::draw([(1, &small[..]), (1, &small[..]), (3, &large[..])], 0.1);
        assert_eq!((drawn.best_seconds, drawn.default_seconds), (32.0, Some(64.0)));
        assert_eq!((&drawn.layers[0].best, &drawn.layers[0].near[..]), (&small[1], &small[2..]));
        let summary = |it: Single| (it.algorithm, it.tile.mr, it.seconds, it.loss, it.near_layers);
        assert_eq!(drawn.single_config.map(summary), Some((Some(ConvGemm), 8, 64.0, 1.0, 0)));
        assert_eq!(drawn.single_tile.map(summary), Some((None, 12, 32.125, 0.125 / 32.0, 3)));
    }

    #[test]
    fn a_config_that_a_layer_lacks_serves_no_network() {
        let layers = [[timed(ConvGemm, 4, 1.0)], [timed(ConvGemm, 8, 1.0)]];
        let drawn = Conclusions::draw(layers.iter().map(|it| (1, &it[..])), 0.0);
        assert_eq!((drawn.single_config, drawn.single_tile), (None, None));
        assert_eq!(drawn.default_seconds, None);
    }

    #[test]
    fn a_librarys_time_says_nothing_of_a_tile() {
        let config = "lowering:blis/avx2/16x6/mc16/nc6/kc8/t1".to_owned();
        let layer = [Candidate { config, ..timed(Algorithm::Lowering, 4, 1.0) }];
        let drawn = Conclusions::draw([(1, &layer[..])], DEFAULT_TOLERANCE);
        assert_eq!((drawn.best_seconds, drawn.single_config, drawn.single_tile), (1.0, None, None));
    }
}
