//! Accepting links and serving calls on them.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tonic::Status;
use tonic::service::Routes;
use tower::ServiceExt;

use crate::heartbeat::{Heartbeat, SILENCE_LIMIT};
use crate::socket::{FRAME_BYTES, HANDSHAKE_LIMIT, LINK_WINDOW, STREAM_WINDOW, Socket};
use crate::{Address, Error, Identity, PublicKey, Traffic, tls};

/// Beyond this many the oldest is dropped, so idle strangers cannot keep members out.
const MAX_HANDSHAKES: usize = 512;
const MAX_CALLS_PER_LINK: u32 = 1024;
const BACKLOG: u32 = 1024;
/// How long calls in progress get to finish at shutdown.
const GRACE: Duration = Duration::from_millis(500);
/// Marks the refusal of a key that was admitted when its link was made, and no longer is.
pub(crate) const NOT_ADMITTED: &str = "hushmath-not-admitted";

/// Says whether a key may call. It is asked at each handshake and each call, and must not block.
pub type Admit = Arc<dyn Fn(&PublicKey) -> bool + Send + Sync>;

/// A bound port, ready to be given to [`serve`].
#[derive(Debug)]
pub struct Listener {
    tcp: TcpListener,
    local_addr: SocketAddr,
    traffic: Traffic,
}

impl Listener {
    /// Listens on the first of the host's addresses that can be bound.
    pub async fn bind(address: &Address) -> Result<Self, Error> {
        let bound = async {
            let mut bound = Err(io::ErrorKind::AddrNotAvailable.into());
            for candidate in lookup_host((address.host(), address.port())).await? {
                bound = bound.or_else(|_| Self::bind_one(candidate));
            }
            bound
        };
        let failed =
            |e: io::Error| Error::Listen { address: address.clone(), cause: e.to_string() };
        bound.await.map_err(failed)
    }

    /// The address that was bound, with the port that was chosen if port 0 was asked for.
    pub fn local_addr(&self) -> SocketAddr {
        self.local_addr
    }

    /// Counts the served links. Give it to [`Peer::new`](crate::Peer::new) for a daemon's total.
    pub fn traffic(&self) -> Traffic {
        self.traffic.clone()
    }

    fn bind_one(address: SocketAddr) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // A restarted daemon must get its port back at once.
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        let tcp = socket.listen(BACKLOG)?;
        Ok(Self { local_addr: tcp.local_addr()?, tcp, traffic: Traffic::default() })
    }
}

/// Serves `routes` to the keys that `admit` accepts, until `shutdown` completes. Calls still open
/// half a second after that are cut. Nothing that a client does makes this return.
pub fn serve<F: Future>(
    listener: Listener,
    identity: &Identity,
    admit: Admit,
    routes: Routes,
    shutdown: F,
) -> impl Future<Output = Result<(), Error>> + use<F> {
    let config = tls::server(identity, admit.clone());
    async move {
        let acceptor = TlsAcceptor::from(config?);
        let routes = routes.prepare();
        let (stop, stopping) = watch::channel(());
        let (mut handshakes, mut links) = (Handshakes::default(), JoinSet::new());
        let mut shutdown = pin!(async { drop(shutdown.await) });
        loop {
            tokio::select! {
                () = &mut shutdown => break,
                tcp = accept(&listener.tcp) => {
                    handshakes.start(handshake(acceptor.clone(), tcp, listener.traffic()));
                }
                Some(done) = handshakes.running.join_next() => {
                    if let Ok(Some(link)) = done {
                        links.spawn(link.serve(admit.clone(), routes.clone(), stopping.clone()));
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
}

/// The key that the caller proved to hold when its link was made.
pub fn caller<T>(request: &tonic::Request<T>) -> Result<PublicKey, Status> {
    let caller = request.extensions().get::<Caller>().map(|caller| caller.0);
    caller.ok_or_else(|| Status::unauthenticated("the call did not come over a pinned link"))
}

/// Private, so that only a handshake can vouch for a caller.
#[derive(Clone)]
struct Caller(PublicKey);

async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((tcp, _)) => return tcp,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                // Most likely out of file descriptors, which closing links will free.
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

#[derive(Default)]
struct Handshakes {
    running: JoinSet<Option<Link>>,
    oldest_first: VecDeque<AbortHandle>,
}

impl Handshakes {
    fn start(&mut self, handshake: impl Future<Output = Option<Link>> + Send + 'static) {
        self.oldest_first.retain(|task| !task.is_finished());
        if self.oldest_first.len() >= MAX_HANDSHAKES
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            oldest.abort();
        }
        let bounded = async { timeout(HANDSHAKE_LIMIT, handshake).await.ok()? };
        self.oldest_first.push_back(self.running.spawn(bounded));
    }
}

async fn handshake(acceptor: TlsAcceptor, tcp: TcpStream, traffic: Traffic) -> Option<Link> {
    let from = tcp.peer_addr().ok()?;
    match acceptor.accept(Socket::new(tcp, traffic).ok()?).into_fallible().await {
        Ok(stream) => {
            let key = tls::key_in(stream.get_ref().1.peer_certificates()?.first()?).ok()?;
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
    async fn serve(self, admit: Admit, routes: Routes, mut stopping: watch::Receiver<()>) {
        let Self { stream, key } = self;
        let service = service_fn(move |mut request: http::Request<Incoming>| {
            let routes = admit(&key).then(|| routes.clone());
            request.extensions_mut().insert(Caller(key));
            async move {
                match routes {
                    Some(routes) => routes.oneshot(request).await,
                    None => Ok(no_longer_admitted()),
                }
            }
        });
        let connection = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(LINK_WINDOW)
            .max_frame_size(FRAME_BYTES)
            .max_concurrent_streams(MAX_CALLS_PER_LINK)
            // Pings only draw a sound from clients with no heartbeat; silence is what ends a link.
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
        };
        if let Err(error) = ended {
            tracing::debug!(%key, ?error, "link broke");
        }
    }
}

fn no_longer_admitted() -> http::Response<tonic::body::Body> {
    let mut response = Status::unauthenticated("this key is no longer admitted").into_http();
    response.headers_mut().insert(NOT_ADMITTED, http::HeaderValue::from_static("1"));
    response
}
