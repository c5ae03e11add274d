use ripieno::Api;
use ripieno::wire::{Endpoint, headers};

fn resolve(api: Api, base_url: &str, model: &str) -> Endpoint {
    Endpoint::resolve(api, Some(base_url), model).unwrap()
}

#[test]
fn each_format_has_its_vendor() {
    for (api, url) in [
        (Api::Responses, "https://api.openai.com/v1/responses"),
        (Api::Chat, "https://api.openai.com/v1/chat/completions"),
        (Api::Messages, "https://api.anthropic.com/v1/messages"),
    ] {
        assert_eq!(Endpoint::resolve(api, None, "m").unwrap().url, url);
    }
}

#[test]
fn a_base_url_works_as_people_paste_it() {
    for (pasted, base) in [
        (" \u{FEFF}https://a.example/v1/\r\n", "https://a.example/v1"),
        ("\"HTTPS://A.example/V1//\"", "https://a.example/V1"),
        ("https://a.example/v1/chat/completions/#top?x", "https://a.example/v1"),
        ("https://a.example/v1/Chat/Completions?", "https://a.example/v1"),
        ("https://a.example", "https://a.example"),
        ("a.example:8443/v1", "https://a.example:8443/v1"),
        ("10.example.com/v1", "https://10.example.com/v1"),
        ("localhost/v1", "http://localhost/v1"),
        ("127.0.0.1:8080", "http://127.0.0.1:8080"),
        ("[::1]:8080/v1", "http://[::1]:8080/v1"),
        ("ollama:11434/v1", "http://ollama:11434/v1"),
        ("//a.example/v1", "//a.example/v1"),
        ("/", ""),
        ("/v1/", "/v1"),
        ("./api", "./api"),
        ("../@me/api", "../@me/api"),
        ("api/model", "api/model"),
        ("https://api.openai.com/", "https://api.openai.com/v1"),
        ("openrouter.ai", "https://openrouter.ai/api/v1"),
    ] {
        assert_eq!(resolve(Api::Chat, pasted, "m").url, format!("{base}/chat/completions"), "{pasted}");
    }
}

#[test]
fn a_query_stays_last_and_is_never_shown() {
    let endpoint = resolve(Api::Responses, "https://a.example/v1/?key=secret&to=/messages", "m");
    assert_eq!(endpoint.url, "https://a.example/v1/responses?key=secret&to=/messages");
    assert_eq!(endpoint.shown_url(), "https://a.example/v1/responses");
}

#[test]
fn a_url_that_cannot_work_is_refused_with_the_cause_and_no_secret() {
    for (pasted, cause) in [
        (" ", "is empty"),
        ("https://a.example/v1/messages?secret", "Set api to \"messages\""),
        ("https://me:secret@a.example/v1", "password"),
        ("me:secret@a.example", "password"),
        ("https://a.example/my secret", "a space"),
        ("https://{secret}.example/v1", "placeholder"),
        ("ws://a.example/secret", "not an http or https URL"),
        ("https:/a.example/secret", "not an http or https URL"),
        ("https://", "not an http or https URL"),
    ] {
        let error = Endpoint::resolve(Api::Chat, Some(pasted), "m").unwrap_err();
        assert!(error.contains(cause) && !error.contains("secret"), "{pasted}: {error}");
    }
}

#[test]
fn the_provider_changes_with_the_format_address_or_model_and_with_nothing_else() {
    let provider = resolve(Api::Chat, "https://a.example/v1", "m").provider;
    assert_eq!(provider.decode(), "jodf351sa", "journals hold this value");
    assert_eq!(resolve(Api::Chat, "A.example/v1/chat/completions?key=2", "m").provider, provider);
    for (api, url, model) in [
        (Api::Responses, "a.example/v1", "m"),
        (Api::Chat, "b.example/v1", "m"),
        (Api::Chat, "a.example/v2", "m"),
        (Api::Chat, "a.example/v1", "n"),
    ] {
        assert_ne!(resolve(api, url, model).provider, provider);
    }
}

#[test]
fn the_dialect_comes_from_the_host_or_else_the_model() {
    for (url, model, dialect) in [
        ("api.mistral.ai", "m", "mistral"),
        ("api.groq.com", "deepseek-r1", "groq"),
        ("openrouter.ai", "google/gemini-3-pro", "openrouter"),
        ("mine.openai.azure.com", "deployment", "openai"),
        ("/proxy", "gpt-5.5", "openai"),
        ("/proxy", "o3", "openai"),
        ("/proxy", "Devstral-Small", "mistral"),
        ("/proxy", "gemini-3-pro", "gemini"),
        ("/proxy", "deepseek-chat", "deepseek"),
        ("/proxy", "gpt-oss-20b", ""),
        ("notmistral.ai", "orca", ""),
    ] {
        assert_eq!(resolve(Api::Chat, url, model).dialect.decode(), dialect, "{url} {model}");
    }
}

#[test]
fn only_the_needed_headers_are_sent() {
    const VERSION: &str = "anthropic-version: 2023-06-01";
    const DIRECT: &str = "anthropic-dangerous-direct-browser-access: true";
    for (api, url, key, in_browser, expected) in [
        (Api::Chat, "/v1", None, true, &[][..]),
        (Api::Responses, "/v1", Some(" k\n"), true, &["authorization: Bearer k"]),
        (Api::Chat, "mine.openai.azure.com", Some("k"), false, &["api-key: k"]),
        (Api::Chat, "mine.openai.azure.com", Some("eyJk"), false, &["authorization: Bearer eyJk"]),
        (Api::Messages, "/v1", Some(""), true, &[VERSION]),
        (Api::Messages, "api.anthropic.com", Some("k"), false, &[VERSION, "x-api-key: k"]),
        (Api::Messages, "api.anthropic.com", Some("k"), true, &[VERSION, DIRECT, "x-api-key: k"]),
    ] {
        let headers = headers(api, &resolve(api, url, "m"), key, in_browser);
        let lines: Vec<_> = headers.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        assert_eq!(lines, [&["content-type: application/json"], expected].concat());
    }
}
