//! ConvLIB's files and knobs, and the outside BLAS libraries.

use std::path::Path;

use serde_json::{Value, json};

use crate::program::{DENSE, DEPTHWISE, Ended, Folder, assert_verified, each};

/// Larger than a block of 32 each way, with remainders; then strided, dilated and grouped.
const LAYERS: &str = "mb2ic37oc75ih19kh3ph1 g3mb1ic9oc21ih17iw12kh3kw2sh2dw1ph1 mb1ic70oc40ih13kh1";

#[track_caller]
fn verified(folder: &Folder, arguments: &str) -> Value {
    let report = folder.run(&format!("bench {arguments} --format json")).succeeded().json();
    assert_verified(&report);
    report
}

#[test]
fn every_algorithm_gemm_and_loop_verifies() {
    let folder = Folder::new();
    let mut choices = vec![
        ("ALGORITHM=CONVDIRECT".to_owned(), "direct/".to_owned()),
        ("ALGORITHM=CONVGEMM".to_owned(), "convgemm/".to_owned()),
        ("ALGORITHM=WINOGRAD".to_owned(), "winograd:".to_owned()),
    ];
    for gemm in ["b3a2c0", "a3b2c0"] {
        for parallel in 3..=5 {
            let lines = format!("ALGORITHM=LOWERING\nGEMM={gemm}\nPARALLEL_LOOP={parallel}");
            choices.push((lines, format!("lowering:{gemm}:{parallel}/")));
        }
    }
    for (lines, name) in choices {
        for (threads, block) in [(1, -1), (3, 32)] {
            let blocks = format!("MC={block}\nNC={block}\nKC={block}");
            folder.write("c", format!("TEST=T\nTHREADS={threads}\nMR=12\nNR=4\n{blocks}\n{lines}"));
            let report = verified(&folder, &format!("{LAYERS} --config c"));
            let first = &report["layers"][0];
            assert!(first["config"].as_str().unwrap().starts_with(&name), "{first}");
            assert_eq!(report["machine"]["threads"], threads);
            assert!(block < 0 || first["blocking"] == json!({"mc": 32, "nc": 32, "kc": 32}));
            assert_eq!(report["skipped"] == json!([]), !name.starts_with("winograd"), "{report}");
        }
    }
}

#[test]
fn blis_and_openblas_verify_and_are_listed() {
    let folder = Folder::new();
    if !cfg!(target_os = "linux") {
        return eprintln!("skipped: the tests install BLIS and OpenBLAS only on Linux");
    }
    let devices = folder.run("devices --threads 1 --format json").succeeded().json();
    for (index, (gemm, name)) in [("blis", "BLIS "), ("openblas", "OpenBLAS ")].iter().enumerate() {
        for threads in [1, 2] {
            let arguments =
                format!("{LAYERS} {DEPTHWISE} --gemm {gemm} --threads {threads} --time 0");
            let report = verified(&folder, &arguments);
            assert_eq!(each(&report, "algorithm"), json!(vec!["lowering"; 4]));
            assert_eq!(report["layers"][0]["threads"], threads);
            assert!(report["blas"].as_str().unwrap().starts_with(name));
            assert_eq!(report["blas"], devices["blas"][index]["description"]);
        }
    }
}

#[test]
fn a_missing_library_is_named_with_its_remedy() {
    let folder = Folder::new();
    for command in ["bench", "compare", "tune"] {
        let mut command = folder.command(&format!("{command} {DENSE} --gemm blis"));
        Ended::run(command.env("CONVLAB_BLIS", folder.path("absent"))).ended_with(2, "libblis-dev");
    }
}

#[test]
fn flags_override_the_config() {
    let folder = Folder::new();
    let lines = "TMIN=3600\nTEST=F\nTHREADS=2\nALGORITHM=CONVDIRECT\nBESTOF=T\nMC=32\nNC=32\nKC=32\nPLATFORM=X";
    folder.write("c", lines);
    folder
        .run(&format!("bench {DENSE} --config c"))
        .ended_with(2, "c: line 9: unknown platform 'X'");
    let flags = "--time 0 --threads 1 --algorithm convgemm --isa portable --tile 8x2 --nc 6 \
        --platform arm_a57 --format json";
    let report = folder.run(&format!("bench {DENSE} --config c {flags}")).succeeded().json();
    let layer = &report["layers"][0];
    assert_eq!(layer["config"], "convgemm/portable/8x2/mc32/nc6/kc32/t1");
    assert_eq!([&layer["error"], &layer["tuned"]], [&Value::Null, &json!(false)]);
    assert_eq!(report["machine"]["caches"]["l1"]["ways"], 2);
    folder.run(&format!("bench {DENSE} --config c -o c")).ended_with(2, "also an input");
}

