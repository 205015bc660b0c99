use convlab_lab::{PRESETS, Workload, export};

use crate::rig::{assert_saved_forms_agree, read, refusal};

const CLEAN: &str =
    "# two layers\nmb1ic3oc8ih9kh3n\"stem é\"\ng8mb1ic8oc8ih7kh3n\"dw*2\" # repeated\n";

#[test]
fn presets_have_the_layers_and_the_work_of_their_networks() {
    // Convolutions, and tens of millions of multiply-adds in them.
    let facts = [(13, 1535.0), (53, 409.0), (57, 158.0), (52, 30.0)];
    for (preset, facts) in PRESETS.iter().zip(facts) {
        let workload = preset.workload();
        let count: u32 = workload.layers.iter().map(|layer| layer.count).sum();
        assert_eq!((count, (workload.flops() / 2e7).round()), facts, "{}", preset.name);
        assert_eq!(Workload::preset(preset.title), Some(workload));
    }
}

#[test]
fn files_as_people_save_them_read_like_the_clean_one() {
    let clean = read(CLEAN);
    assert_eq!(
        Vec::from_iter(clean.layers.iter().map(|it| (&*it.name, it.count))),
        [("stem é", 1), ("dw", 2)]
    );
    assert_saved_forms_agree(CLEAN);
    for variant in [
        CLEAN.replace("\"\ng8", "\" g8"),
        CLEAN.replace("oc8ih9", "oc8\\\n  ih9"),
        format!("# onednn_verbose,exec,cpu,convolution\n{CLEAN}"),
        export::json(&clean),
    ] {
        assert_eq!(read(&variant), clean, "{variant}");
    }
}

#[test]
fn layers_that_cannot_run_are_listed_and_the_rest_are_kept() {
    let workload = read("ic3oc4id8kd3 ic3oc4ih8kh3 ic3oc4ih2kh5");
    assert_eq!(workload.layers.len(), 1);
    let sources = Vec::from_iter(workload.skipped.iter().map(|skipped| &skipped.source));
    assert_eq!(sources, ["ic3oc4id8kd3", "ic3oc4ih2kh5"]);
}

#[test]
fn a_bad_file_is_named_with_its_line_and_cause() {
    for ending in ["\n", "\r\n", "\r"] {
        let message = refusal(["# note", "ic3oc4ih8kh3", "ic3oc4ih8kx3"].join(ending));
        assert_eq!(message, "file: line 3: bad descriptor 'ic3oc4ih8kx3': unknown key 'kx'");
    }
    assert!(refusal("version https://git-lfs.github.com/spec/v1\n").contains("git lfs pull"));
    assert!(refusal("# nothing\n").contains("no layers"));
    assert!(refusal(b"PK\x03\x04\0\0").contains("not text"));
    assert!(refusal(r#"{"format": 2, "layers": 0}"#).contains("has format 2"));
    assert!(refusal(vec![b' '; Workload::MAX_BYTES + 1]).contains("larger than the limit"));
    assert!(refusal("x".repeat(100_000)).len() < 400);
}

#[test]
fn a_batch_that_overflows_skips_only_its_layer() {
    let workload = read("mb1ic1oc1iw1kw1 mb1ic64oc64ih99kh1").with_batch(usize::MAX / 64);
    assert_eq!(Vec::from_iter(workload.layers.iter().map(|it| it.shape.batch)), [usize::MAX / 64]);
    assert!(workload.skipped[0].reason.contains("too large"));
}

#[test]
fn a_layer_that_this_build_cannot_hold_does_not_spoil_its_message() {
    let json = export::json(&read(CLEAN)).replace("mb1_ic3", "mb9223372036854775807_ic3");
    let workload: Workload = serde_json::from_str(&json).unwrap();
    assert_eq!((workload.layers.len(), workload.skipped.len()), (1, 1));
}

#[test]
fn a_long_name_is_cut_before_options_multiply_it() {
    let named = |length| format!("--dt=f32,s8 ic1oc1iw4kw1n{}", "x".repeat(length));
    let workload = read(named(4000));
    assert_eq!(workload.layers[0].name, "x".repeat(120) + "…");
    assert_eq!(workload.skipped[0].source.chars().count(), 121);
    assert!(refusal(named(5000)).contains("larger than the limit of 4.00 KiB"));
}
