use std::assert_matches;

use convlab::{Algorithm, Caches, ERROR_LIMIT, Isa, Options, Tile};
use convlab_lab::{CacheSource, Engine, Event, Host, Job, Report, Request, Target, Workload};

use crate::rig::{ask, job, run};

const LAYERS: &str = "mb1ic8oc16ih9kh3ph1n\"dense*3\" g16mb2ic16oc16ih9kh3n\"depthwise\"";

fn names(report: &Report) -> Vec<&str> {
    report.layers.iter().map(|layer| layer.name.as_str()).collect()
}

#[test]
fn every_layer_is_timed_and_verified_alone_and_in_sequence() {
    for in_sequence in [false, true] {
        let job = Job { in_sequence, ..job(LAYERS) };
        let report = run(Host::default(), job.clone());
        assert_eq!((names(&report), report.in_sequence), (vec!["dense", "depthwise"], in_sequence));
        for (measured, layer) in report.layers.iter().zip(&job.workload.layers) {
            // No f32 result is exact on this data, so an error of 0 would mean no check.
            assert!(measured.error.is_some_and(|error| error > 0.0 && error < ERROR_LIMIT));
            assert!(
                (measured.gflops * measured.seconds * 1e9 / layer.shape.flops() - 1.0).abs() < 1e-9
            );
            assert!(measured.packed_bytes >= 4 * layer.shape.weights_len() as u64);
            assert!(measured.config.starts_with(&measured.algorithm));
        }
        if in_sequence {
            assert_eq!(report.layers[0].runs, 3 * report.layers[1].runs);
        }
        assert_eq!(report.warnings(), [""; 0]);
    }
}

#[test]
fn each_pass_is_tuned_and_finds_its_own_winner() {
    let in_pass = |pass| {
        let job = job("mb1ic8oc16ih9kh3sh2ph1");
        Job { workload: job.workload.with_pass(pass), ..job }
    };
    let mut store = convlab::tune::Store::default();
    let mut winners = Vec::new();
    for &pass in convlab::Pass::ALL {
        let mut untuned = in_pass(pass);
        untuned.use_winners(&store);
        assert!(!run(Host::default(), untuned).layers[0].tuned);
        let search = Some(convlab::tune::Search::Quick);
        let report = run(Host::default(), Job { search, ..in_pass(pass) });
        assert_eq!((report.layers[0].pass, report.keep_winners(&mut store)), (pass, 1));
        assert!(report.layers[0].candidates.len() > 1 && report.layers[0].rejected.is_empty());
        winners.push((pass, report.layers[0].config.clone()));
    }
    for (pass, winner) in winners {
        let mut job = in_pass(pass);
        job.use_winners(&store);
        let layer = run(Host::default(), job).layers.remove(0);
        assert_eq!((layer.tuned, layer.config), (true, winner));
    }
}

#[test]
fn a_long_measurement_carries_readings_of_the_machines_speed() {
    let report = run(Host::default(), Job { seconds: 0.3, ..job("ic1oc1iw4kw1") });
    let readings = &report.layers[0].probe_gflops;
    assert!(!readings.is_empty() && readings.iter().all(|it| it.is_finite()));
}

#[test]
fn a_layer_that_was_not_verified_has_no_error() {
    let report = run(Host::default(), Job { verify: false, ..job("ic1oc1iw4kw1") });
    assert_eq!(report.layers[0].error, None);
}

#[test]
fn a_report_records_what_really_ran() {
    let options = Options { threads: Some(99), isa: Some(Isa::Portable), ..Options::default() };
    let job = Job { options, ..job("mb1ic1oc1iw4kw1 mb1ic64oc64ih28kh1") };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let report = pool.install(|| run(Host::default(), job));
    assert_eq!((report.machine.threads, report.machine.isa), (2, Isa::Portable));
    let ran = Vec::from_iter(report.layers.iter().map(|layer| (layer.threads, layer.isa)));
    assert_eq!(ran, [(1, Some(Isa::Portable)), (2, Some(Isa::Portable))]);
}

#[test]
fn a_forced_algorithm_skips_what_it_cannot_run() {
    let options = Options { algorithm: Some(Algorithm::Depthwise), ..Options::default() };
    let report = run(Host::default(), Job { options, ..job(LAYERS) });
    assert_eq!(names(&report), ["depthwise"]);
    assert!(report.skipped[0].source.ends_with("n\"dense*3\""));
    assert_eq!(report.warnings(), ["the total lacks 1 layer that could not run"]);
}

#[test]
fn a_saved_report_gives_back_the_layers_that_its_engine_skipped() {
    let mut job = job(&format!("--dir=FWD_B,BWD_D {LAYERS} ic1oc2iw4kw1 --dt=s8 ic1oc1iw4kw1"));
    (job.options.algorithm, job.in_sequence) = (Some(Algorithm::Depthwise), true);
    let report = run(Host::default(), job.clone());
    assert_eq!(names(&report)[..2], ["depthwise"; 2]);
    let saved = convlab_lab::export::json(&report);
    assert_eq!(Workload::read("test", saved.as_bytes()).unwrap(), job.workload);
}

