//! The web page.

use hushmath_report::{plan, plan_page};

use crate::Study;

/// The value of the first attribute of this name in some markup.
fn attribute<'a>(markup: &'a str, name: &str) -> &'a str {
    markup.split_once(&format!(" {name}=\"")).unwrap().1.split('"').next().unwrap()
}

/// Each `TEXT` is followed by the name of its place.
const JOB: &str = r#"name = '''TEXT name'''
description = '''TEXT description'''
protocol = "prefhe"
receivers = ["p"]
min_count = 1

[parties.p]
max_rows = 100
key = ['''TEXT key''']
columns.x = { min = 0, max = 9, header = '''TEXT header''', missing = ['''TEXT missing'''] }
columns.g = { values = ["a", '''TEXT label'''], aliases = { 'TEXT alias' = "a" } }

[let]
chosen = '''p.g == 'TEXT label' '''

[outputs]
'TEXT single' = "mean(p.x, where = chosen)"
'TEXT bars' = '''mean(p.x, by = [p.g, p.g != 'TEXT label'])'''
'TEXT map' = "count(p.x, by = [p.g, cut(p.x, [1, 2, 3, 4]), cut(p.x, [5, 6, 7, 8])])"
'TEXT model' = "lm(p.x, p.g)"
'TEXT test' = "ttest(p.x, by = p.g)"
"#;
const FILE: &str = "TEXT key,TEXT header,g\n1,1,a\n2,2,a\n3,4,TEXT label\n4,7,TEXT label\n";

#[test]
fn markup_stays_text_in_every_place() {
    let pages = |text: &str| {
        let cell = |cell: &str| format!("\"{}\"", cell.replace("TEXT", text).replace('"', "\"\""));
        let line = |line: &str| line.split(',').map(cell).collect::<Vec<_>>().join(",") + "\n";
        let study =
            Study::new(&JOB.replace("TEXT", text), &FILE.lines().map(line).collect::<String>());
        let (mut page, sections) = (Vec::new(), plan::sections(&study.plan, Vec::new()));
        plan_page(&mut page, study.plan.job(), &sections, &[]).unwrap();
        [study.page(), String::from_utf8(page).unwrap()]
    };
    let marked = pages(r#""></title></style><script>`&lt;"#);
    for (marked, plain) in marked.iter().zip(pages("a `word")) {
        // The text has added no tag and no attribute.
        for mark in ['<', '>', '"'] {
            assert_eq!(marked.matches(mark).count(), plain.matches(mark).count(), "{marked}");
        }
        let places = "name description key header missing label alias single bars map model test";
        for place in places.split(' ') {
            let text =
                format!("&quot;&gt;&lt;/title&gt;&lt;/style&gt;&lt;script&gt;`&amp;lt; {place}");
            assert!(marked.contains(&text), "{place}: {marked}");
        }
        assert!(marked.contains("content=\"default-src 'none';"));
        for reference in ["<script", " src=", " href=", "url(", "@import"] {
            assert!(!marked.contains(reference), "{reference}");
        }
    }
    assert!(marked[0].contains("Heat map") && marked[0].contains("class=\"interval\""));
}

#[test]
fn bars_start_at_zero_and_a_cell_without_a_value_has_none() {
    for (min_count, word, bars) in [(1, "null", 3), (2, "withheld", 2)] {
        let page = Study::of_wards(min_count, "m = 'mean(p.y, by = [p.ward, p.sex])'").page();
        let rows: Vec<&str> = page.split("<tr").skip(2).collect();
        assert_eq!(page.matches("<rect").count(), bars);
        assert!(rows[3].contains(&format!(">{word}</td>")) && !rows[3].contains("<rect"));

        let percent =
            |row, name| attribute(rows[row], name).trim_end_matches('%').parse::<f64>().unwrap();
        // The first two means are 4.5 and -9.5.
        let (zero, up, down) = (percent(0, "x1"), percent(0, "width"), percent(1, "width"));
        assert_eq!(percent(0, "x"), zero);
        assert!(
            (percent(1, "x") + down - zero).abs() < 0.02 && (down / up - 9.5 / 4.5).abs() < 0.02
        );
    }
}

#[test]
fn a_coefficient_has_the_interval_of_its_degrees_of_freedom() {
    // The slope is 1 with a standard error of sqrt(0.4), and t for two degrees of freedom is 4.302653.
    let columns = "columns.x = { min = 0, max = 9 }\ncolumns.y = { min = 0, max = 9 }";
    let page = Study::with(1, columns, "fit = 'lm(p.y, p.x)'", "x,y\n1,2\n2,1\n3,2\n4,5\n").page();
    assert!(page.contains("aria-label=\"1, from -1.72124 to 3.72124\""), "{page}");
}

#[test]
fn a_long_column_is_cut_and_says_so() {
    let file = format!("x\n{}", "7\n".repeat(20_001));
    let study = Study::with(1, "columns.x = { min = 0, max = 9 }", "rows = 'p.x'", &file);
    let page = study.page();
    assert_eq!(page.matches("<td>7</td>").count(), 20_000);
    assert!(page.contains("Only the first 20000 of 20001 rows"));
    assert!(study.table().ends_with("\n  20001      7\n"));
}
