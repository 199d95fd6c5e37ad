//! The command line.

#[cfg(not(feature = "sgx"))]
mod allocator;

fn main() {
    hushmath::main(std::env::args_os())
}
