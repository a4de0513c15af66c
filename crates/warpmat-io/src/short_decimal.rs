//! Parses and prints the short numbers that most text files are made of, such as `-12.345`, with
//! no branch on their sign or length. General code spends most of its time mispredicting those.

const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

/// A decimal of at most seven digits: `digits / 10^decimals`. Both are exact even in f32, so one
/// division rounds it correctly.
pub(crate) struct ShortDecimal {
    pub is_negative: bool,
    pub digits: i32,
    pub decimals: usize,
    /// The bytes that it takes up.
    pub length: usize,
}

impl ShortDecimal {
    /// `None` if `bytes` start with anything else, or end too soon after it to be read as a word.
    #[inline(always)]
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let is_negative = *bytes.first()? == b'-';
        let text: &[u8; 8] = bytes[usize::from(is_negative)..].first_chunk()?;
        let values = u64::from_le_bytes(*text) ^ (EACH_BYTE * u64::from(b'0'));
        // The top bit of each byte that is no digit.
        let others = (values.wrapping_add(EACH_BYTE * (0x80 - 10)) | values) & (EACH_BYTE * 0x80);
        let whole = others.trailing_zeros() as usize / 8;
        let has_point = *text.get(whole)? == b'.';
        let end = (others & (others - u64::from(has_point))).trailing_zeros() as usize / 8;
        let count = end - usize::from(has_point);
        if count == 0 || text.get(end)?.eq_ignore_ascii_case(&b'e') {
            return None;
        }
        // Close the point's gap, and push what follows the number out of the word.
        let before_point = (1 << (8 * whole)) - 1;
        let packed = (values & before_point | (values >> 8) & !before_point) << (8 * (8 - count));
        // Neighbouring digits join into pairs, the pairs into fours, and those into one number.
        let pairs = (packed * 10 + (packed >> 8)) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
        let digits = ((fours & 0xffff) * 10_000 + (fours >> 32)) as i32;
        let length = end + usize::from(is_negative);
        Some(Self {
            is_negative,
            digits,
            decimals: count - whole,
            length,
        })
    }
}

/// Prints a number of ten-thousandths that is below 1000 and not whole.
#[inline(always)]
pub(crate) fn print_ten_thousandths(count: i32, out: &mut Vec<u8>) {
    let size = u64::from(count.unsigned_abs());
    let (whole, fraction) = (size / 10_000, size % 10_000);
    let digits = [
        whole / 100,
        whole / 10 % 10,
        whole % 10,
        0,
        fraction / 1000,
        fraction / 100 % 10,
        fraction / 10 % 10,
        fraction % 10,
    ];
    let values = digits.iter().rfold(0, |word, digit| word << 8 | digit);
    let (leading, trailing) = (
        (values.trailing_zeros() / 8).min(2),
        values.leading_zeros() / 8,
    );
    let text = (values | u64::from_le_bytes(*b"000.0000")) >> (8 * leading);
    // All of it is written, and what is not wanted is cut off again.
    out.push(b'-');
    out.truncate(out.len() - usize::from(count >= 0));
    out.extend_from_slice(&text.to_le_bytes());
    out.truncate(out.len() - (leading + trailing) as usize);
}
