# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# description: a pair of programs that works, on another device of the near host

bystander_setup() { soft_device rxe; }

bystander_begin() {
	local pair=(ibv_rc_pingpong --ib-dev soft0 --gid-idx 1 --events --iters 300 --port 18600)
	while :; do
		rdma-trace run -- "${pair[@]}" &
		within 5000 bystander_listens
		rdma-trace run -- "${pair[@]}" 127.0.0.1
		wait
		[[ ! -e bystander.stop ]] || break
		nap 300
	done >bystander.out 2>&1 &
	BYSTANDER_PID=$!
}

bystander_listens() { has_text /proc/net/tcp ':48A8 00000000:0000 0A'; }

bystander_end() {
	: >bystander.stop
	within 10000 has_ended "$BYSTANDER_PID"
}
