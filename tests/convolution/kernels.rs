//! Every compiled loop, at sizes below, at and above its tile.

use convlab::*;
use fastrand::Rng;

use crate::case::{Case, isas, same};

fn config(method: &str, kernel: Kernel, blocking: &str) -> Config {
    format!("{method}/{}/{}/{blocking}/t1", kernel.isa(), kernel.tile()).parse().unwrap()
}

#[test]
fn every_register_tile_is_exact_at_every_edge() {
    let mut rng = Rng::with_seed(1);
    for kernel in Kernel::all() {
        let Tile { mr, nr } = kernel.tile();
        for (channels, pixels) in
            [(mr - 1, nr), (mr, 2 * nr), (mr + 1, nr + 1), (2 * mr, 3 * nr - 1), (mr - 3, 1)]
        {
            let geometry = Geometry { input: [1, pixels], ..same([11, channels], 1, 1) };
            let clamp = if pixels % 2 == 0 { Clamp::NONE } else { Clamp { min: -9.0, max: 20.0 } };
            let case = Case { clamp, ..Case::integers(geometry, &mut rng) };
            let expected = case.expected();
            for kc in [1, 5, 11] {
                case.check(config("convgemm", kernel, &format!("mc{mr}/nc99/kc{kc}")), &expected);
            }
        }
    }
}

#[test]
fn few_filters_are_exact_at_every_edge() {
    let mut rng = Rng::with_seed(23);
    for (isa, filters) in isas().flat_map(|isa| (1..8).map(move |filters| (isa, filters))) {
        let kernel = Kernel::new(isa, Tile { mr: isa.lanes(), nr: 4 }).unwrap();
        for (groups, inputs, width) in [(1, 32, 8), (1, 37, 11), (2, 47, 1)] {
            let layer = same([groups * inputs, groups * filters], 1, 3);
            let geometry = Geometry { groups, input: [3, width], ..layer };
            let clamp = if width == 8 { Clamp::NONE } else { Clamp { min: -90.0, max: 200.0 } };
            let case = Case { clamp, ..Case::integers(geometry, &mut rng) };
            let expected = case.expected();
            for (method, kc) in
                [("convgemm", 999), ("convgemm", 50), ("direct", 20), ("lowering:b3a2c0", 70)]
            {
                case.check(config(method, kernel, &format!("mc99/nc99/kc{kc}")), &expected);
            }
        }
    }
}

#[test]
fn every_depthwise_loop_is_exact_at_every_edge() {
    let mut rng = Rng::with_seed(2);
    for (isa, nr) in isas().flat_map(|isa| [4, 7, 8].map(|nr| (isa, nr))) {
        let lanes = isa.lanes();
        let kernel = Kernel::new(isa, Tile { mr: lanes, nr }).unwrap();
        for (taps, stride) in
            [2, 3, 4, 5, 7, 9, 11, 16].into_iter().flat_map(|taps| [(taps, 1), (taps, 2)])
        {
            for (channels, outputs) in
                [(lanes - 1, nr), (lanes, nr - 1), (2 * lanes + 1, 3 * nr + 1)]
            {
                let layer = same([channels; 2], 1, taps);
                let geometry = Geometry {
                    groups: channels,
                    input: [3, outputs * stride],
                    stride: [stride; 2],
                    ..layer
                };
                let case = Case {
                    clamp: Clamp { min: -9.0, max: 20.0 },
                    ..Case::integers(geometry, &mut rng)
                };
                case.check(
                    config("depthwise", kernel, &format!("mc{lanes}/nc99/kc99")),
                    &case.expected(),
                );
            }
        }
    }
}

#[test]
fn long_rows_of_few_channels_are_exact() {
    let mut rng = Rng::with_seed(21);
    for isa in isas().flat_map(|isa| [isa; 24]) {
        let channels = rng.choice([1, 2, 3, isa.lanes() - 1, isa.lanes() + 1]).unwrap();
        let geometry = Geometry {
            groups: channels,
            input: [rng.usize(2..5), rng.usize(16..25 * isa.lanes())],
            kernel: [rng.usize(1..3), rng.usize(1..6)],
            stride: [1, rng.choice([1, 1, 1, 2]).unwrap()],
            dilation: [1, rng.usize(1..4)],
            padding: [(); 4].map(|()| rng.usize(..4)),
            ..same([channels; 2], 1, 1)
        };
        let case = Case::integers(geometry, &mut rng);
        let tile = Tile { mr: isa.lanes(), nr: rng.choice([4, 7, 8]).unwrap() };
        for nc in [90, geometry.input[1], 9999] {
            let blocking = format!("mc99/nc{nc}/kc99");
            case.check(
                config("depthwise", Kernel::new(isa, tile).unwrap(), &blocking),
                &case.expected(),
            );
        }
    }
}

#[test]
fn every_winograd_transform_is_right_on_both_axes() {
    let mut rng = Rng::with_seed(3);
    let transforms =
        (2..10).flat_map(|outputs| (2..=11 - outputs).map(move |taps| (outputs, taps)));
    for (outputs, taps) in transforms {
        for channels in [[3, 2], [17, 19]] {
            let methods = [
                (format!("winograd:{outputs}x2:{taps}x3"), [2 * outputs + 1, 3], [taps, 3]),
                (format!("winograd:1x{outputs}:1x{taps}"), [2, 3 * outputs - 1], [1, taps]),
            ];
            for (method, input, kernel) in methods {
                let geometry = Geometry {
                    input,
                    kernel,
                    padding: [kernel[0] - 1, 1, 0, taps],
                    ..same(channels, 1, 1)
                };
                let case = Case::integers(geometry, &mut rng);
                let expected = case.expected();
                for isa in isas() {
                    let kernel = Kernel::new(isa, Tile { mr: 2 * isa.lanes(), nr: 4 }).unwrap();
                    case.check(config(&method, kernel, "mc64/nc5/kc16"), &expected);
                }
            }
        }
    }
}

#[test]
fn a_winograd_transform_takes_kernels_of_other_sizes() {
    let mut rng = Rng::with_seed(20);
    for kernel in [[2, 2], [3, 1], [1, 3], [2, 4], [5, 2]] {
        let case = Case::integers(Geometry { kernel, ..same([5, 6], 9, 3) }, &mut rng);
        let tile = Kernel::all().next().unwrap();
        case.check(config("winograd:4x4:3x3", tile, "mc64/nc5/kc4"), &case.expected());
    }
}

#[test]
fn every_instruction_set_counts_its_peak() {
    for isa in isas() {
        assert_eq!(isa.multiply_adds(10).unwrap(), 10.0 * isa.multiply_adds(1).unwrap());
        assert!(isa.multiply_adds(1).unwrap() >= 2.0 * isa.lanes() as f64);
    }
}
