//! Residues as bytes: each in exactly its prime's width, lowest bit first, and limb after limb.

use crate::kernel::Kernel;
use crate::{Basis, Error, Modulus, Poly, Result, bits};

/// The length of a packed polynomial of this degree whose primes' widths add up to `bits`.
pub fn packed_bytes(degree: usize, bits: u32) -> usize {
    (degree / 8).saturating_mul(bits as usize)
}

/// The length of `count` packed residues.
pub fn packed_residue_bytes(count: usize, modulus: Modulus) -> usize {
    (count * modulus.bits() as usize).div_ceil(8)
}

/// Packs any number of residues. Zeros fill the last byte.
pub fn pack_residues(mut residues: Vec<u64>, modulus: Modulus) -> Vec<u8> {
    let count = residues.len();
    residues.resize(count.next_multiple_of(8), 0);
    let mut bytes = Vec::with_capacity(packed_residue_bytes(residues.len(), modulus));
    bits::pack(Kernel::detect(), &residues, modulus.bits() as usize, &mut bytes);
    bytes.truncate(packed_residue_bytes(count, modulus));
    bytes
}

/// Reads `count` public residues, and refuses any bytes but those that [`pack_residues`] gives.
pub fn unpack_residues(bytes: &[u8], modulus: Modulus, count: usize) -> Result<Vec<u64>> {
    let expected = packed_residue_bytes(count, modulus);
    if bytes.len() != expected {
        return Err(Error::Length { expected, found: bytes.len() });
    }
    let (mut padded, mut residues) = (bytes.to_vec(), vec![0; count.next_multiple_of(8)]);
    padded.resize(packed_residue_bytes(residues.len(), modulus), 0);
    bits::unpack(Kernel::detect(), &padded, modulus.bits() as usize, &mut residues);
    Kernel::detect().check_reduced(modulus, &residues)?;
    if residues.drain(count..).all(|filler| filler == 0) {
        Ok(residues)
    } else {
        Err(Error::Unreduced)
    }
}

impl Basis {
    /// The length of a packed polynomial.
    pub fn packed_bytes(&self) -> usize {
        packed_bytes(self.degree(), self.moduli().map(|modulus| modulus.bits()).sum())
    }
}

impl<F> Poly<F> {
    /// Appends [`Basis::packed_bytes`] bytes to `out`.
    pub fn pack(&self, out: &mut Vec<u8>) {
        out.reserve(self.basis().packed_bytes());
        for (modulus, limb) in self.basis().moduli().zip(self.limbs()) {
            bits::pack(self.basis().kernel(), limb, modulus.bits() as usize, out);
        }
    }

    /// Reads what [`Self::pack`] wrote, as a public polynomial. Every polynomial has one encoding:
    /// other lengths and unreduced residues are refused.
    pub fn unpack(basis: &Basis, mut bytes: &[u8]) -> Result<Self> {
        if bytes.len() != basis.packed_bytes() {
            return Err(Error::Length { expected: basis.packed_bytes(), found: bytes.len() });
        }
        let mut poly = Self::dirty(basis, false);
        for (field, limb) in poly.limbs_mut() {
            let width = field.modulus().bits();
            let own;
            (own, bytes) = bytes.split_at(packed_bytes(limb.len(), width));
            bits::unpack(basis.kernel(), own, width as usize, limb);
            field.check_reduced(limb)?;
        }
        Ok(poly)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_residues_has_one_encoding() {
        for (modulus, count) in [(65537, 0), (65537, 3), (40961, 8), ((1 << 49) - 81, 101)] {
            let residues: Vec<u64> = (0..count as u64).map(|i| (modulus - 1) / (i + 1)).collect();
            let modulus = Modulus::new(modulus).unwrap();
            let bytes = pack_residues(residues.clone(), modulus);
            assert_eq!(unpack_residues(&bytes, modulus, count).unwrap(), residues);
            assert!(unpack_residues(&[&bytes[..], &[0]].concat(), modulus, count).is_err());
            assert!(unpack_residues(&bytes, modulus, count + 1).is_err());
        }
        let modulus = Modulus::new(65537).unwrap();
        assert_eq!(pack_residues(vec![65536, 3], modulus), [0, 0, 7, 0, 0]);
        assert!(unpack_residues(&[1, 0, 1], modulus, 1).is_err());
        assert!(unpack_residues(&[0, 0, 2], modulus, 1).is_err());
    }
}
