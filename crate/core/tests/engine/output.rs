//! Typed output, and the part of JSON Schema that it and tool arguments are checked against.

use ripieno::{Answer, Error, ErrorCode, JsonValue, RunRequest, Session};
use serde_json::{Value, json};

use crate::harness::*;

fn typed(schema: &Value) -> RunRequest {
    RunRequest { output: JsonValue::parse(&schema.to_string()).ok(), .."Count.".into() }
}

fn count(tree: &mut Tree) -> Result<Answer, Error> {
    let schema =
        json!({"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]});
    tree.wait_for(tree.session().run(typed(&schema)))
}

fn output(answer: Result<Answer, Error>) -> Value {
    parse(answer.unwrap().output.unwrap().source())
}

#[test]
fn the_model_is_given_the_schema_and_its_answer_comes_back_as_json() {
    for answer in ["{\n \"count\": 3\n}\n", "Here:\r\n```json\r\n{\"count\": 3}\r\n```\r\nEnjoy."] {
        let mut tree = Tree::default().root([say(answer), say("Prose.")]);
        assert_eq!(output(count(&mut tree)), json!({"count": 3}));
        assert_has(tree.last_request("/root").user_texts().concat(), r#""required":["count"]"#);

        assert_eq!(tree.wait_for(tree.session().run("Talk.".into())).unwrap().output, None);
    }
}

#[test]
fn a_wrong_answer_is_asked_for_once_more_with_the_reason() {
    let mut tree = Tree::default().root([say(r#"{"count": "three"}"#), say(r#"{"count": 3}"#)]);
    assert_eq!(output(count(&mut tree)), json!({"count": 3}));
    assert_has(tree.last_request("/root").last_user_text(), "value.count must satisfy type");

    let mut tree = Tree::default().root([say("Three."), say("{}"), say("Still here.")]);
    let error = count(&mut tree).unwrap_err();
    assert_eq!(error.code, ErrorCode::InvalidOutput);
    assert_has(error, "`count`");
    assert_eq!(tree.run("Talk."), "Still here.");
}

#[test]
fn the_host_can_refuse_an_answer_that_fits_the_schema() {
    let mut tree = Tree::default().root([say(r#"{"count":13}"#), say(r#"{"count":14}"#)]);
    tree.check_output = |output| if output.contains("13") { Err("it is unlucky".into()) } else { Ok(()) };

    assert_eq!(output(count(&mut tree)), json!({"count": 14}));
    assert_has(tree.last_request("/root").last_user_text(), "it is unlucky");
}

#[test]
fn only_the_last_message_of_a_run_must_fit() {
    let mut tree = Tree::default()
        .root([calls([spawn("a")]), say("I will wait."), say(r#"{"count":1}"#)])
        .script("*", [say("Prose.").taking(50)]);

    assert_eq!(output(count(&mut tree)), json!({"count": 1}));
    assert!(tree.events("output_rejected").is_empty());
}

#[test]
fn a_remark_beside_a_tool_call_is_not_taken_for_the_answer() {
    let guess = calls([tool("lookup", "It is 2.")]).saying(r#"{"count":1}"#);
    let mut tree = Tree::default().root([guess, calls([]), say(r#"{"count":2}"#)]);
    assert_eq!(output(count(&mut tree)), json!({"count": 2}));
}

#[test]
fn the_schema_outlives_a_compaction_and_a_restart() {
    let mut tree = Tree::default().root([say(r#"{"count":1}"#).failing([Fault::Overflow]).taking(1000)]);
    let _run = tree.session().run(typed(&json!({"required": ["count"]})));
    tree.pass(1500);
    tree.restart();

    assert_eq!(output(tree.wait_for(tree.session().resume())), json!({"count": 1}));
    assert_has(tree.last_request("/root").last_user_text(), r#"{"required":["count"]}"#);
}

fn fits(schema: &Value, answer: &str) -> bool {
    let mut tree = Tree::default().root([say(answer), say(answer)]);
    tree.wait_for(tree.session().run(typed(schema))).is_ok()
}

#[test]
fn each_keyword_accepts_and_refuses() {
    let list = json!({"$defs": {"node": {"properties": {"next": {"$ref": "#/$defs/node"}}, "required": ["id"]}}, "$ref": "#/$defs/node"});
    for (schema, good, bad) in [
        (json!({"type": "integer"}), "2.0", "2.5"),
        (json!({"type": "number"}), "-1e3", r#""1""#),
        (json!({"type": ["boolean", "null"]}), "null", "0"),
        (json!({"type": "string", "nullable": true}), "null", "[]"),
        (json!({"type": "array"}), "[]", "{}"),
        (
            json!({"const": {"a": [1, "é"], "b": 2}}),
            r#"{"b": 2.0, "a": [1, "\u00e9"]}"#,
            r#"{"a": [1, "é"]}"#,
        ),
        (json!({"enum": ["a", 1]}), "1.0", "true"),
        (json!({"minimum": 1, "maximum": 1}), "1", "1.01"),
        (json!({"exclusiveMinimum": 1}), "2", "1"),
        (json!({"exclusiveMaximum": 1}), "0", "1"),
        (json!({"multipleOf": 0.1}), "0.3", "0.35"),
        (json!({"minLength": 2}), r#""ab""#, r#""😀""#),
        (json!({"maxLength": 1}), r#""\ud83d\ude00""#, r#""ab""#),
        (json!({"minItems": 1}), "[0]", "[]"),
        (json!({"maxItems": 1}), "[0]", "[0, 0]"),
        (json!({"items": {"type": "string"}}), r#"["a"]"#, r#"["a", 1]"#),
        (json!({"prefixItems": [{"type": "string"}], "items": false}), r#"["a"]"#, r#"["a", "b"]"#),
        (json!({"items": [{"type": "string"}]}), r#"["a", 1]"#, "[1]"),
        (json!({"required": ["é"]}), r#"{"\u00e9": null}"#, r#"{"e": 1}"#),
        (json!({"properties": {"a": {}}, "additionalProperties": false}), r#"{"a": 1}"#, r#"{"b": 1}"#),
        (json!({"additionalProperties": {"type": "number"}}), r#"{"a": 1}"#, r#"{"a": ""}"#),
        (json!({"properties": {"a": {"type": "number"}}}), r#"{"a": 1}"#, r#"{"a": 1, "a": "last wins"}"#),
        (json!({"allOf": [{"minimum": 1}, {"maximum": 2}]}), "2", "3"),
        (json!({"anyOf": [{"type": "string"}, {"minimum": 1}]}), "1", "0"),
        (json!({"oneOf": [{"type": "integer"}, {"minimum": 1}]}), "0", "1"),
        (json!({"not": {"type": "null"}}), "0", "null"),
        (list, r#"{"id": 1, "next": {"id": 2}}"#, r#"{"id": 1, "next": {}}"#),
        (json!({"type": "array", "items": {"$ref": "#"}}), "[[[]]]", "[[1]]"),
        (json!({"$defs": {"a/b c": {"type": "null"}}, "$ref": "#/$defs/a~1b%20c"}), "null", "1"),
        (json!({"format": "email", "title": "Ignored", "type": "string"}), r#""a""#, "1"),
    ] {
        assert_eq!([fits(&schema, good), fits(&schema, bad)], [true, false], "{schema}");
    }
}

#[test]
fn a_schema_that_refers_to_itself_without_end_is_refused_quickly() {
    assert!(!fits(&json!({"anyOf": [{"$ref": "#"}, {"$ref": "#"}]}), "1"));
    assert!(!fits(&json!({"items": {"$ref": "#"}}), &("[".repeat(5000) + &"]".repeat(5000))));
}

#[test]
fn patterns_are_checked_by_the_function_that_the_options_give() {
    let mut config = config(&json!({}));
    config.pattern_matches = Some(|pattern, text| text.starts_with(pattern));
    let mut tree = Tree::default().root([say(r#""no""#), say(r#""yes, sir""#)]);
    tree.running = Running::new(Session::restore(config, WorldHost(tree.world.clone()), &[]).unwrap());
    assert_eq!(output(tree.wait_for(tree.session().run(typed(&json!({"pattern": "yes"}))))), "yes, sir");
}
