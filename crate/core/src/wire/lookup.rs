//! Stable hashes, and a table keyed by them that is a tenth of `HashMap`'s code.

/// FNV-1a. Its values end up in journals, so it must not change.
pub fn hash(seed: u64, text: &str) -> u64 {
    let start = 0xCBF2_9CE4_8422_2325 ^ seed.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    text.bytes().fold(start, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01B3))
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
        if self.slots.is_empty() { 0 } else { self.slots[self.position(key)].1 }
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
        let mask = self.slots.len() - 1;
        let mut position = (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize & mask;
        while self.slots[position].1 != 0 && self.slots[position].0 != key {
            position = (position + 1) & mask;
        }
        position
    }
}
