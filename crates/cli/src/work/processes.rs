//! The daemons of a deployment on this machine.
//!
//! A daemon's process is this program again. It says `ready` on its standard output, serves until
//! its standard input closes, and then reports its usage and removes the homes. That input closes
//! however the parent ends, so even `kill -9` leaves nothing behind.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::OnceLock;
use std::time::Duration;

use hushmath_net::Role;
use hushmath_node::{Daemon, Home, Options, Prepared, Trial, create_trial_homes};
use rustix::time::{ClockId, clock_gettime};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::terminal::emit;
use crate::{Error, Result};

const READY: &str = "ready";
/// Starting is tried again, since another program can take a free port before a daemon does.
const START_ATTEMPTS: usize = 3;
const TIME_TO_STOP: Duration = Duration::from_secs(5);
/// How the name of the folder with the homes starts. A daemon's process removes no other folder.
const PREFIX: &str = "hushmath-run-";

/// The program and the first arguments that start the command line, if this process is not it.
static COMMAND_LINE: OnceLock<(PathBuf, Vec<OsString>)> = OnceLock::new();

/// What one member spent.
#[derive(Default)]
pub(crate) struct Usage {
    pub name: String,
    /// The id of its process, if it is a daemon.
    pub process: u32,
    /// A daemon's CPU time, or the time that a participant took to join and submit, waits included.
    pub time: Duration,
    pub sent: u64,
    pub received: u64,
}

impl Usage {
    pub(crate) fn plus(self, other: &Usage) -> Usage {
        Usage {
            time: self.time + other.time,
            sent: self.sent + other.sent,
            received: self.received + other.received,
            ..self
        }
    }
}

/// Says how to start the command line, in a process that is an interpreter. Only the first call counts.
pub fn start_again_with(program: PathBuf, arguments: Vec<OsString>) {
    COMMAND_LINE.get_or_init(|| (program, arguments));
}

fn command_line() -> std::io::Result<Command> {
    let Some((program, arguments)) = COMMAND_LINE.get() else {
        return std::env::current_exe().map(Command::new);
    };
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}

/// The `main` of a daemon's process.
pub(crate) async fn child(
    deployment: &Path,
    name: &str,
    enclave_image: Option<PathBuf>,
) -> Result<()> {
    let mut options = Options::default();
    // The daemon's only job is its operator's own, so it needs no limit on what a member stores.
    (options.enclave_image, options.max_stored) = (enclave_image, u64::MAX);
    let daemon =
        match async { Daemon::start(Home::open(deployment.join(name))?, options).await }.await {
            Ok(daemon) => daemon,
            Err(error) => return emit(|out| writeln!(out, "{error}")),
        };
    // Nothing may keep it from cleaning up, and an error means that the parent is gone.
    let _ = emit(|out| writeln!(out, "{READY}"));
    let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await;
    let traffic = daemon.traffic().clone();
    let stopped = daemon.stop().await;
    let time = Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
    // The parent waits only briefly for this, and removing a thousand homes takes longer.
    let reported =
        emit(|out| writeln!(out, "{} {} {}", time.as_micros(), traffic.sent(), traffic.received()));
    if deployment.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX)) {
        remove(deployment);
    }
    reported.and(stopped)
}

pub(super) struct Deployment {
    pub dir: TempDir,
    daemons: Vec<Process>,
}

struct Process {
    name: String,
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Deployment {
    pub(super) async fn start(job: &Prepared, trial: &Trial) -> Result<Deployment> {
        let mut attempt = 1;
        loop {
            let dir = tempfile::Builder::new().prefix(PREFIX).tempdir().map_err(|error| {
                Error::temporary(format!("cannot make a temporary folder: {error}; point TMPDIR at one that can be written"))
            })?;
            let mut deployment = Deployment { dir, daemons: Vec::new() };
            let Err(error) = deployment.launch(job, trial).await else { return Ok(deployment) };
            deployment.stop().await;
            if attempt == START_ATTEMPTS {
                return Err(error);
            }
            attempt += 1;
        }
    }

    async fn launch(&mut self, job: &Prepared, trial: &Trial) -> Result<()> {
        for member in create_trial_homes(job, self.dir.path(), trial)?
            .into_iter()
            .filter(|member| member.role != Role::Party)
        {
            let failed = |error| Error::temporary(format!("cannot start {}: {error}", member.name));
            let mut command = command_line().map_err(failed)?;
            // The child gets a process group of its own, so that Ctrl-C does not end it before it has cleaned up.
            command
                .args(["child-daemon", "--"])
                .arg(self.dir.path())
                .arg(&member.name)
                .process_group(0);
            command.args(&trial.enclave.image);
            let mut child = command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .kill_on_drop(true)
                .spawn()
                .map_err(failed)?;
            let output =
                child.stdout.take().ok_or_else(|| failed(std::io::ErrorKind::BrokenPipe.into()))?;
            self.daemons.push(Process {
                name: member.name,
                child,
                output: BufReader::new(output).lines(),
            });
        }
        for process in &mut self.daemons {
            let line = process
                .output
                .next_line()
                .await
                .ok()
                .flatten()
                .unwrap_or_else(|| "it exited".to_owned());
            if line != READY {
                return Err(Error::temporary(format!("cannot start {}: {line}", process.name)));
            }
        }
        Ok(())
    }

    pub(super) async fn stop(mut self) -> Vec<Usage> {
        self.daemons.iter_mut().for_each(|process| drop(process.child.stdin.take()));
        let (mut usages, mut children) = (Vec::new(), Vec::new());
        for Process { name, mut child, mut output } in self.daemons {
            let process = child.id().unwrap_or_default();
            let line = tokio::time::timeout(TIME_TO_STOP, output.next_line())
                .await
                .ok()
                .and_then(Result::ok)
                .flatten()
                .unwrap_or_default();
            let mut numbers = line.split(' ').map(|number| number.parse().unwrap_or(0));
            let [time, sent, received] = [(); 3].map(|()| numbers.next().unwrap_or(0));
            usages.push(Usage { name, process, time: Duration::from_micros(time), sent, received });
            // By now the child has either stopped its daemon or stopped answering.
            let _ = child.start_kill();
            children.push(child);
        }
        remove(&self.dir.keep());
        for mut child in children {
            let _ = child.wait().await;
        }
        usages
    }
}

/// Removes a folder, and tries again while other processes still write there or remove it too.
fn remove(dir: &Path) {
    for _ in 0..20 {
        if std::fs::remove_dir_all(dir).is_ok() || !dir.exists() {
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}
