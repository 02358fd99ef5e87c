//! The framing of RocksDB's write-ahead logs and manifests.
//!
//! A file is a run of 32 KiB blocks that hold fragments: a checksum (4 bytes), a length (2), a kind (1) and the payload.
//! A record is one `FULL` fragment, or a `FIRST` and those that continue it.

const BLOCK: usize = 32 << 10;
/// A log that has room set aside ends at a multiple of this.
pub const PAGE: usize = 4 << 10;
const HEADER: usize = 7;
const FULL: u8 = 1;
const FIRST: u8 = 2;
const LAST: u8 = 4;

/// The whole records of a file, up to its end or to damage.
#[derive(Clone)]
pub struct Records<'a> {
    file: &'a [u8],
    offset: usize,
}

impl<'a> Records<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        Self { file, offset: 0 }
    }

    /// Once the records of a log have run out: leaves out the room that was set aside at its end. Zeros that end
    /// anywhere else stand in the place of a record.
    pub fn drop_room(&mut self) {
        if self.file.len().is_multiple_of(PAGE) {
            let zeros = self.file[self.offset..].iter().rev().take_while(|byte| **byte == 0).count();
            self.file = &self.file[..self.file.len() - zeros];
        }
    }

    /// Once the records have run out: where the damage starts, if that was the reason.
    pub fn damage(&self) -> Option<usize> {
        (self.offset < self.file.len()).then_some(self.offset)
    }

    /// Whether the rest of the file is the start of one record, and intact as far as it goes. A killed writer leaves
    /// that, and nothing else.
    pub fn is_cut_short(&self) -> bool {
        let mut offset = past_padding(self.offset);
        while let Some(fragment) = Fragment::at(self.file, offset) {
            if !fragment.is_intact() || matches!(fragment.kind, FULL | LAST) {
                return false;
            }
            offset = past_padding(offset + HEADER + fragment.payload.len());
        }
        let Some(&[.., low, high, kind]) = self.file.get(offset..offset + HEADER) else { return true };
        (FULL..=LAST).contains(&kind) && offset % BLOCK + HEADER + usize::from(u16::from_le_bytes([low, high])) <= BLOCK
    }

    /// Moves on to the next intact start of a record, and gives that much of it.
    pub fn skip_damage(&mut self) -> Option<&'a [u8]> {
        let (file, later) = (self.file, past_padding(self.offset) + 1..self.file.len());
        let mut fragments = later.filter_map(|offset| Some((offset, Fragment::at(file, offset)?)));
        let next = fragments.find(|(_, fragment)| fragment.starts_record() && fragment.is_intact());
        self.offset = next.as_ref().map_or(file.len(), |(offset, _)| *offset);
        next.map(|(_, fragment)| fragment.payload)
    }
}

impl Iterator for Records<'_> {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        let (mut record, mut offset) = (Vec::new(), self.offset);
        loop {
            let fragment = Fragment::at(self.file, past_padding(offset)).filter(Fragment::is_intact)?;
            if fragment.starts_record() != (offset == self.offset) {
                return None;
            }
            record.extend_from_slice(fragment.payload);
            offset = past_padding(offset) + HEADER + fragment.payload.len();
            if matches!(fragment.kind, FULL | LAST) {
                self.offset = offset;
                return Some(record);
            }
        }
    }
}

/// Where a record of `length` bytes ends, if it is written at `offset`.
pub fn end_of_record(mut offset: usize, mut length: usize) -> usize {
    loop {
        let start = past_padding(offset);
        let payload = length.min(BLOCK - start % BLOCK - HEADER);
        (offset, length) = (start + HEADER + payload, length - payload);
        if length == 0 {
            return offset;
        }
    }
}

/// The end of a block is left unused if no header fits there.
fn past_padding(offset: usize) -> usize {
    if BLOCK - offset % BLOCK < HEADER { offset.next_multiple_of(BLOCK) } else { offset }
}

struct Fragment<'a> {
    checksum: u32,
    kind: u8,
    payload: &'a [u8],
}

impl<'a> Fragment<'a> {
    fn at(file: &'a [u8], offset: usize) -> Option<Self> {
        let block_end = file.len().min(offset - offset % BLOCK + BLOCK);
        let (&[a, b, c, d, low, high, kind], rest) = file.get(offset..block_end)?.split_first_chunk::<HEADER>()?;
        let payload = rest.get(..usize::from(u16::from_le_bytes([low, high])))?;
        (FULL..=LAST).contains(&kind).then_some(Self { checksum: u32::from_le_bytes([a, b, c, d]), kind, payload })
    }

    fn starts_record(&self) -> bool {
        matches!(self.kind, FULL | FIRST)
    }

    /// The checksum covers the kind and the payload, and is rotated and offset.
    fn is_intact(&self) -> bool {
        let crc = crc32c::crc32c_append(crc32c::crc32c(&[self.kind]), self.payload);
        crc.rotate_right(15).wrapping_add(0xa282_ead8) == self.checksum
    }
}
