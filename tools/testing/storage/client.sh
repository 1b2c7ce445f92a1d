#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Puts a known delay at each place between an NFS or NVMe client and server.sh, and prints TAP on
# whether the reports point there. The recordings stay in /lab/share/storage.
# shellcheck disable=SC2317 # the functions are called by name
set -uo pipefail
# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
# shellcheck source=tools/testing/storage/hosts.sh
. /lab/src/tools/testing/storage/hosts.sh

# writers COUNT WRITES FILE: each of them writes 4 KiB at a time, and waits for the disk.
writers() {
	local n all=()
	for ((n = 0; n < $1; n++)); do
		dd if=/dev/zero of="$3" bs=4k seek="$n" count="$2" conv=notrunc oflag=direct,dsync status=none &
		all+=($!)
	done
	wait "${all[@]}"
}

first_finding() { pick finding '"\(.kind) \(.points_at)"' "$1.json" | head -n 1; }

# share NAME SHARE: its mean, in milliseconds.
share() { pick profile "(.shares[] | select(.name == \"$2\").ns) / .requests / 1e6 | round" "$1.json"; }

# assert_near ACTUAL EXPECTED WHAT: within 15%.
assert_near() {
	note "$3: $1, expected $2"
	((100 * $1 >= 85 * $2 && 100 * $1 <= 115 * $2)) || fail "$3 is not within 15%"
}

delay_wire() {
	tc qdisc add dev eth0 root netem delay "$1"
	defer tc qdisc delete dev eth0 root
}

# The server's own time for such a write.
local_write_ms() {
	on_server "dd if=/dev/zero of=\$EXPORT/$1/file bs=4k count=10 conv=notrunc oflag=dsync 2>&1" |
		awk '/copied/ { printf "%.0f", $(NF - 3) * 100 }'
}

# Each exported file is opened once, so that only WRITEs follow.
mount_server() {
	nfs_mount "$SERVER" mnt
	defer wait_for 30 no_rdma_transport
	defer umount "$PWD/mnt"{/slow,/brisk,}
	cat mnt/{,slow/,brisk/}file >/dev/null
}

nfs_counts_agree() {
	local before
	mount_server
	statistics() { awk '/mounted on/ { own = $5 ~ /\/mnt$/ } own && $1 == "WRITE:" { print $2, $9 }' /proc/self/mountstats; }
	two_processes() {
		cp "$(command -v dd)" one
		./one if=/dev/zero of=mnt/file bs=4k count=90 conv=notrunc oflag=direct status=none &
		writers 1 150 mnt/file
		wait $!
	}
	read -ra before < <(statistics)
	recorded nfs-two-processes two_processes
	read -r count time < <(statistics)
	assert_eq "$(pick summary .verdict nfs-two-processes.json) $(pick summary .verdict nfs-two-processes-server.json)" "healthy healthy"
	group() { pick profile ".groups[] | select(.by == \"$1\" and (.name | test(\"$2\"))) | $3" "${4:-nfs-two-processes}.json"; }
	assert_eq "$(group operation WRITE .count)" $((count - before[0])) "WRITEs"
	assert_near "$(group operation WRITE '.total_ns / 1e6 | round')" $((time - before[1])) "their milliseconds"
	assert_eq "$(group process '^one' '.bytes / 4096 | floor') $(group process '^dd' '.bytes / 4096 | floor')" "90 150" "each process's"
	assert_ge "$(group mount 'mnt$' .count)" 240 "the mount's RPCs"
	assert_eq "$(pick profile .requests nfs-two-processes-server.json)" "$(pick profile .requests nfs-two-processes.json)" "the server's count"
}

# An emulated wire can be slow enough for a finding, which must not be put down to the server.
nfs_large_writes() {
	mount_server
	recorded nfs-large dd if=/dev/zero of=mnt/big bs=1M count=4 oflag=direct status=none
	assert_ge "$(share nfs-large wire_or_server)" "$(share nfs-large server)" "what the client cannot place"
	assert_ge "$(share nfs-large-server read)" "$(share nfs-large-server service)" "the server's RDMA Reads"
}

