//! Accepting links and serving calls on them.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tonic::body::Body;
use tonic::service::Routes;
use tonic::{Code, Status};
use tower::ServiceExt;

use crate::heartbeat::{Heartbeat, SILENCE_LIMIT};
use crate::listener::PendingHandshakes;
use crate::socket::{FRAME_BYTES, LINK_WINDOW, STREAM_WINDOW, Socket};
use crate::{Admission, Error, Listener, PublicKey, Traffic, tls};

const MAX_CALLS_PER_LINK: u32 = 1024;
/// How long a connection over the limit stays open, so that its first call can be told why it is
/// refused.
const REFUSAL_LINGER: Duration = Duration::from_secs(2);
/// How long calls in progress get to finish at shutdown.
const GRACE: Duration = Duration::from_millis(500);
/// This header marks the refusal of a key that was admitted when its link was made, and has since
/// been removed.
pub(crate) const NOT_ADMITTED: &str = "hushmath-not-admitted";

/// Serves `routes` to those whom `admission` lets in, until `shutdown` completes. Calls still open half
/// a second after that are cut. Nothing that a client does makes this return.
pub async fn serve(
    listener: Listener,
    admission: Arc<Admission>,
    routes: Routes,
    shutdown: impl Future,
) -> Result<(), Error> {
    let acceptor = TlsAcceptor::from(Arc::clone(&admission).tls_config()?);
    let routes = routes.prepare();
    let (stop, stopping) = watch::channel(());
    let (mut handshakes, mut links) = (PendingHandshakes::default(), JoinSet::new());
    let mut shutdown = pin!(async { drop(shutdown.await) });
    loop {
        tokio::select! {
            () = &mut shutdown => break,
            tcp = listener.accept() => {
                handshakes.start(handshake(acceptor.clone(), tcp, listener.traffic()));
            }
            Some(done) = handshakes.running.join_next() => {
                if let Ok(Some(link)) = done {
                    links.spawn(link.serve(admission.clone(), routes.clone(), stopping.clone()));
                }
            }
            Some(_) = links.join_next() => {}
        }
    }
    drop((listener, handshakes, stop));
    let _ = timeout(GRACE, async { while links.join_next().await.is_some() {} }).await;
    links.shutdown().await;
    Ok(())
}

/// The key that the caller proved to hold when its link was made.
pub fn caller<T>(request: &tonic::Request<T>) -> Result<PublicKey, Status> {
    let caller = request.extensions().get::<Caller>().map(|caller| caller.0);
    caller.ok_or_else(|| Status::unauthenticated("the call did not come over a pinned link"))
}

/// The authenticated key of a caller. The type is private, so that only a handshake can set it.
#[derive(Clone)]
struct Caller(PublicKey);

async fn handshake(acceptor: TlsAcceptor, tcp: TcpStream, traffic: Traffic) -> Option<Link> {
    let from = tcp.peer_addr().ok()?;
    match acceptor.accept(Socket::new(tcp, traffic).ok()?).into_fallible().await {
        Ok(stream) => {
            let key =
                tls::certificate_key(stream.get_ref().1.peer_certificates()?.first()?).ok()?;
            Some(Link { stream, key })
        }
        Err((error, mut socket)) => {
            tracing::debug!(%from, %error, "handshake failed");
            // Closing with bytes unread would send a reset, which can overtake the alert that
            // tells the client why.
            socket.shutdown().await.ok()?;
            tokio::io::copy(&mut socket.take(16 << 10), &mut tokio::io::sink()).await.ok()?;
            None
        }
    }
}

struct Link {
    stream: TlsStream<Socket>,
    key: PublicKey,
}

impl Link {
    async fn serve(
        self,
        admission: Arc<Admission>,
        routes: Routes,
        mut stopping: watch::Receiver<()>,
    ) {
        let Self { stream, key } = self;
        let (permit, was_refused) = (admission.link(key), Arc::new(Notify::new()));
        let service = service_fn(|request: http::Request<Incoming>| {
            let refusal = permit.as_ref().err().cloned().inspect(|_| was_refused.notify_one());
            let (admission, routes) = (Arc::clone(&admission), routes.clone());
            async move {
                let uri = request.uri().clone();
                let response = match refusal {
                    Some(refusal) => Ok(refusal.into_http()),
                    None => call(&admission, key, routes, request).await,
                };
                response.map(|response| reporting_errors(response, admission, key, uri))
            }
        });
        let connection = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(LINK_WINDOW)
            .max_frame_size(FRAME_BYTES)
            .max_concurrent_streams(MAX_CALLS_PER_LINK)
            // Pings only get an answer out of clients that send no heartbeat. It is silence that
            // ends a link, not a late answer.
            .keep_alive_interval(SILENCE_LIMIT / 2)
            .keep_alive_timeout(Duration::from_secs(24 * 3600))
            .serve_connection(TokioIo::new(Heartbeat::server(stream)), service);
        let mut connection = pin!(connection);
        let ended = tokio::select! {
            ended = &mut connection => ended,
            _ = stopping.changed() => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
            _ = timeout(REFUSAL_LINGER, was_refused.notified()), if permit.is_err() => {
                connection.as_mut().graceful_shutdown();
                timeout(REFUSAL_LINGER, connection).await.unwrap_or(Ok(()))
            }
        };
        if let Err(error) = ended {
            tracing::debug!(%key, ?error, "link broke");
        }
    }
}

async fn call(
    admission: &Admission,
    key: PublicKey,
    routes: Routes,
    mut request: http::Request<Incoming>,
) -> Result<http::Response<Body>, std::convert::Infallible> {
    if !admission.admits(&key) {
        return Ok(no_longer_admitted());
    }
    let permit = match admission.call(key) {
        Ok(permit) => permit,
        Err(refusal) => return Ok(refusal.into_http()),
    };
    request.extensions_mut().insert(Caller(key));
    // A call is in progress for as long as its replies stream.
    let hold = move |frame| {
        let _held = &permit;
        frame
    };
    Ok(routes.oneshot(request).await?.map(|body| Body::new(body.map_frame(hold))))
}

/// Reports the error that a response has, which is in its headers or, after some replies, in its
/// trailers.
fn reporting_errors(
    response: http::Response<Body>,
    admission: Arc<Admission>,
    key: PublicKey,
    uri: http::Uri,
) -> http::Response<Body> {
    let report = move |headers: &http::HeaderMap| {
        if let Some(status) = Status::from_header_map(headers)
            && status.code() != Code::Ok
        {
            admission.report(key, Some(uri.path()), &status);
        }
    };
    report(response.headers());
    // A response without a body must stay one, to be sent as a single frame.
    if response.body().is_end_stream() {
        return response;
    }
    response.map(|body| {
        Body::new(body.map_frame(move |frame| {
            frame.trailers_ref().into_iter().for_each(&report);
            frame
        }))
    })
}

fn no_longer_admitted() -> http::Response<Body> {
    let mut response = Status::unauthenticated("this key is no longer admitted").into_http();
    response.headers_mut().insert(NOT_ADMITTED, http::HeaderValue::from_static("1"));
    response
}
