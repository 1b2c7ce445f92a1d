// SPDX-License-Identifier: GPL-2.0

//! What becomes of each field of an event.
//!
//! An event is made anew from the fields that are listed here. Any other field is zero or empty.

use super::key::Key;
use super::text::Text;
use super::{memory, network};
use rdma_trace_analysis::subsystems::{self, setup::codes::Reason};
use rdma_trace_analysis::{Grain, Provider};
use std::collections::BTreeSet;
use trace_dat::{Field, Format, Style, Value};

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Keep,
    /// Nothing needs it.
    Clear,
    Text(Text),
    Handle,
    Pointer,
    /// An address in the region whose key the event has.
    Buffer,
    /// The address of a struct. That of the part at the offset `member` is replaced as a pointer.
    Struct,
    /// A half of a GID, whose halves are the fields of these names.
    Half([&'static str; 2]),
    /// A number of `call_err`, which means what its `reason` says.
    Detail,
    Gid,
    Socket,
    /// Of an NVMe command's dwords, only the count of blocks is kept.
    Dwords,
}

/// The names of fields, alone or as `SYSTEM:NAME`. The first that matches counts.
type Rules = &'static [(Rule, &'static str)];

const NUMBERS: Rules = &[
    (
        Rule::Keep,
        "access ah_flags ah_type async avail byte_len bytes call capcode cause cid client_id cm_id \
         cmsg_type completed completion_id connect_status count cq cq_id created credits ctrl_id \
         curr delay depth dev differs dlid duration_ns err error event fctype fileid flags \
         gid_index gid_type hdrlen head_len headlen hop_limit how is_recv is_srq is_written jkey \
         lat_ns len length limit lqpn mask max_dest_rd_atomic max_inline_data max_len \
         max_rd_atomic max_read max_recv_sge max_recv_wr max_send_sge max_send_wr max_write member \
         min_rnr_timer misses mr_length mr_type mrs msg_len netns_ino nsid num_sge op_mod opcode \
         outcome page_base page_len pagelen param_qp path_mtu pid pinned pkey_index pktype port \
         proc qid qp_type qpn queue_ns rc read_latency reason received opener returns recv_cq recv_cqe recv_cqn \
         remote requested retries retry_cnt rnr_retry role rpc_status rq_psn rqn rqpn rtype \
         runstate send_cq send_cqe send_cqn send_flags seq signal signaled sl sq_psn sq_sig_all \
         sqecount srqn stable state status syndrome t_class tail_len taillen task_id timeout \
         tk_status tos totalbytes transport unconfigured urg vendor_err vers version wait_ns \
         wc_flags wtype xid xprtsec hfi1_tid:data hfi1_tid:more nfs:offset nfsd:offset \
         nfs4:op rs_rds:op nvme:metadata ack_ns ago_ns fetched full_ns read_ns reply_ns resend_ns \
         service_ns slot_ns total_ns",
    ),
    (Rule::Keep, "age_ns completes inherited needs_receive sum_ns"),
    (Rule::Clear, "result"),
    (Rule::Handle, "fh_hash fhandle handle inv_rkey lkey rkey"),
    (
        Rule::Pointer,
        "__probe_func __probe_ip __probe_ret_ip action cmd conn ctrl head_base local_addr \
         metadata mr offset op r_xprt tail_base wr_id",
    ),
    (Rule::Buffer, "addr mr_addr remote_addr"),
    (Rule::Struct, "message"),
    (Rule::Half(["hi_saddr", "lo_saddr"]), "hi_saddr lo_saddr"),
    (Rule::Half(["hi_daddr", "lo_daddr"]), "hi_daddr lo_daddr"),
    (Rule::Detail, "allowed asked used"),
];
const STRINGS: Rules = &[
    (
        Rule::Text(Text::Term),
        "command_str operation port procedure procname progname program role service status_str",
    ),
    (Rule::Text(Text::Name), "dev dev_name disk"),
    (Rule::Text(Text::Process), "comm owner"),
    (Rule::Text(Text::Endpoint), "addr faddr laddr peer server"),
];
const ARRAYS: Rules = &[
    (Rule::Gid, "dgid faddr laddr sgid"),
    (Rule::Socket, "client dstaddr server srcaddr"),
    (Rule::Dwords, "cdw10"),
];

/// A region of this length or more is all of a program's memory, from the address 0.
const ALL_MEMORY: u64 = 1 << 56;

