// SPDX-License-Identifier: GPL-2.0
/* The messages of steps.c over MPI, which waits in its own way. */
#include <mpi.h>
#include <stdlib.h>

#include "steps.h"

static MPI_Request sends[2 * MAX_RANKS];
static int pending, room;
static char *out, *in;

void join(const char *waits, int bytes)
{
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	room = bytes;
	out = calloc(1, bytes);
	in = calloc(1, bytes);
}

void send_to(int peer, int bytes)
{
	MPI_Isend(out, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &sends[pending++]);
}

void receive_from(int peer)
{
	MPI_Recv(in, room, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void finish_sends(void)
{
	MPI_Waitall(pending, sends, MPI_STATUSES_IGNORE);
	pending = 0;
}

int reduce_all(int bytes)
{
	return MPI_Allreduce(out, in, bytes / sizeof(int), MPI_INT, MPI_SUM, MPI_COMM_WORLD) == MPI_SUCCESS;
}
