//! Settings, rights, prompts and nicknames.

use std::collections::HashSet;

use ripieno::{ErrorCode, built_in_nicknames};
use serde_json::{Value, json};

use crate::harness::*;

fn with_roles(roles: Value) -> Tree {
    Tree::new(json!({
        "model": {"reasoningEffort": "medium", "serviceTier": "auto"},
        "models": {"fast": {"api": "responses", "name": "fast-1", "baseUrl": "http://fast.test"}},
        "roles": roles,
        "limits": {"maxDepth": 2},
    }))
}

fn settings(tree: &Tree, path: &str) -> String {
    let request = tree.last_request(path);
    let fields =
        [request.field("model"), request.field("reasoning")["effort"].take(), request.field("service_tier")];
    fields.map(|field| field.as_str().unwrap_or("-").to_owned()).join(" ")
}

fn host_tools(tree: &Tree, path: &str) -> String {
    let mut tools = tree.last_request(path).tools();
    tools.retain(|name| !name.contains('_'));
    tools.sort();
    tools.join(" ")
}

fn as_role(name: &str, role: &str) -> Call {
    spawn_with(name, json!({"agent_type": role}))
}

#[test]
fn the_role_beats_the_spawn_which_beats_the_parent_in_every_fork_mode() {
    for fork in ["all", "none", "1"] {
        let asked = |role| json!({"agent_type": role, "fork_turns": fork, "model": "fast", "reasoning_effort": "high"});
        let mut tree =
            with_roles(json!({"bare": {}, "fixed": {"model": "named-1", "reasoningEffort": "low"}})).root([
                calls([
                    spawn_with("plain", json!({"agent_type": "bare", "fork_turns": fork})),
                    spawn_with("asked", asked("bare")),
                    spawn_with("fixed", asked("fixed")),
                    wait(),
                ]),
                say("Done."),
            ]);
        tree.run("Go.");

        assert_eq!(settings(&tree, "/root/plain"), "scripted medium auto");
        assert_eq!(settings(&tree, "/root/asked"), "fast-1 high -");
        assert_eq!(settings(&tree, "/root/fixed"), "named-1 low auto");
        assert_eq!(tree.last_request("/root/fixed").url, "http://model.test/v1/responses");
        let models: Vec<Value> =
            tree.events("agent_spawned").iter().map(|event| event["model"].clone()).collect();
        assert_eq!(models, ["scripted", "fast-1", "named-1"]);
    }
}

#[test]
fn a_child_inherits_its_parents_live_settings() {
    let mut tree = with_roles(json!({"named": {"model": "named-1"}}))
        .root([calls([spawn("a"), as_role("b", "named"), wait()]), say("Done.")]);
    tree.submit("/root", json!({"type": "thread_settings", "model": "fast", "serviceTier": "flex"}));
    tree.run("Go.");

    assert_eq!([settings(&tree, "/root/a"), settings(&tree, "/root/b")], ["fast-1 - flex", "named-1 - flex"]);
    assert_eq!(tree.last_request("/root/b").url, "http://fast.test/responses");
}

#[test]
fn a_locked_setting_is_marked_and_an_override_that_lost_is_reported() {
    let asked = json!({"agent_type": "cheap", "model": "scripted", "service_tier": "flex"});
    let mut tree = with_roles(json!({"cheap": {"description": "Counts things.", "model": "fast"}}))
        .root([calls([spawn_with("a", asked), as_role("b", "cheap"), wait()]), say("Done.")]);
    tree.run("Go.");

    let description = tree.last_request("/root").tool("spawn_agent")["description"].take();
    assert_has(&description, "cheap: Counts things. Its model is fast and cannot be changed.");
    for built_in in ["default:", "explorer:", "worker:", "awaiter:"] {
        assert_has(&description, built_in);
    }
    let outputs = tree.outputs("/root");
    assert_eq!(parse(&outputs[0])["ignored"], "Its role sets model, which cannot be changed.");
    assert!(parse(&outputs[1])["ignored"].is_null());
}

#[test]
fn a_spawn_may_name_only_known_roles_models_and_settings() {
    let bad = ["agent_type", "model", "reasoning_effort", "service_tier", "fork_turns"];
    let mut tree = with_roles(json!({}))
        .root([calls(bad.map(|key| spawn_with("a", json!({key: "gold"})))), say("Done.")]);
    tree.run("Go.");

    let expected =
        ["default, explorer, worker, awaiter", "scripted, fast", "low, medium", "flex", "\"none\""];
    tree.outputs("/root").iter().zip(expected).for_each(|(output, choices)| assert_has(output, choices));
    assert!(tree.events("agent_spawned").is_empty());
}

