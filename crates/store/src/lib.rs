//! Durable, checksummed job state for Hushmath's members.
