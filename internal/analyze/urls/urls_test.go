package urls_test

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trilock-project/trilock/internal/analyze/urls"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/testenv"
)

func rule(err error) string {
	if refusal, ok := errors.AsType[*operation.Refusal](err); ok {
		return refusal.Rule
	}
	return fmt.Sprint(err)
}

func allowList(t testing.TB, entries ...string) urls.AllowList {
	t.Helper()
	list, err := urls.NewAllowList(entries)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestAnalyze(t *testing.T) {
	for _, test := range []struct{ method, url, api, host string }{
		{"", "HTTPS://Shop.Test.:443?q=two words&to=a@b", "api:get https://shop.test/", "shop.test"},
		{"head", "http://me:s3cret@shop.test:443/A/100%#x", "api:get http://shop.test:443/A/100%", "shop.test:443"},
		{"GET", "https://a.test//%61dmin/%E6%96%87/a%2Fb%20%7", "api:get https://a.test/admin/文/a%2Fb%20%7", "a.test"},
		{"GET", `https://a.test/x\..\admin/`, "api:get https://a.test/admin/", "a.test"},
		{"PATCH", "https://good.test@other.test/a/b/%2e%2E/../文档", "api:put https://other.test/文档", "other.test"},
		{"DELETE", "https://例子。测试/a\\b", "api:delete https://xn--fsqu00a.xn--0zwm56d/a/b", "xn--fsqu00a.xn--0zwm56d"},
		{"PURGE", "http://my_host.test:/a%20b/./c", "api:post http://my_host.test/a%20b/c", "my_host.test"},
		{"GET", "http://[0:0::1]", "api:get http://[::1]/", "::1"},
		{"GET", "http://[::FFFF:a00:1]:81/", "api:get http://10.0.0.1:81/", "10.0.0.1:81"},
		{"GET", "http://１２７。０。０。１/", "api:get http://127.0.0.1/", "127.0.0.1"},
	} {
		operations, err := urls.Analyze(test.method, test.url)
		if got, want := fmt.Sprint(operations), fmt.Sprintf("[%s network:outbound %s]", test.api, test.host); got != want {
			t.Errorf("%s: got %s, %v, want %s", test.url, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, inputs := range map[string][]string{
		urls.RuleScheme: {"", "shop.test", "//shop.test", "http:/shop.test", "ftp://shop.test", " http://shop.test", "view-source:http://shop.test"},
		urls.RuleAmbiguous: {
			"http://", "http:///shop.test", `http://a.test\@b.test`, `http://a.test\.b.test`, "http://a.test @b.test",
			"http://me:s3cret@a.test@b.test", "http://me:s3cret/x@b.test", "http://a.test#@b.test", "http://a.te\tst", "http://a.test/\r\nHost: b",
			"http://%61.test", "http://a..test", "http://a.test..", "http://{a,b}.test", "http://a.test／.b.test", "http://a.test＠b.test",
			"http://straße.test", "http://a.test:0", "http://a.test:65536", "http://a.test:+80", "http://a.test:1:2",
			"http://::1/", "http://[::1", "http://[::1]x", "http://[fe80::1%25eth0]", "http://[1.2.3.4]", "http://[]",
			"http://1.2.3.4.5", "http://256.1.1.1", "http://4294967296", "http://a.1", "http://09.1.1.1", "http://010.0.0.1",
		},
		operation.RuleLimit: {"http://a.test/" + strings.Repeat("a", urls.MaxLength), "http://" + strings.Repeat("a.", 127) + "test"},
	} {
		for _, input := range inputs {
			if _, err := urls.Analyze("GET", input); rule(err) != want || strings.Contains(err.Error(), "s3cret") {
				t.Errorf("%.40q: got %s (%v), want %s", input, rule(err), err, want)
			}
		}
	}
}

func TestHost(t *testing.T) {
	for input, want := range map[string]string{
		"Git.Test:22": "git.test:22", "git.test:443": "git.test", "::1": "::1", "[::1]:22": "[::1]:22", "0": "0.0.0.0", "me@git.test": "",
	} {
		if got, err := urls.Host(input); got.Target != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %v, %v, want %q", input, got, err, want)
		}
	}
}

func TestEverySpellingOfAnAddress(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		bytes := append([]byte{127}, rapid.SliceOfN(rapid.Byte(), 3, 3).Draw(t, "bytes")...)
		last := rapid.IntRange(0, 3).Draw(t, "last part")
		var parts []string
		value := 0
		for i, b := range bytes {
			if value = value<<8 | int(b); i < last || i == 3 {
				parts = append(parts, fmt.Sprintf(rapid.SampledFrom([]string{"%d", "0%o", "0x%x", "0X00%X"}).Draw(t, "base"), value))
				value = 0
			}
		}
		got, err := urls.Host(strings.Join(parts, "."))
		if want := fmt.Sprintf("%d.%d.%d.%d", bytes[0], bytes[1], bytes[2], bytes[3]); got.Target != want {
			t.Fatalf("%v: got %v, %v, want %s", parts, got, err, want)
		}
	})
}

func TestClassify(t *testing.T) {
	for _, test := range []struct{ entries, listed, unlisted, forbidden string }{
		{"", "", "shop.test 8.8.8.8 2606:4700::1 172.32.0.1 64:ff9b::808:808 localhost.test onion.test", "localhost a.localhost 10.1 a/b"},
		{"Shop.Test *.例子.test", "shop.test shop.test:8443 a.b.xn--fsqu00a.test", "a.shop.test myshop.test shop.test.other 例子.test x例子.test", ""},
		{"a.test:443 *.b.test:8443", "a.test a.test:443 x.b.test:8443", "a.test:80 a.test:22 x.b.test", ""},
		{"0x7f.1:8080 [fd00::1] localhost:3000", "127.0.0.1:8080 [fd00::1]:1 localhost:3000", "", "127.0.0.1 127.0.0.2:8080 localhost:8080 a.localhost:3000"},
		{"* *.google.internal", "shop.test:22 8.8.8.8 a.google.internal", "intranet printer.local db.internal", `
			metadata.google.internal x.onion ip6-localhost 0.0.0.0 100.100.100.200 169.254.169.254 168.63.129.16 172.31.0.1
			224.0.0.1 255.255.255.255 :: ::1 ::a00:1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1 fe80::1 ff02::1`},
	} {
		list := allowList(t, strings.Fields(test.entries)...)
		for want, targets := range map[urls.Class]string{urls.Listed: test.listed, urls.Unlisted: test.unlisted, urls.Forbidden: test.forbidden} {
			for target := range strings.FieldsSeq(targets) {
				if got := list.Classify(target); got != want {
					t.Errorf("%s under %q is %v, want %v", target, test.entries, got, want)
				}
			}
		}
	}
}

func TestBadEntries(t *testing.T) {
	for _, entry := range []string{"", "https://shop.test", "10.0.0.1/8", "10.0.0.0/33", "shop.test/8", "*shop.test", "a.*.test", "*.0.0.1", "*.localhost", "*.onion", "*:x"} {
		if _, err := urls.NewAllowList([]string{entry}); err == nil {
			t.Errorf("%q was accepted", entry)
		}
	}
}

// FuzzAnalyze checks that targets are canonical, and that net/url reads the same host.
func FuzzAnalyze(f *testing.F) {
	for _, seed := range []string{"https://me:pw@Shop.Test:8/a/../b?c#d", "http://[::ffff:1.2.3.4]:1", "http://0x7f.1", "http://例子.test./"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		operations, err := urls.Analyze("GET", input)
		if err != nil {
			return
		}
		if again, err := urls.Analyze("GET", operations[0].Target); err != nil || again[1].Target != operations[1].Target {
			t.Fatalf("%v reads again as %v, %v", operations, again, err)
		}
		if parsed, err := url.Parse(input); err == nil {
			theirs, err := urls.Host(parsed.Host)
			if ours, _ := urls.Host(operations[1].Target); err != nil || ours != theirs {
				t.Fatalf("we read %v, and net/url %v, %v", ours, theirs, err)
			}
		}
	})
}