nfs_slow_wire() {
	mount_server
	delay_wire 100ms
	recorded nfs-delayed-wire writers 1 25 mnt/file
	assert_eq "$(first_finding nfs-delayed-wire)" "slow_connection fabric"
	assert_near "$(share nfs-delayed-wire wire)" "$(pick profile '100 + 100 * (.groups[] | select(.name == "WRITE").count) / .requests | round' nfs-delayed-wire.json)" "the wire's share"
}

nfs_slow_storage() {
	mount_server
	recorded nfs-slow-storage writers 1 30 mnt/slow/file
	assert_eq "$(first_finding nfs-slow-storage), $(first_finding nfs-slow-storage-server)" "slow_connection peer, slow_connection this_host"
	assert_near "$(share nfs-slow-storage server)" "$(local_write_ms slow)" "the server's share"
}

nfs_few_threads() {
	mount_server
	on_server rpc.nfsd 1
	defer on_server rpc.nfsd 4
	recorded nfs-one-thread writers 12 24 mnt/brisk/file
	assert_eq "$(first_finding nfs-one-thread)" "slow_connection peer"
	assert_grep 'went to waiting for a thread' nfs-one-thread-server.json
}

nfs_few_slots() {
	modprobe nfs
	set_knob /sys/module/nfs/parameters/max_session_slots 1
	mount_server
	recorded nfs-one-slot writers 12 24 mnt/brisk/file
	assert_eq "$(first_finding nfs-one-slot)" "slow_connection this_host"
	assert_findings nfs-one-slot-server.json
}

nfs_hung_storage() {
	mount_server
	hang() {
		exec 3<>mnt/brisk/file
		on_server "fsfreeze -f \$EXPORT/brisk"
		writers 2 1 /dev/fd/3 &
		sleep 1
		on_server rdma-trace stuck --json >stuck.json
		on_server "fsfreeze -u \$EXPORT/brisk"
		wait $!
		exec 3>&-
	}
	recorded nfs-frozen hang
	assert_eq "$(first_finding nfs-frozen), $(first_finding nfs-frozen-server), $(first_finding stuck)" \
		"stall peer, stall this_host, stall this_host"
	assert_grep 'threads? in nfsd4_write, asleep in percpu_rwsem_wait' stuck.json
}

# fio_job NAME FILE OPTION...: recorded, with fio's own account in NAME.fio.
fio_job() {
	recorded "$1" fio --name="$1" --filename="$2" --size=1M --bs=4k --direct=1 --ioengine=libaio \
		--output-format=json --output="$1.fio" "${@:3}"
}

# assert_healthy_at_all_depths NAME FILE: and each count, and the mean at depth 1, are fio's own.
assert_healthy_at_all_depths() {
	local depth name operation
	for depth in 1 8 32 128; do
		name=$1-depth$depth
		fio_job "$name" "$2" --rw=randrw --iodepth=$depth --io_size=$((depth < 32 ? 1 : 4))M --norandommap
		assert_findings "$name.json"
		assert_findings "$name-server.json"
		for operation in read write; do
			own() { pick profile ".groups[] | select(.by == \"operation\" and (.name | ascii_downcase) == \"$operation\") | $1" "$name.json"; }
			assert_eq "$(own .count)" "$(jq ".jobs[0].$operation.total_ios" "$name.fio")" "${operation}s at depth $depth"
			note "a $operation at depth $depth: $(own '.total_ns / .count / 1e3 | round') us, by fio" \
				"$(jq ".jobs[0].$operation.lat_ns.mean / 1e3 | round" "$name.fio")"
		done
	done
}

nfs_fio() {
	mount_server
	assert_healthy_at_all_depths nfs mnt/file
	fio_job nfs-fio-slow mnt/slow/file --size=256k --io_size=100k --rw=randwrite --sync=1
	assert_eq "$(first_finding nfs-fio-slow)" "slow_connection peer"
	assert_near "$(pick profile '.groups[] | select(.name == "WRITE") | .total_ns / .count / 1e6 | round' nfs-fio-slow.json)" \
		"$(jq '.jobs[0].write.lat_ns.mean / 1e6 | round' nfs-fio-slow.fio)" "a write's milliseconds"
}

