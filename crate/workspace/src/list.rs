//! Choosing files: to list them, or to hand them on in batches.

use std::fmt::Write;

use crate::file::Step;
use crate::text::excerpt;
use crate::tree::Tree;
use crate::{Result, path};

const MAX_LISTED: usize = 200;
const MAX_GLOB_BYTES: usize = 300;
/// Each brace group multiplies the work of a match.
const MAX_GLOB_VARIANTS: usize = 64;

/// Files of one tree at one step, read in batches.
pub struct Selection {
    ids: std::vec::IntoIter<usize>,
    step: Step,
}

impl Selection {
    /// The next files, as `path NUL text NUL`, until there are `bytes` of them. It is empty at the end.
    pub fn next_batch(&mut self, tree: &Tree, bytes: usize, batch: &mut String) {
        batch.clear();
        while batch.len() < bytes
            && let Some(file) = self.ids.next().and_then(|id| tree.files.get(id))
        {
            for piece in [&*file.path, "\0", &file.text_at(self.step).unwrap_or_default(), "\0"] {
                batch.push_str(piece);
            }
        }
    }
}

impl Tree {
    /// The files at or under `path` that match `glob`. A long list shows folders in place of their files.
    pub fn list_files(&self, path: &str, glob: &str) -> Result<String> {
        let folder = path::normalise(path)?;
        let ids = self.select(&folder, glob, self.step)?.ids;
        let ids = ids.as_slice();
        let depth = if folder.is_empty() { 0 } else { folder.len() + 1 };
        let fold = ids.len() > MAX_LISTED && glob.is_empty();
        let entry = |&id: &usize| {
            let path = self.files[id].path.as_str();
            let slash = if fold { path[depth..].find('/') } else { None };
            slash.map_or(path, |at| &path[..=depth + at])
        };
        let entries: Vec<_> = ids.iter().map(entry).collect();
        let (mut listing, mut shown) = (String::new(), 0);
        for same in entries.chunk_by(|a, b| a == b).take(MAX_LISTED) {
            shown += same.len();
            listing.push_str(same[0]);
            if same[0].ends_with('/') {
                _ = write!(listing, " ({} files)", same.len());
            }
            listing.push('\n');
        }
        if shown < ids.len() {
            _ = write!(listing, "[{} more files. Narrow the list with path or glob.]", ids.len() - shown);
        }
        Ok(if ids.is_empty() { "No files.".into() } else { listing })
    }

    /// The files at `step` that are at or under `path` and match `glob`. An empty one of those allows all.
    pub fn select(&self, path: &str, glob: &str, step: Step) -> Result<Selection> {
        let path = path::normalise(path)?;
        let all = self.find(&path).into_iter().chain(self.inside(&path));
        let mut ids: Vec<_> = all.filter(|&id| self.files[id].exists_at(step)).collect();
        if ids.is_empty() && !path.is_empty() {
            return Err(format!("There is no file or folder {path}."));
        }
        if !glob.is_empty() {
            let glob = at_any_depth(glob)?;
            ids.retain(|&id| fast_glob::glob_match(&glob, &self.files[id].path));
        }
        Ok(Selection { ids: ids.into_iter(), step })
    }
}

/// Makes `*.rs` and `lib/*.rs` match in every folder, which is what models mean by them.
fn at_any_depth(glob: &str) -> Result<String> {
    let groups = glob.split('{').skip(1).map(|group| 1 + group.bytes().filter(|&byte| byte == b',').count());
    if glob.len() > MAX_GLOB_BYTES || groups.fold(1, usize::saturating_mul) > MAX_GLOB_VARIANTS {
        return Err(format!("The glob \"{}\" is too complex. Use a shorter one.", excerpt(glob)));
    }
    let (not, glob) = glob.split_at(usize::from(glob.starts_with('!')));
    let glob = ["./", "/workspace/", "/", "**/"]
        .iter()
        .fold(glob, |glob, start| glob.strip_prefix(start).unwrap_or(glob));
    Ok([not, "**/", glob].concat())
}