func BenchmarkAnalyzeAndClassify(b *testing.B) {
	list := allowList(b, "api.github.com", "*.example.com")
	for b.Loop() {
		operations, err := urls.Analyze("GET", "https://docs.example.com/guide/install?page=2")
		if err != nil || list.Classify(operations[1].Target) != urls.Listed {
			b.Fatal(operations, err)
		}
	}
}

func TestARangeListsItsAddressesButNoMetadata(t *testing.T) {
	list, err := urls.NewAllowList([]string{"10.2.0.0/16", "192.168.0.0/24:5432", "fd00::/8", "169.254.0.0/16", "100.64.0.0/10"})
	if err != nil {
		t.Fatal(err)
	}
	for target, want := range map[string]urls.Class{
		"10.2.255.1": urls.Listed, "10.2.0.1:22": urls.Listed, "[::ffff:10.2.0.1]:80": urls.Listed, "10.3.0.1": urls.Forbidden,
		"192.168.0.9:5432": urls.Listed, "192.168.0.9:22": urls.Forbidden, "[fd12::1]:443": urls.Listed, "shop.test": urls.Unlisted,
		"169.254.169.254": urls.Forbidden, "[fd00:ec2::254]": urls.Forbidden, "100.100.100.200": urls.Forbidden, "100.100.100.1": urls.Listed,
	} {
		if got := list.Classify(target); got != want {
			t.Errorf("%s is %s, want %s", target, got, want)
		}
	}
}
