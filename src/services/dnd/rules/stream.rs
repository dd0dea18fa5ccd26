//! A campaign's random numbers: a hash of its seed and a counter, so they can be replayed.

use sha2::{Digest, Sha256};

pub const ALGORITHM: &str = "sha256-counter-v1";

/// It has no `Debug` or `Serialize`, so the seed cannot reach a log or a reply.
pub struct Stream {
    /// 64 hex digits.
    seed: Vec<u8>,
    position: i64,
}

impl Stream {
    pub fn new(seed: Vec<u8>, position: i64) -> Self {
        Self { seed, position }
    }

    pub fn position(&self) -> i64 {
        self.position
    }

    pub fn fingerprint(&self) -> String {
        self.seed.iter().take(16).copied().map(char::from).collect()
    }

    /// A number from 1 to `sides`.
    pub fn roll(&mut self, sides: u16) -> i64 {
        loop {
            let position = self.position.to_string();
            let parts = [ALGORITHM.as_bytes(), b"\0", &self.seed, b"\0", position.as_bytes()];
            let digest = parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize();
            self.position += 1;
            if let Some(value) = reduce(digest.into(), sides.max(1).into()) {
                return i64::from(value) + 1;
            }
        }
    }
}

/// A 256-bit number modulo `span`, unless it is among the last few, which would bias the result.
fn reduce(number: [u8; 32], span: u32) -> Option<u32> {
    let modulo =
        |bytes: &[u8]| bytes.iter().fold(0, |rest, byte| (rest << 8 | u32::from(*byte)) % span);
    let surplus = (modulo(&[0xff; 32]) + 1) % span;
    let [high @ .., a, b, c, d] = number;
    let is_among_the_last = high == [0xff; 28] && !u32::from_be_bytes([a, b, c, d]) < surplus;
    (!is_among_the_last).then(|| modulo(&number))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::keyring::sha256_hex;

    #[test]
    fn a_known_seed_gives_the_rolls_that_sagasmith_gives() {
        let mut stream = Stream::new(sha256_hex("seed-1").into(), 0);
        assert_eq!([6, 6, 20, 20, 20].map(|sides| stream.roll(sides)), [2, 1, 8, 14, 12]);
        assert_eq!((stream.position(), stream.fingerprint()), (5, "0eb026731d9ea3f8".into()));
    }

    #[test]
    fn only_the_surplus_at_the_top_is_drawn_again() {
        let below_the_top = |by: u8| std::array::from_fn(|at| if at == 31 { !by } else { 0xff });
        // 2^256 leaves 4 when divided by 6, and nothing when divided by 8.
        assert_eq!([0, 3, 4].map(|by| reduce(below_the_top(by), 6)), [None, None, Some(5)]);
        assert_eq!(reduce(below_the_top(0), 8), Some(7));
    }
}
