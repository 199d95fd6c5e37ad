//! Where a piece of work reports to its user, and how it learns that the user has stopped it.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, WeakProgressBar};
use parking_lot::Mutex;

use crate::terminal::tell;
use crate::{Error, Result};

/// A message for the user that is no result.
pub enum Note {
    /// What was read or done.
    Info(String),
    /// What may not be as the user meant it.
    Warning(String),
}

/// A handle to the user. Its clones share everything.
#[derive(Clone)]
pub struct Console(Arc<Shared>);

struct Shared {
    notes: Box<dyn Fn(Note) + Send + Sync>,
    display: MultiProgress,
    bars: Mutex<Vec<WeakProgressBar>>,
    stopped: Arc<AtomicBool>,
    folders: Mutex<Vec<PathBuf>>,
}

impl Console {
    /// Writes notes to standard error, and progress too if that is a terminal.
    pub fn terminal() -> Console {
        let write = |note| match note {
            Note::Info(text) => tell(text),
            Note::Warning(text) => tell(format_args!("warning: {text}")),
        };
        Console::with(Box::new(write), ProgressDrawTarget::stderr())
    }

    /// Hands over each note. Progress shows only through [`Console::progress`].
    pub fn new(notes: impl Fn(Note) + Send + Sync + 'static) -> Console {
        Console::with(Box::new(notes), ProgressDrawTarget::hidden())
    }

    fn with(notes: Box<dyn Fn(Note) + Send + Sync>, target: ProgressDrawTarget) -> Console {
        Console(Arc::new(Shared {
            notes,
            display: MultiProgress::with_draw_target(target),
            bars: Mutex::default(),
            stopped: Arc::default(),
            folders: Mutex::default(),
        }))
    }

    /// What each member is doing now, on one line.
    pub fn progress(&self) -> String {
        let step = |bar: ProgressBar| {
            let percent = bar.length().and_then(|total| (100 * bar.position()).checked_div(total));
            let percent = percent.map(|percent| format!(" {percent}%")).unwrap_or_default();
            format!("{}: {}{percent}", bar.prefix(), bar.message())
        };
        let bars = self.0.bars.lock();
        let live = bars.iter().filter_map(WeakProgressBar::upgrade);
        live.filter(|bar| !bar.is_finished()).map(step).collect::<Vec<_>>().join("; ")
    }

    /// Has the long steps that block a thread give up.
    pub fn stop(&self) {
        self.0.stopped.store(true, Ordering::Relaxed);
    }

    /// Removes the work's temporary folders once more, for a process that outlives the work. A
    /// thread that was still writing when it was stopped can have brought one back.
    pub fn clean_up(&self) {
        for folder in self.0.folders.lock().drain(..) {
            let _ = std::fs::remove_dir_all(folder);
        }
    }

    pub(crate) fn tell(&self, text: impl Display) {
        (self.0.notes)(Note::Info(text.to_string()));
    }

    pub(crate) fn warn(&self, text: impl Display) {
        (self.0.notes)(Note::Warning(text.to_string()));
    }

    pub(super) fn stop_flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.0.stopped)
    }

    /// Fails once the work has been stopped.
    pub(super) fn go_on(&self) -> Result<()> {
        match self.0.stopped.load(Ordering::Relaxed) {
            true => Err(Error::temporary("the work was stopped")),
            false => Ok(()),
        }
    }

    pub(super) fn add_temporary(&self, folder: PathBuf) {
        self.0.folders.lock().push(folder);
    }

    pub(super) fn add_bar(&self, bar: ProgressBar) -> ProgressBar {
        let mut bars = self.0.bars.lock();
        bars.retain(|bar| bar.upgrade().is_some());
        bars.push(bar.downgrade());
        self.0.display.add(bar)
    }

    pub(super) fn remove_bar(&self, bar: &ProgressBar) {
        self.0.display.remove(bar);
    }
}
