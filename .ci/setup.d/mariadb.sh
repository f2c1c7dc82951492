# shellcheck shell=bash
# MariaDB's server alone. The test of row rules starts its own, on a socket in a temporary folder.
apt_install mariadb-server-core
export TRILOCK_TEST_MARIADB=/usr/sbin/mariadbd
