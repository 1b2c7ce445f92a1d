# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the tests use the prefixes
# Traced programs of ordinary users, and their rings.

AS_OTHER=(setpriv --reuid=65533 --regid=65533 --clear-groups)

# A container has its own /dev/shm and no tracefs. On kernels that can, such as Debian's, it also has
# its own process ids and a clock that is a day ahead.
IN_CONTAINER=(unshare --mount --kill-child)
[[ ! -e /proc/self/ns/pid ]] || IN_CONTAINER+=(--pid --mount-proc)
[[ ! -e /proc/self/ns/time ]] || IN_CONTAINER+=(--time --monotonic 86400)
# shellcheck disable=SC2016 # the inner shell expands them
IN_CONTAINER+=(sh -ec '
	for place in /dev/shm /sys/kernel/tracing /sys/kernel/debug; do mount -t tmpfs none $place; done
	exec "$@"' sh)

# A soft device that every user can open, and a directory that every user can write to.
open_soft_device() {
	soft_device
	chmod 666 /dev/infiniband/uverbs*
	chmod 777 .
	export RDMA_TRACE_SINKS=shm
}

# recorded NAME EVENT: those events of NAME.dat, as text.
recorded() { rdma-trace trace -i "$1.dat" "rdma_verbs_$2" 2>/dev/null | sed '/^#/d'; }

# ring_of PID: the link of its ring's descriptor.
ring_of() { find "/proc/$1/fd" -lname '/memfd:rdma-trace *'; }

# enabled_in PID: the set of events that it writes, which follows the first 128 bytes of its ring.
enabled_in() { od -An -tu4 -j128 -N4 "$(ring_of "$1")" | xargs; }
