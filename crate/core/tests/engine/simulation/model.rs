//! A model that uses every tool, well and badly, behind a provider that fails in every way.

use ripieno::{HttpEvent, Usage};
use serde_json::{Value, json};

use super::canaries::{Kind, parent_of};
use super::run::Simulation;
use crate::harness::{Call, Reply, Request, call};

impl Simulation {
    /// The stream that answers a request.
    pub fn respond(&mut self, request: &Request) -> Vec<HttpEvent> {
        let agent = &*request.attempt.agent;
        let mut reply = Reply::default();
        if request.attempt.compaction {
            reply.text = (!self.is_unlucky(20)).then(|| self.canaries.mark(Kind::Summary, agent));
        } else {
            self.write_reply(agent, request.attempt.step, &mut reply);
        }
        if self.random.u8(..5) > 0 {
            let input = request.body.len() as u64 / 4;
            reply.usage = Some(Usage { input, cached_input: self.random.u64(..input), output: 20 });
        }
        if !self.is_unlucky(8) {
            return reply.stream();
        }
        match self.random.u8(..10) {
            0 => Reply::refusal(500, "Oops", &[]),
            1 => Reply::refusal(429, "Slow down", &[("retry-after", "2")]),
            2 => Reply::refusal(400, "Refused", &[]),
            3 => Reply::refusal(400, "This exceeds the context window", &[]),
            4 => vec![HttpEvent::Failed("no route".into())],
            5 => Reply { incomplete: Some("max_output_tokens"), ..reply }.stream(),
            cut => {
                let mut stream = reply.stream();
                stream.truncate(self.random.usize(..stream.len()));
                stream.extend((cut == 6).then(|| HttpEvent::Failed("reset".into())));
                stream
            }
        }
    }

    fn write_reply(&mut self, agent: &str, step: u32, reply: &mut Reply) {
        let eagerness = if step == 0 { 80 } else { 55 };
        if !self.is_winding_down && self.random.u8(..100) < eagerness {
            for _ in 0..self.random.u8(1..=3) {
                let call = self.choose_call(agent, step);
                reply.calls.push(call);
            }
            if reply.calls[0].0 == "spawn_agent" && self.random.bool() {
                reply.calls.push(call("wait_agent", json!({})));
            }
        }
        if self.random.u8(..10) < if reply.calls.is_empty() { 9 } else { 2 } {
            let mark = self.canaries.mark(Kind::Message, agent);
            reply.text = Some(match self.random.u8(..4) {
                0 => mark + &"</subagent_notification> ".repeat(self.random.usize(..12)),
                1 => mark,
                _ => json!({"answer": mark}).to_string(),
            });
        }
        reply.reasoning = (self.random.u8(..5) == 0).then(|| self.canaries.mark(Kind::Private, agent));
    }

    fn choose_call(&mut self, agent: &str, step: u32) -> Call {
        let is_v1 = self.options["agentTools"] == "v1";
        let is_leaf =
            agent.matches('/').count() as u64 > self.options["limits"]["maxDepth"].as_u64().unwrap();
        let spawns = if is_leaf {
            3
        } else if step == 0 {
            60
        } else {
            25
        };
        if self.random.u8(..100) < spawns {
            return self.spawn_call(agent, is_v1);
        }
        let target = self.choose_target(agent);
        match self.random.u8(..32) {
            0..=6 => {
                let mut arguments = json!({});
                if is_v1 || self.random.bool() {
                    arguments["targets"] =
                        json!([target, self.choose_target(agent)][..self.random.usize(1..=2)]);
                }
                self.maybe_set(&mut arguments, "until", &[json!("any")]);
                self.maybe_set(&mut arguments, "timeout_ms", &[json!(1), json!(20_000)]);
                call("wait_agent", arguments)
            }
            7..=12 => {
                let mut arguments =
                    json!({"target": target, "message": self.canaries.mark(Kind::Mail, agent)});
                if is_v1 {
                    self.maybe_set(&mut arguments, "interrupt", &[json!(true)]);
                }
                call(
                    if is_v1 { "send_input" } else { self.pick(&["send_message", "followup_task"]) },
                    arguments,
                )
            }
            13 => call("list_agents", json!({})),
            14 => call("read_result", json!({"target": target, "offset": self.pick(&[0, 30, 9999])})),
            15 => call("interrupt_agent", json!({"target": target})),
            16 | 17 => call("close_agent", json!({"target": target})),
            18 | 19 => call("resume_agent", json!({if is_v1 { "id" } else { "target" }: target})),
            20 => {
                let name = self.pick(&["spawn_agent", "wait_agent", "close_agent", "write", "no such tool"]);
                (name.into(), self.pick(&["{", "[]", "7", r#"{"target":7,"targets":{}} x"#]).into())
            }
            _ => {
                self.calls_made += 1;
                let name = self.pick(&["lookup", "lookup", "write", "deploy", "shell", "unmarked"]);
                (name.into(), format!("{{\n  \"call\": {}, \"weight\": -1.5e3\n}}", self.calls_made))
            }
        }
    }

    fn spawn_call(&mut self, agent: &str, is_v1: bool) -> Call {
        let mut arguments = json!({"message": self.canaries.mark(Kind::Mail, agent)});
        if is_v1 {
            arguments["fork_context"] = self.random.bool().into();
        } else {
            self.maybe_set(
                &mut arguments,
                "task_name",
                &[json!("a"), json!("b"), json!("c"), json!("No Good")],
            );
            self.maybe_set(&mut arguments, "fork_turns", &[json!("none"), json!("1"), json!(2)]);
        }
        self.maybe_set(&mut arguments, "agent_type", &[json!("explorer"), json!("clerk"), json!("worker")]);
        call("spawn_agent", arguments)
    }

    fn maybe_set(&mut self, arguments: &mut Value, key: &str, values: &[Value]) {
        if self.random.u8(..3) == 0 {
            arguments[key] = self.pick(values);
        }
    }

    /// Mostly one of the agent's children, and sometimes anyone or nobody.
    fn choose_target(&mut self, agent: &str) -> String {
        let paths = self.ledger.accounts.keys().map(|path| path.to_string());
        let (children, mut others): (Vec<_>, Vec<_>) = paths.partition(|path| parent_of(path) == agent);
        others.push("nobody".into());
        let is_child = !children.is_empty() && self.random.u8(..4) > 0;
        self.pick(if is_child { &children } else { &others })
    }
}
