#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What make refuses at once, given headers with no Rust metadata. stock_module.slow.sh has the rest.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"
in_lab

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Small parts of the lab's kernel, as a distribution's headers and its source.
lay_out() {
	rm -rf "${work:?}"/*
	mkdir "$work"/{headers,linux,bin}
	(cd "$KERNEL_TREE" && cp --parents -t "$work/headers" .config Module.symvers include/config/auto.conf \
		include/generated/{utsrelease.h,uapi/linux/version.h})
	cd /lab/linux
	cp --parents -t "$work/headers" Makefile include/rdma/ib_verbs.h
	cp --parents -t "$work/linux" Makefile include/rdma/ib_verbs.h rust/kernel/lib.rs
	cd "$work"
}

# refused REGEX [MAKE-ARGUMENT...]
refused() {
	! make -s -C "$TOP" KDIR="$work/headers" O="$work/out" KCACHE="$work/cache" KSRC="$work/linux" "${@:2}" \
		2>"$work/errors" || fail "it succeeded"
	grep -E -- "$1" "$work/errors" || fail "no '$1' in: $(<"$work/errors")"
}

# program NAME VERSION-TEXT
program() { install <(printf '#!/bin/sh\necho "%s"\n' "$2") "bin/$1"; }

wrong_source() {
	lay_out
	refused 'no Rust metadata, and there is no /none to make it from: apt install linux-source-7\.' KSRC=/none
	refused 'cannot unpack .*/.config' KSRC="$work/headers/.config"
	refused 'is not the full source' KSRC="$work/headers"
	echo '#define PATCHED' >>linux/include/rdma/ib_verbs.h
	refused "the source's include/rdma/ib_verbs.h is not the kernel's"
	sed -i 's/^SUBLEVEL = .*/SUBLEVEL = 999/' linux/Makefile
	tar -czf linux.tar.gz linux
	refused 'the source is Linux [0-9.]+\.999, but the kernel is 7\.' KSRC="$work/linux.tar.gz"
}

wrong_compiler() {
	lay_out
	program rustc "$(rustc --version | sed 's/) .*/)/') (another build)"
	refused 'built with rustc .*, but this is rustc .*another build' RUSTC="$work/bin/rustc"
	refused '/none is missing: install rustc 1' RUSTC=/none
	program bindgen 'bindgen 0.1.0'
	refused 'built with bindgen .*, but this is bindgen 0.1.0' BINDGEN="$work/bin/bindgen"
}

rustup_first() {
	lay_out
	program rustc 'rustc 1.99.0'
	[[ $(PATH=$work/bin:$PATH "$TOP/scripts/check-kernel" headers) == 'RUSTC=/usr/bin/rustc '* ]]
}

old_kernel() {
	lay_out
	echo "#define LINUX_VERSION_CODE $((6 << 16 | 12 << 8 | 48))" >headers/include/generated/uapi/linux/version.h
	refused 'is Linux 6.12, and 7.2 is needed.*works without the module'
}

check "a source that is missing, or is not the kernel's, is named" wrong_source
check "a compiler that is not the kernel's is named" wrong_compiler
check "the distribution's rustc is used where another is first on PATH" rustup_first
check "a kernel that is too old is named" old_kernel
