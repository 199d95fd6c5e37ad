//! The player daemon.

mod allocator;

fn main() {
    hushmath::daemon_main(hushmath_net::Role::Player, std::env::args_os())
}
