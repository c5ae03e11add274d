//! What an agent may do and is told: its grant, and the profile of its requests.

use std::sync::Arc;

use super::Engine;
use crate::agent_tools;
use crate::config::role::built_in_guidance;
use crate::config::{AgentTool, Config, Tool};
use crate::error::{Error, ErrorCode};
use crate::event::{EventKind, Purpose, Settings};
use crate::gather::Gather;
use crate::item::tokens_in;
use crate::json::JsonValue;
use crate::name::Name;
use crate::op::Mode;
use crate::profile::{Profile, ToolDefinition};
use crate::state::ROOT;
use crate::strings::separated;
use crate::text::Text;
use crate::wire::Endpoint;

/// What an agent's place in the tree allows it.
#[derive(Clone, PartialEq)]
pub(crate) struct Grant {
    /// Its own role, then each other role above it. Empty for the root.
    roles: Vec<Name>,
    pub may_spawn: bool,
    pub plan: bool,
    pub review: bool,
}

/// A recorded profile, with what it takes to send it.
pub(crate) struct Prepared {
    pub index: u32,
    pub profile: Arc<Profile>,
    pub endpoint: Endpoint,
    /// Shared by the models at one URL, which share its rate limit and its connections.
    pub lane: usize,
    pub tokens: u64,
    /// Unset for a compaction.
    grant: Option<Grant>,
    settings: Arc<Settings>,
}

impl Grant {
    pub fn allows(&self, config: &Config, tool: &Tool) -> bool {
        let lists = |names: &Option<Vec<Name>>| names.as_ref().is_none_or(|names| names.contains(&tool.name));
        // A role that the options no longer define may use nothing.
        let role_allows = |name: &Name| {
            config
                .role(name)
                .is_some_and(|role| lists(&role.tools) && !(role.read_only && tool.read_only == Some(false)))
        };
        (tool.read_only == Some(true) || !(self.plan || self.review))
            && (!self.roles.is_empty() || lists(&config.root_tools))
            && self.roles.iter().all(role_allows)
    }

    pub fn is_read_only(&self, config: &Config) -> bool {
        self.plan
            || self.review
            || self.roles.iter().any(|name| config.role(name).is_none_or(|role| role.read_only))
    }

    fn instructions(&self, config: &Config) -> Text {
        let prompts = &config.prompts;
        let delegation = if config.proactive {
            include_str!("../prompts/proactive.txt")
        } else {
            include_str!("../prompts/on_request.txt")
        };
        let built_in = [
            (self.roles.is_empty(), &prompts.root, include_str!("../prompts/root.txt")),
            (!self.roles.is_empty(), &prompts.child, include_str!("../prompts/child.txt")),
            (self.may_spawn, &prompts.delegation, delegation),
            (self.plan, &prompts.plan, include_str!("../prompts/plan.txt")),
            (self.review, &prompts.review, include_str!("../prompts/review.txt")),
        ];
        let applying = built_in.iter().filter(|(applies, ..)| *applies);
        let mut parts: Vec<&str> = applying.map(|(_, own, prompt)| own.as_deref().unwrap_or(prompt)).gather();
        let of_role = |name: &Name| config.role(name)?.instructions.as_deref();
        parts.extend(
            self.roles.first().filter(|role| of_role(role).is_none()).map(|role| built_in_guidance(role)),
        );
        parts.extend(self.roles.iter().find_map(of_role).or(config.instructions.as_deref()));
        parts.iter_mut().for_each(|part| *part = part.trim_ascii());
        parts.retain(|part| !part.is_empty());
        separated(&parts, "\n\n").into()
    }

    fn tools(&self, config: &Config) -> Vec<ToolDefinition> {
        let define = |tool: &Tool| {
            let none = || JsonValue::parse(r#"{"type":"object","properties":{}}"#).ok();
            let parameters = tool.parameters.clone().or_else(none)?;
            Some(ToolDefinition {
                name: (*tool.name).into(),
                description: (*tool.description).into(),
                parameters,
            })
        };
        let mut tools: Vec<_> =
            config.tools.iter().filter(|tool| self.allows(config, tool)).filter_map(define).gather();
        if !self.review {
            agent_tools::define(config, self.roles.is_empty(), self.may_spawn, &mut tools);
        }
        tools
    }
}

impl Engine {
    pub(super) fn in_plan_mode(&self, index: usize) -> bool {
        self.state().lineage(index).any(|above| self.agent(above).mode == Mode::Plan)
    }

