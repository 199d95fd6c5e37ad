//! What the commands take and tell about a party's file.

use crate::harness::{JOB, Site};

const INPUTS: &str = "job.toml --input shop=shop.csv --input depot=depot.csv";

fn with_depot_column(declaration: &str) -> String {
    JOB.replace("columns.units", &format!("columns.kind = {declaration}\ncolumns.units"))
}

#[test]
fn check_shows_what_it_read_beside_the_answer() {
    let site = Site::new(&with_depot_column(
        "{ values = ['a', 'b'], optional = true, missing = ['?'], aliases = { Bee = 'b' } }",
    ));
    site.write("depot.csv", "UNITS,kind\n4,bee\n3,?\n50,b\n");
    let ran = site.run(&format!("check {INPUTS} --format json")).exits(0).says(&[
        r#"units is read from "UNITS": 3 values, 0 missing; least 3, greatest 50, sum 57"#,
        r#"kind is read from "kind": 2 values, 1 missing; 2 "b""#,
        r#"In the file, "?" is missing. In the file, "Bee" stands for "b"."#,
        "least 0.99, greatest 10, sum 13.49",
    ]);
    assert!(ran.json()["outputs"].is_object());
}

#[test]
fn check_shows_the_first_and_the_last_day() {
    let site = Site::new(&with_depot_column("{ min = 2024-01-01, max = 2024-12-31 }"));
    site.write("depot.csv", "units,kind\n4,01/02/2024\n3,31/01/2024\n50,3 Mar 2024\n");
    site.run(&format!("check {INPUTS}")).exits(0).says(&["earliest 2024-01-31, latest 2024-03-03"]);
}

#[test]
fn submit_shows_what_it_read_on_standard_error() {
    let ran = Site::serving(JOB).submit("depot").exits(0);
    assert_eq!(ran.says(&["least 3, greatest 50, sum 57"]).out, "");
}

#[test]
fn check_shows_the_first_keys_that_differ() {
    let site = Site::new(
        &JOB.replace("align = \"position\"", "").replace("max_rows", "key = ['id']\nmax_rows"),
    );
    site.write("shop.csv", "id,price\n07,1\n8,1\n");
    site.write("depot.csv", "id,units\n1,1\n2,1\n3,1\n4,1\n5,1\n7,1\n8,1\n");
    site.run(&format!("check {INPUTS}")).exits(2).says(&[
        r#"align = "join""#,
        r#"`shop` has 1 key that `depot` lacks: "07""#,
        r#"`depot` has 6 keys that `shop` lacks: "1"; "2"; "3"; "4"; "5"; ..."#,
    ]);
}

/// The shop has several rows a key, and the depot one.
fn with_repeats(align: &str) -> Site {
    let job = JOB
        .replace("align = \"position\"", align)
        .replace("max_rows", "key = ['id']\nmax_rows")
        .replace("columns.price", "rows_per_key = 3\ncolumns.price");
    let (parties, _) = job.split_once("[outputs]").unwrap();
    let value = "dot(sum(shop.price, by = key), depot.units)";
    let site = Site::new(&format!("min_count = 1\n{parties}[outputs]\nvalue = '{value}'\n"));
    site.write("shop.csv", "id,price\n007,1\nAb,2\n007,4\n");
    site
}

#[test]
fn check_pairs_keys_and_not_rows() {
    let site = with_repeats("");
    site.write("depot.csv", "id,units\nAb,1\n007,10\n");
    assert_eq!(site.run(&format!("check {INPUTS}")).exits(0).out, "value  52\n");
}

