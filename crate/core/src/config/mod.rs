mod limits;
pub use limits::{Limits, OnFull, Retry};
