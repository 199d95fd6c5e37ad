//! What parties and receivers do.

mod join;
mod submit;

use std::sync::Arc;
use std::time::Duration;

use hushmath_job::{Job, Outputs};
use hushmath_member::audit::Act;
use hushmath_member::hash::fingerprint;
use hushmath_member::roster::{Roster, differing_min_counts};
use hushmath_member::stored::key_pair_made_once;
use hushmath_member::threads::blocking;
use hushmath_member::transfer::{self, Incoming, LONGEST_MESSAGE, RpcResult, response_of};
use hushmath_member::{Error, ErrorKind, Home, PreparedJob, Result};
use hushmath_net::{Member, Peer, Role, Traffic};
use hushmath_proto::jobs_client::JobsClient;
use hushmath_proto::{
    Chunk, Definition, JobRef, JobStatus, ReplyHeader, Statement, StatusRequest, UploadHeader,
};
use hushmath_store::Reader;
use hushmath_text::Setting;
use tokio::time::Instant;
use tonic::Streaming;
use tonic::transport::Channel;
use zeroize::Zeroizing;

pub use self::submit::Submitted;
use crate::roster::as_opened;
use crate::{AuditRecord, Participant, ParticipantContext, Stage, Status};

/// The kind of object that holds a receiver's secret key for a job, followed by its public key.
const RECEIVER_KEYS: &str = "receiver-keys";
/// How long a waiting client retries a server that fails, as while it restarts. Together with the
/// time that it takes to find a peer dead, this reports a dead one within 30 s.
const RETRY_PERIOD: Duration = Duration::from_secs(8);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// One member's part in one job. Every call can be repeated without harm.
#[derive(Clone)]
pub struct Client {
    home: Home,
    job: PreparedJob,
    roster: Arc<Roster>,
    name: String,
    /// The job's server, or this member's player.
    coordinator: Peer,
    traffic: Traffic,
    waits: bool,
    replaces: bool,
    /// When waiting ends.
    deadline: Option<Instant>,
    report: Arc<dyn Fn(Progress) + Send + Sync>,
}

/// What a [`Client`] is busy with.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Progress {
    /// It has blinded the first number of its row keys for a join, out of the second.
    Blinding(u64, u64),
    /// It has done the first number of the steps that find its keys' positions, out of the second.
    Placing(u64, u64),
    /// It has encrypted and sent the first number of records, out of the second.
    Uploading(u64, u64),
    /// It waits for the job, which has this status.
    Waiting(Status),
    /// It fetches and decrypts its reply.
    Downloading,
}

/// When a receiver sends its key.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Publish {
    Once,
    Always,
}

impl Client {
    /// Takes a `Prepared` job, and approves nothing yet. It calls nobody, unless `network.toml`
    /// lists former keys of the job's members, or an earlier release planned the job otherwise. Then it
    /// asks what the job was opened with.
    pub async fn new(home: Home, job: Arc<impl AsRef<PreparedJob>>) -> Result<Client> {
        let (job, roster) = as_opened(&home, (*job).as_ref().clone()).await?;
        let (home, member) = home.as_participant(job.plan().job(), &roster)?;
        home.check_defaults(job.plan().job())?;
        let traffic = Traffic::default();
        let coordinator = home.dial(roster.coordinator_of(&member)?, &traffic)?;
        let name = member.name;
        Ok(Client {
            home,
            job,
            roster: Arc::new(roster),
            name,
            coordinator,
            traffic,
            waits: false,
            replaces: false,
            deadline: None,
            report: Arc::new(|_| {}),
        })
    }

    /// Has the client wait for other members, and retry a daemon that is down for a few seconds.
    pub fn waiting(self) -> Client {
        Client { waits: true, ..self }
    }

    /// Like [`Client::waiting`], but for no longer than `timeout` from now. It cuts no transfer
    /// short.
    pub fn waiting_for(self, timeout: Duration) -> Client {
        Client { deadline: Instant::now().checked_add(timeout), ..self.waiting() }
    }

    /// Lets the client submit other values than those that were accepted, which they then replace.
    /// That takes a protocol with a server, and a job whose joint step still lacks an input.
    pub fn replacing(self) -> Client {
        Client { replaces: true, ..self }
    }

