//! Searches in the engine, the saved store, and conclusions from reports.

use std::assert_matches;

use convlab::tune::{Key, Search, Store};
use convlab::{Algorithm, Error, Gemm, Isa, Options, Tile};
use convlab_lab::{Engine, Event, Host, Job, Layer, Report, Request, Workload, export};

use crate::rig::{ask, job, run};

const DENSE: &str = "mb1ic8oc16ih9kh3ph1n\"dense*3\"";
const SAVED: &str = include_str!("tuned-format-1.json");

#[test]
fn a_store_of_format_1_is_read_and_written_unchanged() {
    let store = Store::from_json(SAVED).unwrap();
    assert_eq!(store.to_json(), SAVED.replace('\r', ""));
    let options = Options { isa: Some(Isa::Portable), threads: Some(1), ..Options::default() };
    let key = Key::new("AMD EPYC, 2 cores", &options);
    let key = Key { build: key.build.replace(env!("CARGO_PKG_VERSION"), "0.1.0"), ..key };
    let config = store.get(&key, &Layer::from_descriptor(DENSE).unwrap().shape).unwrap();
    assert_eq!(config.to_string(), "convgemm/portable/8x4/mc16/nc81/kc72/t1");
}

#[test]
fn a_newer_store_is_told_from_a_damaged_one() {
    let newer = Store::from_json(r#"{"format": 2, "machines": 7}"#).unwrap_err();
    assert_matches!(&newer, Error::Unsupported(it) if it.contains("format 2"));
    for end in 0..SAVED.trim_end().len() {
        assert_matches!(Store::from_json(&SAVED[..end]), Err(Error::Invalid(_)));
    }
}

#[test]
fn a_winner_serves_the_engine_that_found_it_and_no_other() {
    let browser = || Host::browser("Firefox/147.0", 2, None);
    let searched = run(browser(), Job { search: Some(Search::Tiles), ..job(DENSE) });
    let winner = &searched.layers[0];
    assert!(winner.tuned && winner.config == winner.candidates[0].config);
    let mut store = Store::default();
    assert_eq!(searched.keep_winners(&mut store), 1);

    let mut tuned = job(&format!("{DENSE} ic1oc1iw4kw1"));
    tuned.use_winners(&store);
    let report = run(browser(), tuned.clone());
    assert_eq!(report.layers[0].config, winner.config);
    assert_eq!(Vec::from_iter(report.layers.iter().map(|it| it.tuned)), [true, false]);
    assert!(report.warnings().iter().any(|it| it.starts_with("1 layer ran untuned")));
    assert_eq!(report.keep_winners(&mut store), 0);
    assert!(!run(Host::default(), tuned.clone()).layers[0].tuned);
    assert!(!run(browser(), Job { cpu: Some("other".to_owned()), ..tuned }).layers[0].tuned);
}

#[test]
fn a_search_can_be_cancelled() {
    let job = Job { search: Some(Search::Quick), seconds: Job::MAX_SECONDS, ..job(DENSE) };
    let mut engine = Engine::new(Host::default());
    engine.submit(Request::Run { job });
    assert_matches!(engine.step(), Some(Event::Started { .. }));
    assert_eq!(engine.step(), Some(Event::Working));
    engine.submit(Request::Cancel);
    assert_eq!([engine.step(), engine.step()], [Some(Event::Cancelled), None]);
}

#[test]
fn a_layer_too_large_to_search_is_skipped() {
    let host = Host { free_memory: || 1 << 20, ..Host::default() };
    let job = job(&format!("mb4ic64oc64ih1024kh1 {DENSE}"));
    let report = run(host, Job { search: Some(Search::Tiles), ..job });
    assert!(report.skipped[0].reason.contains("too large for memory") && report.layers[0].tuned);
}

#[test]
fn a_browser_says_what_to_do_about_an_outside_gemm() {
    let (algorithm, gemm) = (Some(Algorithm::Lowering), Some(Gemm::Blis));
    let job = Job { options: Options { algorithm, gemm, ..Options::default() }, ..job(DENSE) };
    let browser = || Host::browser("test", 1, None);
    let events = ask(browser(), Request::Run { job: job.clone() });
    assert_matches!(&events[..], [Event::Refused { message }] if message.contains("natively"));
    let report = run(browser(), Job { ignore_unfit_options: true, ..job });
    assert_eq!(report.ignored, ["--gemm blis"]);
    assert_eq!(report.layers[0].algorithm, "lowering");
}

#[test]
fn reports_of_single_configs_are_pooled() {
    let timed = |mr, seconds: [f64; 2]| {
        let (algorithm, isa) = (Some(Algorithm::ConvGemm), Some(Isa::Portable));
        let options =
            Options { algorithm, isa, tile: Some(Tile { mr, nr: 2 }), ..Options::default() };
        let mut report =
            run(Host::default(), Job { options, ..job(&format!("{DENSE} ic8oc8iw4kw1")) });
        report.layers.iter_mut().zip(seconds).for_each(|(it, seconds)| it.seconds = seconds);
        report
    };
    let mut reports =
        [timed(4, [1.0, 4.0]), timed(8, [3.0, 1.0]), timed(4, [2.0, 5.0]), timed(12, [0.5; 2])];
    reports[3].layers.iter_mut().for_each(|wrong| wrong.error = Some(1.0));
    let pooled = Report::pool(&reports).unwrap();
    assert_eq!(Vec::from_iter(pooled.layers.iter().map(|it| it.candidates.len())), [2, 2]);
    let drawn = pooled.conclusions(0.0);
    let single = drawn.single_config.unwrap();
    assert_eq!((drawn.best_seconds, single.tile.mr, single.seconds), (4.0, 4, 7.0));
    assert_eq!(pooled.total().seconds, 4.0);

    reports[1].machine.threads += 1;
    assert!(Report::pool(&reports).unwrap_err().to_string().contains("cannot be pooled"));
}

#[test]
fn a_pool_warns_of_a_hidden_tab_in_any_of_its_reports() {
    let seen = run(Host::default(), job(DENSE));
    let pooled = Report::pool(&[seen.clone(), Report { hidden: true, ..seen }]).unwrap();
    assert!(pooled.warnings().iter().any(|it| it.contains("the tab was hidden")));
}

#[test]
fn pooling_lists_every_layer_that_it_has_no_time_for() {
    let named = |names: &[(u32, &str)], rest: &str| {
        let layer =
            |&(groups, name): &(u32, &str)| format!("g{groups}ic4oc4iw{}kw1n{name} ", name.len());
        let mut job = job(&(String::from_iter(names.iter().map(layer)) + "ic1oc1id2kd1 " + rest));
        job.options.algorithm = Some(Algorithm::Depthwise);
        run(Host::default(), job)
    };
    let mut first = named(&[(4, "wrong"), (4, "library"), (4, "ok")], "");
    (first.layers[0].error, first.layers[1].tile) = (Some(1.0), None);
    let second = named(&[(4, "ok"), (1, "ungrouped")], "ic1oc1iw2kw5");
    let pooled = Report::pool(&[first, second]).unwrap();
    assert_eq!((pooled.layers.len(), pooled.skipped.len()), (1, 5), "{:?}", pooled.skipped);
    let causes = ["3-D", "kw spans 5", "failed verification", "under a library", "depthwise"];
    for (skipped, cause) in pooled.skipped.iter().zip(causes) {
        assert!(skipped.reason.contains(cause), "{skipped:?}");
    }
    let again = Workload::read("pooled", export::json(&pooled).as_bytes()).unwrap();
    let names = Vec::from_iter(again.layers.iter().map(|layer| &layer.name));
    assert_eq!(names, ["wrong", "library", "ok", "ungrouped"]);
}

#[test]
fn the_csv_of_a_search_marks_a_partial_run() {
    let report = Report::pool(&[run(Host::default(), job(DENSE))]).unwrap();
    for partial in [false, true] {
        let report = Report { partial, ..report.clone() };
        let csv = export::candidates_csv(&report, &report.conclusions(0.0));
        assert!(csv.contains(",partial,skipped\n") && csv.ends_with(&format!(",{partial},\n")));
    }
}
