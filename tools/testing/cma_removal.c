// SPDX-License-Identifier: GPL-2.0
/*
 * cma_removal ADDRESS DEVICE-INDEX: deletes that soft device while an id on it resolves its route, and
 * destroys the id on DEVICE_REMOVAL. On one processor, that oopses an rdma_cm that lacks the fix.
 */
#include <arpa/inet.h>
#include <err.h>
#include <linux/netlink.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <rdma/rdma_netlink.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct rdma_cm_id *id;

static void check(int result, const char *what)
{
	if (result)
		err(1, "%s", what);
}

/* Real-time threads keep rdma_cm's worker from running, and so from resolving the route. */
static void set_priority(int priority)
{
	struct sched_param parameter = { .sched_priority = priority };

	check(pthread_setschedparam(pthread_self(), SCHED_FIFO, &parameter), "priority");
}

static void expect(enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;

	check(rdma_get_cm_event(id->channel, &event), "rdma_get_cm_event");
	if (event->event != type)
		errx(1, "got %s, not %s", rdma_event_str(event->event), rdma_event_str(type));
	rdma_ack_cm_event(event);
}

/* It has the higher priority, so it runs as soon as the remover lets go of the id. */
static void *destroy_on_removal(void *unused)
{
	set_priority(2);
	expect(RDMA_CM_EVENT_DEVICE_REMOVAL);
	check(rdma_destroy_id(id), "rdma_destroy_id");
	return unused;
}

int main(int argc, char **argv)
{
	struct sockaddr_in own = { .sin_family = AF_INET }, peer;
	struct {
		struct nlmsghdr header;
		struct nlattr attribute;
		__u32 index;
	} deletion = {
		.header.nlmsg_len = sizeof(deletion),
		.header.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_DELLINK),
		.header.nlmsg_flags = NLM_F_REQUEST,
		.attribute = { NLA_HDRLEN + sizeof(__u32), RDMA_NLDEV_ATTR_DEV_INDEX },
	};
	int netlink = socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA);
	pthread_t owner;

	if (argc != 3 || !inet_aton(argv[1], &own.sin_addr))
		errx(2, "usage: cma_removal ADDRESS DEVICE-INDEX");
	deletion.index = atoi(argv[2]);
	peer = own;
	peer.sin_port = htons(9);

	check(rdma_create_id(rdma_create_event_channel(), &id, NULL, RDMA_PS_TCP), "an id");
	check(rdma_resolve_addr(id, (void *)&own, (void *)&peer, 1000), "rdma_resolve_addr");
	expect(RDMA_CM_EVENT_ADDR_RESOLVED);
	check(pthread_create(&owner, NULL, destroy_on_removal, NULL), "pthread_create");
	/* From here on, neither thread may sleep for a page. */
	check(mlockall(MCL_CURRENT), "mlockall");
	sleep(1);

	set_priority(1);
	check(rdma_resolve_route(id, 1000), "rdma_resolve_route");
	check(send(netlink, &deletion, sizeof(deletion), 0) < 0, "deleting the device");
	return pthread_join(owner, NULL);
}
