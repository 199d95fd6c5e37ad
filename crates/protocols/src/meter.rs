//! Tells a job's members how far the daemons have come.

use std::sync::atomic::{AtomicU64, Ordering};

use hushmath_daemon::Session;
use hushmath_member::Result;

use crate::slots::Work;

/// A session is told of progress in this many parts of the whole.
const PARTS: u64 = 1 << 16;

/// The progress of one stage of a job's work. Any thread can advance it.
pub(crate) struct Meter<'a> {
    session: &'a Session,
    span: Span,
    steps: u64,
    done: AtomicU64,
}

/// Where a stage lies within the whole work, which goes from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    start: f64,
    length: f64,
}

impl Span {
    pub(crate) const WHOLE: Span = Span { start: 0.0, length: 1.0 };

    /// Divides this among stages that follow one another, by the time that each should take.
    pub(crate) fn split<const N: usize>(self, seconds: [f64; N]) -> [Span; N] {
        let total = seconds.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let mut end = self.start;
        seconds.map(|seconds| {
            let span = Span { start: end, length: self.length * (seconds / total) };
            end += span.length;
            span
        })
    }

    /// Reports that `done` of this stage's `steps` are done. It fails if the job is to stop.
    pub(crate) fn report(self, session: &Session, done: u64, steps: u64) -> Result<()> {
        session.report_progress((self.at(done, steps) * PARTS as f64) as u64, PARTS)
    }

    fn at(self, done: u64, steps: u64) -> f64 {
        self.start + self.length * (done.min(steps) as f64 / steps.max(1) as f64)
    }
}

impl<'a> Meter<'a> {
    /// For a stage of `steps` that each take about as long.
    pub(crate) fn new(session: &'a Session, span: Span, steps: u64) -> Self {
        Meter { session, span, steps, done: AtomicU64::new(0) }
    }

    /// For the stage at an index, whose steps are its transfers. The last stage makes a reply, and so
    /// comes once for each receiver.
    pub(crate) fn of_stage<const N: usize>(
        session: &'a Session,
        stages: [Work; N],
        index: usize,
    ) -> Self {
        let receivers = session.job.plan().job().receivers().len() as u64;
        let mut seconds = stages.map(|work| work.seconds);
        seconds[N - 1] *= receivers as f64;
        let (span, steps) = (Span::WHOLE.split(seconds)[index], stages[index].transfers);
        if index < N - 1 {
            return Meter::new(session, span, steps);
        }
        // A fault in the store is left for the stage itself to report.
        let answered = session.stored().attendance().map_or(0, |found| found.answered.len());
        Meter { session, span, steps: receivers * steps, done: (answered as u64 * steps).into() }
    }

    /// Counts steps. It fails if the job is to stop.
    pub(crate) fn advance(&self, steps: u64) -> Result<()> {
        let done = self.done.fetch_add(steps, Ordering::Relaxed).saturating_add(steps);
        self.span.report(self.session, done, self.steps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stages_share_the_whole_by_their_times_and_none_runs_into_the_next() {
        let [first, skipped, last] = Span::WHOLE.split([1.0, 0.0, 3.0]);
        assert_eq!([first.at(0, 8), first.at(4, 8), first.at(99, 8)], [0.0, 0.125, 0.25]);
        assert_eq!([skipped.at(0, 0), last.at(0, 1)], [0.25, 0.25]);
        assert_eq!(last.at(u64::MAX, u64::MAX), 1.0);
        assert_eq!(last.split([2.0, 1.0])[1].at(0, 1), 0.75);
        assert_eq!(Span::WHOLE.split([0.0, 0.0])[1].at(1, 1), 0.0);
    }
}
