//! The exports that js/workspace calls. Structured results cross as JSON, and refusals as thrown strings.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use wasm_bindgen::prelude::wasm_bindgen;

use crate::{Change, Draft, FileEdit, Limits, Outcome, Result, Selection, Splice, Step, Tree, path};

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

#[wasm_bindgen]
pub struct Files {
    tree: Tree,
}

#[wasm_bindgen]
impl Files {
    #[wasm_bindgen(constructor)]
    pub fn new(max_bytes: usize, max_files: usize) -> Self {
        Self { tree: Tree::new(Limits { max_bytes, max_files }) }
    }

    /// The text crosses as bytes: the glue would copy a string a character at a time.
    pub fn add(&mut self, path: &str, text: Vec<u8>) -> Result<()> {
        self.tree.add(path, String::from_utf8(text).map_err(|_| "A file is not UTF-8.")?)
    }

    /// Makes room in one go. Growing the memory costs a host far more than filling it, as it may collect garbage.
    pub fn reserve(&self, bytes: usize) {
        let mut room = Vec::<u8>::new();
        _ = room.try_reserve(bytes);
        std::hint::black_box(&room);
    }

    pub fn unpack(&mut self, packed: &[u8]) -> Result<()> {
        self.tree.unpack(str::from_utf8(packed).map_err(|_| "A list of files is not UTF-8.")?)
    }

    pub fn step(&self) -> Step {
        self.tree.step()
    }

    /// Each path, followed by a line end.
    pub fn paths(&self, step: Step) -> String {
        self.tree.paths(step).flat_map(|path| [path, "\n"]).collect()
    }

    pub fn text(&self, path: &str, step: Step) -> Option<String> {
        self.tree.text(path, step).map(Into::into)
    }

    pub fn bytes(&self, path: &str, step: Step) -> Option<Vec<u8>> {
        self.text(path, step).map(String::into_bytes)
    }

    /// In the order of `paths`.
    pub fn sizes(&self, step: Step) -> Vec<usize> {
        let files = self.tree.inside("").map(|id| &self.tree.files[id]);
        files.filter_map(|file| Some(file.text_at(step)?.len())).collect()
    }

    pub fn check_totals(&self, bytes: usize, count: usize) -> Result<()> {
        self.tree.check_totals(bytes, count)
    }

    pub fn changes(&self, step: Step) -> String {
        json(&self.tree.changes(step))
    }

    pub fn diff(&self, step: Step, only: Option<String>) -> Result<String> {
        Ok(self.tree.diff(step, only.as_deref().map(path::normalise).transpose()?.as_deref()))
    }

    pub fn list_files(&self, path: &str, glob: &str) -> Result<String> {
        self.tree.list_files(path, glob)
    }

    pub fn select(&self, path: &str, glob: &str, step: Step) -> Result<Batches> {
        Ok(Batches { selection: self.tree.select(path, glob, step)?, batch: String::new() })
    }

    pub fn read_file(&mut self, agent: &str, path: &str, offset: usize, limit: usize) -> Result<String> {
        Ok(json(&self.tree.read_file(agent, path, offset, limit)?))
    }

    pub fn write_file(&mut self, agent: &str, path: &str, content: &str) -> Result<String> {
        Ok(json(&self.tree.write_file(agent, path, content)?))
    }

    pub fn edit_file(&mut self, agent: &str, path: &str, old: &str, text: &str, all: bool) -> Result<String> {
        Ok(json(&self.tree.edit_file(agent, path, old, text, all)?))
    }

    pub fn apply_patch(&mut self, agent: &str, patch: &str) -> Result<String> {
        Ok(json(&self.tree.apply_patch(agent, patch)?))
    }

    pub fn commit(&mut self, agent: &str, writes: &mut Writes) -> Result<String> {
        Ok(json(&self.tree.finish(agent, std::mem::take(&mut writes.0), String::new())?))
    }

    /// Those of `paths`, one a line, that `agent` has yet to read in their present form.
    pub fn unread(&self, agent: &str, paths: &str) -> String {
        paths
            .split('\n')
            .filter(|path| self.tree.is_unread(agent, path))
            .flat_map(|path| [path, "\n"])
            .collect()
    }

    pub fn shown(&mut self, agent: &str, path: &str, output: &str) -> String {
        json(&Outcome { read: self.tree.shown(agent, path, output), ..Outcome::default() })
    }

    pub fn settle_reads(&mut self, agent: &str) {
        self.tree.settle_reads(agent);
    }

    pub fn mark_read(&mut self, agent: &str, path: &str, whole: bool) {
        self.tree.mark_read(agent, path, whole);
    }

    pub fn replay(&mut self, step: Step, by: String, edits: &mut Edits) -> Result<()> {
        self.tree.replay(Change { step, by, files: std::mem::take(&mut edits.0) })
    }
}

#[wasm_bindgen]
pub struct Batches {
    selection: Selection,
    batch: String,
}

#[wasm_bindgen]
impl Batches {
    /// Gives the batch's length. Its bytes stay in this module's memory, at `address`, until the next call.
    pub fn next(&mut self, files: &Files, bytes: usize) -> usize {
        self.selection.next_batch(&files.tree, bytes, &mut self.batch);
        self.batch.len()
    }

    pub fn address(&self) -> usize {
        self.batch.as_ptr() as usize
    }
}

#[wasm_bindgen]
#[derive(Default)]
pub struct Writes(Draft);

#[wasm_bindgen]
impl Writes {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn write(&mut self, path: &str, text: Option<String>, from: Option<String>) -> Result<()> {
        self.0.write(path, text, from.as_deref())
    }
}

/// A recorded change, put together call by call: a JSON parser would add a tenth to the module.
#[wasm_bindgen]
#[derive(Default)]
pub struct Edits(Vec<FileEdit>);

#[wasm_bindgen]
impl Edits {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn file(&mut self, path: String, deleted: bool, from: Option<String>) {
        self.0.push(FileEdit { path, splices: (!deleted).then(Vec::new), from });
    }

    pub fn splice(&mut self, at: usize, removed: usize, text: String) {
        if let Some(FileEdit { splices: Some(splices), .. }) = self.0.last_mut() {
            splices.push(Splice(at, removed, text));
        }
    }
}

/// Why no file can have this path, if so.
#[wasm_bindgen]
pub fn path_problem(path: &str) -> Option<String> {
    path::of_file(path).err()
}

#[wasm_bindgen]
pub fn max_file_bytes() -> usize {
    crate::MAX_FILE_BYTES
}

#[wasm_bindgen]
pub fn to_base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

#[wasm_bindgen]
pub fn from_base64(text: &str) -> Result<Vec<u8>> {
    BASE64_STANDARD.decode(text).map_err(|_| "A list of files is not base64.".into())
}
