// SPDX-License-Identifier: GPL-2.0

//! The filters of `trace`. One description serves the kernel, and a recording.

use crate::options::parse_latency;
use crate::peer::{self, Peer};
use crate::render::event::name_numbers;
use anyhow::Result;
use rdma_trace_analysis::{kprobe, subsystems, Grain, Provider};
use trace_dat::{Field, Format, Formats};

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Filters (an event that lacks the field is left out)")]
pub struct Filters {
    /// Only events of this device
    #[arg(long, value_name = "NAME", value_parser = parse_name)]
    pub device: Option<String>,

    /// Only events of this peer: an IP address or a host name, with or without a port
    #[arg(long, value_name = "ADDRESS", value_parser = peer::parse)]
    peer: Option<Peer>,

    /// Only events of this queue pair, in decimal or as 0x...
    #[arg(long, value_name = "NUMBER", value_parser = parse_number)]
    qp: Option<u64>,

    /// Only events of the RPC with this XID
    #[arg(long, value_name = "NUMBER", value_parser = parse_number)]
    xid: Option<u64>,

    /// Only events of work requests with this wr_id
    #[arg(long, value_name = "NUMBER", value_parser = parse_id, alias = "wr_id")]
    wr_id: Option<u64>,

    /// Only events with this status: a name, a number, or "error" for all but success
    #[arg(long)]
    status: Option<String>,

    /// Only what took at least this long, such as 500us
    #[arg(long, value_name = "TIME", value_parser = parse_latency)]
    min_latency: Option<u64>,
}

fn parse_name(text: &str) -> Result<String, &'static str> {
    match text.contains(['"', '\\']) {
        true => Err("the kernel's filters cannot hold a quote or a backslash"),
        false => Ok(text.trim().into()),
    }
}

fn parse_id(text: &str) -> Result<u64, std::num::ParseIntError> {
    match text.trim().to_lowercase().strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => text.trim().parse(),
    }
}

fn parse_number(text: &str) -> Result<u64> {
    Ok(u32::try_from(parse_id(text)?)?.into())
}

enum Test {
    /// Any of these.
    Text(Vec<String>),
    Is(u64),
    IsNot(u64),
    AtLeast(u64),
}

/// What one kind of event must satisfy.
pub struct Filter(Vec<(Field, Test)>);

/// The field that names an event's device.
pub fn device_field(format: &Format) -> Option<&Field> {
    format.field("dev").or(format.field("dev_name"))
}

impl Filters {
    /// None if no event of this kind can pass.
    pub fn bind(&self, format: &Format) -> Option<Filter> {
        let mut format = format.clone();
        name_numbers(&mut format);
        let field = |names: &[&str]| names.iter().find_map(|name| format.field(name)).cloned();
        let mut tests = Vec::new();
        if let Some(device) = &self.device {
            let field = device_field(&format)?.clone();
            tests.push((field, Test::Text(vec![device.clone()])));
        }
        if let Some(peer) = &self.peer {
            let addresses = peer.addresses.iter().map(ToString::to_string);
            tests.push((field(&["addr", "faddr"])?, Test::Text(addresses.collect())));
            // RDS's connections have no port.
            tests.extend(field(&["port"]).zip(peer.port).map(
                |(field, port)| match field.is_number() {
                    true => (field, Test::Is(port.into())),
                    false => (field, Test::Text(vec![port.to_string()])),
                },
            ));
        }
        for (number, names) in [
            (self.qp, &["qpn", "lqpn", "rqn"][..]),
            (self.xid, &["xid"]),
            (self.wr_id, &["wr_id"]),
        ] {
            if let Some(number) = number {
                tests.push((field(names)?, Test::Is(number)));
            }
        }
        if let Some(latency) = self.min_latency {
            tests.push((
                field(&["lat_ns", "wait_ns", "duration_ns", "total_ns"])?,
                Test::AtLeast(latency),
            ));
        }
        if let Some(status) = &self.status {
            let field = field(&["status", "outcome", "error"])?;
            let named = |wanted: &str| {
                let wanted = wanted.to_lowercase();
                let wanted = wanted
                    .trim_start_matches("ibv_wc_")
                    .trim_start_matches("ib_wc_");
                let mut names = field.names().iter();
                names
                    .find(|(_, name)| name.eq_ignore_ascii_case(wanted))
                    .map(|n| n.0)
            };
            let test = match &**status {
                "error" => Test::IsNot(named("success").or(named("agreed")).unwrap_or(0)),
                other => Test::Is(named(other).or(parse_number(other).ok())?),
            };
            tests.push((field, test));
        }
        Some(Filter(tests))
    }
}

