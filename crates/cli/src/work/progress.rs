//! The progress of each member.

use std::time::Duration;

use hushmath_node::{Progress, Stage};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::console::Console;

/// One member's line, which goes when this is dropped.
pub(super) struct Bar(ProgressBar, Console);

impl Bar {
    pub(super) fn new(console: &Console, member: &str) -> Bar {
        Bar::doing(console, member, "starting")
    }

    /// A line for a step that cannot tell how far it has come. It shows the time so far.
    pub(super) fn doing(console: &Console, member: &str, step: &str) -> Bar {
        let bar = console.add_bar(
            ProgressBar::no_length()
                .with_finish(ProgressFinish::AndClear)
                .with_prefix(member.to_owned()),
        );
        show(&bar, step, None);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Bar(bar, console.clone())
    }

    /// Shows that `done` of a step's `total` are done.
    pub(super) fn advance(&self, step: &str, done: u64, total: u64) {
        show(&self.0, step, Some((done, total)));
    }

    /// A callback that shows a file being read, for [`hushmath_table::Source::on_progress`].
    pub(super) fn reading(&self) -> impl Fn(u64, Option<u64>) + Send + Sync + use<> {
        let bar = self.0.clone();
        move |done, total| match total {
            // After the last byte, rows can still be left to parse or to sort.
            Some(total) if done >= total => show(&bar, "checking the rows", None),
            _ => show(&bar, "reading", total.map(|total| (done, total))),
        }
    }

    /// A callback that shows what a client does, for [`hushmath_node::Client::on_progress`].
    pub(super) fn client(&self) -> impl Fn(Progress) + Send + Sync + use<> {
        let (bar, console) = (self.0.clone(), self.1.clone());
        move |progress| match progress {
            // A callback cannot fail, so these steps are stopped by unwinding the threads that they
            // have to themselves. Unlike a panic, that prints nothing.
            Progress::Blinding(..) | Progress::Placing(..) if console.go_on().is_err() => {
                std::panic::resume_unwind(Box::new("stopped"))
            }
            Progress::Blinding(done, total) => show(&bar, "hiding the keys", Some((done, total))),
            Progress::Placing(done, total) => show(&bar, "placing the rows", Some((done, total))),
            Progress::Uploading(done, total) if done >= total => {
                show(&bar, "finishing the upload", None)
            }
            Progress::Uploading(done, total) => {
                show(&bar, "encrypting and sending", Some((done, total)))
            }
            Progress::Waiting(status) => match status.stage {
                Stage::Matching(percent) => {
                    show(&bar, "the daemons match the keys", Some((percent.into(), 100)))
                }
                Stage::Computing(percent) => {
                    show(&bar, "the daemons compute", Some((percent.into(), 100)))
                }
                _ => show(&bar, &status.standing(), None),
            },
            _ => show(&bar, "decrypting", None),
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
        self.1.remove_bar(&self.0);
    }
}

fn show(bar: &ProgressBar, doing: &str, share: Option<(u64, u64)>) {
    if bar.message() != doing {
        let template = if share.is_some() {
            "{spinner} {prefix}: {msg} {bar:30} {percent}% ({elapsed})"
        } else {
            "{spinner} {prefix}: ({elapsed}) {wide_msg}"
        };
        bar.set_style(
            ProgressStyle::with_template(template)
                .unwrap_or_else(|_| ProgressStyle::default_spinner()),
        );
        bar.set_message(doing.to_owned());
        bar.reset_elapsed();
    }
    match share {
        Some((done, total)) => {
            bar.set_length(total);
            bar.set_position(done);
        }
        None => bar.unset_length(),
    }
}
