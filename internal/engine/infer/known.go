package infer

import (
	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/policy"
)

// Tools known by name: those of the reference MCP servers and of the coding agents.
const (
	fileTools = "read write edit multi_edit notebook_edit notebook_read glob grep ls replace view_image read_file read_text_file " +
		"read_media_file read_multiple_files read_many_files write_file edit_file delete_file move_file create_directory " +
		"list_directory list_directory_with_sizes list_dir directory_tree search_files get_file_info grep_search grep_files " +
		"str_replace_editor str_replace_based_edit_tool apply_patch"
	// Bookkeeping tools touch nothing outside the agent.
	bookkeeping = "list_allowed_directories todo_write todo_read write_todos update_plan enter_plan_mode exit_plan_mode " +
		"ask_user_question ask_user request_user_input sequentialthinking"
	webSearches   = "web_search google_web_search web_fetch"
	memoryReaders = "read_graph search_nodes open_nodes"
	memoryWriters = "create_entities create_relations add_observations delete_entities delete_observations delete_relations save_memory"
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
	switch {
	case git && t.name.any("push"):
		return policy.Verbs{"git:push"}
	case git && t.name.any(gitWriters):
		return policy.Verbs{"git:commit"}
	case others:
		return nil
	case t.name.are(bookkeeping):
		return policy.Verbs{}
	case t.name.are(webSearches):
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
	case remote || !git && !t.name.are(fileTools) && !t.name.any(fileNouns):
		return policy.Verbs{"network:outbound"}
	}
	return nil
}

// Destroys reports whether a tool's name says that it destroys something.
func Destroys(name string) bool {
	return newTool(name, nil).name.any(deleters + " drop destroy purge wipe truncate terminate")
}

// Reads reports whether a tool's name says that it only looks. That is no ground for checking less.
func Reads(name string) bool { return newTool(name, nil).name.any(readers + " describe") }
