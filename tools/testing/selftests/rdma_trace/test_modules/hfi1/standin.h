/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stands in for two Omni-Path adapters and the cable between them, for the tests.
 *
 * It builds hfi1's structures over plain memory and calls the functions of the real hfi1.ko on
 * them. It fires no tracepoint and decides nothing that the driver would.
 */
#ifndef _HFI1_STANDIN_H
#define _HFI1_STANDIN_H

#include <linux/xarray.h>

#include "hfi.h"
#include "user_exp_rcv.h"

#define ADAPTERS	2
#define KERNEL_CONTEXTS	4
#define USER_CONTEXT	9
#define RCV_ARRAY_SIZE	256

struct adapter {
	struct hfi1_devdata dd;
	struct hfi1_pportdata port;
	struct hfi1_ctxtdata contexts[KERNEL_CONTEXTS];
	struct pci_dev pci;
	/* Of struct standin_qp, by number. */
	struct xarray qps;

	/* What the hardware would have behind its BAR. */
	u64 registers[CCE_INT_MASK / sizeof(u64) + CCE_NUM_INT_CSRS];
	u64 rcv_array[RCV_ARRAY_SIZE];
	unsigned long events[HFI1_MAX_SHARED_CTXTS];
};

extern struct adapter *adapters[ADAPTERS];

/* Static in the driver, as its unlocked_ioctl. */
long hfi1_file_ioctl(struct file *file, unsigned int cmd, unsigned long arg);

#define DRIVER_FUNCTIONS(each)			\
	each(opfn_qp_init)			\
	each(opfn_trigger_conn_request)		\
	each(opfn_send_conn_request)		\
	each(opfn_conn_response)		\
	each(opfn_conn_reply)			\
	each(opfn_conn_error)			\
	each(hfi1_restart_rc)			\
	each(hfi1_put_tid)			\
	each(hfi1_exp_tid_group_init)		\
	each(hfi1_alloc_ctxt_rcv_groups)	\
	each(hfi1_free_ctxt_rcv_groups)		\
	each(hfi1_user_exp_rcv_init)		\
	each(hfi1_user_exp_rcv_free)		\
	each(hfi1_file_ioctl)

#define DRIVER_MEMBER(name) typeof(name) *name;

/* The functions of hfi1.ko, which exports none. */
struct driver {
	DRIVER_FUNCTIONS(DRIVER_MEMBER)
};

extern struct driver hfi1;

int driver_get(void);
void driver_put(void);

void qps_init(struct adapter *adapter);
void qps_free(struct adapter *adapter);

extern const struct file_operations control_fops, context_fops;

#endif /* _HFI1_STANDIN_H */
