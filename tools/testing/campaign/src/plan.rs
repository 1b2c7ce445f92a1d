// SPDX-License-Identifier: GPL-2.0

//! What one run does. It follows from the seed and the run's number alone.

use crate::catalogue::{Catalogue, Entry};
use anyhow::{bail, ensure, Context, Result};
use fastrand::Rng;
use std::fmt;

/// The fault, or the subcommand, that does nothing.
pub const NONE: &str = "none";
/// The subcommand that sees no single request, and so runs only when it is asked for.
pub const LIGHT: &str = "light";
/// The subcommand that records twice, and so runs only when it is asked for.
const BOTH: &str = "both";
/// These stand for any entry but [`NONE`], and for any deliberate act.
const ANY: &str = "any";
const DELIBERATE: &str = "deliberate";
const THRESHOLD_MS: u64 = 1000;

/// Workloads, faults and subcommands are written `name` or `name:variant`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub run: u64,
    pub workload: String,
    pub fault: String,
    /// From the start of the traffic to the fault. At 0, the fault comes before the workload.
    pub at_ms: u64,
    pub length_ms: u64,
    pub subcommand: String,
    /// A longer wait is a stall.
    pub threshold_ms: u64,
    pub counted_as: String,
    /// What else happens on the near host meanwhile.
    pub bystander: String,
    pub guests: u64,
    /// The reasons that name the fault, its places, and the reason of the bystander's own fault.
    pub causes: String,
    pub at: String,
    pub second_cause: String,
}

/// The words of a header that hold for the variant of `choice`.
fn for_variant(words: &[String], choice: &str) -> String {
    let variant = choice.split_once(':').map_or("", |(_, variant)| variant);
    let own = words.iter().filter_map(|word| match word.split_once('=') {
        Some((only, word)) => (only == variant).then_some(word),
        None if word == "variant" => Some(variant),
        None => Some(word),
    });
    Vec::from_iter(own).join(",")
}

/// Returns `name` of `name:variant`.
pub fn without_variant(choice: &str) -> &str {
    choice.split_once(':').map_or(choice, |(name, _)| name)
}

/// Settings that take the place of what is drawn.
#[derive(Default)]
pub struct Overrides {
    workload: Option<String>,
    fault: Option<String>,
    subcommand: Option<String>,
    at_ms: Option<u64>,
    length_ms: Option<u64>,
    bystander: Option<String>,
    two_guests: bool,
}

impl Overrides {
    pub fn parse(settings: &[&str]) -> Result<Self> {
        let mut overrides = Self::default();
        for setting in settings {
            let number = |value: &str| {
                let parsed = value.parse::<u16>().map(u64::from);
                parsed.with_context(|| format!("{setting}: give milliseconds, up to 65535"))
            };
            match setting.split_once('=') {
                Some(("workload", value)) => overrides.workload = Some(value.into()),
                Some(("fault", value)) => overrides.fault = Some(value.into()),
                Some(("subcommand", value)) => overrides.subcommand = Some(value.into()),
                Some(("at_ms", value)) => overrides.at_ms = Some(number(value)?),
                Some(("length_ms", value)) => overrides.length_ms = Some(number(value)?),
                Some(("bystander", value)) => overrides.bystander = Some(value.into()),
                Some(("guests", value @ ("1" | "2"))) => overrides.two_guests = value == "2",
                _ => bail!(
                    "{setting}: set workload=, fault=, subcommand=, bystander=, at_ms=, \
                     length_ms= or guests=2"
                ),
            }
        }
        Ok(overrides)
    }
}

/// Returns the generator for one decision. Each has its own, so that overriding one, or adding a
/// file to the catalogue, leaves the others as they were.
fn generator(seed: u64, run: u64, decision: &str) -> Rng {
    let mix = |state, word| Rng::with_seed(state ^ word).u64(..);
    let words = [seed, run]
        .into_iter()
        .chain(decision.bytes().map(u64::from));
    Rng::with_seed(words.fold(0, mix))
}

/// Returns the entry that `choice` names, and `choice` with a variant drawn if it lacks one.
fn complete<'a>(entries: &'a [Entry], choice: &str, mut rng: Rng) -> Result<(&'a Entry, String)> {
    let name = without_variant(choice);
    let entry = entries.iter().find(|entry| entry.name == name);
    let entry = entry.with_context(|| {
        let names: Vec<_> = entries.iter().map(|entry| entry.name.as_str()).collect();
        format!("there is no {name}: choose from {}", names.join(", "))
    })?;
    if let Some((_, variant)) = choice.split_once(':') {
        ensure!(
            entry.variants.iter().any(|known| known == variant),
            "{name} has no variant {variant}: choose from [{}]",
            entry.variants.join(", ")
        );
        return Ok((entry, choice.into()));
    }
    let variant = rng.choice(&entry.variants);
    Ok((
        entry,
        variant.map_or(name.into(), |v| format!("{name}:{v}")),
    ))
}

