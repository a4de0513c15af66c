//! PTX text as tokens.

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A name, a directive or a whole opcode: dots and `::` do not end it.
    Word(&'a str),
    Number(&'a str),
    Text(&'a str),
    Sign(u8),
    End,
}

/// The tokens with their lines. The last is [`Token::End`].
pub(super) fn tokens(text: &str) -> Result<Vec<(Token<'_>, u32)>> {
    let bytes = text.as_bytes();
    let byte = |at: usize| bytes.get(at).copied().unwrap_or(0);
    let in_word = |c: u8| c.is_ascii_alphanumeric() || matches!(c, b'_' | b'$' | b'%' | b'.');
    let mut tokens = Vec::new();
    let (mut at, mut line) = (0, 1u32);
    while at < bytes.len() {
        let start = at;
        at += 1;
        match bytes[start] {
            b'\n' => line = line.saturating_add(1),
            // NVRTC counts the terminating zero as part of its output.
            b' ' | b'\t' | b'\r' | 0 => {}
            b'/' if byte(at) == b'/' => at = text[at..].find('\n').map_or(text.len(), |n| at + n),
            b'/' if byte(at) == b'*' => {
                let length = text[at + 1..].find("*/");
                at += 3 + length.ok_or_else(|| Error::parse(line, "a comment never ends"))?;
                line = line.saturating_add(text[start..at].matches('\n').count() as u32);
            }
            b'"' => {
                while byte(at) != b'"' {
                    if at >= bytes.len() || byte(at) == b'\n' {
                        return Err(Error::parse(line, "a string never ends"));
                    }
                    at += if byte(at) == b'\\' { 2 } else { 1 };
                }
                tokens.push((Token::Text(&text[start + 1..at]), line));
                at += 1;
            }
            b'0'..=b'9' => {
                let is_decimal = !byte(at).is_ascii_alphabetic() || byte(at) | 32 == b'e';
                let in_exponent =
                    |at| is_decimal && matches!(byte(at), b'+' | b'-') && byte(at - 1) | 32 == b'e';
                while in_word(byte(at)) || in_exponent(at) {
                    at += 1;
                }
                tokens.push((Token::Number(&text[start..at]), line));
            }
            c if in_word(c) => {
                // A register may follow its opcode or type with no space between.
                while in_word(byte(at)) && byte(at) != b'%'
                    || byte(at) == b':' && byte(at + 1) == b':'
                {
                    at += if byte(at) == b':' { 2 } else { 1 };
                }
                tokens.push((Token::Word(&text[start..at]), line));
            }
            c if c.is_ascii_punctuation() => tokens.push((Token::Sign(c), line)),
            c => return Err(Error::parse(line, format!("unexpected byte {c:#04x}"))),
        }
    }
    tokens.push((Token::End, line));
    Ok(tokens)
}

/// Undoes the C escapes in a file's name.
pub(super) fn unescape(text: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = text.bytes().peekable();
    while let Some(byte) = rest.next() {
        let escaped = if byte == b'\\' { rest.next() } else { None };
        bytes.push(match escaped {
            None => byte,
            Some(b'n') => b'\n',
            Some(b't') => b'\t',
            Some(digit @ b'0'..=b'7') => {
                let digits = std::iter::from_fn(|| rest.next_if(|c| matches!(c, b'0'..=b'7')));
                digits
                    .take(2)
                    .fold(digit - b'0', |value, digit| value << 3 | (digit - b'0'))
            }
            Some(other) => other,
        });
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
