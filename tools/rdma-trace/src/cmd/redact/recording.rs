// SPDX-License-Identifier: GPL-2.0

//! Makes the redacted copy of one recording.
//!
//! No byte of a page or a header is copied as it lies. So nothing goes along unseen: neither the
//! slack of pages and strings, nor kernel symbols, nor the options that trace-cmd adds.

use super::events::{known_formats, Replacer};
use super::key::Key;
use super::samples;
use super::text::{self, Text};
use crate::output::Progress;
use anyhow::{Context, Result};
use rdma_trace_host::sample::Assembler;
use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;
use trace_dat::{Copier, Format, Formats, Record, Recording};

/// The text of the marker that stands for an event which is left out. It keeps the event's time.
const LEFT_OUT: &[u8] = b"redacted";

/// The kernel's version is kept up to its first letter, where a site's own name may begin.
fn uname(key: &Key, recording: &Recording) -> String {
    let Some(host) = &recording.host else {
        return String::new();
    };
    let mut version = recording
        .release
        .split(|c: char| !c.is_ascii_digit() && !".-".contains(c));
    let version = version
        .next()
        .unwrap_or_default()
        .trim_end_matches(['.', '-']);
    format!("Linux {} {version}", text::host(key, host))
}

fn cmdlines(key: &Key, lines: &str) -> String {
    let replace = |line: &str| {
        let (pid, comm) = line.split_once(' ')?;
        Some(format!(
            "{} {}\n",
            pid.parse::<u32>().ok()?,
            Text::Process.replace(key, comm)
        ))
    };
    lines.lines().filter_map(replace).collect()
}

/// Linux has printed uninitialised memory as the length of a user event's string.
fn without_stray_length(format: &Format) -> Result<Format> {
    let clean = |line: &str| match line.split_once('[').zip(line.split_once(']')) {
        Some(((start, _), (_, end))) if start.contains("field:__rel_loc") => {
            format!("{start}[]{end}")
        }
        _ => line.into(),
    };
    Format::parse(
        &format.system,
        &String::from_iter(format.source.split_inclusive('\n').map(clean)),
    )
}

/// Writes the copy to `file`, and adds the names of what it leaves out to `unknown`. `name` is for
/// messages. `is_cut` says that the recording was not given whole.
pub fn copy(
    key: &Key,
    (recording, name, is_cut): (&mut Recording, &Path, bool),
    file: File,
    unknown: &mut BTreeSet<String>,
) -> Result<()> {
    let (all, mut formats) = (std::mem::take(&mut recording.formats), Formats::default());
    for format in known_formats(all.iter()) {
        formats.add(without_stray_length(format)?);
    }
    let replacers = formats.index(|format| Some(Replacer::new(format)));
    let is_marker = |format: &&Format| format.system == "ftrace" && format.name == "print";
    let old_marker = all.iter().find(is_marker);
    let old_marker =
        old_marker.and_then(|format| Some((usize::from(format.id), format.field("buf")?)));
    let is_free = |&id: &u16| replacers.get(usize::from(id)).is_none_or(Option::is_none);
    let marker = Format::of_markers(
        (5..=u16::MAX)
            .find(is_free)
            .context("it has too many formats")?,
    )?;
    formats.add(marker.clone());

    let mut copier = Copier::new(file, recording, formats, uname(key, recording))?;
    let mut progress = Progress::new(name, recording.progress());
    let (mut assembler, mut ids) = (Assembler::default(), BTreeSet::new());
    let mut ending = recording.read(|mut record: Record| {
        progress.tick();
        let (id, is_first) = (record.id(), ids.is_empty());
        ids.insert(id);
        if let Some((_, field)) = old_marker.filter(|&(own, _)| own == id) {
            let text = field.text(record.data);
            if let Some(sample) = assembler.add(text) {
                for part in samples::replace(key, &sample, unknown)?.to_markers() {
                    copier.add(&record, marker.marker(&part))?;
                    (record.missed, record.follows_damage) = (0, false);
                }
                return Ok(());
            }
            let tells_more = is_first || record.missed > 0 || record.follows_damage;
            if text.starts_with(b"rdma-trace ") && !tells_more {
                return Ok(());
            }
        }
        let replacer = replacers.get(id).and_then(Option::as_ref);
        let event = replacer.map(|replacer| replacer.replace(key, record.data));
        let event = event.filter(|event| event.len() <= Copier::MAX_EVENT);
        Ok(copier.add(&record, event.unwrap_or_else(|| marker.marker(LEFT_OUT)))?)
    })?;

    for format in all
        .iter()
        .filter(|format| ids.contains(&format.id.into()) && !is_marker(format))
    {
        match replacers.get(usize::from(format.id)) {
            Some(Some(replacer)) => unknown.extend(replacer.unknown()),
            _ => unknown.extend([format!("{}:{}", format.system, format.name)]),
        }
    }
    let defect = ending
        .defect
        .map(|defect| Text::Sentence.replace(key, &defect));
    ending.defect = defect.or(is_cut.then(|| "is damaged: it could not be decompressed".into()));
    Ok(copier.finish(&ending, cmdlines(key, &recording.cmdlines).as_bytes())?)
}
