//! A turn's requests and calls.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use ripieno::{
    Api, Error, EventKind, Item, ItemKind, JsonValue, Outcome, Profile, Purpose, Refusal, Status, Text, Usage,
};

use super::{Teller, paired};
use crate::items::{Heard, json_in, text, tool_of, waited_for};
use crate::rollout::Record;

#[derive(Default)]
pub(super) struct Turn {
    is_compaction: bool,
    has_request: bool,
    /// The calls that have no output yet, with their numbers, by id.
    open_calls: BTreeMap<String, VecDeque<(u32, Arc<Item>)>>,
    /// Input that came between a call and its output, where no provider accepts it.
    held: Vec<Heard>,
    last_message: Option<Text>,
}

fn estimate(item: &Item) -> u64 {
    item.text.literal().len() as u64 / 4
}

fn id_and_tool(call: &Item) -> (Text, Text) {
    (call.call_id.clone().unwrap_or_default(), call.name.clone().unwrap_or_default())
}

impl Teller {
    /// Codex starts a turn and then reads its input. Ripieno's order is the reverse, so a turn begins
    /// only with the first record that needs one.
    pub(super) fn begin_turn(&mut self, index: usize, purpose: Purpose) -> &mut Turn {
        if self.agents[index].turn.is_none() {
            self.wake(index);
            self.emit(index, EventKind::TurnStarted { purpose });
            if purpose == Purpose::Task {
                self.emit(index, EventKind::StatusChanged { status: Status::Running });
            }
            self.turns_running += 1;
            let root = u64::from(index == 0 || self.agents[0].turn.is_some());
            self.most_children_running = self.most_children_running.max(self.turns_running - root);
        }
        let is_compaction = purpose == Purpose::Compaction;
        self.agents[index].turn.get_or_insert_with(|| Turn { is_compaction, ..Turn::default() })
    }

    pub(super) fn end_turn(&mut self, index: usize, outcome: Outcome, error: Option<Error>) {
        self.agents[index].expects_turn_end = false;
        self.settle(index);
        let Some(turn) = self.agents[index].turn.take() else { return };
        let ended = match (outcome, error.clone()) {
            (Outcome::Interrupted | Outcome::Shutdown, Some(error)) => EventKind::TurnAborted { error },
            (_, error) => EventKind::TurnCompleted { output: None, error },
        };
        self.emit(index, ended);
        if !turn.is_compaction {
            let status = match outcome {
                Outcome::Completed => Status::Completed(turn.last_message.clone()),
                Outcome::Errored => {
                    Status::Errored(error.clone().map(|error| error.message).unwrap_or_default())
                }
                Outcome::Interrupted => Status::Interrupted,
                Outcome::Shutdown => Status::Shutdown,
            };
            let finished = self.emit(index, EventKind::TaskFinished { outcome, error: error.clone() });
            self.emit(index, EventKind::StatusChanged { status });
            match &mut self.run {
                Some(run) if index == 0 => {
                    (run.text, run.error) = (turn.last_message.unwrap_or_default(), error)
                }
                _ => self.agents[index].unread.push_back((finished, outcome != Outcome::Interrupted)),
            }
        }
        self.turns_running -= 1;
        if let Some(run) = self.run.take_if(|_| self.turns_running == 0) {
            self.emit(0, EventKind::RunFinished { text: run.text, usage: run.usage, error: run.error });
        }
    }

    pub(super) fn input(&mut self, index: usize, heard: Heard) {
        let agent = &mut self.agents[index];
        agent.tokens = agent.tokens.saturating_add(estimate(&heard.item));
        match agent.turn.as_mut().filter(|turn| !turn.open_calls.is_empty()) {
            Some(turn) => turn.held.push(heard),
            None => self.hear(index, heard),
        }
    }

    /// Rollouts do not say when a request was sent. It was as soon as the record before its response was made.
    pub(super) fn send_next_request(&mut self, index: usize) {
        let agent = &self.agents[index];
        let is_ready = agent.turn.as_ref().is_some_and(|turn| turn.open_calls.is_empty());
        if let Some((_, Record::Response { usage, .. })) = agent.records.last()
            && is_ready
            && !agent.node.is_stand_in
        {
            self.send_request(index, *usage);
        }
    }

