//! The server daemon.

mod allocator;

fn main() {
    hushmath::daemon_main(hushmath_net::Role::Server, std::env::args_os())
}
