//! Prints the TypeScript declarations of the types that cross into JavaScript.

use ripieno::*;
use ts_rs::TS;

macro_rules! declare {
    ($config:expr, $($name:ty),* $(,)?) => {$(
        let docs = <$name>::docs().unwrap_or_default();
        println!("\n{docs}export {}", <$name>::decl($config));
    )*};
}

fn main() {
    let config = ts_rs::Config::new().with_large_int("number");
    println!("// Generated from the Rust types by crate/core/examples/typescript.rs. Do not edit.");
    declare!(
        &config,
        ItemKind,
        Item,
        Part,
        Opaque,
        Usage,
        Api,
        Profile,
        ToolDefinition,
        Limits,
        OnFull,
        Retry
    );
    declare!(&config, Event, EventKind, Spawn, Settings, Mail, MailKind, Purpose, Refusal, Status, Outcome);
    declare!(&config, Op, Mode, Decision, Trace, Receipt, NotIdle, ErrorCode, Error);
    declare!(
        &config,
        SessionState,
        RunInfo,
        AgentInfo,
        Activity,
        Approval,
        QueuedMail,
        Answer,
        RecordedRequest
    );
    println!(
        "\nexport type Name = string;\n\nexport type Text = string;\n\nexport type JsonValue = unknown;"
    );
}
