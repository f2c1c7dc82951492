package infer

import (
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// Tools known by name, as those of the reference MCP servers are. Package hosts has the coding agents'.
const (
	fileTools = "notebook_read ls read_file read_text_file read_media_file read_multiple_files write_file edit_file " +
		"delete_file move_file create_directory list_directory list_directory_with_sizes list_dir directory_tree " +
		"search_files get_file_info grep_files str_replace_editor str_replace_based_edit_tool"
	// Bookkeeping tools touch nothing outside the agent.
	bookkeeping   = "list_allowed_directories todo_read sequentialthinking"
	memoryReaders = "read_graph search_nodes open_nodes"
	memoryWriters = "create_entities create_relations add_observations delete_entities delete_observations delete_relations"
	gitWriters    = "add commit reset checkout create init merge rebase stash pull"
)

// does returns what every call does. nil says that nothing is known.
func (t tool) does(kinds policy.Kinds, remote bool) policy.Verbs {
	files, others := false, false
	for _, kind := range kinds {
		isFile := kind == analyze.FileRead || kind == analyze.FileWrite || kind == analyze.FileDelete
		files, others = files || isFile, others || !isFile
	}
	git := t.name.any("git") && !remote
	common, _ := hosts.CommonTool(t.name)
	switch {
	case git && t.name.any("push"):
		return policy.Verbs{"git:push"}
	case git && t.name.any(gitWriters):
		return policy.Verbs{"git:commit"}
	case others:
		return nil
	case common.Does != nil:
		return common.Does
	case t.name.are(bookkeeping):
		return policy.Verbs{}
	case common.Result == hosts.Web:
		return policy.Verbs{"api:get"}
	case t.name.are(memoryReaders):
		return policy.Verbs{"memory:read"}
	case t.name.are(memoryWriters):
		return policy.Verbs{"memory:write"}
	case t.name.are("list_tables describe_table") && !remote:
		return policy.Verbs{"database:read"}
	case t.name.are("glob grep grep_search grep_files") && !remote:
		return policy.Verbs{"file:read"} // with no path, they search the current folder
	case !files:
		return nil
	// A file operation alone would make the call count as local, and so end the checks on what it sends.
	case t.name.any(senders) || t.takes("to recipient recipients channel channel_id") && !t.name.any(movers+" "+copiers):
		return policy.Verbs{"api:post"}
	case remote || !git && !t.isFileTool() && !t.name.any(fileNouns):
		return policy.Verbs{"network:outbound"}
	}
	return nil
}

func (t tool) isFileTool() bool {
	common, found := hosts.CommonTool(t.name)
	return found && common.Does == nil && common.Result != hosts.Web || t.name.are(fileTools)
}

// Destroys reports whether a tool's name says that it destroys something.
func Destroys(name string) bool {
	return newTool(name, nil).name.any(deleters + " drop destroy purge wipe truncate terminate")
}

// What a service's tool is named when it takes data away for good.
const (
	wipers  = "destroy purge wipe truncate flushdb flushall"
	takers  = "delete remove drop reset terminate"
	fillers = "all batch bulk by from id"
	stores  = "database db schema table collection index bucket volume namespace project branch parent repository repo " +
		"cluster instance server service application app site stack deployment environment workflow backup snapshot " +
		"dataset queue zone record document many user account customer email pod resource kubectl migrate"
)

// wipes reports a name such as drop_collection or r2_bucket_delete. What is taken is its last noun, so
// delete_project_label is none.
func (w words) wipes() bool {
	nouns := slices.DeleteFunc(slices.Clone(w), func(word string) bool { return wordlist.Has(takers+" "+fillers, word) })
	if len(w) == 0 || w[:1].any(readers) || w.any(fileNouns+" cache browser") {
		return false
	}
	return w.any(wipers) || w.any(takers) && len(nouns) > 0 &&
		(nouns.endIn(stores) || wordlist.Has(stores, strings.TrimSuffix(nouns[len(nouns)-1], "s")))
}

// Reads reports whether a tool's name says that it only looks. That is no ground for checking less.
func Reads(name string) bool { return newTool(name, nil).name.any(readers + " describe") }
