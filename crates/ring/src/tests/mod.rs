//! Tests that run over both kernels, which only this crate can choose between.

mod arithmetic;
mod refusals;
mod samplers;

use crate::kernel::Kernel;
use crate::primes_below;

fn kernels() -> [Kernel; 2] {
    [Kernel::Portable, Kernel::detect()]
}

/// Distinct primes, the largest of each width.
fn primes(degree: usize, widths: &[u32]) -> Vec<u64> {
    let mut chosen = Vec::new();
    for &width in widths {
        chosen.push(primes_below(1 << width, degree).find(|p| !chosen.contains(p)).unwrap());
    }
    chosen
}
