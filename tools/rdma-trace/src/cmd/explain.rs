// SPDX-License-Identifier: GPL-2.0

//! `rdma-trace explain`.

use crate::output::{clean, Out, Tone};
use anyhow::{bail, Result};
use rdma_trace_analysis::{subsystems, units, Reason};
use serde_json::json;

/// Explain a cause that a report gave, with an example and its cure
#[derive(clap::Args)]
pub struct Args {
    /// The reason of a finding, such as stale_key [default: list them all]
    reason: Option<String>,
}

fn print(out: &mut Out, reason: &Reason, is_whole: bool) -> std::io::Result<()> {
    let (page, [example, cure]) = (reason.page.trim().replace("``", ""), reason.example());
    if out.json {
        let line = json!({
            "name": reason.name, "meaning": page, "points_at": reason.place, "example": example, "cure": cure,
        });
        return out.object("reason", line);
    }
    out.line(Tone::Strong, reason.name)?;
    out.paragraph("   ", Tone::Plain, &page)?;
    let parts = [
        ("Points at:", reason.place.label()),
        ("Example:", &example),
        ("Cure:", &cure),
    ];
    let mut parts = parts
        .into_iter()
        .filter(|(_, text)| is_whole && !text.is_empty());
    parts.try_for_each(|(label, text)| out.paragraph(&format!("   {label:12}"), Tone::Plain, text))
}

pub fn run(args: Args, out: &mut Out) -> Result<()> {
    let all = subsystems::reasons();
    let Some(given) = args.reason else {
        return Ok(all
            .iter()
            .try_for_each(|reason| print(out, reason, false))?);
    };
    let name = given.trim().to_lowercase().replace(['-', ' '], "_");
    if let Some(reason) = all.iter().find(|reason| reason.name == name) {
        return Ok(print(out, reason, true)?);
    }
    let is_like = |known: &&str| {
        known.contains(&name)
            || name
                .split('_')
                .any(|word| known.split('_').any(|own| own == word))
    };
    match &*units::list(
        all.iter()
            .map(|reason| reason.name)
            .filter(is_like)
            .map(Into::into),
    ) {
        "" => bail!(
            "there is no reason \"{}\": rdma-trace explain lists them all",
            clean(&given)
        ),
        like => bail!("there is no reason \"{}\": try {like}", clean(&given)),
    }
}
