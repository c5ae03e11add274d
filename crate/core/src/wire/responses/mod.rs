//! OpenAI's Responses.

mod request;
mod stream;

pub use request::write;
pub use stream::Stream;
