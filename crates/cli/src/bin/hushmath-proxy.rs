//! The proxy daemon.

fn main() {
    hushmath::daemon_main(hushmath_net::Role::Proxy)
}
