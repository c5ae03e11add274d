//! Runs a tree of agents against the endpoint that the environment names.

mod host;

use std::env;
use std::error::Error;
use std::process::ExitCode;

use futures::executor::block_on;
use futures::future::join;
use ripieno::{Api, Config, JsonValue, Model, Session, Tool};

const DEFAULT_PROMPT: &str = "Have two sub-agents each count the words of a proverb, then add the counts up.";

fn model() -> Result<Model, Box<dyn Error>> {
    let api = match env::var("API").as_deref() {
        Ok("chat") | Err(_) => Api::Chat,
        Ok("responses") => Api::Responses,
        Ok("messages") => Api::Messages,
        Ok(other) => return Err(format!("API is `{other}`. Use chat, responses or messages.").into()),
    };
    let base_url =
        env::var("BASE_URL").map_err(|_| "Set BASE_URL, for example to http://localhost:8080/v1.")?;
    if base_url.starts_with("https:") && !cfg!(feature = "https") {
        return Err("BASE_URL needs TLS. Run with `--features https`.".into());
    }
    let mut model = Model::new(api, env::var("MODEL").as_deref().unwrap_or("default"));
    model.base_url = Some(base_url.into());
    model.credentials.api_key = env::var("API_KEY").ok().map(Into::into);
    Ok(model)
}

fn run() -> Result<(), Box<dyn Error>> {
    let parameters = r#"{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}"#;
    let mut config = Config::new(model()?);
    config.tools.push(Tool {
        parameters: Some(JsonValue::parse(parameters)?),
        read_only: Some(true),
        ..Tool::new("count_words", "Counts the words in a text.")
    });
    let prompt = env::args().nth(1).unwrap_or_else(|| DEFAULT_PROMPT.into());

    // `driver` does all the work, and ends when the session is closed.
    let (session, driver) = Session::new(config, host::NativeHost::new())?;
    let conversation = async {
        let answer = session.run(prompt.as_str().into()).await;
        session.close().await;
        answer
    };
    let (answer, ()) = block_on(join(conversation, driver));

    let answer = answer?;
    println!("{}", answer.text);
    eprintln!("{} tokens read, {} written", answer.usage.input, answer.usage.output);
    Ok(())
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
