//! Reports as the tuner sees them: their winners, and what they say together.

use std::collections::HashMap;

use convlab::tune::{Candidate, Conclusions, Store};
use convlab::{Error, Result};

use crate::{Measurement, Omitted, Report, text};

impl Measurement {
    /// Every config that was timed and not found wrong. Without a search, that is its own.
    fn timed(&self) -> Vec<Candidate> {
        let own = || {
            Some(Candidate {
                config: self.config.clone(),
                algorithm: self.algorithm.parse().ok()?,
                isa: self.isa?,
                tile: self.tile?,
                seconds: self.seconds,
                finalist: true,
                default: false,
            })
        };
        let mut timed = self.candidates.clone();
        timed.extend(own().filter(|_| timed.is_empty()));
        timed.retain(|it| it.seconds > 0.0 && !(self.failed() && it.config == self.config));
        timed
    }
}

impl Report {
    /// Adds the winners of this report's searches to a store, and says how many they are.
    pub fn keep_winners(&self, store: &mut Store) -> usize {
        let Some(key) = &self.tuning_key else { return 0 };
        let searched = self.layers.iter().filter(|it| !it.candidates.is_empty() && !it.failed());
        let winners = searched.filter_map(|it| Some((it.shape()?, it)));
        winners.map(|(shape, it)| store.insert(&key.for_pass(it.pass), &shape, &it.config)).count()
    }

    pub(crate) fn tuning_warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for Measurement { name, rejected, .. } in &self.layers {
            let warning =
                |config| format!("{config} failed verification on {name}, and was dropped");
            warnings.extend(rejected.iter().map(warning));
        }
        let untuned = self.layers.iter().filter(|layer| !layer.tuned).count();
        if self.tuning_key.is_some() && untuned > 0 {
            warnings.push(format!(
                "{} ran untuned: no winner is kept for this machine, build and options",
                text::count(untuned, "layer")
            ));
        }
        warnings
    }

    /// What its layers' candidates say. Layers without candidates are left out.
    pub fn conclusions(&self, tolerance: f64) -> Conclusions {
        Conclusions::draw(self.layers.iter().map(|it| (it.count, &it.candidates[..])), tolerance)
    }

    /// Pools reports from one machine, whether of searches or of single configs. Each layer gets
    /// its fastest measurement, and as candidates all that any of them timed on its problem. A
    /// layer without any candidate is skipped.
    pub fn pool(reports: &[Self]) -> Result<Self> {
        let invalid = |message: String| Err(Error::Invalid(message));
        let Some(first) = reports.first() else { return invalid("there is no report".to_owned()) };
        let conditions = |it: &Self| (it.machine.name(), it.machine.threads, it.in_sequence);
        if let Some(other) = reports.iter().find(|it| conditions(it) != conditions(first)) {
            let [first, other] = [first, other].map(|it| {
                format!("{}{}", it.machine, if it.in_sequence { ", in sequence" } else { "" })
            });
            return invalid(format!("times from ({first}) and from ({other}) cannot be pooled"));
        }
        let mut problems = HashMap::<_, (&Measurement, Vec<Candidate>)>::new();
        for layer in reports.iter().flat_map(|report| &report.layers) {
            let (best, timed) =
                problems.entry((layer.problem.clone(), layer.pass)).or_insert((layer, vec![]));
            if (layer.failed(), layer.seconds) < (best.failed(), best.seconds) {
                *best = layer;
            }
            timed.extend(layer.timed());
        }
        for (_, timed) in problems.values_mut() {
            // Of several times for one config, a median goes before an estimate.
            timed.sort_by(|a, b| {
                (&a.config, b.finalist)
                    .cmp(&(&b.config, a.finalist))
                    .then(a.seconds.total_cmp(&b.seconds))
            });
            timed.dedup_by(|later, kept| {
                let is_same = later.config == kept.config;
                kept.default |= is_same && later.default;
                is_same
            });
            timed.sort_by(|a, b| a.seconds.total_cmp(&b.seconds).then(b.finalist.cmp(&a.finalist)));
        }
        let (layers, skipped, omitted) = Default::default();
        let mut pooled = Self { layers, skipped, omitted, tuning_key: None, ..first.clone() };
        // A layer counts as often as in the first report that has it.
        let (mut origins, mut source_origins) = (HashMap::new(), HashMap::new());
        let mut untimed = Vec::new();
        for (index, report) in reports.iter().enumerate() {
            pooled.partial |= report.partial;
            pooled.hidden |= report.hidden;
            for skipped in report.split_skipped().0 {
                if *source_origins.entry(&skipped.source).or_insert(index) == index {
                    pooled.skipped.push(skipped.clone());
                }
            }
            for (layer, outcome) in report.outcomes() {
                let problem = (layer.problem.clone(), layer.pass);
                let found = problems.get(&problem).filter(|(_, timed)| !timed.is_empty());
                if *origins.entry(problem).or_insert(index) != index {
                    continue;
                }
                if let Some((best, timed)) = found {
                    let (name, count, candidates) = (layer.name, layer.count, timed.clone());
                    pooled.layers.push(Measurement { name, count, candidates, ..(*best).clone() });
                } else {
                    untimed.push(match outcome {
                        Ok(it) if it.failed() => layer.skipped("it failed verification"),
                        Ok(_) => layer.skipped("it ran only under a library, which has no tile"),
                        Err(skipped) => skipped.clone(),
                    });
                    let place = pooled.layers.len() + pooled.omitted.len();
                    pooled.omitted.push(Omitted { place, layer });
                }
            }
        }
        if pooled.layers.is_empty() {
            return invalid("the reports hold no time of a sound config with its tile".to_owned());
        }
        pooled.skipped.extend(untimed);
        Ok(pooled)
    }
}
