//! Typed output: a turn's answer is checked against its task's schema, and asked for once more if wrong.

use std::sync::Arc;

use super::jobs::JobKind;
use super::{Engine, Errand, Work};
use crate::error::{Error, ErrorCode};
use crate::event::EventKind;
use crate::gather::Gather;
use crate::item::{Item, ItemKind};
use crate::json::JsonValue;
use crate::schema;
use crate::strings::{join, separated, split};

pub(super) fn instruction(schema: &JsonValue) -> String {
    join(&[crate::state::OUTPUT_NOTE, schema.source()])
}

/// The answer as JSON, also when the model put it in a code block.
fn parse_answer(answer: &str) -> Result<JsonValue, String> {
    JsonValue::parse(answer).or_else(|error| {
        let fence = |line: &&str| !line.trim_ascii_start().starts_with("```");
        let block: Vec<&str> =
            split(answer, b'\n').into_iter().skip_while(fence).skip(1).take_while(fence).gather();
        JsonValue::parse(&separated(&block, "\n")).map_err(|_| fill!("it is not JSON ({})", error))
    })
}

impl Engine {
    /// Ends a turn whose model has answered everything. Says whether anything changed.
    #[inline(never)]
    pub(super) fn conclude(&mut self, index: usize) -> bool {
        let checked = self.live[index].checked_output.take();
        let agent = self.agent(index);
        // With results still to come, this is not the final message.
        let Some(schema) = agent.task.schema.as_ref().filter(|_| agent.awaited_children == 0) else {
            self.complete_turn(index, None);
            return true;
        };
        let problem = match checked {
            Some(Ok(output)) => {
                self.complete_turn(index, Some(output));
                return true;
            }
            Some(Err(problem)) => problem,
            None => {
                // After an empty response, the last message is a remark beside a call or an older answer.
                let mut latest =
                    agent.transcript.items.iter().rev().filter(|item| item.kind != ItemKind::Reasoning);
                let is_fresh = latest.next().is_some_and(|item| item.kind == ItemKind::Answer);
                let answer = agent.task.last_message.clone().filter(|_| is_fresh).unwrap_or_default();
                let matching = parse_answer(&answer.decode()).and_then(|output| {
                    schema::check(schema.view(), output.view(), self.config.pattern_matches).map(|()| output)
                });
                match matching {
                    Ok(output) => {
                        let check = Errand::CheckOutput { agent: agent.path.clone(), output };
                        self.start_job(index, JobKind::CheckOutput, Work::Errand(check));
                        return false;
                    }
                    Err(problem) => problem,
                }
            }
        };
        if agent.task.output_rejected {
            self.fail_turn(
                index,
                Error::new(
                    ErrorCode::InvalidOutput,
                    &fill!("The answer did not match `output`, twice: {}.", problem),
                ),
            );
        } else {
            let again = fill!("That answer was refused: {}. {}", problem, instruction(schema));
            self.record(
                index,
                EventKind::OutputRejected { item: Arc::new(Item::new(ItemKind::Note, again)) },
            );
        }
        true
    }
}
