//! Paths inside the tree: relative, with `/` between names, and no way out.

use crate::Result;
use crate::text::excerpt;

/// Where the shell shows the tree, and so the one absolute prefix that tools take.
const MOUNT: &str = "/workspace";
const MAX_PATH_BYTES: usize = 1024;

/// The tree's own spelling of a file or folder. The root is the empty string.
pub fn normalise(path: &str) -> Result<String> {
    let refuse = |why: &str| Err(format!("The path \"{}\" {why}.", excerpt(path)));
    let outside = "is outside the workspace. Use a path relative to its root, such as src/main.js";
    if path.len() > MAX_PATH_BYTES {
        return refuse("is longer than 1,024 bytes");
    }
    if path.contains('\\') {
        return refuse("has a backslash. Put / between folders");
    }
    if path.bytes().any(|byte| byte.is_ascii_control() && byte != b'\t') {
        return refuse("has a control character");
    }
    let relative = match path.strip_prefix(MOUNT) {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => rest,
        _ if path.len() > 1 && path.starts_with('/') => return refuse(outside),
        _ => path,
    };
    let mut names = Vec::new();
    for name in relative.split('/') {
        match name {
            "" | "." => {}
            ".." if names.pop().is_none() => return refuse(outside),
            ".." => {}
            _ if is_git_folder(name) => return refuse("is inside .git, which the workspace does not hold"),
            _ => names.push(name),
        }
    }
    // Checked last, so that the result is itself a path that passes.
    if matches!(names.first().map(|name| name.as_bytes()), Some([drive, b':']) if drive.is_ascii_alphabetic())
    {
        return refuse(outside);
    }
    Ok(names.join("/"))
}

/// Like [`normalise`], for a path that must name a file.
pub fn of_file(path: &str) -> Result<String> {
    let normal = normalise(path)?;
    if normal.is_empty() || path.ends_with('/') {
        return Err(format!("The path \"{path}\" names a folder, not a file."));
    }
    Ok(normal)
}

/// The spellings that git refuses, since some file system takes each of them for `.git`.
fn is_git_folder(name: &str) -> bool {
    let stem = name.split(':').next().unwrap_or(name).trim_end_matches(['.', ' ']);
    stem.eq_ignore_ascii_case(".git") || stem.eq_ignore_ascii_case("git~1")
}

/// The folders that hold `path`, outermost first.
pub fn folders(path: &str) -> impl Iterator<Item = &str> {
    memchr::memchr_iter(b'/', path.as_bytes()).map(|at| &path[..at])
}
