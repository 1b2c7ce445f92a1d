# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the host side of the lab shares: the cache, messages, locks and the way into the root.

LAB=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
CHECKOUT=$(realpath "$LAB/../..")
CACHE=$(realpath -m "${LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rdma-trace}")
ROOT=$CACHE/root
OUT=$CACHE/out-$(printf %s "$CHECKOUT" | sha256sum | cut -c1-12)

# The make variables that choose what the lab builds and boots.
SETTINGS=(LINUX KDIR FLAVOUR STOCK PEER TIMEOUT ICOUNT CPUS MEMORY APPEND WITHOUT ACCEL)
PROXIES=(http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY NO_PROXY)

say() { printf 'lab: %s\n' "$*" >&2; }
die() { say "$@"; exit 1; }
digest() { sha256sum | cut -c1-16; }

# Prints NAME=value for each of the named variables that is set.
assignments() {
	local name
	for name; do
		[[ -z ${!name:-} ]] || printf '%s=%s\n' "$name" "${!name}"
	done
}

need_tool() {
	command -v "$1" >/dev/null || die "$1 is missing: apt-get install $2"
}

# need_space GIB WHAT
need_space() {
	local free
	free=$(df --output=avail -BM "$CACHE" | tail -n 1 | tr -dc 0-9)
	((free >= $1 * 1024)) ||
		die "$2 needs $1 GiB in $CACHE, which has $free MiB: free some, or set LAB_CACHE=dir"
}

# Runs the calling script again under sudo unless it is root already.
become_root() {
	if ((EUID != 0)); then
		local why="to install mmdebstrap, unpack Debian in $CACHE, and mount and chroot there"
		local keep
		command -v sudo >/dev/null || die "root is needed $why: run this as root"
		say "using sudo $why"
		mapfile -t keep < <(assignments "${SETTINGS[@]}" "${PROXIES[@]}")
		mkdir -p "$CACHE"
		exec sudo env "${keep[@]}" LAB_CACHE="$CACHE" CARGO_HOME="${CARGO_HOME:-$HOME/.cargo}" \
			"$0" "$@"
	fi
	need_tool unshare util-linux
	need_tool flock util-linux
	need_tool chroot coreutils
	mkdir -p "$OUT/share" "$CACHE/cargo" || die "cannot write to $CACHE: set LAB_CACHE=dir"
	unshare --mount true 2>/dev/null ||
		die "cannot make a mount namespace: in a container, grant CAP_SYS_ADMIN"
}

# locked FILE WHAT COMMAND...: runs COMMAND once nobody else holds FILE.
locked() {
	local file=$1 what=$2 fd
	shift 2
	exec {fd}>>"$file"
	flock -n "$fd" || { say "waiting for $what"; flock "$fd"; }
	"$@"
	exec {fd}>&-
}

# A kernel build or a guest takes the whole machine, so they take turns.
exclusively() { locked "$CACHE/machine.lock" "another kernel build or guest" "$@"; }

# step TITLE LOG COMMAND...: runs a long command into LOG, and says how it is doing.
step() {
	local title=$1 log=$2 start=$SECONDS ticker status=0
	shift 2
	say "$title (log: $log)"
	: >"$log"
	(
		for ((tick = 1; ; tick++)); do
			sleep 1
			kill -0 $$ 2>/dev/null || exit
			((tick % 30)) || say "  $((SECONDS - start)) s: $(tail -n 1 "$log" | cut -c1-70)"
		done
	) >/dev/null &
	ticker=$!
	"$@" >"$log" 2>&1 || status=$?
	kill "$ticker" 2>/dev/null || true
	((status)) || return 0
	! grep -q 'No space left on device' "$log" ||
		die "the disk of $CACHE is full: free some space and run this again to resume"
	tail -n 20 "$log" >&2
	die "failed: $title (log: $log)"
}

# in_root COMMAND...: runs COMMAND in the Debian root, with the checkout as /lab/src, its build
# products as /lab/out and, once one is chosen, the kernel as /lab/linux and /lab/kernel.
# Modules are built against $KERNEL_TREE.
in_root() {
	local keep
	mapfile -t keep < <(assignments TERM CI FLAVOUR STOCK KERNEL_NAME KERNEL_TREE GUEST "${PROXIES[@]}")
	unshare --mount "$LAB/enter" "$ROOT" \
		"src=$CHECKOUT" "out=$OUT" "cargo=$CACHE/cargo" \
		${SOURCE:+"linux=$SOURCE"} ${KERNEL:+"kernel=$KERNEL"} -- "${keep[@]}" "$@"
}

# shellcheck source=scripts/lab/root.sh
. "$LAB/root.sh"
# shellcheck source=scripts/lab/kernel.sh
. "$LAB/kernel.sh"
# shellcheck source=scripts/lab/stock.sh
. "$LAB/stock.sh"
