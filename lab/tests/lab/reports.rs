use convlab_lab::{Comparison, Measurement, Ratio, Report, Skipped, Total, Workload, export, text};

use crate::rig::{SAVED_REPORT, saved_report as report};

#[test]
fn a_total_weights_layers_by_their_counts() {
    let mut report = report();
    report.layers[1].spread = 0.5;
    assert_eq!(report.total(), Total { seconds: 5.0, gflops: 14.0, spread: 0.2 });
}

#[test]
fn reports_survive_saving_and_are_workloads_too() {
    let pair = [report(), Report { partial: true, ..report() }];
    let saved = export::comparison_json(&pair, None);
    assert!(Report::is_saved_in(saved.as_bytes()));
    assert_eq!(Report::read_all(saved.as_bytes()).unwrap(), pair);
    let workload = Workload::read("saved", SAVED_REPORT).unwrap();
    assert_eq!(Vec::from_iter(workload.layers.iter().map(|layer| layer.count)), [3, 1]);
    assert!(!Report::is_saved_in(export::json(&workload).as_bytes()));
    assert_eq!(Workload::read("saved", saved.as_bytes()).unwrap(), workload);
}

#[test]
fn a_layers_name_does_not_make_its_list_a_report() {
    let workload = Workload::read("machine", b"ic1oc1iw1kw1nmachine").unwrap();
    assert!(!Report::is_saved_in(export::json(&workload).as_bytes()));
}

#[test]
fn other_files_are_refused_for_their_cause() {
    for (text, cause) in [
        (r#"{"format": 7}"#, "it has format 7"),
        (r#"{"format": 1, "layers": []}"#, "missing field `machine`"),
        (r#"{"format": 1, "mach"#, "EOF"),
        ("[1]", "no format number"),
    ] {
        let message = Report::read_all(text.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn an_error_above_the_limit_is_a_failure() {
    let mut report = report();
    report.layers[0].error = Some(1.1e-5);
    assert_eq!(Vec::from_iter(report.layers.iter().map(|layer| layer.failed())), [true, false]);
    assert_eq!(report.warnings(), ["1 layer failed verification: error above 1e-5"]);
}

#[test]
fn the_worst_error_is_that_of_the_verified_layers() {
    let mut layers = report().layers;
    for (errors, worst) in [
        ([Some(1e-7), Some(3e-7)], Some("3.0e-7")),
        ([Some(f64::MAX), None], Some("not finite")),
        ([None, None], None),
    ] {
        [layers[0].error, layers[1].error] = errors;
        assert_eq!(Measurement::worst_error(&layers).map(text::error).as_deref(), worst);
    }
}

#[test]
fn a_comparison_says_whose_each_warning_is() {
    let (first, second) = (report(), Report { partial: true, in_sequence: true, ..report() });
    assert_eq!(
        Comparison::new(&first, &second).all_warnings(&["old", "new"]),
        [
            "only one report ran its layers in sequence",
            "new: the run ended early, so the total is partial"
        ]
    );
}

#[test]
fn layers_are_paired_by_problem_and_totals_cover_only_pairs() {
    let (mut first, mut second) = (report(), report());
    second.layers.reverse();
    second.layers[0].problem = "another".to_owned();
    second.layers[1].name = "renamed".to_owned();
    second.layers[1].seconds = 4.0;
    (first.layers[0].spread, second.layers[1].spread) = (0.75, 1.0);
    second.machine.threads = 1;
    let comparison = Comparison::new(&first, &second);
    let ratio = Some(Ratio { value: 4.0, spread: 1.25 });
    assert_eq!(
        Vec::from_iter(comparison.pairs.iter().map(|pair| pair.ratio())),
        [ratio, None, None]
    );
    assert_eq!(comparison.totals().map(|total| total.seconds), [3.0, 12.0]);
    assert_eq!(comparison.ratio(), ratio);
    assert_eq!(
        comparison.warnings(),
        [
            "the reports differ in threads: 2 and 1",
            "the totals leave out 2 layers that only one report has"
        ]
    );
}

#[test]
fn noise_is_judged_alike_in_both_directions() {
    let is_noise = |value| Ratio { value, spread: 0.9 }.is_noise();
    assert_eq!([0.2, 1.0 / 1.8, 1.8, 5.0].map(is_noise), [false, true, true, false]);
}

#[test]
fn csv_has_every_layer_and_no_formula() {
    let (mut first, mut second) = (report(), report());
    first.layers[0].name = "=SUM(1,\"2\")".to_owned();
    first.skipped.push(Skipped { source: "@x".to_owned(), reason: "3-D".to_owned() });
    second.layers[1].seconds = 5.0;
    let text = export::csv(&[first, second]);
    let rows: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect();
    let column = |name: &str| Vec::from_iter(rows.iter().map(|row| row[name].as_str()));
    assert_eq!(column("name"), ["'=SUM(1,\"2\")", "b", "'@x", "a", "b"]);
    assert_eq!(column("ratio"), ["", "", "", "1", "2.5"]);
    assert_eq!(column("skipped"), ["", "", "3-D", "", ""]);
}
