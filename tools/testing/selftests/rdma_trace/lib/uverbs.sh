# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the tests use the constants
# The verbs tracer's two sinks. Both are read into lines of the form "EVENT field=value... tid=N",
# with ids, keys, addresses and flags in hexadecimal, so that they can be compared.

# Fields that do not apply: of 32 bits, of 64, and the same in hexadecimal.
NONE=4294967295
NONE64=18446744073709551615
NO_KEY=0xffffffff
NO_ADDR=0xffffffffffffffff

# What the tests that can run on any device use.
DEVICE=${UVERBS_DEVICE:-soft0} GID=${UVERBS_GID_INDEX:-1}

# What runs the lttng commands, if not root itself.
LTTNG_AS=()

lttng_do() { "${LTTNG_AS[@]}" lttng --no-sessiond --quiet "$@"; }

start_sessiond() {
	spawn "${LTTNG_AS[@]}" lttng-sessiond --no-kernel --quiet
	wait_for 60 lttng_do list 2>/dev/null
}

# start_lttng [ARGUMENT...]: a session, with the arguments for enable-event.
# shellcheck disable=SC2120 # they are optional
start_lttng() {
	lttng_do create --output="$PWD/lttng" selftest
	lttng_do add-context --userspace --type=vtid
	lttng_do enable-event --userspace "${@:-rdma_verbs:*}"
	lttng_do start
}

# save_lttng FILE: ends the session.
save_lttng() {
	lttng_do destroy
	babeltrace2 lttng 2>lttng.errors | sed -E '
		s/^.* rdma_verbs:([a-z_]+): .*vtid = ([0-9]+) \}, \{ (.*) \}$/\1 \3 tid=\2/
		s/ = /=/g; s/[",]//g; s/0x[0-9A-F]+/\L&/g' >"$1"
	refute_grep . lttng.errors
	rm -r lttng
}

# Defines the user events, and gives the test an instance.
define_user_events() {
	rdma-trace run --register
	defer rdma-trace run --unregister
	new_instance
}

# save_user_events FILE: the kernel writes a field as "0x10 (16)", or a byte as "'A'(65)".
save_user_events() {
	save_trace /dev/null
	LC_ALL=C sed -nE "
		s/^.*-([0-9]+) +\[[0-9]{3}\] .* rdma_verbs_([a-z_]+): +(.*)$/\2 \3 tid=\1/; T
		s/(wr_id|send_flags|vendor_err|[lr]key|addr|mask|access)=(0x[0-9a-f]+) \([-0-9]+\)/\1=\2/g
		s/=0xffffffff \(-1\)/=$NONE/g; s/=$NO_ADDR \(-1\)/=$NONE64/g
		s/=(0x[0-9a-f]+ |'.')?\(([-0-9]+)\)/=\2/g; p" "$TRACE/trace" |
		awk '$1 == "poll_cq" { $6 = sprintf("wc_flags=0x%x", substr($6, 10)) } 1' >"$1"
	clear_trace
}

uses_user_events() { [[ -z ${ON_OWN_DEVICE:-} ]] && kernel_has user_events; }

# A soft device, with LTTng on, and user_events where the kernel has that. The session daemon may
# take its time on a loaded machine.
trace_verbs() {
	export LTTNG_UST_REGISTER_TIMEOUT=-1
	[[ -z ${ON_OWN_DEVICE:-} ]] || export LTTNG_HOME=$PWD
	soft_device
	start_sessiond
	start_lttng
	uses_user_events || return 0
	define_user_events
	enable_events 'user_events:*'
}

# assert_sinks_agree FILE FILE: threads may appear in another order.
assert_sinks_agree() {
	[[ -s $1 ]] || fail "there are no events"
	diff <(sort "$1") <(sort "$2") >difference || fail "the sinks differ: $(grep -m 5 '^<' difference
		grep -m 5 '^>' difference)"
}

# Ends the session, checks that both sinks have the same events, and leaves them in "events".
collect_verbs() {
	save_lttng events.lttng
	if uses_user_events; then
		save_user_events events
		assert_sinks_agree events events.lttng
	else
		cp events.lttng events
	fi
}

# run_verbs NAME PROGRAM...: traces it into NAME.out. It must succeed, and the tracer must not complain.
run_verbs() {
	rdma-trace run -- "${@:2}" >"$1.out" 2>"$1.err" || fail "${*:2}: $(cat "$1.out" "$1.err")"
	refute_grep 'rdma-trace|ld\.so|lttng' "$1.err"
}

# use_pair NAME: sets $LQPN and $RQPN from what the program printed.
use_pair() { LQPN=$(values lqpn <"$1.out") RQPN=$(values rqpn <"$1.out"); }

# verbs_events EVENT [FIELD=VALUE]...: the events that have all those values.
verbs_events() {
	awk -v wanted="$*" 'BEGIN { n = split(wanted, word) }
		$1 == word[1] { for (i = 2; i <= n; i++) if (!index($0 " ", " " word[i] " ")) next; print }
	' events
}

# assert_verbs COUNT EVENT [FIELD=VALUE]...
assert_verbs() {
	local found
	found=$(verbs_events "${@:2}" | wc -l)
	((found == $1)) || fail "$found events match '${*:2}', not $1, among:"$'\n'"$(grep -m 30 "^$2" events)"
}

# assert_pair_events <<<LINES: the data path's events of $LQPN and $RQPN, in order, without what
# varies.
assert_pair_events() {
	cat >expected
	grep -E "^(post|poll|complete).* (lqpn|rqn)=($LQPN|$RQPN) " events |
		sed -E 's/ (dev_name=soft0|(tid|lat_ns|rkey|remote_addr)=[0-9a-fx]+)//g' >actual
	assert_same actual expected
}

# run_both NAME PROGRAM...: a server, and its client on this host, both traced.
run_both() {
	# shellcheck disable=SC2016 # for the inner shell
	local with_pid=(sh -c 'echo $$ >"$0.pid" && exec "$@"')
	spawn run_verbs "$1.server" "${with_pid[@]}" "$1.server" "${@:2}"
	local server=$!
	wait_for 60 tcp_listening 18515
	run_verbs "$1" "${with_pid[@]}" "$1" "${@:2}" 127.0.0.1
	wait "$server"
}

# use_run NAME: leaves in "events" only those of one end of run_both, as some drivers use a QP's number again.
use_run() {
	[[ -e events.all ]] || mv events events.all
	grep -E " tid=$(<"$1.pid")( |$)" events.all >events
}
