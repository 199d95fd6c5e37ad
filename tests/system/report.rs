//! `--format html`, on each command that has it.

use crate::harness::{JOB, Site};

const INPUTS: &str = "job.toml --input shop=shop.csv --input depot=depot.csv";

/// The characters that a reader sees of a page or a terminal's text, without spaces and backticks.
fn seen(text: &str, is_page: bool) -> String {
    let outside_tags = || text.split('<').filter_map(|part| Some(part.split_once('>')?.1));
    let entities = [("&quot;", "\""), ("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")];
    let decode = |text: String, (entity, plain): (&str, &str)| text.replace(entity, plain);
    let text = if is_page {
        entities.into_iter().fold(outside_tags().collect(), decode)
    } else {
        text.to_owned()
    };
    text.replace(|character: char| character.is_whitespace() || character == '`', "")
}

#[test]
fn a_page_has_the_result_and_says_how_it_was_computed() {
    let site = Site::serving(JOB);
    let page = |command: &str| {
        let ran = site.run(&format!("{command} --format html")).exits(0);
        assert!(ran.out.starts_with("<!DOCTYPE html>") && ran.out.ends_with("</html>\n"));
        ran.says(&[
            ">89.5<",
            "dot(shop.price, depot.units)",
            "What the receivers learn (auditor, shop)",
            "the server and the dealer collude",
        ])
    };
    let check =
        page(&format!("check {INPUTS}")).says(&["Computed in the clear", "Who would learn what"]);
    assert!(!check.out.contains("Job id"));
    page(&format!("run {INPUTS}")).says(&["Computed as a trial", "Who learnt what", "Job id"]);

    site.submit("shop").exits(0);
    site.submit("depot").exits(0);
    let dealer = site.member("dealer").key.to_string();
    page("result job.toml --home shop --wait").says(&["Computed jointly", &dealer]);
    site.run("status job.toml --home shop --format html").exits(2).says(&["'html'", "text, json"]);
}

#[test]
fn the_page_of_a_plan_has_every_line_of_its_text() {
    let site = Site::new(include_str!("../../examples/clinic-and-insurer/job.toml"));
    site.run("init job.toml --dir trial").exits(0);
    let plan = |format| {
        site.run(&format!("plan job.toml --home trial/insurer --format {format}")).exits(0).out
    };
    let (text, page) = (plan("text"), seen(&plan("html"), true));
    // The page has the job's name and protocol apart.
    let lines: Vec<&str> = text.lines().filter(|line| !line.starts_with("Job ")).collect();
    assert!(lines.len() > 40);
    for line in lines {
        assert!(page.contains(&seen(line.trim_start_matches([' ', '-', '|']), false)), "{line}");
    }
    assert!(page.contains("visits-and-cover") && page.contains("Protocolprefhe"));
}
