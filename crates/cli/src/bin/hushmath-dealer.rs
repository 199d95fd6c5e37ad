//! The dealer daemon.

mod allocator;

fn main() {
    hushmath::daemon_main(hushmath_net::Role::Dealer, std::env::args_os())
}
