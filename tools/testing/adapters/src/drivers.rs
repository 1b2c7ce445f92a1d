// SPDX-License-Identifier: GPL-2.0

//! What each driver shows of an adapter.

/// The names that a driver gives to what a job or a fault makes rise. Empty where it has none.
#[derive(Clone, Copy)]
pub struct Names {
    /// What is sent, and what is received.
    pub packets: [&'static str; 2],
    pub bytes: [&'static str; 2],
    pub loss: &'static str,
    pub resent: &'static str,
    pub timeout: &'static str,
    pub gave_up: &'static str,
    pub refused: &'static str,
    pub congestion: &'static str,
    pub signal: &'static str,
    pub flap: &'static str,
    pub no_credit: &'static str,
    pub overrun: &'static str,
    /// One that the command does not know, and that rises now and then.
    pub stray: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wiring {
    InfiniBand,
    Ethernet,
    /// Two Ethernet interfaces under one port.
    Bond,
    /// A virtual function, whose firmware refuses to give the port's counters.
    Virtual,
    /// It has neither a LID nor an interface.
    Cloud,
}

#[derive(Clone, Copy)]
pub struct Driver {
    pub title: &'static str,
    /// Its place in the kernel's source.
    pub source: &'static str,
    /// The start of its devices' names.
    pub prefix: &'static str,
    /// The driver of its PCI function.
    pub bound: &'static str,
    pub wiring: Wiring,
    pub gigabits: u64,
    pub has_devlink: bool,
    /// The commands to the firmware behind a port's state or rate, and behind its `hw_counters`.
    pub commands: [u64; 2],
    /// The files in a port's `hw_counters`, with commas between them, and those in the device's.
    pub counters: [&'static str; 2],
    pub has_port_counters: bool,
    pub names: Names,
}

/// `counters/` of a port, each with its width in bits.
pub const PORT_COUNTERS: [(&str, u32); 17] = [
    ("symbol_error", 16),
    ("link_error_recovery", 8),
    ("link_downed", 8),
    ("port_rcv_errors", 16),
    ("port_rcv_remote_physical_errors", 16),
    ("port_rcv_switch_relay_errors", 16),
    ("port_xmit_discards", 16),
    ("port_xmit_constraint_errors", 8),
    ("port_rcv_constraint_errors", 8),
    ("local_link_integrity_errors", 4),
    ("excessive_buffer_overrun_errors", 4),
    ("VL15_dropped", 16),
    ("port_xmit_wait", 32),
    ("port_xmit_data", 64),
    ("port_rcv_data", 64),
    ("port_xmit_packets", 64),
    ("port_rcv_packets", 64),
];

const MLX5_NAMES: Names = Names {
    packets: ["port_xmit_packets", "port_rcv_packets"],
    bytes: ["port_xmit_data", "port_rcv_data"],
    loss: "packet_seq_err",
    resent: "roce_adp_retrans",
    timeout: "local_ack_timeout_err",
    gave_up: "req_transport_retries_exceeded",
    refused: "rnr_nak_retry_err",
    congestion: "np_cnp_sent",
    signal: "symbol_error",
    flap: "link_downed",
    no_credit: "port_xmit_wait",
    overrun: "",
    stray: "port_rcv_switch_relay_errors",
};

pub const MLX5_IB: Driver = Driver {
    title: "mlx5, InfiniBand",
    source: "hw/mlx5",
    prefix: "mlx5_",
    bound: "mlx5_core",
    wiring: Wiring::InfiniBand,
    gigabits: 400,
    has_devlink: true,
    commands: [5, 3],
    counters: [
        "rx_write_requests,rx_read_requests,out_of_buffer,out_of_sequence,duplicate_request,rnr_nak_retry_err,\
         packet_seq_err,implied_nak_seq_err,local_ack_timeout_err,resp_local_length_error,resp_cqe_error,\
         req_cqe_error,req_remote_invalid_request,req_remote_access_errors,resp_remote_access_errors,\
         resp_cqe_flush_error,req_cqe_flush_error,req_transport_retries_exceeded,req_rnr_retries_exceeded,\
         roce_adp_retrans,roce_adp_retrans_to,roce_slow_restart,rp_cnp_ignored,rp_cnp_handled,\
         np_ecn_marked_roce_packets,np_cnp_sent,rx_icrc_encapsulated",
        "",
    ],
    has_port_counters: true,
    names: MLX5_NAMES,
};

pub const MLX5_ROCE: Driver = Driver {
    title: "mlx5, RoCE",
    wiring: Wiring::Ethernet,
    commands: [2, 3],
    names: Names {
        signal: "rx_crc_errors",
        flap: "carrier_down_count",
        no_credit: "",
        ..MLX5_NAMES
    },
    ..MLX5_IB
};

pub const MLX5_BOND: Driver = Driver {
    title: "mlx5, a bond",
    prefix: "mlx5_bond_",
    wiring: Wiring::Bond,
    gigabits: 200,
    commands: [2, 4],
    ..MLX5_ROCE
};

pub const MLX5_VF: Driver = Driver {
    title: "mlx5, virtual functions",
    wiring: Wiring::Virtual,
    has_devlink: false,
    names: Names {
        signal: "",
        flap: "",
        stray: "",
        ..MLX5_ROCE.names
    },
    ..MLX5_ROCE
};

pub const BNXT_RE: Driver = Driver {
    title: "bnxt_re",
    source: "hw/bnxt_re",
    prefix: "bnxt_re",
    bound: "bnxt_en",
    commands: [1, 2],
    counters: [
        "rx_pkts,rx_bytes,tx_pkts,tx_bytes,recoverable_errors,tx_roce_errors,tx_roce_discards,rx_roce_errors,\
         rx_roce_discards,local_ack_timeout_err,packet_seq_err,max_retry_exceeded,rnr_nak_retry_err,\
         implied_nak_seq_err,unrecoverable_err,duplicate_request,out_of_sequence,out_of_buffer,np_cnp_pkts,\
         rp_cnp_handled,np_ecn_marked_roce_packets,req_cqe_error,resp_cqe_error",
        "",
    ],
    has_port_counters: false,
    names: Names {
        packets: ["tx_pkts", "rx_pkts"],
        bytes: ["tx_bytes", "rx_bytes"],
        resent: "duplicate_request",
        gave_up: "max_retry_exceeded",
        congestion: "np_cnp_pkts",
        overrun: "rx_roce_discards",
        stray: "rx_roce_errors",
        ..MLX5_ROCE.names
    },
    ..MLX5_ROCE
};

pub const IRDMA: Driver = Driver {
    title: "irdma",
    source: "hw/irdma",
    prefix: "irdma",
    bound: "ice",
    gigabits: 100,
    has_devlink: false,
    commands: [1, 1],
    counters: [
        "ip4InDiscards,ip4InTruncatedPkts,ip4OutNoRoutes,rxVlanErrors,ip4InOctets,ip4InPkts,ip4OutOctets,\
         ip4OutPkts,ip6InPkts,ip6OutPkts,cnpHandled,cnpIgnored,cnpSent,RxECNMrkd,RetransSegs,InProtoErrors,\
         RNR sent,RNR received,Nak Sequence Error,RTO,Rcvd Out of order packets,CRC errors",
        "",
    ],
    names: Names {
        packets: ["ip4OutPkts", "ip4InPkts"],
        bytes: ["ip4OutOctets", "ip4InOctets"],
        loss: "Nak Sequence Error",
        resent: "RetransSegs",
        timeout: "RTO",
        gave_up: "",
        refused: "RNR received",
        congestion: "cnpSent",
        overrun: "ip4InDiscards",
        stray: "InProtoErrors",
        ..MLX5_ROCE.names
    },
    ..BNXT_RE
};

pub const EFA: Driver = Driver {
    title: "efa",
    source: "hw/efa",
    prefix: "efa_",
    bound: "efa",
    wiring: Wiring::Cloud,
    commands: [0, 4],
    counters: [
        "tx_bytes,tx_pkts,rx_bytes,rx_pkts,rx_drops,send_wrs,rdma_read_wr_err,rdma_write_wr_err,retrans_bytes,\
         retrans_pkts,retrans_timeout_events,unresponsive_remote_events,impaired_remote_conn_events",
        "submitted_cmds,cmds_err,no_completion_cmds,keep_alive_rcvd,reg_mr_err",
    ],
    names: Names {
        loss: "",
        resent: "retrans_pkts",
        timeout: "retrans_timeout_events",
        gave_up: "unresponsive_remote_events",
        refused: "",
        congestion: "",
        signal: "",
        flap: "",
        overrun: "rx_drops",
        stray: "impaired_remote_conn_events",
        ..BNXT_RE.names
    },
    ..IRDMA
};

pub const HFI1: Driver = Driver {
    title: "hfi1",
    source: "hw/hfi1",
    prefix: "hfi1_",
    bound: "hfi1",
    gigabits: 100,
    has_devlink: false,
    commands: [0, 0],
    counters: [
        "TxWait,SwLinkDown;32,XmitDscd;32,RcResend,RnrNak,RcTimeOut,PktDrop,RcSeqNak,RcDupRew",
        "RcvOverflow;32,RxICrcErr;32,DcRecvErr",
    ],
    names: Names {
        loss: "RcSeqNak",
        resent: "RcResend",
        timeout: "RcTimeOut",
        gave_up: "",
        refused: "RnrNak",
        congestion: "",
        signal: "RxICrcErr",
        flap: "SwLinkDown",
        no_credit: "TxWait",
        overrun: "RcvOverflow",
        stray: "PktDrop",
        ..MLX5_NAMES
    },
    ..MLX5_IB
};

pub const ALL: [Driver; 8] = [
    MLX5_IB, MLX5_ROCE, MLX5_BOND, MLX5_VF, BNXT_RE, IRDMA, EFA, HFI1,
];

impl Driver {
    /// The names of the files of a port's counters, or of the device's. hfi1 has a comma in some.
    pub fn files(&self, of_device: bool) -> impl Iterator<Item = String> {
        let names = self.counters[usize::from(of_device)]
            .split(',')
            .filter(|name| !name.is_empty());
        names.map(|name| name.replace(';', ","))
    }

    pub fn has_interfaces(&self) -> bool {
        matches!(self.wiring, Wiring::Ethernet | Wiring::Bond)
    }
}
