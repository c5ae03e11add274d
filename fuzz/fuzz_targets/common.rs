use std::sync::Arc;

use ripieno::wire::Body;
use ripieno::{Api, Item, Profile};

pub const APIS: [Api; 3] = [Api::Responses, Api::Chat, Api::Messages];

pub fn profile(api: Api, dialect: &str) -> Profile {
    Profile {
        api,
        model: "model".into(),
        provider: format!("{api:?}").into(),
        dialect: dialect.into(),
        max_output_tokens: None,
        reasoning_effort: None,
        service_tier: None,
        instructions: "".into(),
        tools: Vec::new(),
    }
}

/// The request for these items, which must be JSON.
pub fn request(profile: Profile, items: &[Item]) -> String {
    let items = items.iter().cloned().map(Arc::new).collect();
    let mut out = Vec::new();
    Body { profile: profile.into(), cache_key: "key".into(), inherited: Arc::new([]), items }
        .write_to(&mut out);
    let request = String::from_utf8(out).unwrap();
    serde_json::from_str::<serde::de::IgnoredAny>(&request).unwrap();
    request
}
