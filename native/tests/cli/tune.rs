//! `tune`, `--tuned` and the file of winners.

use convlab::tune::Store;
use serde_json::json;

use crate::program::{DENSE, DEPTHWISE, Folder, Running, each};

const STORE: &str = "cache/tuned.json";
const QUICKLY: &str = "--time 0 --threads 1";

#[test]
fn winners_are_kept_and_used_and_their_report_is_read_again() {
    let folder = Folder::new();
    let arguments = format!("tune {DENSE} {DEPTHWISE} {QUICKLY} -o saved.json");
    let table = folder.run(&arguments).ended_with(0, "Kept 2 winners").stdout;
    assert!(table.contains("The best single config is --algorithm "), "{table}");
    let again = folder.run("tune saved.json").succeeded().stdout;
    assert_eq!(again, table);

    let saved = folder.run("tune saved.json --tolerance 100% --format json").succeeded().json();
    let (timed, drawn) = (&saved["layers"][0]["candidates"], &saved["conclusions"]["layers"][0]);
    let limit = 2.0 * timed[0]["seconds"].as_f64().unwrap();
    let near =
        timed.as_array().unwrap()[1..].iter().filter(|it| it["seconds"].as_f64() <= Some(limit));
    assert_eq!((&drawn["best"], &drawn["near"]), (&timed[0], &near.cloned().collect()));

    let bench = format!("bench {DENSE} {DEPTHWISE} {QUICKLY} --format json");
    let tuned = folder.run(&format!("{bench} --tuned")).succeeded().json();
    assert_eq!(each(&tuned, "config"), each(&saved, "config"));
    assert_eq!(each(&tuned, "tuned"), json!([true, true]));
    assert_eq!(each(&folder.run(&bench).json(), "tuned"), json!([false, false]));
    let forced = folder.run(&format!("{bench} --tuned --algorithm direct"));
    let forced = forced.ended_with(0, "2 layers ran untuned").json();
    assert_eq!(each(&forced, "algorithm"), json!(["direct", "direct"]));
    assert_eq!(Store::from_json(&folder.read(STORE)).unwrap().machines().count(), 1);
}

#[test]
fn winners_are_found_under_the_config_that_they_were_searched_with() {
    let folder = Folder::new();
    folder.write("c", "ALGORITHM=CONVDIRECT\nMR=20\nNR=4\nBESTOF=T");
    let job = format!("{DENSE} {QUICKLY} --config c --format json");
    let searched = folder.run(&format!("tune {job}")).succeeded().json();
    let used = folder.run(&format!("bench {job} --tuned")).succeeded().json();
    assert_eq!(each(&used, "config"), each(&searched, "config"));
    assert_eq!([each(&used, "tuned"), each(&used, "candidates")], [json!([true]), json!([null])]);
}

#[test]
fn runs_at_once_lose_nothing() {
    let folder = Folder::new();
    let layers = [1, 2, 3, 4, 5, 6].map(|batch| format!("mb{batch}ic4oc4iw4kw1"));
    let options = format!("{QUICKLY} --isa portable --tile 4x4");
    let start = |layer| Running::start(&mut folder.command(&format!("tune {layer} {options}")));
    let running = layers.each_ref().map(start);
    running.into_iter().for_each(|it| drop(it.wait().succeeded()));
    let report = folder.run(&format!("bench {} {options} --tuned --format json", layers.join(" ")));
    assert_eq!(each(&report.json(), "tuned"), json!(vec![true; 6]));
}

#[test]
fn a_damaged_store_is_set_aside_and_a_newer_one_is_left_alone() {
    let folder = Folder::new();
    let commands = [
        format!("bench {DENSE} {QUICKLY} --tuned"),
        format!("tune {DENSE} {QUICKLY} --tiles-only"),
    ];
    for (command, damage) in commands.iter().zip(["{\"format\": 1, \"mach", "[]"]) {
        folder.write(STORE, "{\"format\": 2}");
        folder.run(command).ended_with(2, "tuned.json: it has format 2");
        assert_eq!(folder.read(STORE), "{\"format\": 2}");
        folder.write(STORE, damage);
        folder.run(command).ended_with(0, "set aside");
    }
    assert_eq!(folder.read("cache/tuned.damaged-1"), "{\"format\": 1, \"mach");
    assert_eq!(folder.read("cache/tuned.damaged-2"), "[]");
    assert_eq!(folder.run(&commands[0]).succeeded().stderr, "");
}

#[test]
fn what_cannot_work_is_refused_before_the_search() {
    let folder = Folder::new();
    folder.run(&format!("tune {DENSE} --tolerance -1")).ended_with(2, "give 0 to 1");
    folder.run(&format!("tune {DENSE} --tuned")).ended_with(2, "searches anew");
    folder.write("cache", "a file");
    assert_eq!(folder.run(&format!("tune {DENSE}")).ended_with(2, "cannot write").stdout, "");
}
