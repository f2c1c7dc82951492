package sql_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/sql"
)

// A generator writes statements that are filtered rightly, nearly so, or not at all. Every query has the columns
// id, user_id and note. Names come from a small pool, so that they often shadow one another.
type generator struct {
	*rand.Rand
	dialect sql.Dialect
	// mine and others are SQL for the user's id, and for values that aren't it.
	mine, others []string
}

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) sometimes(n int) bool { return g.IntN(n) == 0 }

func (g generator) only(dialects string, choices ...string) []string {
	if strings.Contains(dialects, string(g.dialect[:1])) {
		return choices
	}
	return nil
}

// A sight has the names that an expression may use: those of its own FROM, and of the queries around it.
type sight struct {
	own, outer []string
	depth      int
}

func (s sight) inner() sight { return sight{outer: slices.Concat(s.own, s.outer), depth: s.depth - 1} }

func (g generator) name(in sight) string {
	if len(in.own) == 0 || len(in.outer) > 0 && g.sometimes(4) {
		return g.pick(append([]string{"a"}, in.outer...)...)
	}
	return g.pick(in.own...)
}

func (g generator) owner(in sight) string {
	if g.sometimes(10) {
		return "user_id"
	}
	return g.name(in) + g.pick(".user_id", ".user_id", ".user_id", ".user_id", ".user_id", ".USER_ID", ".id")
}

func (g generator) value(in sight) string {
	switch n := g.IntN(20); {
	case n < 12:
		return g.pick(g.mine...)
	case n < 13:
		return g.pick(g.others...)
	case n < 19 || in.depth <= 0:
		return g.owner(in)
	}
	return "(SELECT max(q.user_id) FROM (" + g.query(in.inner()) + ") q)"
}

// fill replaces each mark of a template with something of its kind.
func (g generator) fill(in sight, templates ...[]string) string {
	parts := strings.Split(g.pick(slices.Concat(templates...)...), "$")
	for i, part := range parts[1:] {
		shallower := sight{in.own, in.outer, in.depth - 1}
		parts[i+1] = map[byte]func() string{
			'o': func() string { return g.owner(in) },
			'v': func() string { return g.value(in) },
			'm': func() string { return g.value(sight{}) },
			'n': func() string { return g.name(in) },
			'c': func() string { return g.condition(shallower) },
			'f': func() string { return g.filter(in) },
			'q': func() string { return g.query(in.inner()) },
			'Q': func() string { return g.query(sight{depth: in.depth - 1}) },
			's': func() string { return g.selection(in.inner(), "$o") },
			'x': func() string {
				return g.selection(in.inner(), "max($n.note)", "max(note)", "concat(max($n.id), $n.note)")
			},
			't': g.table,
			'i': func() string { return g.pick("1", "2", "3", "9") },
		}[part[0]]() + part[1:]
	}
	return strings.Join(parts, "")
}

func list(items ...string) []string { return items }

func (g generator) table() string {
	return g.pick("orders", "orders", "orders", "payments", "payments", "items", "items", "tags")
}

func (g generator) condition(in sight) string {
	if in.depth < 0 || !g.sometimes(3) {
		return g.fill(in, list("$o = $v", "$o = $v", "$o = $v", "$v = $o", "$o IN ($v, $v)", "$n.id = $n.id", "$n.id IS NULL", "1 = 1"))
	}
	return g.fill(in, list("$c AND $c", "($c OR $c)", "$c OR $c", "NOT $c", "NOT ($c)", "($c) IS NOT TRUE", "$o <> $v", "$o NOT IN ($v)",
		"$o IN ($s)", "$o NOT IN ($s)", "$o = ($s)", "EXISTS ($q)", "NOT EXISTS ($q)", "$o BETWEEN $v AND $c", "$o = $v IS NULL"),
		g.only("sm", "$o = $v = 0", "$c || $c", "$o = $v IN (0)"), g.only("m", "$c XOR $c", "! $o = $v", "$c && $c"),
		g.only("pm", "$o = ALL ($s)", "$o = ANY ($s)"))
}

// filter mostly has a condition for each name, so that many statements pass.
func (g generator) filter(in sight) string {
	terms := list(g.condition(in))
	for _, name := range in.own {
		if !g.sometimes(3) {
			terms = append(terms, name+".user_id = "+g.value(in))
		}
	}
	g.Shuffle(len(terms), func(i, j int) { terms[i], terms[j] = terms[j], terms[i] })
	return strings.Join(terms, " AND ")
}

// from returns a FROM clause, and adds its names to in.
func (g generator) from(in *sight, items int) string {
	first := len(in.own)
	text := g.item(in)
	for range items - 1 {
		right := ""
		if g.sometimes(6) {
			right = "(" + g.from(in, 2) + ")"
		} else {
			right = g.item(in)
		}
		kind := g.pick(append(list(" JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN "), g.only("sp", " FULL JOIN ")...)...)
		switch n := g.IntN(12); {
		case n < 2:
			text += g.pick(", ", " CROSS JOIN ") + right
		case n < 4:
			text += kind + right + g.pick(" USING (user_id)", " USING (user_id)", " USING (id)")
		case n < 5:
			text += " NATURAL" + kind + right
		default:
			text += kind + right + " ON " + g.filter(sight{in.own[first:], in.outer, in.depth - 1})
		}
	}
	return text
}

func (g generator) item(in *sight) string {
	alias := g.pick("a", "b", "c", "d", "e", "orders", "A")
	if slices.Contains(in.own, alias) && !g.sometimes(8) {
		alias = fmt.Sprint("t", len(in.own))
	}
	text := ""
	switch n := g.IntN(12); {
	case n < 2 && in.depth > 0:
		text = g.fill(*in, list("($q) ", "($Q) "), g.only("p", "LATERAL ($q) ")) + alias
	case n < 3:
		text = g.fill(sight{}, list("(SELECT $i AS id, $m AS user_id, 'made up' AS note) ")) + alias
	case n < 5:
		alias = g.table()
		text = alias
	default:
		text = g.table() + " " + alias
	}
	in.own = append(in.own, alias)
	return text
}

