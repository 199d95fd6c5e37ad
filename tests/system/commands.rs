//! The commands that need no homes.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::harness::{JOB, Ran, Site, VALUE, entries, eventually};

const INPUTS: &str = "job.toml --input shop=shop.csv --input depot=depot.csv";

/// An output of each shape, and labels that a spreadsheet or a terminal would act on.
fn shapes() -> Site {
    let job = JOB.replace(
        "columns.units",
        "columns.kind = { values = ['=1+1', \"a,\\u001b[2J\\u009b\"] }\ncolumns.units",
    );
    let site = Site::new(&format!(
        "min_count = 1\n{job}lines = 'shop.price * depot.units - 20'\ntable = 'matrix(shop.price, depot.units)'\n\
         '@by' = 'mean(shop.price, by = depot.kind)'\nthird = 'sum(depot.units) / -9'\n"
    ));
    site.write("depot.csv", "units,kind\n4,=1+1\n3,=1+1\n50,=1+1\n");
    site
}

#[test]
fn the_demo_computes_with_real_daemons_and_matches_the_clear_answer() {
    let demo = Site::new(JOB).run("demo").exits(0);
    demo.says(&[
        "Who saw what",
        "server (process",
        "dealer (process",
        "the size of the overlap",
        "readmission_rate: stopped",
        "median_claims: in a trial withheld withheld",
        "equals the clear one",
    ]);
}

#[test]
fn json_has_the_job_and_every_shape_with_all_its_digits() {
    let site = shapes();
    let ran = site.run(&format!("run {INPUTS} --format json")).exits(0).says(&[
        "-6.3333333333333333",
        "sent",
        "received",
    ]);
    assert!(!ran.out.contains(['\u{1b}', '\u{9b}']));
    let (job, outputs) = (&ran.json()["job"], &ran.json()["outputs"]);
    assert_eq!((&job["name"], &job["protocol"]), (&json!("orders"), &json!("prefhe")));
    assert!(
        job["id"].as_str().unwrap().len() == 64
            && job["finished_at"].as_str().unwrap().ends_with('Z')
    );
    assert_eq!(outputs["value"], VALUE);
    assert_eq!(outputs["lines"], json!([-10, 10, 29.5]));
    assert_eq!(outputs["table"], json!([[2.5, 4], [10, 3], [0.99, 50]]));
    assert_eq!(
        outputs["@by"].as_object().unwrap().keys().collect::<Vec<_>>(),
        ["=1+1", "a,\u{1b}[2J\u{9b}"]
    );
    assert_eq!(
        *outputs,
        site.run(&format!("check {INPUTS} --format json")).exits(0).json()["outputs"]
    );
}

#[test]
fn csv_keeps_labels_as_text_and_numbers_as_numbers() {
    let csv = shapes().run(&format!("check {INPUTS} --format csv")).exits(0).out;
    let lines: Vec<&str> = csv.lines().collect();
    assert_eq!(lines[..3], ["output,row,column,value", "value,,,89.5", "lines,1,,-10"]);
    assert_eq!(lines[5..7], ["table,1,1,2.5", "table,1,2,4"]);
    assert_eq!(lines[11], "'@by,'=1+1,,4.4966666666666667");
    assert!(
        lines[12].starts_with("'@by,\"a,")
            && lines[12].ends_with("\",,")
            && !csv.contains(['\u{1b}', '\u{9b}']),
        "{csv}"
    );
}

#[test]
fn the_table_lines_its_numbers_up() {
    let table = shapes().run(&format!("check {INPUTS}")).exits(0).out;
    assert!(
        table.starts_with(
            "value  89.5\n\nlines\n  row  value\n  1    -10\n  2     10\n  3     29.5\n\n\
             table\n  row      1   2\n  1     2.5    4\n  2    10      3\n  3     0.99  50\n"
        ),
        "{table}"
    );
    assert!(table.contains("null\n") && !table.contains(['\u{1b}', '\u{9b}']), "{table}");
}

#[test]
fn a_withheld_cell_is_a_word_in_every_format() {
    let site = shapes();
    site.write("job.toml", site.read("job.toml").replace("min_count = 1", "min_count = 3"));
    let check = |format: &str| site.run(&format!("check {INPUTS} --format {format}")).exits(0);
    let by_kind = check("json").json()["outputs"]["@by"].take();
    assert!(by_kind["=1+1"].is_number() && by_kind["a,\u{1b}[2J\u{9b}"] == "withheld", "{by_kind}");
    assert!(check("csv").out.contains("\",,withheld\n"));
    let table = check("table").out;
    let last = table.lines().last().unwrap();
    assert!(
        table.contains(" withheld\n") && last.contains("3 rows") && last.contains("`min_count`")
    );

    let plan = site.run("plan job.toml").exits(0).says(&["a group of fewer than 3 rows"]);
    assert!(!plan.out.contains("a condition picks"), "{}", plan.out);
    let plan = site.run("plan job.toml --format json").exits(0).json();
    let outputs = plan["outputs"].as_array().unwrap().iter();
    let withheld = outputs.filter(|output| output["can_be_withheld"] == true);
    assert_eq!(withheld.map(|output| &output["name"]).collect::<Vec<_>>(), ["@by"]);
    assert_eq!(plan["min_count"], 3);
}

