//! Runs commands and daemons in a temporary folder.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hushmath_net::{Member, Network};
use rustix::process::{Pid, Signal, kill_process};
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

/// The protocols of the default build.
pub(crate) const PROTOCOLS: [&str; 5] = ["prefhe", "prefhe-lite", "prefhe-sgx", "mkbfv", "spdz"];

/// [`JOB`] under another protocol, and with `shop` as its one receiver.
pub(crate) fn job_under(protocol: &str) -> String {
    JOB.replace("prefhe", protocol).replace(r#""auditor", "shop""#, r#""shop""#)
}

/// The same `spdz` job with a dealer.
pub(crate) fn with_dealer(job: &str) -> String {
    format!("{job}\n[options]\ndealer = true\n")
}

/// What `init` needs for this job.
pub(crate) fn flags_for(job: &str) -> &'static str {
    if job.contains("prefhe-sgx") { "--simulate-enclave" } else { "" }
}

/// A folder to work in, and the daemons that run there. They are killed when it is dropped.
pub(crate) struct Site {
    dir: TempDir,
    daemons: HashMap<String, Child>,
    /// For each home, the command that its programs are run through.
    wrappers: HashMap<String, Vec<String>>,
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
    /// Makes a folder with `job.toml`, `shop.csv` and `depot.csv`.
    pub(crate) fn new(job: &str) -> Site {
        let site = Site {
            dir: tempfile::tempdir().unwrap(),
            daemons: HashMap::new(),
            wrappers: HashMap::new(),
            log: Arc::default(),
        };
        site.write("job.toml", job).write("shop.csv", PRICES).write("depot.csv", UNITS);
        site
    }

    /// Also with a home for every member, and the daemons running.
    pub(crate) fn serving(job: &str) -> Site {
        Site::serving_with(job, flags_for(job))
    }

    /// Does as [`Site::serving`], with more flags for `init`.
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

    /// The daemons that run, by name.
    pub(crate) fn daemons(&self) -> Vec<String> {
        let mut names: Vec<String> = self.daemons.keys().cloned().collect();
        names.sort();
        names
    }

    pub(crate) fn restart(&mut self, name: &str, flags: &str) {
        self.kill(name);
        self.start(name, flags);
    }

    pub(crate) fn signal(&self, name: &str, signal: Signal) {
        kill_process(Pid::from_child(&self.daemons[name]), signal).unwrap();
    }

    /// Sends SIGTERM, and gives the exit code.
    pub(crate) fn stop(&mut self, name: &str) -> Option<i32> {
        self.signal(name, Signal::TERM);
        self.daemons.remove(name).unwrap().wait().unwrap().code()
    }

    /// Sends SIGHUP, and waits until the daemon says whether it has reloaded.
    pub(crate) fn reload(&self, name: &str) {
        let before = self.logged(name, "reloaded");
        self.signal(name, Signal::HUP);
        eventually("the daemon reloads", || self.logged(name, "reloaded") > before);
    }

    /// Where Linux tells of a daemon's process.
    pub(crate) fn proc_status(&self, name: &str) -> String {
        format!("/proc/{}/status", self.daemons[name].id())
    }

    /// The most memory that a daemon has held, in MB, where the system tells.
    pub(crate) fn peak_memory(&self, name: &str) -> Option<u64> {
        let status = std::fs::read_to_string(self.proc_status(name));
        let kilobytes =
            status.ok()?.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>();
        Some(kilobytes.unwrap() / 1000)
    }

    /// From now on, programs with this home are run through `wrapper`.
    pub(crate) fn wrap(&mut self, home: &str, wrapper: Vec<String>) {
        self.wrappers.insert(home.to_owned(), wrapper);
    }

    /// The members in a home's `network.toml`.
    pub(crate) fn members(&self, home: &str) -> Vec<Member> {
        let text = self.read(&format!("{home}/network.toml"));
        Network::parse("network.toml", &text).unwrap().members().to_vec()
    }

    /// The entry that a member has for itself.
    pub(crate) fn member(&self, name: &str) -> Member {
        self.members(name).into_iter().find(|member| member.name == name).unwrap()
    }

