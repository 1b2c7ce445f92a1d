// SPDX-License-Identifier: GPL-2.0
/*
 * The file "control": RC queue pairs, and the packets between them.
 *
 * Each write is one "COMMAND ADAPTER:QPN[+COUNT] ARGUMENT...", done to COUNT queue pairs from QPN
 * on. It returns when the driver has finished with it, the work that it queued included.
 *
 *   create QP MTU TIMEOUT  makes it, on the context QPN % 4
 *   urgent QP 0|1          masks or unmasks the urgent interrupt of its context
 *   rts QP                 moves it to RTS
 *   packet QP              a packet with the OPFN bit arrives
 *   send QP PEER           its last request arrives at PEER, which is ADAPTER:QPN too
 *   answer QP PEER         its last response arrives at PEER
 *   request QP WORD        a request with these 64 bits arrives
 *   reply QP WORD          a response with these 64 bits arrives
 *   expire QP              its request times out, with no retry left
 *   refuse QP COUNT        its next COUNT posts fail with -ENOMEM
 *   starve QP              the driver gets no memory for the next request or response
 *   error QP               moves it to the error state
 *   reset QP               resets it
 *   destroy QP             resets and frees it
 */

#include <linux/kasan.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "standin.h"

struct standin_qp {
	struct rvt_qp qp;
	struct hfi1_qp_priv priv;
	struct rvt_ack_entry response;
	u64 request;
	unsigned int refusals;
	bool starved;
};

/* Serialises the commands. */
static DEFINE_MUTEX(control_lock);

static int post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct standin_qp *sqp = container_of(ibqp, struct standin_qp, qp.ibqp);

	if (sqp->refusals) {
		sqp->refusals--;
		*bad = wr;
		return -ENOMEM;
	}
	sqp->request = atomic_wr(wr)->compare_add;
	sqp->qp.s_wq->wr.opcode = wr->opcode;
	return 0;
}

/* There is no send engine to stop. */
static void notify_error(struct rvt_qp *qp)
{
}

static struct standin_qp *find(u64 unit, u64 qpn)
{
	return unit < ADAPTERS ? xa_load(&adapters[unit]->qps, qpn) : NULL;
}

static int create(struct adapter *adapter, u32 qpn, u32 mtu, u8 timeout)
{
	struct standin_qp *sqp __free(kfree) = kzalloc_obj(*sqp);
	struct rvt_swqe *wqe __free(kfree) = kzalloc_obj(*wqe);
	struct rvt_qp *qp;
	int err;

	if (!sqp || !wqe)
		return -ENOMEM;
	if (!is_power_of_2(mtu))
		return -EINVAL;

	qp = &sqp->qp;
	qp->ibqp.device = &adapter->dd.verbs_dev.rdi.ibdev;
	qp->ibqp.qp_num = qpn;
	qp->ibqp.qp_type = IB_QPT_RC;
	qp->priv = &sqp->priv;
	qp->port_num = 1;
	qp->pmtu = mtu;
	qp->log_pmtu = ilog2(mtu);
	qp->timeout = timeout;
	/* One entry, which has left the adapter and gives no completion. */
	qp->s_wq = wqe;
	qp->s_size = 1;
	qp->s_sending_psn = 1;
	qp->s_flags = RVT_S_SIGNAL_REQ_WR;
	spin_lock_init(&qp->r_lock);
	spin_lock_init(&qp->s_lock);

	sqp->priv.owner = qp;
	sqp->priv.rcd = &adapter->contexts[qpn % KERNEL_CONTEXTS];
	spin_lock_init(&sqp->priv.opfn.lock);
	INIT_WORK(&sqp->priv.opfn.opfn_work, hfi1.opfn_send_conn_request);

	err = xa_insert(&adapter->qps, qpn, sqp, GFP_KERNEL);
	if (!err) {
		retain_and_null_ptr(sqp);
		retain_and_null_ptr(wqe);
	}
	return err;
}

/* Each of these runs under the locks that the driver's own callers hold. */

static void rts(struct standin_qp *sqp, u64 unused)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTS };

	guard(spinlock)(&sqp->qp.s_lock);
	sqp->qp.state = IB_QPS_RTS;
	hfi1.opfn_qp_init(&sqp->qp, &attr, IB_QP_STATE);
}

static void packet(struct standin_qp *sqp, u64 unused)
{
	hfi1.opfn_trigger_conn_request(&sqp->qp, BIT(IB_BTHE_E_SHIFT));
}

static void request(struct standin_qp *sqp, u64 word)
{
	struct ib_atomic_eth header = { .compare_data = cpu_to_be64(word) };

	guard(spinlock)(&sqp->qp.s_lock);
	hfi1.opfn_conn_response(&sqp->qp, &sqp->response, &header);
}

static void reply(struct standin_qp *sqp, u64 word)
{
	guard(spinlock)(&sqp->qp.s_lock);
	hfi1.opfn_conn_reply(&sqp->qp, word);
}

static void expire(struct standin_qp *sqp, u64 unused)
{
	guard(spinlock)(&sqp->qp.s_lock);
	if (sqp->qp.s_wq->wr.opcode != IB_WR_OPFN)
		return;
	/*
	 * do_rc_completion() reads past the end of ib_hfi1_wc_opcode[] for this opcode, and does
	 * not use the value. KASAN's report would switch off both itself and lockdep.
	 */
	kasan_disable_current();
	hfi1.hfi1_restart_rc(&sqp->qp, 0, 1);
	kasan_enable_current();
}

