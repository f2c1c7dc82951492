# shellcheck shell=bash
# The walk-throughs, whose commands a test runs, use curl.
command -v curl >/dev/null || apt_install curl
