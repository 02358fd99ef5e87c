//! A run of keys in byte order.

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct KeyRange {
    /// Every key of the range starts with this.
    prefix: String,
    /// Whether `prefix` is the only key.
    single: bool,
    /// No key of the range is below this, and this is never below `prefix`.
    start: String,
}

impl KeyRange {
    pub fn with_prefix(prefix: String) -> Self {
        Self { start: prefix.clone(), prefix, single: false }
    }

    pub fn single(key: String) -> Self {
        Self { single: true, ..Self::with_prefix(key) }
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    pub fn is_single(&self) -> bool {
        self.single
    }

    /// Where a scan begins. It ends at the first key from there that the range does not contain.
    pub fn start(&self) -> &str {
        &self.start
    }

    pub fn contains(&self, key: &str) -> bool {
        (self.start.is_empty() || key >= self.start()) && self.has_prefix_of(key)
    }

    /// Whether a key that is known not to be below the start is in the range.
    pub fn has_prefix_of(&self, key: &str) -> bool {
        if self.single { key == self.prefix } else { self.prefix.is_empty() || key.starts_with(&self.prefix) }
    }

    /// Drops the keys below `start`. A range can only shrink.
    pub fn skip_to(&mut self, start: String) {
        if start > self.start {
            self.start = start;
        }
    }

    /// Drops `key` and the keys below it.
    pub fn skip_past(&mut self, key: &str) {
        self.skip_to(format!("{key}\0"));
    }
}
