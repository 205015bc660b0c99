//! A job in progress: a trial for each layer, or one for all of them in sequence.

use std::collections::VecDeque;
use std::time::Duration;

use convlab::tune::Key;
use convlab::{Error, Options, Pass, Result};
use web_time::Instant;

use super::choice::Chooser;
use super::pace::Pace;
use super::probe::Probe;
use super::trial::Trial;
use crate::workload::Entry;
use crate::{Event, FORMAT, Host, Job, Layer, Machine, Omitted, Report, Target};

/// Short enough for a prompt cancel, and long enough that a default measurement is not disturbed.
const STEP: Duration = Duration::from_millis(250);

/// A browser optimises a module in the background, on the cores that the first layer would be timed on.
const BROWSER_REHEARSAL: Duration = Duration::from_millis(400);

pub(super) struct Run {
    job: Job,
    /// Each with its place in the job.
    waiting: VecDeque<(usize, Layer)>,
    chooser: Chooser,
    trial: Option<Trial>,
    /// How much longer the first trial runs untimed.
    rehearsal: Duration,
    pace: Option<Pace>,
    probe: Probe,
    free_memory: fn() -> u64,
}

impl Run {
    pub fn start(mut job: Job, host: &Host) -> Result<(Self, Event)> {
        let (ignored, library) = job.fit(host)?;
        let machine = Machine::for_job(host, &job);
        let key = Key::new(&machine.name(), &Options { pass: Pass::Forward, ..job.options });
        let report = Report {
            format: FORMAT,
            workload: job.workload.name.clone(),
            machine,
            in_sequence: job.in_sequence,
            partial: true,
            hidden: false,
            ignored,
            blas: library.as_ref().map(|it| it.description.clone()),
            tuning_key: (job.search.is_some() || job.winners.is_some()).then(|| key.clone().into()),
            layers: Vec::new(),
            skipped: std::mem::take(&mut job.workload.skipped),
            omitted: Vec::new(),
        };
        job.options.caches = Some(report.machine.caches);
        let waiting = VecDeque::from_iter(job.workload.layers.drain(..).enumerate());
        let started = Event::Started { report, layers: waiting.len() };
        let pace = job.watched.then(|| Pace::new(host.sleep));
        let chooser = Chooser::new(key, library.map(|it| it.blas));
        Ok((
            Self {
                job,
                waiting,
                chooser,
                trial: None,
                rehearsal: if host.target == Target::Wasm {
                    BROWSER_REHEARSAL
                } else {
                    Duration::ZERO
                },
                probe: Probe::new(),
                pace,
                free_memory: host.free_memory,
            },
            started,
        ))
    }

    /// Works until there is something to say.
    pub fn step(&mut self) -> Vec<Event> {
        let turn_start = self.pace.as_mut().map(Pace::wait);
        let events = self.work();
        let Some((pace, start)) = self.pace.as_mut().zip(turn_start) else { return events };
        match pace.pass(events, start.elapsed()) {
            due if due.is_empty() => vec![Event::Working],
            due => due,
        }
    }

    /// Ends the job, and returns the results that it was holding back.
    pub fn cancel(self) -> Vec<Event> {
        self.pace.map_or_default(|mut pace| pace.release())
    }

    fn work(&mut self) -> Vec<Event> {
        let start = Instant::now();
        loop {
            let trial = self.trial.get_or_insert_with(|| Trial::new((self.free_memory)()));
            let has_room = self.job.in_sequence || trial.is_empty();
            if let Some((place, layer)) = self.waiting.pop_front_if(|_| has_room) {
                let choice = self.chooser.step(&layer, &self.job, trial.free_bytes()).transpose();
                match choice.map(|choice| trial.add(&layer, &self.job, choice?)) {
                    None => self.waiting.push_front((place, layer)),
                    Some(Ok(())) => {}
                    Some(Err(error @ Error::Verification(_))) => {
                        return vec![Event::Failed { message: format!("{}: {error}", layer.name) }];
                    }
                    Some(Err(reason)) => {
                        let omitted = Omitted { place, layer: Entry::from(layer) };
                        let skipped = omitted.layer.skipped(reason);
                        return vec![Event::Skipped { skipped, omitted }];
                    }
                }
            } else if trial.is_empty() {
                return vec![Event::Finished];
            } else if !self.rehearsal.is_zero() {
                let start = Instant::now();
                if let Err(error) = trial.rehearse() {
                    return vec![Event::Failed { message: error.to_string() }];
                }
                self.rehearsal = self.rehearsal.saturating_sub(start.elapsed());
            } else {
                match trial.sample(self.job.seconds) {
                    Ok(None) => self.probe.read_if_due(),
                    Ok(Some(mut layers)) => {
                        layers[0].probe_gflops = self.probe.take();
                        self.trial = None;
                        return layers.into_iter().map(|layer| Event::Measured { layer }).collect();
                    }
                    Err(error) => return vec![Event::Failed { message: error.to_string() }],
                }
            }
            if start.elapsed() > STEP {
                return vec![Event::Working];
            }
        }
    }
}
