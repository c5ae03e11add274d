//! Random trees under random interleavings, checked after every step. A seed decides everything.
//!
//! `RIPIENO_SEEDS=100000` (or `5000..6000`) picks the seeds to run. `RIPIENO_SEED=17` runs one, and prints
//! its journal if it fails.

mod actors;
mod canaries;
mod ledger;
mod model;
mod run;

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::harness::label_this_thread;
use run::Simulation;

const DEFAULT_SEEDS: Range<u64> = 0..200;

/// Each of these once found a fault. A change to what the simulation or the engine does can send a seed down
/// another path, so every such fault also has a story of its own.
const PAST_FAILURES: &[u64] = &[
    5, 27, 266, 287, 437, 1220, 1293, 1362, 1379, 1428, 1532, 1752, 2202, 2393, 2579, 2833, 3463, 4160, 4199,
    4302, 4547, 4650, 4724, 4755, 4817, 4872, 5218, 5528, 5583, 5609, 6024, 6123, 6234, 6239, 6560, 6683,
    6747, 7064, 7511, 7925, 8540, 8634, 8990, 9032, 9729, 9768,
];

/// How often each kind of thing happened.
type Tally = BTreeMap<&'static str, u64>;

fn simulate(seeds: impl IntoIterator<Item = u64>) -> Tally {
    let (mut tally, mut failed) = (Tally::new(), Vec::new());
    for seed in seeds {
        label_this_thread(format!("seed {seed}"));
        let mut simulation = Simulation::new(seed);
        if catch_unwind(AssertUnwindSafe(|| simulation.run())).is_err() {
            println!("That was seed {seed}. To see its journal, set RIPIENO_SEED={seed}.");
            if std::env::var("RIPIENO_SEED").is_ok() {
                println!("{}\n{}", simulation.options, simulation.running.session.journal().join("\n"));
            }
            failed.push(seed);
        }
        simulation.ledger.tally.iter().for_each(|(what, count)| *tally.entry(what).or_default() += count);
    }
    println!("{tally:?}");
    assert!(failed.is_empty(), "{} seeds failed: {failed:?}", failed.len());
    tally
}

fn chosen_seeds() -> Option<Range<u64>> {
    let number = |text: &str| text.parse::<u64>().expect("a seed is a whole number");
    if let Ok(seed) = std::env::var("RIPIENO_SEED") {
        return Some(number(&seed)..number(&seed) + 1);
    }
    let seeds = std::env::var("RIPIENO_SEEDS").ok()?;
    let (from, to) = seeds.split_once("..").unwrap_or(("0", &seeds));
    Some(number(from)..number(to))
}

#[test]
fn random_trees_keep_every_rule() {
    if let Some(seeds) = chosen_seeds() {
        simulate(seeds);
        return;
    }
    let tally = simulate(DEFAULT_SEEDS);
    // A simulation that stopped reaching these would pass for nothing.
    for what in ledger::MUST_HAPPEN {
        assert!(tally.contains_key(what), "no seed reached: {what}");
    }
}

#[test]
fn seeds_that_once_failed_pass() {
    simulate(PAST_FAILURES.iter().copied());
}

#[test]
fn a_seed_gives_the_same_journal_every_time() {
    let journal = |seed| {
        let mut simulation = Simulation::new(seed);
        simulation.run();
        simulation.running.session.journal()
    };
    for seed in 0..5 {
        assert_eq!(journal(seed), journal(seed));
    }
    assert_ne!(journal(0), journal(1));
}
