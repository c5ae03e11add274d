//! Every text in a simulation carries a numbered mark such as `@17@`, so that a request shows whose words
//! it holds. This checks the bytes that a provider receives, and trusts nothing that the engine says.

use std::collections::HashMap;

use crate::harness::{Entry, Request};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A tool's output or a model's reasoning, which only its own agent may see.
    Private,
    /// A model's message, which may become a result or be forked.
    Message,
    /// A compaction's summary, which may be forked.
    Summary,
    /// Input, a task or mail.
    Mail,
}

#[derive(Default)]
pub struct Canaries(Vec<(Kind, String)>);

pub fn marks_in(text: &str) -> impl Iterator<Item = usize> {
    let closed = &text[..text.rfind('@').unwrap_or(0)];
    closed.split('@').skip(1).filter_map(|mark| mark.parse().ok())
}

pub fn is_at_or_below(agent: &str, ancestor: &str) -> bool {
    agent.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn parent_of(agent: &str) -> &str {
    agent.rsplit_once('/').map_or("", |(parent, _)| parent)
}

impl Canaries {
    pub fn mark(&mut self, kind: Kind, owner: &str) -> String {
        self.0.push((kind, owner.into()));
        format!("@{}@ and \"é\"\n", self.0.len() - 1)
    }

    /// `delivered` are the marks of the mail and the results that the agent should have by now.
    pub fn check(&self, request: &Request, delivered: &[usize]) {
        let agent = &*request.attempt.agent;
        let mut arrivals: HashMap<usize, u32> = HashMap::new();
        let mut tools: HashMap<&str, &str> = HashMap::new();
        for entry in &request.input {
            let (text, is_delivery) = match entry {
                Entry::User(text) => (text, !text.starts_with("Your earlier work")),
                Entry::Output { id, text } => (text, !matches!(tools[&**id], "read_result" | "list_agents")),
                Entry::Assistant(text) | Entry::Reasoning(text) => (text, false),
                Entry::Call { id, name, .. } => {
                    tools.insert(id, name);
                    continue;
                }
            };
            for mark in marks_in(text) {
                let (kind, owner) = &self.0[mark];
                let may_see = match kind {
                    Kind::Private => agent == owner,
                    Kind::Message => is_at_or_below(agent, owner) || agent == parent_of(owner),
                    Kind::Summary => is_at_or_below(agent, owner),
                    Kind::Mail => true,
                };
                assert!(may_see, "isolation: {agent} sees {kind:?} text of {owner}: {text}");
                *arrivals.entry(mark).or_default() += u32::from(is_delivery);
            }
        }
        if request.attempt.compaction {
            return;
        }
        for (mark, count) in &arrivals {
            assert!(
                *count <= 1,
                "exactly once: @{mark}@ reached {agent} {count} times: {:#?}",
                request.input
            );
        }
        for mark in delivered {
            assert_eq!(
                arrivals.get(mark),
                Some(&1),
                "exactly once: {agent} lacks @{mark}@: {:#?}",
                request.input
            );
        }
    }
}