#[test]
fn the_platform_shapes_the_analytical_blocks() {
    let folder = Folder::new();
    let kc = |platform: &str| {
        let flags = "--algorithm convgemm --isa portable --tile 8x4 --kc -1 --time 0 --platform";
        verified(&folder, &format!("mb1ic2048oc8iw4kw1 {flags} {platform}"))["layers"][0]["blocking"]["kc"].take()
    };
    // Of eight ways, four hold 8 by kc weights. Of four, two do.
    folder.write("small", "1 16384 32 64 8\n2 262144 512 64 8");
    assert_eq!([kc("small"), kc("XUANTIE_C906")], [256, 512]);
}

#[test]
fn the_hosts_file_is_found_beside_a_config() {
    let folder = Folder::new();
    folder.write("lib/c", "TEST=T\nPLATFORM=ARM_A57");
    folder.write("lib/cache-arch/ARM_A57", "");
    folder.run("devices --threads 1 --format convlib -o lib/cache-arch/ARM_A57").succeeded();
    let machine = |flags| verified(&folder, &format!("{DENSE} {flags}"))["machine"].take();
    let (given, own) = (machine("--config lib/c"), machine("--time 0"));
    assert_eq!((&given["caches"], &given["caches_from"]), (&own["caches"], &json!("given")));
}

#[test]
fn debug_prints_small_tensors_whole_and_abridges_large_ones() {
    let folder = Folder::new();
    folder.write("c", "DEBUG=T\nTEST=F");
    let stderr = folder.run("bench mb1ic40oc1iw3kw1nit --config c").succeeded().stderr;
    let values = |tensor: &str| {
        let line = stderr.lines().find_map(|line| line.strip_prefix(tensor)).unwrap();
        Vec::from_iter(line.split(' ').filter_map(|word| word.parse::<f64>().ok()))
    };
    let (input, weights) =
        (values("it: input NHWC [1, 1, 3, 40]:"), values("it: weights OIHW [1, 40, 1, 1]:"));
    assert!(weights.len() == 40 && input.len() < 120 && stderr.contains("… 56 more …"));
    let [output, reference] =
        ["output", "reference"].map(|it| values(&format!("it: {it} NHWC [1, 1, 3, 1]:")));
    assert!(output.len() == 3 && output.iter().zip(reference).all(|(a, b)| (a - b).abs() < 1e-4));
}

#[test]
fn convlibs_own_config_runs_on_its_own_layer_files() {
    let Some(corpus) = std::env::var_os("CONVLAB_CORPUS").filter(|it| Path::new(it).exists())
    else {
        return eprintln!("skipped: CONVLAB_CORPUS names no folder");
    };
    let convlib = Path::new(&corpus).join("convlib").canonicalize().unwrap();
    let folder = Folder::new();
    // The tiles of the larger networks take minutes to search, so those are given one.
    let lanes = convlab::Isa::best().lanes();
    let tile = format!(" --tile {}x4", 2 * lanes);
    for (network, flags) in [("Resnet50", ""), ("Vgg16", &tile), ("Googlelenet", &tile)] {
        let layers = convlib.join(format!("cnn/{network}-imagenet"));
        let mut command = folder.command(&format!("bench --format convlib{flags} --config"));
        command.arg(convlib.join("convolution.config")).arg(&layers);
        let csv = Ended::run(&mut command).succeeded().stdout;
        let listed = std::fs::read_to_string(layers).unwrap();
        let listed = Vec::from_iter(listed.lines().filter(|it| it.starts_with(char::is_numeric)));
        assert_eq!(csv.lines().count(), 1 + listed.len());
        for (row, line) in csv.lines().skip(1).zip(listed) {
            let (row, line) =
                (Vec::from_iter(row.split(';')), Vec::from_iter(line.split_whitespace()));
            assert_eq!([0, 5, 8, 7, 4, 9, 10, 6].map(|column| row[column]), line[..8]);
            assert!((1e-9..1e-5).contains(&row[13].parse::<f64>().unwrap()), "{row:?}");
        }
    }
    for platform in std::fs::read_dir(convlib.join("cache-arch")).unwrap().map(Result::unwrap) {
        let name = platform.file_name().into_string().unwrap();
        let theirs =
            convlab_lab::convlib::read_caches(&name, &std::fs::read(platform.path()).unwrap());
        let ours = convlab::Platform::named(&name).map(convlab::Platform::read);
        assert_eq!(theirs.ok().map(|it| it.0), ours, "{name}");
    }
}
