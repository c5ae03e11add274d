//! Puts threads into one tree, with stand-ins for those whose files are missing.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use ripieno::{Item, ItemKind, Name, Status, Usage};
use serde_json::Value;

use crate::items::{Heard, json_in, text, tool_of, waited_for};
use crate::rollout::{Record, Thread};

/// Codex's V2 sets no limit, and real trees are a few levels deep.
const MAX_DEPTH: u64 = 64;

pub struct Node {
    pub thread: Thread,
    pub path: Name,
    pub parent: Option<usize>,
    pub depth: u64,
    /// As in a spawn's record: 0 for none, `None` for all.
    pub fork_turns: Option<u64>,
    /// Its file is missing.
    pub is_stand_in: bool,
}

/// One session's agents, each after its parent. `threads` must not be empty.
pub fn assemble(threads: Vec<Thread>, warnings: &mut Vec<String>) -> Result<Vec<Node>, String> {
    let (root_id, threads) = largest_session(without_duplicates(threads, warnings), warnings);
    let mut tree = Tree::new(threads);
    let root = tree.unplaced.remove(&root_id);
    if root.is_none() {
        warnings.push(format!("The root's file (thread {root_id}) is missing, so its transcript is empty."));
    }
    let started = tree.unplaced.values().map(|thread| thread.started).min().unwrap_or_default();
    tree.place(
        None,
        root.is_none(),
        root.unwrap_or(Thread { id: root_id, started, ..Thread::default() }),
        &Value::Null,
    );

    for next in 0.. {
        if next == tree.nodes.len() {
            // A parent is older than its children, so the oldest that is left has no parent among them.
            let Some(orphan) = tree.oldest_unplaced() else { break };
            let path = tree.place(Some(0), false, orphan, &Value::Null);
            warnings.push(format!("The file of {path}'s parent is missing, so it stands under the root."));
        }
        if tree.nodes[next].depth > MAX_DEPTH {
            return Err(format!("The session's agents nest more than {MAX_DEPTH} deep."));
        }
        tree.place_children(next, warnings);
    }
    Ok(tree.nodes)
}

fn without_duplicates(threads: Vec<Thread>, warnings: &mut Vec<String>) -> BTreeMap<String, Thread> {
    let mut by_id = BTreeMap::<String, Thread>::new();
    for thread in threads {
        let earlier = by_id.get(&thread.id).map(|earlier| earlier.records.len());
        if earlier.is_some() {
            warnings.push(format!("Thread {} was given twice. The longer file is used.", thread.id));
        }
        if earlier < Some(thread.records.len()) {
            by_id.insert(thread.id.clone(), thread);
        }
    }
    by_id
}

/// The root's id and the threads of the session that has the most files, or of those the latest.
fn largest_session(
    mut threads: BTreeMap<String, Thread>,
    warnings: &mut Vec<String>,
) -> (String, BTreeMap<String, Thread>) {
    let mut sessions = BTreeMap::<String, BTreeSet<String>>::new();
    for thread in threads.values() {
        let lineage = std::iter::successors(Some(thread), |below| threads.get(below.parent_id.as_ref()?));
        let top = lineage.take(MAX_DEPTH as usize + 2).last().unwrap_or(thread);
        let root = top.parent_id.as_ref().map_or(&top.id, |parent| top.session_id.as_ref().unwrap_or(parent));
        sessions.entry(root.clone()).or_default().insert(thread.id.clone());
    }
    let others = sessions.len() - 1;
    // Ids are UUIDv7, so the last of equals is the latest.
    let (root, members) = sessions.into_iter().max_by_key(|(_, members)| members.len()).unwrap_or_default();
    if others > 0 {
        let files = threads.len() - members.len();
        warnings.push(format!(
            "{files} file(s) of {others} other session(s) are left out. This is session {root}."
        ));
    }
    threads.retain(|id, _| members.contains(id));
    (root, threads)
}

#[derive(Default)]
struct Tree {
    nodes: Vec<Node>,
    unplaced: BTreeMap<String, Thread>,
    /// Thread ids, oldest first: all of them, and by their parent's id and path.
    by_age: VecDeque<String>,
    by_parent: BTreeMap<String, Vec<String>>,
    /// How often each path was asked for.
    paths: BTreeMap<String, u32>,
    /// Codex's ids and paths for the agents that are here.
    known: BTreeSet<String>,
}

impl Tree {
    fn new(unplaced: BTreeMap<String, Thread>) -> Tree {
        let mut tree = Tree { known: unplaced.keys().cloned().collect(), unplaced, ..Tree::default() };
        let by_age: BTreeMap<_, _> =
            tree.unplaced.values().map(|thread| ((thread.started, &thread.id), thread)).collect();
        for thread in by_age.into_values() {
            tree.by_age.push_back(thread.id.clone());
            tree.known.extend(thread.path.clone());
            let parent_path = thread.path.as_deref().and_then(|path| Some(path.rsplit_once('/')?.0));
            for parent in [thread.parent_id.as_deref(), parent_path].into_iter().flatten() {
                tree.by_parent.entry(parent.into()).or_default().push(thread.id.clone());
            }
        }
        tree
    }

    fn oldest_unplaced(&mut self) -> Option<Thread> {
        std::iter::from_fn(|| self.by_age.pop_front()).find_map(|id| self.unplaced.remove(&id))
    }

