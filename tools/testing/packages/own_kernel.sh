#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The guest's part of tools/testing/checks/packages.slow.sh: uses the packages with the checkout out of sight.
set -eEuo pipefail
# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh

release=$(uname -r)
modules=/usr/lib/modules/$release
rm /usr/lib/modules
mkdir -p "$modules"
cp -a "/lab/kernel/install/lib/modules/$release/." "$modules"
mount -t tmpfs hidden /lab/src
mount -t tmpfs hidden /lab/out
export PATH=/usr/sbin:/usr/bin
begin_test
refute command -v rdma-trace
refute modinfo rdma_trace 2>/dev/null

if [[ -f /lab/share/dkms.tar ]]; then
	# With no metadata and no source, the module cannot be built. The installation goes through.
	mkdir "$modules/build"
	env -C /lab/kernel cp --parents -t "$modules/build" include/{config/auto.conf,generated/uapi/linux/version.h}
	dpkg -i /lab/share/deb/*.deb 2>&1 | tee log
	assert_grep 'has no Rust metadata' log
	rm -r "$modules/build"
	ln -s /lab/kernel "$modules/build"
	tar -C /var/lib/dkms -xf /lab/share/dkms.tar
	dkms autoinstall
else
	ln -s /lab/kernel "$modules/build"
	dpkg -i /lab/share/deb/*.deb
fi
assert_grep '/updates/dkms/rdma_trace.ko' <(modinfo -n rdma_trace)
assert_eq "$(rdma-trace run --print-library)" /usr/lib/rdma-trace/librdma_trace_verbs.so

soft_device
nfs_server
nfs_mount "$ADDR4" mnt
nfs_break 1
modprobe rdma_trace
rdma-trace record -o outage.dat -- bash -c "$(declare -f nfs_load); nfs_load mnt"
nfs_verify mnt
trace-cmd report outage.dat >events.text
assert_grep "rs_xprtrdma_recovery: +addr=$ADDR4 port=$NFS_PORT cause=forced_disconnect" events.text
rdma-trace report outage.dat | tee findings
assert_grep "$ADDR4" findings

define_user_events
enable_events user_events:rdma_verbs_complete
run_both pingpong ibv_rc_pingpong -g 1 -n 10 -e
save_user_events events
assert_verbs 20 complete status=0

wait_for 30 rmmod rdma_trace
dpkg --purge rdma-trace rdma-trace-dkms
refute modinfo rdma_trace 2>/dev/null
refute compgen -G '/usr/*/rdma-trace*'