    /// Has the client call `report` as it makes progress.
    pub fn on_progress(self, report: impl Fn(Progress) + Send + Sync + 'static) -> Client {
        Client { report: Arc::new(report), ..self }
    }

    /// The hash of the job's canonical form and its members' keys.
    pub fn job_id(&self) -> [u8; 32] {
        self.roster.id
    }

    /// This member's name in the job.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The bytes that this client has sent and received.
    pub fn traffic(&self) -> &Traffic {
        &self.traffic
    }

    /// Whether the job has an enclave that this member's `network.toml` allows to be simulated, and
    /// so to protect nothing.
    pub fn allows_simulation(&self) -> bool {
        let network = self.home.network();
        let entry = |enclave: &Member| network.by_key(&enclave.key);
        self.roster.all(Role::Enclave).filter_map(entry).any(|entry| entry.attestation.simulated)
    }

    /// This member's index among the job's parties.
    pub fn party(&self) -> Result<usize> {
        self.job.plan().job().party(&self.name).ok_or_else(|| Error::not_a_party(&self.name))
    }

    /// Approves the job. A receiver also publishes the key that its result will be encrypted to.
    /// Joining again repairs the server's copy of that key, should it be damaged.
    pub async fn join(&self) -> Result<Status> {
        let response = self.enrol(Publish::Always).await?;
        if response.is_closed && !self.is_receiver() && !response.joined.contains(&self.name) {
            return Err(Error::late_input(self.job.plan().job(), &self.name));
        }
        Ok(self.status_from(&response))
    }

    /// How far the job has come. Asking approves nothing.
    pub async fn status(&self) -> Result<Status> {
        match self.poll(None).await {
            Err(error) if error.kind() == ErrorKind::NotReady => {
                Ok(self.status_from(&JobStatus::default()))
            }
            response => Ok(self.status_from(&response?)),
        }
    }

    /// Ends the job for everybody, unless a result has been released. A party of a survey only
    /// withdraws its own input, unless the survey is closed.
    pub async fn cancel(&self) -> Result<Status> {
        // This tells a job that nobody has joined from a file that differs from the open job's.
        self.poll(None).await?;
        let response = self.calls().cancel(self.signed_reference(Act::Cancel)).await;
        Ok(self.status_from(&response_of(&self.coordinator, response)?))
    }

    /// Joins as a receiver, and has a survey go on with the inputs that it has. Below the quorum it
    /// fails as not ready.
    pub async fn close(&self) -> Result<Status> {
        let job = self.job.plan().job();
        if job.min_parties().is_none() {
            return Err(Error::no_survey());
        } else if !self.is_receiver() {
            return Err(Error::not_a_closer(&self.name, job.receivers()));
        }
        self.enrol(Publish::Once).await?;
        let response = self.calls().close(self.signed_reference(Act::Close)).await;
        Ok(self.status_from(&response_of(&self.coordinator, response)?))
    }

    /// Fetches and checks the signed record of who has done what in the job. It approves nothing,
    /// and works until the job expires.
    pub async fn audit(&self) -> Result<AuditRecord> {
        self.poll(None).await?;
        let logs =
            response_of(&self.coordinator, self.calls().audit(self.roster.reference()).await)?;
        let definition = self.roster.public_definition();
        blocking(move || {
            AuditRecord::checked(Job::from_canonical(&definition.job)?, &definition, logs.logs)
        })
        .await
    }

    /// This member's signed statement that it does something now.
    fn state(&self, act: Act, detail: &[u8]) -> Statement {
        act.state(&self.home, &self.roster.id, &self.name, detail)
    }

    fn signed_reference(&self, act: Act) -> JobRef {
        JobRef { statement: Some(self.state(act, &[])), ..self.roster.reference() }
    }

    /// Joins, and gives the outputs. It always waits for the daemons to compute, but for other
    /// parties only if the client is [`Client::waiting`].
    pub async fn result(&self) -> Result<Outputs> {
        if !self.is_receiver() {
            return Err(Error::not_a_receiver(&self.name, self.job.plan().job().receivers()));
        }
        let joined = self.enrol(Publish::Once).await?;
        self.follow(joined, |response| response.answered.contains(&self.name)).await?;
        (self.report)(Progress::Downloading);
        let reply = self.calls().fetch_reply(self.roster.reference()).await;
        let chunks = response_of(&self.coordinator, reply)?;
        let client = self.clone();
        blocking(move || client.open_reply(client.download(chunks)?)).await
    }

