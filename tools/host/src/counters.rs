// SPDX-License-Identifier: GPL-2.0

//! What the devices' counters mean, by the names of their files in sysfs.

use crate::sample::Span;
use std::collections::HashMap;
use std::sync::LazyLock;
use Trouble::*;

/// What the rise of a counter means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    /// A peer had no receive buffer for what this host sent.
    PeerNotReady,
    /// This host had no receive buffer for what a peer sent.
    NotReady,
    /// Packets went missing on the way.
    Loss,
    /// Packets were sent again.
    Resent,
    /// Packets came that had been acknowledged already.
    Duplicate,
    /// A queue pair waited out its whole timeout for an acknowledgement.
    Timeout,
    /// A queue pair used up its retries.
    GaveUp,
    /// This host's network stack refused packets that a software device gave it.
    Unsent,
    /// The fabric asked a sender to slow down, which is its way of working.
    Congestion,
    /// The switch sent a pause frame.
    Paused,
    /// The port had a packet to send and no credit for it, for one tick of a few nanoseconds.
    NoCredit,
    /// The port sent a pause frame.
    Pausing,
    /// The adapter had no room for a packet that it received.
    Overrun,
    /// The switch sent more than it had credits for, so often that the link was trained anew.
    Overflow,
    /// Symbols or packets arrived damaged.
    Signal,
    /// So many did that the link was trained anew.
    Retraining,
    /// The link went down.
    Flap,
    /// PCIe corrected an error.
    Bus,
    /// The adapter, its firmware or PCIe had an error that was not corrected.
    Fatal,
    /// A request failed, which breaks its queue pair.
    Failed,
    /// The counter is not listed, and its name says that it counts failures.
    Other,
}

/// How much of a trouble a healthy port has. Documentation/adapters.rst has the reasons.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    /// Each one counts.
    None,
    /// Less than this many for each packet, or else fewer than this many in a second.
    Share { per_packet: f64, per_second: f64 },
    /// This many in an hour, and a burst of this many on top.
    Rate { per_hour: f64, burst: f64 },
}

impl Trouble {
    pub fn limit(self) -> Limit {
        let share = |per_packet, per_second| Limit::Share {
            per_packet,
            per_second,
        };
        let rate = |per_hour, burst| Limit::Rate { per_hour, burst };
        match self {
            PeerNotReady | NotReady | GaveUp | Unsent | Fatal | Failed => Limit::None,
            Loss | Overrun => share(1e-4, 0.0),
            // It may count what has nothing to do with traffic, on a port that is idle.
            Other => share(1e-4, 1.0),
            Resent | Duplicate | Congestion => share(1e-3, 0.0),
            Paused | Pausing => share(0.1, 500.0),
            NoCredit => share(1000.0, 25e6),
            Timeout => rate(3600.0, 10.0),
            Signal => rate(120.0, 10.0),
            Bus => rate(1800.0, 100.0),
            Retraining | Overflow | Flap => rate(1.0, 2.0),
        }
    }

    /// Whether it counts flow control, which loses nothing.
    pub fn is_flow_control(self) -> bool {
        matches!(self, Congestion | Paused | NoCredit | Pausing)
    }

    /// Of the packets that were sent and received, those that it is a share of.
    pub fn among(self, [sent, received]: [u64; 2]) -> u64 {
        match self {
            Paused | NoCredit => sent,
            Pausing | Overrun => received,
            _ => sent.max(received),
        }
    }

    /// Whether `count` of it, among so many packets and in so many nanoseconds, is too far over its
    /// limit to be chance. With little traffic, each stray error is over the limit.
    pub fn is_beyond_chance(self, count: u64, packets: u64, ns: u64) -> bool {
        let per_packet = match self.limit() {
            Limit::Share { per_packet, .. } => per_packet,
            Limit::Rate { per_hour, .. } if self == Timeout => {
                return count as f64 > per_hour * ns as f64 / 3.6e12
                    || Loss.is_beyond_chance(count, packets, ns)
            }
            _ => return true,
        };
        // Errors that come independently have the square root of their mean as their deviation.
        let allowed = per_packet * packets as f64;
        count as f64 >= allowed + 5.0 * allowed.sqrt() + 1.0
    }

