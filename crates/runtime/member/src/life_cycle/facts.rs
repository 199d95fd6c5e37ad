//! The facts that a daemon records about a job, and the names that they are stored under.

/// A kind of fact. A job has at most one fact of a kind for each owner, which is a name such as a
/// party's. Its value never changes, unless that is said here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    /// The participant that owns it has approved the job. It holds the `Event` of that, which pins
    /// a survey's party to its key. It is empty where only the approval is known.
    Joined,
    /// The joined party that owns it has sent its blinded row keys. It holds their hash.
    Listed,
    /// The party that owns it can fetch its encrypted positions. It holds their hash.
    Placed,
    /// The input of the party that owns it is accepted. It holds an `AcceptedInput`. Until the
    /// inputs are final, the party can replace it, and in a survey withdraw it.
    Input,
    /// The party that owns it has replaced or withdrawn inputs. It holds its latest `Revisions`.
    Revised,
    /// A receiver has closed the survey to further inputs. It has no owner.
    InputsClosed,
    /// It holds the `Event` of the job's log whose number owns it.
    Event,
    /// The party that owns it has submitted to another coordinator.
    SubmittedElsewhere,
    /// The receiver that owns it has published a key. It holds that key's fingerprint.
    ReceiverKey,
    /// The players have begun the attempt whose id owns it.
    Attempt,
    /// The job has reached the [`Milestone`] that owns it.
    Milestone,
    /// A receiver may get its result before any reply is durable here. It has no owner.
    Releasing,
    /// The reply to the receiver that owns it is released.
    Reply,
    /// The job's grace period began afresh, at the time that the fact holds.
    GraceBegan,
    /// A note that one protocol keeps for itself under this name, and that the life cycle ignores.
    OfProtocol(&'static str),
}

impl Fact {
    /// Its name in the store. Homes keep these names, so none may change.
    pub fn stored_name(self) -> &'static str {
        match self {
            Fact::Joined => "joined",
            Fact::Listed => "listed",
            Fact::Placed => "placed",
            Fact::Input => "input",
            Fact::Revised => "revised",
            Fact::InputsClosed => "inputs-closed",
            Fact::Event => "event",
            Fact::SubmittedElsewhere => "submitted-elsewhere",
            Fact::ReceiverKey => "receiver",
            Fact::Attempt => "attempt",
            Fact::Milestone => "milestone",
            Fact::Releasing => "releasing",
            Fact::Reply => "reply",
            Fact::GraceBegan => "step",
            Fact::OfProtocol(name) => name,
        }
    }
}

/// A point that a job passes once, and never goes back behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Milestone {
    /// The result of the joint step is durable.
    Evaluated,
    /// The uploads are deleted, and only the releases are left to do.
    Prepared,
    /// Inputs have entered the players' computation, so it cannot begin again.
    Online,
    /// The job has ended, and its inputs and keys are deleted, here and at the other daemons.
    Closed,
}

impl Milestone {
    pub(super) const ALL: [Milestone; 4] =
        [Milestone::Evaluated, Milestone::Prepared, Milestone::Online, Milestone::Closed];

    /// The owner of its [`Fact::Milestone`]. Homes keep these names, so none may change.
    pub fn stored_name(self) -> &'static str {
        match self {
            Milestone::Evaluated => "evaluated",
            Milestone::Prepared => "prepared",
            Milestone::Online => "online",
            Milestone::Closed => "closed",
        }
    }
}
