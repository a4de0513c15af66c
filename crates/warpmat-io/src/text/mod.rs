//! The text layer under every text format. It turns bytes in any usual encoding into blocks of
//! whole lines, lines into cells and cells into numbers.

pub(crate) mod cells;
pub(crate) mod dialect;
mod layout;
pub(crate) mod lines;
pub(crate) mod literal;
pub(crate) mod numeral;
pub(crate) mod table;

use std::io::Read;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use rayon::prelude::*;

use crate::input::Stream;
use crate::{Error, Result, memory};
use lines::{Line, Lines};

/// Small enough that a round of blocks and their numbers stay within a few tens of megabytes.
const BLOCK_BYTES: usize = 256 << 10;
const BLOCKS_PER_ROUND: usize = 16;
/// How many lines decide a file's separator and layout.
const SAMPLE_LINES: usize = 100;

/// Whole lines, each ended by `\n` alone.
#[derive(Default)]
pub(crate) struct Block {
    pub bytes: Vec<u8>,
    pub first_line: usize,
}

impl Block {
    /// The lines that are neither blank nor comments.
    pub fn lines(&self) -> Lines<'_> {
        Lines::new(&self.bytes, self.first_line)
    }

    /// Every line as it stands, with its number.
    pub fn raw_lines(&self) -> impl Iterator<Item = (usize, &[u8])> {
        let lines = self.bytes.split_inclusive(|&byte| byte == b'\n');
        (self.first_line..).zip(lines.map(|line| &line[..line.len() - 1]))
    }
}

/// A text file, read a block at a time.
pub(crate) struct Text {
    reader: Box<dyn Read + Send>,
    /// Lines that were read to be looked at, and are still to be handed out.
    ahead: Block,
    /// The start of a line whose end has not been read.
    unfinished: Vec<u8>,
    next_line: usize,
    ended: bool,
    /// An upper bound on the number of bytes, where one is known.
    pub size: Option<u64>,
}

/// UTF-16 shows in its byte-order mark, or else in the zero half of each ASCII character.
fn wide_encoding(head: &[u8]) -> Option<&'static Encoding> {
    let units = head.len() / 2;
    let mostly = |is_ascii: fn(&[u8]) -> bool| {
        units > 0 && head.chunks_exact(2).filter(|unit| is_ascii(unit)).count() * 4 >= units * 3
    };
    if head.starts_with(b"\xff\xfe") || mostly(|unit| matches!(unit, [9..=126, 0])) {
        Some(UTF_16LE)
    } else if head.starts_with(b"\xfe\xff") || mostly(|unit| matches!(unit, [0, 9..=126])) {
        Some(UTF_16BE)
    } else {
        None
    }
}

impl Text {
    pub fn new(stream: Stream) -> Result<Self> {
        if let Some(error) = stream.foreign_format() {
            return Err(error);
        }
        let mut size = stream.size;
        let is_utf32 = stream.head.starts_with(b"\xff\xfe\0\0");
        let reader = if let Some(encoding) = wide_encoding(&stream.head).filter(|_| !is_utf32) {
            size = None;
            Box::new(
                DecodeReaderBytesBuilder::new()
                    .encoding(Some(encoding))
                    .build(stream.reader),
            )
        } else {
            let controls = stream
                .head
                .iter()
                .filter(|byte| matches!(byte, 0..=8 | 14..=25));
            if controls.count() * 16 > stream.head.len() {
                return Err(Error::invalid(
                    "this is not text, nor a binary format that warpmat reads",
                )
                .help("save it as UTF-8 or UTF-16 text, or as .npy"));
            }
            stream.reader
        };
        let (ahead, unfinished) = Default::default();
        let mut text = Self {
            reader,
            ahead,
            unfinished,
            next_line: 1,
            ended: false,
            size,
        };
        text.ahead = text.read_block()?.unwrap_or_default();
        if text.ahead.bytes.starts_with(b"\xef\xbb\xbf") {
            text.ahead.bytes.drain(..3);
        }
        Ok(text)
    }

    fn read_block(&mut self) -> Result<Option<Block>> {
        let mut bytes = std::mem::take(&mut self.unfinished);
        while !self.ended {
            // A final CR may be half of a CRLF, so it waits for the byte after it.
            let searched = bytes.len().saturating_sub(1);
            memory::grow(&mut bytes, BLOCK_BYTES + 1, "one very long line")
                .map_err(|error| error.at_line(self.next_line))?;
            let read = self
                .reader
                .by_ref()
                .take(BLOCK_BYTES as u64)
                .read_to_end(&mut bytes)?;
            self.ended = read < BLOCK_BYTES;
            let fresh = &bytes[searched..];
            let fresh = fresh.strip_suffix(b"\r").unwrap_or(fresh);
            if let Some(end) = memchr::memrchr2(b'\n', b'\r', fresh).filter(|_| !self.ended) {
                self.unfinished = bytes.split_off(searched + end + 1);
                break;
            }
        }
        if bytes.is_empty() {
            return Ok(None);
        }
        unify_line_ends(&mut bytes);
        let first_line = self.next_line;
        self.next_line += memchr::memchr_iter(b'\n', &bytes).count();
        Ok(Some(Block { bytes, first_line }))
    }