    /// Whether `count` of it is too small a share of this traffic to matter.
    pub fn is_small_share(self, count: u64, span: Span) -> bool {
        let Limit::Share {
            per_packet,
            per_second,
        } = self.limit()
        else {
            return false;
        };
        let (packets, seconds) = (self.among(span.packets) as f64, span.ns as f64 / 1e9);
        (count as f64) < (per_packet * packets).max(per_second * seconds)
    }
}

/// The counters that come from netlink, from the network interface and from PCIe, which have no file
/// in the RDMA device's own directory.
pub const PAUSE_RECEIVED: &str = "pause_frames_received";
pub const PAUSE_SENT: &str = "pause_frames_sent";
pub const FEC_UNCORRECTABLE: &str = "fec_uncorrectable_blocks";
pub const CARRIER_DOWN: &str = "carrier_down_count";
pub const CRC_ERRORS: &str = "rx_crc_errors";
pub const AER: [&str; 3] = ["aer_dev_correctable", "aer_dev_nonfatal", "aer_dev_fatal"];
pub const FIRMWARE_ERRORS: &str = "devlink_firmware_errors";

/// What these names count.
type Meaning = (Trouble, &'static [&'static str]);

/// The meanings of the counters' names, by the place in the kernel's source that has them, or `-` if
/// the newest has none. A name that drivers share stands under the first.
#[rustfmt::skip]
pub const COUNTERS: &[(&str, &[Meaning])] = &[
    ("drivers/infiniband/core/sysfs.c", &[
        (Signal, &["symbol_error", "port_rcv_errors"]),
        (Retraining, &["link_error_recovery", "local_link_integrity_errors"]),
        (Flap, &["link_downed"]),
        (Loss, &["port_rcv_remote_physical_errors", "port_xmit_discards"]),
        (Overflow, &["excessive_buffer_overrun_errors"]),
        (NoCredit, &["port_xmit_wait"]),
    ]),
    ("drivers/infiniband/sw/rxe", &[
        (PeerNotReady, &["rcvd_rnr_err"]),
        (NotReady, &["send_rnr_err"]),
        (Loss, &["rcvd_seq_err", "out_of_seq_request"]),
        (Timeout, &["completer_retry_err"]),
        (Duplicate, &["duplicate_request"]),
        (GaveUp, &["retry_exceeded_err"]),
        (Unsent, &["send_err"]),
        (Failed, &["retry_rnr_exceeded_err"]),
    ]),
    ("drivers/infiniband/hw/mlx5", &[
        (PeerNotReady, &["rnr_nak_retry_err"]),
        (NotReady, &["out_of_buffer"]),
        (Loss, &["packet_seq_err", "implied_nak_seq_err", "out_of_sequence"]),
        (Resent, &["roce_adp_retrans", "roce_adp_retrans_to"]),
        (Timeout, &["local_ack_timeout_err"]),
        (GaveUp, &["req_transport_retries_exceeded"]),
        (Signal, &["rx_icrc_encapsulated"]),
        (Congestion, &["np_cnp_sent", "np_ecn_marked_roce_packets", "rp_cnp_handled", "rp_cnp_ignored"]),
        (Failed, &["req_remote_access_errors", "req_remote_invalid_request", "req_rnr_retries_exceeded",
            "resp_remote_access_errors", "resp_local_length_error"]),
    ]),
    ("drivers/infiniband/hw/bnxt_re", &[
        (Loss, &["tx_roce_discards"]),
        (GaveUp, &["max_retry_exceeded"]),
        (Overrun, &["rx_roce_discards"]),
        (Congestion, &["np_cnp_pkts"]),
        (Fatal, &["unrecoverable_err", "res_tx_pci_err", "res_rx_pci_err"]),
        (Failed, &["bad_resp_err", "local_qp_op_err", "local_protection_err", "mem_mgmt_op_err",
            "remote_op_err", "res_exceed_max", "res_exceeds_wqe", "res_rx_invalid_rkey", "res_rx_domain_err",
            "res_rx_no_perm", "res_rx_range_err", "res_tx_invalid_rkey", "res_tx_domain_err", "res_tx_no_perm",
            "res_tx_range_err", "res_irrq_oflow", "res_unsup_opcode", "res_unaligned_atomic"]),
    ]),
    // bnxt_re, before it took mlx5's names.
    ("-", &[
        (PeerNotReady, &["rnr_naks_rcvd"]),
        (NotReady, &["rx_out_of_buffer"]),
        (Loss, &["seq_err_naks_rcvd", "missing_resp", "missin_resp", "oos_drop_count"]),
        (Timeout, &["to_retransmits"]),
        (Duplicate, &["dup_req"]),
        (Congestion, &["rx_cnp_pkts", "tx_cnp_pkts", "rx_ecn_marked_pkts"]),
    ]),
    ("drivers/infiniband/hw/mlx4", &[
        (PeerNotReady, &["sq_num_rnr"]),
        (NotReady, &["rq_num_rnr"]),
        (Loss, &["sq_num_oos", "rq_num_oos"]),
        (Timeout, &["sq_num_to"]),
        (Duplicate, &["rq_num_dup"]),
        (GaveUp, &["sq_num_tree"]),
        (Overrun, &["rq_num_udsdprd"]),
        (Failed, &["sq_num_lle", "rq_num_lle", "sq_num_lqpoe", "rq_num_lqpoe", "sq_num_lpe", "rq_num_lpe",
            "sq_num_rire", "rq_num_rire", "sq_num_rae", "rq_num_rae", "sq_num_mwbe", "sq_num_bre",
            "sq_num_roe", "sq_num_rree", "num_cqovf"]),
    ]),
    ("drivers/infiniband/hw/irdma", &[
        (PeerNotReady, &["RNR received"]),
        (NotReady, &["RNR sent"]),
        (Loss, &["Nak Sequence Error", "Nak Sequence Error Implied", "Rcvd Out of order packets"]),
        (Resent, &["RetransSegs"]),
        (Timeout, &["RTO"]),
        (Signal, &["CRC errors"]),
        (Overrun, &["ip4InDiscards", "ip6InDiscards"]),
        (Congestion, &["cnpHandled", "cnpIgnored", "cnpSent", "RxECNMrkd"]),
        (Other, &["ip4OutNoRoutes", "ip6OutNoRoutes"]),
    ]),
    ("drivers/infiniband/hw/cxgb4", &[(Resent, &["ip4RetransSegs", "ip6RetransSegs"])]),
    // i40iw, which irdma has replaced.
    ("-", &[(Resent, &["tcpRetransSegs"])]),
    ("drivers/infiniband/hw/efa", &[
        (Resent, &["retrans_pkts", "retrans_timeout_events"]),
        (GaveUp, &["unresponsive_remote_events"]),
        (Overrun, &["rx_drops"]),
        (Fatal, &["no_completion_cmds"]),
        (Failed, &["rdma_read_wr_err", "rdma_write_wr_err"]),
        (Other, &["impaired_remote_conn_events"]),
    ]),
    ("drivers/infiniband/hw/hfi1", &[
        (PeerNotReady, &["RnrNak"]),
        (Loss, &["RcSeqNak", "SeqNak", "RdmaSeq", "XmitDscd"]),
        (Resent, &["RcResend"]),
        (Timeout, &["RcTimeOut"]),
        (Duplicate, &["RcDupRew"]),
        (Flap, &["SwLinkDown"]),
        (Signal, &["RxICrcErr", "DcRecvErr"]),
        (NoCredit, &["TxWait"]),
        (Overrun, &["RcvOverflow"]),
    ]),
    ("drivers/infiniband/hw/hns", &[(Congestion, &["rx_cnp_pkt", "tx_cnp_pkt"])]),
    // ionic, whose firmware gives the names.
    ("-", &[
        (PeerNotReady, &["req_rx_rnr_retry_err"]),
        (NotReady, &["resp_tx_rnr_retry_err", "resp_rx_outof_buf"]),
        (Loss, &["req_rx_pkt_seq_err", "req_rx_impl_nak_seq_err", "resp_tx_pkt_seq_err", "resp_rx_outouf_seq"]),
        (Resent, &["tx_rdma_retx_pkts"]),
        (Timeout, &["tx_rdma_ack_timeout"]),
        (Duplicate, &["resp_rx_dup_request"]),
        (Congestion, &["rx_rdma_cnp_pkts", "tx_rdma_cnp_pkts", "rx_rdma_ecn_pkts"]),
    ]),
    ("drivers/infiniband/hw/mana", &[
        (PeerNotReady, &["requester_rnr_nak"]),
        (NotReady, &["responder_rnr_nak"]),
        (Loss, &["requester_oos_nak", "requester_implicit_nak", "requester_readresp_psn_mismatch", "responder_oos"]),
        (Timeout, &["requester_timeout"]),
        (Duplicate, &["responder_dup_request", "dup_rx_requests"]),
        (Congestion, &["received_cnps", "sent_cnps", "received_ecns"]),
    ]),
    ("net/core/net-sysfs.c", &[(Flap, &[CARRIER_DOWN]), (Signal, &[CRC_ERRORS])]),
    ("drivers/pci/pcie/aer.c", &[(Bus, &[AER[0]]), (Fatal, &[AER[1], AER[2]])]),
    // Our names for what netlink gives.
    ("-", &[
        (Paused, &[PAUSE_RECEIVED]),
        (Pausing, &[PAUSE_SENT]),
        (Signal, &[FEC_UNCORRECTABLE]),
        (Fatal, &[FIRMWARE_ERRORS]),
    ]),
];

