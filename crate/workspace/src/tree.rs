//! The files, sorted by path, and the limits on them.

use std::borrow::Cow;

use crate::file::{File, Step};
use crate::{Result, path};

/// The size of the largest file.
pub const MAX_FILE_BYTES: usize = 8_000_000;

/// Bounds on what the tree holds at one time.
#[derive(Clone, Copy)]
pub struct Limits {
    /// The total size of the files.
    pub max_bytes: usize,
    /// The number of files.
    pub max_files: usize,
}

/// The starting files and every change since.
pub struct Tree {
    /// Every path that ever held a file. An index here is the file's id.
    pub(crate) files: Vec<File>,
    /// The ids, sorted by path.
    order: Vec<usize>,
    pub(crate) step: Step,
    pub(crate) limits: Limits,
    pub(crate) bytes: usize,
    pub(crate) count: usize,
    /// The size of all the changes so far.
    pub(crate) history_bytes: usize,
    /// The agent and file of each read whose output the agent may not have seen yet.
    pub(crate) fresh_reads: Vec<(String, usize)>,
}

impl Tree {
    /// An empty tree.
    pub fn new(limits: Limits) -> Self {
        Self {
            files: Vec::new(),
            order: Vec::new(),
            step: 0,
            limits,
            bytes: 0,
            count: 0,
            history_bytes: 0,
            fresh_reads: Vec::new(),
        }
    }

    /// Adds a starting file.
    pub fn add(&mut self, path: &str, text: String) -> Result<()> {
        let path = path::of_file(path)?;
        check_text(&path, &text)?;
        self.check_totals(self.bytes + text.len(), self.count + 1)?;
        if self.find(&path).is_some() {
            return Err(format!("{path} is given twice."));
        }
        let folder = path::folders(&path).find(|folder| self.find(folder).is_some());
        if let Some(both) = folder.or(self.inside(&path).next().map(|_| path.as_str())) {
            return Err(format!("{both} is given as both a file and a folder."));
        }
        self.bytes += text.len();
        self.count += 1;
        self.insert(File::new(path, Some(text)));
        Ok(())
    }

    /// Adds a batch of starting files, as [`Selection::next_batch`](crate::Selection::next_batch) gives them.
    pub fn unpack(&mut self, mut packed: &str) -> Result<()> {
        while !packed.is_empty() {
            let cut_off = "A list of files is cut off.";
            let (path, rest) = packed.split_once('\0').ok_or(cut_off)?;
            let (text, rest) = rest.split_once('\0').ok_or(cut_off)?;
            self.add(path, text.into())?;
            packed = rest;
        }
        Ok(())
    }

    /// The number of changes so far.
    pub fn step(&self) -> Step {
        self.step
    }

    /// The sorted paths of the files at `step`.
    pub fn paths(&self, step: Step) -> impl Iterator<Item = &str> {
        self.inside("")
            .map(|id| &self.files[id])
            .filter(move |file| file.exists_at(step))
            .map(|file| &*file.path)
    }

    /// A file's text at `step`.
    pub fn text(&self, path: &str, step: Step) -> Option<Cow<'_, str>> {
        self.files[self.find(&path::normalise(path).ok()?)?].text_at(step)
    }

    pub(crate) fn find(&self, path: &str) -> Option<usize> {
        self.order.get(self.position(path)).copied().filter(|&id| self.files[id].path == path)
    }

    pub(crate) fn current(&self, path: &str) -> Option<&str> {
        self.files[self.find(path)?].text()
    }

    /// The ids at any depth under `folder`, sorted by path, deleted files included.
    pub(crate) fn inside(&self, folder: &str) -> impl Iterator<Item = usize> + use<'_> {
        let prefix = if folder.is_empty() { String::new() } else { [folder, "/"].concat() };
        let rest = self.order[self.position(&prefix)..].iter().copied();
        rest.take_while(move |&id| self.files[id].path.starts_with(&prefix))
    }

    pub(crate) fn insert(&mut self, file: File) -> usize {
        let id = self.files.len();
        self.order.insert(self.position(&file.path), id);
        self.files.push(file);
        id
    }

    pub(crate) fn check_totals(&self, bytes: usize, count: usize) -> Result<()> {
        let Limits { max_bytes, max_files } = self.limits;
        if bytes > max_bytes {
            return Err(format!("The workspace would hold more than {max_bytes} bytes (maxBytes)."));
        }
        if count > max_files {
            return Err(format!("The workspace would hold more than {max_files} files (maxFiles)."));
        }
        Ok(())
    }

    fn position(&self, path: &str) -> usize {
        self.order.partition_point(|&id| self.files[id].path.as_str() < path)
    }
}

pub(crate) fn check_size(path: &str, bytes: usize) -> Result<()> {
    if bytes > MAX_FILE_BYTES {
        return Err(format!("{path} is over the limit of {MAX_FILE_BYTES} bytes for one file."));
    }
    Ok(())
}

pub(crate) fn check_text(path: &str, text: &str) -> Result<()> {
    check_size(path, text.len())?;
    if memchr::memchr(0, text.as_bytes()).is_some() {
        return Err(format!("{path} has a NUL byte. The workspace holds only text."));
    }
    Ok(())
}
