//! The proxy daemon.

mod allocator;

fn main() {
    hushmath::daemon_main(hushmath_net::Role::Proxy, std::env::args_os())
}
