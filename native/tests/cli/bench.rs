//! `bench`, `layers`, `devices`, and `compare` of saved reports.

use std::fs::File;

use serde_json::{Value, json};

use crate::program::{DENSE, DEPTHWISE, Ended, Folder, Running, each};

#[test]
fn a_json_report_has_the_fixed_fields() {
    let arguments =
        format!("bench {DENSE} {DEPTHWISE} --time 0 --threads 3 --batch 2 --format json");
    let report = Folder::new().run(&arguments).succeeded().json();
    assert_eq!((&report["format"], &report["skipped"]), (&json!(1), &json!([])));
    assert_eq!(
        (&report["machine"]["target"], &report["machine"]["threads"]),
        (&json!("native"), &json!(3))
    );
    assert_eq!(each(&report, "name"), json!(["dense", "depthwise"]));
    assert_eq!(each(&report, "count"), json!([3, 1]));
    let layer = &report["layers"][0];
    assert_eq!(layer["pass"], "forward");
    assert_eq!(layer["problem"], "mb2_ic8oc16_ih9oh9kh3sh1dh0ph1_iw9ow9kw3sw1dw0pw1");
    for field in ["seconds", "gflops", "error", "packed_bytes"] {
        assert!(layer[field].as_f64().unwrap() > 0.0, "{field}");
    }
}

#[test]
fn planning_options_reach_the_plan() {
    let options =
        "--algorithm convgemm --isa portable --tile 4x1 --mc 8 --nc 12 --kc 24 --threads 1";
    let report = Folder::new()
        .run(&format!("bench {DENSE} --time 0 --format json {options}"))
        .succeeded()
        .json();
    let config: convlab::Config = report["layers"][0]["config"].as_str().unwrap().parse().unwrap();
    assert_eq!(config.algorithm(), convlab::Algorithm::ConvGemm);
    assert_eq!(
        (config.kernel().isa().name(), config.kernel().tile().to_string()),
        ("portable", "4x1".to_owned())
    );
    assert_eq!(config.blocking(), convlab::Blocking { mc: 8, nc: 12, kc: 24 });
}

#[test]
fn a_table_lists_what_was_skipped_and_its_total_says_so() {
    let arguments =
        format!("bench mb9999ic512oc512ih9999kh1 {DENSE} ic3oc4id8kd3 --time 0 --in-sequence");
    let ended = Folder::new().run(&arguments).ended_with(0, "the total lacks 2 layers");
    assert_eq!(ended.row("dense")[..3], ["dense", "3", "9x9 8→16 k3"]);
    assert_eq!(ended.row("total")[..3], ["total", "3", "(lacks 2 layers)"]);
    for text in ["in sequence", "too large for memory", "3-D"] {
        assert!(ended.stdout.contains(text), "{text}");
    }
}

#[test]
fn bad_input_gives_its_cause_and_status_2() {
    let folder = Folder::new();
    folder.write("typo.txt", "ic3oc4ih8kh3\nic3oc4ih8kx3");
    for (arguments, cause) in [
        ("bench resnet51", "neither a preset (vgg16, resnet50"),
        ("bench typo.txt", "typo.txt: line 2"),
        ("bench .", "cannot read ."),
        ("bench -", "standard input: it holds no layers"),
        ("bench ic3oc4ih2kh5", "impossible shape"),
        ("bench mb9999ic512oc512ih9999kh1", "too large for memory"),
        ("bench ic3oc4ih8kh3 --algorithm depthwise", "depthwise"),
        ("bench vgg16 --algorithm depthwise", "no layer can run"),
        ("bench vgg16 --isa simd128", "simd128 needs a browser"),
        ("bench vgg16 --browser firefox", "write --browser=firefox"),
        ("bench vgg16 --batch 0", "above 0"),
        ("bench vgg16 --tile 7x777", "no kernel has tile 7x777"),
        ("bench vgg16 --threads 0", "--threads"),
        ("bench vgg16 --batch 0", "--batch"),
        ("bench vgg16 --kc 0", "--kc"),
        ("bench vgg16 --time nan", "give seconds"),
        ("bench vgg16 --browser=nowhere", "cannot find the browser 'nowhere'"),
        ("bench vgg16 --time 999 -o missing/report.json", "cannot write missing/report.json"),
        ("bench vgg16 --time 999 -o .", "cannot write ."),
        ("bench typo.txt -o ./typo.txt", "it is also an input"),
        ("layers ic3oc4id8kd3", "3-D"),
    ] {
        assert_eq!(folder.run(arguments).ended_with(2, cause).stdout, "", "{arguments}");
    }
}

