//! Anthropic's Messages.

mod request;
mod stream;

pub use request::write;
pub use stream::Stream;
