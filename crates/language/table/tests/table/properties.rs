//! Seeded random input: nothing panics, messages are printable, and numbers survive their spelling.

use hushmath_table::{Error, Kind, Source, Table, survey};
use hushmath_text::printable;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use zip::CompressionMethod;

use crate::support::*;

const FRAGMENTS: &[&str] = &[
    "x",
    "id",
    "c",
    "a",
    ",",
    ",",
    ";",
    "\t",
    "|",
    "\n",
    "\n",
    "\r",
    "\"",
    " ",
    "1",
    "0",
    "234",
    ".",
    "-",
    "e",
    "NA",
    "true",
    "é",
    "\u{feff}",
    "\x1b",
    "\u{202e}",
    "\0",
    "total",
    "99999999999999999999",
];
const XML_FRAGMENTS: &[&str] = &[
    "",
    "<",
    ">",
    "\"",
    "-",
    "99999999999",
    "e308",
    "ZZZ",
    "&#27;",
    "é",
    "</row>",
    "<c>",
    " s=\"1\"",
    " t=\"s\"",
    "NaN",
];

pub(crate) fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

fn check(source: &Source) {
    let assert_printable = |error: Error| {
        assert!(!error.is_io());
        error.to_string().split('\n').for_each(|line| assert_eq!(printable(line), line));
    };
    let x = optional(number("x", 2));
    for schema in [schema([x.clone()]), keyed(&["id"], [x, optional(category("c", &["a", "é"]))])]
    {
        match Table::read(source, &schema) {
            Ok(table) => assert_eq!(values(&table)[0].len() as u64, table.rows()),
            Err(error) => assert_printable(error),
        }
    }
    survey(source).err().into_iter().for_each(assert_printable);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn arbitrary_bytes(
        start in select(vec![&b""[..], b"\xff\xfe", b"\xfe\xff", b"PK\x03\x04", b"id,x,c\n"]),
        bytes in prop::collection::vec(any::<u8>(), 0..100),
    ) {
        check(&file([start, &bytes].concat()));
    }

    #[test]
    fn fragments_of_tables(
        header in select(&["", "x\n", "id,x,c\n", "c;x;id\r"]),
        fragments in prop::collection::vec(select(FRAGMENTS), 0..40),
    ) {
        check(&file(header.to_owned() + &fragments.concat()));
    }

    #[test]
    fn damaged_workbooks(edits in prop::collection::vec(any::<(Index, Index, Index)>(), 1..3), flip: Option<(Index, u8)>) {
        let mut parts = parts(&[("A", &rows("id|x|c\n1|2.5|a\n@45322.5|#N/A|true\nk|=1|"))]);
        for (part, place, fragment) in edits {
            // The sheet comes first, and takes half of the edits.
            let part = part.index(2 * parts.len()).saturating_sub(parts.len());
            let xml = &mut parts[part].1;
            xml.insert_str(xml.floor_char_boundary(place.index(xml.len())), XML_FRAGMENTS[fragment.index(XML_FRAGMENTS.len())]);
        }
        let mut bytes = pack(&parts, CompressionMethod::Stored);
        if let Some((place, byte)) = flip {
            *place.get_mut(&mut bytes) = byte;
        }
        check(&file(bytes));
    }

    #[test]
    fn numbers_survive_their_spelling(value: i128, shift in 8..127u32, decimals in 0..=18u32, comma: bool) {
        let value = value >> shift;
        let digits = format!("{:0width$}", value.abs(), width = decimals as usize + 1);
        let (whole, fraction) = digits.split_at(digits.len() - decimals as usize);
        let (sign, mark) = (if value < 0 { "-" } else { "" }, if comma { ',' } else { '.' });
        // The first row shows the mark. The space sends the third past the parser's quick path.
        let plain = format!("{sign}{whole}{mark}{fraction}");
        let text = format!("x\n0{mark}0\n{plain}\n {plain}\n{value}e-{decimals}\n");
        let max = 10i128.pow(36) - 1;
        let x = schema([column("x", Kind::number(-max, max, decimals, false))]);
        prop_assert_eq!(first(&file(text), &x), [0, value, value, value]);
    }
}