/// The value at which one of InfiniBand's port counters stops. That of traffic has 64 bits on
/// most adapters, and then passes this value.
pub(crate) fn ceiling(name: &str) -> u64 {
    match name {
        "local_link_integrity_errors" | "excessive_buffer_overrun_errors" => 0xf,
        "link_error_recovery" | "link_downed" => 0xff,
        _ if name.ends_with("_constraint_errors") => 0xff,
        "port_xmit_wait" => 0xffff_ffff,
        _ if name.ends_with("_data") || name.ends_with("_packets") => 0xffff_ffff,
        _ => 0xffff,
    }
}

/// Counters that sound like failures, and rise in healthy work.
const ROUTINE: &[&str] = &[
    // These include the flushes of an orderly close.
    "req_cqe_error",
    "resp_cqe_error",
    "req_rx_cqe_err",
    "resp_rx_cqe_err",
    // A subnet manager's packets have no flow control, and it sends them again.
    "VL15_dropped",
    // Frames of other VLANs.
    "rxVlanErrors",
    // efa's count of refused commands, with which libraries probe.
    "cmds_err",
    "alloc_pd_err",
    "alloc_ucontext_err",
    "create_ah_err",
    "create_cq_err",
    "create_qp_err",
    "mmap_err",
    "reg_mr_err",
];

