//! Progress bars, which show only on a terminal.

use std::sync::LazyLock;
use std::time::Duration;

use hushmath_node::{Progress, Stage};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// One member's line, which goes when this is dropped.
pub(crate) struct Bar(ProgressBar);

impl Bar {
    pub(crate) fn new(member: &str) -> Bar {
        Bar::doing(member, "starting")
    }

    /// A line for a step that cannot tell how far it has come. It shows the time so far.
    pub(crate) fn doing(member: &str, step: &str) -> Bar {
        let bar = BARS.add(
            ProgressBar::no_length()
                .with_finish(ProgressFinish::AndClear)
                .with_prefix(member.to_owned()),
        );
        show(&bar, step, None);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Bar(bar)
    }

    /// Shows that `done` of a step's `total` are done.
    pub(crate) fn advance(&self, step: &str, done: u64, total: u64) {
        show(&self.0, step, Some((done, total)));
    }

    /// A callback that shows a file being read, for [`hushmath_table::Source::on_progress`].
    pub(crate) fn reading(&self) -> impl Fn(u64, Option<u64>) + Send + Sync + use<> {
        let bar = self.0.clone();
        move |done, total| match total {
            // After the last byte, rows can still be left to parse or to sort.
            Some(total) if done >= total => show(&bar, "checking the rows", None),
            _ => show(&bar, "reading", total.map(|total| (done, total))),
        }
    }

    /// A callback that shows what a client does, for [`hushmath_node::Client::on_progress`].
    pub(crate) fn client(&self) -> impl Fn(Progress) + Send + Sync + use<> {
        let bar = self.0.clone();
        move |progress| match progress {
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
        BARS.remove(&self.0);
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
    if let Some((done, total)) = share {
        bar.set_length(total);
        bar.set_position(done);
    }
}
