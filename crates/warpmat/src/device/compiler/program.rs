//! A kernel's source with the definitions that specialise it.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use crate::device::{Arguments, Layout};

/// An embedded `.cu` or `.cuh` file, and the headers that it includes.
pub(crate) struct Source {
    pub name: &'static str,
    pub text: &'static str,
    pub headers: &'static [&'static Source],
}

/// Embeds a file that sits beside the caller. Names must be unique in the crate.
macro_rules! source {
    ($name:literal $(, $header:expr)*) => {
        $crate::device::Source { name: $name, text: include_str!($name), headers: &[$(&$header),*] }
    };
}
pub(crate) use source;

/// Every embedded file may include this one.
static PRELUDE: Source = source!("prelude.cuh");

pub(crate) struct Program {
    /// The file's name and then each `#define`, on a line each: unique to this specialisation.
    key: String,
    text: Cow<'static, str>,
    headers: &'static [&'static Source],
    exported: Option<String>,
    layouts: Vec<&'static Layout>,
}

impl Source {
    pub fn program(&'static self) -> Program {
        let text = Cow::Borrowed(self.text);
        // With room for the definitions, since every launch builds its program.
        let key = String::with_capacity(256) + self.name;
        let program = Program {
            key,
            text,
            headers: self.headers,
            exported: None,
            layouts: Vec::new(),
        };
        #[cfg(test)]
        let program = super::testing::mutate(program);
        program
    }
}

impl Program {
    /// A user's own source, whose kernel `entry` may have a C++ name.
    pub fn custom(name: &str, text: &str, entry: &str) -> Self {
        let (key, exported) = (name.replace('\n', " "), Some(entry.to_owned()));
        Self {
            key,
            text: Cow::Borrowed(""),
            headers: &[],
            exported,
            layouts: Vec::new(),
        }
        .with_text(text.to_owned())
    }

    pub fn with_text(self, text: String) -> Self {
        let digest = xxhash_rust::xxh3::xxh3_128(format!("{:?}{text}", self.exported).as_bytes());
        Self {
            text: text.into(),
            ..self
        }
        .define("WARPMAT_SOURCE_DIGEST", digest)
    }

    pub fn define(mut self, name: &str, value: impl Display) -> Self {
        // Writing to a string cannot fail.
        let _ = write!(self.key, "\n#define {name} {value}");
        self
    }

    /// Has the compiler check `A` against the struct of its name.
    pub fn taking<A: Arguments>(mut self) -> Self {
        self.layouts.push(A::LAYOUT);
        self
    }

    pub fn takes(&self, name: &str) -> bool {
        self.layouts.iter().any(|layout| layout.name == name)
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    pub fn name(&self) -> &str {
        self.key.split('\n').next().unwrap_or_default()
    }

    /// The text with its definitions in front. As `-D` options they would also reach NVRTC's
    /// built-in header, which has its own use for names like `T`.
    pub fn specialised_text(&self) -> String {
        let definitions = &self.key[self.name().len()..];
        let assertions: String = self.layouts.iter().map(|own| own.assertion()).collect();
        format!("{definitions}\n#line 1\n{}{assertions}", self.text)
    }

    /// A user's source, if it is PTX.
    pub fn ptx(&self) -> Option<&str> {
        (self.exported.is_some() && is_ptx(&self.text)).then_some(&self.text)
    }

    pub fn exported(&self) -> Option<&str> {
        self.exported.as_deref()
    }

    /// Names and texts: the program itself, then its headers and theirs.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        let (mut headers, mut next) = (vec![&PRELUDE], self.headers.to_vec());
        while let Some(header) = next.pop() {
            if headers.iter().all(|known| known.name != header.name) {
                headers.push(header);
                next.extend(header.headers);
            }
        }
        std::iter::once((self.name(), &*self.text))
            .chain(headers.into_iter().map(|file| (file.name, file.text)))
    }
}

/// Whether a source is PTX, which begins with its version.
pub fn is_ptx(source: &str) -> bool {
    (source.lines()).any(|line| line.trim_start().starts_with(".version "))
}
