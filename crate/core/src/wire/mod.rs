//! The wire formats.
