//! Hushmath's daemons and their client.