    pub fn grant(&self, index: usize) -> Grant {
        let mut roles: Vec<Name> = Vec::new();
        for role in self.state().lineage(index).filter_map(|above| self.agent(above).role.as_ref()) {
            if !roles.contains(role) {
                roles.push(role.clone());
            }
        }
        let review = self.turn(index).is_some_and(|turn| turn.purpose == Purpose::Review);
        let may_spawn = !review
            && self.config.agent_tools.has(AgentTool::SpawnAgent)
            && u64::from(self.agent(index).depth) < self.config.limits.max_depth;
        Grant { roles, may_spawn, plan: self.in_plan_mode(index), review }
    }

    pub(super) fn lane(&self, settings: &Settings) -> usize {
        let config = &self.config;
        let own = config.model_at(settings.endpoint.as_deref()).unwrap_or(&config.model);
        let mut models = std::iter::once(&config.model).chain(config.models.iter().map(|(_, model)| model));
        models
            .position(|model| {
                model.base_url == own.base_url && (own.base_url.is_some() || model.api == own.api)
            })
            .unwrap_or(0)
    }

    /// The profile of the agent's next request, recorded if it is new.
    #[inline(never)]
    pub(super) fn prepare(&mut self, index: usize, compaction: bool) -> Result<Arc<Prepared>, Error> {
        let grant = (!compaction).then(|| self.grant(index));
        let settings = self.agent(index).settings.clone();
        if let Some(known) =
            self.profiles.iter().find(|known| known.grant == grant && known.settings == settings)
        {
            return Ok(known.clone());
        }
        self.prepare_anew(grant, settings)
    }

    #[inline(never)]
    fn prepare_anew(
        &mut self,
        grant: Option<Grant>,
        settings: Arc<Settings>,
    ) -> Result<Arc<Prepared>, Error> {
        let config = &self.config;
        let invalid = |problem: String| Error::new(ErrorCode::InvalidConfig, &problem);
        let model = config.model_at(settings.endpoint.as_deref()).ok_or_else(|| {
            invalid(fill!(
                "This agent uses `models.{}`, which is no longer an option.",
                settings.endpoint.as_deref().unwrap_or("")
            ))
        })?;
        let name = self.model_name(&settings);
        let endpoint = Endpoint::resolve(model.api, model.base_url.as_deref(), &name).map_err(invalid)?;
        let setting = |own: &Option<Name>, defined: &Option<Name>| {
            own.as_deref().or(defined.as_deref()).map(Text::from)
        };
        let summarise = || {
            config.prompts.compaction.as_deref().unwrap_or(include_str!("../prompts/compaction.txt")).into()
        };
        let profile = Profile {
            api: model.api,
            model: (*name).into(),
            provider: endpoint.provider.clone(),
            dialect: endpoint.dialect.clone(),
            max_output_tokens: model.max_output_tokens,
            reasoning_effort: setting(&settings.reasoning_effort, &model.reasoning_effort),
            service_tier: setting(&settings.service_tier, &model.service_tier),
            instructions: grant.as_ref().map_or_else(summarise, |grant| grant.instructions(config)),
            tools: grant.as_ref().map(|grant| grant.tools(config)).unwrap_or_default(),
        };
        let tool_bytes =
            |tool: &ToolDefinition| tool.description.literal().len() + tool.parameters.source().len();
        let bytes =
            profile.instructions.literal().len() + profile.tools.iter().map(tool_bytes).sum::<usize>();

        let recorded = &self.state().profiles;
        let at = recorded.iter().position(|recorded| **recorded == profile).unwrap_or(recorded.len());
        if at == recorded.len() {
            self.record(ROOT, EventKind::ProfileRecorded { profile: Arc::new(profile) });
        }
        let (profile, lane) = (self.state().profiles[at].clone(), self.lane(&settings));
        let tokens = tokens_in(bytes as u64);
        let prepared =
            Arc::new(Prepared { index: at as u32, profile, endpoint, lane, tokens, grant, settings });
        self.profiles.push(prepared.clone());
        Ok(prepared)
    }
}
