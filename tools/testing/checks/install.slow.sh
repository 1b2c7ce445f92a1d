#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# make install, cargo install, and the check on the licences of what they install.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"
in_lab

work=$(mktemp -d)
trap 'rm -rf "$work" /var/cache/rdma-trace' EXIT
# Root preloads an installed library only if every user can read it.
chmod 755 "$work"

# preloads COMMAND: prints the tracer that is mapped in a program that COMMAND runs.
preloads() {
	HOME=$work/home "$1" run -- cat /proc/self/maps | awk '/librdma_trace_verbs/ { print $NF; exit }'
}

make_install() {
	local prefix=$work/root/opt/trace file
	# The tools' build directory is the lab's, so only the module is compiled again.
	make -s -j"$(nproc)" KDIR=/lab/kernel O="/lab/out/$KERNEL_NAME/install" DESTDIR="$work/root" \
		PREFIX=/opt/trace install
	[[ $(modinfo -F name "$work"/root/lib/modules/*/updates/rdma_trace.ko) == rdma_trace ]]
	grep -q '^\.TH rdma-trace' "$prefix/share/man/man1/rdma-trace.1"
	for file in bash-completion/completions/rdma-trace zsh/site-functions/_rdma-trace \
		fish/vendor_completions.d/rdma-trace.fish; do
		grep -q print-library "$prefix/share/$file"
	done
	[[ $(preloads "$prefix/bin/rdma-trace") == "$prefix/lib/rdma-trace/librdma_trace_verbs.so" ]]
}

# without_headers COMMAND...: as on a host that has only Rust and a C compiler.
without_headers() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount bash -ec '
		for dir in /usr/include/{infiniband,rdma,*/lttng}; do mount -t tmpfs hidden "$dir"; done
		for file in /usr/bin/{bindgen,clang,pkgconf,make} /usr/include/zstd.h /usr/lib/*/libzstd.a; do
			mount --bind /dev/null "$file"
		done
		exec env -u ZSTD_SYS_USE_PKG_CONFIG "$@"' bash "$@"
}

# The clone is gone by the time the command runs.
cargo_install() {
	local repository=$work/repository
	mkdir "$repository"
	tar -c --exclude={.git,target,dist} . | tar -x -C "$repository"
	git -C "$repository" init -q
	git -C "$repository" add -A
	git -C "$repository" -c user.name=test -c user.email=test commit -qm snapshot
	# In the lab's target directory, cargo would take the checkout's products for the clone's.
	CARGO_TARGET_DIR=$work/target \
		without_headers cargo install --quiet --locked --git "file://$repository" --root "$work/cargo" rdma-trace
	rm -rf "$repository" "$CARGO_HOME"/git/{db,checkouts}/repository-*
	[[ $(preloads "$work/cargo/bin/rdma-trace") == /var/cache/rdma-trace/* ]]
	! readelf -d "$work/cargo/bin/rdma-trace" | grep -E 'libzstd|libibverbs|liblttng'
}

# judged EXPRESSION: the check's status for a dependency with that licence.
judged() {
	jq --arg licence "$1" '(.packages[] | select(.name == "libc")).license = $licence' \
		"$work/metadata" >"$work/changed"
	tools/check-licenses "$work/changed" >&2 && echo fits || echo refused
}

licences() {
	local licence
	tools/check-licenses
	cargo metadata --manifest-path tools/Cargo.toml --locked --format-version 1 \
		--filter-platform "$(rustc -vV | sed -n 's/^host: //p')" >"$work/metadata"
	for licence in MIT/Apache-2.0 '(MIT OR Apache-2.0) AND Unicode-3.0'; do
		[[ $(judged "$licence") == fits ]] || fail "$licence was refused"
	done
	for licence in Apache-2.0 GPL-3.0-only 'MIT AND Apache-2.0' '(MIT' ''; do
		[[ $(judged "$licence") == refused ]] || fail "'$licence' was accepted"
	done
}

check "make install honours DESTDIR and PREFIX, and run uses the installed library" make_install
check "cargo install --git needs only Rust and a C compiler, and its command carries the tracer" cargo_install
check "the dependencies' licences fit, and one that does not is refused" licences
