//! Allows a steady rate, and a burst after a quiet time.

use std::time::{Duration, Instant};

pub(crate) struct TokenBucket {
    per_second: f64,
    burst: f64,
    tokens: f64,
    filled: Instant,
}

impl TokenBucket {
    /// It starts full.
    pub(crate) fn new(per_second: f64, burst: u32) -> Self {
        TokenBucket { per_second, burst: burst.into(), tokens: burst.into(), filled: Instant::now() }
    }

    /// The error is the time until there is a token.
    pub(crate) fn take(&mut self, now: Instant) -> Result<(), Duration> {
        self.tokens = self.burst.min(self.tokens + now.duration_since(self.filled).as_secs_f64() * self.per_second);
        self.filled = self.filled.max(now);
        if self.tokens < 1.0 {
            return Err(Duration::try_from_secs_f64((1.0 - self.tokens) / self.per_second).unwrap_or(Duration::MAX));
        }
        self.tokens -= 1.0;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_come_back_at_the_rate_and_up_to_the_burst() {
        let (mut bucket, start) = (TokenBucket::new(2.0, 3), Instant::now());
        let mut taken = |seconds| (0..9).filter(|_| bucket.take(start + Duration::from_secs(seconds)).is_ok()).count();
        assert_eq!([taken(0), taken(1), taken(60)], [3, 2, 3]);
        assert_eq!(bucket.take(start + Duration::from_secs(60)), Err(Duration::from_millis(500)));
    }
}
