//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"go/parser"
	"go/token"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/trilock-project/trilock/bench/internal/worker"
)

// A source makes varied inputs. Each program gets a new one, and so the same inputs.
type source struct{ *rand.Rand }

func newSource() source { return source{rand.New(rand.NewPCG(2027, 1))} }

func (s source) pick(choices string) string {
	list := strings.Split(choices, "|")
	return list[s.IntN(len(list))]
}

func (s source) name() string {
	return s.pick("order|user|invoice|report|cache|parser|client|queue|session|billing|search|export|layout|metric") + s.pick("|s|_list|_view|_v2|_util|_item")
}

func (s source) path() string {
	return s.pick("src|lib|internal|docs|tests|web/app") + "/" + s.name() + "/" + s.name() + s.pick(".go|.py|.ts|.md|.json")
}

func (s source) url() string {
	return fmt.Sprintf("https://api.github.com/repos/%s/%s/issues?page=%d", s.name(), s.name(), s.IntN(90))
}

// fill replaces each placeholder of a template with a new value.
func (s source) fill(template string) string {
	parts := strings.Split(template, "§")
	for i := 1; i < len(parts); i += 2 {
		parts[i] = map[string]func() string{"name": s.name, "path": s.path, "n": func() string { return fmt.Sprint(1 + s.IntN(500)) }}[parts[i]]()
	}
	return strings.Join(parts, "")
}

func times[T any](count int, next func() T) []T {
	list := make([]T, count)
	for i := range list {
		list[i] = next()
	}
	return list
}

var (
	readingCommands = []string{
		"git status --short", "git diff HEAD~1 -- §path§", "git log --oneline -n §n§", `grep -n "§name§" §path§ | head -§n§`,
		"sed -n '1,§n§p' §path§", "cat §path§ | wc -l", "ls -la §name§", `find src -name "*§name§*" -type f`,
	}
	commands = append([]string{
		`git commit -m "Fix §name§ in §name§"`, "git add §path§", "go test ./§name§/... -run Test§name§ -count=1",
		"npm run build 2>&1 | tail -n §n§", "python -m pytest §path§ -q -k §name§", "cargo check -p §name§", "mkdir -p build/§name§",
		"cp §path§ §path§", `echo "§name§ done" >> §name§.log`, "make §name§",
	}, readingCommands...)
)

func (s source) script(count int) string { return s.scriptOf(commands, count) }

func (s source) scriptOf(templates []string, count int) string {
	return strings.Join(times(count, func() string { return s.fill(templates[s.IntN(len(templates))]) }), s.pick(" && |; |\n"))
}

func (s source) query(count int) string {
	return strings.Join(times(count, func() string {
		return s.fill(s.pick("SELECT id, t_§name§ FROM t_§name§ WHERE total > §n§ AND state = '§name§'|" +
			"SELECT a.id, b.title FROM t_§name§ a JOIN t_§name§ b ON b.id = a.parent WHERE a.size < §n§|" +
			"SELECT region, count(*) FROM t_§name§ WHERE label LIKE '%§name§%' GROUP BY region|" +
			"SELECT id, price FROM t_§name§ WHERE owner IN (SELECT id FROM t_§name§ WHERE age > §n§)"))
	}), " UNION ALL ")
}

// goFiles are a part of Go's standard library, which the scanners weren't tuned to.
var goFiles = sync.OnceValue(func() (names []string) {
	root := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	for _, pattern := range []string{"[d-o]*/*.go", "[d-o]*/*/*.go", "t*/*.go"} {
		names = append(names, must(filepath.Glob(filepath.Join(root, "src", pattern)))...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, "test") })
})

// paragraphs are the long comments of those files: real English.
var paragraphs = sync.OnceValue(func() (found []string) {
	for _, name := range goFiles() {
		file := must(parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution))
		for _, comment := range file.Comments {
			if text := comment.Text(); len(text) > 200 && len(text) < 2000 && !strings.HasPrefix(text, "Copyright") {
				found = append(found, text)
			}
		}
	}
	return found
})

