//! The system's allocator returns a ciphertext's memory at once, and then faults it in again.
//!
//! A program that can load an enclave's image must keep it even so: Fortanix's runner allocates with
//! the global allocator what it frees with the system's.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
