//! Reads roles and limits from the files of a Codex folder.
//!
//! ```
//! let folder = ripieno::role_files::parse([
//!     ("config.toml", "[agents]\nmax_threads = 4"),
//!     ("agents/reviewer.toml", "model = 'small'"),
//! ])?;
//! assert_eq!(folder.roles["reviewer"].model.as_deref(), Some("small"));
//! assert_eq!(folder.limits().max_threads, 4);
//! # Ok::<(), ripieno::Error>(())
//! ```

mod config;
mod paths;
mod role;
mod source;

use std::collections::{BTreeMap, BTreeSet};

use crate::{Error, Limits, Name, Role};
use config::Declaration;
use paths::{Files, Kind};
use source::Source;

/// What a Codex folder defines.
#[derive(Clone, Debug, Default)]
pub struct RoleFiles {
    /// The roles, by name.
    pub roles: BTreeMap<Name, Role>,
    /// Sub-agents at work at once, if the folder says.
    pub max_threads: Option<u64>,
    /// How deep sub-agents may nest, if the folder says.
    pub max_depth: Option<u64>,
    /// The tree's token budget, if the folder says.
    pub max_tokens: Option<u64>,
    /// What was left out, each with its place. They name keys and never quote a value.
    pub warnings: Vec<String>,
}

impl RoleFiles {
    /// The default limits, with the folder's own in their place.
    pub fn limits(&self) -> Limits {
        let default = Limits::default();
        Limits {
            max_threads: self.max_threads.unwrap_or(default.max_threads),
            max_depth: self.max_depth.unwrap_or(default.max_depth),
            max_tokens: self.max_tokens,
            ..default
        }
    }
}

/// Reads a folder, given as each file's path and text. Files that are not TOML are passed over.
///
/// A broken file is an `invalid_config` error that starts with the file's name and line.
pub fn parse<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<RoleFiles, Error> {
    let files = Files::new(files);
    let mut folder = RoleFiles::default();
    let mut declarations = Vec::new();
    for file in files.iter().filter(|file| file.kind == Kind::Config) {
        declarations.extend(config::read(&Source::new(file)?, &files, &mut folder)?);
    }

    let mut definitions = Definitions::default();
    let declared: BTreeSet<&str> =
        declarations.iter().filter_map(|declared| Some(declared.file?.name)).collect();
    let mut without_file = BTreeMap::new();
    for declaration in declarations {
        match declaration.file {
            Some(file) => {
                let (name, role) = role::read_file(&Source::new(file)?, &mut folder.warnings)?;
                definitions.add(
                    name.unwrap_or(declaration.name),
                    role::over(role, declaration.role),
                    declaration.place,
                )?;
            }
            None => {
                if let Some(other) =
                    without_file.remove(&declaration.name).map(|other: Declaration| other.place)
                {
                    return Err(defined_twice(&declaration.name, &declaration.place, &other));
                }
                without_file.insert(declaration.name.clone(), declaration);
            }
        }
    }
    for file in files.iter().filter(|file| !declared.contains(file.name)) {
        match file.kind {
            Kind::Role => {
                let (name, role) = role::read_file(&Source::new(file)?, &mut folder.warnings)?;
                let name = name.unwrap_or_else(|| file.stem().into());
                let base = without_file.remove(&name).map(|declaration| declaration.role).unwrap_or_default();
                definitions.add(name, role::over(role, base), file.name.into())?;
            }
            Kind::Stray => folder.warnings.push(format!(
                "{}: not read. A role is a .toml file in `agents`, or one that a `config_file` names",
                file.name
            )),
            Kind::Config | Kind::Other => {}
        }
    }
    for declaration in without_file.into_values() {
        definitions.add(declaration.name, declaration.role, declaration.place)?;
    }
    folder.roles = definitions.0.into_iter().map(|(name, (role, _))| (name, role)).collect();
    Ok(folder)
}

/// Each role, with the place that defined it.
#[derive(Default)]
struct Definitions(BTreeMap<Name, (Role, String)>);

impl Definitions {
    fn add(&mut self, name: Name, role: Role, place: String) -> Result<(), Error> {
        if name.is_empty() {
            return Err(source::error(&place, "the role has no name. Rename the file, or set `name`"));
        }
        if let Some((_, other)) = self.0.get(&name) {
            return Err(defined_twice(&name, &place, other));
        }
        self.0.insert(name, (role, place));
        Ok(())
    }
}

fn defined_twice(name: &str, place: &str, other: &str) -> Error {
    source::error(place, &format!("the role `{name}` is also defined by {other}. Rename or remove one"))
}
