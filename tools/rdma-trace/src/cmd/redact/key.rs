// SPDX-License-Identifier: GPL-2.0

//! The user's secret, on which every replacement depends.
//!
//! A replacement is a function of the secret and the value alone. So it is the same in every file
//! and every run, and nobody else can try a guess against it.

use crate::output::warn;
use anyhow::{Context, Result};
use siphasher::sip::SipHasher24;
use std::fs::{self, File};
use std::hash::Hasher;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

const ROUNDS: u8 = 8;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key(u128);

fn default_path() -> Option<PathBuf> {
    let directory = |name| Some(PathBuf::from(std::env::var_os(name)?)).filter(|p| p.is_absolute());
    let state =
        directory("XDG_STATE_HOME").or_else(|| Some(directory("HOME")?.join(".local/state")));
    Some(state?.join("rdma-trace/redact.key"))
}

impl Key {
    fn random() -> Result<Self> {
        let mut bytes = [0; 16];
        let read = File::open("/dev/urandom").and_then(|mut file| file.read_exact(&mut bytes));
        read.context("cannot read /dev/urandom")?;
        Ok(Self(u128::from_le_bytes(bytes)))
    }

    /// The file appears whole and private. Of several runs that make it at once, one wins.
    fn save(&self, path: &Path) -> io::Result<()> {
        let directory = path.parent().unwrap_or(path);
        fs::create_dir_all(directory)?;
        let mut file = tempfile::NamedTempFile::new_in(directory)?;
        writeln!(file, "{:032x}", self.0)?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(path) {
            Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => return Ok(()),
            other => other?,
        };
        warn(format_args!(
            "made the key {}: keep it secret, and use it for all recordings that are to match",
            path.display()
        ));
        Ok(())
    }

    fn read(path: &Path) -> Result<Self> {
        let (name, mut bytes) = (path.display(), Vec::new());
        let read = File::open(path).and_then(|file| file.take(64).read_to_end(&mut bytes));
        read.with_context(|| format!("cannot read the key {name}"))?;
        let digits = String::from_utf8_lossy(bytes.trim_ascii());
        let key = u128::from_str_radix(&digits, 16).ok();
        key.filter(|_| digits.len() == 32).map(Self).with_context(|| {
            format!("{name} is not a key of 32 hexadecimal digits: name a new file to have one made")
        })
    }

    /// The key in this file, or else the user's own. It is made if it does not exist.
    pub fn load(named: Option<&Path>) -> Result<Self> {
        let path = named.map(PathBuf::from).or_else(default_path);
        if let Some(path) = path.as_ref().filter(|path| path.exists()) {
            return Self::read(path);
        }
        let new = Self::random()?;
        let saved = path.context("HOME is not set").and_then(|path| {
            let context = || format!("cannot write the key {}", path.display());
            new.save(&path).with_context(context).map(|()| path)
        });
        match saved {
            Ok(path) => Self::read(&path),
            Err(error) if named.is_some() => Err(error),
            Err(error) => {
                warn(format_args!(
                    "{error:#}. These copies match only each other: for more, use --key FILE"
                ));
                Ok(new)
            }
        }
    }

    /// A number that looks random. The results for one `purpose` say nothing about another's.
    pub fn hash(&self, purpose: &str, value: &[u8]) -> u64 {
        let mut hasher = SipHasher24::new_with_key(&self.0.to_le_bytes());
        for part in [purpose.as_bytes(), b"\0", value] {
            hasher.write(part);
        }
        hasher.finish()
    }

    /// A permutation of the numbers of an even count of `bits`, by a Feistel network. Those that
    /// are `special` stay as they are, and no other becomes one.
    pub fn permute(&self, bits: u32, value: u64, special: impl Fn(u64) -> bool) -> u64 {
        let (half, mask) = (bits / 2, (1 << (bits / 2)) - 1);
        let round = |value: u64, round: u8| {
            let input = ((value & mask) << 16) | (u64::from(bits) << 8) | u64::from(round);
            let mixed = (value >> half) ^ self.hash("permute", &input.to_le_bytes());
            ((value & mask) << half) | (mixed & mask)
        };
        if special(value) {
            return value;
        }
        let mut value = value;
        loop {
            value = (0..ROUNDS).fold(value, round);
            if !special(value) {
                return value;
            }
        }
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use std::collections::BTreeSet;

    pub const KEY: Key = Key(0x0123_4567_89ab_cdef_0f1e_2d3c_4b5a_6978);

    #[test]
    fn a_permutation_loses_no_value_and_keeps_the_special_ones() {
        let all = Vec::from_iter((0..1024).map(|value| KEY.permute(10, value, |v| v < 100)));
        assert!(BTreeSet::from_iter(&all).into_iter().copied().eq(0..1024));
        let kept = (0..).zip(&all).filter(|(value, new)| value == *new);
        assert!((100..110).contains(&kept.count()));
    }
}
