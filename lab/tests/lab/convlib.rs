//! ConvLIB's config, cache descriptions and CSV.

use convlab::tune::Search;
use convlab::{Algorithm, Cache, Caches, Gemm, Options, ParallelLoop, Tile};
use convlab_lab::convlib::{self, Config};
use convlab_lab::{Host, Job, Layer, Workload};
use proptest::prelude::*;

use crate::rig::{encodings, job, run, seeded};

const EVERY_KEY: &str = "TMIN=2.5\nTEST=F\nDEBUG=F\nTHREADS=3\nALGORITHM=LOWERING\nGEMM=A3B2C0\n\
    PARALLEL_LOOP=5\nMR=20\nNR=4\nMC=32\nNC=64\nKC=96\nBESTOF=F\nPLATFORM=ARM_A57\n";

/// The job and the warnings from a file that has every key, and then these lines.
fn applied(lines: &str) -> (Job, Vec<String>) {
    let mut job = Job::new(Workload::default());
    let config = Config::read("test", format!("{EVERY_KEY}{lines}").as_bytes()).unwrap();
    let warnings = config.apply(&mut job);
    (job, warnings)
}

#[test]
fn every_key_takes_effect() {
    let (job, warnings) = applied("");
    let options = Options {
        threads: Some(3),
        algorithm: Some(Algorithm::Lowering),
        gemm: Some(Gemm::A3B2C0),
        parallel_loop: Some(ParallelLoop::Fifth),
        tile: Some(Tile { mr: 20, nr: 4 }),
        mc: Some(32),
        nc: Some(64),
        kc: Some(96),
        ..Options::default()
    };
    let expected = Job { options, seconds: 2.5, verify: false, ..Job::new(Workload::default()) };
    assert_eq!((job, warnings), (expected, vec![]));
    let platform = Config::read("test", EVERY_KEY.as_bytes()).unwrap().platform;
    assert_eq!(platform, Some(("ARM_A57".to_owned(), 14)));
}

#[test]
fn keys_and_values_may_have_any_case() {
    let lower = EVERY_KEY.to_lowercase().replace("arm_a57", "ARM_A57");
    assert!(Config::is_saved_in(lower.as_bytes()));
    assert_eq!(Config::read("", lower.as_bytes()), Config::read("", EVERY_KEY.as_bytes()));
}

#[test]
fn keys_bear_on_each_other_as_in_convlib() {
    for (line, debug) in [("TEST=T", false), ("DEBUG=T", true)] {
        let (job, _) = applied(line);
        assert_eq!((job.verify, job.seconds, job.debug), (true, 0.0, debug));
    }
    let Options { tile, gemm, parallel_loop, .. } = applied("ALGORITHM=CONVDIRECT").0.options;
    assert_eq!((tile, gemm, parallel_loop), (Some(Tile { mr: 4, nr: 20 }), None, None));

    let (Job { options, .. }, warnings) = applied("NC=-1");
    assert_eq!((options.analytical, [options.mc, options.nc, options.kc]), (true, [None; 3]));
    assert_eq!(warnings.len(), 1);

    for (line, searches) in [
        ("", true),
        ("GEMM=BLIS\nALGORITHM=CONVGEMM", true),
        ("GEMM=BLIS", false),
        ("GEMM=OPENBLAS", false),
        ("ALGORITHM=WINOGRAD", false),
    ] {
        let (job, warnings) = applied(&format!("BESTOF=T\n{line}"));
        assert_eq!((job.search, job.options.tile), (searches.then_some(Search::Tiles), None));
        assert_eq!(warnings.is_empty(), searches, "{line}");
    }
}

#[test]
fn a_bad_line_is_named() {
    for (line, message) in [
        ("THREAD_NUM=4", "unknown key 'THREAD_NUM'"),
        ("THREADS=0", "THREADS cannot be '0'"),
        ("THREADS=$(nproc)", "THREADS cannot be '$(nproc)'"),
        ("TMIN=nan", "TMIN cannot be"),
        ("TEST=yes", "give T or F"),
        ("ALGORITHM=FFT", "give CONVDIRECT"),
        ("GEMM=MKL", "give B3A2C0"),
        ("PARALLEL_LOOP=2", "give 3, 4 or 5"),
        ("KC=31", "from 32 up"),
        ("MR=4", "both MR and NR"),
        ("PLATFORM=", "PLATFORM cannot be ''"),
        ("PLATFORM=\"ARM_A57", "is not KEY=value"),
        ("TEST=T echo", "is not KEY=value"),
        ("source other", "is not KEY=value"),
    ] {
        let error = Config::read("my.config", format!("#\r\n\r\n{line}").as_bytes()).unwrap_err();
        let error = error.to_string();
        assert!(error.starts_with("my.config: line 3: ") && error.contains(message), "{error}");
    }
    assert_eq!(Config::read("empty", b"#\n").unwrap_err().to_string(), "empty: it sets no key");
    let error = Config::read("large", &vec![b'#'; convlib::MAX_BYTES + 1]).unwrap_err();
    assert!(error.to_string().contains("limit"), "{error}");
}