nvme_fio() {
	nvme_connect "$SERVER"
	assert_healthy_at_all_depths nvme "$(nvme_disk 1)"
}

# The server's clock is set wrong, and its own mount is the second client.
nfs_two_clients() {
	local offset
	mount_server
	on_server "date -s '+100 seconds'; nfs_mount $SERVER own; cat own/file" >/dev/null
	defer on_server "umount own; date -s '-100 seconds'"
	mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
	mkdir -p /sys/fs/cgroup/batch
	both() {
		on_server dd if=/dev/zero of=own/file bs=4k count=30 conv=notrunc oflag=direct status=none
		(echo "$BASHPID" >/sys/fs/cgroup/batch/cgroup.procs && writers 1 15 mnt/slow/file)
	}
	recorded nfs-two-clients both
	assert_eq "$(pick profile 'select(.connection.kind == "nfsd") | "\(.connection.peer) \(.groups[] | select(.name == "WRITE").count)"' \
		nfs-two-clients-server.json | sort | xargs)" "203.0.113.1 15 $SERVER 30" "each client's writes"
	assert_eq "$(pick profile '.groups[] | select(.by == "cgroup" and .name == "/batch").bytes / 4096 | floor' nfs-two-clients.json)" 15 "the cgroup's"
	rdma-trace report --json nfs-two-clients{,-server}.dat >both.json
	assert_ge "$(pick joined .rpcs both.json)" 15 "the RPCs that were joined"
	offset=$(pick joined '.clock_offset_ns / 1e9 | round' both.json)
	((offset >= 98 && offset <= 102)) || fail "the server's clock is 100 s ahead, and not $offset"
	note "the clocks are aligned to within $(pick joined .clock_error_ns both.json) ns"
}

nvme_healthy_then_slow() {
	nvme_connect "$SERVER"
	wait_for 30 nvme_disk 2 >/dev/null
	recorded nvme-healthy dd if="$(nvme_disk 1)" of=/dev/null bs=16k count=100 iflag=direct status=none
	assert_eq "$(pick summary .verdict nvme-healthy.json) $(pick summary .verdict nvme-healthy-server.json)" "healthy healthy"
	assert_eq "$(pick connection 'select(.kind == "nvme") | "\(.ops) \(.bytes)"' nvme-healthy.json)" "100 $((100 << 14))"
	recorded nvme-slow-target dd if="$(nvme_disk 2)" of=/dev/null bs=4k count=20 iflag=direct status=none
	assert_eq "$(first_finding nvme-slow-target)" "slow_connection peer"
	assert_near "$(share nvme-slow-target server)" 150 "the target's share"
	delay_wire 150ms
	recorded nvme-delayed-wire dd if="$(nvme_disk 1)" of=/dev/null bs=4k count=20 iflag=direct status=none
	assert_eq "$(first_finding nvme-delayed-wire)" "slow_connection fabric"
	assert_near "$(share nvme-delayed-wire wire)" 150 "the wire's share"
}

nvme_outage() {
	nvme_connect "$SERVER"
	outage() {
		on_server nvme_withdraw
		sleep 2
		on_server nvme_offer
		dd if="$(nvme_disk 1)" of=/dev/null bs=4k count=5 iflag=direct status=none
	}
	recorded nvme-reconnects outage
	assert_grep '^disconnect ' <(first_finding nvme-reconnects)
}

nvme_wrong_name() {
	modprobe nvme_rdma
	recorded nvme-wrong-nqn refute nvme_connect "$SERVER" "$NVME_NQN-other"
	assert_eq "$(first_finding nvme-wrong-nqn)" "connect_failed peer"
}

CASES=(nfs_counts_agree nfs_large_writes nfs_slow_wire nfs_slow_storage nfs_few_threads nfs_few_slots
	nfs_hung_storage nfs_fio nfs_two_clients nvme_fio nvme_healthy_then_slow nvme_outage nvme_wrong_name)
rdma_link wire rxe eth0
modprobe -a rpcrdma nfsv4
on_server true
run_cases "${@:-${CASES[@]}}"
