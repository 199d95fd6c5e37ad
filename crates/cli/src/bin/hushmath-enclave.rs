//! The daemon that hosts the enclave.

#[cfg(not(feature = "sgx"))]
mod allocator;

fn main() {
    hushmath::daemon_main(hushmath_net::Role::Enclave, std::env::args_os())
}
