#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What `make demo`, `make vm` and `make KDIR=` promise, faults included.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# refused MESSAGE COMMAND...
refused() {
	! "${@:2}" >"$work/out" 2>"$work/err" || fail "it succeeded"
	grep -F -- "$1" "$work/err" || fail "no '$1' in: $(cat "$work/err")"
}

# vm SCRIPT-TEXT [SETTING=value]...
vm() {
	echo "$1" >"$work/a script"
	make -s vm SCRIPT="$work/a script" WITHOUT=tools,module "${@:2}"
}

failing_script() {
	refused 'to stderr' vm 'echo one; echo to stderr >/dev/stderr; sleep 99 & printf two; exit 3'
	[[ $(<"$work/out") == $'one\ntwo' ]] || fail "stdout was: $(<"$work/out")"
}

kernel_without_rust() {
	mkdir -p "$work/kernel/include/config"
	echo CONFIG_MODULES=y >"$work/kernel/include/config/auto.conf"
	refused 'lacks CONFIG_RUST: enable it' make -s KDIR="$work/kernel"
}

full_disk() {
	mkdir "$work/small"
	# shellcheck disable=SC2016 # for the inner shell
	refused 'free some, or set LAB_CACHE' unshare --map-root-user --mount sh -c \
		'mount -t tmpfs -o size=1M small "$0" && LAB_CACHE=$0 scripts/lab/run true' "$work/small"
}

# breakpoint BYTES MESSAGE
breakpoint() {
	printf '%s\n' 'Oops: int3: 0000 [#1] SMP' "Code: 48 89 $1 41 54" >"$work/log"
	! scripts/lab/check-log "$work/log" >"$work/out" || fail "it passed"
	grep "^check-log: .*$2" "$work/out"
}

demo() {
	WITHOUT=tools,module scripts/lab/vm scripts/lab/guest/demo | tee "$work/out"
	grep -q ' rs_xprtrdma_recover_mr: mr=' "$work/out"
	grep -q ' rs_xprtrdma_recovery: addr=' "$work/out"
}

check "the demo shows the MRs that a server's restart costs" demo
check "a script's failure fails, and stdout has only its output" failing_script
check "a warning in the kernel's log fails" \
	refused 'reported a fault' vm 'echo "<4>WARNING: made up by a check" >/dev/kmsg'
check "a jump into freed text is named" breakpoint 'cc cc <cc> cc' 'text that was freed'
check "a breakpoint that is gone is the emulator's" breakpoint 'e5 66 <90> 55' 'stale translation'
check "a script that hangs fails" refused 'still running after 15 s' vm 'sleep 999' TIMEOUT=15
check "a missing script is named" refused 'cannot read the script' make -s vm SCRIPT="$work/none"
check "a kernel without Rust is named" kernel_without_rust
check "a full disk is named" full_disk
