//! Turns the rollout files of a Codex session into a Ripieno journal. It is the wasm module behind `ripieno/codex`.

mod items;
mod journal;
mod rollout;
mod tree;

use ripieno::Replay;
use wasm_bindgen::prelude::wasm_bindgen;

/// Takes a session's files in any order, one at a time, so that only one file's text is held.
#[wasm_bindgen]
#[derive(Default)]
pub struct Importer {
    files: usize,
    threads: Vec<rollout::Thread>,
    warnings: Vec<String>,
}

#[wasm_bindgen]
impl Importer {
    /// An importer for files of about `length` bytes in all.
    #[wasm_bindgen(constructor)]
    pub fn new(length: usize) -> Importer {
        // Each growth of a large wasm memory costs the host a garbage collection, so it grows once, here.
        let mut room = Vec::<u8>::new();
        let _ = room.try_reserve(length.saturating_mul(3));
        drop(std::hint::black_box(room));
        Importer::default()
    }

    /// Reads one file. What cannot be read becomes a warning.
    pub fn add(&mut self, text: &str) {
        self.files += 1;
        self.threads.extend(rollout::read(text, &format!("File {}", self.files), &mut self.warnings));
    }

    /// The journal's lines, each of which the core's own fold has accepted.
    pub fn journal(&mut self) -> Result<Vec<String>, String> {
        if self.threads.is_empty() {
            return Err("None of the files is a Codex rollout. Those are the rollout-*.jsonl files in ~/.codex/sessions.".into());
        }
        let nodes = tree::assemble(std::mem::take(&mut self.threads), &mut self.warnings)?;
        let mut replay = Replay::default();
        for event in journal::tell(nodes, &mut self.warnings) {
            replay.push(event).map_err(|error| format!("The rollouts contradict each other: {error}"))?;
        }
        Ok(replay.lines().collect())
    }

    /// What was missing or left out so far.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}
