package store

import (
	"fmt"
	"strings"
)

// Copy inserts every row of a SQLite store into another store whose tables are empty.
func Copy(from, to Tx) {
	var tables []string
	for row := range from.Query("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'") {
		tables = append(tables, `"`+strings.ReplaceAll(row.Text(0), `"`, `""`)+`"`)
	}
	for _, table := range tables {
		for row := range from.Query("SELECT * FROM " + table) {
			places := make([]string, len(row))
			for i := range places {
				places[i] = fmt.Sprint("$", i+1)
			}
			to.ExecEach(fmt.Sprintf("INSERT INTO %s VALUES (%s)", table, strings.Join(places, ", ")), [][]any{row})
		}
	}
}