/// The words that mark a name as a count of failures.
const FAILURES: &str = "bad crc discard discards drop dropped drops err error errors errs exceed \
    exceeded exceeds fail failed failure failures fatal inval invalid lost malformed mismatch nak \
    naks oflow overflow overrun ovr retrans retransmits retries retry retx timeout timeouts \
    truncated unaligned underrun";

/// The words that clear it: flushes are routine, and a count of bytes repeats one of packets.
const NOT_FAILURES: &str = "bytes flush flushed flushes";

/// The counters of packets, the drivers' own first. A port uses the first group that it has. In a
/// group, those of what is sent and what is received take turns.
pub(crate) const PACKETS: &[&[&str]] = &[
    &["sent_pkts", "rcvd_pkts"],
    &["tx_pkts", "rx_pkts"],
    &["tx_pkt", "rx_pkt"],
    &["tx_packets", "rx_packets"],
    &["tx_packets_cnt", "rx_packets_cnt"],
    &["tx_rdma_ucast_pkts", "rx_rdma_ucast_pkts"],
    &["ip4OutPkts", "ip4InPkts", "ip6OutPkts", "ip6InPkts"],
    &["ip4OutSegs", "ip4InSegs", "ip6OutSegs", "ip6InSegs"],
    &["port_xmit_packets", "port_rcv_packets"],
];

