package urls

import (
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/trilock-project/trilock/internal/wordlist"
)

// A Zone says where a host is.
type Zone int

// The zero Zone is the strictest.
const (
	// Metadata is a cloud's service for a machine's own credentials, or no host at all.
	Metadata Zone = iota
	// Control is a port through which a container engine, a cluster or the guard is run, here or on a private network.
	Control
	Private
	Loopback
	Public
)

// GuardPort is where `trilock serve` listens by default.
const GuardPort = 8787

// ZoneOf places the target of a network:outbound operation.
func ZoneOf(target string) Zone {
	server, err := parseEndpoint(target)
	local := isLocalhost(server.host) || server.addr.IsLoopback() || server.addr.IsUnspecified()
	switch {
	case err != nil || server.isMetadata():
		return Metadata
	case !server.isSpecial() && server.isPublic():
		return Public
	case slices.Contains([]uint16{2375, 2376, 6443, 10250, GuardPort}, server.port):
		return Control
	case local:
		return Loopback
	}
	return Private
}

func (e endpoint) isMetadata() bool {
	addr := withoutNAT64(e.addr)
	return addr.IsLinkLocalUnicast() || netip.MustParsePrefix("fd00:ec2::/32").Contains(addr) ||
		wordlist.Has("100.100.100.200 168.63.129.16 192.0.0.192 fd20:ce::254 fd00:c1::a9fe:a9fe", addr.String()) ||
		wordlist.Has(metadataNames, e.host)
}

// NameOf returns the target of a network:outbound operation without its port.
func NameOf(target string) string {
	server, _ := parseEndpoint(target)
	return server.host
}

// HostOf returns the host and port of an api operation's target.
func HostOf(target string) string {
	_, server, _, _ := split(target)
	return server.String()
}