    fn send_request(&mut self, index: usize, usage: Option<Usage>) {
        let profile = self.agents[index].profile.unwrap_or_else(|| self.record_profile(index));
        let estimate = usage.map_or(self.agents[index].tokens, |usage| usage.input);
        self.begin_turn(index, Purpose::Task).has_request = true;
        self.emit(index, EventKind::RequestStarted { profile, estimate, digest_bytes: None });
    }

    fn record_profile(&mut self, index: usize) -> u32 {
        let agent = &self.agents[index];
        let profile = Profile {
            api: Api::Responses,
            model: agent.model.as_str().into(),
            provider: "codex".into(),
            dialect: Text::default(),
            max_output_tokens: None,
            reasoning_effort: agent.effort.as_deref().map(Text::from),
            service_tier: None,
            instructions: agent.node.thread.instructions.as_str().into(),
            tools: Vec::new(),
        };
        let next = self.profiles.len() as u32;
        let key = (agent.model.clone(), agent.effort.clone(), agent.node.thread.instructions.clone());
        let number = *self.profiles.entry(key).or_insert(next);
        if number == next {
            self.emit(index, EventKind::ProfileRecorded { profile: profile.into() });
        }
        *self.agents[index].profile.insert(number)
    }

    pub(super) fn response(&mut self, index: usize, mut items: Vec<Item>, counted: Option<Usage>) {
        let compacts = matches!(self.agents[index].records.last(), Some((_, Record::Compacted(_))));
        if !self.begin_turn(index, if compacts { Purpose::Compaction } else { Purpose::Task }).has_request {
            self.settle(index);
            self.send_request(index, counted);
        }
        let has_calls = items.iter().any(|item| item.kind == ItemKind::ToolCall);
        for item in items.iter_mut().filter(|item| has_calls && item.kind == ItemKind::Answer) {
            item.kind = ItemKind::Commentary;
        }
        let agent = &mut self.agents[index];
        let usage = counted.unwrap_or(Usage {
            input: agent.tokens,
            cached_input: 0,
            output: items.iter().map(estimate).sum(),
        });
        agent.tokens = usage.input.saturating_add(usage.output);
        let is_last = !has_calls && !compacts && !agent.expects_turn_end;
        let estimated = counted.is_none() || agent.node.is_stand_in;
        if let Some(run) = &mut self.run {
            run.usage.input = run.usage.input.saturating_add(usage.input);
            run.usage.cached_input = run.usage.cached_input.saturating_add(usage.cached_input);
            run.usage.output = run.usage.output.saturating_add(usage.output);
        }

        let items: Vec<Arc<Item>> = items.into_iter().map(Arc::new).collect();
        self.emit(index, EventKind::RequestFinished { usage, estimated, items: items.clone(), error: None });
        let turn = self.begin_turn(index, Purpose::Task);
        turn.has_request = false;
        turn.last_message = Item::message_in(&items).or(turn.last_message.take());
        for (number, call) in (0..).zip(items.into_iter().filter(|item| item.kind == ItemKind::ToolCall)) {
            self.start_call(index, number, call);
        }
        if is_last {
            self.end_turn(index, Outcome::Completed, None);
        }
    }

    fn start_call(&mut self, index: usize, number: u32, call: Arc<Item>) {
        let (call_id, tool) = id_and_tool(&call);
        let turn = self.begin_turn(index, Purpose::Task);
        turn.open_calls.entry(call_id.to_string()).or_default().push_back((number, call.clone()));
        if let Ok(arguments) =
            JsonValue::parse(&call.text.decode()).or_else(|_| JsonValue::parse(call.text.literal()))
        {
            self.emit(index, EventKind::ToolStarted { call: number, call_id, tool, arguments });
        }
        if tool_of(&call) == "wait_agent" {
            let path = |target| Some(self.path(*self.by_target.get(text(target))?));
            let arguments = json_in(&call);
            let targets =
                arguments["targets"].as_array().map(|targets| targets.iter().filter_map(path).collect());
            self.emit(index, EventKind::WaitStarted { call: number, targets, any: true, deadline: None });
        }
    }