    /// Changes one entry in a home's `network.toml`.
    pub(crate) fn edit(&self, home: &str, name: &str, change: impl FnOnce(&mut Member)) {
        let mut members = self.members(home);
        change(members.iter_mut().find(|member| member.name == name).unwrap());
        self.write(&format!("{home}/network.toml"), Network::new(members).unwrap().to_toml());
    }

    /// Takes a member out of a daemon's `network.toml`, and gives the file as it was.
    pub(crate) fn shut_out(&self, daemon: &str, name: &str) -> String {
        let file = format!("{daemon}/network.toml");
        let (before, mut members) = (self.read(&file), self.members(daemon));
        members.retain(|member| member.name != name && member.owner.as_deref() != Some(name));
        self.write(&file, Network::new(members).unwrap().to_toml()).reload(daemon);
        before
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

    /// Runs a line of a shell that has the programs on its path.
    pub(crate) fn shell(&self, line: &str) -> Ran {
        let programs = Path::new(env!("CARGO_BIN_EXE_hushmath")).parent().unwrap();
        let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
        let mut command = self.command("bash", "-ec");
        Ran::of(command.arg(line).env("PATH", path).stdout(Stdio::piped()).spawn().unwrap())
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
        self.log_of(daemon).iter().filter(|line| line.contains(words)).count()
    }

    pub(crate) fn log_of(&self, daemon: &str) -> Vec<String> {
        let (log, lead) = (self.log.lock().unwrap(), format!("{daemon}: "));
        log.iter().filter_map(|line| line.strip_prefix(&lead)).map(str::to_owned).collect()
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

    /// Waits until the daemons have deleted all else that their jobs stored.
    pub(crate) fn assert_only_replies_are_left(&self) {
        for daemon in self.daemons() {
            eventually("only replies are left", || {
                self.stored(&daemon).iter().all(|kind| kind == "reply")
            });
        }
    }

    /// Runs a daemon's program that is expected to exit.
    pub(crate) fn run_daemon(&self, name: &str, flags: &str) -> Ran {
        Ran::of(self.command(program_of(name), flags).stdout(Stdio::piped()).spawn().unwrap())
    }

    pub(crate) fn try_start(&mut self, name: &str, flags: &str) -> bool {
        self.launch(name, flags).is_ok()
    }

    /// Starts a daemon, or gives what it said instead of listening.
    pub(crate) fn launch(&mut self, name: &str, flags: &str) -> Result<(), Ran> {
        let mut daemon =
            self.command(program_of(name), &format!("--home {name} {flags}")).spawn().unwrap();
        let mut log = BufReader::new(daemon.stderr.take().unwrap()).lines().map_while(Result::ok);
        let (name, kept, mut err) = (name.to_owned(), Arc::clone(&self.log), String::new());
        while let Some(line) = log.next() {
            if line.contains("is listening on") {
                self.daemons.insert(name.clone(), daemon);
                let keep = move |line: String| {
                    println!("{name}: {line}");
                    kept.lock().unwrap().push(format!("{name}: {line}"));
                };
                keep(line);
                std::thread::spawn(move || log.for_each(keep));
                return Ok(());
            }
            println!("{name}: {line}");
            err += &line;
        }
        Err(Ran { code: daemon.wait().unwrap().code(), out: String::new(), err })
    }

    fn command(&self, program: &str, line: &str) -> Command {
        let home = line.split_whitespace().skip_while(|word| *word != "--home").nth(1);
        let wrapper = home.and_then(|home| self.wrappers.get(home)).into_iter().flatten();
        let mut words = wrapper.map(String::as_str).chain([program]);
        let mut command = Command::new(words.next().unwrap());
        command
            .args(words)
            .args(line.split_whitespace())
            .current_dir(&self.dir)
            .env("TMPDIR", self.dir.path())
            .stderr(Stdio::piped());
        command
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.daemons().iter().for_each(|name| self.kill(name));
        let panicked = self.log.lock().unwrap().iter().any(|line| line.contains("panicked"));
        assert!(!panicked || std::thread::panicking(), "a daemon panicked");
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

    /// Checks that standard output has nothing, or only an error as JSON.
    #[track_caller]
    pub(crate) fn without_answer(self) -> Ran {
        if !self.out.is_empty() {
            assert!(self.json().as_object().unwrap().keys().eq(["error"]), "{}", self.out);
            assert_eq!(self.json()["error"]["exit_code"], self.code.unwrap());
        }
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
