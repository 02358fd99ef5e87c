//! A long document, kept in compressed blocks. All its readers share it, and each has only one block unpacked.

use std::io::{self, Write};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};

const BLOCK_BYTES: usize = 64 << 10;
const SHORT_BYTES: u64 = 256 << 10;
/// gzip's mark, the deflate method, and no flags, time or system.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
/// A last deflate block that is empty.
const DEFLATE_END: [u8; 2] = [3, 0];

struct Block {
    /// Kept for the clients of a short document that take no gzip.
    plain: OnceLock<Bytes>,
    lz4: Box<[u8]>,
    length: usize,
    /// Made for the first client that takes gzip. It refers to no other block and ends on a byte, so blocks can be joined.
    deflated: OnceLock<Bytes>,
}

#[derive(Default)]
pub(super) struct Blocks {
    blocks: Vec<Block>,
    /// What has yet to fill a block.
    rest: Vec<u8>,
    checksum: Crc,
}

impl Block {
    fn unpack(&self) -> io::Result<Vec<u8>> {
        lz4_flex::block::decompress(&self.lz4, self.length).map_err(io::Error::other)
    }

    fn plain(&self, keep: bool) -> io::Result<Bytes> {
        let plain = self.plain.get().map_or_else(|| self.unpack().map(Bytes::from), |plain| Ok(plain.clone()))?;
        Ok(if keep { self.plain.get_or_init(|| plain).clone() } else { plain })
    }

    fn deflated(&self) -> io::Result<Bytes> {
        if let Some(deflated) = self.deflated.get() {
            return Ok(deflated.clone());
        }
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(3));
        encoder.write_all(&self.unpack()?)?;
        encoder.flush()?;
        Ok(self.deflated.get_or_init(|| Bytes::copy_from_slice(encoder.get_ref())).clone())
    }
}

impl Blocks {
    pub(super) fn extend(&mut self, bytes: &[u8]) {
        self.checksum.update(bytes);
        for part in bytes.chunks(BLOCK_BYTES) {
            let (filling, more) = part.split_at(part.len().min(BLOCK_BYTES - self.rest.len()));
            self.rest.extend_from_slice(filling);
            if self.rest.len() == BLOCK_BYTES {
                self.close_block();
            }
            self.rest.extend_from_slice(more);
        }
    }

    fn close_block(&mut self) {
        let lz4 = lz4_flex::block::compress(&self.rest).as_slice().into();
        self.blocks.push(Block { plain: OnceLock::new(), lz4, length: self.rest.len(), deflated: OnceLock::new() });
        self.rest.clear();
    }

    /// The finished document that these parts make, one after another.
    pub(super) fn join(parts: impl IntoIterator<Item = Blocks>) -> Arc<Self> {
        let mut whole = Blocks::default();
        for mut part in parts {
            part.close_block();
            whole.blocks.append(&mut part.blocks);
            whole.checksum.combine(&part.checksum);
        }
        Arc::new(whole)
    }

    pub(super) fn length(&self) -> u64 {
        self.blocks.iter().map(|block| block.length as u64).sum()
    }

    pub(super) fn plain(self: Arc<Self>) -> impl Iterator<Item = io::Result<Bytes>> {
        let keep = self.length() <= SHORT_BYTES;
        (0..self.blocks.len()).map(move |index| self.blocks[index].plain(keep))
    }

    pub(super) fn gzipped(self: Arc<Self>) -> impl Iterator<Item = io::Result<Bytes>> {
        let (sum, length) = (self.checksum.sum().to_le_bytes(), self.checksum.amount().to_le_bytes());
        let [head, tail] = [GZIP_HEADER.to_vec(), [&DEFLATE_END[..], &sum, &length].concat()].map(|it| Ok(it.into()));
        let blocks = (0..self.blocks.len()).map(move |index| self.blocks[index].deflated());
        [head].into_iter().chain(blocks).chain([tail])
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn both_forms_give_the_parts_in_order() {
        let texts = [3 * BLOCK_BYTES + 5, 0, BLOCK_BYTES]
            .map(|length| (0..length).map(|at| (at % 251) as u8).collect::<Vec<u8>>());
        let whole = Blocks::join(texts.iter().map(|text| {
            let mut part = Blocks::default();
            text.chunks(BLOCK_BYTES + 1000).for_each(|piece| part.extend(piece));
            part
        }));
        let [plain, gzipped] = [whole.clone().plain().collect(), whole.gzipped().collect()]
            .map(|pieces: io::Result<Vec<Bytes>>| pieces.unwrap().concat());
        let mut unzipped = Vec::new();
        flate2::read::GzDecoder::new(&gzipped[..]).read_to_end(&mut unzipped).unwrap();
        assert!(plain == texts.concat() && unzipped == plain);
    }
}
