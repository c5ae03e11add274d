//! The engine, through the crate's public API, on a scripted model and a virtual clock.

mod budget;
mod context;
mod harness;
mod results;
mod retries;
mod roles;
mod simulation;
mod slots;
mod stopping;
mod turns;
mod waiting;
