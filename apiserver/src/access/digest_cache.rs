//! Remembers answers about tokens and rights, since a signature or a webhook costs more than serving most requests.

use foldhash::HashMap;
use openssl::sha::Sha256;
use parking_lot::Mutex;

/// Answers in each of the two generations.
const GENERATION: usize = 2048;
/// Whoever asks for a token chooses its audiences, and so its size.
const MAX_QUESTION_BYTES: usize = 16 << 10;

/// OpenSSL's function of this name looks the algorithm up on every call.
fn sha256(bytes: &[u8]) -> [u8; 32] {
    let mut hasher = Sha256::new();
    hasher.update(bytes);
    hasher.finish()
}

/// By the hash of the question. One that goes unused for a generation is forgotten.
pub(crate) struct DigestCache<T>(Mutex<[HashMap<[u8; 32], T>; 2]>);

impl<T: Clone> DigestCache<T> {
    pub(crate) fn new() -> Self {
        DigestCache(Mutex::new([HashMap::default(), HashMap::default()]))
    }

    pub(crate) fn get(&self, access_request: &[u8]) -> Option<T> {
        let hash = sha256(access_request);
        let mut generations = self.0.lock();
        if let Some(known) = generations[0].get(&hash) {
            return Some(known.clone());
        }
        let known = generations[1].remove(&hash)?;
        drop(generations);
        self.insert(access_request, known.clone());
        Some(known)
    }

    pub(crate) fn insert(&self, access_request: &[u8], value: T) {
        if access_request.len() > MAX_QUESTION_BYTES {
            return;
        }
        let (hash, mut generations) = (sha256(access_request), self.0.lock());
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
    fn an_answer_in_use_outlasts_any_number_of_others() {
        let verified = DigestCache::new();
        verified.insert(b"busy", 0);
        for number in 0..3 * GENERATION {
            verified.insert(&number.to_be_bytes(), number);
            assert_eq!(verified.get(b"busy"), Some(0));
        }
        assert_eq!(verified.get(&1usize.to_be_bytes()), None);
    }
}
