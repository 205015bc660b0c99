use super::*;

const TABLE: &str = "#tiny\n#l\tkn\two\tho\tt\tkh\tkw\tci\twi\thi\n\
    1\t8\t20\t16\t1\t7\t7\t3\t40\t32\n\
    2\t1024\t10\t8\t2\t1\t1\t8\t20\t16\n\
    2\t4\t8\t8\t1\t3\t4\t16\t11\t10\n";

#[test]
fn stride_and_padding_are_inferred() {
    let workload = read(TABLE);
    let expected = [
        "mb1_ic3oc8_ih32oh16kh7sh2dh0ph3_iw40ow20kw7sw2dw0pw3",
        "mb2_ic8oc1024_ih16oh8kh1sh2dh0ph0_iw20ow10kw1sw2dw0pw0",
        "mb1_ic16oc4_ih10oh8kh3sh1dh0ph0_iw11ow8kw4sw1dw0pw0",
    ];
    assert_eq!(problems(&workload), expected);
    assert_eq!(Vec::from_iter(workload.layers.iter().map(|it| &it.name)), ["1", "2", "2"]);
}

#[test]
fn tables_from_editors_and_spreadsheets_read_alike() {
    assert_saved_forms_agree(TABLE);
    let each_row = |change: fn(Vec<&str>) -> String| {
        Vec::from_iter(TABLE.lines().map(|line| change(line.split('\t').collect()))).join("\n")
    };
    for variant in [
        TABLE.replace('\t', "   "),
        TABLE.replace('\t', ", "),
        TABLE.replace("\tci\t", "\t\"ci \"\t"),
        TABLE.replace("\tt\t", "\tbatch\t"),
        TABLE.replace("\n2\t", "\n2.0\t"),
        TABLE.to_uppercase().replace("#L", "L"),
        TABLE.replace("\t40", "\t40.0").replace("16\n", "16 # half, at last\n"),
        format!(
            "sep=;\nLayers of 2 May 2024;;\n{}\n;;;\n",
            TABLE.replace('\t', ";").replace(";40", ";40,00")
        ),
        each_row(|cells| format!("\"{}\",,", cells.join("\",\""))),
        each_row(|cells| Vec::from_iter(cells.into_iter().rev()).join(",")),
    ] {
        assert_eq!(read(&variant), read(TABLE), "{variant}");
    }
}

#[test]
fn a_doubtful_row_is_refused_with_its_line() {
    for cell in ["1.024", "1,024", "0", "-4", "many"] {
        let message = refusal(TABLE.replace("1024", cell));
        assert!(message.starts_with(&format!("file: line 4: kn is '{cell}'")), "{message}");
    }
    assert!(refusal(TABLE.replace("\t40", "")).starts_with("file: line 3: 9 cells"));
    assert!(refusal(format!("{TABLE}the end")).starts_with("file: line 6: 2 cells"));
    assert!(refusal(TABLE.replace("\n1\t", "\n#REF!\t")).starts_with("file: line 3: #REF! is"));
    let reordered = TABLE.replace("kn\two\tho\tt\tkh\tkw\tci", "ci\two\tho\tbatch\tkh\tkw\tkn");
    assert!(refusal(reordered).ends_with("an order of its own, but lacks 't'"));
    assert!(refusal("1,".repeat(5000)).starts_with("file: line 1: 1000 cells"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_row_keeps_its_output_and_its_work(sizes in prop::array::uniform9(1..40usize)) {
        let [kn, wo, ho, t, kh, kw, ci, wi, hi] = sizes;
        let workload = read(format!("1 {kn} {wo} {ho} {t} {kh} {kw} {ci} {wi} {hi}"));
        prop_assert_eq!(workload.layers.len() + workload.skipped.len(), 1);
        for layer in &workload.layers {
            prop_assert_eq!(layer.shape.output(), [ho, wo]);
            prop_assert_eq!(layer.shape.flops(), (2 * t * kn * ho * wo * ci * kh * kw) as f64);
        }
    }

    #[test]
    fn a_damaged_table_is_read_or_refused(bytes in damaged(TABLE.into())) {
        assert_read_or_refused(&bytes);
    }
}
