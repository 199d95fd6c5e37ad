//! What can go wrong, sorted by what the user should do about it.

use std::path::PathBuf;

use hushmath_job::Party;
use tonic::{Code, Status};

const AFTER_AN_ENDING: &str = ". The job has ended; to compute again, change its `name`";

/// A failure, with its cause, its place and its remedy in the message.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    flaw: Option<Box<Flaw>>,
}

/// A stored file that is not as it was written.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{path:?} is {state}")]
pub(crate) struct Flaw {
    pub path: PathBuf,
    state: String,
}

/// What to do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// It failed for now, as when a peer is down: try again.
    Temporary,
    /// The call, the job or the data is wrong, or the caller is not allowed.
    Invalid,
    /// Somebody is still waited for.
    NotReady,
    /// The job has ended for good without a result.
    Ended,
}

impl Error {
    /// An error of some kind.
    pub fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Error { kind, message: message.to_string(), flaw: None }
    }

    /// An error of kind [`ErrorKind::Invalid`].
    pub fn invalid(message: impl ToString) -> Self {
        Error::new(ErrorKind::Invalid, message)
    }

    /// An error of kind [`ErrorKind::Temporary`].
    pub fn temporary(message: impl ToString) -> Self {
        Error::new(ErrorKind::Temporary, message)
    }

    /// What to do about it.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The job has ended without a result, for `cause`.
    pub(crate) fn ended(cause: impl std::fmt::Display) -> Self {
        Error::new(ErrorKind::Ended, format!("{cause}{AFTER_AN_ENDING}"))
    }

    /// Why a job has ended, if that is what this says.
    pub(crate) fn cause_of_ending(&self) -> Option<&str> {
        (self.kind == ErrorKind::Ended).then(|| self.message.trim_end_matches(AFTER_AN_ENDING))
    }

    /// The file that this is about, if it is about one of this member's that is damaged or missing.
    pub(crate) fn flaw(&self) -> Option<&Flaw> {
        self.flaw.as_deref()
    }

    pub(crate) fn planned_otherwise() -> Self {
        Error::ended(
            "another version of Hushmath opened the job and gave it another meaning, so its result could be wrong \
             (earlier versions mishandled missing cells in `and`, `or` and `if`)",
        )
    }

    pub(crate) fn purged() -> Self {
        Error::ended("the job has expired or was purged, and its data is deleted")
    }

    pub(crate) fn unknown_job() -> Self {
        Error::new(ErrorKind::NotReady, "nobody has joined this job here")
    }

    /// What no input should cause.
    pub(crate) fn bug(what: impl std::fmt::Display) -> Self {
        Error::temporary(format!("{what}; please report this as a bug"))
    }

    /// Objects from peers are checked as they arrive, so this is about a member's own.
    pub(crate) fn operation_failed(error: impl std::fmt::Display) -> Self {
        Error::bug(format_args!("an encrypted operation failed: {error}"))
    }

    pub(crate) fn not_in_protocol() -> Self {
        Error::invalid("this call is not part of the job's protocol")
    }

    pub(crate) fn just_finished() -> Self {
        Error::temporary("the job has just finished; try again")
    }

    pub(crate) fn other_values() -> Self {
        Error::invalid("other values than the plan has there")
    }

    /// A peer sent what no honest peer of this version does.
    pub(crate) fn malformed(peer: &str, what: impl std::fmt::Display) -> Self {
        Error::invalid(format!(
            "{peer} sent malformed data ({what}); check that it runs the same version of Hushmath"
        ))
    }

    /// The planner refuses such a job first, with its place.
    pub(crate) fn cannot_compare() -> Self {
        Error::invalid("the protocol cannot compare values of different parties; use protocol spdz")
    }

    pub(crate) fn not_a_party(name: &str) -> Self {
        Error::invalid(format!(
            "`{name}` brings no data to this job; it can `join`, and fetch the `result`"
        ))
    }

    pub(crate) fn not_a_receiver(name: &str, receivers: &[String]) -> Self {
        Error::invalid(format!(
            "`{name}` is not a receiver of this job; only these learn its result: {}",
            listed(receivers)
        ))
    }

    pub(crate) fn changed_input(party: &Party) -> Self {
        let (party, dataset) = (party.name(), party.dataset());
        if let Some(dataset) = dataset {
            return Error::invalid(format!(
                "`{party}` has stored different values as the dataset `{dataset}`, and a dataset never changes; `join` to use it as it is, or name a new `dataset`"
            ));
        }
        Error::invalid(format!(
            "`{party}` has already submitted different values to this job. An input is accepted once, because two answers \
             that differ in one row give that row away; to compute again, change the job's `name`"
        ))
    }

    pub(crate) fn changed_key(receiver: &str) -> Self {
        Error::invalid(format!(
            "`{receiver}` joined this job with a key that this home does not hold; use the home that joined or a backup of it, \
             or change the job's `name`"
        ))
    }

    fn of_code(code: Code, message: impl ToString) -> Self {
        let kind = match code {
            Code::InvalidArgument | Code::PermissionDenied | Code::Unauthenticated => {
                ErrorKind::Invalid
            }
            Code::Unimplemented | Code::OutOfRange => ErrorKind::Invalid,
            Code::NotFound => ErrorKind::NotReady,
            Code::FailedPrecondition => ErrorKind::Ended,
            _ => ErrorKind::Temporary,
        };
        Error::new(kind, message)
    }
}

