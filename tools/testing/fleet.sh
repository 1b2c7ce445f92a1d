#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# In a guest: systemd runs our unit, and Prometheus scrapes it on loopback through four faults.
set -eEuo pipefail

# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
begin_test
FLEET=/usr/local/share/rdma-trace API=http://127.0.0.1:9090
/lab/src/packaging/install-tools "$(dirname "$(command -v rdma-trace)")/.." /usr/local

cat >prometheus.yml <<END
global: {scrape_interval: 2s, evaluation_interval: 2s}
rule_files: [$FLEET/alerts.yml]
scrape_configs: [{job_name: rdma, static_configs: [{targets: ["127.0.0.1:9749"]}]}]
END
spawn prometheus --web.listen-address="${API#*//}" --config.file=prometheus.yml \
	--storage.tsdb.path=data 2>prometheus.log
nfs_over_wire mnt
impair

# systemd must be process 1, so it gets a namespace, in which it starts nothing but our unit.
mkdir -p /etc/systemd/system/rdma-trace.service.d
printf '%s\n' '[Unit]' DefaultDependencies=no '[Service]' "StandardError=append:$PWD/unit.err" \
	>/etc/systemd/system/rdma-trace.service.d/test.conf
echo 'ARGS=--min-interval 1 --record-for 3' >/etc/default/rdma-trace
: >unit.err
container=lab unshare --pid --fork --kill-child --mount-proc /usr/lib/systemd/systemd \
	--unit=rdma-trace.service --log-target=console >systemd.log 2>&1 &
defer kill -KILL $!
wait_for 60 grep -q ' serving ' unit.err
spawn nfs_trickle mnt

# ask PATH [NAME=VALUE]...: Prometheus's answer.
ask() {
	local query
	query=$(jq -rn '$ARGS.positional | map(capture("(?<name>[^=]+)=(?<value>.*)") | "\(.name)=\(.value | @uri)") | join("&")' \
		--args "${@:2}")
	busybox wget -qO- "$API/api/v1/$1?$query" 2>/dev/null
}

has_data() { ask query "query=$1" | jq -e '.data.result != []' >/dev/null; }
fires() { has_data "ALERTS{alertname=\"$1\",alertstate=\"${2:-firing}\"}"; }
is_clear() { ask query "query=ALERTS{alertname=\"$1\"}" | jq -e '.data.result == []' >/dev/null; }
slowly() { "$@" || { sleep 1 && false; }; }

explain() { [[ -e $1/passed ]] || { tail -n 8 "$1"/{prometheus.log,systemd.log,unit.err} && ask targets; } >&3; }
exec 3>&2
defer explain "$PWD"
wait_for 20 metric_reaches unit 'operations_total{kind="nfs"' 1
scrape unit | promtool check metrics
wait_for 90 slowly has_data 'rate(rdma_trace_operations_total{kind="nfs"}[1m]) > 0'
start=$(date +%s)
refute has_data ALERTS
assert_eq "$(metric unit blind_spots)" 0 "blind spots within the unit's limits"

for fault in loss:RdmaPacketLoss:firing delay:RdmaOtherFault:pending hang:RdmaStall:firing outage:RdmaOutage:firing; do
	IFS=: read -r name alert state <<<"$fault"
	"${name}_begin"
	wait_for 60 slowly fires "$alert" "$state"
	ask alerts >"$name.json"
	"${name}_end"
	[[ $name == loss ]] || wait_for 60 slowly is_clear "$alert"
	echo "$name: $alert was $state"
done
wait_for 90 slowly is_clear RdmaPacketLoss
assert_grep 'The latest is /var/lib/rdma-trace/rdma-trace-[^"]*\.dat' outage.json
rdma-trace report --json /var/lib/rdma-trace/*-packet_loss.dat >loss.json
assert_grep '"kind":"packet_loss"' loss.json

# The panels of jobs need one, among the processes that the unit can see.
pair=(nsenter --pid --mount --target "$(pgrep -x systemd)" ib_send_lat --CPU-freq --gid-index 1 --duration 20 --margin 1)
spawn "${pair[@]}" --ib-dev wire1 >/dev/null
wait_for 20 tcp_listening 18515
"${pair[@]}" --ib-dev wire0 127.0.0.1 >/dev/null

# A rule that did not fire is asked without its threshold.
{
	ask rules | jq -r '.data.groups[].rules[].query | sub(" (>|==) [0-9]+$"; "")'
	jq -r '.panels[].targets[].expr | gsub("\\$instance"; ".*") | gsub("\\$__rate_interval"; "20s")' "$FLEET/dashboard.json"
} >queries
assert_ge "$(wc -l <queries)" 25 queries
while read -r query; do
	ask query_range "query=$query" "start=$start" "end=$(date +%s)" step=2 |
		jq -e '.data.result != []' >/dev/null || fail "no data for $query"
done <queries
echo "$(wc -l <queries) queries returned data"

kill -TERM "$(pgrep -x rdma-trace)"
wait_for 30 slowly fires RdmaTraceDown pending
assert_eq "$(our_instances)" 0 instances
touch passed