#[test]
fn hidden_spawn_settings_are_neither_offered_nor_obeyed() {
    for set in ["v1", "v2"] {
        let mut tree = Tree::new(json!({"agentTools": set, "hideSpawnSettings": true})).root([
            calls([call("spawn_agent", json!({"message": "Go.", "reasoning_effort": "high"}))]),
            hang(),
        ]);
        let _run = tree.start("Go.");

        let definition = tree.last_request("/root").tool("spawn_agent").to_string();
        for hidden in ["agent_type", "model", "reasoning_effort", "service_tier"] {
            assert!(!definition.contains(hidden), "{definition}");
        }
        assert!(tree.world.requests.borrow().iter().all(|request| request.field("reasoning").is_null()));
    }
}

#[test]
fn a_child_never_has_a_tool_that_its_parents_role_lacks_even_if_it_calls_it() {
    let mut tree =
        with_roles(json!({"narrow": {"tools": ["lookup", "shell"]}, "wide": {"tools": ["lookup", "write"]}}))
            .root([calls([as_role("a", "narrow"), wait()]), say("Done.")])
            .script("/root/a", [calls([as_role("x", "wide"), wait()]), say("A")])
            .script("/root/a/x", [calls([tool("write", "Written."), tool("lookup", "Seen.")]), say("X")]);
    tree.run("Go.");

    assert_eq!([host_tools(&tree, "/root/a"), host_tools(&tree, "/root/a/x")], ["lookup shell", "lookup"]);
    assert_has(&tree.outputs("/root/a/x")[0], "`write` is not available to you");
    assert_eq!(tree.tools_run(), ["lookup"]);
}

#[test]
fn an_explorer_and_its_children_cannot_write() {
    let attempt = || calls([tool("write", "Written."), tool("unmarked", "Ran.")]);
    let mut tree = with_roles(json!({}))
        .root([calls([as_role("a", "explorer"), wait()]), say("Done.")])
        .script("/root/a", [attempt(), calls([as_role("x", "worker"), wait()]), say("A")])
        .script("/root/a/x", [attempt(), say("X")]);
    tree.run("Go.");

    assert_eq!(host_tools(&tree, "/root/a/x"), "lookup shell unmarked");
    assert_eq!(tree.tools_run(), ["unmarked", "unmarked"]);
    assert!(tree.world.tool_calls.borrow().iter().all(|call| call.read_only));
}

#[test]
fn a_read_only_agent_cannot_have_a_sibling_write_for_it() {
    let mut tree = Tree::default()
        .root([calls([spawn("writer"), wait(), as_role("reader", "explorer"), wait()]), say("Done.")])
        .script("/root/reader", [calls([follow_up("/root/writer", "Write it.")]), say("Tried.")]);
    tree.run("Go.");

    assert_has(&tree.outputs("/root/reader")[0], "read-only");
    assert_eq!(tree.requests("/root/writer").len(), 1);
}

#[test]
fn root_tools_limit_the_root_and_not_its_children() {
    let mut tree = Tree::new(json!({"rootTools": ["lookup"]}))
        .root([calls([tool("write", "Written."), spawn("a"), wait()]), say("Done.")])
        .script("*", [calls([tool("write", "Written.")]), say("A")]);
    tree.run("Go.");

    assert_eq!(host_tools(&tree, "/root"), "lookup");
    assert_has(&tree.outputs("/root")[0], "Give the work to a sub-agent");
    assert_eq!(tree.outputs("/root/a"), ["Written."]);
}

#[test]
fn plan_mode_offers_only_read_only_tools_and_binds_descendants_until_it_ends() {
    let write = || calls([tool("write", "Written.")]);
    let mut tree = Tree::default()
        .root([calls([as_role("a", "worker"), wait()]), say("Done.")])
        .script("*", [write(), write().after("approved"), say("A")]);
    tree.submit("/root", json!({"type": "thread_settings", "mode": "plan"}));
    let run = tree.start("Go.");
    assert_eq!([host_tools(&tree, "/root"), host_tools(&tree, "/root/a")], ["lookup", "lookup"]);
    assert_has(tree.last_request("/root/a").instructions(), "plan mode");
    assert!(tree.tools_run().is_empty());

    tree.submit("/root", json!({"type": "thread_settings", "mode": "default"}));
    tree.open("approved");
    tree.finish(run).unwrap();
    assert_eq!(tree.tools_run(), ["write"]);
}

#[test]
fn a_users_role_replaces_the_sessions_instructions_and_a_built_in_one_adds_to_them() {
    let mut tree =
        Tree::new(json!({"instructions": "HOUSE STYLE", "roles": {"own": {"instructions": "OWN STYLE"}}}))
            .root([
                calls([as_role("own", "own"), spawn("plain"), as_role("awaiter", "awaiter"), wait()]),
                say("Done."),
            ]);
    tree.run("Go.");

    let [root, own, plain, awaiter] = ["/root", "/root/own", "/root/plain", "/root/awaiter"]
        .map(|path| tree.last_request(path).instructions());
    assert!([&root, &plain, &awaiter].iter().all(|instructions| instructions.ends_with("HOUSE STYLE")));
    assert!(own.ends_with("OWN STYLE") && !own.contains("HOUSE STYLE"));
    assert!(awaiter.len() > plain.len());
    assert_eq!(settings(&tree, "/root/awaiter"), "scripted low -");
}

