//! The choice of a backend, at run time.

#[cfg(target_arch = "x86_64")]
use super::lanes::{Avx2, Avx512, Ifma, Lanes};
use super::serial::Serial;

/// An implementation of [`Group`](super::Group) that this processor can run.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Backend {
    #[cfg(target_arch = "x86_64")]
    Ifma(Lanes<Ifma>),
    #[cfg(target_arch = "x86_64")]
    Avx512(Lanes<Avx512>),
    #[cfg(target_arch = "x86_64")]
    Avx2(Lanes<Avx2>),
    Serial(Serial),
}

impl Backend {
    pub(crate) fn fastest() -> Self {
        Self::available().next().unwrap_or(Self::Serial(Serial))
    }

    /// Every backend that this processor can run, from the fastest to the slowest.
    pub(crate) fn available() -> impl Iterator<Item = Self> {
        let backends = [
            #[cfg(target_arch = "x86_64")]
            Lanes::detect().map(Self::Ifma),
            #[cfg(target_arch = "x86_64")]
            Lanes::detect().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            Lanes::detect().map(Self::Avx2),
            Some(Self::Serial(Serial)),
        ];
        backends.into_iter().flatten()
    }
}

/// Evaluates an expression with the backend's [`Group`](super::Group). It stands for a closure that
/// is generic over that type, which Rust does not have.
macro_rules! with_group {
    ($backend:expr, |$group:ident| $work:expr) => {
        match $backend {
            #[cfg(target_arch = "x86_64")]
            $crate::group::Backend::Ifma($group) => $work,
            #[cfg(target_arch = "x86_64")]
            $crate::group::Backend::Avx512($group) => $work,
            #[cfg(target_arch = "x86_64")]
            $crate::group::Backend::Avx2($group) => $work,
            $crate::group::Backend::Serial($group) => $work,
        }
    };
}
pub(crate) use with_group;
