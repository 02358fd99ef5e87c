//! Protobuf's wire format: numbered records, with no schema.

use smallvec::SmallVec;

use crate::Type;
use crate::error::DecodeError;

const VARINT: u64 = 0;
const FIXED64: u64 = 1;
const BYTES: u64 = 2;
const GROUP_START: u64 = 3;
const GROUP_END: u64 = 4;
const FIXED32: u64 = 5;

#[derive(Default)]
pub(crate) struct Writer(pub Vec<u8>);

impl Writer {
    pub(crate) fn integer(&mut self, number: u32, value: i64) {
        self.tag(number, VARINT);
        self.varint(value as u64);
    }

    pub(crate) fn double(&mut self, number: u32, value: f64) {
        self.tag(number, FIXED64);
        self.0.extend_from_slice(&value.to_le_bytes());
    }

    pub(crate) fn bytes(&mut self, number: u32, value: &[u8]) {
        self.tag(number, BYTES);
        self.varint(value.len() as u64);
        self.0.extend_from_slice(value);
    }

    /// Writes the body in place. One byte is kept for its length, and the body moves only if that is too little.
    pub(crate) fn message<T>(&mut self, number: u32, body: impl FnOnce(&mut Writer) -> T) -> T {
        self.tag(number, BYTES);
        self.0.push(0);
        let start = self.0.len();
        let outcome = body(self);
        self.put_length_before(start);
        outcome
    }

    fn put_length_before(&mut self, start: usize) {
        let length = self.0.len() - start;
        if length < 0x80 {
            self.0[start - 1] = length as u8;
        } else {
            let end = self.0.len();
            self.varint(length as u64);
            let prefix: SmallVec<[u8; 10]> = self.0[end..].into();
            self.0.pop();
            self.0.copy_within(start..end, start - 1 + prefix.len());
            self.0[start - 1..][..prefix.len()].copy_from_slice(&prefix);
        }
    }

    fn tag(&mut self, number: u32, wire_type: u64) {
        self.varint(u64::from(number) << 3 | wire_type);
    }

    pub(crate) fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }
}

/// The content of one record. The getters take the field's name for their error.
#[derive(Clone, Copy)]
pub(crate) struct Payload<'a> {
    wire_type: u64,
    bits: u64,
    bytes: &'a [u8],
}

impl<'a> Payload<'a> {
    #[inline]
    fn require(self, wire_type: u64, name: &str) -> Result<Self, DecodeError> {
        #[cold]
        fn wrong(wire_type: u64, name: &str) -> DecodeError {
            DecodeError::new(format!("proto: wrong wireType = {wire_type} for field {name}"))
        }
        if self.wire_type == wire_type { Ok(self) } else { Err(wrong(self.wire_type, name)) }
    }

    /// Whether it is a well-formed `""`, `false` or `0`.
    #[inline]
    pub(crate) fn is_zero_of(self, ty: &Type) -> bool {
        match (self.wire_type, ty) {
            (BYTES, Type::String) => self.bytes.is_empty(),
            (VARINT, Type::Bool | Type::Int32 | Type::Int64) => self.bits == 0,
            _ => false,
        }
    }

    pub(crate) fn integer(self, name: &str) -> Result<i64, DecodeError> {
        Ok(self.require(VARINT, name)?.bits as i64)
    }

    pub(crate) fn double(self, name: &str) -> Result<f64, DecodeError> {
        Ok(f64::from_bits(self.require(FIXED64, name)?.bits))
    }

    pub(crate) fn bytes(self, name: &str) -> Result<&'a [u8], DecodeError> {
        Ok(self.require(BYTES, name)?.bytes)
    }

    /// Empty for a number.
    pub(crate) fn content(self) -> &'a [u8] {
        self.bytes
    }

    pub(crate) fn is_zero(self) -> bool {
        self.bits == 0 && self.bytes.is_empty() && self.wire_type != GROUP_START
    }

    pub(crate) fn text(self, name: &str) -> Result<std::borrow::Cow<'a, str>, DecodeError> {
        Ok(crate::json::lossy(self.bytes(name)?))
    }

    /// The items in a record of a list of integers, which holds one of them or a packed run.
    pub(crate) fn unpack(self) -> Result<Vec<Payload<'a>>, DecodeError> {
        if self.wire_type != BYTES {
            return Ok(vec![self]);
        }
        let (mut reader, mut items) = (Reader::new(self.bytes), Vec::new());
        while !reader.rest.is_empty() {
            items.push(reader.payload(VARINT)?);
        }
        Ok(items)
    }
}

/// Yields a message's records with their numbers.
pub(crate) struct Reader<'a> {
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    pub(crate) fn new(message: &'a [u8]) -> Self {
        Reader { rest: message }
    }

    /// One whose tag and whose value or length take a byte each, as most do.
    #[inline]
    fn short_record(&mut self) -> Option<(u32, Payload<'a>)> {
        let [tag @ 8..0x80, second @ ..0x80, ref rest @ ..] = *self.rest else { return None };
        let (bits, (bytes, rest)) = match u64::from(tag & 7) {
            VARINT => (second.into(), rest.split_at(0)),
            BYTES => (0, rest.split_at_checked(second.into())?),
            _ => return None,
        };
        self.rest = rest;
        Some((u32::from(tag >> 3), Payload { wire_type: u64::from(tag & 7), bits, bytes }))
    }

    #[inline(never)]
    fn record(&mut self) -> Result<(u32, Payload<'a>), DecodeError> {
        let tag = self.varint()?;
        let (number, wire_type) = ((tag >> 3) as i32, tag & 7);
        if number <= 0 {
            return Err(DecodeError::new(format!("proto: illegal tag {number} (wire type {wire_type})")));
        }
        if wire_type == GROUP_START {
            self.skip_group()?;
        }
        Ok((number as u32, self.payload(wire_type)?))
    }

    /// No Kubernetes type has a group, but an unknown field may be one.
    fn skip_group(&mut self) -> Result<(), DecodeError> {
        let mut open = 1_usize;
        while open > 0 {
            match self.varint()? & 7 {
                GROUP_START => open += 1,
                GROUP_END => open -= 1,
                wire_type => _ = self.payload(wire_type)?,
            }
        }
        Ok(())
    }

    fn payload(&mut self, wire_type: u64) -> Result<Payload<'a>, DecodeError> {
        let little_endian = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u64::from(*byte));
        let mut payload = Payload { wire_type, bits: 0, bytes: &[] };
        match wire_type {
            VARINT => payload.bits = self.varint()?,
            FIXED64 => payload.bits = little_endian(self.take(8)?),
            FIXED32 => payload.bits = little_endian(self.take(4)?),
            BYTES => payload.bytes = self.varint().and_then(|length| self.take(length))?,
            GROUP_START => {}
            _ => return Err(DecodeError::new(format!("proto: illegal wireType {wire_type}"))),
        }
        Ok(payload)
    }

    fn varint(&mut self) -> Result<u64, DecodeError> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.take(1)?[0];
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(DecodeError::new("proto: integer overflow"))
    }

    fn take(&mut self, length: u64) -> Result<&'a [u8], DecodeError> {
        let taken = usize::try_from(length).ok().and_then(|length| self.rest.split_off(..length));
        taken.ok_or_else(|| DecodeError::new("unexpected EOF"))
    }
}

impl<'a> Iterator for Reader<'a> {
    type Item = Result<(u32, Payload<'a>), DecodeError>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        match self.short_record() {
            Some(record) => Some(Ok(record)),
            None => (!self.rest.is_empty()).then(|| self.record().inspect_err(|_| self.rest = &[])),
        }
    }
}
