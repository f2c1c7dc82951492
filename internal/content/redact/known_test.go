package redact

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trilock-project/trilock/internal/testenv"
)

func TestSecretValues(t *testing.T) {
	for _, example := range []string{
		"SIGNING_SALT=‹$key›", "export A='‹$hex›' # rotated", `B="‹$line==›"`, "# OLD=‹$key›", "C=‹$pw›  # mine", "‹$key›\n", "  seed: ‹$hex›",
		`{"a": "‹$key›", "b": {"c":"‹$hex›"}, "project": "shop-prod-2024"}`, "TENANT=‹550e8400-e29b-41d4-a716-446655440000›",
		"DB_PASSWORD=‹Summer2024›", "PEPPER=‹correct-horse-battery›", "D=‹k.R(:7;Zq~x,V3=B}›", "PASSWORD=‹$pw›\rPORT=1\r",
		"DB=postgres://app:‹$pw›@localhost:5432/shop", "HOOK=https://a.test/in/‹$key›",
		"LINES=\"‹$key›\r\n‹$hex›\"",

		"PORT=3000", "TIMEOUT=86400000", "NODE_ENV=development", "API=http://localhost:3000/api/v1", "HOST=127.0.0.1", "DEBUG=true",
		"DB_PASSWORD=postgres", "DB=postgres://postgres:postgres@localhost/shop", "JWT_SECRET=changeme", "DB_NAME=shop2024db\nDB_PASSWORD=shop2024db",
		"MODEL=claude-sonnet-4-5-20250929", "MODEL=Qwen/Qwen2.5-72B-Instruct", "REGION=ap-southeast-1", "BUCKET=shop-uploads-2024",
		"HOST=db.c9akciq32xyz.eu-west-1.rds.amazonaws.com", "KEY_FILE=./keys/server2048.pem", "FROM=ann1984@example.com", "TZ=Asia/Shanghai",
		"NEXT_PUBLIC_SITE=$key", "A=${OTHER_VALUE_2}", `NAME="The Blue Kettle 2"`, "# Copy this to .env.local2",
		"BIND=0.0.0.0:8080", "ORIGINS=localhost:3000,localhost:5173", "SINCE=2026-03-04T10:20:30Z", "LANG=en_US.UTF-8",
	} {
		var want []string
		for _, part := range strings.Split(example, "‹")[1:] {
			value, _, _ := strings.Cut(part, "›")
			want = append(want, fill(value))
		}
		text := fill(strings.NewReplacer("‹", "", "›", "").Replace(example))
		if got := slices.Compact(SecretValues(text)); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestKnownValuesAreHiddenInAnySpelling(t *testing.T) {
	r := new(Redactor).With(NewKnown([]string{"q7Zk2/mW9<x", "48213377", fill("$gh")}))
	for text, want := range map[string]string{
		"-sq7Zk2/mW9<x.": "-s[REDACTED:secret].", `"q7Zk2\/mW9\u003cx"`: `"[REDACTED:secret]"`, "?a=q7Zk2%2FmW9%3Cx": "?a=[REDACTED:secret]",
		"[48213377, 0.48213377]": `["[REDACTED:secret]", 0.48213377]`, "QT1xN1prMi9tVzk8eAo=": "QT1x[REDACTED:secret]eAo=",
		"$gh": "[REDACTED:github-token]",
	} {
		if got := hide(r, fill(text)); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
	pieces := rapid.SampledFrom([]string{"q7Zk2/", `q7Zk2\/`, "mW9<x", "4821", "3377", " ", "密", `\u5bc6`, "：", strings.Repeat("a ", 150)})
	testenv.Property(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "pieces"), "")
		if got, want := stream(t, r, text, func() int { return rapid.IntRange(1, 9).Draw(t, "size") }), hide(r, text); got != want {
			t.Fatalf("streamed %q, whole %q", got, want)
		}
	})
}
