//! TCP sockets that count their bytes, and the sizes that both ends of a link use.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, BufReader, ReadBuf};
use tokio::net::TcpStream;

/// The HTTP/2 flow-control window of one call. It allows 30 MB/s over a round trip of 70 ms.
pub(crate) const STREAM_WINDOW: u32 = 2 << 20;
/// The flow-control window of one link. Fewer than 16 stalled calls never hold up the others.
pub(crate) const LINK_WINDOW: u32 = 16 * STREAM_WINDOW;
pub(crate) const FRAME_BYTES: u32 = 256 << 10;
/// TLS reads one record of 16 KiB at a time, and a system call for each costs more than a copy.
const READ_BYTES: usize = 128 << 10;
/// The time allowed for resolving, connecting and the TLS handshake together.
pub(crate) const HANDSHAKE_LIMIT: Duration = Duration::from_secs(15);

/// Counts the bytes that cross sockets, TLS and HTTP/2 overhead included. Clones count together.
#[derive(Clone, Debug, Default)]
pub struct Traffic(Arc<Counters>);

#[derive(Debug, Default)]
struct Counters {
    sent: AtomicU64,
    received: AtomicU64,
}

impl Traffic {
    /// Bytes sent so far.
    pub fn sent(&self) -> u64 {
        self.0.sent.load(Relaxed)
    }

    /// Bytes received so far.
    pub fn received(&self) -> u64 {
        self.0.received.load(Relaxed)
    }
}

pub(crate) struct Socket {
    tcp: BufReader<TcpStream>,
    traffic: Traffic,
}

impl Socket {
    pub(crate) fn new(tcp: TcpStream, traffic: Traffic) -> io::Result<Self> {
        tcp.set_nodelay(true)?;
        Ok(Self { tcp: BufReader::with_capacity(READ_BYTES, tcp), traffic })
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buf.filled().len();
        ready!(Pin::new(&mut self.tcp).poll_read(cx, buf))?;
        self.traffic.0.received.fetch_add((buf.filled().len() - before) as u64, Relaxed);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(buf)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = ready!(Pin::new(&mut self.tcp).poll_write_vectored(cx, bufs))?;
        self.traffic.0.sent.fetch_add(written as u64, Relaxed);
        Poll::Ready(Ok(written))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_shutdown(cx)
    }
}