static void error(struct standin_qp *sqp, u64 unused)
{
	guard(spinlock)(&sqp->qp.s_lock);
	rvt_error_qp(&sqp->qp, IB_WC_WR_FLUSH_ERR);
}

static void reset(struct standin_qp *sqp, u64 unused)
{
	guard(spinlock)(&sqp->qp.s_lock);
	if (sqp->qp.state != IB_QPS_RESET) {
		sqp->qp.state = IB_QPS_RESET;
		hfi1.opfn_conn_error(&sqp->qp);
	}
}

static void urgent(struct standin_qp *sqp, u64 on)
{
	struct adapter *adapter = container_of(sqp->priv.rcd->dd, struct adapter, dd);
	void *masks = &adapter->registers[CCE_INT_MASK / sizeof(u64)];

	assign_bit(IS_RCVURGENT_START + sqp->priv.rcd->ctxt, masks, on);
}

static void refuse(struct standin_qp *sqp, u64 count)
{
	sqp->refusals = count;
}

static void starve(struct standin_qp *sqp, u64 unused)
{
	sqp->starved = true;
}

static void fail_next_allocation(bool fail)
{
#ifdef CONFIG_FAULT_INJECTION
	WRITE_ONCE(current->fail_nth, fail);
#endif
}

static void run(struct standin_qp *sqp, void (*action)(struct standin_qp *, u64), u64 argument)
{
	bool starved = sqp->starved;

	sqp->starved = false;
	scoped_guard(spinlock_irq, &sqp->qp.r_lock) {
		fail_next_allocation(starved);
		action(sqp, argument);
		fail_next_allocation(false);
	}
	/* A failed post queues the work again. */
	while (flush_work(&sqp->priv.opfn.opfn_work))
		;
}

static void destroy(struct adapter *adapter, struct standin_qp *sqp)
{
	run(sqp, reset, 0);
	xa_erase(&adapter->qps, sqp->qp.ibqp.qp_num);
	kfree(sqp->qp.s_wq);
	kfree(sqp);
}

static const struct {
	const char *name;
	void (*action)(struct standin_qp *sqp, u64 argument);
} actions[] = {
	{ "urgent", urgent },
	{ "rts", rts },
	{ "packet", packet },
	{ "request", request },
	{ "reply", reply },
	{ "expire", expire },
	{ "refuse", refuse },
	{ "starve", starve },
	{ "error", error },
	{ "reset", reset },
};

static int command(const char *name, u32 unit, u32 qpn, const u64 *args)
{
	struct standin_qp *sqp = find(unit, qpn), *peer;
	bool is_send = !strcmp(name, "send");

	if (!strcmp(name, "create"))
		return unit < ADAPTERS ? create(adapters[unit], qpn, args[0], args[1]) : -ENODEV;
	if (!sqp)
		return -ENOENT;

	if (!strcmp(name, "destroy")) {
		destroy(adapters[unit], sqp);
		return 0;
	}
	if (is_send || !strcmp(name, "answer")) {
		peer = find(args[0], args[1]);
		if (!peer)
			return -ENOENT;
		if (is_send)
			run(peer, request, sqp->request);
		else
			run(peer, reply, sqp->response.atomic_data);
		return 0;
	}
	for (int i = 0; i < ARRAY_SIZE(actions); i++) {
		if (!strcmp(name, actions[i].name)) {
			run(sqp, actions[i].action, args[0]);
			return 0;
		}
	}
	return -EINVAL;
}

static ssize_t control_write(struct file *file, const char __user *data, size_t size, loff_t *pos)
{
	char text[80] = {}, name[16], *rest;
	u32 unit, qpn, count = 1;
	u64 args[2] = {};
	int used, err;

	if (size >= sizeof(text))
		return -EINVAL;
	if (copy_from_user(text, data, size))
		return -EFAULT;
	if (sscanf(text, "%15s %u:%u%n", name, &unit, &qpn, &used) != 3)
		return -EINVAL;
	rest = strim(strreplace(text + used, ':', ' '));
	if (*rest == '+') {
		err = kstrtou32(strsep(&rest, " ") + 1, 10, &count);
		if (err)
			return err;
	}
	for (int i = 0; rest && *rest; i++) {
		if (i == ARRAY_SIZE(args) || kstrtou64(strsep(&rest, " "), 0, &args[i]))
			return -EINVAL;
	}

	guard(mutex)(&control_lock);
	for (u32 i = 0; i < count; i++) {
		err = command(name, unit, qpn + i, args);
		if (err)
			return err;
		cond_resched();
	}
	return size;
}

const struct file_operations control_fops = {
	.owner = THIS_MODULE,
	.write = control_write,
};

void qps_init(struct adapter *adapter)
{
	struct rvt_dev_info *rdi = &adapter->dd.verbs_dev.rdi;

	xa_init(&adapter->qps);
	rdi->ibdev.ops.post_send = post_send;
	rdi->driver_f.notify_error_qp = notify_error;
}

void qps_free(struct adapter *adapter)
{
	struct standin_qp *sqp;
	unsigned long qpn;

	xa_for_each(&adapter->qps, qpn, sqp)
		destroy(adapter, sqp);
	xa_destroy(&adapter->qps);
}
