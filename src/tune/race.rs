//! How a winner is found. Each config has a short heat, which ends as soon as it trails. The
//! fastest and the planner's choice then take turns in a final, so that noise hits them alike.

use super::field::Field;
use super::track::Track;
use super::{Candidate, Outcome};
use crate::measure::{Sampler, Timing, clock_tick};
use crate::{Config, ERROR_LIMIT, Error, Isa, Result};

/// A heat is this many batches, of which the fastest counts: noise only ever adds time.
const HEAT_BATCHES: u32 = 4;
/// It ends sooner if the config takes this many times as long as the leader.
const TRAILING: f64 = 1.15;
/// After this long, a plan is warm and a browser has optimised its kernel.
const WARM_SECONDS: f64 = 0.02;
/// A slow layer's heat ends after this long.
const LONGEST_HEAT_SECONDS: f64 = 0.1;
/// The leaders whose variations are tried.
const VARIED: usize = 2;
/// The leaders that reach the final.
const FINALISTS: usize = 6;

pub(super) struct Race<T: Track> {
    field: Field,
    track: T,
    final_seconds: f64,
    /// Each config that has had its heat, with its time. The fastest is first.
    standings: Vec<(Config, f64)>,
    stage: Stage<T::Plan>,
}

enum Stage<P> {
    BetweenHeats,
    Heat(Heat<P>),
    Final(Final<P>),
}

struct Heat<P> {
    config: Config,
    plan: P,
    runs: u64,
    batches: u32,
    spent_seconds: f64,
    fastest: f64,
}

struct Final<P> {
    /// Those that have no plan yet, with the times of their heats.
    qualified: Vec<(Config, f64)>,
    finalists: Vec<Finalist<P>>,
    /// It takes one turn of each finalist as one batch.
    sampler: Sampler,
    /// The seconds of each turn in this round.
    turns: Vec<f64>,
}

struct Finalist<P> {
    config: Config,
    plan: P,
    heat_seconds: f64,
    samples: Vec<f64>,
}

impl<P> Finalist<P> {
    fn seconds(&self) -> f64 {
        median(&self.samples)
    }
}

fn median(values: &[f64]) -> f64 {
    Timing::of(values, 0).seconds
}

impl<T: Track> Race<T> {
    pub fn new(field: Field, track: T, final_seconds: f64) -> Self {
        Self { field, track, final_seconds, standings: Vec::new(), stage: Stage::BetweenHeats }
    }

    pub fn step(&mut self) -> Result<Option<Outcome>> {
        match &mut self.stage {
            Stage::BetweenHeats => self.stage = self.next_stage()?,
            Stage::Heat(heat) => {
                heat.time_batch(&mut self.track)?;
                if heat.is_over(&self.standings) {
                    let place = self.standings.partition_point(|it| it.1 <= heat.fastest);
                    self.standings.insert(place, (heat.config, heat.fastest));
                    self.stage = Stage::BetweenHeats;
                }
            }
            Stage::Final(last) if last.sampler.timing().is_none() => last.step(&mut self.track)?,
            Stage::Final(last) => {
                return last.judge(&mut self.track, &self.standings, self.field.default).map(Some);
            }
        }
        Ok(None)
    }

    fn next_stage(&mut self) -> Result<Stage<T::Plan>> {
        let leaders = || self.standings.iter().take(VARIED).map(|it| it.0).collect();
        if let Some(config) = self.field.next(leaders) {
            let (plan, fastest) = (self.track.plan(config)?, f64::INFINITY);
            let heat = Heat { config, plan, runs: 1, batches: 0, spent_seconds: 0.0, fastest };
            return Ok(Stage::Heat(heat));
        }
        let Field { shape, default, memory_bytes, .. } = &self.field;
        let mut needed_bytes = default.memory_bytes(shape);
        let mut qualifies = |place: usize, config: &Config| {
            needed_bytes = needed_bytes.saturating_add(config.memory_bytes(shape));
            place < FINALISTS && needed_bytes <= *memory_bytes
        };
        let qualified: Vec<_> = (self.standings.iter().enumerate())
            .filter(|(place, (config, _))| config == default || qualifies(*place, config))
            .map(|(_, standing)| *standing)
            .collect();
        let sampler = Sampler::new(self.final_seconds, qualified.len());
        Ok(Stage::Final(Final { qualified, finalists: Vec::new(), sampler, turns: Vec::new() }))
    }
}

