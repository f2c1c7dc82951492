# shellcheck shell=bash
# PostgreSQL, on a socket in a folder that only it and root can enter. The fault tests start their own from these programs.
# A test of the store starts its own PgBouncer.
apt_install postgresql pgbouncer
TRILOCK_TEST_POSTGRES_BIN=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
postgres_folder=$(mktemp -d /tmp/trilock-postgres.XXXXXX)
chown postgres "$postgres_folder"
as_postgres() { (cd / && runuser -u postgres -- "$TRILOCK_TEST_POSTGRES_BIN/$1" "${@:2}" >/dev/null); }
as_postgres initdb --pgdata "$postgres_folder/data" --encoding UTF8 --no-locale --auth trust --no-sync
as_postgres pg_ctl start --pgdata "$postgres_folder/data" --log "$postgres_folder/log" \
	--options "-c listen_addresses= -c unix_socket_directories=$postgres_folder -c fsync=off"
at_exit "as_postgres pg_ctl stop --pgdata $postgres_folder/data --mode immediate; rm -rf $postgres_folder"
export TRILOCK_TEST_POSTGRES_BIN TRILOCK_TEST_POSTGRES="postgres:///postgres?user=postgres&host=$postgres_folder"
