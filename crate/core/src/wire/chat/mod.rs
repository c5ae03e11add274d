//! OpenAI-compatible Chat Completions.

mod details;
mod request;
mod stream;

pub use request::write;
pub use stream::Stream;
