//! Nicknames: drawn from a pool, unique in the session, with an ordinal once the pool is used up.

use fastrand::Rng;

use super::Engine;
use crate::gather::Gather;
use crate::name::Name;
use crate::strings::split;

/// The built-in pool of nicknames: scientists and philosophers of many times and places.
pub fn built_in_nicknames() -> Vec<&'static str> {
    split(include_str!("../prompts/nicknames.txt").trim_ascii(), b'\n')
        .into_iter()
        .map(str::trim_ascii)
        .gather()
}

/// For each role, its pool and the round before which that pool is known to be used up.
#[derive(Default)]
pub(super) struct Rounds(Vec<(Name, Vec<Name>, u32)>);

fn in_round(name: &Name, round: u32) -> Name {
    let suffix = match (round % 10, round % 100) {
        _ if round == 1 => return name.clone(),
        (_, 11..=13) => "th",
        (1, _) => "st",
        (2, _) => "nd",
        (3, _) => "rd",
        _ => "th",
    };
    fill!("{} the {}{}", name, round, suffix).into()
}

impl Engine {
    pub(super) fn draw_nickname(&mut self, role: &Name, random: &mut Rng) -> Name {
        let rounds = &mut self.nicknames.0;
        let at = rounds.iter().position(|(own, ..)| own == role).unwrap_or_else(|| {
            let own = self
                .config
                .role(role)
                .and_then(|role| role.nicknames.clone())
                .filter(|pool| !pool.is_empty());
            rounds.push((
                role.clone(),
                own.unwrap_or_else(|| built_in_nicknames().into_iter().map(Name::from).gather()),
                1,
            ));
            rounds.len() - 1
        });
        let (_, pool, round) = &mut rounds[at];
        let (before, after) = pool.split_at(random.u32(..pool.len() as u32) as usize);
        loop {
            let mut candidates = after.iter().chain(before).map(|name| in_round(name, *round));
            match candidates.find(|name| self.journal.state.by_nickname.get(name).is_none()) {
                Some(name) => return name,
                None => *round += 1,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinals_are_english() {
        let named = [1, 2, 3, 4, 11, 12, 13, 21, 22, 103, 111]
            .map(|round| in_round(&"A".into(), round).replace("A the ", ""));
        assert_eq!(
            named,
            ["A", "2nd", "3rd", "4th", "11th", "12th", "13th", "21st", "22nd", "103rd", "111th"]
        );
    }

    #[test]
    fn the_built_in_pool_has_over_a_hundred_distinct_names() {
        let distinct: std::collections::HashSet<_> = built_in_nicknames().into_iter().collect();
        assert_eq!(distinct.len(), built_in_nicknames().len());
        assert!(distinct.len() > 100);
    }
}