impl<P> Heat<P> {
    fn time_batch(&mut self, track: &mut impl Track<Plan = P>) -> Result<()> {
        let seconds = track.time(&self.plan, self.runs)?;
        self.spent_seconds += seconds;
        // The clock's rounding, of up to 3%, is small beside the margin for trailing.
        if seconds < (30.0 * clock_tick()).clamp(100e-6, WARM_SECONDS) {
            self.runs *= 2;
        } else {
            self.batches += 1;
            self.fastest = self.fastest.min(seconds / self.runs as f64);
        }
        Ok(())
    }

    fn is_over(&self, standings: &[(Config, f64)]) -> bool {
        let kernel = self.config.kernel();
        let awaits_compiler = matches!(kernel.isa(), Isa::Simd128 | Isa::RelaxedSimd)
            && standings.iter().all(|(earlier, _)| earlier.kernel() != kernel);
        let is_warm = self.spent_seconds >= WARM_SECONDS || (self.batches > 1 && !awaits_compiler);
        let trails = standings.first().is_some_and(|leader| self.fastest > TRAILING * leader.1);
        let is_full = self.batches >= HEAT_BATCHES || self.spent_seconds >= LONGEST_HEAT_SECONDS;
        self.batches > 0 && is_warm && (trails || is_full)
    }
}

impl<P> Final<P> {
    fn step(&mut self, track: &mut impl Track<Plan = P>) -> Result<()> {
        if let Some((config, heat_seconds)) = self.qualified.pop() {
            let plan = track.plan(config)?;
            self.finalists.push(Finalist { config, plan, heat_seconds, samples: Vec::new() });
            return Ok(());
        }
        let (finalist, runs) = (&self.finalists[self.turns.len()], self.sampler.batch());
        if finalist.heat_seconds < WARM_SECONDS {
            // The others have pushed its weights out of the cache.
            track.time(&finalist.plan, 1)?;
        }
        self.turns.push(track.time(&finalist.plan, runs)?.max(clock_tick()));
        if self.turns.len() == self.finalists.len() {
            let turns = std::mem::take(&mut self.turns);
            if self.sampler.record(turns.iter().sum()) {
                for (finalist, seconds) in self.finalists.iter_mut().zip(turns) {
                    finalist.samples.push(seconds / runs as f64);
                }
            }
        }
        Ok(())
    }

