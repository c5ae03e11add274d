//! Where requests go, from a base URL as people paste it.

use super::{join, mentions, split_before};
use crate::lookup::{hash, token};
use crate::strings::has;
use crate::{Api, Text};

/// One model at one address.
#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    /// The URL to post to. It is relative if the base URL was.
    pub url: String,
    /// A short, stable hash of the format, host, path and model.
    pub provider: Text,
    /// Names the provider's known deviations: `openai`, `mistral`, `gemini`, `deepseek`, `groq` or
    /// `openrouter`. Empty for what most servers accept.
    pub dialect: Text,
}

/// Each format's name and path, in the order of [`Api`].
const FORMATS: [(&str, &str); 3] =
    [("responses", "/responses"), ("chat", "/chat/completions"), ("messages", "/messages")];

/// Known domains: their dialect, and the base path if only the host is given.
const VENDORS: [(&str, &str, &str); 8] = [
    ("openai.com", "openai", "/v1"),
    ("openai.azure.com", "openai", "/openai/v1"),
    ("anthropic.com", "", "/v1"),
    ("mistral.ai", "mistral", "/v1"),
    ("generativelanguage.googleapis.com", "gemini", "/v1beta/openai"),
    ("deepseek.com", "deepseek", ""),
    ("groq.com", "groq", "/openai/v1"),
    ("openrouter.ai", "openrouter", "/api/v1"),
];

impl Endpoint {
    /// With no `base_url`, the endpoint is that of the format's own vendor.
    ///
    /// The error says what is wrong with the URL, and does not quote it: it may hold a key.
    pub fn resolve(api: Api, base_url: Option<&str>, model: &str) -> Result<Endpoint, String> {
        let vendor_url = if api == Api::Messages { "api.anthropic.com" } else { "api.openai.com" };
        let pasted = unpad(base_url.unwrap_or(vendor_url));
        let pasted = split_before(pasted, b'#').0;
        let (address, query) = split_before(pasted, b'?');
        let (scheme, authority, mut path) =
            split_address(address).map_err(|problem| join(&["baseUrl ", problem]))?;

        while let Some(rest) = strip_suffix(path, "/") {
            path = rest;
        }
        for (index, (name, suffix)) in FORMATS.into_iter().enumerate() {
            match strip_suffix(path, suffix) {
                Some(base) if index == api as usize => path = base,
                Some(_) => {
                    let advice = "\", or end baseUrl before that";
                    return Err(join(&[
                        "baseUrl ends in ",
                        suffix,
                        ", another format's path. Set api to \"",
                        name,
                        advice,
                    ]));
                }
                None => {}
            }
        }
        let vendor = VENDORS.iter().find(|vendor| is_under(authority, vendor.0));
        if let (Some(vendor), "") = (vendor, path) {
            path = vendor.2;
        }
        let (authority, suffix) = (authority.to_ascii_lowercase(), FORMATS[api as usize].1);
        let provider = [&authority, path, suffix, model].into_iter().fold(0, hash);
        Ok(Endpoint {
            url: join(&[scheme, &authority, path, suffix, if query == "?" { "" } else { query }]),
            provider: token(provider).into(),
            dialect: vendor.map_or_else(|| dialect_of_model(model), |vendor| vendor.1).into(),
        })
    }

    /// The URL without its query, which may hold a key.
    pub fn shown_url(&self) -> &str {
        split_before(&self.url, b'?').0
    }
}

/// The headers of a request, with lower-case names. There are as few as can be, since a browser asks
/// the server's leave for each.
pub fn headers(
    api: Api,
    endpoint: &Endpoint,
    api_key: Option<&str>,
    in_browser: bool,
) -> Vec<(String, String)> {
    let authority = split_address(endpoint.shown_url()).map_or("", |address| address.1);
    let key = unpad(api_key.unwrap_or(""));
    let mut headers = Vec::new();
    let mut add = |name: &str, value: &[&str]| headers.push((join(&[name]), join(value)));
    add("content-type", &["application/json"]);
    if api == Api::Messages {
        add("anthropic-version", &["2023-06-01"]);
        if in_browser && (!key.is_empty() || is_under(authority, "anthropic.com")) {
            add("anthropic-dangerous-direct-browser-access", &["true"]);
        }
    }
    match api {
        _ if key.is_empty() => {}
        Api::Messages if !is_under(authority, "openrouter.ai") => add("x-api-key", &[key]),
        // Azure takes its keys in a header of its own, and Entra's tokens (JWTs) in the usual one.
        _ if is_under(authority, "azure.com") && !key.starts_with("eyJ") => add("api-key", &[key]),
        _ => add("authorization", &["Bearer ", key]),
    }
    headers
}