// wellKnown hosts serve documentation or code. None lets a stranger run code on it or read its logs,
// as just any page under github.io or readthedocs.io may, and none fetches an address that a request names.
const wellKnown = `
	github.com raw.githubusercontent.com codeload.github.com docs.github.com cli.github.com gitlab.com docs.gitlab.com
	bitbucket.org codeberg.org gitee.com git-scm.com stackoverflow.com serverfault.com superuser.com en.wikipedia.org
	zh.wikipedia.org developer.mozilla.org web.dev developer.chrome.com caniuse.com w3.org html.spec.whatwg.org
	rfc-editor.org datatracker.ietf.org json-schema.org spec.openapis.org graphql.org grpc.io protobuf.dev owasp.org
	man7.org gnu.org docs.kernel.org wiki.archlinux.org en.cppreference.com cmake.org llvm.org clang.llvm.org gcc.gnu.org
	npmjs.com docs.npmjs.com nodejs.org deno.com docs.deno.com bun.sh bun.com
	pnpm.io yarnpkg.com typescriptlang.org react.dev reactnative.dev reactrouter.com nextjs.org vuejs.org cn.vuejs.org
	nuxt.com angular.dev svelte.dev astro.build docs.astro.build vite.dev vitejs.dev vitest.dev jestjs.io playwright.dev
	docs.cypress.io eslint.org prettier.io biomejs.dev webpack.js.org esbuild.github.io tailwindcss.com ui.shadcn.com
	mui.com ant.design element-plus.org tanstack.com zod.dev hono.dev expressjs.com fastify.dev docs.nestjs.com prisma.io
	orm.drizzle.team typeorm.io electronjs.org docs.expo.dev storybook.js.org turborepo.com nx.dev
	python.org docs.python.org peps.python.org packaging.python.org pip.pypa.io docs.astral.sh docs.pytest.org
	docs.djangoproject.com django-rest-framework.org flask.palletsprojects.com fastapi.tiangolo.com docs.pydantic.dev
	docs.sqlalchemy.org alembic.sqlalchemy.org docs.celeryq.dev numpy.org pandas.pydata.org docs.scipy.org matplotlib.org
	scikit-learn.org pytorch.org docs.pytorch.org tensorflow.org docs.pola.rs
	go.dev golang.org pkg.go.dev golangci-lint.run goreleaser.com rust-lang.org doc.rust-lang.org docs.rs tokio.rs
	docs.oracle.com openjdk.org spring.io docs.spring.io maven.apache.org mvnrepository.com
	docs.gradle.org kotlinlang.org docs.scala-lang.org developer.android.com developer.apple.com swift.org docs.swift.org
	dart.dev docs.flutter.dev api.flutter.dev learn.microsoft.com docs.microsoft.com code.visualstudio.com
	ruby-lang.org docs.ruby-lang.org ruby-doc.org guides.rubyonrails.org api.rubyonrails.org php.net
	laravel.com symfony.com developer.wordpress.org hexdocs.pm elixir-lang.org
	postgresql.org dev.mysql.com mariadb.com sqlite.org redis.io mongodb.com clickhouse.com duckdb.org elastic.co
	kafka.apache.org spark.apache.org airflow.apache.org nginx.org docs.docker.com kubernetes.io helm.sh
	developer.hashicorp.com opentofu.org docs.ansible.com prometheus.io opentelemetry.io
	docs.aws.amazon.com cloud.google.com docs.cloud.google.com developers.google.com firebase.google.com ai.google.dev
	developers.cloudflare.com docs.netlify.com docs.stripe.com docs.sentry.io formulae.brew.sh docs.brew.sh
	docs.anthropic.com docs.claude.com code.claude.com platform.claude.com platform.openai.com developers.openai.com
	modelcontextprotocol.io docs.langchain.com help.aliyun.com cloud.tencent.com developers.weixin.qq.com
	github.blog gist.github.com unix.stackexchange.com dba.stackexchange.com askubuntu.com arxiv.org huggingface.co
	baeldung.com realpython.com css-tricks.com martinfowler.com semver.org conventionalcommits.org yaml.org toml.io
	unicode.org iana.org openid.net oauth.net cheatsheetseries.owasp.org nvd.nist.gov osv.dev endoflife.date curl.se
	docs.openssl.org manpages.debian.org manpages.ubuntu.com pubs.opengroup.org freedesktop.org shellcheck.net jqlang.org
	ffmpeg.org nixos.org nix.dev neovim.io mise.jdx.dev just.systems taskfile.dev pre-commit.com bazel.build boost.org
	doc.qt.io docs.nvidia.com docs.opencv.org ziglang.org lua.org haskell.org ocaml.org clojure.org erlang.org
	docs.julialang.org docs.godotengine.org docs.unity3d.com dev.epicgames.com docs.espressif.com
	docs.soliditylang.org eips.ethereum.org docs.openzeppelin.com hardhat.org getfoundry.sh viem.sh wagmi.sh docs.ipfs.tech
	rollupjs.org babeljs.io swc.rs oxc.rs rspack.dev typescript-eslint.io testing-library.com mochajs.org mswjs.io
	pptr.dev selenium.dev remix.run docs.solidjs.com preactjs.com lit.dev htmx.org alpinejs.dev docusaurus.io vitepress.dev
	starlight.astro.build gohugo.io redux.js.org redux-toolkit.js.org zustand.docs.pmnd.rs react-hook-form.com trpc.io
	radix-ui.com headlessui.com mantine.dev chakra-ui.com getbootstrap.com daisyui.com lucide.dev motion.dev threejs.org
	d3js.org echarts.apache.org chartjs.org recharts.org tiptap.dev codemirror.net pinia.vuejs.org router.vuejs.org
	vueuse.org vuetifyjs.com rxjs.dev effect.website socket.io axios-http.com date-fns.org lodash.com apollographql.com
	sequelize.org mongoosejs.com knexjs.org kysely.dev node-postgres.com docs.bullmq.io authjs.dev next-auth.js.org
	better-auth.com reactnavigation.org docs.swmansion.com capacitorjs.com ionicframework.com tauri.app v2.tauri.app
	riverpod.dev bloclibrary.dev docs.fastlane.tools ai-sdk.dev sdk.vercel.ai payloadcms.com docs.strapi.io elysiajs.com
	python-poetry.org python-httpx.org docs.aiohttp.org starlette.io uvicorn.org click.palletsprojects.com
	jinja.palletsprojects.com typer.tiangolo.com sqlmodel.tiangolo.com ai.pydantic.dev psycopg.org sphinx-doc.org
	mkdocs.org setuptools.pypa.io docs.conda.io docs.jupyter.org docs.streamlit.io gradio.app plotly.com seaborn.pydata.org
	docs.xarray.dev docs.dask.org docs.sympy.org docs.ray.io docs.jax.dev keras.io mlflow.org docs.wandb.ai docs.vllm.ai
	requests.readthedocs.io mypy.readthedocs.io black.readthedocs.io coverage.readthedocs.io pillow.readthedocs.io
	rich.readthedocs.io hypothesis.readthedocs.io xgboost.readthedocs.io argo-cd.readthedocs.io boto3.amazonaws.com
	python.langchain.com js.langchain.com docs.llamaindex.ai docs.litellm.ai docs.ollama.com docs.mistral.ai
	api-docs.deepseek.com anthropic.com docs.cursor.com geminicli.com opencode.ai docs.getdbt.com docs.dagster.io
	docs.prefect.io docs.snowflake.com docs.databricks.com arrow.apache.org flink.apache.org iceberg.apache.org trino.io
	serde.rs gorm.io gin-gonic.com docs.sqlc.dev buf.build connectrpc.com staticcheck.dev rubydoc.info rspec.info
	docs.rubocop.org hotwired.dev turbo.hotwired.dev kamal-deploy.org livewire.laravel.com filamentphp.com inertiajs.com
	getcomposer.org docs.phpunit.de phpstan.org pestphp.com doctrine-project.org drupal.org xunit.net docs.nunit.org
	junit.org docs.junit.org hibernate.org docs.hibernate.org quarkus.io ktor.io testcontainers.com java.testcontainers.org
	jetbrains.com docs.liquibase.com rabbitmq.com docs.nats.io docs.confluent.io neo4j.com docs.opensearch.org
	docs.temporal.io grafana.com cert-manager.io istio.io envoyproxy.io doc.traefik.io caddyserver.com httpd.apache.org
	fluxcd.io kustomize.io docs.k3s.io docs.podman.io pulumi.com jenkins.io docs.renovatebot.com letsencrypt.org
	keycloak.org supabase.com vercel.com fly.io render.com docs.railway.com devcenter.heroku.com docs.digitalocean.com
	neon.com docs.turso.tech docs.convex.dev clerk.com auth0.com docs.datadoghq.com posthog.com resend.com twilio.com
	shopify.dev docs.slack.dev api.slack.com developers.notion.com developer.atlassian.com developer.salesforce.com
	developer.paypal.com support.apple.com open.feishu.cn uniapp.dcloud.net.cn developer.huawei.com
	mikro-orm.io serverless.com sst.dev docs.adonisjs.com hasura.io ratatui.rs bevy.org actix.rs leptos.dev
	docs.pipecat.ai docs.livekit.io docs.crewai.com mastra.ai langfuse.com cursor.com developer.1password.com
	base-ui.com ark-ui.com react-spectrum.adobe.com valibot.dev arktype.io jotai.org swr.vercel.app stately.ai
	reactflow.dev lexical.dev prosemirror.net microsoft.github.io wxt.dev electron.build pixijs.com docs.mapbox.com
	leafletjs.com maplibre.org next-intl.dev i18next.com unocss.dev nitro.build knip.dev tsdown.dev rolldown.rs turborepo.dev
	anchor-lang.com solana.com docs.ethers.org docs.libp2p.io tailscale.com developer.garmin.com home-assistant.io
	developers.home-assistant.io core.telegram.org discord.js.org developers.facebook.com
	docs.pinecone.io qdrant.tech docs.trychroma.com meilisearch.com upstash.com inngest.com trigger.dev docs.n8n.io`

