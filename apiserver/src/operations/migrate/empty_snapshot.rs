//! A snapshot of an etcd that has no keys and has been compacted at some revision, from which it then counts on.
//!
//! A snapshot is a bbolt file followed by its SHA-256. This one has four pages, with little-endian numbers:
//!
//! ```text
//! 0, 1  two copies of the header
//! 2     the list of free pages, which is empty
//! 3     the root, with the bucket `meta` inline:  finishedCompactRev, scheduledCompactRev
//! ```

use bytes::BufMut;
use coracle_storage::Revision;

const PAGE_BYTES: usize = 4096;
const MAGIC: u32 = 0xed0c_daed;
const VERSION: u32 = 2;
/// Types of pages.
const LEAF: u16 = 0x02;
const HEADER: u16 = 0x04;
const FREE_LIST: u16 = 0x10;
/// Marks the entries of a leaf that are buckets.
const BUCKET: u32 = 1;
const ENTRY_BYTES: usize = 16;

pub(super) fn at(revision: Revision) -> Vec<u8> {
    let revision = [&revision.get().to_be_bytes()[..], b"_", &[0; 8]].concat();
    let marks = leaf(0, 0, &[("finishedCompactRev", &revision), ("scheduledCompactRev", &revision)]);
    // A bucket starts with the number of its page, where 0 means that the page follows, and with a counter.
    let meta = [&[0; 16], &marks[..]].concat();
    let mut file = Vec::new();
    for mut page in [header(0), header(1), page(2, FREE_LIST, 0), leaf(3, BUCKET, &[("meta", &meta)])] {
        page.resize(PAGE_BYTES, 0);
        file.extend(page);
    }
    file.extend(openssl::sha::sha256(&file));
    file
}

fn page(number: u64, kind: u16, entries: u16) -> Vec<u8> {
    [&number.to_le_bytes()[..], &kind.to_le_bytes(), &entries.to_le_bytes(), &[0; 4]].concat()
}

fn header(number: u64) -> Vec<u8> {
    let mut fields = Vec::new();
    [MAGIC, VERSION, PAGE_BYTES as u32, 0].into_iter().for_each(|field| fields.put_u32_le(field));
    // The root and its counter, the list of free pages, the number of pages, and the transaction.
    [3, 0, 2, 4, number].into_iter().for_each(|field| fields.put_u64_le(field));
    let fnv = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    fields.put_u64_le(fields.iter().fold(0xcbf2_9ce4_8422_2325, fnv));
    [page(number, HEADER, 0), fields].concat()
}

/// `entries` are sorted by their keys.
fn leaf(number: u64, flags: u32, entries: &[(&str, &[u8])]) -> Vec<u8> {
    let (mut page, mut content) = (page(number, LEAF, entries.len() as u16), Vec::new());
    for (index, (key, value)) in entries.iter().enumerate() {
        let distance = (entries.len() - index) * ENTRY_BYTES + content.len();
        page.put_u32_le(flags);
        [distance, key.len(), value.len()].into_iter().for_each(|field| page.put_u32_le(field as u32));
        content.extend([key.as_bytes(), value].concat());
    }
    [page, content].concat()
}
