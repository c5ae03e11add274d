//! Slots. Who holds one follows from the state; this is only the queue for them.

use std::collections::VecDeque;

use super::Engine;
use crate::event::EventKind;
use crate::state::ROOT;

#[derive(Default)]
pub(super) struct SlotQueue {
    /// Agents and their tickets. An entry whose agent no longer holds that ticket is skipped.
    entries: VecDeque<(usize, u32)>,
    waiting: u64,
    last_ticket: u32,
}

impl Engine {
    fn free_slots(&self) -> u64 {
        self.config.limits.max_threads.saturating_sub(self.state().slots_held)
    }

    /// Whether a new agent would get a slot without passing anyone.
    pub(super) fn has_spare_slot(&self) -> bool {
        self.free_slots() > self.slots.waiting
    }

    /// Whether the agent may take a slot now. If not, it joins the queue and is advanced in its turn.
    pub(super) fn claim_slot(&mut self, index: usize) -> bool {
        let is_queued = self.live[index].slot_ticket.is_some();
        if index == ROOT || (!is_queued && self.has_spare_slot()) || self.next_for_slot() == Some(index) {
            self.leave_slot_queue(index);
            return true;
        }
        if !is_queued {
            let slots = &mut self.slots;
            slots.last_ticket = slots.last_ticket.wrapping_add(1);
            slots.waiting += 1;
            slots.entries.push_back((index, slots.last_ticket));
            self.live[index].slot_ticket = Some(slots.last_ticket);
        }
        false
    }

    /// Whether the agent's running turn has a slot, or could get the one it gave up to wait.
    pub(super) fn keep_slot(&mut self, index: usize) -> bool {
        if self.turn(index).is_some_and(|turn| !turn.has_slot) {
            if !self.claim_slot(index) {
                return false;
            }
            self.record(index, EventKind::SlotTaken {});
        }
        true
    }

    pub(super) fn leave_slot_queue(&mut self, index: usize) {
        self.slots.waiting -= u64::from(self.live[index].slot_ticket.take().is_some());
    }

    /// The first in the queue, if there is a slot for it.
    pub(super) fn next_for_slot(&mut self) -> Option<usize> {
        while self.free_slots() > 0 {
            let &(index, ticket) = self.slots.entries.front()?;
            if self.live[index].slot_ticket == Some(ticket) {
                return Some(index);
            }
            self.slots.entries.pop_front();
        }
        None
    }
}
