//! The journal: a session's events, as JSON Lines. `docs/durability.md` describes the format.

mod load;
mod read;

use std::sync::Arc;

use crate::digest::request_items;
use crate::error::{Error, ErrorCode};
use crate::event::{Event, EventKind};
use crate::gather::Gather;
use crate::json::{Json, JsonValue, into_string, write_json};
use crate::state::{Moment, ROOT, State};
use crate::view::RecordedRequest;
use crate::wire::Body;

/// The version of the format that this release writes.
pub const JOURNAL_VERSION: u64 = 1;

/// A journal, readable at any event. It calls no model and no tool.
///
/// ```
/// let mut replay = ripieno::Replay::default();
/// replay.load(r#"{"version":1,"events":[{"seq":1,"line":1,"time":0,"agent":"/root","type":"session_started","id":"s","seed":7}]}"#)?;
/// assert_eq!(replay.at(1).state().agents[0].path.as_ref(), "/root");
/// # Ok::<(), ripieno::Error>(())
/// ```
#[derive(Default)]
pub struct Replay {
    pub(crate) events: Vec<Arc<Event>>,
    pub(crate) state: State,
    /// A second fold that trails behind, so that looking back leaves `state` alone.
    past: Option<Box<State>>,
    lines_read: u32,
    /// A torn line that has not been followed by a good one yet.
    torn_line: Option<u32>,
}

impl Replay {
    /// Adds the next event, if it can follow the ones before it.
    pub fn push(&mut self, event: Event) -> Result<(), Error> {
        self.push_at(Arc::new(event), None).map_err(|why| self.misfit(why))
    }

    fn misfit(&self, why: &str) -> Error {
        invalid(&fill!("Event {} does not fit the journal: {}.", self.last_seq() + 1, why))
    }

    /// `index` is the agent's place, if the caller knows it.
    fn push_at(&mut self, event: Arc<Event>, index: Option<usize>) -> Result<(), &'static str> {
        let line = self.events.last().map_or(0, |last| last.line);
        if event.seq != self.last_seq() + 1 || !(line.max(1)..=line + 1).contains(&event.line) {
            return Err("it is out of sequence, so a line is missing, repeated or out of order");
        }
        if line == 0 && !matches!(event.kind, EventKind::SessionStarted { .. }) {
            return Err("a journal begins with `session_started`");
        }
        match index.filter(|_| !matches!(event.kind, EventKind::AgentSpawned(_))) {
            Some(index) => self.state.apply_to(index, &event)?,
            None => self.state.apply(&event)?,
        }
        self.events.push(event);
        Ok(())
    }

    /// The number of events.
    pub fn last_seq(&self) -> u32 {
        self.events.len() as u32
    }

    /// Every event. Event `seq` is at index `seq - 1`.
    pub fn events(&self) -> &[Arc<Event>] {
        &self.events
    }

    /// The session after its last event.
    pub fn latest(&self) -> Moment<'_> {
        Moment(&self.state)
    }

    /// The session just after event `seq`. Moving forward folds only the events in between.
    pub fn at(&mut self, seq: u32) -> Moment<'_> {
        if seq >= self.last_seq() {
            return self.latest();
        }
        self.past.take_if(|past| past.seq > seq);
        let past = self.past.get_or_insert_default();
        for event in &self.events[past.seq as usize..seq as usize] {
            // The same events have already been folded once.
            let _ = past.apply(event);
        }
        Moment(past)
    }

    /// The request that event `seq` started, or else the last one before it from the same agent.
    pub fn request(&mut self, seq: u32) -> Result<RecordedRequest, Error> {
        let events = self.events.get(..seq as usize).unwrap_or_default();
        let found = events.iter().rev().find_map(|event| match event.kind {
            EventKind::RequestStarted { profile, digest_bytes, .. }
                if event.agent == events.last()?.agent =>
            {
                Some((event.seq, event.agent.clone(), profile, digest_bytes))
            }
            _ => None,
        });
        let missing = || Error::new(ErrorCode::NotFound, "That event's agent had made no request by then.");
        let (seq, agent, profile, digest_bytes) = found.ok_or_else(missing)?;
        let state = self.at(seq).0;
        let body = state.body(state.require(&agent)?, profile, digest_bytes);
        let mut bytes = Vec::new();
        body.write_to(&mut bytes);
        let json = JsonValue::from(Json::scanned(&into_string(bytes)));
        Ok(RecordedRequest {
            seq,
            agent,
            items: body.inherited.iter().chain(&body.items).cloned().gather(),
            inherited: body.inherited.len() as u32,
            profile: body.profile,
            body: json,
        })
    }

    /// The journal's lines, without line ends.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.lines_after(0).map(|(_, line)| line)
    }

    /// The lines after the first `skipped`, each with the `seq` of its first event.
    pub fn lines_after(&self, skipped: u32) -> impl Iterator<Item = (u32, String)> {
        let start = self.events.partition_point(|event| event.line <= skipped);
        self.events[start..]
            .chunk_by(|a, b| a.line == b.line)
            .map(|events| (events[0].seq, write_line(events)))
    }
}

impl State {
    /// The request that agent `index` sends from this state.
    pub(crate) fn body(&self, index: usize, profile: u32, digest_bytes: Option<u64>) -> Body {
        let (inherited, items) = request_items(&self.agents[index].transcript, digest_bytes);
        let cache_key = (*self.agents[ROOT].id).into();
        Body { profile: self.profiles[profile as usize].clone(), cache_key, inherited, items }
    }
}

fn write_line(events: &[Arc<Event>]) -> String {
    let mut line = match events[0].seq {
        1 => fill!(r#"{"version":{},"events":"#, JOURNAL_VERSION).into_bytes(),
        _ => br#"{"events":"#.into(),
    };
    write_json(&mut line, events);
    line.push(b'}');
    into_string(line)
}

fn invalid(message: &str) -> Error {
    Error::new(ErrorCode::InvalidJournal, message)
}