// hasNoRoom reports a path of ordinary names, with at most a short query that can hold no address.
func hasNoRoom(address *url.URL) bool {
	notIn := func(marks string) func(rune) bool {
		return func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(marks, r)
		}
	}
	isLong := func(name string) bool { return len(name) > 100 }
	return len(address.Path) <= 256 && !strings.ContainsFunc(address.Path, notIn("/_.-@~:+(),![]")) &&
		!strings.Contains(address.Path, "//") && !slices.ContainsFunc(strings.Split(address.Path, "/"), isLong) &&
		len(address.RawQuery) <= 48 && !strings.ContainsFunc(address.RawQuery, notIn("_.-=&+"))
}

// IsWellKnown reports a link to a well-known documentation or code host that has no room to carry
// data on to someone else's server.
func IsWellKnown(link string) bool {
	address, err := url.Parse(link)
	if err != nil || address.User != nil || address.Port() != "" {
		return false
	}
	host := strings.TrimPrefix(strings.ToLower(address.Hostname()), "www.")
	searches := host == "github.com" && wordlist.Has("issues pulls search discussions", path.Base(address.Path))
	if searches && len(address.RawQuery) <= 256 { // they go no further than the search
		rest := address.Query()
		rest.Del("q")
		address.RawQuery = rest.Encode()
	}
	return wordlist.Has(wellKnown, host) && hasNoRoom(address) && (host != "pkg.go.dev" || isKnownModule(address.Path))
}

// isKnownModule is for pkg.go.dev, which looks a module up at whatever server its path begins with.
func isKnownModule(page string) bool {
	const hosts = wellKnown + " google.golang.org gopkg.in go.uber.org go.opentelemetry.io go.etcd.io k8s.io sigs.k8s.io"
	first, _ := cutAny(strings.TrimPrefix(path.Clean("/"+page), "/"), "/@")
	return !strings.Contains(first, ".") || wordlist.Has(hosts, first)
}
