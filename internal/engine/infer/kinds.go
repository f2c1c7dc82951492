package infer

import (
	"path/filepath"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze"
)

// Words in the names of tools.
const (
	shells    = "bash sh zsh powershell pwsh shell terminal cmd cli subprocess"
	runners   = "run exec execute spawn start launch process command commands monitor"
	notShells = "redis mongo mongodb sql mysql postgres sqlite db database slack discord bot vscode editor ide browser cdp " +
		"gdb lldb debugger minecraft rcon vim nvim"
	databases    = "sql sqlite postgres postgresql pg psql mysql mariadb database db duckdb supabase neon"
	notDatabases = "search graphql cypher neo4j mongo mongodb notion promql prometheus loki sparql elasticsearch vector jql soql docs"
	services     = "github gitlab gitea gitee bitbucket s3 gcs bucket dropbox gdrive onedrive sharepoint webdav notion confluence " +
		"jira api http graphql vault obsidian wiki ftp sftp ssh remote pod pods"
	fetchers  = "fetch get open navigate goto browse visit download scrape crawl extract read request http curl load screenshot clone"
	senders   = "send upload post publish share email mail attach submit reply forward tweet"
	keepers   = "create add update set save edit bookmark register parse validate format encode decode"
	deleters  = "delete remove rm rmdir unlink erase trash"
	movers    = "move mv rename"
	copiers   = "copy cp"
	writers   = "write edit create append save replace patch insert mkdir touch modify update overwrite chmod download export screenshot"
	readers   = "read get list ls view cat search find grep glob stat show tree"
	fileNouns = "file files dir directory directories folder folders notebook"
)

// Names of arguments, and their last words.
const (
	workingFolders = "cwd workdir work_dir working_dir working_directory directory dir dir_path folder path"
	pathEndings    = "path paths filepath filepaths filename filenames file files dir dirs directory directories"
	notPaths       = "json x xpath key url api module import class object field property node element menu category " +
		"resource route endpoint request remote base64 gcs s3 container page"
	otherPlaces = "owner repo repository repo_name repo_slug repo_id project_id bucket bucket_name drive_id site_id " +
		"container container_id pod sandbox_id host hostname"
	origins      = "source src from old input in"
	destinations = "destination dest dst target to new output out save"
)

func (t tool) isCommand(p parameter) bool {
	switch {
	case !p.text || t.named(notShells):
		return false
	case p.name.are("shell_command bash_command shell_script bash_script command_line commandline cmdline cli_command"):
		return true
	case p.name.are("command commands cmd argv"):
		return t.named(shells) || t.name.any(runners) || p.says("shell", "bash", "terminal", "command line", "command-line")
	case p.name.are("script code"):
		return t.name.any(shells) || p.says("shell script", "bash script")
	}
	return false
}

func (t tool) isSQL(p parameter) bool {
	switch {
	case p.name.are("sql sqls sql_query sql_queries sql_statement sql_statements sql_text raw_sql query_sql ddl"):
		return true
	case !p.name.are("query queries statement statements stmt") || t.named(notDatabases) || p.says("natural language", "graphql", "nosql"):
		return false
	}
	return p.says("sql") || t.name.are("read_query write_query create_table") ||
		t.named(databases) && t.name.any("query execute exec run sql") || looksLikeSQL(p.sample)
}

// looksLikeSQL wants a statement's two keywords, since "select a plan" and "drop shadow" are prose.
func looksLikeSQL(text string) bool {
	w := words(strings.Fields(strings.ToLower(text[:min(len(text), 500)])))
	if len(w) < 3 {
		return false
	}
	return w[0] == "select" && w.any("from") || w[0] == "update" && w[2] == "set" ||
		w[:2].are("insert_into delete_from drop_table drop_database drop_schema truncate_table alter_table create_table")
}

