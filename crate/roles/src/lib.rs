//! The wasm module behind `ripieno/roles`: [`ripieno::role_files`], with its result as the JavaScript options.

use ripieno::role_files::{self, RoleFiles};
use ripieno::{ForkTurns, Role};
use serde_json::{Value, json};
use wasm_bindgen::prelude::wasm_bindgen;

/// Takes paths and texts in turn. Returns `{roles, limits, warnings}` or `{error}`, as JSON.
#[wasm_bindgen]
pub fn parse_roles(files: Vec<String>) -> String {
    let (pairs, _) = files.as_chunks();
    match role_files::parse(pairs.iter().map(|[path, text]| (&**path, &**text))) {
        Ok(folder) => options(&folder),
        Err(error) => json!({ "error": error.to_string() }),
    }
    .to_string()
}

fn options(folder: &RoleFiles) -> Value {
    let roles: Value = folder.roles.iter().map(|(name, role)| (&**name, role_options(role))).collect();
    let limits = json!({ "maxThreads": folder.max_threads, "maxDepth": folder.max_depth, "maxTokens": folder.max_tokens });
    json!({ "roles": roles, "limits": without_nulls(limits), "warnings": folder.warnings })
}

fn role_options(role: &Role) -> Value {
    let fork_turns = role.fork_turns.map(|turns| match turns {
        ForkTurns::All => json!("all"),
        ForkTurns::None => json!("none"),
        ForkTurns::Last(count) => json!(count),
    });
    without_nulls(json!({
        "description": role.description,
        "instructions": role.instructions,
        "model": role.model,
        "reasoningEffort": role.reasoning_effort,
        "serviceTier": role.service_tier,
        "tools": role.tools,
        "nicknames": role.nicknames,
        "forkTurns": fork_turns,
        "readOnly": role.read_only.then_some(true),
    }))
}

fn without_nulls(mut value: Value) -> Value {
    if let Some(object) = value.as_object_mut() {
        object.retain(|_, field| !field.is_null());
    }
    value
}
