//! The keys and values of format 1.
//!
//! ```text
//! c NAME                  -> number of objects
//! e DEADLINE REVISION     -> NAME NAME                    collection and key to delete at the deadline
//! k NAME                  -> mark                         the highest revision dropped from the collection's log
//! l NAME REVISION         -> PREVIOUS EXISTS key          the log; PREVIOUS is 0 for a create, EXISTS 0 for a delete
//! m word                  -> revision                     `revision`, `floor`, `epoch`, `scrubbed`
//! o NAME NAME !REVISION   -> 0 | 1 value | 2 DEADLINE value
//! ```
//!
//! Numbers are 8 bytes, big-endian. `!` inverts the bits, so a key's newest version comes first. A NAME ends with a 0
//! byte; within it, 0 is written as `1 1` and 1 as `1 2`, which keeps the byte order of the names.

use bytes::Bytes;

use crate::{Error, Result, Revision};

pub const FORMAT_VERSION: u32 = 1;

pub const PRESENT: &[u8] = b"mrevision";
pub const FLOOR: &[u8] = b"mfloor";
/// The revision of the last recovery, repair or restore. No watch resumes from before it.
pub const EPOCH: &[u8] = b"mepoch";
/// The floor at the last scrub.
pub const SCRUBBED: &[u8] = b"mscrubbed";
pub const LOGS: &[u8] = b"l";
pub const OBJECTS: &[u8] = b"o";
pub const COUNTS: &[u8] = b"c";
pub const EXPIRIES: &[u8] = b"e";

/// Milliseconds since 1970.
pub type Deadline = u64;

pub fn malformed() -> Error {
    Error::backend("a stored record does not follow the format")
}

fn with_escaped(mut bytes: Vec<u8>, text: &str) -> Vec<u8> {
    bytes.reserve(text.len() + 9);
    if text.bytes().all(|byte| byte > 1) {
        bytes.extend_from_slice(text.as_bytes());
        return bytes;
    }
    for byte in text.bytes() {
        match byte {
            0 | 1 => bytes.extend([1, byte + 1]),
            _ => bytes.push(byte),
        }
    }
    bytes
}

fn with_name(bytes: Vec<u8>, name: &str) -> Vec<u8> {
    let mut bytes = with_escaped(bytes, name);
    bytes.push(0);
    bytes
}

fn with_number(mut bytes: Vec<u8>, number: u64) -> Vec<u8> {
    bytes.extend(number.to_be_bytes());
    bytes
}

/// Takes a name off the front.
pub fn read_name(bytes: &mut &[u8]) -> Result<String> {
    let mut name = Vec::new();
    loop {
        match bytes.split_off_first().ok_or_else(malformed)? {
            0 => return String::from_utf8(name).map_err(|_| malformed()),
            1 => name.push(bytes.split_off_first().and_then(|byte| byte.checked_sub(1)).ok_or_else(malformed)?),
            byte => name.push(*byte),
        }
    }
}

/// Takes a number off the front.
pub fn read_number(bytes: &mut &[u8]) -> Result<u64> {
    let (number, rest) = bytes.split_first_chunk().ok_or_else(malformed)?;
    *bytes = rest;
    Ok(u64::from_be_bytes(*number))
}

/// The lowest key above all that start with `prefix`. Every prefix here ends with a tag, a 0 or a byte of UTF-8, so
/// there is no carry.
pub fn end_of(mut prefix: Vec<u8>) -> Vec<u8> {
    if let Some(last) = prefix.last_mut() {
        *last = last.saturating_add(1);
    }
    prefix
}

pub fn count_key(collection: &str) -> Vec<u8> {
    with_name(COUNTS.to_vec(), collection)
}

pub fn mark_key(collection: &str) -> Vec<u8> {
    with_name(b"k".to_vec(), collection)
}

pub fn expiry_key(deadline: Deadline, revision: Revision) -> Vec<u8> {
    with_number(with_number(EXPIRIES.to_vec(), deadline), revision.get())
}

pub fn expiry_value(collection: &str, key: &str) -> Vec<u8> {
    with_name(with_name(Vec::new(), collection), key)
}