/// `text` without what comes along when it is copied from a page or a file.
fn unpad(mut text: &str) -> &str {
    const PADDING: [&str; 9] = [" ", "\t", "\r", "\n", "\"", "'", "\u{A0}", "\u{200B}", "\u{FEFF}"];
    while let Some(rest) =
        PADDING.iter().find_map(|mark| strip_suffix(text, mark).or(text.strip_prefix(mark)))
    {
        text = rest;
    }
    text
}

/// The scheme with its slashes, the host with its port, and the path. A relative URL is only a path.
fn split_address(address: &str) -> Result<(&str, &str, &str), &'static str> {
    if address.is_empty() {
        return Err("is empty. Leave it out to use the format's own vendor");
    }
    if address.bytes().any(|byte| byte <= b' ' || b"\\<>{}".contains(&byte)) {
        return Err("has a space, a backslash or a placeholder in it");
    }
    let given = ["https://", "http://", "//"].into_iter().find(|scheme| starts_with(address, scheme));
    let (authority, path) = split_before(&address[given.map_or(0, str::len)..], b'/');
    if has(authority, b'@') {
        return Err("has a user name or password in it. Pass them in apiKey or headers");
    }
    let (host, port) = split_port(authority);
    let is_name = !has(host, b'.') && port.is_empty() && !is_local(host);
    if given.is_none() && (is_name || host.starts_with('.')) {
        return Ok(("", "", address));
    }
    if host.is_empty() || port == ":" || !port.bytes().skip(1).all(|byte| byte.is_ascii_digit()) {
        return Err("is not an http or https URL, such as https://example.com/v1");
    }
    let is_plain = is_local(host) || !has(host, b'.');
    Ok((given.unwrap_or(if is_plain { "http://" } else { "https://" }), authority, path))
}

/// The host, and the port with its colon.
fn split_port(authority: &str) -> (&str, &str) {
    let after_ipv6 = split_before(authority, b']').1;
    let port = split_before(if after_ipv6.is_empty() { authority } else { after_ipv6 }, b':').1;
    authority.split_at(authority.len() - port.len())
}

/// Whether the host is on this machine or its own network, where servers seldom have TLS.
fn is_local(host: &str) -> bool {
    let is_number = host.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let is_private = ["127.", "10.", "192.168.", "0."].into_iter().any(|start| starts_with(host, start));
    (is_number && is_private)
        || ["localhost", "local", "internal"].into_iter().any(|name| is_under(host, name))
}

fn is_under(authority: &str, domain: &str) -> bool {
    strip_suffix(split_port(authority).0, domain)
        .is_some_and(|start| start.is_empty() || start.ends_with('.'))
}

/// Behind a proxy, only the model's name tells whose rules apply.
fn dialect_of_model(model: &str) -> &'static str {
    let is_gpt = starts_with(model, "gpt-") && !starts_with(model, "gpt-oss");
    if is_gpt || matches!(model.as_bytes(), [b'o', b'1'..=b'9', ..]) {
        "openai"
    } else if mentions(model, "stral|mixtral|pixtral") {
        "mistral"
    } else if mentions(model, "gemini") {
        "gemini"
    } else if starts_with(model, "deepseek") {
        "deepseek"
    } else {
        ""
    }
}

fn starts_with(text: &str, start: &str) -> bool {
    text.get(..start.len()).is_some_and(|text| text.eq_ignore_ascii_case(start))
}

fn strip_suffix<'a>(text: &'a str, suffix: &str) -> Option<&'a str> {
    let (start, end) = text.split_at_checked(text.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(start)
}
