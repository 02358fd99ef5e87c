//! Finds the bytes that mean something in JSON, sixteen at a time.

use wide::u8x16;

const WIDTH: usize = 16;

/// The places of the control characters and of `others`.
#[inline(always)]
fn specials<const N: usize>(chunk: [u8; WIDTH], others: [u8; N]) -> u32 {
    let chunk = u8x16::from_array(chunk);
    let controls = chunk.min(u8x16::splat(0x1f)).simd_eq(chunk);
    others.iter().fold(controls, |marks, one| marks | chunk.simd_eq(u8x16::splat(*one))).to_bitmask()
}

/// The position of the first byte that is a control character or one of `others`.
#[inline(always)]
pub(super) fn find_special<const N: usize>(text: &[u8], others: [u8; N]) -> Option<usize> {
    let (chunks, rest) = text.as_chunks::<WIDTH>();
    for (index, chunk) in chunks.iter().enumerate() {
        let marks = specials(*chunk, others);
        if marks != 0 {
            return Some(index * WIDTH + marks.trailing_zeros() as usize);
        }
    }
    if covering(rest).is_some_and(|chunk| specials(chunk, others) == 0) {
        return None;
    }
    let is_special = |byte: &u8| *byte < 0x20 || others.map(|one| one == *byte) != [false; N];
    rest.iter().position(is_special).map(|at| chunks.len() * WIDTH + at)
}

/// A chunk that has each byte of a shorter text, and no other. `None` if the text is too short to be worth it.
#[inline(always)]
fn covering(text: &[u8]) -> Option<[u8; WIDTH]> {
    let [low, high] = match (text.first_chunk(), text.last_chunk()) {
        (Some(first), Some(last)) => [u64::from_le_bytes(*first), u64::from_le_bytes(*last)],
        _ => {
            let [first, last] = [text.first_chunk()?, text.last_chunk()?].map(|half| u32::from_le_bytes(*half));
            [u64::from(first) << 32 | u64::from(last); 2]
        }
    };
    Some((u128::from(high) << 64 | u128::from(low)).to_le_bytes())
}

/// The length of the object that `text` begins with, whose syntax must have been checked before.
pub(super) fn object_length(text: &[u8]) -> Option<usize> {
    let (mut open, mut in_string, mut escaped_at) = (0_usize, false, usize::MAX);
    for (index, piece) in text.chunks(WIDTH).enumerate() {
        let chunk = piece
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|at| piece.get(at).copied().unwrap_or(b' ')));
        let mut marks = specials(chunk, *b"\"\\{}");
        while marks != 0 {
            let at = marks.trailing_zeros() as usize;
            marks &= marks - 1;
            let place = index * WIDTH + at;
            match chunk[at % WIDTH] {
                _ if place == escaped_at => {}
                b'"' => in_string = !in_string,
                b'\\' => escaped_at = place + 1,
                _ if in_string => {}
                b'{' => open += 1,
                b'}' if open <= 1 => return Some(place + 1),
                b'}' => open -= 1,
                _ => {}
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_special_byte_is_found_wherever_it_stands() {
        for (length, at) in (1..40).flat_map(|length| (0..length).map(move |at| (length, at))) {
            for byte in 0..=u8::MAX {
                let mut text = vec![b'a'; length];
                text[at] = byte;
                let expected = matches!(byte, ..0x20 | b'"' | 0xe2).then_some(at);
                assert_eq!(super::find_special(&text, [b'"', 0xe2]), expected, "{text:?}");
            }
        }
    }

    #[test]
    fn an_object_ends_at_its_own_brace() {
        for object in [r#"{}"#, r#"{"}":{"a":[{}]}}"#, r#"{"\"}":"\\"}"#, "{\"k:{\\\"a\\\\\\\"\":\n{}}"] {
            for padding in 0..20 {
                let object = object.replacen('{', &format!("{{{:padding$}", ""), 1);
                assert_eq!(super::object_length(format!(r#"{object},"b":{{}}}}"#).as_bytes()), Some(object.len()));
                assert_eq!(super::object_length(&object.as_bytes()[..object.len() - 1]), None);
            }
        }
    }
}
