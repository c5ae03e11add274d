//! Enums that are written as one of a few words.

/// An enum whose values each have a word.
pub(crate) trait Named: Copy + 'static {
    const VALUES: &'static [Self];
    const WORDS: &'static [&'static str];

    fn from_word(word: &str) -> Option<Self> {
        Self::WORDS.iter().position(|known| *known == word).map(|index| Self::VALUES[index])
    }
}

/// Declares such an enum. A table of words costs a fraction of the bytes that derived code does.
macro_rules! words {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename_all = "snake_case"))]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $crate::words::Named for $name {
            const VALUES: &'static [$name] = &[$($name::$variant),*];
            const WORDS: &'static [&'static str] = &[$($word),*];
        }

        impl $name {
            /// The word for it in JSON.
            pub fn as_str(self) -> &'static str {
                <$name as $crate::words::Named>::WORDS[self as usize]
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }
    };
}
