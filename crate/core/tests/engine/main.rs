//! The engine, through the crate's public API, on a scripted model and a virtual clock.

mod agent_tools;
mod approvals;
mod budget;
mod context;
mod durability;
mod from_code;
mod harness;
mod journal;
mod ops;
mod output;
mod results;
mod retries;
mod roles;
mod sample;
mod session;
mod simulation;
mod slots;
mod stopping;
mod turns;
mod waiting;
