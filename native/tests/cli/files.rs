//! Workloads from files of other programs, and where their time goes.

use std::fs::File;

use serde_json::json;

use crate::program::{DENSE, DEPTHWISE, Ended, Folder, each};

const LOG: &str = "onednn_verbose,info,cpu,runtime:OpenMP,nthr:64\n\
    onednn_verbose,exec,cpu,convolution,jit:avx2,forward_training,src_f32::blocked:abcd:f0,,\
    alg:convolution_direct,mb1_ic8oc8_ih9oh9kh3sh1dh0ph1_iw9ow9kw3sw1dw0pw1,2.5\n";

/// `y = Conv(x, w)`, where x is [1, 1, tm] and w is [2, 1, 3].
const MODEL: &[u8] = b"\x08\x08\x3a\x35\
    \x0a\x0f\x0a\x01x\x0a\x01w\x12\x01y\x22\x04Conv\
    \x2a\x09\x08\x02\x08\x01\x08\x03\x42\x01w\
    \x5a\x17\x0a\x01x\x12\x12\x0a\x10\x12\x0e\x0a\x02\x08\x01\x0a\x02\x08\x01\x0a\x04\x12\x02tm";

#[test]
fn a_log_shows_its_time_beside_convlabs() {
    let folder = Folder::new();
    folder.write("log", LOG.repeat(4));
    let ended = folder.run("bench log --time 0 --threads 1 -o log.json");
    let ended =
        ended.ended_with(0, "not like for like in 1 layer: in the log, oneDNN had 64 threads");
    assert!(ended.row("layer").ends_with(&["oneDNN log", "speed-up"]));
    assert!(
        ended.row("9x9_8to8_k3x3").contains(&"2.50 ms") && ended.row("total").contains(&"10.0 ms")
    );
    let saved = folder.run("layers log.json --format json").succeeded().json();
    assert_eq!(saved["layers"][0]["logged"]["seconds"], 0.0025);
}

#[test]
fn convlab_reads_its_own_log() {
    let folder = Folder::new();
    let mut bench = folder.command(&format!("bench {DENSE} {DEPTHWISE} --time 0 --format json"));
    let ended = Ended::run(bench.env("CONVLAB_VERBOSE", "all")).succeeded();
    folder.write("log", &ended.stderr);
    let logged = folder.run("layers log --format json").succeeded().json();
    assert_eq!(each(&logged, "problem"), each(&ended.json(), "problem"));
    assert_eq!(logged["layers"][0]["logged"]["library"], "convlab");
    assert_eq!(logged["layers"][0]["logged"]["threads"], ended.json()["layers"][0]["threads"]);
    assert_eq!(
        logged["layers"][0]["logged"]["implementation"],
        ended.json()["layers"][0]["config"]
    );
}

#[test]
fn a_model_takes_its_open_sizes_from_an_option_even_on_standard_input() {
    let folder = Folder::new();
    folder.write("model", MODEL);
    folder.run("layers model").ended_with(2, "--input-shape x=1x1x224");
    let mut piped = folder.command("layers - --input-shape tm=10 --format json");
    piped.stdin(File::open(folder.path("model")).unwrap());
    let layers = Ended::run(&mut piped).succeeded().json();
    assert_eq!(each(&layers, "problem"), json!(["mb1_ic1oc2_iw10ow8kw3sw1dw0pw0"]));
}

#[test]
fn any_workload_can_be_written_as_descriptors() {
    let folder = Folder::new();
    folder.write("batch", "--alg=wino --alg=auto --dir=BWD_W mb1ic1oc2iw3kw3na*2 ic1oc1id2kd1");
    let ended = folder.run("layers batch --descriptors").succeeded();
    assert_eq!(ended.stderr, "warning: --alg is ignored\n");
    let expected = "--dir=BWD_W\nmb1_ic1oc2_iw3ow1kw3sw1dw0pw0n\"a*2\"\n\
        # skipped ic1oc1id2kd1: 3-D convolution is not supported\n";
    assert_eq!(ended.stdout, expected);
}

#[test]
fn phases_end_with_the_heavy_hitters() {
    let ended = Folder::new().run(&format!("bench {DENSE} --time 0 --phases")).succeeded();
    assert!(ended.row("weight packing").ends_with(&["once", "3"]));
    let last = ended.stdout.lines().last().unwrap();
    assert!(last.starts_with("1  dense") && last.contains("100%  multiplication"), "{last}");
}

#[test]
fn devices_measures_the_cores_and_the_memory() {
    let devices = Folder::new().run("devices --format json").succeeded().json();
    assert!(devices["bandwidth"]["all_threads_gbps"].is_f64());
    let cores = devices["cores"].as_array().unwrap();
    assert!(cores.len() as u64 >= devices["machine"]["cores"].as_u64().unwrap());
    // macOS does not pin threads.
    assert!(cfg!(target_os = "macos") || cores.iter().all(|core| core["peak_gflops"].is_f64()));
}
