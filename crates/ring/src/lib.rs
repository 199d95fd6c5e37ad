//! RNS polynomial arithmetic for lattice cryptography, with SIMD kernels.
