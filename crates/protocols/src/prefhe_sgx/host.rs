//! The enclave's host: it starts the enclave, carries its calls, and stores what it seals.

use std::os::unix::net::UnixStream;
use std::time::Duration;

use bytes::Bytes;
use hushmath_bfv::Shown;
use hushmath_daemon::Options;
use hushmath_enclave::{EnclaveConfig, MAX_KEY_BYTES, Simulated};
use hushmath_keyholder::Request;
use hushmath_member::stored::decode;
use hushmath_member::threads::wait;
use hushmath_member::transfer::RpcResult;
use hushmath_member::{Error, Home, Result};
use hushmath_proto::enclave_client::EnclaveClient;
use hushmath_proto::evidence::Statement;
use hushmath_proto::{
    BlindRequest, Chunk, Evidence, Half, Question, ReleaseRequest, ReportRequest, SealedSecret,
};
use hushmath_store::Writer;
use hushmath_text::Setting;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use prost::Message;
use sgx_isa::Targetinfo;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Status, Streaming};

use super::EnclaveSetup;
use super::image::Image;

/// The longest key takes the enclave seconds. One that was lost in mid-call never answers.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(120);
const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

/// A daemon's handle on its enclave. Its methods block, and the enclave ends when this is dropped.
pub(crate) struct Host {
    /// Without an image, the enclave's logic runs natively.
    image: Option<Image>,
    simulated: bool,
    pccs: String,
    /// The lock is held through a call, since the enclave's heap has room for only one.
    launch: Mutex<Option<Launch>>,
}

/// A running enclave.
struct Launch {
    client: EnclaveClient<Channel>,
    /// The quote or report that names the signing key of this launch.
    statement: Statement,
}

impl Launch {
    fn is_alive(&mut self) -> bool {
        answer_within(PROBE_TIMEOUT, self.client.report(ReportRequest { target: no_target() }))
            .is_ok()
    }
}

impl Host {
    /// Starts the enclave that the home's entry in its `network.toml` pins.
    pub(crate) fn start(home: &Home, options: &Options) -> Result<Host> {
        let member = home.member()?;
        let file = home.network_file();
        let simulated = member.attestation.simulated;
        let setup = EnclaveSetup { image: options.enclave_image.clone(), simulated };
        setup.check()?;
        let image = setup.image.as_deref().map(Image::read).transpose()?;
        let given = image.as_ref().map(Image::measurement);
        if let Some(pinned) = member.attestation.measurement.filter(|&pinned| Some(pinned) != given)
        {
            let given = given.map(|given| format!(", not {given}")).unwrap_or_default();
            return Err(Error::invalid(format!("{file} pins the measurement {pinned}{given}"))
                .with_remedy(format!("give that image with {}", Setting::EnclaveImage)));
        }
        let host = Host { image, simulated, pccs: options.pccs.clone(), launch: Mutex::default() };
        host.with_enclave(|_| Ok(()))?;
        Ok(host)
    }

    /// Writes a [`SealedSecret`], the signed public key, and then the evaluation keys.
    pub(crate) fn deal(&self, config: &EnclaveConfig, keys: &mut Writer) -> Result<()> {
        self.with_enclave(|launch| {
            let mut records = answer(launch.client.deal(config.to_message()))?.into_inner();
            let mut next = || match answer(records.message())? {
                Some(record) => Ok(record.data),
                None => Err(Error::malformed("the enclave", "too few keys")),
            };
            let evidence =
                Evidence { statement: Some(launch.statement.clone()), collateral: Vec::new() };
            keys.append(
                &SealedSecret { sealed: next()?.into(), evidence: Some(evidence) }.encode_to_vec(),
            )?;
            (0..=config.keys.count()).try_for_each(|_| Ok(keys.append(&next()?)?))
        })
    }

    /// The encrypted factors that blind the ciphertexts of a question. `stored` is the first record
    /// that [`Host::deal`] wrote.
    pub(crate) fn blind(
        &self,
        config: &EnclaveConfig,
        stored: &[u8],
        question: &Question,
        guards: Bytes,
    ) -> Result<Vec<Vec<u8>>> {
        let request = BlindRequest {
            charter: Some(config.to_message()),
            sealed_secret: decode::<SealedSecret>(stored)?.sealed.into(),
            guards,
            first: question.first,
            count: question.count,
        };
        self.with_enclave(|launch| all_records(launch.client.blind(request)))
    }

    /// Re-encrypts the halves of the output ciphertexts from `first` on.
    pub(crate) fn release(
        &self,
        config: &EnclaveConfig,
        stored: &[u8],
        request: Request<'_>,
        guards: Option<Bytes>,
        first: u64,
        halves: Vec<(Shown, Bytes)>,
    ) -> Result<Vec<Vec<u8>>> {
        let half = |(shown, half)| match shown {
            Shown::Rows { lanes, rows } => {
                Half { half, lanes: lanes as u32, rows: Some(rows as u32) }
            }
            Shown::Sums { lanes } => Half { half, lanes: lanes as u32, rows: None },
        };
        let request = ReleaseRequest {
            charter: Some(config.to_message()),
            sealed_secret: decode::<SealedSecret>(stored)?.sealed.into(),
            receiver: request.receiver.as_bytes().to_vec().into(),
            signed_key: request.signed.to_vec().into(),
            guards,
            first,
            halves: halves.into_iter().map(half).collect(),
        };
        self.with_enclave(|launch| all_records(launch.client.release(request)))
    }

