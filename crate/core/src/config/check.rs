//! Finds options that cannot work, before anything runs.

use super::{Config, Model};
use crate::name::Name;
use crate::wire::Endpoint;

impl Config {
    pub(crate) fn check(&self) -> Result<(), String> {
        check_model(&self.model).map_err(|problem| fill!("`model`: {}", problem))?;
        for (key, model) in &self.models {
            check_model(model).map_err(|problem| fill!("`models.{}`: {}", key, problem))?;
        }
        for (index, tool) in self.tools.iter().enumerate() {
            let name = &*tool.name;
            let is_plain =
                name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
            let problem = if !is_plain || !(1..=64).contains(&name.len()) {
                "needs a name of 1 to 64 letters, digits, `_` or `-`"
            } else if self.agent_tools.find(name).is_some()
                || self.tools[..index].iter().any(|t| &*t.name == name)
            {
                "has the name of another tool; rename it"
            } else if tool.parameters.as_ref().is_some_and(|schema| !schema.view().is_object()) {
                "needs `parameters` that are a JSON Schema or a Standard Schema"
            } else {
                continue;
            };
            return Err(fill!("`tools.{}` {}", name, problem));
        }
        self.check_tool_names("rootTools", self.root_tools.as_deref())?;
        for (name, role) in &self.roles {
            self.check_tool_names(&fill!("roles.{}.tools", name), role.tools.as_deref())?;
            if role.nicknames.iter().flatten().any(|nickname| nickname.trim_ascii().is_empty()) {
                return Err(fill!("`roles.{}.nicknames` has a blank name", name));
            }
        }
        for (name, value) in [
            ("limits.maxThreads", self.limits.max_threads),
            ("limits.maxResultChars", self.limits.max_result_chars),
            ("retry.maxAttempts", self.retry.max_attempts),
            ("retry.idleTimeoutMs", self.retry.idle_timeout_ms),
        ] {
            if value == 0 {
                return Err(fill!("`{}` must be at least 1", name));
            }
        }
        Ok(())
    }

    fn check_tool_names(&self, option: &str, names: Option<&[Name]>) -> Result<(), String> {
        let is_known = |name: &Name| self.tools.iter().any(|tool| tool.name == *name);
        let is_agent_tool = |name: &Name| self.agent_tools.find(name).is_some();
        match names.unwrap_or_default().iter().find(|name| !is_known(name) && !is_agent_tool(name)) {
            Some(name) => Err(fill!("`{}` names `{}`, which is not in `tools`", option, name)),
            None => Ok(()),
        }
    }
}

fn check_model(model: &Model) -> Result<(), String> {
    if model.name.trim_ascii().is_empty() {
        return Err("`name` is empty".into());
    }
    if model.context_window == 0 {
        return Err("`contextWindow` must be at least 1".into());
    }
    model.credentials.check()?;
    Endpoint::resolve(model.api, model.base_url.as_deref(), &model.name).map(drop)
}
