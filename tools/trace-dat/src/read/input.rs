// SPDX-License-Identifier: GPL-2.0

//! Bounds-checked reading of a file, or of a section that was unpacked from it.

use crate::MAGIC;
use anyhow::{anyhow, ensure, Result};
use std::cell::Cell;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

/// The most that one piece of metadata may hold. All of a kernel's formats take about 3 MiB.
pub const MAX_METADATA: u64 = 32 << 20;

/// One recording's part of a file, which is all of it unless several were joined with cat(1).
pub struct Source {
    pub file: Rc<File>,
    pub start: u64,
    pub size: u64,
    /// The bytes of events read so far.
    pub consumed: Cell<u64>,
}

impl Source {
    pub fn new(file: Rc<File>, part: Range<u64>) -> Self {
        Self {
            file,
            start: part.start,
            size: part.end - part.start,
            consumed: Cell::new(0),
        }
    }

    /// The offset at which another recording begins, if one does.
    pub fn find_another(&self) -> Result<Option<u64>> {
        // What follows the version and the page's size is too long for a name in an event to imitate.
        const NEXT_WORDS: [&[u8]; 4] = [b"header_page\0", b"none\0", b"zstd\0", b"zlib\0"];
        const STEP: u64 = 1 << 20;
        for at in (1..self.size).step_by(STEP as usize) {
            let bytes = Input::file(self, at).bytes((STEP + 64).min(self.size - at))?;
            let is_header = |&found: &usize| {
                let next = bytes.get(found + MAGIC.len() + 8..).unwrap_or_default();
                NEXT_WORDS.iter().any(|word| next.starts_with(word))
            };
            if let Some(found) = memchr::memmem::find_iter(&bytes, MAGIC).find(is_header) {
                return Ok(Some(at + found as u64));
            }
        }
        Ok(None)
    }

    pub fn truncated(&self) -> String {
        format!("is truncated: it ends at byte {}", self.size)
    }
}

enum Backing<'a> {
    File(&'a Source),
    Memory(Vec<u8>),
}

pub struct Input<'a> {
    backing: Backing<'a>,
    pub at: u64,
}

impl<'a> Input<'a> {
    pub fn file(source: &'a Source, at: u64) -> Self {
        let backing = Backing::File(source);
        Self { backing, at }
    }

    pub fn memory(bytes: Vec<u8>) -> Self {
        let backing = Backing::Memory(bytes);
        Self { backing, at: 0 }
    }

    /// Moves past `length` bytes, and gives their offset.
    pub fn skip(&mut self, length: u64) -> Result<u64> {
        let end = self.at.saturating_add(length);
        match &self.backing {
            Backing::File(source) => ensure!(end <= source.size, "it {}", source.truncated()),
            Backing::Memory(bytes) => {
                ensure!(end <= bytes.len() as u64, "its metadata is damaged");
            }
        }
        Ok(std::mem::replace(&mut self.at, end))
    }

    pub fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        let start = self.skip(buffer.len() as u64)?;
        match &self.backing {
            Backing::File(source) => source.file.read_exact_at(buffer, source.start + start)?,
            Backing::Memory(bytes) => {
                buffer.copy_from_slice(&bytes[start as usize..self.at as usize]);
            }
        }
        Ok(())
    }

    pub fn bytes(&mut self, length: u64) -> Result<Vec<u8>> {
        check_size(length)?;
        self.at = self.skip(length)?;
        let mut bytes = vec![0; length as usize];
        self.fill(&mut bytes)?;
        Ok(bytes)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes)?;
        Ok(bytes)
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// A name that ends in a NUL.
    pub fn string(&mut self) -> Result<String> {
        let mut bytes = Vec::new();
        while bytes.len() < 4096 {
            match self.array()? {
                [0] => return Ok(String::from_utf8_lossy(&bytes).into()),
                [byte] => bytes.push(byte),
            }
        }
        Err(anyhow!("it is damaged: a name has no end"))
    }

    /// Text that follows its 64-bit length.
    pub fn sized_text(&mut self) -> Result<String> {
        let length = self.u64()?;
        Ok(String::from_utf8_lossy(&self.bytes(length)?).into())
    }
}

pub fn check_size(length: u64) -> Result<()> {
    ensure!(
        length <= MAX_METADATA,
        "it claims {length} bytes of metadata; the limit is {MAX_METADATA}"
    );
    Ok(())
}
