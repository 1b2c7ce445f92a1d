// SPDX-License-Identifier: GPL-2.0
/*
 * An RDS server that lends its memory, and a client that does RDMA on it.
 *
 * The client prints a line for each operation, with the status that RDS gave it and the time from
 * before sendmsg() until the notification had been read.
 */

#include <errno.h>
#include <error.h>
#include <netdb.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>
#include <linux/rds.h>
#include <linux/sockios.h>

#define PORT		"18000"
#define REGION_BYTES	(1 << 20)
#define PATIENCE_MS	120000

static const char usage[] =
	"usage: rds_peer serve ADDRESS\n"
	"       rds_peer FROM TO [OPTION]...\n"
	"  -w N, -r N, -a N  so many writes, then reads, then atomic additions\n"
	"  -s BYTES  of each write and read (4096)\n"
	"  -t TOS    the type of service (0)\n"
	"  -d N      submit so many before waiting for them (1)\n"
	"  -f FAULT  key: a wrong remote key; range: too few remote bytes;\n"
	"            unmapped, misaligned: such local memory\n"
	"  -S        all but the last are silent, and the last comes 100 ms later\n"
	"  -n        ask for no key, and close the socket without waiting\n"
	"  -p        print \"ready\" once connected, and wait for SIGUSR1\n"
	"  -q        print only the nanoseconds for each operation";

static struct {
	unsigned long writes, reads, atomics, bytes, tos, depth;
	const char *fault;
	bool silent, abandon, pause, quiet;
} options = { .bytes = 4096, .depth = 1, .fault = "" };

struct endpoint {
	struct sockaddr_storage address;
	socklen_t size;
};

static int sock;
static struct endpoint peer;
static char *source, *sink;
static uint64_t *submitted;

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

/* The tests set SLOWDOWN on a slow kernel. */
static int patience_ms(void)
{
	return PATIENCE_MS * atoi(getenv("SLOWDOWN") ?: "1");
}

static bool fault(const char *name)
{
	return !strcmp(options.fault, name);
}

static char *region(void)
{
	char *memory = mmap(NULL, REGION_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (memory == MAP_FAILED)
		error(1, errno, "mmap");
	return memory;
}

static struct endpoint resolve(const char *host, const char *port)
{
	struct addrinfo *found, hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV };
	struct endpoint endpoint;

	if (getaddrinfo(host, port, &hints, &found))
		error(2, 0, "%s is not an IP address", host);
	memcpy(&endpoint.address, found->ai_addr, found->ai_addrlen);
	endpoint.size = found->ai_addrlen;
	freeaddrinfo(found);
	return endpoint;
}

static void open_socket(const char *host, const char *port)
{
	struct endpoint local = resolve(host, port);
	int transport = RDS_TRANS_IB;
	uint8_t tos = options.tos;

	sock = socket(AF_RDS, SOCK_SEQPACKET, 0);
	if (sock < 0)
		error(1, errno, "no RDS socket");
	if (setsockopt(sock, SOL_RDS, SO_RDS_TRANSPORT, &transport, sizeof(transport)))
		error(1, errno, "no RDMA transport");
	if (bind(sock, (struct sockaddr *)&local.address, local.size))
		error(1, errno, "cannot bind to %s", host);
	if (ioctl(sock, SIOCRDSSETTOS, &tos))
		error(1, errno, "cannot set the type of service");
}

/* Sends @text, which may be empty, and one control message. */
static int send_control(const char *text, int type, const void *data, size_t size)
{
	union {
		char bytes[CMSG_SPACE(sizeof(struct rds_atomic_args))];
		struct cmsghdr header;
	} control = { .header = { CMSG_LEN(size), SOL_RDS, type } };
	struct iovec payload = { (void *)text, strlen(text) };
	struct msghdr message = {
		.msg_name = &peer.address, .msg_namelen = peer.size,
		.msg_iov = &payload, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = CMSG_SPACE(size),
	};

	memcpy(CMSG_DATA(&control.header), data, size);
	return sendmsg(sock, &message, 0) < 0 ? errno : 0;
}

/* Waits for a control message of @type. With room for one only, RDS keeps the rest queued. */
static void receive_control(int type, void *data, size_t size)
{
	union {
		char bytes[CMSG_SPACE(sizeof(struct rds_rdma_notify))];
		struct cmsghdr header;
	} control;

	for (;;) {
		struct msghdr message = { .msg_control = &control, .msg_controllen = sizeof(control) };
		struct pollfd readable = { sock, POLLIN, 0 };

		if (recvmsg(sock, &message, MSG_DONTWAIT) < 0) {
			if (errno != EAGAIN)
				error(1, errno, "recvmsg");
			if (!poll(&readable, 1, patience_ms()))
				error(1, 0, "no answer");
		} else if (message.msg_controllen && control.header.cmsg_type == type) {
			memcpy(data, CMSG_DATA(&control.header), size);
			return;
		}
	}
}

/* Answers each message that has a payload with a key to the region. */
static void serve(const char *host)
{
	struct rds_get_mr_args map = {
		.vec = { (uintptr_t)region(), REGION_BYTES },
		.flags = RDS_RDMA_READWRITE,
	};
	char byte;

	open_socket(host, PORT);
	puts("ready");
	for (;;) {
		ssize_t got;
		int failure;

		peer.size = sizeof(peer.address);
		got = recvfrom(sock, &byte, 1, 0, (struct sockaddr *)&peer.address, &peer.size);
		if (got < 0)
			error(1, errno, "recvfrom");
		if (!got)
			continue;
		/* RDS can map memory only once the connection back to the client is up. */
		if (sendto(sock, "", 0, 0, (struct sockaddr *)&peer.address, peer.size) < 0)
			error(1, errno, "sendto");
		while ((failure = send_control("key", RDS_CMSG_RDMA_MAP, &map, sizeof(map))) == EAGAIN)
			usleep(10000);
		if (failure)
			error(1, failure, "cannot map the region");
	}
}

