//! The agent tools as models see them. Every word here is paid for on every request.

use crate::config::{AgentTool, Config, ForkTurns};
use crate::gather::Gather;
use crate::json::{JsonValue, quote, to_json};
use crate::profile::ToolDefinition;
use crate::strings::{append, separated};
use crate::words::Named;

pub(super) const EFFORTS: &[&str] = &["none", "minimal", "low", "medium", "high", "xhigh", "max"];
pub(super) const TIERS: &[&str] = &["auto", "default", "flex", "priority"];

const TARGET: &str = r#""target":{"type":"string","description":"The agent's id or path."}"#;
const MESSAGE: &str = r#""message":{"type":"string"}"#;
const TIMEOUT: &str =
    r#""timeout_ms":{"type":"integer","description":"Leave out to wait as long as it takes."}"#;
const TARGETS: &str = r#""targets":{"type":"array","items":{"type":"string"}}"#;
const ITEMS: &str = r#""items":{"type":"array","description":"In place of message.","items":{"type":"object","properties":{"type":{"type":"string","enum":["text","image","mention","skill"]},"text":{"type":"string"},"image_url":{"type":"string"},"name":{"type":"string"},"path":{"type":"string"}}}}"#;

/// Adds the tools that an agent is offered. One that cannot spawn gets only those for its peers.
pub(crate) fn define(config: &Config, is_root: bool, may_spawn: bool, tools: &mut Vec<ToolDefinition>) {
    let v1 = config.is_v1();
    for &tool in AgentTool::VALUES.iter().filter(|tool| config.agent_tools.has(**tool)) {
        let is_for_peers =
            matches!(tool, AgentTool::SendMessage | AgentTool::FollowupTask | AgentTool::ListAgents);
        let has_use = may_spawn
            || (is_for_peers && !is_root)
            || (is_root && !config.agent_tools.has(AgentTool::SpawnAgent));
        if !has_use {
            continue;
        }
        let spawn;
        let (description, properties, required): (&str, &[&str], &str) = match tool {
            AgentTool::SpawnAgent => {
                spawn = (spawn_description(config), spawn_properties(config));
                (&spawn.0, &[&spawn.1], if v1 { "" } else { r#""message""# })
            }
            AgentTool::WaitAgent if v1 => (
                "Wait until any of these sub-agents has a result, and return it.",
                &[TARGETS, TIMEOUT],
                r#""targets""#,
            ),
            AgentTool::WaitAgent => (
                "Wait for your sub-agents and return their results. Needs no arguments.",
                &[TARGETS, r#""until":{"type":"string","enum":["all","any"]}"#, TIMEOUT],
                "",
            ),
            AgentTool::SendMessage => (
                "Leave a message for another agent. It starts no work.",
                &[TARGET, MESSAGE],
                r#""target","message""#,
            ),
            AgentTool::FollowupTask => {
                ("Give an existing agent a further task.", &[TARGET, MESSAGE], r#""target","message""#)
            }
            AgentTool::SendInput => (
                "Give an existing agent further input. With interrupt, it drops what it is doing.",
                &[TARGET, MESSAGE, ITEMS, r#""interrupt":{"type":"boolean"}"#],
                r#""target""#,
            ),
            AgentTool::ListAgents => {
                ("List the agents and their tasks.", &[r#""path_prefix":{"type":"string"}"#], "")
            }
            AgentTool::ReadResult => (
                "Read on in a result that was cut.",
                &[TARGET, r#""offset":{"type":"integer"}"#],
                r#""target""#,
            ),
            AgentTool::InterruptAgent => {
                ("End a sub-agent's task now. It can take another.", &[TARGET], r#""target""#)
            }
            AgentTool::CloseAgent => {
                ("Shut a sub-agent and its own sub-agents down.", &[TARGET], r#""target""#)
            }
            AgentTool::ResumeAgent if v1 => {
                ("Open a closed sub-agent again.", &[r#""id":{"type":"string"}"#], r#""id""#)
            }
            AgentTool::ResumeAgent => ("Open a closed sub-agent again.", &[TARGET], r#""target""#),
        };
        let schema = fill!(
            r#"{"type":"object","properties":{{}},"required":[{}]}"#,
            separated(properties, ","),
            required
        );
        if let Ok(parameters) = JsonValue::parse(&schema) {
            tools.push(ToolDefinition {
                name: tool.as_str().into(),
                description: description.into(),
                parameters,
            });
        }
    }
}

fn spawn_description(config: &Config) -> String {
    let mut text = String::from(
        "Start a sub-agent on a task. It works by itself, and only its final message comes back.",
    );
    if config.hide_spawn_settings {
        return text;
    }
    text.push_str(" Roles, for agent_type:");
    for (name, role) in &config.roles {
        append(&mut text, &["\n- ", name, ": ", role.description.as_deref().unwrap_or("No description.")]);
        let fork = role.fork_turns.map(fork_word);
        for (setting, value) in [
            ("model", role.model.as_deref()),
            ("reasoning_effort", role.reasoning_effort.as_deref()),
            ("service_tier", role.service_tier.as_deref()),
            ("fork_turns", fork.as_deref()),
        ] {
            if let Some(value) = value {
                append(&mut text, &[" Its ", setting, " is ", value, " and cannot be changed."]);
            }
        }
    }
    text
}

fn fork_word(turns: ForkTurns) -> String {
    match turns {
        ForkTurns::All => "all".into(),
        ForkTurns::None => "none".into(),
        ForkTurns::Last(turns) => to_json(&turns),
    }
}

fn spawn_properties(config: &Config) -> String {
    let mut json =
        String::from(r#""message":{"type":"string","description":"The task, complete in itself."},"#);
    if config.is_v1() {
        append(
            &mut json,
            &[ITEMS, r#","fork_context":{"type":"boolean","description":"Let it see this conversation."}"#],
        );
    } else {
        append(
            &mut json,
            &[
                r#""task_name":{"type":"string","description":"Optional."},"#,
                r#""fork_turns":{"type":"string","description":"Optional. How much of this conversation it sees: all, none or a number of turns. Default "#,
                &fork_word(config.fork_turns),
                r#"."}"#,
            ],
        );
    }
    if !config.hide_spawn_settings {
        let roles: Vec<&str> = config.roles.iter().map(|(name, _)| &**name).gather();
        let models = config.model_choices();
        for (name, choices) in [
            ("agent_type", &roles[..]),
            ("model", &models),
            ("reasoning_effort", EFFORTS),
            ("service_tier", TIERS),
        ] {
            let choices: Vec<String> = choices.iter().map(|choice| quote(choice)).gather();
            let advice =
                if name == "agent_type" { "" } else { r#""description":"Only if the user asks for it.","# };
            append(
                &mut json,
                &[
                    ",\"",
                    name,
                    r#"":{"type":"string","#,
                    advice,
                    r#""enum":["#,
                    &separated(&choices, ","),
                    "]}",
                ],
            );
        }
    }
    json
}
