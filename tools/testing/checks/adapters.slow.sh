#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What stands in for adapters in a guest: netdevsim for ethtool and devlink, and Soft-RoCE for an owner's device.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

# The modules and devices must stay as they are.
on_own_device() {
	in_guest STOCK=6.12 WITHOUT= <<-'END'
		set -eEuo pipefail
		. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
		begin_test
		soft_device
		rdma dev set soft0 name owned7
		defer rdma dev set owned7 name soft0
		chmod 666 /dev/infiniband/*
		mkdir -m 777 kept && chmod 755 .
		state() { lsmod | cut -d ' ' -f 1; ip -brief address; rdma link; }
		state >before
		ulimit -l unlimited
		KEEP=$PWD/kept "${AS_USER[@]}" /lab/src/tools/testing/selftests/rdma_trace/rdma_trace_test.sh --no-skip --device owned7 1
		state | diff before -
		test -s kept/stale-rkey.dat
	END
}

# netdevsim counts one pause frame received and two sent, and 4 uncorrectable blocks.
by_netlink() {
	STOCK=7.3 scripts/lab/run --kernel bash -euxc '
		scripts/lab/kbuild modules /lab/linux/drivers/net/netdevsim modules CONFIG_NETDEVSIM=m
		cp /lab/out/stock-7.3/modules/netdevsim/netdevsim.ko /lab/out/cargo/release/stand-ins /lab/out/share'
	in_guest STOCK=7.3 <<-'END'
		set -eEuo pipefail
		. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
		begin_test
		modprobe -a psample macsec
		insmod /lab/share/netdevsim.ko
		echo 7 1 >/sys/bus/netdevsim/new_device
		interface=$(ls /sys/bus/netdevsim/devices/netdevsim7/net) knobs=$DEBUGFS/netdevsim/netdevsim7
		ask() { /lab/share/stand-ins ask "$interface" netdevsim netdevsim7 "$1" | tee said; }
		ask dummy
		assert_grep 'is_healthy: true, errors: 0' said
		echo y | tee "$knobs"/ports/0/ethtool/pause/report_stats_{rx,tx} "$knobs/health/fail_recover"
		ethtool -A "$interface" rx on tx off
		ethtool --set-fec "$interface" encoding rs
		echo broken >"$knobs/health/break_health" || true
		ask dummy
		assert_grep 'enabled: 2, frames: \[2, 1\]' said
		assert_grep 'mode: "RS", uncorrectable_blocks: 4 ' said
		assert_grep 'is_healthy: false, errors: 1' said
	END
}

scripts/lab/install ethtool || exit
scripts/lab/run bash -c 'cd tools && cargo build --quiet --release --locked --workspace' || exit
check "pause frames, FEC and devlink's health are read from a real kernel" by_netlink
check "the tests of user verbs run on a named device, as an ordinary user" on_own_device
