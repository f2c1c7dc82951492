package programs

import (
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
)

// taskfileTasks follows the tasks of a Taskfile.
func taskfileTasks(c *Call) {
	text, file := c.nearest("Taskfile.yml Taskfile.yaml taskfile.yml taskfile.yaml")
	b, targets := openCookbook(c, file)
	b.judgeNames(targets)
	if file == "" {
		return
	}
	c.try(file, c.Operands, func() {
		c.Spend(len(text))
		b.readTaskfile(text)
		c.ChangeFolder(value.Of(filepath.ToSlash(filepath.Dir(file))), true)
		if len(targets) == 0 {
			b.cook("default", nil)
		}
		for _, target := range targets {
			b.cook(target.Text, nil)
		}
	})
}

func (b *cookbook) readTaskfile(text string) {
	var file struct{ Vars, Tasks map[string]any }
	_ = yaml.Unmarshal([]byte(text), &file) // what can't be read is unknown
	for name, content := range file.Vars {
		if fixed, ok := content.(string); ok {
			b.assign(name, fixed)
		}
	}
	for name, task := range file.Tasks {
		r := b.recipe(name)
		if keys, ok := task.(map[string]any); ok {
			r.needs = append(taskSteps(keys["deps"], "task", true), taskSteps(keys["cmds"], "task", false)...)
			r.lines = append(taskSteps(keys["cmds"], "cmd", true), taskSteps(keys["cmd"], "cmd", true)...)
		} else {
			r.lines = taskSteps(task, "cmd", true)
		}
	}
}

// taskSteps returns what one step or a list of them has under key, and with bare the steps that are only text.
func taskSteps(steps any, key string, bare bool) (found []string) {
	switch steps := steps.(type) {
	case string:
		if bare {
			return []string{steps}
		}
	case map[string]any:
		return taskSteps(steps[key], key, true)
	case []any:
		for _, step := range steps {
			found = append(found, taskSteps(step, key, bare)...)
		}
	}
	return found
}
