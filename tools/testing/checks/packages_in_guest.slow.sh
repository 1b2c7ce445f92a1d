#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The DKMS package compiles the module inside the guest, as on a user's machine.

exec bash "$(dirname "$0")/packages.slow.sh" in-guest
