#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The archives of `make dist`, run on the glibc 2.28 that they were linked with, and on Debian 13's.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

toolchain=${XDG_CACHE_HOME:-$HOME/.cache}/rdma-trace-dist/toolchain

# Makes /lab/out/share/dist/ARCHITECTURE: that glibc, with the archive in /usr/local.
unpack() {
	local architecture root
	scripts/lab/install qemu-user
	scripts/lab/run rm -rf /lab/out/share/dist
	rm -rf dist/root
	for architecture in x86_64 aarch64; do
		root=dist/root/$architecture
		mkdir -p "$root"/{lib64,usr/local}
		cp -a "$toolchain/$architecture-conda-linux-gnu/sysroot/lib64"/*.so* "$root/lib64"
		cp -L "$("$toolchain/bin/$architecture-conda-linux-gnu-gcc" -print-file-name=libgcc_s.so.1)" "$root/lib64"
		ln -s lib64 "$root/lib"
		tar -C "$root/usr/local" --strip-components=1 -xf dist/rdma-trace-*-"$architecture".tar.gz
	done
	scripts/lab/run cp -a dist/root /lab/out/share/dist
	rm -rf dist/root
}

# runs ARCHITECTURE: the command gives the report that the lab's build does, and the tracer loads.
runs() {
	scripts/lab/run bash -euxo pipefail -s "$1" <<-'END'
		root=/lab/out/share/dist/$1 recording=tools/rdma-trace/tests/recordings/faults.dat
		command=$root/usr/local/bin/rdma-trace tracer=$root/usr/local/lib/rdma-trace/librdma_trace_verbs.so
		run=("qemu-$1" -L "$root" -E "LD_LIBRARY_PATH=$root/lib64" -E LD_BIND_NOW=1)
		readelf -d "$command" "$tracer" | grep -E 'R(UN)?PATH' && exit 1
		"${run[@]}" -E LD_DEBUG=files "$command" --version 2>&1 | grep -cF "calling init: $root/lib64/libc.so.6"
		make -s -C tools O=/lab/out
		diff <(rdma-trace report --json "$recording") <("${run[@]}" "$command" report --json "$recording")
		[[ $("${run[@]}" -E "LD_PRELOAD=$tracer" "$command" --version 2>&1) == "$(rdma-trace --version)" ]]
		[[ -s $root/usr/local/share/man/man1/rdma-trace.1 ]]
		grep -c 'Permission is hereby granted' "$root/usr/local/share/doc/rdma-trace/NOTICES"
	END
}

traces() {
	in_guest STOCK=6.12 WITHOUT=tools <<-'END'
		set -eEuo pipefail
		. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
		cp -a /lab/share/dist/x86_64/usr/local /usr
		export PATH=/usr/local/bin:/usr/sbin:/usr/bin
		begin_test
		soft_device
		rdma-trace record -o pingpong.dat -- sh -c \
			'ibv_rc_pingpong -g 1 -n 10 & until ibv_rc_pingpong -g 1 -n 10 127.0.0.1; do sleep 1; done; wait'
		assert_eq "$(rdma-trace trace -i pingpong.dat | grep -c ' rdma_verbs_complete: ')" 20 completions
	END
}

check "make dist builds the archives" make -s dist
check "they unpack" unpack
check "the x86-64 archive runs on glibc 2.28" runs x86_64
check "the arm64 archive runs on glibc 2.28" runs aarch64
check "the x86-64 archive traces a program on Debian 13" traces