#[doc(hidden)]
impl From<Error> for Status {
    fn from(error: Error) -> Status {
        let code = match error.kind {
            ErrorKind::Temporary => Code::Unavailable,
            ErrorKind::Invalid => Code::InvalidArgument,
            ErrorKind::NotReady => Code::NotFound,
            ErrorKind::Ended => Code::FailedPrecondition,
        };
        Status::new(code, error.message)
    }
}

#[doc(hidden)]
impl From<Status> for Error {
    fn from(status: Status) -> Self {
        Error::of_code(status.code(), hushmath_text::printable(status.message()))
    }
}

#[doc(hidden)]
impl From<hushmath_net::Error> for Error {
    fn from(error: hushmath_net::Error) -> Self {
        use hushmath_net::Error::{NoAddress, NotAdmitted, Status, WrongKey};
        match error {
            Status { code, .. } => Error::of_code(code, error),
            WrongKey { .. } | NotAdmitted { .. } | NoAddress { .. } => Error::invalid(error),
            _ => Error::temporary(error),
        }
    }
}

#[doc(hidden)]
impl From<hushmath_store::Error> for Error {
    fn from(error: hushmath_store::Error) -> Self {
        use hushmath_store::Error::{
            BadBackup, Corrupt, Exists, InUse, Missing, Newer, NotEmpty, Purged,
        };
        let flawed = |path: &PathBuf, state| Error {
            flaw: Some(Box::new(Flaw { path: path.clone(), state })),
            ..Error::temporary(&error)
        };
        match &error {
            Corrupt { path, detail } => flawed(path, format!("corrupt ({detail})")),
            Missing { path } => flawed(path, "missing".to_owned()),
            BadBackup { .. } | Exists { .. } | InUse { .. } | Newer { .. } | NotEmpty { .. } => {
                Error::invalid(error)
            }
            Purged(_) => Error::new(ErrorKind::Ended, error),
            _ => Error::temporary(error),
        }
    }
}

impl From<hushmath_table::Error> for Error {
    fn from(error: hushmath_table::Error) -> Self {
        if error.is_io() { Error::temporary(error) } else { Error::invalid(error) }
    }
}

impl From<hushmath_job::Error> for Error {
    fn from(error: hushmath_job::Error) -> Self {
        Error::invalid(error)
    }
}

impl From<hushmath_net::Invalid> for Error {
    fn from(error: hushmath_net::Invalid) -> Self {
        Error::invalid(error)
    }
}

#[doc(hidden)]
impl From<hushmath_keyholder::Error> for Error {
    fn from(error: hushmath_keyholder::Error) -> Self {
        Error::invalid(error)
    }
}

#[doc(hidden)]
impl From<hushmath_bfv::Error> for Error {
    fn from(error: hushmath_bfv::Error) -> Self {
        Error::operation_failed(error)
    }
}

#[doc(hidden)]
impl From<hushmath_mkbfv::Error> for Error {
    fn from(error: hushmath_mkbfv::Error) -> Self {
        Error::operation_failed(error)
    }
}

/// The command that gives a build with a cargo feature. Hushmath is in no registry.
pub(crate) fn install(feature: &str) -> String {
    format!("`cargo install --locked --path . --features {feature}` in Hushmath's source folder")
}

/// A peer's words, made fit to store and to show.
pub(crate) fn quoted(words: &str) -> String {
    hushmath_text::clipped(words, 500)
}

/// `names` for a message: the first few, and how many more.
pub(crate) fn listed<S: AsRef<str>>(names: &[S]) -> String {
    hushmath_text::first_few(names.iter().map(|name| name.as_ref().to_owned()), 10)
}