/// The counters of bytes, as [`PACKETS`]. The last group counts words of four bytes.
pub(crate) const BYTES: &[&[&str]] = &[
    &["sent_bytes", "rcvd_bytes"],
    &["tx_bytes", "rx_bytes"],
    &["tx_bytes_cnt", "rx_bytes_cnt"],
    &["tx_rdma_ucast_bytes", "rx_rdma_ucast_bytes"],
    &["ip4OutOctets", "ip4InOctets", "ip6OutOctets", "ip6InOctets"],
    &["port_xmit_data", "port_rcv_data"],
];

/// The words of a name in snake case, camel case or plain English, in lower case.
fn words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let mut spaced = String::new();
    for (at, &letter) in letters.iter().enumerate() {
        let is_lower = |at: usize| letters.get(at).is_some_and(char::is_ascii_lowercase);
        if letter.is_ascii_uppercase() && (is_lower(at.wrapping_sub(1)) || is_lower(at + 1)) {
            spaced.push(' ');
        }
        spaced.push(letter.to_ascii_lowercase());
    }
    let words = spaced.split(|letter: char| !letter.is_ascii_alphabetic());
    words.map(Into::into).collect()
}

/// The meaning of a counter that is in [`COUNTERS`].
pub(crate) fn listed(name: &str) -> Option<Trouble> {
    static BY_NAME: LazyLock<HashMap<&str, Trouble>> = LazyLock::new(|| all_listed().collect());
    BY_NAME.get(name).copied()
}

fn all_listed() -> impl Iterator<Item = (&'static str, Trouble)> {
    let groups = COUNTERS.iter().flat_map(|(_, groups)| *groups);
    groups.flat_map(|&(trouble, names)| names.iter().map(move |&name| (name, trouble)))
}

/// What the rise of the counter `name` means. None if it rises in healthy work.
///
/// A name that is not listed is [`Trouble::Other`] if one of its words says that something failed.
pub fn trouble(name: &str) -> Option<Trouble> {
    listed(name).or_else(|| {
        let words = words(name);
        let has = |list: &str| list.split(' ').any(|word| words.iter().any(|w| w == word));
        (has(FAILURES) && !has(NOT_FAILURES) && !ROUTINE.contains(&name)).then_some(Other)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_all(names: &str, meaning: Option<Trouble>) {
        for name in names.split(',') {
            assert_eq!(trouble(name.trim()), meaning, "{name}");
        }
    }

    #[test]
    fn failures_are_known_by_their_words() {
        assert_all(
            "rx_roce_drops, res_mem_error64, port_rcv_switch_relay_errors, InProtoErrors, PktDrop, \
             TxUnVLErr, RcvHdrOvr12, OtherNak, trp_get_mpt_err_pkt, tx_pps_limit_drop_cnt, \
             nak_inv_req, responder_malformed_wqe, Future Link FAILURE",
            Some(Other),
        );
    }

    #[test]
    fn what_rises_in_healthy_work_is_no_trouble() {
        assert_all(
            "sent_pkts, rcvd_pkts, ack_deferred, rdma_sends, rdma_recvs, sent_bytes, lifespan, \
             req_cqe_error, resp_cqe_flush_error, sq_num_wrfe, req_rx_cqe_flush, retrans_bytes, \
             RcAcks, ip4OutRsts, active_qps, interrupts, VL15_dropped",
            None,
        );
    }

    #[test]
    fn no_name_is_listed_twice() {
        assert_eq!(
            HashMap::<_, _>::from_iter(all_listed()).len(),
            all_listed().count()
        );
    }

    /// The lab has the kernel's source.
    #[test]
    #[ignore = "needs the kernel's source"]
    fn each_name_is_in_its_driver_s_source() {
        let has = |place: &str, name: &str| {
            let mut grep = std::process::Command::new("grep");
            grep.args(["-rqwF", "--", name, &format!("/lab/linux/{place}")]);
            grep.status().unwrap().success()
        };
        for &(place, groups) in COUNTERS.iter().filter(|(place, _)| *place != "-") {
            for name in groups.iter().flat_map(|group| group.1) {
                assert!(has(place, name), "{place} has no {name}");
            }
        }
        for name in PACKETS.iter().chain(BYTES).flat_map(|group| *group) {
            let is_the_firmware_s = name.contains("_rdma_ucast_");
            assert!(
                is_the_firmware_s || has("drivers/infiniband", name),
                "no driver has {name}"
            );
        }
    }
}
