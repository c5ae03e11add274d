//! The tools with which models work other agents. Both sets are thin adapters on the engine.

mod definitions;

pub(crate) use definitions::define;

use crate::config::{AgentTool, ForkTurns};
use crate::cut::{abridge, count_chars};
use crate::engine::{Engine, SpawnOrder, interruption, mail, mail_from};
use crate::error::Error;
use crate::event::{Mail, MailKind};
use crate::gather::Gather;
use crate::item::{Item, ItemKind, Part};
use crate::json::ObjectReader;
use crate::json::{JsonValue, quote};
use crate::name::Name;
use crate::state::ROOT;
use crate::strings::{append, join, separated, split_before};
use crate::text::Text;

/// Carries out a call. The output is `None` for a wait, which the engine ends later; an error is for the model.
pub(crate) fn run(
    engine: &mut Engine,
    caller: usize,
    call: u32,
    tool: AgentTool,
    arguments: &JsonValue,
) -> Result<Option<String>, String> {
    if engine.grant(caller).review {
        return Err("Agent tools are not available during a review.".into());
    }
    let v1 = engine.config.is_v1();
    let arguments = ObjectReader::new(arguments.source());
    let invocation = Invocation { engine, caller, v1, arguments };
    match tool {
        AgentTool::WaitAgent => return invocation.wait(call),
        AgentTool::SpawnAgent => invocation.spawn(),
        AgentTool::SendMessage => invocation.send(MailKind::Message),
        AgentTool::FollowupTask | AgentTool::SendInput => invocation.send(MailKind::Task),
        AgentTool::ListAgents => invocation.list(),
        AgentTool::ReadResult => invocation.read_result(),
        AgentTool::InterruptAgent | AgentTool::CloseAgent | AgentTool::ResumeAgent => {
            invocation.control(tool)
        }
    }
    .map(Some)
}

struct Invocation<'a> {
    engine: &'a mut Engine,
    caller: usize,
    v1: bool,
    arguments: ObjectReader<'a>,
}

fn for_model(error: Error) -> String {
    error.message.decode().into_owned()
}

