//! Tells a write-ahead log that a power cut tore from one that is damaged in the middle.
//!
//! A log is a run of 32 KiB blocks that hold fragments: a checksum (4 bytes), a length (2), a kind (1) and the payload.
//! A record is one `FULL` fragment, or a `FIRST` and those that continue it. Every record is synced before the next is
//! written, so an intact record after the damage proves that the damaged one had been acknowledged.

use std::path::PathBuf;
use std::{fs, io};

const BLOCK: usize = 32 << 10;
const HEADER: usize = 7;
const FULL: u8 = 1;
const FIRST: u8 = 2;
const LAST: u8 = 4;

pub struct Damage {
    pub log: PathBuf,
    pub offset: usize,
    /// Whether an intact record follows.
    pub midway: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Follows the lengths only. That is quick, and finds the damage that RocksDB takes for the end of the log.
    Framing,
    Checksums,
}

/// The first damage in `logs`, which are in the order of writing.
pub fn inspect(logs: &[PathBuf], depth: Depth) -> io::Result<Option<Damage>> {
    let mut damage: Option<Damage> = None;
    for log in logs {
        let bytes = fs::read(log)?;
        let mut rest = 0;
        if damage.is_none()
            && let Some(offset) = first_flaw(&bytes, depth)
        {
            damage = Some(Damage { log: log.clone(), offset, midway: false });
            rest = offset + 1;
        }
        if let Some(damage) = &mut damage {
            let starts_record = |fragment: Fragment| matches!(fragment.kind, FULL | FIRST) && fragment.is_intact();
            damage.midway |= (rest..bytes.len()).any(|offset| Fragment::at(&bytes, offset).is_some_and(starts_record));
        }
    }
    Ok(damage)
}

fn first_flaw(log: &[u8], depth: Depth) -> Option<usize> {
    let mut offset = 0;
    while offset < log.len() {
        let left_in_block = BLOCK - offset % BLOCK;
        offset += match Fragment::at(log, offset) {
            _ if left_in_block < HEADER => left_in_block,
            Some(fragment) if depth == Depth::Framing || fragment.is_intact() => HEADER + fragment.payload.len(),
            _ => return Some(offset),
        };
    }
    None
}

struct Fragment<'a> {
    checksum: u32,
    kind: u8,
    payload: &'a [u8],
}

impl<'a> Fragment<'a> {
    fn at(log: &'a [u8], offset: usize) -> Option<Self> {
        let block_end = log.len().min(offset - offset % BLOCK + BLOCK);
        let (&[a, b, c, d, low, high, kind], rest) = log.get(offset..block_end)?.split_first_chunk::<HEADER>()?;
        let payload = rest.get(..usize::from(u16::from_le_bytes([low, high])))?;
        (FULL..=LAST).contains(&kind).then_some(Self { checksum: u32::from_le_bytes([a, b, c, d]), kind, payload })
    }

    /// The checksum is a CRC-32C of the kind and the payload, rotated and offset.
    fn is_intact(&self) -> bool {
        let step = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0x82f6_3b78);
        let crc = !std::iter::once(&self.kind)
            .chain(self.payload)
            .fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), step));
        crc.rotate_right(15).wrapping_add(0xa282_ead8) == self.checksum
    }
}
