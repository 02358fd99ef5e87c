//! Walks through one list in pages of bounded size, so that the whole of it is never in memory.

use coracle_storage::{At, Selection};

use super::{Endpoint, Listing, Object, Selectors};
use crate::ApiError;

const PAGE_BYTES: usize = 256 << 10;
const PAGE_OBJECTS: usize = 1024;

/// After the first page the revision is fixed, so a clone gives the same pages again.
#[derive(Clone)]
pub struct Pages {
    endpoint: Endpoint,
    namespace: String,
    selectors: Selectors,
    /// `None` after the last page.
    at: Option<At>,
    /// How many more objects the client wants.
    left: Option<usize>,
    /// Whether pages have to be right about what follows them.
    pub counted: bool,
    /// About how much the records of one page take.
    pub page_bytes: usize,
}

impl Listing {
    /// What the items take as records.
    pub fn bytes(&self) -> usize {
        self.items.iter().map(Object::bytes).sum()
    }
}

impl Endpoint {
    /// The same objects as [`Self::list`]. The last page has the list's continue token.
    pub fn pages(&self, namespace: &str, selectors: Selectors, at: At, limit: Option<usize>) -> Pages {
        let (endpoint, namespace) = (self.clone(), namespace.to_owned());
        Pages {
            endpoint,
            namespace,
            selectors,
            at: Some(at),
            left: limit,
            counted: limit.is_some(),
            page_bytes: PAGE_BYTES,
        }
    }
}

impl Pages {
    pub fn is_done(&self) -> bool {
        self.at.is_none()
    }

    /// All of a short list, or else the start of it. A field selector can leave single pages short or empty.
    pub async fn opening(&mut self) -> Result<Listing, ApiError> {
        let mut listing = self.next().await?;
        while !self.is_done() && listing.bytes() < self.page_bytes / 2 {
            let mut page = self.next().await?;
            listing.items.append(&mut page.items);
            listing = Listing { items: listing.items, ..page };
        }
        Ok(listing)
    }

    async fn read(&self, at: At, limit: usize, counted: bool) -> Result<Listing, ApiError> {
        let shape = |selection: Selection| selection.counted(counted).in_pages_of(self.page_bytes);
        self.endpoint.page(&self.namespace, &self.selectors, at, Some(limit), shape).await
    }

    /// Empty after the last page.
    pub async fn next(&mut self) -> Result<Listing, ApiError> {
        let Some(at) = self.at.take() else { return Ok(Listing::default()) };
        let mut page = self.read(at, PAGE_OBJECTS.min(self.left.unwrap_or(usize::MAX)), self.counted).await?;
        self.left = self.left.map(|left| left.saturating_sub(page.items.len()));
        if let Some(token) = page.continue_token.as_ref().filter(|_| self.left != Some(0)) {
            self.at = Some(At::Continue(token.parse().map_err(ApiError::internal)?));
        } else if self.counted
            && self.endpoint.field_filter(&self.selectors).is_some()
            && !self.selects_any(&page).await?
        {
            page.continue_token = None;
        }
        Ok(page)
    }

    /// Once the list's revision has expired, this goes on in the present.
    pub(super) async fn next_even_if_expired(&mut self) -> Result<Listing, ApiError> {
        loop {
            let page = self.next().await;
            let fresh = page.as_ref().err().and_then(ApiError::continue_token).filter(|_| self.left != Some(0));
            let Some(fresh) = fresh else { return page };
            self.at = Some(At::Continue(fresh.parse().map_err(ApiError::internal)?));
        }
    }

    /// Whether an object after `page` is selected. The store cannot tell for terms that need a conversion.
    async fn selects_any(&self, page: &Listing) -> Result<bool, ApiError> {
        let mut token = page.continue_token.clone();
        while let Some(next) = token {
            let at = At::Continue(next.parse().map_err(ApiError::internal)?);
            let later = self.read(at, PAGE_OBJECTS, false).await?;
            if !later.items.is_empty() {
                return Ok(true);
            }
            token = later.continue_token;
        }
        Ok(false)
    }
}