#[test]
fn a_file_takes_its_format_from_its_name_and_is_replaced_only_by_results() {
    let folder = Folder::new();
    let ended = folder.run(&format!("bench {DENSE} --time 0 -o out.csv")).succeeded();
    assert_eq!(ended.row("total")[1], "3");
    let saved = folder.read("out.csv");
    assert!(saved.lines().nth(1).unwrap().starts_with("dense,3,forward,mb1_ic8oc16_"));
    folder.run("bench ic3oc4id8kd3 -o out.csv").ended_with(2, "3-D");
    assert_eq!(folder.read("out.csv"), saved);
    assert_eq!(folder.path("").read_dir().unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_link_and_the_permissions_behind_it_survive_writing() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    folder.write("real", "old");
    std::fs::set_permissions(folder.path("real"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real", folder.path("link.json")).unwrap();
    folder.run("layers vgg16 -o link.json").succeeded();
    assert!(folder.path("link.json").is_symlink() && folder.read("real").contains("conv5_1"));
    assert_eq!(folder.path("real").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[cfg(unix)]
#[test]
fn a_file_that_the_shell_has_opened_is_added_to() {
    let folder = Folder::new();
    for path in ["/dev/stdout", "/dev/fd/1", "/dev/fd/3"] {
        let arguments = format!("layers {DENSE} --descriptors -o {path}");
        Ended::run(&mut folder.command_after("exec >>all 3>>all", &arguments)).succeeded();
    }
    assert_eq!(folder.read("all").lines().count(), 3);
}

#[test]
fn layers_reads_standard_input_and_its_own_json() {
    let folder = Folder::new();
    folder.write("input", format!("{DENSE}\r\n{DEPTHWISE}"));
    let mut command = folder.command("layers - --format json");
    let listed = Ended::run(command.stdin(File::open(folder.path("input")).unwrap()));
    folder.write("listed", &listed.stdout);
    assert_eq!(each(&listed.json(), "count"), json!([3, 1]));
    assert_eq!(folder.run("layers listed --format json").json()["layers"], listed.json()["layers"]);
}

#[test]
fn names_cannot_command_the_terminal() {
    for arguments in [
        "layers ic1oc1iw4kw1n\x1b[2J",
        "layers ic1oc1iw4kw1n\x1b[2J --format csv",
        "layers \x1b[2J",
    ] {
        let ended = Folder::new().run(arguments);
        let all = ended.stdout + &ended.stderr;
        assert!(all.contains("\\u{1b}[2J") && !all.contains('\x1b'), "{all}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (folder, (reader, writer)) = (Folder::new(), std::io::pipe().unwrap());
    drop(reader);
    assert_eq!(
        Running::start(folder.command("layers vgg16").stdout(writer)).wait().succeeded().stderr,
        ""
    );
}

#[test]
fn saved_reports_are_compared_without_running() {
    let folder = Folder::new();
    let mut report = folder.run(&format!("bench {DENSE} --time 0 --format json")).json();
    let mut save = |name, seconds: f64, error: f64| {
        for (field, value) in [("seconds", seconds), ("spread", 0.0), ("error", error)] {
            report["layers"][0][field] = Value::from(value);
        }
        folder.write(name, format!("\u{feff}{report}"));
    };
    save("a", 0.001, 1e-7);
    save("b", 0.0025, 1e-7);
    save("wrong", 0.001, 0.5);
    let ended = folder.run("compare a b -o both.json").succeeded();
    let total = ended.row("total");
    assert_eq!([total[2], total[5], total[8]], ["3.00 ms", "7.50 ms", "2.50 ± 0.00"]);
    assert_eq!(folder.run("compare both.json").succeeded().stdout, ended.stdout);
    assert!(
        folder
            .run("compare a wrong")
            .ended_with(1, "verification failed")
            .stdout
            .contains("FAILED")
    );
    report["layers"] = json!([]);
    folder.write("empty", report.to_string());
    folder.run("compare wrong empty").ended_with(1, "verification failed");
    folder.run("compare a").ended_with(2, "these files hold 1");
    folder.run("compare a vgg16").ended_with(2, "not both");
    folder.run("compare a b --threads 1").ended_with(2, "not run again");
}

#[test]
fn devices_gives_peaks_and_reasons() {
    let ended = Folder::new().run("devices").succeeded();
    assert!(ended.row("portable")[1].parse::<f64>().unwrap() > 0.0);
    assert!(ended.row("simd128")[2].contains("needs a browser"));
    assert!(ended.stdout.contains("The FMA peak with"));
}

#[test]
fn completions_know_the_options_and_their_values() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Folder::new().run(&format!("completions {shell}")).succeeded().stdout;
        assert!(script.contains("in-sequence") && script.contains("winograd"), "{shell}");
    }
}

#[test]
fn an_input_shape_that_no_model_takes_is_a_warning() {
    for workload in ["vgg16", "mb1ic2oc2ih4kh3"] {
        let arguments = format!("layers {workload} --input-shape 1x3x4x4");
        Folder::new().run(&arguments).ended_with(0, "input shapes apply only to ONNX models");
    }
}
