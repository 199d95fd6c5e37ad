//! SPDZ.
