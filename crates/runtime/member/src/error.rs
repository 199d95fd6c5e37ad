//! Errors, sorted by what the user should do about them, and how they cross a gRPC link.

use std::fmt::{self, Display};
use std::path::PathBuf;

use hushmath_job::{Job, Party};
use hushmath_table::Fault;
use hushmath_text::Setting;
use tonic::{Code, Status};

/// The result of a call that can fail with an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The gRPC metadata that says how many bytes of an error's message are its cause. The rest is a
/// separator of two bytes and the remedy. A caller that ignores it has the message whole.
const CAUSE_LENGTH: &str = "hushmath-cause-length";

/// A failure: its kind, its cause with the place, and its remedy. It displays as the last two.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    /// Whether the job has ended for the caller alone, and goes on without it.
    is_late: bool,
    cause: String,
    remedy: Option<String>,
    damaged_file: Option<Box<DamagedFile>>,
    /// What the cause lists as wrong in tables.
    faults: Vec<Fault>,
}

/// A stored file that is not as it was written.
#[derive(Clone, Debug)]
pub struct DamagedFile {
    /// Where it is, or should be.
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
    /// An error of some kind, with no remedy yet.
    pub fn new(kind: ErrorKind, cause: impl ToString) -> Self {
        Error {
            kind,
            is_late: false,
            cause: cause.to_string(),
            remedy: None,
            damaged_file: None,
            faults: Vec::new(),
        }
    }

    /// An error of kind [`ErrorKind::Invalid`].
    pub fn invalid(cause: impl ToString) -> Self {
        Error::new(ErrorKind::Invalid, cause)
    }

    /// An error of kind [`ErrorKind::Temporary`].
    pub fn temporary(cause: impl ToString) -> Self {
        Error::new(ErrorKind::Temporary, cause)
    }

    /// The same error, with this remedy in place of any that it had. One that starts with a capital
    /// letter is shown as a sentence of its own.
    pub fn with_remedy(self, remedy: impl ToString) -> Self {
        Error { remedy: Some(remedy.to_string()), ..self }
    }

    /// What to do about it.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What went wrong, and where. A message that was worded elsewhere, as by the reader of a file,
    /// is here whole.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// How to put it right, if that is known apart from the cause.
    pub fn remedy(&self) -> Option<&str> {
        self.remedy.as_deref()
    }
}

/// The errors that Hushmath's own crates share.
#[doc(hidden)]
impl Error {
    /// The job has ended without a result, for `cause`.
    pub fn ended(cause: impl ToString) -> Self {
        Error::new(ErrorKind::Ended, cause)
            .with_remedy("The job has ended; to compute again, change its `name`")
    }

    /// Why the job has ended, if this error says that it has.
    pub fn cause_of_ending(&self) -> Option<&str> {
        (self.kind == ErrorKind::Ended && !self.is_late).then_some(&self.cause)
    }

    /// The damaged or missing file of this member's home that caused the error, if one did.
    pub fn damaged_file(&self) -> Option<&DamagedFile> {
        self.damaged_file.as_deref()
    }

    /// The faults in tables that the cause lists, each with its place.
    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// This error followed by another, as one of this one's kind.
    pub fn and(self, other: Error) -> Self {
        let both = Error::new(self.kind, format!("{self}\nerror: {other}"));
        Error { faults: [self.faults, other.faults].concat(), ..both }
    }

    /// The job's plan differs from the one that it was opened with.
    pub fn plan_changed() -> Self {
        Error::ended(
            "another version of Hushmath opened the job and gave it another meaning, so its \
             result could be wrong (earlier versions mishandled missing cells in `and`, `or` and \
             `if`)",
        )
    }

    /// Only the job's tombstone is left.
    pub fn purged() -> Self {
        Error::ended("the job has expired or was purged, and its data is deleted")
    }

    /// The daemon has no such job, or none that the caller may know of.
    pub fn unknown_job() -> Self {
        Error::new(ErrorKind::NotReady, "nobody has joined this job here")
    }

    /// A failure that no input should cause.
    pub fn bug(what: impl Display) -> Self {
        Error::temporary(format!("{what}")).with_remedy("please report this as a bug")
    }

    /// The caller asked for a step that the job's protocol does not have.
    pub fn not_in_protocol() -> Self {
        Error::invalid("this call is not part of the job's protocol")
    }

    /// The job finished while the call was in progress.
    pub fn just_finished() -> Self {
        Error::temporary("the job has just finished").with_remedy("try again")
    }

    /// A peer sent what no honest peer of this version does.
    pub fn malformed(peer: &str, what: impl Display) -> Self {
        Error::invalid(format!("{peer} sent malformed data ({what})"))
            .with_remedy("check that it runs the same version of Hushmath")
    }

    /// A receiver that has no input tried to submit one.
    pub fn not_a_party(name: &str) -> Self {
        Error::invalid(format!("`{name}` brings no data to this job"))
            .with_remedy("it can `join`, and fetch the `result`")
    }

    /// A party that is no receiver asked for the result.
    pub fn not_a_receiver(name: &str, receivers: &[String]) -> Self {
        Error::invalid(format!(
            "`{name}` is not a receiver of this job; only these learn its result: {}",
            listed(receivers)
        ))
    }

    /// Somebody tried to close a job that has no quorum.
    pub fn no_survey() -> Self {
        Error::invalid("the job has no `min_parties`, so it needs every party and cannot be closed")
            .with_remedy("wait for them, or `cancel` it")
    }

