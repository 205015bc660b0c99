//! Bad input is an error that names its cause, and never a panic.

use convlab::*;
use fastrand::Rng;

use crate::case::{Case, best_configs, plainest, same};

#[track_caller]
fn refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "'{message}' does not mention '{cause}'");
}

#[test]
fn impossible_shapes() {
    let layer = same([4, 6], 5, 3);
    refused(Shape::new(Geometry { batch: 0, ..layer }), "the batch is 0");
    refused(Shape::new(Geometry { groups: 0, ..layer }), "groups is 0");
    refused(
        Shape::new(Geometry { groups: 4, ..layer }),
        "6 output channels do not divide into 4 groups",
    );
    refused(Shape::new(Geometry { stride: [1, 0], ..layer }), "horizontal stride is 0");
    refused(
        Shape::new(Geometry { dilation: [4, 1], ..layer }),
        "spans 9, but the padded input's height is only 7",
    );
    refused(Shape::new(Geometry { padding: [usize::MAX; 4], ..layer }), "too large");
    refused(Shape::new(Geometry { batch: usize::MAX / 64, ..layer }), "too large");
}

#[test]
fn wrong_lengths_and_values() {
    let shape = Shape::new(same([1, 2], 2, 1)).unwrap();
    let builder = |weights| Plan::builder(shape, Layout::Nhwc, weights);
    refused(builder(&[1.0]).build(), "weights tensor has 1 values, but the shape needs 2");
    refused(builder(&[1.0, f32::NAN]).build(), "value 1 of the weights is not finite");
    refused(builder(&[1.0; 2]).bias(&[0.0; 3]).build(), "bias tensor has 3 values");
    refused(builder(&[1.0; 2]).clamp(Clamp { min: 1.0, max: f32::NAN }).build(), "not a range");
    let plan = builder(&[1.0; 2]).build().unwrap();
    refused(
        plan.run(&[0.0; 5], &mut [0.0; 8], &mut Scratch::default()),
        "input tensor has 5 values",
    );
    refused(
        plan.run(&[0.0; 4], &mut [0.0; 7], &mut Scratch::default()),
        "output tensor has 7 values",
    );
    refused(Buffer::zeroed(usize::MAX / 2), "not enough memory");
}

#[test]
fn a_forced_choice_never_falls_back() {
    let shape = Shape::new(same([8, 8], 8, 1)).unwrap();
    let choose = |options| Config::choose(&shape, &options);
    let default = Options::default();
    refused(choose(Options { algorithm: Some(Algorithm::Winograd), ..default }), "do not overlap");
    refused(
        choose(Options { algorithm: Some(Algorithm::Depthwise), ..default }),
        "groups of 1, 2, 4 or 8",
    );
    refused(choose(Options { tile: Some(Tile { mr: 5, nr: 5 }), ..default }), "has no 5x5 tile");
    let beside = Geometry { stride: [2, 2], padding: [3, 3, 0, 0], ..same([8, 8], 1, 3) };
    refused(Algorithm::Winograd.check(&Shape::new(beside).unwrap()), "nothing but padding");
    refused(choose(Options { kc: Some(0), ..default }), "kc must be at least 1");
    let missing = Isa::ALL.iter().copied().find(|isa| !isa.is_available());
    refused(choose(Options { isa: missing, ..default }), "cannot run");
    refused("convgemm/portable".parse::<Config>(), "is not a config");
    refused("winograd:9x9:3x3/portable/4x4/mc4/nc4/kc4/t1".parse::<Config>(), "no F(9, 3)");
}

#[test]
fn extreme_but_valid_sizes_run() {
    let huge = usize::MAX / 20;
    let layer = same([32, 32], 4, 3);
    let rng = &mut Rng::with_seed(11);
    for groups in [1, 32] {
        for geometry in [
            Geometry { stride: [huge, 1], ..layer },
            Geometry { stride: [1, huge], ..layer },
            Geometry { dilation: [huge, huge], padding: [huge; 4], ..layer },
            Geometry { stride: [huge, huge], padding: [huge; 4], ..layer },
            Geometry { kernel: [1, 3], dilation: [huge, 1], ..layer },
        ] {
            let case = Case::integers(Geometry { groups, ..geometry }, rng);
            let expected = case.expected();
            best_configs(&case.shape).into_iter().for_each(|config| case.check(config, &expected));
        }
    }
    let case = Case::integers(layer, rng);
    let unbounded = Some(usize::MAX);
    let options = Options {
        mc: unbounded,
        nc: unbounded,
        kc: unbounded,
        threads: unbounded,
        ..Options::default()
    };
    let expected = case.expected();
    Config::candidates(&case.shape, &options)
        .unwrap()
        .into_iter()
        .for_each(|config| case.check(config, &expected));
}

#[test]
fn backward_data_is_refused_in_its_own_terms() {
    let shape = Shape::new(same([34, 32], 1, 1)).unwrap();
    let (pass, algorithm) = (Pass::BackwardData, Some(Algorithm::Strassen));
    refused(
        Config::choose(&shape, &Options { pass, algorithm, ..Options::default() }),
        "backward-data runs as the layer mb1_ic32oc34",
    );
    let plan = Plan::backward_data(shape, Layout::Nhwc, &[0.0; 34 * 32]).unwrap();
    refused(
        plan.run(&[0.0; 32], &mut [0.0; 32], &mut Scratch::default()),
        "input gradient tensor has 32",
    );
    let patch = Shape::new(Geometry { stride: [20_000; 2], ..same([1, 1], 1, 20_000) }).unwrap();
    refused(Config::choose(&patch, &Options { pass, ..Options::default() }), "400000000 phases");
}

#[test]
fn the_largest_shapes_are_planned_without_overflow() {
    let (most, unit) = (usize::MAX / 8, Geometry::default());
    let line = Geometry { input: [1, 2], kernel: [1, 2], ..unit };
    let long = Geometry { kernel: [1, most / 2], padding: [0, most / 2, 0, most / 2], ..unit };
    for geometry in [
        Geometry { batch: most, ..unit },
        Geometry { output_channels: most, ..unit },
        Geometry { groups: most, ..same([most, most], 1, 1) },
        Geometry { input_channels: most / 2, ..line },
        Geometry { output_channels: most / 2, ..line },
        Geometry { input: [2, most / 2], ..line },
        long,
    ] {
        let shape = Shape::new(geometry).unwrap();
        for (&pass, &algorithm) in
            Pass::ALL.iter().flat_map(|pass| Algorithm::ALL.iter().map(move |it| (pass, it)))
        {
            let options = Options { pass, algorithm: Some(algorithm), ..Options::default() };
            for config in Config::candidates(&shape, &options).unwrap_or_default() {
                assert_eq!(config.to_string().parse(), Ok(config));
                let packed = if pass == Pass::Forward { shape.weights_len() } else { 0 };
                assert!(config.memory_bytes(&shape) >= 4 * packed as u64, "{config} on {shape}");
            }
        }
    }
    refused(WeightGradientPlan::new(Shape::new(long).unwrap(), Layout::Nhwc), "not enough memory");
}

#[test]
fn a_config_has_no_size_for_a_shape_that_it_cannot_run() {
    let config: Config = format!("strassen/{}/4x4/mc4/nc4/kc4/t1", plainest()).parse().unwrap();
    assert_eq!(config.memory_bytes(&Shape::new(Geometry::default()).unwrap()), u64::MAX);
}
