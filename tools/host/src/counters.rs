// SPDX-License-Identifier: GPL-2.0

//! What the devices' counters mean, by the names of their files in sysfs.

use Trouble::{Congestion, Link, Loss, NotReady, Other, PeerNotReady, Timeout, Unsent};

/// What the rise of a counter means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    /// A peer had no receive buffer for what this host sent.
    PeerNotReady,
    /// This host had no receive buffer for what a peer sent.
    NotReady,
    /// Packets went missing, by the sequence numbers of those that came.
    Loss,
    /// Packets were retransmitted because no acknowledgement came in time.
    Timeout,
    /// The link went down, or damaged packets.
    Link,
    /// This host's network stack refused packets that a software device gave it.
    Unsent,
    /// The fabric asked a sender to slow down, which is its way of working.
    Congestion,
    /// Something else failed.
    Other,
}

/// The counters whose names do not say enough. A name that drivers share stands under the first.
pub const COUNTERS: &[(&str, Trouble)] = &[
    // The port counters of InfiniBand's specification.
    ("symbol_error", Link),
    ("link_error_recovery", Link),
    ("link_downed", Link),
    ("port_rcv_errors", Link),
    ("port_rcv_remote_physical_errors", Link),
    ("local_link_integrity_errors", Link),
    ("excessive_buffer_overrun_errors", Link),
    ("port_xmit_wait", Congestion),
    // rxe
    ("rcvd_rnr_err", PeerNotReady),
    ("send_rnr_err", NotReady),
    ("rcvd_seq_err", Loss),
    ("out_of_seq_request", Loss),
    ("completer_retry_err", Timeout),
    ("duplicate_request", Timeout),
    ("send_err", Unsent),
    // mlx5, and bnxt_re since it took the same names
    ("rnr_nak_retry_err", PeerNotReady),
    ("out_of_buffer", NotReady),
    ("packet_seq_err", Loss),
    ("implied_nak_seq_err", Loss),
    ("out_of_sequence", Loss),
    ("local_ack_timeout_err", Timeout),
    ("roce_adp_retrans", Timeout),
    ("roce_adp_retrans_to", Timeout),
    ("rx_icrc_encapsulated", Link),
    ("np_cnp_sent", Congestion),
    ("np_cnp_pkts", Congestion),
    ("np_ecn_marked_roce_packets", Congestion),
    ("rp_cnp_handled", Congestion),
    ("rp_cnp_ignored", Congestion),
    // bnxt_re
    ("rnr_naks_rcvd", PeerNotReady),
    ("rx_out_of_buffer", NotReady),
    ("seq_err_naks_rcvd", Loss),
    ("missing_resp", Loss),
    ("missin_resp", Loss),
    ("oos_drop_count", Loss),
    ("to_retransmits", Timeout),
    ("dup_req", Timeout),
    ("rx_cnp_pkts", Congestion),
    ("tx_cnp_pkts", Congestion),
    ("rx_ecn_marked_pkts", Congestion),
    ("res_rx_no_perm", Other),
    ("res_tx_no_perm", Other),
    ("res_unsup_opcode", Other),
    // mlx4
    ("sq_num_rnr", PeerNotReady),
    ("rq_num_rnr", NotReady),
    ("sq_num_oos", Loss),
    ("rq_num_oos", Loss),
    ("sq_num_to", Timeout),
    ("rq_num_dup", Timeout),
    ("sq_num_lle", Other),
    ("rq_num_lle", Other),
    ("sq_num_lqpoe", Other),
    ("rq_num_lqpoe", Other),
    ("sq_num_lpe", Other),
    ("rq_num_lpe", Other),
    ("sq_num_rire", Other),
    ("rq_num_rire", Other),
    ("sq_num_rae", Other),
    ("rq_num_rae", Other),
    ("sq_num_mwbe", Other),
    ("sq_num_bre", Other),
    ("sq_num_roe", Other),
    ("sq_num_tree", Other),
    ("sq_num_rree", Other),
    ("rq_num_udsdprd", Other),
    ("num_cqovf", Other),
    // irdma, and cxgb4
    ("RNR received", PeerNotReady),
    ("RNR sent", NotReady),
    ("Nak Sequence Error", Loss),
    ("Nak Sequence Error Implied", Loss),
    ("Rcvd Out of order packets", Loss),
    ("RTO", Timeout),
    ("RetransSegs", Timeout),
    ("tcpRetransSegs", Timeout),
    ("ip4RetransSegs", Timeout),
    ("ip6RetransSegs", Timeout),
    ("CRC errors", Link),
    ("cnpHandled", Congestion),
    ("cnpIgnored", Congestion),
    ("cnpSent", Congestion),
    ("RxECNMrkd", Congestion),
    ("ip4OutNoRoutes", Other),
    ("ip6OutNoRoutes", Other),
    // efa
    ("retrans_pkts", Timeout),
    ("retrans_timeout_events", Timeout),
    ("unresponsive_remote_events", Other),
    ("impaired_remote_conn_events", Other),
    ("no_completion_cmds", Other),
    // hfi1
    ("RnrNak", PeerNotReady),
    ("RcSeqNak", Loss),
    ("SeqNak", Loss),
    ("RdmaSeq", Loss),
    ("RcTimeOut", Timeout),
    ("RcResend", Timeout),
    ("RcDupRew", Timeout),
    ("SwLinkDown", Link),
    ("RxICrcErr", Link),
    ("DcRecvErr", Link),
    ("TxWait", Congestion),
    ("RcvOverflow", Other),
    ("XmitDscd", Other),
    // hns
    ("rx_cnp_pkt", Congestion),
    ("tx_cnp_pkt", Congestion),
    // ionic, whose firmware gives the names
    ("req_rx_rnr_retry_err", PeerNotReady),
    ("resp_tx_rnr_retry_err", NotReady),
    ("resp_rx_outof_buf", NotReady),
    ("req_rx_pkt_seq_err", Loss),
    ("req_rx_impl_nak_seq_err", Loss),
    ("resp_tx_pkt_seq_err", Loss),
    ("resp_rx_outouf_seq", Loss),
    ("tx_rdma_ack_timeout", Timeout),
    ("tx_rdma_retx_pkts", Timeout),
    ("resp_rx_dup_request", Timeout),
    ("rx_rdma_cnp_pkts", Congestion),
    ("tx_rdma_cnp_pkts", Congestion),
    ("rx_rdma_ecn_pkts", Congestion),
    // mana
    ("requester_rnr_nak", PeerNotReady),
    ("responder_rnr_nak", NotReady),
    ("requester_oos_nak", Loss),
    ("requester_implicit_nak", Loss),
    ("requester_readresp_psn_mismatch", Loss),
    ("responder_oos", Loss),
    ("requester_timeout", Timeout),
    ("responder_dup_request", Timeout),
    ("dup_rx_requests", Timeout),
    ("received_cnps", Congestion),
    ("sent_cnps", Congestion),
    ("received_ecns", Congestion),
];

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

/// Whether a counter of [`Trouble::Timeout`] counts at the receiver, which got a packet again.
pub fn counts_duplicates(name: &str) -> bool {
    words(name).iter().any(|word| word.starts_with("dup"))
}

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
    let known = COUNTERS.iter().find(|(known, _)| *known == name);
    known.map(|&(_, trouble)| trouble)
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
            "retry_exceeded_err, retry_rnr_exceeded_err, req_transport_retries_exceeded, \
             port_xmit_discards, rx_roce_drops, res_irrq_oflow, res_mem_error64, ip4InDiscards, \
             InProtoErrors, rx_drops, PktDrop, TxUnVLErr, RcvHdrOvr12, OtherNak, trp_get_mpt_err_pkt, \
             tx_pps_limit_drop_cnt, nak_inv_req, responder_malformed_wqe, Future Link FAILURE",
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
        let names: std::collections::BTreeSet<_> = COUNTERS.iter().map(|c| c.0).collect();
        assert_eq!(names.len(), COUNTERS.len());
    }
}
