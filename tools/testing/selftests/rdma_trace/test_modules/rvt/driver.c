// SPDX-License-Identifier: GPL-2.0
/*
 * A driver without hardware, for the tests. Its device is registered with rdmavt while the module
 * is loaded. The one port is down, and the device's limits of 0 let nothing be created on it.
 */

#include <linux/module.h>
#include <linux/pci.h>
#include <rdma/rdma_vt.h>
#include <rdma/rdmavt_qp.h>

static bool incomplete;
module_param(incomplete, bool, 0444);
MODULE_PARM_DESC(incomplete, "Leave out a callback, so that rdmavt refuses the device");

static struct rvt_dev_info *rdi;
static struct rvt_ibport port;
static u16 pkeys[] = { IB_DEFAULT_PKEY_FULL };
static const struct attribute_group *port_groups[] = { NULL };
static const struct rvt_operation_params post_parms[RVT_OPERATION_MAX] = {};

/* rdmavt needs it only as a prefix for its messages. */
static struct pci_dev pci = { .dev.init_name = KBUILD_MODNAME };

static struct pci_dev *get_pci_dev(struct rvt_dev_info *rdi)
{
	return &pci;
}

static int query_port_state(struct rvt_dev_info *rdi, u32 port_num, struct ib_port_attr *attr)
{
	attr->state = IB_PORT_DOWN;
	attr->phys_state = IB_PORT_PHYS_STATE_DISABLED;
	attr->gid_tbl_len = 1;
	return 0;
}

static int get_guid_be(struct rvt_dev_info *rdi, struct rvt_ibport *rvp, int index, __be64 *guid)
{
	*guid = cpu_to_be64(1);
	return 0;
}

static int modify_device(struct ib_device *device, int mask, struct ib_device_modify *change)
{
	return -EOPNOTSUPP;
}

static int modify_port(struct ib_device *device, u32 port_num, int mask,
		       struct ib_port_modify *change)
{
	return -EOPNOTSUPP;
}

/* rdmavt insists on the rest, but has no queue pair to call them for. */

static void *qp_priv_alloc(struct rvt_dev_info *rdi, struct rvt_qp *qp)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	return -EOPNOTSUPP;
}

static unsigned int free_all_qps(struct rvt_dev_info *rdi)
{
	return 0;
}

static bool schedule_send(struct rvt_qp *qp)
{
	return false;
}

static void qp_priv_free(struct rvt_dev_info *rdi, struct rvt_qp *qp)
{
}

static void notify_restart_rc(struct rvt_qp *qp, u32 psn, int wait)
{
}

static void ignore_qp(struct rvt_qp *qp)
{
}

static const struct ib_device_ops ops = {
	.owner = THIS_MODULE,
	.port_groups = port_groups,
	.modify_device = modify_device,
	.modify_port = modify_port,
	.modify_qp = modify_qp,
};

static const struct rvt_driver_provided callbacks = {
	.get_pci_dev = get_pci_dev,
	.query_port_state = query_port_state,
	.get_guid_be = get_guid_be,
	.qp_priv_alloc = qp_priv_alloc,
	.qp_priv_free = qp_priv_free,
	.free_all_qps = free_all_qps,
	.schedule_send = schedule_send,
	.notify_restart_rc = notify_restart_rc,
	.do_send = ignore_qp,
	.notify_qp_reset = ignore_qp,
	.flush_qp_waiters = ignore_qp,
	.stop_send_queue = ignore_qp,
	.quiesce_qp = ignore_qp,
};

static int __init standin_init(void)
{
	int err;

	rdi = rvt_alloc_device(sizeof(*rdi), 1);
	if (!rdi)
		return -ENOMEM;

	ib_set_device_ops(&rdi->ibdev, &ops);
	rdi->ibdev.phys_port_cnt = 1;
	rdi->driver_f = callbacks;
	if (incomplete)
		rdi->driver_f.quiesce_qp = NULL;
	rdi->post_parms = post_parms;
	rdi->dparms.nports = 1;
	rdi->dparms.npkeys = ARRAY_SIZE(pkeys);
	rdi->dparms.node = NUMA_NO_NODE;
	rdi->dparms.qp_table_size = 2;
	rdi->dparms.lkey_table_size = 1;
	rvt_init_port(rdi, &port, 0, pkeys);

	/* As hfi1 does. */
	strscpy(rdi->ibdev.name, "rvt_standin0");
	err = dev_set_name(&rdi->ibdev.dev, "%s", rdi->ibdev.name);
	if (!err)
		err = rvt_register_device(rdi);
	if (err)
		rvt_dealloc_device(rdi);
	return err;
}
module_init(standin_init);

static void __exit standin_exit(void)
{
	rvt_unregister_device(rdi);
	rvt_dealloc_device(rdi);
}
module_exit(standin_exit);

MODULE_DESCRIPTION("An rdmavt driver without hardware, for the tests of rdma_trace");
MODULE_LICENSE("GPL");
