//! The real web bundle in a real browser.

use convlab_native::browser::Browser;
use serde_json::json;

use crate::program::{DENSE, DEPTHWISE, Ended, Folder, assert_verified, each};

fn has_bundle() -> bool {
    if std::env::var_os("CONVLAB_WEB").is_none() {
        eprintln!("skipped: CONVLAB_WEB names no web bundle");
        return false;
    }
    assert!(Browser::any().is_some(), "these tests need a browser");
    true
}

fn run(arguments: &str) -> Option<Ended> {
    has_bundle().then(|| Folder::new().run(&format!("{arguments} --timeout 300")))
}

#[test]
fn compare_verifies_every_layer_in_both_builds_on_two_threads() {
    let arguments =
        format!("compare mb1ic64oc64ih56kh3ph1 {DEPTHWISE} --time 0 --threads 2 --format json");
    let Some(ended) = run(&arguments) else { return };
    let reports = ended.succeeded().json()["reports"].take();
    let [native, wasm] = [&reports[0], &reports[1]];
    assert_eq!([&native["machine"]["target"], &wasm["machine"]["target"]], ["native", "wasm"]);
    assert_eq!(each(native, "problem"), each(wasm, "problem"));
    for report in [native, wasm] {
        assert_eq!(report["layers"][0]["threads"], 2);
        assert_verified(report);
    }
    if native["machine"]["caches_from"] == "detected" {
        assert_eq!(wasm["machine"]["caches_from"], "native-host");
        assert_eq!(wasm["machine"]["caches"], native["machine"]["caches"]);
    }
}

#[test]
fn the_backward_passes_verify_in_the_browser_and_their_gap_is_explained() {
    for pass in ["backward-data", "backward-weights"] {
        let flags = format!("--pass {pass} --explain --isa simd128 --threads 1 --time 0");
        let Some(ended) = run(&format!("compare {DENSE} {DEPTHWISE} {flags} --format json")) else {
            return;
        };
        let saved = ended.succeeded().json();
        assert_eq!(each(&saved["reports"][1], "pass"), json!([pass, pass]));
        let total = |side: usize| {
            let seconds = each(&saved["reports"][side], "seconds");
            3.0 * seconds[0].as_f64().unwrap() + seconds[1].as_f64().unwrap()
        };
        let gap = saved["gap"].as_array().unwrap();
        let product: f64 = gap.iter().map(|it| it["factor"].as_f64().unwrap()).product();
        assert!((product * total(0) / total(1) - 1.0).abs() < 1e-9);
        assert_eq!(gap[gap.len() - 1]["cause"], "wasm-engine");
        if saved["reports"][0]["machine"]["isa"].as_str().unwrap().starts_with("avx") {
            assert_eq!([&gap[0]["cause"], &gap[1]["cause"]], ["vector-width", "fma"]);
        }

        let folder = Folder::new();
        folder.write("saved.json", saved.to_string());
        let shown = folder.run("compare saved.json --explain").succeeded();
        assert!(shown.row("wasm engine")[1].ends_with("→ simd128"));
    }
}

#[test]
fn layers_beyond_wasm_memory_are_refused_and_the_next_one_runs() {
    let large = "mb4ic64oc64ih1024kh1 mb1ic1oc1iw4294967311kw3";
    let Some(ended) = run(&format!("bench --browser {large} {DENSE} --time 0 --format json"))
    else {
        return;
    };
    let report = ended.succeeded().json();
    assert_eq!(each(&report, "name"), json!(["dense"]));
    let reason = |index: usize| report["skipped"][index]["reason"].as_str().unwrap();
    assert!(reason(0).contains("32-bit") && reason(1).contains("too large for memory"));
}

#[test]
fn an_option_of_one_build_applies_there_and_one_of_neither_is_refused() {
    let Some(ended) = run(&format!("compare {DENSE} --time 0 --isa simd128 --in-sequence")) else {
        return;
    };
    let ended = ended.ended_with(0, "--isa simd128 does not fit the native build");
    assert!(
        ended
            .stdout
            .lines()
            .any(|line| line.starts_with("browser:") && line.contains(", simd128,"))
    );
    run(&format!("compare {DENSE} --time 0 --tile 7x777"))
        .unwrap()
        .ended_with(2, "fits neither build");
}

#[test]
fn devices_measures_the_peak_in_the_browser() {
    let Some(ended) = run("devices --browser --format json") else { return };
    let device = ended.succeeded().json();
    assert_eq!(device["machine"]["target"], "wasm");
    assert!(device["peak"]["all_threads_gflops"].as_f64().unwrap() > 0.0);
}

#[test]
fn a_browser_tunes_and_uses_its_own_winners() {
    if !has_bundle() {
        return;
    }
    let (folder, job) = (Folder::new(), format!("{DENSE} --time 0 --timeout 300 --format json"));
    let searched = folder.run(&format!("tune {job} --tiles-only --browser")).succeeded().json();
    let reports =
        folder.run(&format!("compare {job} --tuned")).succeeded().json()["reports"].take();
    assert_eq!([0, 1].map(|side| each(&reports[side], "tuned")), [json!([false]), json!([true])]);
    assert_eq!(each(&reports[1], "config"), each(&searched, "config"));
}
