// SPDX-License-Identifier: GPL-2.0
/*
 * The loops of bench.rs, around C's events.
 */

#define CREATE_TRACE_POINTS
#include "peer.h"

void c_bench_scalar(u32 rounds, u64 b)
{
	for (u32 a = 0; a < rounds; a++)
		trace_c_bench_scalar(a, b);
}

void c_bench_string(u32 rounds, const char *name, u64 b)
{
	for (u32 a = 0; a < rounds; a++)
		trace_c_bench_string(name, a, b);
}

void c_bench_array(u32 rounds, const u32 *list, size_t len)
{
	for (u32 a = 0; a < rounds; a++)
		trace_c_bench_array(a, list, len);
}
