//! A response's tool calls. The host's run in parallel, agent tools in call order, and each gets exactly
//! one output.

use std::sync::Arc;

use super::jobs::JobKind;
use super::{Engine, Errand, Work};
use crate::config::{AgentTool, NeedsApproval, Tool};
use crate::cut::{abridge, first_bytes};
use crate::event::EventKind;
use crate::gather::Gather;
use crate::host::ToolCall;
use crate::item::{Item, ItemKind, Part};
use crate::json::JsonValue;
use crate::schema;
use crate::state::Stage;
use crate::text::Text;

const OUTCOME_UNKNOWN: &str = "A restart cut this call off, and its outcome is unknown. Check whether it took effect before you repeat it.";

/// The arguments of a call, if they are whole and an object.
fn arguments_of(call: &Item) -> Result<JsonValue, String> {
    if call.failed {
        return Err("The arguments were cut off, so the call did not run. Send a shorter call.".into());
    }
    match JsonValue::parse(&call.text.decode()) {
        Ok(arguments) if arguments.view().is_object() => Ok(arguments),
        Ok(_) => Err("Invalid arguments: they must be a JSON object.".into()),
        Err(error) => Err(fill!("Invalid arguments: they are not JSON ({}).", error)),
    }
}

fn id_and_name(call: &Item) -> (Text, Text) {
    (call.call_id.clone().unwrap_or_default(), call.name.clone().unwrap_or_default())
}

impl Engine {
    /// The call and how far it has come, if it has no output yet.
    pub(super) fn open_call(&self, index: usize, call: u32) -> Option<(Arc<Item>, Stage)> {
        let call = self.turn(index)?.calls.get(call as usize)?;
        call.output.is_none().then(|| (call.item.clone(), call.stage))
    }

    fn agent_tool(&self, call: &Item) -> Option<AgentTool> {
        self.config.agent_tools.find(call.name.as_ref()?.escaped())
    }

    /// Takes one step with the open calls. Says whether anything changed.
    #[inline(never)]
    pub(super) fn step_calls(&mut self, index: usize) -> bool {
        let count = self.turn(index).map_or(0, |turn| turn.calls.len() as u32);
        if self.live[index].open_host_calls.is_none() {
            let is_for_host = |call: &u32| {
                self.open_call(index, *call).is_some_and(|(item, _)| self.agent_tool(&item).is_none())
            };
            let calls: Vec<u32> = (0..count).filter(is_for_host).gather();
            self.live[index].open_host_calls = Some(calls.len() as u32);
            for call in calls {
                self.dispatch_call(index, call, None);
            }
            return true;
        }
        if self.turn(index).is_some_and(|turn| turn.wait.is_some()) {
            return self.step_wait(index);
        }
        for call in self.live[index].next_agent_call..count {
            self.live[index].next_agent_call = call;
            let Some((item, _)) = self.open_call(index, call) else { continue };
            let Some(tool) = self.agent_tool(&item) else { continue };
            if !self.keep_slot(index) {
                return false;
            }
            self.run_agent_tool(index, call, &item, tool);
            return true;
        }
        self.live[index].next_agent_call = count;
        false
    }

    #[inline(never)]
    fn run_agent_tool(&mut self, index: usize, call: u32, item: &Item, tool: AgentTool) {
        let output = arguments_of(item).and_then(|arguments| {
            self.record_start(index, call, item, &arguments);
            crate::agent_tools::run(self, index, call, tool, &arguments)
        });
        match output {
            Ok(Some(output)) => self.answer_call(index, call, output.into(), false),
            // A wait, which gets its output later.
            Ok(None) => {}
            Err(problem) => self.fail_call(index, call, &problem),
        }
    }

    fn record_start(&mut self, index: usize, call: u32, item: &Item, arguments: &JsonValue) {
        let (call_id, tool) = id_and_name(item);
        self.record(index, EventKind::ToolStarted { call, call_id, tool, arguments: arguments.clone() });
    }

