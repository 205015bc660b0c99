//! The training passes, against the reference and through the adjoint identities.

use convlab::*;
use fastrand::Rng;

use crate::case::{Case, isas, same};
use crate::random::{geometry, options};

fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

fn data_gradient(case: &Case, config: Config, gradient: &[f32]) -> Vec<f32> {
    let plan =
        Plan::builder(case.shape, case.layout, &case.weights).config(config).build().unwrap();
    let mut result = vec![f32::NAN; case.shape.input_len()];
    plan.run(gradient, &mut result, &mut plan.scratch().unwrap()).unwrap();
    result
}

/// The weights' gradient, then the bias's.
fn weight_gradient(case: &Case, config: Config, gradient: &[f32]) -> Vec<f32> {
    let plan = WeightGradientPlan::with_config(case.shape, case.layout, config).unwrap();
    let mut result = vec![f32::NAN; case.shape.weights_len() + case.shape.output_channels];
    let (weights, bias) = result.split_at_mut(case.shape.weights_len());
    let mut scratch = plan.scratch().unwrap();
    let spoiled = vec![f32::NAN; gradient.len()];
    plan.run(&case.input, &spoiled, weights, None, &mut scratch).unwrap();
    plan.run(&case.input, gradient, weights, Some(bias), &mut scratch).unwrap();
    result
}

#[test]
fn random_configs_match_the_reference_and_are_adjoint_to_the_forward_pass() {
    let mut ran = std::collections::BTreeSet::new();
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let case = Case {
            bias: None,
            layout: *rng.choice(Layout::ALL).unwrap(),
            ..Case::integers(geometry(rng), rng)
        };
        let Case { shape, layout, input, weights, .. } = &case;
        let gradient: Vec<_> = (0..shape.output_len()).map(|_| rng.i32(-4..=4) as f32).collect();
        let exact = Options { algorithm: Some(Algorithm::ConvGemm), ..Options::default() };
        let forward = dot(&case.run(Config::choose(shape, &exact).unwrap()), &gradient);
        for (pass, &algorithm) in [Pass::BackwardData, Pass::BackwardWeights]
            .into_iter()
            .flat_map(|pass| Algorithm::ALL.iter().map(move |it| (pass, it)))
        {
            let candidates =
                Config::candidates(shape, &Options { pass, ..options(algorithm, rng) });
            assert!(
                candidates.is_ok() || algorithm != Algorithm::ConvGemm,
                "{shape}: {candidates:?}"
            );
            let Some(chosen) = rng.choice(candidates.unwrap_or_default()) else { continue };
            let config: Config = chosen.to_string().replace("/t1", "/t3").parse().unwrap();
            let (result, operands, partner) = match pass {
                Pass::BackwardData => {
                    (data_gradient(&case, config, &gradient), [&gradient[..], weights], input)
                }
                _ => (weight_gradient(&case, config, &gradient), [input, &gradient[..]], weights),
            };
            let reference = Reference::of(pass, *shape, *layout, operands).unwrap();
            let depth = (shape.flops() / result.len() as f64).max(4.0);
            let tolerance = if algorithm == Algorithm::Winograd {
                140.0 * ERROR_LIMIT * depth.sqrt()
            } else {
                0.0
            };
            for (index, &actual) in result.iter().enumerate() {
                let expected = reference.at(index);
                assert!(
                    (f64::from(actual) - expected).abs() <= tolerance,
                    "{config} on {shape} {layout}: value {index} is {actual}, not {expected}"
                );
            }
            let slack = tolerance * (result.len() as f64).sqrt();
            assert!((dot(partner, &result) - forward).abs() <= slack, "{config} on {shape}");
            ran.insert((pass, algorithm));
        }
    }
    assert_eq!(ran.len(), Algorithm::ALL.len() + 2, "{ran:?}");
}

