//! Long reads come in bounded pieces.

use super::Change;

/// The most that one piece holds. The item that crosses `bytes` is included, so a piece is never empty by its limit.
#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub items: usize,
    pub bytes: usize,
}

/// The start of a sequence.
pub(crate) struct Chunk<T> {
    pub items: Vec<T>,
    /// Whether another item follows.
    pub more: bool,
}

impl Limit {
    pub const fn items(items: usize) -> Self {
        Self { items, bytes: 4 << 20 }
    }

    /// The cache and the backend both cut with this, so that they cut at the same places.
    pub fn take<T>(self, source: impl Iterator<Item = T>, size: impl Fn(&T) -> usize) -> Chunk<T> {
        let (mut items, mut bytes) = (Vec::new(), 0);
        for item in source {
            if items.len() >= self.items || bytes >= self.bytes {
                return Chunk { items, more: true };
            }
            bytes += size(&item);
            items.push(item);
        }
        Chunk { items, more: false }
    }

    /// Like `take`, but never cuts within a revision, since a watch goes on after the last one that it has seen.
    pub fn take_changes<T>(
        self,
        source: impl Iterator<Item = Change<T>>,
        size: impl Fn(&Change<T>) -> usize,
    ) -> Chunk<Change<T>> {
        let (mut items, mut bytes) = (Vec::<Change<T>>::new(), 0);
        for change in source {
            let is_full = items.len() >= self.items || bytes >= self.bytes;
            if is_full && items.last().is_none_or(|last| last.revision != change.revision) {
                return Chunk { items, more: true };
            }
            bytes += size(&change);
            items.push(change);
        }
        Chunk { items, more: false }
    }

    /// Like `take`, for a source that can fail.
    pub fn try_take<T, E>(
        self,
        source: impl Iterator<Item = Result<T, E>>,
        size: impl Fn(&T) -> usize,
    ) -> Result<Chunk<T>, E> {
        let mut failure = None;
        let chunk = self.take(source.map_while(|item| item.map_err(|error| failure = Some(error)).ok()), size);
        failure.map_or(Ok(chunk), Err)
    }
}

impl<T> Chunk<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Chunk<U> {
        Chunk { items: self.items.into_iter().map(convert).collect(), more: self.more }
    }
}