#[test]
fn the_prompts_delegate_on_request_and_have_children_summarise() {
    let instructions = |options| {
        let mut tree = Tree::new(options).root([calls([spawn("a"), wait()]), say("Done.")]);
        tree.run("Go.");
        ["/root", "/root/a"].map(|path| tree.requests(path).pop().map(|request| request.instructions()))
    };
    let [Some(root), Some(child)] = instructions(json!({})) else { panic!() };
    assert_has(&root, "When you are asked to use sub-agents");
    assert_has(&root, "wait_agent");
    assert_has(&child, "summary");
    assert!(!child.contains("spawn_agent") && root.len() < 1000 && child.len() < 1000);

    assert_ne!(instructions(json!({"delegation": "proactive"}))[0], Some(root));
    assert!(!instructions(json!({"agentTools": false}))[0].as_ref().unwrap().contains("agent"));
    let own = json!({"prompts": {"root": "R", "child": "C", "delegation": "D"}, "instructions": "I"});
    assert_eq!(instructions(own), [Some("R\n\nD\n\nI".into()), Some("C\n\nI".into())]);
}

fn nicknames(options: Value, roles: &[&str]) -> Vec<String> {
    let spawns = roles.iter().enumerate().map(|(number, role)| as_role(&format!("n{number}"), role));
    let mut tree = Tree::new(options).root([calls(spawns), hang()]).script("*", [hang()]);
    let _run = tree.start("Go.");
    tree.events("agent_spawned").iter().map(|event| event["nickname"].as_str().unwrap().into()).collect()
}

#[test]
fn nicknames_come_from_the_roles_pool_and_start_again_with_an_ordinal() {
    let options = json!({"roles": {"pair": {"nicknames": ["Ann", "Bo"]}, "rival": {"nicknames": ["Ann"]}}});
    let mut names = nicknames(options, &["pair", "pair", "rival", "pair", "pair", "default"]);

    assert!(built_in_nicknames().contains(&&*names[5]));
    names[..2].sort();
    assert_eq!(names[..4], ["Ann", "Bo", "Ann the 2nd", "Bo the 2nd"]);
    assert!(names[4].ends_with(" the 3rd"));
}

#[test]
fn the_built_in_pool_is_used_up_before_any_name_returns() {
    let pool = built_in_nicknames().len();
    let names = nicknames(json!({"limits": {"onFull": "queue"}}), &vec!["default"; pool + 3]);

    assert!(pool >= 100);
    assert_eq!(names.iter().collect::<HashSet<_>>().len(), pool + 3);
    assert_eq!(names.iter().position(|name| name.ends_with(" the 2nd")), Some(pool));
}

#[test]
fn nicknames_are_random_and_a_seed_repeats_them() {
    let drawn = |seed| nicknames(json!({"seed": seed}), &["default"; 4]);
    assert_eq!(drawn(1), drawn(1));
    assert_ne!(drawn(1), drawn(2));
}

#[test]
fn a_nickname_stays_taken_after_a_close_and_a_restart() {
    let mut tree = Tree::new(json!({"roles": {"solo": {"nicknames": ["Ann"]}}})).root([
        calls([as_role("a", "solo"), wait(), aim("close_agent", "Ann")]),
        say("Done."),
        calls([as_role("b", "solo"), wait()]),
        say("Done."),
    ]);
    tree.run("Go.");
    tree.restart();
    tree.run("Again.");
    assert_eq!(tree.agent("/root/b").nickname.as_deref(), Some("Ann the 2nd"));
}

#[test]
fn options_that_cannot_work_are_refused_by_name() {
    for (options, named) in [
        (json!({"limits": {"maxThreads": 0}}), "limits.maxThreads"),
        (json!({"rootTools": ["teleport"]}), "teleport"),
        (json!({"roles": {"clerk": {"tools": ["teleport"]}}}), "roles.clerk.tools"),
        (json!({"roles": {"clerk": {"nicknames": [" "]}}}), "roles.clerk.nicknames"),
        (json!({"tools": {"spawn_agent": {"execute": true}}}), "tools.spawn_agent"),
        (json!({"tools": {"two words": {"execute": true}}}), "two words"),
        (json!({"model": {"apiKey": "SECRET\nkey"}}), "apiKey"),
    ] {
        let error = Tree::on_store(options, &[]).err().unwrap();
        assert_eq!(error.code, ErrorCode::InvalidConfig);
        assert!(!error.to_string().contains("SECRET"));
        assert_has(error, named);
    }
}
