//! Loops that move and count bits. Each is portable, and has a twin for the IFMA kernel, whose
//! processors can permute bytes.
//!
//! Residues go eight at a time, since eight fill whole bytes at any width. A width is at most 49.

mod portable;
#[cfg(target_arch = "x86_64")]
mod vbmi;

use crate::kernel::Kernel;

/// An error coefficient is the number of heads among this many coins, less half of them.
pub(crate) const COINS: u32 = 42;

/// Calls the function of this name in the fastest module that the kernel allows.
macro_rules! fastest {
    ($kernel:expr, $function:ident($($argument:expr),*)) => {{
        #[cfg(target_arch = "x86_64")]
        if let Kernel::Ifma(ifma) = $kernel {
            return vbmi::$function(ifma, $($argument),*);
        }
        $kernel.vectorize(#[inline(always)] || portable::$function($($argument),*))
    }};
}

/// Appends each residue in `width` bits, lowest bit first. Their number is a multiple of eight.
pub(crate) fn pack(kernel: Kernel, residues: &[u64], width: usize, out: &mut Vec<u8>) {
    fastest!(kernel, pack(residues, width, out))
}

/// Undoes [`pack`].
pub(crate) fn unpack(kernel: Kernel, bytes: &[u8], width: usize, residues: &mut [u64]) {
    fastest!(kernel, unpack(bytes, width, residues))
}

/// Makes eight error coefficients from every six random words.
pub(crate) fn toss(kernel: Kernel, random: &[[u64; 6]], errors: &mut [[i8; 8]]) {
    fastest!(kernel, toss(random, errors))
}