static const char *kind(unsigned long index)
{
	if (index < options.writes)
		return "w";
	return index < options.writes + options.reads ? "r" : "fadd";
}

/* Returns whether a notification is to come. */
static bool submit(unsigned long index, rds_rdma_cookie_t key, bool silent)
{
	uint64_t flags = silent ? RDS_RDMA_SILENT : RDS_RDMA_NOTIFY_ME;
	bool writes = *kind(index) == 'w';
	struct rds_iovec local = { (uintptr_t)(writes ? source : sink), options.bytes };
	int failure;

	if (fault("unmapped"))
		local.addr = 4096;
	local.addr += fault("misaligned");
	submitted[index] = now();
	if (*kind(index) == 'f') {
		struct rds_atomic_args args = {
			.cookie = key, .local_addr = local.addr, .fadd.add = 1,
			.flags = flags, .user_token = index,
		};

		failure = send_control("", RDS_CMSG_ATOMIC_FADD, &args, sizeof(args));
	} else {
		struct rds_rdma_args args = {
			.cookie = key, .remote_vec.bytes = options.bytes - fault("range"),
			.local_vec_addr = (uintptr_t)&local, .nr_local = 1,
			.flags = flags | (writes ? RDS_RDMA_READWRITE : 0), .user_token = index,
		};

		failure = send_control("", RDS_CMSG_RDMA_ARGS, &args, sizeof(args));
	}
	if (failure)
		printf("op=%s status=refused errno=%d\n", kind(index), failure);
	return !failure && !silent;
}

static bool succeeded(void)
{
	static const char *const names[] = {
		[RDS_RDMA_SUCCESS] = "success", [RDS_RDMA_REMOTE_ERROR] = "remote_error",
		[RDS_RDMA_CANCELED] = "canceled", [RDS_RDMA_DROPPED] = "dropped",
		[RDS_RDMA_OTHER_ERROR] = "other_error",
	};
	struct rds_rdma_notify notice;

	receive_control(RDS_CMSG_RDMA_STATUS, &notice, sizeof(notice));
	if (!options.quiet || notice.status)
		printf("op=%s status=%s lat_ns=%ju\n", kind(notice.user_token), names[notice.status],
		       (uintmax_t)(now() - submitted[notice.user_token]));
	return !notice.status;
}

static void wait_for_signal(void)
{
	sigset_t signals;
	int number;

	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	puts("ready");
	sigwait(&signals, &number);
}

static void client(const char *from, const char *to)
{
	unsigned long total = options.writes + options.reads + options.atomics, due = 0, good = 0;
	rds_rdma_cookie_t key = 0;
	uint64_t start;

	source = region();
	sink = region();
	submitted = calloc(total + 1, sizeof(*submitted));
	if (!submitted)
		error(1, errno, "calloc");
	for (unsigned long i = 0; i < options.bytes; i++)
		source[i] = i % 251 + 1;

	peer = resolve(to, PORT);
	open_socket(from, "0");
	if (!options.abandon) {
		if (sendto(sock, "?", 1, 0, (struct sockaddr *)&peer.address, peer.size) < 0)
			error(1, errno, "cannot send to %s", to);
		receive_control(RDS_CMSG_RDMA_DEST, &key, sizeof(key));
	}
	if (fault("key"))
		key ^= 0x555500;
	if (options.pause)
		wait_for_signal();

	start = now();
	for (unsigned long i = 0; i < total; i++) {
		bool last = i + 1 == total;

		if (options.silent && last)
			usleep(100000);
		due += submit(i, key, options.silent && !last);
		if (!options.abandon && (due == options.depth || last))
			for (; due; due--)
				good += succeeded();
	}
	if (options.quiet && total)
		printf("%ju\n", (uintmax_t)(now() - start) / total);
	if (options.writes && options.reads && good == total && memcmp(source, sink, options.bytes))
		error(1, 0, "what was read is not what was written");
}

static unsigned long argument(unsigned long least, unsigned long most)
{
	char *end;
	unsigned long value = strtoul(optarg, &end, 0);

	if (end == optarg || *end || value < least || value > most)
		error(2, 0, "%s is not a number from %lu to %lu", optarg, least, most);
	return value;
}

int main(int argc, char **argv)
{
	int option;

	setlinebuf(stdout);
	while ((option = getopt(argc, argv, "w:r:a:s:t:d:f:Snpq")) != -1) {
		switch (option) {
		case 'w':
			options.writes = argument(0, 1 << 24);
			break;
		case 'r':
			options.reads = argument(0, 1 << 24);
			break;
		case 'a':
			options.atomics = argument(0, 1 << 24);
			break;
		case 's':
			options.bytes = argument(1, REGION_BYTES);
			break;
		case 't':
			options.tos = argument(0, UINT8_MAX);
			break;
		case 'd':
			options.depth = argument(1, 1 << 24);
			break;
		case 'f':
			options.fault = optarg;
			if (!fault("key") && !fault("range") && !fault("unmapped") && !fault("misaligned"))
				error(2, 0, "no such fault\n%s", usage);
			break;
		case 'S':
			options.silent = true;
			break;
		case 'n':
			options.abandon = true;
			break;
		case 'p':
			options.pause = true;
			break;
		case 'q':
			options.quiet = true;
			break;
		default:
			error(2, 0, "\n%s", usage);
		}
	}
	if (argc - optind != 2)
		error(2, 0, "give two arguments\n%s", usage);
	if (!strcmp(argv[optind], "serve"))
		serve(argv[optind + 1]);
	client(argv[optind], argv[optind + 1]);
	return 0;
}