#[test]
fn check_validates_the_files_that_it_is_given() {
    let site = Site::new(&format!("{JOB}[options]\nproxies = 3\n"));
    let partial = site.run("check job.toml --input shop=shop.csv").exits(0).says(&[
        "shop: 3 rows",
        "--input depot=FILE",
        "does not use the option `proxies`",
    ]);
    assert_eq!(partial.out, "");
    site.write("depot.csv", "units\n1\n")
        .run(&format!("check {INPUTS}"))
        .exits(2)
        .says(&["do not pair"]);

    site.write("shop.csv", "id;price\n1;1,000\n")
        .run(&format!("check {INPUTS}"))
        .exits(2)
        .says(&["--decimal-mark"]);
    site.run(&format!("check {INPUTS} --decimal-mark comma")).exits(0).says(&["value 1 "]);
    site.run(&format!("check {INPUTS} --decimal-mark comma --decimal-mark shop=point"))
        .exits(0)
        .says(&["value 1000 "]);
}

#[test]
fn plan_says_what_a_data_owner_approves() {
    let site = shapes();
    site.run("plan job.toml").exits(0).says(&[
        "What the receivers learn (auditor, shop)",
        "the sum and the count behind `mean(shop.price, by = depot.kind)`, for each label",
        "the value of `sum(depot.units)`",
        "Its row count is visible",
        "What the daemons see - server:",
        "Inputs stay private unless the server and the dealer collude",
        r#""@by": a condition picks the rows that count"#,
        "128-bit security: ring degree",
        "Upload, at most: shop",
        "Other protocols that could run it",
    ]);
    let plan = site.run("plan job.toml --format json").exits(0).json();
    assert_eq!(plan["paired"], json!([["shop", "depot"]]));
    assert!(
        plan["parameters"]["modulus_bits"].as_u64()
            < plan["parameters"]["modulus_bits_allowed"].as_u64()
    );
}

#[test]
fn new_drafts_a_job_that_runs_on_its_samples() {
    let site = Site::new(JOB);
    site.write("North-2026.csv", "Annual pay;Team\n51.200,50;eng\n48.000,00;ops\n61.300,00;eng\n");
    site.write("south.csv", "annual pay,team\n39000,ops\n73123.25,eng\n40000,ops\n");
    site.run("new North-2026.csv --input south=south.csv --out draft.toml")
        .exits(0)
        .says(&["public"]);
    assert!(!site.read("draft.toml").contains("73123"));
    site.run("run draft.toml --input north_2026=North-2026.csv --input south=south.csv")
        .exits(0)
        .says(&[" 52104.0"]);
    site.run("new south.csv --out draft.toml").exits(2).says(&["cannot create draft.toml"]);
}

#[test]
fn init_writes_the_protocol_that_it_is_told() {
    let site = Site::new(&JOB.replace("protocol = \"prefhe\"", "protocol = 'she'  # for now"));
    site.run("init job.toml --dir trial --protocol prefhe --address server=127.0.0.1:7400")
        .exits(0);
    assert_eq!(site.read("trial/job.toml"), JOB.replace("\"prefhe\"", "\"prefhe\"  # for now"));
    assert!(site.read("trial/shop/network.toml").contains("127.0.0.1:7400"));
}

#[test]
fn run_leaves_nothing_behind_however_it_ends() {
    let site = Site::new(&JOB.replace("max_rows = 10", "max_rows = 1000000"));
    let deployments =
        || entries(&site.path("")).into_iter().filter(|path| path.is_dir()).collect::<Vec<_>>();
    site.run(&format!("run {INPUTS}")).exits(0);
    assert!(deployments().is_empty());

    site.write("shop.csv", format!("price\n{}", "1\n".repeat(1_000_000)))
        .write("depot.csv", format!("units\n{}", "1\n".repeat(1_000_000)));
    for (signal, code) in
        [(Signal::INT, Some(130)), (Signal::TERM, Some(143)), (Signal::KILL, None)]
    {
        let run = site.spawn(&format!("run {INPUTS}"));
        eventually("the job has begun", || {
            deployments().iter().any(|dir| !entries(&dir.join("server/objects")).is_empty())
        });
        kill_process(Pid::from_child(&run), signal).unwrap();
        // The daemons share its standard error, so this returns only once they have exited too.
        assert_eq!(Ran::of(run).code, code);
        assert!(deployments().is_empty());
    }
}

#[test]
fn a_check_of_one_file_says_in_json_what_was_read() {
    let site = shapes();
    let checked = site.run("check job.toml --input depot=depot.csv --format json").exits(0).json();
    assert_eq!(checked["lacking"], json!(["shop"]));
    let read = &checked["inputs"]["depot"];
    assert_eq!((&read["rows"], &read["keys"]), (&json!(3), &json!(null)));
    let units =
        json!({"header": "units", "values": 3, "missing": 0, "min": "3", "max": "50", "sum": "57"});
    assert_eq!(read["columns"]["units"], units);
    assert_eq!(read["columns"]["kind"]["labels"]["=1+1"], 3);
}

#[test]
fn errors_are_json_where_json_was_asked_for() {
    let site = Site::new(JOB);
    site.write("depot.csv", "note,units\na,4\nb,many\n");
    let refused = site.run(&format!("run {INPUTS} --format json")).exits(2);
    let error = &refused.json()["error"];
    assert_eq!((&error["kind"], &error["exit_code"]), (&json!("invalid"), &json!(2)));
    assert!(refused.err.contains(error["message"].as_str().unwrap()));
    let place = ["table", "row", "column", "header"].map(|field| error["faults"][0][field].clone());
    assert_eq!(json!(place), json!(["depot.csv", 3, 2, "units"]));

    for (line, words) in [("plan none.toml", "none.toml"), ("plan job.toml --wait", "--wait")] {
        let error = &site.run(&format!("{line} --format=json")).exits(2).json()["error"];
        assert!(error["message"].as_str().unwrap().contains(words), "{error}");
        assert_eq!(site.run(line).exits(2).out, "");
    }
}