#[test]
fn the_csv_has_convlibs_columns_and_keeps_the_order() {
    let layers = "ic1oc1ih2kh5n9 mb2ic8oc16ih9iw7kh3kw1n7 mb1ic8oc8ih4kh1n7 mb1ic4oc8ih4kh3nnamed";
    let csv = |algorithm, verify| {
        let (isa, tile) = (Some(convlab::Isa::Portable), Some(Tile { mr: 8, nr: 3 }));
        let [mc, nc, kc] = [16, 6, 4].map(Some);
        let options =
            Options { algorithm: Some(algorithm), isa, tile, mc, nc, kc, ..Options::default() };
        let job = Job { options, verify, ..job(layers) };
        let mut report = run(Host::default(), job);
        for layer in &mut report.layers {
            (layer.seconds, layer.gflops) = (0.001234, 56.789);
            layer.error = layer.error.map(|_| 2.5e-10);
        }
        convlib::csv(&report)
    };
    assert_eq!(
        csv(Algorithm::Winograd, true),
        "l;WOB;COB;CIB;n;k;c;ho;wo;kh;kw;Time;GFLOPS;Error;MR;NR\n\
        7;16;6;4;2;16;8;7;7;3;1;1.23e-03;56.79;2.50e-10;8;3\n\
        7;0;0;0;1;8;8;4;4;1;1;0.00e+00;0.00;-1.00e+00;0;0\n\
        3;16;6;4;1;8;4;2;2;3;3;1.23e-03;56.79;2.50e-10;8;3\n\
        9;0;0;0;0;0;0;0;0;0;0;0.00e+00;0.00;-1.00e+00;0;0\n"
    );
    let direct = csv(Algorithm::Direct, false);
    assert_eq!(direct.lines().nth(1), Some("7;6;16;4;2;16;8;7;7;3;1;1.23e-03;56.79;-1.00e+00;3;8"));
}

fn caches() -> impl Strategy<Value = Caches> {
    let cache =
        || {
            (1..=4096_usize, 1..=512_usize, 1..=1024_usize).prop_map(|(sets, line_bytes, ways)| {
                Cache { size_bytes: sets * line_bytes * ways, line_bytes, ways }
            })
        };
    (cache(), cache(), cache()).prop_map(|(l1, l2, l3)| Caches { l1, l2, l3 })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_config_means_the_same_however_it_is_typed_and_saved(
        styles in prop::collection::vec(("[ \t]{0,2}(export )?", "[\"']?", "[ \t]{0,2}|;| # [ -~é]{0,9}"), 14),
        end in "\n|\r\n|\r",
        encoding in 0..4_usize,
    ) {
        let style = |(line, (before, quote, after)): (&str, &(String, String, String))| {
            format!("{before}{}{quote}{after}", line.replace('=', &format!("={quote}")))
        };
        let lines = Vec::from_iter(EVERY_KEY.lines().zip(&styles).map(style));
        prop_assert_eq!(Config::read("", &encodings(&lines.join(&end))[encoding]), Config::read("", EVERY_KEY.as_bytes()));
    }

    #[test]
    fn any_caches_survive_their_file_and_can_be_planned_for(
        caches in caches(), gap in "[ \t]{1,3}", end in "\n|\r\n|\r", encoding in 0..4_usize,
    ) {
        let lines = Vec::from_iter(caches.to_cache_arch().lines().map(|it| it.replace('\t', &gap)));
        prop_assert_eq!(convlib::read_caches("", &encodings(&lines.join(&end))[encoding]), Ok((caches, vec![])));
        let shape = Layer::from_descriptor("ic96oc96ih14kh3").unwrap().shape;
        for algorithm in [Algorithm::Direct, Algorithm::ConvGemm, Algorithm::Lowering] {
            let options = Options { algorithm: Some(algorithm), caches: Some(caches), analytical: true, ..Options::default() };
            prop_assert!(convlab::Config::choose(&shape, &options).is_ok());
        }
    }

    #[test]
    fn a_damaged_config_is_read_or_refused_with_a_line(at in 0..EVERY_KEY.len(), bytes in any::<[u8; 2]>()) {
        let mut damaged = EVERY_KEY.as_bytes().to_vec();
        damaged.splice(at..=at, bytes);
        if let Err(error) = Config::read("it", &damaged) {
            prop_assert!(error.to_string().starts_with("it: line "), "{}", error);
        }
    }
}
