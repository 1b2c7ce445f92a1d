// SPDX-License-Identifier: GPL-2.0

//! Which changes of state a queue pair can make, and with which attributes: the rules of the
//! InfiniBand specification's Modify QP, for RC, UC and UD.

use super::causes::{BadMask, BadTransition};
use crate::abi;
use crate::cause::Cause;

/// `enum ibv_qp_attr_mask`, from its lowest bit.
const ATTRIBUTES: &str =
    "STATE CUR_STATE EN_SQD_ASYNC_NOTIFY ACCESS_FLAGS PKEY_INDEX PORT QKEY AV \
    PATH_MTU TIMEOUT RETRY_CNT RNR_RETRY RQ_PSN MAX_QP_RD_ATOMIC ALT_PATH MIN_RNR_TIMER SQ_PSN \
    MAX_DEST_RD_ATOMIC PATH_MIG_STATE CAP DEST_QPN";

/// The states that each state can be left for, besides RESET.
fn successors(state: &str) -> &'static [&'static str] {
    match state {
        "RESET" => &["INIT"],
        "INIT" => &["INIT", "RTR", "ERR"],
        "RTR" | "SQE" => &["RTS", "ERR"],
        "RTS" | "SQD" => &["RTS", "SQD", "ERR"],
        _ => &["ERR"],
    }
}

/// The attributes that a change needs, and the others that it allows.
#[rustfmt::skip]
fn rule(kind: &str, from: &str, to: &str) -> Option<(&'static str, &'static str)> {
    Some(match (kind, from, to) {
        (_, _, "RESET" | "ERR") => ("", ""),
        ("RC" | "UC", "RESET", "INIT") => ("PKEY_INDEX PORT ACCESS_FLAGS", ""),
        ("UD", "RESET", "INIT") => ("PKEY_INDEX PORT QKEY", ""),
        ("RC" | "UC", "INIT", "INIT") => ("", "PKEY_INDEX PORT ACCESS_FLAGS"),
        ("UD", "INIT", "INIT") => ("", "PKEY_INDEX PORT QKEY"),
        ("RC", "INIT", "RTR") => ("AV PATH_MTU DEST_QPN RQ_PSN MAX_DEST_RD_ATOMIC MIN_RNR_TIMER", "ALT_PATH ACCESS_FLAGS PKEY_INDEX"),
        ("UC", "INIT", "RTR") => ("AV PATH_MTU DEST_QPN RQ_PSN", "ALT_PATH ACCESS_FLAGS PKEY_INDEX"),
        ("UD", "INIT", "RTR") => ("", "PKEY_INDEX QKEY"),
        ("RC", "RTR", "RTS") => ("TIMEOUT RETRY_CNT RNR_RETRY SQ_PSN MAX_QP_RD_ATOMIC", "CUR_STATE ALT_PATH ACCESS_FLAGS MIN_RNR_TIMER PATH_MIG_STATE"),
        ("UC", "RTR", "RTS") => ("SQ_PSN", "CUR_STATE ALT_PATH ACCESS_FLAGS PATH_MIG_STATE"),
        ("UD", "RTR", "RTS") => ("SQ_PSN", "CUR_STATE QKEY"),
        ("RC", "RTS" | "SQD", "RTS") => ("", "CUR_STATE ALT_PATH ACCESS_FLAGS MIN_RNR_TIMER PATH_MIG_STATE"),
        ("UC", "RTS" | "SQD", "RTS") => ("", "CUR_STATE ALT_PATH ACCESS_FLAGS PATH_MIG_STATE"),
        ("UD", "RTS" | "SQD", "RTS") => ("", "CUR_STATE QKEY"),
        _ => return None,
    })
}

/// Why a queue pair of this type may not go from one state to the other with `mask`, if it may not.
pub fn forbidden(qp_type: Option<u32>, from: &'static str, to: &str, mask: u32) -> Option<Cause> {
    if to != "RESET" && !successors(from).contains(&to) {
        let allowed = successors(from).join(", ");
        return Some(BadTransition { from, allowed }.into());
    }
    let kind = abi::qp_type(qp_type?);
    let (needed, optional) = rule(kind, from, to)?;
    let names = |wanted: &dyn Fn(&str, bool) -> bool| {
        let all = ATTRIBUTES.split_whitespace().enumerate().skip(1);
        let chosen = all.filter(|&(bit, name)| wanted(name, (mask >> bit) & 1 != 0));
        Vec::from_iter(chosen.map(|(_, name)| format!("IBV_QP_{name}"))).join(", ")
    };
    let has = |list: &str, name: &str| list.split(' ').any(|item| item == name);
    let missing = names(&|name, given| !given && has(needed, name));
    let extra = names(&|name, given| given && !has(needed, name) && !has(optional, name));
    let fault = match (&*missing, &*extra) {
        ("", "") => return None,
        (_, "") => format!("lacks {missing}, which is needed"),
        ("", _) => format!("has {extra}, which is not allowed"),
        _ => format!("lacks {missing} and may not have {extra}"),
    };
    Some(
        BadMask {
            mask,
            fault,
            change: format!("{kind} from {from} to {to}"),
        }
        .into(),
    )
}
