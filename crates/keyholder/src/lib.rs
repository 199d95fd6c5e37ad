//! The key-holding logic of PREFHE, free of I/O.