    /// Takes in the whole reply before any of it is decrypted. A server that saw the receiver hang up
    /// early would learn that something in it had not decrypted as expected.
    fn download(&self, chunks: Streaming<Chunk>) -> Result<Incoming> {
        let participant = self.participant()?;
        // The planned size leaves out what frames the records.
        let most = participant.cost().reply_bytes.saturating_mul(2).saturating_add(16 << 20);
        let (longest, folder) = (participant.longest_record(), self.home.store.temp_dir());
        Incoming::whole_reply(&self.coordinator, chunks, longest, &folder, most)
    }

    fn open_reply(&self, mut reply: Incoming) -> Result<Outputs> {
        let keys = self.receiver_keys()?;
        let plan = self.job.plan();
        let header: ReplyHeader = reply.message()?;
        if header.key_fingerprint != fingerprint(&keys.read(1)?) {
            return Err(Error::changed_key(&self.name));
        }
        if !plan.allows_row_counts(&header.rows) {
            return Err(reply.malformed("row counts that the job does not allow"));
        }
        let outputs = self.participant()?.open_reply(
            &self.context(),
            &Zeroizing::new(keys.read(0)?),
            &header.rows,
            &mut reply,
        )?;
        reply.finish().map(|()| outputs)
    }

    /// Fails if the coordinator has lost the job since this member joined. It would open the job
    /// anew, and could release a second result. Each opening has its own expiry, which tells them
    /// apart.
    async fn check_same_opening(&self) -> Result<()> {
        let store = self.home.store.clone();
        let id = self.roster.id;
        let Some(pinned) = blocking(move || Ok(store.job(&id)?)).await? else { return Ok(()) };
        match self.retry(self.poll(None).await, || self.poll(None)).await {
            Ok(response) if response.expires_at == pinned.expires_at => Ok(()),
            Err(error) if error.kind() != ErrorKind::NotReady => Err(error),
            _ => Err(Error::ended(format!(
                "{} has lost the job since `{}` joined it, as when it is restored from an older \
                 backup",
                self.coordinator.name(),
                self.name
            ))),
        }
    }

    /// Joins the job and stores its roster. A receiver also publishes its key.
    async fn enrol(&self, publish: Publish) -> Result<JobStatus> {
        self.check_same_opening().await?;
        let join = || async {
            let approval = Some(self.state(Act::Approve, &self.job.plan().job().fingerprint()));
            let definition = Definition { approval, ..self.roster.public_definition() };
            self.explained(self.calls().join(definition).await).await
        };
        let response = self.unless_ended(self.retry(join().await, join).await?)?;
        let client = self.clone();
        let expires_at = response.expires_at;
        let own_key = blocking(move || {
            client.home.approve(client.job.plan().job(), &client.roster, expires_at)?;
            client.is_receiver().then(|| Ok(client.receiver_keys()?.read(1)?)).transpose()
        });
        let Some(key) = own_key.await? else { return Ok(response) };
        if !response.key_fingerprint.is_empty() {
            if response.key_fingerprint != fingerprint(&key) {
                return Err(Error::changed_key(&self.name));
            } else if publish == Publish::Once {
                return Ok(response);
            }
        }
        let header = UploadHeader { job_id: self.roster.id.into(), ..UploadHeader::default() };
        let publish = |records| async {
            response_of(&self.coordinator, self.calls().publish_key(records).await)
        };
        self.unless_ended(transfer::upload(header, |sink| sink(key), publish).await?)
    }

    /// This receiver's key pair. It is made on first use, and is durable before it is published.
    fn receiver_keys(&self) -> Result<Reader> {
        let make = || self.participant()?.receiver_keys(&self.context());
        key_pair_made_once(&self.home.store, &self.roster.id, RECEIVER_KEYS, &self.name, make)
    }

    /// Asks for the job's status. The coordinator holds its response while that equals `seen`.
    async fn poll(&self, seen: Option<JobStatus>) -> Result<JobStatus> {
        let request = StatusRequest {
            job_id: self.roster.id.into(),
            slot: self.roster.name_hash.into(),
            seen,
        };
        self.explained(self.calls().get_status(request).await).await
    }