#[test]
fn check_counts_the_keys_of_a_join_and_warns_if_none_is_shared() {
    let site = with_repeats("align = 'join'");
    site.run("check job.toml --input shop=shop.csv").exits(0).says(&["2 keys, with up to 2 rows"]);
    site.write("depot.csv", "id,units\n7.0,10\naB,1\nz,5\n");
    let said = ["3 keys, with one row each", "shop and depot share 2 keys"];
    assert_eq!(site.run(&format!("check {INPUTS}")).exits(0).says(&said).out, "value  52\n");

    site.write("depot.csv", "id,units\nK7,10\n");
    for command in ["check", "run"] {
        let said = ["warning: `shop` and `depot` share no key", r#"that `shop` lacks: "k7""#];
        assert_eq!(site.run(&format!("{command} {INPUTS}")).exits(0).says(&said).out, "value  0\n");
    }
}

#[test]
fn members_of_a_group_need_share_keys_only_with_the_party_that_they_are_joined_with() {
    let check = |members: &[&str], output: &str| {
        let site = Site::new(&format!(
            "name = 'j'\nprotocol = 'prefhe'\nreceivers = ['hub']\nalign = 'join'\n\
             groups.g = {{ members = {members:?}, max_rows = 9, key = ['id'] }}\n\
             parties.hub = {{ max_rows = 9, key = ['id'] }}\noutputs.y = '{output}'\n"
        ));
        site.write("hub.csv", "id\nka\nkc\nkd\nke\n");
        let mut command = "check job.toml --input hub=hub.csv".to_owned();
        for member in members {
            site.write(&format!("{member}.csv"), format!("id\nk{member}\n"));
            command += &format!(" --input {member}={member}.csv");
        }
        let said = site.run(&command).exits(0).err;
        let warnings = said.lines().filter_map(|line| line.strip_prefix("warning: "));
        warnings.filter_map(|line| line.split('.').next()).collect::<Vec<_>>().join("; ")
    };
    let across = "dot(g.key, hub.key)";
    assert_eq!(check(&["a", "b", "c"], across), "`b` and `hub` share no key");
    assert_eq!(check(&["a", "b", "c", "d", "e"], across), "`b` shares no key with another party");
    assert_eq!(check(&["a", "c"], "dot(a.key, c.key)"), "`a` and `c` share no key");
}

#[test]
fn encoding_and_keep_totals_are_for_one_party_or_all() {
    let site = Site::new(&with_depot_column("{ values = ['é', 'Total'] }"));
    site.write("depot.csv", b"units,kind\n4,\xe9\n3,\xe9\n7,Total\n");
    let check = |flags: &str| site.run(&format!("check {INPUTS} {flags}"));
    check("--keep-totals --encoding shop=cp1252").exits(2).says(&["line 2", "--encoding"]);
    check("--keep-totals shop=yes --encoding cp1252").exits(2).says(&["line 4", "--keep-totals"]);
    check("--keep-totals depot=yes --encoding depot=cp1252").exits(0);
    check("--keep-totals --encoding cp1252").exits(0);
    check("--keep-totals depot=maybe").exits(2).says(&["`yes` or `no`"]);
    site.run("new --keep-totals depot.csv --encoding cp1252").exits(0).says(&["é"]);
}

#[test]
fn csv_output_keeps_labels_apart_and_no_formula() {
    let labels = r#"['-1', '-1.5', "'-1", '=a', "'=a", '-1+2', "a\nb", 'a\nb', 'c\d']"#;
    let job = with_depot_column(&format!("{{ values = {labels} }}"));
    let site = Site::new(&format!("{job}n = 'count(depot.units, by = depot.kind)'\n"));
    site.write("depot.csv", "units,kind\n4,-1\n3,-1\n50,-1\n");
    let csv = site.run(&format!("check {INPUTS} --format csv")).exits(0).out;
    let rows = csv.lines().filter_map(|line| line.strip_prefix("n,")?.split(',').next());
    let expected = ["-1", "-1.5", "''-1", "'=a", "''=a", "'-1+2", r"a\nb", r"a\\nb", r"c\d"];
    assert_eq!(rows.collect::<Vec<_>>(), expected);
}

#[test]
fn the_network_file_is_read_like_a_job_file() {
    let site = Site::new(JOB);
    site.run("init job.toml --dir trial").exits(0);
    let (path, plan) = ("trial/shop/network.toml", "plan job.toml --home trial/shop");
    let (text, expected) = (site.read(path), site.run(plan).exits(0).out);
    let marked = format!("\u{feff}{}", text.replace('\n', "\r"));
    site.write(path, marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(site.run(plan).exits(0).out, expected);
    site.write(path, [b"\n# caf\xe9\n", text.as_bytes()].concat());
    site.run(plan).exits(2).says(&["network.toml:2: this is not UTF-8 text"]);
}

#[test]
fn gzipped_text_and_parquet_are_told_by_content_in_a_pipe() {
    let site = Site::new(JOB);
    let inputs = "job.toml --input shop=shop.csv --input depot=-";
    site.shell(&format!("gzip < depot.csv | hushmath check {inputs}")).exits(0).says(&["sum 57"]);
    site.write("cut", b"PAR1\x15\x04");
    let ran = site.shell(&format!("cat cut | hushmath check {inputs}"));
    ran.exits(2).says(&["standard input: the Parquet file is cut short"]);
}
