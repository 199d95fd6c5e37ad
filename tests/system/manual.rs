//! The README, the tutorial and the deployment page, typed in as they stand.

use std::net::TcpListener;

use crate::harness::{Site, entries};

const README: &str = include_str!("../../README.md");
const DEPLOYMENT: &str = include_str!("../../docs/deployment.md");
const TUTORIAL: &str = include_str!("../../docs/tutorial.md");
const SURVEY: &str = "## A survey";
const TWO_BANKS: &str = "## Two banks";
const HOSTS: [&str; 2] = ["mpc.example.org:7400", "keys.example.net:7400"];
const EXAMPLE: &str = "examples/clinic-and-insurer";

/// The contents of a page's fenced blocks in one language.
fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// A site with a job, and the tables of an example.
fn site_with_tables(job: &str, example: &str) -> Site {
    let site = Site::new(job);
    let example = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(example);
    for file in entries(&example).iter().filter(|file| file.extension().unwrap() == "csv") {
        site.write(file.file_name().unwrap().to_str().unwrap(), std::fs::read(file).unwrap());
    }
    site
}

/// The README's job, the example's data, and the command and the output that the README shows.
fn readme_site() -> (Site, &'static str, &'static str) {
    let site = site_with_tables(blocks(README, "toml").next().unwrap(), EXAMPLE);
    let shown = blocks(README, "console").next().unwrap();
    let shown = shown.strip_prefix(&format!("$ cd {EXAMPLE}\n$ ")).unwrap();
    let (command, output) = shown.split_once('\n').unwrap();
    (site, command, output)
}

#[test]
fn the_readme_runs() {
    let (site, command, output) = readme_site();
    let job = include_str!("../../examples/clinic-and-insurer/job.toml");
    assert!(job.ends_with(&site.read("job.toml")));
    assert_eq!(site.shell(command).exits(0).out, output);

    // `make` builds the programs and runs this test.
    let lines = blocks(README, "sh").flat_map(str::lines).filter(|line| !line.starts_with("make "));
    let lines: Vec<_> =
        lines.map(|line| line.replace("cargo run --release --", "hushmath")).collect();
    assert!(lines.len() > 2 && lines.iter().all(|line| line.starts_with("hushmath ")));
    lines.iter().for_each(|line| drop(site.shell(line).exits(0)));
}

#[test]
fn the_tutorial_leads_from_tables_to_a_report() {
    let site = site_with_tables("", "examples/heart-study");
    let type_in = |part: &str| {
        for line in blocks(part, "sh").flat_map(str::lines) {
            site.shell(line).exits(0);
        }
        for shown in blocks(part, "console") {
            let (command, excerpt) = shown.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
            let ran = site.shell(command).exits(0);
            let printed = ran.out + &ran.err;
            for passage in excerpt.split("...\n") {
                assert!(printed.contains(passage), "{passage} is not in {printed}");
            }
        }
    };
    let (drafting, rest) = TUTORIAL.split_once("## Edit").unwrap();
    type_in(drafting);
    assert!(site.read("study.toml").contains(r#"members = ["north", "south", "west"]"#));

    let job = blocks(rest, "toml").next().unwrap();
    assert!(include_str!("../../examples/heart-study/job.toml").ends_with(job));
    site.write("study.toml", job);
    type_in(rest);
    assert!(site.read("report.html").contains("What care costs by ward and age"));
}

#[test]
fn the_deployment_page_leads_to_the_readmes_answer() {
    let (page, _) = DEPLOYMENT.split_once(SURVEY).unwrap();
    assert_eq!(follow(page, HOSTS, || readme_site().0), readme_site().2);
}

#[test]
fn a_survey_finishes_without_one_employer_and_leaves_a_record() {
    let page = DEPLOYMENT.split_once(SURVEY).unwrap().1.split_once(TWO_BANKS).unwrap().0;
    let enrolling = blocks(page, "sh").find(|block| block.contains("--name north")).unwrap();
    let of_all = ["north", "south", "west"].map(|name| enrolling.replace("north", name)).concat();
    let job = include_str!("../../examples/pay-gap/job.toml");
    let site = || site_with_tables(job, "examples/pay-gap");
    let printed = follow(&page.replace(enrolling, &of_all), HOSTS, site);
    assert_eq!(printed, include_str!("../../examples/pay-gap/answer.txt"));
}

#[test]
fn two_banks_run_the_daemons_themselves() {
    let (_, page) = DEPLOYMENT.split_once(TWO_BANKS).unwrap();
    let hosts = ["north.example.org:7400", "south.example.net:7400"];
    let job = include_str!("../../examples/two-banks/job.toml");
    let printed = follow(page, hosts, || site_with_tables(job, "examples/two-banks"));
    assert_eq!(printed, include_str!("../../examples/two-banks/answer.txt"));
}

/// What the last `result` among a page's commands prints, with its daemons' `hosts` on this machine.
fn follow(page: &str, hosts: [&str; 2], site: impl Fn() -> Site) -> String {
    // Another test can take a free port before the daemon does.
    (0..5).find_map(|_| try_to_follow(page, hosts, site())).unwrap()
}

fn try_to_follow(page: &str, hosts: [&str; 2], mut site: Site) -> Option<String> {
    let mut script = blocks(page, "sh").collect::<String>();
    let ports = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    for (host, port) in hosts.iter().zip(ports) {
        script = script.replace(host, &port.local_addr().unwrap().to_string());
    }
    assert!(!script.contains(".example."), "only loopback may be dialled:\n{script}");
    let mut printed = None;
    for line in script.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [program, "--home", home] if program.starts_with("hushmath-") => {
                assert_eq!(program, format!("hushmath-{home}"));
                site.try_start(home, "").then_some(())?;
            }
            [_, "result", ..] => printed = Some(site.shell(line).exits(0).out),
            _ => drop(site.shell(line).exits(0)),
        }
    }
    printed
}

#[test]
fn the_programs_tell_their_build_and_complete_their_commands() {
    let site = Site::new("");
    let version = site.run("--version").exits(0).says(&[env!("CARGO_PKG_VERSION"), "SIMD: "]).out;
    assert_eq!(version.contains("she"), cfg!(feature = "she"));
    let of_daemon = site.run_daemon("server", "--version").exits(0).out;
    assert_eq!(of_daemon, version.replace("hushmath", "hushmath-server"));

    let complete = "source <(hushmath completions bash); COMP_WORDS=(hushmath sub) COMP_CWORD=1; \
                    _hushmath hushmath sub hushmath; echo $COMPREPLY";
    assert_eq!(site.shell(complete).exits(0).out, "submit\n");
    site.run("completions csh").exits(2).says(&["bash", "fish", "zsh"]);
}