impl Filter {
    /// In the syntax of tracefs.
    pub fn expression(&self) -> String {
        let clause = |(field, test): &(Field, Test)| match test {
            Test::Text(texts) => {
                let each = texts
                    .iter()
                    .map(|text| format!("{} == \"{text}\"", field.name));
                format!("({})", each.collect::<Vec<_>>().join(" || "))
            }
            Test::Is(number) => format!("{} == {number}", field.name),
            Test::IsNot(number) => format!("{} != {number}", field.name),
            Test::AtLeast(number) => format!("{} >= {number}", field.name),
        };
        self.0.iter().map(clause).collect::<Vec<_>>().join(" && ")
    }

    pub fn passes(&self, record: &[u8]) -> bool {
        self.0.iter().all(|(field, test)| match test {
            Test::Text(texts) => texts.iter().any(|t| field.text(record) == t.as_bytes()),
            Test::Is(number) => field.unsigned(record) == *number,
            Test::IsNot(number) => field.unsigned(record) != *number,
            Test::AtLeast(number) => field.unsigned(record) >= *number,
        })
    }
}

/// Whether `name` matches `pattern`, in which `*` stands for any text.
pub fn glob(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let Some(mut name) = name.strip_prefix(start) else {
        return false;
    };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    for part in middle.split('*') {
        match name.split_once(part) {
            Some((_, after)) => name = after,
            None => return false,
        }
    }
    name.ends_with(end)
}

/// Whether an event is among `patterns`, or is one of ours if there are none.
pub fn selects(patterns: &[String], system: &str, name: &str) -> bool {
    let ours = crate::live::tracefs::is_ours(system, name);
    let matches = |pattern: &String| match pattern.split_once(':') {
        Some((systems, names)) => glob(systems, system) && glob(names, name),
        None => pattern == system || pattern == name || ours && glob(pattern, name),
    };
    patterns.iter().any(matches) || patterns.is_empty() && ours
}

/// The user's patterns. If there are none and no module either, patterns for our other events and
/// for those of the kernel that take the module's place.
pub fn or_default(patterns: &[String], has_module: bool) -> Vec<String> {
    if has_module || !patterns.is_empty() {
        return patterns.into();
    }
    let read = subsystems::events(&Vec::from_iter(subsystems::sources()), Grain::Full).into_keys();
    let kernel = read.filter(|(system, _)| Provider::of(system) == Provider::Kernel);
    let ours = [format!("{}*:*", kprobe::PREFIX), "rdma_verbs_*".into()];
    let named = kernel.map(|(system, name)| format!("{system}:{name}"));
    named.chain(ours).collect()
}

/// Whether a recording has any of the module's events.
pub fn has_module(formats: &Formats) -> bool {
    let mut systems = formats.iter().map(|format| Provider::of(&format.system));
    systems.any(|provider| provider == Provider::Module)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_named_system_reaches_beyond_our_events() {
        let picks = |pattern: &str, system, name| selects(&[pattern.into()], system, name);
        assert!(picks("*post*d", "rs_verbs", "rs_verbs_post_send"));
        assert!(!picks("*post*d", "rs_verbs", "rs_verbs_post_recv"));
        assert!(!picks("*post*d", "rpcrdma", "xprtrdma_post_send"));
        assert!(picks("rpcrdma:*post*d", "rpcrdma", "xprtrdma_post_send"));
        assert!(picks("rs_rds", "rs_rds", "rs_rds_rdma_lat"));
        assert!(!glob("ab*bc", "abc"));
    }
}