    pub(super) fn output(&mut self, index: usize, output: Item) {
        let id = output.call_id.as_ref().map(Text::to_string).unwrap_or_default();
        let call = self.agents[index].turn.as_mut().and_then(|turn| {
            let same_id = turn.open_calls.get_mut(&id)?;
            if same_id.len() > 1 { same_id.pop_front() } else { turn.open_calls.remove(&id)?.pop_front() }
        });
        let Some((number, call)) = call else {
            self.stray_outputs += 1;
            return;
        };
        self.follow_agent_tool(index, &call, &output);
        self.finish_call(index, number, &call, output);
        if self.agents[index].turn.as_ref().is_some_and(|turn| turn.open_calls.is_empty()) {
            self.settle(index);
        }
    }

    /// What a call did to the tree, beyond what the other threads' files say.
    fn follow_agent_tool(&mut self, index: usize, call: &Item, output: &Item) {
        match &*tool_of(call) {
            "wait_agent" => {
                for (id, _) in waited_for(output) {
                    self.read_results(index, &id);
                }
            }
            "close_agent" if json_in(output).is_object() => {
                let arguments = json_in(call);
                let target = arguments["target"].as_str().unwrap_or(text(&arguments["id"]));
                if let Some(child) = self.read_results(index, target) {
                    self.close(child);
                    self.read_results(index, target);
                }
            }
            "resume_agent" if json_in(output).is_object() => {
                if let Some(&target) = self.by_target.get(text(&json_in(call)["id"])) {
                    self.wake(target);
                }
            }
            "spawn_agent" => {
                for (words, reason) in
                    [("thread limit reached", Refusal::Threads), ("depth limit reached", Refusal::Depth)]
                {
                    if output.text.literal().contains(words) {
                        self.emit(index, EventKind::SpawnRefused { reason, message: output.text.clone() });
                    }
                }
            }
            _ => {}
        }
    }

    fn finish_call(&mut self, index: usize, number: u32, call: &Item, output: Item) {
        let (call_id, tool) = id_and_tool(call);
        self.agents[index].tokens = self.agents[index].tokens.saturating_add(estimate(&output));
        self.emit(index, EventKind::ToolFinished { call: number, call_id, tool, item: output.into() });
    }

    /// Ends whatever is open in the turn, so that the next step can follow.
    fn settle(&mut self, index: usize) {
        let Some(turn) = &mut self.agents[index].turn else { return };
        let (calls, held) = (std::mem::take(&mut turn.open_calls), std::mem::take(&mut turn.held));
        if std::mem::take(&mut turn.has_request) {
            let error = Some(super::interrupted("The request was cut off."));
            self.emit(
                index,
                EventKind::RequestFinished {
                    usage: Usage::default(),
                    estimated: false,
                    items: Vec::new(),
                    error,
                },
            );
        }
        for (number, call) in calls.into_values().flatten() {
            let output = Item::new(ItemKind::ToolOutput, "[The rollout has no output for this call]");
            self.finish_call(index, number, &call, Item { call_id: call.call_id.clone(), ..output });
        }
        held.into_iter().for_each(|heard| self.hear(index, heard));
    }

    pub(super) fn compacted(&mut self, index: usize, items: Vec<Item>) {
        self.settle(index);
        let is_alone = self.begin_turn(index, Purpose::Compaction).is_compaction;
        self.agents[index].tokens = items.iter().map(estimate).sum();
        self.emit(index, EventKind::Compacted { items: paired(items) });
        if is_alone {
            // Codex compacts before it reads a turn's input, so its turn may only be beginning.
            let expects_turn_end = self.agents[index].expects_turn_end;
            self.end_turn(index, Outcome::Completed, None);
            self.agents[index].expects_turn_end = expects_turn_end;
        }
    }
}
