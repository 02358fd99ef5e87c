//! Finds the end of a string's plain text, eight bytes at a time.

const ONES: u64 = u64::MAX / 0xff;

/// The position of the first byte that is a control character or one of `others`.
#[inline(always)]
pub(super) fn find_special<const N: usize>(text: &[u8], others: [u8; N]) -> Option<usize> {
    // Sets the high bit of the first byte that is below `limit`. A borrow may set it in later bytes too.
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    let (words, rest) = text.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let marks =
            others.iter().fold(below(word, 0x20), |marks, one| marks | below(word ^ (ONES * u64::from(*one)), 1));
        if marks & (ONES << 7) != 0 {
            return Some(index * 8 + (marks & (ONES << 7)).trailing_zeros() as usize / 8);
        }
    }
    let is_special = |byte: &u8| *byte < 0x20 || others.map(|one| one == *byte) != [false; N];
    rest.iter().position(is_special).map(|at| words.len() * 8 + at)
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_two_neighbours_are_judged_as_they_are_one_by_one() {
        for [first, second] in (0..=u16::MAX).map(u16::to_le_bytes) {
            for at in [0, 6, 7, 8] {
                let mut text = *b"abcdefghij";
                (text[at], text[at + 1]) = (first, second);
                let expected = text.iter().position(|byte| matches!(byte, ..0x20 | b'"' | 0xe2));
                assert_eq!(super::find_special(&text, [b'"', 0xe2]), expected, "{text:?}");
            }
        }
    }
}
