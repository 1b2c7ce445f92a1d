# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The Debian 13 root: the toolchain for every build, and the guest's file system.

SUITE=trixie

# The host's Debian mirror. There is none on Ubuntu, where mmdebstrap picks its own.
host_mirror() {
	# shellcheck disable=SC2016 # apt expands it
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | head -n 1
}

apt_install() { apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y "$@"; }

# install_on_host PACKAGE...
install_on_host() { step "installing $1 on the host" "$CACHE/root.log" apt_install "$@"; }

# bootstrap DIR OPTION...: unpacks Debian into DIR.new, so that an interrupted run leaves no half
# root in use.
bootstrap() {
	local mirror
	command -v apt-get >/dev/null || die "the lab needs Debian or Ubuntu: elsewhere, use make KDIR=dir"
	need_space 4 "the Debian root"
	if ! command -v mmdebstrap >/dev/null || [[ -z $(host_mirror) ]] ||
		[[ ! -e /usr/share/keyrings/debian-archive-keyring.gpg ]]; then
		install_on_host mmdebstrap debian-archive-keyring
	fi
	mirror=$(host_mirror)
	apt-config dump | grep -E '^Acquire::https?::' >"$CACHE/apt.conf" || true
	rm -rf --one-file-system "$1.new"
	step "unpacking Debian 13" "$CACHE/root.log" unshare --mount \
		mmdebstrap "${@:2}" --aptopt="$CACHE/apt.conf" "$SUITE" "$1.new" ${mirror:+"$mirror"}
}

unpack_root() {
	local mirror
	bootstrap "$ROOT" --variant=apt --dpkgopt=force-unsafe-io --include=ca-certificates
	mirror=$(awk -v suite="$SUITE" '$1 == "deb" && $(NF - 1) == suite { print $(NF - 2); exit }' \
		"$ROOT.new/etc/apt/sources.list")
	echo "deb $mirror $SUITE-backports main" >>"$ROOT.new/etc/apt/sources.list"
	cp -a /etc/apt/auth.conf* "$ROOT.new/etc/apt/" 2>/dev/null || true
	mv "$ROOT.new" "$ROOT"
}

# install_packages NAME[=VERSION]...: adds those that the root lacks.
install_packages() {
	local missing
	mapfile -t missing < <(printf '%s\n' "$@" | sort -u | comm -23 - <(
		dpkg-query --admindir="$ROOT/var/lib/dpkg" -W -f '${db:Status-Abbrev}${Package}=${Version}\n' |
			sed -n 's/^ii //; T; p; s/=.*//p' | sort -u))
	((${#missing[@]})) || return 0
	need_space 3 "the lab's packages"
	# No service may start in a chroot.
	install -m 755 <(printf '#!/bin/sh\nexit 101\n') "$ROOT/usr/sbin/policy-rc.d"
	step "installing ${#missing[@]} packages in the root" "$CACHE/root.log" \
		in_root DEBIAN_FRONTEND=noninteractive sh -c 'dpkg --configure -a; apt-get update &&
			apt-get install -y --fix-broken --allow-downgrades --no-install-recommends "$@" &&
			apt-get clean' \
		sh "${missing[@]}"
}

make_root() {
	local file
	[[ -d $ROOT ]] || unpack_root
	for file in "${CARGO_HOME:-$HOME/.cargo}"/config{,.toml}; do
		[[ ! -f $file ]] || cp "$file" "$CACHE/cargo/config.toml"
	done
	# shellcheck disable=SC2046 # one word per package
	install_packages $(sed "${DEMO_ROOT:+/make demo/q}" "$LAB/packages" | grep -v '^#') "$@"
}

# ensure_root [PACKAGE...]: with DEMO_ROOT set, it gets only the first part of the lab's packages.
ensure_root() { locked "$CACHE/root.lock" "the Debian root" make_root "$@"; }

# No program of another architecture can run here, so the packages are only extracted, and what
# their scripts would do for the tests is done by hand.
make_guest_root() {
	local dir=$ROOT/srv/$1 packages file
	packages=$(grep -v '^#' "$LAB/packages.foreign" | xargs | tr ' ' ,)
	[[ $(cat "$dir/lab.key" 2>/dev/null) != "$packages" ]] || return 0
	bootstrap "$dir" --variant=extract --architectures="$1" --include='?essential' --include="$packages"
	for file in passwd group; do
		cp "$dir.new/usr/share/base-passwd/$file.master" "$dir.new/etc/$file"
	done
	ln -s mawk "$dir.new/usr/bin/awk"
	mkdir -p "$dir.new"/{lab,var/lib/nfs}
	touch "$dir.new"/{etc/exports,var/lib/nfs/{etab,rmtab}}
	echo "$packages" >"$dir.new/lab.key"
	rm -rf --one-file-system "$dir"
	mv "$dir.new" "$dir"
}

# ensure_guest_root ARCHITECTURE: the file system of a guest that is not x86-64, as /srv/ARCHITECTURE.
ensure_guest_root() { locked "$CACHE/root.lock" "the Debian root" make_guest_root "$1"; }
