// SPDX-License-Identifier: GPL-2.0
// libs: -shared -fPIC -Wl,-soname,libibverbs.so.1
/* A libibverbs for a machine with no device. Each signalled send completes as it is posted. */
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

#undef ibv_reg_mr
#undef ibv_get_device_list

struct mock_cq {
	struct ibv_cq cq;
	int is_ready;
	struct ibv_wc completion;
};

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct mock_cq *cq = (struct mock_cq *)qp->send_cq;

	(void)bad;
	while (wr->next)
		wr = wr->next;
	cq->is_ready = wr->send_flags & IBV_SEND_SIGNALED;
	cq->completion = (struct ibv_wc){
		.wr_id = wr->wr_id, .qp_num = qp->qp_num, .opcode = IBV_WC_RDMA_WRITE,
	};
	return 0;
}

static int poll_cq(struct ibv_cq *queue, int room, struct ibv_wc *wc)
{
	struct mock_cq *cq = (struct mock_cq *)queue;

	if (!room || !cq->is_ready)
		return 0;
	cq->is_ready = 0;
	*wc = cq->completion;
	return 1;
}

static void *copy(const void *object, size_t size)
{
	void *place = malloc(size);

	return place ? memcpy(place, object, size) : NULL;
}

#define NEW(type, ...) copy(&(struct type){ __VA_ARGS__ }, sizeof(struct type))

struct ibv_device **ibv_get_device_list(int *count)
{
	static struct ibv_device device = { .name = "mock0", .dev_name = "uverbs0" };
	static struct ibv_device *list[] = { &device, NULL };

	if (count)
		*count = 1;
	return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
	(void)list;
}

/* A context takes two descriptors, as a real one does. */
struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	int commands = open("/dev/null", O_RDWR | O_CLOEXEC);
	int events = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (events < 0)
		return NULL;
	return NEW(ibv_context, .device = device, .cmd_fd = commands, .async_fd = events,
		   .ops.post_send = post_send, .ops.poll_cq = poll_cq);
}

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	(void)context;
	*gid = (union ibv_gid){ .raw = { 0xfe, 0x80, [14] = port, index } };
	return 0;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	return NEW(ibv_pd, .context = context);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	if (!length || !access) {
		errno = EINVAL;
		return NULL;
	}
	return NEW(ibv_mr, .context = pd->context, .pd = pd, .addr = addr, .length = length,
		   .lkey = 1, .rkey = 1);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *tag,
			     struct ibv_comp_channel *channel, int vector)
{
	(void)vector;
	return NEW(mock_cq, .cq.context = context, .cq.cqe = entries, .cq.cq_context = tag,
		   .cq.channel = channel);
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	static uint32_t number = 16;

	return NEW(ibv_qp, .context = pd->context, .pd = pd, .send_cq = attr->send_cq,
		   .recv_cq = attr->recv_cq, .qp_type = attr->qp_type, .qp_num = number++);
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	if (mask & IBV_QP_STATE)
		qp->state = attr->qp_state;
	return 0;
}
