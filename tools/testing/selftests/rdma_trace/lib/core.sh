# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Assertions, waiting and cleanup.

# shellcheck disable=SC2034 # the tests use it
AS_USER=(setpriv --reuid=65534 --regid=65534 --clear-groups)

fail() { echo "FAIL: $*" >&2; exit 1; }

skip() { echo "$*"; exit 4; }

# Shown in the report even when the test passes.
note() { echo "note: $*"; }

# kernel_has FEATURE: one that a distribution's kernel may lack.
kernel_has() {
	case $1 in
	user_events) [[ -e $TRACEFS/user_events_data ]] ;;
	fail_sunrpc) modprobe sunrpc && [[ -d $DEBUGFS/$1 ]] ;;
	*) [[ -d $DEBUGFS/$1 ]] ;;
	esac
}

# require PROGRAM | module:NAME | kernel:FEATURE
require() {
	case $1 in
	module:rdma_rxe) [[ -n ${ON_OWN_DEVICE:-} ]] || modinfo -n rdma_rxe ;;
	module:*) modinfo -n "${1#*:}" ;;
	kernel:*) kernel_has "${1#*:}" ;;
	*) command -v "$1" ;;
	esac >/dev/null 2>&1 || skip "needs $1"
}

# assert_eq ACTUAL EXPECTED WHAT
assert_eq() { [[ $1 == "$2" ]] || fail "${3:-value}: got '$1', expected '$2'"; }

# assert_ge ACTUAL LEAST WHAT
assert_ge() { [[ $1 -ge $2 ]] || fail "${3:-value}: got '$1', expected at least $2"; }

# assert_le ACTUAL MOST WHAT
assert_le() { [[ -n $1 && $1 -le $2 ]] || fail "${3:-value}: got '$1', expected at most $2"; }

# assert_grep REGEX FILE
assert_grep() { grep -qE -- "$1" "$2" || fail "no line matches '$1' in $2: $(head -n 20 "$2")"; }

# refute_grep REGEX FILE
refute_grep() { ! grep -E -m 5 -- "$1" "$2" || fail "unexpected '$1' in $2"; }

# assert_same ACTUAL EXPECTED: the two files are equal, and not empty.
assert_same() {
	[[ -s $2 ]] || fail "$2 is empty, so comparing with it shows nothing"
	diff -u "$2" "$1" || fail "$1 differs from $2"
}

# refute COMMAND...: bash's "!" would not end the test.
refute() { ! "$@" || fail "should have failed: $*"; }

# wait_for SECONDS COMMAND...
wait_for() {
	local end=$((SECONDS + $1 * ${SLOWDOWN:-1}))
	shift
	until "$@"; do
		((SECONDS <= end)) || fail "gave up waiting for: $*"
		sleep 0.1
	done
}

DEFERRED=()

# defer COMMAND...: runs it when the test ends, last first, however the test ends.
defer() { DEFERRED=("$(printf '%q ' "$@")" "${DEFERRED[@]}"); }

# spawn COMMAND...: runs it in the background, as $!, until the test ends at the latest.
spawn() {
	"$@" &
	defer stop_process $!
}

stop_process() { kill "$1" && wait "$1"; }

end_test() {
	local status=$? command
	set +e
	trap - ERR
	cd /
	for command in "${DEFERRED[@]}"; do
		eval "$command"
	done >/dev/null 2>&1
	exit "$status"
}

# Moves to a scratch directory and arms the cleanup. Benchmarks and the demo call it too.
begin_test() {
	trap end_test EXIT
	trap 'exit 124' TERM INT
	trap '((BASH_SUBSHELL)) || echo "FAIL: ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
	cd "$(mktemp -d)" || exit
	defer rm -rf --one-file-system "$PWD"
}

# run_cases CASE...: each is a function, or FUNCTION:ARGUMENT. It prints TAP.
run_cases() {
	local case
	for case; do
		(
			set -eE
			# shellcheck disable=SC2034 # the library reads it
			DEFERRED=()
			begin_test
			"${case%%:*}" "${case#*:}"
		) 2>&1 | sed 's/^/# /'
		((PIPESTATUS[0] == 0)) || printf 'not '
		echo "ok - $case"
	done
}
