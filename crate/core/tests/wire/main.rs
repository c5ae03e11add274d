//! The wire formats, through `ripieno::wire` alone.

mod chat;
mod endpoints;
mod failures;
mod fixtures;
mod framing;
mod limits;
mod messages;
mod properties;
mod reasoning;
mod requests;
mod responses;
mod support;
