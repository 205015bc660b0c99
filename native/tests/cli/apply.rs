//! `apply`, on files as NumPy writes them.

use crate::program::Folder;

fn save_bytes(folder: &Folder, name: &str, dtype: &str, order: &str, sizes: &[u64], data: &[u8]) {
    let shape = String::from_iter(sizes.iter().map(|size| format!("{size},")));
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': ({shape}), }}");
    folder.write(
        name,
        [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat(),
    );
}

fn save(folder: &Folder, name: &str, sizes: &[u64], values: &[i16]) {
    let data = Vec::from_iter(values.iter().flat_map(|&value| f32::from(value).to_le_bytes()));
    save_bytes(folder, name, "<f4", "False", sizes, &data);
}

/// Checks the output for x and w. The algorithm is one that is exact on small integers.
#[track_caller]
fn check(folder: &Folder, options: &str, sizes: &[u64], values: &[i16]) {
    folder
        .run(&format!("apply --input x --weights w -o y --algorithm convgemm {options}"))
        .succeeded();
    let file = npyz::NpyFile::new(std::fs::File::open(folder.path("y")).unwrap()).unwrap();
    assert_eq!(file.shape(), sizes);
    assert_eq!(
        file.into_vec::<f32>().unwrap(),
        Vec::from_iter(values.iter().map(|&value| f32::from(value)))
    );
}

#[test]
fn geometry_bias_and_relu_take_effect() {
    let folder = Folder::new();
    save(&folder, "x", &[1, 1, 3, 3], &[1, 2, 3, 4, 5, 6, 7, 8, 9]);
    save(&folder, "w", &[1, 1, 2, 2], &[1, 0, 0, 10]);
    save(&folder, "b", &[1], &[-70]);
    check(&folder, "--groups 1", &[1, 1, 2, 2], &[51, 62, 84, 95]);
    check(&folder, "--bias b --relu", &[1, 1, 2, 2], &[0, 0, 14, 25]);
    check(&folder, "--dilation 2,1", &[1, 1, 1, 2], &[81, 92]);
    check(&folder, "--stride 2 --padding 1,0,0,1", &[1, 1, 2, 2], &[20, 0, 84, 6]);
    check(&folder, "--stride 3,1 --padding 0,1", &[1, 1, 1, 4], &[40, 51, 62, 3]);
}

#[test]
fn the_layout_is_taken_by_name_where_all_sides_are_equal() {
    let folder = Folder::new();
    save(&folder, "x", &[1, 2, 2, 2], &[1, 2, 3, 4, 5, 6, 7, 8]);
    save(&folder, "w", &[2, 1, 1, 1], &[1, 10]);
    check(&folder, "--groups 2", &[1, 2, 2, 2], &[1, 2, 3, 4, 50, 60, 70, 80]);
    check(&folder, "--groups 2 --layout nhwc", &[1, 2, 2, 2], &[1, 20, 3, 40, 5, 60, 7, 80]);
}

#[test]
fn three_axes_are_one_dimension_in_any_order_and_precision() {
    let folder = Folder::new();
    save(&folder, "w", &[1, 2, 2], &[1, 0, 0, 10]);
    save(&folder, "x", &[1, 2, 3], &[1, 2, 3, 4, 5, 6]);
    check(&folder, "--padding 1,0", &[1, 1, 3], &[40, 51, 62]);
    let transposed = [1.0, 4.0, 2.0, 5.0, 3.0, 6.0].map(f64::to_be_bytes).concat();
    save_bytes(&folder, "x", ">f8", "True", &[1, 2, 3], &transposed);
    check(&folder, "--padding 1,0", &[1, 1, 3], &[40, 51, 62]);
}

#[test]
fn mismatches_are_named_and_nothing_is_written() {
    let folder = Folder::new();
    save(&folder, "x", &[1, 2, 1, 1], &[1, 2]);
    save(&folder, "w", &[1, 2, 1, 1], &[1, 2]);
    save(&folder, "three", &[1, 3, 1, 1], &[1, 2, 3]);
    save(&folder, "flat", &[2], &[1, 2]);
    save(&folder, "line", &[1, 1, 2], &[1, 2]);
    save(&folder, "short", &[1, 2, 1, 1], &[1]);
    save(&folder, "vast", &[1 << 40, 1 << 40, 1, 1], &[1]);
    save(&folder, "huge", &[1 << 25, 1 << 25, 1, 1], &[1]);
    save_bytes(&folder, "integers", "<i4", "False", &[1, 2, 1, 1], &[0; 8]);
    save_bytes(&folder, "nan", "<f4", "False", &[1, 2, 1, 1], &[0xff; 8]);
    folder.write("text", "1, 2");
    folder.write("claim", b"\x93NUMPY\x02\x00\xff\xff\xff\xff");
    for (arguments, cause) in [
        ("x --weights three", "has 2 channels as nchw, but the weights [1, 3, 1, 1] take 3"),
        ("x --weights flat", "need 4 axes"),
        ("flat --weights w", "needs 4 axes"),
        ("x --weights w --bias flat", "the bias tensor has 2 values, but the shape needs 1"),
        ("x --weights nan", "not finite"),
        ("short --weights w", "it ends after 1 of its 2 values"),
        ("vast --weights w", "too large for memory"),
        ("huge --weights w", "too large for memory"),
        ("x --weights w --padding 9999999", "too large for memory"),
        ("integers --weights w", "its dtype is '<i4'"),
        ("text --weights w", "not a .npy file"),
        ("claim --weights w", "its header is longer"),
        ("absent --weights w", "cannot read absent"),
        ("line --weights line --stride 2,3", "--stride takes one value"),
        ("x --weights w --stride 0", "stride is 0"),
        ("x --weights w --padding 1,2,3", "--padding takes"),
    ] {
        folder.run(&format!("apply -o y --input {arguments}")).ended_with(2, cause);
        assert!(!folder.path("y").exists());
    }
}