impl Invocation<'_> {
    /// Models often send an empty string for an argument that they mean to leave out.
    fn optional(&mut self, key: &str) -> Option<Name> {
        self.arguments.name(key).filter(|value| !value.is_empty())
    }

    fn setting(&mut self, key: &str, choices: &[&str]) -> Option<Name> {
        let value = self.optional(key)?;
        if !choices.contains(&&*value) {
            self.arguments.reject(key, &join(&["must be one of ", &separated(choices, ", ")]));
        }
        Some(value)
    }

    /// Ends the reading of arguments. Version 1 ignores those that it does not know.
    fn check_arguments(&mut self) -> Result<(), String> {
        let arguments = &mut self.arguments;
        let checked = if self.v1 { arguments.finish_ignoring_rest() } else { arguments.finish() };
        checked.map_err(|problem| fill!("Invalid arguments: {}.", abridge(&problem, 300)))
    }

    /// An id, a path, a path below the caller, or a nickname.
    fn resolve(&self, target: &str) -> Result<usize, String> {
        let state = self.engine.state();
        let below = || state.find(&join(&[&self.engine.agent(self.caller).path, "/", target]));
        let found = state.find(target).or_else(below).or_else(|| state.by_nickname.get(target));
        found.ok_or_else(|| {
            fill!("Agent `{}` was not found. Use what spawn_agent returned.", abridge(target, 200))
        })
    }

    /// The last argument to read.
    fn target(&mut self, key: &str) -> Result<usize, String> {
        let target = self.arguments.need(key, ObjectReader::name);
        self.check_arguments()?;
        self.resolve(&target)
    }

    fn require_child(&self, target: usize) -> Result<(), String> {
        let agent = self.engine.agent(target);
        if agent.parent == Some(self.caller) {
            return Ok(());
        }
        Err(fill!(
            "`{}` is not your own sub-agent, so its result does not come to you.",
            self.engine.address(target)
        ))
    }

    fn require_descendant(&self, target: usize) -> Result<(), String> {
        if self.engine.state().is_below(target, self.caller) {
            return Ok(());
        }
        Err(fill!(
            "`{}` is not one of your descendants, so you cannot control it.",
            self.engine.address(target)
        ))
    }

    /// `message`, or in version 1 `items`.
    fn content(&mut self) -> Item {
        let message = self.arguments.text("message").filter(|text| !text.decode().trim_ascii().is_empty());
        let items = if self.v1 { self.arguments.list("items").unwrap_or_default() } else { Vec::new() };
        if message.is_some() != items.is_empty() {
            let why = if self.v1 {
                "or `items` must be given and not be empty, but not both"
            } else {
                "must be given and not be empty"
            };
            self.arguments.reject("message", why);
        }
        let mut parts: Vec<Part> = message.map(|text| Part::Text { text }).into_iter().gather();
        for item in items {
            let fields = item.fields();
            let field = |key| fields.get(key).escaped();
            let image = || {
                let (media_type, data) = split_before(field("image_url")?.strip_prefix("data:")?, b',');
                let media_type = Text::from_escaped(media_type.strip_suffix(";base64")?);
                Some(Part::Image { data: Text::from_escaped(data.get(1..)?), media_type })
            };
            let text = match field("type") {
                Some("text") => field("text").map(Text::from_escaped),
                Some(kind @ ("mention" | "skill")) => {
                    let (name, path) = (field("name").unwrap_or(""), field("path").unwrap_or(""));
                    Some(Text::from_escaped(&fill!("[{}: {}]({})", kind, name, path)))
                }
                _ => None,
            };
            match text.map(|text| Part::Text { text }).or_else(image) {
                Some(part) => parts.push(part),
                None => self
                    .arguments
                    .reject("items", "can hold only text, mentions, skills and images as data: URLs"),
            }
        }
        Item::with_parts(ItemKind::Task, parts)
    }

    #[inline(never)]
    fn spawn(mut self) -> Result<String, String> {
        self.engine.check_depth(self.caller).map_err(for_model)?;
        let content = self.content();
        let mut order = SpawnOrder::default();
        if self.v1 {
            order.fork_turns = self
                .arguments
                .bool("fork_context")
                .map(|all| if all { ForkTurns::All } else { ForkTurns::None });
        } else {
            order.name = self.optional("task_name");
            order.fork_turns = ForkTurns::read(&mut self.arguments, "fork_turns");
        }
        if !self.engine.config.hide_spawn_settings {
            order.role = self.optional("agent_type");
            order.model = self.optional("model");
            order.reasoning_effort = self.setting("reasoning_effort", definitions::EFFORTS);
            order.service_tier = self.setting("service_tier", definitions::TIERS);
        }
        self.check_arguments()?;

        let Invocation { engine, caller, v1, .. } = self;
        let parent = engine.agent(caller);
        let task = Mail {
            from: Some(parent.path.clone()),
            trace: parent.task.trace.clone(),
            ..mail(MailKind::Task, content)
        };
        let spawned = engine.spawn(caller, task, &order).map_err(for_model)?;
        let agent = engine.agent(spawned.index);
        let mut output = join(&[r#"{"agent_id":"#, &quote(&agent.id)]);
        if !v1 {
            append(&mut output, &[r#","task_name":"#, &quote(&agent.path)]);
        }
        append(&mut output, &[r#","nickname":"#, &quote(agent.nickname.as_deref().unwrap_or_default())]);
        if !spawned.overridden.is_empty() {
            let lost = separated(&spawned.overridden, ", ");
            append(&mut output, &[r#","ignored":"Its role sets "#, &lost, r#", which cannot be changed.""#]);
        }
        if !v1 && engine.config.agent_tools.has(AgentTool::WaitAgent) {
            output.push_str(r#","next":"Call wait_agent to get the results.""#);
        }
        Ok(output + "}")
    }

    #[inline(never)]
    fn wait(mut self, call: u32) -> Result<Option<String>, String> {
        let names = self.arguments.names("targets").filter(|names| !names.is_empty());
        let any = self.v1 || self.arguments.choice("until", &["all", "any"]) == Some(1);
        let timeout_ms = self.arguments.count("timeout_ms");
        if self.v1 && names.is_none() {
            self.arguments.reject("targets", "must hold at least one agent id");
        }
        self.check_arguments()?;

        let (mut targets, mut gone) = (Vec::new(), Vec::new());
        for name in names.iter().flatten() {
            let found = self.resolve(name);
            let is_gone = |target: &usize| {
                let agent = self.engine.agent(*target);
                agent.closed.is_some() && agent.undelivered == 0
            };
            if self.v1 && found.as_ref().ok().is_none_or(is_gone) {
                gone.push(quote(&abridge(name, 200)) + r#":"not_found""#);
            } else {
                targets.push(found.and_then(|target| self.require_child(target).map(|()| target))?);
            }
        }
        // In version 1 `not_found` is final, and any final target ends the wait.
        if !gone.is_empty() {
            return Ok(Some(fill!(r#"{"status":{{}},"timed_out":false}"#, separated(&gone, ","))));
        }
        self.engine.start_wait(self.caller, call, names.map(|_| &targets[..]), any, timeout_ms);
        Ok(None)
    }

    fn send(mut self, kind: MailKind) -> Result<String, String> {
        let content = self.content();
        let interrupts = self.v1 && self.arguments.flag("interrupt");
        let target = self.target("target")?;
        if interrupts {
            self.require_descendant(target)?;
        }
        let Invocation { engine, caller, v1, .. } = self;
        if engine.agent(target).closed.is_some() {
            return Err(fill!("`{}` is closed. Call resume_agent first.", engine.address(target)));
        }
        if kind == MailKind::Task && (target == caller || engine.state().is_below(caller, target)) {
            return Err(
                "A task cannot go to yourself or to an ancestor, such as the root. Put it in your answer."
                    .into(),
            );
        }
        let is_read_only = |agent| engine.grant(agent).is_read_only(&engine.config);
        if kind == MailKind::Task && is_read_only(caller) && !is_read_only(target) {
            return Err("You are read-only, so you cannot give a task to an agent that is not.".into());
        }
        if interrupts {
            engine.abort_turn(target, &interruption("interrupted by new input"));
        }
        let id = fill!("submission_{}", engine.state().seq);
        let letter = mail_from(engine.state(), caller, target, kind, content);
        engine.post(target, Mail { submission_id: v1.then(|| id.as_str().into()), ..letter });
        Ok(match kind {
            _ if v1 => fill!(r#"{"submission_id":"{}"}"#, id),
            MailKind::Task => "The task is queued. Its result goes to that agent's parent.".into(),
            _ => "The message is queued.".into(),
        })
    }

    #[inline(never)]
    fn list(mut self) -> Result<String, String> {
        let prefix = self.optional("path_prefix");
        self.check_arguments()?;
        let top = prefix.map_or(Ok(ROOT), |prefix| self.resolve(&prefix))?;
        let mut by_path: Vec<usize> = Vec::new();
        for index in self.engine.state().subtree(top) {
            let path = &self.engine.agent(index).path;
            by_path.insert(by_path.partition_point(|listed| self.engine.agent(*listed).path < *path), index);
        }
        let rows: Vec<String> = by_path.into_iter().map(|index| self.engine.describe_agent(index)).gather();
        Ok(fill!(r#"{"agents":[{}]}"#, separated(&rows, ",")))
    }

    #[inline(never)]
    fn read_result(mut self) -> Result<String, String> {
        let offset = self.arguments.count("offset").unwrap_or(0);
        let target = self.target("target")?;
        self.require_child(target)?;
        let agent = self.engine.agent(target);
        let result =
            agent.last_result.text().filter(|_| agent.task.reports_to_parent && agent.undelivered == 0);
        let result = result
            .ok_or("That agent has no result to read on in. If it is at work, call wait_agent.")?
            .decode();
        let page = self.engine.page(target, &result, offset, self.engine.config.limits.max_result_chars);
        if page.is_empty() {
            return Err(fill!("The result has only {} characters.", count_chars(&result)));
        }
        Ok(page)
    }

    #[inline(never)]
    fn control(mut self, tool: AgentTool) -> Result<String, String> {
        let target = self.target(if self.v1 && tool == AgentTool::ResumeAgent { "id" } else { "target" })?;
        self.require_descendant(target)?;
        let engine = self.engine;
        let previous = engine.bare_status(target);
        match tool {
            AgentTool::InterruptAgent => engine.interrupt(target, &interruption("interrupted")),
            AgentTool::CloseAgent => engine.close(target),
            _ => {
                if let Some(parent) =
                    engine.agent(target).parent.filter(|parent| engine.agent(*parent).closed.is_some())
                {
                    return Err(fill!(
                        "Its parent is closed too. Resume `{}` instead.",
                        engine.address(parent)
                    ));
                }
                engine.reopen(target);
                return Ok(fill!(r#"{"status":{}}"#, engine.bare_status(target)));
            }
        }
        Ok(fill!(r#"{"previous_status":{}}"#, previous))
    }
}
