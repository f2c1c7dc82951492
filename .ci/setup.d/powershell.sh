# shellcheck shell=bash
# PowerShell, whose parser and cmdlets ours are checked against. Debian has no package of it.
if [ ! -x "$CI_TOOLS/powershell/bin/pwsh" ] && command -v micromamba >/dev/null; then
	micromamba create -q -y -p "$CI_TOOLS/powershell" -c conda-forge powershell=7.6.6
fi
if [ -x "$CI_TOOLS/powershell/bin/pwsh" ]; then
	export TRILOCK_TEST_PWSH="$CI_TOOLS/powershell/bin/pwsh"
fi