#[test]
fn a_layer_too_large_for_a_browser_is_refused_and_the_next_one_runs() {
    for in_sequence in [false, true] {
        let job = Job { in_sequence, ..job("mb4ic64oc64ih1024kh1n\"huge\" ic1oc1iw4kw1n\"next\"") };
        let report = run(Host::browser("test", 1, None), job);
        assert_eq!(names(&report), ["next"]);
        assert_eq!(
            report.skipped[0].reason,
            "too large for memory: it needs 2.00 GiB, and 1.88 GiB is free"
        );
    }
}

#[test]
fn in_sequence_every_repeat_needs_room_for_its_own_weights() {
    let host = Host { free_memory: || 8 << 20, ..Host::default() };
    let mut job = job("mb1ic256oc256iw4kw1n\"first*20\" mb1ic256oc256iw4kw1n\"second*20\"");
    // It packs the weights to their own size: 5 MiB for each of these layers in all.
    job.options.algorithm = Some(Algorithm::ConvGemm);
    assert_eq!(names(&run(host.clone(), job.clone())), ["first", "second"]);
    assert_eq!(names(&run(host, Job { in_sequence: true, ..job })), ["first"]);
}

#[test]
fn a_browser_says_that_its_caches_came_from_the_host() {
    let mut caches = Caches::default();
    caches.l1.size_bytes *= 2;
    let options = Options { caches: Some(caches), ..Options::default() };
    let machine =
        run(Host::browser("test", 1, None), Job { options, ..job("ic1oc1iw4kw1") }).machine;
    assert_eq!(
        (machine.target, machine.caches, machine.caches_from),
        (Target::Wasm, caches, CacheSource::NativeHost)
    );
}

#[test]
fn options_of_the_other_build_are_refused_or_listed() {
    let tile = Some(Tile { mr: 7, nr: 777 });
    let options = Options { isa: Some(Isa::Simd128), tile, ..Options::default() };
    let job = Job { options, ..job("ic1oc1iw4kw1") };
    let events = ask(Host::default(), Request::Run { job: job.clone() });
    assert!(
        matches!(&events[..], [Event::Refused { message }] if message.contains("simd128 needs a browser"))
    );
    let report = run(Host::default(), Job { ignore_unfit_options: true, ..job });
    assert_eq!(report.ignored, ["--isa simd128", "--tile 7x777"]);
    assert_eq!((report.machine.isa, report.layers.len()), (Isa::best(), 1));
}

#[test]
fn a_cancel_ends_a_long_measurement_and_all_that_waits() {
    let mut engine = Engine::new(Host::default());
    let long = Job { seconds: Job::MAX_SECONDS, ..job(LAYERS) };
    engine.submit(Request::Run { job: long.clone() });
    engine.submit(Request::Run { job: long });
    assert_matches!(engine.step(), Some(Event::Started { layers: 2, .. }));
    assert_eq!(engine.step(), Some(Event::Working));
    engine.submit(Request::Cancel);
    engine.submit(Request::Cancel);
    assert_eq!(
        [(); 3].map(|()| engine.step()),
        [Some(Event::Cancelled), Some(Event::Cancelled), None]
    );
}

#[test]
fn a_watched_job_loses_no_result_to_its_end_or_to_a_cancel() {
    let watched = Job { watched: true, ..job(LAYERS) };
    assert_eq!(names(&run(Host::default(), watched.clone())), ["dense", "depthwise"]);

    // A layer that cannot run is dealt with in the first step after the start.
    let options = Options { algorithm: Some(Algorithm::Depthwise), ..Options::default() };
    let mut engine = Engine::new(Host::default());
    engine.submit(Request::Run { job: Job { options, ..watched } });
    let mut events = Vec::from_iter([(); 2].map(|()| engine.step().unwrap()));
    engine.submit(Request::Cancel);
    events.extend(std::iter::from_fn(|| engine.step()));
    assert_matches!(events[..], [.., Event::Skipped { .. }, Event::Cancelled]);
}

#[test]
fn each_instruction_set_has_a_peak_or_a_reason() {
    let events =
        ask(Host::default(), Request::Describe { options: Options::default(), peak: true });
    let [Event::Described { device }, Event::Finished] = &events[..] else { panic!("{events:?}") };
    assert_eq!(device.instruction_sets.len(), Isa::ALL.len());
    for set in &device.instruction_sets {
        let has_peak = set.peak_gflops.is_some_and(f64::is_normal);
        assert_eq!(
            [has_peak, !set.tiles.is_empty(), set.missing.is_none()],
            [set.isa.is_available(); 3]
        );
    }
    assert!(device.peak.is_some_and(|peak| peak.all_threads_gflops.is_normal()));
}
