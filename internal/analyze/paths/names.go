package paths

// All names are in lower case. Places have a slash at both ends, so that they match whole components.
var (
	sourceExtensions = []string{".go", ".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".rs", ".java", ".c", ".h", ".md", ".jsx", ".tsx", ".cc", ".cpp", ".cs", ".kt", ".swift"}
	codeNames        = []string{"process.env", "import.meta.env", "os.env", "deno.env"}
	dataExtensions   = []string{".json", ".yaml", ".yml", ".toml", ".ini", ".txt", ".csv", ".properties", ".tfvars", ".asc"}
	keyExtensions    = []string{".key", ".p12", ".pfx", ".p8", ".jks", ".keystore", ".ppk", ".kdbx", ".keytab", ".tfstate", ".kubeconfig", ".publishsettings"}
	sshKeyStems      = []string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "ssh_host_"}
	secretStems      = []string{"secrets.", "credentials.", "private_key.", "private-key.", "client_secret", "service-account-key", "serviceaccountkey"}
	secretNames      = []string{
		".netrc", "_netrc", ".pgpass", ".my.cnf", ".mylogin.cnf", ".npmrc", ".pypirc", ".git-credentials",
		".htpasswd", ".vault-token", ".s3cfg", ".boto", ".dockercfg", ".dev.vars", ".secrets", ".envrc",
		".credentials.json", ".claude.json", ".bash_history", ".zsh_history", "kubeconfig", "wallet.dat",
		"terraform.tfstate.backup", "terraform.tfvars", "terraform.tfvars.json", "secret.tfvars",
		"service-account.json", "service_account.json", "serviceaccount.json",
		".vault_pass", ".vault_pass.txt", ".vault-pass", ".vault_password", ".terraformrc", "deploy_key", "secret.yaml", "secret.yml", "secret.json",
		"local.settings.json", "wp-config.php", "settings.local.php", ".runtimeconfig.json", "key.properties", "keystore.properties",
		"secrets.xcconfig", "prod.secret.exs", "dev.secret.exs", ".sentryclirc", ".databrickscfg", "prod.decrypt.private.php",
		"application-secret.yml", "application-secrets.yml", "application-secret.properties", "application-secrets.properties",
		"appsettings.secrets.json", "secrets.auto.tfvars", "secret.auto.tfvars", ".dev.vars.production", ".dev.vars.staging", ".prod.vars",
	}
	secretPlaces = []string{
		"/.ssh/", "/.gnupg/", "/.aws/", "/.azure/", "/.kube/", "/.aliyun/", "/.password-store/", "/.secrets/",
		"/.config/gcloud/", "/.config/gh/hosts.yml/", "/.config/rclone/", "/.docker/config.json/",
		"/.cargo/credentials/", "/.gem/credentials/", "/.m2/settings.xml/", "/huggingface/token/",
		"/.qwen/oauth_creds.json/", "/share/opencode/auth.json/", "/.cline/data/settings/providers.json/", "/.openclaw/credentials/",
		"/.codex/auth.json/", "/.gemini/oauth_creds.json/", "/library/keychains/", "/.local/share/keyrings/",
		"/app/etc/env.php/", "/.kamal/secrets/", "/composer/auth.json/", "/.composer/auth.json/", "/.gradle/gradle.properties/",
		"/.dbt/profiles.yml/", "/.snowsql/config/", "/.snowflake/", "/.oci/", "/.fly/config.yml/", "/.wrangler/config/",
		"/.config/doctl/", "/.config/hcloud/", "/.config/stripe/", "/com.vercel.cli/auth.json/",
		"/etc/shadow/", "/etc/gshadow/", "/etc/ssl/private/", "/run/secrets/",
	}

	// gitControls holds at any depth of .git, which covers submodules and worktrees.
	gitControls    = []string{"/hooks/", "/config/", "/config.worktree/", "/commondir/", "/info/attributes/"}
	gitRecords     = []string{"head", "index", "objects", "refs", "packed-refs", "logs"}
	runsLaterNames = []string{
		"trilock.yaml", ".trilock.yaml", ".git", ".gitconfig", ".gitmodules", ".mcp.json", ".claude.json", ".envrc", ".pre-commit-config.yaml",
		".claude", ".codex", ".gemini", ".cursor", "claude_desktop_config.json", "lefthook.yml",
		"lefthook.yaml", ".lefthook.yml", "lefthook-local.yml", "opencode.json", "opencode.jsonc", ".aider.conf.yml",
		"devcontainer.json", ".devcontainer.json", ".yarnrc", ".yarnrc.yml", ".pnpmfile.cjs", "sitecustomize.py", "usercustomize.py",
		".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases",
		".zshrc", ".zshenv", ".zprofile", ".zlogin", ".zlogout", ".kshrc", ".cshrc", ".tcshrc",
		".xinitrc", ".xprofile", ".vimrc", "microsoft.powershell_profile.ps1",
	}
	runsLaterPlaces = []string{
		"/.cargo/config/", "/.cargo/config.toml/", "/.husky/", "/.githooks/", "/.config/git/", "/.config/fish/", "/.config/autostart/", "/.config/systemd/",
		"/.claude/settings.json/", "/.claude/settings.local.json/", "/.claude/hooks/", "/.claude/plugins/",
		"/.claude/agents/", "/.claude/commands/", "/.claude/skills/", "/.claude/scheduled_tasks.json/",
		"/.codex/config.toml/", "/.codex/hooks.json/", "/.codex/rules/",
		"/.gemini/settings.json/", "/.gemini/extensions/", "/.gemini/commands/", "/.gemini/policies/",
		"/.cursor/hooks.json/", "/.cursor/hooks/", "/.cursor/mcp.json/", "/.cursor/cli.json/",
		"/windsurf/mcp_config.json/", "/code/user/mcp.json/", "/.vscode/tasks.json/", "/.vscode/settings.json/", "/.vscode/mcp.json/",
		"/.windsurf/hooks.json/", "/.roo/mcp.json/", "/.kiro/settings/", "/.kiro/hooks/", "/.opencode/plugin/", "/.opencode/plugins/",
		"/.qwen/settings.json/", "/.cline/hooks/", "/.cline/plugins/", "/.github/copilot/", "/.opencode/tool/", "/.opencode/tools/",
		"/.openclaw/extensions/", "/.clinerules/hooks/", "/.github/hooks/", "/.zed/tasks.json/", "/.zed/settings.json/", "/.hg/hgrc/",
		"/.ssh/", "/library/launchagents/", "/library/launchdaemons/", "/spool/cron/", "/start menu/programs/startup/",
	}

	systemFolders = []string{
		"/etc/", "/usr/", "/bin/", "/sbin/", "/lib/", "/lib32/", "/lib64/", "/boot/", "/dev/", "/proc/", "/sys/",
		"/var/lib/", "/var/spool/", "/var/log/", "/private/etc/", "/system/", "/library/", "/windows/", "/program files/",
	}
	// workFolders lie in system folders, and are where containers and build servers keep projects.
	workFolders = []string{"/usr/src/", "/usr/local/src/", "/usr/home/", "/dev/shm/", "/var/lib/jenkins/"}
)