func (t tool) dialect(p parameter) analyze.Kind {
	switch {
	case t.named("sqlite") || p.says("sqlite"):
		return "sql:sqlite"
	case t.named("postgres postgresql pg psql supabase neon") || p.says("postgres"):
		return "sql:postgres"
	case t.named("mysql mariadb") || p.says("mysql"):
		return "sql:mysql"
	}
	return analyze.SQL
}

// isURL is for an address that the tool opens. One that it only keeps, as a bookmark does, is text.
func (t tool) isURL(p parameter) bool {
	switch {
	case p.name.are("url urls"):
		return t.name.any(fetchers) || !p.nested() && !t.name.any(keepers) && !t.named(databases) && !t.name.any("connect")
	case p.name.are("webhook_url"):
		return t.name.any(senders)
	case p.name.endIn("url urls"):
		return t.name.any(fetchers) && p.name.any("page target start source site website web download request file")
	}
	return p.name.are("uri link href endpoint") && t.name.any("fetch navigate browse visit download scrape crawl")
}

func (t tool) request() analyze.Kind {
	switch {
	case t.name.any("delete"):
		return "url:delete"
	case t.name.any("put patch"):
		return "url:put"
	case t.name.any(senders) && !t.name.any(fetchers) || t.name.any("post"):
		return "url:post"
	}
	return analyze.URL
}

// remote reports whether the tool's paths lie in some service rather than on this machine.
func (t tool) remote() bool {
	if t.named(services) {
		return true
	}
	// Without a schema, a model could add an `owner` to any call.
	if len(t.parameters) > 0 && t.parameters[0].ofCall && (t.isFileTool() || t.server.any("filesystem fs")) {
		return false
	}
	return t.takes(otherPlaces) || t.takes("method") && !t.name.any(fileNouns)
}

// local reports a path that is on this machine even though the tool works elsewhere.
func (p parameter) local() bool {
	return p.name.any("local") || p.says("local file", "local path", "local dir") || strings.HasPrefix(p.sample, "~/")
}

func (p parameter) saves() bool {
	return strings.HasPrefix(p.about, "save ") || p.says("to save", "to write to", "output file")
}

func (t tool) isPath(p parameter) bool {
	switch {
	case p.name.any(notPaths) || p.says("json path", "jsonpath", "json pointer", "xpath", "url path", "api path", "base64",
		"dot notation", "dot-separated"):
		return false
	case p.name.are("source src destination dest dst target from to sources"):
		return t.name.any(movers+" "+copiers) && (t.name.any(fileNouns) || len(t.name) == 1) || p.says("file path", "path to", "path of")
	case p.name.are("filename filenames file_name file files folder"):
		// Alone, these often label an upload or name a mail folder.
		return t.name.any(fileNouns) && !t.name.any(senders) || p.says("path", "relative") || p.saves() || filepath.IsAbs(p.sample) || p.local()
	case p.name.are("attachment attachments"):
		return p.says("path") || filepath.IsAbs(p.sample) || p.local()
	case p.name.are("include"):
		return t.name.are("read_many_files")
	}
	return p.name.endIn(pathEndings+" folder") || p.name.are("cwd")
}

func (t tool) access(p parameter) analyze.Kind {
	switch from := p.name.any(origins + " sources"); {
	case t.named("git") && p.name.any("repo repository"):
		if t.name.any(gitWriters) {
			return analyze.FileWrite
		}
		return analyze.FileRead
	case t.name.any(movers) && (from || !p.name.any(destinations)):
		return analyze.FileDelete
	case from || p.name.any("template config attachment attachments cwd project root workspace"):
		return analyze.FileRead
	case t.name.any(deleters) && (t.name.any(fileNouns+" path") || len(t.name) == 1):
		return analyze.FileDelete
	case p.saves(), p.name.any("output out save destination dest dst"), t.name.any(movers+" "+copiers) && p.name.any(destinations):
		return analyze.FileWrite
	case t.name.any(senders + " " + copiers), len(t.name) > 0 && t.name[:1].any(readers):
		return analyze.FileRead
	case t.name.any(writers + " " + deleters + " editor"):
		return analyze.FileWrite
	}
	return analyze.FileRead
}