    /// A party that is no receiver tried to close a survey.
    pub fn not_a_closer(name: &str, receivers: &[String]) -> Self {
        Error::invalid(format!("only a receiver can close a survey, and `{name}` is none"))
            .with_remedy(format!("ask one of: {}", listed(receivers)))
    }

    /// A party submitted other values than those that were accepted.
    pub fn changed_input(party: &Party) -> Self {
        let dataset = party.dataset();
        let party = party.name();
        if let Some(dataset) = dataset {
            return Error::invalid(format!(
                "`{party}` has stored different values as the dataset `{dataset}`, and a dataset \
                 never changes"
            ))
            .with_remedy("`join` to use it as it is, or name a new `dataset`");
        }
        Error::invalid(format!(
            "`{party}` has already submitted different values to this job. An input is accepted \
             once, because two answers that differ in one row give that row away"
        ))
        .with_remedy(format!(
            "use `{}` if the computation has not begun, and else change the job's `name`",
            Setting::Replace
        ))
    }

    /// A party submitted, or asked to replace its input, when the joint step had its inputs.
    pub fn late_input(job: &Job, party: &str) -> Self {
        let (kind, state) = match job.min_parties() {
            Some(_) => (ErrorKind::Ended, "the survey is closed"),
            None => (ErrorKind::Invalid, "the computation has begun"),
        };
        let cause =
            format!("{state}, so it is too late for `{party}` to submit or to change its input");
        Error { is_late: true, ..Error::new(kind, cause) }
            .with_remedy("to compute again, change the job's `name`")
    }

    /// A receiver's key differs from the one that it first published.
    pub fn changed_key(receiver: &str) -> Self {
        Error::invalid(format!(
            "`{receiver}` joined this job with a key that this home does not hold"
        ))
        .with_remedy("use the home that joined or a backup of it, or change the job's `name`")
    }

    /// Converts a peer's `status` with `convert`, and keeps its remedy apart if the peer marked
    /// one.
    pub(crate) fn from_status(status: Status, convert: impl FnOnce(Status) -> Error) -> Self {
        let parts = || {
            let length = status.metadata().get(CAUSE_LENGTH)?.to_str().ok()?.parse().ok()?;
            let (cause, rest) = status.message().split_at_checked(length)?;
            Some((cause, rest.get(2..)?))
        };
        match parts() {
            Some((cause, remedy)) => {
                convert(Status::new(status.code(), cause)).with_remedy(peer_message(remedy))
            }
            None => convert(status),
        }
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

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.remedy {
            None => f.write_str(&self.cause),
            Some(remedy) if remedy.starts_with(char::is_uppercase) => {
                write!(f, "{}. {remedy}", self.cause)
            }
            Some(remedy) => write!(f, "{}; {remedy}", self.cause),
        }
    }
}

impl std::error::Error for Error {}

impl Display for DamagedFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is {}", self.path, self.state)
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
        let mut status = Status::new(code, error.to_string());
        if error.remedy.is_some() {
            status.metadata_mut().insert(CAUSE_LENGTH, error.cause.len().into());
        }
        status
    }
}

#[doc(hidden)]
impl From<Status> for Error {
    fn from(status: Status) -> Self {
        Error::from_status(status, |status| {
            Error::of_code(status.code(), hushmath_text::printable(status.message()))
        })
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
        let damaged = |path: &PathBuf, state| Error {
            damaged_file: Some(Box::new(DamagedFile { path: path.clone(), state })),
            ..Error::temporary(&error)
        };
        match &error {
            Corrupt { path, detail } => damaged(path, format!("corrupt ({detail})")),
            Missing { path } => damaged(path, "missing".to_owned()),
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
        let kind = if error.is_io() { ErrorKind::Temporary } else { ErrorKind::Invalid };
        Error { faults: error.faults().to_vec(), ..Error::new(kind, error) }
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

/// Escapes and shortens text from a peer, so that it is safe to store and to show.
pub fn peer_message(words: &str) -> String {
    hushmath_text::clipped(words, 500)
}

/// Lists `names` for a message: the first few, and how many more there are.
pub fn listed<S: AsRef<str>>(names: &[S]) -> String {
    hushmath_text::first_few(names.iter().map(|name| name.as_ref().to_owned()), 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_peer_gets_the_whole_message_and_keeps_cause_and_remedy_apart() {
        for sent in
            [Error::ended("it was cancelled; twice"), Error::just_finished(), Error::unknown_job()]
        {
            let status = Status::from(sent.clone());
            assert_eq!(status.message(), sent.to_string());
            let unmarked = Error::from(Status::new(status.code(), status.message()));
            assert_eq!(unmarked.to_string(), sent.to_string());

            let received = Error::from(status);
            assert_eq!(received.kind(), sent.kind());
            assert_eq!(received.cause(), sent.cause());
            assert_eq!(received.remedy(), sent.remedy());
        }
    }

    #[test]
    fn a_cause_length_that_does_not_fit_is_ignored_and_a_remedy_is_escaped() {
        let received = |message: &str, length: &'static str| {
            let mut status = Status::unavailable(message);
            status.metadata_mut().insert(CAUSE_LENGTH, length.parse().unwrap());
            Error::from(status)
        };
        for length in ["1", "4", "99", "-1", "x"] {
            assert_eq!(received("é; x", length).cause(), "é; x", "{length}");
        }
        assert!(!received("a; b\n\u{1b}c", "1").to_string().contains(char::is_control));
    }
}
