//! The node ports that are taken, in the one key in which kube-apiserver keeps them too.
//!
//! It is a RangeAllocation: a range, and a big-endian number in which bit 0 is the range's first port.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use coracle_registry::ApiError;
use coracle_schema::{Type, json, protobuf};
use coracle_storage::{At, Collection, Error as StorageError, Revision, Selection, Store};
use tokio::sync::Mutex;

use crate::persistence::etcd::{paths, plain_collection};

pub(crate) const KEY: &str = "servicenodeports";
const KIND: &str = "RangeAllocation";

#[derive(Clone, PartialEq)]
pub(crate) struct Ports {
    pub(crate) range: RangeInclusive<u16>,
    pub(crate) taken: BTreeSet<u16>,
}

impl Ports {
    /// `None` if it is damaged.
    fn decode(stored: &[u8]) -> Option<Self> {
        let allocation = match stored {
            [b'{', ..] => serde_json::from_slice(stored).ok()?,
            _ => protobuf::decode(protobuf::open(stored).ok()?.body, Type::kind("v1", KIND)?).ok()?,
        };
        let (first, last) = allocation["range"].as_str()?.split_once('-')?;
        let range = first.parse().ok()?..=last.parse().ok()?;
        let bits = BASE64_STANDARD.decode(allocation["data"].as_str().unwrap_or_default()).ok()?;
        let bits = bits.iter().rev().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1));
        let taken = range.clone().zip(bits).filter_map(|(port, is_set)| is_set.then_some(port)).collect();
        Some(Ports { range, taken })
    }

    /// The range grows to hold every port that is taken.
    pub(crate) fn encode(&self) -> Bytes {
        let first = self.taken.iter().copied().fold(*self.range.start(), u16::min);
        let last = self.taken.iter().copied().fold(*self.range.end(), u16::max);
        let mut bits = vec![0u8; self.taken.last().map_or(0, |highest| usize::from(highest - first) / 8 + 1)];
        self.taken.iter().map(|port| usize::from(port - first)).for_each(|bit| bits[bit / 8] |= 1 << (bit % 8));
        bits.reverse();
        let allocation =
            json!({"metadata": {}, "range": format!("{first}-{last}"), "data": BASE64_STANDARD.encode(bits)});
        let body = Type::kind("v1", KIND).map(|ty| protobuf::encode(&allocation, ty));
        protobuf::wrap("v1", KIND, &body.unwrap_or_default()).into()
    }
}

pub(super) struct Bitmap {
    pub(super) collection: Collection,
    /// For a bitmap that is made here.
    pub(super) range: RangeInclusive<u16>,
    /// Writers of this server take turns instead of racing each other.
    turn: Mutex<()>,
}

impl Bitmap {
    pub(super) fn new(store: &Store, range: RangeInclusive<u16>) -> Self {
        Bitmap { collection: plain_collection(store, paths::RANGES), range, turn: Mutex::new(()) }
    }

    /// The key's revision if it exists, and its ports if they can be read.
    pub(super) async fn read(&self, at: At) -> Result<(Option<Revision>, Option<Ports>), StorageError> {
        let stored = self.collection.list(&Selection::key(KEY), at, None).await?.entries.pop();
        Ok((stored.as_ref().map(|entry| entry.revision()), stored.and_then(|entry| Ports::decode(entry.value()))))
    }

    /// `false` if another write came first.
    pub(super) async fn write(&self, expected: Option<Revision>, ports: &Ports) -> Result<bool, StorageError> {
        let written = match expected {
            Some(expected) => self.collection.update(KEY, expected, ports.encode(), None).await,
            None => self.collection.create(KEY, ports.encode(), None).await,
        };
        match written {
            Err(StorageError::Conflict | StorageError::NotFound | StorageError::AlreadyExists) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    /// Without a bitmap nothing says which ports are free, until a repair makes one from the Services.
    async fn present(&self) -> Result<(Option<Revision>, Ports), ApiError> {
        let (revision, ports) = self.read(At::Present).await?;
        Ok((revision, ports.ok_or_else(|| ApiError::internal("the node ports are being counted anew; try again"))?))
    }

    pub(super) async fn has(&self, port: i64) -> Result<bool, ApiError> {
        let (_, ports) = self.present().await?;
        Ok(u16::try_from(port).is_ok_and(|port| ports.taken.contains(&port)))
    }

    /// Returns whether this call is the one that changed the port.
    pub(super) async fn set(&self, port: i64, taken: bool) -> Result<bool, ApiError> {
        let port = u16::try_from(port).map_err(ApiError::internal)?;
        let _turn = self.turn.lock().await;
        loop {
            let (revision, mut ports) = self.present().await?;
            if !(if taken { ports.taken.insert(port) } else { ports.taken.remove(&port) }) {
                return Ok(false);
            }
            if self.write(revision, &ports).await? {
                return Ok(true);
            }
        }
    }
}
