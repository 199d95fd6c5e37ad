//! Runs of rows with nothing but digits are read in a loop of their own. A file whose lines end in a
//! lone CR never enters it, and must give the same table or the same faults.

use hushmath_table::{Column, Kind, Schema, Table};
use proptest::prelude::*;
use proptest::sample::select;

use crate::properties::config;
use crate::support::*;

const ODD_ROWS: &[&str] = &[
    "",
    " ",
    ",,",
    "1,2",
    "1,2,3,4",
    "1,2,3,",
    "1,,3",
    "NA,2,3",
    "1,2,x",
    "1,Total,3",
    "\"1\",2,3",
    "1,2, 3",
    "1.5,2,3",
    "-1,2,3",
    "007,0,00",
    "100000,2,3",
    "1,2,100000",
    "1,2,3x",
    "1;2;3",
    "999999999999999999,2,3",
    "18446744073709551617,2,3",
    "1,18446744073709551617,3",
];

fn columns(max_rows: u64) -> Schema {
    let x = optional(Column::new("x", Kind::number(0, 99_999, 0, false)));
    Schema::new(vec![Column::new("z", Kind::number(0, 9_999_900, 2, false)), x], 0, max_rows)
}

#[track_caller]
fn outcome(
    lines: &[String],
    last_end: bool,
    schema: &Schema,
) -> Result<Vec<Vec<Option<i128>>>, String> {
    let [general, lf, crlf] = ["\r", "\n", "\r\n"].map(|end| {
        let text = format!("x,y,z{end}{}{}", lines.join(end), if last_end { end } else { "" });
        let table = Table::read(&file(text), schema).map_err(|error| error.to_string())?;
        Ok((values(&table), table.digest()))
    });
    assert_eq!(lf, general);
    assert_eq!(crlf, general);
    general.map(|(values, _)| values)
}

#[test]
fn rows_are_whole_across_chunks_and_faults_keep_their_lines() {
    let mut lines: Vec<_> =
        (0..30_000).map(|row| format!("{row},{},{}", row % 7, row % 1000)).collect();
    let read = outcome(&lines, false, &columns(30_000)).unwrap();
    assert!(read[0].iter().copied().eq((0..30_000).map(|row| Some(row % 1000 * 100))));
    assert!(read[1].iter().copied().eq((0..30_000).map(Some)));

    let refusal = outcome(&lines, true, &columns(29_999)).unwrap_err();
    assert!(refusal.contains("line 30001") && refusal.contains("too many rows"), "{refusal}");
    lines[20_000] = "100000,1,1".into();
    let refusal = outcome(&lines, true, &columns(30_000)).unwrap_err();
    assert!(refusal.contains("line 20002"), "{refusal}");
}

#[test]
fn a_total_is_found_at_either_end_of_a_run() {
    for place in [0, 20] {
        let mut lines: Vec<_> = (1..=20).map(|row| format!("{row},1,{}", 2 * row)).collect();
        lines.insert(place, "210,20,420".into());
        let refusal = outcome(&lines, true, &columns(100)).unwrap_err();
        assert!(refusal.contains(&format!("line {}: this row is a total", place + 2)), "{refusal}");
    }
}

fn line() -> impl Strategy<Value = String> {
    prop_oneof![
        12 => (0..300, 0..3, 0..300).prop_map(|(x, y, z)| format!("{x},{y},{z}")),
        1 => select(ODD_ROWS).prop_map(String::from),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, ..config() })]

    #[test]
    fn other_rows_among_them_read_as_they_would_anywhere(
        lines in prop::collection::vec(line(), 0..25),
        last_end: bool,
    ) {
        let _ = outcome(&lines, last_end, &columns(20));
    }
}
