#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Opens the page of `rdma-trace report --html` in headless Chromium.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"
in_lab

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# render RECORDING: the page reports on itself, through a script that is added at its end.
render() {
	rdma-trace report --force "tools/rdma-trace/tests/recordings/$1.dat" --html "$work/page.html"
	cat >>"$work/page.html" <<'END'
<script>
const all = selector => [...document.querySelectorAll(selector)];
const drawn = selector => all(selector).filter(element => {
	const box = element.getBoundingClientRect(), frame = element.closest("svg, main").getBoundingClientRect();
	return box.width > 1 && box.height > 1 && box.left >= frame.left && box.right <= frame.right;
});
all("th button").find(button => button.textContent == "MAX").click();
const maxima = all("table:not(.groups) td:last-child").map(cell => Number(cell.dataset.value));
document.title = [
	"findings=" + drawn(".finding").map(finding => finding.dataset.kind),
	"badges=" + drawn("svg a").filter(badge => document.querySelector(badge.getAttribute("href"))).length,
	"extents=" + drawn(".extent").length,
	"longest=" + (Math.max(...all(".extent").map(band => band.width.baseVal.value)) > 20),
	"notes=" + drawn(".notes li").length,
	"coverage=" + drawn(".coverage li").some(item => /^NFS.*watched by/i.test(item.textContent)),
	"operations=" + drawn("[aria-label^=Latency] rect").reduce((sum, cell) =>
		sum + (/operation/.test(cell.textContent) && cell.closest("svg").querySelector(".heading").textContent == "RDS" ? parseInt(cell.textContent) : 0), 0),
	"darkest=" + [...new Set(drawn("[aria-label^=Ranks] .h5").map(cell => cell.textContent.split(" (")[0]))],
	"throughput=" + (drawn("[aria-label^=Throughput] rect").length > 20),
	"sorted=" + (maxima.length > 3 && maxima.every((value, at) => at == 0 || value <= maxima[at - 1])),
	"outside=" + all("[src], link, [href]:not([href^='#'])").length,
].join(" ") + " ";
</script>
END
	local options=(--headless --disable-gpu --disable-dev-shm-usage --no-first-run --disable-background-networking
		--disable-component-update --disable-sync --user-data-dir="$work/profile" "--window-size=1200,900")
	((EUID != 0)) || options+=(--no-sandbox)
	timeout 120 chromium "${options[@]}" --dump-dom "file://$work/page.html" >"$work/dom"
	grep -o -m 1 '<title>findings[^<]*' "$work/dom" >"$work/facts"
}

shows() { grep -qF -- "$1 " "$work/facts" || fail "expected $1 in: $(cat "$work/facts")"; }

check "Chromium opens the page" render faults
check "it leads with the findings" \
	shows findings=disconnect,remote_access,opfn_mismatch,slow_connection
check "each is linked from the timeline" shows badges=4
check "each is drawn for as long as it lasted" shows "extents=4 longest=true"
check "the pool's growth is a note" shows notes=1
check "it says what watched each subsystem" shows coverage=true
check "the heat map holds every RDS operation" shows operations=42
check "a click sorts the connections" shows sorted=true
check "it refers to nothing outside itself" shows outside=0
check "Chromium opens the page of a slow job" render all-to-all-slow-rank
check "the slow rank has the map's only dark row, above the devices' throughput" shows "darkest=rank 1 throughput=true"