    fn next_block(&mut self) -> Result<Option<Block>> {
        if self.ahead.bytes.is_empty() {
            self.read_block()
        } else {
            Ok(Some(std::mem::take(&mut self.ahead)))
        }
    }

    /// The lines at hand, comments included: at first, the start of the file.
    pub fn start(&self) -> &Block {
        &self.ahead
    }

    /// The next lines with content, enough to judge the file by. They stay unread.
    pub fn sample(&mut self) -> Result<Vec<Line<'_>>> {
        let mut found = self.ahead.lines().take(SAMPLE_LINES).count();
        loop {
            let wanted = match self.ahead.bytes.len() >> 20 {
                0 => SAMPLE_LINES,
                1..32 => 3,
                _ => 1,
            };
            if found >= wanted {
                break;
            }
            let Some(block) = self.read_block()? else {
                break;
            };
            let earlier = found;
            found += block.lines().take(SAMPLE_LINES).count();
            if earlier == 0 {
                self.ahead = block;
            } else {
                self.ahead.bytes.extend(block.bytes);
            }
        }
        Ok(self.ahead.lines().take(SAMPLE_LINES).collect())
    }

    /// Drops every line before the one with this number.
    pub fn skip_to(&mut self, line: usize) -> Result<()> {
        while let Some(mut block) = self.next_block()? {
            let dropped = line.saturating_sub(block.first_line);
            let ends = memchr::memchr_iter(b'\n', &block.bytes).map(|end| end + 1);
            if let Some(start) = std::iter::once(0).chain(ends).nth(dropped) {
                block.bytes.drain(..start);
                block.first_line += dropped;
                self.ahead = block;
                break;
            }
        }
        Ok(())
    }

    /// The number of the last line read so far.
    pub fn last_line(&self) -> usize {
        self.next_line - 1
    }

    pub fn for_each_block(&mut self, mut visit: impl FnMut(&Block) -> Result<()>) -> Result<()> {
        while let Some(block) = self.next_block()? {
            visit(&block)?;
        }
        Ok(())
    }

    /// Visits the lines with content. An error that names no line gets the one being visited.
    pub fn for_each_line(&mut self, mut visit: impl FnMut(&Line) -> Result<()>) -> Result<()> {
        self.for_each_block(|block| {
            block
                .lines()
                .try_for_each(|line| visit(&line).map_err(|e| e.at_line(line.number)))
        })
    }

    fn next_round(&mut self) -> Result<Vec<Block>> {
        let (mut round, mut bytes) = (Vec::new(), 0);
        while bytes < BLOCKS_PER_ROUND * BLOCK_BYTES
            && let Some(block) = self.next_block()?
        {
            bytes += block.bytes.len();
            round.push(block);
        }
        Ok(round)
    }

    /// Parses the blocks on all cores and merges the results in the file's order. While one round
    /// is parsed, the last is merged and the next is read.
    pub fn parse_blocks<P: Send>(
        &mut self,
        parse: impl Fn(&Block) -> Result<P> + Sync,
        mut merge: impl FnMut(&Block, P) -> Result<()> + Send,
    ) -> Result<()> {
        let mut round = self.next_round()?;
        if self.ended && round.len() <= 1 {
            return round
                .iter()
                .try_for_each(|block| merge(block, parse(block)?));
        }
        warpmat::in_pool(|| {
            let mut parsed: Vec<(Block, Result<P>)> = Vec::new();
            while !round.is_empty() || !parsed.is_empty() {
                let (next, results) = rayon::join(
                    || {
                        parsed
                            .drain(..)
                            .try_for_each(|(block, part)| merge(&block, part?))?;
                        self.next_round()
                    },
                    || {
                        round
                            .par_iter()
                            .with_max_len(1)
                            .map(&parse)
                            .collect::<Vec<_>>()
                    },
                );
                parsed = std::mem::replace(&mut round, next?)
                    .into_iter()
                    .zip(results)
                    .collect();
            }
            Ok(())
        })
    }
}

/// Turns CRLF and CR into LF, and ends the last line.
fn unify_line_ends(bytes: &mut Vec<u8>) {
    let (mut kept, mut at) = (0, 0);
    while let Some(length) = memchr::memchr(b'\r', &bytes[at..]) {
        bytes.copy_within(at..at + length, kept);
        kept += length;
        at += length + 1;
        if bytes.get(at) != Some(&b'\n') {
            bytes[kept] = b'\n';
            kept += 1;
        }
    }
    bytes.drain(kept..at);
    if bytes.last() != Some(&b'\n') {
        bytes.push(b'\n');
    }
}