#[test]
fn the_weight_gradient_keeps_the_limit_and_its_bits_over_millions_of_pixels() {
    let rng = &mut Rng::with_seed(17);
    let square = Geometry { batch: 3, ..same([2, 2], 1000, 1) };
    // Here each pixel has taps of its own, and so adds to the sums by itself.
    let edges = Geometry {
        batch: 16_000,
        input: [1, 63],
        kernel: [1, 63],
        padding: [0, 31, 0, 31],
        ..Geometry::default()
    };
    for geometry in [square, Geometry { groups: 2, ..square }, edges] {
        let case = Case::normal(geometry, rng);
        let gradient = Case::normal(*case.shape, rng).input;
        let config = WeightGradientPlan::new(case.shape, case.layout).unwrap().config();
        let result = weight_gradient(&case, config, &gradient);
        assert!(result == weight_gradient(&case, config, &gradient));
        let reference =
            Reference::of(Pass::BackwardWeights, case.shape, case.layout, [&case.input, &gradient])
                .unwrap();
        let pairs = result
            .iter()
            .enumerate()
            .map(|(index, &actual)| (f64::from(actual), reference.at(index)));
        let (error, norm) = pairs.fold((0.0, 0.0), |(error, norm), (actual, expected)| {
            (error + (actual - expected).powi(2), norm + expected * expected)
        });
        assert!((error / norm).sqrt() <= 0.3 * ERROR_LIMIT, "{config}");
    }
}

#[test]
fn the_weight_gradient_of_long_rows_of_few_channels_is_exact() {
    let (rng, pass) = (&mut Rng::with_seed(24), Pass::BackwardWeights);
    for (isa, round) in isas().flat_map(|isa| (0..12).map(move |round| (isa, round))) {
        let channels = rng.choice([1, 2, 3, isa.lanes() - 1]).unwrap();
        let geometry = Geometry {
            batch: 2,
            groups: channels,
            input: [3, rng.usize(16..6 * isa.lanes())],
            kernel: [rng.usize(1..4), rng.usize(1..6)],
            dilation: [1, rng.usize(1..4)],
            padding: [(); 4].map(|()| rng.usize(..4)),
            ..same([channels; 2], 1, 1)
        };
        // The padding's rows are long, but the whole input is shorter than a vector.
        let speck = Geometry { batch: 1, input: [1, 2], padding: [2, 20, 2, 20], ..geometry };
        let case = Case::integers(if round == 0 { speck } else { geometry }, rng);
        let gradient: Vec<_> =
            (0..case.shape.output_len()).map(|_| rng.i32(-4..=4) as f32).collect();
        let (algorithm, kc) = (Some(Algorithm::Depthwise), rng.choice([50, 999]));
        let options = Options { pass, algorithm, isa: Some(isa), kc, ..Options::default() };
        let config = Config::choose(&case.shape, &options).unwrap();
        let reference =
            Reference::of(pass, case.shape, case.layout, [&case.input, &gradient]).unwrap();
        for (at, value) in weight_gradient(&case, config, &gradient).into_iter().enumerate() {
            assert_eq!(f64::from(value), reference.at(at), "{config} on {} at {at}", case.shape);
        }
    }
}

#[test]
fn a_nan_in_the_gradient_reaches_only_the_inputs_of_its_window() {
    let case =
        Case::integers(Geometry { stride: [2, 1], ..same([8, 8], 16, 5) }, &mut Rng::with_seed(18));
    let mut gradient = vec![1.0; case.shape.output_len()];
    gradient[(4 * 16 + 8) * 8] = f32::NAN;
    let options = Options {
        pass: Pass::BackwardData,
        algorithm: Some(Algorithm::Winograd),
        ..Options::default()
    };
    let result = data_gradient(&case, Config::choose(&case.shape, &options).unwrap(), &gradient);
    assert_eq!(result.iter().filter(|value| value.is_nan()).count(), 5 * 5 * 8);
}

#[test]
fn phases_that_differ_from_the_first_are_exact() {
    let far = usize::MAX / 64;
    let layer = Geometry { input: [1, 4], kernel: [1, 2], stride: [1, 2], ..same([32, 32], 1, 1) };
    let rng = &mut Rng::with_seed(22);
    // Only the first phase suits Strassen. Then one tap or the other lies far out in the padding.
    for (dilation, [left, right]) in [(3, [1, 3]), (far, [far, 0]), (far, [0, far])] {
        let geometry = Geometry { dilation: [1, dilation], padding: [0, left, 0, right], ..layer };
        let case = Case::integers(geometry, rng);
        let gradient: Vec<_> =
            (0..case.shape.output_len()).map(|_| rng.i32(-4..=4) as f32).collect();
        let pass = Pass::BackwardData;
        let reference =
            Reference::of(pass, case.shape, case.layout, [&gradient, &case.weights]).unwrap();
        let expected: Vec<_> = (0..case.input.len()).map(|at| reference.at(at) as f32).collect();
        for config in
            Config::candidates(&case.shape, &Options { pass, ..Options::default() }).unwrap()
        {
            assert!(
                data_gradient(&case, config, &gradient) == expected,
                "{config} on {}",
                case.shape
            );
        }
    }
}
