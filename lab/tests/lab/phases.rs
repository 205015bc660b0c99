use convlab::{Algorithm, Options, Phase};
use convlab_lab::{Host, Job, PhaseCost, Report, export};

use crate::rig::{job, run};

const LAYERS: &str = "mb1ic16oc16ih12kh3ph1n\"often*100\" mb1ic16oc16ih12kh3ph1n\"once\"";

fn profile(algorithm: Algorithm, in_sequence: bool) -> Report {
    let options = Options { algorithm: Some(algorithm), ..Options::default() };
    run(Host::default(), Job { phases: true, in_sequence, options, ..job(LAYERS) })
}

#[test]
fn each_algorithm_has_its_own_phases() {
    use Phase::*;
    let cases: [(_, &[_]); 3] = [
        (Algorithm::ConvGemm, &[Multiplication]),
        (Algorithm::Lowering, &[InputPacking, Multiplication]),
        (Algorithm::Winograd, &[InputTransform, Multiplication, OutputTransform]),
    ];
    for (algorithm, running) in cases {
        for layer in profile(algorithm, false).layers {
            let phases = layer.phases.iter().map(|it| it.phase).filter(|&it| it != Waiting);
            assert_eq!(Vec::from_iter(phases), [&[Allocation, WeightPacking], running].concat());
        }
    }
}

#[test]
fn calls_are_those_of_one_run_in_a_sequence_too() {
    let calls = |in_sequence| {
        let layers = profile(Algorithm::Winograd, in_sequence).layers;
        Vec::from_iter(layers.iter().flat_map(|it| &it.phases).map(|it| it.calls))
    };
    assert_eq!(calls(true), calls(false));
}

#[test]
fn phases_are_absent_unless_asked_for() {
    let report = run(Host::default(), job(LAYERS));
    assert!(report.phase_totals().is_empty());
    assert!(!export::json(&report).contains("phases"));
    assert!(!export::csv(&[report]).contains("multiplication"));
}

#[test]
fn heavy_hitters_weigh_each_layer_by_its_count() {
    let mut report = run(Host::default(), job(LAYERS));
    let cost = |phase, seconds, calls| PhaseCost { phase, seconds, calls };
    report.layers.reverse();
    for (layer, seconds) in report.layers.iter_mut().zip([25.0, 0.75]) {
        layer.seconds = seconds;
        layer.phases =
            vec![cost(Phase::WeightPacking, 9.0, 1), cost(Phase::Multiplication, seconds, 2)];
    }
    let hitters = report.heavy_hitters();
    let ranking = Vec::from_iter(hitters.iter().map(|it| (&*it.layer.name, it.seconds, it.share)));
    assert_eq!(ranking, [("often", 75.0, 0.75), ("once", 25.0, 0.25)]);
    assert_eq!(hitters[0].phases, [cost(Phase::Multiplication, 75.0, 200)]);
    let totals = [cost(Phase::WeightPacking, 909.0, 101), cost(Phase::Multiplication, 100.0, 202)];
    assert_eq!(report.phase_totals(), totals);
    assert!(export::csv(&[report]).contains("multiplication_seconds,multiplication_calls"));
}