/// Draws the name of an entry other than [`NONE`], of which each has so many `lots`.
fn pick(entries: &[Entry], mut rng: Rng, lots: impl Fn(&Entry) -> usize) -> &str {
    let candidates = entries.iter().filter(|entry| entry.name != NONE);
    let candidates = candidates.flat_map(|entry| std::iter::repeat_n(entry, lots(entry)));
    let picked = rng.choice(candidates.collect::<Vec<_>>());
    picked.map_or(NONE, |entry| &entry.name)
}

fn fits(fault: &Entry, workload: &Entry) -> bool {
    fault
        .needs
        .iter()
        .all(|need| workload.offers.contains(need))
}

impl Plan {
    /// Runs are numbered from 1. They go in rounds, each of which has every workload once.
    pub fn draw(catalogue: &Catalogue, seed: u64, run: u64, set: &Overrides) -> Result<Self> {
        let rng = |decision| generator(seed, run, decision);

        let mut round: Vec<_> = catalogue.workloads.iter().collect();
        round.retain(|own| !set.two_guests || own.offers.iter().any(|own| own == "two_guests"));
        let size = round.len() as u64;
        generator(seed, (run - 1) / size, "round").shuffle(&mut round);
        let drawn = &round[((run - 1) % size) as usize].name;
        let choice = set.workload.as_ref().unwrap_or(drawn);
        let (program, workload) = complete(&catalogue.workloads, choice, rng("workload variant"))?;

        // A fault that few workloads take would hardly come up otherwise.
        let lots = |fault: &Entry| match round.iter().filter(|taker| fits(fault, taker)).count() {
            _ if !fits(fault, program) || fault.is_deliberate() => 0,
            1 | 2 => 2,
            _ => 1,
        };
        let drawn = match rng("no fault").u8(..4) {
            0 => NONE,
            _ => pick(&catalogue.faults, rng("fault"), lots),
        };
        let choice = match set.fault.as_deref() {
            Some(ANY) => pick(&catalogue.faults, rng("fault"), lots),
            Some(DELIBERATE) => pick(&catalogue.faults, rng("fault"), |act| {
                usize::from(act.is_deliberate() && fits(act, program)) * (1 + 3 * act.needs.len())
            }),
            choice => choice.unwrap_or(drawn),
        };
        let (entry, fault) = complete(&catalogue.faults, choice, rng("fault variant"))?;
        ensure!(
            fits(entry, program),
            "the fault {fault} cannot be done to {workload}"
        );

        let drawn = pick(&catalogue.subcommands, rng("subcommand"), |entry| {
            usize::from(![LIGHT, BOTH].contains(&entry.name.as_str()))
        });
        let choice = set.subcommand.as_deref().unwrap_or(drawn);
        let (_, subcommand) = complete(&catalogue.subcommands, choice, rng("subcommand variant"))?;

        let choice = match set.bystander.as_deref() {
            // The report on one program's recording leaves the others out.
            Some(ANY) if subcommand == "record:program" => NONE,
            Some(ANY) => pick(&catalogue.bystanders, rng("bystander"), |own| {
                1 + usize::from(own.causes.is_empty())
            }),
            choice => choice.unwrap_or(NONE),
        };
        let (second, bystander) = complete(&catalogue.bystanders, choice, rng("bystander"))?;

        let at_ms = match rng("fault first").u8(..8) {
            0 if !entry.is_deliberate() => 0,
            _ => rng("time").u64(50..600),
        };
        Ok(Self {
            causes: for_variant(&entry.causes, &fault),
            at: for_variant(&entry.at, &fault),
            second_cause: second.causes.concat(),
            bystander,
            guests: 1 + u64::from(set.two_guests),
            run,
            workload,
            fault,
            at_ms: set.at_ms.unwrap_or(at_ms),
            length_ms: set.length_ms.unwrap_or(rng("length").u64(100..2400)),
            subcommand,
            threshold_ms: THRESHOLD_MS,
            counted_as: program.counted_as.clone(),
        })
    }

