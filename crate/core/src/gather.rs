//! `collect` for a `Vec`, in a quarter of the code.

pub(crate) trait Gather: Iterator + Sized {
    /// The standard `collect` is compiled anew for each iterator, with a size estimate and a first
    /// element that this leaves out.
    fn gather(self) -> Vec<Self::Item> {
        let mut all = Vec::new();
        for item in self {
            all.push(item);
        }
        all
    }
}

impl<I: Iterator> Gather for I {}
