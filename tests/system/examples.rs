//! The examples run as their pages say.

use std::path::Path;

use crate::harness::{Site, entries};

/// Each example's `job.toml` opens with its command, and `answer.txt` is what that prints.
fn run_example(name: &str) {
    let (example, site) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name), Site::new(""));
    for file in entries(&example) {
        site.write(file.file_name().unwrap().to_str().unwrap(), std::fs::read(&file).unwrap());
    }
    let job = site.read("job.toml");
    let command = job.lines().find_map(|line| line.strip_prefix("#   hushmath ")).unwrap();
    assert_eq!(site.run(command).exits(0).out, site.read("answer.txt"));
}

#[test]
fn pay_gap() {
    run_example("pay-gap");
}

#[test]
fn clinic_and_insurer() {
    run_example("clinic-and-insurer");
}

#[test]
fn two_banks() {
    run_example("two-banks");
}

#[test]
fn regression() {
    run_example("regression");
}

#[test]
fn auction() {
    run_example("auction");
}

#[test]
fn vote() {
    run_example("vote");
}

#[test]
fn heart_study() {
    run_example("heart-study");
}
