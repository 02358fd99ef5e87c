//! Remembers what was found out about tokens, since checking a signature costs more than serving most requests.

use std::collections::HashMap;

use openssl::sha::sha256;
use parking_lot::Mutex;

/// Tokens in each of the two generations.
const GENERATION: usize = 2048;
/// Whoever asks for a token chooses its audiences, and so its size.
const MAX_TOKEN_BYTES: usize = 16 << 10;

/// By the hash of the token. One that goes unused for a generation is forgotten.
pub(crate) struct TokenCache<T>(Mutex<[HashMap<[u8; 32], T>; 2]>);

impl<T: Clone> TokenCache<T> {
    pub(crate) fn new() -> Self {
        TokenCache(Mutex::new([HashMap::new(), HashMap::new()]))
    }

    pub(crate) fn get(&self, token: &[u8]) -> Option<T> {
        let hash = sha256(token);
        let mut generations = self.0.lock();
        if let Some(known) = generations[0].get(&hash) {
            return Some(known.clone());
        }
        let known = generations[1].remove(&hash)?;
        drop(generations);
        self.insert(token, known.clone());
        Some(known)
    }

    pub(crate) fn insert(&self, token: &[u8], value: T) {
        if token.len() > MAX_TOKEN_BYTES {
            return;
        }
        let (hash, mut generations) = (sha256(token), self.0.lock());
        if generations[0].len() >= GENERATION {
            generations[1] = std::mem::take(&mut generations[0]);
        }
        generations[0].insert(hash, value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_in_use_outlasts_any_number_of_others() {
        let verified = TokenCache::new();
        verified.insert(b"busy", 0);
        for number in 0..3 * GENERATION {
            verified.insert(&number.to_be_bytes(), number);
            assert_eq!(verified.get(b"busy"), Some(0));
        }
        assert_eq!(verified.get(&1usize.to_be_bytes()), None);
    }
}
