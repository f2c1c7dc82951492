//go:build !trilock_nosql

package sql

func parserOf(dialect Dialect) func(*analysis, string) (statements int, err error) {
	switch dialect {
	case SQLite:
		return analyzeSQLite
	case Postgres:
		return analyzePostgres
	}
	return analyzeMySQL
}

func readerFor(p *prover) reader {
	switch p.dialect {
	case SQLite:
		return sqliteReader{p}
	case Postgres:
		return postgresReader{p}
	}
	return mysqlReader{p}
}
