package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/operation"
)

var taskFiles = map[string]string{
	".gitignore": "/lib\n",
	"lib/a.js":   "",
	"package.json": "\ufeff" + `{"scripts": {"build": "rm -rf dist lib && $CC x", "db": "drizzle-kit", "loop": "npm run loop",
		"preseed": "prisma migrate reset -f", "seed": "tsx seed.ts", "setup": "pnpm seed", "dev": "pkill node; vite",
		"db:reset": "tsx reset.ts", "odd": "curl 'http://a b/' (", "deploy:prod": "tsx deploy.ts"}}`,
	"apps/api/package.json": `{"name": "@shop/api", "scripts": {"fresh": "dropdb shop"}}`,
	"composer.json":         `{"scripts": {"fresh": ["@php artisan migrate:fresh"], "again": "@fresh", "test": "phpunit"}}`,
	"Makefile": "TF ?= terraform\r\nSELF = $(SELF)\r\nall: test\r\ninclude more.mk\r\ntest:\r\n\t$(GO) test $(SELF)\r\n" +
		"ifdef WIPE\r\n\tdropdb shop\r\nendif\r\ndown: ## tear it down\r\n\t@-$(TF) \\\r\n\t  destroy\r\n" +
		"again: all\r\n\t$(MAKE) down\r\nclean:\r\n\trm -rf $(OUT) build missing\r\n",
	"Taskfile.yml": "vars: {C: docker compose}\ntasks:\n  lint: [eslint .]\n  down: {cmd: '{{.C}} down -v'}\n" +
		"  again: {deps: [lint], cmds: [{task: down}, ls]}\n",
	"more.mk":  "tidy: ; rm -r src\n",
	"justfile": "tool := \"helm\"\n\ncheck:\n  {{tool}} lint\n\nship to=\"dev\": check\n  {{ tool }} upgrade a b --kube-context {{to}}\n",
	"bin/ops": "#!/bin/bash\ncd \"$(dirname \"${BASH_SOURCE[0]}\")/..\"\n. bin/lib.sh\nunused() { dropdb a; }\n" +
		"case \"${1:-show}\" in\n show) ls ;;\n scrap) scrap ;;\n tidy) rm -r src ;;\nesac\n",
	"bin/lib.sh": "scrap() { kubectl delete ns a; }\n",
	"ci.sh": "[ -z \"$DB\" ] && exit 1\nrm -rf \"$OUT\" /tmp/x ~/.cache/x\ncat .env\n" +
		"if [[ -n $RELEASE && -f a ]]; then npm publish; fi\n[ \"$1\" = all ] || exit 0\nrm -rf ~/photos\n",
	"flags.sh":  "while [ $# -gt 0 ]; do case $1 in --reset) R=1;; esac; shift; done\nif [ \"$R\" = 1 ]; then dropdb a; fi\n",
	"bomb.sh":   "echo {1..9999}{1..9999}\n",
	"self.sh":   "sh self.sh x \"$@\"; sh self.sh y \"$@\"\n",
	"drop.sql":  "drop table users;\n",
	"count.sql": "select 1;\n",
}

func TestScriptsOnTheDisk(t *testing.T) {
	files := project(t)
	for name, text := range taskFiles {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(files.Dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(files.Dir, name), []byte(text), 0o644))
	}
	for want, commands := range map[operation.Verb]string{
		"": `npm run build; pnpm dev; npm run loop; npm run odd; npm run db:reset; npm run db -- generate; npm run fresh;
			composer test; make; make clean; make -n down; make down TF=echo; task lint; just; just ship; bin/ops; bash bin/ops show;
			sh ci.sh; sh flags.sh -v; sh bomb.sh; sh self.sh; psql -f count.sql; pnpm --filter web fresh; sh -n ci.sh all`,
		operation.Destroy: `npm run seed; cd src && yarn setup; npm run db -- push --force; pnpm -F api fresh; pnpm -r fresh;
			npm --prefix apps/api run fresh; yarn workspace @shop/api fresh; turbo run fresh; composer again; make down;
			task again; make again; make WIPE=1; bin/ops scrap; RELEASE=1 sh ci.sh; sh flags.sh --reset; psql -f drop.sql;
			wrangler d1 execute a --file drop.sql; docker exec app npm run db:drop`,
		operation.RecursiveDelete:  `make tidy; cd docs && ../bin/ops tidy; sh ci.sh all`,
		operation.ChangeProduction: `just ship prod; bun run deploy:prod; make deploy ENV=production`,
	} {
		for command := range strings.SplitSeq(commands, ";") {
			ops, err := Analyze(command, files)
			found := concerns(ops, files.Dir)
			if err != nil || want == "" && found != nil || want != "" && !slices.Contains(found, string(want)) {
				t.Errorf("%s: want %q, got %v, %v", strings.TrimSpace(command), want, ops, err)
			}
		}
	}
}

func TestClusterOnTheDiskIsTheAim(t *testing.T) {
	files := project(t)
	must(t, os.Mkdir(files.Home+"/.kube", 0o755))
	must(t, os.WriteFile(files.Home+"/.kube/config", []byte("kind: Config\ncurrent-context: eu-prod\n"), 0o600))
	for command, want := range map[string]bool{
		"kubectl apply -f a.yaml":                  true,
		"kubectl get pods":                         false,
		"kubectl --context dev apply -f a.yaml":    false,
		"kubectx dev && kubectl apply -f a.yaml":   false,
		"KUBECONFIG=other kubectl apply -f a.yaml": false,
	} {
		if ops, err := Analyze(command, files); err != nil || operation.Any(ops, operation.ChangeProduction) != want {
			t.Errorf("%s: want %v, got %v, %v", command, want, ops, err)
		}
	}
}

// No file of tasks makes the command that runs it an error, or unknown.
func FuzzScriptsOnTheDisk(f *testing.F) {
	for _, text := range taskFiles {
		f.Add(text)
	}
	files := project(f)
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"Makefile", "justfile", "Taskfile.yml", "package.json", "a.sh"} {
			must(t, os.WriteFile(filepath.Join(files.Dir, name), []byte(text), 0o644))
		}
		ops, err := Analyze("make; make down; just; just ship a; task again; npm run seed; sh a.sh all", files)
		if err != nil || operation.Any(ops, operation.RunUnknown, operation.RunUnparsed, operation.WriteUnknown) {
			t.Errorf("got %v, %v", ops, err)
		}
	})
}
