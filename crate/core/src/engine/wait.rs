//! Waiting for children, which costs no request and no slot.

use super::Engine;
use crate::event::{EventKind, MailKind};
use crate::gather::Gather;
use crate::item::{Item, ItemKind};
use crate::json::quote;
use crate::state::{Letter, ROOT};
use crate::strings::{append, join, separated};

/// Shorter time-outs only make a model poll.
const MIN_TIMEOUT_MS: u64 = 10_000;
const MAX_LISTED_AT_WORK: usize = 50;

impl Engine {
    /// Has the call wait for `targets`, which are the caller's children, or else for all its children.
    pub fn start_wait(
        &mut self,
        index: usize,
        call: u32,
        targets: Option<&[usize]>,
        any: bool,
        timeout_ms: Option<u64>,
    ) {
        let targets =
            targets.map(|targets| targets.iter().map(|child| self.agent(*child).path.clone()).gather());
        let deadline = timeout_ms.map(|ms| self.now.saturating_add(ms.max(MIN_TIMEOUT_MS)).min(1 << 53));
        self.live[index].next_wait_target = 0;
        self.record(index, EventKind::WaitStarted { call, targets, any, deadline });
    }

    /// Ends the wait if it is over. Says whether anything changed.
    #[inline(never)]
    pub(super) fn step_wait(&mut self, index: usize) -> bool {
        let is_satisfied = self.is_wait_satisfied(index);
        let agent = self.agent(index);
        let Some((turn, wait)) = agent.turn.as_ref().and_then(|turn| Some((turn, turn.wait.as_ref()?)))
        else {
            return false;
        };
        let has_news = agent.mailbox.has_work() || agent.mailbox.has(MailKind::Message);
        let (call, has_slot, deadline) = (wait.call, turn.has_slot, wait.deadline);
        if is_satisfied || has_news || deadline.is_some_and(|deadline| !self.sleeps_until(index, deadline)) {
            self.clear_timer(index);
            let output = self.end_wait(index, is_satisfied, !is_satisfied && !has_news);
            self.record_output(index, call, Item::new(ItemKind::ToolOutput, output));
            return true;
        }
        let releases = index != ROOT && has_slot && self.live[index].open_host_calls == Some(0);
        if releases {
            self.record(index, EventKind::SlotReleased {});
        }
        releases
    }

    fn is_wait_satisfied(&mut self, index: usize) -> bool {
        let agents = &self.journal.state.agents;
        let agent = &agents[index];
        let Some(wait) = agent.turn.as_ref().and_then(|turn| turn.wait.as_ref()) else { return false };
        let is_at_work = |child: &usize| agents[*child].tally.awaited;
        // An older result does not count for a child that has a newer task.
        let has_reported = |child: &usize| !is_at_work(child) && agents[*child].undelivered > 0;
        match &wait.targets {
            None => {
                let is_fresh = |(_, letter): &(u32, Letter)| matches!(letter, Letter::Result { child, .. } if has_reported(child));
                agent.awaited_children == 0 || (wait.any && agent.mailbox.letters().iter().any(is_fresh))
            }
            Some(targets) => {
                // Going on from the last one found keeps a wait for thousands linear.
                let from = &mut self.live[index].next_wait_target;
                *from += targets.iter().skip(*from).take_while(|child| !is_at_work(child)).count();
                let all_done = *from >= targets.len() && !targets.iter().any(is_at_work);
                all_done || (wait.any && targets.iter().any(has_reported))
            }
        }
    }

    /// Delivers the results that the wait covers, and returns its output.
    #[inline(never)]
    fn end_wait(&mut self, index: usize, is_satisfied: bool, timed_out: bool) -> String {
        let agent = self.agent(index);
        let targets = agent.turn.as_ref().and_then(|turn| turn.wait.as_ref()?.targets.clone());
        let covered = targets.as_ref().unwrap_or(&agent.children);
        let mut unreported = vec![0; self.live.len()];
        for &child in covered {
            unreported[child] = self.agent(child).undelivered;
        }
        let is_covered = |(_, letter): &&(u32, Letter)| matches!(letter, Letter::Result { child, .. } if unreported[*child] > 0);
        let letters: Vec<(u32, Letter)> = agent.mailbox.letters().iter().filter(is_covered).cloned().gather();
        let reports = self.reports(&letters);

        let (mut latest, mut earlier, mut at_work, mut nothing_new) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for &child in covered {
            let (address, agent) = (self.address(child), self.agent(child));
            if agent.tally.awaited && !is_satisfied && at_work.len() < MAX_LISTED_AT_WORK {
                at_work.push(fill!(r#"{}:"{}""#, quote(address), agent.activity().as_str()));
            } else if !agent.tally.awaited && agent.undelivered == 0 && targets.is_some() {
                nothing_new.push(quote(address));
            }
        }
        for report in &reports {
            unreported[report.child] -= 1;
            if unreported[report.child] == 0 && !self.agent(report.child).tally.awaited {
                latest.push(join(&[&quote(self.address(report.child)), ":", &report.status]));
            } else {
                earlier.push(report.to_json(self));
            }
        }
        for report in &reports {
            self.mark_delivered(index, report, None);
        }

        let mut output = fill!(r#"{"status":{{}},"timed_out":{}"#, separated(&latest, ","), timed_out);
        for (opening, entries, closing) in [
            (r#","results_of_earlier_tasks":["#, earlier, "]"),
            (r#","still_working":{"#, at_work, "}"),
            (r#","already_reported":["#, nothing_new, "]"),
        ] {
            if !entries.is_empty() {
                append(&mut output, &[opening, &separated(&entries, ","), closing]);
            }
        }
        output + "}"
    }
}
