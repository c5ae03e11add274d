//! Mail that an agent's model has not read yet.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::event::{Mail, MailKind};
use crate::status::Status;

#[derive(Clone)]
pub(crate) enum Letter {
    Mail(Arc<Mail>),
    Result { child: usize, status: Status },
}

impl Letter {
    pub fn kind(&self) -> MailKind {
        match self {
            Letter::Mail(mail) => mail.kind,
            Letter::Result { .. } => MailKind::Result,
        }
    }
}

/// Letters in order, each with the `seq` of the event that queued it.
#[derive(Default)]
pub(crate) struct Mailbox {
    letters: VecDeque<(u32, Letter)>,
    /// By kind, so that a parent of thousands is not searched on every result.
    counts: [u32; 5],
}

impl Mailbox {
    pub fn push(&mut self, seq: u32, letter: Letter) {
        self.counts[letter.kind() as usize] += 1;
        self.letters.push_back((seq, letter));
    }

    pub fn remove(&mut self, seq: u32) -> Option<Letter> {
        let index = self.letters.iter().position(|(queued, _)| *queued == seq)?;
        // It is nearly always the first, and `remove` is 600 bytes of wasm.
        (0..index).rev().for_each(|before| self.letters.swap(before, before + 1));
        let (_, letter) = self.letters.pop_front()?;
        self.counts[letter.kind() as usize] -= 1;
        if self.letters.is_empty() {
            self.letters = VecDeque::new();
        }
        Some(letter)
    }

    pub fn letters(&self) -> &VecDeque<(u32, Letter)> {
        &self.letters
    }

    pub fn has(&self, kind: MailKind) -> bool {
        self.counts[kind as usize] > 0
    }

    /// Input or a task.
    pub fn has_work(&self) -> bool {
        self.has(MailKind::User) || self.has(MailKind::Task)
    }

    /// Whether an ordinary turn must start, or go on, to read it.
    pub fn needs_reply(&self) -> bool {
        self.has_work() || self.has(MailKind::Result)
    }
}
