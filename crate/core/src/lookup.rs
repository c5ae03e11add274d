//! Stable hashes, and tables keyed by them that are a tenth of `HashMap`'s code.

use crate::name::Name;
use crate::strings::same_bytes;

const FNV_START: u64 = 0xCBF2_9CE4_8422_2325;

/// FNV-1a. Its values end up in journals, so it must not change.
pub fn hash(seed: u64, text: &str) -> u64 {
    hash_from(FNV_START ^ seed.wrapping_mul(0x9E37_79B9_7F4A_7C15), text.as_bytes())
}

#[inline(always)]
pub fn hash_from(mut hash: u64, bytes: &[u8]) -> u64 {
    for byte in bytes {
        hash = (hash ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01B3);
    }
    hash
}

/// Nine letters or digits: the one form of call id that every provider takes.
pub fn token(mut hash: u64) -> String {
    let mut next = || {
        let digit = (hash % 62) as u8;
        hash /= 62;
        match digit {
            0..10 => b'0' + digit,
            10..36 => b'a' + digit - 10,
            _ => b'A' + digit - 36,
        }
    };
    let mut token = String::new();
    for _ in 0..9 {
        token.push(char::from(next()));
    }
    token
}

/// Maps hashes to numbers other than 0.
#[derive(Default)]
pub struct Lookup {
    /// Open addressing, at most half full. A free slot has the number 0.
    slots: Vec<(u64, usize)>,
    used: usize,
}

impl Lookup {
    /// The number under `key`, or 0.
    pub fn get(&self, key: u64) -> usize {
        self.slots.as_slice().get(self.position(key)).map_or(0, |slot| slot.1)
    }

    pub fn set(&mut self, key: u64, number: usize) {
        if self.used * 2 >= self.slots.len() {
            let larger = vec![(0, 0); (self.slots.len() * 2).max(4)];
            for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(|slot| slot.1 != 0) {
                let position = self.position(slot.0);
                self.slots[position] = slot;
            }
        }
        let position = self.position(key);
        self.used += usize::from(self.slots[position].1 == 0);
        self.slots[position] = (key, number);
    }

    fn position(&self, key: u64) -> usize {
        let (slots, mask) = (self.slots.as_slice(), self.slots.len().wrapping_sub(1));
        let mut position = (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize & mask;
        while position < slots.len() && slots[position].1 != 0 && slots[position].0 != key {
            position = (position + 1) & mask;
        }
        position
    }
}

/// Maps names to places in a list.
#[derive(Default)]
pub struct Index {
    /// One more than each name's place in `entries`.
    numbers: Lookup,
    entries: Vec<(Name, usize)>,
}

impl Index {
    pub fn get(&self, name: &str) -> Option<usize> {
        self.get_bytes(name.as_bytes())
    }

    #[inline(never)]
    pub fn get_bytes(&self, name: &[u8]) -> Option<usize> {
        self.entry(name).ok().map(|entry| self.entries.as_slice()[entry].1)
    }

    #[inline(never)]
    pub fn insert(&mut self, name: &Name, place: usize) {
        match self.entry(name.as_bytes()) {
            Ok(entry) => self.entries[entry].1 = place,
            Err(free_key) => {
                self.entries.push((name.clone(), place));
                self.numbers.set(free_key, self.entries.len());
            }
        }
    }

    /// A name whose hash is another's takes the next key.
    #[inline(always)]
    fn entry(&self, name: &[u8]) -> Result<usize, u64> {
        let mut key = hash_from(FNV_START, name);
        loop {
            let entry = self.numbers.get(key).checked_sub(1).ok_or(key)?;
            if same_bytes(self.entries.as_slice()[entry].0.as_bytes(), name) {
                return Ok(entry);
            }
            key = key.wrapping_add(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_with_one_hash_keep_their_own_places() {
        let (first, second) = (Name::from("8yn0iYCKYHlIj4-BwPqk"), Name::from("GReLUrM4wMqfg9yzV3KQ"));
        assert_eq!(hash(0, &first), hash(0, &second));
        let mut index = Index::default();
        index.insert(&first, 0);
        assert_eq!(index.get(&second), None);
        index.insert(&second, 5);
        index.insert(&first, 7);
        assert_eq!((index.get(&first), index.get(&second)), (Some(7), Some(5)));
    }
}