    fn place_children(&mut self, parent: usize, warnings: &mut Vec<String>) {
        let mut spawns = spawns_of(&self.nodes[parent].thread);
        for id in self.by_parent.remove(&self.nodes[parent].thread.id).unwrap_or_default() {
            let Some(child) = self.unplaced.remove(&id) else { continue };
            let spawn = spawns.remove(&child.id).or_else(|| spawns.remove(child.path.as_ref()?));
            self.place(Some(parent), false, child, &spawn.map(|spawn| spawn.arguments).unwrap_or_default());
        }
        for (target, spawn) in spawns {
            if self.known.insert(target.clone()) {
                let arguments = spawn.arguments.clone();
                let path = self.place(Some(parent), true, stand_in(target, spawn), &arguments);
                warnings.push(format!(
                    "The file of {path} is missing, so only its first task and its results are shown."
                ));
            }
        }
    }

    fn place(
        &mut self,
        parent: Option<usize>,
        is_stand_in: bool,
        mut thread: Thread,
        spawned_with: &Value,
    ) -> Name {
        let above = parent.map(|parent| &self.nodes[parent]);
        let depth = above.map_or(0, |above| above.depth + 1);
        thread.started = thread.started.max(above.map_or(0, |above| above.thread.started));
        // A fork shares its parent's history. Only when that is not here does it keep the copy.
        let shares = above
            .is_some_and(|above| !above.is_stand_in && thread.parent_id.as_ref() == Some(&above.thread.id));
        let fork_turns = match thread.copied.take_if(|_| shares) {
            Some(_) => text(&spawned_with["fork_turns"]).trim().parse().ok().filter(|_| !thread.forks_whole),
            None => Some(0),
        };
        let wanted = above.map_or("/root".into(), |above| format!("{}/{}", above.path, segment(&thread)));
        let path: Name = self.unique(wanted).into();
        self.nodes.push(Node { thread, path: path.clone(), parent, depth, fork_turns, is_stand_in });
        path
    }

    fn unique(&mut self, mut path: String) -> String {
        loop {
            let uses = self.paths.entry(path.clone()).or_default();
            *uses += 1;
            if *uses == 1 {
                return path;
            }
            path = format!("{path}_{uses}");
        }
    }
}

/// The last part of a path. V1 has no paths, so there it is made of the nickname.
fn segment(thread: &Thread) -> String {
    let name = thread.path.as_deref().and_then(|path| path.rsplit('/').next());
    let name = name.or(thread.nickname.as_deref()).or(thread.role.as_deref()).filter(|name| !name.is_empty());
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { '_' };
    name.unwrap_or("agent").chars().take(64).map(plain).collect()
}

/// What a parent's file says of one child.
struct Spawn {
    time: u64,
    arguments: Value,
    nickname: Option<String>,
    results: Vec<(u64, Status)>,
}

/// By the child's id in V1, and by its path in V2.
fn spawns_of(thread: &Thread) -> BTreeMap<String, Spawn> {
    let mut calls = BTreeMap::new();
    let mut spawns = BTreeMap::<String, Spawn>::new();
    for (time, record) in &thread.records {
        let mut results = Vec::new();
        match record {
            Record::Response { items, .. } => {
                calls.extend(items.iter().filter_map(|call| Some((call.call_id.as_ref()?.literal(), call))));
            }
            Record::Input(Heard { from: Some(from), status: Some(status), .. }) => {
                results.push((from.clone(), status.clone()))
            }
            Record::Output(output) => match output.call_id.as_ref().and_then(|id| calls.remove(id.literal()))
            {
                Some(call) if tool_of(call) == "wait_agent" => results = waited_for(output),
                Some(call) if tool_of(call) == "spawn_agent" => {
                    let output = json_in(output);
                    let Some(target) = output["task_name"].as_str().or(output["agent_id"].as_str()) else {
                        continue;
                    };
                    let nickname = output["nickname"].as_str().map(String::from);
                    spawns.insert(
                        target.into(),
                        Spawn { time: *time, arguments: json_in(call), nickname, results: Vec::new() },
                    );
                }
                _ => {}
            },
            _ => {}
        }
        for (from, status) in results {
            // V1 delivers a first result twice.
            let is_new = |spawn: &&mut Spawn| spawn.results.last().is_none_or(|(_, last)| *last != status);
            if let Some(spawn) = spawns.get_mut(&from).filter(is_new) {
                spawn.results.push((*time, status));
            }
        }
    }
    spawns
}

fn stand_in(target: String, spawn: Spawn) -> Thread {
    let task = Heard {
        item: Item::new(ItemKind::Task, text(&spawn.arguments["message"])),
        from: None,
        status: None,
    };
    let mut records = vec![(spawn.time, Record::TurnStarted), (spawn.time, Record::Input(task))];
    for (index, (time, status)) in spawn.results.into_iter().enumerate() {
        if index > 0 {
            records.push((time, Record::TurnStarted));
        }
        if let Status::Completed(message) = &status {
            let items = message.iter().map(|message| Item::new(ItemKind::Answer, message.clone())).collect();
            records.push((time, Record::Response { items, usage: Some(Usage::default()) }));
        }
        let error = if let Status::Errored(reason) = status { Some(reason.to_string()) } else { None };
        records.push((time, Record::TurnCompleted { error }));
    }
    Thread {
        path: target.starts_with('/').then(|| target.clone()),
        id: target,
        nickname: spawn.nickname,
        role: spawn.arguments["agent_type"].as_str().map(String::from),
        started: spawn.time,
        records,
        ..Thread::default()
    }
}
