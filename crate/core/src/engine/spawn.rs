//! New sub-agents. Every check comes before the first record, and slot, path and nickname are taken in one
//! line, so a refused spawn has nothing to roll back.

use std::sync::Arc;

use super::Engine;
use crate::config::role::DEFAULT_ROLE;
use crate::config::{ForkTurns, OnFull, Role};
use crate::cut::abridge;
use crate::error::{Error, ErrorCode};
use crate::event::{EventKind, Mail, Refusal, Settings, Spawn};
use crate::gather::Gather;
use crate::json::into_string;
use crate::lookup::hash_from;
use crate::name::Name;
use crate::op::Mode;
use crate::strings::{has, join, separated};

const MAX_NAME_BYTES: usize = 64;

/// What a spawn asks for.
#[derive(Default)]
pub(crate) struct SpawnOrder {
    pub name: Option<Name>,
    pub role: Option<Name>,
    pub fork_turns: Option<ForkTurns>,
    pub model: Option<Name>,
    pub reasoning_effort: Option<Name>,
    pub service_tier: Option<Name>,
    pub key: Option<Name>,
    pub from_code: bool,
}

pub(crate) struct Spawned {
    pub index: usize,
    /// The arguments that lost to the role.
    pub overridden: Vec<&'static str>,
}

fn invalid(message: &str) -> Error {
    Error::new(ErrorCode::InvalidInput, message)
}

fn is_name_byte(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')
}

fn plain_name(text: &str) -> String {
    let plain = |byte: u8| Some(byte.to_ascii_lowercase()).filter(|byte| is_name_byte(*byte)).unwrap_or(b'_');
    into_string(text.bytes().take(MAX_NAME_BYTES).map(plain).gather())
}

fn lost_to_role(order: &SpawnOrder, role: &Role) -> Vec<&'static str> {
    let differ =
        |asked: &Option<Name>, fixed: &Option<Name>| asked.is_some() && fixed.is_some() && asked != fixed;
    let lost = [
        ("model", differ(&order.model, &role.model)),
        ("reasoning_effort", differ(&order.reasoning_effort, &role.reasoning_effort)),
        ("service_tier", differ(&order.service_tier, &role.service_tier)),
        ("fork_turns", order.fork_turns.zip(role.fork_turns).is_some_and(|(asked, fixed)| asked != fixed)),
    ];
    lost.iter().filter(|(_, lost)| *lost).map(|(name, _)| *name).gather()
}

impl Engine {
    pub fn spawn(&mut self, parent: usize, task: Mail, order: &SpawnOrder) -> Result<Spawned, Error> {
        let config = self.config.clone();
        let role_name = order.role.clone().unwrap_or_else(|| DEFAULT_ROLE.into());
        let Some(role) = config.role(&role_name) else {
            let known: Vec<&str> = config.roles.iter().map(|(name, _)| &**name).gather();
            return Err(invalid(&fill!(
                "Unknown role `{}`. The roles are: {}.",
                abridge(&role_name, 100),
                separated(&known, ", ")
            )));
        };
        let settings = self.child_settings(parent, order, role)?;
        let path = self.child_path(parent, order)?;
        self.admit_spawn(parent, order.from_code)?;

        // Drawn from the path, so that a restored session makes the same choices.
        let mut random = fastrand::Rng::with_seed(hash_from(self.state().seed, path.as_bytes()));
        let nickname = self.draw_nickname(&role_name, &mut random);
        let id = loop {
            let id = fill!("agent_{}", crate::fill::hex(random.u64(..) >> 32, 8));
            if self.state().find(&id).is_none() {
                break id.into();
            }
        };
        let unasked = if config.is_v1() && !order.from_code { ForkTurns::None } else { config.fork_turns };
        let spawn = Spawn {
            id,
            parent: self.agent(parent).path.clone(),
            nickname,
            role: role_name,
            model: self.model_name(&settings),
            settings,
            fork_turns: role.fork_turns.or(order.fork_turns).unwrap_or(unasked).count(),
            from_code: order.from_code,
            key: order.key.clone(),
        };
        self.open_run();
        let event = self.next_event(path, EventKind::AgentSpawned(Box::new(spawn)));
        self.journal.state.apply(&event).map_err(invalid)?;
        self.keep(event, Ok(()));
        let index = self.live.len();
        self.add_live(index);
        self.introduce(index, parent);
        self.post(index, task);
        Ok(Spawned { index, overridden: lost_to_role(order, role) })
    }

    /// Tells a new agent what its instructions, which it shares with others, cannot.
    fn introduce(&mut self, index: usize, parent: usize) {
        let agent = self.agent(index);
        let is_fork = !agent.transcript.inherited.is_empty();
        if is_fork || agent.depth > 1 {
            let opening = if is_fork { "End of background. " } else { "" };
            let (own, parent) = (self.address(index), self.address(parent));
            self.add_note(
                index,
                &fill!("{}You are {}, a sub-agent of {}. Do only this task:", opening, own, parent),
            );
        }
    }

    /// Refuses a model's spawn that is past the depth limit, whatever its arguments are.
    pub fn check_depth(&mut self, parent: usize) -> Result<(), Error> {
        if u64::from(self.agent(parent).depth) < self.config.limits.max_depth {
            return Ok(());
        }
        Err(self.refuse(parent, Refusal::Depth, "Agent depth limit reached. Solve the task yourself."))
    }

