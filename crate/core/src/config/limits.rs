//! Bounds on what a session may spend.

use serde::Serialize;

use crate::json::ObjectReader;

words! {
    /// What `spawn_agent` does when every slot is taken.
    pub enum OnFull {
        /// Tell the model to wait or to do the work itself.
        Refuse = "refuse",
        /// Accept the agent, and start it when a slot is free.
        Queue = "queue",
    }
}

/// Bounds on the whole tree.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    /// How deep sub-agents may nest. The root is at 0. Default 1.
    pub max_depth: u64,
    /// Sub-agents at work at once. Default 6.
    pub max_threads: u64,
    /// What a spawn past `maxThreads` does. Default `refuse`.
    pub on_full: OnFull,
    /// Spawns and follow-up tasks per run. Default 256.
    pub max_spawns: u64,
    /// Model requests per run, retries and compaction included. Default 1,000.
    pub max_requests: u64,
    /// Tokens per session, not counting cached input. No limit by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    /// Characters of one result that reach a parent. Default 8,000.
    pub max_result_chars: u64,
    /// Characters of all the results in one delivery. Default 64,000.
    pub max_delivery_chars: u64,
    /// Bytes of one tool output's text. Default 262,144.
    pub max_tool_output_bytes: u64,
    /// Bytes of content that the session may hold. Default 32,000,000.
    pub max_session_bytes: u64,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            max_depth: 1,
            max_threads: 6,
            on_full: OnFull::Refuse,
            max_spawns: 256,
            max_requests: 1000,
            max_tokens: None,
            max_result_chars: 8000,
            max_delivery_chars: 64_000,
            max_tool_output_bytes: 262_144,
            max_session_bytes: 32_000_000,
        }
    }
}

impl Limits {
    #[inline(never)]
    pub(crate) fn read(object: &mut ObjectReader<'_>) -> Limits {
        let mut limits = Limits::default();
        for (key, value) in [
            ("maxDepth", &mut limits.max_depth),
            ("maxThreads", &mut limits.max_threads),
            ("maxSpawns", &mut limits.max_spawns),
            ("maxRequests", &mut limits.max_requests),
            ("maxResultChars", &mut limits.max_result_chars),
            ("maxDeliveryChars", &mut limits.max_delivery_chars),
            ("maxToolOutputBytes", &mut limits.max_tool_output_bytes),
            ("maxSessionBytes", &mut limits.max_session_bytes),
        ] {
            *value = object.count(key).unwrap_or(*value);
        }
        limits.max_tokens = object.count("maxTokens");
        limits.on_full = object.word("onFull").unwrap_or(limits.on_full);
        limits
    }
}

/// How failed requests are repeated.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename_all = "camelCase"))]
pub struct Retry {
    /// Attempts at one request, the first included. Default 5.
    pub max_attempts: u64,
    /// The first delay, which doubles with each attempt. Default 200.
    pub base_delay_ms: u64,
    /// How long a stream may be silent. Default 300,000.
    pub idle_timeout_ms: u64,
}

impl Default for Retry {
    fn default() -> Retry {
        Retry { max_attempts: 5, base_delay_ms: 200, idle_timeout_ms: 300_000 }
    }
}

impl Retry {
    #[inline(never)]
    pub(crate) fn read(object: &mut ObjectReader<'_>) -> Retry {
        let default = Retry::default();
        Retry {
            max_attempts: object.count("maxAttempts").unwrap_or(default.max_attempts),
            base_delay_ms: object.count("baseDelayMs").unwrap_or(default.base_delay_ms),
            idle_timeout_ms: object.count("idleTimeoutMs").unwrap_or(default.idle_timeout_ms),
        }
    }
}