    /// Reads what [`Plan::to_shell`] wrote.
    pub fn parse(text: &str) -> Result<Self> {
        let value = |key: &str| {
            let mut settings = text.lines().filter_map(|line| line.split_once('='));
            let found = settings.find_map(|(name, value)| (name == key).then_some(value));
            found.with_context(|| format!("the plan has no {key}"))
        };
        Ok(Self {
            run: value("RUN")?.parse()?,
            workload: value("WORKLOAD")?.into(),
            fault: value("FAULT")?.into(),
            at_ms: value("AT_MS")?.parse()?,
            length_ms: value("LENGTH_MS")?.parse()?,
            subcommand: value("SUBCOMMAND")?.into(),
            threshold_ms: value("THRESHOLD_MS")?.parse()?,
            counted_as: value("COUNTED_AS")?.into(),
            bystander: value("BYSTANDER")?.into(),
            guests: value("GUESTS")?.parse()?,
            causes: value("CAUSES")?.into(),
            at: value("AT")?.into(),
            second_cause: value("SECOND_CAUSE")?.into(),
        })
    }

    pub fn to_shell(&self) -> String {
        let settings: [(_, &dyn fmt::Display); 13] = [
            ("RUN", &self.run),
            ("WORKLOAD", &self.workload),
            ("FAULT", &self.fault),
            ("AT_MS", &self.at_ms),
            ("LENGTH_MS", &self.length_ms),
            ("SUBCOMMAND", &self.subcommand),
            ("THRESHOLD_MS", &self.threshold_ms),
            ("COUNTED_AS", &self.counted_as),
            ("BYSTANDER", &self.bystander),
            ("GUESTS", &self.guests),
            ("CAUSES", &self.causes),
            ("AT", &self.at),
            ("SECOND_CAUSE", &self.second_cause),
        ];
        settings
            .map(|(key, value)| format!("{key}={value}\n"))
            .concat()
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "run {}, {} under {}, ",
            self.run, self.workload, self.subcommand
        )?;
        if self.bystander != NONE {
            write!(f, "beside {}, ", self.bystander)?;
        }
        match self.fault.as_str() {
            NONE => write!(f, "no fault"),
            fault => write!(f, "{fault} at {} ms for {} ms", self.at_ms, self.length_ms),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    fn catalogue() -> Catalogue {
        Catalogue::read(env!("CARGO_MANIFEST_DIR").as_ref()).unwrap()
    }

    fn plans(seed: u64, settings: &[&str]) -> Result<Vec<Plan>> {
        let (catalogue, set) = (catalogue(), Overrides::parse(settings)?);
        (1..=200)
            .map(|run| Plan::draw(&catalogue, seed, run, &set))
            .collect()
    }

    fn names(plans: &[Plan], field: fn(&Plan) -> &str) -> BTreeSet<&str> {
        plans
            .iter()
            .map(|plan| without_variant(field(plan)))
            .collect()
    }

    #[test]
    fn the_seed_decides_the_plans() {
        let first = plans(1, &[]).unwrap();
        assert_eq!(first, plans(1, &[]).unwrap());
        assert_ne!(first, plans(2, &[]).unwrap());
        assert_eq!(Plan::parse(&first[6].to_shell()).unwrap(), first[6]);
    }

    #[test]
    fn a_campaign_covers_the_catalogue() {
        let (catalogue, plans) = (catalogue(), plans(1, &[]).unwrap());
        for round in plans.chunks_exact(catalogue.workloads.len()) {
            assert_eq!(names(round, |plan| &plan.workload).len(), round.len());
        }
        assert_eq!(
            names(&plans, |plan| &plan.fault).len(),
            (catalogue.faults.iter().filter(|own| !own.is_deliberate())).count()
        );
        let subcommands = names(&plans, |plan| &plan.subcommand);
        assert_eq!(subcommands.len(), catalogue.subcommands.len() - 3);
        assert!(![NONE, LIGHT, BOTH]
            .iter()
            .any(|own| subcommands.contains(own)));
    }

    #[test]
    fn an_override_changes_nothing_else() {
        let mut drawn = plans(1, &[]).unwrap();
        drawn
            .iter_mut()
            .for_each(|plan| plan.subcommand = NONE.into());
        assert_eq!(drawn, plans(1, &["subcommand=none"]).unwrap());
    }

    #[test]
    fn a_wrong_override_is_refused() {
        for (settings, reason) in [
            (&["fault=flood"][..], "choose from"),
            (&["workload=nfs:v2"], "no variant v2"),
            (&["workload=threads", "fault=restart"], "cannot be done"),
            (&["at_ms=1s"], "give milliseconds"),
            (&["colour"], "set workload="),
        ] {
            let error = plans(1, settings).unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
        }
    }
}