pub struct Expiry {
    pub deadline: Deadline,
    pub revision: Revision,
    pub collection: String,
    pub key: String,
}

impl Expiry {
    pub fn decode(key: &[u8], mut value: &[u8]) -> Result<Self> {
        let mut key = key.strip_prefix(EXPIRIES).ok_or_else(malformed)?;
        Ok(Self {
            deadline: read_number(&mut key)?,
            revision: Revision::new(read_number(&mut key)?),
            collection: read_name(&mut value)?,
            key: read_name(&mut value)?,
        })
    }
}

pub fn log_prefix(collection: &str) -> Vec<u8> {
    with_name(LOGS.to_vec(), collection)
}

pub fn log_key(collection: &str, revision: Revision) -> Vec<u8> {
    with_number(log_prefix(collection), revision.get())
}

pub fn log_value(key: &str, previous: Option<Revision>, exists: bool) -> Vec<u8> {
    let previous = previous.map_or(0, Revision::get);
    [&previous.to_be_bytes()[..], &[u8::from(exists)], key.as_bytes()].concat()
}

pub struct LogEntry {
    pub revision: Revision,
    pub key: String,
    /// The version that this write replaced.
    pub previous: Option<Revision>,
    /// Whether the key exists after this write.
    pub exists: bool,
}

impl LogEntry {
    pub fn decode(key: &[u8], mut value: &[u8]) -> Result<Self> {
        let revision = Revision::new(u64::from_be_bytes(*key.last_chunk().ok_or_else(malformed)?));
        let previous = Some(read_number(&mut value)?).filter(|number| *number != 0).map(Revision::new);
        let exists = *value.split_off_first().ok_or_else(malformed)? != 0;
        Ok(Self { revision, key: String::from_utf8(value.to_vec()).map_err(|_| malformed())?, previous, exists })
    }
}

/// What the versions of all keys that start with `prefix` start with.
pub fn objects_prefix(collection: &str, prefix: &str) -> Vec<u8> {
    with_escaped(with_name(OBJECTS.to_vec(), collection), prefix)
}

/// What the versions of one key start with.
pub fn versions_prefix(collection: &str, key: &str) -> Vec<u8> {
    with_name(objects_prefix(collection, ""), key)
}

pub fn version_key(collection: &str, key: &str, revision: Revision) -> Vec<u8> {
    at_revision(versions_prefix(collection, key), revision)
}

pub fn at_revision(versions_prefix: Vec<u8>, revision: Revision) -> Vec<u8> {
    with_number(versions_prefix, !revision.get())
}

/// Splits a version's key into its `versions_prefix` and its revision.
pub fn split_version_key(key: &[u8]) -> Result<(&[u8], Revision)> {
    let (prefix, revision) = key.split_last_chunk().ok_or_else(malformed)?;
    Ok((prefix, Revision::new(!u64::from_be_bytes(*revision))))
}

/// The collection and the object's key within a `versions_prefix`.
pub fn names(versions_prefix: &[u8]) -> Result<(String, String)> {
    let mut names = versions_prefix.get(1..).ok_or_else(malformed)?;
    Ok((read_name(&mut names)?, read_name(&mut names)?))
}

pub const TOMBSTONE: &[u8] = &[0];

/// A version that is not a tombstone.
#[derive(Clone)]
pub struct Version {
    pub revision: Revision,
    pub value: Bytes,
    pub deadline: Option<Deadline>,
}

impl Version {
    pub fn encode(&self) -> Vec<u8> {
        match self.deadline {
            None => [&[1], &*self.value].concat(),
            Some(deadline) => [&[2], &deadline.to_be_bytes()[..], &self.value].concat(),
        }
    }

    pub fn decode(revision: Revision, mut bytes: &[u8]) -> Result<Self> {
        let deadline = match bytes.split_off_first() {
            Some(1) => None,
            Some(2) => Some(read_number(&mut bytes)?),
            _ => return Err(malformed()),
        };
        Ok(Self { revision, value: Bytes::copy_from_slice(bytes), deadline })
    }
}