fn find(rules: Rules, system: &str, name: &str) -> Option<Rule> {
    let matches = |own: &str| own == name || own.split_once(':') == Some((system, name));
    let found = rules
        .iter()
        .find(|(_, names)| names.split_whitespace().any(matches));
    found.map(|&(rule, _)| rule)
}

fn rule(format: &Format, field: &Field) -> Option<Rule> {
    let rules = match field.value(&[]) {
        Value::Unsigned(_) | Value::Signed(_) => NUMBERS,
        Value::Text(_) => STRINGS,
        Value::Bytes(_) => ARRAYS,
    };
    match find(rules, &format.system, &field.name)? {
        Rule::Keep if field.style == Style::Pointer => Some(Rule::Pointer),
        rule => Some(rule),
    }
}

/// Picks the formats of the systems that are analysed. Another may be one that a user or a program
/// defined, and have a secret in its very names.
pub fn known_formats<'a>(
    all: impl Iterator<Item = &'a Format>,
) -> impl Iterator<Item = &'a Format> {
    let analysed =
        subsystems::events(&Vec::from_iter(subsystems::sources()), Grain::Full).into_keys();
    let systems = BTreeSet::from_iter(analysed.map(|(system, _)| system));
    all.filter(move |format| match Provider::of(&format.system) {
        Provider::Tracer => format.name.starts_with("rdma_verbs_"),
        Provider::Module => true,
        _ => systems.contains(&*format.system),
    })
}

/// Replaces the events of one format.
pub struct Replacer {
    format: Format,
    /// One for each field.
    rules: Vec<Option<Rule>>,
}

impl Replacer {
    pub fn new(format: &Format) -> Self {
        Self {
            rules: Vec::from_iter(format.fields.iter().map(|field| rule(format, field))),
            format: format.clone(),
        }
    }

    /// The fields that no rule knows, as `EVENT.FIELD`.
    pub fn unknown(&self) -> impl Iterator<Item = String> + '_ {
        let all = self.format.fields.iter().zip(&self.rules);
        let unknown = all.filter(|(_, rule)| rule.is_none());
        unknown.map(|(field, _)| format!("{}.{}", self.format.name, field.name))
    }

    /// Another field of the event, if it gives one.
    fn other(&self, name: &str, event: &[u8]) -> Option<u64> {
        let field = self.format.field(name)?;
        Some(field.unsigned(event)).filter(|&value| value != field.all_ones())
    }

    fn half(&self, key: &Key, names: [&str; 2], field: &Field, event: &[u8]) -> u64 {
        let [high, low] = names.map(|name| u128::from(self.other(name, event).unwrap_or(u64::MAX)));
        let gid = network::gid(key, (high << 64) | low);
        (gid >> if field.name == names[0] { 64 } else { 0 }) as u64
    }

    fn buffer(&self, key: &Key, address: u64, event: &[u8]) -> u64 {
        let other = |name| self.other(name, event);
        let length = self
            .format
            .field("mr_length")
            .or(self.format.field("length"));
        let is_all = length.is_some_and(|length| length.unsigned(event) >= ALL_MEMORY);
        match other("rkey").or_else(|| other("lkey")) {
            Some(_) if is_all && address == 0 => 0,
            Some(region) => memory::in_region(key, region, address),
            None => memory::pointer(key, address),
        }
    }

    fn detail(&self, key: &Key, field: &Field, event: &[u8]) -> u64 {
        use Reason::*;
        let (value, reason) = (field.unsigned(event), self.other("reason", event));
        match (
            reason.and_then(|n| Reason::from_number(n as u8)),
            &*field.name,
        ) {
            (Some(Address), "asked" | "allowed") => {
                self.half(key, ["asked", "allowed"], field, event)
            }
            (Some(Unmapped | ReadOnly | Unreadable | DeviceMemory | SharedFile), _) => {
                memory::pointer(key, value)
            }
            (Some(ControlledQkey), "asked") => memory::handle(key, value) | (1 << 31),
            (Some(_), _) => value,
            (None, _) => u64::MAX,
        }
    }

    fn number(&self, key: &Key, rule: Rule, field: &Field, event: &[u8]) -> u64 {
        let value = field.unsigned(event);
        match rule {
            Rule::Keep => value,
            _ if value == field.all_ones() && !matches!(rule, Rule::Half(_) | Rule::Detail) => {
                value
            }
            Rule::Handle => memory::handle(key, value),
            Rule::Pointer => memory::pointer(key, value),
            Rule::Buffer => self.buffer(key, value, event),
            Rule::Struct => {
                let offset = self.other("member", event).unwrap_or(0);
                memory::pointer(key, value.wrapping_add(offset)).wrapping_sub(offset)
            }
            Rule::Half(names) => self.half(key, names, field, event),
            Rule::Detail => self.detail(key, field, event),
            _ => 0,
        }
    }

    pub fn replace(&self, key: &Key, event: &[u8]) -> Vec<u8> {
        let mut new = self.format.blank(event);
        for (field, rule) in self.format.fields.iter().zip(&self.rules) {
            let bytes = match (rule.unwrap_or(Rule::Clear), field.value(event)) {
                (rule, Value::Unsigned(_) | Value::Signed(_)) => {
                    field.put(
                        &mut new,
                        &self.number(key, rule, field, event).to_le_bytes(),
                    );
                    continue;
                }
                (Rule::Text(kind), Value::Text(text)) => {
                    kind.replace(key, &String::from_utf8_lossy(text)).into()
                }
                (Rule::Gid, Value::Bytes(bytes)) => bytes.try_into().map_or(Vec::new(), |gid| {
                    network::gid(key, u128::from_be_bytes(gid))
                        .to_be_bytes()
                        .into()
                }),
                (Rule::Socket, Value::Bytes(bytes)) => network::socket(key, bytes),
                (Rule::Dwords, Value::Bytes(bytes)) => {
                    [&[0; 8], bytes.get(8..10).unwrap_or_default()].concat()
                }
                _ => Vec::new(),
            };
            field.put(&mut new, &bytes);
        }
        new
    }
}

