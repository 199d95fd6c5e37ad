//! Runs work on threads of its own, while the calling thread waits without the GIL.
//!
//! Only the calling thread touches Python. It passes on notes, shows progress, and runs signal
//! handlers. So a notebook shows all this in the right cell, and Ctrl-C is seen at once.

use std::ffi::CString;
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use hushmath::work::{Console, Note};
use hushmath_node::Error;
use hushmath_text::Setting;
use parking_lot::Mutex;
use pyo3::exceptions::PyUserWarning;
use pyo3::prelude::*;
use tokio::sync::oneshot;

use crate::error::{exception, spelling};

type Outcome<T> = Result<T, Error>;

const TICK: Duration = Duration::from_millis(50);
/// How long stopped threads are waited for. One that takes longer only computes, and ends by itself.
const TIME_TO_STOP: Duration = Duration::from_secs(1);
/// How long a stopped trial is waited for, which has daemons to stop and homes to remove.
const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(60);
/// This is what a program's main thread usually has, and so what the command line plans a job on.
const STACK_BYTES: usize = 8 << 20;

/// One call from Python, which can have several steps.
pub(crate) struct Call<'py> {
    console: Console,
    notes: Receiver<Note>,
    /// The package's `ProgressLine`.
    line: Bound<'py, PyAny>,
}

impl<'py> Call<'py> {
    pub(crate) fn new(py: Python<'py>) -> PyResult<Self> {
        Setting::spell_with(spelling);
        // Rayon's threads do not survive a fork, and work given to them would wait for ever.
        static FIRST_PROCESS: OnceLock<u32> = OnceLock::new();
        if *FIRST_PROCESS.get_or_init(std::process::id) != std::process::id() {
            let forked = Error::invalid("this process was forked after Hushmath had been used");
            let remedy = "start it with `multiprocessing.get_context(\"spawn\")`, or use threads";
            return Err(exception(py, &forked.with_remedy(remedy)));
        }
        let (sender, notes) = mpsc::channel();
        let console = Console::new(move |note| drop(sender.send(note)));
        let line = py.import("hushmath._progress")?.call_method0("ProgressLine")?;
        Ok(Call { console, notes, line })
    }

    pub(crate) fn py(&self) -> Python<'py> {
        self.line.py()
    }

    /// Raises the error, if there is one.
    pub(crate) fn raise<T>(&self, outcome: Outcome<T>) -> PyResult<T> {
        outcome.map_err(|error| exception(self.py(), &error))
    }

    /// Runs a step that can be dropped wherever it has got to.
    pub(crate) fn step<T: Send + 'static>(
        &self,
        work: impl AsyncFnOnce(Console) -> Outcome<T> + Send + 'static,
    ) -> PyResult<T> {
        self.supervise(TIME_TO_STOP, async |console, stopped| {
            tokio::select! {
                biased;
                _ = stopped => Err(Error::temporary("stopped")),
                outcome = work(console) => outcome,
            }
        })
    }

    /// Runs a step that watches for the stop itself, since it must clean up.
    pub(crate) fn step_with_clean_up<T: Send + 'static>(
        &self,
        work: impl AsyncFnOnce(Console, oneshot::Receiver<()>) -> Outcome<T> + Send + 'static,
    ) -> PyResult<T> {
        self.supervise(TIME_TO_CLEAN_UP, work)
    }

    fn supervise<T: Send + 'static>(
        &self,
        patience: Duration,
        work: impl AsyncFnOnce(Console, oneshot::Receiver<()>) -> Outcome<T> + Send + 'static,
    ) -> PyResult<T> {
        let ((stop, stopped), (finish, finished)) = (oneshot::channel(), mpsc::channel());
        let console = self.console.clone();
        let no_threads = |error| Error::temporary(format!("cannot start threads: {error}"));
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let outcome = tokio::runtime::Runtime::new().map_err(no_threads).and_then(|runtime| {
                let outcome = runtime.block_on(work(console.clone(), stopped));
                // This closes every connection, so no upload is completed after a stop.
                runtime.shutdown_timeout(TIME_TO_STOP);
                outcome
            });
            console.clean_up();
            let _ = finish.send(outcome);
        });
        self.raise(thread.map_err(no_threads))?;

        let finished = Mutex::new(finished);
        let wait = |time| self.py().detach(|| finished.lock().recv_timeout(time));
        loop {
            let outcome = match wait(TICK) {
                Ok(outcome) => Some(outcome),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => Some(Err(Error::bug("a thread failed"))),
            };
            if let Err(interruption) = self.attend() {
                self.console.stop();
                let _ = stop.send(());
                let _ = wait(patience);
                return Err(interruption);
            }
            if let Some(outcome) = outcome {
                return self.raise(outcome);
            }
        }
    }

    /// Does what has come up for Python. Any exception from that stops the work.
    fn attend(&self) -> PyResult<()> {
        let py = self.py();
        py.check_signals()?;
        for note in self.notes.try_iter() {
            match note {
                Note::Info(text) => drop(self.line.call_method1("log", (text,))?),
                Note::Warning(text) => {
                    self.line.call_method0("clear")?;
                    // The first level is the package's function, and the second is its caller.
                    PyErr::warn(py, &py.get_type::<PyUserWarning>(), &CString::new(text)?, 2)?;
                }
            }
        }
        self.line.call_method1("show", (self.console.progress(),)).map(drop)
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        let _ = self.line.call_method0("clear");
    }
}