func (s source) paragraph() string { return paragraphs()[s.IntN(len(paragraphs()))] }

func upTo(size int, next func() string) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(next())
	}
	return strings.ToValidUTF8(text.String()[:size], "")
}

func (s source) english(size int) string {
	return upTo(size, func() string { return s.paragraph() + "\n" })
}

func (s source) code(size int) string {
	return upTo(size, func() string { return string(must(os.ReadFile(goFiles()[s.IntN(len(goFiles()))]))) })
}

func (s source) chinese(size int) string {
	return upTo(size, func() string {
		return s.fill(s.pick("上周|今天上午|第§n§天|三季度|发布之前|会议结束后|按照计划|去年冬天") + "，" +
			s.pick("研发团队|财务部|仓库管理员|两位客户|华东分公司|新来的同事|物业|图书馆") + s.pick("已经|仍在|打算|没有|顺利|重新") +
			s.pick("核对|整理|讨论|更新|检查|统计|搬运|翻译") + s.pick("§n§份合同|§name§模块的文档|库存清单|门店的销售数据|旧设备|培训材料|下月的预算") +
			s.pick("。|，结果比预期好。|，还有§n§项没有完成。|，大家都觉得时间太紧。\n|，详情见附表。\n"))
	})
}

// oneLineJSON is a list of records, as an API returns it.
func (s source) oneLineJSON(size int) string {
	return upTo(size, func() string {
		return asJSON(map[string]any{"id": s.IntN(1e7), "sha": fmt.Sprintf("%016x%016x", s.Uint64(), s.Uint64()), "file": s.path(), "url": s.url(),
			"open": s.IntN(2) == 0, "title": strings.Join(strings.Fields(s.paragraph()[:120]), " ")}) + ","
	})
}

// secret is a made-up token and an address, for a redactor to find.
func (s source) secret() string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	return " gh" + "p_" + string(times(36, func() byte { return letters[s.IntN(len(letters))] })) + " for " + s.name() + "@fastmail.com "
}

// withSecret puts a secret in front of each text.
func withSecret(text func(source, int) string) func(source, int) string {
	return func(s source, size int) string { return s.secret() + text(s, size) }
}

// texts makes different texts of one size, about total bytes in all.
func texts(text func(source, int) string, size, total int) []string {
	s := newSource()
	return times(max(1, total/size), func() string { return text(s, size) })
}

// calls makes count calls of a tool with one argument.
func calls(count int, tool, argument string, value func(source) any) []worker.Call {
	s := newSource()
	return times(count, func() worker.Call {
		return worker.Call{Agent: fmt.Sprint("agent", s.IntN(16)), Tool: tool, Arguments: json.RawMessage(asJSON(map[string]any{argument: value(s)}))}
	})
}

func jsonLines[T any](values []T) string {
	var lines strings.Builder
	for _, value := range values {
		lines.WriteString(asJSON(value) + "\n")
	}
	return lines.String()
}

// rules writes count rules. Rule n denies tool n%10 to agent n if the amount is over 500.
func rules(format string, count int) string {
	var text strings.Builder
	for n := range count {
		fmt.Fprintf(&text, format+"\n", n, n%10)
	}
	return text.String()
}

// payments are calls for those rules. Half meet a rule's agent and tool, and half of these are denied.
func payments(ruleCount int) []worker.Call {
	s := newSource()
	return times(200, func() worker.Call {
		agent, other, amount := s.IntN(ruleCount), s.IntN(2), s.IntN(1000)
		return worker.Call{Agent: fmt.Sprint("agent", agent), Tool: fmt.Sprint("tool", (agent+other)%10),
			Arguments: fmt.Appendf(nil, `{"amount":%d}`, amount), Denied: other == 0 && amount > 500}
	})
}
