//! Describing a file that has no schema.

use hushmath_table::{Content, DecimalMark, Source, survey};

use crate::support::*;

fn numbers(least: i128, greatest: i128, decimals: u32) -> Content {
    Content::Numbers { least, greatest, decimals, round: false }
}

fn content(source: &Source) -> Content {
    survey(source).unwrap().columns.remove(0).content
}

#[test]
fn each_kind_of_column() {
    let text = "Staff list\nYear,2024\n\nid,name,pay,team,active,note\n\
                3,Ada,10.50,ops,true,\n1,Bo,-2,Eng,false,\n2,Cy,NA,OPS,TRUE,\n";
    let found = survey(&file(text)).unwrap();
    assert_eq!((found.sheet, found.header_line, found.rows), (None, 4, 3));
    let columns: Vec<_> =
        found.columns.iter().map(|c| (&*c.header, c.has_missing, c.content.clone())).collect();
    let expected = [
        ("id", false, numbers(1, 3, 0)),
        ("name", false, Content::Identifiers),
        ("pay", true, numbers(-20, 105, 1)),
        ("team", false, Content::Labels(vec!["Eng".into(), "ops".into()])),
        ("active", false, Content::Booleans),
        ("note", true, Content::Other("it has no values".into())),
    ];
    assert_eq!(columns, expected);
    assert!(found.columns[0].could_be_key && !found.columns[2].could_be_key);
}

#[test]
fn the_header_is_found() {
    for (text, line, headers) in [
        ("x\n1\n2\n", 1, "x"),
        ("x\n1,5\n2,5\n", 1, "x"),
        ("Title\n\nx\n1\n", 3, "x"),
        ("sep=;\nx\n1\n", 2, "x"),
        ("x;y\n1,5;2,5\n", 1, "x y"),
        ("Report, final\nx;y\n1,5;2\n2,5;3\n", 2, "x y"),
        ("x\ty\n", 1, "x y"),
        (",x\n0,5\n1,6\n", 1, "x"),
        ("name|team\nAda|ops\nBo|ops\n", 1, "name team"),
        ("name,code\nA,x1\nB,x2\nC,33\n", 1, "name code"),
        ("site,size,2021\nA,1,2\nB,3,4\n", 1, "site size 2021"),
        ("Report, final\nBy,Ada\n\nname,x\nA,1\n", 4, "name x"),
        ("Report,,\na,b,c\n1,,\n1,2,3\n", 2, "a b c"),
    ] {
        let found = survey(&file(text)).map_err(|error| format!("{text:?}: {error}")).unwrap();
        let names: Vec<_> = found.columns.iter().map(|column| &*column.header).collect();
        assert_eq!((found.header_line, &*names.join(" ")), (line, headers), "{text:?}");
    }
}

#[test]
fn a_doubtful_layout_is_refused() {
    for (text, reason) in [
        ("1,2\n3,4\n", "no row looks like a header"),
        ("A,2020\nB,4\n", "no row looks like a header"),
        ("mass,length\nkg,m\n1,2\n3,4\n", "could be row 1 or row 2"),
        ("a;b,c\n1;2,3\n", "delimiter could be"),
        ("a,b\n1,2\n1,2,3\n", "line 3: the row has 3 cells"),
        ("", "empty"),
    ] {
        assert_says(&survey(&file(text)).unwrap_err(), &[reason]);
    }
}

#[test]
fn decimal_marks_are_settled_as_in_reading() {
    assert_eq!(content(&file("x\n1.234\n2\n")), numbers(1234, 2000, 3));
    assert_eq!(content(&file("x;y\n1.234;1\n2;0,5\n")), numbers(2, 1234, 0));
    assert_eq!(
        content(&file("x\n1,234\n").decimal_mark(DecimalMark::Point)),
        numbers(1234, 1234, 0)
    );
    let rounded =
        Content::Numbers { least: 0, greatest: 10i128.pow(18), decimals: 18, round: true };
    assert_eq!(content(&file("x\n1e-30\n1\n")), rounded);
}

#[test]
fn other_columns_come_with_a_reason() {
    for (source, expected) in [
        (file("x\n1,234\n"), "two ways"),
        (file("x;y\n1,5;1\n1.5;1\n"), "decimal mark"),
        (file("x,y\n1,1\nabout 2,1\n3,1\n"), "\"about 2\" in row 3"),
        (file("x\n1e40\n"), "36 digits"),
        (file("x,X\n1,2\n"), "same header"),
        (sheet("x\n@45322\n7"), "not dates alone"),
        (file("x,y\n01/02/2024,1\n"), "day or the month first"),
        (file("x,y\n31/01/24,1\n"), "years of two digits"),
    ] {
        let content = content(&source);
        assert!(
            matches!(&content, Content::Other(reason) if reason.contains(expected)),
            "{content:?}"
        );
    }
}

#[test]
fn a_late_repeat_rules_out_a_key() {
    let text = format!("id\n{}", (0..5000).map(|row| format!("p{row}\n")).collect::<String>());
    assert_eq!(content(&file(text.as_str())), Content::Identifiers);
    assert!(!survey(&file(text + "p4000\n")).unwrap().columns[0].could_be_key);
}

#[test]
fn a_sheet_of_notes_is_passed_over() {
    let (notes, data) = (rows("Read me\nMade in May"), rows("a|b\n1|2"));
    let found = survey(&file(workbook(&[("Notes", &notes), ("Data", &data)]))).unwrap();
    assert_eq!(found.sheet.as_deref(), Some("Data"));
    assert_says(
        &survey(&file(workbook(&[("A", &data), ("B", &data)]))).unwrap_err(),
        &["Source::sheet"],
    );
}
