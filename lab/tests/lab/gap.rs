//! The split of a gap, and drift, on reports with made-up times.

use std::assert_matches;

use convlab::{Gemm, Isa};
use convlab_lab::{Cause, Comparison, Gap, Job, Report, Target, Workload, export};

use crate::rig::saved_report;

/// A report whose total is 5 s times `slowness`.
fn report(isa: Isa, threads: usize, slowness: f64) -> Report {
    let mut report = saved_report();
    let is_wasm = matches!(isa, Isa::Simd128 | Isa::RelaxedSimd);
    report.machine.target = if is_wasm { Target::Wasm } else { Target::Native };
    (report.machine.isa, report.machine.threads) = (isa, threads);
    report.layers.iter_mut().for_each(|layer| layer.seconds *= slowness);
    report
}

fn with_probes(gflops: &[f64]) -> Report {
    let mut report = report(Isa::Avx2, 1, 1.0);
    let (early, late) = gflops.split_at(gflops.len() / 2);
    (report.layers[0].probe_gflops, report.layers[1].probe_gflops) = (early.into(), late.into());
    report
}

#[test]
fn each_step_adds_one_limit_and_those_that_do_not_apply_vanish() {
    use Cause::{Fma, Threads, VectorWidth};
    use Isa::{Avx2, Avx512, Fma128, Neon, RelaxedSimd, Simd128, Sse};
    let steps = |native: Isa, browser: Isa, threads: usize| {
        let (native, browser) = (report(native, 4, 1.0), report(browser, threads, 1.0));
        let steps = Gap::steps(&Job::new(Workload::default()), &native, &browser).into_iter();
        Vec::from_iter(
            steps.map(|it| (it.cause, it.job.options.isa.unwrap(), it.job.options.threads)),
        )
    };
    assert_eq!(
        steps(Avx512, Simd128, 1),
        [(Threads, Avx512, Some(1)), (VectorWidth, Fma128, Some(1)), (Fma, Sse, Some(1))]
    );
    assert_eq!(steps(Avx2, RelaxedSimd, 4), [(VectorWidth, Fma128, None)]);
    assert_eq!(steps(Fma128, Simd128, 4), [(Fma, Sse, None)]);
    assert_eq!(steps(Neon, Simd128, 2), [(Threads, Neon, Some(2))]);
    assert_eq!(steps(Neon, RelaxedSimd, 4), []);
    assert_eq!(steps(Sse, Simd128, 4), []);
}

#[test]
fn a_library_that_the_browser_lacks_is_a_cause_of_its_own() {
    let mut job = Job::new(Workload::default());
    job.options.gemm = Some(Gemm::Blis);
    let (native, mut browser) = (report(Isa::Avx2, 1, 1.0), report(Isa::RelaxedSimd, 1, 1.0));
    browser.ignored = vec!["--gemm blis".to_owned()];
    let steps = Gap::steps(&job, &native, &browser);
    let steps = Vec::from_iter(steps.iter().map(|it| (it.cause, it.job.options.gemm)));
    assert_eq!(steps, [(Cause::NativeOptions, None), (Cause::VectorWidth, None)]);
}

#[test]
fn the_factors_multiply_to_the_gap_over_the_layers_that_both_builds_ran() {
    let (mut native, mut browser) = (report(Isa::Avx512, 2, 1.0), report(Isa::Simd128, 1, 15.0));
    native.layers[0].seconds = 77.0;
    browser.layers.remove(0);
    let held =
        [report(Isa::Avx512, 1, 2.0), report(Isa::Fma128, 1, 8.0), report(Isa::Sse, 1, 12.0)];
    let causes = [Cause::Threads, Cause::VectorWidth, Cause::Fma];
    let gap = Gap::new(&native, &Vec::from_iter(causes.into_iter().zip(&held)), &browser).unwrap();
    let factors = Vec::from_iter(gap.factors.iter().map(|it| (it.factor, &*it.change)));
    assert_eq!(
        factors,
        [(2.0, "2 → 1"), (4.0, "avx512 → fma128"), (1.5, "fma128 → sse"), (1.25, "sse → simd128")]
    );
    assert_eq!(Comparison::new(&native, &browser).ratio().unwrap().value, 15.0);
    for part in ["15.00 times", "4.00×, is that WebAssembly's vectors", "COOP", "Relaxed SIMD"] {
        assert!(gap.explanation.contains(part), "{}", gap.explanation);
    }

    let csv = export::gap_csv(&gap);
    let causes = Vec::from_iter(csv.lines().filter_map(|line| line.split(',').next()));
    assert_eq!(causes, ["cause", "threads", "vector-width", "fma", "wasm-engine"]);

    let reports = [native, browser];
    let saved = export::comparison_json(&reports, Some(&gap));
    assert_eq!(Gap::read(saved.as_bytes()).unwrap(), Some(gap));
    assert_eq!(Report::read_all(saved.as_bytes()).unwrap(), reports);
    assert_eq!(Gap::read(export::comparison_json(&reports, None).as_bytes()).unwrap(), None);
}

#[test]
fn on_arm_the_wasm_engine_has_the_whole_gap() {
    let explain = |isa, slowness| {
        Gap::new(&report(Isa::Neon, 2, 1.0), &[], &report(isa, 2, slowness)).unwrap()
    };
    let gap = explain(Isa::Simd128, 2.0);
    assert_matches!(&gap.factors[..], [it] if (it.cause, it.factor) == (Cause::WasmEngine, 2.0));
    assert!(gap.explanation.contains("includes the lack of fused multiply-add"));
    assert!(!explain(Isa::RelaxedSimd, 2.0).explanation.contains("fused"));
    assert!(explain(Isa::RelaxedSimd, 1.0).explanation.ends_with("within the noise."));
}

#[test]
fn a_gap_that_cannot_be_split_says_why() {
    let (native, browser) = (report(Isa::Avx2, 1, 1.0), report(Isa::RelaxedSimd, 1, 3.0));
    let mut held = report(Isa::Fma128, 1, 2.0);
    held.layers.pop();
    let lacking = Gap::new(&native, &[(Cause::VectorWidth, &held)], &browser);
    assert!(lacking.unwrap_err().to_string().ends_with("the run for vector width lacks b"));
    assert!(Gap::new(&native, &[], &native).unwrap_err().to_string().contains("a browser's"));
}

#[test]
fn a_lasting_change_of_speed_is_drift_and_a_passing_one_is_not() {
    let warnings = |gflops: &[f64]| with_probes(gflops).warnings();
    assert_eq!(warnings(&[10.0, 5.0]), [""; 0]);
    assert_eq!(warnings(&[10.0, 10.3, 4.0, 5.0, 10.0, 9.8, 10.0, 10.1, 3.0, 10.0]), [""; 0]);
    let throttled = warnings(&[[10.0; 40].as_slice(), &[8.0; 20]].concat());
    assert_matches!(&throttled[..], [it] if it.contains("drifted by 25% during the run"));

    let [fast, slow] = [12.0, 10.0].map(|gflops| with_probes(&[gflops; 6]));
    assert!(Comparison::new(&fast, &slow).warnings()[0].contains("20% from one run to the next"));
    let mut browser = slow.clone();
    (browser.machine.target, browser.machine.browser) = (Target::Wasm, Some("any".to_owned()));
    assert_eq!(Comparison::new(&fast, &browser).warnings(), [""; 0]);
    let gap = Gap::new(&fast, &[(Cause::VectorWidth, &slow)], &browser).unwrap();
    assert_matches!(&gap.warnings[..], [it] if it.starts_with("vector width: the machine's"));
}