    /// Moves a call to one of the host's tools on: to screening, to approval or to its run.
    /// `needs_approval` is the host's word, once it has given one.
    pub(super) fn dispatch_call(&mut self, index: usize, call: u32, needs_approval: Option<bool>) {
        let Some((item, stage)) = self.open_call(index, call) else { return };
        if stage == Stage::AwaitingApproval {
            return;
        }
        let config = self.config.clone();
        let (call_id, name) = id_and_name(&item);
        let tool = config.tools.iter().find(|tool| &*tool.name == name.escaped());
        let checked = self.check_call(index, &item, tool);
        let (tool, order) = match (stage, checked) {
            (Stage::Started, Ok((tool, order))) if tool.read_only == Some(true) => (tool, order),
            (Stage::Started, _) => return self.fail_call(index, call, OUTCOME_UNKNOWN),
            (_, Ok(checked)) => checked,
            (_, Err(problem)) => return self.fail_call(index, call, &problem),
        };
        if stage == Stage::New && !self.state().tools_approved_for_session.contains(&name) {
            match (tool.approval, needs_approval) {
                (NeedsApproval::AskHost, None) => {
                    return self.start_job(index, JobKind::Call(call), Work::Errand(Errand::Screen(order)));
                }
                (NeedsApproval::Always, _) | (_, Some(true)) => {
                    let (id, arguments) =
                        (fill!("approval_{}", self.state().seq + 1).into(), order.arguments);
                    return self.record(
                        index,
                        EventKind::ApprovalRequested { id, call, call_id, tool: name, arguments },
                    );
                }
                _ => {}
            }
        }
        if stage != Stage::Started {
            self.record_start(index, call, &item, &order.arguments);
        }
        let run = Errand::Tool { call: order, timeout_ms: tool.timeout_ms };
        self.start_job(index, JobKind::Call(call), Work::Errand(run));
    }

    /// Rights are checked here, at the call, and not only by what was offered.
    #[inline(never)]
    fn check_call<'c>(
        &self,
        index: usize,
        call: &Item,
        tool: Option<&'c Tool>,
    ) -> Result<(&'c Tool, Box<ToolCall>), String> {
        let (call_id, name) = id_and_name(call);
        let grant = self.grant(index);
        let Some(tool) = tool else {
            return Err(fill!(
                "Unknown tool `{}`. Use only the tools on offer.",
                abridge(&name.decode(), 100)
            ));
        };
        if !grant.allows(&self.config, tool) {
            let remedy = if grant.may_spawn { "Give the work to a sub-agent, or do" } else { "Do" };
            let remedy = if grant.plan { "In plan mode, do" } else { remedy };
            return Err(fill!("The tool `{}` is not available to you. {} without it.", tool.name, remedy));
        }
        let arguments = arguments_of(call)?;
        if let Some(parameters) = tool.parameters.as_ref().filter(|_| !tool.host_validates) {
            schema::check(parameters.view(), arguments.view(), self.config.pattern_matches)
                .map_err(|problem| fill!("Invalid arguments: {}.", problem))?;
        }
        let (agent, read_only) = (self.agent(index).path.clone(), grant.is_read_only(&self.config));
        Ok((tool, Box::new(ToolCall { agent, name: tool.name.clone(), call_id, arguments, read_only })))
    }

    pub(super) fn fail_call(&mut self, index: usize, call: u32, problem: &str) {
        self.answer_call(index, call, problem.into(), true);
    }

    fn answer_call(&mut self, index: usize, call: u32, text: Text, failed: bool) {
        self.finish_call(index, call, vec![Part::Text { text }], failed);
    }

    /// Gives the call its output, cut to the limit.
    pub(super) fn finish_call(&mut self, index: usize, call: u32, mut parts: Vec<Part>, failed: bool) {
        let max = self.config.limits.max_tool_output_bytes;
        let mut room = max;
        for part in &mut parts {
            let Part::Text { text } = part else { continue };
            let mut bytes = text.escaped().len() as u64;
            if bytes > room {
                let whole = text.decode();
                bytes = whole.len() as u64;
                if bytes > room {
                    *text =
                        fill!("{}\n[The output was cut at {} bytes.]", first_bytes(&whole, room), max).into();
                }
            }
            room = room.saturating_sub(bytes);
        }
        let output = Item { failed, ..Item::with_parts(ItemKind::ToolOutput, parts) };
        match self.check_session_size(output.bytes()) {
            Err(full) if output.parts.is_some() => self.fail_call(index, call, &full.message.decode()),
            _ => self.record_output(index, call, output),
        }
    }

    pub(super) fn record_output(&mut self, index: usize, call: u32, output: Item) {
        let Some((item, _)) = self.open_call(index, call) else { return };
        let (call_id, tool) = id_and_name(&item);
        let is_for_host = self.agent_tool(&item).is_none();
        let item = Arc::new(Item { call_id: Some(call_id.clone()), ..output });
        self.record(index, EventKind::ToolFinished { call, call_id, tool, item });
        let is_last = self.turn(index).is_none_or(|turn| turn.open_calls == 0);
        let live = &mut self.live[index];
        if is_last {
            (live.open_host_calls, live.next_agent_call) = (None, 0);
        } else if let Some(open) = &mut live.open_host_calls {
            *open = open.saturating_sub(u32::from(is_for_host));
        }
    }
}
