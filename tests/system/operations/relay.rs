//! A slow or broken stretch of network, on loopback.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

use hushmath_net::Address;

/// Passes connections on to `to`, each byte after `delay`. Of what a caller sends on one, it passes
/// on only the first `budget` bytes.
pub(super) fn relay(to: &Address, delay: Duration, budget: u64) -> Address {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, to) = (listener.local_addr().unwrap().into(), to.to_string());
    spawn(move || {
        for near in listener.incoming().flatten() {
            if let Ok(far) = TcpStream::connect(&to) {
                pump(&near, &far, delay, budget);
                pump(&far, &near, delay, u64::MAX);
            }
        }
    });
    address
}

fn pump(from: &TcpStream, to: &TcpStream, delay: Duration, mut budget: u64) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    let (sender, in_flight) = mpsc::channel();
    spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let passed = budget.min(length as u64);
            budget -= passed;
            if sender.send((Instant::now() + delay, buffer[..passed as usize].to_vec())).is_err() {
                return;
            }
        }
    });
    spawn(move || {
        let _ = to.set_nodelay(true);
        let _ = in_flight.iter().try_for_each(|(due, bytes): (Instant, Vec<u8>)| {
            sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)
        });
        let _ = to.shutdown(Shutdown::Both);
    });
}
