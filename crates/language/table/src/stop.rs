//! Lets another thread end a reading.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Error;

/// The flag that ends a reading once it is set, if there is one.
#[derive(Clone, Default)]
pub(crate) struct Stop(pub(crate) Option<Arc<AtomicBool>>);

impl Stop {
    #[inline]
    pub(crate) fn check(&self) -> Result<(), Error> {
        let is_set = self.0.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed));
        if is_set { Err(Error::Stopped) } else { Ok(()) }
    }

    /// Like [`Stop::check`], for a reader or a sort. The error is wrapped, and can be downcast.
    #[inline]
    pub(crate) fn check_io(&self) -> io::Result<()> {
        self.check().map_err(io::Error::other)
    }
}
