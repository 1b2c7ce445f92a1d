#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The module on Debian's binary 7.3, whose Rust metadata make has to make again.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

export STOCK=7.3

# in_root <SCRIPT: with "build [MAKE-ARGUMENT...]", whose messages are in $work/log. $work/headers is
# a copy of the kernel's, and what is written to the cache is thrown away.
in_root() {
	cat - /dev/fd/3 3<&0 <<-'END' | scripts/lab/run bash -euxo pipefail -s
		work=$(mktemp -d)
		trap 'umount /lab/kernel/cache; rm -rf "$work"' EXIT
		release=$(</lab/kernel/include/config/kernel.release)
		mkdir "$work"/{upper,layer}
		mount -t overlay -o "lowerdir=/lab/kernel/cache,upperdir=$work/upper,workdir=$work/layer" \
			cache /lab/kernel/cache
		cp -a "/lib/modules/$release/build/." "$work/headers"
		build() {
			local status=0
			make -s KDIR="/lib/modules/$release/build" O="/lab/out/$KERNEL_NAME/module" \
				KCACHE=/lab/kernel/cache KSRC=/lab/linux "$@" >"$work/log" 2>&1 || status=$?
			cat "$work/log"
			return "$status"
		}
	END
}

demo() {
	make -s demo STOCK= | tee "$log"
	grep -q "Linux $STOCK\..*+deb" "$log"
	grep -q ' rs_xprtrdma_recovery: addr=' "$log"
}

from_the_package() {
	in_root <<-'END'
		build KCACHE="$work/cache" KSRC= O="$work/out"
		[[ $(modinfo -F vermagic "$work/out/rdma_trace.ko") == "$release "* ]]
	END
}

# The second cache stands for root's, under sudo.
cached() {
	in_root <<-'END'
		build
		[[ ! -s $work/log ]]
		build KCACHE="$work/other" KSRC=/none DESTDIR="$work/root" install
		[[ ! -e $work/other && $(modinfo -F vermagic "$work/root/lib/modules/$release"/updates/rdma_trace.ko*) == "$release "* ]]
	END
}

other_symbols() {
	in_root <<-'END'
		sed -i -E 's/Cs\w{8,11}_6kernel/Cs0_6kernel/' "$work/headers/Module.symvers"
		build KDIR="$work/headers" O="$work/out" && exit 1
		grep 'the kernel lacks [0-9]* of the Rust symbols' "$work/log"
	END
}

other_options() {
	in_root <<-'END'
		install <(printf '#!/bin/sh\nexit 1\n') "$work/pahole"
		echo >>"$work/headers/Module.symvers"
		PATH=$work:$PATH build KDIR="$work/headers" O="$work/out" && exit 1
		grep "tools change the kernel's configuration (CONFIG_DEBUG_INFO_BTF" "$work/log"
	END
}

log=$(mktemp)
trap 'rm -f "$log"' EXIT
check "make demo boots Debian's kernel, and the module traces a recovery there" demo
check "make finds the source that Debian's package installs" from_the_package
check "the metadata is made once, also for make install by another user" cached
check "a kernel that exports other symbols is refused" other_symbols
check "tools that would change the configuration are refused" other_options
