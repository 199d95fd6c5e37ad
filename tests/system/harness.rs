//! Runs commands and daemons in a temporary folder.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// Two parties, of which one is a receiver, and a receiver that brings no data.
pub(crate) const JOB: &str = r#"name = "orders"
protocol = "prefhe"
receivers = ["auditor", "shop"]
align = "position"

[parties.shop]
max_rows = 10
columns.price = { min = 0, max = 1000, decimals = 2 }

[parties.depot]
max_rows = 10
columns.units = { min = 0, max = 50 }

[outputs]
value = "dot(shop.price, depot.units)"
"#;
pub(crate) const PRICES: &str = "price\n2.50\n10\n0.99\n";
pub(crate) const UNITS: &str = "units\n4\n3\n50\n";
pub(crate) const VALUE: f64 = 89.5;

/// A folder to work in, and the daemons that run there. They are killed when it is dropped.
pub(crate) struct Site {
    dir: TempDir,
    daemons: HashMap<String, Child>,
    /// Each line that a daemon has logged since it began to listen, after its name.
    log: Arc<Mutex<Vec<String>>>,
}

/// What a command did.
pub(crate) struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Site {
    /// With `job.toml`, `shop.csv` and `depot.csv`.
    pub(crate) fn new(job: &str) -> Site {
        let site = Site {
            dir: tempfile::tempdir().unwrap(),
            daemons: HashMap::new(),
            log: Arc::default(),
        };
        site.write("job.toml", job).write("shop.csv", PRICES).write("depot.csv", UNITS);
        site
    }

    /// Also with a home for every member, and the daemons running.
    pub(crate) fn serving(job: &str) -> Site {
        Site::serving_with(job, "")
    }

    /// With more flags for `init`.
    pub(crate) fn serving_with(job: &str, flags: &str) -> Site {
        // Another test can take a free port before the daemon does.
        for _ in 0..5 {
            let mut site = Site::new(job);
            let hints = site.run(&format!("init job.toml --dir . {flags}")).exits(0).out;
            let mut daemons = hints
                .lines()
                .filter(|line| line.starts_with("hushmath-"))
                .filter_map(|line| line.split_once("./")?.1.strip_suffix('&')?.split_once(' '));
            if daemons.all(|(name, flags)| site.try_start(name, flags)) {
                return site;
            }
        }
        panic!("the daemons did not start");
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Site {
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn start(&mut self, name: &str, flags: &str) {
        eventually("the daemon starts", || self.try_start(name, flags));
    }

    /// As `kill -9` does.
    pub(crate) fn kill(&mut self, name: &str) {
        let mut daemon = self.daemons.remove(name).unwrap();
        daemon.kill().unwrap();
        daemon.wait().unwrap();
    }

    pub(crate) fn run(&self, line: &str) -> Ran {
        self.run_with_input(line, "")
    }

    pub(crate) fn run_with_input(&self, line: &str, input: &str) -> Ran {
        let mut child = self.spawn(line);
        // The command may be done before it reads.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        Ran::of(child)
    }

    pub(crate) fn spawn(&self, line: &str) -> Child {
        let mut command = self.command(env!("CARGO_BIN_EXE_hushmath"), line);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
    }

    pub(crate) fn submit(&self, party: &str) -> Ran {
        self.run(&format!("submit job.toml --home {party} --input {party}.csv"))
    }

    pub(crate) fn status(&self, member: &str) -> Value {
        self.run(&format!("status job.toml --home {member} --format json")).json()
    }

    /// The output `value`, once it is there.
    pub(crate) fn value(&self, receiver: &str) -> Value {
        self.run(&format!("result job.toml --home {receiver} --timeout 300 --format json"))
            .exits(0)
            .json()["outputs"]["value"]
            .clone()
    }

    /// How many lines of a daemon's log have these words.
    pub(crate) fn logged(&self, daemon: &str, words: &str) -> usize {
        self.log
            .lock()
            .unwrap()
            .iter()
            .filter(|line| line.starts_with(&format!("{daemon}: ")) && line.contains(words))
            .count()
    }

    /// The kinds of object that a home holds.
    pub(crate) fn stored(&self, home: &str) -> Vec<String> {
        let kinds =
            entries(&self.path(home).join("objects")).into_iter().flat_map(|job| entries(&job));
        let name = |kind: PathBuf| {
            kind.file_name().unwrap().to_str().unwrap().rsplit_once('_').unwrap().0.to_owned()
        };
        let mut kinds: Vec<String> =
            kinds.filter(|kind| !entries(kind).is_empty()).map(name).collect();
        kinds.sort();
        kinds
    }

    /// Runs a daemon's program that is expected to exit.
    pub(crate) fn run_daemon(&self, name: &str, flags: &str) -> Ran {
        Ran::of(self.command(program_of(name), flags).stdout(Stdio::piped()).spawn().unwrap())
    }

    pub(crate) fn try_start(&mut self, name: &str, flags: &str) -> bool {
        let mut daemon =
            self.command(program_of(name), &format!("--home {name} {flags}")).spawn().unwrap();
        let mut log = BufReader::new(daemon.stderr.take().unwrap()).lines().map_while(Result::ok);
        let listening = log
            .by_ref()
            .inspect(|line| println!("{name}: {line}"))
            .any(|line| line.contains("is listening on"));
        if listening {
            let (name, kept) = (name.to_owned(), Arc::clone(&self.log));
            self.daemons.insert(name.clone(), daemon);
            let lines =
                log.map(move |line| format!("{name}: {line}")).inspect(|line| println!("{line}"));
            std::thread::spawn(move || lines.for_each(|line| kept.lock().unwrap().push(line)));
        } else {
            daemon.wait().unwrap();
        }
        listening
    }

    fn command(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(line.split_whitespace())
            .current_dir(&self.dir)
            .env("TMPDIR", self.dir.path())
            .stderr(Stdio::piped());
        command
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.daemons.keys().cloned().collect::<Vec<_>>().iter().for_each(|name| self.kill(name));
    }
}

impl Ran {
    pub(crate) fn of(child: Child) -> Ran {
        let output = child.wait_with_output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!err.contains("panicked"), "{err}");
        Ran { code: output.status.code(), out, err }
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Ran {
        assert_eq!(self.code, Some(code), "{}{}", self.out, self.err);
        self
    }

    /// Checks both streams, however their lines are wrapped.
    #[track_caller]
    pub(crate) fn says(self, parts: &[&str]) -> Ran {
        let said =
            format!("{} {}", self.out, self.err).split_whitespace().collect::<Vec<_>>().join(" ");
        parts.iter().for_each(|part| {
            assert!(said.contains(part), "`{part}` is not in:\n{}{}", self.out, self.err)
        });
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|error| panic!("{error}: {}{}", self.out, self.err))
    }
}

pub(crate) fn entries(dir: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Waits for something that happens in the background. The deadline only keeps a failure from hanging.
#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn program_of(daemon: &str) -> &'static str {
    match daemon {
        "server" => env!("CARGO_BIN_EXE_hushmath-server"),
        "enclave" => env!("CARGO_BIN_EXE_hushmath-enclave"),
        _ if daemon.starts_with("proxy") => env!("CARGO_BIN_EXE_hushmath-proxy"),
        _ if daemon.starts_with("player") => env!("CARGO_BIN_EXE_hushmath-player"),
        _ => env!("CARGO_BIN_EXE_hushmath-dealer"),
    }
}
