use std::assert_matches;

use convlab::{Error, Geometry, Shape};
use convlab_lab::Layer;
use proptest::prelude::*;

use crate::rig::seeded;

fn read(descriptor: &str) -> Layer {
    Layer::from_descriptor(descriptor).unwrap_or_else(|error| panic!("{descriptor}: {error}"))
}

#[test]
fn what_is_left_out_is_derived_as_benchdnn_derives_it() {
    for (descriptor, problem) in [
        // The batch is 2, and h alone is copied to w.
        ("ic3oc4ih8kh3", "mb2_ic3oc4_ih8oh6kh3sh1dh0ph0_iw8ow6kw3sw1dw0pw0"),
        // With both axes, nothing is copied.
        ("mb1ic3oc4ih8iw8kh3kw3sh2ph1", "mb1_ic3oc4_ih8oh4kh3sh2dh0ph1_iw8ow6kw3sw1dw0pw0"),
        ("mb1ic3oc4iw9kw3dw1", "mb1_ic3oc4_iw9ow5kw3sw1dw1pw0"),
        ("mb1ic3oc4iw9ow9kw5", "mb1_ic3oc4_iw9ow9kw5sw1dw0pw2"),
        ("mb1ic3oc4iw9ow0kw5", "mb1_ic3oc4_iw9ow5kw5sw1dw0pw0"),
        // Both divisions truncate towards zero.
        ("mb1ic3oc4iw2kw3sw2", "mb1_ic3oc4_iw2ow1kw3sw2dw0pw0"),
        ("mb1ic3oc4iw8ow4kw1sw2", "mb1_ic3oc4_iw8ow4kw1sw2dw0pw0"),
        // Any order, old logs' groups, a repeated key, capitals.
        ("kw1_iw5_mb9_g2oc4ic6mb3_", "g2mb3_ic6oc4_iw5ow5kw1sw1dw0pw0"),
        ("MB1IC3OC4IW5KW1", "mb1_ic3oc4_iw5ow5kw1sw1dw0pw0"),
        // An axis of zeros is absent, and a unit axis of three is dropped.
        ("mb1ic3oc4id0sd1ih0ph0iw5kw1", "mb1_ic3oc4_iw5ow5kw1sw1dw0pw0"),
        ("mb1ic3oc4id1kd1ih6kh3iw5kw1", "mb1_ic3oc4_ih6oh4kh3sh1dh0ph0_iw5ow5kw1sw1dw0pw0"),
        ("mb1ic3oc4id6kd3ih1kh1iw5kw1", "mb1_ic3oc4_ih6oh4kh3sh1dh0ph0_iw5ow5kw1sw1dw0pw0"),
    ] {
        assert_eq!(read(descriptor).shape.to_string(), problem, "{descriptor}");
    }
}

#[test]
fn the_end_padding_follows_from_the_output() {
    for (descriptor, padding) in [
        ("ic1oc1ih14oh7kh3sh2ph0", [0, 0, 1, 1]),
        ("ic1oc1ih56oh28kh3sh2ph1", [1, 1, 1, 1]),
        ("ic1oc1iw33ow33kw24pw23", [0, 23, 0, 0]),
        ("ic1oc1ih500oh50kh5sh10ph0", [0; 4]),
    ] {
        assert_eq!(read(descriptor).shape.padding, padding, "{descriptor}");
    }
}

#[test]
fn names_carry_counts() {
    for (suffix, name, count) in [
        ("n\"net:layer*4\"", "net:layer", 4),
        ("_nbare*12", "bare", 12),
        ("n\"a*b\"", "a*b", 1),
        ("n\"ic9 with spaces\"", "ic9 with spaces", 1),
        ("n\"*2\"", "8x8_3to4_k3x3", 2),
        ("", "8x8_3to4_k3x3", 1),
    ] {
        let layer = read(&format!("ic3oc4ih8kh3{suffix}"));
        assert_eq!((layer.name.as_str(), layer.count), (name, count));
    }
}

#[test]
fn errors_name_their_cause() {
    for (descriptor, cause) in [
        ("_ic3oc4ih8kh3", "a key should begin at '_ic3"),
        ("ic3__oc4ih8kh3", "a key should begin at '_oc4"),
        ("ic3oc4ih8kh3xy1", "unknown key 'xy'"),
        ("ic3oc4ih8kh3ph-1", "ph is negative"),
        ("ic3oc4ih8kh", "kh has no value"),
        ("ic99999999999999999999oc4ih8kh3", "ic does not fit 64 bits"),
        ("ic3ih8kh3", "oc is missing"),
        ("ic3oc4", "no axis"),
        ("ic3oc4ih8kh3kw5", "iw is missing"),
        ("ic3oc4ih8kh3sh0", "sh is missing or 0"),
        ("ic3oc4id8kd3ih8kh3", "needs both h and w"),
        ("ic3oc4ih8kh3n\"open", "does not end with its quote"),
        ("ic3oc4ih8kh3n\"a*0\"", "count must be from 1"),
        ("g2ic3oc4ih8kh3", "do not divide into 2 groups"),
        ("ic0oc4ih8kh3", "input channels is 0"),
        ("ic3oc4ih2kh5", "kh spans 5, but ih with its padding is only 2"),
        ("ic3oc4ih8oh2kh3ph0", "oh2 is too small for ih8"),
        ("ic3oc4ih8oh2kh3", "negative padding"),
        ("ic4294967311oc4294967311ih8kh3", "too large"),
        ("ic3oc4id8kd3", "3-D"),
    ] {
        let message = Layer::from_descriptor(descriptor).expect_err(descriptor).to_string();
        assert!(message.contains(cause), "{descriptor}: {message}");
    }
    assert_matches!(Layer::from_descriptor("ic3oc4id8kd3"), Err(Error::Unsupported(_)));
}

fn shapes() -> impl Strategy<Value = Shape> {
    let pair = |most: usize| [1..=most, 1..=most];
    let counts = [1..4usize, 1..4, 1..9, 1..9];
    (counts, pair(20), pair(5), pair(4), pair(3), [0..6usize, 0..6, 0..6, 0..6]).prop_filter_map(
        "the kernel must fit",
        |([batch, groups, inputs, outputs], input, kernel, stride, dilation, padding)| {
            let (input_channels, output_channels) = (groups * inputs, groups * outputs);
            Shape::new(Geometry {
                batch,
                groups,
                input_channels,
                output_channels,
                input,
                kernel,
                stride,
                dilation,
                padding,
            })
            .ok()
        },
    )
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_layer_survives_its_descriptor(shape in shapes(), name in "[a-z*\" 0-9é]{1,8}", count in 1..99u32) {
        let layer = Layer { count, ..Layer::new(name, shape) };
        let again = read(&layer.descriptor());
        // End padding that no window reaches is not written, so the problems are compared.
        prop_assert_eq!((again.name, again.count, again.shape.to_string()), (layer.name, count, shape.to_string()));
    }

    #[test]
    fn extreme_values_give_a_faithful_shape_or_an_error(
        descriptor in "ic2oc2ih9kh3((mb|g|[iokspd][hw])(0|1|2|7|4294967311|9223372036854775807)_?){0,6}",
    ) {
        if let Ok(layer) = Layer::from_descriptor(&descriptor) {
            prop_assert_eq!(read(&layer.descriptor()).shape.output(), layer.shape.output());
        }
    }
}
