//! The calls that the host may make. They compute on the one thread that serves.

use std::pin::Pin;

use hushmath_bfv::Context;
use hushmath_identity::{Identity, PublicKey};
use hushmath_keyholder::{KeyHolder, Purpose};
use hushmath_proto::enclave_server::Enclave;
use hushmath_proto::{Chunk, IssueRequest, ReportRequest};
use rand::SeedableRng;
use rand::rngs::StdRng;
use sgx_isa::Targetinfo;
use tokio_stream::Stream;
use tonic::{Request, Response, Status};

use crate::platform::report_data;
use crate::{Charter, Platform, sealing};

pub(crate) struct Service<P> {
    platform: P,
    /// Never stored, so that a quote vouches for no key that an older, weaker platform has held.
    signer: Identity,
}

impl<P> Service<P> {
    pub(crate) fn new(platform: P) -> Self {
        Service { platform, signer: Identity::generate() }
    }
}

type Answer<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl<P: Platform> Enclave for Service<P> {
    type DealStream = Pin<Box<dyn Stream<Item = Result<Chunk, Status>> + Send>>;

    async fn report(&self, request: Request<ReportRequest>) -> Answer<Chunk> {
        let target = Targetinfo::try_copy_from(&request.get_ref().target)
            .ok_or_else(|| refused("a report's target is malformed"))?;
        let report = self.platform.report(&target, &report_data(&self.signer.public_key()));
        Ok(Response::new(chunk(AsRef::<[u8]>::as_ref(&report).to_vec())))
    }

    async fn deal(&self, request: Request<hushmath_proto::Charter>) -> Answer<Self::DealStream> {
        let (charter, mut rng) =
            (Charter::from_message(request.into_inner())?, StdRng::from_os_rng());
        let (digest, context) =
            (charter.digest(), Context::new(&charter.parameters).map_err(refused)?);
        let holder = KeyHolder::generate(charter.terms, &context, &mut rng).map_err(refused)?;
        let sealed = sealing::seal(&self.platform, &digest, &holder.secret())
            .ok_or_else(|| Status::unavailable("the processor gives no sealing key"))?;
        let public = holder.public_key(&mut rng).map_err(refused)?;
        let signed = Purpose::Common.sign_bytes(&self.signer, &digest, public);
        let records =
            [Ok(sealed), Ok(signed)].into_iter().chain(holder.evaluation_keys(&charter.keys, rng));
        let chunks = records.map(|record| record.map(chunk).map_err(refused));
        Ok(Response::new(Box::pin(tokio_stream::iter(chunks))))
    }

    async fn issue(&self, request: Request<IssueRequest>) -> Answer<Chunk> {
        let IssueRequest { charter, sealed_secret, receiver, signed_key } = request.into_inner();
        let charter = Charter::from_message(charter.unwrap_or_default())?;
        let secret = sealing::unseal(&self.platform, &charter.digest(), &sealed_secret)
            .ok_or_else(|| {
                Status::unavailable(
                    "the enclave cannot open the job's sealed secret: it was changed, or sealed by \
                     another image or processor; restore the home and start the image that opened \
                     the job, or cancel the job",
                )
            })?;
        let receiver = PublicKey::from_bytes(&receiver).map_err(refused)?;
        // Only the host can tell who calls. The receiver's signature is what counts here.
        let (caller, context) =
            (charter.terms.server, Context::new(&charter.parameters).map_err(refused)?);
        let holder = KeyHolder::restore(charter.terms, &context, &secret).map_err(refused)?;
        let key = holder.reencryption_key(&caller, &receiver, &signed_key, &mut rand::rng());
        Ok(Response::new(chunk(key.map_err(refused)?)))
    }
}

fn chunk(data: Vec<u8>) -> Chunk {
    Chunk { data: data.into() }
}

fn refused(why: impl ToString) -> Status {
    Status::invalid_argument(why.to_string())
}