    fn judge(
        &mut self,
        track: &mut impl Track<Plan = P>,
        standings: &[(Config, f64)],
        default: Config,
    ) -> Result<Outcome> {
        self.finalists.sort_by(|a, b| a.seconds().total_cmp(&b.seconds()));
        let mut rejected = Vec::new();
        let winner = loop {
            let Some(finalist) = self.finalists.get(rejected.len()) else {
                return Err(Error::Verification(format!("{rejected:?}")));
            };
            if track.error(&finalist.plan)? <= ERROR_LIMIT {
                break finalist;
            }
            rejected.push(finalist.config);
        };
        // A heat's best batch flatters beside a final's median. The finalists show by how much.
        let ratios = self.finalists.iter().map(|it| it.seconds() / it.heat_seconds);
        let scale = median(&Vec::from_iter(ratios));
        let finalists = self.finalists[rejected.len()..].iter();
        let others = (standings.iter())
            .filter(|(config, _)| self.finalists.iter().all(|it| it.config != *config))
            .map(|&(config, seconds)| (config, winner.seconds().max(scale * seconds), false));
        let candidate = |(config, seconds, finalist): (Config, f64, bool)| Candidate {
            config: config.to_string(),
            algorithm: config.algorithm(),
            isa: config.kernel().isa(),
            tile: config.kernel().tile(),
            seconds,
            finalist,
            default: config == default,
        };
        let timed = finalists.map(|it| (it.config, it.seconds(), true)).chain(others);
        let mut candidates: Vec<_> = timed.map(candidate).collect();
        candidates.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        Ok(Outcome { winner: winner.config, candidates, rejected })
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;
    use crate::tune::Search;
    use crate::{Geometry, Options, Shape};

    /// A machine on which `cost` gives the time of a config's run, from how many runs it has had
    /// and from the moment.
    struct Pretend<F> {
        cost: F,
        wrong: Vec<Config>,
        runs: Vec<Config>,
        now: f64,
    }

    impl<F: Fn(Config, usize, f64) -> f64> Track for Pretend<F> {
        type Plan = Config;

        fn plan(&self, config: Config) -> Result<Config> {
            Ok(config)
        }

        fn time(&mut self, config: &Config, runs: u64) -> Result<f64> {
            let start = self.now;
            for _ in 0..runs {
                let earlier = self.runs.iter().filter(|&it| it == config).count();
                self.now += (self.cost)(*config, earlier, self.now);
                self.runs.push(*config);
            }
            Ok(self.now - start)
        }

        fn error(&mut self, config: &Config) -> Result<f64> {
            Ok(if self.wrong.contains(config) { 2.0 * ERROR_LIMIT } else { 0.0 })
        }
    }

    /// Longer than any clock's shortest batch.
    const RUN: f64 = 0.021;

    fn field(search: Search) -> Field {
        let (input_channels, output_channels, input) = (64, 96, [20, 20]);
        let geometry = Geometry { input_channels, output_channels, input, ..Geometry::default() };
        let options = Options { threads: Some(1), ..Options::default() };
        Field::new(Shape::new(geometry).unwrap(), options, search, u64::MAX).unwrap()
    }

    fn start_list(search: Search) -> Vec<Config> {
        let mut field = field(search);
        std::iter::from_fn(|| field.next(Vec::new)).collect()
    }

    /// The outcome, and every run on the way to it.
    fn race(
        search: Search,
        wrong: &[Config],
        cost: impl Fn(Config, usize, f64) -> f64,
    ) -> (Result<Outcome>, Vec<Config>) {
        let track = Pretend { cost, wrong: wrong.to_vec(), runs: Vec::new(), now: 0.0 };
        let mut race = Race::new(field(search), track, 0.0);
        let outcome = std::iter::repeat_with(|| race.step()).find_map(Result::transpose).unwrap();
        (outcome, race.track.runs)
    }

    #[test]
    fn a_lucky_heat_does_not_win_and_poor_configs_run_once() {
        let [default, lucky, best, poor, ..] = start_list(Search::Tiles)[..] else { panic!() };
        let (outcome, runs) = race(Search::Tiles, &[], |config, earlier, _| match config {
            _ if config == lucky && earlier < 4 => RUN,
            _ if config == best => 1.1 * RUN,
            _ if config == poor => 9.0 * RUN,
            _ => 2.0 * RUN,
        });
        let outcome = outcome.unwrap();
        assert_eq!(outcome.winner, best);
        assert_eq!(outcome.candidates[0].config, best.to_string());
        assert_eq!(runs.iter().filter(|&&config| config == poor).count(), 1);
        let marked = Vec::from_iter(outcome.candidates.iter().filter(|it| it.default));
        assert_matches!(marked[..], [it] if it.finalist && it.config == default.to_string());
    }

    #[test]
    fn a_machine_that_speeds_up_does_not_favour_the_last_finalist() {
        let best = start_list(Search::Tiles)[0];
        let (outcome, _) = race(Search::Tiles, &[], |config, _, now| {
            RUN * if config == best { 1.0 } else { 1.05 } * (1.0 + (-0.1 * now).exp())
        });
        assert_eq!(outcome.unwrap().winner, best);
    }

    #[test]
    fn a_wrong_config_never_wins() {
        let all = start_list(Search::Tiles);
        let cost =
            |config, _, _| RUN * (1 + all.iter().position(|&it| it == config).unwrap()) as f64;
        let outcome = race(Search::Tiles, &all[..2], cost).0.unwrap();
        assert_eq!((outcome.winner, &outcome.rejected[..]), (all[2], &all[..2]));
        assert_eq!(outcome.candidates.len(), all.len() - 2);
        let error = race(Search::Tiles, &all, cost).0.unwrap_err();
        assert_matches!(error, Error::Verification(_));
    }

    #[test]
    fn variations_reach_blocks_that_the_model_does_not_offer() {
        let offered = start_list(Search::Quick).iter().map(|it| it.blocking.kc).min().unwrap();
        let (outcome, _) = race(Search::Quick, &[], |it, _, _| RUN * it.blocking.kc as f64);
        assert_eq!(outcome.unwrap().winner.blocking.kc, offered.div_ceil(4));
    }
}
