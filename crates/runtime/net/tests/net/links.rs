//! Who gets through, and what those who do not are told.

use std::sync::atomic::Ordering::SeqCst;

use bytes::Bytes;
use hushmath_net::{CHUNK_BYTES, Error, Identity, Listener, Traffic, caller, frame};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tonic::Code;

use crate::harness::{Daemon, dial, echo, send};

#[tokio::test(flavor = "multi_thread")]
async fn a_large_record_goes_there_and_back_and_is_counted() {
    let (daemon, traffic) = (Daemon::start().await, Traffic::default());
    let peer = dial(&daemon.client, daemon.identity.public_key(), &daemon.address, &traffic);
    let record: Bytes = (0..40_000_000_u32).map(|n| (n % 251) as u8).collect();
    let (key, back) = echo(&peer, record.clone()).await.unwrap();
    assert_eq!(key[..], daemon.client.public_key().as_bytes()[..]);
    assert!(back == record);
    let served = &daemon.traffic;
    for count in [traffic.sent(), traffic.received(), served.received()] {
        assert!((40_000_000..40_400_000).contains(&count), "{count}");
    }
    assert!(served.sent() > 39_000_000);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stranger_is_always_told_so_and_reaches_no_handler() {
    let (daemon, stranger) = (Daemon::start().await, Identity::generate());
    let peer = dial(&stranger, daemon.identity.public_key(), &daemon.address, &Traffic::default());
    let upload = Bytes::from(vec![0; 8 << 20]);
    for _ in 0..200 {
        let error = echo(&peer, upload.clone()).await.unwrap_err();
        assert!(matches!(error, Error::NotAdmitted { key, .. } if key == stranger.public_key()));
    }
    assert_eq!(daemon.state.calls.load(SeqCst), 0);
}

#[tokio::test]
async fn a_key_that_is_withdrawn_is_refused_on_its_open_link() {
    let daemon = Daemon::start().await;
    let peer = daemon.peer();
    echo(&peer, "hello").await.unwrap();
    daemon.state.revoked.store(true, SeqCst);
    assert!(matches!(echo(&peer, vec![0; 8 << 20]).await, Err(Error::NotAdmitted { .. })));
    assert_eq!(daemon.state.calls.load(SeqCst), 1);
}

#[tokio::test]
async fn a_restarted_daemon_is_dialled_again_and_must_prove_its_key_again() {
    let daemon = Daemon::start().await;
    let (identity, client) = (daemon.identity.clone(), daemon.client.clone());
    let (peer, address) = (daemon.peer(), daemon.address.clone());
    echo(&peer, "hello").await.unwrap();
    daemon.stop().await;
    assert!(matches!(echo(&peer, "hello").await, Err(Error::Unreachable { .. })));

    let impostor = Daemon::start_as(Identity::generate(), client.clone(), &address).await;
    let error = echo(&peer, "hello").await.unwrap_err();
    let key = impostor.identity.public_key().to_string();
    assert!(matches!(&error, Error::WrongKey { presented, .. } if *presented == key), "{error}");
    impostor.stop().await;

    let _daemon = Daemon::start_as(identity, client, &address).await;
    echo(&peer, "hello").await.unwrap();
}

#[tokio::test]
async fn a_closed_port_is_named() {
    // Bound, so that it stays ours, but not listening.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().into();
    let error = echo(&Daemon::start().await.peer_via(&address), "hello").await.unwrap_err();
    let expected = format!("cannot reach dealer at {address}: Connection refused; check that");
    assert!(error.to_string().starts_with(&expected), "{error}");
}

#[tokio::test]
async fn a_taken_port_is_named() {
    let daemon = Daemon::start().await;
    let error = Listener::bind(&daemon.address).await.unwrap_err();
    assert!(error.to_string().starts_with(&format!("cannot listen on {}", daemon.address)));
}

#[tokio::test]
async fn another_kind_of_server_is_named() {
    let web = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let peer = Daemon::start().await.peer_via(&web.local_addr().unwrap().into());
    let answer = async {
        let (mut tcp, _) = web.accept().await.unwrap();
        tcp.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").await.unwrap();
        tcp
    };
    let (_open, result) = tokio::join!(answer, echo(&peer, "hello"));
    assert!(result.unwrap_err().to_string().contains("what answers is not Hushmath"));
}

#[tokio::test]
async fn plaintext_and_mute_clients_get_nothing_and_hold_nobody_up() {
    const TLS_ALERT: u8 = 21;
    let daemon = Daemon::start().await;
    let connect = || TcpStream::connect(daemon.address.to_string());
    let _mute = connect().await.unwrap();
    let (mut plain, mut reply) = (connect().await.unwrap(), Vec::new());
    plain.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").await.unwrap();
    plain.read_to_end(&mut reply).await.unwrap();
    assert_eq!((reply[0], reply.len()), (TLS_ALERT, 7));
    echo(&daemon.peer(), "hello").await.unwrap();
    assert_eq!(caller(&tonic::Request::new(())).unwrap_err().code(), Code::Unauthenticated);
}

#[tokio::test]
async fn a_handlers_status_is_not_taken_for_a_link_failure() {
    let daemon = Daemon::start().await;
    let peer = daemon.peer();
    let error = echo(&peer, "fail").await.unwrap_err();
    assert!(matches!(error, Error::Status { code: Code::Unavailable, .. }));
    assert_eq!(error.to_string(), "dealer: not \\u{1b}[1mnow");

    let cut = frame(vec![0; 2 * CHUNK_BYTES].into()).take(2).collect();
    assert!(matches!(send(&peer, cut).await, Err(Error::Status { code: Code::Aborted, .. })));
    // Refused at its first bytes, while most of it is still to be sent.
    let oversized = echo(&peer, vec![0; 65 << 20]).await;
    assert!(matches!(oversized, Err(Error::Status { code: Code::InvalidArgument, .. })));
}

#[tokio::test]
async fn shutdown_cuts_a_long_poll() {
    let daemon = Daemon::start().await;
    let (peer, state) = (daemon.peer(), daemon.state.clone());
    let stop = async {
        state.waiting.notified().await;
        daemon.stop().await;
        state.dropped.notified().await;
    };
    let (result, ()) = tokio::join!(echo(&peer, "wait"), stop);
    assert!(matches!(result, Err(Error::Unreachable { .. })), "{result:?}");
}
