#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The systemd unit, the alert rules and the dashboard, with Debian's kernel, systemd and Prometheus.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

scripts/lab/install prometheus systemd || exit

is_hardened() {
	scripts/lab/run systemd-analyze security --offline=true --threshold=40 packaging/fleet/rdma-trace.service
}

check "promtool accepts the rules" scripts/lab/run promtool check rules --lint-fatal packaging/fleet/alerts.yml
check "systemd rates the unit's exposure at 4.0 or less" is_hardened
check "alerts fire and clear for loss, a hang and an outage, and every query returns data" \
	in_guest STOCK=6.12 WITHOUT= <tools/testing/fleet.sh
