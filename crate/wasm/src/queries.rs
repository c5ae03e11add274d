//! Questions about the journal, the same for a session and for a replay.

use ripieno::{Error, ErrorCode, EventKind, Moment, Replay};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::outbox::outcome;
use crate::{SESSION, with_replay};

const PAGE_EVENTS: usize = 256;
const PAGE_BYTES: usize = 64 << 10;

fn with_journal<T>(look: &dyn Fn(&Replay) -> T) -> T {
    let live = SESSION.with_borrow(|session| Some(session.as_ref()?.read(|journal, _| look(journal))));
    live.unwrap_or_else(|| with_replay(|replay| look(replay)))
}

/// A session is only ever asked about its present.
fn at(seq: u32, look: &dyn Fn(Moment<'_>) -> String) -> String {
    if SESSION.with_borrow(Option::is_some) {
        return with_journal(&|journal| look(journal.latest()));
    }
    with_replay(|replay| look(replay.at(seq)))
}

/// The number of events.
#[wasm_bindgen]
pub fn last_seq() -> u32 {
    with_journal(&Replay::last_seq)
}

/// Answers `what`, as of event `seq`, with an outcome as JSON. Some questions are about one agent or tool,
/// which is the `detail`, and some about what came `after` an earlier event.
#[wasm_bindgen]
pub fn query(what: &str, seq: u32, detail: &str, after: u32) -> String {
    match what {
        "changes" => at(seq, &|moment| outcome(&Ok(moment.changes(after)))),
        "transcript" => at(seq, &|moment| outcome(&moment.transcript(detail))),
        "mailbox" => at(seq, &|moment| outcome(&moment.mailbox(detail))),
        "request" => outcome(&with_replay(|replay| replay.request(seq))),
        "nicknames" => outcome(&Ok(&ripieno::built_in_nicknames()[..])),
        "head_fields" => outcome(&Ok(ripieno::wire::HEAD_FIELDS)),
        "events" => with_journal(&|journal| {
            let events = journal.events().get(after as usize..seq as usize).unwrap_or_default();
            outcome(&Ok(&events[..events.len().min(PAGE_EVENTS)]))
        }),
        "tool_state" => with_journal(&|journal| {
            let written = journal.events().iter().filter_map(|event| match &event.kind {
                EventKind::ToolState { name, data } if &**name == detail => Some(data),
                _ => None,
            });
            outcome(&Ok(written.collect::<Vec<_>>()))
        }),
        _ => outcome::<()>(&Err(Error::new(ErrorCode::NotFound, what))),
    }
}

/// A page of the lines after the first `skipped`, up to the one that holds event `seq`.
#[wasm_bindgen]
pub fn lines(skipped: u32, seq: u32) -> String {
    with_journal(&|journal| {
        let mut page = String::new();
        for (_, line) in journal.lines_after(skipped).take_while(|(first, _)| *first <= seq) {
            page.push_str(if page.is_empty() { "" } else { "\n" });
            page.push_str(&line);
            if page.len() > PAGE_BYTES {
                break;
            }
        }
        page
    })
}