#[cfg(test)]
mod tests {
    use super::super::key::tests::KEY;
    use super::*;

    #[test]
    fn every_field_that_is_analysed_has_a_rule() {
        let has_rule = |&(system, name): &(&str, &str)| {
            let mut tables = [NUMBERS, STRINGS, ARRAYS].into_iter();
            tables.any(|rules| find(rules, system, name).is_some())
        };
        let mut fields = BTreeSet::from_iter(subsystems::fields());
        fields.retain(|field| !has_rule(field) && !["common_pid", "provider"].contains(&field.1));
        assert_eq!(fields, BTreeSet::new());
    }

    /// Replaces an event whose fields are numbers of 64 bits.
    fn replace<const N: usize>(fields: [(&str, u64); N]) -> [u64; N] {
        let (mut source, mut event) = ("name: test\nID: 1\n".to_owned(), vec![0; 8]);
        for (name, value) in fields {
            source += &format!(
                "field:u64 {name}; offset:{}; size:8; signed:0;\n",
                event.len()
            );
            event.extend(value.to_le_bytes());
        }
        let format = Format::parse("test", &source).unwrap();
        let new = Replacer::new(&format).replace(&KEY, &event);
        std::array::from_fn(|index| format.fields[index].unsigned(&new))
    }

    #[test]
    fn an_access_keeps_its_place_in_its_region_and_regions_move_apart() {
        for start in [0, 0x7f12_3456_7008] {
            let [rkey, region] = replace([("rkey", 0x1a2), ("addr", start)]);
            let access = replace([("rkey", 0x1a2), ("remote_addr", start + (5 << 32))]);
            assert_eq!(access, [rkey, region + (5 << 32)]);
            assert!(rkey != 0x1a2 && region != start && region % 4096 == start % 4096);
            assert_ne!(replace([("rkey", 0x1a3), ("addr", start)])[1], region);
        }
        assert_eq!(replace([("rkey", 7), ("addr", 0), ("length", !0)])[1], 0);
        assert_eq!(replace([("rkey", !0), ("addr", 0)]), [!0, 0]);
    }

    #[test]
    fn a_struct_s_member_stays_its_member_across_a_page() {
        let message = 0xffff_8881_0203_4f80;
        let [new, _] = replace([("message", message), ("member", 0x100)]);
        assert_ne!(new, message);
        assert_eq!(replace([("op", message + 0x100)]), [new + 0x100]);
    }

    #[test]
    fn what_has_no_rule_is_cleared() {
        assert_eq!(replace([("lqpn", 5), ("cookie", 9)]), [5, 0]);
        assert_eq!(replace([("reason", 200), ("asked", 9)]), [200, !0]);
    }
}
