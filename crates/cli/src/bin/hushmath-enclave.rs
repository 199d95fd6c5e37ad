//! The daemon that hosts the enclave.

fn main() {
    hushmath::daemon_main(hushmath_net::Role::Enclave)
}