    #[inline(never)]
    fn admit_spawn(&mut self, parent: usize, from_code: bool) -> Result<(), Error> {
        let limits = &self.config.limits;
        if self.state().open_run().map_or(0, |run| run.spawns) >= limits.max_spawns {
            let remedy = if from_code { "Raise `maxSpawns`." } else { "Do the rest of the work yourself." };
            let message =
                fill!("Spawn limit reached: this run may start {} tasks. {}", limits.max_spawns, remedy);
            return Err(self.refuse(parent, Refusal::Spawns, &message));
        }
        if !from_code && limits.on_full == OnFull::Refuse && !self.has_spare_slot() {
            let holders = (0..self.live.len()).filter(|index| self.agent(*index).tally.holds_slot);
            let holders: Vec<&str> = holders.take(10).map(|index| &**self.address(index)).gather();
            let remedy = if self.agent(parent).awaited_children > 0 {
                "Call wait_agent and then spawn again, or do"
            } else {
                "Do"
            };
            let message = fill!(
                "Agent thread limit reached: all {} slots are in use ({}). {} this work yourself.",
                limits.max_threads,
                separated(&holders, ", "),
                remedy
            );
            return Err(self.refuse(parent, Refusal::Threads, &message));
        }
        Ok(())
    }

    fn refuse(&mut self, parent: usize, reason: Refusal, message: &str) -> Error {
        let error = Error::new(ErrorCode::BudgetExhausted, message);
        self.record(parent, EventKind::SpawnRefused { reason, message: error.message.clone() });
        error
    }

    #[inline(never)]
    fn child_path(&self, parent: usize, order: &SpawnOrder) -> Result<Name, Error> {
        let parent = self.agent(parent);
        let is_free = |path: &String| self.state().find(path).is_none();
        // Told that "Stock of nails" is not a name, a small model sends it again, so names are tidied.
        let stem = plain_name(order.name.as_deref().or(order.key.as_deref()).unwrap_or(""));
        let mut path = fill!("{}/{}", parent.path, stem);
        match order.name.as_deref() {
            Some("root" | "." | "..") => return Err(invalid("That task_name is reserved. Choose another.")),
            Some(name) if has(name, b'/') || name.len() > MAX_NAME_BYTES => {
                return Err(invalid(
                    "task_name must use only lowercase letters, digits and underscores, at most 64.",
                ));
            }
            Some(name) if name == stem && !is_free(&path) => {
                let remedy = "` already exists. Choose another task_name, or give that agent a follow-up.";
                return Err(invalid(&join(&["`", &path, remedy])));
            }
            _ => {}
        }
        let is_unnamed = stem.is_empty() || stem == "root";
        let mut number = parent.children.len();
        while (is_unnamed && number == parent.children.len()) || !is_free(&path) {
            number += 1;
            path = fill!("{}/{}_{}", parent.path, if is_unnamed { "agent" } else { &stem }, number);
        }
        Ok(path.into())
    }

    /// The parent's settings, then the spawn's, then the role's.
    #[inline(never)]
    fn child_settings(&self, parent: usize, order: &SpawnOrder, role: &Role) -> Result<Arc<Settings>, Error> {
        let inherited = &self.agent(parent).settings;
        let mut settings = (**inherited).clone();
        if let Some(asked) =
            order.model.as_ref().filter(|asked| role.model.is_none() && **asked != self.agent(parent).model)
        {
            let models = &self.config.models;
            let found = models
                .iter()
                .find(|(key, _)| key == asked)
                .or(models.iter().find(|(_, model)| model.name == *asked));
            if found.is_none() && *asked != self.config.model.name {
                let known = separated(&self.config.model_choices(), ", ");
                return Err(invalid(&fill!(
                    "Unknown model `{}`. The models are: {}.",
                    abridge(asked, 100),
                    known
                )));
            }
            (settings.endpoint, settings.model) = (found.map(|(key, _)| key.clone()), None);
        }
        self.override_settings(
            &mut settings,
            None,
            order.reasoning_effort.clone(),
            order.service_tier.clone(),
        );
        self.override_settings(
            &mut settings,
            role.model.clone(),
            role.reasoning_effort.clone(),
            role.service_tier.clone(),
        );
        Ok(if settings == **inherited { inherited.clone() } else { Arc::new(settings) })
    }

    /// `model` is a key of `models`, or else a name at the endpoint that `settings` already has.
    pub(super) fn override_settings(
        &self,
        settings: &mut Settings,
        model: Option<Name>,
        effort: Option<Name>,
        tier: Option<Name>,
    ) {
        match model {
            Some(key) if self.config.model_at(Some(&key)).is_some() => {
                (settings.endpoint, settings.model) = (Some(key), None)
            }
            Some(name) if name == self.config.model.name => {
                (settings.endpoint, settings.model) = (None, None)
            }
            Some(name) => settings.model = Some(name),
            None => {}
        }
        settings.reasoning_effort = effort.or(settings.reasoning_effort.take());
        settings.service_tier = tier.or(settings.service_tier.take());
    }

    pub(super) fn model_name(&self, settings: &Settings) -> Name {
        let defined = || Some(self.config.model_at(settings.endpoint.as_deref())?.name.clone());
        settings.model.clone().or_else(defined).unwrap_or_default()
    }

    pub(super) fn record_settings(&mut self, index: usize, settings: Arc<Settings>, mode: Mode) {
        self.record(index, EventKind::SettingsChanged { model: self.model_name(&settings), settings, mode });
    }
}
