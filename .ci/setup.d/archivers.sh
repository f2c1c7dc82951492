# shellcheck shell=bash
# The exclusions of tar, zip and ripgrep are checked against the real programs.
command -v zip >/dev/null || apt_install zip
command -v rg >/dev/null || apt_install ripgrep
