/* SPDX-License-Identifier: GPL-2.0 */
/* The input of bindgen. After a change, run "make bindings". */

/* bind: rds6?_info_(message|connection|socket|counter)|RDS6?_INFO_.*|SOL_RDS */
/* bind: dcbmsg|ieee_pfc|dcbnl_commands|dcbnl_attrs|ieee_attrs */
/* bind: ETHTOOL_MSG_(PAUSE|FEC)_GET|ethtool_link_mode_bit_indices */
/* bind: tcmsg|tc_stats|tc_netem_(qopt|rate)|TCA_(KIND|OPTIONS|STATS|NETEM_RATE) */
/* bind: RDMA_NL.*|rdma_nldev_.* */
/* bind: rdma_ucm_(cmd_hdr|create_id(_resp)?|resolve_(ip|route)|connect|get_event|event_resp) */
/* bind: RDMA_USER_CM_CMD_.*|rdma_ucm_port_space */

#include <linux/dcbnl.h>
#include <linux/ethtool_netlink.h>
#include <linux/netlink.h>
#include <linux/pkt_sched.h>
#include <linux/rds.h>
#include <linux/rtnetlink.h>
#include <rdma/rdma_netlink.h>
#include <rdma/rdma_user_cm.h>
