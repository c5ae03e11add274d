//! Runs the program against a scripted Chat Completions server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Output};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde_json::{Value, json};

const KEY: &str = "test-key-1234";

/// Given a request's messages, a whole HTTP response.
type Script = fn(&[Value]) -> String;

fn serve(connection: TcpStream, script: Script) {
    let mut reader = BufReader::new(&connection);
    let lines = reader.by_ref().lines().map(|line| line.unwrap().to_lowercase());
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    assert_eq!(head[0], "post /v1/chat/completions http/1.1");
    assert!(head.contains(&format!("authorization: bearer {KEY}")));

    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let body: Value = serde_json::from_reader(reader.take(length.parse().unwrap())).unwrap();
    (&connection).write_all(script(body["messages"].as_array().unwrap()).as_bytes()).unwrap();
}

fn run_against(script: Script) -> (Output, String) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let base_url = format!("http://{}/v1", server.local_addr().unwrap());
    thread::spawn(move || server.incoming().for_each(|connection| serve(connection.unwrap(), script)));
    let mut program = Command::new(env!("CARGO_BIN_EXE_ripieno-native-example"));
    let output = program.env_clear().env("BASE_URL", base_url).env("API_KEY", KEY).output().unwrap();
    let progress = String::from_utf8(output.stderr.clone()).unwrap();
    (output, progress)
}

fn streamed(delta: Value) -> String {
    let chunk = json!({"choices": [{"delta": delta, "finish_reason": "stop"}]});
    let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close";
    format!("{head}\r\n\r\ndata: {chunk}\n\ndata: [DONE]\n\n")
}

fn calling(calls: &[(&str, Value)]) -> String {
    let describe = |(index, (name, arguments)): (usize, &(&str, Value))| json!({"index": index, "id": format!("call_{index}"), "function": {"name": name, "arguments": arguments.to_string()}});
    streamed(json!({"tool_calls": calls.iter().enumerate().map(describe).collect::<Vec<_>>()}))
}

/// Spawns two counters, and has every agent repeat its last tool output.
fn fan_out(messages: &[Value]) -> String {
    let last = messages.last().unwrap();
    let text = last["content"].as_str().unwrap();
    let spawn =
        |name, proverb| ("spawn_agent", json!({"task_name": name, "message": format!("Count: {proverb}")}));
    match text.rsplit_once("Count: ") {
        _ if last["role"] == "tool" => streamed(json!({"content": text})),
        Some((_, proverb)) => calling(&[("count_words", json!({"text": proverb}))]),
        None => calling(&[
            spawn("a", "Haste makes waste"),
            spawn("b", "Look before you leap"),
            ("wait_agent", json!({})),
        ]),
    }
}

#[test]
fn sub_agents_use_the_tool_and_their_results_reach_the_answer() {
    let (output, progress) = run_against(fan_out);

    assert!(output.status.success(), "{progress}");
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        answer["status"],
        json!({"/root/a": {"completed": "3 words"}, "/root/b": {"completed": "4 words"}})
    );
    assert!(progress.contains("/root/b calls count_words"), "{progress}");
}

#[test]
fn a_rate_limit_is_waited_out() {
    static HAS_REFUSED: AtomicBool = AtomicBool::new(false);
    let (output, progress) = run_against(|_| match HAS_REFUSED.swap(true, Ordering::Relaxed) {
        false => "HTTP/1.1 429 Too Many Requests\r\nretry-after-ms: 1\r\nconnection: close\r\n\r\n".into(),
        true => streamed(json!({"content": "At last."})),
    });

    assert_eq!(output.stdout, b"At last.\n");
    assert!(progress.contains("/root will try again") && progress.contains("HTTP 429"), "{progress}");
}

#[test]
fn a_refused_key_fails_the_program_without_being_shown() {
    let (output, progress) = run_against(|_| {
        format!(
            "HTTP/1.1 401 Unauthorized\r\nconnection: close\r\n\r\n{}",
            json!({"error": {"message": format!("Bad key {KEY}")}})
        )
    });

    assert!(!output.status.success());
    assert!(progress.contains("HTTP 401: Bad key [redacted]") && !progress.contains(KEY), "{progress}");
}