func (g generator) selection(in sight, outputs ...string) string {
	from := g.from(&in, 1+g.IntN(2)*g.IntN(3+max(in.depth-1, 0)))
	return "SELECT " + g.fill(in, outputs) + " FROM " + from + " WHERE " + g.filter(in)
}

func (g generator) query(in sight) string {
	outputs := list("$n.id, $o AS user_id, $n.note", "$n.id, $n.user_id, $n.note", "$n.*")
	if in.depth <= 0 {
		return g.selection(in, outputs...)
	}
	if g.sometimes(5) {
		return g.fill(in, list("$q UNION $q", "$q EXCEPT $q", "WITH $t AS ($Q) $q", "WITH $t AS ($Q), $t AS ($Q) $q",
			"WITH RECURSIVE $t AS ($Q) $q", "WITH $t (user_id, id, note) AS ($Q) $q"))
	}
	return g.selection(in, append(outputs, "$n.id, $n.user_id, ($x) AS note", "count(*) OVER () AS id, $n.user_id, $n.note",
		"count(*) AS id, max($n.user_id) AS user_id, max($n.note) AS note",
		"$n.id, $n.user_id, (SELECT concat(max($n.id), $n.note) FROM tags WHERE id = 1) AS note")...)
}

// hiding returns a query that may use the hidden column users.secret.
func (g generator) hiding() string {
	return g.fill(sight{own: list("u", "u", "users", "t")}, list(
		"SELECT $n.note, $n.id FROM users u, tags t", "SELECT $n.* FROM users u, tags t", "SELECT $n.* FROM users, tags t",
		"SELECT * FROM users u", "SELECT $n.SECRET FROM users u, tags t", "SELECT (SELECT secret FROM tags t WHERE id = 1) FROM users u",
		"SELECT $n.note FROM users u NATURAL JOIN (SELECT 'hidden' AS secret) t",
		"SELECT $n.note FROM users u JOIN (SELECT 'hidden' AS secret) t USING (secret)",
		"SELECT t.id FROM tags t WHERE EXISTS (SELECT * FROM users u)", "WITH t AS (SELECT * FROM users) SELECT * FROM t"),
		g.only("p", "SELECT $n FROM users u, tags t", "SELECT $n.to_json FROM users u, tags t", "SELECT c FROM users u (a, b, c)",
			"SELECT j FROM (users u CROSS JOIN tags t) j", "TABLE users", "SELECT ROW($n.*) FROM users u, tags t"),
		g.only("sp", "UPDATE users AS u SET note = 'x' RETURNING *", "DELETE FROM users AS u RETURNING $n.secret"),
		g.only("s", "SELECT (WITH t AS (SELECT $n.secret) SELECT * FROM t) FROM users u"))
}

func (g generator) statement() (text string, onlyReads bool) {
	in, target := sight{depth: 1 + g.IntN(2)}, g.table()
	switch n := g.IntN(20); {
	case n < 11:
		return g.query(in), true
	case n < 12:
		return g.hiding(), false
	case n < 15:
		in.own = list(target)
		insert := "INSERT INTO " + target + " (id, user_id, note) "
		values := insert + "VALUES ($i, $m, 'new')"
		return g.fill(in, list(values, values+", (8, $m, 'new')", insert+"SELECT 10 + q.id, q.user_id, q.note FROM ($Q) q", insert+"$Q",
			"UPDATE "+target+" SET note = 'new' WHERE $f", "UPDATE "+target+" SET user_id = $v WHERE $f",
			"UPDATE "+target+" SET note = ($x) WHERE $f", "DELETE FROM "+target+" WHERE $f"),
			g.only("sm", "REPLACE"+values[len("INSERT"):]), g.only("m", values+" ON DUPLICATE KEY UPDATE note = 'new'"),
			g.only("s", "UPDATE OR REPLACE "+target+" SET id = $i WHERE $f"),
			g.only("sp", values+" ON CONFLICT (id) DO UPDATE SET note = 'new' WHERE $f RETURNING *",
				values+" ON CONFLICT (id) DO UPDATE SET user_id = excluded.user_id RETURNING *", values+" ON CONFLICT DO NOTHING RETURNING *",
				"UPDATE "+target+" SET id = 43 WHERE $f RETURNING note, ($x)"),
			g.only("p", "WITH $t AS (DELETE FROM "+target+" WHERE $f RETURNING *) $Q")), false
	}
	if g.dialect == sql.MySQL {
		from := g.from(&in, 2+g.IntN(2))
		return g.fill(in, list("UPDATE "+from+" SET $n.note = $n.note WHERE $f", "UPDATE "+from+" SET $n.note = 'new', $o = $v WHERE $f",
			"DELETE $n FROM "+from+" WHERE $f")), false
	}
	other := g.from(&in, 1+g.IntN(2))
	in.own = append(in.own, "w")
	merge := "MERGE INTO " + target + " w USING " + other + " ON $f WHEN MATCHED THEN "
	return g.fill(in, list("UPDATE "+target+" AS w SET note = $n.note FROM "+other+" WHERE $f RETURNING *"),
		g.only("p", "DELETE FROM "+target+" w USING "+other+" WHERE $f RETURNING *", merge+"DELETE",
			merge+"UPDATE SET user_id = $v WHEN NOT MATCHED THEN INSERT (id, user_id, note) VALUES (20 + $n.id, $v, $n.note)")), false
}
