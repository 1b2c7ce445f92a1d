/* SPDX-License-Identifier: GPL-2.0 */

#include <linux/netlink.h>
#include <linux/rds.h>
#include <rdma/rdma_netlink.h>
