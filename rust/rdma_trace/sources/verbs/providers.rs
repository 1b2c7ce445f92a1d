// SPDX-License-Identifier: GPL-2.0

//! The kernel's verbs providers, and the functions behind their operations.
//!
//! Asking ib_core for the devices would tie this module to it: `ib_register_client()` is out of
//! `symbol_get()`'s reach, and ib_core cannot go while it has a client. By name, nothing is held,
//! and a provider is hooked before its first device exists.
//!
//! `driver.rs` relies on each function being the operation that it is listed as.
//! `tools/testing/checks/verbs_providers.sh` compares the list with the kernel's source.

use super::ib;
use crate::hooks::function::{driver, Driver};

pub(super) struct Provider {
    pub(super) driver: Driver,
    pub(super) id: ib::rdma_driver_id,
    pub(super) post_send: &'static [&'static str],
    pub(super) post_recv: &'static [&'static str],
    pub(super) post_srq_recv: &'static [&'static str],
    pub(super) poll_cq: &'static [&'static str],
}

pub(super) static ALL: &[Provider] = &[
    Provider {
        driver: driver!(c"bnxt_re", CONFIG_INFINIBAND_BNXT_RE),
        id: ib::RDMA_DRIVER_BNXT_RE,
        post_send: &["bnxt_re_post_send"],
        post_recv: &["bnxt_re_post_recv"],
        post_srq_recv: &["bnxt_re_post_srq_recv"],
        poll_cq: &["bnxt_re_poll_cq"],
    },
    Provider {
        driver: driver!(c"erdma", CONFIG_INFINIBAND_ERDMA),
        id: ib::RDMA_DRIVER_ERDMA,
        post_send: &["erdma_post_send"],
        post_recv: &["erdma_post_recv"],
        post_srq_recv: &[],
        poll_cq: &["erdma_poll_cq"],
    },
    Provider {
        driver: driver!(c"hns_roce_hw_v2", CONFIG_INFINIBAND_HNS_HIP08),
        id: ib::RDMA_DRIVER_HNS,
        post_send: &["hns_roce_v2_post_send"],
        post_recv: &["hns_roce_v2_post_recv"],
        post_srq_recv: &["hns_roce_v2_post_srq_recv"],
        poll_cq: &["hns_roce_v2_poll_cq"],
    },
    Provider {
        driver: driver!(c"ib_mthca", CONFIG_INFINIBAND_MTHCA),
        id: ib::RDMA_DRIVER_MTHCA,
        post_send: &["mthca_arbel_post_send", "mthca_tavor_post_send"],
        post_recv: &["mthca_arbel_post_receive", "mthca_tavor_post_receive"],
        post_srq_recv: &["mthca_arbel_post_srq_recv", "mthca_tavor_post_srq_recv"],
        poll_cq: &["mthca_poll_cq"],
    },
    Provider {
        driver: driver!(c"ionic_rdma", CONFIG_INFINIBAND_IONIC),
        id: ib::RDMA_DRIVER_IONIC,
        post_send: &["ionic_post_send"],
        post_recv: &["ionic_post_recv"],
        post_srq_recv: &[],
        poll_cq: &["ionic_poll_cq"],
    },
    Provider {
        driver: driver!(c"irdma", CONFIG_INFINIBAND_IRDMA),
        id: ib::RDMA_DRIVER_IRDMA,
        post_send: &["irdma_post_send"],
        post_recv: &["irdma_post_recv"],
        post_srq_recv: &["irdma_post_srq_recv"],
        poll_cq: &["irdma_poll_cq"],
    },
    Provider {
        driver: driver!(c"iw_cxgb4", CONFIG_INFINIBAND_CXGB4),
        id: ib::RDMA_DRIVER_CXGB4,
        post_send: &["c4iw_post_send"],
        post_recv: &["c4iw_post_receive"],
        post_srq_recv: &["c4iw_post_srq_recv"],
        poll_cq: &["c4iw_poll_cq"],
    },
    Provider {
        driver: driver!(c"mana_ib", CONFIG_MANA_INFINIBAND),
        id: ib::RDMA_DRIVER_MANA,
        post_send: &["mana_ib_post_send"],
        post_recv: &["mana_ib_post_recv"],
        post_srq_recv: &[],
        poll_cq: &["mana_ib_poll_cq"],
    },
    Provider {
        driver: driver!(c"mlx4_ib", CONFIG_MLX4_INFINIBAND),
        id: ib::RDMA_DRIVER_MLX4,
        post_send: &["mlx4_ib_post_send"],
        post_recv: &["mlx4_ib_post_recv"],
        post_srq_recv: &["mlx4_ib_post_srq_recv"],
        poll_cq: &["mlx4_ib_poll_cq"],
    },
    // Its posts are inline wrappers, which ftrace cannot see. These take one more argument.
    Provider {
        driver: driver!(c"mlx5_ib", CONFIG_MLX5_INFINIBAND),
        id: ib::RDMA_DRIVER_MLX5,
        post_send: &["mlx5_ib_post_send"],
        post_recv: &["mlx5_ib_post_recv"],
        post_srq_recv: &["mlx5_ib_post_srq_recv"],
        poll_cq: &["mlx5_ib_poll_cq"],
    },
    Provider {
        driver: driver!(c"ocrdma", CONFIG_INFINIBAND_OCRDMA),
        id: ib::RDMA_DRIVER_OCRDMA,
        post_send: &["ocrdma_post_send"],
        post_recv: &["ocrdma_post_recv"],
        post_srq_recv: &["ocrdma_post_srq_recv"],
        poll_cq: &["ocrdma_poll_cq"],
    },
    Provider {
        driver: driver!(c"qedr", CONFIG_INFINIBAND_QEDR),
        id: ib::RDMA_DRIVER_QEDR,
        post_send: &["qedr_post_send"],
        post_recv: &["qedr_post_recv"],
        post_srq_recv: &["qedr_post_srq_recv"],
        poll_cq: &["qedr_poll_cq"],
    },
    Provider {
        driver: driver!(c"rdma_rxe", CONFIG_RDMA_RXE),
        id: ib::RDMA_DRIVER_RXE,
        post_send: &["rxe_post_send"],
        post_recv: &["rxe_post_recv"],
        post_srq_recv: &["rxe_post_srq_recv"],
        poll_cq: &["rxe_poll_cq"],
    },
    Provider {
        driver: driver!(c"rdmavt", CONFIG_INFINIBAND_RDMAVT),
        id: ib::RDMA_DRIVER_HFI1,
        post_send: &["rvt_post_send"],
        post_recv: &["rvt_post_recv"],
        post_srq_recv: &["rvt_post_srq_recv"],
        poll_cq: &["rvt_poll_cq"],
    },
    Provider {
        driver: driver!(c"siw", CONFIG_RDMA_SIW),
        id: ib::RDMA_DRIVER_SIW,
        post_send: &["siw_post_send"],
        post_recv: &["siw_post_receive"],
        post_srq_recv: &["siw_post_srq_recv"],
        poll_cq: &["siw_poll_cq"],
    },
    Provider {
        driver: driver!(c"vmw_pvrdma", CONFIG_INFINIBAND_VMWARE_PVRDMA),
        id: ib::RDMA_DRIVER_VMW_PVRDMA,
        post_send: &["pvrdma_post_send"],
        post_recv: &["pvrdma_post_recv"],
        post_srq_recv: &[],
        poll_cq: &["pvrdma_poll_cq"],
    },
];
