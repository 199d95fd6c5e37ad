//! The README and the deployment page, typed in as they stand.

use std::net::TcpListener;

use crate::harness::{Site, entries};

const README: &str = include_str!("../../README.md");
const DEPLOYMENT: &str = include_str!("../../docs/deployment.md");
const EXAMPLE: &str = "examples/clinic-and-insurer";

/// The contents of a page's fenced blocks in one language.
fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// The README's job, the example's data, and the command and the output that the README shows.
fn readme_site() -> (Site, &'static str, &'static str) {
    let site = Site::new(blocks(README, "toml").next().unwrap());
    let example = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(EXAMPLE);
    for file in entries(&example).iter().filter(|file| file.extension().unwrap() == "csv") {
        site.write(file.file_name().unwrap().to_str().unwrap(), std::fs::read(file).unwrap());
    }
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
fn the_deployment_page_leads_to_the_readmes_answer() {
    // Another test can take a free port before the daemon does.
    let printed = (0..5).find_map(|_| follow_the_deployment_page()).unwrap();
    assert_eq!(printed, readme_site().2);
}

/// What the last command prints.
fn follow_the_deployment_page() -> Option<String> {
    let (mut site, ..) = readme_site();
    let mut script = blocks(DEPLOYMENT, "sh").collect::<String>();
    let ports = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    for (host, port) in ["mpc.example.org:7400", "keys.example.net:7400"].iter().zip(ports) {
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
            _ => printed = Some(site.shell(line).exits(0).out),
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
