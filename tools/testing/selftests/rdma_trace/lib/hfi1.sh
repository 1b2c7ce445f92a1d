# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Omni-Path without hardware: the real hfi1.ko on the adapters of test_modules/hfi1.
# A QP is written ADAPTER:NUMBER, where the adapter is 0 (standin0) or 1 (standin1).

HFI1_CAP_TID_RDMA=$((1 << 5))
HFI1_CAP_OPFN=$((1 << 16))

# What follows hfi1_ in the name of each event that has a twin.
# shellcheck disable=SC2034 # the tests use it
HFI1_TWINS=(
	opfn_state_{conn_request,sched_conn_request,conn_response,conn_reply,conn_error}
	opfn_data_conn_{request,response,reply} opfn_param msg_opfn_conn_{request,error}
	exp_tid_{reg,unreg,inval} put_tid
)

# hfi1_cap BITS on|off: the driver takes any change, as no real adapter has locked its mask.
hfi1_cap() {
	local file=/sys/module/hfi1/parameters/cap_mask mask
	mask=$(<"$file")
	if [[ $2 == on ]]; then
		echo $((mask | $1)) >"$file"
	else
		echo $((mask & ~$1)) >"$file"
	fi
}

# Loads hfi1, with OPFN and TID RDMA on, and the two adapters.
hfi1_standin() {
	modprobe hfi1
	defer rmmod hfi1 rdmavt
	hfi1_cap $((HFI1_CAP_TID_RDMA | HFI1_CAP_OPFN)) on
	load_module hfi1_standin
}

# opfn_setup [PARAMETER...]: the adapters, and rs_hfi1_opfn_result in a new instance.
# shellcheck disable=SC2120 # rdma_trace's parameters are optional
opfn_setup() {
	hfi1_standin
	load_module rdma_trace "$@"
	new_instance
	enable_events rs_hfi1_opfn_result
}

# qp COMMAND QP [ARGUMENT...]: test_modules/hfi1/qp.c lists the commands.
qp() { echo "$*" >"$DEBUGFS/hfi1_standin/control" || fail "the stand-in refused: $*"; }

# qp_ready QP [MTU [TIMEOUT]]: makes a QP and moves it to RTS.
qp_ready() {
	qp create "$1" "${2:-4096}" "${3:-14}"
	qp rts "$1"
}

# opfn_exchange REQUESTER RESPONDER: carries the posted request over, and its response back.
opfn_exchange() {
	qp send "$1" "$2"
	qp answer "$2" "$1"
}

# opfn_negotiate REQUESTER RESPONDER: from the first packet that the requester receives.
opfn_negotiate() {
	qp packet "$1"
	opfn_exchange "$1" "$2"
}

# QP 17 of standin0 and QP 34 of standin1 agree, with the timeouts 14 and 18.
opfn_mismatch() {
	qp_ready 0:17 4096 14
	qp_ready 1:34 4096 18
	opfn_negotiate 0:17 1:34
}

# QP 18 of standin0 negotiates with QP 35 of standin1, whose MTU is too small for TID RDMA.
opfn_wrong_mtu() {
	qp_ready 0:18
	qp_ready 1:35 2048
	opfn_negotiate 0:18 1:35
}

# expected_tids free|unmap|close PAGES: see progs/hfi1_tids.c.
expected_tids() { hfi1_tids "$DEBUGFS/hfi1_standin/context" "$@"; }

# assert_results [RESULT...]: these are the rs_hfi1_opfn_result events since the last call. Each is
# "QP ROLE OUTCOME", then those of capcode, differs, unconfigured and error that are not as usual.
assert_results() {
	assert_eq "$(sed -nE '/ rs_hfi1_opfn_result: /{
		s/.*: dev=standin([01]) qpn=([0-9]+) role=(\w+)( capcode=\w+) outcome=(\w+) duration_ns=[0-9]+/\1:\2 \3 \5\4/
		s/ (capcode=1|differs=none|unconfigured=none|error=0)\>//g
		p
	}' "$TRACE/trace")" "$(printf '%s\n' "$@")" "results at line ${BASH_LINENO[0]}"
	clear_trace
}

# event_layout SYSTEM/EVENT...: for each its fields, the text of its print format, and the fields
# that it prints. Rust has no name for dma_addr_t, which is a u64 wherever hfi1 runs.
event_layout() {
	local formats=("${@/#/$TRACEFS/events/}")
	awk '
		/field:/ { sub(/field:dma_addr_t /, "field:u64 "); print }
		/^print fmt: / {
			split($0, quoted, "\"")
			print quoted[2]
			for (; match($0, /(REC->|__get_str\()[a-z_]+/); $0 = substr($0, RSTART + RLENGTH))
				print substr($0, RSTART, RLENGTH)
		}' "${formats[@]/%//format}"
}

# assert_twins EVENT...: in the buffer, each has fired, and rs_EVENT as often and with the same
# text and fields. The driver has no name for the type of TID 2.
assert_twins() {
	local view event text any
	printf -v any '%s|' "$@"
	for view in 0 1; do
		echo "$view" >"$TRACE/options/fields"
		save_trace twins
		text=$(<twins)
		for event; do
			[[ $text == *" $event: "* ]] || fail "$event did not fire"
		done
		sed -nE "s/^[0-9.]+ ((${any%|}): )/\1/; T; s/ type 0x2 / type INVALID_FLUSH /; p" twins >want
		sed -nE "s/^[0-9.]+ rs_((${any%|}): )/\1/p" twins >got
		assert_same got want
	done
	echo 0 >"$TRACE/options/fields"
}
