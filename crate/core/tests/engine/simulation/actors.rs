//! What the user and the host do, at random.

use futures::FutureExt;
use ripieno::{Admission, Error, ErrorCode, JsonValue, Part, RunRequest, SpawnRequest, Submission};
use serde_json::{Value, json};

use super::canaries::{Kind, marks_in};
use super::run::Simulation;
use crate::harness::{Pending, Promise, input, op};

/// A caller that waits. If its call succeeds, the mail with that mark must be in the store.
pub type Caller = Promise<Result<Option<usize>, Error>>;

impl Simulation {
    fn schema(&mut self) -> Option<JsonValue> {
        (self.random.u8(..6) == 0)
            .then(|| JsonValue::parse(r#"{"type":"object","required":["answer"]}"#).unwrap())
    }

    fn expect<T>(&mut self, call: impl Future<Output = Result<T, Error>> + 'static, text: &str) {
        let mark = marks_in(text).next();
        self.callers.push(Promise::new(call.map(move |result| result.map(|_| mark))));
    }

    pub fn start_run(&mut self) {
        let text = self.canaries.mark(Kind::Mail, "");
        let request = RunRequest { output: self.schema(), ..RunRequest::from(&*text) };
        self.expect(self.running.session.run(request), &text);
    }

    pub fn resume(&mut self) {
        self.expect(self.running.session.resume(), "");
    }

    fn submit(&mut self, agent: &str, op: Value, text: &str) {
        let submission = Submission::from_json(&json!({"op": op}).to_string()).unwrap();
        self.expect(self.running.session.submit(agent, submission), text);
    }

    pub fn decide(&mut self, id: &str) {
        let decision =
            self.pick(&["approved", "approved", "approved", "denied", "approved_for_session", "abort"]);
        self.submit("/root", json!({"type": "exec_approval", "id": id, "decision": decision}), "");
    }

    pub fn act_as_user(&mut self) {
        let paths: Vec<String> = self.state.agents.iter().map(|agent| agent.path.to_string()).collect();
        let (agent, session) = (self.pick(&paths), self.running.session.clone());
        let text = self.canaries.mark(Kind::Mail, "");
        match self.random.u8(..24) {
            0..=1 => self.start_run(),
            2..=7 => self.submit(&agent, input(&text), &text),
            8 => self.submit(&agent, json!({"type": "user_input", "text": text, "ifIdle": true}), ""),
            9..=10 => {
                let (author, wakes) = (self.pick(&paths), self.random.bool());
                let mail = json!({
                    "type": "inter_agent_communication", "author": author, "content": text, "triggerTurn": wakes,
                });
                self.submit(&agent, mail, &text);
            }
            11..=12 => self.submit(&agent, op("interrupt"), ""),
            13..=14 => self.submit(&agent, op("compact"), ""),
            15 => self.submit(&agent, json!({"type": "review", "text": text}), &text),
            16 => self.submit(&agent, json!({"type": "thread_rollback", "numTurns": 1}), ""),
            17 => {
                let (mode, model) = (self.pick(&["plan", "default"]), self.pick(&["scripted", "small"]));
                self.submit(&agent, json!({"type": "thread_settings", "mode": mode, "model": model}), "");
            }
            18 if agent != "/root" => self.submit(&agent, op("shutdown"), ""),
            18..=19 => self.expect(session.stop(&agent), ""),
            20 => self
                .expect(session.record_tool_state(&agent, "files", JsonValue::parse("[1.5]").unwrap()), ""),
            _ => {
                let request = SpawnRequest {
                    message: (*text).into(),
                    output: self.schema(),
                    ..SpawnRequest::default()
                };
                let path = session.spawn(request);
                self.expect(async move { session.result(&path.await?).await }, &text);
            }
        }
    }

    pub fn hear_from_callers(&mut self) {
        let (ledger, may_lose_store) = (&self.ledger, self.store_has_failed);
        self.callers.retain_mut(|caller| {
            let Some(result) = caller.take() else { return true };
            match result {
                Ok(mark) => {
                    assert!(mark.is_none_or(|mark| ledger.accepted.contains(&mark)), "input was lost")
                }
                Err(error) => {
                    assert!(error.code != ErrorCode::StoreError || may_lose_store, "{error}");
                    assert!(!error.message.decode().contains("inconsistent"), "{error}");
                }
            }
            false
        });
    }

    /// Moves one of the host's operations on.
    pub fn act_as_host(&mut self, index: usize) {
        let pending = self.world.pending.borrow_mut().remove(index);
        match pending {
            Pending::Timer(deadline, done) => {
                let _ = done.send(());
                self.world.advance_to(deadline);
            }
            Pending::Admit(_, done) if self.is_unlucky(300) => {
                drop(done.send(Admission::Denied("No.".into())))
            }
            Pending::Admit(_, done) => drop(done.send(Admission::Allowed(None))),
            Pending::Fetch(request, stream) => {
                let mut events = self.streams.remove(&request.seq).unwrap_or_else(|| self.respond(&request));
                let rest = events.split_off(if self.random.u8(..4) > 0 {
                    events.len()
                } else {
                    self.random.usize(..=events.len())
                });
                events.into_iter().for_each(|event| drop(stream.unbounded_send(event)));
                if !rest.is_empty() {
                    self.streams.insert(request.seq, rest);
                    self.world.pending.borrow_mut().push(Pending::Fetch(request, stream));
                }
            }
            Pending::Screen(_, done) if self.is_unlucky(10) => drop(done.send(Err("It threw.".into()))),
            Pending::Screen(_, done) => drop(done.send(Ok(self.random.bool()))),
            Pending::Tool(call, _) if self.is_unlucky(100) => drop(self.ledger.doomed.insert(call.agent)),
            Pending::Tool(call, done) => {
                let text = self.canaries.mark(Kind::Private, &call.agent);
                let _ = done.send(if self.is_unlucky(5) {
                    Err(text)
                } else {
                    Ok(vec![Part::Text { text: text.into() }])
                });
            }
            Pending::CheckOutput(_, done) if self.is_unlucky(5) => drop(done.send(Err("No good".into()))),
            Pending::CheckOutput(_, done) => drop(done.send(Ok(()))),
            Pending::Append(_, _, done) if self.is_unlucky(1000) => {
                self.store_has_failed = true;
                let _ = done.send(Err("the disk is full".into()));
            }
            Pending::Append(lines, stored, done) => {
                self.world.append(lines, stored).unwrap();
                let _ = done.send(Ok(()));
            }
        }
    }
}