    /// The quote of the launch that made the key, with current collateral.
    pub(crate) fn evidence(&self, stored: &[u8]) -> Result<Evidence> {
        let mut evidence = decode::<SealedSecret>(stored)?.evidence.unwrap_or_default();
        if let (Some(Statement::Quote(quote)), Some(image)) = (&evidence.statement, &self.image) {
            evidence.collateral = image.collateral(&self.pccs, quote)?;
        }
        Ok(evidence)
    }

    /// An enclave can be lost, as when the machine sleeps. It holds no state, so another will do.
    fn with_enclave<T>(&self, call: impl FnOnce(&mut Launch) -> Result<T>) -> Result<T> {
        let mut held = self.launch.lock();
        held.take_if(|launch| !launch.is_alive());
        let launch = match held.take() {
            Some(launch) => launch,
            None => self.launch()?,
        };
        call(held.insert(launch))
    }

    fn launch(&self) -> Result<Launch> {
        let cannot = |error: std::io::Error| {
            Error::temporary(format!("cannot start the enclave: {error}")).with_remedy("try again")
        };
        let (ours, theirs) = UnixStream::pair().map_err(cannot)?;
        match &self.image {
            Some(image) => image.start(theirs, self.simulated)?,
            None => {
                let serve = || hushmath_enclave::serve(theirs, Simulated);
                std::thread::Builder::new().spawn(serve).map_err(cannot)?;
            }
        }
        let mut client = wait(connect(ours)).map_err(cannot)?;
        let mut report = |target: &[u8]| {
            let report = answer(client.report(ReportRequest { target: target.to_vec() }))?;
            Ok(report.into_inner().data.into())
        };
        let statement = match self.image.as_ref().filter(|_| !self.simulated) {
            Some(image) => Statement::Quote(image.quote(report)?),
            None => Statement::SimulatedReport(report(&no_target())?),
        };
        Ok(Launch { client, statement })
    }
}

async fn connect(link: UnixStream) -> std::io::Result<EnclaveClient<Channel>> {
    link.set_nonblocking(true)?;
    let mut link = Some(TokioIo::new(tokio::net::UnixStream::from_std(link)?));
    let connector = tower::service_fn(move |_| {
        std::future::ready(link.take().ok_or(std::io::Error::from(std::io::ErrorKind::BrokenPipe)))
    });
    let channel = Endpoint::from_static("http://enclave").connect_with_connector(connector).await;
    // The longest message is a key, and the few bytes that frame it.
    Ok(EnclaveClient::new(channel.map_err(std::io::Error::other)?)
        .max_decoding_message_size(MAX_KEY_BYTES + 16))
}

/// The target of a report that no other enclave is to check.
fn no_target() -> Vec<u8> {
    AsRef::<[u8]>::as_ref(&Targetinfo::default()).to_vec()
}

fn all_records(call: impl Future<Output = RpcResult<Streaming<Chunk>>>) -> Result<Vec<Vec<u8>>> {
    let mut chunks = answer(call)?.into_inner();
    let mut records = Vec::new();
    while let Some(chunk) = answer(chunks.message())? {
        records.push(chunk.data.into());
    }
    Ok(records)
}

fn answer<T>(call: impl Future<Output = Result<T, Status>>) -> Result<T> {
    answer_within(ANSWER_TIMEOUT, call)
}

fn answer_within<T>(time: Duration, call: impl Future<Output = Result<T, Status>>) -> Result<T> {
    wait(async { tokio::time::timeout(time, call).await })
        .unwrap_or_else(|_| Err(Status::deadline_exceeded("no answer came")))
        .map_err(failed)
}

/// Tells the enclave's own refusals, which have no source, from failures of the link to it.
fn failed(status: Status) -> Error {
    if status.code() == Code::Unimplemented {
        // A job that version 0.1 opened has its secret sealed to that image, so no other could
        // finish it.
        return Error::ended(
            "the enclave's image is of a release that can give a result only by handing out the \
             job's secret key; build a new image with `make enclave`",
        );
    }
    let is_refusal = matches!(status.code(), Code::InvalidArgument | Code::Unavailable)
        && std::error::Error::source(&status).is_none();
    match is_refusal {
        true => status.into(),
        false => Error::temporary(format!("the enclave stopped ({})", status.message()))
            .with_remedy("try again, which starts it anew"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_that_lacks_a_call_ends_the_job() {
        assert_eq!(failed(Status::unimplemented("")).kind(), hushmath_member::ErrorKind::Ended);
    }

    #[test]
    fn an_enclave_is_kept_while_it_answers_and_launched_anew_when_it_is_lost() {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let _entered = runtime.enter();
        let host =
            Host { image: None, simulated: true, pccs: String::new(), launch: Mutex::default() };
        let statement = || host.with_enclave(|launch| Ok(launch.statement.clone())).unwrap();
        let first = statement();
        assert_eq!(statement(), first);

        let (ours, theirs) = UnixStream::pair().unwrap();
        let mut silent = wait(connect(ours)).unwrap();
        let unanswered = silent.report(ReportRequest { target: no_target() });
        let error = answer_within(Duration::from_millis(10), unanswered).unwrap_err();
        assert!(error.to_string().contains("no answer came"), "{error}");
        drop(theirs);
        host.launch.lock().as_mut().unwrap().client = silent;
        assert_ne!(statement(), first);
    }
}
