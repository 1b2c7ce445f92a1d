// SPDX-License-Identifier: GPL-2.0

//! Holds each device's packets against the queue pairs in view. A program can make others that the
//! kernel does not list, as with mlx5's DEVX or hfi1's PSM2, and a datagram QP shows no progress.

use crate::model::{Life, Model};
use crate::units::{self, count};
use std::collections::BTreeSet;

/// The fabric's management takes fewer packets than this in the time that a command watches.
const MANY: u64 = 1000;

/// A caveat if the device has carried packets that nothing in view accounts for.
pub fn caveat(model: &Model, device: &str, packets: u64) -> Option<String> {
    let qps = || super::on_device(model, device);
    let owns_one = |pid: u32| qps().any(|life| life.subject.get().pid == Some(pid));
    let hidden = model
        .host
        .users
        .iter()
        .filter(|user| user.0 == device && !owns_one(user.2));
    let hidden = Vec::from_iter(hidden.map(|(_, name, pid)| format!("{name}[{pid}]")));
    // Each packet may be acknowledged, and both ends may be on the device.
    let share = |life: &Life| match life.flow {
        _ if life.end.is_some()
            || life.count(|traffic| traffic.ops + traffic.receives) > 0 && hidden.is_empty() =>
        {
            u64::MAX
        }
        Some(flow) if hidden.is_empty() && flow.has_moved() => u64::MAX,
        Some(flow) => 4 * (flow.packets[0] + flow.packets[1]),
        None if life.is_connectionless => 0,
        None => u64::MAX,
    };
    if packets < MANY.saturating_add(qps().map(share).fold(0, u64::saturating_add))
        || model.host.program.is_some()
    {
        return None;
    }
    let datagrams = qps()
        .filter(|life| life.is_connectionless)
        .filter_map(|life| life.subject.get().owner.clone());
    let owners = match units::list(BTreeSet::from_iter(hidden.iter().cloned().chain(datagrams))) {
        owners if owners.is_empty() => {
            "Their QPs are short-lived, or of a kind that the kernel does not list.".into()
        }
        owners => format!("They may be those of {owners}."),
    };
    let many = count(MANY, "packet");
    Some(format!(
        "{device} carried over {many} that no QP in view accounts for. {owners}"
    ))
}

#[cfg(test)]
mod tests {
    use crate::{units::SECOND, Analysis, Mode, Settings};
    use serde_json::{from_value, json};

    /// A device carries 50,000 packets, while its one QP in view sends `sent`.
    fn caveats(sent: u32, users: serde_json::Value) -> String {
        let settings = Settings {
            max_connections: 10,
            stall_after: 10 * SECOND,
            mode: Mode::Health,
        };
        let mut analysis = Analysis::new(&Default::default(), settings);
        let qps =
            json!([{"device": "a0", "qpn": 9, "type": "RC", "state": "RTS", "owner": "rpcrdma"}]);
        let first = json!({"format": 2, "qps": qps, "psns": {"a0": [[9, 0, 0]]}, "users": users});
        let second = json!({"psns": {"a0": [[9, sent, 0]]}, "packets": [["a0", 50_000]]});
        for (time, sample) in [(SECOND, first), (2 * SECOND, second)] {
            analysis.sample(time, from_value(sample).unwrap());
        }
        let all = analysis.report().coverage.caveats.into_iter();
        all.filter(|caveat| caveat.contains("accounts for"))
            .collect()
    }

    #[test]
    fn packets_that_no_qp_accounts_for_are_a_caveat_that_names_the_device_s_other_user() {
        let trainer = || json!([["a0", "trainer", 7]]);
        assert!(caveats(10, trainer()).contains("those of trainer[7]"));
        assert!(caveats(0, json!([])).contains("does not list"));
        assert_eq!(caveats(25_000, trainer()) + &caveats(10, json!([])), "");
    }
}
