use convlab::Options;
use convlab_lab::{Host, Job, Logged, Pass};

use super::*;
use crate::rig::run;

const PROBLEM: &str = "mb1_ic8oc16_ih14oh7kh3sh2dh0ph0_iw14ow7kw3sw2dw0pw0";
const HEADER: &str = "onednn_verbose,v1,info,cpu,runtime:OpenMP,nthr:4\n";

fn record(time: &str) -> String {
    format!(
        "onednn_verbose,v1,primitive,exec,cpu,convolution,jit:avx2,forward_inference,\
        src:f32::blocked:acdb::f0 wei:f32:a:blocked:Acdb8a::f0 bia:undef::undef::: \
        dst:f32::blocked:acdb::f0,,alg:convolution_direct,{PROBLEM},{time}\n"
    )
}

fn log() -> String {
    let other = |from, to| record("99").replace(from, to);
    [
        "starting, please wait\n".to_owned(),
        HEADER.to_owned(),
        other("exec", "create:cache_miss"),
        other("exec", "exec:check"),
        other("exec", "exec:external"),
        other("primitive", "graph"),
        other(",convolution,", ",pooling,"),
        record("8.125"),
        "0.25\n".to_owned(),
        record("0.5"),
        record("1.5e-01"),
    ]
    .concat()
}

fn logged(text: &str) -> Logged {
    read(text).layers.remove(0).logged.unwrap()
}

#[test]
fn executions_merge_into_one_layer_with_their_median() {
    let workload = read(log());
    assert_eq!((problems(&workload), workload.layers[0].count), (vec![PROBLEM.to_owned()], 3));
    assert_eq!(workload.layers[0].shape.padding, [0, 0, 1, 1]);
    let Logged { seconds, threads, data_type, implementation, .. } = logged(&log());
    assert_eq!((seconds, threads), (Some(0.0005), Some(4)));
    assert_eq!([data_type, implementation], ["f32", "jit:avx2"]);
}

#[test]
fn every_release_is_read() {
    let old = "jit:avx2,forward_training,src_f32::blocked:abcd:f0 wei_f32::blocked:abcd:f0,,alg:convolution_direct";
    for start in [
        "mkldnn_verbose,exec,convolution,jit:avx2,forward_training,fsrc:nchw fwei:oihw,alg:convolution_direct".to_owned(),
        format!("mkldnn_verbose,exec,cpu,convolution,{old}"),
        format!("dnnl_verbose,1607393146348.667969,exec,cpu:0,convolution,{old}"),
        format!("onednn_verbose,exec,cpu,convolution,{old}"),
        format!("onednn_verbose,1607393146348,667969,primitive,exec,cpu,convolution,{old}"),
        format!("onednn_verbose,v1,1607393146348,667969,primitive,exec,cpu,convolution,{old}"),
    ] {
        assert_eq!(logged(&format!("{start},{PROBLEM},2")).seconds, Some(0.002), "{start}");
        assert_eq!(logged(&format!("{start},{PROBLEM}\n0.25\n")).seconds, None, "{start}");
    }
}

#[test]
fn logs_as_people_save_them_read_alike() {
    assert_saved_forms_agree(&log());
    for variant in [
        log().replace('.', ","),
        log().to_uppercase(),
        log().replace("onednn_verbose", "[worker 1] `onednn_verbose"),
        log().replace("0.5\n", "0.5"),
        log().replace("0.5\n", "0.5Epoch 2\n"),
        log().replace("inference,", "inference,\n    "),
        format!("{{\"settings\": 1}}\n\0{}{}", "=".repeat(3 << 20), log()),
    ] {
        assert_eq!(read(&variant), read(log()), "{}", &variant[variant.len() - 900..]);
    }
}

#[test]
fn a_terminal_may_wrap_at_any_width() {
    for width in 60..200 {
        let log = log();
        let lines = log.lines().flat_map(|line| line.as_bytes().chunks(width));
        assert_eq!(read(Vec::from_iter(lines).join(&b'\n')), read(&log), "{width}");
    }
}

#[test]
fn passes_and_types_are_kept_apart_and_the_rest_is_listed() {
    let changes = [
        ("forward_inference", "backward_data"),
        ("forward_inference", "backward_weights"),
        ("f32", "bf16"),
        (",,", ",attr-fpmath:tf32 ,"),
        ("src:f32", "src:u8"),
        (",convolution,", ",deconvolution,"),
        ("_ih", "_id4od4kd1sd1dd0pd0_ih"),
    ];
    let workload = read(changes.map(|(from, to)| record("1").replace(from, to)).concat());
    let kinds = workload.layers.iter().map(|it| (it.pass, &*it.logged.as_ref().unwrap().data_type));
    let expected = [
        (Pass::BackwardData, "f32"),
        (Pass::BackwardWeights, "f32"),
        (Pass::Forward, "bf16"),
        (Pass::Forward, "tf32"),
    ];
    assert_eq!(Vec::from_iter(kinds), expected);
    let skipped =
        ["integer", "transposed", "3-D"].map(|it| format!("{it} convolution is not supported"));
    assert_eq!(reasons(&workload), skipped);
}

#[test]
fn a_record_that_is_cut_short_is_reported() {
    let cut = &record("1")[..200];
    assert_eq!(read(log() + cut).notes, ["left out 1 record cut short, the first on line 12"]);
    assert_eq!(refusal(cut), "file: line 1: the record of a convolution is cut short");
    assert!(refusal(HEADER).contains("no execution of a convolution"));
}

#[test]
fn the_median_of_a_long_log_is_that_of_all_of_it() {
    let log: String = (0..20_000).map(|run| record(["9", "1", "2", "3"][run / 5000])).collect();
    let Logged { seconds, runs, .. } = logged(&(log + &record("2").repeat(5000)));
    assert_eq!((seconds, runs), (Some(0.002), 25_000));
}

#[test]
fn a_report_says_when_the_log_is_not_like_for_like() {
    let warnings = |log: String| {
        let options = Options { threads: Some(1), ..Options::default() };
        let report = run(Host::default(), Job { seconds: 0.0, options, ..Job::new(read(log)) });
        assert_eq!(report.layers[0].logged_seconds(), Some(0.0005));
        report.warnings().join("\n")
    };
    let alike = log().replace("nthr:4", "nthr:1");
    assert_eq!(warnings(alike.clone()), "");
    for (log, difference) in [
        (log(), "had 4 threads, not 1"),
        (alike.replace(",nthr:1", ""), "did not log its number of threads"),
        (alike.replace("f32", "bf16"), "computed in bf16, not f32"),
        (alike.replace("exec,cpu", "exec,gpu:1"), "ran on a GPU"),
        (alike.replace(",,", ",attr-post-ops:eltwise_relu ,"), "also ran fused operations"),
    ] {
        assert_eq!(
            warnings(log),
            format!("not like for like in 1 layer: in the log, oneDNN {difference}")
        );
    }
}

#[test]
fn another_batch_has_no_logged_time() {
    assert!(read(log()).with_batch(1).layers[0].logged.is_some());
    assert!(read(log()).with_batch(2).layers[0].logged.is_none());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_programs_output_changes_nothing(noise in "[ -~]{0,90}", place: Index) {
        let log = log();
        let mut lines = Vec::from_iter(log.lines());
        lines.insert(place.index(lines.len() + 1), &noise);
        prop_assert_eq!(read(lines.join("\n")), read(&log));
    }

    #[test]
    fn a_damaged_log_is_read_or_refused(bytes in damaged((HEADER.to_owned() + &record("1.5")).into())) {
        assert_read_or_refused(&bytes);
    }
}
