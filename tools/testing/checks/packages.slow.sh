#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The Debian packages. DKMS compiles the module in the lab root, since that takes many minutes under
# emulation. With the argument "in-guest" it does so in the guest, as the package is installed.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

in_root() { scripts/lab/run --kernel bash -euxo pipefail -s; }

# Defines "build KDIR", which runs DKMS on the package in a private tree, with its output in "log".
# shellcheck disable=SC2016 # for the inner shell
readonly DKMS='
	work=$(mktemp -d)
	trap "rm -rf $work" EXIT
	cd "$work"
	dpkg-deb -x /lab/out/share/deb/rdma-trace-dkms_*.deb .
	mkdir tree
	version=$(dpkg-deb -f /lab/out/share/deb/rdma-trace-dkms_*.deb Version)
	release=$(cat /lab/kernel/include/config/kernel.release)
	built=tree/rdma-trace/$version/$release
	build() {
		local status=0
		dkms build "rdma-trace/$version" -k "$release" --kernelsourcedir "$1" \
			--dkmstree "$work/tree" --sourcetree "$work/usr/src" >log 2>&1 || status=$?
		cat log tree/rdma-trace/*/build/make.log || true
		[[ $status == "${2:-0}" ]]
	}'

full_tree() {
	in_root <<-END
		$DKMS
		build /lab/kernel
		grep 'leaving out' log && exit 1
		tar -C tree -cf /lab/out/share/dkms.tar "\${built#tree/}"
	END
}

# The kernel's own script makes the tree that a distribution would ship as its headers.
lacking() {
	in_root <<-END
		$DKMS
		/lab/src/scripts/lab/kbuild -s run-command \
			KBUILD_RUN_COMMAND="/lab/linux/scripts/package/install-extmod-build \$work/headers"
		cp /lab/kernel/.config headers
		export KSRC=\$work/no-source
		build "\$work/headers" 77
		grep 'has no Rust metadata, and there is no .*/no-source' log

		mkdir -p headers/rust
		(cd /lab/kernel && find rust -name '*.rmeta' -o -name '*.rlib' -o -name '*.so' |
			xargs cp --parents -t "\$work/headers")
		printf '#!/bin/sh\necho rustc 1.70.0\n' >old-rustc
		chmod +x old-rustc
		RUSTC=\$work/old-rustc build "\$work/headers" 77
		grep 'built with rustc .*, but this is rustc 1.70.0' log

		build "\$work/headers" 77
		grep 'has no Rust metadata' log

		(cd /lab/kernel && cp --parents -t "\$work/headers" rust/kernel/generated_*.rs)
		build "\$work/headers"
		grep 'leaving out rpcrdma: it needs the private headers' log
		grep -caF rs_verbs_post_send "\$built"/*/module/rdma_trace.ko
		grep -caF rs_xprtrdma_recovery "\$built"/*/module/rdma_trace.ko && exit 1
		exit 0
	END
}

# The lab's own build of the module for that kernel is not what the guest loads.
debians_kernel() {
	STOCK=7.3 scripts/lab/install
	STOCK=7.3 in_root <<-END
		$DKMS
		KCACHE=/lab/kernel/cache build "/lib/modules/\$release/build"
		grep 'leaving out' log && exit 1
		cp "\$built"/*/module/rdma_trace.ko* /lab/out/share/dkms-module
	END
	in_guest STOCK=7.3 WITHOUT=module,tools <<-'END'
		set -eux
		modprobe -a ib_core rpcrdma
		xz -dcf /lab/share/dkms-module >rdma_trace.ko
		insmod rdma_trace.ko
		echo 1 >/sys/kernel/tracing/events/rs_rpcrdma/enable
		grep '^rpcrdma .* attached' /sys/kernel/debug/rdma_trace/hooks
	END
}

installed() { in_guest WITHOUT=module,tools "$@" <tools/testing/packages/own_kernel.sh; }

rm -f "$(scripts/lab/run --where)/share/dkms.tar"
check "make deb builds the packages" make -s deb
if [[ ${1:-} == in-guest ]]; then
	check "the packages compile the module in a clean guest, and trace a recovery" installed TIMEOUT=3000
else
	check "DKMS builds every source against a full kernel tree" full_tree
	check "DKMS says what a kernel lacks, and builds the sources that it can" lacking
	check "DKMS builds every source for Debian's 7.3, which loads the module" debians_kernel
	check "the packages install in a clean guest, trace a recovery, and go away again" installed
fi
