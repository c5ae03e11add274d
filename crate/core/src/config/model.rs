//! Models, and what it takes to call one.

use std::fmt;

use crate::json::ObjectReader;
use crate::name::Name;
use crate::profile::Api;

/// A model at an endpoint.
#[derive(Clone, Debug)]
pub struct Model {
    /// The wire format.
    pub api: Api,
    /// The name that the endpoint knows it by.
    pub name: Name,
    /// Ends before `/responses`, `/chat/completions` or `/messages`. Unset: the format's own vendor.
    pub base_url: Option<Name>,
    /// Sent with each request, unless [`Host::admit`](crate::Host::admit) gives others.
    pub credentials: Credentials,
    /// In tokens. Transcripts are compacted at 90% of it.
    pub context_window: u64,
    /// The cap on one response.
    pub max_output_tokens: Option<u64>,
    /// How hard the model should think.
    pub reasoning_effort: Option<Name>,
    /// The provider's service tier.
    pub service_tier: Option<Name>,
}

impl Model {
    /// A model with no key, and a context window of 272,000 tokens.
    pub fn new(api: Api, name: &str) -> Model {
        Model {
            api,
            name: name.into(),
            base_url: None,
            credentials: Credentials::default(),
            context_window: 272_000,
            max_output_tokens: None,
            reasoning_effort: None,
            service_tier: None,
        }
    }
}

/// A key and extra headers. They are never recorded, and are blanked out of error messages.
#[derive(Clone, Default)]
pub struct Credentials {
    /// Sent in the header that the wire format uses.
    pub api_key: Option<Name>,
    /// Added to the format's own headers, or put in their place.
    pub headers: Vec<(Name, Name)>,
}

impl fmt::Debug for Credentials {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Credentials").finish_non_exhaustive()
    }
}

impl Credentials {
    /// Reads `{apiKey?, headers?}`.
    pub fn from_json(json: &str) -> Result<Credentials, String> {
        let mut object = ObjectReader::parse(json)?;
        let credentials = Credentials::read(&mut object);
        object.finish().map(|()| credentials)
    }

    pub(crate) fn read(object: &mut ObjectReader<'_>) -> Credentials {
        let headers = object.map("headers", |headers, name, value| match value.string() {
            Some(value) => Name::from(&*value),
            None => {
                headers.reject(name, "must be a string");
                Name::default()
            }
        });
        Credentials { api_key: object.name("apiKey"), headers }
    }

    /// The key without the space or line end that came with it from a file or a clipboard.
    pub(crate) fn key(&self) -> Option<&str> {
        let key = crate::strings::trimmed(self.api_key.as_deref()?);
        (!key.is_empty()).then_some(key)
    }

    /// Refuses what no header can carry, before a host's own error quotes it.
    pub(crate) fn check(&self) -> Result<(), String> {
        let fits = |value: &str| value.trim_ascii().bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\t'));
        let headers = self.headers.iter().map(|(name, value)| (&**name, &**value));
        match self.key().map(|key| ("apiKey", key)).into_iter().chain(headers).find(|(_, value)| !fits(value))
        {
            Some((name, _)) => Err(fill!("`{}` holds a line break or a character that is not ASCII", name)),
            None => Ok(()),
        }
    }
}
