// SPDX-License-Identifier: GPL-2.0
/*
 * The file "context": a user context of standin0, which takes the ioctls of /dev/hfi1_0 that
 * register and free expected TIDs.
 */

#include <linux/module.h>
#include <rdma/rdma_user_ioctl.h>

#include "standin.h"

#define SUBCONTEXT	1
#define EAGER_BASE	64
#define EAGER_ORDER	3
#define EXPECTED_BASE	128
#define EXPECTED_COUNT	64

struct user_context {
	struct hfi1_filedata fd;
	struct hfi1_ctxtdata rcd;
};

static int context_open(struct inode *inode, struct file *file)
{
	struct user_context *context = kzalloc_obj(*context);
	struct hfi1_devdata *dd = &adapters[0]->dd;
	struct hfi1_ctxtdata *rcd;
	struct hfi1_filedata *fd;
	int err;

	if (!context)
		return -ENOMEM;

	rcd = &context->rcd;
	rcd->dd = dd;
	rcd->ctxt = USER_CONTEXT;
	rcd->numa_id = NUMA_NO_NODE;
	rcd->eager_base = EAGER_BASE;
	rcd->egrbufs.alloced = 1;
	rcd->expected_base = EXPECTED_BASE;
	rcd->expected_count = EXPECTED_COUNT;
	mutex_init(&rcd->exp_mutex);

	fd = &context->fd;
	fd->dd = dd;
	fd->uctxt = rcd;
	fd->subctxt = SUBCONTEXT;
	spin_lock_init(&fd->tid_lock);
	spin_lock_init(&fd->invalid_lock);

	hfi1.hfi1_exp_tid_group_init(rcd);
	err = hfi1.hfi1_alloc_ctxt_rcv_groups(rcd);
	if (!err)
		err = hfi1.hfi1_user_exp_rcv_init(fd, rcd);
	if (err) {
		hfi1.hfi1_free_ctxt_rcv_groups(rcd);
		kfree(context);
		return err;
	}
	/* No packet arrives, so the eager buffer needs no memory behind its address. */
	hfi1.hfi1_put_tid(dd, EAGER_BASE, PT_EAGER, SZ_1M, EAGER_ORDER);
	file->private_data = fd;
	return 0;
}

static long context_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	switch (cmd) {
	case HFI1_IOCTL_TID_UPDATE:
	case HFI1_IOCTL_TID_FREE:
	case HFI1_IOCTL_TID_INVAL_READ:
		return hfi1.hfi1_file_ioctl(file, cmd, arg);
	default:
		return -ENOTTY;
	}
}

static int context_release(struct inode *inode, struct file *file)
{
	struct user_context *context = container_of(file->private_data, struct user_context, fd);

	hfi1.hfi1_user_exp_rcv_free(&context->fd);
	hfi1.hfi1_free_ctxt_rcv_groups(&context->rcd);
	kfree(context);
	return 0;
}

const struct file_operations context_fops = {
	.owner = THIS_MODULE,
	.open = context_open,
	.unlocked_ioctl = context_ioctl,
	.release = context_release,
};
