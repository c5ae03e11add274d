//! Options as JSON, the way the JavaScript API hands them over: each function there is `true` here.

use super::{AgentTool, AgentTools, Config, Credentials, ForkTurns, Limits, Model, NeedsApproval};
use super::{Prompts, Retry, Role, Tool};
use crate::error::{Error, ErrorCode};
use crate::gather::Gather;
use crate::item::{Item, ItemKind};
use crate::json::ObjectReader;
use crate::profile::Api;
use crate::words::Named;

impl Config {
    /// Reads the options of JavaScript's `createSession`. The flag says whether any of them is a
    /// function to ask before each request.
    pub fn from_json(json: &str) -> Result<(Config, bool), Error> {
        let invalid = |problem: String| Error::new(ErrorCode::InvalidConfig, &fill!("Option {}.", problem));
        let mut object = ObjectReader::parse(json).map_err(invalid)?;
        let read = read_config(&mut object);
        object.finish().map_err(invalid)?;
        Ok(read)
    }
}

fn read_config(object: &mut ObjectReader<'_>) -> (Config, bool) {
    let in_browser = object.flag("inBrowser");
    let mut asks = object.function("beforeRequest");
    let model = object.require("model").object("model", |model| read_model(model, in_browser, &mut asks));
    let mut config = Config::new(model.unwrap_or_else(|| Model::new(Api::Chat, "")));
    config.in_browser = in_browser;
    config.models = object.map("models", |map, key, value| {
        map.nested(key, value, |model| read_model(model, in_browser, &mut asks))
    });
    config.instructions = object.name("instructions");
    config.prompts = object.object("prompts", read_prompts).unwrap_or_default();
    let tools = object.map("tools", |map, name, value| map.nested(name, value, |tool| read_tool(name, tool)));
    config.tools = tools.into_iter().map(|(_, tool)| tool).gather();
    config.root_tools = object.names("rootTools");
    config.roles = object.map("roles", |map, name, value| map.nested(name, value, Role::read));
    config.agent_tools = read_agent_tools(object);
    config.proactive = object.choice("delegation", &["on_request", "proactive"]) == Some(1);
    config.hide_spawn_settings = object.flag("hideSpawnSettings");
    config.fork_turns = ForkTurns::read(object, "forkTurns").unwrap_or(config.fork_turns);
    config.limits = object.object("limits", Limits::read).unwrap_or_default();
    config.retry = object.object("retry", Retry::read).unwrap_or_default();
    object.each("history", &mut |message| config.history.push(read_message(message)));
    config.seed = object.count("seed");
    (config, asks)
}

fn read_model(object: &mut ObjectReader<'_>, in_browser: bool, asks: &mut bool) -> Model {
    let mut model = Model::new(object.one_of("api", Api::Chat), &object.need("name", ObjectReader::name));
    let asks_key = object.take_true("apiKey");
    *asks |= asks_key | object.take_true("headers");
    model.credentials = Credentials::read(object);
    let has_key = asks_key || model.credentials.key().is_some();
    if !object.flag("dangerouslyAllowBrowser") && in_browser && has_key {
        let why = "would show every visitor of this page the key. Call the model through a proxy, or set \
                   `dangerouslyAllowBrowser` if the key is the visitor's own";
        object.reject("apiKey", why);
    }
    object.function("fetch");
    model.base_url = object.name("baseUrl");
    model.context_window = object.count("contextWindow").unwrap_or(model.context_window);
    model.max_output_tokens = object.count("maxOutputTokens");
    model.reasoning_effort = object.name("reasoningEffort");
    model.service_tier = object.name("serviceTier");
    model
}

#[inline(never)]
fn read_prompts(object: &mut ObjectReader<'_>) -> Prompts {
    Prompts {
        root: object.name("root"),
        child: object.name("child"),
        delegation: object.name("delegation"),
        plan: object.name("plan"),
        review: object.name("review"),
        compaction: object.name("compaction"),
    }
}

#[inline(never)]
fn read_tool(name: &str, object: &mut ObjectReader<'_>) -> Tool {
    object.require("execute").function("execute");
    object.function("attach");
    let approval = match (object.flag("needsApproval"), object.flag("screens")) {
        (_, true) => NeedsApproval::AskHost,
        (true, false) => NeedsApproval::Always,
        (false, false) => NeedsApproval::Never,
    };
    Tool {
        name: name.into(),
        description: object.name("description").unwrap_or_default(),
        parameters: object.value("parameters"),
        host_validates: object.flag("hostValidates"),
        approval,
        read_only: object.bool("readOnly"),
        timeout_ms: object.count("timeoutMs"),
    }
}

fn read_agent_tools(object: &mut ObjectReader<'_>) -> AgentTools {
    let Some(value) = object.take("agentTools") else { return AgentTools::V2 };
    match value.source() {
        "\"v1\"" => return AgentTools::V1,
        "\"v2\"" => return AgentTools::V2,
        source if source == "false" || value.is_array() => {}
        _ => object.reject("agentTools", r#"must be "v1", "v2", a list of v2 names or false"#),
    }
    let mut tools = Vec::new();
    for name in value.elements() {
        match name.escaped().and_then(AgentTool::from_word).filter(|tool| AgentTools::V2.has(*tool)) {
            Some(tool) => tools.push(tool),
            None => object.reject("agentTools", &fill!("names {}, which is not a v2 tool", name.source())),
        }
    }
    AgentTools::Only(tools)
}

#[inline(never)]
fn read_message(object: &mut ObjectReader<'_>) -> Item {
    let role = object.require("role").choice("role", &["user", "assistant"]);
    let kind = if role == Some(1) { ItemKind::Answer } else { ItemKind::User };
    Item::new(kind, object.need("content", ObjectReader::text))
}
