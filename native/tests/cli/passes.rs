//! The backward passes, from the flag and from files.

use serde_json::json;

use crate::program::{DENSE, DEPTHWISE, Folder, assert_verified, each};

const STRIDED: &str = "g2mb2ic6oc10ih9kh3sh2ph1nstrided";

#[test]
fn every_pass_is_verified_alone_and_in_sequence() {
    for pass in ["backward-data", "backward-weights"] {
        for flags in ["--time 0", "--time 0 --in-sequence --phases"] {
            let layers = format!("{DENSE} {DEPTHWISE} {STRIDED}");
            let ended =
                Folder::new().run(&format!("bench {layers} --pass {pass} {flags} --format json"));
            let report = ended.succeeded().json();
            assert_eq!(each(&report, "pass"), json!([pass, pass, pass]));
            assert_verified(&report);
            for layer in report["layers"].as_array().unwrap() {
                assert!(layer["config"].as_str().unwrap().starts_with(pass));
                assert_eq!(layer["set_weights_seconds"].is_f64(), pass == "backward-data");
            }
        }
    }
}

#[test]
fn a_files_layers_run_in_their_own_passes_unless_the_flag_replaces_them() {
    let folder = Folder::new();
    folder.write("batch", format!("--dir=FWD_B,BWD_D,BWD_WB {DENSE}"));
    let table = folder.run("bench batch --time 0 -o report.json").succeeded().stdout;
    assert!(table.contains("new weights") && !table.contains("skipped"), "{table}");
    let passes = |flags: &str| {
        each(&folder.run(&format!("layers report.json {flags}")).succeeded().json(), "pass")
    };
    assert_eq!(passes("--format json"), json!(["forward", "backward-data", "backward-weights"]));
    assert_eq!(passes("--format json --pass forward"), json!(["forward", "forward", "forward"]));
    folder.run("compare report.json report.json --pass forward").ended_with(2, "not run again");
    folder.run("compare report.json report.json --explain").ended_with(2, "without --explain");
}

#[test]
fn an_algorithm_that_lacks_a_pass_is_refused_by_name() {
    let arguments = format!("bench {DENSE} --pass backward-weights --algorithm strassen");
    Folder::new().run(&arguments).ended_with(2, "strassen cannot run backward-weights");
}