    /// The coordinator's response. If that is a refusal, and the job that it holds under this name
    /// differs from this one only in `min_count`, the remedy says so.
    async fn explained(&self, response: RpcResult<JobStatus>) -> Result<JobStatus> {
        let job = self.job.plan().job();
        let refusal = match response_of(&self.coordinator, response) {
            Err(error) if error.kind() == ErrorKind::Invalid && job.selects_rows() => error,
            other => return other,
        };
        let request = self.roster.find_request();
        let held = response_of(&self.coordinator, self.calls().find(request).await).ok();
        Err(match held.and_then(|held| differing_min_counts([&held.job, &job.canonical()])) {
            Some([count, _]) => refusal.with_remedy(format!(
                "To take part in the job that was opened under this name, write \
                 `min_count = {count}` at the top of your file"
            )),
            None => refusal,
        })
    }

    /// Follows the job from `response` until it is `ready`, for as long as this client waits.
    async fn follow(
        &self,
        mut response: JobStatus,
        ready: impl Fn(&JobStatus) -> bool,
    ) -> Result<JobStatus> {
        let mut stalled_since = None;
        while !ready(&response) {
            let status = self.status_from(&response);
            let since = stalled_since.take().unwrap_or_else(Instant::now);
            let limit = match (&status.stage, self.waits) {
                (Stage::Matching(_) | Stage::Computing(_), _) | (Stage::Waiting, true) => {
                    self.deadline
                }
                (Stage::Stalled(_), true) => {
                    Some(self.retry_deadline(*stalled_since.insert(since)))
                }
                _ => return Err(status.refusal()),
            };
            let refusal = status.refusal_with(format!(
                "the time is up: allow more, or use `{}` alone",
                Setting::Wait
            ));
            (self.report)(Progress::Waiting(status));
            let next =
                async { self.retry(self.poll(Some(response)).await, || self.poll(None)).await };
            response = match limit {
                Some(limit) => {
                    tokio::time::timeout_at(limit, next).await.unwrap_or(Err(refusal))?
                }
                None => next.await?,
            };
        }
        Ok(response)
    }

    fn retry_deadline(&self, failure: Instant) -> Instant {
        self.deadline
            .map_or(failure + RETRY_PERIOD, |deadline| deadline.min(failure + RETRY_PERIOD))
    }

    /// Lets a waiting client try `again` for a while, if its `first` try met a temporary error.
    async fn retry<F: Future<Output = Result<JobStatus>>>(
        &self,
        first: Result<JobStatus>,
        again: impl Fn() -> F,
    ) -> Result<JobStatus> {
        let failed = |outcome: &Result<JobStatus>| {
            outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Temporary)
        };
        if !self.waits || !failed(&first) {
            return first;
        }
        let retries = async {
            loop {
                tokio::time::sleep(RETRY_PAUSE).await;
                let outcome = again().await;
                if !failed(&outcome) {
                    return outcome;
                }
            }
        };
        tokio::time::timeout_at(self.retry_deadline(Instant::now()), retries).await.unwrap_or(first)
    }

    fn unless_ended(&self, response: JobStatus) -> Result<JobStatus> {
        match self.status_from(&response).stage {
            Stage::Ended(cause) => Err(Error::ended(cause)),
            _ => Ok(response),
        }
    }

    fn status_from(&self, response: &JobStatus) -> Status {
        Status::new(&self.job, response)
    }

    fn participant(&self) -> Result<&(dyn Participant + 'static)> {
        self.job.role()
    }

    fn context(&self) -> ParticipantContext<'_> {
        ParticipantContext { roster: &self.roster, home: &self.home }
    }

    fn is_receiver(&self) -> bool {
        self.job.plan().job().receivers().contains(&self.name)
    }

    fn receive(&self, response: RpcResult<Streaming<Chunk>>) -> Result<Incoming> {
        let chunks = response_of(&self.coordinator, response)?;
        Ok(Incoming::reply(&self.coordinator, chunks, self.participant()?.longest_record()))
    }

    fn calls(&self) -> JobsClient<Channel> {
        JobsClient::new(self.coordinator.channel()).max_decoding_message_size(LONGEST_MESSAGE)
    }
}
