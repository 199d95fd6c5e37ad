//! The service as its page runs it.

use std::io::Write;
use std::process::{Command, Stdio};

#[test]
fn it_answers_each_request_refuses_bad_ones_and_stops() {
    let mut service = Command::new(env!("CARGO_BIN_EXE_hushmath-example-service"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let requests = "2.50 10 0.99 | 4 3 50\n1 2 | 3 51\n1 2 | 3\n1000 | 50\n";
    service.stdin.take().unwrap().write_all(requests.as_bytes()).unwrap();
    let output = service.wait_with_output().unwrap();
    assert!(output.status.success());

    let answers = String::from_utf8(output.stdout).unwrap();
    let answers: Vec<&str> = answers.lines().collect();
    assert_eq!((answers.len(), answers[0], answers[3]), (4, "89.5", "50000"), "{answers:?}");
    assert!(["row 2", "units", "out of range"].iter().all(|part| answers[1].contains(part)));
    assert!(answers[2].contains("do not pair"), "{answers:?}");
}
