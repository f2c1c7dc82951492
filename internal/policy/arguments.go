package policy

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/match"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// Names of arguments, in lower case and without _ or -.
const (
	// viewNames choose how much of a thing is shown, and change nothing else.
	viewNames = "offset limit lines line startline endline head tail page pages viewrange encoding maxlength startindex raw " +
		"timeout description explanation pattern outputmode headlimit prompt"
	// contentNames hold what is written to a file.
	contentNames = "content contents text filetext oldstring newstring oldstr newstr oldtext newtext replaceall dryrun"
	actionNames  = "action operation op mode command"
)

// Words in an action.
const (
	deleteWords = "delete del remove rm rmdir unlink erase trash purge destroy wipe shred 删除 移除"
	writeWords  = "write edit create append prepend save replace patch insert mkdir touch modify update overwrite chmod truncate " +
		"clear 写入 编辑 创建 新建 追加 保存 替换 插入 修改 更新 覆盖 清空"
	// readWords make the next word a noun, as in list_trash.
	readWords = "read get list show view find search check preview 读取 查看 查询 列出 获取"
)

// A leaf is a value in a call's arguments that holds no others.
type leaf struct {
	// field says where it lies, as in edits[].path.
	field string
	value any
}

// split returns the field that holds the leaf's object, and the leaf's own name in the form of the lists above.
func (l leaf) split() (parent, name string) {
	dot := strings.LastIndexByte(l.field, '.') + 1
	plain := func(r rune) rune {
		if strings.ContainsRune("_-[]", r) {
			return -1
		}
		return r
	}
	return l.field[:dot], strings.Map(plain, strings.ToLower(l.field[dot:]))
}

func leaves(arguments analyze.Arguments) iter.Seq[leaf] {
	return func(yield func(leaf) bool) { walkLeaves("", arguments, yield) }
}

func walkLeaves(field string, value any, yield func(leaf) bool) bool {
	switch value := value.(type) {
	case []any:
		field += "[]"
		return !slices.ContainsFunc(value, func(item any) bool { return !walkLeaves(field, item, yield) })
	case analyze.Arguments:
		if field != "" {
			field += "."
		}
		for key, member := range value {
			if !walkLeaves(field+key, member, yield) {
				return false
			}
		}
		return true
	}
	return yield(leaf{field, value})
}

func anyString(arguments analyze.Arguments, test func(string) bool) bool {
	for leaf := range leaves(arguments) {
		if text, ok := leaf.value.(string); ok && test(text) {
			return true
		}
	}
	return false
}

// declares reports whether the tool gives the leaf a kind.
func (t Tool) declares(l leaf) bool {
	for field := range t.Arguments {
		if match.Match(l.field, strings.TrimSuffix(string(field), "?")) {
			return true
		}
	}
	return false
}

// allUnderstood reports whether the call's operations tell all that its arguments do.
func (c *judging) allUnderstood() bool {
	writes := operation.Any(c.Operations, operation.FileWrite)
	for leaf := range leaves(c.Arguments) {
		_, name := leaf.split()
		isContent := writes && wordlist.Has(contentNames, name)
		if !c.Applied.declares(leaf) && !wordlist.Has(viewNames, name) && !isContent {
			return false
		}
	}
	return true
}

// kindByAction raises the kind of a path where an argument beside or above it, as in
// {"path": "a", "action": "delete"}, says that more is done to it.
func (t Tool) kindByAction(field analyze.Field, arguments analyze.Arguments) analyze.Kind {
	kind := t.Arguments[field]
	if kind != analyze.FileRead && kind != analyze.FileWrite {
		return kind
	}
	for leaf := range leaves(arguments) {
		parent, name := leaf.split()
		action, _ := leaf.value.(string)
		if !wordlist.Has(actionNames, name) || !strings.HasPrefix(string(field), parent) || t.declares(leaf) {
			continue
		}
		switch verb := verbOf(action); {
		case wordlist.Has(deleteWords, verb):
			return analyze.FileDelete
		case wordlist.Has(writeWords, verb):
			kind = analyze.FileWrite
		}
	}
	return kind
}

// verbOf returns the verb of an action such as deleteFile, file.delete, FORCE_DELETE or 删除文件.
func verbOf(action string) string {
	first, rest := cutWord(action)
	if wordlist.Has(deleteWords+" "+writeWords+" "+readWords, first) {
		return first
	}
	second, _ := cutWord(rest)
	return second
}

// cutWord returns the first word of a name in lower case, and the rest. A Chinese word has two characters.
func cutWord(name string) (word, rest string) {
	name = strings.TrimLeft(name, " \t_-.:/")
	if len(name) >= len("删除") && name[0] >= utf8.RuneSelf {
		return name[:len("删除")], name[len("删除"):]
	}
	if name == strings.ToUpper(name) {
		name = strings.ToLower(name)
	}
	end := min(1, len(name))
	for end < len(name) && 'a' <= name[end] && name[end] <= 'z' {
		end++
	}
	return strings.ToLower(name[:end]), name[end:]
}
