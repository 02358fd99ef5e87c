//! Lists: the pages of one snapshot.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::backend::Limit;
use crate::key_range::KeyRange;
use crate::staleness::{allowing_stale, allows_stale};
use crate::{Collection, ContinueToken, Entry, Error, Result, Revision, Selection};

/// How many objects a list takes from the cache or the backend at a time.
const STRIDE: usize = 512;
/// The same in bytes, for a list that may pass over most of what it looks at.
const FILTERED_BYTES: usize = 1 << 20;

/// Which state a list shows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum At {
    Present,
    /// The present, once the store has reached this revision.
    NotOlderThan(Revision),
    Exact(Revision),
    /// The next page of an earlier list with the same selection.
    Continue(ContinueToken),
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Page {
    /// In key order.
    pub entries: Vec<Arc<Entry>>,
    pub revision: Revision,
    /// Set if selected entries follow this page.
    pub next: Option<ContinueToken>,
    /// How many entries follow. Set only along with `next`, and only without a filter.
    pub remaining: Option<u64>,
}

impl Collection {
    /// The selected entries, or the first `limit` of them. A limit of 0 is no limit.
    pub async fn list(&self, selection: &Selection, at: At, limit: Option<usize>) -> Result<Page> {
        let limit = limit.filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        let mut range = selection.range.clone();
        let (oldest, exact) = match &at {
            At::Present => (None, None),
            At::NotOlderThan(revision) => (Some(*revision), None),
            At::Exact(revision) => (Some(*revision), Some(*revision)),
            At::Continue(token) => {
                token.narrow(&mut range);
                (token.revision(), token.revision())
            }
        };
        loop {
            // The state at a revision is the same however far the store has moved on.
            let present = self.core.at_least(oldest, None);
            let present = allowing_stale(exact.is_some() || allows_stale(), present).await?;
            match (self.page(selection, &range, exact.unwrap_or(present), limit).await, &at) {
                // A compaction overtook the read, and a later revision does as well.
                (Err(Error::Expired { .. }), _) if exact.is_none() => {}
                (Err(Error::Expired { .. }), At::Continue(token)) => {
                    return Err(Error::ContinueExpired { fresh: token.at_present() });
                }
                (page, _) => return page,
            }
        }
    }

    async fn page(&self, selection: &Selection, range: &KeyRange, revision: Revision, limit: usize) -> Result<Page> {
        let mut page = Page { entries: Vec::new(), revision, next: None, remaining: None };
        let mut rest = range.clone();
        let (mut more, mut room) = (true, selection.page_bytes);
        while more && page.entries.len() < limit && room > 0 {
            let items = (limit - page.entries.len()).min(STRIDE);
            let stride = match selection.is_filtered() {
                true => Limit { items: items.max(STRIDE / 8), bytes: FILTERED_BYTES },
                false => Limit { items, bytes: room.min(Limit::items(items).bytes) },
            };
            let scan = self.scan(selection, &rest, revision, stride).await?;
            let mut last = scan.last.as_ref();
            for item in &scan.items {
                if let Some(entry) = Some(item.entry()?).filter(|entry| selection.passes(entry)) {
                    room = room.saturating_sub(item.size());
                    page.entries.push(entry);
                }
                if page.entries.len() == limit {
                    last = Some(item.key());
                    break;
                }
            }
            if let Some(key) = last {
                rest.skip_past(key);
            }
            more = scan.more || last != scan.last.as_ref();
        }
        if more && (!selection.is_filtered() || self.selects_any(selection, rest.clone(), revision).await?) {
            page.next = Some(ContinueToken::new(revision, &rest));
        }
        if more && selection.counted && !selection.is_filtered() {
            let remaining = match self.remainders.take(revision, range) {
                Some(before) => before.saturating_sub(page.entries.len() as u64),
                None => self.count(&rest, revision).await?,
            };
            self.remainders.put(revision, rest, remaining);
            page.remaining = Some(remaining);
        }
        Ok(page)
    }

    /// An undecodable record counts, so that the page that reaches it reports it.
    async fn selects_any(&self, selection: &Selection, mut rest: KeyRange, revision: Revision) -> Result<bool> {
        // The very next key is often selected, and each that is read costs its value.
        let mut stride = 1;
        loop {
            let scan = self.scan(selection, &rest, revision, Limit { items: stride, bytes: FILTERED_BYTES }).await?;
            if scan.items.iter().any(|item| item.entry().ok().is_none_or(|entry| selection.passes(&entry))) {
                return Ok(true);
            }
            let Some(last) = scan.last.filter(|_| scan.more) else { return Ok(false) };
            rest.skip_past(&last);
            stride = STRIDE.min(stride * 8);
        }
    }
}

/// How many keys lay beyond each of the latest pages. The next page subtracts from that instead of counting again,
/// which would make paging quadratic.
#[derive(Default)]
pub(crate) struct Remainders(Mutex<VecDeque<(Revision, KeyRange, u64)>>);

impl Remainders {
    const CAPACITY: usize = 64;

    fn take(&self, revision: Revision, range: &KeyRange) -> Option<u64> {
        let mut known = self.0.lock();
        let index = known.iter().position(|(at, keys, _)| *at == revision && keys == range)?;
        known.remove(index).map(|(_, _, count)| count)
    }

    fn put(&self, revision: Revision, range: KeyRange, count: u64) {
        let mut known = self.0.lock();
        known.truncate(Self::CAPACITY - 1);
        known.push_front((revision, range, count));
    }
}
