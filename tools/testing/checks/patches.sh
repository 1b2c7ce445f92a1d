#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# `make patches`, as far as it can be checked without building a kernel.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"
in_lab

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git() { command git -C "$work/linux" -c user.name=rdma-trace -c user.email=rdma-trace@example.org "$@"; }

# On a copy of just the files that the series changes.
applies() {
	make -s KDIR=/lab/linux O="$work" patches
	mkdir "$work/linux"
	sed -n 's|^--- a/||p' "$work"/patches/*.patch | sort -u |
		rsync -a --ignore-missing-args --files-from=- /lab/linux "$work/linux"
	git init --quiet
	git add --all --force
	git commit --quiet --message base
	git am --whitespace=error "$work"/patches/*.patch
	! git log | grep Signed-off-by
}

# The last patch lists the module's files in MAINTAINERS. Trace macros define whole functions. The
# selftests are mostly bash, and scripts/lint checks their C.
checkpatch() {
	local macros=COMPLEX_MACRO,MULTISTATEMENT_MACRO_USE_DO_WHILE,TRAILING_SEMICOLON,MACRO_WITH_FLOW_CONTROL
	local check=(/lab/linux/scripts/checkpatch.pl --no-tree --no-signoff --quiet --terse --show-types)
	cd "$work/patches"
	"${check[@]}" 00{0?,10,20}-*.patch
	"${check[@]}" --ignore "FILE_PATH_CHANGES,$macros" 001[1-79]-*.patch
	"${check[@]}" --ignore "FILE_PATH_CHANGES,$macros,REPEATED_WORD,TYPO_SPELLING" --max-line-length=160 0018-*.patch
}

whole_module() {
	local in_series=$work/linux/drivers/infiniband/trace
	diff -r rust/rdma_trace "$in_series/rust/rdma_trace"
	diff -r include "$in_series/include"
	! grep sources_left_out "$in_series/Kbuild"
}

# Patches 7 to 9 each add to the macro. Before them it has no trace of what they add.
stages() {
	local commit
	for commit in $(git rev-list --skip=11 --max-count=4 HEAD); do
		git checkout --quiet "$commit"
		rustc --edition 2021 -D warnings --emit=metadata --crate-type proc-macro -L "$KERNEL_TREE/rust/host" \
			--extern={proc_macro,proc_macro2,quote,syn} -o "$work/macros.rmeta" \
			"$work/linux/rust/trace_events/macros/lib.rs"
	done
	! git grep -iE 'patch: |watcher|probe\(|imported|extern system' -- rust/trace_events include scripts \
		Documentation/trace/rust-trace-events.rst
}

refuses_other_trees() {
	! make -s KDIR="$TOP" O="$work/none" patches 2>"$work/error" || fail "it succeeded"
	grep -F 'is no full source tree of Linux 7.3' "$work/error"
}

check "make patches writes an unsigned series that git am applies" applies
check "each patch passes checkpatch" checkpatch
check "the series ends with the whole module" whole_module
check "the macro compiles with no warning as each patch leaves it" stages
check "a folder that is no kernel is refused" refuses_other_trees
